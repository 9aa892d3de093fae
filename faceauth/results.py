"""What decisions and enrolments return."""

from dataclasses import dataclass
from enum import StrEnum


class Reason(StrEnum):
    MATCH = "match"
    NO_MATCH = "no_match"
    AMBIGUOUS = "ambiguous"
    NO_FACE = "no_face"
    MULTIPLE_FACES = "multiple_faces"
    LOW_QUALITY = "low_quality"
    NO_CONSENT = "no_consent"
    NOT_ENROLLED = "not_enrolled"
    OUTDATED_TEMPLATE = "outdated_template"
    INVALID_BADGE = "invalid_badge"
    EXPIRED = "expired"
    SUSPENDED = "suspended"
    HELD = "held"
    THROTTLED = "throttled"
    LOCKED = "locked"


class Flaw(StrEnum):
    """Why an image is `low_quality`."""

    TOO_SMALL = "too_small"
    CUT_OFF = "cut_off"
    TOO_DARK = "too_dark"
    TOO_BRIGHT = "too_bright"
    WASHED_OUT = "washed_out"
    BLURRED = "blurred"
    TURNED = "turned"
    UNCLEAR = "unclear"


@dataclass(frozen=True, slots=True)
class Unusable:
    """Why an image yields no face to compare."""

    reason: Reason
    flaw: Flaw | None = None


@dataclass(frozen=True, slots=True)
class Result:
    """A decision. It is true only when `accepted`.

    `score` is a cosine similarity, or None when nothing was compared. `hint` is for the person at
    the door. `retry_after` is in seconds. `liveness` is None when no check ran.
    """

    accepted: bool
    reason: Reason
    hint: str
    subject_id: str | None = None
    score: float | None = None
    threshold: float | None = None
    liveness: None = None
    flaw: Flaw | None = None
    retry_after: float | None = None

    def __bool__(self) -> bool:
        return self.accepted


@dataclass(frozen=True, slots=True)
class PhotoReport:
    """One photo of an enrolment. `score` is its similarity to the others."""

    photo: str
    used: bool
    reason: Reason | None = None
    hint: str = ""
    score: float | None = None


@dataclass(frozen=True, slots=True)
class Enrollment:
    """`photo_count` includes earlier photos. `advice` is empty for a sound enrolment."""

    subject_id: str
    photos: tuple[PhotoReport, ...]
    photo_count: int
    advice: str

"""What decisions and enrolments return."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING

from faceauth.vocabulary import Step

if TYPE_CHECKING:
    from faceauth.vision.decode import Pixels


class Reason(StrEnum):
    MATCH = "match"
    NO_MATCH = "no_match"
    AMBIGUOUS = "ambiguous"
    NO_FACE = "no_face"
    MULTIPLE_FACES = "multiple_faces"
    LOW_QUALITY = "low_quality"
    UNREADABLE = "unreadable"
    SPOOF = "spoof"
    CHALLENGE_FAILED = "challenge_failed"
    CANNOT_TELL = "cannot_tell"
    INVALID_CHALLENGE = "invalid_challenge"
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
    """Why an image is `low_quality`. `masked` goes with a `no_match` instead."""

    TOO_SMALL = "too_small"
    CUT_OFF = "cut_off"
    TOO_DARK = "too_dark"
    TOO_BRIGHT = "too_bright"
    WASHED_OUT = "washed_out"
    PATTERNED = "patterned"
    BLURRED = "blurred"
    TURNED = "turned"
    UNCLEAR = "unclear"
    MASKED = "masked"


@dataclass(frozen=True, slots=True)
class Unusable:
    """Why an image yields no face to compare."""

    reason: Reason
    flaw: Flaw | None = None


@dataclass(frozen=True, slots=True)
class Liveness:
    """`checks` names those that ran: `challenge`, `passive`. `passive_score` is in log-odds.

    `failure` is `animated`, `passive` or `person_changed` for a spoof. It is `wrong_step`,
    `steps_missing`, `turn_unproven` or `broken_track` for a challenge that was not managed, and
    `cannot_tell` for a picture without colour.
    """

    passed: bool
    checks: tuple[str, ...]
    failure: str | None = None
    passive_score: float | None = None
    steps_done: int | None = None

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True, slots=True)
class Result:
    """A decision. It is true only when `accepted`.

    `score` is at most 1, and None when nothing was compared. `hint` is for the person at
    the door. `retry_after` is in seconds. `liveness` is None when no check ran.
    """

    accepted: bool
    reason: Reason
    hint: str
    subject_id: str | None = None
    score: float | None = None
    threshold: float | None = None
    liveness: Liveness | None = None
    flaw: Flaw | None = None
    retry_after: float | None = None

    def __bool__(self) -> bool:
        return self.accepted


@dataclass(frozen=True, slots=True)
class Challenge:
    """`prompts` words the `steps`. Answer it with the challenge itself or with its `id`.

    For someone who cannot be verified now it is a decoy that looks the same, and `refusal` says why.
    """

    id: str = field(repr=False)
    steps: tuple[Step, ...]
    prompts: tuple[str, ...]
    expires_at: datetime
    refusal: Result | None = None


@dataclass(frozen=True, slots=True)
class Prompt:
    """What to show the person now. `steps` is empty until a challenge begins."""

    text: str
    key: str
    steps: tuple[Step, ...] = ()
    done: int = 0

    def __str__(self) -> str:
        return f"{self.done + 1}/{len(self.steps)} {self.text}" if self.steps else self.text


@dataclass(frozen=True, slots=True)
class ScoreRange:
    """The passive scores of one presentation, and how many pass at the new limit and the old."""

    frames: int
    lowest: float
    median: float
    highest: float
    passed: int
    passed_before: int


@dataclass(frozen=True, slots=True)
class CameraFit:
    """A limit of the passive check for one device, with the measurements that it rests on."""

    device: str
    limit: float
    previous_limit: float
    live: ScoreRange
    prints: ScoreRange
    screens: ScoreRange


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
    """`photo_count` includes earlier photos. `advice` is empty for a sound enrolment.

    `unsearched` counts the enrolled people who could not be searched for the same face.
    """

    subject_id: str
    photos: tuple[PhotoReport, ...]
    photo_count: int
    advice: str
    unsearched: int = 0


@dataclass(frozen=True, slots=True)
class Timing:
    """In seconds from the start of the clip."""

    onset: float
    peak: float
    offset: float


@dataclass(frozen=True, slots=True)
class Smile:
    """Distances are shares of the span of the eyes, and speeds are those a second.

    Asymmetry runs from -1 to 1, and is positive when the corner on the image's right moves more.
    """

    timing: Timing
    duration: float
    amplitude: float
    onset_speed: float
    offset_speed: float
    asymmetry: float
    asymmetry_over_time: tuple[float, ...]
    eye_narrowing: float
    cheek_raise: float


@dataclass(frozen=True, slots=True)
class Movements:
    """What a face is doing, each from 0 at rest to 1 in a full expression. They claim no feeling."""

    brows_raised: float
    brows_lowered: float
    eyes_widened: float
    nose_wrinkled: float
    lips_stretched: float
    lips_parted: float
    smile: float


@dataclass(frozen=True, slots=True)
class Expression:
    """`label` is the likeliest, or `uncertain`. Without a usable face it is None, and `reason` says why.

    `movements` is None behind a mask.
    """

    label: str | None
    probabilities: dict[str, float]
    masked: bool = False
    timing: Timing | None = None
    smile: Smile | None = None
    reason: Reason | None = None
    hint: str = ""
    movements: Movements | None = None


class WatchEventKind(StrEnum):
    ARRIVED = "arrived"
    LEFT = "left"
    STRANGER = "stranger"
    SPOOF = "spoof"
    EXPRESSION = "expression"
    UNJUDGED = "unjudged"


@dataclass(frozen=True, slots=True)
class WatchEvent:
    """`left` without a `subject_id` means that the last stranger has gone.

    `reason` says why a face is `unjudged`. `hint` is for whoever is unjudged or taken for a spoof.
    """

    event: WatchEventKind
    subject_id: str | None
    device: str
    at: datetime
    expression: str | None = None
    movements: Movements | None = None
    reason: Reason | Flaw | None = None
    hint: str | None = None


@dataclass(frozen=True, slots=True)
class Seen:
    """A face's centre and size in pixels. `status` is `looking`, a `Reason` or a `Flaw`."""

    x: float
    y: float
    size: float
    status: str
    subject_id: str | None
    movements: Movements | None = None


@dataclass(frozen=True, slots=True)
class View:
    """One frame of `watch`, or None while the camera stalls. In `present`, None stands for strangers.

    `occupied` also counts a face that cannot be judged, but not a spoof.
    """

    pixels: "Pixels | None" = field(repr=False)
    faces: tuple[Seen, ...]
    present: tuple[str | None, ...]
    occupied: bool = False

"""What a decision is asked: who claims to be there, what they show, and which checks apply."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from faceauth.liveness.findings import Finding
from faceauth.results import Prompt
from faceauth.vision.cameras import CameraInput
from faceauth.vision.decode import ImageInput
from faceauth.vision.sources import Clip
from faceauth.vocabulary import Scope


@dataclass(frozen=True, slots=True, repr=False)
class ById:
    """`has_signed` for `verify` in a browser, which goes on record only if the face matches."""

    name: str
    lookup: bytes
    has_signed: bool = False


@dataclass(frozen=True, slots=True, repr=False)
class ByBadge:
    """`lookup` is None for anything but a badge of this store."""

    lookup: bytes | None
    envelope: bytes = b""


@dataclass(frozen=True, slots=True)
class Anyone:
    """`is_news` is given for someone walking past, who made no attempt.

    The device is then not charged for a miss, and only an answer that begins a visit is logged.
    """

    is_news: Callable[[str | None], bool] | None = None
    lookup: None = None


Claim: TypeAlias = ById | ByBadge | Anyone


@dataclass(frozen=True, slots=True, repr=False)
class Still:
    image: ImageInput


@dataclass(frozen=True, slots=True, repr=False)
class Recording:
    clip: Clip


@dataclass(frozen=True, slots=True, repr=False)
class Live:
    camera: CameraInput
    timeout: float
    on_prompt: Callable[[Prompt], object] | None
    in_browser: bool = False


@dataclass(frozen=True, slots=True, repr=False)
class Examined:
    """What `watch` has found already, with the model of this name."""

    finding: Finding
    model: str


Media: TypeAlias = Still | Recording | Live | Examined


@dataclass(frozen=True, slots=True, repr=False)
class Checks:
    """A challenge answers the open one with `challenge_id`, or else is drawn on admission."""

    passive: bool = False
    challenge: bool = False
    challenge_id: str | None = None


@dataclass(frozen=True, slots=True, repr=False)
class Request:
    """`action` names it in the audit log.

    The caller of a `concealed` one must not learn who is enrolled. An unreadable image `in_batch`
    is a reason, not an error.
    """

    action: str
    claim: Claim
    media: Media
    checks: Checks
    device: str
    concealed: bool = False
    in_batch: bool = False

    @property
    def scope(self) -> Scope:
        return Scope.IDENTIFY if isinstance(self.claim, Anyone) else Scope.VERIFY

    @property
    def is_video(self) -> bool:
        return isinstance(self.media, Recording | Live)

    @property
    def is_charged_search(self) -> bool:
        return isinstance(self.claim, Anyone) and self.claim.is_news is None

"""Work on uploaded pictures, in a form that can travel to another process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeAlias, TypeVar

from faceauth._util.memory import release_freed_memory
from faceauth.access.api_keys import ApiKey
from faceauth.auth import FaceAuth, services_of
from faceauth.decisions.doors import Verdict
from faceauth.errors import ImageError
from faceauth.results import Enrollment, Reason
from faceauth.server import limits
from faceauth.vision import budget, media

Outcome = TypeVar("Outcome")


@dataclass(frozen=True, slots=True)
class NeedsMemory:
    size: int


@dataclass(frozen=True, slots=True)
class TooLarge:
    cause: str


class Revoked:
    """The caller's key is no longer in force."""


Unrun: TypeAlias = NeedsMemory | TooLarge | Revoked


@dataclass(frozen=True, slots=True)
class Decided:
    """The device gets the `verdict`. The `reason` is for the metrics."""

    verdict: Verdict
    reason: Reason


@dataclass(frozen=True, slots=True)
class Job(Generic[Outcome]):
    """`work` is a module's function, or a `partial` of one. `memory` is what decoding may take.

    `secret` is that of an API key which has still to be checked.
    """

    work: Callable[[FaceAuth, Sequence[bytes]], Outcome]
    actor: str
    memory: int
    uploads: Sequence[bytes] = field(repr=False)
    secret: str | None = field(default=None, repr=False)

    def run(self, auth: FaceAuth) -> Outcome | Unrun:
        """Nothing is decoded, and no attempt is counted, unless the key holds and the uploads fit."""
        if self.secret is not None and auth.api_keys.check(self.secret) is None:
            return Revoked()
        need = _weigh(self.uploads)
        if isinstance(need, TooLarge) or need.size > self.memory:
            return need
        try:
            with auth.acting_as(self.actor), budget.decoding_within(self.memory):
                return self.work(auth, self.uploads)
        finally:
            if self.memory > limits.SURE_DECODING_BYTES:
                release_freed_memory()


def verify(
    auth: FaceAuth,
    uploads: Sequence[bytes],
    *,
    key: ApiKey,
    subject_id: str | None,
    badge: str | None,
    liveness: bool,
    challenge: str | None,
) -> Decided:
    reasons: list[Reason] = []
    door = services_of(auth).faces.door(key.name, key.liveness, reasons.append)
    verdict = door.verify(
        subject_id, _shown(uploads), badge=badge, liveness=liveness, challenge=challenge
    )
    return Decided(verdict, reasons[0])


def identify(auth: FaceAuth, uploads: Sequence[bytes], *, key: ApiKey, liveness: bool) -> Decided:
    reasons: list[Reason] = []
    door = services_of(auth).faces.door(key.name, key.liveness, reasons.append)
    verdict = door.identify(_shown(uploads), liveness=liveness)
    return Decided(verdict, reasons[0])


def enroll(
    auth: FaceAuth, uploads: Sequence[bytes], *, subject_id: str, replace: bool
) -> Enrollment:
    return auth.enroll(subject_id, _shown(uploads), replace=replace)


def load_models(auth: FaceAuth, _: Sequence[bytes]) -> None:
    auth.load_models()
    release_freed_memory()


def _shown(uploads: Sequence[bytes]) -> bytes | Sequence[bytes]:
    return uploads[0] if len(uploads) == 1 else uploads


def _weigh(uploads: Sequence[bytes]) -> NeedsMemory | TooLarge:
    memory = 0
    pixels = 0
    large_stills = 0
    for each in filter(None, map(_footprint, uploads)):
        memory = max(memory, each.memory)
        pixels += each.pixels * each.frames
        if each.frames == 1 and each.memory > limits.SURE_DECODING_BYTES:
            large_stills += each.memory
        if memory > limits.MAX_DECODING_BYTES:
            limit = limits.MAX_DECODING_BYTES // each.bytes_per_pixel
            return TooLarge(f"{each.width}x{each.height} is {budget.too_large(limit)}")
        if pixels > limits.MAX_REQUEST_PIXELS or large_stills > limits.MAX_LARGE_STILL_BYTES:
            return TooLarge("there are too many pixels in all; send fewer or smaller pictures")
    return NeedsMemory(memory)


def _footprint(upload: bytes) -> budget.Footprint | None:
    # Here, so that a process which only hands jobs on never loads OpenCV.
    from faceauth.vision import decode, video

    try:
        if media.container_of(upload):
            return video.footprint_of(upload)
        return decode.footprint_of(upload)
    except ImageError:
        return None  # The decision path reports it, and logs the attempt.

"""Decisions for a device that is not trusted to know who is enrolled."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from faceauth.errors import ImageError, PolicyError
from faceauth.results import Challenge, Reason
from faceauth.vocabulary import LivenessLevel, Scope

if TYPE_CHECKING:
    from faceauth.operations.attempt import Attempt
    from faceauth.operations.deciding import Deciding
    from faceauth.vision.decode import ImageInput
    from faceauth.vision.sources import Clip

# The store works a little longer for someone enrolled, so its part of a refusal is padded to this.
STORE_SECONDS = 0.015


@dataclass(frozen=True, slots=True)
class Verdict:
    """Yes or no, and a hint. `retry_after`, in seconds, is only ever the device's own limit."""

    accepted: bool
    hint: str
    subject_id: str | None = None
    retry_after: float | None = None

    def __bool__(self) -> bool:
        return self.accepted


class Door:
    """An unknown ID, a wait, a lock and a wrong face all get the same answer, in the same time."""

    def __init__(self, auth: Deciding, name: str, liveness: str) -> None:
        self._auth, self._name, self._least = auth, name, LivenessLevel.parse(liveness)

    def verify(
        self,
        subject_id: str | None,
        image: ImageInput | Clip,
        *,
        badge: str | None = None,
        liveness: bool = False,
        challenge: Challenge | str | None = None,
    ) -> Verdict:
        action = "verify" if badge is None else "verify_badge"
        return self._decide(
            self._auth._either_claim(action, subject_id, badge, self._name),
            image,
            liveness,
            challenge,
        )

    def identify(self, image: ImageInput | Clip, *, liveness: bool = False) -> Verdict:
        return self._decide(
            self._auth._attempt("identify", Scope.IDENTIFY, self._name), image, liveness, None
        )

    def challenge(self, subject_id: str | None = None, *, badge: str | None = None) -> Challenge:
        start = time.monotonic()
        drawn = self._auth.challenge(subject_id, badge=badge, device=self._name)
        _pad(start)
        return replace(drawn, refusal=None)

    def _decide(
        self,
        attempt: Attempt,
        image: ImageInput | Clip,
        liveness: bool,
        challenge: Challenge | str | None,
    ) -> Verdict:
        if self._least is LivenessLevel.CHALLENGE and challenge is None:
            raise PolicyError("this device must answer a challenge; ask for one first")
        start, attempt.concealed = time.monotonic(), True
        try:
            result = self._auth._present(
                attempt, image, liveness or self._least is LivenessLevel.PASSIVE, challenge
            )
        except ImageError:
            _pad(start + attempt.examined_seconds)
            raise
        if result:
            return Verdict(True, result.hint, result.subject_id)
        if (
            attempt.scope is Scope.IDENTIFY
            and result.reason is Reason.THROTTLED
            and not attempt.token
        ):
            return Verdict(False, result.hint, retry_after=result.retry_after)
        _pad(start + attempt.examined_seconds)
        return Verdict(False, self._auth._phrases.hint(attempt.picture_fault or "refused"))


def _pad(start: float) -> None:
    time.sleep(max(0, start + STORE_SECONDS - time.monotonic()))

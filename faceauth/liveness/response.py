"""Judges the answer to one challenge, frame by frame."""

from collections.abc import Sequence

from faceauth.liveness.gestures import Gestures
from faceauth.vision.track import Sighting
from faceauth.vocabulary import TURNS, Step

_OPPOSITE = dict(zip(TURNS, reversed(TURNS), strict=True))


class Response:
    """Any gesture out of turn, but a blink, fails it for good, and so does a break in the track.

    With `mirrored` unknown, the first turn settles it.
    """

    def __init__(self, steps: Sequence[Step], *, mirrored: bool | None) -> None:
        self.steps, self.done = tuple(steps), 0
        self.failure: str | None = None
        self._mirrored = mirrored
        self._gestures, self._track = Gestures(), 0

    @property
    def passed(self) -> bool:
        return self.done == len(self.steps) and not self.failure

    @property
    def holding(self) -> bool:
        return self._gestures.holding is not None

    def see(self, sighting: Sighting) -> None:
        if sighting.track != self._track:
            if self._track and (0 < self.done < len(self.steps) or self.holding):
                self.failure = self.failure or "broken_track"
            self._gestures, self._track = Gestures(), sighting.track
        for step in self._gestures.see(sighting.mesh):
            self.take(step)

    def finish(self) -> None:
        for step in self._gestures.finish():
            self.take(step)
        if not self.passed:
            self.failure = self.failure or "steps_missing"

    def take(self, seen: Step) -> None:
        wanted = self.steps[self.done] if self.done < len(self.steps) else None
        if seen in TURNS and wanted in TURNS and self._mirrored is None:
            self._mirrored = seen is not wanted
        if self._mirrored:
            seen = _OPPOSITE.get(seen, seen)
        if seen is wanted and not self.failure:
            self.done += 1
        elif seen is not Step.BLINK:
            self.failure = self.failure or "wrong_step"

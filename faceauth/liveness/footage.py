"""Keeps what a decision needs from a run of frames, in constant memory."""

import heapq
import statistics
from collections import Counter, deque
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from faceauth.liveness.passive import PassiveCheck
from faceauth.results import Reason, Unusable
from faceauth.vision.capture import Capture, cut_out
from faceauth.vision.detect import FaceFinder
from faceauth.vision.track import Pose, Sighting

Vector = NDArray[np.float32]

BEST_FRAMES = 3
# Who it is, and the passive score, are sampled at this interval and whenever the caller asks.
SAMPLE_EVERY = 8
PASSIVE_SAMPLES = 60


class Footage:
    """Frames are chosen by quality alone, never by how well they match anyone."""

    def __init__(
        self,
        detector: FaceFinder,
        describe: Callable[[Capture], Vector],
        witness: Callable[[Capture], Vector],
        passive: PassiveCheck | None,
        same_person: float,
    ) -> None:
        self._detector, self._describe, self._passive = detector, describe, passive
        self._best: dict[Pose, list[tuple[float, int, Capture]]] = {pose: [] for pose in Pose}
        self._witness, self._same_person = witness, same_person
        self._refusals: Counter[Unusable] = Counter()
        self._passive_scores: deque[float | None] = deque(maxlen=PASSIVE_SAMPLES)
        self._identity: Vector | None = None
        self._seen = self._sampled_at = self._track = 0
        self.usable = 0
        self.one_person = True

    def add(self, sighting: Sighting | Unusable, *, sample: bool = False) -> None:
        if isinstance(sighting, Unusable):
            self._refusals[sighting] += 1
            return
        capture = cut_out(self._detector, sighting.picture, sighting.face, precise=sighting.precise)
        self._seen += 1
        flaw = capture.quality.flaw
        if sample or sighting.track != self._track or self._seen - self._sampled_at >= SAMPLE_EVERY:
            # Poor frames too: otherwise someone else could do the steps out of focus.
            self._check_identity(self._witness(capture))
            self._sampled_at, self._track = self._seen, sighting.track
            if self._passive:
                self._passive_scores.append(
                    self._passive.score(capture.picture.pixels, capture.face)
                )
        if flaw:
            self._refusals[Unusable(Reason.LOW_QUALITY, flaw)] += 1
            return
        self.usable += 1
        kept, merit = self._best[sighting.pose], _merit(sighting, capture)
        if len(kept) < BEST_FRAMES:
            heapq.heappush(kept, (merit, self._seen, capture.trimmed()))
        elif merit >= kept[0][0]:
            heapq.heapreplace(kept, (merit, self._seen, capture.trimmed()))

    @property
    def poses(self) -> set[Pose]:
        return {pose for pose, kept in self._best.items() if kept}

    @property
    def refusal(self) -> Unusable:
        """Why no frame is usable: the commonest cause."""
        return next((cause for cause, _ in self._refusals.most_common(1)), Unusable(Reason.NO_FACE))

    @property
    def passive_score(self) -> float | None:
        """The mean, if it could tell in at least half of the samples."""
        known = [score for score in self._passive_scores if score is not None]
        return (
            statistics.fmean(known)
            if known and 2 * len(known) >= len(self._passive_scores)
            else None
        )

    def best(self) -> list[Vector]:
        return self._described(
            heapq.nlargest(BEST_FRAMES, (each for kept in self._best.values() for each in kept))
        )

    def varied(self) -> list[Vector]:
        """The best of each pose, then the next best, until there are enough to enrol from."""
        chosen = [max(kept) for kept in self._best.values() if kept]
        others = [each for kept in self._best.values() for each in sorted(kept)[:-1]]
        return self._described(chosen + heapq.nlargest(BEST_FRAMES - len(chosen), others))

    def _described(self, frames: list[tuple[float, int, Capture]]) -> list[Vector]:
        vectors = [self._describe(capture) for _, _, capture in frames]
        for vector, (_, _, capture) in zip(vectors, frames, strict=True):
            self._check_identity(
                vector if self._witness == self._describe else self._witness(capture)
            )
        return vectors

    def _check_identity(self, vector: Vector) -> None:
        """Against the first frame, not a running mean, which a slow fade could walk to another face."""
        if self._identity is None:
            self._identity = vector
        self.one_person &= bool(self._identity @ vector >= self._same_person)


def _merit(sighting: Sighting, capture: Capture) -> float:
    quality = capture.quality
    return min(quality.sharpness, 1) * min(quality.size / 112, 1) - abs(sighting.mesh.yaw) / 60

"""Keeps what a decision needs from a run of frames, in constant memory."""

import heapq
from collections import Counter, deque
from dataclasses import dataclass, field

from faceauth.liveness.continuity import Continuity
from faceauth.liveness.passive import Criterion, verdict
from faceauth.matching.engine import Engine
from faceauth.matching.protocol import Vector
from faceauth.results import Liveness, Reason, Unusable
from faceauth.vision.capture import Capture, cut_out
from faceauth.vision.decode import Pixels
from faceauth.vision.track import Pose, Sighting

BEST_FRAMES = 3
# Once this many frames are usable, only one in so many is measured for a place among the best.
AMPLE_FRAMES = 25
MEASURE_EVERY = 4
# Who it is and the passive score are sampled at these intervals, from frames that face the camera.
IDENTITY_EVERY = 12
PASSIVE_EVERY = 16
# A short clip still gets this many passive samples, one from every other frame.
FIRST_PASSIVE_SAMPLES = 3
MAX_PASSIVE_SAMPLES = 60


@dataclass(frozen=True, order=True, slots=True)
class _Kept:
    merit: float
    number: int
    capture: Capture = field(compare=False)


class Footage:
    """Frames are chosen by quality alone, never by how well they match anyone."""

    def __init__(self, engine: Engine, passive: Criterion | None, same_person: float) -> None:
        self._engine = engine
        self._passive = passive
        self._same_person = same_person
        self._continuity = Continuity(same_person)
        self._best: dict[Pose, list[_Kept]] = {pose: [] for pose in Pose}
        self._refusals: Counter[Unusable] = Counter()
        self._seen = 0
        self._last_frontal: Sighting | None = None
        self._last_fault: Unusable | None = None
        self._identified_track = 0
        self._measure_due = 0
        self._identity_due = 0
        self._passive_due = 0
        self._passive_scores: deque[float | None] = deque(maxlen=MAX_PASSIVE_SAMPLES)
        self.usable = 0

    def add(self, sighting: Sighting | Unusable) -> Unusable | None:
        """Returns what is wrong with the frame, if anything."""
        if isinstance(sighting, Unusable):
            self._refusals[sighting] += 1
            return sighting
        self._seen += 1
        if sighting.is_frontal:
            self._last_frontal = sighting
        if self._is_worth_measuring(sighting):
            self._last_fault = self._measure(sighting)
            self._measure_due = self._seen + MEASURE_EVERY
        if self._last_fault:
            self._refusals[self._last_fault] += 1
        else:
            self.usable += 1
        return self._last_fault

    def forget_samples(self) -> None:
        self._continuity = Continuity(self._same_person)
        self._identity_due = 0
        self._passive_scores.clear()
        self._passive_due = 0

    def check_identity(self, sighting: Sighting) -> None:
        likeness = self._likeness_of(self._cut_out(sighting))
        self._continuity.sample(likeness, sighting.averted, self._seen)
        if not self._continuity.is_in_doubt:
            self._identity_due = self._seen + IDENTITY_EVERY

    @property
    def one_person(self) -> bool:
        return self._continuity.one_person

    @property
    def passive_verdict(self) -> Liveness | None:
        """None when that check is off."""
        return verdict(self._passive_scores, self._passive.limit) if self._passive else None

    @property
    def poses(self) -> set[Pose]:
        return {pose for pose, kept in self._best.items() if kept}

    @property
    def refusal(self) -> Unusable:
        """Why no frame is usable: the commonest cause."""
        return next((cause for cause, _ in self._refusals.most_common(1)), Unusable(Reason.NO_FACE))

    @property
    def best_crop(self) -> Pixels:
        return max(each for kept in self._best.values() for each in kept).capture.aligned

    def best(self) -> list[Vector]:
        every = [each for kept in self._best.values() for each in kept]
        return self._described(heapq.nlargest(BEST_FRAMES, every))

    def varied(self) -> list[Vector]:
        """The best of each pose, then the next best, until there are enough to enrol from."""
        chosen = [max(kept) for kept in self._best.values() if kept]
        others = [each for kept in self._best.values() for each in sorted(kept)[:-1]]
        return self._described(chosen + heapq.nlargest(BEST_FRAMES - len(chosen), others))

    def _is_worth_measuring(self, sighting: Sighting) -> bool:
        if self.usable < AMPLE_FRAMES:
            return True
        if not (sighting.is_frontal and sighting.is_detected):
            return False
        is_new_pose = not self._best[sighting.pose]
        return self._seen >= self._measure_due or is_new_pose or self._needs_identity(sighting)

    def _needs_identity(self, sighting: Sighting) -> bool:
        is_new = sighting.track != self._identified_track or sighting.is_abrupt
        return is_new or self._seen >= self._identity_due

    def _measure(self, sighting: Sighting) -> Unusable | None:
        capture = self._cut_out(sighting)
        flaw = capture.quality.flaw
        if sighting.is_frontal:
            # Poor frames too: otherwise a screen or another person could hide in them.
            self._sample_passive(capture)
            self._sample_identity(sighting, capture)
        if flaw:
            return Unusable(Reason.LOW_QUALITY, flaw)
        kept = self._best[sighting.pose]
        merit = _merit(sighting, capture)
        if len(kept) < BEST_FRAMES or merit >= kept[0].merit:
            heapq.heappush(kept, _Kept(merit, self._seen, capture.trimmed()))
        if len(kept) > BEST_FRAMES:
            heapq.heappop(kept)
        return None

    def _sample_identity(self, sighting: Sighting, capture: Capture) -> None:
        if self._needs_identity(sighting):
            after_cut = sighting.track != self._identified_track
            likeness = self._likeness_of(capture)
            self._continuity.sample(likeness, sighting.averted, self._seen, strict=after_cut)
            self._identity_due = self._seen + IDENTITY_EVERY
            self._identified_track = sighting.track

    def _sample_passive(self, capture: Capture) -> None:
        if self._passive and self._seen >= self._passive_due:
            self._passive_scores.append(self._passive.score(capture.picture.pixels, capture.face))
            has_enough = len(self._passive_scores) >= FIRST_PASSIVE_SAMPLES
            self._passive_due = self._seen + (PASSIVE_EVERY if has_enough else 2)

    def _settle_doubt(self) -> None:
        """The frames must not end on a face that was only excused."""
        if (last := self._last_frontal) and self._continuity.is_in_doubt:
            likeness = self._likeness_of(self._cut_out(last))
            self._continuity.sample(likeness, last.averted, self._seen, strict=True)

    def _described(self, frames: list[_Kept]) -> list[Vector]:
        """Without any frame that is turned too far to be surely the same person's."""
        self._settle_doubt()
        engine = self._engine
        vectors = []
        for frame in frames:
            vector = engine.matcher.describe(frame.capture)
            is_shared = engine.continuity_matcher is engine.matcher
            likeness = vector if is_shared else self._likeness_of(frame.capture)
            if self._continuity.is_sure_of(likeness):
                vectors.append(vector)
        if frames and not vectors:
            self._continuity.one_person = False
        return vectors

    def _likeness_of(self, capture: Capture) -> Vector:
        return self._engine.continuity_matcher.describe(capture)

    def _cut_out(self, sighting: Sighting) -> Capture:
        detector = self._engine.detector
        return cut_out(detector, sighting.picture, sighting.face, precise=sighting.precise)


def _merit(sighting: Sighting, capture: Capture) -> float:
    quality = capture.quality
    return min(quality.sharpness, 1) * min(quality.size / 112, 1) - sighting.averted / 60

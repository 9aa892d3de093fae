"""Pools a few good frames of one face into one finding."""

from collections import deque
from typing import NamedTuple

from faceauth.liveness import passive
from faceauth.liveness.examiner import Examiner
from faceauth.liveness.findings import Finding
from faceauth.liveness.passive import Criterion
from faceauth.matching.protocol import Vector
from faceauth.matching.templates import unit
from faceauth.results import Flaw, Reason
from faceauth.vision.capture import Capture

FRAMES_TO_DECIDE = 3
# A mirror opens no door, so it lets more people and more pictures through than a door does.
# Chosen without Replay-Attack's test split.
PASSIVE_LIMIT = 0.7
# Recent scores must pass too, or a photo would only have to wait for three lucky frames.
SCORES_REMEMBERED = 9


class Standard(NamedTuple):
    """What faces are examined with. `passive` is None when that check is off."""

    examiner: Examiner
    passive: Criterion | None


def standard_of(examiner: Examiner, camera_limit: float | None, *, with_passive: bool) -> Standard:
    """A limit that was fitted to the camera applies as it does at a door."""
    if not with_passive:
        return Standard(examiner, None)
    if camera_limit is not None:
        return Standard(examiner, examiner.passive.criterion(camera_limit, with_turn=False))
    return Standard(examiner, Criterion(examiner.passive.blended_score, PASSIVE_LIMIT))


class Presentation(NamedTuple):
    """`likeness` is of the last frame, for telling later that the face is still the same."""

    finding: Finding
    likeness: Vector


class _Sample(NamedTuple):
    likeness: Vector
    probe: Vector
    passive_score: float | None


class Pool:
    """Frames are dropped as soon as they are decided on, so nothing is kept of a stranger's face."""

    def __init__(self) -> None:
        self._samples: list[_Sample] = []
        self._recent_scores: deque[float | None] = deque(maxlen=SCORES_REMEMBERED)

    @property
    def is_empty(self) -> bool:
        return not self._samples

    def clear(self) -> None:
        self._samples.clear()

    def add(self, capture: Capture, standard: Standard) -> Presentation | Flaw | Reason | None:
        """Returns why the frame cannot be judged, or the presentation that it completes."""
        if capture.quality.flaw:
            return capture.quality.flaw
        score = None
        if standard.passive:
            score = standard.passive.score(capture.picture.pixels, capture.face)
            if score is None:
                return Reason.CANNOT_TELL
        examiner = standard.examiner
        engine = examiner.engine
        likeness = engine.continuity_matcher.describe(capture)
        if self._samples and self._samples[0].likeness @ likeness < examiner.same_person:
            self.clear()
        one_matcher = engine.continuity_matcher is engine.matcher
        probe = likeness if one_matcher else engine.matcher.describe(capture)
        self._samples.append(_Sample(likeness, probe, score))
        if len(self._samples) < FRAMES_TO_DECIDE:
            return None
        finding = self._finding(standard.passive)
        self.clear()
        return Presentation(finding, likeness)

    def _finding(self, criterion: Criterion | None) -> Finding:
        liveness = None
        if criterion:
            own_scores = [sample.passive_score for sample in self._samples]
            self._recent_scores.extend(own_scores)
            for scores in (self._recent_scores, own_scores):
                liveness = passive.verdict(scores, criterion.limit)
                if not liveness.passed:
                    return Finding.not_live(liveness)
        first, *others = (sample.probe for sample in self._samples)
        return Finding(unit(sum(others, first)), liveness=liveness)

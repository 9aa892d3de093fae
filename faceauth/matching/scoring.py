"""A matcher's own scoring and fusion, so that nothing else need know what kind it is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from faceauth.matching import margins, packs
from faceauth.matching.metrics import Cosine, CosineByPose, Metric
from faceauth.matching.normalised import Normalised
from faceauth.matching.protocol import Vector
from faceauth.matching.templates import Fusion, Reference


@dataclass(frozen=True, slots=True, repr=False)
class Samples:
    """The usable photos or frames of one enrolment.

    `likenesses` are the continuity matcher's vectors, where it is another than the matcher.
    Frames that are `tracked` are known to show one person.
    """

    vectors: list[Vector]
    likenesses: list[Vector] | None = None
    tracked: bool = False


@dataclass(frozen=True, slots=True)
class Scorer:
    """A `ceiling` is a second metric that no score may exceed.

    A matcher that cannot tell one person across poses has a `voucher`, which does it at enrolment.
    """

    metric: Metric
    ceiling: Metric | None = None
    voucher: "Scorer | None" = None

    @property
    def tells_people_apart(self) -> bool:
        """Whether it does so well enough to search everyone for a duplicate."""
        return self.voucher is None

    @property
    def gallery_rule(self) -> margins.GalleryRule:
        """A threshold that was chosen for cosines keeps the rule that it was chosen with."""
        is_normalised = isinstance(self.metric, Normalised) and self.ceiling is None
        return margins.NORMALISED_RULE if is_normalised else margins.COSINE_RULE

    def compare(self, template: Vector, probe: Vector) -> float:
        return float(self._compare_all(template[None], probe[None]).item())

    def score(self, reference: Reference, probe: Vector) -> float:
        return float(self.score_all([reference], probe[None]).item())

    def score_all(self, references: Sequence[Reference], probes: Vector) -> Vector:
        """A row for each reference. What came after its enrolment can raise a score a little, never lower it."""
        scores = self._compare_all(np.array([each.original for each in references]), probes)
        if not any(each.is_refined for each in references):
            return scores
        refined = self._compare_all(np.array([each.refined() for each in references]), probes)
        gains = np.array([[_max_gain(each)] for each in references], np.float32)
        return refined.clip(scores, scores + gains)

    def under_cosine(self) -> "Scorer":
        """For a threshold that was chosen for cosines, which then lets in nobody new."""
        return replace(self, ceiling=Cosine()) if isinstance(self.metric, Normalised) else self

    def fuse(self, samples: Samples, threshold: float) -> Fusion:
        """A new reference, of those samples that show one person."""
        if self.voucher is None:
            return self._gather(samples.vectors, threshold)
        stack = np.stack(samples.vectors)
        if samples.tracked:
            count = len(stack)
            return Fusion(Reference(stack.sum(axis=0)), [True] * count, [None] * count, True)
        vouched = self.voucher.fuse(Samples(samples.likenesses or []), packs.DEFAULT_THRESHOLD)
        return replace(vouched, reference=Reference(stack[vouched.joined].sum(axis=0)))

    def extend(self, reference: Reference, samples: Samples, threshold: float) -> Fusion:
        """Each sample must match the first enrolment, so that a chain cannot drift to another face."""
        scores = [self.compare(reference.original, vector) for vector in samples.vectors]
        joined = [score >= threshold for score in scores]
        return Fusion(reference.adding(samples.vectors), joined, list(scores), all(joined))

    def learn(self, reference: Reference, probe: Vector, threshold: float) -> Reference | None:
        """None unless the probe matches the first enrolment alone."""
        if not self.compare(reference.original, probe) >= threshold:
            return None
        return reference.learning(probe)

    def _compare_all(self, templates: Vector, probes: Vector) -> Vector:
        scores = _all_scores(self.metric, templates, probes)
        if self.ceiling:
            scores = np.minimum(scores, _all_scores(self.ceiling, templates, probes))
        return scores.clip(-1, 1)

    def _gather(self, vectors: Sequence[Vector], threshold: float) -> Fusion:
        """Start from the closest pair, then add each vector that would verify against those so far.

        Scoring each against the mean of all the others would pass three photos each of two people.
        """
        stack = np.stack(vectors)
        if len(stack) == 1:
            return Fusion(Reference(stack[0]), [True], [None], True)
        asked = self.metric.asked(stack)
        pairs = self.metric.scores(self.metric.stored(stack), asked)
        np.fill_diagonal(pairs, -np.inf)
        scores = pairs.max(axis=1)
        joined = np.arange(len(stack)) == scores.argmax()
        while not joined.all():
            so_far = self.metric.stored(stack[joined].sum(axis=0, keepdims=True))
            scores = np.where(joined, scores, self.metric.scores(so_far, asked)[0])
            best = np.where(joined, -np.inf, scores).argmax()
            if scores[best] < threshold:
                break
            joined[best] = True
        if joined.sum() == 1:
            joined[:] = False
        one_person = bool(joined.any() and scores.min() >= threshold - margins.SAME_PERSON_SLACK)
        reference = Reference(stack[joined].sum(axis=0))
        return Fusion(reference, joined.tolist(), scores.clip(-1, 1).tolist(), one_person)


def scorer_for(pack: packs.Pack) -> Scorer:
    if not pack.is_classical:
        return Scorer(Normalised() if pack.is_normalised else Cosine())
    metric = CosineByPose(pack.poses) if pack.poses > 1 else Cosine()
    return Scorer(metric, voucher=scorer_for(packs.DEFAULT))


def _max_gain(reference: Reference) -> float:
    share = reference.learned_share
    return share * margins.MAX_LEARNED_GAIN + (1 - share) * margins.MAX_ADDED_GAIN


def _all_scores(metric: Metric, templates: Vector, probes: Vector) -> Vector:
    if not metric.is_symmetric:
        return metric.scores(metric.stored(templates), metric.asked(probes))
    # For one decision, the cost lies in the number of NumPy's calls, so both sides share them.
    rows = metric.stored(np.concatenate([templates, probes]))
    return metric.scores(rows[: len(templates)], rows[len(templates) :])

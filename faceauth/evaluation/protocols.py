"""Which vectors are compared with which, a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from faceauth.evaluation.dataset import Indices
from faceauth.evaluation.rates import Rate, rate
from faceauth.evaluation.trials import Trials
from faceauth.matching.margins import GalleryRule, score_to_stand_out
from faceauth.matching.metrics import Metric
from faceauth.matching.protocol import Vector

SCORES_AT_ONCE = 2**21
MAX_ENROLLED = 5

Mask = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Identification:
    """`fnir`: enrolled people not named. `fpir`: strangers named, each person being one in turn."""

    gallery: int
    rank1: Rate | None
    fnir: Rate | None
    fpir: Rate | None


def all_pairs(
    trials: Trials, vectors: Vector, owners: Indices, metric: Metric, probes: Vector | None = None
) -> None:
    """`probes` stand for the vectors on the asking side, where they differ."""
    stored = metric.stored(vectors)
    asked = metric.asked(vectors if probes is None else probes)
    for rows in _blocks(len(vectors), len(vectors)):
        start = rows[0]
        scores = metric.scores(stored[rows], asked[start:])
        first, second = np.nonzero(rows[:, None] < np.arange(start, len(vectors)))
        trials.add(scores[first, second], owners[first + start], owners[second + start])


def listed_pairs(
    trials: Trials, vectors: Vector, owners: Indices, pairs: Indices, metric: Metric
) -> None:
    for rows in _blocks(len(pairs), vectors.shape[1]):
        first, second = pairs[rows].T
        stored = metric.stored(vectors[first])
        asked = metric.asked(vectors[second])
        scores = metric.scores(stored[:, None], asked[:, None]).ravel()
        trials.add(scores, owners[first], owners[second])


def split(owners: Indices, photos: int | None, seed: int) -> Mask:
    """Which photos enrol: `photos` of each person who has more, or else half, up to five."""
    order = np.lexsort((np.random.default_rng(seed).random(len(owners)), owners))
    ranks = np.empty_like(owners)
    ranks[order] = np.arange(len(owners)) - np.searchsorted(owners[order], owners[order])
    counts = np.bincount(owners)[owners]
    if photos is None:
        return np.asarray(ranks < np.minimum(counts // 2, MAX_ENROLLED))
    return np.asarray((ranks < photos) & (counts > photos))


class Searches:
    """Each person's counts over several splits, under the rule that `identify` decides by."""

    def __init__(self, people: int, threshold: float | None, rule: GalleryRule) -> None:
        self._threshold = threshold
        self._rule = rule
        self._splits = 0
        self._gallery = 0
        self._probes = np.zeros(people)
        self._mated = np.zeros(people)
        self._first = np.zeros(people)
        self._named = np.zeros(people)
        self._misnamed = np.zeros(people)

    def add(
        self,
        vectors: Vector,
        owners: Indices,
        enrolling: Mask,
        metric: Metric,
        trials: Trials | None,
    ) -> None:
        enrolled, template_of = np.unique(owners[enrolling], return_inverse=True)
        if len(enrolled) < 2:
            return
        sums = np.zeros((len(enrolled), vectors.shape[1]), np.float32)
        np.add.at(sums, template_of, vectors[enrolling])
        gallery = metric.stored(sums)
        probes = np.flatnonzero(~enrolling)
        self._splits += 1
        self._gallery = len(enrolled)
        for rows in _blocks(len(probes), len(enrolled)):
            who = owners[probes[rows]]
            scores = metric.scores(gallery, metric.asked(vectors[probes[rows]])).T
            if trials:
                trials.add(scores.ravel(), np.tile(enrolled, len(who)), who.repeat(len(enrolled)))
            self._count(who, scores, who[:, None] == enrolled)

    def summary(self, people: Mask | slice) -> Identification:
        def share(events: NDArray[np.float64], trials: NDArray[np.float64]) -> Rate | None:
            """Splits reuse the same photos, so together they count as one."""
            splits = max(self._splits, 1)
            return rate(events[people] / splits, trials[people] / splits)

        decides = self._threshold is not None
        return Identification(
            self._gallery,
            share(self._first, self._mated),
            share(self._mated - self._named, self._mated) if decides else None,
            share(self._misnamed, self._probes) if decides else None,
        )

    def _count(self, who: Indices, scores: Vector, own: Mask) -> None:
        mine = np.where(own, scores, -np.inf).max(axis=1)
        second, best = np.partition(np.where(own, -np.inf, scores), -2, axis=1)[:, -2:].T
        np.add.at(self._probes, who, 1)
        np.add.at(self._mated, who, own.any(axis=1))
        np.add.at(self._first, who, mine > best)
        np.add.at(self._named, who, self._is_named(mine, best))
        np.add.at(self._misnamed, who, self._is_named(best, second))

    def _is_named(self, best: Vector, runner_up: Vector) -> Mask:
        threshold = self._rule.threshold(self._threshold or 1, self._gallery)
        return (best >= threshold) & (best >= score_to_stand_out(runner_up))


def _blocks(rows: int, columns: int) -> Iterator[Indices]:
    size = max(1, SCORES_AT_ONCE // max(columns, 1))
    return (np.arange(start, min(start + size, rows)) for start in range(0, rows, size))

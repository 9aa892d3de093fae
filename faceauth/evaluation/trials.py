"""Counts of scores for each person, so that any number of comparisons takes the same memory."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faceauth.evaluation.dataset import Groups, Indices
from faceauth.evaluation.rates import Rate, rate

STEPS = 1000
BINS = 2 * STEPS + 2
FIXED_FMRS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)


@dataclass(frozen=True, slots=True)
class Verification:
    """`tar` is by the FMR that it is taken at, for those that there are enough trials to show."""

    fmr: Rate | None
    fnmr: Rate | None
    eer: Rate | None
    tar: dict[str, Rate]


class Trials:
    """A score that equals a threshold is accepted. `threshold` is the edge of a bin."""

    def __init__(self, groups: Groups, threshold: float | None) -> None:
        self._groups = groups
        self._threshold = threshold
        self._offset = (threshold or 0) - round(threshold or 0, 3)
        self.edges = (np.arange(BINS) - STEPS) / STEPS + self._offset
        shape = (len(groups.of), BINS)
        self._genuine = np.zeros(shape, np.uint32)
        self._impostor = np.zeros(shape, np.uint32)
        self._within = np.zeros(shape, np.uint32)
        self._leads = np.zeros(len(groups.of), bool)

    def add(self, scores: NDArray[Any], first: Indices, second: Indices) -> None:
        """`first` and `second` are the people compared."""
        # The nudge keeps a score that is on an edge from being rounded off it.
        bins = (
            ((scores.astype(float) - self._offset + 1) * STEPS + 1e-4)
            .astype(np.intp)
            .clip(0, BINS - 2)
        )
        same = first == second
        groups = self._groups.of
        self._leads[first] = True
        _count(self._genuine, bins, same, first)
        _count(self._impostor, bins, ~same, first, second)
        if self._groups.labels:
            _count(self._within, bins, ~same & (groups[first] == groups[second]), first, second)

    def curve(self, group: int | None = None) -> "Curve":
        """In a group, impostors come from that group alone."""
        if group is None:
            return Curve(self.edges, self._threshold, self._genuine, self._impostor, self._leads)
        own = self._groups.of == group
        return Curve(
            self.edges, self._threshold, self._genuine[own], self._within[own], self._leads[own]
        )


@dataclass(frozen=True)
class Curve:
    edges: NDArray[np.float64] = field(repr=False)
    threshold: float | None
    genuine: NDArray[np.uint32] = field(repr=False)
    impostor: NDArray[np.uint32] = field(repr=False)
    leads: NDArray[np.bool_] = field(repr=False)

    @cached_property
    def histograms(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Of genuine and of impostor scores."""
        genuine = self.genuine.sum(axis=0, dtype=np.int64)
        counted_twice = self.impostor.sum(axis=0, dtype=np.int64)
        return genuine, counted_twice // 2

    @cached_property
    def errors(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """FMR and FNMR at each edge."""
        genuine, impostor = (
            (each.cumsum() - each) / max(each.sum(), 1) for each in self.histograms
        )
        return 1 - impostor, genuine

    @cached_property
    def pairs_of_people(self) -> int:
        tried = self.impostor.any(axis=1)
        return math.comb(int(tried.sum()), 2) - math.comb(int((tried & ~self.leads).sum()), 2)

    @cached_property
    def _impostor_trials(self) -> NDArray[Any]:
        return np.asarray(self.impostor.sum(axis=1))

    @cached_property
    def _impostor_bins(self) -> int:
        """Those above are empty, and a calibration would add them up at every edge."""
        return len(np.trim_zeros(self.histograms[1], "b"))

    def edge_at(self, threshold: float) -> int:
        return min(int(np.searchsorted(self.edges, threshold - 1e-9)), BINS - 1)

    def edge_for(self, fmr: float) -> int:
        """The lowest with at most that FMR."""
        return int((self.errors[0] > fmr * (1 + 1e-9)).sum())

    def fmr(self, edge: int) -> Rate | None:
        accepted = self.impostor[:, edge : self._impostor_bins].sum(axis=1)
        return rate(accepted, self._impostor_trials, pairs=self.pairs_of_people)

    def fnmr(self, edge: int) -> Rate | None:
        return rate(self.genuine[:, :edge].sum(axis=1), self.genuine.sum(axis=1))

    def summary(self) -> Verification:
        edge = None if self.threshold is None else self.edge_at(self.threshold)
        impostors = self.histograms[1].sum()
        misses = {
            f"{fmr:g}": self.fnmr(self.edge_for(fmr)) for fmr in FIXED_FMRS if impostors * fmr >= 1
        }
        equal = int(np.maximum(*self.errors).argmin())
        balanced = [each for each in (self.fmr(equal), self.fnmr(equal)) if each]
        return Verification(
            fmr=None if edge is None else self.fmr(edge),
            fnmr=None if edge is None else self.fnmr(edge),
            eer=max(balanced, key=lambda each: each.value) if len(balanced) == 2 else None,
            tar={fmr: miss.complement for fmr, miss in misses.items() if miss},
        )


def _count(
    counts: NDArray[np.uint32], bins: Indices, chosen: NDArray[np.bool_], *sides: Indices
) -> None:
    for people in sides:
        np.add.at(counts.reshape(-1), (people * BINS + bins)[chosen], np.uint32(1))

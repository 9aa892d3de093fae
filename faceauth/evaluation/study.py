"""Runs matchers over a data set, and gathers every figure."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from faceauth._util.parallel import chunks, in_parallel
from faceauth.errors import ImageError, InputError
from faceauth.evaluation import protocols
from faceauth.evaluation.dataset import Dataset, Groups, Indices
from faceauth.evaluation.proposals import Proposal, propose
from faceauth.evaluation.protocols import Identification, Searches
from faceauth.evaluation.rates import Rate, rate
from faceauth.evaluation.trials import Trials, Verification
from faceauth.matching.classical.subspace import Subspace
from faceauth.matching.engine import Engine
from faceauth.matching.packs import Pack
from faceauth.matching.protocol import Vector
from faceauth.results import Reason, Unusable
from faceauth.vision.capture import capture

# Wraps items in a progress bar, given their number and a label.
Progress = Callable[[Iterable[Any], int, str], Iterator[Any]]

PHOTOS_AT_ONCE = 32


@dataclass(frozen=True, slots=True)
class Contender:
    """`model` is None for a subspace that is fitted here, on each split's enrolment photos.

    `fitted_on` are the people of a subspace that was fitted before, who are left out.
    """

    pack: Pack
    engine: Engine
    threshold: float | None
    model: str | None
    fitted_on: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Figures:
    """`pairs` compares single photos. `templates` compares a photo with an enrolment, as a door does."""

    people: int
    failure_to_acquire: Rate | None
    pairs: Verification
    templates: Verification
    identification: Identification


@dataclass(slots=True)
class Outcome:
    name: str
    threshold: float | None
    milliseconds_per_photo: float
    refusals: dict[str, int]
    overall: Figures
    groups: dict[str, Figures]
    # Edges, the two histograms, FMR and FNMR, of pairs, by group.
    curves: dict[str, tuple[Any, ...]] = field(repr=False)
    proposal: Proposal | None = None
    stress: dict[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Measured:
    """`kept` are the places of the photos that passed the gate. The arrays have a row for each."""

    kept: Indices
    vectors: Vector = field(repr=False)
    poses: Indices
    refusals: Counter[str]
    milliseconds: float


def measure(contender: Contender, photos: Sequence[Any], progress: Progress) -> Measured:
    start = time.perf_counter()
    kept: list[int] = []
    poses: list[int] = []
    refusals: Counter[str] = Counter()
    vectors = np.zeros((0, 0), np.float32)
    engine = contender.engine
    described = (
        each
        for chunk in chunks(photos, PHOTOS_AT_ONCE)
        for each in in_parallel(partial(_describe, engine), chunk, engine.runtime.workers)
    )
    for index, found in enumerate(progress(described, len(photos), contender.pack.name)):
        if isinstance(found, Unusable):
            refusals[found.flaw or found.reason] += 1
            continue
        vector, pose = found
        if not kept:
            vectors = np.empty((len(photos), len(vector)), np.float32)
        vectors[len(kept)] = vector
        kept.append(index)
        poses.append(pose)
    if len(kept) < 2:
        causes = ", ".join(f"{why}: {count}" for why, count in refusals.items())
        raise InputError(f"fewer than two photos are usable ({causes})")
    milliseconds = (time.perf_counter() - start) * 1000 / len(photos)
    return Measured(np.array(kept), vectors[: len(kept)], np.array(poses), refusals, milliseconds)


def study(
    contender: Contender,
    data: Dataset,
    groups: Groups,
    progress: Progress,
    *,
    enrol: int | None,
    splits: int,
    target_fmr: float | None,
) -> Outcome:
    tried = np.flatnonzero(
        [data.names[owner].casefold() not in contender.fitted_on for owner in data.owners]
    )
    if not len(tried):
        raise InputError("the subspace was fitted on all of these people; measure it on others")
    found = measure(contender, [data.photos[index] for index in tried], progress)
    tally = _Tally(contender, data, groups, tried, found)
    for seed in progress(range(splits), splits, "Comparing"):
        tally.add_split(enrol, seed)
    curves = {"": tally.pairs.curve()}
    curves |= {label: tally.pairs.curve(index) for label, index in groups.indices.items()}
    outcome = Outcome(
        name=contender.pack.name,
        threshold=contender.threshold,
        milliseconds_per_photo=found.milliseconds,
        refusals=dict(found.refusals),
        overall=tally.figures(None),
        groups={label: tally.figures(index) for label, index in groups.indices.items()},
        curves={
            label: (curve.edges, *curve.histograms, *curve.errors)
            for label, curve in curves.items()
        },
    )
    if target_fmr and contender.model is None:
        why = "a threshold belongs to one fitted subspace; run `faceauth fit` on other people first"
        outcome.proposal = Proposal(None, target_fmr, why)
    elif target_fmr:
        kinds = [tally.pairs]
        if outcome.overall.identification.gallery:
            kinds.append(tally.enrolled)
        lowest = contender.pack.thresholds.least
        people = outcome.overall.people
        rule = contender.engine.scorer.gallery_rule
        outcome.proposal = propose(kinds, groups, target_fmr, lowest, contender.model, people, rule)
    return outcome


class _Tally:
    """The comparisons of one study. All splits count towards searches, and the first towards the rest."""

    def __init__(
        self, contender: Contender, data: Dataset, groups: Groups, tried: Indices, found: Measured
    ) -> None:
        self._contender = contender
        self._metric = contender.engine.scorer.metric
        self._data = data
        self._groups = groups
        self._found = found
        self._kept = tried[found.kept]
        self._owners = data.owners[self._kept]
        self._shown = np.bincount(data.owners[tried], minlength=len(data.names))
        rule = contender.engine.scorer.gallery_rule
        self._searches = Searches(len(data.names), contender.threshold, rule)
        self.pairs = Trials(groups, contender.threshold)
        self.enrolled = Trials(groups, contender.threshold)

    def add_split(self, enrol: int | None, seed: int) -> None:
        owners = self._owners
        enrolling = protocols.split(owners, enrol, seed)
        vectors = self._found.vectors
        unseen = np.ones(len(owners), bool)
        if self._contender.model is None:
            name = self._contender.pack.name
            poses = self._found.poses[enrolling]
            subspace = Subspace.fit(name, vectors[enrolling], owners[enrolling], poses)
            vectors = subspace.project(vectors)
            unseen = ~enrolling
        trials = self.enrolled if seed == 0 else None
        self._searches.add(vectors, owners, enrolling, self._metric, trials)
        if seed == 0:
            self._add_pairs(vectors, unseen)

    def figures(self, group: int | None) -> Figures:
        own = (self._shown > 0) & (group is None or self._groups.of == group)
        acquired = np.bincount(self._owners, minlength=len(self._shown))
        return Figures(
            int(own.sum()),
            rate((self._shown - acquired)[own], self._shown[own]),
            self.pairs.curve(group).summary(),
            self.enrolled.curve(group).summary(),
            self._searches.summary(own),
        )

    def _add_pairs(self, vectors: Vector, unseen: protocols.Mask) -> None:
        if self._data.pairs is None:
            protocols.all_pairs(self.pairs, vectors[unseen], self._owners[unseen], self._metric)
            return
        rows = np.full(len(self._data.photos), -1)
        rows[self._kept[unseen]] = np.flatnonzero(unseen)
        listed = rows[self._data.pairs]
        usable = listed[(listed >= 0).all(axis=1)]
        protocols.listed_pairs(self.pairs, vectors, self._owners, usable, self._metric)


def _describe(engine: Engine, photo: Any) -> tuple[Vector, int] | Unusable:
    try:
        found = capture(engine.detector, photo)
    except ImageError:
        return Unusable(Reason.UNREADABLE)
    if isinstance(found, Unusable):
        return found
    return engine.matcher.describe(found), engine.pose_of(found)

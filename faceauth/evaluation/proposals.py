"""The threshold that meets a target FMR in the worst group, if the data can show it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from faceauth.errors import InputError
from faceauth.evaluation.dataset import Groups
from faceauth.evaluation.rates import Rate, percent
from faceauth.evaluation.trials import BINS, Curve, Trials
from faceauth.matching.margins import GalleryRule

# With no error in n independent trials, the interval's upper end is this over n.
_NO_ERROR_BOUND = 3.69
EVERYONE = "everyone"


@dataclass(frozen=True, slots=True)
class Proposal:
    """`threshold` is None when the data cannot support `target_fmr`, and `explanation` says why.

    `false_identifications` is how often `identify` would name a stranger, among `gallery` people.
    """

    model: str | None
    target_fmr: float
    explanation: str
    threshold: float | None = None
    worst_group: str | None = None
    fmr: Rate | None = None
    fnmr: Rate | None = None
    gallery: int = 0
    false_identifications: Rate | None = None


def require_target(fmr: float) -> None:
    if not 1e-9 <= fmr <= 0.1:
        raise InputError("the target FMR is a share from 1e-9 to 0.1, such as 1e-4")


def propose(
    kinds: Sequence[Trials],
    groups: Groups,
    target: float,
    lowest: float,
    model: str | None,
    gallery: int,
    rule: GalleryRule,
) -> Proposal:
    """The lowest at which the upper end of every group's interval meets the target, in every kind of trial."""
    indices = {EVERYONE: None} | groups.indices
    curves = [(label, trials.curve(index)) for trials in kinds for label, index in indices.items()]
    edges = [_lowest_edge(curve, target) for _, curve in curves]
    unmet = [each for each, edge in zip(curves, edges, strict=True) if edge is None]
    if unmet:
        label, curve = min(unmet, key=lambda each: each[1].pairs_of_people)
        return Proposal(model, target, _shortfall(label, curve, target), worst_group=label)
    highest = max(filter(None, edges))
    label, curve = curves[edges.index(highest)]
    threshold = max(math.ceil(curve.edges[highest] * 1000 - 1e-6) / 1000, lowest)
    edge = curve.edge_at(threshold)
    searched = curve.fmr(curve.edge_at(rule.threshold(threshold, gallery)))
    why = f"{threshold} keeps the FMR under {percent(target)} with 97.5% confidence; the worst group is {label}"
    strangers = _among(searched, gallery) if searched else None
    return Proposal(
        model, target, why, threshold, label, curve.fmr(edge), curve.fnmr(edge), gallery, strangers
    )


def _lowest_edge(curve: Curve, target: float) -> int | None:
    """Walks down from the top score, and stops at the first that breaks the target."""
    lowest = None
    for edge in (*(curve.histograms[1].nonzero()[0][::-1] + 1).tolist(), 1):
        found = curve.fmr(edge)
        if found is None or found.high > target:
            break
        lowest = edge
    return lowest if lowest and lowest < BINS - 3 else None


def _shortfall(label: str, curve: Curve, target: float) -> str:
    needed = math.ceil(math.sqrt(2 * _NO_ERROR_BOUND / target)) + 1
    pairs = min(curve.pairs_of_people, int(curve.histograms[1].sum()))
    if pairs * target >= _NO_ERROR_BOUND:
        return f"in the group {label}, people share a face or a photo; remove the duplicates"
    supported = (
        f", which supports {percent(_NO_ERROR_BOUND / pairs)} at best"
        if pairs > _NO_ERROR_BOUND
        else ""
    )
    return (
        f"the data is too small for an FMR of {percent(target)}: the group {label} has {pairs:,} pairs "
        f"of people{supported}; that target needs at least {needed:,} people in each group"
    )


def _among(fmr: Rate, gallery: int) -> Rate:
    value, low, high = (1 - (1 - each) ** gallery for each in (fmr.value, fmr.low, fmr.high))
    return Rate(value, low, high, fmr.count, fmr.trials)

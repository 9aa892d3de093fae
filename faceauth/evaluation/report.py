"""One HTML file with the figures and their plots. It holds no face and no one's ID."""

import base64
import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from faceauth.evaluation.stress import SWEEPS
from faceauth.evaluation.study import Figures, Outcome
from faceauth.pages import render

_MERGED_BINS = 14


def rows_of(figures: Figures) -> Iterator[tuple[str, object]]:
    """The figures as the terminal and the report list them."""
    search = figures.identification
    yield "People", figures.people
    yield "Failure to acquire", figures.failure_to_acquire
    for kind, found in (
        ("photo to photo", figures.pairs),
        ("photo to template", figures.templates),
    ):
        yield from (
            (f"{name}, {kind}", value)
            for name, value in (("FMR", found.fmr), ("FNMR", found.fnmr), ("EER", found.eer))
        )
        yield from ((f"TAR at FMR {fmr}, {kind}", value) for fmr, value in found.tar.items())
    yield f"Rank-1 among {search.gallery}", search.rank1
    yield "Enrolled people not named", search.fnir
    yield "Strangers named", search.fpir


def page(outcomes: Sequence[Outcome]) -> str:
    sections = [
        {
            "outcome": outcome,
            "tables": {
                label: [row for row in rows_of(figures) if row[1] is not None]
                for label, figures in ({"": outcome.overall} | outcome.groups).items()
            },
            "plots": {"Scores and DET curves": _scores(outcome)}
            | ({"Stress": _stress(outcome)} if outcome.stress else {}),
        }
        for outcome in outcomes
    ]
    figure = Figure((6.5, 4.5), layout="constrained")
    _det(figure.subplots(), {outcome.name: outcome.curves[""] for outcome in outcomes})
    return render(
        "evaluation", sections=sections, comparison=_address(figure) if len(outcomes) > 1 else None
    )


def _scores(outcome: Outcome) -> str:
    figure = Figure((9, 3.6), layout="constrained")
    (left, right), (edges, *histograms, _, _) = figure.subplots(1, 2), outcome.curves[""]
    for label, counts in zip(("same person", "different people"), histograms, strict=True):
        merged = counts.reshape(-1, _MERGED_BINS).sum(axis=1)
        left.stairs(
            merged / max(merged.sum(), 1),
            [*edges[::_MERGED_BINS], edges[-1]],
            label=label,
            fill=True,
            alpha=0.6,
        )
    if outcome.threshold:
        left.axvline(outcome.threshold, color="black", linestyle=":", label="threshold")
    left.set(
        xlabel="score",
        ylabel="share of pairs",
        xlim=(edges[np.any(histograms, axis=0).argmax()] - 0.02, 1),
    )
    left.legend()
    _det(right, {label or "everyone": curve for label, curve in outcome.curves.items()})
    return _address(figure)


def _det(axes: Any, curves: dict[str, tuple[Any, ...]]) -> None:
    lines = [
        axes.plot(*(np.where(each > 1e-12, each, np.nan) for each in curve[3:]))[0]
        for curve in curves.values()
    ]
    axes.set(
        xlim=(1e-6, 1), ylim=(1e-4, 1), xscale="log", yscale="log", xlabel="FMR", ylabel="FNMR"
    )
    axes.grid(alpha=0.3)
    for text in axes.legend(lines, list(curves)).get_texts():
        text.set_parse_math(False)  # A group's name is text, dollar signs and all.


def _stress(outcome: Outcome) -> str:
    figure = Figure((9, 7.5), layout="constrained")
    for number, (name, points) in enumerate((outcome.stress or {}).items(), 1):
        axes, scored = figure.add_subplot(3, 3, number), [point for point in points if point.scores]
        low, median, high = np.reshape([point.scores for point in scored], (-1, 3)).T
        axes.plot([point.level for point in scored], median, marker="o", label="median score")
        axes.fill_between(
            [point.level for point in scored], low, high, alpha=0.25, label="quartiles"
        )
        axes.plot(
            [point.level for point in points],
            [point.turned_away for point in points],
            "--",
            label="share turned away",
        )
        if outcome.threshold:
            axes.axhline(outcome.threshold, color="black", linestyle=":", label="threshold")
        axes.set(title=name, xlabel=SWEEPS[name][0], ylim=(-0.05, 1.05))
    figure.legend(*axes.get_legend_handles_labels(), loc=(0.45, 0.12))
    return _address(figure)


def _address(figure: Figure) -> str:
    figure.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()

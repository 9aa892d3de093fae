"""The default pack's score, which means about the same for everyone.

score = 1 - (1 - cosine) * stretch(template) * stretch(probe) * sqrt(1 + damage(template) . damage(probe))

Where faces crowd together, strangers are near each other, so distances there are stretched. Damage
moves every face the same way, so distances stretch too between photos that are spoilt alike.
`training/cohort` makes the statistics from FairFace (Kärkkäinen and Joo 2021, CC BY 4.0).
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from faceauth.matching.metrics import Query, unit_rows
from faceauth.matching.protocol import Vector
from faceauth.matching.weakness import weakness_of

COHORT_FILE = Path(__file__).with_name("cohort.npz")

# A face as crowded as this keeps its cosine.
NEUTRAL_CROWDING = 0.218
CROWDING_WEIGHT = 1.25
NEAREST_MEANS = 6
# In standard deviations of clean faces along a direction of damage.
HARMLESS_DAMAGE = 1.2
KNOWN_DAMAGE_WEIGHT = 0.265
OTHER_DAMAGE_WEIGHT = 1.05
WEAKNESS_WEIGHT = 0.175

_MAX_ROWS_WITHOUT_BLAS = 16
# The parts of a prepared row.
_UNIT = slice(0, 128)
_STRETCH = slice(128, 129)
_DAMAGE = slice(129, None)


@dataclass(frozen=True, slots=True, repr=False)
class Cohort:
    """`means` are of clusters of faces. Along `damages`, clean faces lie at `clean_levels`.

    `hidden` and `output` are the layers of a network, which reads kinds of damage that nobody listed.
    """

    means: Vector
    damages: Vector
    clean_levels: Vector
    damage_weights: Vector
    hidden: Vector
    hidden_bias: Vector
    output: Vector
    output_bias: Vector


class Normalised:
    reach = 0.32
    is_symmetric = True

    def stored(self, templates: Vector) -> Vector:
        units = unit_rows(templates)
        return np.hstack([units, _stretch(units), damage(units)])

    def asked(self, probes: Vector) -> Vector:
        return self.stored(probes)

    def scores(self, stored: Vector, asked: Vector) -> Vector:
        cosine, stretch, shared_damage = (
            stored[..., part] @ asked[..., part].swapaxes(-1, -2)
            for part in (_UNIT, _STRETCH, _DAMAGE)
        )
        return np.asarray(1 - (1 - cosine) * stretch * np.sqrt(1 + shared_damage))

    def gallery_rows(self, templates: Vector) -> tuple[Vector, Vector]:
        """Damage is left out, which can only raise a score."""
        units = unit_rows(templates)
        stretch = _stretch(units)
        return stretch * units, -stretch[:, 0]

    def gallery_query(self, probe: Vector) -> Query:
        units = unit_rows(probe[None])
        return Query(units[0], _stretch(units).item(), 1)


def stretch_by_crowding(units: Vector, means: Vector) -> Vector:
    """As a column. A face's crowding is the mean of its highest products with the cohort's means."""
    highest = np.partition(_products(units, means), -NEAREST_MEANS)[:, -NEAREST_MEANS:]
    crowding = highest.sum(axis=1, keepdims=True) / NEAREST_MEANS
    return np.asarray(np.exp(CROWDING_WEIGHT * (crowding - NEUTRAL_CROWDING)))


def damage(units: Vector) -> Vector:
    """How much of each kind each row shows."""
    cohort = _cohort()
    hidden = np.maximum(_products(units, cohort.hidden) + cohort.hidden_bias, 0)
    other = _products(hidden, cohort.output) + cohort.output_bias
    excess = _products(units, cohort.damages) - cohort.clean_levels - HARMLESS_DAMAGE
    known = cohort.damage_weights * excess
    weak = weakness_of(units)
    kinds = [KNOWN_DAMAGE_WEIGHT * known, OTHER_DAMAGE_WEIGHT * other, WEAKNESS_WEIGHT * weak]
    return np.asarray(np.maximum(np.concatenate(kinds, axis=1), 0))


def _stretch(units: Vector) -> Vector:
    return stretch_by_crowding(units, _cohort().means)


def _products(rows: Vector, others: Vector) -> Vector:
    # BLAS would leave threads spinning against ONNX Runtime's, so a decision does without it.
    if len(rows) <= _MAX_ROWS_WITHOUT_BLAS:
        return np.asarray(np.einsum("ij,kj->ik", rows, others))
    return rows @ others.T


@cache
def _cohort() -> Cohort:
    with np.load(COHORT_FILE) as stored:
        return Cohort(**{name: values.astype(np.float32) for name, values in stored.items()})

"""Carries in each embedding how little the embedder could see of its face.

SFace's output is short for a blurred, noisy or covered face, and strangers' short outputs lie close
together. A unit vector would lose that length, so its shortfall takes the place of the one direction
in which faces hardly differ. Sums, badges and callers' own copies then keep it too.
"""

from functools import cache
from pathlib import Path

import numpy as np

from faceauth.matching.metrics import lengths_of, unit_rows
from faceauth.matching.protocol import Vector

# Stored templates depend on these three, so they never change.
AXIS_FILE = Path(__file__).with_name("spare_axis.npy")
SOUND_LENGTH = 12.4
MARK_PER_LENGTH = 0.025


def marked(outputs: Vector) -> Vector:
    """A unit row for each of the embedder's outputs."""
    lengths = lengths_of(outputs)
    units = unit_rows(outputs)
    mark = MARK_PER_LENGTH * np.maximum(SOUND_LENGTH - lengths, 0)
    return unit_rows(units + (mark - _along_axis(units)) * _axis())


def weakness_of(units: Vector) -> Vector:
    """The shortfall of each row, as a column. It is only noise in a template of format 1."""
    return np.asarray(np.maximum(_along_axis(units), 0) / MARK_PER_LENGTH)


def _along_axis(rows: Vector) -> Vector:
    return np.asarray(np.einsum("ij,j->i", rows, _axis())[:, None])


@cache
def _axis() -> Vector:
    return np.asarray(np.load(AXIS_FILE), np.float32)

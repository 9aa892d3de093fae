"""Tells a bare human face from a masked one, and both from an animal, an inverted face or a banded one.

The detector is nearly as sure of a dog as of a person. This is a small network over the directions
of the aligned crop's edges, which `training/appearance.py` fits to FairFace.
"""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from faceauth.vision.decode import Pixels

WEIGHTS_FILE = Path(__file__).with_name("appearance.npz")
BARE = 0
MASKED = 1
OTHER = 2

MIN_MASK_LOG_ODDS = -1
MAX_PLAIN_LOG_ODDS = -3

_CELLS = 8
_CELL_SIDE = 5
_SIDE = _CELLS * _CELL_SIDE
_DIRECTIONS = 12
_ROWS = np.arange(_SIDE) // _CELL_SIDE
_FIRST_BIN = (_ROWS[:, None] * _CELLS + _ROWS) * _DIRECTIONS


@dataclass(frozen=True, slots=True)
class Appearance:
    """The log-odds that it is no upright human face, and that a human face wears a mask."""

    other: float
    masked: float

    @property
    def wears_mask(self) -> bool:
        return self.masked > MIN_MASK_LOG_ODDS

    @property
    def is_plain_face(self) -> bool:
        return max(self.other, self.masked) < MAX_PLAIN_LOG_ODDS


def appearance_of(aligned: Pixels) -> Appearance:
    weights = _weights()
    # einsum stays on this thread; BLAS would leave threads spinning against ONNX Runtime's.
    hidden = np.einsum("ij,j->i", weights["hidden"], features(aligned)) + weights["hidden_bias"]
    logits = weights["output"] @ np.maximum(hidden, 0) + weights["output_bias"]
    human = np.logaddexp(logits[BARE], logits[MASKED])
    return Appearance(float(logits[OTHER] - human), float(logits[MASKED] - logits[BARE]))


def features(aligned: Pixels) -> NDArray[np.float32]:
    """For each cell: how its edges run, and how far its colour is from that between the eyes.

    Neither says how dark the skin is.
    """
    small = cv2.resize(aligned[28:108, 16:96], (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
    across = cv2.Sobel(grey, cv2.CV_32F, 1, 0, ksize=1)
    down = cv2.Sobel(grey, cv2.CV_32F, 0, 1, ksize=1)
    strength, angle = cv2.cartToPolar(across, down)
    direction = (angle * (_DIRECTIONS / math.tau) + 0.5).astype(np.intp) % _DIRECTIONS
    bins = (_FIRST_BIN + direction).ravel()
    edges = np.bincount(bins, strength.ravel(), _CELLS**2 * _DIRECTIONS).reshape(-1, _DIRECTIONS)
    totals = edges.sum(axis=1, keepdims=True)
    shares = edges / (totals + totals.mean() / 2 + 1)

    cells = cv2.resize(small, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA) + np.float32(8)
    hues = cells / cells.sum(axis=2, keepdims=True)
    skin = hues[:2, 3:5].mean(axis=(0, 1))
    unlike_skin = np.abs(hues - skin).sum(axis=2)
    return np.asarray(np.sqrt(np.concatenate([shares.ravel(), unlike_skin.ravel()])), np.float32)


@cache
def _weights() -> dict[str, NDArray[Any]]:
    with np.load(WEIGHTS_FILE) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}

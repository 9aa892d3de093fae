"""The last layers, which turn the network's features into a logit for each label."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from faceauth.expressions.labels import Floats
from faceauth.expressions.reader import MODELS

HEADS = MODELS / "heads.npz"


@dataclass(frozen=True, repr=False)
class Heads:
    """Each of the three has a row for each feature, then one for the bias.

    `everyday` answers as FER+'s voters would. `posed` knows the quiet anger and the stretched lips of
    fear that those voters seldom saw, but only from the front. `change` takes the direction in which
    the features have moved from rest, in units of `spread`, and never says neutral.
    """

    everyday: Floats
    posed: Floats
    change: Floats
    spread: Floats

    @classmethod
    @cache
    def shipped(cls) -> Self:
        with np.load(HEADS) as arrays:
            return cls(**arrays)


def logits_of(head: Floats, inputs: Floats) -> Floats:
    return np.asarray(inputs @ head[:-1] + head[-1])


def size_and_direction(change: Floats) -> tuple[Floats, Floats]:
    """The size is the root mean square, so a direction's entries are near 1."""
    size = np.sqrt(np.square(change).mean(axis=-1))
    return size, change / (size[..., None] + 1e-6)

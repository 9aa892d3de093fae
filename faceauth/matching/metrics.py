"""How a template and a probe give a score. Each side is prepared once, for any number of scores."""

import math
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from faceauth.matching.protocol import Vector


@dataclass(frozen=True, slots=True)
class Query:
    """A gallery's score for `vector`, times `scale` and plus `shift`, is at least the metric's."""

    vector: Vector = field(repr=False)
    scale: float = 1
    shift: float = 0


class Metric(Protocol):
    @property
    def reach(self) -> float | None:
        """The largest value that a query usually holds. A gallery with biases must know it."""

    @property
    def is_symmetric(self) -> bool:
        """Whether a probe is prepared as a template is."""

    def stored(self, templates: Vector) -> Vector:
        """A row for each template."""

    def asked(self, probes: Vector) -> Vector:
        """A row for each probe."""

    def scores(self, stored: Vector, asked: Vector) -> Vector:
        """Of each stored row against each asked one. Stacks of rows give stacks of scores."""

    def gallery_rows(self, templates: Vector) -> tuple[Vector, Vector | None]:
        """Rows for a gallery, and any bias that it adds to each one's product."""

    def gallery_query(self, probe: Vector) -> Query: ...


class Cosine:
    reach = None
    is_symmetric = True

    def stored(self, templates: Vector) -> Vector:
        return unit_rows(templates)

    def asked(self, probes: Vector) -> Vector:
        return unit_rows(probes)

    def scores(self, stored: Vector, asked: Vector) -> Vector:
        return stored @ asked.swapaxes(-1, -2)

    def gallery_rows(self, templates: Vector) -> tuple[Vector, None]:
        return self.stored(templates), None

    def gallery_query(self, probe: Vector) -> Query:
        return Query(self.asked(probe[None])[0])


@dataclass(frozen=True, slots=True)
class CosineByPose:
    """A vector has a block for each pose, which counts as a template of its own."""

    poses: int
    reach: None = None
    is_symmetric: bool = False

    def stored(self, templates: Vector) -> Vector:
        """A last value makes up the length that empty blocks lack, so more poses do not thin a score."""
        blocks = unit_rows(templates.reshape(len(templates), self.poses, -1))
        empty = (~blocks.any(axis=2)).sum(axis=1, keepdims=True)
        rows = np.hstack([blocks.reshape(templates.shape), np.sqrt(empty)])
        return np.asarray(rows / math.sqrt(self.poses), np.float32)

    def asked(self, probes: Vector) -> Vector:
        """A probe of frames in several poses scores the mean over them."""
        lengths = np.linalg.norm(probes.reshape(len(probes), self.poses, -1), axis=2)
        rows = probes * (math.sqrt(self.poses) / lengths.sum(axis=1, keepdims=True))
        return np.asarray(np.pad(rows, [(0, 0), (0, 1)]))

    def scores(self, stored: Vector, asked: Vector) -> Vector:
        return stored @ asked.swapaxes(-1, -2)

    def gallery_rows(self, templates: Vector) -> tuple[Vector, None]:
        return self.stored(templates), None

    def gallery_query(self, probe: Vector) -> Query:
        return Query(self.asked(probe[None])[0])


def lengths_of(rows: Vector) -> Vector:
    """As a column."""
    return np.asarray(np.sqrt(np.einsum("...i,...i->...", rows, rows))[..., None])


def unit_rows(rows: Vector) -> Vector:
    return np.asarray(rows / np.maximum(lengths_of(rows), np.float32(1e-12)))

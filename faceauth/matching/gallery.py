"""Exact 1:N search over templates in memory."""

from dataclasses import dataclass

import numpy as np

from faceauth.matching.protocol import Vector
from faceauth.matching.templates import unit


@dataclass(frozen=True, slots=True)
class Hit:
    key: int
    score: float
    runner_up: float


class Gallery:
    """Not thread-safe: its owner holds a lock."""

    def __init__(self) -> None:
        self._vectors = np.zeros((0, 0), np.float32)
        self._keys: list[int] = []
        self._rows: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self._keys)

    def put(self, key: int, template: Vector) -> None:
        row = self._rows.setdefault(key, len(self._keys))
        if row == len(self._keys):
            self._keys.append(key)
        if row == len(self._vectors):
            self._grow(len(template))
        self._vectors[row] = unit(template)

    def remove(self, key: int) -> None:
        """Overwrites the template, so that none of it stays in this memory."""
        row = self._rows.pop(key, None)
        if row is None:
            return
        last = self._keys.pop()
        if last != key:
            self._keys[row], self._rows[last] = last, row
            self._vectors[row] = self._vectors[len(self._keys)]
        self._vectors[len(self._keys)] = 0

    def search(self, probe: Vector) -> Hit | None:
        if not self._keys:
            return None
        # einsum stays on this thread; BLAS would leave threads spinning against ONNX Runtime's.
        scores = np.einsum("ij,j->i", self._vectors[: len(self._keys)], probe)
        best = int(scores.argmax())
        top, scores[best] = float(scores[best]), -1
        return Hit(self._keys[best], top, float(scores.max()))

    def clear(self) -> None:
        self._vectors[:] = 0
        self._keys.clear()
        self._rows.clear()

    def _grow(self, width: int) -> None:
        old = self._vectors
        self._vectors = np.zeros((max(64, 2 * len(old)), width), np.float32)
        self._vectors[: len(old), : old.shape[1]] = old
        old[:] = 0

"""Exact 1:N search over templates in memory, at two bytes a value.

ONNX Runtime scans the high bytes. The rounding error of that scan has a known bound, so the few
templates that could still be first or second are scored again with their low bytes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from faceauth.inference.session import Session
from faceauth.matching.protocol import Vector

# Templates lie in the columns of blocks, for the matrix-vector kernel. Growing adds a segment and
# copies nothing, so no template is left behind in freed memory.
BLOCK, SEGMENT_VALUES = 1024, 2**25
# The probe takes 7 bits round this middle, since 8-bit products saturate on x86 without VNNI.
_MIDDLE = 64
_LOW_STEPS = 254


@dataclass(frozen=True, slots=True)
class Hit:
    key: int
    score: float
    runner_up: float


class _Segment:
    """The system commits its memory only as it is written."""

    def __init__(self, rows: int, width: int) -> None:
        self.high = np.zeros((rows // BLOCK, width, BLOCK), np.int8)
        self.low = np.zeros((rows, width), np.int8)
        self.steps, self.offsets = np.zeros((2, rows), np.float32)
        self.keys = np.zeros(rows, np.int64)

    def write(self, rows: NDArray[np.intp], keys: NDArray[np.int64], vectors: Vector) -> float:
        """Returns the largest error that the high bytes alone make in a score."""
        steps = np.abs(vectors).max(axis=1) / 127
        exact = vectors / steps[:, None]
        high = np.rint(exact)
        self.high[rows // BLOCK, :, rows % BLOCK] = high
        self.low[rows] = np.rint((exact - high) * _LOW_STEPS)
        self.steps[rows], self.keys[rows] = steps, keys
        self.offsets[rows] = -_MIDDLE * high.sum(axis=1) * steps
        return float((np.linalg.norm(exact - high, axis=1) * steps).max())

    def wipe(self, row: int) -> None:
        self.high[row // BLOCK, :, row % BLOCK] = self.low[row] = self.steps[row] = 0
        self.offsets[row] = -np.inf

    def scores(self, rows: NDArray[np.intp], probe: Vector) -> Vector:
        values = self.high[rows // BLOCK, :, rows % BLOCK] + self.low[rows] / np.float32(_LOW_STEPS)
        # einsum stays on this thread; BLAS would leave threads spinning against ONNX Runtime's.
        return np.asarray(np.einsum("ij,j->i", values, probe) * self.steps[rows])


class Gallery:
    """Keys are small positive integers. Not thread-safe: its owner holds a lock."""

    def __init__(self, scanner: Session) -> None:
        self._scanner = scanner
        self._segments: list[_Segment] = []
        self._places = np.zeros(0, np.int32)  # By key, and counted from 1, so that 0 is "absent".
        self._free: list[int] = []
        self._used = self._rows = 0
        self._error = 0.0

    def __len__(self) -> int:
        return self._used - len(self._free)

    def put(self, keys: Sequence[int], templates: Vector) -> None:
        """The keys must differ from each other, and the templates be of unit length."""
        wanted = np.array(keys, np.int64)
        if wanted.max() >= len(self._places):
            self._places = np.pad(
                self._places, (0, int(wanted.max() * 1.25) + 1 - len(self._places))
            )
        new = wanted[self._places[wanted] == 0]
        reused = [self._free.pop() for _ in range(min(len(new), len(self._free)))]
        fresh = np.arange(self._used, self._used + len(new) - len(reused))
        self._places[new] = np.concatenate([np.array(reused, int), fresh]) + 1
        self._used += len(fresh)
        self._rows = max(1, SEGMENT_VALUES // templates.shape[1] // BLOCK) * BLOCK
        while len(self._segments) * self._rows < self._used:
            self._segments.append(_Segment(self._rows, templates.shape[1]))
        numbers, rows = np.divmod(self._places[wanted].astype(np.intp) - 1, self._rows)
        for number in set(numbers.tolist()):
            own = numbers == number
            self._error = max(
                self._error, self._segments[number].write(rows[own], wanted[own], templates[own])
            )

    def remove(self, key: int) -> None:
        """Overwrites the template, so that none of it stays in this memory."""
        if key < len(self._places) and (place := int(self._places[key]) - 1) >= 0:
            self._segments[place // self._rows].wipe(place % self._rows)
            self._places[key] = 0
            self._free.append(place)

    def search(self, probe: Vector) -> Hit | None:
        if not len(self):
            return None
        step = float(np.abs(probe).max()) / (_MIDDLE - 1)
        rounded = np.rint(probe / step)
        error = self._error * float(np.linalg.norm(probe)) + float(
            np.linalg.norm(probe - rounded * step)
        ) * (1 + self._error)
        query = (rounded + _MIDDLE).astype(np.uint8)[None]
        keys, scores = [], []
        for number, segment in enumerate(self._segments):
            count = min(self._rows, self._used - number * self._rows)
            products = self._scanner.run(query, segment.high[: -(-count // BLOCK)])[0].ravel()[
                :count
            ]
            rough = np.multiply(products, segment.steps[:count], dtype=np.float32)
            rough += segment.offsets[:count]
            rows = _contenders(rough, 2.01 * error / step)
            keys.append(segment.keys[rows])
            scores.append(segment.scores(rows, probe))
        exact = np.concatenate(scores)
        best = int(exact.argmax())
        top, exact[best] = float(exact[best]), -1
        return Hit(int(np.concatenate(keys)[best]), top, float(exact.max()))

    def clear(self) -> None:
        for number, segment in enumerate(self._segments):
            count = self._used - number * self._rows
            segment.high[: -(-count // BLOCK)] = segment.low[:count] = 0
        self._segments, self._free, self._used = [], [], 0
        self._places[:] = 0


def _contenders(rough: Vector, margin: float) -> NDArray[np.intp]:
    """Those within `margin` of the second best. Removed templates score minus infinity."""
    best = rough.argmax()
    top, rough[best] = rough[best], -np.inf
    floor = rough.max() - margin
    rough[best] = top
    return np.flatnonzero(rough > floor)

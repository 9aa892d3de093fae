"""A template is the sum of a person's unit vectors, so its length says how many photos it holds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from faceauth.matching.protocol import Vector

# Each presentation counts this much less for each later one, so a template follows a face as it ages.
_FADING = 0.9


@dataclass(frozen=True, slots=True, repr=False)
class Reference:
    """All that a face is compared with. The `original` is the first enrolment, and never changes.

    `added` sums the photos that were enrolled later, and `learned` the accepted presentations.
    """

    original: Vector
    added: Vector | None = None
    learned: Vector | None = None

    @classmethod
    def from_parts(cls, original: bytes, added: bytes = b"", learned: bytes = b"") -> Self:
        return cls(
            from_bytes(original),
            from_bytes(added) if added else None,
            from_bytes(learned) if learned else None,
        )

    def parts(self) -> list[bytes]:
        vectors = (self.original, self.added, self.learned)
        return [b"" if each is None else to_bytes(each) for each in vectors]

    def adding(self, vectors: Sequence[Vector]) -> Self:
        earlier = [] if self.added is None else [self.added]
        return replace(self, added=np.sum([*earlier, *vectors], axis=0))

    def learning(self, probe: Vector) -> Self:
        if self.learned is None:
            return replace(self, learned=probe)
        return replace(self, learned=np.float32(_FADING) * self.learned + probe)

    @property
    def is_refined(self) -> bool:
        return self.added is not None or self.learned is not None

    @property
    def learned_share(self) -> float:
        """Of all that came later."""
        added, learned = (
            0 if each is None else length(each) for each in (self.added, self.learned)
        )
        return learned / (added + learned or 1)

    def refined(self) -> Vector:
        """The original and all that came later, which together never outweighs it."""
        later = [each for each in (self.added, self.learned) if each is not None]
        if not later:
            return self.original
        total: Vector = np.sum(later, axis=0)
        share = min(1, length(self.original) / (length(total) or 1))
        return self.original + np.float32(share) * total


@dataclass(frozen=True, slots=True)
class Fusion:
    """For each vector: whether it joined the reference, and its score against the others."""

    reference: Reference = field(repr=False)
    joined: list[bool]
    scores: list[float | None]
    one_person: bool


def length(vector: Vector) -> float:
    return math.sqrt(vector @ vector)


def unit_pair(first: object, second: object) -> tuple[Vector, Vector]:
    """From a caller's lists or arrays. Raises `ValueError` or `TypeError` if they are no pair."""
    vectors = np.array([first, second], np.float32)
    return unit(vectors[0]), unit(vectors[1])


def unit(vector: Vector) -> Vector:
    return vector / np.float32(length(vector) or 1)


def to_bytes(template: Vector) -> bytes:
    return template.astype("<f4").tobytes()


def from_bytes(data: bytes) -> Vector:
    return np.frombuffer(data, "<f4")


def to_compact(template: Vector) -> bytes:
    """One byte a value, for a badge. Only the direction survives."""
    return bytes(np.rint(template * (127 / np.abs(template).max())).astype(np.int8))


def from_compact(data: bytes) -> Vector:
    return unit(np.frombuffer(data, np.int8).astype(np.float32))

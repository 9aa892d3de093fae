"""A template is the sum of a person's unit vectors, so adding a photo is adding its vector."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from faceauth.matching.calibration import SAME_PERSON_SLACK
from faceauth.matching.protocol import Vector


@dataclass(frozen=True, slots=True)
class Fusion:
    """For each vector: whether it joined the template, and its score against the others."""

    template: Vector = field(repr=False)
    joined: list[bool]
    scores: list[float | None]
    one_person: bool


def unit(vector: Vector) -> Vector:
    return vector / np.float32(math.sqrt(vector @ vector) or 1)


def score(template: Vector, probe: Vector) -> float:
    return float(template @ probe) / (math.sqrt(template @ template) or 1)


def fuse(vectors: Sequence[Vector], threshold: float) -> Fusion:
    """Start from the closest pair, then add each vector that would verify against the sum so far.

    Scoring each against the mean of all the others would pass three photos each of two people.
    """
    stack = np.stack(vectors)
    if len(stack) == 1:
        return Fusion(stack[0], [True], [None], True)
    pairs = stack @ stack.T
    np.fill_diagonal(pairs, -1)
    seed = int(pairs.max(axis=1).argmax())
    joined = np.arange(len(stack)) == seed
    scores = pairs.max(axis=1)
    while not joined.all():
        scores = np.where(joined, scores, stack @ unit(stack[joined].sum(axis=0)))
        best = np.where(joined, -1, scores).argmax()
        if scores[best] < threshold:
            break
        joined[best] = True
    if joined.sum() == 1:
        joined[:] = False
    one_person = bool(joined.any() and scores.min() >= threshold - SAME_PERSON_SLACK)
    return Fusion(stack[joined].sum(axis=0), joined.tolist(), scores.tolist(), one_person)


def extend(template: Vector, vectors: Sequence[Vector], threshold: float) -> Fusion:
    """Each is scored against the template as it was, so that a chain cannot drift to another face."""
    scores = [score(template, vector) for vector in vectors]
    joined = [each >= threshold for each in scores]
    return Fusion(
        template + np.stack(vectors)[joined].sum(axis=0), joined, list(scores), all(joined)
    )


def to_bytes(template: Vector) -> bytes:
    return template.astype("<f4").tobytes()


def from_bytes(data: bytes) -> Vector:
    return np.frombuffer(data, "<f4")


def to_compact(template: Vector) -> bytes:
    """One byte a value, for a badge. Only the direction survives, which is all that a score uses."""
    return bytes(np.rint(template * (127 / np.abs(template).max())).astype(np.int8))


def from_compact(data: bytes) -> Vector:
    return np.frombuffer(data, np.int8).astype(np.float32)

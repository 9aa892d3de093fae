"""Faces as boxes and points, and the warps that cut them out.

Points are complex numbers, x + iy, so a rotation with a scale is one multiplication.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from faceauth.vision.decode import Pixels

Points = TypeVar("Points", complex, NDArray[Any])


@dataclass(frozen=True, slots=True)
class Similarity:
    """A rotation and a zoom, both in `scale`, and then a `shift`."""

    scale: complex = 1
    shift: complex = 0

    @classmethod
    def fit(cls, source: Sequence[complex], target: Sequence[complex]) -> Self:
        """The one that takes `source` nearest to `target`, by least squares."""
        source_mean = sum(source) / len(source)
        target_mean = sum(target) / len(target)
        centred = [point - source_mean for point in source]
        spread = sum(abs(point) ** 2 for point in centred) or 1.0
        scale = sum(s.conjugate() * t for s, t in zip(centred, target, strict=True)) / spread
        return cls.taking(source_mean, target_mean, scale)

    @classmethod
    def taking(cls, source: complex, target: complex, scale: complex) -> Self:
        """The one with that scale that takes the point `source` to `target`."""
        return cls(scale, target - source * scale)

    @property
    def zoom(self) -> float:
        return abs(self.scale)

    @property
    def angle(self) -> float:
        """In radians, clockwise."""
        return cmath.phase(self.scale)

    def apply(self, points: Points) -> Points:
        moved: Points = points * self.scale + self.shift
        return moved

    def inverse(self) -> "Similarity":
        return Similarity(1 / self.scale, -self.shift / self.scale)

    def then(self, other: "Similarity") -> "Similarity":
        """This one followed by `other`."""
        return Similarity(self.scale * other.scale, other.apply(self.shift))

    def matrix(self) -> NDArray[np.float64]:
        """As OpenCV takes an affine transform."""
        return np.array(
            [
                [self.scale.real, -self.scale.imag, self.shift.real],
                [self.scale.imag, self.scale.real, self.shift.imag],
            ]
        )


@dataclass(frozen=True, slots=True)
class Face:
    """`size` is the root of the box's area in pixels, and `aspect` its height over its width.

    `points` are both eyes, the nose and both mouth corners, the image's left first.
    `point_error` is how far off they may be, in pixels of the aligned crop.
    """

    centre: complex
    size: float
    aspect: float
    points: tuple[complex, ...]
    confidence: float
    point_error: float = 1

    @property
    def box(self) -> tuple[float, float]:
        """Its width and height."""
        return self.size / math.sqrt(self.aspect), self.size * math.sqrt(self.aspect)

    def moved(self, transform: Similarity) -> "Face":
        return Face(
            transform.apply(self.centre),
            self.size * transform.zoom,
            self.aspect,
            tuple(map(transform.apply, self.points)),
            self.confidence,
            self.point_error,
        )

    def overlaps(self, other: "Face") -> bool:
        """Whether both are detections of one face."""
        smaller, larger = sorted((self.size, other.size))
        return abs(self.centre - other.centre) < 0.4 * larger and smaller > 0.4 * larger


def middle(side: float) -> complex:
    """Of a square."""
    return side * (0.5 + 0.5j)


def warp(
    pixels: Pixels, transform: Similarity, side: int, border: int = cv2.BORDER_CONSTANT
) -> Pixels:
    """A square in which each point of `pixels` lands where `transform` takes it."""
    step = int(0.75 / transform.zoom + 0.5)
    if step > 1:  # Bilinear sampling alone would alias.
        pixels, transform = _averaged_down(pixels, transform, side, step)
    return np.asarray(cv2.warpAffine(pixels, transform.matrix(), (side, side), borderMode=border))


def _averaged_down(
    pixels: Pixels, transform: Similarity, side: int, step: int
) -> tuple[Pixels, Similarity]:
    """The region that the square shows at 1/`step` of its size, and the transform from that."""
    centre = transform.inverse().apply(middle(side))
    reach = 0.72 * side / transform.zoom + step
    left = max(0, int(centre.real - reach))
    top = max(0, int(centre.imag - reach))
    right = max(0, int(centre.real + reach))
    bottom = max(0, int(centre.imag + reach))
    region = pixels[top:bottom, left:right]
    height = region.shape[0] // step
    width = region.shape[1] // step
    if not (height and width):
        return pixels, transform
    region = region[: height * step, : width * step]
    smaller = cv2.resize(region, (width, height), interpolation=cv2.INTER_AREA)
    to_original = Similarity(step, complex(left, top) + middle(step - 1))
    return np.asarray(smaller), to_original.then(transform)

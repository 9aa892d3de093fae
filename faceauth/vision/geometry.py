"""Faces as boxes and points, and the warps that cut them out.

Points are complex numbers, x + iy, so a rotation with a scale is one multiplication.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from faceauth.vision.decode import Pixels


@dataclass(frozen=True, slots=True)
class Face:
    """`size` is the root of the box's area in pixels, and `aspect` its height over its width.

    `points` are both eyes, the nose and both mouth corners, the image's left first.
    """

    centre: complex
    size: float
    aspect: float
    points: tuple[complex, ...]
    confidence: float

    @property
    def box(self) -> tuple[float, float]:
        return self.size / math.sqrt(self.aspect), self.size * math.sqrt(self.aspect)

    def moved(self, scale: complex, shift: complex = 0) -> "Face":
        return Face(
            self.centre * scale + shift,
            self.size * abs(scale),
            self.aspect,
            tuple(point * scale + shift for point in self.points),
            self.confidence,
        )

    def overlaps(self, other: "Face") -> bool:
        """Whether both are detections of one face."""
        smaller, larger = sorted((self.size, other.size))
        return abs(self.centre - other.centre) < 0.4 * larger and smaller > 0.4 * larger


def similarity(source: Sequence[complex], target: Sequence[complex]) -> tuple[complex, complex]:
    """The least-squares `scale` and `shift` for `target = source * scale + shift`."""
    source_mean, target_mean = sum(source) / len(source), sum(target) / len(target)
    centred = [point - source_mean for point in source]
    spread = sum(abs(point) ** 2 for point in centred) or 1.0
    scale = sum(s.conjugate() * t for s, t in zip(centred, target, strict=True)) / spread
    return scale, target_mean - source_mean * scale


def warp(
    pixels: Pixels, scale: complex, shift: complex, side: int, border: int = cv2.BORDER_CONSTANT
) -> Pixels:
    """A square in which point `p` of `pixels` lands on `p * scale + shift`."""
    step = int(0.75 / abs(scale) + 0.5)
    if step > 1:  # Bilinear sampling alone would alias, so average the region down first.
        centre, reach = (side * (0.5 + 0.5j) - shift) / scale, 0.72 * side / abs(scale) + step
        left, top = max(0, int(centre.real - reach)), max(0, int(centre.imag - reach))
        region = pixels[
            top : max(0, int(centre.imag + reach)), left : max(0, int(centre.real + reach))
        ]
        height, width = region.shape[0] // step, region.shape[1] // step
        if height and width:
            region = region[: height * step, : width * step]
            pixels = np.asarray(cv2.resize(region, (width, height), interpolation=cv2.INTER_AREA))
            shift += (complex(left, top) + (step - 1) * (0.5 + 0.5j)) * scale
            scale *= step
    matrix = np.array([[scale.real, -scale.imag, shift.real], [scale.imag, scale.real, shift.imag]])
    return np.asarray(cv2.warpAffine(pixels, matrix, (side, side), borderMode=border))

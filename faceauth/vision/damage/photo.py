"""A photo to spoil, at a known scale."""

from dataclasses import dataclass, field
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from faceauth.vision.align import REFERENCE
from faceauth.vision.capture import Capture
from faceauth.vision.decode import Pixels
from faceauth.vision.geometry import Face, Similarity

FACE_SIZE = 100


@dataclass(frozen=True, slots=True)
class Photo:
    """A face of `FACE_SIZE`. It gets no margin that it lacks, since one made up is damage too."""

    pixels: Pixels = field(repr=False)
    face: Face

    @classmethod
    def of(cls, capture: Capture) -> Self:
        near = capture.trimmed()
        zoom = FACE_SIZE / near.face.size
        method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
        pixels = cv2.resize(near.picture.pixels, None, fx=zoom, fy=zoom, interpolation=method)
        return cls(np.asarray(pixels), near.face.moved(Similarity(zoom)))

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    def warped(self, transform: Similarity) -> NDArray[Any]:
        matrix = transform.matrix()
        return cv2.warpAffine(self.pixels, matrix, self.size, borderMode=cv2.BORDER_REFLECT)

    def places(self) -> NDArray[np.complex128]:
        """Where each pixel lies in the aligned crop."""
        y, x = np.indices(self.pixels.shape[:2])
        return np.asarray(Similarity.fit(self.face.points, REFERENCE).apply(x + 1j * y))

    def veiled(self, share: NDArray[Any], colour: tuple[int, int, int]) -> NDArray[Any]:
        """Each pixel takes its share of that colour."""
        mixed = self.pixels + share.clip(0, 1)[..., None] * (np.array(colour) - self.pixels)
        return np.asarray(mixed, np.uint8)

    def displaced(self, shifts: NDArray[Any]) -> NDArray[Any]:
        """Each pixel is taken from so far away, as a complex number."""
        y, x = np.indices(self.pixels.shape[:2])
        across = np.asarray(x + shifts.real, np.float32)
        down = np.asarray(y + shifts.imag, np.float32)
        return cv2.remap(self.pixels, across, down, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)

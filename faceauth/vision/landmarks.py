"""MediaPipe's 468-point face mesh."""

import cmath
import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from faceauth.inference.session import Network
from faceauth.vision.align import roll
from faceauth.vision.decode import Pixels
from faceauth.vision.geometry import Face, Similarity, middle, warp

SIDE = 192
# The model was trained on upright crops this many times the size of the face.
CROP_SCALE = 1.5

# Corner to corner, each pair with the image's left first.
LEFT_EYE = (33, 133)
RIGHT_EYE = (362, 263)
MOUTH = (61, 291)
CHEEKS = (234, 454)
FOREHEAD_AND_CHIN = (10, 152)


@dataclass(frozen=True)
class Mesh:
    """`points` is (468, 3) in pixels: x, y and depth. `crop` is what the model saw.

    `to_crop` takes a point of the frame, as x + iy, to its place in the crop.
    """

    points: NDArray[np.float32] = field(repr=False)
    crop: Pixels = field(repr=False)
    to_crop: Similarity

    @cached_property
    def flat(self) -> NDArray[np.complex64]:
        return np.ascontiguousarray(self.points[:, :2]).view(np.complex64)[:, 0]

    @property
    def roll(self) -> float:
        return cmath.phase(self.flat[RIGHT_EYE[1]] - self.flat[LEFT_EYE[0]])

    @cached_property
    def yaw(self) -> float:
        """In degrees, positive when the nose points to the image's right."""
        return self._tilt(*CHEEKS)

    @cached_property
    def pitch(self) -> float:
        """In degrees, positive when looking down."""
        return self._tilt(*FOREHEAD_AND_CHIN)

    def shifted(self, by: complex) -> "Mesh":
        points = self.points + np.array([by.real, by.imag, 0], np.float32)
        return Mesh(points, self.crop, Similarity(shift=-by).then(self.to_crop))

    def distance(self, first: int, second: int) -> float:
        return math.dist(self.points[first].tolist(), self.points[second].tolist())

    def _tilt(self, first: int, second: int) -> float:
        depth = float(self.points[second, 2] - self.points[first, 2])
        return math.degrees(math.asin(depth / (self.distance(first, second) + 1e-6)))


class Landmarker:
    def __init__(self, network: Network) -> None:
        self._network = network

    def fit(self, pixels: Pixels, face: Face, previous: Mesh | None = None) -> Mesh | None:
        """The previous frame's mesh places the crop more steadily than a detection does."""
        if previous is None:
            previous, present = self._run(pixels, face.centre, max(face.box), 0)
            if not present:
                return None
        tilt = previous.roll
        upright = previous.flat * cmath.rect(1, -tilt)
        low = complex(upright.real.min(), upright.imag.min())
        span = complex(upright.real.max(), upright.imag.max()) - low
        centre = (low + span / 2) * cmath.rect(1, tilt)
        mesh, present = self._run(pixels, centre, max(span.real, span.imag), tilt)
        return mesh if present else None

    def fit_upright(self, pixels: Pixels, face: Face) -> Mesh:
        """In one pass, for a face that has passed the quality gate, so its tilt is known."""
        return self._run(pixels, face.centre, max(face.box), roll(face))[0]

    def _run(self, pixels: Pixels, centre: complex, size: float, tilt: float) -> tuple[Mesh, bool]:
        scale = cmath.rect(SIDE / (CROP_SCALE * size), -tilt)
        to_crop = Similarity.taking(centre, middle(SIDE), scale)
        crop = warp(pixels, to_crop, SIDE)
        values, presence = self._network.run(crop[None])
        local = values.reshape(-1, 3)
        flat = to_crop.inverse().apply(local[:, 0] + 1j * local[:, 1])
        points = np.stack([flat.real, flat.imag, local[:, 2] / to_crop.zoom], axis=1)
        return Mesh(points.astype(np.float32), crop, to_crop), presence.item() >= 0

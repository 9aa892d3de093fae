"""What changed between two views of a face, beyond what moving a flat or bent picture explains.

The mesh cannot be trusted for this: its model expects a head, and imagines depth and expression in
a tilted photo. So the mesh only lines the views up, and the evidence comes from the pixels. A
homography, then a quadratic warp fitted to the optical flow, absorb any shift, zoom, tilt or bend.
"""

from functools import cached_property

import cv2
import numpy as np

from faceauth.vision.landmarks import LEFT_EYE, MOUTH, RIGHT_EYE, SIDE, Mesh

# A real movement is seen part of the way there. A swapped photo arrives in one frame.
MAX_LEAP = 0.85
# With more change than this that no movement explains, it is another photo of the face.
MAX_UNEXPLAINED = 0.55

_BROWS = (70, 105, 107, 336, 334, 300, 9)
_EYES = (33, 133, 362, 263, 230, 450)
_CHEEKS = (117, 346, 50, 280, 205, 425, 207, 427)
_MOUTH_AND_CHIN = (61, 291, 202, 422, 18, 200)
_SURFACE = _BROWS + _EYES + _CHEEKS + _MOUTH_AND_CHIN
_NOSE_TIP = (1, 4, 19, 44, 274, 45, 275)
_BRIDGE = 6

_Y, _X = np.mgrid[:SIDE, :SIDE].astype(np.float32)
_U = _X / SIDE - 0.5
_V = _Y / SIDE - 0.5
_QUADRATIC = np.stack([np.ones_like(_U), _U, _V, _U * _U, _U * _V, _V * _V], axis=-1)


class Difference:
    """Lengths are shares of the distance between the outer corners of the eyes.

    A change is 1 minus the correlation of a patch in the two views: 0 for the same picture.
    """

    def __init__(self, before: Mesh, after: Mesh) -> None:
        self._points = before.to_crop.apply(before.flat)
        self._span = abs(self._points[RIGHT_EYE[1]] - self._points[LEFT_EYE[0]])
        moved = after.to_crop.apply(after.flat)
        homography, _ = cv2.findHomography(_pairs(moved), _pairs(self._points))
        self._before = _grey(before.crop)
        self._after = cv2.warpPerspective(
            _grey(after.crop),
            np.eye(3) if homography is None else homography,
            (SIDE, SIDE),
            borderMode=cv2.BORDER_REPLICATE,
        )
        tracker = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        self._flow = tracker.calc(self._before, self._after, np.empty(0, np.float32))
        surface = self._cells(_SURFACE)
        weights = np.linalg.lstsq(_QUADRATIC[surface], self._flow[surface])[0]
        self._smooth = _QUADRATIC @ weights.astype(np.float32)

    @property
    def parallax(self) -> float:
        """How far the nose's tip moved against the surface round it, positive to the right."""
        tip = self._cells(_NOSE_TIP)
        return float((self._flow[tip] - self._smooth[tip])[:, 0].mean() / self._span)

    @property
    def mouth(self) -> float:
        return self._change(self._points[list(MOUTH)].mean(), 0.42, 0.18)

    @property
    def eyes(self) -> float:
        """The smaller change of the two."""
        centres = (self._points[list(eye)].mean() for eye in (LEFT_EYE, RIGHT_EYE))
        return min(self._change(centre, 0.14, 0.07) for centre in centres)

    @property
    def bridge(self) -> float:
        """Between the eyes, which no blink or smile moves, but a finger or a swap does."""
        return self._change(self._points[_BRIDGE], 0.16, 0.24)

    @property
    def is_same_picture(self) -> bool:
        """Whether some movement accounts for most of the middle of the face."""
        followed = cv2.remap(
            self._after, _X + self._flow[..., 0], _Y + self._flow[..., 1], cv2.INTER_LINEAR
        )
        detail = [
            cv2.Laplacian(each, cv2.CV_32F, ksize=5)[52:124, 56:136]
            for each in (self._before, followed)
        ]
        likeness = float(cv2.matchTemplate(detail[0], detail[1], cv2.TM_CCOEFF_NORMED).max())
        return 1 - likeness <= MAX_UNEXPLAINED

    @cached_property
    def _flattened(self) -> np.ndarray:
        x = _X + self._smooth[..., 0]
        y = _Y + self._smooth[..., 1]
        return np.asarray(cv2.remap(self._after, x, y, cv2.INTER_LINEAR))

    def _change(self, centre: complex, half_width: float, half_height: float) -> float:
        size = [max(3, round(2 * half * self._span)) for half in (half_width, half_height)]
        at = (float(centre.real), float(centre.imag))
        patch = cv2.getRectSubPix(self._before, size, at)
        searched = cv2.getRectSubPix(self._flattened, [length + 4 for length in size], at)
        return 1 - float(cv2.matchTemplate(searched, patch, cv2.TM_CCOEFF_NORMED).max())

    def _cells(self, indices: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        x, y = np.rint(_pairs(self._points[list(indices)])).astype(int).clip(0, SIDE - 1).T
        return y, x


def _pairs(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], axis=1)


def _grey(crop: np.ndarray) -> np.ndarray:
    return np.asarray(cv2.GaussianBlur(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), (0, 0), 1))

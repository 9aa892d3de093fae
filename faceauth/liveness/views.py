"""Cuts a face and its surroundings down to the small squares that MiniFASNet takes.

Its scores fall with the light, so most views are first given one exposure.
"""

import math

import cv2
import numpy as np

from faceauth.vision.decode import Pixels
from faceauth.vision.geometry import Face

SIDE = 80
# MiniFASNet was trained on a detector whose boxes are square, and lower by this share of their size.
BOX_DROP = 0.07
# The grey level, from 0 to 1, that the middle of the face is brought to, within these gammas.
FACE_LEVEL = 0.47
MIN_GAMMA = 0.5
MAX_GAMMA = 2
# A face that is blown out looks like a print once darkened, so between these levels that fades out.
BLOWN_OUT = (0.7, 0.8)

_LEVELS = np.linspace(0, 1, 256)


class Views:
    """Each `scale` is how many times the face's size the view spans."""

    def __init__(self, pixels: Pixels, face: Face) -> None:
        self._pixels = pixels
        self._face = face
        self._centre = face.centre + 1j * BOX_DROP * face.size
        self._curve = _exposure_curve(pixels, face)

    def square(self, scale: float) -> Pixels:
        """The makers' own framing."""
        return self._fitted(self._centre, (self._face.size, self._face.size), scale)

    def tall(self, scale: float) -> Pixels:
        """In the shape of the face, which the network then sees squashed."""
        return self._fitted(self._face.centre, self._face.box, scale)

    def reflected(self, scale: float) -> Pixels:
        """A square that keeps its scale, with the frame reflected where it runs out."""
        step = self._face.size * scale / SIDE
        corner = self._centre - step * (SIDE - 1) * (0.5 + 0.5j)
        matrix = np.array([[step, 0, corner.real], [0, step, corner.imag]])
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        view = cv2.warpAffine(
            self._pixels, matrix, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REFLECT
        )
        return np.asarray(view)

    def exposed(self, view: Pixels) -> Pixels:
        """As if the camera had been set for the face."""
        return np.asarray(cv2.LUT(view, self._curve))

    def _fitted(self, centre: complex, box: tuple[float, float], scale: float) -> Pixels:
        """The box widened by `scale`, then shrunk and moved as far as it takes to fit the frame."""
        frame = np.array(self._pixels.shape[1::-1]) - 1
        size = np.array(box) * min(scale, *(frame / box))
        corner = np.clip(np.array([centre.real, centre.imag]) - size / 2, 0, frame - size)
        left, top = corner.astype(int).clip(0)
        width, height = size.astype(int) + 1
        region = self._pixels[top : top + height, left : left + width]
        return np.asarray(cv2.resize(region, (SIDE, SIDE)))


def equalised(view: Pixels) -> Pixels:
    """With the contrast of each quarter evened out, and the colours as they were."""
    lab = cv2.cvtColor(view, cv2.COLOR_BGR2LAB)
    lab[..., 0] = cv2.createCLAHE(1.5, (2, 2)).apply(lab[..., 0])
    return np.asarray(cv2.cvtColor(lab, cv2.COLOR_LAB2BGR))


def _exposure_curve(pixels: Pixels, face: Face) -> Pixels:
    side = max(1, round(0.6 * face.size))
    middle = cv2.getRectSubPix(pixels, (side, side), (face.centre.real, face.centre.imag))
    level = np.clip(np.mean(cv2.mean(middle)[:3]), 1, 254) / 255
    darkest = np.interp(level, BLOWN_OUT, (MAX_GAMMA, 1))
    gamma = np.clip(math.log(FACE_LEVEL) / math.log(level), MIN_GAMMA, darkest)
    return np.asarray(np.rint(255 * _LEVELS**gamma), np.uint8)

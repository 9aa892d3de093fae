"""What people wear, or hold before their face."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from faceauth.vision.align import REFERENCE
from faceauth.vision.damage.photo import Photo
from faceauth.vision.geometry import Similarity
from faceauth.vision.retouch import masked

BLACK = (20, 20, 20)


def in_mask(photo: Photo, cover: float) -> NDArray[Any]:
    return masked(photo.pixels, photo.face, cover=cover)


def in_glasses(photo: Photo, rim: float, *, dark: bool = False) -> NDArray[Any]:
    """Everyone gets the same pair."""
    to_photo = Similarity.fit(REFERENCE, photo.face.points)
    pixels = photo.pixels.copy()
    tilt = math.degrees(to_photo.angle)
    width = round(rim * to_photo.zoom)
    axes = (round(15 * to_photo.zoom), round(11 * to_photo.zoom))
    for eye in REFERENCE[:2]:
        centre = _pixel(to_photo.apply(eye + 1j))
        cv2.ellipse(pixels, centre, axes, tilt, 0, 360, BLACK, width, cv2.LINE_AA)
        if dark:
            cv2.ellipse(pixels, centre, axes, tilt, 0, 360, BLACK, cv2.FILLED)
    for start, end in ((14, 23), (53, 59), (89, 98)):
        ends = [_pixel(to_photo.apply(complex(x, 49))) for x in (start, end)]
        cv2.line(pixels, ends[0], ends[1], BLACK, width, cv2.LINE_AA)
    return pixels


def covered(photo: Photo, corner: complex, opposite: complex) -> NDArray[Any]:
    """With a dark patch between two places of the aligned crop."""
    to_photo = Similarity.fit(REFERENCE, photo.face.points)
    others = (complex(corner.real, opposite.imag), complex(opposite.real, corner.imag))
    outline = [_pixel(to_photo.apply(each)) for each in (corner, others[0], opposite, others[1])]
    return cv2.fillPoly(photo.pixels.copy(), [np.array(outline)], BLACK)


def in_hood(photo: Photo, height: float) -> NDArray[Any]:
    """Dark cloth leaves an oval of the face, of that height in the aligned crop."""
    from_middle = photo.places() - (56 + 68j)
    distance = np.hypot(from_middle.real / 35, from_middle.imag / (height / 2))
    return photo.veiled(16 * (distance - 1), BLACK)


def painted(photo: Photo, opacity: float) -> NDArray[Any]:
    """As a clown: white, with red round the mouth and on the nose."""
    places = photo.places()
    skin = np.abs(places - (56 + 70j)) < 44
    for eye in REFERENCE[:2]:
        skin &= np.abs(places - eye) > 6
    whitened = Photo(photo.veiled(0.7 * opacity * skin, (240, 240, 240)), photo.face)
    mouth = np.abs(places - REFERENCE[3]) + np.abs(places - REFERENCE[4]) < 36
    nose = np.abs(places - REFERENCE[2]) < 7
    return whitened.veiled(opacity * (mouth | nose), (30, 30, 200))


def with_fringe(photo: Photo, length: float) -> NDArray[Any]:
    """Strands of dark hair hang down to about that row of the aligned crop."""
    places = photo.places()
    ends = length + 5 * np.sin(places.real * 1.3) + 3 * np.sin(places.real * 0.4)
    return photo.veiled((ends - places.imag) / 6, BLACK)


def _pixel(point: complex) -> tuple[int, int]:
    return round(point.real), round(point.imag)

"""What storing, printing, scanning and retouching do to a photo."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from faceauth.vision.align import REFERENCE
from faceauth.vision.damage.photo import FACE_SIZE, Photo


def compressed(photo: Photo, quality: float) -> NDArray[Any]:
    jpeg = cv2.imencode(".jpg", photo.pixels, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))


def shrunk(photo: Photo, size: float) -> NDArray[Any]:
    zoom = size / FACE_SIZE
    return cv2.resize(photo.pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)


def enlarged(photo: Photo, size: float) -> NDArray[Any]:
    """A small face, scaled up until it looks large enough."""
    return cv2.resize(shrunk(photo, size), photo.size, interpolation=cv2.INTER_CUBIC)


def pixelated(photo: Photo, size: float) -> NDArray[Any]:
    return cv2.resize(shrunk(photo, size), photo.size, interpolation=cv2.INTER_NEAREST)


def posterised(photo: Photo, shades: float) -> NDArray[Any]:
    step = 256 / shades
    return np.asarray((photo.pixels // step + 0.5) * step, np.uint8)


def photocopied(photo: Photo, reach: float) -> NDArray[Any]:
    grey = cv2.cvtColor(photo.pixels, cv2.COLOR_BGR2GRAY)
    ink = cv2.adaptiveThreshold(
        grey, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY, 2 * int(reach) + 1, 4
    )
    return cv2.cvtColor(ink, cv2.COLOR_GRAY2BGR)


def negative(photo: Photo, _: float) -> NDArray[Any]:
    return cv2.bitwise_not(photo.pixels)


def overprinted(photo: Photo, spacing: float) -> NDArray[Any]:
    """With the mesh of lines that guards a photo on an identity card."""
    y, x = np.indices(photo.pixels.shape[:2])
    lines = np.minimum((x + y) % spacing, (x - y) % spacing) < 2
    return np.where(lines[..., None], photo.pixels // 2 + 127, photo.pixels)


def stretched(photo: Photo, width: float) -> NDArray[Any]:
    return cv2.resize(photo.pixels, None, fx=width, fy=1)


def halftoned(photo: Photo, spacing: float) -> NDArray[Any]:
    """As in a newspaper."""
    y, x = np.indices(photo.pixels.shape[:2]) * (math.tau / spacing)
    screen = 128 + 60 * (np.cos(x + y) + np.cos(x - y))
    dots = 255 * (cv2.cvtColor(photo.pixels, cv2.COLOR_BGR2GRAY) > screen)
    grey = cv2.GaussianBlur(dots.astype(np.uint8), (0, 0), 0.7)
    return np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))


def bled(photo: Photo, width: float) -> NDArray[Any]:
    """As in a print whose ink spreads, or whose light parts do if negative."""
    side = round(abs(width))
    spread = cv2.erode if width > 0 else cv2.dilate
    return spread(photo.pixels, np.ones((side, side), np.uint8))


def stamped(photo: Photo, opacity: float) -> NDArray[Any]:
    """With the rings and spokes of an office's seal."""
    from_centre = photo.places() - (75 + 85j)
    radius = np.abs(from_centre)
    rings = (np.abs(radius - 42) < 1.5) | (np.abs(radius - 28) < 1.5)
    spokes = (np.abs(radius - 35) < 4) & (np.sin(30 * np.angle(from_centre)) > 0)
    return photo.veiled(opacity * (rings | spokes), (160, 40, 60))


def beautified(photo: Photo, strength: float) -> NDArray[Any]:
    """With the smooth skin and large eyes of a phone's filter."""
    places = photo.places()
    shifts = np.zeros_like(places)
    for eye in REFERENCE[:2]:
        shifts -= 0.2 * strength * (places - eye) * np.exp(-((np.abs(places - eye) / 14) ** 2))
    return cv2.bilateralFilter(photo.displaced(shifts), 9, 30 * strength, 5)


def sketched(photo: Photo, sigma: float) -> NDArray[Any]:
    """As in pencil."""
    grey = cv2.cvtColor(photo.pixels, cv2.COLOR_BGR2GRAY)
    strokes = cv2.divide(grey, cv2.GaussianBlur(grey, (0, 0), sigma), scale=235)
    return cv2.cvtColor(strokes, cv2.COLOR_GRAY2BGR)

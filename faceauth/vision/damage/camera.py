"""What a camera, its lens and the light do to a photo."""

import cmath
import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from faceauth.vision.align import REFERENCE
from faceauth.vision.damage.photo import FACE_SIZE, Photo
from faceauth.vision.geometry import Similarity

_NOSE = REFERENCE[2]
_WHITE = (255, 255, 255)


def blurred(photo: Photo, sigma: float) -> NDArray[Any]:
    return cv2.GaussianBlur(photo.pixels, (0, 0), sigma)


def smeared(photo: Photo, length: float, degrees: float) -> NDArray[Any]:
    """As by a movement of `length` pixels in that direction."""
    reach = math.ceil(length / 2)
    steps = np.linspace(-length / 2, length / 2, 16 * reach) * cmath.rect(1, math.radians(degrees))
    edges = np.arange(-reach - 0.5, reach + 1)
    kernel = np.histogram2d(steps.imag, steps.real, [edges, edges])[0]
    return cv2.filter2D(photo.pixels, -1, kernel / kernel.sum())


def swept(photo: Photo, change: complex) -> NDArray[Any]:
    """As when someone walks up or tilts their head: the log of the face's scale moves by `change`."""
    centre = photo.face.centre
    scales = np.exp(change * np.linspace(-0.5, 0.5, 9)).tolist()
    moments = [photo.warped(Similarity.taking(centre, centre, scale)) for scale in scales]
    return np.asarray(np.mean(moments, axis=0), np.uint8)


def doubled(photo: Photo, distance: float) -> NDArray[Any]:
    """As by a jolt during the exposure, or a reflection in glass."""
    ghost = photo.warped(Similarity(shift=cmath.rect(distance, 0.5)))
    return cv2.addWeighted(photo.pixels, 0.5, ghost, 0.5, 0)


def exposed(photo: Photo, gain: float) -> NDArray[Any]:
    return cv2.convertScaleAbs(photo.pixels, alpha=gain)


def noisy(photo: Photo, sigma: float) -> NDArray[Any]:
    generator = np.random.default_rng(int(photo.pixels.sum()))
    noise = generator.standard_normal(photo.pixels.shape, np.float32)
    return np.asarray((photo.pixels + sigma * noise).clip(0, 255), np.uint8)


def tinted(photo: Photo, share: float) -> NDArray[Any]:
    """As under a red lamp."""
    return np.asarray(photo.pixels * np.array([1 - share, 1 - share, 1]), np.uint8)


def striped(photo: Photo, period: float) -> NDArray[Any]:
    """As under blinds, or a flickering lamp."""
    rows = np.arange(len(photo.pixels))
    shade = 0.7 + 0.3 * np.sin(2 * math.pi * rows / period)
    return np.asarray(photo.pixels * shade[:, None, None], np.uint8)


def rotated(photo: Photo, degrees: float) -> NDArray[Any]:
    if degrees % 90 == 0:
        return np.rot90(photo.pixels, round(degrees / 90))
    turn = cmath.rect(1, math.radians(degrees))
    return photo.warped(Similarity.taking(photo.face.centre, photo.face.centre, turn))


def flared(photo: Photo, strength: float) -> NDArray[Any]:
    """As by the sun just beside the face."""
    distance = np.abs(photo.places() - (30 + 45j))
    return photo.veiled(strength * np.exp(-((distance / 40) ** 2)), _WHITE)


def infrared(photo: Photo, glow: float) -> NDArray[Any]:
    """As by a night camera's own lamp, which lights the middle and shines back from the pupils."""
    places = photo.places()
    lamp = np.exp(-((np.abs(places - _NOSE) / 60) ** 2)) * glow
    pupils = sum(np.exp(-((np.abs(places - eye) / 2.5) ** 2)) for eye in REFERENCE[:2])
    grey = (photo.pixels[..., 2] * lamp + 200 * pupils).clip(0, 255).astype(np.uint8)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)


def bulging(photo: Photo, strength: float) -> NDArray[Any]:
    """As close to a doorbell's wide lens. If negative, as after too much correction for one."""
    from_nose = photo.places() - _NOSE
    return photo.displaced(-strength * from_nose * np.exp(-((np.abs(from_nose) / 50) ** 2)))


def in_perspective(photo: Photo, taper: float) -> NDArray[Any]:
    """As from just below the face, or just above it if negative. It widens by `taper` over its height."""
    from_nose = photo.places() - _NOSE
    nearness = 1 + taper * (from_nose.imag / FACE_SIZE).clip(-1.5, 1.5)
    return photo.displaced(from_nose / nearness - from_nose)


def wet(photo: Photo, drops: float) -> NDArray[Any]:
    """Each drop on the lens shows its surroundings upside down."""
    places = photo.places()
    shifts = np.zeros_like(places)
    for x, y, radius in np.random.default_rng(0).uniform(
        (10, 20, 3), (102, 112, 8), (int(drops), 3)
    ):
        from_centre = places - complex(x, y)
        shifts = np.where(np.abs(from_centre) < radius, -3 * from_centre, shifts)
    return photo.displaced(shifts)


def interlaced(photo: Photo, distance: float) -> NDArray[Any]:
    """As when someone moves between a video's two fields."""
    rows = np.arange(len(photo.pixels))[:, None]
    return photo.displaced(distance * (rows % 2 - 0.5))

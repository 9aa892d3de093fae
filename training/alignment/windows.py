"""Cuts windows out of labelled photos, as far out of place as a detector's points leave them."""

import cmath
import math

import cv2
import numpy as np

from faceauth.vision.geometry import Similarity, middle
from faceauth.vision.points import SIDE, USUAL_POINTS
from training.alignment import labels

# Standard deviations of the tilt, the log of the zoom and the shift: after one look, and before it.
NEAR = (math.radians(4), 0.045, 1.3)
FAR = (math.radians(17), 0.12, 3.2)
SHARE_NEAR = 0.6

_BORDERS = (cv2.BORDER_CONSTANT, cv2.BORDER_REFLECT, cv2.BORDER_REPLICATE)


def windows(
    photos: np.ndarray, points: np.ndarray, count: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """With the points of each."""
    rows = random.integers(len(photos), size=count)
    drawn = (_window(photos[row], points[row], random) for row in rows)
    pixels, places = zip(*drawn, strict=True)
    return np.array(pixels), np.array(places, np.complex64)


def _window(
    photo: np.ndarray, points: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    tilt, zoom, shift = NEAR if random.random() < SHARE_NEAR else FAR
    errors = random.standard_normal(4).tolist()
    centre = middle(SIDE)
    misplaced = Similarity.taking(
        centre,
        centre + shift * complex(*errors[:2]),
        cmath.exp(complex(zoom * errors[2], tilt * errors[3])),
    )
    photo, points = _cropped(photo, points, random)
    to_window = Similarity.fit(points.tolist(), USUAL_POINTS).then(misplaced)
    border = _BORDERS[random.integers(len(_BORDERS))]
    window = cv2.warpAffine(photo, to_window.matrix(), (SIDE, SIDE), borderMode=border)
    places = to_window.apply(points)
    if random.random() < 0.5:
        return window[:, ::-1], labels.mirrored(places, SIDE)
    return window, places


def _cropped(
    photo: np.ndarray, points: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """FairFace's photos are already aligned, so their own edges would give the answer away."""
    side = int(random.integers(labels.SIDE - 22, labels.SIDE))
    off_centre = complex(*random.uniform(-0.5, 0.5, 2)) * (labels.SIDE - side)
    turn = cmath.rect(1, random.normal(0, math.radians(8)))
    to_crop = Similarity.taking(middle(labels.SIDE) + off_centre, middle(side), turn)
    crop = cv2.warpAffine(photo, to_crop.matrix(), (side, side), borderMode=cv2.BORDER_REPLICATE)
    return crop, to_crop.apply(points)

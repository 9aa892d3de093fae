"""Moves a detector's five rough points to the eyes, the nose and the corners of the mouth.

A crop that is a few degrees or pixels off costs the embedder more matches than poor light does.
`training/alignment` makes the network, from FairFace (Kärkkäinen and Joo 2021, CC BY 4.0).
"""

import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from faceauth.inference.session import Session
from faceauth.vision.align import REFERENCE
from faceauth.vision.decode import Pixels
from faceauth.vision.geometry import Face, Similarity, middle, warp

NETWORK_FILE = Path(__file__).with_name("points.onnx")
SIDE = 48
# From the aligned crop to the part of it that the network sees.
TO_WINDOW = Similarity.taking(56 + 70j, middle(SIDE - 1), SIDE / 88)
USUAL_POINTS = tuple(map(TO_WINDOW.apply, REFERENCE))
# In pixels of the window. Once a pass moves the face less than this, another would add little.
SETTLED_MOVE = 2
MAX_PASSES = 4

# From the window to one of twice its side. A pixel's middle is at its whole coordinates.
_DOUBLED = Similarity(2, middle(1))


class PointFinder:
    def __init__(self) -> None:
        self._session = Session(NETWORK_FILE, threads=1)

    def place(self, pixels: Pixels, face: Face) -> Face:
        """Each pass looks through a window that the last one set straighter."""
        points = face.points
        to_window = Similarity.fit(points, USUAL_POINTS)
        for _ in range(MAX_PASSES):
            window = _window(pixels, to_window)
            *coordinates, log_error = self._session.run(window[None, ..., None])[0][0].tolist()
            seen = list(map(complex, coordinates[::2], coordinates[1::2]))
            points = tuple(map(to_window.inverse().apply, seen))
            correction = Similarity.fit(seen, USUAL_POINTS)
            to_window = to_window.then(correction)
            if max(abs(correction.apply(each) - each) for each in seen) < SETTLED_MOVE:
                break
        return replace(face, points=points, point_error=math.exp(log_error) / TO_WINDOW.zoom)


def _window(pixels: Pixels, to_window: Similarity) -> Pixels:
    """A large face is sampled at twice the size and halved, which is quicker than averaging it all."""
    if to_window.zoom > 0.5:
        return _grey(warp(pixels, to_window, SIDE))
    doubled = _grey(warp(pixels, to_window.then(_DOUBLED), 2 * SIDE))
    return np.asarray(cv2.resize(doubled, (SIDE, SIDE)), np.uint8)


def _grey(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), np.uint8)

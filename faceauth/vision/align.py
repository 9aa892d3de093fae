"""Cuts a face out in the position that the embedder was trained on."""

import cmath

from faceauth.vision.decode import Pixels
from faceauth.vision.geometry import Face, similarity, warp

SIDE = 112
# ArcFace's reference positions of the eyes, the nose and the mouth corners.
REFERENCE = (
    38.2946 + 51.6963j,
    73.5318 + 51.5014j,
    56.0252 + 71.7366j,
    41.5493 + 92.3655j,
    70.7299 + 92.2041j,
)


def roll(face: Face) -> float:
    """The tilt of the points in radians, clockwise."""
    return -cmath.phase(similarity(face.points, REFERENCE)[0])


def align(pixels: Pixels, face: Face, side: int = SIDE) -> Pixels:
    scale, shift = similarity(face.points, REFERENCE)
    return warp(pixels, scale * side / SIDE, shift * side / SIDE, side)

"""Finds faces with YuNet: a quick coarse look, then larger ones as needed."""

import cmath
import math
from dataclasses import replace
from typing import Protocol

import cv2
import numpy as np

from faceauth.inference.session import Network
from faceauth.vision.align import roll
from faceauth.vision.decode import Picture, Pixels
from faceauth.vision.geometry import Face, Similarity, middle, warp
from faceauth.vision.points import PointFinder

MIN_CONFIDENCE = 0.6
# Each look: the long side in pixels, and the border added round the image as a share of it.
# The padded look comes early so that a face filling the frame is found before any bystander.
PADDED_LOOK = (96, 0.25)
LOOKS = ((160, 0.0), PADDED_LOOK, (320, 0.0), (640, 0.0), (1280, 0.0))
CROWD_SIDE = 320
# Once the largest face spans this many of a look's pixels, any rival is visible in it too.
SETTLED_SIZE = 24
CLOSE_SIDE = 96
CLOSE_FACE_SIZE = 64
# A face seen at fewer pixels than this has a rough box, and one that is also this doubtful may be none.
PRECISE_SIZE = 36
MIN_UNCHECKED_CONFIDENCE = 0.85

_STRIDES = (8, 16, 32)
_CELLS_AVERAGED = 4
_SETTLING_ROOM = 1.2
# Confidence is the geometric mean of two probabilities, so each must reach its square.
_MIN_LOGIT = -math.log(MIN_CONFIDENCE**-2 - 1)


class FaceFinder(Protocol):
    def find(self, picture: Picture) -> tuple[list[Face], Picture, bool]:
        """Faces, largest first; the picture they are measured in; whether the first is precise."""

    def everyone(self, picture: Picture, side: int = CROWD_SIDE) -> list[Face]:
        """All faces that show at that long side, largest first, at the same cost as for none."""

    def follow(self, pixels: Pixels, face: Face) -> Face | None:
        """A precise detection of a face that is about there, if a quick look finds one."""

    def refine(self, pixels: Pixels, face: Face, *, precise: bool) -> Face:
        """The face with points that can be aligned on."""


class Detector:
    def __init__(self, session: Network) -> None:
        self._session = session
        self._points = PointFinder()

    def find(self, picture: Picture) -> tuple[list[Face], Picture, bool]:
        faces: list[Face] = []
        for full_side, border in LOOKS:
            side = full_side if border else min(full_side, _side_to_settle(faces, picture))
            finer = picture.enlarged(side * 0.75 / max(picture.pixels.shape))
            to_finer = Similarity(picture.reduction / finer.reduction)
            faces = [face.moved(to_finer) for face in faces]
            picture = finer
            scale = side / max(picture.pixels.shape[:2])
            faces = updated(faces, self._look(picture.pixels, scale, int(side * border)))
            if faces and faces[0].size * scale >= SETTLED_SIZE:
                return faces, picture, faces[0].size * scale >= PRECISE_SIZE
            if scale >= picture.reduction and full_side > LOOKS[0][0]:
                break
        return faces, picture, False

    def everyone(self, picture: Picture, side: int = CROWD_SIDE) -> list[Face]:
        faces: list[Face] = []
        for length, border in (PADDED_LOOK, (side, 0.0)):
            scale = length / max(picture.pixels.shape[:2])
            faces = updated(faces, self._look(picture.pixels, scale, int(length * border)))
        return faces

    def follow(self, pixels: Pixels, face: Face) -> Face | None:
        scale = cmath.rect(CLOSE_FACE_SIZE / face.size, -roll(face))
        to_crop = Similarity.taking(face.centre, middle(CLOSE_SIDE), scale)
        found = self._detect(warp(pixels, to_crop, CLOSE_SIDE))
        to_picture = to_crop.inverse()
        return next(filter(face.overlaps, (each.moved(to_picture) for each in found)), None)

    def refine(self, pixels: Pixels, face: Face, *, precise: bool) -> Face:
        if not precise and face.confidence < MIN_UNCHECKED_CONFIDENCE:
            # What is no face up close must not pass the quality gate.
            face = self.follow(pixels, face) or replace(face, confidence=0)
        return self._points.place(pixels, face)

    def _look(self, pixels: Pixels, scale: float, border: int) -> list[Face]:
        width, height = (max(1, round(length * scale)) for length in pixels.shape[1::-1])
        if scale < 0.5:  # Halving last averages four samples a pixel, at a fraction of AREA's cost.
            pixels = np.asarray(cv2.resize(pixels, (2 * width, 2 * height)))
        small = cv2.resize(pixels, (width, height))
        below, right = (border + -(length + 2 * border) % 32 for length in (height, width))
        canvas = cv2.copyMakeBorder(small, border, below, border, right, cv2.BORDER_CONSTANT)
        to_picture = Similarity(scale, complex(border, border)).inverse()
        return [face.moved(to_picture) for face in self._detect(canvas)]

    def _detect(self, canvas: np.ndarray) -> list[Face]:
        cells = self._session.run(canvas[None])[0][0]
        # A dozen cells pass, and for so few, plain Python beats NumPy's cost for each call.
        hits = (cells[:, 1] > _MIN_LOGIT).nonzero()[0]
        candidates = []
        for index, row in zip(hits.tolist(), cells[hits].tolist(), strict=True):
            confidence = ((1 + math.exp(-max(row[0], -30))) * (1 + math.exp(-row[1]))) ** -0.5
            if confidence >= MIN_CONFIDENCE:
                candidates.append(_face(row, *_cell(index, *canvas.shape[:2]), confidence))
        candidates.sort(key=lambda face: -face.confidence)
        groups: list[list[Face]] = []
        for face in candidates:
            group = next((group for group in groups if face.overlaps(group[0])), None)
            if group is None:
                groups.append([face])
            else:
                group.append(face)
        return [_merged(group[:_CELLS_AVERAGED]) for group in groups]


def updated(faces: list[Face], found: list[Face]) -> list[Face]:
    """With those that a closer look found, in place of the same ones before; largest first."""
    kept = [old for old in faces if not any(map(old.overlaps, found))]
    return sorted(found + kept, key=lambda face: -face.size)


def _side_to_settle(faces: list[Face], picture: Picture) -> float:
    """A look no finer than its largest face needs, with room for that to measure smaller."""
    if not faces:
        return math.inf
    long_side: int = max(picture.pixels.shape[:2])
    return _SETTLING_ROOM * SETTLED_SIZE * long_side / faces[0].size


def _face(row: list[float], origin: complex, stride: int, confidence: float) -> Face:
    points = tuple([origin + complex(row[i], row[i + 1]) * stride for i in range(6, 16, 2)])
    width = math.exp(row[4]) * stride
    height = math.exp(row[5]) * stride
    centre = origin + complex(row[2], row[3]) * stride
    return Face(centre, math.sqrt(width * height), height / width, points, confidence)


def _merged(group: list[Face]) -> Face:
    """Neighbouring cells err independently, so their mean is steadier than the best one."""
    best = group[0]
    points = tuple(
        [sum(each) / len(group) for each in zip(*[f.points for f in group], strict=True)]
    )
    return Face(best.centre, best.size, best.aspect, points, best.confidence)


def _cell(index: int, height: int, width: int) -> tuple[complex, int]:
    """The origin and the stride of an output cell."""
    for stride in _STRIDES:
        row, column = divmod(index, width // stride)
        if row < height // stride:
            break
        index -= height * width // stride**2
    return complex(column, row) * stride, stride

"""Runs the networks on one face, with any mask blacked out (after Lee 2023)."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from faceauth.expressions.labels import Floats
from faceauth.inference.session import Session
from faceauth.results import Flaw, Unusable
from faceauth.vision.capture import Capture, capture
from faceauth.vision.decode import ImageInput
from faceauth.vision.detect import FaceFinder
from faceauth.vision.geometry import Similarity, warp

MODELS = Path(__file__).with_name("models")
SIDE = 48
# Where the eyes, the nose and the mouth's corners are found in FER2013's crops, on average.
REFERENCE = (15.6 + 18.5j, 31.4 + 18.5j, 23.5 + 28.2j, 16.9 + 35.3j, 30.1 + 35.3j)
# The second view is closer, smaller and mirrored. It errs on other faces than the first.
CLOSER_SIDE = 40
CLOSER = Similarity.taking(23.5 + 27j, 19.5 + 22.4j, 1.2)
# The segmenter has seen only drawn masks, and is less sure of real ones.
MASK_LOG_ODDS = -2
MIN_MASKED_SHARE = 0.3

_MOUTH_AND_NOSE = np.s_[29:43, 14:34]
_EYE_ROWS = 21
_WHITE = np.float32(255)
# A grimace or a mask sets these off, and the network was trained on worse.
_TOLERATED = (Flaw.TURNED, Flaw.UNCLEAR, Flaw.BLURRED, Flaw.TOO_BRIGHT)


@dataclass(frozen=True, slots=True, repr=False)
class Appearance:
    """What the network makes of a face. `crop` is the grey face that it saw, from 0 to 1."""

    features: Floats
    crop: Floats
    masked: bool


class Reader:
    def __init__(self, threads: int, network: Path = MODELS / "expression.onnx") -> None:
        self._network = Session(network, threads)
        self._masks = Session(MODELS / "masks.onnx", threads)

    def read(self, found: Capture) -> Appearance:
        to_crop = Similarity.fit(found.face.points, REFERENCE)
        whole = _grey_view(found, to_crop, SIDE)
        closer = _grey_view(found, to_crop.then(CLOSER), CLOSER_SIDE)
        return self._read_views(whole, closer)

    def read_crop(self, grey: NDArray[Any]) -> Appearance:
        """For a face that is already cut out as FER2013's are."""
        return self._read_views(grey, warp(grey, CLOSER, CLOSER_SIDE, cv2.BORDER_REPLICATE))

    def maps(self, crop: Floats) -> Floats:
        """The network's middle layer: (channel, 6, 6)."""
        return self._run(crop)[1]

    def _read_views(self, whole: NDArray[Any], closer: NDArray[Any]) -> Appearance:
        crop = np.asarray(whole / _WHITE, np.float32)
        covered = self._masks.run(crop[None, None])[0][0, 0] > MASK_LOG_ODDS
        masked = bool(covered[_MOUTH_AND_NOSE].mean() >= MIN_MASKED_SHARE)
        if masked:
            _black_out(crop, covered)
        second = crop if masked else closer / _WHITE
        features = (self._run(crop)[0] + self._run(second[:, ::-1])[0]) / 2
        return Appearance(features, crop, masked)

    def _run(self, crop: NDArray[Any]) -> list[Floats]:
        outputs = self._network.run(np.ascontiguousarray(crop[None, None], np.float32))
        return [output[0] for output in outputs]


@cache
def shared_reader(threads: int) -> Reader:
    return Reader(threads)


def find_face(detector: FaceFinder, image: ImageInput) -> Capture | Unusable:
    return capture(detector, image, _TOLERATED)


def _grey_view(found: Capture, transform: Similarity, side: int) -> NDArray[Any]:
    view = warp(found.picture.pixels, transform, side, cv2.BORDER_REPLICATE)
    return cv2.cvtColor(view, cv2.COLOR_BGR2GRAY)


def _black_out(crop: Floats, covered: NDArray[np.bool_]) -> None:
    covered[_MOUTH_AND_NOSE] = True
    covered[:_EYE_ROWS] = False
    points = np.argwhere(covered)[:, ::-1].astype(np.int32)
    cv2.fillConvexPoly(crop, cv2.convexHull(points), 0)

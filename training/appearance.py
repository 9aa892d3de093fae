"""Fits faceauth/vision/appearance.npz: python -m training.appearance FAIRFACE

Every example comes from FairFace (Kärkkäinen and Joo 2021, CC BY 4.0). Masks, muzzles and bands are drawn.
The network has some 50,000 weights for thousands of faces, and gives three numbers.
"""

import argparse
import itertools
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from sklearn.neural_network import MLPClassifier

from faceauth.vision.align import SIDE
from faceauth.vision.appearance import BARE, MASKED, OTHER, WEIGHTS_FILE, features
from faceauth.vision.capture import scene_of
from faceauth.vision.decode import decode
from support.datasets import default_engine, fairface_photos
from training.spoilers import mottle

PHOTOS = 10_000
HIDDEN_UNITS = 64
FEATURE_GAIN = 4
_Y, _X = np.mgrid[:SIDE, :SIDE].astype(np.float32)

Range = tuple[float, float]


class Examples:
    """Draws each class from the aligned crops of bare faces."""

    def __init__(self, crops: list[np.ndarray]) -> None:
        self._crops = crops
        self._random = np.random.default_rng(0)

    def bare(self, crop: np.ndarray) -> np.ndarray:
        random = self._random
        mirrored = crop[:, ::-1] if self._chance(0.5) else crop
        zoom = random.lognormal(0, 0.06)
        return _moved(mirrored, random.normal(0, 5), zoom, random.normal(0, 2, 2))

    def masked(self, crop: np.ndarray) -> np.ndarray:
        random = self._random
        top = random.uniform(55, 72)
        droop = random.uniform(0, 14)
        left = random.uniform(8, 28)
        right = SIDE - random.uniform(8, 28)
        nose = random.normal(56, 4)
        outline = [
            (left, top + droop),
            (nose - 16, top + droop * 0.7),
            (nose, top),
            (nose + 16, top + droop * 0.7),
            (right, top + droop),
            (right - 2, 92),
            (right - 12, 110),
            (56, 126),
            (left + 12, 110),
            (left + 2, 92),
        ]
        corners = (outline + random.normal(0, 1.5, (len(outline), 2))).astype(np.int32)
        cover = cv2.fillPoly(np.zeros((SIDE, SIDE), np.float32), [corners], 1)
        return self._blended(self.bare(crop), self._cloth(nose), cover)

    def other(self, crop: np.ndarray) -> np.ndarray:
        random = self._random
        if self._chance(0.12):
            degrees = random.choice([90, 180, 270]) + random.normal(0, 15)
            return _moved(crop, degrees, random.lognormal(0, 0.12), random.normal(0, 5, 2))
        return self._fragment() if self._chance(0.15) else self._muzzle()

    def banded(self, crop: np.ndarray) -> np.ndarray:
        """As under blinds or a flickering lamp, which make strangers alike."""
        random = self._random
        angle = random.normal(0, 0.15) if self._chance(0.7) else random.uniform(0, np.pi)
        along = _Y * np.cos(angle) + _X * np.sin(angle)
        wave = np.sin(2 * np.pi * (along / random.uniform(12, 45) + random.random()))
        depth = random.uniform(0.22, 0.4)
        return (self.bare(crop) * (1 - depth + depth * wave)[..., None]).astype(np.uint8)

    def as_photographed(self, crop: np.ndarray) -> np.ndarray:
        """At times grey, soft or cropped tightly, whatever its class."""
        random = self._random
        if self._chance(0.15):
            crop = cv2.cvtColor(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        if self._chance(0.2):
            crop = cv2.GaussianBlur(crop, (0, 0), random.uniform(0.5, 1.8))
        if self._chance(0.3):
            left, top, right, bottom = random.integers((0, 0, 84, 98), (28, 34, 120, 124))
            frame = np.zeros_like(crop)
            frame[top:bottom, left:right] = crop[top:bottom, left:right]
            crop = _moved(frame, random.normal(0, 3), 1, np.zeros(2))
        return crop

    def _cloth(self, nose: float) -> np.ndarray:
        random = self._random
        sag = random.uniform(-0.012, 0.012) * (_X - nose) ** 2
        pleats = np.sin((_Y + sag) / random.uniform(1, 4) + self._mottle(5))
        shade = 1 + random.uniform(0, 0.14) * pleats * self._chance(0.6)
        shade += random.normal(0, 0.003) * (_X - 56) + random.normal(0, 0.003) * (_Y - 85)
        shade += random.normal(0, 0.08) * np.tanh((_X - nose) / random.uniform(1, 15))
        shade += random.uniform(0, 0.1) * self._mottle(random.integers(4, 24))
        if self._chance(0.2):  # A printed pattern.
            shade += random.uniform(0.1, 0.6) * (self._mottle(random.integers(10, 50)) > 0.5)
        colour = random.uniform(15, 235) * random.lognormal(0, random.choice([0.04, 0.2]), 3)
        return colour * shade[..., None]

    def _muzzle(self) -> np.ndarray:
        """A furry head with ears, round eyes, a snout and a dark nose."""
        random = self._random
        colour = self._fragment().mean(axis=(0, 1)) + 30
        coat = colour / colour.mean() * random.uniform(40, 210)
        shade = np.ones((SIDE, SIDE), np.float32)
        for grains in (random.integers(4, 12), random.integers(12, 70)):
            shade += random.uniform(0.01, 0.13) * self._mottle(grains)
        snout = random.normal(56, 6)
        nose = random.normal(82, 8)
        apart = random.normal(17, 3)
        shade += random.normal(0.15, 0.3) * self._patch(snout, nose, (12, 24), (0.7, 1.3), 5)
        shade += random.normal(0.1, 0.2) * self._patch(56, 50, (2, 7), (3, 6), 4)
        rings = random.normal(-0.15, 0.2)
        eyes = random.uniform(0.5, 0.95)
        radius = random.uniform(2, 7)
        for x in (56 - apart, 56 + apart):
            shade += rings * self._patch(x, 53, (6, 13), (0.7, 1.3), 4)
            shade *= 1 - eyes * self._patch(x, 52, (radius, radius), (0.55, 1.1), 1.3)
            shade += self._chance(0.4) * self._patch(x, 51, (1, 1.5), (1, 1), 0.6)
        shade *= 1 - random.uniform(0.3, 0.95) * self._patch(snout, nose, (4, 14), (0.6, 0.9), 1.5)
        mouth = self._patch(snout, nose + random.uniform(13, 22), (7, 20), (0.05, 0.55), 1.5)
        shade *= 1 - random.uniform(0, 0.9) * mouth
        ears = sum(self._patch(x, 45, (8, 16), (1.5, 2.5), 2) for x in (14, 98))
        shade *= 1 - random.uniform(0, 0.5) * ears
        head = self._patch(56, 60, (30, 58), (1, 1.5), 1)
        return self._blended(self._fragment(), coat * shade[..., None], head)

    def _patch(self, x: float, y: float, radii: Range, aspects: Range, blur: float) -> np.ndarray:
        """A soft ellipse near that place, from 0 to 1."""
        random = self._random
        radius = random.uniform(*radii)
        across = _X - np.float32(random.normal(x, 1.5))
        down = (_Y - np.float32(random.normal(y, 1.5))) / random.uniform(*aspects)
        inside = radius - cv2.magnitude(across, down)
        return (0.5 + inside / (2 * blur)).clip(0, 1)

    def _fragment(self) -> np.ndarray:
        random = self._random
        crop = self._crops[random.integers(len(self._crops))]
        return _moved(crop, random.uniform(0, 360), random.uniform(1, 2.5), random.normal(0, 25, 2))

    def _mottle(self, grains: int) -> np.ndarray:
        return mottle(self._random, grains)[..., 0]

    def _blended(self, under: np.ndarray, over: np.ndarray, cover: np.ndarray) -> np.ndarray:
        share = cv2.GaussianBlur(cover, (0, 0), self._random.uniform(0.5, 2))[..., None]
        return (under * (1 - share) + over * share).clip(0, 255).astype(np.uint8)

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability


def _moved(crop: np.ndarray, degrees: float, zoom: float, shift: np.ndarray) -> np.ndarray:
    matrix = cv2.getRotationMatrix2D((56, 68), degrees, zoom)
    matrix[:, 2] += shift
    return cv2.warpAffine(crop, matrix, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)


def fit(crops: list[np.ndarray], inverted: list[np.ndarray]) -> dict[str, np.ndarray]:
    examples = Examples(crops)
    makers = [
        (BARE, np.asarray),
        (BARE, examples.bare),
        (BARE, examples.bare),
        (MASKED, examples.masked),
        (MASKED, examples.masked),
        (OTHER, examples.other),
        (OTHER, examples.other),
        (OTHER, examples.banded),
    ]
    drawn = ((label, make(crop)) for crop in crops for label, make in makers)
    upside_down = ((OTHER, each) for crop in inverted for each in (crop, examples.bare(crop)))
    labels = []
    described = []
    for label, crop in itertools.chain(drawn, upside_down):
        labels.append(label)
        described.append(features(examples.as_photographed(crop)))
    rows = np.array(described)
    mean = rows.mean(axis=0)
    network = MLPClassifier((HIDDEN_UNITS,), alpha=0.1, batch_size=500, max_iter=12, random_state=0)
    network.fit((rows - mean) * FEATURE_GAIN, labels)
    hidden = network.coefs_[0].T * FEATURE_GAIN
    return {
        "hidden": np.ascontiguousarray(hidden, np.float16),
        "hidden_bias": network.intercepts_[0] - hidden @ mean,
        "output": network.coefs_[1].T,
        "output_bias": network.intercepts_[1],
    }


def crops_of(images: Iterable[Path | np.ndarray]) -> list[np.ndarray]:
    """As the detector takes them, with no gate and no righting."""
    detector = default_engine().detector
    scenes = (scene_of(detector, decode(image)) for image in images)
    return [each.subject.aligned for each in scenes if each and each.subject.face.confidence >= 0.7]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fairface", type=Path)
    photos = list(fairface_photos(parser.parse_args().fairface, "train"))[:PHOTOS]
    inverted = (decode(photo).pixels[::-1] for photo in photos[: PHOTOS // 2])
    np.savez(WEIGHTS_FILE, **fit(crops_of(photos), crops_of(inverted)))


if __name__ == "__main__":
    main()

"""Faces as the product sees them: found in a frame, cut out, read and measured."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from faceauth.expressions.movements import Proportions, head_on
from faceauth.expressions.reader import Reader, find_face
from faceauth.matching.engine import Engine
from faceauth.results import Unusable


@dataclass(frozen=True)
class Faces:
    """A row for each usable, bare face. `rows` are their places among the images given."""

    rows: np.ndarray
    features: np.ndarray
    crops: np.ndarray
    measures: np.ndarray
    yaw: np.ndarray
    pitch: np.ndarray

    @classmethod
    def seen_in(cls, images: Iterable, engine: Engine, reader: Reader) -> Self:
        seen = []
        for row, image in enumerate(images):
            found = find_face(engine.detector, image)
            if isinstance(found, Unusable):
                continue
            appearance = reader.read(found)
            if appearance.masked:
                continue
            mesh = engine.landmarker.fit_upright(found.picture.pixels, found.face)
            crop = np.rint(255 * appearance.crop).astype(np.uint8)
            measures = Proportions.of(head_on(mesh))
            seen.append((row, appearance.features, crop, measures, mesh.yaw, mesh.pitch))
        return cls(*map(np.array, zip(*seen, strict=True)))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**np.load(path))

    def save(self, path: Path) -> None:
        np.savez(path, **vars(self))

    @property
    def proportions(self) -> Proportions:
        """With an array in each field."""
        return Proportions(*self.measures.T)

"""Labels FairFace's photos with the face mesh's points, and spoils copies of them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from faceauth.matching.engine import Engine
from faceauth.vision.align import REFERENCE
from faceauth.vision.damage.photo import FACE_SIZE, Photo
from faceauth.vision.decode import decode
from faceauth.vision.geometry import Face, Similarity
from faceauth.vision.landmarks import LEFT_EYE, MOUTH, RIGHT_EYE, Mesh
from training import spoilers

SIDE = 88
SPOILT_COPIES = 2
# In pixels of the aligned crop, between the mesh of a photo and that of its mirror image.
MAX_DISAGREEMENT = 5
MIRRORED_ORDER = [1, 0, 2, 4, 3]

_NOSE_TIP = (1, 4)
_PAIRS = np.array([LEFT_EYE, RIGHT_EYE, _NOSE_TIP, (MOUTH[0],) * 2, (MOUTH[1],) * 2])


def examples(engine: Engine, paths: list[Path]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Grey squares of `SIDE`, each with its points."""
    for index, path in enumerate(paths):
        photo = _labelled(engine, path)
        if photo is None:
            continue
        random = np.random.default_rng(index)
        copies = [spoilers.unmoved(random)(photo) for _ in range(SPOILT_COPIES)]
        points = (np.array(photo.face.points) + 0.5 + 0.5j) * SIDE / len(photo.pixels) - 0.5 - 0.5j
        for pixels in (photo.pixels, *copies):
            grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
            yield cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA), points


def mirrored(points: np.ndarray, width: int) -> np.ndarray:
    return (width - 1 - points.conjugate())[..., MIRRORED_ORDER]


def _labelled(engine: Engine, path: Path) -> Photo | None:
    faces, picture, _ = engine.detector.find(decode(path))
    if not faces:
        return None
    face = faces[0]
    pixels = picture.pixels
    width = pixels.shape[1]
    reflection = replace(face, centre=width - 1 - face.centre.conjugate())
    direct = engine.landmarker.fit(pixels, face)
    flipped = engine.landmarker.fit(cv2.flip(pixels, 1), reflection)
    if direct is None or flipped is None:
        return None
    views = np.array([_five_points(direct), mirrored(_five_points(flipped), width)])
    points = tuple(views.mean(axis=0).tolist())
    disagreement = np.abs(views[0] - views[1]).mean() * Similarity.fit(points, REFERENCE).zoom
    if disagreement > MAX_DISAGREEMENT:
        return None
    return _at_usual_size(pixels, replace(face, points=points))


def _five_points(mesh: Mesh) -> np.ndarray:
    return mesh.flat[_PAIRS].mean(axis=1)


def _at_usual_size(pixels: np.ndarray, face: Face) -> Photo:
    side = round(len(pixels) * FACE_SIZE / face.size)
    zoom = side / len(pixels)
    resized = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
    return Photo(resized, face.moved(Similarity(zoom, (zoom - 1) * (0.5 + 0.5j))))

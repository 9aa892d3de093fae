"""InsightFace's detectors and recognisers, run by its own library."""

import contextlib
import math
import sys
import threading
from pathlib import Path
from types import ModuleType
from typing import Any

import cv2
import numpy as np

from faceauth._util import forks
from faceauth.errors import ModelError
from faceauth.inference.networks import Runtime
from faceauth.inference.session import Session, require_active, require_installed, session_options
from faceauth.matching.protocol import Vector
from faceauth.matching.templates import unit
from faceauth.vision.capture import Capture
from faceauth.vision.decode import Picture, Pixels
from faceauth.vision.geometry import Face, Similarity

# SCRFD's own limit for a face, and the confidence that YuNet gives such a face.
MIN_CONFIDENCE = 0.5
AS_YUNET = 0.8
# The small look finds a face that fills the frame.
LOOKS = [(128, 128), (640, 640)]

_WANTED_TASKS = ["detection", "recognition"]
# Age and gender, and two sets of landmarks.
_UNWANTED_FILES = ("genderage", "1k3d68", "2d106det")


class Scrfd:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._lock = threading.Lock()  # It keeps state between calls.

    def find(self, picture: Picture) -> tuple[list[Face], Picture, bool]:
        """A model of one fixed size ignores the small look, so a face that fills the frame needs a border."""
        faces = self._look(picture.pixels, 0) or self._look(
            picture.pixels, max(picture.pixels.shape) // 2
        )
        return faces, picture, True

    def _look(self, pixels: Pixels, border: int) -> list[Face]:
        # A sliver would be scaled to no height at all.
        below, right = (max(border, max(pixels.shape) // 8 - length) for length in pixels.shape[:2])
        canvas = cv2.copyMakeBorder(pixels, border, below, border, right, cv2.BORDER_CONSTANT)
        with forks.critical, self._lock:
            boxes, points = self._model.detect(canvas)
        if points is None:
            raise ModelError(
                "the pack's detector gives no key points; use a model whose name ends in _kps"
            )
        faces = [
            _face(box, own).moved(Similarity(shift=-complex(border, border)))
            for box, own in zip(boxes.tolist(), points.tolist(), strict=True)
        ]
        return sorted(faces, key=lambda face: -face.size)

    def everyone(self, picture: Picture, side: int = 0) -> list[Face]:  # noqa: ARG002
        return self._look(picture.pixels, 0)

    def follow(self, pixels: Pixels, face: Face) -> None:
        """No look of SCRFD's is quicker than a search."""

    def refine(self, pixels: Pixels, face: Face, *, precise: bool) -> Face:  # noqa: ARG002
        return face


class Recogniser:
    variant = "insightface"

    def __init__(self, model: Any) -> None:
        self._model = model

    def describe(self, capture: Capture) -> Vector:
        return unit(np.asarray(self._model.get_feat(capture.aligned)[0], np.float32))


def open_pack(folder: Path, runtime: Runtime) -> tuple[Scrfd, Recogniser]:
    """Only the two models that faceauth needs: never those that infer age or gender."""
    require_installed(runtime.provider)
    library = _library()
    options = {
        "providers": [runtime.provider],
        "sess_options": session_options(runtime.thread_count),
    }
    try:
        with contextlib.redirect_stdout(sys.stderr):
            models = _load_wanted(library, folder, options)
            detector = models["detection"]
            recogniser = models["recognition"]
            detector.prepare(0, det_thresh=MIN_CONFIDENCE, input_size=LOOKS)
            recogniser.prepare(0)
    except Exception as error:  # It validates with bare asserts.
        raise ModelError(
            f"{folder} needs a whole detector and a whole recogniser ({error!r})"
        ) from error
    for model in (detector, recogniser):
        require_active(model.session, runtime.provider)
    return Scrfd(detector), Recogniser(recogniser)


def open_scrfd(path: Path, runtime: Runtime) -> Scrfd:
    session = Session(path, runtime.thread_count, runtime.provider).inner
    model = _library().model_zoo.scrfd.SCRFD(str(path), session, static_shape_sessions=False)
    model.prepare(0, det_thresh=MIN_CONFIDENCE, input_size=LOOKS)
    return Scrfd(model)


def download(name: str, root: Path) -> None:
    library = _library()
    try:
        with contextlib.redirect_stdout(sys.stderr):
            library.utils.ensure_available("models", name, root=str(root))
    except Exception as error:
        raise ModelError(
            f"the pack {name} is not in {root / 'models'} and the download failed "
            f"({type(error).__name__}); copy its folder there"
        ) from error


def _load_wanted(library: ModuleType, folder: Path, options: dict[str, Any]) -> dict[str, Any]:
    """By task. Without a manifest, the library would open every file to learn what it is."""
    if library.app.face_analysis.has_model_package_manifest(str(folder)):
        app = library.app.FaceAnalysis(str(folder), allowed_modules=_WANTED_TASKS, **options)
        return dict(app.models)
    models: dict[str, Any] = {}
    for path in sorted(folder.glob("*.onnx")):
        if path.stem not in _UNWANTED_FILES:
            model = library.model_zoo.get_model(str(path), **options)
            if model is not None:
                models.setdefault(model.taskname, model)
    return models


def _library() -> ModuleType:
    try:
        import insightface
    except ImportError as error:
        raise ModelError(
            f"this pack needs the `insightface` extra ({error}); see docs/packs.md"
        ) from error
    return insightface  # type: ignore[no-any-return]


def _face(box: list[float], points: list[list[float]]) -> Face:
    left, top, right, bottom, confidence = box
    width = max(right - left, 1)
    height = max(bottom - top, 1)
    share = (confidence - MIN_CONFIDENCE) / (1 - MIN_CONFIDENCE)
    return Face(
        centre=complex(left + right, top + bottom) / 2,
        size=math.sqrt(width * height),
        aspect=height / width,
        points=tuple(complex(*point) for point in points),
        confidence=AS_YUNET + share * (1 - AS_YUNET),
    )

"""The deep matchers: SFace, and any ONNX embedder that a pack describes."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from faceauth.errors import ModelError
from faceauth.inference.embedder import open_embedder
from faceauth.inference.networks import Runtime
from faceauth.inference.session import Session
from faceauth.matching.packs import EmbedderFile
from faceauth.matching.protocol import Vector
from faceauth.matching.templates import unit
from faceauth.matching.weakness import marked
from faceauth.vision.align import SIDE, align
from faceauth.vision.capture import Capture
from faceauth.vision.decode import Pixels


class DeepMatcher:
    def __init__(self, runtime: Runtime, variant: str | None = None) -> None:
        self._session, self.variant = open_embedder(runtime, variant)
        self.with_mirror_image = False

    def describe(self, capture: Capture) -> Vector:
        return self.embed([capture.aligned])[0]

    def embed(self, aligned: Sequence[Pixels]) -> list[Vector]:
        vectors = marked(self.outputs(aligned))
        if not self.with_mirror_image:
            return list(vectors)
        mirrored = marked(self.outputs([crop[:, ::-1] for crop in aligned]))
        return list(map(unit, vectors + mirrored))

    def outputs(self, aligned: Sequence[Pixels]) -> Vector:
        """As the network gives them."""
        pixels = cv2.cvtColor(np.concatenate(aligned), cv2.COLOR_BGR2BGRA)
        return self._session.run(pixels.reshape(-1, SIDE, SIDE, 4))[0]


class OnnxMatcher:
    """The embedding is the model's first output."""

    variant = "as published"

    def __init__(self, path: Path, recipe: EmbedderFile, runtime: Runtime) -> None:
        self._recipe = recipe
        self._session = Session(path, runtime.thread_count, runtime.provider)
        try:
            self._embed(np.zeros((recipe.size, recipe.size, 3), np.uint8))
        except Exception as error:
            cause = " ".join(str(error).split())[:300]
            raise ModelError(
                f"{path} does not take the pack's `size` and `layout`: {cause}"
            ) from error

    def describe(self, capture: Capture) -> Vector:
        return unit(self._embed(align(capture.picture.pixels, capture.face, self._recipe.size)))

    def _embed(self, aligned: np.ndarray) -> Vector:
        recipe = self._recipe
        pixels = (aligned[..., ::-1] if recipe.channels == "rgb" else aligned).astype(np.float32)
        pixels = (pixels - np.float32(recipe.mean)) / np.float32(recipe.std)
        batch = (pixels.transpose(2, 0, 1) if recipe.layout == "nchw" else pixels)[None]
        return np.asarray(self._session.run(batch)[0], np.float32).ravel()

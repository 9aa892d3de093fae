"""The SFace matcher."""

import cv2

from faceauth.inference.networks import Runtime, open_embedder
from faceauth.matching.calibration import FINGERPRINT
from faceauth.matching.protocol import Vector
from faceauth.matching.templates import unit
from faceauth.vision.capture import Capture


class DeepMatcher:
    fingerprint = FINGERPRINT

    def __init__(self, runtime: Runtime, variant: str | None = None) -> None:
        self._session, self.variant = open_embedder(runtime, variant)

    def describe(self, capture: Capture) -> Vector:
        pixels = cv2.cvtColor(capture.aligned, cv2.COLOR_BGR2BGRA)
        return unit(self._session.run(pixels[None])[0][0])

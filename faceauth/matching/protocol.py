"""What the rest of faceauth needs from a matcher."""

from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from faceauth.vision.capture import Capture

Vector: TypeAlias = NDArray[np.float32]


class Matcher(Protocol):
    """Describes a face as a unit vector. Scores are dot products."""

    variant: str

    def describe(self, capture: Capture) -> Vector: ...

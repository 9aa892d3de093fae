"""How far the brows, eyes, nose and lips have moved from rest, read off the face mesh."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from faceauth.results import Movements
from faceauth.vision.landmarks import LEFT_EYE, RIGHT_EYE, Mesh

_EYE_CORNERS = (*LEFT_EYE, *RIGHT_EYE)
_RIGID = (*_EYE_CORNERS, 168, 197)
_INNER_BROWS = (107, 55, 336, 285)
_BROWS = (*_INNER_BROWS, 105, 66, 334, 296)
_NOSTRILS = (129, 358, 98, 327, 64, 294)

# Each pair has the image's left first.
CORNERS = (61, 291)
UPPER_LIDS = (159, 386)
LOWER_LIDS = (145, 374)


def _mean_of(*points: int) -> NDArray[np.float32]:
    """The weights that take the mesh to the middle of those points."""
    return (np.bincount(points, minlength=468) / len(points)).astype(np.float32)


# These take the mesh to the head's origin, a line across it, and a line down it.
_HEAD = np.stack(
    [
        _mean_of(*_RIGID),
        _mean_of(*RIGHT_EYE, 454) - _mean_of(*LEFT_EYE, 234),
        _mean_of(2, 98, 327, 234, 454) - _mean_of(10, 109, 338, 127, 356),
    ]
)


def _across(*points: int) -> NDArray[Any]:
    return np.kron(_mean_of(*points), (1, 0))


def _down(*points: int) -> NDArray[Any]:
    return np.kron(_mean_of(*points), (0, 1))


# These take a shape to each of its proportions, in order.
_MEASURES = np.array(
    [
        _down(*_EYE_CORNERS) - _down(*_BROWS),
        _down(*LOWER_LIDS) - _down(*UPPER_LIDS),
        _down(*_NOSTRILS) - _down(*_INNER_BROWS),
        _across(CORNERS[1]) - _across(CORNERS[0]),
        _down(*_EYE_CORNERS) - _down(*CORNERS),
        _down(14) - _down(13),
        _down(13) - _down(0) + _down(17) - _down(14),
    ],
    np.float32,
)


class Proportions(NamedTuple):
    """Distances on a face, or changes in them, as shares of the span of the eyes."""

    brow_height: float
    eye_opening: float
    nose_length: float
    mouth_width: float
    corner_height: float
    lip_gap: float
    lip_thickness: float

    @classmethod
    def of(cls, shape: NDArray[Any]) -> Self:
        """From what `head_on` returns."""
        return cls(*(_MEASURES @ shape.ravel()).tolist())

    def __repr__(self) -> str:
        return "Proportions(...)"  # They are biometric data, which must stay out of logs.

    def __sub__(self, other: "Proportions") -> "Proportions":
        pairs = zip(self, other, strict=True)
        return Proportions(*(own - theirs for own, theirs in pairs))

    def beyond(self, margins: "Proportions") -> "Proportions":
        """What is left of each change once its margin is taken off."""
        pairs = zip(self, margins, strict=True)
        return Proportions(*(own - max(-margin, min(margin, own)) for own, margin in pairs))

    @property
    def wrinkling(self) -> float:
        """Of a change: how much the nose has shortened, beyond what a smile does to it."""
        smile = max(self.mouth_width, 0) / _SMILE.mouth_width
        return smile * _SMILE.nose_length - self.nose_length

    @property
    def stretching(self) -> float:
        """Of a change: how far the mouth's corners have gone sideways without going up."""
        smile = max(self.corner_height, 0) / _SMILE.corner_height
        return self.mouth_width - smile * _SMILE.mouth_width


# The median of FairFace's frontal, neutral faces, and their standard deviation.
TYPICAL = Proportions(0.224, 0.091, 0.618, 0.543, -0.714, 0.021, 0.164)
SPREAD = Proportions(0.028, 0.018, 0.044, 0.046, 0.052, 0.008, 0.016)
_PERSONAL = Proportions(*(each / 2 for each in SPREAD))
# About twice the mesh's jitter on a face that is held still.
JITTER = Proportions(*(each / 3 for each in SPREAD))
# How FER+'s frontal smiles differ from its neutral faces, on average.
_SMILE = Proportions(-0.001, -0.007, -0.029, 0.125, 0.073, 0.093, -0.019)
# Lips are closed at the first gap, and open at the second.
_PARTING = (0.035, 0.065)


def change_of(face: Proportions, rest: Proportions | None) -> Proportions:
    """Without the person's own rest, only what goes beyond the differences between people counts."""
    return face - rest if rest else (face - TYPICAL).beyond(_PERSONAL)


def movements(face: Proportions, change: Proportions, smiling: float) -> Movements:
    """Each is 1 at twice its mean in FER+'s faces of the expression that shows it, a smile at its mean.

    The mesh is poor at telling a smile from stretched lips, so `smiling`, from 0 to 1, is the
    network's word on that.
    """
    raised = ramp(2 * change.corner_height, 0, max(change.mouth_width, JITTER.mouth_width))
    widened = ramp(change.mouth_width, JITTER.mouth_width, _SMILE.mouth_width)
    return Movements(
        brows_raised=ramp(change.brow_height, JITTER.brow_height, 0.052),
        brows_lowered=ramp(-change.brow_height, JITTER.brow_height, 0.028),
        eyes_widened=ramp(change.eye_opening, JITTER.eye_opening, 0.028),
        nose_wrinkled=wrinkled(change),
        lips_stretched=stretched(change) * (1 - smiling),
        lips_parted=ramp(face.lip_gap, _PARTING[0], 0.21),
        smile=widened * max(raised, smiling),
    )


def wrinkled(change: Proportions) -> float:
    return ramp(change.wrinkling, JITTER.nose_length, 0.05)


def stretched(change: Proportions) -> float:
    return ramp(change.stretching, JITTER.mouth_width, 0.092)


def closed(face: Proportions) -> float:
    return 1 - ramp(face.lip_gap, *_PARTING)


def ramp(value: float, start: float, end: float) -> float:
    """From 0 at `start` to 1 at `end`."""
    return max(0.0, min(1.0, (value - start) / (end - start)))


def head_on(mesh: Mesh) -> NDArray[np.float32]:
    """Each point across and down the head's own axes, so that turning the head moves nothing."""
    lines = _HEAD @ mesh.points
    origin, across, down = lines
    across /= math.hypot(*across)
    down -= across * (down @ across)
    down /= math.hypot(*down)
    span = mesh.distance(LEFT_EYE[0], RIGHT_EYE[1])
    return np.asarray((mesh.points - origin) @ (lines[1:].T / span), np.float32)

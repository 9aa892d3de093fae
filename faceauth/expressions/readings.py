"""Weighs the heads' answers with the mesh's movements, and with the person's rest if known."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from faceauth.expressions.heads import Heads, logits_of, size_and_direction
from faceauth.expressions.labels import LABELS, Floats, by_label, named, softmax, steady_label
from faceauth.expressions.movements import (
    JITTER,
    SPREAD,
    Proportions,
    change_of,
    closed,
    head_on,
    movements,
    ramp,
    stretched,
    wrinkled,
)
from faceauth.expressions.reader import Appearance
from faceauth.results import Movements
from faceauth.vision.landmarks import Mesh

# These four, all in logits, were set on half of CK+'s people. The model card names them.
CUE_WEIGHT = 1.5
ANGER_BONUS_FROM_REST = 0.5
CHANGE_WEIGHT = 5
CHANGE_THRESHOLD = 3.5

# Chosen on FER+'s public test. Soft labels leave the heads too unsure.
SHARPNESS = 2
# In degrees. `posed` is trusted fully at the first, and not at all at the second.
FRONTAL_YAW = (6, 16)
FRONTAL_PITCH = (12, 22)
# Likewise for `change`, since turning the head moves the features too.
TURN_FROM_REST = (8, 14)
YAW_WITH_REST = (15, 30)

# A face may stand for someone's rest when FER+'s voters would find it this likely to be neutral.
MIN_RESTING_PROBABILITY = 0.2
# In logits: how far neutral is made to lead on the resting face itself.
RESTING_LEAD = 0.5

_HAPPINESS = LABELS.index("happiness")
_CONTEMPT = LABELS.index("contempt")
_ALL_NEUTRAL = by_label(neutral=1)
_ALL_HAPPINESS = by_label(happiness=1)
_RARE = by_label(anger=1, disgust=1, fear=1, contempt=1)
_COMMON = _RARE == 0
_UNHAPPY = _RARE + by_label(sadness=1)


@dataclass(frozen=True, slots=True, repr=False)
class Reading:
    """One face's expression, with what it was read from. It is biometric data.

    `movements` is None behind a mask. `crop` is the grey face that the network saw, from 0 to 1.
    `logits` are those of the still alone, and `expressiveness` is the log-odds that it is not neutral.
    """

    probabilities: Floats
    movements: Movements | None
    masked: bool
    crop: Floats
    features: Floats
    logits: Floats
    expressiveness: float
    could_be_rest: bool
    proportions: Proportions
    yaw: float
    pitch: float

    @classmethod
    def of(cls, appearance: Appearance, mesh: Mesh) -> Self:
        """From one still, with a typical face standing in for the person's rest."""
        heads = Heads.shipped()
        face = Proportions.of(head_on(mesh))
        yaw = mesh.yaw
        pitch = mesh.pitch
        bare = not appearance.masked
        everyday = logits_of(heads.everyday, appearance.features)
        posed = logits_of(heads.posed, appearance.features)
        frontal = frontality(yaw, pitch) if bare else 0
        logits = still_logits(everyday, posed, face, frontal)
        probabilities = probabilities_of(logits)
        smiling = probabilities.item(_HAPPINESS)
        return cls(
            probabilities=probabilities,
            movements=movements(face, change_of(face, None), smiling) if bare else None,
            masked=appearance.masked,
            crop=appearance.crop,
            features=appearance.features,
            logits=logits,
            expressiveness=float(np.logaddexp.reduce(posed[1:]) - posed[0]),
            could_be_rest=bare and probabilities_of(everyday).item(0) >= MIN_RESTING_PROBABILITY,
            proportions=face,
            yaw=yaw,
            pitch=pitch,
        )

    @property
    def restfulness(self) -> float:
        """Of a person's frames, the one with the most is the nearest to their rest."""
        facing = frontality(self.yaw, 0)
        return 10 * self.could_be_rest - 10 * self.masked + 2 * facing - self.expressiveness

    def against(self, rest: "Reading") -> "Reading":
        """Read again, knowing the person's resting face. Unchanged if `rest` is not at rest."""
        if self.masked or not rest.could_be_rest:
            return self
        change = change_of(self.proportions, rest.proportions)
        # Someone whose face at rest looks a little sad or stern is not called so for it.
        excess = (rest.logits - rest.logits[0] + RESTING_LEAD).clip(0) * _UNHAPPY
        alone = probabilities_of(self.logits - excess)
        # A smile needs no rest to be seen, and a small one moves the face as contempt does.
        smiling = alone.item(_HAPPINESS)
        moved = smiling * _ALL_HAPPINESS + (1 - smiling) * self._moved_from(rest, change)
        turn = math.hypot(self.yaw - rest.yaw, self.pitch - rest.pitch)
        trust = _within(turn, TURN_FROM_REST) * _within(self.yaw, YAW_WITH_REST)
        probabilities = alone + trust * (moved - alone)
        return replace(
            self,
            probabilities=probabilities,
            movements=movements(self.proportions, change, probabilities.item(_HAPPINESS)),
        )

    def _moved_from(self, rest: "Reading", change: Proportions) -> Floats:
        """The size of the features' change says whether there is an expression, its direction which."""
        heads = Heads.shipped()
        size, direction = size_and_direction((self.features - rest.features) / heads.spread)
        which = logits_of(heads.change, direction) + _cues_from_rest(self.proportions, change)
        whether = CHANGE_WEIGHT * size + self.expressiveness - rest.expressiveness
        expressive = probabilities_of(np.array([whether, CHANGE_THRESHOLD])).item(0)
        return np.asarray(expressive * probabilities_of(which) + (1 - expressive) * _ALL_NEUTRAL)


def still_logits(everyday: Floats, posed: Floats, face: Proportions, frontal: float) -> Floats:
    """From the front, `posed` and the cues may raise the rare labels. They never lower one."""
    gain = (_against_the_common(posed) - _against_the_common(everyday)).clip(0) * _RARE
    return np.asarray(everyday + frontal * (gain + _cues(face, change_of(face, None))))


def frontality(yaw: float, pitch: float) -> float:
    """From 1 for a face that looks at the camera, to 0 for one that is turned away."""
    return _within(yaw, FRONTAL_YAW) * _within(pitch, FRONTAL_PITCH)


def probabilities_of(logits: NDArray[Any]) -> Floats:
    return softmax(SHARPNESS * logits)


def _against_the_common(logits: Floats) -> Floats:
    return np.asarray(logits - np.logaddexp.reduce(logits[_COMMON]))


def _within(degrees: float, limits: tuple[float, float]) -> float:
    return 1 - ramp(abs(degrees), *limits)


def _cues(face: Proportions, change: Proportions) -> Floats:
    """The facial actions, after Ekman and Friesen, that tell apart what the network confuses."""
    pressed = ramp(-change.lip_thickness, JITTER.lip_thickness, 2 * SPREAD.lip_thickness)
    return by_label(
        anger=CUE_WEIGHT * pressed * closed(face),
        disgust=CUE_WEIGHT * wrinkled(change),
    )


def _cues_from_rest(face: Proportions, change: Proportions) -> Floats:
    """Adds those that, in a still, are more often the shape of the face or its pitch."""
    downturned = ramp(-change.corner_height, JITTER.corner_height, SPREAD.corner_height)
    return _cues(face, change) + by_label(
        sadness=CUE_WEIGHT * downturned * closed(face),
        anger=ANGER_BONUS_FROM_REST,
        fear=CUE_WEIGHT * stretched(change) * (1 - closed(face)),
    )


class Follower:
    """Follows one person's expression from frame to frame. Their rest is held in memory only."""

    def __init__(self) -> None:
        self.label: str | None = None
        self.movements: Movements | None = None
        self._rest: Reading | None = None

    def see(self, reading: Reading) -> str:
        if self._rest is None or reading.restfulness > self._rest.restfulness:
            self._rest = reading
        reading = reading.against(self._rest)
        self.movements = reading.movements
        probabilities = named(reading.probabilities)
        # The start of a smile moves the face as contempt does, and is best left as neutral.
        if reading.logits[_HAPPINESS] > reading.logits[_CONTEMPT]:
            probabilities["neutral"] += probabilities["contempt"]
            probabilities["contempt"] = 0
        self.label = steady_label(probabilities, self.label)
        return self.label

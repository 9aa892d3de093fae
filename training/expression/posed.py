"""Examples of posed expressions, made from FER+'s faces after Ekman and Friesen's descriptions.

On the web, anger shouts, sadness cries and fear screams. Posed, anger and sadness keep the lips closed,
and fear stretches them. So FER+'s faces are weighted by their lips, and the pairings that it lacks are
spliced from the upper half of one face and the lower half of another.
"""

from typing import NamedTuple

import numpy as np

from faceauth.expressions.labels import LABELS, by_label
from faceauth.expressions.movements import SPREAD, TYPICAL
from faceauth.expressions.reader import SIDE, Reader
from training.expression.faces import Faces

CLOSED_LIP_GAP = 0.05
# For each label, the share of its weight that goes to faces with closed lips.
CLOSED_SHARE = by_label(
    neutral=0.9,
    happiness=0.3,
    surprise=0.05,
    sadness=0.9,
    anger=0.8,
    disgust=0.6,
    fear=0.1,
    contempt=0.9,
)
# FER2013's own labels are the words that were searched for, and keep the quiet anger that FER+'s
# voters called neutral. They count for this much of anger.
SEARCH_WORD_SHARE = 0.6
# The label, then the upper and the lower half. Each weighs a quarter of a label's real faces.
SPLICES = (
    ("fear", "fear", "stretched"),
    ("fear", "sadness", "stretched"),
    ("fear", "surprise", "stretched"),
    ("fear", "neutral", "stretched"),
    ("sadness", "sadness", "downturned"),
    ("sadness", "neutral", "downturned"),
    ("anger", "anger", "tightened"),
)
SPLICE_WEIGHT = 0.25
SPLICES_OF_A_KIND = 1500

_SEAM = np.s_[23:30, 10:38]
_LOWER_SHARE = np.interp(np.arange(SIDE), (23, 29), (0, 1))[:, None]
_ANGER = LABELS.index("anger")


class Examples(NamedTuple):
    """`weights` has a column for each label."""

    features: np.ndarray
    weights: np.ndarray


class Labelled(NamedTuple):
    """For each face: its shares of the votes, its label in FER2013, and how many it stands for."""

    faces: Faces
    shares: np.ndarray
    search_words: np.ndarray
    counts: np.ndarray


def examples(fer: Labelled, reader: Reader) -> Examples:
    """The real faces, then the spliced. Every label has the same weight in all."""
    features = [fer.faces.features]
    weights = [_real_weights(fer)]
    halves = _halves(fer)
    generator = np.random.default_rng(0)
    for label, upper, lower in SPLICES:
        uppers = generator.choice(fer.faces.crops[halves[upper]], SPLICES_OF_A_KIND)
        lowers = generator.choice(fer.faces.crops[halves[lower]], SPLICES_OF_A_KIND)
        faces = map(spliced, uppers, lowers)
        features.append([reader.read_crop(face).features for face in faces])
        each = by_label(**{label: SPLICE_WEIGHT / SPLICES_OF_A_KIND})
        weights.append(np.tile(each, (SPLICES_OF_A_KIND, 1)))
    stacked = np.vstack(weights)
    return Examples(np.vstack(features), stacked / stacked.sum(axis=0))


def spliced(upper: np.ndarray, lower: np.ndarray) -> np.ndarray:
    """Blended across the nose, with the lower face made as bright there as the upper."""
    gain = (upper[_SEAM].mean() + 1) / (lower[_SEAM].mean() + 1)
    blend = upper * (1 - _LOWER_SHARE) + gain * lower * _LOWER_SHARE
    return blend.clip(0, 255).astype(np.uint8)


def _real_weights(fer: Labelled) -> np.ndarray:
    weights = fer.shares.copy()
    weights[:, _ANGER] *= 1 - SEARCH_WORD_SHARE
    weights[:, _ANGER] += SEARCH_WORD_SHARE * (fer.search_words == _ANGER)
    facing = np.interp(abs(fer.faces.yaw), (15, 30), (1, 0))
    weights *= (fer.counts * facing)[:, None]
    closed = fer.faces.proportions.lip_gap < CLOSED_LIP_GAP
    weights[closed] *= CLOSED_SHARE / weights[closed].sum(axis=0)
    weights[~closed] *= (1 - CLOSED_SHARE) / weights[~closed].sum(axis=0)
    return weights


def _halves(fer: Labelled) -> dict[str, np.ndarray]:
    """Which faces can give each kind of half."""
    share = dict(zip(LABELS, fer.shares.T, strict=True))
    lips = fer.faces.proportions
    closed = lips.lip_gap < CLOSED_LIP_GAP
    wide = lips.mouth_width > TYPICAL.mouth_width + SPREAD.mouth_width
    grimacing = (share["happiness"] < 0.15) & (share["surprise"] < 0.3)
    halves = {
        "neutral": share["neutral"] > 0.5,
        "surprise": share["surprise"] > 0.5,
        "sadness": share["sadness"] > 0.5,
        "anger": share["anger"] > 0.5,
        "fear": share["fear"] > 0.35,
        "stretched": wide & grimacing & ~closed & (lips.lip_gap < 0.2),
        "downturned": closed & (share["sadness"] > 0.5),
        "tightened": closed & (share["contempt"] > 0.25),
    }
    frontal = (abs(fer.faces.yaw) < 12) & (abs(fer.faces.pitch) < 25)
    return {kind: frontal & chosen for kind, chosen in halves.items()}

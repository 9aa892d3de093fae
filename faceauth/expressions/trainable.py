"""Classifiers to fit on your own labelled faces and clips. Once fitted, they hold biometric data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, fields
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.feature import hog
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from faceauth.errors import InputError
from faceauth.expressions import smiles
from faceauth.expressions.episodes import MOVING, VIEW_SIDE, Episode, phases, resampled
from faceauth.expressions.heads import size_and_direction
from faceauth.expressions.labels import LABELS, softmax
from faceauth.expressions.reader import shared_reader
from faceauth.expressions.readings import Reading
from faceauth.expressions.temporal import TemporalNet
from faceauth.results import Movements

Array = NDArray[Any]

MAX_EXAMPLES = 10_000
UPPER_ROWS = 4
RIDGE = 1.5
SHARPNESS = 8
EXEMPLAR_WEIGHT = 0.7
LOOK_RIDGE = 0.5
LOOK_WEIGHT = 0.7
TRAJECTORY_FRAMES = 6
MOVEMENTS = len(fields(Movements))
TRAJECTORY_CHANNELS = 2 * len(MOVING) + MOVEMENTS
SMILE_FRAMES = 16
FOLDS = 5

_FLOW_GRID = (4, 4)
# For half of the face: half of the cells, two ways each.
_FLOW_CHANNELS = _FLOW_GRID[0] * _FLOW_GRID[1]


class ExemplarClassifier:
    """Rebuilds a face from exemplars, and picks the class that contributes most (after Lee 2023).

    It looks above the nose, so it serves masked faces. Labels are the network's.
    """

    def __init__(self, readings: Sequence[Reading], labels: Sequence[str]) -> None:
        _require(readings, labels, 1)
        if unknown := set(labels) - set(LABELS):
            raise InputError(f"{min(unknown)!r} is not one of: {', '.join(LABELS)}")
        self.labels = [label for label in LABELS if label in labels]
        exemplars = np.stack([_upper_face(each) for each in readings])
        self._mean = exemplars.mean(axis=0)
        exemplars = self._centred(exemplars)
        # The ridge solution's coefficients, summed by class, are linear in the face.
        members = np.array(labels)[:, None] == self.labels
        self._contributions = exemplars.T @ np.linalg.solve(
            exemplars @ exemplars.T + RIDGE * np.eye(len(exemplars)), members
        )

    def probabilities(
        self, reading: Reading, exemplar_weight: float = EXEMPLAR_WEIGHT
    ) -> dict[str, float]:
        """A weighted sum with the network's, over the fitted labels."""
        own = softmax(SHARPNESS * self._centred(_upper_face(reading)) @ self._contributions)
        network = reading.probabilities[[LABELS.index(label) for label in self.labels]] + 1e-12
        blend = exemplar_weight * own + (1 - exemplar_weight) * network / network.sum()
        return dict(zip(self.labels, blend.tolist(), strict=True))

    def _centred(self, features: Array) -> Array:
        centred = features - self._mean
        return np.asarray(centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-9))


class SequenceClassifier:
    """Fuses a network over the movements from onset to peak with a regression on the change of look."""

    def __init__(self, episodes: Sequence[Episode], labels: Sequence[str]) -> None:
        _require(episodes, labels, 1)
        rows = np.stack([sequence_row(each) for each in episodes])
        self._network = TemporalNet(TRAJECTORY_FRAMES, TRAJECTORY_CHANNELS)
        self._network.fit(rows, np.array(labels))
        parts = [np.stack(each) for each in zip(*map(_look_parts, episodes), strict=True)]
        # Each part counts alike, however many values it has.
        self._spreads = [np.sqrt(part.var(axis=0).sum()) + 1e-6 for part in parts]
        members = np.array(labels)[:, None] == self._network.classes_
        balance = compute_sample_weight("balanced", labels)
        self._look = Ridge(LOOK_RIDGE).fit(self._joined(parts), members, sample_weight=balance)

    def probabilities(self, episode: Episode, look_weight: float = LOOK_WEIGHT) -> dict[str, float]:
        """A weighted sum of the two, over the fitted labels."""
        moving = self._network.predict_proba(sequence_row(episode)[None])[0]
        scores = self._look.predict(self._joined(_look_parts(episode))[None])[0]
        blend = look_weight * softmax(SHARPNESS * scores) + (1 - look_weight) * moving
        return dict(zip(self._network.classes_.tolist(), blend.tolist(), strict=True))

    def _joined(self, parts: Sequence[Array]) -> Array:
        return np.hstack([part / spread for part, spread in zip(parts, self._spreads, strict=True)])


class SmileClassifier:
    """Posed or spontaneous: an SVM fuses the scores of the peak's look, the symmetry and two flows.

    `people` keeps each person's clips on one side while the fusion is learnt.
    """

    def __init__(
        self,
        episodes: Sequence[Episode],
        labels: Sequence[str],
        people: Sequence[str] | None = None,
    ) -> None:
        _require(episodes, labels, FOLDS)
        parts = [np.stack(each) for each in zip(*map(_smile_parts, episodes), strict=True)]
        flows = [TemporalNet(SMILE_FRAMES, _FLOW_CHANNELS) for _ in range(2)]
        members = [make_pipeline(PCA(0.9), SVC()), make_pipeline(StandardScaler(), SVC()), *flows]
        self._fusion = fused(members, parts, np.array(labels), people)

    def label(self, episode: Episode) -> str:
        """One of the fitted labels."""
        return str(self._fusion.predict(np.concatenate(_smile_parts(episode))[None])[0])


def fused(
    members: Sequence[Any],
    parts: Sequence[Array],
    labels: Array,
    people: Sequence[Any] | Array | None,
) -> Any:
    """An SVM over each member's scores on its own part, taken on people that the member has not seen."""
    rows = np.hstack(parts)
    groups = np.arange(len(rows)) if people is None else np.asarray(people)
    if (
        len(groups) != len(rows)
        or min(len(set(groups[labels == label])) for label in set(labels)) < FOLDS
    ):
        raise InputError(f"name a person for each clip, and at least {FOLDS} people for each label")
    ends = np.cumsum([0, *(part.shape[1] for part in parts)]).tolist()
    pipelines = []
    for member, (start, end) in zip(members, pairwise(ends), strict=True):
        own_columns = make_column_transformer(("passthrough", slice(start, end)))
        pipelines.append((f"from {start}", make_pipeline(own_columns, member)))
    fusion = make_pipeline(StandardScaler(), SVC(kernel="linear"))
    folds = list(StratifiedGroupKFold(FOLDS).split(rows, labels, groups))
    return StackingClassifier(pipelines, fusion, cv=folds).fit(rows, labels)


def sequence_row(episode: Episode) -> Array:
    """Each moment's landmarks and movements, then the peak's features and their change from rest."""
    movements = [
        astuple(each.movements) if each.movements else np.zeros(MOVEMENTS)
        for each in episode.readings
    ]
    series = np.hstack([episode.shifts.reshape(len(movements), -1), movements])
    moments = np.linspace(episode.timing.onset, episode.timing.peak, TRAJECTORY_FRAMES)
    rest = episode.readings[episode.rest].features
    peak = episode.readings[episode.peak].features
    return np.concatenate([resampled(series, episode.seconds, moments).ravel(), peak, peak - rest])


def _look_parts(episode: Episode) -> list[Array]:
    """The peak's features, and the directions in which they and the maps have moved from rest."""
    rest = episode.readings[episode.rest]
    peak = episode.readings[episode.peak]
    _, features = size_and_direction(peak.features - rest.features)
    _, maps = size_and_direction((_maps(peak) - _maps(rest)).ravel())
    return [peak.features, features, maps]


def _upper_face(reading: Reading) -> Array:
    return _maps(reading)[:, :UPPER_ROWS].ravel()


def _maps(reading: Reading) -> Array:
    """With its mirror image's, since a few hundred examples cannot cover both sides apart."""
    reader = shared_reader(1)
    own = reader.maps(reading.crop)
    mirrored = reader.maps(reading.crop[:, ::-1])
    return np.asarray(np.sqrt(own) + np.sqrt(mirrored))


def _smile_parts(episode: Episode) -> list[Array]:
    """The flows cover the second from the smile's onset."""
    corners = smiles.pull(episode)
    seconds = episode.seconds
    onset, peak, offset = phases(corners.mean(axis=1))
    whole_smile = np.linspace(seconds[onset], seconds[offset], SMILE_FRAMES)
    symmetry = resampled(smiles.asymmetry(corners), seconds, whole_smile)
    first_second = seconds[onset] + np.linspace(0, 1, SMILE_FRAMES + 1)
    frames = np.searchsorted(seconds, first_second - 1e-9).clip(max=len(seconds) - 1)
    flows = np.stack([_flow(before, after) for before, after in pairwise(episode.views[frames])])
    upper, lower = np.split(flows, 2, axis=1)
    look = hog(episode.views[peak], orientations=9, pixels_per_cell=(8, 8), cells_per_block=(2, 2))
    return [look, symmetry.ravel(), upper.ravel(), lower.ravel()]


def _flow(before: Array, after: Array) -> Array:
    flow = cv2.calcOpticalFlowFarneback(
        before,
        after,
        None,
        pyr_scale=0.5,
        levels=2,
        winsize=VIEW_SIDE // 7,
        iterations=3,
        poly_n=5,
        poly_sigma=1.1,
        flags=0,
    )
    return cv2.resize(flow, _FLOW_GRID, interpolation=cv2.INTER_AREA)


def _require(examples: Sequence[object], labels: Sequence[str], min_count: int) -> None:
    if len(examples) > MAX_EXAMPLES:
        raise InputError(f"give at most {MAX_EXAMPLES:,} examples")
    counts = Counter(labels)
    if len(examples) != len(labels) or len(counts) < 2 or min(counts.values()) < min_count:
        raise InputError(
            f"give one label for each example, with two labels or more, and at least {min_count} of each"
        )

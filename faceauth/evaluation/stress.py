"""What spoilt photos do: to a person's own score, and to how alike strangers are."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from faceauth.errors import ImageError
from faceauth.evaluation import protocols
from faceauth.evaluation.dataset import Dataset, Groups
from faceauth.evaluation.rates import Rate
from faceauth.evaluation.study import Contender, Progress, measure
from faceauth.evaluation.trials import Trials
from faceauth.matching.classical.subspace import Subspace
from faceauth.matching.engine import Engine
from faceauth.matching.protocol import Vector
from faceauth.results import Unusable
from faceauth.vision.capture import Capture, capture, righted_scene
from faceauth.vision.damage.kinds import DAMAGES
from faceauth.vision.damage.photo import Photo
from faceauth.vision.decode import decode
from faceauth.vision.retouch import Morph, Portrait

PEOPLE = 30
MAX_FITTED = 1000
# After Park and Oh (2017): the share of the morph that goes to the shape, and that to the texture.
MORPHS = {"shape": (1, 0), "texture": (0, 1)}
_SHARES = (0, 0.25, 0.5, 0.75, 1)

UNITS = {name: damage.unit for name, damage in DAMAGES.items()} | {
    name: f"share of another person's {name}" for name in MORPHS
}


@dataclass(frozen=True, slots=True)
class Point:
    """The quartiles of scores against a clean photo, gate or no gate, and shares of all photos.

    `fmr` is between different people's spoilt photos, of those that pass the gate.
    """

    level: float
    scores: tuple[float, ...]
    accepted: float | None
    turned_away: float
    fmr: Rate | None = None


@dataclass(frozen=True, slots=True, repr=False)
class _Subject:
    template: Vector
    second_photo: Capture


def sweep(
    contender: Contender, data: Dataset, progress: Progress, people: int | None = None
) -> dict[str, list[Point]]:
    engine = contender.engine if contender.model else _fitted(contender, data, progress)
    subjects = list(islice(_subjects(engine, contender, data), people or PEOPLE))
    found: dict[str, list[Point]] = {name: [] for name in UNITS}
    if len(subjects) < 2:
        return found
    point = partial(_point, engine, contender.threshold, subjects)
    photos = [Photo.of(each.second_photo) for each in subjects]
    for name, damage in progress(DAMAGES.items(), len(DAMAGES), "Spoiling"):
        for level in damage.levels:
            images = [damage.photographed(photo, level) for photo in photos]
            found[name].append(point(level, images, strangers=True))
    portraits = [Portrait.of(each.second_photo) for each in subjects]
    pairs = zip(portraits, portraits[1:] + portraits[:1], strict=True)
    morphs = [Morph(own, other, engine.landmarker) for own, other in pairs]
    for name, (shape, texture) in progress(MORPHS.items(), len(MORPHS), "Morphing"):
        for share in _SHARES:
            images = [morph.at(share * shape, share * texture) for morph in morphs]
            found[name].append(point(share, images, strangers=False))
    return found


def _point(
    engine: Engine,
    threshold: float | None,
    subjects: list[_Subject],
    level: float,
    images: list[np.ndarray],
    *,
    strangers: bool,
) -> Point:
    scores = []
    passed = []
    accepted = 0
    for subject, image in zip(subjects, images, strict=True):
        scene = righted_scene(engine.detector, decode(image))
        if scene is None:
            continue
        vector = engine.matcher.describe(scene.subject)
        scores.append(engine.scorer.compare(subject.template, vector))
        if not (scene.crowded or scene.subject.quality.flaw):
            passed.append(vector)
            accepted += threshold is not None and scores[-1] >= threshold
    return Point(
        level,
        tuple(np.percentile(scores, [25, 50, 75]).tolist()) if scores else (),
        accepted / len(subjects) if threshold else None,
        1 - len(passed) / len(subjects),
        _false_matches(engine, threshold, passed) if strangers else None,
    )


def _false_matches(engine: Engine, threshold: float | None, vectors: list[Vector]) -> Rate | None:
    if threshold is None or len(vectors) < 2:
        return None
    trials = Trials(Groups.none(len(vectors)), threshold)
    protocols.all_pairs(trials, np.stack(vectors), np.arange(len(vectors)), engine.scorer.metric)
    curve = trials.curve()
    return curve.fmr(curve.edge_at(threshold))


def _fitted(contender: Contender, data: Dataset, progress: Progress) -> Engine:
    """On every photo but each person's first two, which are the ones that are stressed."""
    ranks = np.arange(len(data.owners)) - np.searchsorted(data.owners, data.owners)
    later = np.flatnonzero(ranks >= 2)[:MAX_FITTED]
    found = measure(contender, [data.photos[index] for index in later], progress)
    owners = data.owners[later][found.kept]
    subspace = Subspace.fit(contender.pack.name, found.vectors, owners, found.poses)
    return contender.engine.in_subspace(subspace)


def _subjects(engine: Engine, contender: Contender, data: Dataset) -> Iterator[_Subject]:
    for person in np.random.default_rng(0).permutation(len(data.names)):
        photos = [data.photos[index] for index in np.flatnonzero(data.owners == person)[:2]]
        if len(photos) < 2 or data.names[person].casefold() in contender.fitted_on:
            continue
        try:
            first, second = (capture(engine.detector, photo) for photo in photos)
        except ImageError:
            continue
        if not isinstance(first, Unusable) and not isinstance(second, Unusable):
            yield _Subject(engine.matcher.describe(first), second.trimmed())

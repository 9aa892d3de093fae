"""Embeds FairFace's faces as they are, and in sittings: look-alikes whose photos are spoilt alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faceauth.matching.engine import Engine
from faceauth.results import Unusable
from faceauth.vision.capture import capture, scene_of
from faceauth.vision.damage.kinds import DAMAGES
from faceauth.vision.damage.photo import Photo
from faceauth.vision.decode import Picture
from faceauth.vision.quality import MIN_CONFIDENCE
from training import spoilers

RANDOM_SITTINGS = 8000
SITTINGS_PER_LEVEL = 12
LISTED_FACES = 4000
FACES_PER_SITTING = 14
EVERY_ORDINARY = 6
# A sitting's faces are drawn from the neighbours of one face, since false matches come from there.
NEIGHBOURS = 600
# FairFace shows some people many times. Each counts once, so that no mean is one person's template.
SAME_PERSON_COSINE = 0.58
MAX_UNSEEN = 5
# No shipped statistic is over fewer faces than this.
MIN_FACES = 20

# Each level that `eval --stress` tries, but for those that the gate rights or refuses.
LISTED = [
    (name, level)
    for name, kind in DAMAGES.items()
    for level in kind.levels
    if name not in ("rotation", "size")
]

# A spoilt face, its sitting, and its row among the clean ones.
Row = tuple[np.ndarray, int, int]


@dataclass(frozen=True, slots=True)
class Corpus:
    """`spoilt` has a row for each of `sittings` and `sources`, which are rows of `clean`."""

    clean: np.ndarray
    spoilt: np.ndarray
    sittings: np.ndarray
    sources: np.ndarray

    @property
    def is_ordinary(self) -> np.ndarray:
        return (self.sittings < RANDOM_SITTINGS) & (self.sittings % EVERY_ORDINARY == 0)

    @property
    def unspoilt(self) -> np.ndarray:
        """Other cameras' views count twice, since FairFace's own are all cropped alike."""
        ordinary = self.spoilt[self.is_ordinary]
        return np.vstack([self.clean, ordinary, ordinary])

    @property
    def levels(self) -> np.ndarray:
        """Each spoilt face's place in `LISTED`, or -1 for damage drawn at random."""
        listed = self.sittings - RANDOM_SITTINGS
        return np.where(listed >= 0, listed % len(LISTED), -1)


def gather(engine: Engine, paths: list[Path]) -> Corpus:
    clean, photos = _one_each(engine, paths)
    rows = [*_random_sittings(engine, clean, photos), *_listed_sittings(engine, clean, photos)]
    return Corpus(clean, *map(np.array, zip(*rows, strict=True)))


def _random_sittings(engine: Engine, clean: np.ndarray, photos: list[Photo]) -> Iterator[Row]:
    for sitting in range(RANDOM_SITTINGS):
        random = np.random.default_rng(sitting)
        draw = spoilers.harmful if sitting % EVERY_ORDINARY else spoilers.ordinary
        for source, vector in _sitting(engine, clean, photos, draw(random), random):
            yield vector, sitting, source


def _listed_sittings(engine: Engine, clean: np.ndarray, photos: list[Photo]) -> Iterator[Row]:
    for sitting, (name, level) in enumerate(LISTED * SITTINGS_PER_LEVEL, RANDOM_SITTINGS):
        random = np.random.default_rng(sitting)
        spoil = spoilers.listed(random, DAMAGES[name], level)
        for source, vector in _sitting(engine, clean[:LISTED_FACES], photos, spoil, random):
            yield vector, sitting, source


def _one_each(engine: Engine, paths: list[Path]) -> tuple[np.ndarray, list[Photo]]:
    """Leaves out each face that is very like an earlier one."""
    vectors = np.zeros((len(paths), 128), np.float32)
    photos = []
    for path in paths:
        found = capture(engine.detector, path)
        if isinstance(found, Unusable):
            continue
        vector = engine.matcher.describe(found)
        if not (vectors[: len(photos)] @ vector > SAME_PERSON_COSINE).any():
            vectors[len(photos)] = vector
            photos.append(Photo.of(found))
    return vectors[: len(photos)], photos


def _sitting(
    engine: Engine,
    clean: np.ndarray,
    photos: list[Photo],
    spoil: spoilers.Spoiler,
    random: np.random.Generator,
) -> Iterator[tuple[int, np.ndarray]]:
    """With no gate but the detector's, so that the score holds whatever slips past the others."""
    neighbours = np.argsort(-clean @ random.choice(clean))[:NEIGHBOURS]
    unseen = 0
    for source in random.choice(neighbours, FACES_PER_SITTING, replace=False):
        scene = scene_of(engine.detector, Picture(spoil(photos[source])))
        if scene and scene.subject.face.confidence >= MIN_CONFIDENCE:
            yield source, engine.matcher.describe(scene.subject)
        elif (unseen := unseen + 1) == MAX_UNSEEN:
            return

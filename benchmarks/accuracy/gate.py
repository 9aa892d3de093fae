"""What the gate lets through, and what strangers score: by group, masked, spoilt or not human."""

import csv
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.accuracy.faces import SCORER, THRESHOLD
from benchmarks.accuracy.verification import MARGIN, false_matches
from faceauth.matching.engine import Engine, Probe
from faceauth.matching.templates import Reference
from faceauth.results import Unusable
from faceauth.vision.appearance import appearance_of
from faceauth.vision.capture import capture
from faceauth.vision.damage.kinds import DAMAGES
from faceauth.vision.damage.photo import Photo
from support.datasets import FAIRFACE_FOR_TRAINING, fairface_photos, photos_by_person

UNSEEN_FAIRFACE = slice(FAIRFACE_FOR_TRAINING, FAIRFACE_FOR_TRAINING + 5000)


def strangers(engine: Engine, images: list) -> str:
    """Every image is taken to show another person."""
    described = engine.describe_many(images)
    vectors = np.array([each for each in described if isinstance(each, np.ndarray)])
    causes = Counter(
        str(each.flaw or each.reason) for each in described if isinstance(each, Unusable)
    )
    text = f"{len(vectors)} of {len(images)} pass {dict(causes.most_common(3))}"
    if len(vectors) < 2:
        return text
    scores = SCORER.score_all([Reference(each) for each in vectors], vectors)
    later = np.triu(np.ones(scores.shape, bool), 1)
    people = np.arange(len(vectors))
    found = false_matches(scores >= THRESHOLD, people, people)
    pairs = later.sum()
    lower = (scores[later] >= THRESHOLD - MARGIN).mean()
    # Too low a rank for a few repeats of one person to move it.
    usual_high = np.quantile(scores[later], 1 - 1 / 500)
    return (
        f"{text}; FMR {found}, {found.count // 2} of {pairs:,}; {lower:.1e} at {MARGIN} less; "
        f"1 in 500 reach {usual_high:.2f}"
    )


def by_group(engine: Engine, fairface: Path) -> None:
    groups = dict(list(fairface_photos(fairface, "train").items())[UNSEEN_FAIRFACE])
    for group in sorted(set(groups.values())):
        photos = [photo for photo, own in groups.items() if own == group]
        print(f"  {group}: {strangers(engine, photos)}")


def owners(engine: Engine, firsts: list, seconds: list) -> str:
    """Each person's second image is tried against their first."""
    pairs = zip(engine.describe_many(firsts), engine.describe_many(seconds), strict=True)
    usable = [pair for pair in pairs if all(isinstance(each, np.ndarray) for each in pair)]
    accepted = sum(SCORER.compare(*pair) >= THRESHOLD for pair in usable)
    return f"owners let in: {accepted} of the {len(usable)} whose two photos pass"


def spoilt_owners(engine: Engine, people: dict[str, list[Path]]) -> None:
    """The first two photos of each person, spoilt alike."""
    captures = ([capture(engine.detector, each) for each in own[:2]] for own in people.values())
    usable = [
        [Photo.of(each) for each in own if not isinstance(each, Unusable)] for own in captures
    ]
    pairs = [own for own in usable if len(own) == 2]

    def report(label: str, spoil: Callable[[Photo], np.ndarray]) -> None:
        firsts = [spoil(own[0]) for own in pairs]
        seconds = [spoil(own[1]) for own in pairs]
        print(f"  {label}: {owners(engine, firsts, seconds)}", flush=True)

    report("unspoilt", lambda photo: photo.pixels)
    for name, damage in DAMAGES.items():
        for level in damage.levels:
            report(f"{name} {level}", partial(damage.photographed, level=level))


def spoilt(engine: Engine, people: dict[str, list[Path]]) -> None:
    """One photo of each person, with both sides of each comparison spoilt."""
    captures = (capture(engine.detector, photos[0]) for photos in people.values())
    photos = [Photo.of(each) for each in captures if not isinstance(each, Unusable)]
    print(f"  unspoilt: {strangers(engine, [photo.pixels for photo in photos])}")
    for name, damage in DAMAGES.items():
        for level in damage.levels:
            images = [damage.photographed(photo, level) for photo in photos]
            print(f"  {name} {level}: {strangers(engine, images)}", flush=True)


def masks(engine: Engine, mfr2: Path) -> None:
    """Each person is enrolled from one bare photo."""
    with (mfr2 / "mfr2_labels.txt").open() as file:
        rows = list(csv.reader(file, skipinitialspace=True))
    is_bare = {(name, int(number)): kind.strip() == "no-mask" for name, number, kind in rows}
    counts = Counter()
    for name, photos in photos_by_person(mfr2).items():
        bare = [photo for photo in photos if is_bare[name, int(photo.stem[-4:])]]
        enrolled = engine.enrolling().describe(bare[0]) if bare else None
        if not isinstance(enrolled, np.ndarray):
            continue
        others = [photo for photo in photos if photo != bare[0]]
        for photo, found in zip(others, engine.probe_many(others), strict=True):
            counts["bare" if photo in bare else "masked", _answer(enrolled, found)] += 1
    for (kind, answer), count in sorted(counts.items()):
        print(f"  {kind}, {answer}: {count}")


def _answer(enrolled: np.ndarray, found: object) -> str:
    if not isinstance(found, Probe):
        return "turned away by the gate"
    if SCORER.compare(enrolled, found.vector) >= THRESHOLD:
        return "let in"
    return "asked to lower a mask" if appearance_of(found.crop).wears_mask else "not recognised"

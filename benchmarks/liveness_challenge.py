"""Challenges and clips, for `benchmarks.liveness`."""

import random
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice, permutations
from pathlib import Path

import cv2
import numpy as np

from faceauth.liveness import sequences
from faceauth.liveness.examiner import Examiner
from faceauth.liveness.response import Response
from faceauth.vision.decode import ImageInput
from faceauth.vision.sources import frames_of
from faceauth.vision.track import Sighting
from faceauth.vocabulary import TURNS, Step
from support import animations, attacks
from support.datasets import is_tuning, photos_by_person
from support.gestures import gestures_in
from support.presentations import Rate
from support.puppet import Puppet, puppet_of

VIDEO_SUFFIXES = (".mp4", ".mov", ".3gp", ".webm")
LOW_FRAME_RATE = 8
SMALL_SIDE = 480
POOR_QUALITY = 40
# A gesture is reported once it is let go, so a little after its labelled end.
LATEST_REPORT = 15
LABELS = tomllib.loads(Path(__file__).with_name("gestures.toml").read_text())


def videos_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in VIDEO_SUFFIXES)


def head_turns(examiner: Examiner, folder: Path, *, is_attack: bool) -> Iterator[Rate]:
    """A challenge of a turn to each side, with the passive check."""
    name = "replayed video" if is_attack else "head turns"
    outcomes = defaultdict(list)
    for path in videos_in(folder):
        for version, frames in _versions(path):
            finding = examiner.clip(frames, Response(TURNS, mirrored=None), with_passive=True)
            outcomes[version].append(finding.reason is None)
    for version, passes in outcomes.items():
        yield Rate.of("challenge", f"{name}, {version}", passes, is_attack=is_attack)


def one_person(examiner: Examiner, kind: str, folder: Path) -> Rate:
    """As a plain `verify()` examines each video."""
    videos = videos_in(folder)
    findings = (examiner.clip(frames_of(path), None, with_passive=False) for path in videos)
    passes = (finding.reason is None for finding in findings)
    return Rate.of("one person", kind, passes, is_attack=False)


def labelled_gestures(examiner: Examiner, folder: Path) -> Iterator[Rate]:
    hits = defaultdict(list)
    for clip, labels in LABELS.items():
        found = gestures_in(examiner, frames_of(next(folder.rglob(f"{clip}.mp4"))))
        for step, spans in labels.items():
            frames = [at for at, _, each in found if each == step]
            for first, last in spans:
                hits[step].append(any(first <= at <= last + LATEST_REPORT for at in frames))
    for step, outcomes in hits.items():
        yield Rate.of("single gesture", f"unprompted {step}", outcomes, is_attack=False)


def changes_of_person(examiner: Examiner, folder: Path) -> Iterator[Rate]:
    """Every ordered pair of the labelled clips' people, cut and faded."""
    clips = []
    for name in LABELS:
        frames = islice(frames_of(next(folder.rglob(f"{name}.mp4"))), 0, 60, 2)
        clips.append([cv2.resize(frame, (480, 480)) for frame in frames])
    swaps = (_swapped(*pair, fade) for pair in permutations(clips, 2) for fade in (1, 15))
    passes = (examiner.clip(frames, None, with_passive=False).reason is None for frames in swaps)
    yield Rate.of("one person", "two people, cut or faded", passes, is_attack=True)


def animated_photos(
    examiner: Examiner, lfw: Path, portraits: Path | None, count: int
) -> Iterator[Rate]:
    """Each performs the steps that were drawn, and meets neither the passive check nor the matcher."""
    generator = np.random.default_rng(0)
    pool = sequences.pool_for((), mirrored=None)
    sources = [[photos[0] for photos in _held_out(lfw)]]
    if portraits:
        sources.append(sorted(portraits.rglob("*.jpg")))

    def proves(kind: str, puppet: Puppet, steps: tuple[Step, ...], seed: int) -> bool:
        frames = animations.animate(kind, puppet, steps, np.random.default_rng(seed))
        response = Response(steps, mirrored=None)
        for sighting in examiner.sightings(frames):
            if isinstance(sighting, Sighting):
                response.see(sighting)
        response.finish()
        return response.passed

    def passes(kind: str, puppet: Puppet) -> tuple[bool, bool]:
        """The opening turn, and the whole challenge, which cannot pass without it."""
        steps = pool.patterns[generator.integers(len(pool.patterns))]
        seed = generator.integers(2**32)
        opens = proves(kind, puppet, steps[:1], seed)
        return opens, opens and proves(kind, puppet, steps, seed)

    puppets = _puppets(sources, generator)
    for kind in animations.KINDS if count else ():
        split = "tuning" if kind in animations.TUNING_KINDS else "held out"
        turns, wholes = zip(*(passes(kind, each) for each in islice(puppets, count)), strict=True)
        yield Rate.of("single gesture", f"animated turn, {split}: {kind}", turns, is_attack=True)
        yield Rate.of("challenge", f"animated, {split}: {kind}", wholes, is_attack=True)


def waved_photos(examiner: Examiner, lfw: Path, count: int) -> Iterator[Rate]:
    """Without the passive check, and against whichever challenge would suit each attack best."""
    people = [photos for photos in _held_out(lfw) if len(photos) > 1]
    generator = random.Random(2)
    patterns = sequences.pool_for((), mirrored=None).patterns
    outcomes = defaultdict(list)
    for number in range(count):
        kind = attacks.KINDS[number % len(attacks.KINDS)]
        photos = [cv2.imread(str(path)) for path in generator.sample(generator.choice(people), 2)]
        found = gestures_in(examiner, attacks.attack(kind, photos, 0.45, generator))
        shown = [step for *_, step in found if step is not Step.BLINK]
        runs = (tuple(shown[start : start + len(patterns[0])]) for start in range(len(shown)))
        outcomes[kind].append(any(run in patterns for run in runs))
    for kind, passes in outcomes.items():
        yield Rate.of("challenge", f"waved: {kind}", passes, is_attack=True)


def _versions(path: Path) -> Iterator[tuple[str, Iterable[ImageInput]]]:
    yield "full rate", frames_of(path)
    thinned = list(_thinned(path))
    rate = f"{LOW_FRAME_RATE} a second"
    yield rate, thinned
    yield f"{rate}, mirrored", (cv2.flip(frame, 1) for frame in thinned)
    yield f"{rate}, backwards", reversed(thinned)
    yield f"{rate}, small and compressed", map(_small_jpeg, thinned)


def _thinned(path: Path) -> Iterator[np.ndarray]:
    interval = cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FPS) / LOW_FRAME_RATE
    due = 0.0
    for number, frame in enumerate(frames_of(path)):
        if number >= due:
            due += interval
            yield frame


def _small_jpeg(frame: np.ndarray) -> bytes:
    zoom = SMALL_SIDE / max(frame.shape)
    small = cv2.resize(frame, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, POOR_QUALITY])[1].tobytes()


def _swapped(first: list[np.ndarray], second: list[np.ndarray], fade: int) -> list[np.ndarray]:
    shares = np.clip((np.arange(len(first)) - 10) / fade, 0, 1)
    return [
        cv2.addWeighted(before, 1 - share, after, share, 0)
        for before, after, share in zip(first, second, shares, strict=True)
    ]


def _held_out(lfw: Path) -> list[list[Path]]:
    return [photos for name, photos in photos_by_person(lfw).items() if not is_tuning(name)]


def _puppets(sources: list[list[Path]], generator: np.random.Generator) -> Iterator[Puppet]:
    """From each source in turn, at a webcam's size."""
    while True:
        for paths in sources:
            photo = cv2.imread(str(paths[generator.integers(len(paths))]))
            zoom = 480 / len(photo)
            method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
            if puppet := puppet_of(cv2.resize(photo, None, fx=zoom, fy=zoom, interpolation=method)):
                yield puppet

"""The passive check as the only check, for `benchmarks.liveness`."""

import argparse
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.liveness_challenge import videos_in
from faceauth.liveness.camera_fit import limit_for
from faceauth.liveness.examiner import Examiner
from faceauth.vision.decode import ImageInput
from faceauth.vision.sources import frames_of
from support.datasets import photos_by_person
from support.presentations import Rate

NUAA_FRAMES_PER_PERSON = 30
# About as many as a live camera is watched for.
REPLAY_ATTACK_FRAMES = 5
# A camera's limit is fitted on one person in this many, and measured on the others.
FITTED_SHARE = 4


class Presentation(NamedTuple):
    kind: str
    is_attack: bool
    frames: Iterable[ImageInput]
    # Given where one camera filmed everyone, so that a limit can be fitted to it.
    person: int | None = None


def presentations(given: argparse.Namespace) -> Iterator[Presentation]:
    if given.turns:
        yield from _videos("phone videos", given.turns, is_attack=False)
        yield from _photos("selfies", given.turns)
    if given.selfies:
        yield from _videos("phone and webcam videos", given.selfies, is_attack=False)
        yield from _photos("phone and webcam photos", given.selfies)
    if given.replays:
        yield from _videos("phone videos, replayed", given.replays, is_attack=True)
    if given.clips:
        yield from _videos("LivePortrait", given.clips, is_attack=False)
    if given.msu:
        yield from _msu(given.msu)
    if given.nuaa:
        yield from _nuaa(given.nuaa)
    if given.replay_attack:
        yield from _replay_attack(given.replay_attack)


def passive_rates(examiner: Examiner, shown: Iterable[Presentation]) -> Iterator[Rate]:
    """What the quality gate refuses never reaches this check, and is not counted."""
    outcomes = defaultdict(list)
    by_camera = defaultdict(list)
    for each in shown:
        liveness = examiner.clip(each.frames, None, with_passive=True).liveness
        if liveness is None:
            continue
        outcomes[each.kind, each.is_attack].append(liveness.passed)
        if each.person is not None and liveness.passive_score is not None:
            by_camera[each.kind.split()[0]].append((each, liveness.passive_score))
    for (kind, is_attack), passes in outcomes.items():
        yield Rate.of("passive", kind, passes, is_attack=is_attack)
    for scored in by_camera.values():
        yield from _fitted_rates(scored)


def _fitted_rates(scored: list[tuple[Presentation, float]]) -> Iterator[Rate]:
    installers = sorted({each.person for each, _ in scored})[::FITTED_SHARE]
    fitting = defaultdict(list)
    measuring = defaultdict(list)
    for each, score in scored:
        part = fitting if each.person in installers else measuring
        part[each.kind, each.is_attack].append(score)
    (live,) = (scores for (_, is_attack), scores in fitting.items() if not is_attack)
    limit = limit_for(live, [scores for (_, is_attack), scores in fitting.items() if is_attack])
    for (kind, is_attack), scores in measuring.items():
        passes = (score >= limit for score in scores)
        yield Rate.of("passive, fitted", f"{kind}, at {limit:g}", passes, is_attack=is_attack)


def _videos(kind: str, folder: Path, *, is_attack: bool) -> Iterator[Presentation]:
    for path in videos_in(folder):
        yield Presentation(kind, is_attack, islice(frames_of(path), 0, None, 3))


def _photos(kind: str, folder: Path) -> Iterator[Presentation]:
    for path in sorted(folder.rglob("*.[jJ][pP][gG]")):
        yield Presentation(kind, False, [path])


def _msu(folder: Path) -> Iterator[Presentation]:
    for path in sorted(folder.glob("pics/*/*.jpg")):
        words = path.stem.split("_")
        is_attack = words[0] != "real"
        yield Presentation(
            f"MSU {words[4] if is_attack else 'live'}", is_attack, [path], int(words[1][-3:])
        )


def _nuaa(folder: Path) -> Iterator[Presentation]:
    for kind, name in (("NUAA live", "ClientRaw"), ("NUAA print", "ImposterRaw")):
        for photos in photos_by_person(folder / name).values():
            count = min(len(photos), NUAA_FRAMES_PER_PERSON)
            for path in random.Random(2).sample(photos, count):
                yield Presentation(kind, name == "ImposterRaw", [path])


def _replay_attack(folder: Path) -> Iterator[Presentation]:
    for clip in sorted({frame.parent for frame in folder.rglob("*.jpg")}):
        is_attack = "__attack__" in clip.name
        medium = clip.name.split("__attack_")[-1].split("_")[0] if is_attack else "live"
        person = int(clip.name.split("client")[1][:3])
        frames = sorted(clip.glob("*.jpg"))[:REPLAY_ATTACK_FRAMES]
        yield Presentation(f"Replay-Attack {medium}", is_attack, frames, person)

"""Real people and attacks side by side, in the terms of ISO/IEC 30107-3.

python -m benchmarks.liveness --help. A part runs when the folders that it needs are given.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

from rich.console import Console
from rich.table import Table

from benchmarks import liveness_challenge as challenge, liveness_passive as passive
from faceauth.inference.networks import Runtime
from faceauth.liveness.examiner import Examiner
from faceauth.matching import packs
from faceauth.matching.engine import Engine
from support import assets
from support.passive import use_exported
from support.presentations import Rate, worst_apcer

FOLDERS = {
    "models": "the five models, with MiniFASNet as published or exported from its makers' weights",
    "turns": "videos of people who turn to each side, in subfolders or not",
    "replays": "such videos, filmed from a screen",
    "clips": "LivePortrait's assets/examples",
    "selfies": "more photos and videos of live people, in subfolders or not",
    "lfw": "LFW, for the photos of simulated attacks",
    "portraits": "more photos for the animated attacks",
    "msu": "MSU-MFSD",
    "nuaa": "NUAA",
    "replay-attack": "Replay-Attack, or one split of it, as a folder of frames for each clip",
}


def rates(examiner: Examiner, given: argparse.Namespace) -> Iterable[Rate]:
    if given.turns:
        yield from challenge.head_turns(examiner, given.turns, is_attack=False)
        yield challenge.one_person(examiner, "head turns", given.turns)
    if given.replays:
        yield from challenge.head_turns(examiner, given.replays, is_attack=True)
    if given.clips:
        yield from challenge.labelled_gestures(examiner, given.clips)
        yield from challenge.changes_of_person(examiner, given.clips)
        yield challenge.one_person(examiner, "talking and grimacing", given.clips)
    if given.selfies:
        yield challenge.one_person(examiner, "talking to a phone or a webcam", given.selfies)
    if given.lfw:
        yield from challenge.animated_photos(examiner, given.lfw, given.portraits, given.animated)
        yield from challenge.waved_photos(examiner, given.lfw, given.waved)
    if given.models:
        yield from passive.passive_rates(examiner, passive.presentations(given))


def show(measured: list[Rate]) -> None:
    table = Table("Check", "Presentation", "Bona fide passed", "BPCER", "Attacks passed", "APCER")
    for rate in sorted(measured, key=lambda each: (each.check, each.is_attack)):
        figures = [f"{rate.passed} of {rate.total}", f"{rate.error:.1%}"]
        cells = ["", "", *figures] if rate.is_attack else [*figures, "", ""]
        table.add_row(rate.check, rate.kind, *cells)
    console = Console(width=140)
    console.print(table)
    for check in sorted({rate.check for rate in measured if rate.is_attack}):
        worst = worst_apcer(rate for rate in measured if rate.check == check)
        console.print(f"{check}: APCER of the worst kind of attack {worst:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, meaning in FOLDERS.items():
        parser.add_argument(f"--{name}", type=Path, metavar="FOLDER", help=meaning)
    parser.add_argument("--animated", type=int, default=40, help="attacks of each animated kind")
    parser.add_argument("--waved", type=int, default=1000, help="waved photos in all")
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    if given.models:
        use_exported(given.models)
    elif given.turns or given.replays:
        parser.error("videos of turns are judged with the passive check, so give --models")
    runtime = Runtime(given.models or assets.model_dir(), assets.CACHE / "graphs", given.threads)
    show(list(rates(Examiner(Engine(runtime), packs.DEFAULT_THRESHOLD), given)))


if __name__ == "__main__":
    main()

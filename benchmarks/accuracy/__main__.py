import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.accuracy import gate, poisoning, search, ten_fold, verification
from benchmarks.accuracy.faces import describe
from faceauth.matching.engine import Engine
from support.datasets import default_engine, is_tuning, photos_by_person

# The most photos taken of one person, so that the most photographed do not decide a rate.
MAX_PHOTOS = {"lfw": 8, "casia": 5, "actors": 24, "nuaa": 24}
# The size of each gallery, and how many photos its people enrol from.
GALLERIES = {"lfw": [(1000, 1)], "casia": [(400, 1), (400, 3)]}


def measure_set(engine: Engine, name: str, arguments: argparse.Namespace) -> None:
    people = {
        person: photos[: MAX_PHOTOS[name]]
        for person, photos in photos_by_person(getattr(arguments, name)).items()
        if len(photos) > 1
    }
    faces, refusals = describe(engine, people)
    tuning = np.array([is_tuning(person) for person in people])
    halves = {"held-out": ~tuning, "tuning": tuning, "all": tuning | ~tuning}
    for half in arguments.people:
        chosen = halves[half]
        own = faces.of(chosen)
        causes = sum((refusals[person] for person in np.flatnonzero(chosen)), Counter())
        total = len(own.owners) + causes.total()
        print(f"{name}, {half}: {chosen.sum()} people, {total} photos")
        print(f"  turned away: {causes.total() / total:.2%} {dict(causes)}")
        verification.report(own)
    print(f"{name}, all people, since a half is too small for a gallery")
    for size, photos in GALLERIES.get(name, ()):
        search.report(faces, size, photos)
    print(f"{name}, held-out")
    poisoning.report(engine, faces.of(~tuning))
    if name in arguments.spoil:
        held_out = {person: own for person, own in people.items() if not is_tuning(person)}
        gate.spoilt(engine, held_out)
        gate.spoilt_owners(engine, held_out)


def main() -> None:
    parser = argparse.ArgumentParser(description="Error rates of the default pipeline.")
    for name in MAX_PHOTOS:
        parser.add_argument(f"--{name}", type=Path, help="a folder for each person")
    parser.add_argument("--pairs", type=Path, help="LFW's pairs.txt")
    parser.add_argument("--fairface", type=Path, help="with its label files")
    parser.add_argument("--mfr2", type=Path, help="with mfr2_labels.txt")
    parser.add_argument("--animals", type=Path, help="JPEG files, in any subfolders")
    parser.add_argument("--spoil", nargs="+", choices=MAX_PHOTOS, default=[], help="sets to spoil")
    parser.add_argument(
        "--people", nargs="+", choices=["held-out", "tuning", "all"], default=["held-out"]
    )
    arguments = parser.parse_args()
    engine = default_engine()
    for name in MAX_PHOTOS:
        if getattr(arguments, name):
            measure_set(engine, name, arguments)
    if arguments.lfw and arguments.pairs:
        ten_fold.report(engine, arguments.lfw, arguments.pairs)
    if arguments.fairface:
        print("FairFace")
        gate.by_group(engine, arguments.fairface)
    if arguments.mfr2:
        print("MFR2")
        gate.masks(engine, arguments.mfr2)
    if arguments.animals:
        print(f"Animals: {gate.strangers(engine, sorted(arguments.animals.rglob('*.jpg')))}")


if __name__ == "__main__":
    main()

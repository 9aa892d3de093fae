"""Reads public data sets from folders that the user supplies."""

import csv
import zlib
from pathlib import Path

from faceauth.inference.networks import Runtime
from faceauth.matching.engine import Engine
from support import assets

PHOTO_SUFFIXES = (".jpg", ".png", ".bmp")
# Everything shipped was fitted to so many of the first photos of FairFace's `train`, or fewer.
FAIRFACE_FOR_TRAINING = 30_000


def default_engine() -> Engine:
    return Engine(Runtime(assets.model_dir(), assets.CACHE / "graphs"))


def photos_by_person(folder: Path) -> dict[str, list[Path]]:
    people = sorted(each for each in folder.iterdir() if each.is_dir())
    return {
        person.name: sorted(each for each in person.iterdir() if each.suffix in PHOTO_SUFFIXES)
        for person in people
    }


def fairface_photos(folder: Path, split: str) -> dict[Path, str]:
    """Each photo of `train` or `val` that the folder holds, with its makers' label of its group."""
    images = next(each for each in folder.glob(f"**/{split}") if each.is_dir()).parent
    with (folder / f"fairface_label_{split}.csv").open(newline="") as file:
        groups = {images / row["file"]: row["race"] for row in csv.DictReader(file)}
    return {photo: group for photo, group in groups.items() if photo.exists()}


def is_tuning(name: str) -> bool:
    """Limits are chosen on these people, and reported on the rest."""
    return int(name) % 2 == 1 if name.isdigit() else zlib.crc32(name.encode()) % 2 == 0

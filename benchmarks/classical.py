"""The classical matchers on ORL, beside OpenCV's own. Run it with `make bench-classical`."""

import argparse
import statistics
import time
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.speed import framed, seconds
from faceauth import FaceAuth, read_folders
from faceauth.evaluation import protocols
from faceauth.evaluation.dataset import read_dataset
from faceauth.evaluation.study import Contender, measure
from faceauth.matching import packs
from faceauth.matching.classical.subspace import Subspace
from faceauth.matching.engine import engine_for
from faceauth.matching.scoring import scorer_for
from faceauth.settings import load_settings
from support import assets
from support.homes import places_in

SPLITS, ENROLLED, GALLERY = 10, 5, 1000
MATCHERS = [
    "gabor-lbp",
    "gabor",
    "lbp",
    *(f"{name}:{each}" for name in ("pca", "pca-lda") for each in packs.Preprocessing),
    "2dpca",
    "2d2pca",
    "2d2pca-pose",
]


def report(name: str, runs: list[tuple[float, float, float]], extra: str = "") -> None:
    rank1, fit, search = np.mean(runs, axis=0)
    print(
        f"{name}: rank-1 {rank1:.2%}; fit {fit * 1000:.0f} ms; match {search * 1000:.3f} ms a photo{extra}",
        flush=True,
    )


def ours(name: str, data, settings) -> None:
    pack = packs.named(name, settings)
    found = measure(
        Contender(pack, engine_for(settings, pack), None, None),
        data.photos,
        lambda items, *_: items,
    )
    owners, runs = data.owners[found.kept], []
    for seed in range(SPLITS):
        enrolling, start = protocols.split(owners, ENROLLED, seed), time.perf_counter()
        project = (
            Subspace.fit(
                name, found.vectors[enrolling], owners[enrolling], found.poses[enrolling]
            ).project
            if pack.is_fitted
            else np.asarray
        )
        sums = np.stack(
            [
                project(found.vectors[enrolling & (owners == person)]).sum(axis=0)
                for person in range(len(data.names))
            ]
        )
        metric = scorer_for(pack).metric
        gallery = metric.stored(sums)
        fitted = time.perf_counter()
        guesses = [
            metric.scores(gallery, metric.asked(project(each[None]))).argmax()
            for each in found.vectors[~enrolling]
        ]
        runs.append(
            (
                np.mean(guesses == owners[~enrolling]),
                fitted - start,
                (time.perf_counter() - fitted) / len(guesses),
            )
        )
    report(name, runs, f", after {found.milliseconds:.1f} ms to find and describe the face")


def theirs(name: str, data) -> None:
    """On the photos as they are, since ORL's are already cropped."""
    photos, runs = (
        np.stack([cv2.imread(str(each), cv2.IMREAD_GRAYSCALE) for each in data.photos]),
        [],
    )
    for seed in range(SPLITS):
        enrolling, model, start = (
            protocols.split(data.owners, ENROLLED, seed),
            getattr(cv2.face, f"{name}FaceRecognizer_create")(),
            time.perf_counter(),
        )
        model.train(list(photos[enrolling]), data.owners[enrolling].astype(np.int32))
        fitted = time.perf_counter()
        guesses = [model.predict(each)[0] for each in photos[~enrolling]]
        runs.append(
            (
                np.mean(guesses == data.owners[~enrolling]),
                fitted - start,
                (time.perf_counter() - fitted) / len(guesses),
            )
        )
    report(f"OpenCV {name}", runs)


def among_a_thousand(photo: Path, lfw: Path, scratch: Path) -> None:
    places = places_in(scratch)
    frame = framed(assets.portrait(), (640, 480), scratch / "frame.jpg")
    with FaceAuth.create(
        **places, controller="Bench", contact="bench@example.org", matcher="gabor-lbp"
    ) as auth:
        rows = (replace(row, photos=row.photos[:1]) for row in read_folders(lfw))
        enrolled = (
            each
            for each in auth.enroll_many(list(rows), method="signed", scopes="identify")
            if each.outcome == "enrolled"
        )
        assert len(list(islice(enrolled, GALLERY))) == GALLERY
        for name, path in (("photo", photo), ("frame", frame)):
            auth.grant_consent(name, "signed", "identify")
            auth.enroll(name, path)
            assert auth.identify(path).subject_id == name
            median = statistics.median(seconds(partial(auth.identify, path)) for _ in range(200))
            print(f"identify() among {GALLERY}, from the {name}: {median * 1000:.1f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("orl", type=Path, help="ORL's 40 folders")
    parser.add_argument("lfw", type=Path, help="people to fill a gallery with")
    arguments = parser.parse_args()
    orl = read_dataset(arguments.orl)
    with TemporaryDirectory(dir=assets.CACHE) as folder:
        among_a_thousand(orl.photos[0], arguments.lfw, Path(folder))
        for matcher in MATCHERS:
            ours(matcher, orl, load_settings(folder, model_dir=assets.model_dir()))
    for recogniser in ("LBPH", "Eigen", "Fisher"):
        theirs(recogniser, orl)

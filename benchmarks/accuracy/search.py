"""One face against everyone: `identify`, and the check for duplicates."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from benchmarks.accuracy.faces import SCORER, THRESHOLD, Faces, counted
from faceauth.matching.margins import score_to_stand_out
from faceauth.matching.templates import Reference

DRAWS = 3

Enrolled = tuple[np.ndarray, Reference]


def report(faces: Faces, size: int, photos: int) -> None:
    events = defaultdict(list)
    for seed in range(DRAWS):
        everyone = [
            (rows, reference)
            for rows in faces.shuffled(seed)
            if len(rows) > photos and (reference := faces.enrol(rows[:photos]))
        ]
        if len(everyone) <= size:
            return
        chosen = np.random.default_rng(seed).permutation(len(everyone))[: size + 1]
        for name, *found in _search(faces, [everyone[index] for index in chosen], photos):
            events[name].append(found)
    print(f"  among {size}, each enrolled from {photos}:")
    for name, found in events.items():
        print(f"    {name} {counted(faces.share(*np.concatenate(found, axis=1)))}")


def _search(
    faces: Faces, gallery: list[Enrolled], photos: int
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each person is also a stranger, and a newcomer, to the gallery without their own template."""
    threshold = SCORER.gallery_rule.threshold(THRESHOLD, len(gallery) - 1)
    references = [reference for _, reference in gallery]
    people = np.array([faces.owners[rows[0]] for rows, _ in gallery])
    tried = np.concatenate([rows[photos:] for rows, _ in gallery])
    owners = faces.owners[tried]
    own = people[:, None] == owners

    def is_named(best: np.ndarray, runner_up: np.ndarray) -> np.ndarray:
        return (best >= threshold) & (best >= score_to_stand_out(runner_up))

    scores = SCORER.score_all(references, faces.probes[tried])
    mine = np.where(own, scores, -1).max(axis=0)
    second, best = np.sort(np.where(own, -1, scores), axis=0)[-2:]
    yield "missed", owners, ~is_named(mine, best)
    yield "taken for another", owners, is_named(best, np.maximum(mine, second))
    yield "strangers named", owners, is_named(best, second)

    between = SCORER.score_all(references, np.array([each.original for each in references]))
    np.fill_diagonal(between, -1)
    yield "newcomers refused", people, between.max(axis=0) >= threshold
    again = np.where(own, SCORER.score_all(references, faces.enrolled[tried]), -1).max(axis=0)
    yield "second enrolments from one photo caught", owners, again >= threshold

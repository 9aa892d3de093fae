"""One person against one template: enrolled from one photo, three or all, and after learning."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.accuracy.faces import SCORER, THRESHOLD, Faces, counted
from faceauth.evaluation.rates import rate
from faceauth.matching.templates import Reference
from faceauth.vision.appearance import appearance_of

DRAWS = 8
FIRST_VISIT_COUNTED = 4
# A threshold this much lower must meet the target too, since other people may be harder.
MARGIN = 0.01

# From a person's shuffled rows to their reference, and whether each genuine attempt was refused.
Protocol = Callable[[Faces, np.ndarray], tuple[Reference | None, list[bool]] | None]


def enrolled_from(count: int, faces: Faces, rows: np.ndarray):
    if len(rows) <= count:
        return None
    reference = faces.enrol(rows[:count])
    if reference is None:
        return None, []
    return reference, list(SCORER.score_all([reference], faces.probes[rows[count:]])[0] < THRESHOLD)


def enrolled_from_all(faces: Faces, rows: np.ndarray):
    """Photos that enrolment would refuse are left out, as someone trying again would."""
    if len(rows) < 3:
        return None
    scores = SCORER.score_all([Reference(faces.enrolled[rows].sum(axis=0))], faces.probes[rows])
    agreeing = rows[scores[0] >= THRESHOLD]
    return (faces.enrol(agreeing) if len(agreeing) else None), []


def learning(faces: Faces, rows: np.ndarray):
    """Each photo stands for a visit that passed a liveness check."""
    if len(rows) <= FIRST_VISIT_COUNTED:
        return None
    reference = faces.enrol(rows[:1])
    refused = []
    for row in rows[1:]:
        probe = faces.probes[row]
        refused.append(SCORER.score(reference, probe) < THRESHOLD)
        if appearance_of(faces.crops[row]).is_plain_face:
            reference = SCORER.learn(reference, probe, THRESHOLD) or reference
    return reference, refused[FIRST_VISIT_COUNTED - 1 :]


PROTOCOLS: dict[str, Protocol] = {
    "one photo": partial(enrolled_from, 1),
    "three photos": partial(enrolled_from, 3),
    "all photos": enrolled_from_all,
    "one photo, learning": learning,
}


def report(faces: Faces) -> None:
    for label, protocol in PROTOCOLS.items():
        references = []
        owners = []
        misses = []
        unenrolled = 0
        for seed in range(1 if protocol is enrolled_from_all else DRAWS):
            for rows in faces.shuffled(seed):
                if (outcome := protocol(faces, rows)) is None:
                    continue
                reference, refused = outcome
                if reference is None:
                    unenrolled += 1
                    continue
                references.append(reference)
                owners.append(faces.owners[rows[0]])
                misses += [(owners[-1], each) for each in refused]
        if not references:
            continue
        print(f"  {label}: enrolments refused {unenrolled / (unenrolled + len(references)):.1%}")
        if misses:
            print(f"    FNMR {counted(faces.share(*np.array(misses).T))}")
        scores = SCORER.score_all(references, faces.probes)
        at_threshold, lower = (
            false_matches(scores >= limit, np.array(owners), faces.owners)
            for limit in (THRESHOLD, THRESHOLD - MARGIN)
        )
        print(f"    FMR {counted(at_threshold)}; {lower.value:.1e} at {MARGIN} less")


def false_matches(accepted: np.ndarray, row_owners: np.ndarray, column_owners: np.ndarray):
    impostor = row_owners[:, None] != column_owners
    people = max(row_owners.max(), column_owners.max()) + 1

    def by_person(cells: np.ndarray) -> np.ndarray:
        as_owner = np.bincount(row_owners, cells.sum(axis=1), people)
        return as_owner + np.bincount(column_owners, cells.sum(axis=0), people)

    everyone = len(np.union1d(row_owners, column_owners))
    pairs = math.comb(everyone, 2) - math.comb(everyone - len(np.unique(row_owners)), 2)
    return rate(by_person(accepted & impostor), by_person(impostor), pairs=pairs)

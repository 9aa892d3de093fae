"""Whether cross-fades that join a template get another person in."""

from functools import reduce

import cv2
import numpy as np

from benchmarks.accuracy.faces import SCORER, THRESHOLD, Faces
from faceauth.matching.engine import Engine
from faceauth.matching.templates import Reference

PEOPLE = 100
SHARES = (0.3, 0.4, 0.5, 0.6, 0.7)
REPEATS = 20


def report(engine: Engine, faces: Faces) -> None:
    """The other person is a random one, or the one in the set who looks most like the owner.

    The strongest fade that still matches is added again and again, or learned as if it had passed a
    liveness check. The other person then tries their other photos.
    """
    people = [rows for rows in faces.shuffled(0) if len(rows) > 1]
    references = [faces.enrol(rows[:1]) for rows in people]
    likeness = SCORER.score_all(references, faces.probes[[rows[0] for rows in people]])
    np.fill_diagonal(likeness, -1)
    choices = {"anyone": np.roll(np.arange(len(people)), 1), "look-alike": likeness.argmax(axis=1)}
    for label, others in choices.items():
        tried = np.zeros(4, int)
        for rows, reference, other in zip(people[:PEOPLE], references, others, strict=False):
            own, theirs = (faces.crops[each[0]] for each in (rows, people[other]))
            fades = engine.matcher.embed(
                [cv2.addWeighted(own, 1 - s, theirs, s, 0) for s in SHARES]
            )
            taken = [fade for fade in fades if SCORER.learn(reference, fade, THRESHOLD)]
            repeated = taken[-1:] * REPEATS
            added = reference.adding(repeated) if taken else reference
            learned = reduce(Reference.learning, repeated, reference)
            accepted = SCORER.score_all(
                [reference, added, learned], faces.probes[people[other][1:]]
            )
            tried += [*(accepted >= THRESHOLD).sum(axis=1), accepted.shape[1]]
        print(
            f"  cross-fades towards {label}: of {tried[3]}, {tried[0]} accepted before, "
            f"{tried[1]} once added, {tried[2]} once learned"
        )

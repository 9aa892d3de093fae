"""How a threshold is applied. Each pack brings its own. Imports nothing heavy."""

import math
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from faceauth.matching.protocol import Vector

Scores = TypeVar("Scores", float, "Vector")

# Two photos this far under the threshold are taken for different people, not for a poor photo.
SAME_PERSON_SLACK = 0.14
RISE_PER_TENFOLD_GALLERY = 0.03
RUNNER_UP_MARGIN = 0.05
# The most that later photos and learning can add to the score against the first enrolment.
MAX_REFINEMENT_GAIN = 0.08
# A refined template gives a stranger a second chance, so it must do a little better to count.
REFINEMENT_HANDICAP = 0.01


def gallery_threshold(threshold: float, people: int) -> float:
    """Every person in a gallery is one more chance of a false match."""
    return threshold + RISE_PER_TENFOLD_GALLERY * math.log10(max(people, 1))


def score_to_stand_out(runner_up: Scores) -> Scores:
    """`identify` names nobody who scores less than this."""
    return runner_up + RUNNER_UP_MARGIN

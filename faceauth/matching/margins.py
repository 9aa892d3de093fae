"""How a threshold is applied. Each pack brings its own. Imports nothing heavy."""

import math
from typing import TYPE_CHECKING, NamedTuple, TypeVar

if TYPE_CHECKING:
    from faceauth.matching.protocol import Vector

Scores = TypeVar("Scores", float, "Vector")

# Two photos this far under the threshold are taken for different people, not for a poor photo.
SAME_PERSON_SLACK = 0.14
RUNNER_UP_MARGIN = 0.05
# The most that later photos can add to the score against the first enrolment.
MAX_ADDED_GAIN = 0.04
# The same for presentations, which have passed a liveness check as well.
MAX_LEARNED_GAIN = 0.07


class GalleryRule(NamedTuple):
    """Every person in a gallery is one more chance of a false match, so its threshold rises.

    Each rise is for a tenfold of people: up to `SMALL_GALLERY`, and beyond it.
    """

    rise: float
    steeper_rise: float

    def threshold(self, for_one: float, people: int) -> float:
        tenfolds = math.log10(max(people, 1))
        beyond = max(tenfolds - math.log10(SMALL_GALLERY), 0)
        return for_one + self.rise * (tenfolds - beyond) + self.steeper_rise * beyond


SMALL_GALLERY = 400
COSINE_RULE = GalleryRule(0.03, 0.03)
NORMALISED_RULE = GalleryRule(0.02, 0.04)


def score_to_stand_out(runner_up: Scores) -> Scores:
    """`identify` names nobody who scores less than this."""
    return runner_up + RUNNER_UP_MARGIN

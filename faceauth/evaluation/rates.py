"""Error rates, with 95% intervals that allow for the same people being tried again and again."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

# With fewer errors than this, their spread over people says nothing.
FEW_ERRORS = 10


@dataclass(frozen=True, slots=True)
class Rate:
    value: float
    low: float
    high: float
    count: int
    trials: int

    @property
    def complement(self) -> "Rate":
        return Rate(
            1 - self.value, 1 - self.high, 1 - self.low, self.trials - self.count, self.trials
        )

    def __str__(self) -> str:
        return f"{percent(self.value)} ({percent(self.low)} to {percent(self.high)})"


def percent(share: float) -> str:
    return f"{share:.1e}" if 0 < share < 0.001 else f"{share:.2%}"


def rate(errors: NDArray[Any], trials: NDArray[Any], *, pairs: int | None = None) -> Rate | None:
    """From each person's counts. With `pairs` of people, each trial is counted under both of them.

    The interval is Clopper and Pearson's, on the number of independent trials that would vary as
    much as these people's counts do. With few errors, that is the number of people or of pairs.
    """
    shared = 1 if pairs is None else 2
    total, wrong = trials.sum() / shared, errors.sum() / shared
    if not total:
        return None
    value, people = wrong / total, np.count_nonzero(trials)
    variance = (
        np.square(errors - value * trials).sum() / total**2 * people / max(people - shared, 1)
    )
    independent = min(total, value * (1 - value) / variance) if variance > 1e-30 else total
    if min(wrong, total - wrong) < FEW_ERRORS or people < FEW_ERRORS:
        independent = min(independent, people if pairs is None else pairs)
    seen, unseen = value * independent, (1 - value) * independent
    low = betaincinv(seen, unseen + 1, 0.025) if seen else 0
    high = betaincinv(seen + 1, unseen, 0.975) if unseen else 1
    return Rate(float(value), float(low), float(high), round(wrong), round(total))

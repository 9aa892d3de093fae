"""Learns whether a small network is quicker on several threads or on one.

Threads shorten its time on idle cores that are close together. They can lengthen it on others,
and neither an app's load nor the place of a virtual machine's cores stays the same for long.
"""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import TypeVar

Answer = TypeVar("Answer")

# Of so many runs, the last few go the slower way. There are two, since the first finds cold caches.
PERIOD = 32
TRIALS = 2


class ThreadingChoice:
    """For inputs of one size. Both ways give the same answer, so only the time depends on it."""

    def __init__(self) -> None:
        self._runs = 0
        self._threaded_seconds = deque([0.0], maxlen=TRIALS)
        self._single_seconds = deque([math.inf], maxlen=TRIALS)
        self._prefers_single = False

    def run(self, threaded: Callable[[], Answer], single: Callable[[], Answer]) -> Answer:
        is_trial = self._runs % PERIOD >= PERIOD - TRIALS
        self._runs += 1
        if not is_trial:
            self._prefers_single = min(self._single_seconds) < min(self._threaded_seconds)
        if self._prefers_single != is_trial:
            return _timed(single, self._single_seconds)
        return _timed(threaded, self._threaded_seconds)


def _timed(work: Callable[[], Answer], seconds: deque[float]) -> Answer:
    start = time.perf_counter()
    answer = work()
    seconds.append(time.perf_counter() - start)
    return answer

"""A small network runs on one thread or several, whichever is quicker, with the same answers."""

from collections import Counter
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from faceauth.inference import threading_choice
from faceauth.inference.networks import Runtime, open_detector, open_landmarks
from faceauth.inference.threading_choice import PERIOD, TRIALS, ThreadingChoice
from support import assets


class Machine:
    """Its clock moves only by what each way costs."""

    def __init__(self, monkeypatch):
        self.now = 0
        self.choice = ThreadingChoice()
        monkeypatch.setattr(
            threading_choice, "time", SimpleNamespace(perf_counter=lambda: self.now)
        )

    def runs(self, count, *, threaded, single):
        def way(name, seconds):
            def work():
                self.now += seconds
                return name

            return work

        ways = (way("threaded", threaded), way("single", single))
        return Counter(self.choice.run(*ways) for _ in range(count))


def test_a_short_command_never_opens_a_second_session(monkeypatch):
    assert Machine(monkeypatch).runs(PERIOD - TRIALS, threaded=9, single=1)["single"] == 0


def test_it_follows_the_machine_both_ways(monkeypatch):
    machine = Machine(monkeypatch)
    for threaded, slower in ((1, "single"), (4, "threaded"), (1, "single")):
        machine.runs(PERIOD, threaded=threaded, single=2)
        assert machine.runs(PERIOD, threaded=threaded, single=2)[slower] == TRIALS


def test_one_slow_run_changes_nothing(monkeypatch):
    machine = Machine(monkeypatch)
    machine.runs(PERIOD + 3, threaded=1, single=2)
    machine.runs(1, threaded=50, single=2)
    assert machine.runs(5, threaded=1, single=2) == {"threaded": 5}


@pytest.mark.parametrize("open_network", [open_detector, open_landmarks])
def test_both_ways_give_the_same_answer(open_network):
    network = open_network(Runtime(assets.model_dir(), assets.CACHE / "graphs", threads=2))
    pixels = cv2.resize(cv2.imread(str(assets.portrait())), (192, 192))[None]
    first = network.run(pixels)[0]
    assert all(np.array_equal(network.run(pixels)[0], first) for _ in range(PERIOD))

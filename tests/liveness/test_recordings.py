"""A recording is tracked on a second thread, which must change nothing but the time."""

import threading

import numpy as np
import pytest

from faceauth import ImageError
from faceauth.liveness import examiner
from faceauth.vision.budget import decoding_within
from faceauth.vision.track import Tracker
from support.helpers import STEPS, jpeg, python
from support.puppet import puppet


@pytest.fixture(autouse=True)
def two_threads(monkeypatch, fixed):
    monkeypatch.setenv("FACEAUTH_PASSIVE_LIVENESS", "false")
    monkeypatch.setenv("FACEAUTH_THREADS", "2")


def answer(auth, frames):
    return auth.verify("alice", frames, challenge=auth.challenge("alice"))


def in_one_array(frames):
    """As `VideoCapture.read(image)` gives them."""
    reused = np.empty_like(frames[0])
    for frame in frames:
        reused[:] = frame
        yield reused


def test_one_thread_and_two_give_the_same_score(auth, reopen):
    frames = puppet("alice").perform(STEPS)
    together = answer(auth, frames)
    assert together
    assert answer(reopen(threads=1), frames).score == together.score


def test_a_source_may_refill_one_array(auth):
    frames = puppet("alice").perform(STEPS)
    assert answer(auth, in_one_array(frames)).score == answer(auth, frames).score
    live = auth.authenticate("alice", frames)
    assert live
    assert auth.authenticate("alice", in_one_array(frames)).score == live.score


def test_frames_are_drawn_on_the_callers_thread_and_few_wait(auth, monkeypatch):
    still = puppet("alice").still
    tracked = []
    drawn = []
    see = Tracker.see_decoded
    monkeypatch.setattr(Tracker, "see_decoded", lambda *given: tracked.append(1) or see(*given))
    monkeypatch.setattr(examiner, "MAX_WAITING_BYTES", 3 * still.nbytes)

    def frames():
        for number in range(30):
            drawn.append((threading.current_thread(), number - len(tracked)))
            yield still

    assert auth.verify("alice", frames())
    assert {thread for thread, _ in drawn} == {threading.current_thread()}
    assert max(waiting for _, waiting in drawn) <= 3


def test_a_bad_frame_is_named_and_leaves_no_thread(auth):
    good = [jpeg(puppet("alice").still)] * 20
    with pytest.raises(ImageError, match="header is damaged"):
        auth.verify("alice", [*good, b"no picture", *good])
    with pytest.raises(ImageError, match="larger than the limit"), decoding_within(10**5):
        auth.verify("alice", good)
    assert "faceauth-worker" not in {thread.name for thread in threading.enumerate()}


def test_an_apps_own_thread_goes_on_after_its_main_thread_has_ended(auth):
    script = """
import threading
import faceauth
from support.puppet import puppet

auth = faceauth.FaceAuth()
still = puppet("alice").still
auth.load_models()

def door():
    threading.main_thread().join()
    print(bool(auth.verify("alice", [still] * 5)), all(auth.verify_many([("alice", still)] * 3)))

threading.Thread(target=door).start()
"""
    assert python(script).split() == ["True", "True"]

"""Threads and processes on one home, and the limits on guessing."""

import multiprocessing
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

from faceauth import FaceAuth, Reason
from faceauth.decisions.settlement import Settler
from faceauth.liveness.examiner import Examiner
from faceauth.matching.index import TemplateIndex
from faceauth.privacy import throttle
from support.helpers import Clock, enrol, photos, probe, python, scene

NAMES = ("alice", "bob", "carol")


def decide(job):
    name, photo = job
    with FaceAuth(clock=Clock("2027-01-10 09:00")) as auth:
        return auth.verify(name, photo)


def in_processes(jobs):
    with ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(decide, jobs))


def fail(auth, clock, times, device=None):
    for _ in range(times):
        clock.advance(seconds=30)
        assert auth.verify("alice", probe("bob"), device=device).reason is Reason.NO_MATCH


def test_threads_and_processes_give_the_serial_results(auth):
    enrol(auth, "bob"), enrol(auth, "carol")
    jobs = [(name, photo) for name in NAMES for photo in photos(name)] * 2
    serial = [auth.verify(*job) for job in jobs]
    before = auth.audit.last_seq
    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(lambda job: auth.verify(*job), jobs)) == serial
        assert list(pool.map(lambda job: auth.identify(job[1]).subject_id, jobs)) == [
            name for name, _ in jobs
        ]
    assert in_processes(jobs) == serial
    assert auth.audit.verify().entries == before + 3 * len(jobs)


def test_parallel_guesses_get_no_more_than_serial_ones(auth):
    enrol(auth, "carol")
    with ThreadPoolExecutor(16) as pool:
        in_threads = list(pool.map(lambda _: auth.verify("alice", probe("bob")), range(30)))
    for results in (in_threads, in_processes([("carol", probe("bob"))] * 30)):
        assert Counter(each.reason for each in results) == {"no_match": 5, "throttled": 25}


@pytest.mark.parametrize("change", ["erase", "withdraw", "suspend"])
@pytest.mark.parametrize("decision", ["verify", "identify"])
def test_nothing_races_past_a_change_made_while_matching(
    auth, reopen, monkeypatch, change, decision
):
    admin, settle = reopen(), Settler.settle

    def interrupted(self, attempt):
        getattr(admin, change)("alice")
        return settle(self, attempt)

    monkeypatch.setattr(Settler, "settle", interrupted)
    result = (
        auth.verify("alice", probe("alice"))
        if decision == "verify"
        else auth.identify(probe("alice"))
    )
    assert (result.accepted, result.subject_id, result.score) == (False, None, None)


def test_an_erasure_elsewhere_empties_even_an_idle_gallery(auth):
    assert auth.identify(probe("alice"))
    python("import faceauth; faceauth.FaceAuth().erase('alice')")
    for _ in range(200):
        if not len(auth._deployment.gallery._index._gallery):
            break
        time.sleep(0.05)
    (segment,) = auth._deployment.gallery._index._gallery._segments
    assert (segment.high[0].any(), segment.low[:9].any()) == (False, False)
    assert not auth.identify(probe("alice"))
    assert not auth.verify("alice", probe("alice"))


def test_each_attempt_after_five_failures_waits_across_restarts(auth, reopen, clock):
    fail(auth, clock, 5)
    clock.advance(seconds=29)
    waiting = reopen().verify("alice", probe("alice"), device="another door")
    assert (waiting.reason, waiting.retry_after, waiting.score) == (Reason.THROTTLED, 1, None)
    assert auth.identify(probe("alice")).reason is Reason.THROTTLED
    fail(auth, clock, 1)
    assert auth.verify("alice", probe("alice")).retry_after == 30
    clock.advance(seconds=30)
    assert auth.verify("alice", probe("alice"))
    assert auth.verify("alice", probe("bob")).reason is Reason.NO_MATCH


def test_only_comparisons_count(auth, clock):
    fail(auth, clock, 4)
    for _ in range(6):
        assert auth.verify("alice", scene(size=(64, 64))).reason is Reason.NO_FACE
    assert auth.verify("alice", probe("alice"))


def test_fifty_failures_lock_one_device_until_an_admin_unlocks(auth, clock):
    fail(auth, clock, 50, "lobby")
    clock.advance(days=1)
    assert auth.verify("alice", probe("alice"), device="garage")
    assert auth.verify("alice", probe("alice"), device="lobby").reason is Reason.LOCKED
    assert auth.identify(probe("alice"), device="lobby").reason is Reason.LOCKED
    assert [each.subject_id for each in auth.people(["locked"])] == ["alice"]
    assert auth.person("alice").concerns == ("often_refused", "locked")
    auth.unlock("alice")
    assert auth.verify("alice", probe("alice"), device="lobby")


def test_a_clock_set_back_does_not_lengthen_the_wait(auth, clock):
    fail(auth, clock, 5)
    clock.advance(days=-9)
    assert auth.verify("alice", probe("alice")).retry_after == 30
    clock.advance(seconds=30)
    assert auth.verify("alice", probe("alice"))


def test_attempts_that_die_count_as_failures(auth, monkeypatch):
    def die(*_, **__):
        raise SystemExit

    monkeypatch.setattr(throttle, "LEASE_SECONDS", 0.2)
    with monkeypatch.context() as patch:
        patch.setattr(Examiner, "still", die)
        for _ in range(5):
            with pytest.raises(SystemExit):
                auth.verify("alice", probe("bob"))
    assert auth.verify("alice", probe("alice")).reason is Reason.THROTTLED


def test_identify_is_rate_limited_by_misses_and_never_disabled(auth, clock):
    assert all(auth.identify(probe("alice")) for _ in range(65))
    assert Counter(auth.identify(probe("bob")).reason for _ in range(65)) == {
        "no_match": 60,
        "throttled": 5,
    }
    assert auth.identify(probe("alice")).retry_after == 1
    assert auth.identify(probe("alice"), device="garage")
    clock.advance(seconds=1)
    assert auth.identify(probe("alice"))


def test_a_door_does_not_wait_while_the_gallery_opens(auth, monkeypatch):
    auth.grant_consent("alice", "signed", ["verify", "identify"])
    opening = threading.Event()
    decided = threading.Event()
    put = TemplateIndex.put

    def slowly(index, templates):
        opening.set()
        assert decided.wait(30), "the verification waited for the gallery"
        put(index, templates)

    monkeypatch.setattr(TemplateIndex, "put", slowly)
    with ThreadPoolExecutor(1) as pool:
        found = pool.submit(auth.identify, probe("alice"))
        assert opening.wait(30)
        assert auth.verify("alice", probe("alice"))
        decided.set()
        assert found.result().subject_id == "alice"

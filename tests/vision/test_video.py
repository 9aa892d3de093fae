"""Clips: tracking, the best frames, and enrolment."""

import gc
import tracemalloc
from itertools import cycle, islice

import cv2
import numpy as np
import pytest

from faceauth import ConsentError, EnrollmentError, ImageError, Reason
from faceauth.vision.track import Pose, Tracker
from support.helpers import probe, scene, write_video
from support.puppet import puppet


@pytest.fixture
def tracker(auth):
    return Tracker(
        auth._services.faces.loader.current().examiner.engine.detector,
        auth._services.faces.loader.current().examiner.landmarker,
    )


def test_a_track_follows_a_moving_face_and_ends_at_a_jump_or_a_gap(tracker):
    def at(name, left):
        return tracker.see(scene((probe(name), 260, left, 100)))

    assert {at("alice", left).track for left in range(20, 400, 20)} == {1}
    assert not at("alice", 380).is_abrupt
    assert at("bob", 380).is_abrupt
    assert at("bob", 20).track == 2
    assert {tracker.see(scene()).reason for _ in range(6)} == {Reason.NO_FACE}
    assert at("bob", 20).track == 3


def test_frames_are_sorted_into_five_poses(tracker):
    def pose(frames):
        return [tracker.see(frame) for frame in frames][-1].pose

    alice = puppet("alice")
    assert pose([alice.still]) is Pose.FRONT
    assert pose([alice.frame("turn_left", 1)] * 3) is Pose.RIGHT
    assert pose([alice.frame("turn_right", 1)] * 3) is Pose.LEFT
    assert pose([alice.frame("nod", 1)] * 3) is Pose.DOWN
    assert pose([alice.frame("nod", -1)] * 3) is Pose.UP


def test_a_clip_is_one_attempt_on_its_best_frames(auth):
    sharp = puppet("alice").still
    frames = [cv2.GaussianBlur(sharp, (0, 0), 5)] * 20 + [sharp] * 3 + [scene()] * 3
    before = auth.audit.last_seq
    result = auth.verify("alice", frames)
    # A followed face starts from other rough points than a still's. Blurred frames score 0.15 less.
    assert (result.score, result.liveness) == (
        pytest.approx(auth.verify("alice", sharp).score, abs=0.015),
        None,
    )
    assert auth.audit.last_seq == before + 2
    assert auth.identify(iter(frames)).subject_id == "alice"


@pytest.mark.parametrize("names", [("alice", "bob"), ("bob", "alice"), ("bob",) * 9 + ("alice",)])
def test_a_list_of_faces_is_not_a_way_to_try_several(auth, names):
    result = auth.verify("alice", [probe(name) for name in names])
    assert (result.reason, result.score) == (Reason.MULTIPLE_FACES, None)


def test_enrolling_from_a_file_picks_varied_frames(auth, tmp_path):
    path = write_video(
        tmp_path / "출입 clip.MP4", puppet("carol").perform(["turn_left", "turn_right"])
    )
    with pytest.raises(ConsentError):
        auth.enroll_video("carol", path)
    auth.grant_consent("carol", "signed")
    enrolment = auth.enroll("carol", path)
    assert enrolment.photo_count >= 3
    assert min(each.score for each in enrolment.photos) < 0.95
    assert auth.verify("carol", probe("carol"))
    assert auth.verify("carol", path)


def test_a_clip_of_two_people_is_not_enrolled(auth):
    auth.grant_consent("carol", "signed")
    with pytest.raises(EnrollmentError, match="multiple_faces"):
        auth.enroll_video("carol", [puppet("carol").still] * 20 + [puppet("bob").still] * 2)


def test_bad_clips_name_their_cause(auth, tmp_path):
    (tmp_path / "text.mp4").write_text("not a video")
    long = write_video(tmp_path / "long.mp4", [np.zeros((16, 16, 3), np.uint8)] * 3601)
    endless = cycle([np.zeros((16, 16, 3), np.uint8)])
    causes = [
        (tmp_path / "text.mp4", "not a video"),
        ("gone.mp4", "cannot be read"),
        ([], "no frames"),
        (long, "3600"),
        (endless, "3600"),
    ]
    for clip, cause in causes:
        with pytest.raises(ImageError, match=cause):
            auth.verify("alice", clip)


def test_memory_does_not_grow_with_the_clip(auth):
    sizes = []

    def frames():
        for index, frame in enumerate(
            islice(cycle(puppet("alice").perform(["smile", "turn_left"])), 441)
        ):
            if index in (110, 440):
                gc.collect()
                sizes.append(tracemalloc.get_traced_memory()[0])
            yield frame.copy()

    tracemalloc.start()
    try:
        assert auth.verify("alice", frames())
    finally:
        tracemalloc.stop()
    assert sizes[1] - sizes[0] < 200_000

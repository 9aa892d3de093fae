"""Finding the one face that an image presents."""

import cv2
import numpy as np
import pytest
from PIL import Image

from faceauth import Flaw, Reason, hazmat
from faceauth.vision.quality import Quality
from support import assets
from support.helpers import encoded, photos, probe, scene


def test_a_face_that_fills_the_frame(auth):
    tight = cv2.imread(str(probe("alice")))[28:106, 8:84]
    assert auth.verify("alice", cv2.resize(tight, None, fx=8, fy=8, interpolation=cv2.INTER_CUBIC))


@pytest.mark.parametrize(
    ("size", "height"),
    [((640, 480), 90), ((1920, 1080), 112), ((4000, 3000), 130), ((8000, 6000), 180)],
)
def test_a_small_face_in_a_large_frame(auth, size, height):
    frame = scene((probe("alice"), height, size[0] // 2, size[1] // 3), size=size)
    assert auth.verify("alice", frame)
    assert auth.verify("alice", encoded(Image.fromarray(frame), "JPEG", quality=92))


@pytest.mark.parametrize("angle", [-30, 25])
def test_a_tilted_head(auth, angle):
    assert auth.verify(
        "alice",
        Image.fromarray(scene((probe("alice"), 260, 210, 110))).rotate(angle, Image.BICUBIC),
    )


NO_FACE = {
    "black": np.zeros((480, 640, 3), np.uint8),
    "noise": np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8),
    "one pixel": np.zeros((1, 1, 3), np.uint8),
    "a sliver": np.full((2, 5000, 3), 99, np.uint8),
}


@pytest.mark.parametrize("name", NO_FACE)
def test_no_face_is_never_a_match(auth, name):
    image = NO_FACE[name]
    for result in (auth.verify("alice", image), auth.identify(image), hazmat.compare(image, image)):
        assert (result.accepted, result.reason, result.score) == (False, Reason.NO_FACE, None)


@pytest.mark.parametrize("heights", [(240, 240), (240, 205), (205, 240), (100, 90)])
def test_two_faces_of_comparable_size_are_ambiguous(auth, heights):
    frame = scene((probe("alice"), heights[0], 60, 100), (probe("bob"), heights[1], 360, 100))
    assert auth.verify("alice", frame).reason is Reason.MULTIPLE_FACES


def test_a_group_photo_is_ambiguous(auth):
    assert auth.identify(assets.group_photo()).reason is Reason.MULTIPLE_FACES


@pytest.mark.parametrize("height", [300, 480])
def test_a_small_bystander_neither_blocks_nor_satisfies(auth, height):
    assert auth.verify(
        "alice", scene((probe("alice"), height, 20, 0), (probe("bob"), 130, 480, 60))
    )
    behind = scene((probe("bob"), height, 20, 0), (probe("alice"), 130, 480, 60))
    assert auth.verify("alice", behind).reason is Reason.NO_MATCH
    assert auth.identify(behind).subject_id is None


SPOILT = {
    Flaw.TOO_SMALL: lambda image: cv2.resize(
        image, None, fx=0.17, fy=0.17, interpolation=cv2.INTER_AREA
    ),
    Flaw.TOO_DARK: lambda image: image // 6,
    Flaw.TOO_BRIGHT: lambda image: cv2.convertScaleAbs(image, alpha=1, beta=150),
    Flaw.WASHED_OUT: lambda image: image // 6 + 110,
    Flaw.BLURRED: lambda image: cv2.GaussianBlur(image, (0, 0), 9),
}


@pytest.mark.parametrize("flaw", SPOILT)
def test_the_quality_gate_says_what_to_fix(auth, flaw):
    result = auth.verify("alice", SPOILT[flaw](scene((probe("alice"), 280, 200, 100))))
    assert (result.reason, result.flaw, result.score) == (Reason.LOW_QUALITY, flaw, None)
    assert result.hint.endswith(".")


@pytest.mark.parametrize(
    ("change", "flaw"),
    [
        ({}, None),
        ({"yaw": -0.5}, Flaw.TURNED),
        ({"pitch": 0.95}, Flaw.TURNED),
        ({"in_frame": False}, Flaw.CUT_OFF),
        ({"confidence": 0.65}, Flaw.UNCLEAR),
        ({"brightness": 25}, None),
        ({"brightness": 25, "contrast": 5}, Flaw.TOO_DARK),
        ({"contrast": 5}, Flaw.WASHED_OUT),
        ({"doubt": 5}, Flaw.UNCLEAR),
        ({"eye_span": 0.4}, Flaw.TURNED),
        ({"sharpness": float("nan")}, Flaw.BLURRED),
    ],
)
def test_pose_and_doubt_are_gated(change, flaw):
    sound = {
        "size": 99,
        "in_frame": True,
        "confidence": 0.9,
        "brightness": 99,
        "contrast": 30,
        "sharpness": 1,
        "yaw": 0,
        "pitch": 0.55,
        "steadiness": 2,
        "repetition": 0,
        "glare": 0,
        "flatness": 0,
        "eye_span": 1,
        "doubt": -9,
    }
    assert Quality(**sound | change).flaw is flaw


def test_compare_explains_a_near_miss(monkeypatch):
    first, second = photos("alice")[:2]
    score = hazmat.compare(first, second).score
    assert not hazmat.compare(first, probe("bob")).near_miss
    monkeypatch.setenv("FACEAUTH_THRESHOLD", str(score + 0.03))
    found = hazmat.compare(first, second)
    assert (bool(found), found.near_miss) == (False, True)
    assert "near miss" in found.explanation


def test_no_two_orl_people_match_and_most_photos_match_their_own():
    people = {
        name: np.stack([hazmat.embed(each) for each in own])
        for name, own in assets.orl_people().items()
    }
    vectors, owners = (
        np.concatenate(list(people.values())),
        np.repeat(list(people), list(map(len, people.values()))),
    )
    scores, same = vectors @ vectors.T, owners[:, None] == owners
    assert scores[~same].max() < 0.5
    assert (scores[same] >= 0.57).mean() > 0.95

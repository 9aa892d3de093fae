"""Photos, waved and animated, against the product as it ships: no stand-in is switched on here."""

import random
import re
from pathlib import Path

import cv2
import numpy as np
import pytest

import faceauth
from faceauth import Reason, Step
from faceauth.liveness import turns
from faceauth.liveness.novelty import Pair, novelty
from faceauth.liveness.response import Response
from faceauth.vocabulary import TURNS
from support import animations, attacks
from support.gestures import gestures_in
from support.helpers import STEPS, photos, scene
from support.puppet import puppet

FLICKER = "puppet, flicker"


@pytest.fixture(autouse=True)
def no_passive(monkeypatch):
    monkeypatch.setenv("FACEAUTH_PASSIVE_LIVENESS", "false")


def test_a_puppet_that_does_every_step_is_a_spoof(auth):
    challenge = auth.challenge("alice")
    result = auth.verify("alice", puppet("alice").perform(challenge.steps), challenge=challenge)
    assert result.reason is Reason.SPOOF
    assert result.liveness.failure == "animated"


def test_a_puppet_cannot_keep_trying_at_a_camera(auth):
    prompts = []
    result = auth.authenticate("alice", puppet("alice").obey(prompts), prompts.append)
    assert result.liveness.failure == "animated"
    assert {each.done for each in prompts} == {0}


def test_a_turn_too_quick_to_compare_is_refused_without_being_called_animated(examiner):
    """Noise stands for new pixels that only one of the turned views shows."""
    alice = puppet("alice")
    amounts = (0, 0, 0, 0.1, 0.3, 0.5, 1, 0.5, 0.3, 0, 0)
    frames = [alice.frame(str(Step.TURN_LEFT), amount) for amount in amounts]
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 40, (480, 640)), (0, 0), 4)

    def failure(frames):
        response = Response(TURNS[:1], mirrored=None)
        return examiner.clip(frames, response, with_passive=False).liveness.failure

    assert failure(frames) == "animated"
    frames[6] = (frames[6] + grain[..., None] * 6).clip(0, 255).astype(np.uint8)
    assert failure(frames) == "turn_unproven"


def test_a_puppet_cannot_enrol(auth):
    auth.grant_consent("carol", "signed")
    frames = puppet("carol").perform([*TURNS, *TURNS])
    with pytest.raises(faceauth.EnrollmentError, match="spoof"):
        auth.enroll_video("carol", frames, challenge=True)


def test_a_flickering_warp_seldom_proves_a_turn(examiner):
    """Its bands of light line up in two pairs of frames by chance, in about one turn of ten."""

    def proves(seed):
        generator = np.random.default_rng(seed)
        frames = animations.animate(FLICKER, puppet("alice"), TURNS[:1], generator)
        response = Response(TURNS[:1], mirrored=None)
        examiner.clip(frames, response, with_passive=False)
        return response.passed

    assert sum(map(proves, range(7))) <= 1


@pytest.mark.parametrize("kind", [kind for kind in animations.KINDS if kind != FLICKER])
def test_no_warp_of_a_photo_proves_a_turn(examiner, kind):
    frames = animations.animate(kind, puppet("alice"), TURNS[:1], np.random.default_rng(0))
    response = Response(TURNS[:1], mirrored=None)
    examiner.clip(frames, response, with_passive=False)
    assert response.done == 0
    # On this grey portrait, the mesh holds to the photo behind a pasted face.
    assert response.fell_short or kind == "face alone, pasted", "the attack must move the mesh"


@pytest.mark.parametrize("name", ["alice", "bob", "carol"])
def test_another_photo_of_a_face_is_new_and_noise_is_not(examiner, name):
    def meshes(photo, seed):
        frames = animations.noisy([scene((photo, 300, 200, 90))] * 2, np.random.default_rng(seed))
        return [each.mesh for each in examiner.sightings(frames)]

    resting = meshes(photos(name)[0], 0)
    same = meshes(photos(name)[0], 1)
    other = meshes(photos(name)[5], 1)
    of_a_warp = turns.WARP_NOVELTY * turns.AMPLE_TURN
    assert novelty(*map(Pair, resting, same)) < of_a_warp / 2
    assert novelty(*map(Pair, resting, other)) > of_a_warp * 2


@pytest.mark.parametrize("kind", attacks.KINDS)
def test_a_waved_photo_shows_no_turn_smile_or_open_mouth(examiner, kind):
    prints = [scene((photo, 150, 64, 50), size=(250, 250)) for photo in photos("alice")[:2]]
    found = gestures_in(examiner, attacks.attack(kind, prints, 0.48, random.Random(0)))
    steps = {step for *_, step in found} - {Step.BLINK}
    assert len(steps) <= (kind == "swapped")


def test_a_slide_show_of_the_right_poses_is_no_movement(auth, fixed):
    alice = puppet("alice")
    slides = []
    for step in STEPS:
        slides += [alice.still] * 6 + [alice.frame(str(step), 1)] * 6
    result = auth.verify("alice", slides, challenge=auth.challenge("alice"))
    assert result.liveness.steps_done == 0


def test_the_product_cannot_reach_the_stand_in():
    for source in Path(faceauth.__file__).parent.rglob("*.py"):
        assert not re.search(r"(?m)^\s*(from|import) (support|tests)\b", source.read_text()), source
    for source in Path(turns.__file__).parent.glob("*.py"):
        assert not re.search(r"environ|getenv|settings", source.read_text()), source

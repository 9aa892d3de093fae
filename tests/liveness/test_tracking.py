"""The tracker saves detections on a calm face, and misses nothing by it."""

import numpy as np
import pytest

from faceauth import Reason
from faceauth.vision.track import MAX_UNDETECTED
from support.helpers import photos, scene

PHASES = range(3, 4 + MAX_UNDETECTED)


def alone(name):
    return scene((photos(name)[0], 200, 100, 90))


def test_a_calm_face_is_followed_between_detections(examiner):
    frames = [np.roll(alone("alice"), 3 * number, axis=1) for number in range(11)]
    seen = list(examiner.sightings(frames))
    assert sum(each.is_detected for each in seen) == 5
    assert {each.track for each in seen} == {1}
    moved = seen[-2].face.centre - seen[1].face.centre
    assert not seen[-2].is_detected
    assert moved == pytest.approx(24, abs=6)


@pytest.mark.parametrize("before", PHASES)
def test_a_cut_is_detected_in_its_own_frame(examiner, before):
    *_, cut = examiner.sightings([alone("alice")] * before + [alone("bob")])
    assert cut.is_detected
    assert cut.is_abrupt


@pytest.mark.parametrize("before", PHASES)
def test_a_second_face_is_seen_at_the_next_detection_and_from_then_on(examiner, before):
    both = scene((photos("alice")[0], 200, 100, 90), (photos("bob")[0], 200, 400, 90))
    seen = list(examiner.sightings([alone("alice")] * before + [both] * 6))
    assert {each.reason for each in seen[before + MAX_UNDETECTED :]} == {Reason.MULTIPLE_FACES}

"""How the heads, the mesh's cues and the resting face come to a label."""

from dataclasses import astuple, replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, strategies as st

from faceauth.expressions.analyst import Analyst
from faceauth.expressions.heads import Heads
from faceauth.expressions.labels import LABELS, by_label, label_of, named
from faceauth.expressions.movements import TYPICAL, Proportions, change_of, movements
from faceauth.expressions.readings import Follower, frontality, probabilities_of, still_logits
from faceauth.inference.networks import Runtime
from faceauth.matching.engine import Engine
from support import assets


@cache
def analyst():
    return Analyst(Engine(Runtime(assets.model_dir(), assets.CACHE / "graphs")))


@cache
def smiling_portrait():
    return analyst().read(assets.portrait())


def face(**logits):
    """A typical, frontal face, which the network finds neutral unless told otherwise."""
    logits = by_label(**{"neutral": 3} | logits)
    return replace(
        smiling_portrait(),
        logits=logits,
        probabilities=probabilities_of(logits),
        expressiveness=0,
        could_be_rest=True,
        proportions=TYPICAL,
        yaw=0,
        pitch=0,
    )


def moved(**changes):
    return TYPICAL._replace(**{name: getattr(TYPICAL, name) + by for name, by in changes.items()})


def shifted(reading, label, size):
    """With its features moved the way that the label's own go."""
    heads = Heads.shipped()
    direction = heads.change[:-1, LABELS.index(label)]
    direction = direction / np.sqrt(np.mean(direction**2))
    return replace(reading, features=reading.features + size * direction * heads.spread)


def label(reading):
    return label_of(named(reading.probabilities))


@pytest.mark.parametrize(
    ("changes", "movement"),
    [
        ({"brow_height": -0.04}, "brows_lowered"),
        ({"brow_height": 0.08}, "brows_raised"),
        ({"eye_opening": 0.03}, "eyes_widened"),
        ({"nose_length": -0.08}, "nose_wrinkled"),
        ({"mouth_width": 0.13}, "lips_stretched"),
        ({"lip_gap": 0.2}, "lips_parted"),
    ],
)
def test_a_movement_is_reported_and_claims_no_feeling(changes, movement):
    reading = replace(face(), proportions=moved(**changes)).against(face())
    assert getattr(reading.movements, movement) > 0.99
    assert sum(astuple(reading.movements)) < 1.05
    assert label(reading) == "neutral"


@pytest.mark.parametrize(
    ("changes", "expected"),
    [({"nose_length": -0.08}, "disgust"), ({"lip_thickness": -0.04}, "anger"), ({}, "neutral")],
)
def test_a_cue_tips_a_doubtful_still_only_from_the_front(changes, expected):
    doubtful = by_label(neutral=1)
    for pose, wanted in (((0, 0), expected), ((30, 0), "neutral"), ((0, 30), "neutral")):
        logits = still_logits(doubtful, doubtful, moved(**changes), frontality(*pose))
        assert LABELS[logits.argmax()] == wanted


def test_the_posed_head_can_only_raise_a_rare_label():
    everyday = by_label(neutral=1, disgust=0.5)
    posed = by_label(neutral=1, anger=2, disgust=-2)
    logits = still_logits(everyday, posed, TYPICAL, 1)
    assert logits == pytest.approx(by_label(neutral=1, anger=2, disgust=0.5))
    assert still_logits(everyday, by_label(sadness=5), TYPICAL, 1) == pytest.approx(everyday)


@pytest.mark.parametrize("expected", LABELS[1:])
def test_a_change_from_rest_counts_when_it_is_large_and_the_head_has_not_turned(expected):
    rest = face()
    large = shifted(rest, expected, 1)
    assert label(large.against(rest)) == expected
    assert large.against(rest).probabilities.sum() == pytest.approx(1)
    assert label(shifted(rest, expected, 0.3).against(rest)) == "neutral"
    assert label(replace(large, yaw=20).against(rest)) == "neutral"
    assert label(replace(large, pitch=-20).against(rest)) == "neutral"


def test_a_smile_is_not_taken_for_contempt():
    smile = shifted(face(happiness=5), "contempt", 1)
    assert label(smile.against(face())) == "happiness"


def test_a_mirror_does_not_call_the_start_of_a_smile_contempt():
    follower = Follower()
    follower.see(face())
    assert follower.see(shifted(face(happiness=2, contempt=1), "contempt", 1)) == "neutral"
    assert follower.see(shifted(face(happiness=1, contempt=2), "contempt", 1)) == "contempt"


def test_a_face_that_looks_a_little_sad_at_rest_is_not_called_so():
    glum = face(sadness=3.6)
    follower = Follower()
    assert label(glum) == "sadness"
    assert follower.see(glum) == "neutral"
    assert follower.see(replace(glum, yaw=25)) == "neutral"
    assert follower.see(shifted(glum, "sadness", 1)) == "sadness"


def test_a_smile_is_no_ones_rest():
    smile = smiling_portrait()
    assert not smile.could_be_rest
    assert smile.restfulness < face().restfulness
    assert Follower().see(smile) == "happiness"


def test_few_ordinary_portraits_get_an_unhappy_label():
    firsts = [own[0] for own in assets.orl_people().values()]
    labels = [label(analyst().read(each)) for each in firsts]
    assert np.isin(labels, ["neutral", "happiness"]).mean() > 0.85


def test_proportions_stay_out_of_logs():
    assert not any(each.isdigit() for each in f"{TYPICAL} {TYPICAL!r}")


@given(st.lists(st.floats(-2, 2), min_size=7, max_size=7))
def test_movements_stay_between_0_and_1(values):
    own = Proportions(*values)
    for rest in (None, TYPICAL):
        assert all(0 <= each <= 1 for each in astuple(movements(own, change_of(own, rest), 0.5)))

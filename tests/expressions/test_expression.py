"""The expression check, on the shipped networks."""

import json
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, strategies as st

import faceauth
from faceauth import ConsentError, InputError, PolicyError, SettingsError
from faceauth.expressions import temporal
from faceauth.expressions.analyst import Analyst
from faceauth.expressions.episodes import phases
from faceauth.expressions.labels import LABELS, label_of
from faceauth.expressions.reader import find_face
from faceauth.vision.retouch import masked
from support import assets
from support.helpers import enrol, photos, probe, python, scene, write_video
from support.puppet import puppet


@pytest.fixture
def home(make, monkeypatch):
    monkeypatch.setenv("FACEAUTH_EXPRESSION", "true")
    auth = make(setting="home")
    enrol(auth, "alice", scopes=["verify", "identify", "expression"])
    return auth


def gesture(name, step, length=8, strength=1.0):
    amounts = (
        [0] * 4
        + [round(strength * np.sin(np.pi * at / length), 2) for at in range(length + 1)]
        + [0] * 4
    )
    return [puppet(name).frame(step, amount) for amount in amounts]


def test_a_smiling_portrait_in_colour_and_in_grey(home):
    for image in (assets.portrait(), cv2.imread(str(assets.portrait()), cv2.IMREAD_GRAYSCALE)):
        found = home.expression("alice", image)
        assert (found.label, found.masked, tuple(found.probabilities)) == (
            "happiness",
            False,
            LABELS,
        )
        assert sum(found.probabilities.values()) == pytest.approx(1)
    assert (home.expression("alice", scene()).label, home.expression("alice", scene()).reason) == (
        None,
        "no_face",
    )
    assert label_of(dict.fromkeys(LABELS, 1 / 8)) == "uncertain"


def test_it_is_off_by_default_and_needs_its_own_scope_and_a_lawful_place(home, reopen, monkeypatch):
    enrol(home, "bob")
    monkeypatch.setattr(Analyst, "describe", lambda *_: pytest.fail("a face was read"))
    with pytest.raises(SettingsError, match="FACEAUTH_EXPRESSION"):
        reopen(expression=False).expression("alice", probe("alice"))
    with pytest.raises(PolicyError, match="bans"):
        reopen(setting="workplace").expression("alice", probe("alice"))
    home.withdraw("alice", "expression")
    for name in ("alice", "bob", "nobody"):
        with pytest.raises(ConsentError):
            home.expression(name, probe("alice"))


def test_a_withdrawal_meanwhile_withholds_the_answer(home, monkeypatch):
    monkeypatch.setattr(Analyst, "describe", lambda *_: home.withdraw("alice", "expression"))
    with pytest.raises(ConsentError):
        home.expression("alice", probe("alice"))


def test_it_is_logged_never_stored_and_decides_nothing(home, clock):
    before = home.person("alice"), home.verify("alice", probe("alice"))
    clock.advance(days=1)
    for _ in range(6):
        home.expression("alice", assets.portrait())
    assert (home.person("alice"), home.verify("alice", probe("alice"))) == before
    assert [(each.outcome, each.details) for each in home.audit.entries(action="expression")] == [
        (None, {})
    ] * 6
    assert "happiness" not in json.dumps(home.export("alice"))


def test_a_mask_is_found_and_blacked_out(home):
    image = cv2.imread(str(assets.portrait()))
    face = find_face(home._services.faces.loader.current().examiner.engine.detector, image).face
    for colour in ((222, 196, 150), (30, 30, 30)):
        reading = faceauth.expressions.read(masked(image, face, colour))
        assert (
            reading.masked,
            reading.crop[33:40, 18:30].max(),
            reading.crop[14:20, 12:36].min() > 0,
        ) == (True, 0, True)


def test_a_clip_gives_its_phases_and_its_smile(home, run, tmp_path):
    frames = gesture("alice", "smile", 20)
    found = home.expression("alice", frames, fps=20)
    assert (found.timing.onset, found.timing.peak, found.timing.offset) == pytest.approx(
        (0.28, 0.7, 1.12), abs=0.13
    )
    assert found.smile.duration == pytest.approx(0.85, abs=0.16)
    assert home.expression("alice", frames, fps=40).smile.onset_speed == pytest.approx(
        2 * found.smile.onset_speed, rel=0.3
    )
    assert home.expression("alice", [puppet("alice").still] * 9).smile is None
    two = scene((probe("alice"), 200, 20, 20), (probe("bob"), 200, 320, 20))
    assert home.expression("alice", [*frames, two]).reason == "multiple_faces"
    write_video(tmp_path / "smile.mp4", frames)
    printed = run("expression alice smile.mp4").out
    assert "A smile of 0." in printed
    assert "smile" in printed.splitlines()[1].removeprefix("Movements: ")


@pytest.mark.parametrize("name", ["alice", "carol"])
def test_a_known_asymmetry_is_measured_with_its_side(home, name):
    even = gesture(name, "smile")
    right = gesture(name, "smirk")
    clips = (right, even, [frame[:, ::-1] for frame in right])
    on_the_right, in_the_middle, on_the_left = (
        home.expression("alice", each).smile.asymmetry for each in clips
    )
    assert on_the_right > 0.25 > abs(in_the_middle)
    assert on_the_left < -0.25


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_phases_are_in_order(intensity):
    onset, peak, offset = phases(np.array(intensity))
    assert 0 <= onset <= peak <= offset < len(intensity)
    assert intensity[peak] == max(intensity)


@pytest.mark.parametrize(("step", "movement"), [("smile", "smile"), ("open_mouth", "lips_parted")])
def test_a_clip_gives_the_movement_that_was_made(home, step, movement):
    made = asdict(home.expression("alice", gesture("alice", step, 4)).movements)
    still = asdict(home.expression("alice", [puppet("alice").still] * 2).movements)
    assert made[movement] > 0.3
    assert made[movement] > 2 * still[movement]


def test_a_mirror_carries_it_only_for_those_who_agreed(home):
    enrol(home, "bob")
    frames = [scene((probe("alice"), 200, 20, 100), (probe("bob"), 200, 330, 100))] * 4
    for wanted in (True, False):
        events = home.watch(frames, liveness=False, fps=60, expression=wanted)
        assert {
            each.subject_id: bool(each.expression and each.movements)
            for each in events
            if each.event == "arrived"
        } == {"alice": wanted, "bob": False}


def test_exemplars_outvote_the_network_on_their_own_labels(home):
    readings = [
        faceauth.expressions.read(each) for name in ("alice", "bob") for each in photos(name)[:4]
    ]
    fitted = faceauth.expressions.ExemplarClassifier(readings, ["fear"] * 4 + ["anger"] * 4)
    assert [
        home.expression("alice", probe(name), classifier=fitted).label for name in ("alice", "bob")
    ] == ["fear", "anger"]
    with pytest.raises(InputError, match="'joy' is not one of"):
        faceauth.expressions.ExemplarClassifier(readings[:2], ["joy", "fear"])


def test_trajectories_are_learnt_and_carry_to_another_person(home):
    steps = [step for step in ("smile", "open_mouth") for _ in "12"]
    episodes = [
        faceauth.expressions.episode(gesture(name, step, 4))
        for name, step in zip(["alice", "erin"] * 2, steps, strict=True)
    ]
    fitted = faceauth.expressions.SequenceClassifier(episodes, steps)
    assert [
        home.expression("alice", gesture("carol", step, 4), classifier=fitted).label
        for step in steps[::2]
    ] == steps[::2]


def test_the_smile_classifier_learns_a_drawn_difference(home):
    def smiles(step, length, name):
        return [
            faceauth.expressions.episode(gesture(name, step, length, strength)[3:-3], 10)
            for strength in (0.8, 0.9, 1)
        ]

    episodes = [
        each
        for kind in (("smirk", 4), ("smile", 8))
        for name in ("alice", "bob")
        for each in smiles(*kind, name)
    ]
    fitted = faceauth.expressions.SmileClassifier(episodes, ["posed"] * 6 + ["spontaneous"] * 6)
    assert [fitted.label(smiles(*kind, "carol")[2]) for kind in (("smirk", 4), ("smile", 8))] == [
        "posed",
        "spontaneous",
    ]
    with pytest.raises(InputError, match="5 people"):
        faceauth.expressions.SmileClassifier(
            episodes, ["posed"] * 6 + ["spontaneous"] * 6, list("aaabbb" * 2)
        )


def test_the_temporal_network_tells_rising_from_falling_wherever_it_happens():
    generator = np.random.default_rng(0)
    labels = np.arange(80) % 2
    steps = np.arange(8) >= generator.integers(2, 7, (80, 1))
    rows = (steps == labels[:, None]) + generator.normal(0, 0.05, (80, 8))
    network = temporal.TemporalNet(frames=8, channels=1).fit(rows[:60], labels[:60])
    assert network.predict(rows[60:]).tolist() == labels[60:].tolist()


def test_the_sweep_finds_where_an_expression_appears_and_goes(home, run, tmp_path):
    person = next(
        own
        for own in assets.orl_people().values()
        if {"neutral", "happiness"} <= {home.expression("alice", each).label for each in own}
    )
    for label in ("neutral", "happiness"):
        (tmp_path / "set" / label).mkdir(parents=True)
        best = max(person, key=lambda each: home.expression("alice", each).probabilities[label])
        (tmp_path / "set" / label / f"a_{label}.pgm").write_bytes(best.read_bytes())
    found = run("eval set --expression-sweep --json").json["happiness"]
    assert 0 <= found["lost_at"] < found["first_seen_at"] < 100


def test_the_package_stays_small_and_needs_no_torch():
    models = Path(faceauth.__file__).parent / "expressions/models"
    assert sum(each.stat().st_size for each in models.iterdir()) < 4_000_000
    assert (
        python("import sys, faceauth; faceauth.expressions; print('torch' in sys.modules)")
        == "False"
    )

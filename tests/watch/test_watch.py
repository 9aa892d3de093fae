"""`watch`, on a clock that moves one frame at a time, and as a command with a real broker."""

import json
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest
from rich.console import Console

from examples import mirror
from faceauth import CameraError, InputError, ModelError, PolicyError, WatchEventKind
from faceauth.deployment import camera_limits
from faceauth.inference import catalogue
from faceauth.rosters.folders import read_folders
from faceauth.vision.detect import Detector
from faceauth.watch import feed, preview
from support import servers
from support.brokers import Broker
from support.helpers import (
    bluish,
    enrol,
    eventually,
    jpeg,
    needs,
    others,
    photos,
    probe,
    scene,
    write_video,
)
from support.puppet import puppet
from support.watching import FrameClock

EMPTY = scene()


@pytest.fixture(autouse=True)
def frame_clock(monkeypatch):
    monkeypatch.setenv("FACEAUTH_PASSIVE_LIVENESS", "false")
    monkeypatch.setattr(feed, "time", FrameClock())
    return feed.time


@pytest.fixture
def pauses(frame_clock):
    return frame_clock.pauses


def showing(*names):
    return scene(
        *((probe(name), 200, 20 + 210 * place, 100) for place, name in enumerate(names) if name)
    )


def events(auth, *frames, **options):
    return [
        (each.event, each.subject_id)
        for each in auth.watch([frame for run in frames for frame in run], **options)
    ]


def logged(auth):
    return [(each.outcome, each.subject_id) for each in auth.audit.entries(action="watch")]


def test_one_visit_is_one_arrival_and_one_audit_entry(auth):
    alice = [showing("alice")] * 20
    assert (
        events(auth, alice, [EMPTY] * 12, alice, [EMPTY] * 30, alice)
        == [("arrived", "alice"), ("left", "alice")] * 2
    )
    assert logged(auth) == [("match", "alice")] * 2


def test_several_people_and_only_those_who_allow_it(auth):
    enrol(auth, "bob")
    enrol(auth, "carol", scopes=["verify"])
    seen = events(auth, [showing("alice", "bob", "carol")] * 60, [showing("alice")] * 30)
    assert set(seen[:2]) == {("arrived", "alice"), ("arrived", "bob")}
    assert seen[2:] == [("stranger", None), ("left", "bob"), ("left", None), ("left", "alice")]
    assert [entry for entry in logged(auth) if entry[0] != "match"] == [("no_match", None)]


def test_a_glimpse_is_no_event_and_passers_by_throttle_nobody(auth, monkeypatch):
    monkeypatch.setattr("faceauth.privacy.throttle.IDENTIFY_BURST", 2)
    assert events(auth, [showing("alice")] * 2, [EMPTY] * 9, [showing("dave")] * 5) == []
    assert ("arrived", "alice") in events(
        auth, [showing("dave")] * 12, [EMPTY] * 9, [showing("alice")] * 4, device="hall"
    )
    assert auth.identify(probe("alice"), device="hall")


def test_someone_who_takes_a_members_place_does_not_keep_them_logged_in(auth):
    seen = events(auth, [showing("alice")] * 8, [showing("dave")] * 32, [showing("alice")] * 50)
    assert seen[:4] == [
        ("arrived", "alice"),
        ("stranger", None),
        ("left", "alice"),
        ("arrived", "alice"),
    ]


@pytest.mark.parametrize("change", ["erase", "withdraw", "suspend"])
def test_an_erased_person_is_logged_out_at_the_next_frame(auth, reopen, pauses, change):
    watched = auth.watch([showing("alice")] * 40, absence=600)
    assert next(watched).event == "arrived"
    getattr(reopen(), change)("alice")
    before = len(pauses)
    assert (next(watched).event, len(pauses) - before) == ("left", 1)
    assert [each.event for each in watched] == ["stranger", "left"]


def test_someone_whose_end_date_passes_in_view_is_logged_out(auth, clock, pauses):
    auth.set_end("alice", "2027-01-10T09:00:30+00:00")
    watched = auth.watch(
        [showing("alice")] * 40, absence=600, on_view=lambda _: clock.advance(seconds=1)
    )
    assert [next(watched).event, next(watched).event] == ["arrived", "left"]
    assert len(pauses) == 30


def test_everyone_leaves_before_a_failure_is_raised(auth):
    def frames():
        yield from [showing("alice")] * 5
        raise CameraError("unplugged")

    watched = auth.watch(frames())
    assert [next(watched).event, next(watched).event] == ["arrived", "left"]
    with pytest.raises(CameraError):
        next(watched)


def test_the_passive_check_is_on_unless_turned_off(passive):
    live = puppet("alice").still
    views = []
    assert events(passive, [bluish(live)] * 60) == [("spoof", None)]
    assert logged(passive) == [("spoof", None)]
    assert (
        events(passive, [live] * 4)[0]
        == events(passive, [bluish(live)] * 4, liveness=False)[0]
        == ("arrived", "alice")
    )
    assert events(passive, [showing("alice")] * 12, on_view=views.append) == [("unjudged", None)]
    assert "colour" in preview.explain(views[-1], passive._deployment.phrases)[0]


def test_a_missing_model_or_a_ban_is_an_error(passive, reopen):
    (passive.settings.model_dir / catalogue.PASSIVE[0].name).unlink()
    with pytest.raises(ModelError):
        events(passive, [EMPTY])
    with pytest.raises(PolicyError, match="bans"):
        events(reopen(policy="nist-800-63b", alternative="card", retention="1 year"), [EMPTY])


def test_the_rate_is_capped_and_lower_with_nobody_in_view(auth, pauses):
    events(auth, [EMPTY], [showing("alice")], fps=5)
    assert pauses == pytest.approx([0.5, 0.2])


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_camera_that_is_mounted_sideways_or_inverted(auth, reopen, degrees):
    frames = [np.rot90(showing("alice"), degrees // 90).copy()] * 4
    assert events(auth, frames, rotate=degrees)[0] == ("arrived", "alice")
    assert events(reopen(rotate=degrees), list(map(jpeg, frames)))[0] == ("arrived", "alice")
    with pytest.raises(InputError, match="rotate must be"):
        events(auth, frames, rotate=degrees + 1)


def test_one_frame_a_second_is_enough_even_for_someone_who_moves(auth, frame_clock):
    def slowly():
        for left in (20, 200, 380, 200, 20, 200, 380):
            yield scene((probe("alice"), 200, left, 100))
            frame_clock.now += 1

    visit = [("arrived", "alice"), ("left", "alice")]
    assert events(auth, [showing("alice")] * 8, fps=1, absence=1) == visit
    assert [(each.event, each.subject_id) for each in auth.watch(slowly())] == visit


@pytest.mark.parametrize("encode", [np.asarray, jpeg])
def test_a_small_face_in_a_large_frame_is_seen_and_kept(auth, encode):
    frame = encode(scene((probe("alice"), 85, 1500, 300), size=(1920, 1080)))
    assert events(auth, [frame] * 24, absence=1) == [("arrived", "alice"), ("left", "alice")]


@pytest.mark.parametrize(
    ("reason", "frame", "occupied"),
    [
        ("too_small", lambda: scene((probe("alice"), 56, 200, 100)), False),
        ("too_dark", lambda: showing("alice") // 6, True),
        ("cannot_tell", lambda: showing("alice"), True),
    ],
)
@pytest.mark.parametrize("fps", [1, 8])
def test_a_face_that_cannot_be_judged_is_said_once(passive, reason, frame, occupied, fps):
    views = []
    (event,) = passive.watch([frame()] * 20 + [EMPTY] * 20, fps=fps, on_view=views.append)
    assert (event.event, event.subject_id, event.reason) == ("unjudged", None, reason)
    assert event.hint == passive._deployment.phrases.hint(reason)
    assert (views[19].occupied, views[19].present, views[-1].occupied) == (occupied, (), False)
    assert logged(passive) == []


def test_someone_unjudged_is_greeted_once_the_light_is_on(auth):
    alice = showing("alice")
    assert events(auth, [alice // 6] * 12, [alice] * 5, [alice // 6] * 12, [alice] * 5) == [
        ("unjudged", None),
        ("arrived", "alice"),
        ("left", "alice"),
    ]


def test_faces_past_the_limit_are_unjudged(auth, monkeypatch):
    monkeypatch.setattr("faceauth.watch.visits.MAX_FACES", 1)
    frame = scene((probe("alice"), 240, 20, 100), (probe("dave"), 160, 400, 100))
    assert [(each.event, each.reason) for each in auth.watch([frame] * 10)][:2] == [
        ("arrived", None),
        ("unjudged", "multiple_faces"),
    ]


def test_a_live_face_lends_no_score_to_the_picture_after_it(passive):
    stranger = puppet("dave").still
    picture = bluish(puppet("alice").still)
    assert ("arrived", "alice") not in events(passive, [stranger] * 6, [picture] * 12)


def test_a_limit_fitted_to_the_camera_applies(passive):
    with passive._deployment.transaction() as txn:
        camera_limits.put(txn, "hall", 1000)
    live = [puppet("alice").still] * 9
    assert events(passive, live, device="hall") == [("spoof", None)]
    assert events(passive, live, device="bath")[0] == ("arrived", "alice")


def test_a_threshold_raised_meanwhile_logs_out_whoever_misses_it(auth, reopen):
    watched = auth.watch([showing("alice")] * 60)
    assert next(watched).event == "arrived"
    with reopen()._deployment.transaction() as txn:
        txn.state.thresholds[auth._deployment.models.name(txn.state)] = 0.99
    assert [(each.event, each.subject_id) for each in watched] == [
        ("stranger", None),
        ("left", "alice"),
        ("left", None),
    ]


def test_it_follows_a_subspace_that_is_replaced_or_destroyed(make, orl):
    auth = make(matcher="pca-lda", threshold=0.3)

    def fit(people):
        rows = read_folders(orl(f"{len(people)} people", people))
        for row in rows:
            auth.grant_consent(row.subject_id, "signed", "fit")
        auth.fit_subspace(rows, replace=True)
        auth.enroll("alice", photos("alice")[:3], replace=True)

    auth.grant_consent("alice", "signed", ["identify"])
    fit(others()[:8])
    frame = scene((photos("alice")[0], 200, 20, 100))

    def frames():
        yield from [frame] * 2
        fit(others()[:10])
        yield from [frame] * 4
        auth.erase(others()[0])
        yield from [frame] * 10
        fit(others()[1:10])
        yield from [frame] * 8

    assert [(each.event, each.reason) for each in auth.watch(frames())] == [
        ("arrived", None),
        ("left", None),
        ("unjudged", "outdated_template"),
        ("arrived", None),
        ("left", None),
    ]


def test_a_known_face_is_followed_without_searching_every_frame(auth, monkeypatch):
    searches = []
    search = Detector.everyone
    monkeypatch.setattr(Detector, "everyone", lambda *given: searches.append(1) or search(*given))
    views = []
    walking = [scene((probe("alice"), 200, 20 + 10 * step, 100)) for step in range(24)]
    assert len(events(auth, walking, on_view=views.append)) == 2
    assert len(searches) == 6
    assert np.diff([view.faces[0].x for view in views[::2]]) == pytest.approx(20, abs=8)


def test_the_preview_says_why(auth):
    frame = showing("alice", "dave", "erin")
    views = []
    frame[:, 430:] = cv2.GaussianBlur(frame[:, 430:], (0, 0), 7)
    events(auth, [frame] * 10, on_view=views.append)
    console = Console(record=True, width=120)
    console.print(preview.drawn(views[-1], auth._deployment.phrases))
    text = console.export_text()
    for part in ("▀" * 64, "1: alice", "2: A stranger", "3: The picture is blurred"):
        assert part in text


def test_the_mirror_example(auth):
    assert list(mirror.screens(auth, [showing("alice", "dave")] * 12)) == [
        "Hello, alice.",
        "(just a mirror)",
    ]


def test_a_household_in_one_command(run, reopen):
    assert "--signature" in run("household kid people/bob", 2).err
    assert (
        "personalisation"
        in run("household kid people/bob --guardian Parent --signature Parent").err
    )
    auth = reopen()
    assert (auth.settings.setting, auth.person("kid").scopes) == ("home", ("identify",))
    assert '"guardian": "Parent"' in json.dumps(auth.export("kid"))


@pytest.mark.parametrize("source", ["--video clip.mp4", "--camera clip.mp4"])
def test_a_video_file_stands_in_for_the_camera(run, tmp_path, monkeypatch, frame_clock, source):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    frames = [np.rot90(frame).copy() for frame in [showing("alice")] * 20 + [EMPTY] * 70]
    write_video(tmp_path / "clip.mp4", frames)
    run(f"household alice {source} --rotate 90 --signature A")
    lines = run("watch --camera clip.mp4 --rotate 90 --absence 1").out.splitlines()
    assert [json.loads(line)["event"] for line in lines] == ["arrived", "left"]
    assert 2.4 < frame_clock.now < 3
    assert "no video file" in run("watch --camera clop.mp4", 2).err
    assert "not a video" in run("watch --camera alice.pgm", 2).err
    assert "needs a broker" in run("watch --camera clip.mp4 --presence", 2).err
    assert "one of" in run(f"household bob bob.pgm {source} --signature B", 2).err


@needs("mosquitto")
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_the_command_publishes_to_home_assistant(run, closing, ending):
    run(f"household 'a/#' {' '.join(map(str, photos('alice')[:3]))} --signature A")
    broker = closing(Broker()).start()
    camera = closing(servers.NetworkCamera())
    client, heard = broker.subscribe()
    command = [
        sys.executable,
        "-m",
        "faceauth",
        "watch",
        "--camera",
        camera.url,
        "--mqtt",
        broker.url,
        "--device",
        "hall",
    ]
    process = closing(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    try:
        camera.frame = showing("alice")
        assert json.loads(process.stdout.readline())["subject_id"] == "a/#"
        config = json.loads(
            eventually(lambda: dict(heard).get("homeassistant/event/faceauth/hall/config"))
        )
        event = json.loads(eventually(lambda: dict(heard).get(config["state_topic"])))
        assert (event["event_type"], event["subject_id"]) == ("arrived", "a/#")
        assert config["event_types"] == list(WatchEventKind)
        client.publish("homeassistant/status", "online")
        eventually(lambda: heard.count((config["availability_topic"], "online")) == 2)
    finally:
        process.send_signal(ending)
    if ending == signal.SIGTERM:
        assert (json.loads(process.stdout.read())["event"], process.wait()) == ("left", 0)
    eventually(lambda: (config["availability_topic"], "offline") in heard and not camera.viewers)
    _, retained = broker.subscribe()
    eventually(lambda: len(retained) >= 4)
    assert ("faceauth/hall/occupancy", "ON") in heard
    assert {topic for topic, _ in retained} == {
        "homeassistant/event/faceauth/hall/config",
        "homeassistant/binary_sensor/faceauth/hall/config",
        "faceauth/hall/occupancy",
        config["availability_topic"],
    }

"""Browser checks through the SDK, with real faces. tests/testing covers more cases with made-up ones."""

import pytest

from faceauth import ConsentError, InputError, LinkError, RefusedError
from faceauth.access.check_runs import NotPassedError
from faceauth.access.signup import Signed
from faceauth.auth import services_of
from support.helpers import STEPS, all_bytes, probe, scene
from support.puppet import puppet

APP = "https://app.example"


@pytest.fixture
def home(auth, reopen, fixed):
    return reopen(passive_liveness=False, app_origins=APP)


@pytest.fixture
def runs(home):
    return services_of(home).check_runs


def create(home, name="alice", kind="verify", **options):
    return home.checks.create(name, kind, state="s", origin=APP, **options)


def perform(runs, check, name, times=1):
    prompts = []
    runs.run(check.token, puppet(name).perform(STEPS) * times, prompts.append)
    return prompts


def sign(runs, check, scopes=("verify",)):
    version = runs.invitation(check.token).notice_version
    return runs.consent(check.token, Signed(scopes, "A. Signer", version, as_guardian=False))


def test_a_result_is_collected_once_by_its_id_state_and_kind(home, runs, tmp_path):
    check = home.checks.create("alice", state="the session", return_to=f"{APP}/back")
    perform(runs, check, "alice")
    with pytest.raises(LinkError):
        perform(runs, check, "alice")
    assert b"the session" not in all_bytes(tmp_path / "home")
    for given, kind, state in (
        (check.token, "verify", "the session"),
        (check.id, "verify", "another session"),
        (check.id, "verify", None),
        (check.id, "enroll", "the session"),
        (None, "verify", "the session"),
    ):
        assert home.checks.collect(given, kind, state=state).status == "invalid"
    result = home.checks.collect(check.id, state="the session")
    assert result
    assert result.subject_id == "alice"
    assert home.checks.collect(check.id, state="the session").status == "invalid"


def test_a_check_and_a_link_do_not_open_each_other(home, runs):
    link = home.links.issue("alice")[0]
    check = create(home, kind="enroll")
    assert not home.links.is_known(check.token)
    assert home.api_keys.check(check.token) is None
    assert not runs.is_known(link.token)
    assert not runs.is_known(check.id)


def test_collecting_early_or_late_is_a_no(home, runs, clock):
    early = create(home)
    late = create(home)
    assert home.checks.collect(early.id, state="s").status == "unfinished"
    assert not runs.is_known(early.token)
    perform(runs, late, "alice")
    clock.advance(minutes=3)
    assert home.checks.collect(late.id, state="s").status == "invalid"
    unused = create(home)
    clock.advance(minutes=5)
    assert not runs.is_known(unused.token)


@pytest.mark.parametrize("change", ["suspend", "withdraw", "erase"])
def test_a_pass_is_void_once_the_person_may_not_be_matched(home, runs, change):
    check = create(home)
    perform(runs, check, "alice")
    getattr(home, change)("alice")
    assert not home.checks.collect(check.id, state="s")


@pytest.mark.parametrize("swapped", [False, True])
def test_an_unknown_a_suspended_and_a_wrong_person_look_the_same(home, runs, swapped):
    frames = puppet("carol").perform(STEPS)
    if swapped:
        frames = frames[:14] + puppet("dave").perform(STEPS[1:3])

    def seen(name):
        check = create(home, name)
        prompts = []
        with pytest.raises(NotPassedError) as failure:
            runs.run(check.token, frames, prompts.append)
        return prompts, failure.value.hint, runs.progress(check.token)

    wrong = seen("alice")
    home.suspend("alice")
    assert seen("alice") == wrong
    assert seen("nobody") == wrong
    assert wrong[1] == ("steps_missing" if swapped else "not_recognised")


def test_a_try_counts_only_once_a_step_was_shown(home, runs):
    check = create(home)

    def reloading(frames):
        yield from frames
        raise ConnectionError

    with pytest.raises(NotPassedError):
        runs.run(check.token, [scene()] * 3, print)
    with pytest.raises(ConnectionError):
        runs.run(check.token, reloading([puppet("alice").still] * 2), print)
    assert runs.progress(check.token).tries_left == 3
    assert home.export("alice")["failed_attempts"] == 0
    for _ in range(3):
        with pytest.raises(ConnectionError):
            runs.run(check.token, reloading([puppet("alice").still] * 8), print)
    assert home.export("alice")["failed_attempts"] == 3
    assert home.checks.collect(check.id, state="s").status == "failed"


def test_enrolling_needs_consent_and_offers_only_verify(home, runs):
    check = create(home, "carol", "enroll")
    with pytest.raises(ConsentError):
        perform(runs, check, "carol")
    with pytest.raises(ConsentError, match="offers only"):
        sign(runs, check, ["verify", "identify"])
    assert "identify" not in runs.invitation(check.token).notice
    receipt = sign(runs, check)
    perform(runs, check, "carol")
    assert home.checks.collect(check.id, "enroll", state="s").receipt == receipt
    assert home.verify("carol", probe("carol"))


def test_a_password_alone_neither_replaces_nor_erases_a_face(home, runs):
    check = create(home, kind="enroll")
    sign(runs, check)
    with pytest.raises(NotPassedError):
        perform(runs, check, "carol", times=2)
    assert home.export("alice")["failed_attempts"] == 1
    runs.decline(check.token)
    assert home.checks.collect(check.id, "enroll", state="s").status == "declined"
    assert home.person("alice").scopes == ("verify", "identify")
    assert home.person("alice").photos == 3

    check = create(home, kind="enroll")
    sign(runs, check)
    perform(runs, check, "alice", times=2)
    assert home.person("alice").photos > 3

    check = create(home, kind="enroll", replace=True)
    sign(runs, check)
    perform(runs, check, "carol")
    assert home.verify("alice", probe("carol"))


@pytest.mark.parametrize("ended_by", ["withdrawal", "new purpose"])
def test_only_the_persons_face_renews_their_consent(home, reopen, ended_by):
    if ended_by == "withdrawal":
        home.withdraw("alice", ["verify"])
    else:
        home = reopen(passive_liveness=False, app_origins=APP, purpose="Signing in to the shop")
    runs = services_of(home).check_runs
    check = create(home, kind="enroll")
    assert sign(runs, check) is None
    assert runs.progress(check.token).signed
    with pytest.raises(NotPassedError):
        perform(runs, check, "carol", times=2)
    assert home.verify("alice", probe("alice")).reason == "no_consent"
    assert runs.progress(check.token).receipt is None

    perform(runs, check, "alice", times=2)
    assert home.checks.collect(check.id, "enroll", state="s").receipt["scopes"] == ["verify"]
    assert home.verify("alice", probe("alice"))


def test_a_signature_that_waits_is_checked_at_once_and_serves_no_other_check(home, runs):
    check = create(home, kind="enroll")
    with pytest.raises(ConsentError, match="notice has changed"):
        runs.consent(check.token, Signed(["verify"], "A. Signer", "old", as_guardian=False))
    assert not runs.progress(check.token).signed
    home.withdraw("alice", ["verify"])
    sign(runs, check)
    login = create(home)
    with pytest.raises(NotPassedError):
        perform(runs, login, "alice")
    assert home.checks.collect(login.id, state="s").reason == "no_consent"


def test_mirrored_cameras_do_not_turn_a_browser_round(auth, reopen, fixed):
    home = reopen(passive_liveness=False, app_origins=APP, mirrored=True)
    runs = services_of(home).check_runs
    login = create(home)
    perform(runs, login, "alice")
    assert home.checks.collect(login.id, state="s")

    enrolment = create(home, "carol", "enroll")
    sign(runs, enrolment)
    perform(runs, enrolment, "carol")
    assert home.verify("carol", probe("carol"))

    session = home.links.open(home.links.issue("alice")[0].token)
    version = home.links.invitation(session).notice_version
    home.links.consent(session, ["verify"], "Alice", version, as_guardian=False)
    assert home.links.enroll(session, puppet("alice").perform(STEPS), print).photos


def test_an_enrolment_dies_with_the_face_or_the_access(home, runs):
    first = create(home, kind="enroll")
    home.suspend("alice")
    assert not runs.is_known(first.token)
    with pytest.raises(RefusedError, match="suspended"):
        create(home, kind="enroll")
    home.resume("alice")
    home.withdraw("alice")
    assert not runs.is_known(first.token)


def test_the_transmit_scope_applies(auth, reopen, fixed):
    home = reopen(passive_liveness=False, app_origins=APP, transmits=True)
    runs = services_of(home).check_runs
    check = create(home)
    with pytest.raises(NotPassedError):
        perform(runs, check, "alice")
    assert home.checks.collect(check.id, state="s").reason == "no_consent"
    with pytest.raises(ConsentError, match="transmit"):
        sign(runs, create(home, "carol", "enroll"))


def test_only_the_apps_own_addresses_are_taken(auth, home):
    with pytest.raises(InputError, match="app_origins"):
        create(auth)
    for address in (
        "https://app.example.other.example/",
        "https://app.example@other.example/",
        "https://other.example\\@app.example/",
        "https://app.example:444/",
        "http://app.example/",
        "//app.example/",
        "/back",
        "javascript:alert(1)//app.example",
    ):
        with pytest.raises(InputError, match="return_to"):
            home.checks.create("alice", state="s", return_to=address)
    assert home.checks.create("alice", state="s", return_to="https://APP.example:443/a?b=c")
    with pytest.raises(InputError, match="state"):
        home.checks.create("alice", state="", origin=APP)


def test_a_person_has_few_open_checks(home, runs, clock):
    checks = []
    for _ in range(7):
        checks.append(create(home))
        clock.advance(seconds=1)
    assert [runs.is_known(each.token) for each in checks] == [False] * 2 + [True] * 5

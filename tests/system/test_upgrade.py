"""What the last release stored opens whole, and what its manual showed still runs."""

import json
import os
import re
import shutil
import signal
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import pytest
import typer.main
from pydantic_core import to_jsonable_python

import faceauth
from faceauth import FaceAuth, check_signature
from faceauth.cli.commands import whole_app
from faceauth.settings import Settings
from support import assets, release
from support.helpers import others, python
from tests.system import released_home
from tests.system.released_home import ENROLLED, PASSPHRASE

NAMES = (*ENROLLED, "spare", "badge", "in subspace")
REASONS = {
    "active": "match",
    "verify only": "match",
    "resumed": "match",
    "leaving": "match",
    "unnecessary": "match",
    "홍길동": "match",
    "replaced": "no_match",
    "throttled": "throttled",
    "suspended": "suspended",
    "held": "held",
    "expired": "expired",
    "withdrawn": "no_consent",
    "erased": "not_enrolled",
}
PAGES = [
    "README",
    "classical",
    "cli",
    "evaluation",
    "expression",
    "gpu",
    "keys",
    "liveness",
    "mirrors",
    "models",
    "packs",
    "policies",
    "postgres",
    "privacy",
    "sdk",
    "service",
    "settings",
]


@dataclass
class Released:
    folder: Path
    faces: dict
    kept: dict
    databases: dict


@pytest.fixture(scope="module")
def made_once(tmp_path_factory, server):
    folder = tmp_path_factory.mktemp("released")
    photos = [assets.orl_people()[person] for person in others()]
    faces = {name: list(map(str, own)) for name, own in zip(NAMES, photos, strict=False)}
    for number, own in enumerate(photos[-4:]):
        (folder / f"volunteers/volunteer {number}").mkdir(parents=True)
        for photo in own[:3]:
            shutil.copy(photo, folder / f"volunteers/volunteer {number}")
    databases = {}
    if server:
        databases = {"DATABASE_URL": server.new_database(), "LEDGER_URL": server.new_database()}
    variables = databases | {
        "HOME": folder / "home",
        "KEY_DIR": folder / "keys",
        "MODEL_DIR": assets.model_dir(),
        "CACHE_DIR": assets.CACHE / "released graphs",
        "TIMEZONE": "UTC",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("FACEAUTH_")]:
            patch.delenv(name)
        for name, value in variables.items():
            patch.setenv(f"FACEAUTH_{name}", str(value))
        status, output, errors = release.run(released_home.__file__, folder, json.dumps(faces))
    assert status == 0, errors
    return Released(folder, faces, json.loads(output), databases)


@pytest.fixture
def released(made_once, server, tmp_path, monkeypatch):
    """The release's home, as this test's default one."""
    for name in ("home", "keys"):
        shutil.copytree(made_once.folder / name, tmp_path / name)
    for name, url in made_once.databases.items():
        monkeypatch.setenv(f"FACEAUTH_{name}", server.new_database(copy_of=url))
    return made_once


def differences(old, new, path=""):
    """Where `new` lacks or alters something in `old`. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        pairs = [(key, value, new.get(key, "missing")) for key, value in old.items()]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = zip(range(len(old)), old, new, strict=True)
    else:
        return [] if old == new else [(path, old, new)]
    return [
        found for key, one, other in pairs for found in differences(one, other, f"{path}/{key}")
    ]


def assert_whole(auth, released, reopen, **places):
    kept = released.kept
    faces = released.faces
    found = differences(kept["described"], released_home.describe(auth))
    assert not found, str(found)
    entries = to_jsonable_python(list(auth.audit.entries()))
    assert differences(kept["audit"], entries[: len(kept["audit"])]) == []
    assert auth.audit.verify([kept["checkpoint"]])
    assert all(check_signature(each, auth.keys.status().public_key) for each in kept["receipts"])
    assert {name: auth.verify(name, faces[name][0]).reason for name in ENROLLED} == REASONS
    assert auth.verify("replaced", faces["spare"][0])
    assert auth.identify(faces["active"][0]).subject_id == "active"
    assert not auth.identify(faces["verify only"][0])
    assert auth.verify_badge(kept["badge"], faces["badge"][0])
    assert auth.api_keys.check(kept["api key"]).name == "lobby"
    assert auth.api_keys.check(kept["revoked key"]) is None
    assert not auth.links.is_valid(kept["used link"])
    assert auth.links.export(kept["session"])["subject_id"] == "active"
    assert auth.links.invitation(auth.links.open(kept["link"])).subject_id == "newcomer"
    with pytest.raises(faceauth.ConsentError):
        auth.grant_consent("erased", "signed", given_at="2027-01-01")
    classical = reopen(auth.settings.home, matcher="pca", threshold=0.5, **places)
    assert classical.verify("in subspace", faces["in subspace"][0])
    classical.erase("volunteer 0")
    with pytest.raises(faceauth.SetupError, match="no subspace"):
        classical.verify("in subspace", faces["in subspace"][0])


def test_a_released_home_opens_whole(released, reopen):
    assert_whole(reopen(), released, reopen)


def test_a_released_backup_restores_whole_on_a_new_machine(made_once, reopen, clock, closing):
    auth = FaceAuth.restore(
        made_once.folder / "backup.zip",
        key_export=made_once.folder / "saved.keys",
        passphrase=PASSPHRASE,
        clock=clock,
    )
    auth.recover(accept_loss=True)
    assert_whole(closing(auth), made_once, reopen)


def test_a_released_backup_restored_beside_its_ledger_repeats_a_later_erasure(
    released, reopen, clock, closing, server, tmp_path
):
    with reopen() as auth:
        auth.erase("active")
    shutil.rmtree(tmp_path / "home")
    places = {"database_url": server.new_database(), "takeover": True} if server else {}
    auth = closing(FaceAuth.restore(released.folder / "backup.zip", clock=clock, **places))
    assert auth.verify("active", released.faces["active"][0]).reason == "not_enrolled"
    assert auth.verify("resumed", released.faces["resumed"][0])
    assert auth.audit.verify([released.kept["checkpoint"]])


def test_a_drill_and_a_refused_restore_leave_a_released_home_to_the_release(
    released, server, tmp_path
):
    assert FaceAuth.drill(released.folder / "backup.zip").templates == 12
    places = {"database_url": server.new_database()} if server else {}
    with pytest.raises(faceauth.RestoredStoreError, match="--takeover"):
        FaceAuth.restore(released.folder / "backup.zip", tmp_path / "second", **places)
    assert release.run("-m", "faceauth", "show", "active")[0] == 0


@pytest.mark.sqlite
def test_a_released_backup_takes_on_a_later_threshold_with_its_scale(
    released, reopen, clock, tmp_path
):
    auth = reopen()
    auth.apply_threshold(replace(auth.calibrate(0.1), threshold=0.7))
    backup = released.folder / "backup.zip"
    with FaceAuth.restore(backup, tmp_path / "new", takeover=True, clock=clock) as new:
        assert new.threshold == 0.7
        assert new._deployment.store.state().thresholds_are_normalised


def test_an_upgrade_removes_the_copy_that_a_killed_restore_left(released, reopen, tmp_path):
    (tmp_path / "home/.faceauth-left").mkdir()
    shutil.copy(released.folder / "backup.zip", tmp_path / "home/.faceauth-left/faceauth.db")
    reopen()
    assert not (tmp_path / "home/.faceauth-left").exists()


# Each child dies after the first write that none before it has reached.
KILLED = """
import hashlib, os, pathlib, sys, alembic.command, faceauth.auth, sqlalchemy
def die(connection, cursor, statement, *_):
    reached = pathlib.Path(sys.argv[1], hashlib.sha256(statement.encode()).hexdigest())
    if statement.split()[0] in ("CREATE", "ALTER", "INSERT", "UPDATE", "DROP") and not reached.exists():
        reached.touch()
        os.kill(os.getpid(), 9)
sqlalchemy.event.listen(sqlalchemy.Engine, "after_cursor_execute", die)
status = -9
while status == -9:
    if not (child := os.fork()):
        faceauth.FaceAuth().close()
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    print(status, flush=True)
"""


def test_a_migration_killed_after_any_statement_loses_nothing(released, reopen, tmp_path):
    *kills, last = map(int, python(KILLED, tmp_path).split())
    assert last == 0
    assert len(kills) > 8
    assert set(kills) == {-signal.SIGKILL}
    assert_whole(reopen(), released, reopen)


def test_the_release_refuses_an_upgraded_store(released, reopen):
    reopen()
    status, _, errors = release.run("-m", "faceauth", "list")
    assert status == 2
    assert "written by a newer faceauth; upgrade this one" in errors


STILL_RUNNING = """
import sys, faceauth
auth = faceauth.FaceAuth()
print(auth.person("active").subject_id, flush=True)
input()
for act in (auth.person, auth.unlock, auth.erase, lambda name: auth.verify(name, sys.argv[1])):
    try:
        print(act("active"))
    except faceauth.StoreError as error:
        print(error)
"""


def test_a_release_that_is_still_running_stops_at_the_upgrade(released, reopen, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("FACEAUTH_CACHE_DIR", str(assets.CACHE / "released graphs"))
        process = release.start("-c", STILL_RUNNING, released.faces["active"][0])
    assert process.stdout.readline() == "active\n"
    auth = reopen()
    output, errors = process.communicate("\n")
    refusals = [line for line in output.splitlines() if "newer faceauth; upgrade this one" in line]
    assert len(refusals) == 4, output + errors
    assert "restore" not in output
    assert_whole(auth, released, reopen)


@pytest.mark.sqlite
@pytest.mark.parametrize("page", PAGES)
def test_the_released_snippets_work(page, follow):
    follow(release.folder() / ("README.md" if page == "README" else f"docs/{page}.md"))


@pytest.mark.sqlite
def test_the_released_names_remain(auth):
    code = """
import json, faceauth, faceauth.cli, faceauth.settings, typer.main
def options(command, path):
    yield from ([*path, option] for each in command.params for option in each.opts if option[0] == "-")
    for name, below in getattr(command, "commands", {}).items():
        yield from options(below, [*path, name])
commands = list(options(typer.main.get_command(faceauth.cli.app), []))
print(json.dumps([faceauth.__all__, list(faceauth.settings.Settings.model_fields), commands]))
"""
    exported, settings, options = json.loads(release.run("-c", code)[1])
    assert [name for name in exported if not hasattr(faceauth, name)] == []
    assert set(settings) <= Settings.model_fields.keys()
    top = typer.main.get_command(whole_app())
    for *path, option in options:
        command = reduce(lambda group, name: group.commands[name], path, top)
        assert any(option in each.opts for each in command.params), (path, option)
    table = (release.folder() / "docs/sdk.md").read_text().split("## ")[1]
    owner = auth
    for name in re.findall(r"`([\w.]+)(?:\([^`]*\))?`", table.split("`faceauth.hazmat`")[0]):
        if name in ("device", "liveness", "faceauth.read_roster", "read_folders"):
            continue
        above, dot, member = name.removeprefix("FaceAuth.").rpartition(".")
        if above or not dot:
            owner = getattr(auth, above) if above else auth
        assert hasattr(owner, member), name

"""Times the SDK, the command line and HTTP, on a home and on one ten times its size.

Run it with `python -m benchmarks.interfaces`.
"""

import argparse
import io
import os
import re
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from benchmarks.scale import fill
from benchmarks.speed import framed
from faceauth import FaceAuth, read_roster
from support import assets, servers
from support.clients import client
from support.helpers import photos
from support.homes import places_in
from support.puppet import puppet
from support.stand_in import take_puppets_for_people

REPEATS = 3
APP = "https://app.example"
SCOPES = ["verify", "identify", "expression"]


@dataclass(frozen=True)
class Prepared:
    """`make` is not timed. It returns the call that is."""

    make: Callable[[], Callable[[], object]]


class Site:
    """A full home, in which two more people have real faces."""

    def __init__(self, auth: FaceAuth, scratch: Path, size: int) -> None:
        self.auth = auth
        self.scratch = scratch
        self.size = size
        self.photo = framed(assets.portrait(), (640, 480), scratch / "frame.jpg")
        self._numbers = count(2)
        auth.grant_consent("subject", "signed", SCOPES)
        auth.enroll("subject", self.photo)
        auth.grant_consent("alice", "signed")
        auth.enroll("alice", puppet("alice").still)
        auth.grant_consent("holder", "signed")

    def fresh(self) -> str:
        return f"person {next(self._numbers)}"

    def roster(self) -> Path:
        """One in a hundred has left, as many are new, and one in ten gets another end date."""
        day = next(self._numbers)
        names = [each.subject_id for each in self.auth.people()]
        hundredth = self.size // 100
        staying = names[: self.size // 2] + names[self.size // 2 + hundredth :]
        lines = ["id,end_date"]
        for number, name in enumerate(staying):
            lines.append(f"{name},{2100 + day}-01-01" if number % 10 == 0 else f"{name},")
        lines += [f"newcomer {day} {number}," for number in range(hundredth)]
        path = self.scratch / "roster.csv"
        path.write_text("\n".join(lines))
        return path


def sdk(site: Site) -> dict:
    auth = site.auth
    photo = site.photo
    holder = photos("carol")[0]
    badge = auth.issue_badge("holder", holder).text

    def answer(scope: str):
        auth.grant_consent("alice", "signed", scope)
        drawn = auth.challenge("alice")
        frames = puppet("alice").perform(drawn.steps)

        def call() -> None:
            result = auth.verify("alice", frames, challenge=drawn)
            assert result, result

        return call

    def check() -> None:
        created = auth.checks.create("subject", state="s", origin=APP)
        auth.checks.collect(created.id, state="s")

    def sync(*, dry_run: bool):
        roster = site.roster()
        return lambda: auth.sync(read_roster(roster), dry_run=dry_run)

    return {
        "notice": auth.notice,
        "grant_consent": partial(auth.grant_consent, "subject", "signed"),
        "enroll": partial(auth.enroll, "subject", photo, replace=True),
        "verify": partial(auth.verify, "subject", photo),
        "verify_badge": partial(auth.verify_badge, badge, holder),
        "identify": partial(auth.identify, photo),
        "challenge": partial(auth.challenge, "holder"),
        "verify a clip": Prepared(partial(answer, "verify")),
        "verify a clip, and learn": Prepared(partial(answer, "learn")),
        "create and collect a check": check,
        "expression": partial(auth.expression, "subject", photo),
        "person": partial(auth.person, "subject"),
        "suspend": partial(auth.suspend, "person 1"),
        "export": partial(auth.export, "subject"),
        "withdraw": lambda: auth.withdraw(site.fresh()),
        "erase": lambda: auth.erase(site.fresh()),
        "requests.open": partial(auth.requests.open, "subject", "access"),
        "links.issue": partial(auth.links.issue, "subject"),
        "purge": auth.purge,
        "audit.checkpoint": auth.audit.checkpoint,
        "*people": lambda: list(auth.people()),
        "*duplicates": auth.duplicates,
        "*sync, a dry run": Prepared(partial(sync, dry_run=True)),
        "*sync": Prepared(partial(sync, dry_run=False)),
        "*links.issue, a tenth": partial(
            auth.links.issue, [f"invited {number}" for number in range(site.size // 10)]
        ),
        "*obligations": auth.obligations,
        "*write_report": partial(auth.write_report, site.scratch / "report"),
        "*audit.verify": auth.audit.verify,
        "*audit.export": lambda: auth.audit.export(io.StringIO()),
        "*keys.rotate": auth.keys.rotate,
        "*backup": lambda: auth.backup(site.scratch / site.fresh()),
        "*calibrate": partial(auth.calibrate, 1e-3),
    }


def command_line(site: Site, settings: dict) -> dict:
    variables = {f"FACEAUTH_{key.upper()}": str(value) for key, value in settings.items()}
    photo = site.photo

    def prepare(*words):
        arguments = [str(each() if callable(each) else each) for each in words]
        command = [sys.executable, "-m", "faceauth", *arguments]
        return partial(run, command)

    def run(command: list[str]) -> None:
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        assert done.returncode < 2, done.stderr

    commands = {
        "--help": (),
        "compare": (photo, photo),
        "verify": ("subject", photo),
        "expression": ("subject", photo),
        "show": ("subject",),
        "erase": (site.fresh,),
        "list": (),
        "*enroll": ("subject", photo, "--replace"),
        "*identify": (photo,),
        "*duplicates": (),
        "*sync": (site.roster, "--most-leavers", site.size),
        "*audit": ("verify",),
        "*doctor": (),
    }
    return {
        name: Prepared(partial(prepare, name.lstrip("*"), *words))
        for name, words in commands.items()
    }


def http(site: Site, admin: httpx.Client) -> dict:
    def post(route: str, **body) -> httpx.Response:
        return admin.post(f"/v1/{route}", **body).raise_for_status()

    def check() -> None:
        created = post("checks", json=subject | {"state": "s", "origin": APP}).json()
        browser = {"authorization": f"Bearer {created['token']}", "origin": APP}
        post("browser/progress", headers=browser)
        post("checks/collect", json={"id": created["id"], "state": "s"})

    def sync(dry_run: str):
        form = {"dry_run": dry_run, "most_leavers": site.size}
        return partial(post, "sync", data=form, files={"roster": site.roster().read_bytes()})

    def first_reading() -> None:
        while not post("overview", json={}).json()["complete"]:
            time.sleep(0.2)

    subject = {"subject_id": "subject"}
    image = {"image": site.photo.read_bytes()}
    return {
        "health": partial(admin.get, "/health"),
        "metrics": partial(admin.get, "/metrics"),
        "me": partial(admin.get, "/me"),
        "notice": partial(admin.get, "/v1/notice"),
        "consent": partial(post, "consent", json=subject | {"method": "signed"}),
        "enroll": partial(post, "enroll", data=subject | {"replace": "true"}, files=image),
        "verify": partial(post, "verify", data=subject, files=image),
        "identify": partial(post, "identify", files=image),
        "challenge": partial(post, "challenge", json={"subject_id": "holder"}),
        "create, open and collect a check": check,
        "person": partial(post, "person", json=subject),
        "export": partial(post, "export", json=subject),
        "audit": partial(post, "audit", json=subject),
        "links": partial(post, "links", json={"subject_ids": ["subject"]}),
        "erase": lambda: post("erase", json={"subject_id": site.fresh()}),
        "*sync, a dry run": Prepared(partial(sync, "true")),
        "*sync": Prepared(partial(sync, "false")),
        "*audit/verify": partial(admin.get, "/v1/audit/verify"),
        "*overview": first_reading,
        "*people": partial(post, "people", json={"text": "person 7"}),
    }


def cpu_time() -> float:
    """Of this process and the commands that it has run."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def timed(work, clock) -> float:
    call = work.make() if isinstance(work, Prepared) else work
    start = clock()
    call()
    return (clock() - start) * 1000


def measure(size: int, scratch: Path, only: str, clock) -> dict[str, list[float]]:
    places = places_in(scratch)
    fill(places, size)
    settings = places | {
        "expression": True,
        "setting": "home",
        "passive_liveness": False,
        "duplicate_check": True,
        "app_origins": APP,
    }
    with (
        FaceAuth(**settings) as auth,
        servers.service(auth) as url,
        client(url, auth.api_keys.create("bench", "admin")) as admin,
    ):
        admin.timeout = None
        site = Site(auth, scratch, size)
        doors = {"SDK": sdk(site), "CLI": command_line(site, settings), "HTTP": http(site, admin)}
        return {
            f"{door} {name}": [timed(work, clock) for _ in range(REPEATS)]
            for door, calls in doors.items()
            for name, work in calls.items()
            if re.search(only, f"{door} {name}")
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=1000, help="in the smaller home")
    parser.add_argument("--only", default="", help="a pattern, such as 'HTTP.*sync'")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    arguments = parser.parse_args()
    take_puppets_for_people()
    clock = cpu_time if arguments.cpu else time.perf_counter
    sizes = (arguments.people, 10 * arguments.people)
    cells = defaultdict(list)
    for size in sizes:
        with TemporaryDirectory(dir=assets.CACHE) as folder:
            for label, times in measure(size, Path(folder), arguments.only, clock).items():
                cells[label].append(f"{statistics.median(times):.1f} ({times[0]:.0f})")
    print("Median ms, and the first call's. A star marks work on everyone.\n")
    print(f"| Work | {sizes[0]:,} people | {sizes[1]:,} people |\n|---|---|---|")
    for label, row in cells.items():
        print(f"| {label} | {' | '.join(row)} |")


if __name__ == "__main__":
    main()

"""Today's code against the last release, turn about in one run: python -m benchmarks.release"""

import argparse
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import httpx
import numpy as np

from benchmarks.liveness_challenge import videos_in
from benchmarks.service import CLIENTS, accepted_until, caller
from benchmarks.speed import JPEG_QUALITY, SIZES, framed
from faceauth import Step, hazmat
from faceauth.errors import ImageError
from faceauth.inference.cpus import usable_cpus
from faceauth.vision.sources import frames_of
from support import assets, release
from support.helpers import others, scene
from support.puppet import puppet

CONTENDER = Path(__file__).with_name("contender.py")
ROWS = ("verify", "http", "batches", "video", "start")
VERIFY_CALLS = 20
HTTP_SECONDS = 2
CLAIMS = 160
WATCHED_FRAMES = 30
# How far into a step each frame is. The release loses track of a quicker head.
MOVEMENT = (0, 0.15, 0.3, 0.45, 0.6, 0.8, 1, 1, 1, 0.8, 0.6, 0.45, 0.3, 0.15, 0, 0, 0)


class Version:
    """One version of the code, with a home of its own."""

    def __init__(self, code: Path, scratch: Path, stack: ExitStack) -> None:
        scratch.mkdir()
        self._scratch = scratch
        self._stack = stack
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("FACEAUTH_", "PYTHON"))
        }
        self._environment = inherited | {
            "PYTHONPATH": str(code),
            "PYTHONPYCACHEPREFIX": str(scratch.parent / "bytecode"),  # As after an install.
            "FACEAUTH_HOME": str(scratch / "home"),
            "FACEAUTH_KEY_DIR": str(scratch / "keys"),
            "FACEAUTH_CACHE_DIR": str(scratch / "graphs"),
            "FACEAUTH_MODEL_DIR": str(assets.model_dir()),
            "FACEAUTH_PASSIVE_LIVENESS": "false",  # Its models have no test copy.
        }
        self.run("-m", "faceauth", "init", "--controller", "Bench", "--contact", "b@example.org")
        self.ask = self.contender()

    def run(self, *arguments) -> tuple[float, float]:
        cpu = _children_cpu()
        start = time.perf_counter()
        with self._start(arguments) as process:
            process.communicate()
        assert process.returncode == 0, arguments
        return time.perf_counter() - start, _children_cpu() - cpu

    def contender(self, **variables):
        process = self._stack.enter_context(self._start(("-P", CONTENDER), **variables))

        def ask(*task):
            print(json.dumps(task, default=str), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        return ask

    @contextmanager
    def serving(self):
        """Gives the port, and a function for the CPU seconds of all the service's processes."""
        create = ("-m", "faceauth", "api-keys", "create", "monitor", "--role", "monitor")
        with self._start(create) as process:
            headers = {"authorization": f"Bearer {process.stdout.read().strip()}"}
        with self._start(("-m", "faceauth", "serve", "--port", "0")) as server:
            try:
                port = int(server.stdout.readline().rpartition(":")[2])
                yield port, partial(_service_cpu, f"http://127.0.0.1:{port}/metrics", headers)
            finally:
                server.terminate()

    def _start(self, arguments, **variables) -> subprocess.Popen:
        return subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            cwd=self._scratch,
            env=self._environment | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )


class Race:
    def __init__(
        self, photo: Path, videos: list[Path], scratch: Path, rounds: int, stack: ExitStack
    ) -> None:
        self._videos = videos
        self._scratch = scratch
        self._rounds = rounds
        self._sized = {
            label: framed(photo, SIZES[label], scratch / f"{label}.jpg")
            for label in ("640x480", "720p")
        }
        self._people = _people_in(scratch / "people")
        self._newcomers = _people_in(scratch / "newcomers", after=self._people)
        self._old = Version(release.folder(), scratch / "release", stack)
        self._new = Version(release.CHECKOUT, scratch / "today", stack)
        cv2.imwrite(str(scratch / "actor.png"), puppet("alice").still)
        enrolled = {name: photos[0] for name, photos in self._people.items()}
        enrolled |= {"subject": self._sized["640x480"], "actor": scratch / "actor.png"}
        self._keys = {each: each.ask("set_up", enrolled) for each in (self._old, self._new)}

    def verify(self) -> None:
        for label, path in self._sized.items():
            self._both(f"`verify()` at {label}", "verify", "subject", path, VERIFY_CALLS, times=3)

    def http(self) -> None:
        people = list(islice(self._people.items(), CLIENTS))

        def burst(port, cpu_seconds, key):
            calls = [caller(port, key, name, photos[0].read_bytes()) for name, photos in people]
            cpu = cpu_seconds()
            start = time.monotonic()
            with ThreadPoolExecutor(len(calls)) as pool:
                count = sum(pool.map(partial(accepted_until, start + HTTP_SECONDS), calls))
            return (time.monotonic() - start) / count, (cpu_seconds() - cpu) / count

        claims = list(islice(cycle((name, photos[0]) for name, photos in people), CLAIMS))
        with self._old.serving() as old, self._new.serving() as new:
            released = partial(burst, *old, self._keys[self._old])
            today = partial(burst, *new, self._keys[self._new])
            self._row(f"An HTTP verification, from {len(people)} clients", released, today)
            self._row(
                "The same, against workers", partial(self._shared, "verify_each", claims), today
            )
            bare = partial(self._shared, "embed_each", claims)
            self._row("The ceiling: workers that only embed, against the release", released, bare)

    def batches(self) -> None:
        pairs = [(name, photos[0]) for name, photos in self._people.items()]
        claims = list(islice(cycle(pairs), CLAIMS))
        folders = [photos[0].parent for photos in self._newcomers.values()]

        def undone(version, enrol):
            times = enrol()
            version.ask("erase", list(self._newcomers))
            return times

        def in_bulk(version):
            return undone(version, partial(version.ask, "enroll_many", self._scratch / "newcomers"))

        many = partial(self._new.ask, "verify_many", claims)
        self._both("`verify_many`, for each claim", "verify_many", claims)
        self._row("The same, against workers", partial(self._shared, "verify_each", claims), many)
        bulk = partial(in_bulk, self._new)
        by_workers = partial(undone, self._new, partial(self._shared, "enroll_each", folders))
        self._row("`enroll_many`, for each person", partial(in_bulk, self._old), bulk)
        self._row("The same, against workers", by_workers, bulk)

    def video(self) -> None:
        actor = puppet("alice")
        acted = self._scratch / "acted.npz"
        steps = {
            str(step): [actor.frame(str(step), amount) for amount in MOVEMENT] for step in Step
        }
        np.savez(acted, still=[actor.still], **steps)
        # The steps are drawn at random, and a turn costs more than a smile, so these take more rounds.
        self._both("A live challenge's frame", "challenge", "actor", acted, times=5)
        self._both("A recorded challenge's frame", "recorded_challenge", "actor", acted, times=5)
        if self._videos:
            frames = sum(1 for video in self._videos for _ in frames_of(video))
            label = "The same, in videos of real people"
            self._both(label, "filmed_challenges", "actor", self._videos, frames)
        self._both("A frame of `watch`, with one face", "watch_one", "actor", acted, WATCHED_FRAMES)

    def start(self) -> None:
        commands = {
            "A cold `faceauth verify`": (
                "-m",
                "faceauth",
                "verify",
                "subject",
                self._sized["640x480"],
            ),
            "A cold `faceauth list`": ("-m", "faceauth", "list"),
            "Python, and `import faceauth`": ("-c", "import faceauth"),
            "Python, and opening a home": ("-c", "import faceauth; faceauth.FaceAuth().close()"),
        }
        for label, command in commands.items():
            runs = (partial(version.run, *command) for version in (self._old, self._new))
            self._row(label, *runs, times=5)

    @cached_property
    def _workers(self) -> list:
        """Today's code, in one single-threaded process for each core."""
        return [self._new.contender(FACEAUTH_THREADS="1") for _ in range(usable_cpus())]

    def _shared(self, task: str, items: list) -> tuple[float, float]:
        workers = self._workers
        shares = [items[index :: len(workers)] for index in range(len(workers))]
        start = time.perf_counter()
        with ThreadPoolExecutor(len(workers)) as pool:
            times = list(pool.map(lambda ask, share: ask(task, share), workers, shares))
        elapsed = time.perf_counter() - start
        return elapsed / len(items), statistics.fmean(cpu for _, cpu in times)

    def _both(self, label: str, *task, times: int = 1) -> None:
        self._row(label, partial(self._old.ask, *task), partial(self._new.ask, *task), times)

    def _row(self, label: str, other, today, times: int = 1) -> None:
        """The first round only warms up, and who goes first alternates."""
        rounds = []
        for number in range(times * self._rounds + 1):
            order = (other, today) if number % 2 else (today, other)
            measured = {side: side() for side in order}
            rounds.append((measured[other], measured[today]))
        wall, cpu = np.array(rounds[1:]).transpose(2, 1, 0)
        before, now = np.median(wall, axis=1) * 1000
        ratio = np.median(wall[0] / wall[1])
        cpu_ratio = np.median(cpu[0] / cpu[1])
        print(
            f"| {label} | {before:.2f} | {now:.2f} | {ratio:.2f}x | {cpu_ratio:.2f}x |", flush=True
        )


def _people_in(folder: Path, after=()) -> dict[str, list[Path]]:
    """Half of ORL's people, in three 640x480 frames each, with a camera's noise."""
    noise = np.random.default_rng(0).normal(0, 4, (480, 640, 3))
    people = {}
    for name in others()[bool(after) :: 2]:
        (folder / name).mkdir(parents=True)
        photos = []
        for source in assets.orl_people()[name]:
            frame = (scene((source, 300, 200, 90)) + noise).clip(0, 255).astype(np.uint8)
            content = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
            if len(photos) < 3 and _is_usable(content.tobytes()):
                photos.append(folder / name / f"{len(photos)}.jpg")
                photos[-1].write_bytes(content)
        people[name] = photos
    return people


def _is_usable(photo: bytes) -> bool:
    try:
        hazmat.embed(photo)
    except ImageError:
        return False
    return True


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _service_cpu(url: str, headers: dict[str, str]) -> float:
    metrics = httpx.get(url, headers=headers, timeout=30).text
    return float(re.search(r"^process_cpu_seconds_total (\S+)", metrics, re.MULTILINE)[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--photo", type=Path, help="one face; the default is a test portrait")
    parser.add_argument("--videos", type=Path, help="a folder of videos of heads that turn")
    parser.add_argument("--busy", action="store_true", help="keep one core busy meanwhile")
    arguments = parser.parse_args()
    videos = videos_in(arguments.videos.absolute()) if arguments.videos else []
    os.environ["FACEAUTH_MODEL_DIR"] = str(assets.model_dir())
    os.environ["FACEAUTH_CACHE_DIR"] = str(assets.CACHE / "graphs")
    # Not in /tmp, where a sync may cost nothing.
    with TemporaryDirectory(dir=assets.CACHE) as folder, ExitStack() as stack:
        race = Race(
            arguments.photo or assets.portrait(), videos, Path(folder), arguments.rounds, stack
        )
        if arguments.busy:
            neighbour = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: 0"]))
            stack.callback(neighbour.kill)
        print(f"Medians of {arguments.rounds} rounds on {usable_cpus()} cores.\n")
        print("| Work | Release or workers, ms | Today, ms | Speed | By CPU time |")
        print("|---|---|---|---|---|")
        for row in arguments.only:
            getattr(race, row)()


if __name__ == "__main__":
    main()

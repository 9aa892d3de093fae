"""One side of `benchmarks.release`. Its tasks are documented calls, which any version can run.

It reads a task from each line of its input, and prints the seconds and CPU seconds for each unit.
"""

import json
import statistics
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import faceauth

CHALLENGE_TRIES = 10
MIN_CHALLENGE_FRAMES = 30


class Stopwatch:
    def __init__(self) -> None:
        self._wall = time.perf_counter()
        self._cpu = time.process_time()

    def per(self, units: int) -> tuple[float, float]:
        return (time.perf_counter() - self._wall) / units, (time.process_time() - self._cpu) / units


def set_up(auth, photos: dict[str, str]) -> str:
    for name, photo in photos.items():
        auth.grant_consent(name, "signed", ["verify", "identify"])
        auth.enroll(name, photo)
    return auth.api_keys.create("door")


def verify(auth, name: str, photo: str, calls: int):
    times = []
    for _ in range(calls + 1):
        watch = Stopwatch()
        assert auth.verify(name, photo), "a refusal may skip work, so it must not be timed"
        times.append(watch.per(1))
    return [statistics.median(each) for each in zip(*times[1:], strict=True)]


def verify_each(auth, claims: list[list[str]]):
    watch = Stopwatch()
    assert all(auth.verify(name, photo) for name, photo in claims)
    return watch.per(len(claims))


def embed_each(_, claims: list[list[str]]):
    """Decoding, detection and the embedder, with no store."""
    watch = Stopwatch()
    for _, photo in claims:
        faceauth.hazmat.embed(photo)
    return watch.per(len(claims))


def verify_many(auth, claims: list[list[str]]):
    watch = Stopwatch()
    assert all(auth.verify_many(claims))
    return watch.per(len(claims))


def enroll_each(auth, folders: list[str]):
    watch = Stopwatch()
    for folder in map(Path, folders):
        auth.grant_consent(folder.name, "signed")
        auth.enroll(folder.name, sorted(folder.iterdir()))
    return watch.per(len(folders))


def enroll_many(auth, folder: str):
    rows = faceauth.read_folders(folder)
    watch = Stopwatch()
    reports = list(auth.enroll_many(rows, method="signed", given_at=datetime.now(UTC)))
    times = watch.per(len(rows))
    assert all(report.outcome == "enrolled" for report in reports), reports
    return times


def erase(auth, names: list[str]) -> None:
    for name in names:
        auth.erase(name)


def take_warps_for_turns() -> None:
    """Today's code would stop at a warped photo's first turn. It does that work, and then goes on."""
    with suppress(ImportError):
        from faceauth.liveness import turns

        measure = turns.novelty
        turns.novelty = lambda *pairs: max(measure(*pairs) or 0, 1.0)


def challenge(auth, name: str, acted: str):
    """A warped photo does each step as it is asked, so the verdict may be either."""
    steps = dict(np.load(acted))
    prompts = []
    shown = []

    def camera():
        while len(shown) < 200:
            asked = prompts[-1] if prompts and prompts[-1].steps else None
            for frame in steps[str(asked.steps[asked.done]) if asked else "still"]:
                shown.append(frame)
                yield frame

    for _ in range(CHALLENGE_TRIES):
        prompts.clear()
        shown.clear()
        watch = Stopwatch()
        result = auth.authenticate(name, camera(), prompts.append, timeout=60)
        times = watch.per(len(shown))
        auth.unlock(name)
        if len(shown) >= MIN_CHALLENGE_FRAMES:
            return times
    raise AssertionError(f"every challenge ended early: {result}")


def recorded_challenge(auth, name: str, acted: str):
    """The same, as a list of frames that answers a challenge drawn beforehand."""
    steps = dict(np.load(acted))
    drawn = auth.challenge(name)
    frames = [*steps["still"]] * 5 + [frame for step in drawn.steps for frame in steps[str(step)]]
    watch = Stopwatch()
    auth.verify(name, frames, challenge=drawn)
    times = watch.per(len(frames))
    auth.unlock(name)
    return times


def filmed_challenges(auth, name: str, videos: list[str], frames: int):
    """Videos of other people. Each is read to its end, whatever they do and whoever they are."""
    seconds = np.zeros(2)
    for video in videos:
        drawn = auth.challenge(name)
        watch = Stopwatch()
        auth.verify(name, video, challenge=drawn)
        seconds += watch.per(frames)
        auth.unlock(name)
    return seconds.tolist()


def watch_one(auth, name: str, acted: str, frames: int):
    """The work for each frame, without the pauses between frames."""
    started = []
    times = []
    sway = [np.roll(np.load(acted)["still"][0], shift, axis=1) for shift in (0, 2, 4, 2)]

    def camera():
        for frame in islice(cycle(sway), frames):
            started.append(Stopwatch())
            yield frame

    def seen(_):
        times.append(started[-1].per(1))

    events = list(auth.watch(camera(), fps=15, on_view=seen))
    assert name in {event.subject_id for event in events}, events
    return [statistics.fmean(each) for each in zip(*times, strict=True)]


TASKS = (
    set_up,
    verify,
    verify_each,
    embed_each,
    verify_many,
    enroll_each,
    enroll_many,
    erase,
    challenge,
    recorded_challenge,
    filmed_challenges,
    watch_one,
)


def main() -> None:
    tasks = {task.__name__: task for task in TASKS}
    take_warps_for_turns()
    with faceauth.FaceAuth() as auth:
        auth.load_models()
        for line in sys.stdin:
            name, *arguments = json.loads(line)
            print(json.dumps(tasks[name](auth, *arguments)), flush=True)


if __name__ == "__main__":
    main()

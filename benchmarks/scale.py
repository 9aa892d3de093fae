"""A store of a million synthetic people beside one of a thousand. Run it with `make bench-scale`."""

import argparse
import multiprocessing
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.speed import seconds
from faceauth import FaceAuth
from faceauth._util.parallel import chunks
from faceauth.matching.index import TemplateIndex
from support import assets
from support.homes import places_in
from support.population import add_enrolled

QUERIES = 200


def synthetic(count: int) -> np.ndarray:
    vectors = np.random.default_rng(0).standard_normal((count, 128), np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def fill(places: dict, count: int) -> None:
    """Through the vault, as enrolment would write them, with one audit entry each."""
    with FaceAuth.create(**places, controller="Bench", contact="bench@example.org") as auth:
        for chunk in chunks(enumerate(synthetic(count)), 20_000):
            with auth._deployment.transaction() as txn:
                for number, vector in chunk:
                    add_enrolled(auth, txn, f"person {number}", vector)


def peak_resident_mb() -> int:
    status = Path("/proc/self/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) // 1024


def median_ms(calls) -> str:
    return f"{statistics.median(map(seconds, calls)) * 1000:.2f} ms"


def operations(places: dict) -> dict:
    photo = assets.orl_people()["s10"][0]
    names = [f"new {number}" for number in range(100)]
    start = time.perf_counter()
    with FaceAuth(**places) as auth:
        auth.identify(photo)
        found = {"open, to the first identify": f"{time.perf_counter() - start:.1f} s"}
        for name in names:
            auth.grant_consent(name, "signed", ["verify", "identify"])
        found["enroll"] = median_ms(partial(auth.enroll, name, photo) for name in names)
        found["verify"] = median_ms(partial(auth.verify, name, photo) for name in names)
        found["erase"] = median_ms(partial(auth.erase, name) for name in names[1:])
        assert auth.identify(photo).subject_id == names[0]
        found["identify"] = median_ms([partial(auth.identify, photo)] * 100)
        found["list, the first 1,000"] = median_ms([lambda: list(islice(auth.people(), 1000))] * 5)
        found["purge"] = median_ms([auth.purge] * 5)
        found["audit verify"] = median_ms([auth.audit.verify])
    return found | {"peak resident": f"{peak_resident_mb()} MB"}


def search(places: dict, count: int) -> dict:
    """Half of the probes are strangers, whose winner is decided by a hair."""
    import faiss

    vectors = synthetic(count)
    index = faiss.IndexFlatIP(128)
    index.add(vectors)
    probes = np.random.default_rng(1).standard_normal((QUERIES, 128), np.float32) / 11
    probes[::2] += vectors[np.random.default_rng(2).integers(count, size=QUERIES // 2)]
    probes /= np.linalg.norm(probes, axis=1, keepdims=True)
    with FaceAuth(**places) as auth:
        model = auth._services.faces.loader.current()
        new_index = partial(TemplateIndex, model.name, model.examiner.engine)
        with auth._deployment.transaction(durable=False) as txn:
            now = txn.time

        def ours(probe):
            with auth._deployment.gallery.filled(model.name, now, new_index) as gallery:
                return gallery.search(probe)

        winners = [ours(probe).key for probe in probes]
        times = {"ours": [], "FAISS": []}
        for burst in chunks(probes, 20):
            for name, call in (
                ("ours", ours),
                ("FAISS", lambda probe: index.search(probe[None], 2)),
            ):
                time.sleep(0.25)
                times[name] += [seconds(partial(call, probe)) for probe in burst]
    # FAISS ranks by cosine, so the winners are checked against our own score, in full precision.
    metric = model.scorer.metric
    rows, biases = metric.gallery_rows(vectors)
    exact = [(rows @ metric.gallery_query(probe).vector + biases).argmax() for probe in probes]
    # `fill` gives each person two IDs in turn: their row's and their slot's.
    same = sum(key == 2 * number + 1 for key, number in zip(winners, exact, strict=True))
    ours_ms, theirs_ms = (statistics.median(each) * 1000 for each in times.values())
    return {
        "search": f"{ours_ms:.2f} ms; FAISS {theirs_ms:.2f} ms ({theirs_ms / ours_ms:.1f}x)",
        "same winner as an exact search": f"{same} of {QUERIES}",
    }


def apart(work, *arguments):
    """In a fresh process, so that its memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="+", default=[1000, 1_000_000])
    for size in parser.parse_args().people:
        with TemporaryDirectory(dir=assets.CACHE) as folder:
            home = places_in(folder)
            apart(fill, home, size)
            print(f"{size:,} people", flush=True)
            for label, value in (apart(search, home, size) | apart(operations, home)).items():
                print(f"  {label}: {value}", flush=True)

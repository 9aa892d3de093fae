"""Opens the default models on the fastest graph that this CPU computes correctly."""

import logging
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from faceauth.inference.cache import cached
from faceauth.inference.catalogue import DETECTOR, EMBEDDER
from faceauth.inference.cpus import usable_cpus
from faceauth.inference.download import ensure_model
from faceauth.inference.session import Session

# The networks are small: more threads than this only add hand-over time.
MOST_THREADS = 4
# Rounding alone keeps the probe above 0.99. Saturated products take it far lower.
LEAST_AGREEMENT = 0.98

_log = logging.getLogger("faceauth")


@dataclass(frozen=True, slots=True)
class Runtime:
    """Where models and rewritten graphs are kept, and the threads they may use."""

    model_dir: Path
    cache_dir: Path
    threads: int | None = None

    @property
    def thread_count(self) -> int:
        return self.threads or min(usable_cpus(), MOST_THREADS)


def open_detector(runtime: Runtime) -> Session:
    path = ensure_model(DETECTOR, runtime.model_dir)

    def build() -> bytes:
        from faceauth.inference.graphs.yunet import detector_graph

        return detector_graph(path)

    return Session(cached(runtime.cache_dir, DETECTOR, "yunet", build), runtime.thread_count)


def open_embedder(runtime: Runtime, variant: str | None = None) -> tuple[Session, str]:
    """The session and its variant: `int8`, `uint8` or `float`. All give the same embeddings."""
    path = ensure_model(EMBEDDER, runtime.model_dir)

    def build(variant: str) -> bytes:
        from faceauth.inference.graphs import sface, sface_weights

        network = sface_weights.read_network(path)
        if variant == "float":
            return sface.float_graph(network)
        return sface.integer_graph(network, signed=variant == "int8")

    def load(variant: str) -> Session:
        graph = cached(runtime.cache_dir, EMBEDDER, f"sface-{variant}", partial(build, variant))
        return Session(graph, runtime.thread_count)

    def float_answer() -> bytes:
        return _probe(Session(build("float"), runtime.thread_count)).tobytes()

    if variant:
        return load(variant), variant
    expected = np.frombuffer(cached(runtime.cache_dir, EMBEDDER, "probe", float_answer), np.float32)
    # Checked at every start, since a cache folder can be copied to another machine.
    for candidate in ("int8", "uint8"):
        session = load(candidate)
        if _probe(session) @ expected >= LEAST_AGREEMENT:
            return session, candidate
        _log.info("this CPU computes the %s graph wrongly; trying the next variant", candidate)
    return load("float"), "float"


def _probe(session: Session) -> np.ndarray:
    embedding: np.ndarray = session.run(_probe_pixels())[0][0]
    return np.asarray(embedding / np.linalg.norm(embedding))


@cache
def _probe_pixels() -> np.ndarray:
    """Smooth colour waves, which drive the layers over about the range that a face does."""
    y, x, channel = np.ogrid[:112, :112, :4]
    waves = np.sin(x / 9 + channel / 2) * np.cos(y / 7) + np.sin(x * y / 700) / 2
    return np.asarray(128 + 60 * waves, np.uint8)[None]

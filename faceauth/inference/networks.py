"""Opens the default models on the fastest graph that this CPU computes correctly."""

import logging
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from faceauth.inference.cache import cached
from faceauth.inference.catalogue import DETECTOR, EMBEDDER, LANDMARKS, PASSIVE
from faceauth.inference.cpus import usable_cpus
from faceauth.inference.download import ensure_model
from faceauth.inference.session import Session

# The networks are small: more threads than this only add hand-over time.
MOST_THREADS = 4
# With the float graph, on the probe, where rounding alone gives 0.99.
LEAST_AGREEMENT = 0.975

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
        from faceauth.inference.graphs import sface, sface_weights

        network = sface_weights.read_network(path)
        # The dense layer stays in NumPy: a session would hold four more copies of its 25 MB.
        features = Session(sface.layers_graph(network), 1).run(_probe_pixels())[0][0]
        weight = network.dense_weight.reshape(len(network.dense_bias), -1)
        return bytes(np.einsum("ij,j->i", weight, features) + network.dense_bias)

    if variant:
        return load(variant), variant
    expected = np.frombuffer(cached(runtime.cache_dir, EMBEDDER, "probe", float_answer), np.float32)
    # Checked at every start, since a cache folder can be copied to another machine.
    for candidate in ("uint8",) if _saturates(runtime) else ("int8", "uint8"):
        session = load(candidate)
        answer = session.run(_probe_pixels())[0][0]
        if (
            answer @ expected
            >= LEAST_AGREEMENT * np.linalg.norm(answer) * np.linalg.norm(expected)
            > 0
        ):
            return session, candidate
        _log.warning("this CPU computes the %s graph wrongly; trying the next variant", candidate)
    return load("float"), "float"


def open_landmarks(runtime: Runtime) -> Path:
    return ensure_model(LANDMARKS, runtime.model_dir)


def open_passive(runtime: Runtime) -> list[Session]:
    paths = [ensure_model(model, runtime.model_dir) for model in PASSIVE]
    return [Session(path.read_bytes(), runtime.thread_count) for path in paths]


def _saturates(runtime: Runtime) -> bool:
    """x86 without VNNI clips sums of large products. That is too subtle for the probe to show."""

    def build() -> bytes:
        from faceauth.inference.graphs.sface import saturation_graph

        return saturation_graph()

    session = Session(cached(runtime.cache_dir, EMBEDDER, "saturation", build), 1)
    answers = session.run(np.full((1, 8, 8, 64), 255, np.uint8))
    return not all(np.allclose(answer, 1, atol=0.01) for answer in answers)


@cache
def _probe_pixels() -> np.ndarray:
    """Smooth colour waves, which drive the layers over about the range that a face does."""
    y, x, channel = np.ogrid[:112, :112, :4]
    waves = np.sin(x / 9 + channel / 2) * np.cos(y / 7) + np.sin(x * y / 700) / 2
    return np.asarray(128 + 60 * waves, np.uint8)[None]

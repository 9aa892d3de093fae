"""Where models run, and how each is opened as a rewritten graph."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from faceauth.inference.accelerated import Accelerated
from faceauth.inference.cache import cached
from faceauth.inference.catalogue import DETECTOR, EMBEDDER, LANDMARKS, PASSIVE, ModelFile
from faceauth.inference.cpus import usable_cpus
from faceauth.inference.download import ensure_model
from faceauth.inference.session import CPU, Network, Session

# The networks are small: more threads than this only add hand-over time.
MAX_THREADS = 4


@dataclass(frozen=True, slots=True)
class Runtime:
    """Where models and rewritten graphs are kept, and the threads they may use."""

    model_dir: Path
    cache_dir: Path
    threads: int | None = None
    provider: str = CPU

    @property
    def thread_count(self) -> int:
        return self.threads or min(usable_cpus(), MAX_THREADS)

    @property
    def workers(self) -> int:
        """For many images at once."""
        return self.threads or usable_cpus()

    def start(self, graph: bytes, *, final: bool = False) -> Network:
        if self.provider == CPU:
            return Session(graph, self.thread_count, final=final)
        return Accelerated(graph, self.provider)


def open_detector(runtime: Runtime, model: ModelFile = DETECTOR) -> Network:
    """Always on the CPU: a GPU is no quicker at so small a network, and would move the points."""
    path = ensure_model(model, runtime.model_dir)

    def build() -> bytes:
        from faceauth.inference.graphs.yunet import detector_graph

        return detector_graph(path)

    # Beside a GPU nothing else keeps more threads awake, and waking them costs more than they save.
    threads = runtime.thread_count if runtime.provider == CPU else 1
    return Session(cached(runtime.cache_dir, model, "yunet", build), threads, small=True)


def open_scanner(runtime: Runtime) -> Session:
    def build() -> bytes:
        from faceauth.inference.graphs.search import scan_graph

        return scan_graph()

    return Session(cached(runtime.cache_dir, EMBEDDER, "scan", build), runtime.thread_count)


def open_landmarks(runtime: Runtime) -> Session:
    path = ensure_model(LANDMARKS, runtime.model_dir)

    def build() -> bytes:
        from faceauth.inference.graphs.face_mesh import mesh_graph

        return mesh_graph(path)

    return Session(
        cached(runtime.cache_dir, LANDMARKS, "mesh", build), runtime.thread_count, small=True
    )


def open_passive(runtime: Runtime) -> list[Session]:
    def build(path: Path) -> bytes:
        from faceauth.inference.graphs.anti_spoofing import passive_graph

        return passive_graph(path)

    sessions = []
    for model in PASSIVE:
        path = ensure_model(model, runtime.model_dir)
        graph = cached(runtime.cache_dir, model, "passive", partial(build, path))
        sessions.append(Session(graph, runtime.thread_count, small=True))
    return sessions

"""Opens SFace on the fastest graph that this machine computes correctly."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, cast

import numpy as np

from faceauth.errors import DeviceError, ModelError
from faceauth.inference.cache import cached
from faceauth.inference.catalogue import EMBEDDER
from faceauth.inference.download import ensure_model
from faceauth.inference.networks import Runtime
from faceauth.inference.session import CPU, Network, Session

if TYPE_CHECKING:
    from faceauth.inference.graphs.sface import Weights

# With the float graph, on the probe, where rounding alone gives 0.99.
MIN_AGREEMENT = 0.975

_log = logging.getLogger("faceauth")
_opening: dict[Runtime, Future[tuple[Network, str]]] = {}


def open_embedder(runtime: Runtime, variant: str | None = None) -> tuple[Network, str]:
    """The session and its variant: `int8`, `paired`, `uint8`, `half` or `float`."""
    if variant:
        return _load(runtime, ensure_model(EMBEDDER, runtime.model_dir), variant), variant
    begun = _opening.pop(runtime, None)
    return begun.result() if begun else _open_fastest(runtime)


def begin_opening(runtime: Runtime) -> None:
    """Does the work of the next `open_embedder` on another thread. Little of it needs Python's lock."""
    thread = ThreadPoolExecutor(1, "faceauth-opening")
    _opening[runtime] = thread.submit(_open_fastest, runtime)
    thread.shutdown(wait=False)


def _open_fastest(runtime: Runtime) -> tuple[Network, str]:
    path = ensure_model(EMBEDDER, runtime.model_dir)
    answer = cached(runtime.cache_dir, EMBEDDER, "probe", lambda: _float_answer(path))
    expected = np.frombuffer(answer, np.float32)
    # Checked at every start, since a cache folder can be copied to another machine.
    for candidate in _candidates(runtime):
        session = _load(runtime, path, candidate)
        if runtime.provider != CPU:
            for _ in range(4):  # So that the probe meets a replayed graph, after another image.
                session.run(255 - _probe_pixels())
        if _agree(session.run(_probe_pixels())[0][0], expected):
            return session, candidate
        _log.warning("this machine computes the %s graph wrongly; trying the next", candidate)
    if runtime.provider != CPU:
        raise DeviceError("the GPU's embeddings differ from the CPU's; set `device = \"cpu\"`")
    return _load(runtime, path, "float"), "float"


def _load(runtime: Runtime, path: Path, variant: str) -> Network:
    is_float = variant in ("float", "half")
    with_max = is_float or _has_integer_max(runtime)

    def build() -> bytes:
        from faceauth.inference.graphs import sface, sface_weights

        network = sface_weights.read_network(path)
        if is_float:
            return sface.float_graph(network, half=variant == "half")
        return sface.integer_graph(network, cast("Weights", variant), with_max=with_max)

    name = f"sface-{variant}" if with_max else f"sface-{variant}-added"
    return runtime.start(cached(runtime.cache_dir, EMBEDDER, name, build), final=not is_float)


def _float_answer(path: Path) -> bytes:
    from faceauth.inference.graphs import sface, sface_weights

    network = sface_weights.read_network(path)
    # The dense layer stays in NumPy: a session would hold four more copies of its 25 MB.
    features = Session(sface.layers_graph(network, outputs=1), 1).run(_probe_pixels())[0][0]
    weight = network.dense_weight.reshape(len(network.dense_bias), -1)
    return bytes(np.einsum("ij,j->i", weight, features) + network.dense_bias)


def _agree(answer: np.ndarray, expected: np.ndarray) -> bool:
    lengths = np.linalg.norm(answer) * np.linalg.norm(expected)
    return bool(answer @ expected >= MIN_AGREEMENT * lengths > 0)


def _candidates(runtime: Runtime) -> tuple[str, ...]:
    if runtime.provider != CPU:
        return "half", "float"
    if not _saturates(runtime, "int8"):
        return "int8", "uint8"
    if not _saturates(runtime, "paired"):
        return "paired", "uint8"
    return ("uint8",)


def _saturates(runtime: Runtime, kind: Literal["int8", "paired"]) -> bool:
    """x86 without VNNI clips sums of large products. That is too subtle for the probe to show."""

    def build() -> bytes:
        from faceauth.inference.graphs.sface import saturation_graph

        return saturation_graph(kind)

    session = Session(cached(runtime.cache_dir, EMBEDDER, f"saturation-{kind}", build), 1)
    answers = session.run(np.full((1, 8, 8, 64), 255, np.uint8))
    return not all(np.allclose(answer, 1, atol=0.01) for answer in answers)


def _has_integer_max(runtime: Runtime) -> bool:
    """Older releases of ONNX Runtime, such as the last for Intel Macs, have no such kernel."""

    def build() -> bytes:
        from faceauth.inference.graphs.sface import max_graph

        return max_graph()

    try:
        Session(cached(runtime.cache_dir, EMBEDDER, "max", build), 1)
    except ModelError:
        return False
    return True


@cache
def _probe_pixels() -> np.ndarray:
    """Smooth colour waves, which drive the layers over about the range that a face does."""
    y, x, channel = np.ogrid[:112, :112, :4]
    waves = np.sin(x / 9 + channel / 2) * np.cos(y / 7) + np.sin(x * y / 700) / 2
    return np.asarray(128 + 60 * waves, np.uint8)[None]

"""ONNX Runtime sessions."""

import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any, Protocol, cast

from numpy.typing import NDArray

from faceauth._util import forks
from faceauth._util.parallel import is_in_batch
from faceauth.errors import DeviceError, ModelError
from faceauth.inference.threading_choice import ThreadingChoice

# Read once, as ONNX Runtime loads. Its API call alone still lets a first event and a device ID out.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()

__all__ = ["CPU", "CUDA", "Network", "Session", "onnxruntime"]

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
FORKED_GPU = "a GPU cannot be used in a process forked after its models were loaded; load them after the fork"

# The rare close look at a whole frame takes tens of megabytes, which a session would keep.
_LARGE_IMAGE = 10**6
_GIVE_BACK = onnxruntime.RunOptions()
_GIVE_BACK.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")


class Network(Protocol):
    """Safe to call from several threads."""

    def run(self, pixels: NDArray[Any], /) -> list[NDArray[Any]]: ...


class Session:
    """Runs on the provider that was asked for, or not at all.

    A graph that is `final` opens sooner, since ONNX Runtime does not search it for nodes to fuse.
    One that is `small` runs on a single thread whenever that is quicker.
    """

    def __init__(
        self,
        graph: bytes | Path,
        threads: int,
        provider: str = CPU,
        provider_options: dict[str, str] | None = None,
        *,
        final: bool = False,
        small: bool = False,
    ) -> None:
        require_installed(provider)
        start = partial(_start, graph, provider, provider_options or {}, final=final)
        self.inner: Any = _Restarting(partial(start, threads), provider)
        self._start_single = partial(start, 1)
        self._single: Any = self.inner if threads == 1 or provider != CPU else None
        self._starting = threading.Lock()
        self._is_small = small
        self._choices: dict[tuple[int, ...], ThreadingChoice] = defaultdict(ThreadingChoice)
        self.inputs: list[str] = [each.name for each in self.inner.get_inputs()]
        self.outputs: list[str] = [each.name for each in self.inner.get_outputs()]

    def run(self, *arrays: NDArray[Any]) -> list[NDArray[Any]]:
        if is_in_batch():
            return self._run_single(arrays)
        if not self._is_small or self._single is self.inner:
            return self._run(self.inner, arrays)
        return self._choices[arrays[0].shape].run(
            lambda: self._run(self.inner, arrays), lambda: self._run_single(arrays)
        )

    def _run_single(self, arrays: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        return self._run(self._single_threaded(), arrays)

    def _run(self, session: Any, arrays: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        feeds = dict(zip(self.inputs, arrays, strict=True))
        options = _GIVE_BACK if arrays[0].ndim == 4 and arrays[0][0].size > _LARGE_IMAGE else None
        return cast("list[NDArray[Any]]", session.run(self.outputs, feeds, options))

    def _single_threaded(self) -> Any:
        """In a batch, a session's own threads would spin on the cores that other images need."""
        if self._single is None:
            with forks.critical, self._starting:
                self._single = self._single or _Restarting(self._start_single, CPU)
        return self._single


class _Restarting:
    """Stands for an `InferenceSession`. A forked child lacks that one's threads, and starts its own."""

    def __init__(self, start: Callable[[], Any], provider: str) -> None:
        self._start = start
        self._provider = provider
        self._session = start()
        forks.in_child(self._abandon)

    def __getattr__(self, name: str) -> Any:
        if self._session is None:
            if self._provider != CPU:
                raise DeviceError(FORKED_GPU)
            self._session = self._start()
        return getattr(self._session, name)

    def _abandon(self) -> None:
        forks.abandon(self._session)
        self._session = None


def _start(
    graph: bytes | Path,
    provider: str,
    provider_options: dict[str, str],
    threads: int,
    *,
    final: bool,
) -> Any:
    options = session_options(threads)
    if final:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(
            graph, options, providers=[(provider, provider_options)], enable_fallback=False
        )
    except Exception as error:  # ONNX Runtime's errors share no base class.
        failure = ModelError if provider == CPU else DeviceError
        what = graph if isinstance(graph, Path) else "a model"
        raise failure(
            f"cannot load {what} on {provider}: {' '.join(str(error).split())[:400]}"
        ) from error
    require_active(session, provider)
    return session


def session_options(threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Otherwise an idle session's threads spin on the cores that the next one needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


def is_installed(provider: str) -> bool:
    return provider in onnxruntime.get_available_providers()


def require_installed(provider: str) -> None:
    if provider == CUDA:
        if not is_installed(provider):
            raise DeviceError(
                "CUDA was asked for, but this ONNX Runtime has none; run `faceauth doctor` for the fix"
            )
        # The CUDA libraries that pip installed are not on the search path. It prints what it misses.
        with redirect_stdout(sys.stderr):
            onnxruntime.preload_dlls()


def require_active(session: Any, provider: str) -> None:
    """ONNX Runtime only warns when a provider fails to start, and goes on with the CPU."""
    if session.get_providers()[0] != provider:
        raise DeviceError(
            f"{provider} did not start; check the driver with `nvidia-smi`, then run `faceauth doctor`"
        )

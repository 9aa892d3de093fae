"""Runs a graph on a GPU: one image by replaying a CUDA graph, and more in batches.

All of it happens on one thread, because ONNX Runtime captures a CUDA graph for a single thread, and
another thread's work would spoil the capture.
"""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faceauth.errors import DeviceError
from faceauth.inference.session import CPU, CUDA, FORKED_GPU, Session, onnxruntime

# Shorter batches are padded, since every new shape is planned afresh.
BATCH = 32


class _DeviceThread:
    """Starts on first use. A child forked after that has neither the thread nor the GPU."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1, "faceauth-device")
        self._process: int | None = None

    def submit(self, work: Callable[..., Any], *arguments: Any, **options: Any) -> Future[Any]:
        self._process = self._process or os.getpid()
        if self._process != os.getpid():
            raise DeviceError(FORKED_GPU)
        return self._pool.submit(work, *arguments, **options)


_device_thread = _DeviceThread()


class Accelerated:
    """For a graph with one input of a fixed size and one output, whose first axis is the batch."""

    def __init__(self, graph: bytes, provider: str = CUDA) -> None:
        tuned = {} if provider == CPU else {"cudnn_conv_algo_search": "HEURISTIC"}
        captured = {} if provider == CPU else {"enable_cuda_graph": "1"}
        self._device = "cpu" if provider == CPU else "cuda"
        self._batches: Session = _device_thread.submit(Session, graph, 1, provider, tuned).result()
        self._singles: Session = _device_thread.submit(
            Session, graph, 1, provider, tuned | captured
        ).result()
        self._binding: Any = None

    def run(self, pixels: NDArray[Any], /) -> list[NDArray[Any]]:
        work = self._alone if len(pixels) == 1 else self._together
        try:
            return [_device_thread.submit(work, pixels).result()]
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise DeviceError(f"the GPU failed: {error}") from error

    def _together(self, pixels: NDArray[Any]) -> NDArray[Any]:
        padded = np.concatenate([pixels, pixels[:1].repeat(-len(pixels) % BATCH, axis=0)])
        parts = [self._batches.run(part)[0] for part in np.split(padded, len(padded) // BATCH)]
        return np.concatenate(parts)[: len(pixels)]

    def _alone(self, pixels: NDArray[Any]) -> NDArray[Any]:
        if self._binding is None:
            self._bind(pixels, self._batches.run(pixels)[0])
        self._source.update_inplace(np.ascontiguousarray(pixels))
        self._binding.synchronize_inputs()
        self._singles.inner.run_with_iobinding(self._binding)
        self._binding.synchronize_outputs()
        return np.array(self._result.numpy())

    def _bind(self, pixels: NDArray[Any], result: NDArray[Any]) -> None:
        """Buffers at fixed addresses, which a replay reads and writes."""
        self._source = self._buffer_like(pixels)
        self._result = self._buffer_like(result)
        binding = self._singles.inner.io_binding()
        binding.bind_ortvalue_input(self._singles.inputs[0], self._source)
        binding.bind_ortvalue_output(self._singles.outputs[0], self._result)
        self._binding = binding

    def _buffer_like(self, array: NDArray[Any]) -> Any:
        make = onnxruntime.OrtValue.ortvalue_from_shape_and_type
        return make(array.shape, array.dtype, self._device, 0)

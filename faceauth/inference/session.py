"""ONNX Runtime sessions."""

import os
from typing import Any, cast

from numpy.typing import NDArray

# Read once, as ONNX Runtime loads. Its API call alone still lets a first event and a device ID out.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()

RUNTIME_VERSION: str = onnxruntime.__version__


class Session:
    """A graph with one input. Safe to call from several threads."""

    def __init__(self, graph: bytes, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Otherwise an idle session's threads spin on the cores that the next one needs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
        self._input = self._session.get_inputs()[0].name
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, pixels: NDArray[Any]) -> list[NDArray[Any]]:
        return cast("list[NDArray[Any]]", self._session.run(self._outputs, {self._input: pixels}))

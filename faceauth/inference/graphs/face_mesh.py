"""MediaPipe's face mesh, from its TFLite file, as a graph for `uint8` BGR input.

ONNX Runtime keeps convolutions, sums and ReLU in its fast blocked layout, and leaves it for any
other operator. So PReLU and the padding of channels are written as convolutions.
"""

from pathlib import Path

import numpy as np
import tflite
from numpy.typing import NDArray

from faceauth.inference.graphs.builder import GraphBuilder

SIDE = 192

Floats = NDArray[np.float32]


def mesh_graph(path: Path) -> bytes:
    """Outputs the points' 1,404 coordinates, then the logit that a face is present."""
    model = tflite.Model.GetRootAs(path.read_bytes())
    published = model.Subgraphs(0)
    translator = _Translator(model)
    for index in range(published.OperatorsLength()):
        translator.translate(published.Operators(index))
    outputs = [translator.activations[index] for index in published.OutputsAsNumpy()]
    return translator.graph.serialise((1, SIDE, SIDE, 3), outputs)


class _Translator:
    """Knows the seven operators of that one file, whose hash has been checked."""

    def __init__(self, model: tflite.Model) -> None:
        self._model = model
        self._published = model.Subgraphs(0)
        self._pixels = self._published.Inputs(0)
        self._weights: dict[int, Floats] = {}
        self.graph = GraphBuilder()
        self.activations = {self._pixels: self.graph.float_planes()}

    def translate(self, operator: tflite.Operator) -> None:
        name = tflite.opcode2name(self._model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
        source, *others = operator.InputsAsNumpy().tolist()
        target = operator.Outputs(0)
        if name == "DEQUANTIZE":
            self._weights[target] = self._stored_weights(source)
            return
        x = self.activations[source]
        match name:
            case "CONV_2D" | "DEPTHWISE_CONV_2D":
                x = self._convolution(source, target, *others, depthwise=name != "CONV_2D")
            case "PRELU":
                x = self._prelu(x, self._weights[others[0]].ravel())
            case "ADD":
                x = self.graph.add("Add", x, self.activations[others[0]])
            case "MAX_POOL_2D":
                x = self.graph.add("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
            case "PAD":
                widening = np.eye(self._shape(target)[3], self._shape(source)[3], dtype=np.float32)
                x = self.graph.add("Conv", x, widening[:, :, None, None])
            case _:
                raise ValueError(f"unexpected operator {name}")
        self.activations[target] = x

    def _convolution(
        self, source: int, target: int, kernel: int, bias: int, *, depthwise: bool
    ) -> str:
        weight = self._weights[kernel].transpose((3, 0, 1, 2) if depthwise else (0, 3, 1, 2))
        if source == self._pixels:  # It was trained on RGB from 0 to 1.
            weight = weight[:, ::-1] / np.float32(255)
        side = self._shape(source)[1]
        new_side = self._shape(target)[1]
        stride = -(-side // new_side)
        padding = (new_side - 1) * stride + weight.shape[2] - side
        before = padding // 2
        after = padding - before
        return self.graph.add(
            "Conv",
            self.activations[source],
            weight,
            self._weights[bias],
            group=len(weight) if depthwise else 1,
            strides=[stride, stride],
            pads=[before, before, after, after],
        )

    def _prelu(self, x: str, slope: Floats) -> str:
        def scaled(y: str, factors: Floats) -> str:
            return self.graph.add("Conv", y, factors[:, None, None, None], group=len(factors))

        # Two passes over memory, since the ReLU and the sum each fuse with the convolution before.
        below_zero = self.graph.add("Relu", scaled(x, np.full_like(slope, -1)))
        return self.graph.add("Add", scaled(below_zero, 1 - slope), x)

    def _stored_weights(self, index: int) -> Floats:
        stored = self._model.Buffers(self._published.Tensors(index).Buffer()).DataAsNumpy()
        return np.asarray(stored.view("<f2").reshape(self._shape(index)), np.float32)

    def _shape(self, index: int) -> list[int]:
        return list(self._published.Tensors(index).ShapeAsNumpy().tolist())

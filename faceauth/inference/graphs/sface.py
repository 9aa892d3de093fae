"""SFace as a float graph, and as an integer graph that stays `uint8` from pixels to the last layer.

ONNX Runtime's own quantiser gains nothing on this network, because PReLU has no integer kernel.
Here every channel has its own scale, folded into the weights on both sides of it, so that every
tensor has scale 1 and zero point 128, and PReLU becomes `Max(y, slope * y)`.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faceauth.inference.graphs.builder import INPUT, MICROSOFT, GraphBuilder
from faceauth.inference.graphs.sface_weights import Floats, Network

INPUT_SHAPE = ("batch", 112, 112, 4)
RANGES_FILE = Path(__file__).with_name("sface_ranges.npy")

_ONE = np.float32(1)
_MIDDLE = np.uint8(128)


def float_graph(network: Network, *, with_activations: bool = False) -> bytes:
    """`with_activations` also outputs each PReLU's input, for measuring ranges."""
    graph = GraphBuilder()
    x = graph.add("Sub", graph.float_planes(), np.float32(127.5))
    activations = []
    for layer in network.layers:
        weight = _with_alpha(layer.weight)
        activations.append(graph.add("Conv", x, weight, layer.bias, **layer.geometry))
        x = graph.add("PRelu", activations[-1], layer.slope[:, None, None])
    weight = network.dense_weight.reshape(len(network.dense_bias), -1)
    embedding = graph.add("Gemm", graph.add("Flatten", x), weight, network.dense_bias, transB=1)
    return graph.serialise(INPUT_SHAPE, [embedding, *(activations if with_activations else [])])


def integer_graph(network: Network, *, signed: bool) -> bytes:
    """Signed weights are fastest, but their products saturate on x86 without VNNI."""
    graph = GraphBuilder()
    widths = np.cumsum([len(layer.bias) for layer in network.layers])
    ranges = np.split(np.load(RANGES_FILE).astype(np.float32), widths[:-1])
    x = INPUT
    scale: Floats = np.ones(3, np.float32)
    for layer, reach in zip(network.layers, ranges, strict=True):
        # A slope above 1 needs Min, which is Max on the negated channel.
        next_scale = np.where(layer.slope > 1, -reach, reach) / 127
        incoming = scale[:, None, None, None] if layer.groups > 1 else scale[None, :, None, None]
        weight = _with_alpha(layer.weight * incoming / next_scale[:, None, None, None])
        bias = layer.bias / next_scale
        if x == INPUT:
            bias = bias + weight.sum(axis=(1, 2, 3)) / 2  # The zero point is 128, not 127.5.
        y = _convolve(graph, x, weight, bias, signed, **layer.geometry)
        slopes = layer.slope[:, None, None, None]
        sloped = _convolve(graph, y, slopes, np.zeros_like(bias), signed, group=len(bias))
        x, scale = graph.add("Max", y, sloped), next_scale

    dense = (network.dense_weight * scale[None, :, None]).transpose(0, 2, 1)
    values, steps, zero = _quantise(dense.reshape(len(dense), -1), signed)
    embedding = graph.add(
        "MatMulIntegerToFloat",
        *(graph.add("Flatten", x), values.T, _ONE, steps, _MIDDLE, zero, network.dense_bias),
        domain=MICROSOFT,
    )
    return graph.serialise(INPUT_SHAPE, [embedding])


def _with_alpha(weight: Floats) -> Floats:
    """The fast kernels want input channels in fours, so the input is BGRA and ignores the A."""
    return np.pad(weight, [(0, 0), (0, 1), (0, 0), (0, 0)]) if weight.shape[1] == 3 else weight


def _convolve(
    graph: GraphBuilder, x: str, weight: Floats, bias: Floats, signed: bool, **geometry: Any
) -> str:
    values, steps, zero = _quantise(weight, signed)
    offsets = np.rint(bias / steps).astype(np.int32)
    return graph.add(
        "QLinearConv",
        *(x, _ONE, _MIDDLE, values, steps, zero, _ONE, _MIDDLE, offsets),
        domain=MICROSOFT,
        channels_last=1,
        **geometry,
    )


def _quantise(weight: Floats, signed: bool) -> tuple[NDArray[Any], Floats, NDArray[Any]]:
    """Values, steps and zero points: symmetric, with one step for each output channel."""
    rows = weight.reshape(len(weight), -1)
    steps = np.maximum(np.maximum(rows.max(axis=1), -rows.min(axis=1)), 1e-6) / 127
    kind, zero = (np.int8, 0) if signed else (np.uint8, 128)
    values = rows / steps[:, None]
    values += zero
    values = np.rint(values, out=values).astype(kind).reshape(weight.shape)
    return values, steps.astype(np.float32), np.full(len(rows), zero, kind)

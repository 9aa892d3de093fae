"""YuNet for `uint8` input of any size, with its twelve outputs merged into one."""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from faceauth.inference.graphs.builder import GraphBuilder

_HEADS = ("cls", "obj", "bbox", "kps")
_STRIDES = (8, 16, 32)
_COLUMNS = 16


def detector_graph(path: Path) -> bytes:
    """Outputs (batch, cell, 16): two score logits, a box and five points for each cell."""
    published = onnx.load(path).graph
    tensors = {each.name: numpy_helper.to_array(each) for each in published.initializer}
    makers = {node.output[0]: node for node in published.node}
    graph = GraphBuilder()
    copied = {published.input[0].name: graph.float_planes()}

    def copy(name: str) -> str:
        if name not in copied:
            node = makers[name]
            operands = [tensors[each] if each in tensors else copy(each) for each in node.input]
            attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
            copied[name] = graph.add(node.op_type, *operands, **attributes)
        return copied[name]

    def last_conv(name: str) -> onnx.NodeProto:
        node = makers[name]
        return node if node.op_type == "Conv" else last_conv(node.input[0])

    def stacked(convs: list[onnx.NodeProto]) -> list[np.ndarray]:
        return [np.concatenate([tensors[conv.input[i]] for conv in convs]) for i in (1, 2)]

    levels = []
    for stride in _STRIDES:
        depthwise = [last_conv(f"{head}_{stride}") for head in _HEADS]
        pointwise = [last_conv(conv.input[0]) for conv in depthwise]
        x = graph.add("Conv", copy(pointwise[0].input[0]), *stacked(pointwise))
        x = graph.add("Conv", x, *stacked(depthwise), group=_COLUMNS, pads=[1] * 4)
        x = graph.add("Transpose", x, perm=[0, 2, 3, 1])
        levels.append(graph.add("Reshape", x, np.array([0, -1, _COLUMNS])))
    cells = graph.add("Concat", *levels, axis=1)
    return graph.serialise(("batch", "height", "width", 3), [cells])

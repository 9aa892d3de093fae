"""Converts the exported network to 8-bit integers, which halves its time, and takes off its head."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.utils import Extractor
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

# The stem and the covariance pooling stay in floating point.
INTEGER_LAYERS = tuple(f"/body.{number}/" for number in range(3, 12))


class Calibration(CalibrationDataReader):
    def __init__(self, faces: np.ndarray) -> None:
        self._feeds = ({"face": (face / 255).astype(np.float32)[None, None]} for face in faces)

    def get_next(self):
        return next(self._feeds, None)


def widened(exported: Path) -> onnx.ModelProto:
    """The network, with any weights that are stored in half precision in full."""
    model = onnx.load(exported)
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in list(model.graph.node):
        if node.op_type == "Cast" and node.input[0] in tensors:
            tensor = tensors[node.input[0]]
            values = numpy_helper.to_array(tensor).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(values, node.output[0]))
            model.graph.node.remove(node)
    return model


def last_layer(model: onnx.ModelProto) -> np.ndarray:
    """The head that gives the logits: a row for each feature, then the bias."""
    node = next(node for node in model.graph.node if node.output[0] == "logits")
    tensors = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    return np.vstack([tensors[node.input[1]].T, tensors[node.input[2]]])


def write(model: onnx.ModelProto, faces: np.ndarray, target: Path) -> None:
    """The result takes a face of any size, and gives its features and the middle layer's maps."""
    body = Extractor(onnx.shape_inference.infer_shapes(model)).extract_model(
        ["face"], ["features", "maps"]
    )
    layers = [node.name for node in body.graph.node if node.name.startswith(INTEGER_LAYERS)]
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder) / "body.onnx"
        onnx.save(body, draft)
        quantize_static(
            draft,
            draft,
            Calibration(faces),
            nodes_to_quantize=layers,
            per_channel=True,
            reduce_range=True,  # Or a CPU without VNNI would overflow.
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QInt8,
        )
        result = onnx.load(draft)
    del result.graph.value_info[:]
    for value in (result.graph.input[0], result.graph.output[1]):
        for dimension in value.type.tensor_type.shape.dim[2:]:
            dimension.dim_param = f"{value.name}_side"
    onnx.save(result, target)

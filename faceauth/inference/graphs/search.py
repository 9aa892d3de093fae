"""The gallery's scan: one `uint8` probe times blocks of `int8` templates."""

from onnx import TensorProto, helper


def scan_graph() -> bytes:
    kinds = {"probe": TensorProto.UINT8, "blocks": TensorProto.INT8, "products": TensorProto.INT32}
    *inputs, output = (
        helper.make_tensor_value_info(name, kind, None) for name, kind in kinds.items()
    )
    node = helper.make_node("MatMulInteger", ["probe", "blocks"], ["products"])
    graph = helper.make_graph([node], "scan", inputs, [output])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    return bytes(model.SerializeToString())

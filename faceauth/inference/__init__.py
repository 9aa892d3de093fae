"""Model files, graph rewrites and ONNX Runtime sessions."""

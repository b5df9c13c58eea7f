"""Export to ONNX, from the graph that `torch.export` makes."""

from rushlight.onnx._export import ONNXProgram, export, is_in_onnx_export

__all__ = ["ONNXProgram", "export", "is_in_onnx_export"]

"""Export to ONNX, from the graph that `torch.export` makes."""

from rushlight._api.library_names import _shape_as_tensor
from rushlight._compat import unsupported
from rushlight._compat.modules import answering, submodule
from rushlight.onnx._export import ONNXProgram, export, is_in_onnx_export

__all__ = ["ONNXProgram", "export", "is_in_onnx_export"]

unsupported.add_to(__name__)
_SAME = "Return a decorator that changes nothing, since `export` never calls symbolic functions."
submodule(f"{__name__}.symbolic_helper", parse_args=answering(lambda function: function, _SAME))
submodule(f"{__name__}.operators", shape_as_tensor=_shape_as_tensor)
register_custom_op_symbolic = unregister_custom_op_symbolic = answering(
    None, "Do nothing: these are for the TorchScript exporter, and `export` refuses such operators."
)

"""Users' own operators. `docs/custom-operators.md` shows each way to declare one."""

from rushlight.library._checking import OpCheckError, opcheck
from rushlight.library._custom_op import CustomOpDef, custom_op
from rushlight.library._declarations import fused_op, pointwise_op
from rushlight.library._inference import infer_schema
from rushlight.library._kernels import fallthrough_kernel, get_ctx
from rushlight.library._registration import (
    Library,
    _scoped_library,
    define,
    impl,
    register_autocast,
    register_autograd,
    register_fake,
    register_kernel,
    register_torch_dispatch,
    register_vmap,
)

impl_abstract = register_fake

__all__ = [
    "CustomOpDef", "Library", "OpCheckError", "custom_op", "define", "fallthrough_kernel",
    "fused_op", "get_ctx", "impl", "impl_abstract", "infer_schema", "opcheck", "pointwise_op",
    "register_autocast", "register_autograd", "register_fake", "register_kernel",
    "register_torch_dispatch", "register_vmap",
]  # fmt: skip

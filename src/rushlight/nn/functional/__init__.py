"""Neural-network layers as functions."""

# ruff: noqa: F403
from __future__ import annotations

import importlib as _importlib
import typing as _typing

from rushlight._core.overloads import aten as _aten
from rushlight._core.tensor import Tensor
from rushlight.nn.functional.activations import *
from rushlight.nn.functional.attention import *
from rushlight.nn.functional.convolution import *
from rushlight.nn.functional.dropouts import *
from rushlight.nn.functional.embeddings import *
from rushlight.nn.functional.losses import *
from rushlight.nn.functional.margins import *
from rushlight.nn.functional.normalization import *
from rushlight.nn.functional.pooling import *
from rushlight.nn.functional.spatial import *

# The functions that are exactly an operator's entry point, which is generated on first use.
_OPERATORS = {
    name: name
    for name in [
        "bilinear",
        "celu_",
        "cosine_similarity",
        "elu_",
        "gelu",
        "hardshrink",
        "hardtanh_",
        "leaky_relu_",
        "linear",
        "one_hot",
        "pairwise_distance",
        "pdist",
        "prelu",
        "relu_",
        "rms_norm",
        "rrelu_",
        "scaled_dot_product_attention",
        "selu_",
        "sigmoid",
        "softplus",
        "softshrink",
        "tanh",
        "threshold_",
        "glu",
        "layer_norm",
    ]
} | {"logsigmoid": "log_sigmoid"}

_OF_OVERRIDES = (
    "handle_torch_function",
    "has_torch_function",
    "has_torch_function_unary",
    "has_torch_function_variadic",
)


def grouped_mm(
    mat_a: Tensor,
    mat_b: Tensor,
    *,
    offs: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: _typing.Any = None,
) -> Tensor:
    """Multiply each group of rows, which ends at its element of `offs`, by its own matrix."""
    return _aten._grouped_mm(mat_a, mat_b, offs, bias, out_dtype)


def __getattr__(name: str) -> _typing.Any:
    if name == "grad":
        return _importlib.import_module("rushlight.nn.grad")
    if name in _OF_OVERRIDES:
        return getattr(_importlib.import_module("rushlight.overrides"), name)
    if name not in _OPERATORS:
        raise AttributeError(f"module 'torch.nn.functional' has no attribute {name!r}")
    function = globals()[name] = getattr(_aten, _OPERATORS[name])
    return function


def __dir__() -> list[str]:
    return sorted({*globals(), *_OPERATORS})


if _typing.TYPE_CHECKING:
    from rushlight._stubs.functional import *

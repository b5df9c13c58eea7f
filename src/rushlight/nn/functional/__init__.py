"""Neural-network layers as functions."""

# ruff: noqa: F403
from __future__ import annotations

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


def __getattr__(name: str) -> _typing.Any:
    if name not in _OPERATORS:
        raise AttributeError(f"module 'torch.nn.functional' has no attribute {name!r}")
    function = globals()[name] = getattr(_aten, _OPERATORS[name])
    return function


def __dir__() -> list[str]:
    return sorted({*globals(), *_OPERATORS})


if _typing.TYPE_CHECKING:
    from rushlight._stubs.functional import *

"""Where PyTorch's pickles look for those functions of `nn.functional` that are operators."""

from typing import Any

from rushlight._core import overloads, registry


def __getattr__(name: str) -> Any:
    if not registry.packet("aten", name):
        raise AttributeError(f"module 'torch._C._nn' has no attribute {name!r}")
    return overloads.public(name)

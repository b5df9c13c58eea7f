"""Quantization is unsupported. The marks that models carry for it pass floats through."""

from typing import Any

import rushlight
from rushlight._compat import unsupported
from rushlight._compat.modules import submodule
from rushlight._core.tensor import Tensor
from rushlight.nn import Identity, Module

__path__: list[str] = []
unsupported.add_to(__name__)


class QuantStub(Identity):
    """Marks where a model's input would be quantized."""


class DeQuantStub(Identity):
    """Marks where a model's output would be turned back to floats."""


class FloatFunctional(Module):
    """Arithmetic as the methods of a module, which quantization would observe."""

    def add(self, x: Tensor, y: Any) -> Tensor:
        """Return `x + y`."""
        return x + y

    def mul(self, x: Tensor, y: Any) -> Tensor:
        """Return `x * y`."""
        return x * y

    def cat(self, x: list[Tensor], dim: int = 0) -> Tensor:
        """Join tensors."""
        return rushlight.cat(x, dim)

    def add_relu(self, x: Tensor, y: Tensor) -> Tensor:
        """Return `relu(x + y)`."""
        return (x + y).relu()

    add_scalar, mul_scalar = add, mul


quantization = submodule(f"{__name__}.quantization", QuantStub=QuantStub, DeQuantStub=DeQuantStub)
submodule(f"{__name__}.nn.quantized", FloatFunctional=FloatFunctional)

"""Shorthands for declaring many similar pointwise operators."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from rushlight._core import dtypes
from rushlight._core.operator import Operator
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.pointwise.family import Promote, pointwise


def elementwise(schema: str, numpy: Callable[..., Any], doc: str, **options: Any) -> Operator:
    """Declare a pointwise primitive that needs no checks beyond those of its family."""

    def check(*specs: Any) -> None:
        pass

    check.__doc__ = doc
    return pointwise(schema, numpy=numpy, **options)(check)


def function(name: str, numpy: Callable[..., Any], doc: str, **options: Any) -> Operator:
    """Declare a primitive of one argument that promotes integers, lowered under its own name."""
    options = {"scalar": name, "promote": Promote.TO_FLOAT, "tags": "core"} | options
    schema = f"{name}(Tensor self) -> Tensor"
    return elementwise(schema, numpy, f"Return {doc} of each element.", **options)


def checked_by(check: Callable[..., None]) -> Callable[[Operator], Operator]:
    """Have a pointwise decomposition call `check` on its arguments before they are promoted."""

    def decorate(op: Operator) -> Operator:
        body = op.body

        @functools.wraps(body)
        def checked(*args: Any) -> Any:
            check(*args)
            return body(*args)

        op.body = checked
        return op

    return decorate


def flat(op: Operator, inputs: str = "self") -> Operator:
    """Declare that `op` is a step function of `inputs`: their gradients are zero."""
    for name in inputs.split():
        op.derivative(name)(lambda grad: aten.zeros_like(grad))
    return op


def as_tensors(*operands: Any) -> list[Tensor]:
    """Turn the numbers among a decomposition's promoted operands into 0-dim tensors."""
    tensors = [operand for operand in operands if isinstance(operand, Tensor)]
    like = tensors[0] if tensors else aten.empty((), dtype=dtypes.result_type(operands))
    return [x if isinstance(x, Tensor) else like.new_full((), x) for x in operands]


def inexact(self: Tensor) -> Tensor:
    """Return `self`, in the default float dtype if it holds integers."""
    return self if self.dtype.is_inexact else self.to(dtypes.defaults.floating)


def integers(make: Any, *shape: int, low: int = 1, high: int = 6) -> Tensor:
    """Return a sample of integers."""
    return make(*shape, dtype=dtypes.int64, low=low, high=high)

"""Shorthands for declaring many similar pointwise operators."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from rushlight._core import dtypes
from rushlight._core.extras import require
from rushlight._core.operator import Operator
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.pointwise.family import ORDERED, Promote, pointwise

# The `numpy_cost` of a typical special function.
SPECIAL_COST = 10


def check_some_tensor(*operands: Any) -> None:
    if not any(isinstance(operand, (Tensor, Spec)) for operand in operands):
        raise TypeError(f"at least one operand must be a tensor, got {operands}")


def elementwise(schema: str, numpy: Callable[..., Any], doc: str, **options: Any) -> Operator:
    """Declare a pointwise primitive that needs no checks beyond those of its family."""

    def check(*specs: Any) -> None:
        check_some_tensor(*specs)

    check.__doc__ = doc
    return pointwise(schema, numpy=numpy, **options)(check)


def function(name: str, numpy: Callable[..., Any], doc: str, **options: Any) -> Operator:
    """Declare a primitive of one argument that promotes integers, lowered under its own name."""
    options = {
        "scalar": name,
        "promote": Promote.TO_FLOAT,
        "tags": "core",
        "numpy_cost": 2,
    } | options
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
    check_some_tensor(*operands)
    like = next(operand for operand in operands if isinstance(operand, Tensor))
    return [x if isinstance(x, Tensor) else like.new_full((), x) for x in operands]


def inexact(self: Tensor) -> Tensor:
    """Return `self`, in the default float dtype if it holds integers."""
    return self if self.dtype.is_inexact else self.to(dtypes.defaults.floating)


def integers(make: Any, *shape: int, low: int = 1, high: int = 6) -> Tensor:
    """Return a sample of integers."""
    return make(*shape, dtype=dtypes.int64, low=low, high=high)


def numpy_when(op: Operator, applies: Callable[[Spec], bool], numpy: Callable[..., Any]) -> None:
    """Give a primitive a second array function, for the results that `applies` to.

    The choice is made once for each signature, so the usual case keeps its bare ufunc.
    """
    usual, special = op.make_kernel, kernel_factory_of(op, numpy)
    assert usual is not None
    op.make_kernel = lambda result, *specs: (special if applies(result) else usual)(result, *specs)


def kernel_factory_of(op: Operator, numpy: Callable[..., Any]) -> Callable[..., Any]:
    """Return the kernel factory that a primitive would have, had it been declared with `numpy`."""
    declared: Any = op.make_kernel
    return functools.partial(declared.func, numpy)


def from_scipy(name: str) -> Callable[..., Any]:
    """Return a function of `scipy.special`, which is imported when it is first called."""
    return lambda *arrays: getattr(require("scipy.special"), name)(*arrays)


def special(name: str, numpy: Callable[..., Any], doc: str, **options: Any) -> Operator:
    """Declare a real function of one argument that only `torch.special` offers."""
    defaults = {
        "scalar": name,
        "accepts": ORDERED,
        "in_place": False,
        "variants": "",
        "tags": "",
        "numpy_cost": SPECIAL_COST,
    }
    return function(f"special_{name}", numpy, doc, **defaults | options)

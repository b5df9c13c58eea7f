"""Evaluates an operator's reverse formulas outside a backward pass."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._core.arguments import specs_of
from rushlight._core.engine import fit_gradient
from rushlight._core.operator import Formula, Operator


def evaluate(
    op: Operator, formula: Formula, args: Sequence[Any], result: Any, grad: Any, needs: Any
) -> tuple[Any, ...]:
    """Return a gradient for each of the formula's inputs. `grad` also serves as `grads`."""
    derivative = op.code.derivative
    position = derivative.position

    def value_of(name: str) -> Any:
        if name in ("grad", "grads", "needs"):
            return needs if name == "needs" else grad
        if name in position:
            return args[position[name]]
        if (index := derivative.result_index(name)) is not None:
            return result[int(index)] if index else result
        if name.endswith("_offset"):
            return args[position[name.removesuffix("_offset")]].storage_offset()
        value = args[position[name.removesuffix("_spec")]]
        return specs_of(value) if type(value) is tuple else getattr(value, "_spec", None)

    return per_input(formula, formula.function(*map(value_of, formula.parameters)))


def per_input(formula: Formula, returned: Any) -> tuple[Any, ...]:
    return (returned,) if len(formula.inputs) == 1 else tuple(returned)


def fitted(grad: Any, spec: Any, name: str) -> Any:
    """Give a gradient, or each of a list of them, its input's shape and dtype."""
    if grad is None or spec is None:
        return None
    if type(spec) is tuple:
        return tuple([fitted(*pair, name) for pair in zip(grad, spec)])
    return fit_gradient(grad, spec, lambda: name) if spec.dtype.is_inexact else None

"""Forward-mode rules, all derived: from linearity, or from the reverse formulas.

Each rule takes an operator, its arguments, a tangent or None in the place of each tensor argument,
and its result. It returns a tangent or None for each result.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

from rushlight._core.arguments import specs_of, tensors_in
from rushlight._core.custom import as_results
from rushlight._core.operator import Operator, Tag
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._transforms import formulas, reverse
from rushlight._transforms.layer import with_batched_buffers

# Listing an operator here only saves work: transposition would give the same tangents.
_LINEAR = frozenset(
    [
        "clone",
        "_to_copy",
        "sum",
        "mean",
        "cumsum",
        "cat",
        "stack",
        "flip",
        "_take",
        "select_backward",
        "slice_backward",
        "_fft_c2c",
        "_fft_r2c",
        "_fft_c2r",
    ]
)
_BILINEAR = frozenset(("mm", "bmm", "_broadcast_mm", "dot", "mv"))
Tangents = Sequence[Any]


def push_forward(op: Operator, args: Sequence[Any], tangents: Tangents, result: Any) -> list[Any]:
    """Return the tangent or None for each of a call's results."""
    results = as_results(result)
    if not any(map(_is_inexact, results)):
        return [None] * len(results)
    derivative = op.code.derivative
    covered = {name for formula in op.formulas for name in formula.inputs}
    for at in derivative.inputs:
        if tensors_in(tangents[at]) and derivative.arguments[at].name not in covered:
            raise NotImplementedError(
                f"forward AD is not implemented for {op}: it has no derivative for "
                f"'{derivative.arguments[at].name}'"
            )
    if (op.namespace, op.name) == ("aten", "_cholesky"):
        return [_cholesky(tangents[0], results[0], args[1]), None]
    rule = None if derivative.has_several else _shortcut(op)
    tangent = rule(op, args, tangents, result) if rule else NotImplemented
    if tangent is NotImplemented:
        return with_batched_buffers(_transposed, op, args, tangents, result)
    if tangent is not None and tangent.shape != result.shape:
        tangent = tangent.expand(result.shape)
    return [tangent if tangent is None else tangent.to(result.dtype)]


def _shortcut(op: Operator) -> Any:
    name = op.name if op.namespace == "aten" else ""
    if name in _LINEAR or name in _BILINEAR:
        return _linear if name in _LINEAR else _bilinear
    return {"linear": _affine, "copy": _copy}.get(name, Tag.pointwise in op.tags and _pointwise)


def _is_inexact(value: Any) -> bool:
    return isinstance(value, Tensor) and value.dtype.is_inexact


def _total(terms: Sequence[Tensor | None]) -> Tensor | None:
    present = [term for term in terms if term is not None]
    return functools.reduce(operator.add, present) if present else None


def _linear(op: Operator, args: Sequence[Any], tangents: Tangents, result: Tensor) -> Tensor:
    first = tangents[0]
    if type(first) is tuple:
        first = tuple(aten.zeros_like(x) if t is None else t for x, t in zip(args[0], first))
    return op.code.boxed(first, *args[1:])


def _bilinear(op: Operator, args: Sequence[Any], tangents: Tangents, result: Tensor) -> Any:
    pairs = (tangents[0], args[1]), (args[0], tangents[1])
    rest = (None,) * (len(args) - 2)
    return _total([op.code.boxed(x, y, *rest) for x, y in pairs if x is not None and y is not None])


def _affine(op: Operator, args: Sequence[Any], tangents: Tangents, result: Tensor) -> Any:
    return _total([_bilinear(op, args, tangents, result), tangents[2]])


def _copy(op: Operator, args: Sequence[Any], tangents: Tangents, result: Tensor) -> Any:
    return tangents[1]


def _cholesky(tangent: Tensor, factor: Tensor, upper: bool) -> Tensor:
    """Transposition would first make the tangent Hermitian. Like PyTorch, take it as it is."""
    if upper:
        return _cholesky(tangent, factor.mH, False).mH
    half = aten._solve_triangular(factor, tangent, False)
    inner = aten._solve_triangular(factor, half.mH, False).mH
    return factor @ (inner.tril() + inner.tril(-1)) / 2


def _pointwise(op: Operator, args: Sequence[Any], tangents: Tangents, result: Tensor) -> Any:
    """The Jacobian of a real pointwise operator is diagonal, and so is its own transpose."""
    if result.is_complex() or any(tensor.is_complex() for tensor in tensors_in(args)):
        return NotImplemented
    terms, position = [], op.code.derivative.position
    for formula in op.formulas:
        for index, name in enumerate(formula.inputs):
            if (tangent := tangents[position[name]]) is not None:
                if tangent.shape != result.shape:
                    tangent = tangent.expand(result.shape)
                needs = tuple(other == name for other in formula.inputs)
                grad = tangent.to(result.dtype)
                terms.append(formulas.evaluate(op, formula, args, result, grad, needs)[index])
    if any(term is not None and term.shape != result.shape for term in terms):
        return NotImplemented  # The formula has summed over a broadcast itself.
    return _total(terms)


def _transposed(op: Operator, args: Sequence[Any], tangents: Tangents, result: Any) -> list[Any]:
    """A reverse formula is linear in the gradient, so its own gradient is the forward rule."""
    derivative, results = op.code.derivative, as_results(result)
    places = [at for at, value in enumerate(results) if _is_inexact(value)]
    places = places if derivative.has_outputs else [at for at in places if at == 0]
    if not places:
        return [None] * len(results)

    def differentiate(points: list[Tensor]) -> list[Any]:
        grads = dict(zip(places, reverse.watch(points)))
        grad = tuple(map(grads.get, range(len(results)))) if derivative.has_outputs else grads[0]
        outputs, seeds = [], []
        for formula in op.formulas:
            positions = [derivative.position[name] for name in formula.inputs]
            needs = tuple(bool(tensors_in(tangents[at])) for at in positions)
            found = formulas.evaluate(op, formula, args, result, grad, needs) if any(needs) else ()
            for at, gradient, is_needed in zip(positions, found, needs):
                if is_needed and gradient is not None:
                    gradient = formulas.fitted(gradient, specs_of(args[at]), str(op))
                    for pair in zip(as_results(gradient), as_results(tangents[at])):
                        if pair[1] is not None:
                            outputs.append(pair[0])
                            seeds.append(pair[1])
        return reverse.last_pull_back(outputs, list(grads.values()), seeds)

    # Any point will do. Some formulas split a gradient by its sign, and so are flat at zero; those
    # for several results may check that the gradients fit together, as zeros always do.
    point = aten.zeros_like if derivative.has_outputs else aten.ones_like
    found = reverse.differentiating(differentiate, [point(results[at]) for at in places])
    return list(map(dict(zip(places, found)).get, range(len(results))))

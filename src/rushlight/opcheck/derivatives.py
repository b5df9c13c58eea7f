"""Derivatives equal finite differences: first and second order, reverse and forward mode.

Each check compares one random projection of the Jacobian, so its cost does not grow with the size
of the sample. Complex numbers count as pairs of reals, which is what the conjugates are for.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight import autograd
from rushlight._core import dtypes
from rushlight._core.arguments import tensors_in
from rushlight._core.operator import Kind, Tag
from rushlight._core.tensor import Tensor
from rushlight.autograd import forward_ad
from rushlight.opcheck.cases import (
    REFUSALS,
    Case,
    Violation,
    array_of,
    flatten,
    has_unspecified_values,
    random_tensor,
)

Function = Callable[[Sequence[Tensor]], Sequence[Any]]
_STEP, _TOLERANCE = 1e-6, 2e-5


def as_leaves(tensors: Sequence[Tensor]) -> list[Tensor]:
    return [tensor.detach().requires_grad_(tensor.dtype.is_inexact) for tensor in tensors]


def _directions(tensors: Sequence[Tensor], seed: int) -> list[Tensor]:
    rng = np.random.default_rng(seed)
    return [random_tensor(rng, tensor.shape, tensor.dtype, -1, 1) for tensor in tensors]


def _has_history(output: Any) -> bool:
    return isinstance(output, Tensor) and output.requires_grad


def pull_back(outputs: Sequence[Any], leaves: Sequence[Tensor]) -> tuple[list[Tensor], list[Any]]:
    """Return fixed random seeds for the outputs that have a history, and the leaves' gradients."""
    outputs = [output for output in outputs if _has_history(output)]
    if not outputs or not leaves:
        return [], [None] * len(leaves)
    seeds = _directions(outputs, 1)
    return seeds, list(autograd.grad(outputs, leaves, seeds, retain_graph=True, allow_unused=True))


def _inner(lefts: Sequence[Any], rights: Sequence[Any]) -> float:
    pairs = [(x, y) for x, y in zip(lefts, rights) if x is not None and y is not None]
    return sum(float(np.vdot(array_of(x), array_of(y)).real) for x, y in pairs)


def _differences(function: Function, point: Sequence[Tensor], moves: Sequence[Tensor]) -> list[Any]:
    """Return the slope of each inexact output along `moves`. An infinite constant has slope 0."""
    ahead, behind = (
        function([x.detach() + step * move for x, move in zip(point, moves)])
        for step in (_STEP, -_STEP)
    )
    return [
        ((x - y) / (2 * _STEP)).detach().masked_fill(x == y, 0) if _is_inexact(x) else None
        for x, y in zip(ahead, behind)
    ]


def _is_inexact(output: Any) -> bool:
    return isinstance(output, Tensor) and output.dtype.is_inexact


def _require_close(analytic: float, numeric: float, what: str) -> None:
    # Outside its domain a function has no slope to compare with.
    if np.isfinite(numeric) and not abs(analytic - numeric) <= _TOLERANCE * (1 + abs(numeric)):
        raise Violation(f"{what} gives {analytic:.7g}, but finite differences give {numeric:.7g}")


def _check_reverse(function: Function, point: Sequence[Tensor], what: str, every: bool) -> None:
    """With `every`, an output without a history must be constant. Otherwise only if all are so."""
    leaves, moves = as_leaves(point), _directions(point, 2)
    outputs = function(leaves)
    seeds, gradients = pull_back(outputs, leaves)
    slopes = _differences(function, point, moves)
    tracked = [slope for slope, output in zip(slopes, outputs) if _has_history(output)]
    _require_close(_inner(gradients, moves), _inner(tracked, seeds), what)
    if every or not tracked:
        rest = [
            x for x, output in zip(slopes, outputs) if x is not None and not _has_history(output)
        ]
        _require_close(0, _inner(rest, _directions(rest, 3)), f"{what} is missing, and so")


def _function_of(case: Case, positions: Sequence[int]) -> Function:
    """Return the call as a function of some of its sources."""

    def function(values: Sequence[Tensor]) -> Sequence[Any]:
        given = dict(zip(positions, values))
        outputs = case.call(case.arguments([given.get(*item) for item in enumerate(case.sources)]))
        return flatten(case.op.well_defined(*outputs)) if case.op.well_defined else outputs

    return function


def _variables(case: Case) -> list[int]:
    """Return the sources that reach an argument which may have a gradient, and no constant one."""
    op, leaves = case.op, as_leaves(case.sources)
    positions = [at for at, leaf in enumerate(leaves) if leaf.requires_grad]
    args = dict(zip([argument.name for argument in op.schema.arguments], case.arguments(leaves)))

    def reaching(names: Any) -> set[int]:
        tensors = tensors_in([args[name] for name in names if name in args])
        gradients = pull_back(tensors, [leaves[at] for at in positions])[1]
        return {at for at, gradient in zip(positions, gradients) if gradient is not None}

    return sorted(reaching(args) - reaching(op.constant))


def _is_a_sampler(case: Case) -> bool:
    """A sampler's gradient is zero, or defined by its distribution and not by one random stream."""
    if case.op.kind is Kind.PRIMITIVE:
        return True
    leaves = as_leaves(case.sources)
    outputs = case.call(case.arguments(leaves))
    gradients = pull_back(outputs, [leaf for leaf in leaves if leaf.requires_grad])[1]
    return not any(x is not None and array_of(x).any() for x in gradients)


def _is_checkable(case: Case) -> bool:
    """Finite differences need double precision and defined values. `out=` refuses autograd."""
    op = case.op
    if has_unspecified_values(op) or op.conservative or any(x.is_out for x in op.schema.arguments):
        return False
    args = case.arguments()
    outputs = [x for x in case.call(args) if _is_inexact(x)]
    if Tag.nondeterministic_seeded in op.tags and _is_a_sampler(case):
        return False
    inexact = [x for x in (*tensors_in(args), *outputs) if x.dtype.is_inexact]
    return bool(outputs) and all(x.dtype.to_real() is dtypes.float64 for x in inexact)


def _is_declined(error: Exception) -> bool:
    """An operator may say that it has no derivative. It may not give a wrong one."""
    phrases = ("not implemented", "not differentiable", "ill-defined")
    return isinstance(error, NotImplementedError) or any(x in str(error) for x in phrases)


def _for_each_variable(check: Callable[[Function, list[Tensor]], None]) -> Callable[[Case], bool]:
    """Check all variables at once, or one by one if the derivative for some is declined."""

    def passes(case: Case, positions: Sequence[int]) -> bool:
        try:
            check(_function_of(case, positions), [case.sources[at] for at in positions])
        except REFUSALS as error:
            if not _is_declined(error):
                raise
            return len(positions) > 1 and any([passes(case, [at]) for at in positions])  # noqa: C419
        return True

    @functools.wraps(check)
    def check_case(case: Case) -> bool:
        try:
            positions = _variables(case) if _is_checkable(case) else []
        except NotImplementedError:  # The sample is built by an operator without a derivative.
            return False
        return bool(positions) and passes(case, positions)

    return check_case


@_for_each_variable
def check_gradients(function: Function, point: list[Tensor]) -> None:
    """The backward pass equals finite differences."""
    _check_reverse(function, point, "the derivative", every=False)


@_for_each_variable
def check_second_gradients(function: Function, point: list[Tensor]) -> None:
    """The backward pass is differentiable, both in the inputs and in the incoming gradients."""
    seeds = _directions([x for x in function(as_leaves(point)) if _has_history(x)], 1)

    def gradients(values: Sequence[Tensor]) -> Sequence[Any]:
        values = values if values[0].requires_grad else as_leaves(values)
        leaves, incoming = values[: len(point)], values[len(point) :]
        outputs = [output for output in function(leaves) if _has_history(output)]
        return autograd.grad(outputs, leaves, incoming, create_graph=True, allow_unused=True)

    if seeds:
        _check_reverse(gradients, [*point, *seeds], "the second derivative", every=True)


@_for_each_variable
def check_tangents(function: Function, point: list[Tensor]) -> None:
    """Forward mode equals finite differences, for the outputs that have a derivative."""
    tracked = list(map(_has_history, function(as_leaves(point))))
    moves = _directions(point, 2)
    with forward_ad.dual_level():
        outputs = function(list(map(forward_ad.make_dual, point, moves)))
        tangents = [forward_ad.unpack_dual(x).tangent for x, on in zip(outputs, tracked) if on]
    slopes = [slope for slope, on in zip(_differences(function, point, moves), tracked) if on]
    seeds = _directions(slopes, 1)
    _require_close(_inner(tangents, seeds), _inner(slopes, seeds), "forward mode")

"""Checks derivatives against finite differences.

A complex tensor counts as its real and imaginary parts, so every Jacobian here is a real matrix,
with a row for each number in the results and a column for each number in the inputs.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import rushlight
from rushlight._api.modes import enable_grad
from rushlight._core import dtypes
from rushlight._core.tensor import Tensor

__all__ = ["GradcheckError", "gradcheck", "gradgradcheck"]


class GradcheckError(RuntimeError):
    """A derivative is wrong."""


def _as_tuple(values: Any) -> tuple[Any, ...]:
    return tuple(values) if isinstance(values, (tuple, list)) else (values,)


def _is_inexact(value: Any) -> bool:
    return isinstance(value, Tensor) and value.dtype.is_inexact


def _count(tensor: Tensor) -> int:
    return tensor.numel() * (1 + tensor.is_complex())


def _numbers(values: Sequence[Tensor | None], likes: Sequence[Tensor]) -> np.ndarray:
    """Return the real numbers in some tensors as one vector. None stands for zeros."""
    parts = [np.zeros(0)]
    for value, like in zip(values, likes):
        wide = dtypes.complex128 if like.is_complex() else dtypes.float64
        if value is None:
            parts.append(np.zeros(_count(like)))
        else:
            parts.append(value.detach().to(wide).numpy(force=True).flatten().view(np.float64))
    return np.concatenate(parts)


def _tensors(vector: np.ndarray, likes: Sequence[Tensor]) -> list[Tensor]:
    """The inverse of `_numbers`."""
    parts = np.split(vector, np.cumsum([_count(like) for like in likes])[:-1])
    return [
        rushlight.from_numpy(part.copy().view(complex if like.is_complex() else float))
        .reshape(like.shape)
        .to(like.dtype)
        for part, like in zip(parts, likes)
    ]


def _locate(index: int, likes: Sequence[Tensor]) -> int:
    return int(np.searchsorted(np.cumsum([_count(like) for like in likes]), index, "right"))


class _Problem:
    """A function at a point, and the products of its Jacobian with vectors."""

    def __init__(self, func: Callable[..., Any], args: Any, eps: float) -> None:
        self.func, self.args, self.eps = func, _as_tuple(args), eps
        varying = [arg for arg in self.args if isinstance(arg, Tensor) and arg.requires_grad]
        self.inputs = list({id(arg): arg for arg in varying}.values())
        if not self.inputs:
            raise ValueError("gradcheck expects at least one input tensor to require gradient")
        if any(x.dtype not in (dtypes.float64, dtypes.complex128) for x in self.inputs):
            warnings.warn("an input is not double precision, so gradcheck may fail", stacklevel=3)
        if any(x._spec.overlaps_itself for x in self.inputs):
            raise RuntimeError("an input has a dimension with stride 0; call .contiguous() on it")
        outputs = _as_tuple(func(*self.args))
        inexact = [at for at, output in enumerate(outputs) if _is_inexact(output)]
        # If no result has a history, all of them must be constant.
        self.checked = [at for at in inexact if outputs[at].requires_grad] or inexact
        self.outputs = [outputs[at] for at in self.checked]

    def call(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        given = dict(zip(map(id, self.inputs), inputs))
        outputs = _as_tuple(self.func(*[given.get(id(arg), arg) for arg in self.args]))
        return [outputs[at] for at in self.checked]

    def difference(self, direction: np.ndarray) -> np.ndarray:
        """The inputs move in place, since `func` may reach them other than by its arguments."""
        originals, sides = [x.detach().clone() for x in self.inputs], []
        try:
            for step in (self.eps, -self.eps):
                for x, start, move in zip(self.inputs, originals, _tensors(direction, self.inputs)):
                    x.data.copy_(start + move * step)
                sides.append(_numbers(self.call(self.inputs), self.outputs))
        finally:
            for x, start in zip(self.inputs, originals):
                x.data.copy_(start)
        return (sides[0] - sides[1]) / (2 * self.eps)

    def gradients(self, seeds: Sequence[Tensor], batched: bool = False) -> Sequence[Any]:
        if not any(output.requires_grad for output in self.outputs):
            return [None] * len(self.inputs)
        options = {"retain_graph": True, "allow_unused": True, "is_grads_batched": batched}
        return rushlight.autograd.grad(self.outputs, self.inputs, seeds, **options)

    def pull_back(self, direction: np.ndarray) -> np.ndarray:
        return _numbers(self.gradients(_tensors(direction, self.outputs)), self.inputs)

    def tangents(self, directions: Sequence[Tensor]) -> list[Tensor]:
        forward_ad = rushlight.autograd.forward_ad
        with forward_ad.dual_level():
            leaves = [x.detach().requires_grad_() for x in self.inputs]
            outputs = self.call(list(map(forward_ad.make_dual, leaves, directions)))
            pairs = map(forward_ad.unpack_dual, outputs)
            return [rushlight.zeros_like(x) if t is None else t for x, t in pairs]

    def push_forward(self, direction: np.ndarray) -> np.ndarray:
        return _numbers(self.tangents(_tensors(direction, self.inputs)), self.outputs)

    def compare(self, mode: str, got: np.ndarray, want: np.ndarray, **tolerances: Any) -> None:
        wrong = np.argwhere(~np.isclose(got, want, **tolerances))
        if len(wrong):
            row, column = wrong[0]
            raise GradcheckError(
                f"Jacobian {mode}mismatch for output {self.checked[_locate(row, self.outputs)]} "
                f"with respect to input {_locate(column, self.inputs)},\n"
                f"numerical:{want}\nanalytical:{got}"
            )


def _directions(likes: Sequence[Tensor], is_fast: bool) -> np.ndarray:
    """Return rows that are every axis, or else one random direction in each tensor."""
    counts = [_count(like) for like in likes]
    if not is_fast:
        return np.eye(sum(counts))
    rows = np.repeat(np.eye(len(likes)), counts, 1) * np.random.default_rng(0).random(sum(counts))
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)


def _stacked(product: Callable[..., np.ndarray], rows: np.ndarray, width: int) -> np.ndarray:
    return np.array([product(row) for row in rows]).reshape(len(rows), width)


def _check_batched(batched: Any, single: Any, likes: Sequence[Tensor], **tolerances: Any) -> None:
    vectors = np.random.default_rng(0).random((2, sum(map(_count, likes))))
    examples = [_tensors(vector, likes) for vector in vectors]
    together = batched([rushlight.stack(pair) for pair in zip(*examples)])
    for at, example in enumerate(examples):
        for got, want in zip(together, single(example)):
            if (got is None) != (want is None) or not (
                got is None or rushlight.allclose(got[at], want, **tolerances)
            ):
                raise GradcheckError(f"batched derivatives differ: got {got}, expected {want}")


def _check_undefined(problem: _Problem) -> None:
    """With gradients for only some results, the rest must count as zeros."""
    if len(problem.outputs) < 2 or not problem.outputs[0].requires_grad:
        return
    for output in problem.outputs:
        try:
            seed = rushlight.zeros_like(output)
            grads = rushlight.autograd.grad(output, problem.inputs, seed, True, allow_unused=True)
        except (RuntimeError, TypeError, AttributeError) as error:
            raise GradcheckError("backward must handle undefined output grads") from error
        if _numbers(grads, problem.inputs).any():
            raise GradcheckError("backward must treat undefined output grads as zeros")


@enable_grad()
def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_batched_forward_grad: bool = False,
    check_forward_ad: bool = False,
    check_backward_ad: bool = True,
    fast_mode: bool = False,
    masked: bool | None = None,
) -> bool:
    """Return whether `func`'s derivatives at `inputs` agree with central differences.

    `fast_mode` compares along random directions only. `check_grad_dtypes` always holds, since the
    engine casts gradients, and `masked` concerns sparse tensors only.
    """
    if not (check_forward_ad or check_backward_ad):
        raise AssertionError("Expected at least one of check_forward_ad or check_backward_ad")
    problem = _Problem(func, inputs, eps)
    right, left = _directions(problem.inputs, fast_mode), _directions(problem.outputs, fast_mode)
    close = {"atol": atol, "rtol": rtol}
    if not problem.outputs:
        return True
    try:
        if check_backward_ad:
            rows, again = (_stacked(problem.pull_back, left, right.shape[1]) for _ in range(2))
            if not np.allclose(rows, again, 0, nondet_tol, equal_nan=True):
                raise GradcheckError("Backward is not reentrant: two runs gave different values")
            if check_undefined_grad:
                _check_undefined(problem)
            if check_batched_grad:
                gradients = problem.gradients
                _check_batched(lambda v: gradients(v, True), gradients, problem.outputs, **close)
        want = left @ _stacked(problem.difference, right, left.shape[1]).T
        if check_backward_ad:
            problem.compare("", rows @ right.T, want, **close)
        if check_forward_ad:
            columns = _stacked(problem.push_forward, right, left.shape[1])
            problem.compare("computed with forward mode ", left @ columns.T, want, **close)
        if check_batched_forward_grad:
            tangents = problem.tangents
            _check_batched(rushlight.vmap(tangents), tangents, problem.inputs, **close)
    except GradcheckError:
        if raise_exception:
            raise
        return False
    return True


@enable_grad()
def gradgradcheck(
    func: Callable[..., Any],
    inputs: Any,
    grad_outputs: Any = None,
    *,
    gen_non_contig_grad_outputs: bool = False,
    check_fwd_over_rev: bool = False,
    check_rev_over_rev: bool = True,
    **options: Any,
) -> bool:
    """Run `gradcheck`, with its options, on the function that gives `func`'s gradients."""
    inputs = _as_tuple(inputs)

    def tracked(values: Any) -> list[Tensor]:
        return [x for x in _as_tuple(values) if isinstance(x, Tensor) and x.requires_grad]

    if grad_outputs is None:
        outputs = tracked(func(*inputs))
        vector = np.random.default_rng(0).uniform(-1, 1, sum(map(_count, outputs)))
        seeds = _tensors(vector, outputs)
        if gen_non_contig_grad_outputs:
            seeds = [rushlight.stack((seed, seed), -1)[..., 0] for seed in seeds]
        grad_outputs = [seed.detach().requires_grad_() for seed in seeds]

    def gradients(*args: Any) -> tuple[Tensor, ...]:
        own, seeds = args[: len(inputs)], args[len(inputs) :]
        grads = rushlight.autograd.grad(
            tracked(func(*own)), tracked(own), seeds, create_graph=True, allow_unused=True
        )
        return tuple(grad for grad in grads if grad is not None)

    options |= {"check_forward_ad": check_fwd_over_rev, "check_backward_ad": check_rev_over_rev}
    return gradcheck(gradients, (*inputs, *_as_tuple(grad_outputs)), **options)

"""Array kernels that start on NumPy and move to a native routine over rows once that pays."""

from __future__ import annotations

import collections
import functools
import importlib
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rushlight._capture import hot_plans
from rushlight._core.kernels import conform
from rushlight._core.spec import Spec, wrap_dim
from rushlight._core.storage import allocate

# The nanoseconds that each routine would have saved, by dtype. Its code serves every shape.
_heat: dict[Any, int] = collections.defaultdict(int)


class Routine(NamedTuple):
    """A body in a module of the CPU target, which is imported only when it is to run."""

    module: str
    name: str
    integers: Sequence[int] = ()
    scratch_bytes: int = 0
    # For each element: the cycles that it takes, and the nanoseconds that it saves over NumPy.
    cycles: int = 30
    saves: int = 50


def has_become_hot(routine: Routine, self: Spec) -> bool:
    """Count a call that would run on NumPy, and return whether compiling `routine` now pays."""
    _heat[routine.name, self.dtype] += 20_000 + routine.saves * self.numel
    return _heat[routine.name, self.dtype] >= hot_plans.HOT_NANOSECONDS


def bound_to(routine: Routine, specs: Sequence[Spec], dim: int) -> Callable[..., Any]:
    """Return a function that runs `routine` on the rows along `dim` of arrays with these specs."""
    from rushlight._compiler.cpu.routines import Layout, over_rows

    def layout(spec: Spec) -> Layout:
        dims = list(zip(spec.shape, spec.byte_strides))
        row = dims.pop(dim) if spec.ndim == specs[0].ndim > 0 else (1, 0)
        return Layout(spec.dtype, [*dims, row])

    module = importlib.import_module(f"rushlight._compiler.cpu.{routine.module}")
    layouts = list(map(layout, specs))
    cycles = routine.cycles * layouts[0].dims[-1][0] + 50
    body = module.ROUTINES[routine.name]
    return over_rows(body, layouts, routine.integers, routine.scratch_bytes, cycles)


def _allocator(spec: Spec) -> Callable[[], np.ndarray]:
    if spec.contiguous:
        return functools.partial(np.empty, spec.shape, spec.dtype.numpy)
    return functools.partial(allocate, spec)


def row_kernel(
    results: Sequence[Spec],
    self: Spec,
    dim: int,
    routine: Routine | None,
    on_numpy: Callable[..., Any],
) -> Callable[..., Any]:
    """Return a kernel for results that have a row, or one element, for each row along `dim`.

    `on_numpy` maps rows in the last dimension to a list of results, or to None if it cannot.
    """
    dim, allocators = wrap_dim(dim, self.ndim), list(map(_allocator, results))
    if not results[0].numel:
        return lambda *_: [new() for new in allocators]
    run: Any = None

    def warm_up(array: np.ndarray) -> Any:
        nonlocal run
        if routine is None or not has_become_hot(routine, self):
            rows = array.swapaxes(dim, -1) if self.ndim else array.reshape(1)
            if (found := on_numpy(rows)) is not None:
                found = [x.swapaxes(dim, -1).reshape(y.shape) for x, y in zip(found, results)]
                return conform(found, tuple(results), (array,))
        assert routine is not None
        run = bound_to(routine, [self, *results], dim)
        return kernel(array)

    def kernel(array: np.ndarray, *_: Any) -> Any:
        if run is None:
            return warm_up(array)
        arrays = list(map(operator.call, allocators))
        run(array, *arrays)
        return arrays

    return kernel

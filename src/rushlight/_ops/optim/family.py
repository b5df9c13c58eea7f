"""What every optimizer's update shares: its two operators, its dtypes and its writes.

A rule is a pure function of one parameter, its gradient and its state, which returns their new
values. It reads no value in Python, so a whole step compiles to one native program.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.operator import Operator
from rushlight._core.overloads import aten
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import Declare, fused


def _operand(tensor: Any) -> Any:
    """A complex tensor is updated as pairs of reals, and a narrow float in float32."""
    if tensor is None:
        return None
    if tensor.is_complex():
        tensor = aten.view_as_real(tensor.resolve_conj())
    # A differentiable step must not save the tensors that it is about to overwrite.
    return tensor.to(dtypes.for_arithmetic(tensor.dtype), copy=local.grad_enabled)


def _store(target: Tensor, value: Tensor) -> None:
    target.copy_(aten.view_as_complex(value.contiguous()) if target.is_complex() else value)


def update_rule(
    name: str,
    *,
    state: str,
    counters: str = "step",
    options: str,
    samples: Sequence[Any],
    sample_shapes: Sequence[tuple[int, ...]] = (),
    sample_dtype: dtypes.DType | None = None,
) -> Declare:
    """Declare `_<name>_update_` for one parameter, and return `_<name>_step_` for lists of them.

    The rule takes the parameter, the gradient, the `state` tensors (None for one marked `?` that
    is not in use), the `counters` as 0-dim float64 tensors, `lr`, and the `options`. It returns
    the new parameter, state and counters. `lr` is a float or a tensor. The list operator takes an
    empty list for state that is not in use. Each of the `samples` holds values for the options,
    and `sample_shapes` those of the state for a 3 by 4 parameter, if they differ from its own.
    """
    shaped, scalars = state.split(), counters.split()
    written = ["param", *shaped, *scalars]
    count = len(written) + 1

    def schema(suffix: str, as_lists: bool) -> str:
        tensors = []
        for alias, each in zip("abcdefgh", written):
            kind = "[]" if as_lists else "?" * each.endswith("?")
            tensors.append(f"Tensor({alias}!){kind} {each.rstrip('?')}")
        tensors.insert(1, f"Tensor{'[]' * as_lists} grad")
        return f"_{name}_{suffix}_({', '.join(tensors)}, Tensor lr, {options}) -> ()"

    def one_sample(make: Any) -> list[Tensor]:
        make = functools.partial(make, dtype=sample_dtype) if sample_dtype else make
        moments = [
            make(*shape, low=0.5, high=1) for shape in sample_shapes or [(3, 4)] * len(shaped)
        ]
        steps = [make(dtype=dtypes.float32, low=1, high=2) for _ in scalars]
        return [make(3, 4), make(3, 4), *moments, *steps]

    def single_samples(make: Any) -> Any:
        return [(*one_sample(make), 0.1, *values) for values in samples]

    def list_samples(make: Any) -> Any:
        columns = zip(one_sample(make), one_sample(make))
        return [(*map(list, columns), 0.1, *samples[0])]

    def decorate(rule: Callable[..., Any]) -> Operator:
        @functools.wraps(rule)
        def update(*args: Any) -> None:
            tensors, lr = args[:count], args[count]
            operands = [_operand(tensor) for tensor in tensors[: 2 + len(shaped)]]
            operands += [x.to(dtypes.float64, copy=True) for x in tensors[2 + len(shaped) :]]
            lr = lr.reshape(()) if isinstance(lr, Tensor) else lr
            values = rule(*operands, lr, *args[count + 1 :])
            for target, value in zip((tensors[0], *tensors[2:]), values, strict=True):
                if target is not None:
                    _store(target, value)

        shared: dict[str, Any] = {"variants": "", "numbers": "lr"}
        single = fused(schema("update", False), samples=single_samples, **shared)(update)

        @functools.wraps(rule)
        def step(*args: Any) -> None:
            size, settings, call = len(args[0]), args[count:], single.code.boxed
            if any(len(column) not in (0, size) for column in args[:count]):
                raise RuntimeError(f"each list of tensors must have one for all {size} parameters")
            for tensors in zip(
                *(column or itertools.repeat(None, size) for column in args[:count])
            ):
                call(*tensors, *settings)

        return fused(schema("step", True), samples=list_samples, **shared)(step)

    return decorate

"""Functionalisation as a transform. The state of a wrapper is the shadow that holds its value."""

from __future__ import annotations

from typing import Any

from rushlight._core import dtypes, history
from rushlight._core.operator import Kind, Operator
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._core.wrapped import Wrapped
from rushlight._transforms import formulas
from rushlight._transforms.layer import Following, map_arguments, see_through
from rushlight._transforms.shadows import Shadow, ViewShadow, follow_views


class Functionalize(Following):
    """Turns each write into a call that returns a new tensor, which aliases then catch up with."""

    name = "functionalize"

    def wrap(self, inner: Tensor, state: Any = None, source: Tensor | None = None) -> Tensor:
        return super().wrap(inner, Shadow(inner, inner), source)

    def follows(self, tensor: Tensor) -> bool:
        return False

    def readable(self, wrapped: Wrapped, reason: str) -> Tensor:
        return self.below(wrapped.state.get)

    def unwrap(self, value: Any) -> Any:
        return self.readable(value._array, self.name) if self.owns(value) else value

    def release(self, wrapper: Tensor) -> None:
        wrapper._array.inner = wrapper._array.state.get()
        super().release(wrapper)

    def handle(self, op: Operator, args: tuple[Any, ...]) -> Any:
        inner = map_arguments(self.unwrap, op, args)
        if op.functional is not None:
            self.below(_overwrite, args[0]._array.state, inner[0], op.functional, inner)
            return args[0]
        if op.kind is Kind.FUSED and (op.written or op.must_be_expanded):
            return see_through(op, args)
        if op.written:
            raise NotImplementedError(f"{op} writes to its arguments and has no functional form")
        result = self.wrap_results(op, self.below(op.code.boxed, *inner), args, inner)
        if op.kind is Kind.VIEW:
            follow_views(op, args, result)
        return result


def _overwrite(shadow: Any, old: Tensor, op: Operator, args: list[Any]) -> None:
    value = op.code.boxed(*args)
    if value.shape != old.shape or not dtypes.can_cast(value.dtype, old.dtype):
        raise RuntimeError(f"a {value._spec} result can't be written to a {old._spec} tensor")
    if type(shadow) is ViewShadow:
        steps, shadow = history.unroll(shadow.steps), shadow.base
        value, old = _scattered(shadow.value, steps, value.to(old.dtype)), shadow.value
    is_alike = (value.dtype, value.stride()) == (old.dtype, old.stride())
    shadow.set(value if is_alike else aten.copy(old, value))


_MAY_OVERLAP = ("as_strided", "expand", "unfold")


def _strided_scatter(base: Tensor, view: Tensor, value: Tensor) -> Tensor:
    return aten.as_strided_scatter(base, value, view.shape, view.stride(), view.storage_offset())


def _scattered(base: Tensor, steps: list[Any], value: Tensor) -> Tensor:
    """Return `base` with `value` in the place of the view that `steps` lead to."""
    if not steps:
        return value
    op, args, index = steps[0]
    view = history.replay((None, op, args, index), base)
    if op.name in _MAY_OVERLAP and len(steps) > 1:
        # Its other elements could put old values back over the ones that are written.
        for op, args, index in steps[1:]:
            view = history.replay((None, op, args, index), view)
        return _strided_scatter(base, view, value)
    value = _scattered(view, steps[1:], value)
    if op.name in ("select", "slice", "diagonal"):
        return getattr(aten, f"{op.name}_scatter")(base, value, *args)
    if not op.formulas:  # `detach`, or a view as another dtype.
        return value.contiguous().view(base.dtype)
    if op.name in _MAY_OVERLAP or index is not None:
        return _strided_scatter(base, view, value)
    # The remaining views show each element once, so their gradient is their inverse.
    return formulas.evaluate(op, op.formulas[0], (base, *args), view, value, (True,))[0]

"""Functionalisation as a transform. The state of a wrapper is the shadow that holds its value."""

from __future__ import annotations

from typing import Any

from rushlight._core import dtypes, history
from rushlight._core.operator import Kind, Operator
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._core.wrapped import Wrapped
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
    if value.dtype is not old.dtype or (value.stride() != old.stride() and old._spec.dense):
        value = aten.copy(old, value)
    if type(shadow) is not ViewShadow:
        return shadow.set(value)
    whole = shadow.base.laid_out(shadow.steps, False)
    part = history.replay(shadow.steps, whole)
    if part.dtype is not whole.dtype or part.is_conj() or part.is_neg() or whole.is_conj():
        return shadow.set(value)  # No scatter operator reinterprets its input.
    place = part.shape, part.stride(), part.storage_offset()
    return shadow.base.set(aten.as_strided_scatter(whole, value, *place))

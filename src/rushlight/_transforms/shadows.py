"""Values that follow a tensor's views and writes without ever being written to themselves."""

from __future__ import annotations

from typing import Any

from rushlight._core import history
from rushlight._core.operator import Operator
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight._transforms.layer import with_batched_buffers


class Shadow:
    """The value that goes with a tensor which is not a view. None stands for zeros."""

    __slots__ = ("like", "value")

    def __init__(self, like: Tensor, value: Tensor | None) -> None:
        self.like, self.value = like, value

    def get(self) -> Tensor | None:
        return self.value

    def set(self, value: Tensor | None) -> None:
        self.value = value

    def is_zero(self) -> bool:
        return self.value is None

    def view(self, op: Operator, args: tuple[Any, ...], index: int | None) -> ViewShadow:
        return ViewShadow(self, (None, op, args, index))

    def laid_out(self, steps: history.Steps, copy: bool) -> Tensor:
        """Return the value in the tensor's layout, where `steps` select the same elements."""
        spec, value = self.like._spec, self.value
        spec = spec.new() if spec.overlaps_itself else spec
        if value is None:
            value, copy = self.like.new_zeros(()).expand(spec.shape), True
        is_strided = any(op.name == "as_strided" for op, _, _ in history.unroll(steps))
        if copy or is_strided or (value.stride(), value.is_conj()) != (spec.strides, spec.conj):
            return history.laid_out_as(value, spec, self.like.storage_offset() if is_strided else 0)
        return value


class ViewShadow:
    """The same for a view: the view of its base's value, taken again whenever that has changed."""

    __slots__ = ("base", "seen", "steps", "value")

    def __init__(self, base: Shadow, steps: history.Steps) -> None:
        self.base, self.steps = base, steps
        self.seen: Tensor | None = None
        self.value: Tensor | None = None

    def get(self) -> Tensor | None:
        if self.base.value is None:
            return None
        if self.seen is not self.base.value:
            with local.using(grad_enabled=True):  # Later readers may need its history.
                self.base.value = self.seen = self.base.laid_out(self.steps, False)
                self.value = history.replay(self.steps, self.seen)
        return self.value

    def set(self, value: Tensor | None) -> None:
        if value is not None or self.base.value is not None:
            self.base.value = with_batched_buffers(self._scattered, value)

    def _scattered(self, value: Tensor | None) -> Tensor:
        whole = self.base.laid_out(self.steps, True)
        part = history.replay(self.steps, whole)
        part.zero_() if value is None else part.copy_(value)
        return whole

    def is_zero(self) -> bool:
        return self.base.value is None

    def view(self, op: Operator, args: tuple[Any, ...], index: int | None) -> ViewShadow:
        return ViewShadow(self.base, (self.steps, op, args, index))


def follow_views(op: Operator, args: tuple[Any, ...], result: Any) -> None:
    """Give the wrappers that a view operator returned the views of their source's shadow."""
    shadow = args[0]._array.state
    if type(result) is not tuple:
        result._array.state = shadow.view(op, args[1:], None)
    else:
        for index, view in enumerate(result):
            view._array.state = shadow.view(op, args[1:], index)

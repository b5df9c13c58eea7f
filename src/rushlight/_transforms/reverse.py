"""Reverse mode as a transform. Its wrappers carry ordinary nodes, for the ordinary engine."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._capture import backward as passes
from rushlight._core import custom
from rushlight._core.dispatch import differentiate, needs_grad
from rushlight._core.history import edge_of
from rushlight._core.operator import Operator
from rushlight._core.pytree import tree_map
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight._transforms.layer import (
    Following,
    Layer,
    _interned,
    map_arguments,
    require_setup_context,
    see_through,
    with_batched_buffers,
)


class _Masking(Layer):
    """Grad mode is on inside `grad`, but the levels below keep the mode that it was called in."""

    name = "grad"
    recordable = True

    def __init__(self, level: int, outer_grad_enabled: bool) -> None:
        self.level, self.outer_grad_enabled = level, outer_grad_enabled

    def below(self, function: Callable[..., Any], *args: Any) -> Any:
        if self.outer_grad_enabled or not local.grad_enabled:
            return Layer.below(self, function, *args)
        local.grad_enabled = False
        try:
            return Layer.below(self, function, *args)
        finally:
            local.grad_enabled = True


class Grad(_Masking, Following):
    """Records the history of its wrappers. To it, the history of other tensors does not exist."""

    def follows(self, tensor: Tensor) -> bool:
        return local.grad_enabled and self.owns(tensor) and edge_of(tensor) is not None

    def _constant(self, value: Any) -> Any:
        if isinstance(value, Tensor) and getattr(value, "_node", True) is not None:
            return value if self.owns(value) else self.wrap(value)
        return value

    def handle(self, op: Operator, args: tuple[Any, ...]) -> Any:
        args = tuple(map_arguments(self._constant, op, args))
        if op.code.is_transparent and needs_grad(op, args):
            return see_through(op, args)
        return differentiate(op, functools.partial(self._compute, op), args)

    def _compute(self, op: Operator, *args: Any) -> Any:
        inner = map_arguments(self.unwrap, op, args)
        return self.wrap_results(op, self.call_below(op, inner), args, inner)

    def apply_function(self, cls: Any, args: tuple[Any, ...]) -> Any:
        require_setup_context(cls)
        args = tuple(map(self._constant, args))
        ctx, inner = custom.start(args), tree_map(self.unwrap, args)
        outputs = self.below(custom.apply, cls, inner)
        given = {id(value): arg for value, arg in zip(inner, args) if self.owns(arg)}
        results = [
            (given[id(x)] if id(x) in given else self.wrap(x)) if isinstance(x, Tensor) else x
            for x in custom.as_results(outputs)
        ]
        outputs = custom.like_outputs(results, outputs)
        with local.using(grad_enabled=False):
            cls.setup_context(ctx, args, outputs)
        return custom.record(cls, ctx, args, outputs)

    def alias(self, wrapper: Tensor) -> Tensor:
        alias = super().alias(wrapper)
        alias._left_transform = False  # type: ignore[attr-defined]
        return alias

    def release(self, wrapper: Tensor) -> None:
        super().release(wrapper)
        if "_left_transform" in wrapper.__dict__:
            wrapper._left_transform = True  # type: ignore[attr-defined]


class Sealed(_Masking):
    """Takes the place of `Grad` for its last backward pass, whose own history nobody needs."""

    def process(self, op: Operator, args: tuple[Any, ...]) -> Any:
        if op is passes.GRADIENTS or op is UNWRAP:  # As `compile` replays them.
            return see_through(op, args)
        result = self.call_below(op, map_arguments(self.unwrap, op, args))
        return args[0] if op.writes_self else result

    def apply_function(self, cls: Any, args: tuple[Any, ...]) -> Any:
        return self.below(custom.apply, cls, tree_map(self.unwrap, args))


def _wrap(tensors: Sequence[Tensor], leaves: int) -> list[Tensor]:
    wrappers = list(map(local.transforms[-1].wrap, tensors))
    for wrapper in wrappers[:leaves]:
        wrapper._set_requires_grad(True)
    return wrappers


def _unwrap(tensors: Sequence[Tensor]) -> list[Tensor]:
    return list(map(local.transforms[-1].unwrap, tensors))


# Like the other calls that `compile` records for a transform, these take all tensors at once.
WRAP = passes._recordable("_wrap(Tensor(a)[] tensors, int leaves) -> Tensor(a)[]", _wrap)
UNWRAP = passes._recordable("_unwrap(Tensor(a)[] tensors) -> Tensor(a)[]", _unwrap)


def watch(leaves: Sequence[Any], constants: Sequence[Tensor] = ()) -> Sequence[Tensor]:
    """Return wrappers of the innermost `Grad`: some that require grad, then some that do not."""
    for value in leaves:
        if not isinstance(value, Tensor):
            raise ValueError(f"can only differentiate with respect to tensors, not {type(value)}")
    return passes._run(WRAP, (*leaves, *constants), len(leaves))


def unwrapped(values: Sequence[Any]) -> list[Any]:
    """Return what the wrappers of the innermost layer hold, and anything else as it is."""
    if set(map(type, values)) == {Tensor}:
        return passes._run(UNWRAP, tuple(values))
    tensors = tuple([value for value in values if isinstance(value, Tensor)])
    inner = iter(passes._run(UNWRAP, tensors) if tensors else ())
    return [next(inner) if isinstance(value, Tensor) else value for value in values]


def differentiating(function: Callable[..., Any], *args: Any) -> Any:
    """Call `function` under a new `Grad` layer, with grad mode on."""
    enabled, local.grad_enabled = local.grad_enabled, True
    try:
        return Grad.on_top(enabled).run(function, *args)
    finally:
        local.grad_enabled = enabled


def pull_back(
    outputs: Sequence[Any], inputs: Sequence[Tensor], seeds: Sequence[Any], *modes: bool
) -> Sequence[Tensor | None]:
    """Return the gradient or None for each input. Outputs without a history contribute nothing."""
    roots = [at for at, output in enumerate(outputs) if output is not None and output.requires_grad]
    if not roots or not inputs:
        return [None] * len(inputs)
    outputs, seeds = [outputs[at] for at in roots], [seeds[at] for at in roots]
    if not modes[0]:  # A pass that frees the graph cannot run again.
        return passes.grad(outputs, inputs, seeds, *modes)
    return with_batched_buffers(passes.grad, outputs, inputs, seeds, *modes)


def sealed(function: Callable[..., Any], *args: Any) -> Any:
    """Call `function` with the innermost `Grad` no longer recording. The levels below still do."""
    stack = local.transforms
    layer = _interned(Sealed, stack[-1].level, stack[-1].outer_grad_enabled)
    local.set_transforms((*stack[:-1], layer))
    try:
        return function(*args)
    finally:
        local.set_transforms(stack)


def last_pull_back(
    outputs: Sequence[Any], inputs: Sequence[Tensor], seeds: Sequence[Any]
) -> list[Tensor | None]:
    """Return unwrapped gradients at the level of the innermost `Grad`."""
    return unwrapped(sealed(pull_back, outputs, inputs, seeds, True, True))

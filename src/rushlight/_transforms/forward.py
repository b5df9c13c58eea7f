"""Forward mode as a transform. The state of a wrapper is the shadow that holds its tangent."""

from __future__ import annotations

import copy
import functools
from collections.abc import Sequence
from typing import Any

from rushlight._capture import backward as passes
from rushlight._core import custom
from rushlight._core.arguments import tensors_in
from rushlight._core.dispatch import differentiate, needs_grad
from rushlight._core.node import AccumulateGrad
from rushlight._core.operator import Kind, Operator
from rushlight._core.overloads import aten
from rushlight._core.pytree import tree_map
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight._core.wrapped import Wrapped
from rushlight._transforms.layer import Following, map_arguments, require_setup_context, see_through
from rushlight._transforms.shadows import Shadow, follow_views
from rushlight._transforms.tangents import push_forward


class Jvp(Following):
    """Computes a tangent beside each value."""

    name = "jvp"
    recordable = True

    def wrap(self, inner: Tensor, state: Any = None, source: Tensor | None = None) -> Tensor:
        return super().wrap(inner, Shadow(inner, state), source)

    def follows(self, tensor: Any) -> bool:
        return self.owns(tensor) and not tensor._array.state.is_zero()

    def tangent_of(self, value: Any) -> Tensor | None:
        """Return a value's tangent. Call this with the layer popped."""
        return value._array.state.get() if self.owns(value) else None

    def _has_tangents(self, op: Operator, args: Sequence[Any]) -> bool:
        inputs = tensors_in([args[at] for at in op.code.derivative.inputs])
        return any(map(self.follows, inputs))

    def handle(self, op: Operator, args: tuple[Any, ...]) -> Any:
        if op.code.is_transparent and self._has_tangents(op, args):
            return see_through(op, args)
        return self._compute(op, *args)

    def _compute(self, op: Operator, *args: Any) -> Any:
        inner = map_arguments(self.unwrap, op, args)
        if op.kind is not Kind.VIEW and self._has_tangents(op, args):
            return self.below(self._compute_both, op, args, inner)
        result = self.wrap_results(op, self.call_below(op, inner), args, inner)
        if op.kind is Kind.VIEW and op.code.derivative.inputs:
            follow_views(op, args, result)
        return result

    def _compute_both(self, op: Operator, args: Sequence[Any], inner: list[Any]) -> Any:
        tangents, before = map_arguments(self.tangent_of, op, args), list(inner)
        if op.functional is not None:
            # The rule must see the old values of each argument that shares memory with `self`.
            for at in op.code.saved_arguments:
                if getattr(args[at], "_version_counter", None) is args[0]._version_counter:
                    before[at] = inner[at].clone()
        values = op.code.boxed(*inner)
        result = self.wrap_results(op, values, args, inner)
        if op.functional is not None and "result" in op.code.derivative.saved:
            values = values.clone()  # The tangent's history must outlast further writes.
        found = push_forward(op.functional or op, before, tangents, values)
        for wrapper, tangent in zip(custom.as_results(result), found):
            if self.owns(wrapper):
                wrapper._array.state.set(tangent)
        return result

    def apply_function(self, cls: Any, args: tuple[Any, ...]) -> Any:
        require_setup_context(cls)
        return self.below(self._apply_function, cls, args)[0]

    def _apply_function(self, cls: Any, args: tuple[Any, ...]) -> tuple[Any, Any]:
        """Return the wrapped outputs, and a context that holds wrappers."""
        inner = tree_map(self.unwrap, args)
        tangents = list(map(self.tangent_of, args))
        ctx = custom.start(inner)
        if cls._defines("setup_context"):
            raw = outputs = custom.apply(cls, inner)
            cls.setup_context(ctx, inner, outputs)
        else:
            raw = custom.run_forward(cls, ctx, inner)
            outputs = custom.record(cls, copy.copy(ctx), inner, raw)
        outer = {id(value): arg for value, arg in zip(inner, args) if isinstance(arg, Tensor)}
        dirty = {id(value) for value in ctx.dirty_tensors}
        results = [
            (outer[id(x)] if id(x) in dirty else self.wrap(x)) if isinstance(x, Tensor) else x
            for x in custom.as_results(outputs)
        ]
        if any(tangent is not None for tangent in tangents):
            self._run_jvp(cls, copy.copy(ctx), inner, tangents, raw, results)
        outer = dict(zip(map(id, custom.as_results(raw)), results)) | outer
        for name in ("to_save", "dirty_tensors", "non_differentiable"):
            setattr(ctx, name, tuple(outer.get(id(x), x) for x in getattr(ctx, name)))
        return custom.like_outputs(results, outputs), ctx

    def _run_jvp(
        self, cls: Any, ctx: Any, inner: Any, tangents: list[Any], raw: Any, results: list[Any]
    ) -> None:
        dirty = {id(value) for value in ctx.dirty_tensors}
        for at, (value, tangent) in enumerate(zip(inner, tangents)):
            if tangent is None and ctx.materialize_grads and isinstance(value, Tensor):
                tangents[at] = aten.zeros_like(value)
            elif tangent is not None and id(value) in dirty:
                tangents[at] = tangent.clone()  # `jvp` will write to it, and it may be shared.
        ctx.to_save = ctx.saved_for_forward
        found = custom.as_results(cls.jvp(ctx, *tangents))
        if len(found) != len(results):
            raise RuntimeError(
                f"the jvp of {cls.__name__} returned an incorrect number of gradients "
                f"(expected {len(results)}, got {len(found)})"
            )
        constant = {id(value) for value in ctx.non_differentiable}
        for value, result, tangent in zip(custom.as_results(raw), results, found):
            if self.owns(result) and result.dtype.is_inexact and id(value) not in constant:
                result._array.state.set(tangent if tangent is None else _matching(result, tangent))


class DualLevel(Jvp):
    """The layer of `forward_ad`, under which ordinary autograd goes on.

    Its wrappers have nodes of their own, which lead to the ordinary leaves. Those nodes save
    wrappers, so a backward pass computes the tangents of the gradients too.
    """

    name = "dual_level"
    recordable = False

    def unwrap(self, value: Any) -> Any:
        inner = super().unwrap(value)
        if inner is not value and type(value._node) is AccumulateGrad and not inner.requires_grad:
            inner._settle("requires_grad_() on a dual tensor")
            inner._node = value._node
        return inner

    def handle(self, op: Operator, args: tuple[Any, ...]) -> Any:
        for tensor in tensors_in(args):
            tensor._settle("forward_ad")
        if op.code.is_transparent and (self._has_tangents(op, args) or needs_grad(op, args)):
            return see_through(op, args)
        return differentiate(op, functools.partial(self._compute, op), args)

    def apply_function(self, cls: Any, args: tuple[Any, ...]) -> Any:
        if any(type(self.unwrap(tensor)._array) is Wrapped for tensor in tensors_in(args)):
            require_setup_context(cls)
        outputs, ctx = self.below(self._apply_function, cls, args)
        ctx.needs_input_grad = custom.start(args).needs_input_grad
        return custom.record(cls, ctx, args, outputs)

    def make_dual(self, primal: Tensor, tangent: Tensor) -> Tensor:
        inner = self.below(aten.alias, self.unwrap(primal))
        dual = self.wrap(inner, self.below(_matching, inner, self.unwrap(tangent)))
        dual._node = (primal if local.grad_enabled else inner)._edge("make_dual")
        return dual

    def release(self, wrapper: Tensor) -> None:
        node = wrapper._node
        super().release(wrapper)
        wrapper._node = node


def _matching(primal: Tensor, tangent: Tensor) -> Tensor:
    if primal.shape != tangent.shape:
        raise RuntimeError(
            f"Trying to set a forward gradient that has a different size than that of the "
            f"original Tensor: {list(tangent.shape)} and {list(primal.shape)}"
        )
    if not (primal.dtype.is_inexact and tangent.dtype.is_inexact):
        raise ValueError(
            f"Expected the primal and the tangent to be floating point or complex, got "
            f"{primal.dtype} and {tangent.dtype}"
        )
    return tangent.to(primal.dtype)


def _pair(primals: Sequence[Tensor], tangents: Sequence[Tensor]) -> list[Tensor]:
    layer = local.transforms[-1]
    return [layer.wrap(x, layer.below(_matching, x, t)) for x, t in zip(primals, tangents)]


def _tangents(tensors: Sequence[Tensor]) -> list[Tensor]:
    layer = local.transforms[-1]

    def tangent_or_zeros(tensor: Tensor) -> Tensor:
        tangent = layer.tangent_of(tensor)
        return aten.zeros_like(layer.unwrap(tensor)) if tangent is None else tangent

    return [layer.below(tangent_or_zeros, tensor) for tensor in tensors]


PAIR = passes._recordable("_pair(Tensor(a)[] primals, Tensor[] tangents) -> Tensor(a)[]", _pair)
TANGENTS = passes._recordable("_tangents(Tensor(a)[] tensors) -> Tensor(a)[]", _tangents)

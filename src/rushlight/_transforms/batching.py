"""Batching as a transform. A wrapper holds all the examples, along its first dimension.

A call is batched by the first of these that applies: a user's rule, one of ours (`rules.py`), the
operator's decomposition (`lifting.py` if it has formulas to keep), and a loop over the examples.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

from rushlight._core import custom, history, overrides, plans
from rushlight._core.arguments import map_tensors, tensors_in
from rushlight._core.operator import Kind, Operator, Tag
from rushlight._core.overloads import aten
from rushlight._core.pytree import broadcast_prefix, tree_flatten, tree_map
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._core.wrapped import Wrapped
from rushlight._transforms import lifting, rules
from rushlight._transforms.layer import (
    INHERITING,
    Layer,
    UnbatchedWrite,
    map_arguments,
    require_setup_context,
    scopes,
    see_through,
)

# From `torch.library.register_vmap`: `rule(info, in_dims, *args, **kwargs) -> out, out_dims`.
user_rules: dict[Operator, Callable[..., Any]] = {}


class VmapInfo(NamedTuple):
    """What a user's batching rule is told about the call of vmap."""

    batch_size: int
    randomness: str


class DependsOnValues(RuntimeError):
    """Something needs the values of one example, where there is a whole batch."""


@functools.lru_cache(4096)
def _example_spec(spec: Spec) -> Spec:
    return spec.replace(shape=spec.shape[1:], strides=spec.strides[1:], plain=False)


class Vmap(Layer):
    """Runs each call for a whole batch."""

    name = "vmap"
    recordable = True
    spec_for = staticmethod(_example_spec)

    def __init__(self, level: int, size: int, randomness: str) -> None:
        self.level, self.size, self.randomness = level, size, randomness

    def readable(self, wrapped: Wrapped, reason: str) -> NoReturn:
        raise DependsOnValues(
            f"vmap: {reason} needs the values of one example, so it is data-dependent control "
            f"flow, which cannot be batched. Select values with `torch.where` instead."
        )

    def release(self, wrapper: Tensor) -> None:
        wrapper._array.level = -1  # No later layer may take it for one of its own.

    def wrap_at(self, value: Any, dim: int | None) -> Any:
        """Return the wrapper for a value whose examples lie along `dim`. Pop the layer first."""
        if dim is None or value is None:
            return value
        return self.wrap(value.movedim(dim, 0) if dim else value)

    def whole(self, value: Any) -> Any:
        """Return a tensor's value for each example, even if that is the same for all."""
        if self.owns(value):
            return value._array.inner
        if isinstance(value, Tensor):
            return self.below(value.expand, (self.size, *value.shape))
        return value

    def process(self, op: Operator, args: tuple[Any, ...]) -> Any:
        is_batched = any(map(self.owns, tensors_in(args)))
        if is_batched and op in user_rules:
            positional, keywords = overrides.as_call(op, args, "operator")
            return self.below(self._user_rule, user_rules[op], positional, keywords)
        is_random = Tag.nondeterministic_seeded in op.tags
        if op.kind is Kind.COMPOSITE and op.name not in INHERITING:
            return self.decompose(op, args) if is_batched else see_through(op, args)
        if is_random and op.kind is Kind.FUSED and not (is_batched and op.formulas):
            return see_through(op, args)
        if is_random and op.kind is Kind.PRIMITIVE:
            return self._random(op, args, is_batched)
        if not is_batched:
            return self._constant(op, args)
        if op.writes_self and not self.owns(args[0]):
            self._refuse_write(op)
        if op.written:
            return history.run_write(op, lambda *args: self._batched(op, args), args)
        return self._batched(op, args)

    def _refuse_write(self, op: Operator) -> NoReturn:
        error = UnbatchedWrite(
            f"vmap: {op.name} would write a batch to a tensor that is not batched. Use the "
            f"out-of-place operator, or make that tensor with `new_zeros` of a batched one."
        )
        error.level = self.level
        raise error

    def _constant(self, op: Operator, args: Sequence[Any]) -> Any:
        result = self.call_below(op, args)
        if self.level in scopes.forced and op.kind is not Kind.VIEW and not op.written:
            return map_tensors(lambda x: self.wrap(self.below(self._repeated, x)), result)
        return result

    def _repeated(self, tensor: Tensor) -> Tensor:
        spec = tensor._spec
        buffer = tensor.new_empty_strided((self.size, *spec.shape), (spec.span, *spec.strides))
        return buffer.copy_(tensor)

    def _batched(self, op: Operator, args: Sequence[Any]) -> Any:
        inner, batched = map_arguments(self.unwrap, op, args), map_arguments(self.owns, op, args)
        result = NotImplemented
        if (rule := None if Tag.nondeterministic_seeded in op.tags else rules.find(op)) is not None:
            result = self.below(rule, rules.Call(op, args, list(inner), batched, self.size))
        if result is NotImplemented and op.kind is Kind.FUSED:
            if op.code.is_transparent:
                return self.decompose(op, args)
            pattern = tuple([batched[at] for at in op.code.tensors])
            whole = lifting.lifted(op, pattern, Vmap.on_top, self.randomness)
            result = self.call_below(whole, inner)
        if result is NotImplemented:
            return self._looped(op, args)
        return self.wrap_results(op, plans.package(op, result, None), args, inner)

    def decompose(self, op: Operator, args: Sequence[Any]) -> Any:
        """Batch an operator's parts or, if they need the values of an example, loop."""
        try:
            return see_through(op, args)
        except DependsOnValues:
            if not op.writes_self and any(result.alias_info for result in op.schema.returns):
                raise
        return self._looped(op, args)

    def _looped(self, op: Operator, args: Sequence[Any]) -> Any:
        if Tag.nondeterministic_seeded in op.tags and self.randomness != "different":
            raise RuntimeError(f"vmap: {op.name} of a batch needs randomness='different'")
        if not self.size:
            raise RuntimeError(f"vmap: {op} has no batching rule, and there is no example to run")
        if not all(map(self.owns, tensors_in([args[at] for at in op.written]))):
            self._refuse_write(op)
        result = self.below(self._loop, op, args)
        return args[0] if op.writes_self else plans.package(op, result, self.wrap)

    def _loop(self, op: Operator, args: Sequence[Any]) -> Any:
        batches = {id(x): x._array.inner for x in tensors_in(args) if self.owns(x)}
        # `unbind` has the cheaper gradient, but a write needs views that are taken one by one.
        examples = batches if op.written else {key: x.unbind(0) for key, x in batches.items()}
        results = []
        for index in range(self.size):
            taken = {key: each[index] for key, each in examples.items()}
            example = map_arguments(lambda x, taken=taken: taken.get(id(x), x), op, args)  # type: ignore[misc]
            results.append(op.code.boxed(*example))
        return None if op.writes_self else _stacked(op, results)

    def _random(self, op: Operator, args: Sequence[Any], is_batched: bool) -> Any:
        if self.randomness == "error":
            raise RuntimeError(
                "vmap: called random operation while in randomness error mode. Pass "
                "randomness='different' or 'same' to vmap."
            )
        if self.randomness == "same" and not is_batched:
            return self._constant(op, args)
        at = op.code.derivative.position.get("size")
        if at is not None and not tensors_in(args):
            sized = (*args[:at], (self.size, *args[at]), *args[at + 1 :])
            return self.wrap(self.below(op.code.boxed, *sized))
        return self._looped(op, args)

    def _user_rule(self, rule: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        def dims_of(arg: Any) -> Any:
            is_batched = any(map(self.owns, tree_flatten(arg)[0]))
            return tree_map(lambda x: 0 if self.owns(x) else None, arg) if is_batched else None

        inner = tree_map(self.unwrap, tuple(args))
        returned = rule(
            VmapInfo(self.size, self.randomness), tuple(map(dims_of, args)), *inner, **kwargs
        )
        if not isinstance(returned, tuple) or len(returned) != 2:
            raise RuntimeError("a vmap rule must have two returns: the output, and its out_dims")
        outputs, spec = tree_flatten(returned[0])
        try:
            dims = broadcast_prefix(returned[1], spec)
        except ValueError as error:
            raise RuntimeError(f"a vmap rule returned incompatible out_dims: {error}") from None
        return spec.unflatten(map(self.wrap_at, outputs, dims))

    def apply_function(self, cls: Any, args: tuple[Any, ...]) -> Any:
        leaves, spec = tree_flatten(args)
        if not any(map(self.owns, leaves)):
            return self.below(custom.apply, cls, args)
        require_setup_context(cls)
        if cls.generate_vmap_rule == cls._defines("vmap"):
            raise RuntimeError(
                f"You tried to vmap over {cls.__name__}, which must either override vmap or set "
                f"generate_vmap_rule=True, and not both"
            )
        if not cls.generate_vmap_rule:
            return self.below(self._user_rule, cls.vmap, args, {})
        pattern = tuple(map(self.owns, leaves))
        whole = lifting.lifted_function(cls, pattern, Vmap.on_top, self.size, self.randomness)
        outputs = self.below(custom.apply, whole, spec.unflatten(map(self.unwrap, leaves)))
        return tree_map(lambda x: self.wrap(x) if isinstance(x, Tensor) else x, outputs)


def _stacked(op: Operator, results: Sequence[Any]) -> Any:
    """Return the results for each example as one batch. What is undefined stays undefined."""
    if all(result is None for result in results):
        return None
    if any(result is None for result in results):
        raise RuntimeError(f"vmap: a result of {op} is undefined for some examples only")
    first = results[0]
    if isinstance(first, (tuple, list)) and all(len(each) == len(first) for each in results):
        return [_stacked(op, column) for column in zip(*results)]
    if not isinstance(first, Tensor) or any(result.shape != first.shape for result in results):
        raise DependsOnValues(
            f"vmap: {op} gives a number or a shape that depends on the values of each example"
        )
    return aten.stack(results)

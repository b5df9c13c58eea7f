"""Turns a registered backward function into an `autograd.Function`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core.schema import Schema
from rushlight._core.tensor import Tensor
from rushlight.autograd.function import Function
from rushlight.library._kernels import UserOperator

Lengths = list[int | None]


def _holds_tensors(value: Any) -> bool:
    return isinstance(value, (tuple, list)) and any(isinstance(item, Tensor) for item in value)


def _flatten(values: Sequence[Any]) -> tuple[list[Any], Lengths]:
    """Spread lists of tensors, which a `Function` would not track."""
    lengths = [len(value) if _holds_tensors(value) else None for value in values]
    return _spread(values, lengths), lengths


def _spread(values: Sequence[Any], lengths: Lengths) -> list[Any]:
    flat: list[Any] = []
    for value, length in zip(values, lengths):
        flat += [value] if length is None else [None] * length if value is None else value
    return flat


def _gather(flat: Sequence[Any], lengths: Lengths) -> list[Any]:
    rest = iter(flat)
    return [next(rest) if n is None else [next(rest) for _ in range(n)] for n in lengths]


class _Shapes:
    """How one call's flat inputs and outputs group into its arguments and results."""

    inputs: Lengths
    outputs: Lengths


def _check_differentiable(schema: Schema) -> None:
    if schema.has_alias_annotations:
        raise RuntimeError(f"Cannot register autograd formula for non-functional operator {schema}")
    if any(argument.kwarg_only and argument.type.base == "Tensor" for argument in schema.arguments):
        raise NotImplementedError(f"register_autograd with kwarg-only Tensor args: {schema}")


def differentiated(
    user: UserOperator, backward: Callable[..., Any], setup_context: Callable[..., Any] | None
) -> Callable[[Sequence[Any]], Any]:
    """Return a function of the operator's arguments that calls it and records `backward`."""
    schema = user.op.schema
    _check_differentiable(schema)
    positional = sum(not argument.kwarg_only for argument in schema.arguments)

    def arguments(shapes: _Shapes, flat: Sequence[Any]) -> list[Any]:
        return [tuple(x) if type(x) is list else x for x in _gather(flat, shapes.inputs)]

    def result(shapes: _Shapes, flat: Sequence[Any]) -> Any:
        results = _gather(flat, shapes.outputs)
        return results[0] if len(schema.returns) == 1 else tuple(results) or None

    def forward(shapes: _Shapes, *flat: Any) -> Any:
        results = user.call_below(arguments(shapes, flat))
        outputs, shapes.outputs = _flatten([results] if len(schema.returns) == 1 else results or ())
        return tuple(outputs)

    def save(ctx: Any, inputs: Sequence[Any], output: Sequence[Any]) -> None:
        shapes = ctx._shapes = inputs[0]
        ctx.needs_input_grad = tuple(_gather(ctx.needs_input_grad[1:], shapes.inputs)[:positional])
        if setup_context is not None:
            given, keywords = user.split(arguments(shapes, inputs[1:]))
            extra = {"keyword_only_inputs": keywords} if keywords else {}
            setup_context(ctx=ctx, inputs=given, output=result(shapes, output), **extra)

    def gradients(ctx: Any, *grads: Any) -> Any:
        found = backward(ctx, *_gather(grads, ctx._shapes.outputs))
        found = found if type(found) is tuple else (found,)
        if len(found) != positional:
            raise RuntimeError(
                f"the backward of {schema.name} returned an incorrect number of gradients "
                f"(expected {positional}, got {len(found)})"
            )
        for_keywords = [None] * (len(schema.arguments) - positional)
        return None, *_spread(found, ctx._shapes.inputs), *for_keywords

    members: dict[str, Any] = {"forward": forward, "setup_context": save, "backward": gradients}
    function: Any = type(
        f"GeneratedBackwardFor_{user.op.namespace}_{user.op.name}",
        (Function,),
        {name: staticmethod(member) for name, member in members.items()}
        | {"generate_vmap_rule": True},
    )

    def call(args: Sequence[Any]) -> Any:
        shapes = _Shapes()
        flat, shapes.inputs = _flatten(args)
        return result(shapes, function.apply(shapes, *flat))

    return call

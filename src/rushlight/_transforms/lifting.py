"""Batched forms of things that have derivatives of their own.

Batching only the decomposition would leave the levels below to differentiate its parts, which may
be inexact or impossible. So the batched form is one call again, with the batched derivatives.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

from rushlight._core import custom
from rushlight._core.arguments import map_tensors, specs_of, tensors_in
from rushlight._core.operator import Formula, Kind, Operator, Tag
from rushlight._core.pytree import tree_flatten, tree_map
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._transforms import formulas
from rushlight._transforms.layer import with_batched_buffers


@dataclasses.dataclass(frozen=True)
class _NamedFormula(Formula):
    names: tuple[str, ...] = ()

    @property
    def parameters(self) -> tuple[str, ...]:
        return self.names


def _as_examples(layer: Any, value: Any, is_batched: Any) -> Any:
    """Return tensors or specs as one example sees them. `is_batched` may be given for each."""
    if type(is_batched) is tuple and value is not None:
        return tuple([_as_examples(layer, *pair) for pair in zip(value, is_batched)])
    if is_batched is not True:
        return value
    if isinstance(value, (tuple, list)):
        return tuple([_as_examples(layer, item, True) for item in value])
    if type(value) is Spec:
        return layer.spec_for(value)
    return layer.wrap(value) if isinstance(value, Tensor) else value


@functools.lru_cache(1024)
def lifted(op: Operator, pattern: tuple[Any, ...], new_layer: Any, randomness: str) -> Operator:
    """Return the form of a fused operator that takes batches where `pattern` is true."""
    batched = dict(zip(op.code.tensors, pattern))

    def for_examples(layer: Any, args: Sequence[Any]) -> Any:
        examples = [_as_examples(layer, arg, batched.get(at)) for at, arg in enumerate(args)]
        return map_tensors(layer.whole, layer.decompose(op, examples))

    def body(*args: Any) -> Any:
        size = next(
            tensor.shape[0]
            for at, marks in batched.items()
            for tensor, mark in zip(custom.as_results(args[at]), custom.as_results(marks))
            if mark
        )
        layer = new_layer(size, randomness)
        return layer.run(for_examples, layer, args)

    text = "vmap::" + op.text.partition("::")[2]
    whole = Operator(text, Kind.FUSED, body, variants="", writes_self=op.writes_self)
    whole.numbers, whole.constant = op.numbers, op.constant
    whole.numpy_cost = op.numpy_cost + 10  # Each of its calls goes through the layer's Python.
    whole.tags = [tag for tag in op.tags if tag is Tag.nondeterministic_seeded]
    if op.functional is not None:
        whole.functional = lifted(op.functional, pattern, new_layer, randomness)
        whole.formulas = whole.functional.formulas
    else:
        whole.formulas = [_lifted_formula(op, each, batched, new_layer) for each in op.formulas]
    return whole


def _lifted_formula(
    op: Operator, formula: Formula, batched: dict[int, Any], new_layer: Any
) -> Formula:
    derivative, specs = op.code.derivative, [f"{name}_spec" for name in formula.inputs]
    seed = "grads" if derivative.has_outputs else "grad"
    names = tuple(dict.fromkeys((seed, *formula.parameters, *specs)))

    def is_batched(name: str) -> Any:
        if name == seed or derivative.result_index(name) is not None:
            return True
        return batched.get(derivative.position.get(name.removesuffix("_spec")))

    def for_examples(layer: Any, values: Sequence[Any]) -> Any:
        given = {name: _as_examples(layer, x, is_batched(name)) for name, x in zip(names, values)}
        found = with_batched_buffers(formula.function, *map(given.get, formula.parameters))
        # The engine sums the batch of gradients for an input that is not batched.
        grads = [
            map_tensors(layer.whole, formulas.fitted(grad, given[spec], str(op)))
            for grad, spec in zip(formulas.per_input(formula, found), specs)
        ]
        return grads[0] if len(grads) == 1 else grads

    def function(*values: Any) -> Any:
        layer = new_layer(tensors_in(values[0])[0].shape[0], "error")
        return layer.run(for_examples, layer, values)

    return _NamedFormula(formula.inputs, function, names)


@functools.lru_cache(256)
def lifted_function(cls: Any, pattern: tuple[bool, ...], new_layer: Any, *options: Any) -> Any:
    """Return the `Function` that runs each method of `cls` on batches."""

    def batching(method: Any) -> Any:
        def run(*args: Any) -> Any:
            layer = new_layer(*options)
            return layer.run(method, layer, *args)

        return staticmethod(run)

    def examples(layer: Any, args: Sequence[Any]) -> Any:
        leaves, spec = tree_flatten(tuple(args))
        return spec.unflatten(_as_examples(layer, tuple(leaves), pattern))

    def forward(layer: Any, *args: Any) -> Any:
        return tree_map(layer.whole, cls.forward(*examples(layer, args)))

    def setup_context(layer: Any, ctx: Any, inputs: Any, output: Any) -> None:
        own = ctx.own = custom.FunctionCtx()
        own.needs_input_grad, inputs = ctx.needs_input_grad, examples(layer, inputs)
        cls.setup_context(own, inputs, tree_map(lambda x: _as_examples(layer, x, True), output))
        ctx.batched_inputs = tuple(map(layer.owns, inputs))
        ctx.input_specs = [specs_of(x) if isinstance(x, Tensor) else None for x in inputs]
        ctx.materialize_grads, ctx.batched = own.materialize_grads, {}
        for name in ("to_save", "saved_for_forward", "dirty_tensors", "non_differentiable"):
            ctx.batched[name] = tuple(map(layer.owns, getattr(own, name)))
            setattr(ctx, name, tuple(map(layer.unwrap, getattr(own, name))))
            setattr(own, name, ())

    def call(layer: Any, method: Any, ctx: Any, saved: str, values: Any) -> Any:
        ctx.own.to_save = _as_examples(layer, ctx.saved_tensors, ctx.batched[saved])
        try:
            return method(ctx.own, *values)
        finally:
            ctx.own.to_save = ()

    def backward(layer: Any, ctx: Any, *grads: Any) -> Any:
        grads = _as_examples(layer, grads, True)
        found = custom.as_results(call(layer, custom.backward_of(cls), ctx, "to_save", grads))
        pairs = zip(found, ctx.input_specs)
        return tuple(layer.whole(formulas.fitted(*pair, cls.__name__)) for pair in pairs)

    def jvp(layer: Any, ctx: Any, *tangents: Any) -> Any:
        tangents = _as_examples(layer, tangents, ctx.batched_inputs)
        return tree_map(layer.whole, call(layer, cls.jvp, ctx, "saved_for_forward", tangents))

    methods = {
        method.__name__: batching(method) for method in (forward, setup_context, backward, jvp)
    }
    return type(f"{cls.__name__}Generated", (cls,), methods | {"vjp": methods["backward"]})

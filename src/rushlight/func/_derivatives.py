"""Gradients, and the products of a Jacobian with a vector."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._capture import backward as passes
from rushlight._core.custom import stand_in_for
from rushlight._core.overloads import aten
from rushlight._core.pytree import TreeSpec, tree_flatten, tree_map
from rushlight._core.state import local, settle_all
from rushlight._core.tensor import Tensor
from rushlight._transforms import forward, reverse

Argnums = int | tuple[int, ...]


def positions_of(argnums: Argnums, count: int) -> list[int]:
    """Return the positions that `argnums` names, counted from the front."""
    if type(argnums) is int and 0 <= argnums < count:
        return [argnums]
    numbers = argnums if isinstance(argnums, tuple) else (argnums,)
    if not numbers or any(not isinstance(number, int) for number in numbers):
        raise RuntimeError(f"argnums must be int or a non-empty tuple of int, got {argnums!r}")
    if any(not -count <= number < count for number in numbers):
        raise RuntimeError(f"Got argnum={argnums}, but only {count} positional inputs")
    positions = [number % count for number in numbers]
    if len(set(positions)) != len(positions):
        raise RuntimeError(f"argnums elements must be unique, got {argnums}")
    return positions


def split_aux(returned: Any, has_aux: bool, name: str) -> tuple[Any, Any]:
    """Return the output, and the unwrapped auxiliary value."""
    if not has_aux:
        return returned, None
    if not isinstance(returned, tuple) or len(returned) != 2:
        raise RuntimeError(
            f"{name}: with has_aux=True, the output should be a tuple: (output, aux)"
        )
    leaves, spec = tree_flatten(returned[1])
    return returned[0], spec.unflatten(reverse.unwrapped(leaves))


def tensor_leaves(tree: Any, what: str) -> tuple[list[Tensor], TreeSpec]:
    leaves, spec = tree_flatten(tree)
    if not leaves or not all(isinstance(leaf, Tensor) for leaf in leaves):
        types = [type(leaf).__name__ for leaf in leaves]
        raise RuntimeError(f"expected {what} to be one or more Tensors, got {types}")
    return leaves, spec


def or_zeros(grads: Sequence[Tensor | None], likes: Sequence[Tensor]) -> list[Tensor]:
    return [aten.zeros_like(like) if grad is None else grad for grad, like in zip(grads, likes)]


def grad_and_value(
    func: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Like `grad`, but the function returns `(gradient, value)` or `(gradient, (value, aux))`."""
    return functools.wraps(func, updated=())(_with_value(func, argnums, has_aux))


def _with_value(func: Callable[..., Any], argnums: Argnums, has_aux: bool) -> Callable[..., Any]:
    def run(args: Any, positions: list[int], leaves: Any, spec: TreeSpec, kwargs: Any) -> Any:
        # Other tensor arguments are wrapped too, so that `func` may write to them.
        others = [at for at, x in enumerate(args) if at not in positions and isinstance(x, Tensor)]
        wrappers = reverse.watch(leaves, [args[at] for at in others])
        inputs, args = wrappers[: len(leaves)], list(args)
        for at, value in zip(
            positions + others, (*spec.unflatten(inputs), *wrappers[len(leaves) :])
        ):
            args[at] = value
        output, aux = split_aux(func(*args, **kwargs), has_aux, "grad")
        if not isinstance(output, Tensor):
            raise RuntimeError(f"grad: Expected f(*args) to return a Tensor, got {type(output)}")
        if output.ndim:
            raise RuntimeError(
                f"grad: Expected f(*args) to return a scalar Tensor, got one with {output.ndim} "
                f"dims. For other shapes, use vjp or jacrev."
            )
        grads = reverse.sealed(reverse.pull_back, [output], inputs, [None], True, True)
        *grads, value = reverse.unwrapped((*grads, output))
        return grads, value, aux

    def differentiated(*args: Any, **kwargs: Any) -> Any:
        positions = positions_of(argnums, len(args))
        leaves, spec = tree_flatten(tuple([args[at] for at in positions]))
        grads, value, aux = reverse.differentiating(run, args, positions, leaves, spec, kwargs)
        grads = spec.unflatten(or_zeros(grads, leaves))
        return grads if isinstance(argnums, tuple) else grads[0], (value, aux) if has_aux else value

    return differentiated


def grad(
    func: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Return a function that gives the gradient of `func`'s scalar result for some arguments.

    With `has_aux`, `func` returns `(result, aux)`, and the new function `(gradient, aux)`.
    """
    both = _with_value(func, argnums, has_aux)

    @functools.wraps(func, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        grads, value = both(*args, **kwargs)
        return (grads, value[1]) if has_aux else grads

    return differentiated


def vjp(func: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Return `func(*primals)`, and a function from its cotangents to those of `primals`."""
    leaves, spec = tree_flatten(primals)

    def run() -> Any:
        inputs = reverse.watch(leaves)
        targets = [stand_in_for(x._edge("vjp")) for x in inputs]
        output, aux = split_aux(func(*spec.unflatten(inputs)), has_aux, "vjp")
        outputs, out_spec = tensor_leaves(output, "the output of vjp's function")
        if not all(x.dtype.is_inexact for x in outputs):
            raise RuntimeError("vjp: All outputs of f must be floating-point or complex Tensors")
        settle_all("vjp")
        edges = [x._edge("vjp") if local.transforms[-1].owns(x) else None for x in outputs]
        roots = [edge and stand_in_for(edge) for edge in edges]
        return reverse.unwrapped(outputs), out_spec, aux, roots, targets

    outputs, out_spec, aux, roots, targets = reverse.differentiating(run)

    def pull_back(cotangents: Any, retain_graph: bool = True, create_graph: Any = None) -> Any:
        seeds, seed_spec = tree_flatten(cotangents)
        if seed_spec != out_spec:
            raise RuntimeError(
                f"Expected pytree structure of cotangents to be the same as that of the outputs: "
                f"got {seed_spec} and {out_spec}"
            )
        create_graph = local.grad_enabled if create_graph is None else create_graph
        grads = reverse.pull_back(roots, targets, seeds, retain_graph, create_graph)
        return spec.unflatten(or_zeros(grads, leaves))

    return (out_spec.unflatten(outputs), pull_back, *[aux] * has_aux)


def jvp(
    func: Callable[..., Any],
    primals: Any,
    tangents: Any,
    *,
    strict: bool = False,
    has_aux: bool = False,
) -> tuple[Any, ...]:
    """Return `func(*primals)`, and its derivative in the direction `tangents`.

    With `strict`, an output that does not depend on the inputs is an error.
    """
    if not isinstance(primals, tuple):
        raise RuntimeError(f"jvp: Expected primals to be a tuple, got {type(primals)}")
    leaves, spec = tensor_leaves(primals, "the primals of jvp")
    directions, tangent_spec = tensor_leaves(tangents, "the tangents of jvp")
    if spec != tangent_spec:
        raise RuntimeError(
            f"jvp: Expected primals and tangents to have the same python structure, got {spec} "
            f"and {tangent_spec}"
        )
    layer = forward.Jvp.on_top()

    def run() -> tuple[Any, ...]:
        duals = passes._run(forward.PAIR, tuple(leaves), tuple(directions))
        output, aux = split_aux(func(*spec.unflatten(duals)), has_aux, "jvp")
        outputs, out_spec = tensor_leaves(output, "the output of jvp's function")
        for x in outputs if strict else ():
            x._settle("jvp(strict=True)")
            if not layer.follows(x):
                raise RuntimeError("jvp(strict=True): an output is independent of the inputs")
        values = out_spec.unflatten(reverse.unwrapped(outputs))
        found = out_spec.unflatten(passes._run(forward.TANGENTS, tuple(outputs)))
        return (values, found, *[aux] * has_aux)

    return layer.run(run)


def linearize(func: Callable[..., Any], *primals: Any) -> tuple[Any, Callable[..., Any]]:
    """Return `func(*primals)`, and its `jvp` as a function of tangents that does not run `func`."""
    output, pull_back = vjp(func, *primals)
    # `pull_back` is linear, so its own vjp, at any point, is the jvp.
    push_forward = vjp(lambda seeds: pull_back(seeds), tree_map(aten.zeros_like, output))[1]
    return output, lambda *tangents: push_forward(tangents)[0]

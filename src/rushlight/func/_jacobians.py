"""Whole Jacobians: a batch of vector products, one for each axis."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core.overloads import aten
from rushlight._core.pytree import TreeSpec, tree_flatten
from rushlight._core.tensor import Tensor
from rushlight._transforms import reverse
from rushlight._transforms.vmap import vmap
from rushlight.func._derivatives import (
    Argnums,
    jvp,
    or_zeros,
    positions_of,
    split_aux,
    tensor_leaves,
)


def basis_for(tensors: Sequence[Tensor]) -> list[Tensor]:
    """Return a batch for each tensor. Together, each example is one axis of all their elements."""
    counts, batches, start = [tensor.numel() for tensor in tensors], [], 0
    for tensor, count in zip(tensors, counts):
        rows = aten.arange(-start, sum(counts) - start, device=tensor.device)
        is_axis = rows.unsqueeze(1) == aten.arange(count, device=tensor.device)
        batches.append(is_axis.to(tensor.dtype).view(sum(counts), *tensor.shape))
        start += count
    return batches


def split_by(batch: Tensor, tensors: Sequence[Tensor], dim: int) -> list[Tensor]:
    """Split the dimension that `basis_for(tensors)` gave, into one piece shaped like each."""
    before, after = batch.shape[:dim], batch.shape[dim + 1 :]
    pieces = batch.split_with_sizes([tensor.numel() for tensor in tensors], dim)
    return [piece.reshape((*before, *x.shape, *after)) for piece, x in zip(pieces, tensors)]


def _of_chosen(
    func: Callable[..., Any], argnums: Argnums, args: Sequence[Any]
) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """Return `func` as a function of only the arguments that `argnums` names, and those."""
    positions = positions_of(argnums, len(args))

    def partial(*chosen: Any) -> Any:
        given = dict(zip(positions, chosen))
        return func(*[given.get(at, arg) for at, arg in enumerate(args)])

    return partial, tuple([args[at] for at in positions])


def _real_leaves(tree: Any, name: str) -> tuple[list[Tensor], TreeSpec]:
    leaves, spec = tree_flatten(tree)
    if any(isinstance(leaf, Tensor) and leaf.is_complex() for leaf in leaves):
        raise RuntimeError(f"{name}: Expected all inputs and outputs to be real, not complex")
    return leaves, spec


def _nested(blocks: Any, out_spec: TreeSpec, in_spec: TreeSpec, argnums: Argnums) -> Any:
    rows = [in_spec.unflatten(row) for row in blocks]
    return out_spec.unflatten(row if isinstance(argnums, tuple) else row[0] for row in rows)


def jacrev(
    func: Callable[..., Any],
    argnums: Argnums = 0,
    *,
    has_aux: bool = False,
    chunk_size: int | None = None,
) -> Callable[..., Any]:
    """Return a function that gives `func`'s Jacobian by reverse mode, `chunk_size` rows at once."""
    if chunk_size is not None and chunk_size <= 0:
        raise ValueError(f"jacrev: `chunk_size` should be greater than 0, got {chunk_size}")

    @functools.wraps(func, updated=())
    def jacobian(*args: Any) -> Any:
        partial, primals = _of_chosen(func, argnums, args)
        leaves, in_spec = _real_leaves(primals, "jacrev")

        def run() -> Any:
            inputs = reverse.watch(leaves)
            output, aux = split_aux(partial(*in_spec.unflatten(inputs)), has_aux, "jacrev")
            outputs, out_spec = tensor_leaves(output, "the output of jacrev's function")
            _real_leaves(outputs, "jacrev")

            def row(seeds: list[Tensor]) -> list[Tensor]:
                return or_zeros(reverse.pull_back(outputs, inputs, seeds, True, True), leaves)

            def blocks() -> Any:
                rows = vmap(row, chunk_size=chunk_size)(basis_for(outputs))
                return zip(*[split_by(batch, outputs, 0) for batch in rows])

            result = _nested(reverse.sealed(blocks), out_spec, in_spec, argnums)
            return (result, aux) if has_aux else result

        return reverse.differentiating(run)

    return jacobian


def jacfwd(
    func: Callable[..., Any],
    argnums: Argnums = 0,
    has_aux: bool = False,
    *,
    randomness: str = "error",
) -> Callable[..., Any]:
    """Return a function that gives `func`'s Jacobian by forward mode."""

    @functools.wraps(func, updated=())
    def jacobian(*args: Any) -> Any:
        partial, primals = _of_chosen(func, argnums, args)
        inputs, in_spec = _real_leaves(primals, "jacfwd")

        def column(tangents: Any) -> tuple[Any, ...]:
            return jvp(partial, primals, tangents, has_aux=has_aux)[1:]

        columns, *aux = vmap(column, 0, -1, randomness)(in_spec.unflatten(basis_for(inputs)))
        batches, out_spec = _real_leaves(columns, "jacfwd")
        blocks = [split_by(batch, inputs, batch.ndim - 1) for batch in batches]
        result = _nested(blocks, out_spec, in_spec, argnums)
        if not has_aux:
            return result
        values, aux_spec = tree_flatten(aux[0])
        return result, aux_spec.unflatten(value.select(-1, 0) for value in values)

    return jacobian


def hessian(func: Callable[..., Any], argnums: Argnums = 0) -> Callable[..., Any]:
    """Return a function that gives `func`'s second derivatives, by forward over reverse mode."""
    return jacfwd(jacrev(func, argnums), argnums)

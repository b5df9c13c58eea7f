"""`vmap` itself: from the user's containers and dimensions to the `Vmap` layer, and back."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._capture import backward as passes
from rushlight._core.generator import default_states, restore
from rushlight._core.operator import Operator
from rushlight._core.overloads import aten
from rushlight._core.pytree import TreeSpec, broadcast_prefix, tree_flatten
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight._transforms.batching import Vmap


def _add_batch(tensors: Sequence[Tensor], dims: Sequence[int]) -> list[Tensor]:
    layer = local.transforms[-1]
    return [
        layer.below(layer.wrap_at, x, at) if at else layer.wrap(x) for x, at in zip(tensors, dims)
    ]


def _remove_batch(tensors: Sequence[Tensor], dims: Sequence[int]) -> list[Tensor]:
    layer = local.transforms[-1]
    pairs = zip(map(layer.whole, tensors), dims)
    return [layer.below(whole.movedim, 0, at) if at else whole for whole, at in pairs]


def _check_constant(self: Tensor) -> Tensor:
    if local.transforms[-1].owns(self):
        raise ValueError("vmap: a function cannot return a batched tensor where out_dim is None")
    return self


_SIGNATURE = "(Tensor(a)[] tensors, int[] dims) -> Tensor(a)[]"
ADD_BATCH = passes._recordable(f"_add_batch{_SIGNATURE}", _add_batch)
REMOVE_BATCH = passes._recordable(f"_remove_batch{_SIGNATURE}", _remove_batch)
CHECK_CONSTANT = passes._recordable("_constant(Tensor(a) self) -> Tensor(a)", _check_constant)


def _where_mapped(op: Operator, values: Sequence[Any], dims: Sequence[int | None]) -> list[Any]:
    """Run `op` on the values that have a batch dimension, and keep the others."""
    if values and None not in dims:
        return passes._run(op, tuple(values), tuple(dims))
    pairs = [pair for pair in zip(values, dims) if pair[1] is not None]
    changed = iter(passes._run(op, *zip(*pairs)) if pairs else ())
    return [value if dim is None else next(changed) for value, dim in zip(values, dims)]


def _dims_for(dims: Any, spec: TreeSpec, name: str) -> list[int | None]:
    try:
        flat = broadcast_prefix(dims, spec)
    except ValueError:
        raise ValueError(
            f"vmap: {name} {dims} is not compatible with the structure {spec}"
        ) from None
    for dim in flat:
        if dim is not None and type(dim) is not int:
            raise ValueError(f"vmap: {name} must hold integers and None, got {dim!r}")
    return flat


def _batch_size(leaves: Sequence[Any], dims: Sequence[int | None]) -> int:
    sizes = []
    for leaf, dim in zip(leaves, dims):
        if dim is None:
            continue
        if not isinstance(leaf, Tensor):
            raise ValueError(f"vmap: got in_dim={dim} for an input of type {type(leaf)}; use None")
        if not -len(shape := leaf.shape) <= dim < len(shape):
            raise ValueError(f"vmap: got in_dim={dim} for a Tensor of dimensionality {leaf.ndim}")
        sizes.append(shape[dim])
    if not sizes:
        raise ValueError("vmap: expected at least one Tensor to vmap over")
    if sizes.count(sizes[0]) != len(sizes):
        raise ValueError(
            f"vmap: Expected all tensors to have the same size in the mapped dimension, got {sizes}"
        )
    return sizes[0]


def _check_outputs(outputs: Sequence[Any], dims: Sequence[int | None]) -> None:
    for output, dim in zip(outputs, dims):
        if dim is None and isinstance(output, Tensor):
            passes._run(CHECK_CONSTANT, output)
        elif dim is not None and not isinstance(output, Tensor):
            raise ValueError(
                f"vmap: the function must only return Tensors, got type {type(output)}; give None "
                f"as its out_dim"
            )


def vmap(
    func: Callable[..., Any],
    in_dims: Any = 0,
    out_dims: Any = 0,
    randomness: str = "error",
    *,
    chunk_size: int | None = None,
) -> Callable[..., Any]:
    """Return a function that runs `func`, written for one example, on a whole batch at once.

    `in_dims` and `out_dims` give the batch's dimension, or None, for each argument and result.
    Keyword arguments are not batched. With `randomness` "different" each example draws its own
    numbers, and with "same" all share one draw. `chunk_size` bounds the examples run at a time.
    """
    if randomness not in ("error", "different", "same"):
        raise RuntimeError(f"randomness must be 'error', 'different' or 'same', not {randomness!r}")
    if chunk_size is not None and chunk_size <= 0:
        raise ValueError(f"vmap: chunk_size should be None or greater than 0, got {chunk_size}")
    if not isinstance(in_dims, (int, tuple)):
        raise ValueError(f"vmap: expected `in_dims` to be int or a tuple, got {type(in_dims)}")

    def run(leaves: Any, dims: Any, spec: TreeSpec, kwargs: Any) -> tuple[Any, Any, TreeSpec]:
        examples = _where_mapped(ADD_BATCH, leaves, dims)
        outputs, out_spec = tree_flatten(func(*spec.unflatten(examples), **kwargs))
        only_one = out_spec.is_leaf() and isinstance(out_dims, tuple) and len(out_dims) == 1
        places = _dims_for(out_dims[0] if only_one else out_dims, out_spec, "out_dims")
        _check_outputs(outputs, places)
        return _where_mapped(REMOVE_BATCH, outputs, places), places, out_spec

    @functools.wraps(func, updated=())
    def batched(*args: Any, **kwargs: Any) -> Any:
        leaves, spec = tree_flatten(args)
        dims = _dims_for(in_dims, spec, "in_dims")
        size = _batch_size(leaves, dims)
        if chunk_size is None or size <= chunk_size:
            outputs, _, spec = Vmap.on_top(size, randomness).run(run, leaves, dims, spec, kwargs)
            return spec.unflatten(outputs)
        chunks, state = [], default_states() if randomness == "same" else None
        for start in range(0, size, chunk_size):
            if state is not None:
                restore(state)
            count = min(chunk_size, size - start)
            part = [x if d is None else x.narrow(d, start, count) for x, d in zip(leaves, dims)]
            outputs, places, out_spec = Vmap.on_top(count, randomness).run(
                run, part, dims, spec, kwargs
            )
            chunks.append(outputs)
        columns = zip(zip(*chunks), places)
        return out_spec.unflatten(x[0] if at is None else aten.cat(x, at) for x, at in columns)

    return batched

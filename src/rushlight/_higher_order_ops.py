"""Loops as functions. They run as Python, so `export` unrolls them or refuses their conditions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import rushlight
from rushlight._compat.modules import submodule
from rushlight._core.pytree import tree_flatten, tree_map
from rushlight._core.tensor import Tensor

__all__ = ["associative_scan", "scan", "while_loop"]
__path__: list[str] = []


def _length(xs: Any, dim: int) -> int:
    lengths = {leaf.size(dim) for leaf in tree_flatten(xs)[0]}
    if len(lengths) != 1 or 0 in lengths:
        raise RuntimeError(f"xs must have one positive size along dim {dim}, got {sorted(lengths)}")
    return lengths.pop()


def associative_scan(
    combine_fn: Callable[[Any, Any], Any],
    xs: Any,
    dim: int,
    reverse: bool = False,
    combine_mode: str = "pointwise",
) -> Any:
    """Return each prefix of `xs` along `dim`, folded by an associative function, in log steps."""
    if combine_mode not in ("pointwise", "generic"):
        raise ValueError(f"combine_mode must be 'pointwise' or 'generic', got {combine_mode!r}")
    combine = combine_fn if combine_mode == "pointwise" else rushlight.vmap(combine_fn)

    def part(tree: Any, *bounds: Any) -> Any:
        return tree_map(lambda x: x[slice(*bounds)], tree)

    def woven(first: Tensor, odd: Tensor, even: Tensor) -> Tensor:
        pairs = rushlight.stack([odd[: len(even)], even], 1).flatten(0, 1)
        return rushlight.cat([first, pairs, odd[len(even) :]])

    def prefixes(items: Any, count: int) -> Any:
        if count < 2:
            return items
        odd = prefixes(combine(part(items, 0, -1, 2), part(items, 1, None, 2)), count // 2)
        even = part(items, 2, None, 2)
        even = combine(part(odd, (count - 1) // 2), even) if count > 2 else even
        return tree_map(woven, part(items, 1), odd, even)

    items = tree_map(lambda x: (x.flip(dim) if reverse else x).movedim(dim, 0), xs)
    result = prefixes(items, _length(xs, dim))
    return tree_map(lambda x: (x.flip(0) if reverse else x).movedim(0, dim), result)


def scan(
    combine_fn: Callable[[Any, Any], Any],
    init: Any,
    xs: Any,
    *,
    dim: int = 0,
    reverse: bool = False,
) -> tuple[Any, Any]:
    """Call `carry, y = combine_fn(carry, x)` along `dim`. Return the carry and all y."""
    carry, outputs = init, []
    for at in range(_length(xs, dim))[:: -1 if reverse else 1]:
        carry, output = combine_fn(carry, tree_map(lambda x, at=at: x.select(dim, at), xs))
        outputs.append(output)
    return carry, tree_map(lambda *ys: rushlight.stack(ys), *outputs[:: -1 if reverse else 1])


def while_loop(
    cond_fn: Callable[..., Any], body_fn: Callable[..., Any], carried_inputs: Sequence[Any]
) -> Any:
    """Replace the carried values by `body_fn`'s results for as long as `cond_fn` holds."""
    while cond_fn(*carried_inputs):
        carried_inputs = body_fn(*carried_inputs)
    return carried_inputs


# In PyTorch each has a module of its own name, which the function hides.
for _function in (associative_scan, scan, while_loop):
    submodule(f"{__name__}.{_function.__name__}", **{_function.__name__: _function})
    globals()[_function.__name__] = _function

"""Scaled dot-product attention.

Short sequences keep their weights for the backward pass. Long ones go a block of queries at a time,
skip the keys that a causal block cannot see, and keep nothing that grows with the length's square.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.sizes import Sym, typical
from rushlight._core.spec import broadcast_shapes
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.nn.dropout import check_probability, keep_mask, survivor_scale
from rushlight._ops.nn.precision import widened
from rushlight._ops.nn.softmax import probabilities

_MAX_KEPT_SCORES = 512 * 512  # Of one head.
_MIN_CAUSAL_SCORES = 384 * 384  # From here on, skipping keys repays computing the weights twice.
_BLOCK_ROWS = 128
# Causal blocks see this many different numbers of keys, since each needs kernels of its own. It is
# also the most blocks that a compiled program gets.
_SEGMENTS = 8


def _check(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> None:
    if not query.dtype is key.dtype is value.dtype:
        raise RuntimeError(
            f"Expected query, key, and value to have the same dtype, "
            f"got {query.dtype}, {key.dtype} and {value.dtype}"
        )
    if mask is not None and mask.dtype not in (dtypes.bool, dtypes.float32, query.dtype):
        raise RuntimeError(
            f"Expected attn_mask dtype to be bool, float32 or {query.dtype}, got {mask.dtype}"
        )


def _check_mask(mask: Tensor, shape: Sequence[int]) -> None:
    if broadcast_shapes(mask.shape, shape) != shape:
        raise RuntimeError(
            f"attn_mask of shape {list(mask.shape)} does not broadcast to {list(shape)}"
        )


def _places(query: Tensor, is_causal: bool) -> Tensor | None:
    return aten.arange(query.shape[-2], device=query.device) if is_causal else None


def _weights(query: Tensor, key: Tensor, mask: Any, places: Any, scale: float) -> Tensor:
    """Return how much each query attends to each key; zeros if it may attend to none.

    If there are `places`, each query sees the keys only up to its own.
    """
    scores = (widened(query) @ widened(key).transpose(-1, -2)) * scale
    if places is not None:
        columns = aten.arange(key.shape[-2], device=query.device)
        scores = aten.where(columns <= places.unsqueeze(1), scores, -math.inf)
    if mask is not None:
        _check_mask(mask, scores.shape)
        scores = aten.where(mask, scores, -math.inf) if mask.dtype is dtypes.bool else scores + mask
    return probabilities(scores, -1, allow_empty_rows=mask is not None)


def _dropped(weights: Tensor, keep: Tensor | None, keep_scale: float) -> Tensor:
    return weights if keep is None else aten.where(keep, weights * keep_scale, 0)


def _like_query(mixed: Tensor, query: Tensor) -> Tensor:
    if query.ndim == 4 and mixed.shape == query.shape and not query.is_contiguous():
        # As in PyTorch: heads that were split off by a view can be joined again by one.
        return aten.empty_like(query).copy_(mixed)
    return mixed.to(query.dtype)


def _operands(make: Any) -> tuple[Tensor, Tensor, Tensor]:
    return make(2, 2, 3, 4), make(2, 2, 5, 4), make(2, 2, 5, 3)


@fused(
    "_attention(Tensor query, Tensor key, Tensor value, Tensor? mask, bool is_causal, float scale,"
    " Tensor? keep, float keep_scale) -> (Tensor, Tensor)",
    variants="",
    constant="keep",
    samples=lambda make: [
        (*_operands(make), None, True, 0.5, None, 1.0),
        (*_operands(make), make(3, 5), False, 0.5, make(2, 2, 3, 5, dtype=dtypes.bool), 2.0),
    ],
)
def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    is_causal: bool,
    scale: float,
    keep: Tensor | None,
    keep_scale: float,
) -> tuple[Tensor, Tensor]:
    """Return the mixed values, and the weights as they are before dropout by `keep`."""
    _check(query, key, value, mask)
    weights = _weights(query, key, mask, _places(query, is_causal), scale)
    return _like_query(_dropped(weights, keep, keep_scale) @ widened(value), query), weights


@fused(
    "_attention_backward(Tensor grad, Tensor query, Tensor key, Tensor value, Tensor weights,"
    " float scale, Tensor? keep, float keep_scale, bool[4] output_mask)"
    " -> (Tensor, Tensor, Tensor, Tensor)",
    variants="",
    samples=lambda make: [
        (make(2, 2, 3, 3), *_operands(make), make(2, 2, 3, 5), 0.5, None, 1.0, [True] * 4)
    ],
)
def attention_backward(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    weights: Tensor,
    scale: float,
    keep: Tensor | None,
    keep_scale: float,
    wanted: Sequence[bool],
) -> tuple[Tensor | None, ...]:
    """Return the gradients of the query, key, value and mask, not yet summed over broadcasts."""
    grad = widened(grad)
    of_value = _dropped(weights, keep, keep_scale).transpose(-1, -2) @ grad if wanted[2] else None
    of_weights = _dropped(grad @ widened(value).transpose(-1, -2), keep, keep_scale)
    of_scores = weights * (of_weights - (of_weights * weights).sum(-1, True))
    scaled = of_scores * scale
    of_query = scaled @ widened(key) if wanted[0] else None
    of_key = scaled.transpose(-1, -2) @ widened(query) if wanted[1] else None
    return of_query, of_key, of_value, of_scores if wanted[3] else None


@attention.derivative("query", "key", "value", "mask")
def _attention_gradients(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    is_causal: bool,
    scale: float,
    keep: Tensor | None,
    keep_scale: float,
    result1: Tensor,
    needs: Sequence[bool],
) -> tuple[Tensor | None, ...]:
    # The saved weights have no history, which a second derivative needs.
    if local.grad_enabled:
        result1 = _weights(query, key, mask, _places(query, is_causal), scale)
    return attention_backward.code.boxed(
        grad, query, key, value, result1, scale, keep, keep_scale, needs
    )


_BLOCK = "Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor? places, float scale"


def _block_samples(make: Any) -> list[tuple[Any, ...]]:
    places = aten.arange(1, 4, device=make(1).device)
    return [(*_operands(make), None, places, 0.5), (*_operands(make), make(3, 5), None, 0.5)]


@fused(
    f"_attention_block({_BLOCK}) -> Tensor", variants="", constant="places", samples=_block_samples
)
def attention_block(
    query: Tensor, key: Tensor, value: Tensor, mask: Any, places: Any, scale: float
) -> Tensor:
    """Return the mixed values alone. Each query sees the keys up to its entry in `places`."""
    _check(query, key, value, mask)
    return _like_query(_weights(query, key, mask, places, scale) @ widened(value), query)


@fused(
    f"_attention_block_backward(Tensor grad, {_BLOCK}, bool[4] output_mask)"
    " -> (Tensor, Tensor, Tensor, Tensor)",
    variants="",
    constant="places",
    samples=lambda make: [(make(2, 2, 3, 3), *x, [True] * 4) for x in _block_samples(make)],
)
def attention_block_backward(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Any,
    places: Any,
    scale: float,
    wanted: Sequence[bool],
) -> tuple[Tensor | None, ...]:
    """Like `_attention_backward`, but it computes the weights again."""
    # Without this tie to the gradient, a compiled step would keep the forward pass's weights.
    tied = aten.where(grad[..., :1] > 0, query, query) if grad.numel() else query
    weights = _weights(tied, key, mask, places, scale)
    return attention_backward.body(grad, query, key, value, weights, scale, None, 1.0, wanted)


@attention_block.derivative("query", "key", "value", "mask")
def _block_gradients(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    places: Tensor | None,
    scale: float,
    needs: Sequence[bool],
) -> tuple[Tensor | None, ...]:
    return attention_block_backward.code.boxed(grad, query, key, value, mask, places, scale, needs)


def _in_blocks(
    query: Tensor, key: Tensor, value: Tensor, mask: Any, is_causal: bool, scale: float
) -> Tensor:
    rows, columns, places = query.shape[-2], key.shape[-2], _places(query, is_causal)
    if Sym in (type(rows), type(columns)) or query.is_meta or rows < 2 * _BLOCK_ROWS:
        return attention_block.code.boxed(query, key, value, mask, places, scale)
    _check(query, key, value, mask)
    if value.shape[-2] != columns:
        raise RuntimeError(f"got {columns} keys and {value.shape[-2]} values")
    if mask is not None:
        _check_mask(mask, (*broadcast_shapes(query.shape[:-2], key.shape[:-2]), rows, columns))
        mask = mask.expand(*mask.shape[:-2], rows, columns)
    segment = math.ceil(rows / _SEGMENTS / _BLOCK_ROWS) * _BLOCK_ROWS
    # A GPU needs much work in each call, and a compiled program few calls.
    step = _BLOCK_ROWS if local.tracer is None and query.is_cpu else segment
    # Whole heads in one run of memory, so that a thread can take one through all the kernels.
    blocks, key, value = query.contiguous().split(step, -2), key.contiguous(), value.contiguous()
    mixed = []
    for start, block in zip(range(0, rows, step), blocks):
        if start % segment == 0:
            seen = slice(start + segment if is_causal else None)
            keys, values = key[..., seen, :], value[..., seen, :]
        own = slice(start, start + step)
        limits = None if mask is None else mask[..., own, seen], places[own] if is_causal else None  # type: ignore[index]
        mixed.append(attention_block.code.boxed(block, keys, values, *limits, scale))
    return _like_query(aten.cat(mixed, -2), query)


def _split_heads(tensor: Tensor, groups: int) -> Tensor:
    """Split the head dimension into one for the groups and one for the heads of each."""
    heads = tensor.shape[-3]
    if 1 < heads < groups:  # Keys and values differ in their number of heads.
        tensor, heads = tensor.repeat_interleave(groups // heads, -3), groups
    return tensor.unsqueeze(-3) if heads == 1 else tensor.unflatten(-3, (groups, heads // groups))


def _grouped_attention(query: Tensor, key: Tensor, value: Tensor, mask: Any, *rest: Any) -> Tensor:
    """Let several query heads share a head of keys and values, by broadcasting it."""
    heads, groups = query.shape[-3], math.lcm(key.shape[-3], value.shape[-3])
    if not groups or heads % groups:
        raise RuntimeError(
            f"Number of heads in key and value must divide the number of heads in query, "
            f"got {key.shape[-3]}, {value.shape[-3]} and {heads}"
        )
    if mask is not None and mask.ndim > 2:
        mask = _split_heads(mask.expand(*mask.shape[:-3], heads, -1, -1), groups)
    query, key, value = (_split_heads(x, groups) for x in (query, key, value))
    return scaled_dot_product_attention.body(query, key, value, mask, *rest, False).flatten(-4, -3)


@composite(
    "scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None,"
    " float dropout_p=0., bool is_causal=False, *, float? scale=None, bool enable_gqa=False)"
    " -> Tensor",
    variants="",
    autocast="lower",
    tags="nondeterministic_seeded",
    samples=lambda make: [
        (*_operands(make), None, 0.0, True),
        (*_operands(make), make(3, 5, dtype=dtypes.bool), {"scale": 0.3}),
        (make(1, 4, 3, 2), make(1, 2, 5, 2), make(1, 2, 5, 2), {"enable_gqa": True}),
    ],
)
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
) -> Tensor:
    """Return `dropout(softmax(query @ key.mT * scale + attn_mask)) @ value`.

    A boolean mask is true where a query may attend. One that may attend to nothing gives zeros.
    With `enable_gqa`, consecutive query heads share a head of keys and values.
    """
    if min(query.ndim, key.ndim, value.ndim) < 2:
        raise RuntimeError(
            f"Expected query, key, and value to all be at least 2 dimensional, "
            f"got {query.ndim}, {key.ndim} and {value.ndim} dimensions"
        )
    if enable_gqa and not query.shape[-3] == key.shape[-3] == value.shape[-3]:
        return _grouped_attention(query, key, value, mask, dropout_p, is_causal, scale)
    if scale is None:
        scale = 1 / math.sqrt(query.shape[-1] or 1)
    keep, keep_scale = None, 1.0
    scores = typical(query.shape[-2]) * typical(key.shape[-2])
    if not dropout_p and scores > (_MIN_CAUSAL_SCORES if is_causal else _MAX_KEPT_SCORES):
        return _in_blocks(query, key, value, mask, is_causal, scale)
    if not dropout_p and not local.grad_enabled:
        return attention_block.code.boxed(query, key, value, mask, _places(query, is_causal), scale)
    if dropout_p:
        check_probability(dropout_p)
        batch = broadcast_shapes(query.shape[:-2], key.shape[:-2])
        like = query.new_empty((*batch, query.shape[-2], key.shape[-2]), dtype=dtypes.bool)
        keep, keep_scale = keep_mask(like, dropout_p), survivor_scale(dropout_p)
    return attention.code.boxed(query, key, value, mask, is_causal, scale, keep, keep_scale)[0]

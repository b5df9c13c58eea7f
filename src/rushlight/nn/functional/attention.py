"""Multi-head attention. Heads are strided views of shape `(batch, heads, length, width)`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight.nn.functional.dropouts import dropout

__all__ = ["multi_head_attention_forward"]


def _expect(condition: bool, message: str, *values: Any) -> None:
    if not condition:
        raise AssertionError(message.format(*values))


def _check_inputs(query: Tensor, key: Tensor, value: Tensor, features: int, heads: int) -> None:
    shapes = query.shape, key.shape, value.shape
    same_rank = len(shapes[0]) in (2, 3) and len(shapes[0]) == len(shapes[1]) == len(shapes[2])
    _expect(same_rank, "query, key and value must all be 2-D or all 3-D: {}, {}, {}", *shapes)
    message = "was expecting embedding dimension of {}, but got {}"
    _expect(shapes[0][-1] == features, message, features, shapes[0][-1])
    _expect(not features % heads, "embed_dim {} not divisible by num_heads {}", features, heads)
    message = "key's sequence and batch dims do not match value's: {} and {}"
    _expect(shapes[1][:-1] == shapes[2][:-1], message, *shapes[1:])
    if shapes[0][1:-1] != shapes[1][1:-1]:
        raise RuntimeError(f"query and key differ in batch size: {shapes[0]} and {shapes[1]}")


def _project(input: Tensor, weight: Tensor, bias: Any, count: int, heads: int) -> Sequence[Tensor]:
    """Apply `count` stacked projections as one product, and split each into heads."""
    length, batch, _ = input.shape
    width = weight.shape[0] // (count * heads)
    projected = aten.linear(input, weight, bias)
    if count == 1:
        return (projected.view(length, batch, heads, width).permute(1, 2, 0, 3),)
    return projected.view(length, batch, count, heads, width).permute(2, 1, 3, 0, 4).unbind(0)


def _project_all(
    inputs: Sequence[Tensor], weights: Any, bias: Tensor | None, heads: int
) -> list[Tensor]:
    """Project query, key and value. `weights` is one stacked tensor, or a tuple of three."""
    query, key, value = inputs
    packed, features = not isinstance(weights, tuple), query.shape[-1]
    if packed and query is key is value:
        return list(_project(query, weights, bias, 3, heads))
    counts = (1, 2) if packed and key is value else (1, 1, 1)
    sizes = [count * features for count in counts]
    biases = [None] * len(counts) if bias is None else bias.split_with_sizes(sizes)
    parts = zip(inputs, weights.split_with_sizes(sizes) if packed else weights, biases, counts)
    return [each for part in parts for each in _project(*part, heads)]


def _check_mask_dtype(name: str, mask: Tensor) -> None:
    supported = mask.dtype is dtypes.bool or mask.is_floating_point()
    _expect(supported, "only bool and floating types of {} are supported: {}", name, mask.dtype)


def _blocking_masks(
    attn_mask: Tensor | None, padding: Tensor | None, shape: Sequence[int], batched: bool
) -> list[Tensor]:
    """Return the masks that are given, shaped to broadcast to `shape`, that of the scores."""
    batch, heads, queries, keys = shape
    masks = []
    if attn_mask is not None:
        _check_mask_dtype("attn_mask", attn_mask)
        _expect(attn_mask.ndim in (2, 3), "attn_mask must be 2-D or 3-D, got {}", attn_mask.shape)
        expected = (batch * heads, queries, keys)[-attn_mask.ndim :]
        if attn_mask.shape != expected:
            error = RuntimeError if batched or attn_mask.ndim == 2 else AssertionError
            raise error(f"The shape of attn_mask is {attn_mask.shape}, but should be {expected}")
        masks.append(attn_mask if attn_mask.ndim == 2 else attn_mask.reshape(shape))
    if padding is not None:
        _check_mask_dtype("key_padding_mask", padding)
        expected = (batch, keys) if batched else (keys,)
        message = "Expected key_padding_mask of shape {}, but got {}"
        _expect(padding.shape == expected, message, expected, padding.shape)
        masks.append(padding.reshape(batch, 1, 1, keys))
    return masks


def _score_offsets(masks: Sequence[Tensor], like: Tensor, extra_keys: int) -> Tensor | None:
    """Merge masks into one term for the scores. Keys that were appended are never masked."""
    total = None
    for mask in masks:
        if mask.dtype is dtypes.bool:
            total = aten.where(mask, -math.inf, like.new_zeros(()) if total is None else total)
        else:
            total = mask if total is None else total + mask
    return aten.constant_pad_nd(total, (0, extra_keys)) if masks and extra_keys else total


def _static(given: Tensor, like: Tensor) -> Tensor:
    """Return keys or values that are already projected, split into batch and heads."""
    batch, heads, _, width = like.shape
    expected = (batch * heads, given.shape[1], width)
    message = "expecting static_k and static_v of shape {}, but got {}"
    _expect(given.shape == expected, message, expected, given.shape)
    return given.unflatten(0, (batch, heads))


def _append(heads: Tensor, last: Tensor) -> Tensor:
    batch, count, _, width = heads.shape
    return aten.cat([heads, last.reshape(count, 1, width).expand(batch, count, 1, width)], 2)


def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """Return attention over inputs of shape `(length, [batch,] features)`, and its weights.

    A boolean mask is true where attention is *not* allowed, and any other is added to the scores.
    A query that may attend to nothing gets weights of zero. `is_causal` promises that `attn_mask`
    is the causal mask.
    """
    _check_inputs(query, key, value, embed_dim_to_check, num_heads)
    if is_causal and attn_mask is None:
        raise RuntimeError("Need attn_mask if specifying the is_causal hint")
    separate = q_proj_weight, k_proj_weight, v_proj_weight
    given = separate if use_separate_proj_weight else (in_proj_weight,)
    _expect(all(x is not None for x in given), "a projection weight that is needed is None")
    _expect((bias_k is None) == (bias_v is None), "bias_k and bias_v must be given together")
    is_static = static_k is not None or static_v is not None
    _expect(bias_k is None or not is_static, "bias cannot be added to static key or value")

    batched = query.ndim == 3
    inputs = [x if batched else x.unsqueeze(1) for x in (query, key, value)]
    weights = separate if use_separate_proj_weight else in_proj_weight
    q, k, v = _project_all(inputs, weights, in_proj_bias, num_heads)
    k, v = (
        k if static_k is None else _static(static_k, q),
        v if static_v is None else _static(static_v, q),
    )
    batch, _, length, width = q.shape
    masks = _blocking_masks(
        attn_mask, key_padding_mask, (batch, num_heads, length, k.shape[2]), batched
    )
    if bias_k is not None and bias_v is not None:
        k, v = _append(k, bias_k), _append(v, bias_v)
    if add_zero_attn:
        k, v = (_append(x, x.new_zeros(embed_dim_to_check)) for x in (k, v))
    extra_keys = (bias_k is not None) + bool(add_zero_attn)

    causal = is_causal and key_padding_mask is None and not need_weights
    offsets = None if causal else _score_offsets(masks, q, extra_keys)
    dropout_p = dropout_p if training else 0.0
    if need_weights:
        scores = (q * width**-0.5) @ k.transpose(2, 3)
        scores = scores if offsets is None else scores + offsets
        shares = dropout(aten._safe_softmax(scores, -1, v.dtype), dropout_p)
        mixed = shares @ v
        shares = shares.mean(1) if average_attn_weights else shares
        shares = shares if batched else shares.squeeze(0)
    else:
        mixed = aten.scaled_dot_product_attention(q, k, v, offsets, dropout_p, causal)
        shares = None
    joined = mixed.permute(2, 0, 1, 3).reshape(query.shape)
    return aten.linear(joined, out_proj_weight, out_proj_bias), shares

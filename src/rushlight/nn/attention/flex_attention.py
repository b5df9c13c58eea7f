"""Attention whose scores and mask are changed by Python functions of one element.

The functions are mapped over all positions with `vmap`. Masks are held dense, so a masked block
costs as much as any other.
"""

from __future__ import annotations

import dataclasses
import functools
import inspect
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.nn.precision import widened
from rushlight.func import vmap

__all__ = [
    "AuxOutput", "AuxRequest", "BlockMask", "and_masks", "create_block_mask", "create_mask",
    "flex_attention", "noop_mask", "or_masks",
]  # fmt: skip

Modifier = Callable[..., Tensor]
_DEFAULT_SPARSE_BLOCK_SIZE = 128


class AuxRequest(NamedTuple):
    """Which statistics of each query's scores `flex_attention` should also return."""

    lse: bool = False
    max_scores: bool = False


class AuxOutput(NamedTuple):
    """The log-sum-exp and the maximum of each query's scores, where they were requested."""

    lse: Tensor | None = None
    max_scores: Tensor | None = None


def noop_mask(batch: Tensor, head: Tensor, query: Tensor, key: Tensor) -> Tensor:
    """Let every query attend to every key."""
    return batch.new_ones((), dtype=dtypes.bool)


def and_masks(*mask_mods: Modifier) -> Modifier:
    """Return the mask function that allows what all of `mask_mods` allow."""
    return lambda b, h, q, k: functools.reduce(
        operator.and_, [mod(b, h, q, k) for mod in mask_mods], noop_mask(b, h, q, k)
    )


def or_masks(*mask_mods: Modifier) -> Modifier:
    """Return the mask function that allows what any of `mask_mods` allows."""
    return lambda b, h, q, k: functools.reduce(
        operator.or_, [mod(b, h, q, k) for mod in mask_mods], ~noop_mask(b, h, q, k)
    )


def _everywhere(function: Modifier, shape: Any, device: Any, *scores: Tensor) -> Tensor:
    """Return `function(*score, batch, head, query, key)` at every position of `shape`."""
    for dim in reversed(range(4)):
        positions = [0 if at == dim else None for at in range(4)]
        function = vmap(function, in_dims=(*[0] * len(scores), *positions))
    return function(*scores, *[aten.arange(size, device=device) for size in shape])


def create_mask(
    mod_fn: Modifier, B: int | None, H: int | None, Q_LEN: int, KV_LEN: int, device: Any = None
) -> Tensor:
    """Return where a mask function allows attention, or where a score function is not -inf."""
    shape = (B or 1, H or 1, Q_LEN, KV_LEN)
    parameters = inspect.signature(mod_fn).parameters.values()
    if sum(parameter.default is parameter.empty for parameter in parameters) == 5:
        return _everywhere(mod_fn, shape, device, aten.zeros(shape, device=device)) != -math.inf
    return _everywhere(mod_fn, shape, device)


@dataclasses.dataclass(eq=False)
class BlockMask:
    """A mask function and its values. Make one with `create_block_mask`."""

    allowed: Tensor
    mask_mod: Modifier
    BLOCK_SIZE: tuple[int, int]

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of samples, heads, queries and keys."""
        return tuple(self.allowed.shape)

    @property
    def seq_lengths(self) -> tuple[int, ...]:
        """The numbers of queries and keys."""
        return self.shape[2:]

    def to(self, device: Any) -> BlockMask:
        """Return the mask on `device`."""
        return dataclasses.replace(self, allowed=self.allowed.to(device))

    def to_dense(self) -> Tensor:
        """Return 1 for each block that allows any attention, and 0 for the others."""
        (queries, keys), (height, width) = self.seq_lengths, self.BLOCK_SIZE
        padded = aten.constant_pad_nd(self.allowed, (0, -keys % width, 0, -queries % height))
        blocks = padded.unflatten(3, (-1, width)).unflatten(2, (-1, height))
        return blocks.any((3, 5)).to(dtypes.int32)


def create_block_mask(
    mask_mod: Modifier,
    B: int | None,
    H: int | None,
    Q_LEN: int,
    KV_LEN: int,
    device: Any = None,
    BLOCK_SIZE: int | tuple[int, int] = _DEFAULT_SPARSE_BLOCK_SIZE,
    _compile: bool = False,
) -> BlockMask:
    """Evaluate `mask_mod(batch, head, query, key)`. With `B` or `H` None, it is shared by all."""
    block = (BLOCK_SIZE, BLOCK_SIZE) if isinstance(BLOCK_SIZE, int) else BLOCK_SIZE
    return BlockMask(create_mask(mask_mod, B, H, Q_LEN, KV_LEN, device), mask_mod, block)


def flex_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    score_mod: Modifier | None = None,
    block_mask: BlockMask | None = None,
    scale: float | None = None,
    enable_gqa: bool = False,
    return_lse: bool = False,
    kernel_options: Any = None,
    *,
    return_aux: AuxRequest | None = None,
) -> Any:
    """Return attention with each score replaced by `score_mod(score, batch, head, query, key)`.

    `kernel_options` tune PyTorch's GPU kernels, and do not change the result.
    """
    if not query.ndim == key.ndim == value.ndim == 4:
        raise NotImplementedError("query, key and value must be (batch, heads, length, width)")
    heads, shared = query.shape[1], key.shape[1]
    if heads % shared if enable_gqa else heads != shared:
        raise ValueError(
            f"{heads} query heads and {shared} key heads need enable_gqa and to divide"
        )
    if block_mask is not None and block_mask.seq_lengths != (query.shape[2], key.shape[2]):
        raise ValueError(
            f"block_mask was created for lengths {block_mask.seq_lengths}, "
            f"but got {query.shape[2]} queries and {key.shape[2]} keys"
        )
    if return_lse and return_aux is not None:
        raise ValueError("Cannot specify both return_lse and return_aux")
    mask = None if block_mask is None else block_mask.allowed
    if score_mod is None and not return_lse and return_aux is None:
        return aten.scaled_dot_product_attention(
            query, key, value, mask, scale=scale, enable_gqa=enable_gqa
        )
    key, value = (widened(x).repeat_interleave(heads // shared, 1) for x in (key, value))
    scale = query.shape[3] ** -0.5 if scale is None else scale
    scores = (widened(query) @ key.transpose(2, 3)) * scale
    if score_mod is not None:
        scores = _everywhere(score_mod, scores.shape, scores.device, scores)
    if mask is not None:
        scores = aten.where(mask, scores, -math.inf)
    result = (aten._safe_softmax(scores, -1, value.dtype) @ value).to(query.dtype)
    if return_aux is None:
        return (result, scores.logsumexp(-1)) if return_lse else result
    lse = scores.logsumexp(-1) if return_aux.lse else None
    return result, AuxOutput(lse, scores.amax(-1) if return_aux.max_scores else None)

"""`torch.embedding_bag`: the layer's function, with ATen's order of arguments and its results."""

from __future__ import annotations

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.nn.embedding_bag import MAX, bag_of_each, first_largest
from rushlight.nn import functional

_MODES = ("sum", "mean", "max")


def embedding_bag(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool = False,
    mode: int = 0,
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return the reduced bags, each index's bag, the bags' sizes, and the rows of their maxima.

    `mode` is 0 for the sum, 1 for the mean and 2 for the maximum. With the first two, the last
    result repeats the sizes.
    """
    if mode not in range(len(_MODES)):
        raise RuntimeError(f"mode has to be 0 (sum), 1 (mean) or 2 (max), got {mode!r}")
    result = functional.embedding_bag(
        indices, weight, offsets, None, 2, scale_grad_by_freq, _MODES[mode], sparse,
        per_sample_weights, include_last_offset, padding_idx,
    )  # fmt: skip
    bags, bag = result.shape[0], bag_of_each(offsets, indices.shape[0])
    counted = bag
    if padding_idx is not None:  # Padding goes to one more bag, which is dropped.
        counted = aten.where(indices == padding_idx % weight.shape[0], bags, bag)
    sizes = indices.new_zeros(bags + 1).index_add_(0, counted, aten.ones_like(indices))[:bags]
    if mode != MAX:
        return result, bag.to(indices.dtype), sizes, sizes.clone()
    first = first_largest(weight.detach()[indices], counted.unsqueeze(1), bags)[:bags]
    return result, bag.to(indices.dtype), sizes, aten.cat([indices, indices.new_zeros(1)])[first]

"""torchvision's operators on boxes. Those that the package only needs to find are refused."""

from __future__ import annotations

from typing import Any

import numpy as np

import rushlight
from rushlight._core.tensor import Tensor
from rushlight._extensions import define, refusing

_POOLED = "Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width"
_INPUT_SIZES = "SymInt batch_size, SymInt channels, SymInt height, SymInt width"
_MAPPED = _POOLED.replace("rois,", "rois, Tensor mapping,")
_NMS = "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"
_DEFORMED = (
    "Tensor input, Tensor weight, Tensor offset, Tensor mask, Tensor bias, SymInt stride_h, "
    "SymInt stride_w, SymInt pad_h, SymInt pad_w, SymInt dilation_h, SymInt dilation_w, "
    "SymInt groups, SymInt offset_groups, bool use_mask"
)
UNSUPPORTED = {
    "box_iou_rotated": "(Tensor boxes1, Tensor boxes2) -> Tensor",
    "deform_conv2d": f"({_DEFORMED}) -> Tensor",
    "_deform_conv2d_backward": f"(Tensor grad, {_DEFORMED}) -> ({', '.join(['Tensor'] * 5)})",
    "roi_pool": f"(Tensor input, {_POOLED}) -> (Tensor, Tensor)",
    "_roi_pool_backward": f"(Tensor grad, {_MAPPED}, {_INPUT_SIZES}) -> Tensor",
    "ps_roi_pool": f"(Tensor input, {_POOLED}) -> (Tensor, Tensor)",
    "_ps_roi_pool_backward": f"(Tensor grad, {_MAPPED}, {_INPUT_SIZES}) -> Tensor",
    "ps_roi_align": f"(Tensor input, {_POOLED}, int sampling_ratio) -> (Tensor, Tensor)",
    "_ps_roi_align_backward": f"(Tensor grad, {_MAPPED}, int ratio, {_INPUT_SIZES}) -> Tensor",
    "qnms": _NMS,
    "qroi_align": f"(Tensor input, {_POOLED}) -> Tensor",
}


def nms(dets: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    """Return the boxes that overlap no better one by more than the threshold, best first."""
    if dets.ndim != 2 or dets.shape[1] != 4 or scores.shape != dets.shape[:1]:
        raise RuntimeError(f"expected n by 4 boxes and n scores, got {dets.shape}, {scores.shape}")
    order = scores.argsort(stable=True, descending=True).numpy()
    boxes, kept = dets.detach().numpy()[order].T, []
    while order.size:
        kept.append(order[0])
        areas = (boxes[2:] - boxes[:2]).prod(0)
        sides = np.minimum(boxes[2:, :1], boxes[2:]) - np.maximum(boxes[:2, :1], boxes[:2])
        shared = sides.clip(0).prod(0)
        with np.errstate(all="ignore"):
            stays = ~(shared / (areas[0] + areas - shared) > np.float64(iou_threshold))
        stays[0] = False
        order, boxes = order[stays], boxes[:, stays]
    return rushlight.from_numpy(np.array(kept, np.int64))


def _bin_weights(ends: Tensor, bins: int, size: int, ratio: int, aligned: bool) -> Tensor:
    """Return the weight of each of `size` pixels in each bin of each box, along one axis."""
    start, length = ends[:, :1, None], (ends[:, 1:, None] - ends[:, :1, None])
    step = (length if aligned else length.clamp(min=1)) / bins
    counts = step.ceil() if ratio <= 0 else rushlight.full_like(step, ratio)
    samples = rushlight.arange(int(counts.max().clamp(min=0)), dtype=ends.dtype)
    points = start + step * (
        rushlight.arange(bins)[:, None] + (samples + 0.5) / counts.clamp(min=1)
    )
    shares = ((samples < counts) & (points >= -1) & (points <= size)) / counts.clamp(min=1)
    points = points.clamp(0, size - 1)
    below = points.long()
    weights = ends.new_zeros((len(ends), bins, size))
    weights.scatter_add_(2, below, shares * (1 - (points - below)))
    return weights.scatter_add_(2, (below + 1).clamp(max=size - 1), shares * (points - below))


def _regions(rois: Tensor, scale: float, pooled: Any, sizes: Any, ratio: int, aligned: bool) -> Any:
    """Yield each box's image, the part of that which it reads, and the weights of that part.

    Bilinear sampling is separable, so a box's bins are `down @ part @ across.T`.
    """
    if not len(rois):
        return
    corners = rois[:, 1:] * scale - 0.5 * aligned
    axes = [
        _bin_weights(corners[:, 1 - axis :: 2], pooled[axis], sizes[axis], ratio, aligned).numpy()
        for axis in (0, 1)
    ]
    for image, *weights in zip(rois[:, 0].long().tolist(), *axes):
        used = [np.flatnonzero(each.any(0)) for each in weights]
        rows, columns = (slice(x[0], x[-1] + 1) if x.size else slice(0) for x in used)
        yield (image, slice(None), rows, columns), weights[0][:, rows], weights[1][:, columns]


def roi_align(input: Tensor, rois: Tensor, scale: float, *options: Any) -> Tensor:
    """Return the mean of bilinear samples in each bin of each box."""
    result, values = (
        input.new_zeros((len(rois), input.shape[1], *options[:2])),
        input.numpy(force=True),
    )
    regions = _regions(rois.detach(), scale, options[:2], input.shape[2:], *options[2:])
    for bins, (part, down, across) in zip(result.numpy(), regions):
        bins[...] = down @ values[part] @ across.T
    return result


def _roi_align_backward(grad: Tensor, rois: Tensor, scale: float, *options: Any) -> Tensor:
    result = grad.new_zeros(options[2:6])
    regions = _regions(rois.detach(), scale, options[:2], options[4:6], *options[6:])
    for bins, (part, down, across) in zip(grad.numpy(force=True), regions):
        result.numpy()[part] += down.T @ bins @ across
    return result


_SAMPLED = "int sampling_ratio, bool aligned) -> Tensor"
_KERNELS = {
    f"nms{_NMS}": nms,
    f"roi_align(Tensor input, {_POOLED}, {_SAMPLED}": roi_align,
    f"_roi_align_backward(Tensor grad, {_POOLED}, {_INPUT_SIZES}, {_SAMPLED}": _roi_align_backward,
    "_cuda_version() -> int": lambda: -1,
    **{name + schema: refusing(name) for name, schema in UNSUPPORTED.items()},
}
define("torchvision", _KERNELS)

"""The convolution operators, in any number of dimensions, and their derivatives."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.nn.correlation import correlate, spread, weight_gradient
from rushlight._ops.nn.layouts import laid_out_like
from rushlight._ops.nn.windows import Ints, Window, per_dimension, widened, with_margins


def _check_operands(
    input: Tensor, weight: Tensor, bias: Tensor | None, transposed: bool, groups: int
) -> int:
    """Return the number of output channels."""
    given = f"input {list(input.shape)}, weight {list(weight.shape)} and groups={groups}"
    if weight.ndim < 3 or input.ndim != weight.ndim:
        raise RuntimeError(f"expected input and weight of one rank, at least three, got {given}")
    if groups < 1 or weight.shape[0] < groups or weight.shape[0] % groups:
        raise RuntimeError(
            f"expected groups to be positive and to divide the weight's dimension 0, got {given}"
        )
    ends = (weight.shape[0], groups * weight.shape[1])
    inputs, outputs = ends if transposed else ends[::-1]
    if input.shape[1] != inputs:
        raise RuntimeError(
            f"expected input to have {inputs} channels, but got {input.shape[1]} channels "
            f"instead, given {given}"
        )
    if 0 in input.shape[2:] and 0 not in input.shape[:2]:
        raise RuntimeError(f"only the batch or the channels may be empty, got {given}")
    if bias is not None and bias.shape != (outputs,):
        raise RuntimeError(f"expected a bias of size [{outputs}], got {list(bias.shape)}")
    for name, other in (("weight", weight), ("bias", bias)):
        if other is not None and other.dtype is not input.dtype:
            raise RuntimeError(
                f"Input type ({input.dtype}) and {name} type ({other.dtype}) should be the same"
            )
    if input.dtype is dtypes.bool:
        raise NotImplementedError(f"not implemented for {input.dtype}")
    return outputs


def _transposed_sizes(window: Window, positions: Ints, output_padding: Ints) -> list[int]:
    extra = per_dimension("output_padding", output_padding, window.rank, 0)
    if any(n >= max(stride, gap) for n, stride, gap in zip(extra, window.stride, window.dilation)):
        raise RuntimeError(
            f"output padding must be smaller than either stride or dilation, got {list(extra)}"
        )
    parts = zip(window.extents(positions), window.padding, extra)
    sizes = [extent - 2 * width + more for extent, width, more in parts]
    if min(sizes) < 1:
        raise RuntimeError(f"Output size is too small: {sizes}, for an input of {list(positions)}")
    return sizes


GEOMETRY = (
    "SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed,"
    " SymInt[] output_padding, SymInt groups"
)


@fused(
    f"convolution(Tensor input, Tensor weight, Tensor? bias, {GEOMETRY}) -> Tensor",
    autocast="lower",
    samples=lambda make: [
        (make(2, 4, 7, 6), make(4, 2, 3, 2), make(4), [1, 1], [1, 0], [1, 2], False, [0, 0], 2),
        (make(2, 3, 7), make(3, 1, 3), None, [2], [1], [1], False, [0], 3),
        (make(1, 2, 4), make(2, 3, 3), make(3), [2], [1], [1], True, [1], 1),
    ],
    tags="core",
)
def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
) -> Tensor:
    """Return the cross-correlation of a batch with filters, or its transpose, plus a bias."""
    outputs = _check_operands(input, weight, bias, transposed, groups)
    window = Window.checked(weight.ndim - 2, weight.shape[2:], stride, padding, dilation)
    if transposed:
        apply, sizes = spread, _transposed_sizes(window, input.shape[2:], output_padding)
    else:
        apply, sizes = correlate, window.positions(input.shape[2:])  # type: ignore[assignment]
    if input.numel() and weight.numel():
        result = apply(widened(input), widened(weight), window, sizes, groups)
    else:
        result = input.new_zeros(input.shape[0], outputs, *sizes)
    if bias is not None:
        result = result + bias.view(outputs, *(1,) * window.rank)
    return laid_out_like(result.to(input.dtype), input._spec, weight._spec)


@convolution.derivative("input", "weight", "bias")
def _convolution_gradients(
    grad: Tensor,
    input: Tensor,
    weight: Tensor,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
    needs: Sequence[bool],
) -> Any:
    geometry = (stride, padding, dilation, transposed, output_padding, groups)
    return convolution_backward.code.boxed(grad, input, weight, None, *geometry, needs)


@fused(
    "convolution_backward(Tensor grad_output, Tensor input, Tensor weight, SymInt[]? bias_sizes,"
    f" {GEOMETRY}, bool[3] output_mask) -> (Tensor, Tensor, Tensor)",
    variants="",
    samples=lambda make: [
        (make(2, 4, 3), make(2, 2, 6), make(4, 2, 3), [4], [2], [1], [1], False, [0], 1, [True] * 3)
    ],
    tags="core",
)
def convolution_backward(
    grad_output: Tensor,
    input: Tensor,
    weight: Tensor,
    bias_sizes: Ints | None,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
    output_mask: Sequence[bool],
) -> tuple[Tensor | None, ...]:
    """Return those gradients of `convolution`'s input, weight and bias that the mask asks for."""
    window = Window.checked(weight.ndim - 2, weight.shape[2:], stride, padding, dilation)
    grad = widened(grad_output)

    def for_input() -> Tensor:
        apply = correlate if transposed else spread
        return apply(grad, widened(weight).conj(), window, input.shape[2:], groups)

    def for_weight() -> Tensor:
        seen = widened(input).conj()
        source, target = (grad, seen) if transposed else (seen, grad)
        return weight_gradient(source, target, weight.shape, window, groups)

    def finished(compute: Any, like: Spec) -> Tensor:
        result = compute() if input.numel() and grad.numel() else grad.new_zeros(like.shape)
        return laid_out_like(result.to(like.dtype), like)

    return (
        finished(for_input, input._spec) if output_mask[0] else None,
        finished(for_weight, weight._spec) if output_mask[1] else None,
        grad.sum((0, *range(2, grad.ndim))).to(weight.dtype) if output_mask[2] else None,
    )


@convolution_backward.derivative("grad_output", "input", "weight")
def _second_gradients(
    grads: Sequence[Tensor | None],
    grad_output: Tensor,
    input: Tensor,
    weight: Tensor,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
    needs: Sequence[bool],
) -> tuple[Tensor | None, ...]:
    geometry = (stride, padding, dilation, transposed, output_padding, groups)
    along_input, along_weight, along_bias = grads
    terms = [
        convolution(data, filters, None, *geometry)
        for data, filters in ((along_input, weight), (input, along_weight))
        if needs[0] and data is not None and filters is not None
    ]
    if along_bias is not None:
        terms.append(along_bias.view(-1, *(1,) * (input.ndim - 2)).expand(grad_output.shape))
    # The input's gradient is linear in the weight and the weight's in the input, so they swap.
    mask = (needs[1] and along_weight is not None, needs[2] and along_input is not None, False)
    data = input if along_input is None else along_input
    filters = weight if along_weight is None else along_weight
    swapped = convolution_backward(grad_output, data, filters, None, *geometry, mask)
    return functools.reduce(aten.add, terms) if terms else None, *swapped[:2]


def _maybe_batched(rank: int, input: Tensor, *rest: Any) -> Tensor:
    if input.ndim == rank + 2:
        return convolution.code.boxed(input, *rest)
    if input.ndim != rank + 1:
        raise RuntimeError(
            f"Expected {rank + 1}D (unbatched) or {rank + 2}D (batched) input, "
            f"but got input of size: {list(input.shape)}"
        )
    return convolution.code.boxed(input.unsqueeze(0), *rest).squeeze(0)


def same_margins(size: Ints, dilation: Ints) -> list[tuple[int, int]]:
    """Return the padding on each side that keeps the input's size. An odd one has more after."""
    totals = [(n - 1) * gap for n, gap in zip(size, dilation)]
    return [(total // 2, total - total // 2) for total in totals]


def _declare_for_rank(rank: int) -> None:
    operands = "Tensor input, Tensor weight, Tensor? bias=None"
    zeros, kind = (0,) * rank, f"SymInt[{rank}]"
    stride, dilation = (f"{kind} {name}={[1] * rank}" for name in ("stride", "dilation"))
    padding, extra = (f"{kind} {name}={[0] * rank}" for name in ("padding", "output_padding"))

    def samples(*rest: Any) -> Any:
        return lambda make: [(make(2, 2, *[4] * rank), make(2, 2, *[2] * rank), make(2), *rest)]

    @composite(
        f"conv{rank}d({operands}, {stride}, {padding}, {dilation}, SymInt groups=1) -> Tensor",
        autocast="lower",
        samples=samples(2, 1),
    )
    def padded(
        input: Tensor, weight: Tensor, bias: Any, stride: Ints, padding: Ints, *rest: Any
    ) -> Tensor:
        """Cross-correlate `[batch, inputs, *size]` with `[outputs, inputs / groups, *kernel]`."""
        dilation, groups = rest
        geometry = (stride, padding, dilation, False, zeros, groups)
        return _maybe_batched(rank, input, weight, bias, *geometry)

    @composite(
        f'conv{rank}d.padding({operands}, {stride}, str padding="valid", {dilation},'
        " SymInt groups=1) -> Tensor",
        autocast="lower",
        samples=samples(1, "same"),
    )
    def padded_by_name(
        input: Tensor, weight: Tensor, bias: Any, stride: Ints, padding: str, *rest: Any
    ) -> Tensor:
        """The padding may also be "valid" for none, or "same" to keep the input's size."""
        if padding == "valid":
            return padded.body(input, weight, bias, stride, zeros, *rest)
        if padding != "same":
            raise RuntimeError(f"Invalid padding string {padding!r}: use 'same' or 'valid'")
        if set(stride) != {1}:
            raise RuntimeError("padding='same' is not supported for strided convolutions")
        margins = same_margins(weight.shape[2:], per_dimension("dilation", rest[0], rank, 1))
        input = with_margins(input, [(0, after - before) for before, after in margins])
        return padded.body(input, weight, bias, stride, tuple(x for x, _ in margins), *rest)

    @composite(
        f"conv_transpose{rank}d{'.input' * (rank > 1)}({operands}, {stride}, {padding}, {extra},"
        f" SymInt groups=1, {dilation}) -> Tensor",
        autocast="lower",
        samples=samples(2, 1, 1),
    )
    def transposed(
        input: Tensor, weight: Tensor, bias: Any, stride: Ints, padding: Ints, *rest: Any
    ) -> Tensor:
        """Apply the transpose of a convolution, by `[inputs, outputs / groups, *kernel]`."""
        output_padding, groups, dilation = rest
        geometry = (stride, padding, dilation, True, output_padding, groups)
        return _maybe_batched(rank, input, weight, bias, *geometry)


for _rank in (1, 2, 3):
    _declare_for_rank(_rank)


@composite(
    "conv_tbc(Tensor self, Tensor weight, Tensor bias, int pad=0) -> Tensor",
    variants="function",
    autocast="lower",
    samples=lambda make: [(make(5, 2, 3), make(2, 3, 4), make(4), 1)],
)
def conv_tbc(self: Tensor, weight: Tensor, bias: Tensor, pad: int) -> Tensor:
    """Convolve `[time, batch, inputs]` over time with `[kernel, inputs, outputs]`."""
    result = aten.conv1d(self.permute(1, 2, 0), weight.permute(2, 1, 0), bias, 1, pad)
    return result.permute(2, 0, 1).contiguous()

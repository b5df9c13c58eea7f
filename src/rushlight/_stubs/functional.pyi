# Generated from the operator declarations by `python -m rushlight._stubs`. Do not edit.
# fmt: off
# ruff: noqa
# mypy: disable-error-code="overload-overlap,overload-cannot-match,misc"
from builtins import bool as _bool, complex as _complex, float as _float, int as _int
from collections.abc import Sequence
from typing import Any, overload

from rushlight._core.devices import Device, Layout, MemoryFormat
from rushlight._core.dtypes import DType
from rushlight._core.generator import Generator
from rushlight._core.tensor import Tensor

def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None, *, out: Any = None) -> Tensor: 'Return `input1 @ weight[k] @ input2 + bias[k]` for each output feature `k`.'
def celu_(input: Tensor, alpha: _complex | Tensor = ...) -> Tensor: 'Write the result of `celu` to this tensor, and return it.'
def channel_shuffle(input: Tensor, groups: _int, *, out: Any = None) -> Tensor: 'Split the channels into groups, and interleave those.'
@overload
def conv1d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., groups: _int = 1, *, out: Any = None) -> Tensor: 'Cross-correlate `[batch, inputs, *size]` with `[outputs, inputs / groups, *kernel]`.'
@overload
def conv1d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: _int | Sequence[_int] = ..., padding: str = 'valid', dilation: _int | Sequence[_int] = ..., groups: _int = 1, *, out: Any = None) -> Tensor: 'The padding may also be "valid" for none, or "same" to keep the input\'s size.'
@overload
def conv2d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., groups: _int = 1, *, out: Any = None) -> Tensor: 'Cross-correlate `[batch, inputs, *size]` with `[outputs, inputs / groups, *kernel]`.'
@overload
def conv2d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: _int | Sequence[_int] = ..., padding: str = 'valid', dilation: _int | Sequence[_int] = ..., groups: _int = 1, *, out: Any = None) -> Tensor: 'The padding may also be "valid" for none, or "same" to keep the input\'s size.'
@overload
def conv3d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., groups: _int = 1, *, out: Any = None) -> Tensor: 'Cross-correlate `[batch, inputs, *size]` with `[outputs, inputs / groups, *kernel]`.'
@overload
def conv3d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: _int | Sequence[_int] = ..., padding: str = 'valid', dilation: _int | Sequence[_int] = ..., groups: _int = 1, *, out: Any = None) -> Tensor: 'The padding may also be "valid" for none, or "same" to keep the input\'s size.'
def conv_tbc(input: Tensor, weight: Tensor, bias: Tensor, pad: _int = 0, *, out: Any = None) -> Tensor: 'Convolve `[time, batch, inputs]` over time with `[kernel, inputs, outputs]`.'
def conv_transpose1d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., output_padding: _int | Sequence[_int] = ..., groups: _int = 1, dilation: _int | Sequence[_int] = ..., *, out: Any = None) -> Tensor: 'Apply the transpose of a convolution, by `[inputs, outputs / groups, *kernel]`.'
def conv_transpose2d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., output_padding: _int | Sequence[_int] = ..., groups: _int = 1, dilation: _int | Sequence[_int] = ..., *, out: Any = None) -> Tensor: 'Apply the transpose of a convolution, by `[inputs, outputs / groups, *kernel]`.'
def conv_transpose3d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., output_padding: _int | Sequence[_int] = ..., groups: _int = 1, dilation: _int | Sequence[_int] = ..., *, out: Any = None) -> Tensor: 'Apply the transpose of a convolution, by `[inputs, outputs / groups, *kernel]`.'
def cosine_similarity(x1: Tensor, x2: Tensor, dim: _int = 1, eps: _float = ..., *, out: Any = None) -> Tensor: 'Return the cosine of the angle between vectors along `dim`. Norms count as at least `eps`.'
def elu_(input: Tensor, alpha: _complex | Tensor = 1, scale: _complex | Tensor = 1, input_scale: _complex | Tensor = 1) -> Tensor: 'Write the result of `elu` to this tensor, and return it.'
def gelu(input: Tensor, *, approximate: str = 'none', out: Any = None) -> Tensor: 'Return each element times the probability that a standard normal variable is below it.'
def glu(input: Tensor, dim: _int = -1, *, out: Any = None) -> Tensor: 'Return the first half along `dim`, times the sigmoid of the second.'
def hardshrink(input: Tensor, lambd: _complex | Tensor = ..., *, out: Any = None) -> Tensor: 'Return each element, or 0 if its magnitude is at most `lambd`.'
def hardtanh_(input: Tensor, min_val: _complex | Tensor = -1, max_val: _complex | Tensor = 1) -> Tensor: 'Write the result of `hardtanh` to this tensor, and return it.'
def layer_norm(input: Tensor, normalized_shape: Sequence[_int], weight: Tensor | None = None, bias: Tensor | None = None, eps: _float = ..., cudnn_enable: _bool = True, *, out: Any = None) -> Tensor: 'Give the trailing dimensions mean 0 and variance 1, then apply `weight` and `bias`.'
def leaky_relu_(input: Tensor, negative_slope: _complex | Tensor = ...) -> Tensor: 'Write the result of `leaky_relu` to this tensor, and return it.'
def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None, *, out: Any = None) -> Tensor: 'Return `input @ weight.T + bias`.'
def logsigmoid(input: Tensor, *, out: Any = None) -> Tensor: 'Return `log(sigmoid(input))`, without overflow or loss of digits.'
def native_channel_shuffle(input: Tensor, groups: _int, *, out: Any = None) -> Tensor: 'Split the channels into groups, and interleave those.'
def one_hot(input: Tensor, num_classes: _int = -1, *, out: Any = None) -> Tensor: "Add a last dimension that is 1 at each element's value and 0 elsewhere."
def pad(input: Tensor, pad: Sequence[_int], mode: str = 'constant', value: _float | None = None, *, out: Any = None) -> Tensor: 'Pad by pairs of widths, before and after, that count from the last dimension. `mode` is "constant" (with `value`, by default 0), "reflect", "replicate" or "circular".'
def pairwise_distance(x1: Tensor, x2: Tensor, p: _float = ..., eps: _float = ..., keepdim: _bool = False, *, out: Any = None) -> Tensor: 'Return the `p`-norm of `x1 - x2 + eps` over the last dimension.'
def pdist(input: Tensor, p: _float = ..., *, out: Any = None) -> Tensor: 'Return the `p`-norm distance of every pair of rows, in the order (0, 1), (0, 2), ...'
def pixel_shuffle(input: Tensor, upscale_factor: _int, *, out: Any = None) -> Tensor: 'Rearrange `[..., C * r * r, H, W]` into `[..., C, H * r, W * r]`.'
def pixel_unshuffle(input: Tensor, downscale_factor: _int, *, out: Any = None) -> Tensor: 'Rearrange `[..., C, H * r, W * r]` into `[..., C * r * r, H, W]`.'
def prelu(input: Tensor, weight: Tensor, *, out: Any = None) -> Tensor: "Return each element, times its channel's `weight` if it is negative."
def relu_(input: Tensor) -> Tensor: 'Write the result of `relu` to this tensor, and return it.'
def rms_norm(input: Tensor, normalized_shape: Sequence[_int], weight: Tensor | None = None, eps: _float | None = None, *, out: Any = None) -> Tensor: 'Divide the trailing dimensions by their root mean square, then apply `weight`.'
def rrelu_(input: Tensor, lower: _complex | Tensor = ..., upper: _complex | Tensor = ..., training: _bool = False, generator: Generator | None = None) -> Tensor: 'Write the result of `rrelu` to this tensor, and return it.'
def scaled_dot_product_attention(query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor | None = None, dropout_p: _float = ..., is_causal: _bool = False, *, scale: _float | None = None, enable_gqa: _bool = False, out: Any = None) -> Tensor: 'Return `dropout(softmax(query @ key.mT * scale + attn_mask)) @ value`. A boolean mask is true where a query may attend. One that may attend to nothing gives zeros. With `enable_gqa`, consecutive query heads share a head of keys and values.'
def selu_(input: Tensor) -> Tensor: 'Write the result of `selu` to this tensor, and return it.'
def sigmoid(input: Tensor, *, out: Any = None) -> Tensor: 'Return `1 / (1 + exp(-input))`.'
def softplus(input: Tensor, beta: _complex | Tensor = 1, threshold: _complex | Tensor = 20, *, out: Any = None) -> Tensor: 'Return `log1p(exp(beta * x)) / beta`, or `x` where `beta * x` is above `threshold`.'
def softshrink(input: Tensor, lambd: _complex | Tensor = ..., *, out: Any = None) -> Tensor: 'Return each element moved towards 0 by `lambd`, but not past it.'
def tanh(input: Tensor, *, out: Any = None) -> Tensor: 'Return the hyperbolic tangent of each element.'
def threshold_(input: Tensor, threshold: _complex | Tensor, value: _complex | Tensor) -> Tensor: 'Write the result of `threshold` to this tensor, and return it.'

"""The rules for convolution, pooling, resampling, normalisation and recurrent layers."""

from __future__ import annotations

import functools
from typing import Any

from rushlight._core import dtypes
from rushlight.onnx._builder import Builder, Value
from rushlight.onnx._rules import RULES, _rule


@_rule("convolution")
def _convolution(
    b: Builder,
    x: Value,
    weight: Value,
    bias: Any,
    stride: Any,
    padding: Any,
    dilation: Any,
    transposed: bool,
    extra: Any,
    groups: int,
) -> Value:
    stride, padding, dilation, extra = (
        _each(each, x.ndim - 2) for each in (stride, padding, dilation, extra)
    )
    options = {"strides": stride, "pads": padding * 2, "dilations": dilation, "group": groups}
    inputs = [x, weight, *[bias] * (bias is not None)]
    return (
        b.ConvTranspose(*inputs, output_padding=extra, **options)
        if transposed
        else b.Conv(*inputs, **options)
    )


def _each(values: Any, rank: int) -> list[int]:
    return list(values) * (rank // len(values))


def _pool(
    kind: str, rank: int, b: Builder, x: Value, kernel: Any, stride: Any, padding: Any, *rest: Any
) -> Any:
    options = {
        "kernel_shape": _each(kernel, rank),
        "strides": _each(stride or kernel, rank),
        "pads": _each(padding, rank) * 2,
    }
    if x.ndim != rank + 2 or any(rest[2:]):
        return NotImplemented
    if kind == "max":
        return b.MaxPool(x, dilations=_each(rest[0], rank), ceil_mode=int(rest[1]), **options)
    return b.AveragePool(x, ceil_mode=int(rest[0]), count_include_pad=int(rest[1]), **options)


def _resize(mode: str, rank: int, b: Builder, x: Value, size: Any, *rest: Any) -> Any:
    corners = mode != "nearest" and rest[0]
    scales = rest[-1]
    transform = "align_corners" if corners else "asymmetric" if mode == "nearest" else "half_pixel"
    target = (
        [b.constant([1, 1, *scales], dtypes.float32)]
        if size is None
        else [None, [*b.shape(x, [0, 1]), *size]]
    )
    return b.Resize(
        x, None, *target, mode=mode, coordinate_transformation_mode=transform, nearest_mode="floor"
    )


for _rank, _linear in enumerate(("linear", "bilinear", "trilinear"), 1):
    RULES[f"max_pool{_rank}d"] = functools.partial(_pool, "max", _rank)
    RULES[f"avg_pool{_rank}d"] = functools.partial(_pool, "average", _rank)
    RULES[f"upsample_nearest{_rank}d"] = functools.partial(_resize, "nearest", _rank)
    RULES[f"upsample_{_linear}{_rank}d"] = functools.partial(_resize, "linear", _rank)


def _filled(b: Builder, value: Any, default: int, like: Value, shape: Any) -> Value:
    return b.Expand(b.cast(default, like.dtype), shape) if value is None else value


@_rule("layer_norm")
def _layer_norm(
    b: Builder, x: Value, shape: Any, weight: Any, bias: Any, eps: float, _: bool
) -> Value:
    return b.LayerNormalization(
        x,
        _filled(b, weight, 1, x, shape),
        _filled(b, bias, 0, x, shape),
        axis=-len(shape),
        epsilon=eps,
    )


@_rule("_native_batch_norm_legit_no_training")
def _batch_norm(
    b: Builder, x: Value, weight: Any, bias: Any, mean: Value, var: Value, _: float, eps: float
) -> Any:
    weight, bias = _filled(b, weight, 1, x, mean.shape), _filled(b, bias, 0, x, mean.shape)
    return b.BatchNormalization(x, weight, bias, mean, var, epsilon=eps), None, None


@_rule("native_group_norm")
def _group_norm(
    b: Builder, x: Value, weight: Any, bias: Any, n: Any, c: Any, area: Any, groups: int, eps: float
) -> Any:
    neutral = [_filled(b, None, value, x, [groups]) for value in (1, 0)]
    result = b.Reshape(
        b.InstanceNormalization(b.Reshape(x, [0, groups, -1]), *neutral, epsilon=eps), b.Shape(x)
    )
    for kind, factor in (("Mul", weight), ("Add", bias)):
        if factor is not None:
            result = getattr(b, kind)(result, b.Reshape(factor, [-1, *[1] * (x.ndim - 2)]))
    return result, None, None


def _stacked(b: Builder, weights: Any, rows: list[int]) -> Any:
    """Return one weight of each direction as ONNX takes them: together, with `rows` in order."""
    return b.Concat(*[b.Unsqueeze(b.Gather(weight, rows), [0]) for weight in weights], axis=0)


def _recurrent(
    kind: str, gates: list[int], options: dict[str, Any], b: Builder, x: Value, *args: Any
) -> Any:
    """`gates` gives ONNX's order of the gates, as positions in PyTorch's."""
    hx, params, has_biases, layers, dropout, train, bidirectional, batch_first = args
    states = hx if isinstance(hx, (tuple, list)) else [hx]
    directions, count = 1 + bidirectional, 2 + 2 * has_biases
    if (train and dropout) or len(params) != count * layers * directions:
        return NotImplemented
    size, finals = params[1].shape[1], []
    rows = [gate * size + at for gate in gates for at in range(size)]
    options = {
        name: value * directions if isinstance(value, list) else value
        for name, value in options.items()
    }
    options |= {"hidden_size": size, "direction": "bidirectional" if bidirectional else "forward"}
    x = b.Transpose(x, perm=[1, 0, 2]) if batch_first else x
    for layer in range(layers):
        first, last = layer * directions, (layer + 1) * directions
        own = params[first * count : last * count]
        weights = [_stacked(b, own[part::count], rows) for part in range(count)]
        bias = b.Concat(*weights[2:], axis=1) if has_biases else None
        initial = [b.Slice(state, [first], [last], [0]) for state in states]
        operands = x, *weights[:2], bias, None, *initial
        x, *final = b.several(kind, 1 + len(states), *operands, **options)
        x = b.Reshape(b.Transpose(x, perm=[0, 2, 1, 3]), [0, 0, -1])
        finals.append(final)
    x = b.Transpose(x, perm=[1, 0, 2]) if batch_first else x
    return x, *(b.Concat(*each, axis=0) for each in zip(*finals))


RULES |= {
    "lstm": functools.partial(_recurrent, "LSTM", [0, 3, 1, 2], {}),
    "gru": functools.partial(_recurrent, "GRU", [1, 0, 2], {"linear_before_reset": 1}),
    "rnn_tanh": functools.partial(_recurrent, "RNN", [0], {"activations": ["Tanh"]}),
    "rnn_relu": functools.partial(_recurrent, "RNN", [0], {"activations": ["Relu"]}),
}

"""For each operator, a function from a builder and the schema's arguments to ONNX nodes.

A rule serves every overload of its name. It returns `NotImplemented` for what ONNX cannot say.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from rushlight._core import dtypes
from rushlight.onnx._builder import Builder, Value

RULES: dict[str, Callable[..., Any]] = {}
_END = 2**63 - 1


def _rule(names: str) -> Callable[[Any], Any]:
    def register(rule: Any) -> Any:
        RULES.update(dict.fromkeys(names.split(), rule))
        return rule

    return register


def _direct(kind: str) -> Callable[..., Any]:
    return lambda b, *operands: getattr(b, kind)(*map(b.cast, operands))


def _common(b: Builder, *operands: Any) -> list[Value]:
    """Return operands in the dtype that they are compared in."""
    kinds = [x.dtype if type(x) is Value else dtypes.of_number(x) for x in operands]
    ranks = [
        (k.is_inexact, k is not dtypes.bool, type(x) is Value and 1 + bool(x.ndim))
        for k, x in zip(kinds, operands)
    ]
    dtype = functools.reduce(
        dtypes.promote_types, [k for k, r in zip(kinds, ranks) if r == max(ranks)]
    )
    return [b.cast(x, dtypes.uint8 if dtype is dtypes.bool else dtype) for x in operands]


def _comparison(kind: str) -> Callable[..., Any]:
    return lambda b, x, y: getattr(b, kind)(*_common(b, x, y))


def _bitwise(kind: str) -> Callable[..., Any]:
    return lambda b, *xs: _direct(kind if b.result.dtype is dtypes.bool else f"Bitwise{kind}")(
        b, *xs
    )


def _scaled(kind: str) -> Callable[..., Any]:
    def rule(b: Builder, x: Any, y: Any, alpha: Any = 1) -> Value:
        if b.result.dtype is dtypes.bool:
            return b.Or(b.cast(x), b.cast(y))
        return getattr(b, kind)(
            b.cast(x), b.cast(y) if alpha == 1 else b.Mul(b.cast(y), b.cast(alpha))
        )

    return rule


# Elementwise.

_SAME = (
    "Abs Acos Acosh Asin Asinh Atan Atanh Cos Cosh Erf Exp Log Neg Pow Reciprocal Relu Selu "
    "Sigmoid Sign Sin Sinh Sqrt Tan Tanh Mish"
)
RULES |= {kind.lower(): _direct(kind) for kind in _SAME.split()}
RULES |= {"maximum": _direct("Max"), "minimum": _direct("Min"), "hardswish": _direct("HardSwish")}
RULES |= {"add": _scaled("Add"), "sub": _scaled("Sub")}
for _name, _kind in {
    "eq": "Equal",
    "lt": "Less",
    "le": "LessOrEqual",
    "gt": "Greater",
    "ge": "GreaterOrEqual",
}.items():
    RULES[_name] = _comparison(_kind)
for _kind in ("And", "Or", "Xor", "Not"):
    RULES[f"logical_{_kind.lower()}"] = _direct(_kind)
    RULES[f"bitwise_{_kind.lower()}"] = _bitwise(_kind)
for _kind in ("Floor", "Ceil"):
    RULES[_kind.lower()] = lambda b, x, kind=_kind: getattr(b, kind)(x) if x.dtype.is_inexact else x
RULES |= {
    "ne": lambda b, x, y: b.Not(b.Equal(*_common(b, x, y))),
    "mul": lambda b, x, y: _direct("And" if b.result.dtype is dtypes.bool else "Mul")(b, x, y),
    "round": lambda b, x, decimals=0: NotImplemented if decimals else b.Round(x),
    "trunc": lambda b, x: b.Mul(b.Sign(x), b.Floor(b.Abs(x))) if x.dtype.is_inexact else x,
    "rsqrt": lambda b, x: b.Reciprocal(b.Sqrt(b.cast(x))),
    "log1p": lambda b, x: b.Log(b.Add(b.cast(x), b.cast(1))),
    "expm1": lambda b, x: b.Sub(b.Exp(b.cast(x)), b.cast(1)),
    "log2": lambda b, x: b.Div(b.Log(b.cast(x)), b.cast(math.log(2))),
    "log10": lambda b, x: b.Div(b.Log(b.cast(x)), b.cast(math.log(10))),
    "isnan": lambda b, x: b.IsNaN(x),
    "isinf": lambda b, x: b.IsInf(x),
    "fmod": lambda b, x, y: b.Mod(b.cast(x), b.cast(y), fmod=1),
    "leaky_relu": lambda b, x, slope: b.LeakyRelu(x, alpha=float(slope)),
    "hardsigmoid": lambda b, x: b.HardSigmoid(x, alpha=1 / 6),
    "elu": lambda b, x, alpha, scale, inner: (
        b.Selu(x, alpha=float(alpha), gamma=float(scale)) if inner == 1 else NotImplemented
    ),
    "_softmax": lambda b, x, dim, _: b.Softmax(x, axis=dim),
    "_log_softmax": lambda b, x, dim, _: b.LogSoftmax(x, axis=dim),
}
_rule("clamp hardtanh")(
    lambda b, x, low, high: functools.reduce(
        lambda x, step: x if step[1] is None else getattr(b, step[0])(x, b.cast(step[1])),
        (("Max", low), ("Min", high)),
        b.cast(x),
    )
)


@_rule("where")
def _where(b: Builder, test: Value, x: Any, y: Any) -> Value:
    dtype = dtypes.uint8 if b.result.dtype is dtypes.bool else b.result.dtype
    return b.cast(b.typed(b.Where(test, b.cast(x, dtype), b.cast(y, dtype)), dtype))


@_rule("remainder")
def _remainder(b: Builder, x: Any, y: Any) -> Value:
    x, y = b.cast(x), b.cast(y)
    return b.Sub(x, b.Mul(b.Floor(b.Div(x, y)), y)) if x.dtype.is_inexact else b.Mod(x, y)


@_rule("div")
def _div(b: Builder, x: Any, y: Any, mode: str | None = None) -> Value:
    x, y = b.cast(x), b.cast(y)
    if not x.dtype.is_inexact:
        return b.Div(b.Sub(x, b.Mod(x, y)) if mode == "floor" else x, y)
    return RULES[mode](b, b.Div(x, y)) if mode else b.Div(x, y)


@_rule("gelu")
def _gelu(b: Builder, x: Value, approximate: str) -> Value:
    if approximate == "tanh":
        inner = b.Add(x, b.Mul(b.Mul(x, b.Mul(x, x)), b.cast(0.044715)))
        curve = b.Tanh(b.Mul(inner, b.cast(math.sqrt(2 / math.pi))))
    else:
        curve = b.Erf(b.Div(x, b.cast(math.sqrt(2))))
    return b.Mul(b.Mul(x, b.Add(curve, b.cast(1))), b.cast(0.5))


# Shapes and indexing.

_rule("alias clone detach")(lambda b, x, *_: x)
_rule("_to_copy item")(lambda b, x, *_: b.cast(x if b.result.ndim == x.ndim else b.Squeeze(x)))
_rule("_assert_scalar _assert_tensor_metadata sym_constrain_range_for_size")(lambda b, *_: None)
_rule("index_select")(lambda b, x, dim, index: b.Gather(x, b.Reshape(index, [-1]), axis=dim))
RULES |= {
    "view": lambda b, x, size: (
        b.Reshape(x, size, allowzero=int(-1 not in size))
        if isinstance(size, (tuple, list))
        else NotImplemented
    ),
    "permute": lambda b, x, dims: (
        b.Transpose(x, perm=[dim % x.ndim for dim in dims]) if dims else x
    ),
    "unsqueeze": lambda b, x, dim: b.Unsqueeze(x, [dim]),
    "expand": lambda b, x, size, _: b.Expand(x, [1 if n == -1 else n for n in size]),
    "copy": lambda b, x, source, _: b.Expand(b.cast(source), b.Shape(x)),
    "cat": lambda b, xs, dim: b.Concat(
        *[b.cast(x) for x in xs if x.ndim == b.result.ndim], axis=dim
    ),
    "select": lambda b, x, dim, index: b.Gather(x, index, axis=dim),
    "slice": lambda b, x, dim, start, end, step: b.Slice(
        x, [start or 0], [_END if end is None else end], [dim], [step]
    ),
    "split_with_sizes": lambda b, x, sizes, dim: b.several("Split", len(sizes), x, sizes, axis=dim),
    "flip": lambda b, x, dims: b.Slice(
        x, [-1] * len(dims), [-_END] * len(dims), dims, [-1] * len(dims)
    ),
    "repeat": lambda b, x, repeats: b.Tile(b.Expand(x, [1] * len(repeats)), repeats),
    "embedding": lambda b, weight, indices, *_: b.Gather(weight, indices),
    "gather": lambda b, x, dim, index, _: b.GatherElements(x, index, axis=dim),
    "nonzero": lambda b, x: b.Transpose(b.NonZero(x)),
    "sym_size": lambda b, x, dim: b.size(x, dim),
    "scalar_tensor": lambda b, value, *_: b.cast(value),
    "full": lambda b, size, value, *_: b.Expand(b.cast(value), size),
    "full_like": lambda b, x, value, *_: b.Expand(b.cast(value), b.Shape(x)),
    "fill": lambda b, x, value: b.Expand(b.cast(value), b.Shape(x)),
    "empty": lambda b, size, *_: b.Expand(b.cast(0), size),
    "empty_like": lambda b, x, *_: b.Expand(b.cast(0), b.Shape(x)),
    "empty_strided": lambda b, size, *_: b.Expand(b.cast(0), size),
    "cumsum": lambda b, x, dim, _: b.CumSum(b.cast(x), dim),
    "topk": lambda b, x, k, dim, largest, _: b.several(
        "TopK", 2, x, [k], axis=dim, largest=int(largest)
    ),
    "tril": lambda b, x, diagonal: b.Trilu(x, diagonal, upper=0),
    "triu": lambda b, x, diagonal: b.Trilu(x, diagonal, upper=1),
    "matmul": _direct("MatMul"),
    "mm": _direct("MatMul"),
    "bmm": _direct("MatMul"),
    "addmm": lambda b, bias, x, y, beta, alpha: b.Gemm(
        x, y, bias, alpha=float(alpha), beta=float(beta)
    ),
    "pixel_shuffle": lambda b, x, factor: b.DepthToSpace(x, blocksize=factor, mode="CRD"),
}


@_rule("arange")
def _arange(b: Builder, *args: Any) -> Value:
    bounds = args[:-4]  # The rest are the options of a factory.
    return b.Range(*map(b.cast, (0, *bounds, 1) if len(bounds) == 1 else bounds))


@_rule("squeeze")
def _squeeze(b: Builder, x: Value, dims: Any = None) -> Value:
    dims = range(x.ndim) if dims is None else [dims] if isinstance(dims, int) else dims
    if len(dims) == x.ndim and None in x.shape:  # Only the runtime knows which sizes are 1.
        return b.Squeeze(x)
    axes = [dim for dim in dims if x.ndim and x.shape[dim] == 1]
    return b.Squeeze(x, axes) if axes else x


@_rule("unfold")
def _unfold(b: Builder, x: Value, dim: int, size: Any, step: Any) -> Value:
    dim, size, step = dim % x.ndim, *(b.cast(n, dtypes.int64) for n in (size, step))
    starts = b.Range(0, b.Add(b.Sub(b.size(x, dim), size), 1), step)
    windows = b.Gather(x, b.Add(b.Unsqueeze(starts, [1]), b.Range(0, size, 1)), axis=dim)
    return b.Transpose(windows, perm=[*(at for at in range(x.ndim + 1) if at != dim + 1), dim + 1])


@_rule("sort")
def _sort(b: Builder, x: Value, *args: Any) -> Any:
    dim, descending = args[-2:]
    return b.several("TopK", 2, x, b.shape(x, [dim]), axis=dim, largest=int(descending))


@_rule("scatter")
def _scatter(
    b: Builder, x: Value, dim: int, index: Value, source: Any, reduce: str = "none"
) -> Value:
    if type(source) is Value and source.ndim:
        source = b.Slice(source, [0] * index.ndim, b.Shape(index))
    source = b.Expand(b.cast(source), b.Shape(index))
    return b.ScatterElements(
        x, index, source, axis=dim, reduction=reduce[:4].replace("mult", "mul")
    )


RULES["scatter_add"] = lambda b, *args: _scatter(b, *args, "add")


def _leading(b: Builder, x: Value, indices: Any) -> tuple[list[int], Value]:
    """Return the order that puts indexed dimensions first, and the indices as ONNX takes them."""
    used = [dim for dim, index in enumerate(indices) if index is not None]
    given = [b.cast(indices[dim], dtypes.int64) for dim in used]
    shape = b.Shape(functools.reduce(b.Add, given))
    joined = b.Concat(*[b.Unsqueeze(b.Expand(index, shape), [-1]) for index in given], axis=-1)
    return used + [dim for dim in range(x.ndim) if dim not in used], joined


@_rule("index")
def _index(b: Builder, x: Value, indices: Any) -> Any:
    used = [dim for dim, index in enumerate(indices) if index is not None]
    if any(indices[dim].dtype is dtypes.bool for dim in used):
        return b.GatherND(x, b.Transpose(b.NonZero(indices[0]))) if used == [0] else NotImplemented
    order, joined = _leading(b, x, indices)
    result, rank = (
        b.GatherND(b.Transpose(x, perm=order), joined),
        max(indices[dim].ndim for dim in used),
    )
    if not used[0] or used[-1] - used[0] >= len(used):
        return result
    moved = rank + used[0]
    return b.Transpose(
        result, perm=[*range(rank, moved), *range(rank), *range(moved, b.result.ndim)]
    )


@_rule("index_put")
def _index_put(b: Builder, x: Value, indices: Any, values: Value, accumulate: bool) -> Any:
    if None in indices or any(index.dtype is dtypes.bool for index in indices):
        if len(indices) > 1 or values.ndim or accumulate:
            return NotImplemented
        mask = (
            b.Unsqueeze(indices[0], list(range(indices[0].ndim, x.ndim)))
            if x.ndim > indices[0].ndim
            else indices[0]
        )
        return _where(b, mask, values, x)
    joined = _leading(b, x, indices)[1]
    shape = b.Concat(b.Shape(joined, end=-1), b.Shape(x, start=len(indices)), axis=0)
    return b.ScatterND(
        x, joined, b.Expand(values, shape), reduction="add" if accumulate else "none"
    )


@_rule("slice_scatter")
def _slice_scatter(
    b: Builder, x: Value, source: Value, dim: int, start: Any, end: Any, step: Any
) -> Value:
    places = RULES["slice"](b, b.Range(0, b.size(x, dim), 1), 0, start, end, step)
    places = b.Reshape(places, [-1 if at == dim % x.ndim else 1 for at in range(x.ndim)])
    return b.ScatterElements(x, b.Expand(places, b.Shape(source)), b.cast(source), axis=dim)


@_rule("select_scatter")
def _select_scatter(b: Builder, x: Value, source: Value, dim: int, index: Any) -> Value:
    source = b.Unsqueeze(b.cast(source), [dim])
    return b.ScatterElements(x, b.Expand(index, b.Shape(source)), source, axis=dim)


def _pad(b: Builder, x: Value, pad: Any, value: Any = None, *, mode: str = "constant") -> Value:
    return b.Pad(
        x,
        [*pad[::2], *pad[1::2]],
        b.cast(value),
        [-1 - at for at in range(len(pad) // 2)],
        mode=mode,
    )


RULES["constant_pad_nd"] = _pad
for _rank in (1, 2, 3):
    RULES[f"reflection_pad{_rank}d"] = functools.partial(_pad, mode="reflect")
    RULES[f"replication_pad{_rank}d"] = functools.partial(_pad, mode="edge")


# Reductions.


def _reduce(
    kind: str, b: Builder, x: Value, dims: Any = None, keepdim: bool = False, *_: Any
) -> Value:
    dims = [dims] if isinstance(dims, int) else dims if isinstance(dims, (tuple, list)) else None
    if b.result.dtype is dtypes.bool:
        return b.cast(
            getattr(b, kind)(b.cast(b.cast(x), dtypes.int32), dims or None, keepdims=int(keepdim))
        )
    return getattr(b, kind)(b.cast(x), dims or None, keepdims=int(keepdim))


def _position(kind: str, b: Builder, x: Value, dim: int | None, keepdim: bool) -> Value:
    if dim is None:
        return b.Reshape(getattr(b, kind)(b.Reshape(x, [-1])), b.result.shape)
    return getattr(b, kind)(x, axis=dim, keepdims=int(keepdim))


def _extreme(kind: str, b: Builder, x: Value, dim: Any = None, keepdim: bool = False) -> Any:
    if type(dim) is Value or dim is None:
        return _direct(kind)(b, x, dim) if dim else _reduce(f"Reduce{kind}", b, x)
    return getattr(b, f"Reduce{kind}")(x, [dim], keepdims=int(keepdim)), _position(
        f"Arg{kind}", b, x, dim, keepdim
    )


for _name, _kind in {
    "sum": "Sum",
    "mean": "Mean",
    "prod": "Prod",
    "amax": "Max",
    "amin": "Min",
    "any": "Max",
    "all": "Min",
    "logsumexp": "LogSumExp",
}.items():
    RULES[_name] = functools.partial(_reduce, f"Reduce{_kind}")
for _kind in ("Max", "Min"):
    RULES[f"arg{_kind.lower()}"] = functools.partial(_position, f"Arg{_kind}")
    RULES[_kind.lower()] = functools.partial(_extreme, _kind)


@_rule("var")
def _var(
    b: Builder, x: Value, dims: Any = None, correction: Any = None, keepdim: bool = False
) -> Value:
    dims, correction = (
        (None, dims) if isinstance(dims, bool) else (dims, 1 if correction is None else correction)
    )
    centered = b.Sub(x, _reduce("ReduceMean", b, x, dims, True))
    total = _reduce("ReduceSumSquare", b, centered, dims, keepdim)
    count = b.cast(b.typed(b.Div(b.Size(x), b.Size(total)), dtypes.int64))
    return b.Div(total, b.Sub(count, b.cast(correction)))


# The functions of numbers, by their own names.
NUMBER_RULES = {
    name: RULES[name]
    for name in ["add", "sub", "mul", "pow", "neg", "eq", "ne", "lt", "le", "gt", "ge"]
} | {
    "truediv": _div,
    "floordiv": functools.partial(_div, mode="floor"),
    "mod": _remainder,
    "and_": RULES["bitwise_and"],
    "or_": RULES["bitwise_or"],
    "sym_max": RULES["maximum"],
    "sym_min": RULES["minimum"],
    "sym_not": RULES["logical_not"],
    "_sym_sqrt": RULES["sqrt"],
    "floor": lambda b, x: b.cast(RULES["floor"](b, x)),
    "ceil": lambda b, x: b.cast(RULES["ceil"](b, x)),
    **dict.fromkeys(("trunc", "sym_int", "sym_float"), lambda b, x: b.cast(x)),
}

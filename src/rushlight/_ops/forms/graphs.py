"""Operators that only graphs call: reading sizes, checking assumptions, and `Tensor.to`."""

from __future__ import annotations

from typing import Any

from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite


def _declare(
    schema: str,
    doc: str,
    body: Any,
    *sample: Any,
    tags: str = "",
    shape: Any = (2, 3),
    operands: int = 1,
) -> None:
    body.__doc__ = doc
    first = lambda make: [make(*shape) for _ in range(operands * ("(Tensor" in schema))]  # noqa: E731
    composite(schema, variants="", tags=tags, samples=lambda make: [(*first(make), *sample)])(body)


def _assert_scalar(holds: Any, message: str) -> None:
    if not holds:
        raise RuntimeError(message)


def _assert_metadata(
    a: Tensor, size: Any, stride: Any, dtype: Any, device: Any, layout: Any
) -> None:
    wanted = {"size": size, "stride": stride, "dtype": dtype}
    found = {"size": a._spec.shape, "stride": a._spec.strides, "dtype": a.dtype}
    for name, value in wanted.items():
        _assert_scalar(
            value in (None, found[name]),
            f"Tensor {name} mismatch: expected {value}, got {found[name]}",
        )


def _constrain(size: Any, low: int | None, high: int | None) -> None:
    within = (low is None or size >= low) and (high is None or size <= high)
    _assert_scalar(within, f"Invalid value range for {size} between [{low}, {high}]")


def _to(self: Tensor, dtype: Any, device: Any, copy: bool, memory_format: Any) -> Tensor:
    return self.to(device=device, dtype=dtype, copy=copy, memory_format=memory_format)


def _declare_query(name: str, doc: str, sample: Any = ()) -> None:
    """Declare a `Tensor` method that gives integers, plain and as `sym_`, which is core."""
    method = name.partition(".")[0]
    parameters = "Tensor self" + ", int dim" * len(sample)
    several = method in ("size", "stride") and not sample

    def query(self: Tensor, *dim: int) -> Any:
        return getattr(self, method)(*dim)

    for prefix, kind in (("", "int"), ("sym_", "SymInt")):
        schema = f"{prefix}{name}({parameters}) -> {kind}{'[]' * several}"
        _declare(schema, doc, query, *sample, tags="core" if prefix and not several else "")


for _name in ("size", "stride"):
    _declare_query(f"{_name}.int", f"Return the {_name} of a dimension.", (1,))
    _declare_query(_name, f"Return the {_name} of every dimension.")
_declare_query("numel", "Return the number of elements.")
_declare_query("storage_offset", "Return where the first element is in the storage.")
_declare("dim(Tensor self) -> int", "Return the number of dimensions.", lambda self: self.dim())
_declare(
    "item(Tensor self) -> Scalar",
    "Return the only element as a number.",
    lambda self: self.item(),
    tags="data_dependent_output",
    shape=(),
)
_declare(
    "_assert_scalar(Scalar self, str assert_msg) -> ()",
    "Raise unless the value is true.",
    _assert_scalar,
    True,
    "holds",
)
_declare(
    "_assert_tensor_metadata(Tensor a, SymInt[]? size=None, SymInt[]? stride=None,"
    " ScalarType? dtype=None, *, Device? device=None, Layout? layout=None) -> ()",
    "Raise unless a tensor has the given sizes, strides and dtype.",
    _assert_metadata,
)
_declare(
    "sym_constrain_range_for_size(Scalar size, *, int? min=None, int? max=None) -> ()",
    "Raise unless a size is within the bounds.",
    _constrain,
    2,
)

_COPYING = (
    "bool non_blocking=False, bool copy=False, MemoryFormat? memory_format=None) -> Tensor(a)"
)
_TO = "Return the tensor with the given dtype and device; itself if it has them."
_declare(
    "to.dtype_layout(Tensor(a) self, *, ScalarType? dtype=None, Layout? layout=None,"
    f" Device? device=None, bool? pin_memory=None, {_COPYING}",
    _TO,
    lambda self, dtype, layout, device, pin, _, *rest: _to(self, dtype, device, *rest),
)
_declare(
    f"to.dtype(Tensor(a) self, ScalarType dtype, {_COPYING}",
    _TO,
    lambda self, dtype, _, *rest: _to(self, dtype, None, *rest),
    complex,
)
_declare(
    f"to.device(Tensor(a) self, Device device, ScalarType dtype, {_COPYING}",
    _TO,
    lambda self, device, dtype, _, *rest: _to(self, dtype, device, *rest),
    "cpu",
    complex,
)
_declare(
    f"to.other(Tensor(a) self, Tensor other, {_COPYING}",
    _TO,
    lambda self, other, _, *rest: _to(self, other.dtype, other.device, *rest),
    operands=2,
)

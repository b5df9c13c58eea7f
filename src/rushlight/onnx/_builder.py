"""Collects the nodes of an ONNX graph."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.extras import require

onnx = require("onnx")


@dataclasses.dataclass(frozen=True)
class Value:
    """A value of the ONNX graph. A number that the graph computes is a tensor of rank 0."""

    name: str
    dtype: DType
    shape: tuple[int | None, ...] = ()  # None for a dynamic size.

    @property
    def ndim(self) -> int:
        return len(self.shape)


def code_of(dtype: DType) -> int:
    return onnx.helper.np_dtype_to_tensor_dtype(dtype.numpy)


class Builder:
    """`builder.Add(a, b)` adds that node and returns its result, typed as its first input."""

    def __init__(self, serial: Iterator[int] | None = None) -> None:
        self.nodes: list[Any] = []
        self.serial = serial or itertools.count()
        self.result: Any = None  # The type of what the call that is being translated returns.

    def several(self, kind: str, count: int, *inputs: Any, **attributes: Any) -> list[Value]:
        given = [x if x is None or type(x) is Value else self.constant(x) for x in inputs]
        names = [f"val_{next(self.serial)}" for _ in range(count)]
        listed = ["" if x is None else x.name for x in given]
        self.nodes.append(onnx.helper.make_node(kind, listed, names, **attributes))
        like = next(filter(None, given), Value("", dtypes.int64))
        return [dataclasses.replace(like, name=name) for name in names]

    def __getattr__(self, kind: str) -> Any:
        return lambda *inputs, **attributes: self.several(kind, 1, *inputs, **attributes)[0]

    def constant(self, value: Any, dtype: DType = dtypes.int64) -> Value:
        """Return a number or a list as a tensor. A list may hold values of rank 0."""
        if isinstance(value, (tuple, list)) and any(type(item) is Value for item in value):
            return self.Concat(
                *[self.Reshape(self.cast(item, dtype), [1]) for item in value], axis=0
            )
        array = np.asarray(value).astype(dtype.numpy)
        name = self.Constant(value=onnx.numpy_helper.from_array(array)).name
        return Value(name, dtype, array.shape)

    def cast(self, value: Any, dtype: DType | None = None) -> Any:
        """Return a value or a number in a dtype, by default that of the call's result."""
        dtype = dtype or self.result.dtype
        if type(value) is not Value:
            return None if value is None else self.constant(value, dtype)
        return (
            value
            if value.dtype is dtype
            else self.typed(self.Cast(value, to=code_of(dtype)), dtype)
        )

    def typed(self, value: Value, dtype: DType) -> Value:
        return dataclasses.replace(value, dtype=dtype)

    def size(self, value: Value, dim: int) -> Value:
        return Value(self.Gather(self.Shape(value), dim).name, dtypes.int64)

    def shape(self, value: Value, dims: Sequence[int]) -> list[Any]:
        return [
            self.size(value, dim) if value.shape[dim] is None else value.shape[dim] for dim in dims
        ]

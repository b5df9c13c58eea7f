"""The loop IR: what an operator's lowering returns, and all that a target sees.

A `Statement` evaluates an expression at every point of a rectangular space and stores it. Memory
is addressed by `Access`: an offset plus one stride for each loop, in elements.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rushlight._core import dtypes
from rushlight._core.dtypes import DType
from rushlight._core.sizes import Sym
from rushlight._core.spec import Spec, broadcast_strides

# What a lowering returns if there is nothing to compute. None means that it cannot lower.
NOTHING: tuple[()] = ()
# An operand this large that is used only once or twice is taken to come from main memory.
STREAMED_BYTES = 256 << 10
# As the dtype of a product's operands: two bfloat16 numbers that are neighbours along k.
PAIRS = dtypes.int32
COMPARISONS = frozenset({"eq", "ne", "lt", "le"})


class Buffer:
    """A block of memory in a program. Planning decides where it lives."""

    __slots__ = ("nbytes",)

    def __init__(self, nbytes: int) -> None:
        self.nbytes = nbytes


class Operand(NamedTuple):
    """A tensor as a lowering sees it."""

    buffer: Buffer
    spec: Spec
    offset: int = 0  # In elements.

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.spec.shape)

    @property
    def dtype(self) -> DType:
        return self.spec.dtype

    def at(self, strides: Sequence[int]) -> Access:
        return Access(self.buffer, self.spec.dtype, self.offset, tuple(strides))

    def over(self, shape: Sequence[int]) -> Access:
        """Return the access that reads or writes this operand broadcast to `shape`."""
        return self.at(broadcast_strides(self.spec, shape))


class TableBuffer(Buffer):
    """A buffer whose contents a lowering has worked out."""

    __slots__ = ("array",)

    def __init__(self, array: np.ndarray) -> None:
        self.nbytes, self.array = array.nbytes, array


def table(values: np.ndarray, dtype: DType) -> Operand:
    return Operand(
        TableBuffer(np.ascontiguousarray(values, dtype.numpy)), Spec(values.shape, dtype)
    )


class FloatArgument(Operand):
    """A Python float that is passed to the program, as a 0-dim float64 operand."""

    __slots__ = ()


def temporary(spec: Spec) -> Operand:
    return Operand(Buffer(spec.nbytes), spec)


class Access(NamedTuple):
    buffer: Buffer | None  # None for the position itself, as a number.
    dtype: DType
    offset: int
    strides: tuple[int, ...]
    # The size and stride of each dimension that is indexed by a value. A negative index counts
    # from the end, and targets clamp the rest, so that no value reaches outside the buffer.
    lookups: tuple[tuple[int, int], ...] = ()


def _binary(name: str, swapped: bool = False) -> Callable[[Any, Any], Expr]:
    return lambda self, other: apply(name, *((other, self) if swapped else (self, other)))


@dataclasses.dataclass(slots=True, eq=False)
class Expr:
    """A scalar expression. `data` is the `Access` of a load or position, or a constant's value."""

    op: str
    dtype: DType
    args: tuple[Expr, ...] = ()
    data: Any = None

    __add__, __radd__ = _binary("add"), _binary("add", swapped=True)
    __sub__, __rsub__ = _binary("sub"), _binary("sub", swapped=True)
    __mul__, __rmul__ = _binary("mul"), _binary("mul", swapped=True)
    __truediv__, __rtruediv__ = _binary("div"), _binary("div", swapped=True)
    __and__, __or__, __xor__ = _binary("and"), _binary("or"), _binary("xor")

    def with_data(self, data: Any) -> Expr:
        return Expr(self.op, self.dtype, self.args, data)


def constant(value: Any, dtype: DType) -> Expr:
    if type(value) is Sym:
        return cast(Expr("const", dtypes.int64, (), value), dtype)
    return Expr("const", dtype, (), value)


def cast(value: Any, dtype: DType) -> Expr:
    if type(value) is not Expr:
        return constant(value, dtype)
    return value if value.dtype is dtype else Expr("cast", dtype, (value,))


def apply(name: str, *args: Any) -> Expr:
    """Return a scalar operation on arguments of one dtype, which numbers among them take too."""
    if name == "where":
        condition, *args = args  # type: ignore[assignment]
    dtype = next(arg.dtype for arg in args if type(arg) is Expr)
    operands = tuple([cast(arg, dtype) for arg in args])
    if name == "where":
        return Expr(name, dtype, (condition, *operands))
    return Expr(name, dtypes.bool if name in COMPARISONS else dtype, operands)


def load(access: Access, *indices: Expr) -> Expr:
    return Expr("load", access.dtype, indices, access)


def position(strides: Sequence[int], offset: int = 0) -> Expr:
    """Return `offset` plus each loop's index times its stride."""
    return Expr("position", dtypes.int64, (), Access(None, dtypes.int64, offset, tuple(strides)))


def read(value: Any, shape: Sequence[int], dtype: DType | None = None) -> Expr:
    """Return an operand broadcast to `shape`, or a number, as `dtype`."""
    if not isinstance(value, Operand):
        return constant(value, dtype or dtypes.of_number(value))
    return cast(load(value.over(shape)), dtype or value.dtype)


@dataclasses.dataclass(slots=True, eq=False)
class Statement:
    """`target = value` at every point of `shape`.

    With `combine` ("add", "mul", "max" or "min"), it is a reduction over the loops where the
    target's stride is 0. If the target has lookups, `indices` gives them, points are stored in
    order, and `combine` merges each value with what memory holds.
    """

    shape: tuple[int, ...]
    target: Access
    value: Expr
    combine: str | None = None
    indices: tuple[Expr, ...] = ()
    ordered: bool = False  # Whether the loops must nest as given, and not in the order of memory.
    pairs: bool = False  # Whether it should share a kernel with the next statement.
    scans: bool = False  # Whether to store what `combine` has reached so far along the last loop.


def assign(target: Operand, value: Expr) -> Statement:
    return Statement(target.shape, target.over(target.shape), cast(value, target.dtype))


def subexpressions(*roots: Expr) -> Iterator[Expr]:
    stack = list(roots)
    while stack:
        expr = stack.pop()
        yield expr
        stack += expr.args


def loads_of(statement: Statement) -> list[Access]:
    return [x.data for x in subexpressions(statement.value, *statement.indices) if x.op == "load"]


def rewrite(expr: Expr, function: Callable[[Expr], Expr]) -> Expr:
    """Apply `function` to every load and position in `expr`, innermost first."""
    if expr.args:
        expr = Expr(
            expr.op, expr.dtype, tuple([rewrite(x, function) for x in expr.args]), expr.data
        )
    return function(expr) if expr.op in ("load", "position") else expr


@dataclasses.dataclass(slots=True, eq=False)
class Product:
    """`target = left @ right`. All accesses are over `shape`, which is (*batch, m, n, k)."""

    shape: tuple[int, ...]
    target: Access
    left: Access
    right: Access
    # If `right` is packed: the distance between its panels of columns, each as wide as a tile.
    panel_stride: int | None = None
    splits_depth: bool = False  # Whether threads should share out k, and not the result's rows.
    streams: str | None = None  # "left" or "right", if reading that operand is most of the work.

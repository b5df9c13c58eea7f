"""What every pointwise operator shares: promotion, broadcasting, layout, kernel and lowering."""

from __future__ import annotations

import collections
import enum
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._compiler import loops
from rushlight._core import dtypes
from rushlight._core.devices import CPU, META
from rushlight._core.dtypes import DType
from rushlight._core.kernels import conform
from rushlight._core.operator import Kind, Operator
from rushlight._core.spec import Spec, broadcast_shapes, strides_like
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import Declare, declare

ALL = "bool integer float complex"
NUMERIC = "integer float complex"
ORDERED = "bool integer float"
REAL = "integer float"
INEXACT = "float complex"
INTEGRAL = "bool integer"


class Promote(enum.Enum):
    """How the operands' common dtype becomes the dtype of the computation and of the result."""

    SAME = enum.auto()
    TO_FLOAT = enum.auto()  # Integers are computed and returned in the default float dtype.
    TO_BOOL = enum.auto()  # The result is a truth value.
    TO_REAL = enum.auto()  # The result of complex operands is real.
    TO_REAL_FLOAT = enum.auto()  # Both TO_FLOAT and TO_REAL.


def result_spec(operands: Sequence[Spec], dtype: DType) -> Spec:
    """Return the broadcast spec of a pointwise result, laid out as its operands are."""
    if not operands:
        return Spec((), dtype)
    first = operands[0]
    found = [spec.device for spec in operands if spec.device is not CPU]
    device = META if META in found else found[0] if found else CPU
    shape = broadcast_shapes(*[spec.shape for spec in operands])
    if all(spec.contiguous for spec in operands):
        return Spec(shape, dtype, device)
    if first.dense and all(x.shape == shape and x.strides == first.strides for x in operands):
        return Spec(shape, dtype, device, first.strides)
    return Spec(shape, dtype, device, strides_like(shape, operands))


def assignments(result: loops.Operand, value: loops.Expr) -> list[loops.Statement]:
    """Return statements for `result = value`, with a temporary for each part that is used twice.

    The compiler walks expressions as trees, and keeps such temporaries in registers.
    """
    uses: collections.Counter[loops.Expr] = collections.Counter()
    statements: list[loops.Statement] = []

    def count(expr: loops.Expr) -> None:
        uses[expr] += 1
        for arg in expr.args if uses[expr] == 1 else ():
            count(arg)

    @functools.cache
    def as_tree(expr: loops.Expr) -> loops.Expr:
        tree = loops.Expr(expr.op, expr.dtype, tuple(map(as_tree, expr.args)), expr.data)
        if uses[expr] == 1 or not any(arg.args for arg in tree.args):
            return tree
        kept = loops.temporary(result.spec.like(expr.dtype))
        statements.append(loops.assign(kept, tree))
        return loops.read(kept, result.shape)

    count(value)
    last = loops.assign(result, as_tree(value))
    return [*statements, last]


class Pointwise:
    """The rules of one pointwise operator."""

    op: Operator

    def __init__(self, promote: Promote, accepts: str, operands: str | None) -> None:
        self.promote, self.accepts, self.operand_names = promote, accepts.upper().split(), operands

    @functools.cached_property
    def operands(self) -> list[int]:
        """The positions of the arguments that take part in promotion."""
        if self.operand_names is None:
            return self.op.code.tensors
        names = [argument.name for argument in self.op.schema.arguments]
        return [names.index(name) for name in self.operand_names.split()]

    def common_dtype(self, args: Sequence[Any]) -> DType:
        common = dtypes.result_type(args[at] for at in self.operands if args[at] is not None)
        if common.kind.name not in self.accepts:
            raise NotImplementedError(f"not implemented for {common}")
        if self.promote in (Promote.TO_FLOAT, Promote.TO_REAL_FLOAT) and not common.is_inexact:
            return dtypes.defaults.floating
        return common

    def rule(self, *args: Any) -> Spec:
        dtype = self.common_dtype(args)
        if self.promote is Promote.TO_BOOL:
            dtype = dtypes.bool
        elif self.promote in (Promote.TO_REAL, Promote.TO_REAL_FLOAT):
            dtype = dtype.to_real()
        return result_spec([arg for arg in args if type(arg) is Spec], dtype)

    def kernel(self, function: Callable[..., Any], result: Spec, *specs: Any) -> Callable[..., Any]:
        common = self.common_dtype(specs)
        compute = dtypes.for_arithmetic(common)
        tensors = [spec for spec in specs if type(spec) is Spec]
        casts = [
            (at, cast)
            for at in self.operands
            if (cast := self._cast(specs[at], common, compute, tensors)) is not None
        ]
        natural = compute.kind is dtypes.Kind.FLOAT and result.dtype in (compute, dtypes.bool)
        simple = natural and result.ndim and not casts and all(x.contiguous for x in tensors)
        if simple and isinstance(function, np.ufunc) and function.nin == len(specs):
            return function
        dtype, shape, strides = result.dtype.numpy, result.shape, result.byte_strides

        def run(*args: Any) -> Any:
            operands = list(args) if casts else args
            for at, cast in casts:
                operands[at] = cast(args[at])  # type: ignore[index]
            array = function(*operands)
            if type(array) is np.ndarray and array.shape != shape:
                array = np.broadcast_to(array, shape)
            elif simple and array.dtype is dtype and array.strides == strides:
                if array.base is None and array is not args[0] and array is not args[-1]:
                    return array
            return conform(array, result, args)

        return run

    def _cast(self, spec: Any, common: DType, compute: DType, tensors: Sequence[Spec]) -> Any:
        """Return the function that brings an operand to the dtype of the computation, if any."""
        if spec is None or (type(spec) is Spec and spec.dtype is compute):
            return None
        if type(spec) is not Spec and compute is common and compute.is_inexact:
            if any(tensor.dtype is compute for tensor in tensors):
                return None  # NumPy gives a Python number the dtype of the array beside it.
        first = common if self.promote is Promote.TO_BOOL else compute
        return lambda x: np.asarray(x).astype(first.numpy).astype(compute.numpy, copy=False)

    def lowering(self, scalar: Any, result: loops.Operand, *args: Any) -> Any:
        specs = [spec_or_number(arg) for arg in args]
        common = self.common_dtype(specs)
        compute = dtypes.for_arithmetic(common)
        first = common if self.promote is Promote.TO_BOOL else compute
        values = list(args)
        for at, arg in enumerate(args):
            if at in self.operands and arg is not None:
                values[at] = loops.cast(loops.read(arg, result.shape, first), compute)
            elif isinstance(arg, loops.Operand):
                values[at] = loops.read(arg, result.shape)
        value = loops.apply(scalar, *values) if isinstance(scalar, str) else scalar(*values)
        return None if value is None else assignments(result, value)

    def decomposition(self, body: Callable[..., Tensor]) -> Callable[..., Tensor]:
        @functools.lru_cache(256)
        def plan(default: DType, *specs: Any) -> tuple[DType, Spec]:
            return dtypes.for_arithmetic(self.common_dtype(specs)), self.rule(*specs)

        @functools.wraps(body)
        def promoted(*args: Any) -> Tensor:
            compute, spec = plan(dtypes.defaults.floating, *map(_spec_or_kind, args))
            operands = list(args)
            for at in self.operands:
                if isinstance(args[at], Tensor) and args[at]._spec.dtype is not compute:
                    operands[at] = args[at].to(compute)
            result = body(*operands)
            if result._spec is spec:
                return result
            if result._spec.shape == spec.shape and result._spec.strides == spec.strides:
                return result.to(spec.dtype)
            empty = result.new_empty_strided(spec.shape, spec.strides, dtype=spec.dtype)
            return empty.copy_(result)

        return promoted


# A number of each type. They differ, so that a cache tells them apart.
_EXAMPLES: dict[type, Any] = {bool: False, int: 2, float: 0.5, complex: 1j}


def _spec_or_kind(arg: Any) -> Any:
    if isinstance(arg, Tensor):
        return arg._spec
    return _EXAMPLES.get(arg.__class__)


def spec_or_number(arg: Any) -> Any:
    if type(arg) is loops.FloatArgument:
        return 0.5
    return arg.spec if type(arg) is loops.Operand else arg


def _samples(op: Operator, domain: tuple[float, float]) -> Callable[..., Any]:
    def samples(make: Any) -> Any:
        count = len(op.code.tensors)
        for shapes in ([(3, 4)] * 3, [(2, 1, 3), (4, 1), (3,)], [()] * 3, [(0, 2)] * 3):
            yield tuple(make(*shape, low=domain[0], high=domain[1]) for shape in shapes[:count])

    return samples


def pointwise(
    schema: str,
    *,
    numpy: Callable[..., Any] | None = None,
    scalar: str | Callable[..., loops.Expr | None] | None = None,
    promote: Promote = Promote.SAME,
    accepts: str = ALL,
    operands: str | None = None,
    domain: tuple[float, float] = (-2, 2),
    in_place: bool = True,
    tags: str = "",
    **options: Any,
) -> Declare:
    """Declare a pointwise operator.

    With `numpy`, it is a primitive: the decorated function only checks its arguments, and `scalar`
    names the loop IR's operation or builds an expression. Without, the decorated function is a
    decomposition. Either way operands arrive in the dtype of the computation, which is float32
    for narrower floats. `operands` names the arguments that are promoted, by default all tensors.
    """

    def decorate(function: Callable[..., Any]) -> Operator:
        rules = Pointwise(promote, accepts, operands)

        @functools.wraps(function)
        def checked_rule(*specs: Any) -> Spec:
            function(*specs)
            return rules.rule(*specs)

        kind = Kind.PRIMITIVE if numpy else Kind.FUSED
        body = checked_rule if numpy else rules.decomposition(function)
        options.setdefault("samples", lambda make: _samples(rules.op, domain)(make))
        options["tags"] = f"pointwise {tags}"
        op = rules.op = declare(schema, kind, body, in_place=in_place, **options)
        if numpy:
            op.make_kernel = functools.partial(rules.kernel, numpy)
        if scalar:
            op.lower = functools.partial(rules.lowering, scalar)
        return op

    return decorate


def conj(value: Any) -> Any:
    """Conjugate a tensor or a number, as a derivative's factor must be."""
    return value.conj() if isinstance(value, Tensor) else value.conjugate()

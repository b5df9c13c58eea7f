"""The `_foreach_` family: each member maps a reference operator over lists, with no formula.

The members are composites, so `compile` records a whole list as one call and every element gets
the node that the reference would give it.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rushlight._core import dtypes, history, registry
from rushlight._core.arguments import MISSING, tensors_in
from rushlight._core.devices import META
from rushlight._core.dispatch import needs_grad
from rushlight._core.operator import Operator
from rushlight._core.overloads import aten
from rushlight._core.schema import Argument, parse_schema
from rushlight._core.spec import Spec
from rushlight._core.state import local
from rushlight._core.tensor import Tensor, wrap
from rushlight._ops.declare import composite
from rushlight._ops.forms import packed
from rushlight._ops.forms.overloads import derive, named_samples

_UNARY = (
    "abs acos asin atan ceil cos cosh erf erfc exp expm1 floor frac lgamma log log10 log1p log2 "
    "neg reciprocal round rsqrt sigmoid sign sin sinh sqrt tan tanh trunc zero"
)
_SELF = "Tensor[] self"
_NORM = f"{_SELF}, Scalar ord=2, ScalarType? dtype=None"
# For each overload of a member: its arguments, and its reference operator.
Overloads = dict[str, tuple[str, str]]


def _binary(of_number: str, of_tensor: str, extra: str = "", one_tensor: bool = False) -> Overloads:
    overloads = {
        "Scalar": (f"{_SELF}, Scalar scalar", of_number),
        "List": (f"{_SELF}, Tensor[] other{extra}", of_tensor),
        "ScalarList": (f"{_SELF}, Scalar[] scalars", of_number),
    }
    return overloads | (
        {"Tensor": (f"{_SELF}, Tensor other{extra}", of_tensor)} if one_tensor else {}
    )


def _scaled_product(name: str) -> Overloads:
    lists = f"{_SELF}, Tensor[] tensor1, Tensor[] tensor2"
    return {
        "Scalar": (f"{lists}, Scalar value=1", name),
        "ScalarList": (f"{lists}, Scalar[] scalars", name),
        "Tensor": (f"{lists}, Tensor scalars", name),
    }


WITH_IN_PLACE: dict[str, Overloads] = {
    **{name: {"": (_SELF, name)} for name in _UNARY.split()},
    "add": _binary("add.Tensor", "add.Tensor", ", *, Scalar alpha=1", one_tensor=True),
    "sub": _binary("sub.Tensor", "sub.Tensor", ", *, Scalar alpha=1"),
    "mul": _binary("mul.Tensor", "mul.Tensor", one_tensor=True),
    "div": _binary("div.Tensor", "div.Tensor", one_tensor=True),
    "clamp_min": _binary("clamp_min", "clamp_min.Tensor"),
    "clamp_max": _binary("clamp_max", "clamp_max.Tensor"),
    "maximum": _binary("clamp_min", "maximum"),
    "minimum": _binary("clamp_max", "minimum"),
    "addcmul": _scaled_product("addcmul"),
    "addcdiv": _scaled_product("addcdiv"),
    "lerp": {
        "List": (f"{_SELF}, Tensor[] tensors1, Tensor[] weights", "lerp.Tensor"),
        "Scalar": (f"{_SELF}, Tensor[] tensors1, Scalar weight", "lerp.Scalar"),
        "ScalarList": (f"{_SELF}, Tensor[] tensors1, Scalar[] weight", "lerp.Scalar"),
    },
    "pow": {
        "List": (f"{_SELF}, Tensor[] exponent", "pow.Tensor_Tensor"),
        "Scalar": (f"{_SELF}, Scalar exponent", "pow.Tensor_Scalar"),
        "ScalarList": (f"{_SELF}, Scalar[] exponent", "pow.Tensor_Scalar"),
        "ScalarAndTensor": ("Scalar self, Tensor[] exponent", "pow.Scalar"),
    },
    "copy": {"": (f"{_SELF}, Tensor[] src, bool non_blocking=False", "copy")},
}
FUNCTIONAL_ONLY: dict[str, Overloads] = {
    "clone": {"": (f"{_SELF}, *, MemoryFormat? memory_format=None", "clone")},
    "max": {"": (_SELF, "max")},
    "mm": {"": (f"{_SELF}, Tensor[] mat2", "mm")},
    "norm": {"Scalar": (_NORM, "linalg_vector_norm")},
    "powsum": {"Scalar": (_NORM, "linalg__powsum")},
}
# The names that only `torch.ops` offers.
PRIVATE = ("_foreach_copy", "_foreach_zero")


@composite(
    "linalg__powsum(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *,"
    " ScalarType? dtype=None) -> Tensor",
    variants="",
    tags="reduction",
    samples=lambda make: [(make(3, 4), 3), (make(2, 3), 1.5, [1], True)],
)
def powsum(self: Tensor, ord: Any, dim: Any, keepdim: bool, dtype: Any) -> Tensor:
    """Return the sum of `abs(self) ** ord`: a vector norm before its root is taken."""
    return aten.sum(self.to(dtype or self.dtype).abs().pow(ord), dim, keepdim)


class Mapping:
    """The body of one member: how its arguments become a call of the reference per element."""

    def __init__(self, arguments: Sequence[Argument], reference: Operator, writes: bool) -> None:
        self.arguments, self.reference, self.writes = arguments, reference, writes
        theirs = reference.schema.arguments
        by_name = {argument.name: at for at, argument in enumerate(theirs)}
        self.positions = [by_name.get(argument.name, at) for at, argument in enumerate(arguments)]
        # The reference's positions that get another value for each element.
        self.listed = [
            at
            for at, argument in zip(self.positions, arguments)
            if argument.type.is_list > theirs[at].type.is_list or argument.name == "scalars"
        ]
        self.run_packed = packed.runner(
            reference, self.listed, _writer(reference) if writes else None
        )

    def __call__(self, *given: Any) -> Sequence[Tensor] | None:
        args = self.spread(given)
        results = self.run_packed(args)
        if results is not MISSING:
            return results
        columns = self.columns(args)
        if not self.writes:
            return list(map(self.reference.code.boxed, *columns))
        self.check_writes(args)
        write = _writer(self.reference)
        for row in zip(*columns):
            write(*row)
        return None

    def check_writes(self, args: Sequence[Any]) -> None:
        """Raise what any of the writes would, before the first is made."""
        if local.grad_enabled and any(map(history.edge_of, tensors_in(args))):
            for row in zip(*self.columns(args)):
                if needs_grad(self.reference, row):
                    history.check_writable(row[0])
        signatures = [
            map(_signature, x) if at in self.listed else _signature(x) for at, x in enumerate(args)
        ]
        for signature in dict.fromkeys(zip(*self.columns(signatures))):
            _check_write(self.reference, *signature)

    def spread(self, given: Sequence[Any]) -> list[Any]:
        """Return the reference's arguments, with a tuple at each of the `listed` positions."""
        args = list(self.reference.code.defaults)
        for at, value in zip(self.positions, given):
            if isinstance(value, Tensor):
                value = _numbers_in(value) if at in self.listed else _one_operand(value)
            args[at] = value
        lengths = [len(args[at]) for at in self.listed]
        if not lengths[0]:
            raise RuntimeError("Tensor list must have at least one tensor.")
        if len(set(lengths)) > 1:
            raise RuntimeError(f"the lists must have the same number of elements, got {lengths}")
        return args

    def columns(self, args: Sequence[Any]) -> list[Any]:
        """Return, for each argument of the reference, its values for the elements in turn."""
        return [x if at in self.listed else itertools.repeat(x) for at, x in enumerate(args)]

    def samples(self, make: Any) -> Iterator[list[Any]]:
        """Make lists of the reference's samples: a mixed one, and a long uniform one."""
        rows = [list(sample.values()) for sample in named_samples(self.reference, make)]
        if packed.is_elementwise(self.reference):
            rows = [_on_one_shape(row) for row in rows]
        else:
            rows = rows[:1] * 2
        for chosen in (rows, rows[:1] * packed.MIN_ELEMENTS):
            columns = [[row[at] for row in chosen] for at in self.positions]
            yield [_sample_of(*pair, make) for pair in zip(self.arguments, columns)]


def _on_one_shape(row: list[Any]) -> list[Any]:
    tensors = iter(aten.broadcast_tensors([x for x in row if isinstance(x, Tensor)]))
    return [next(tensors) if isinstance(x, Tensor) else x for x in row]


def _sample_of(argument: Argument, values: list[Any], make: Any) -> Any:
    kind = argument.type
    if kind.base == "Tensor" and kind.is_list:
        return [value.clone() for value in values]
    numbers = [1 + at % 3 if isinstance(x, Tensor) else x for at, x in enumerate(values)]
    if kind.base != "Tensor":
        return numbers if kind.is_list else numbers[0]
    if argument.name == "scalars":
        return aten.arange(len(values))
    return make(low=0.5, high=2)


def _numbers_in(scalars: Tensor) -> tuple[Any, ...]:
    if scalars.ndim != 1:
        raise RuntimeError(f"scalars must be a 1-D tensor, got shape {list(scalars.shape)}")
    if scalars.requires_grad and local.grad_enabled:
        raise RuntimeError("scalars are read as numbers, and cannot require grad")
    return tuple(scalars.tolist())


def _one_operand(other: Tensor) -> Tensor:
    if other.ndim:
        raise RuntimeError(f"scalar tensor expected to be 0 dim, got shape {list(other.shape)}")
    return other


def _signature(value: Any) -> Any:
    """Return what decides whether a write is valid. The value of a float never does."""
    if isinstance(value, Tensor):
        return value._spec
    return 0.5 if isinstance(value, float) else (type(value), value)


@functools.lru_cache(4096)
def _check_write(reference: Operator, *signature: Any) -> None:
    """Raise what the write would raise for its shapes and dtypes, by doing it on meta tensors."""

    def stand_in(item: Any) -> Any:
        if type(item) is Spec:
            return wrap(None, item.replace(device=META, plain=True))
        return item[1] if type(item) is tuple else item

    with local.plain():
        _writer(reference)(*map(stand_in, signature))


def _writer(reference: Operator) -> Callable[..., Any]:
    if reference.in_place is not None:
        return reference.in_place.code.boxed

    def write(self: Tensor, *rest: Any) -> Tensor:  # ATen has no `maximum_` or `minimum_`.
        result = reference.code.boxed(self.clone() if local.grad_enabled else self, *rest)
        if result.shape != self.shape or not dtypes.can_cast(result.dtype, self.dtype):
            raise RuntimeError(f"a {result._spec} result can't be cast to a {self._spec} tensor")
        return self.copy_(result)

    return write


def derive_foreach(reference: Operator, head: str, arguments: str, **options: Any) -> Operator:
    """Register the member `head(arguments)`. A name that ends in `_` writes to the first list."""
    writes = head.partition(".")[0].endswith("_")
    schema = parse_schema(f"{head}({arguments}) -> Tensor[]")
    mapping = Mapping(schema.arguments, reference, writes)
    doc = f"Return `{reference.name}` of each element of the lists."
    if writes:
        arguments = arguments.replace("Tensor[]", "Tensor(a!)[]", 1)
        schema = parse_schema(f"{head}({arguments}) -> ()")
        doc = f"Overwrite each tensor of the first list with its `{reference.name}`."
    op = derive(reference, schema, mapping, doc, samples=mapping.samples, **options)
    op.constant = [*op.constant, "scalars"]
    return op


def _declare(name: str, overloads: Overloads) -> None:
    references = [registry.find(reference) for _, reference in overloads.values()]
    for (overload, (arguments, _)), reference in zip(overloads.items(), references):
        if arguments.startswith(_SELF) or not name.endswith("_"):
            head = f"aten::{name}.{overload}".removesuffix(".")
            derive_foreach(reference, head, arguments, variants="function" * (name not in PRIVATE))


MEMBERS = {f"_foreach_{name}": table for name, table in (WITH_IN_PLACE | FUNCTIONAL_ONLY).items()}
MEMBERS |= {f"_foreach_{name}_": table for name, table in WITH_IN_PLACE.items()}
for _name, _table in MEMBERS.items():
    registry.pending[_name] = functools.partial(_declare, _name, _table)

"""The `.Scalar`, `.out` and `_copy` forms. Each is generated when it is first looked up."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rushlight._core import devices, registry
from rushlight._core.arguments import map_tensors
from rushlight._core.operator import Kind, Operator, Tag
from rushlight._core.out_form import call_with_out
from rushlight._core.packets import bind
from rushlight._core.schema import AliasInfo, Argument, Schema, Type
from rushlight._core.tensor import Tensor
from rushlight._ops.forms.out_names import out_overload_name

_FACTORY_OPTIONS = ("dtype", "layout", "device", "pin_memory")
_SCALAR_NAMES = {"xlogy": "Scalar_Other"} | dict.fromkeys(
    ("bitwise_left_shift", "bitwise_right_shift", "isin"), "Tensor_Scalar"
)
# In-place overloads that ATen names differently from their functional form: its name for each.
_IN_PLACE_NAMES = {
    "pow_": {"Tensor_Scalar": "Scalar", "Tensor_Tensor": "Tensor"},
    "float_power_": {"Tensor_Scalar": "Scalar", "Tensor_Tensor": "Tensor"},
    "floor_divide_": {"": "Tensor"},
    "ldexp_": {"Tensor": ""},
}
_VIEWS_WITH_COPIES = (
    "alias as_strided detach diagonal expand permute select slice split split_with_sizes squeeze t "
    "transpose unbind unfold unsqueeze view view_as_complex view_as_real _conj _neg_view"
)


def derive(
    reference: Operator, schema: Schema, body: Callable[..., Any], doc: str, **options: Any
) -> Operator:
    """Register a composite that is generated from `reference`."""
    options.setdefault("variants", "")
    op = Operator(str(schema), Kind.COMPOSITE, body, **options)
    op.reference, op.__doc__, op.constant = reference, doc, reference.constant
    return registry.register(op)


def named_samples(op: Operator, make: Any) -> Iterator[dict[str, Any]]:
    """Yield each of an operator's samples as its arguments by name."""
    for sample in op.samples(make) if op.samples else ():
        *args, keywords = sample if sample and type(sample[-1]) is dict else (*sample, {})
        yield dict(zip([arg.name for arg in op.schema.arguments], bind(op, args, keywords)))


def _scalar_overload_name(op: Operator) -> str:
    return _SCALAR_NAMES.get(op.name.removesuffix("_"), op.overload.replace("Tensor", "Scalar"))


def _derive_scalar(op: Operator) -> None:
    """`add.Scalar` is `add.Tensor` with a number as its second operand."""
    self, other, *rest = op.schema.arguments
    rest = [dataclasses.replace(a, kwarg_only=a.kwarg_only and a.name != "alpha") for a in rest]
    arguments = [self, Argument(other.name, Type("Scalar")), *rest]
    name = _scalar_overload_name(op)
    schema = dataclasses.replace(op.schema, overload_name=name, arguments=arguments)

    def samples(make: Any) -> Iterator[Any]:
        yield (next(named_samples(op, make)) | {other.name: 2},)

    scalar = derive(op, schema, op.code.boxed, op.__doc__ or "", samples=samples)
    scalar.tags = list(op.tags)


def _derive_synonym(op: Operator, overload: str) -> None:
    schema = dataclasses.replace(op.schema, overload_name=overload)
    options = {"samples": op.samples, "numbers": " ".join(op.numbers), "writes_self": True}
    synonym = derive(op, schema, op.code.boxed, op.__doc__ or "", **options)
    synonym.tags = list(op.tags)


def _out_arguments(op: Operator, names: Sequence[str]) -> tuple[list[Argument], list[Argument]]:
    """Return the keyword arguments that an `.out` overload writes to, and what it returns."""
    arguments, returns = [], []
    for name, letter, result in zip(names, "abcdefghijklmnop", op.schema.returns):
        written = AliasInfo(f"{letter}!", frozenset(letter), frozenset(letter), True)
        arguments.append(Argument(name, result.type, written, kwarg_only=True))
        returns.append(dataclasses.replace(result, alias_info=written))
    return arguments, [] if any(result.type.is_list for result in returns) else returns


def _derive_out(op: Operator, overload: str, out_names: Sequence[str]) -> None:
    code = op.code
    dropped = _FACTORY_OPTIONS if code.is_factory else ()
    kept = [argument for argument in code.arguments if argument.name not in dropped]
    outs, returns = _out_arguments(op, out_names)
    names = [argument.name for argument in kept]

    def write_to_out(*args: Any) -> Any:
        given = bind(op, (), dict(zip(names, args)))
        return call_with_out(op, op, given, args[len(kept) :])

    def samples(make: Any) -> Iterator[Any]:
        given = next(named_samples(op, make))
        given = {name: given[name] for name in names}
        results = code.boxed(*bind(op, (), given))
        results = results if len(outs) > 1 else [results]
        # A result that the sample's flags leave undefined still needs a tensor.
        results = [make(0) if result is None else result for result in results]
        empty = map_tensors(lambda result: result.detach().new_zeros(result.shape), results)
        yield (given | dict(zip(out_names, empty)),)

    schema = Schema(op.schema.name, overload, [*kept, *outs], returns)
    doc = f"Write the result of `{op.name}` to the given tensors."
    out = derive(op, schema, write_to_out, doc, samples=samples)
    out.tags = [Tag.out, *(tag for tag in op.tags if tag in (Tag.pointwise, Tag.reduction))]
    if op.must_be_expanded:
        out.tags.append(Tag.maybe_aliasing_or_mutating)


def _derive_overloads(overloads: dict[str, Operator]) -> None:
    for op in list(overloads.values()):
        other_name = _IN_PLACE_NAMES.get(op.name, {}).get(op.overload, op.overload)
        if op.namespace == "aten" and other_name not in overloads:
            _derive_synonym(op, other_name)
        names = [argument.name for argument in op.schema.arguments]
        takes_number = op.overload.startswith("Tensor") and set(names[1:2]) & set(op.numbers)
        if takes_number and _scalar_overload_name(op) not in overloads:
            _derive_scalar(op)
    # Where two would be called `out`, it is the named overload that ATen gives an `out` form.
    for op in sorted(filter(_has_out_form, overloads.values()), key=lambda op: not op.overload):
        overload, out_names = out_overload_name(op)
        if overload not in overloads:
            _derive_out(op, overload, out_names)


def _has_out_form(op: Operator) -> bool:
    """ATen's private helpers and users' kernels have only the overloads that they declare."""
    is_public = op.namespace == "aten" and not op.name.startswith("_")
    is_offered = is_public or op.reference is not None or "function" in op.variants
    return is_offered and op.code.takes_out and not op.written


def _derive_copies(name: str) -> None:
    for op in registry.overloads_of(name):

        def copy_of_view(*args: Any, op: Operator = op) -> Any:
            return map_tensors(_contiguous_copy, op.code.boxed(*args))

        arguments, returns = (
            [dataclasses.replace(item, alias_info=None) for item in items]
            for items in (op.schema.arguments, op.schema.returns)
        )
        schema = Schema(f"aten::{name}_copy", op.overload, arguments, returns)
        doc = f"Return what `{name}` would, in memory of its own."
        options = {"samples": op.samples, "variants": "function", "tags": "view_copy"}
        derive(op, schema, copy_of_view, doc, **options)


def _contiguous_copy(view: Tensor) -> Tensor:
    return view.clone(memory_format=devices.contiguous_format)


registry.overload_derivers.append(_derive_overloads)
for _name in _VIEWS_WITH_COPIES.split():
    registry.pending[f"{_name}_copy"] = functools.partial(_derive_copies, _name)

"""The decorators that declare operators, and the in-place and functional forms they derive."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from rushlight._core import dtypes, history
from rushlight._core.dispatch import needs_grad
from rushlight._core.operator import Kind, Operator, Tag
from rushlight._core.registry import register

Declare = Callable[[Callable[..., Any]], Operator]
_WRITES_SELF = re.compile(r"[\w:]+_(\.\w+)?\(Tensor\(a!\) self")


def primitive(schema: str, **options: Any) -> Declare:
    """Declare an operator by its shape rule, a function of specs. Add a kernel to the result."""
    return lambda rule: declare(schema, Kind.PRIMITIVE, rule, **options)


def view(schema: str, **options: Any) -> Declare:
    """Declare a view by a function from its source's spec to a `View`, or a list of them."""
    return lambda rule: declare(schema, Kind.VIEW, rule, **options)


def fused(schema: str, **options: Any) -> Declare:
    """Declare an operator by a decomposition that runs as one call, natively when that pays."""
    return lambda body: declare(schema, Kind.FUSED, body, **options)


def composite(schema: str, **options: Any) -> Declare:
    """Declare an operator by a decomposition that autograd and every mode see through."""
    return lambda body: declare(schema, Kind.COMPOSITE, body, **options)


def declare(
    schema: str,
    kind: Kind,
    body: Callable[..., Any],
    *,
    in_place: bool = False,
    functional: str | None = None,
    functional_variants: str = "function method",
    **options: Any,
) -> Operator:
    """Register an operator and the other member of its pair, if it has one.

    `in_place` derives `name_` from `name`. An operator declared as `name_(Tensor(a!) self, ...)`
    gets `name`, or the name given as `functional`. The two forms share their derivatives.
    """
    writes_self = _WRITES_SELF.match(schema) is not None
    op = register(Operator(schema, kind, body, writes_self=writes_self, **options))
    if writes_self and Tag.inplace_view not in op.tags:
        _pair(_derive_functional(op, functional or op.name[:-1], functional_variants), op)
    elif in_place:
        _pair(op, _derive_in_place(op))
    return op


def _pair(functional: Operator, in_place: Operator) -> None:
    functional.in_place, in_place.functional = in_place, functional
    in_place.tags.append(Tag.inplace)


def _sibling(
    op: Operator, name: str, text: str, body: Callable[..., Any], variants: str
) -> Operator:
    kind = Kind.COMPOSITE if op.kind is Kind.COMPOSITE else Kind.FUSED
    sibling = Operator(text.replace(f"::{op.name}", f"::{name}", 1), kind, body, variants=variants)
    sibling.tags = [tag for tag in op.tags if tag is not Tag.core]
    sibling.aliases = [f"{x}_" if name.endswith("_") else x.removesuffix("_") for x in op.aliases]
    for shared in ("formulas", "samples", "numbers", "constant"):
        setattr(sibling, shared, getattr(op, shared))
    return register(sibling)


def _derive_functional(op: Operator, name: str, variants: str) -> Operator:
    def on_a_copy(self: Any, *rest: Any) -> Any:
        return op.code.boxed(self.clone(), *rest)

    on_a_copy.__doc__ = f"Return a copy of the input, changed as `{op.name}` would change it."
    sibling = _sibling(op, name, op.text.replace("Tensor(a!)", "Tensor"), on_a_copy, variants)
    if Tag.core in op.tags:  # The core set is functional.
        op.tags.remove(Tag.core)
        sibling.tags.append(Tag.core)
    return sibling


def _derive_in_place(op: Operator) -> Operator:
    def write_result(self: Any, *rest: Any) -> Any:
        args = (self, *rest)
        if needs_grad(sibling, args):
            history.check_writable(self)
            before = self.clone()  # The derivative may need the values that are overwritten.
            args = tuple(before if arg is self else arg for arg in args)
        result = op.code.boxed(*args)
        if result.shape != self.shape:
            raise RuntimeError(
                f"output with shape {list(self.shape)} doesn't match the broadcast shape "
                f"{list(result.shape)}"
            )
        if not dtypes.can_cast(result.dtype, self.dtype):
            raise RuntimeError(
                f"result type {result.dtype} can't be cast to the desired output type {self.dtype}"
            )
        return self.copy_(result)

    write_result.__doc__ = f"Write the result of `{op.name}` to this tensor, and return it."
    head, _, _ = op.text.rpartition(" -> ")
    text = head.replace("(Tensor ", "(Tensor(a!) ", 1) + " -> Tensor(a!)"
    sibling = _sibling(op, f"{op.name}_", text, write_result, " ".join(op.variants))
    return sibling

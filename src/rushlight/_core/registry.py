"""The table of all operators, by namespace, name and overload."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from rushlight._core.operator import Operator

# Overloads in the order of declaration, which is the order that calls are matched in.
operators: dict[tuple[str, str], dict[str, Operator]] = {}
# Other public names of `aten` operators, such as `multiply` for `mul`.
aliases: dict[str, str] = {}
# Called when something changes that cached plans or recordings took for granted.
on_invalidate: list[Callable[[], None]] = []


def register(op: Operator) -> Operator:
    overloads = operators.setdefault((op.namespace, op.name), {})
    if op.overload in overloads:
        raise RuntimeError(f"{op} is already defined, as {overloads[op.overload].text}")
    overloads[op.overload] = op
    aliases.update(dict.fromkeys(op.aliases, op.name))
    return op


def find(name: str) -> Operator:
    """Return the `aten` operator called `name` or `name.overload`."""
    name, _, overload = name.partition(".")
    return operators["aten", name][overload]


def overloads_of(name: str, variant: str | None = None) -> list[Operator]:
    """Return the overloads behind a public name, or only those offered as `variant`."""
    overloads = operators.get(("aten", aliases.get(name, name)), {}).values()
    return [op for op in overloads if variant is None or variant in op.variants]


def all_operators() -> Iterator[Operator]:
    for overloads in list(operators.values()):
        yield from list(overloads.values())


def invalidate() -> None:
    for op in all_operators():
        op.plans.clear()
    for forget in on_invalidate:
        forget()

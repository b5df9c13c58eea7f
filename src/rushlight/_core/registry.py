"""The table of all operators, by namespace, name and overload."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator

from rushlight._core.operator import Operator

# Overloads in the order of declaration, which is the order that calls are matched in.
operators: dict[tuple[str, str], dict[str, Operator]] = {}
# Other public names of `aten` operators, such as `multiply` for `mul`.
aliases: dict[str, str] = {}
# Names whose operators are generated from others, with the function that does so on first use.
pending: dict[str, Callable[[], None]] = {}
# Each adds the overloads that only `torch.ops` offers, such as `.out`, to those of one name.
overload_derivers: list[Callable[[dict[str, Operator]], None]] = []
# Called when something changes that cached plans or recordings took for granted.
on_invalidate: list[Callable[[], None]] = []
_generating = threading.RLock()


def register(op: Operator) -> Operator:
    overloads = operators.setdefault((op.namespace, op.name), {})
    if op.overload in overloads:
        raise RuntimeError(f"{op} is already defined, as {overloads[op.overload].text}")
    overloads[op.overload] = op
    aliases.update(dict.fromkeys(op.aliases, op.name))
    return op


def _declared(namespace: str, name: str) -> dict[str, Operator]:
    if namespace == "aten" and name in pending:
        with _generating:
            if name in pending and ("aten", name) not in operators:
                pending[name]()
    return operators.get((namespace, name), {})


def find(name: str) -> Operator:
    """Return the `aten` operator called `name` or `name.overload`."""
    name, _, overload = name.partition(".")
    return _declared("aten", name)[overload]


def overloads_of(name: str, variant: str | None = None) -> list[Operator]:
    """Return the overloads behind a public name, or only those offered as `variant`."""
    overloads = _declared("aten", aliases.get(name, name)).values()
    if variant is not None:
        return [op for op in overloads if variant in op.variants]
    return [op for op in overloads if op.reference is None or op.reference.name != op.name]


def packet(namespace: str, name: str) -> dict[str, Operator]:
    """Return every overload of a name, the derived ones included."""
    with _generating:
        overloads = _declared(namespace, name)
        for derive in overload_derivers:
            derive(overloads)
    return overloads


def names_in(namespace: str) -> list[str]:
    """Return the names of a namespace's operators, generated yet or not."""
    names = {name for space, name in operators if space == namespace}
    return sorted(names | pending.keys() if namespace == "aten" else names)


def all_operators() -> Iterator[Operator]:
    """Yield the operators that exist so far. `packet` generates the others."""
    for overloads in list(operators.values()):
        yield from list(overloads.values())


def generate_all() -> list[Operator]:
    """Return every operator, having generated the derived ones."""
    namespaces = sorted({namespace for namespace, _ in operators})
    names = [(namespace, name) for namespace in namespaces for name in names_in(namespace)]
    return [op for name in names for op in packet(*name).values()]


def unregister(op: Operator) -> None:
    """Remove an operator, and the overloads that were derived from it."""
    key = op.namespace, op.name
    for other in list(operators.get(key, {}).values()):
        if op in (other, other.reference):
            del operators[key][other.overload]
    if not operators.get(key, True):
        del operators[key]


def invalidate() -> None:
    for op in all_operators():
        op.plans.clear()
    for forget in on_invalidate:
        forget()

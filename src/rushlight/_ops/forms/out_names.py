"""What ATen calls each `.out` overload and the arguments that it writes to."""

from __future__ import annotations

from rushlight._core.operator import Operator

# Where ATen departs from the rule below: `overload=its .out overload[:argument,argument]`.
_IRREGULAR = """
"""
_NAMES = dict(item.split("=") for item in _IRREGULAR.split())


def out_overload_name(op: Operator, is_first: bool) -> tuple[str, list[str]]:
    """Return the name of the `.out` form of `op`, and the names of its extra arguments."""
    returns = op.schema.returns
    names = [result.name or f"out{at}" for at, result in enumerate(returns)]
    if len(returns) == 1:
        names = ["out"]
    elif {argument.name for argument in op.schema.arguments} & set(names):
        names = [f"out{at}" for at in range(len(returns))]
    plain = not op.overload or (is_first and not op.name.startswith("_foreach_"))
    regular = "out" if plain else f"{op.overload}_out"
    known = _NAMES.get(f"{op.name}.{op.overload}".removesuffix("."), regular)
    overload, _, arguments = known.partition(":")
    return overload, arguments.split(",") if arguments else names

"""Marks that tell `script` how to treat a function, and the questions that code may ask of it."""

import threading
from typing import Any, NamedTuple, TypeVar

F = TypeVar("F")


class _Status(threading.local):
    tracing = False


status = _Status()


def _marked(function: F, mark: str) -> F:
    target: Any = function.fget if isinstance(function, property) else function
    getattr(target, "__func__", target)._script_mark = mark
    return function


def mark_of(function: object) -> str | None:
    """Which of "export", "ignore" and "unused" a function carries, if any."""
    return getattr(function, "_script_mark", None)


def export(fn: F) -> F:
    """Have `script` compile this method of a module although `forward` does not call it."""
    return _marked(fn, "export")


def unused(fn: F) -> F:
    """Have `script` leave this function out: calling it from scripted code raises."""
    return _marked(fn, "unused")


def ignore(drop: Any = False, **options: Any) -> Any:
    """Have scripted code call this function as ordinary Python. Such code cannot be saved."""
    if callable(drop) or isinstance(drop, property):
        return _marked(drop, "ignore")
    return unused if drop or options.get("drop_on_export") else ignore


def _overload(fn: F) -> F:
    """Declare a signature. The definition that follows replaces it, and is what `script` reads."""
    return fn


_overload_method = _overload


def interface(obj: F) -> F:
    """Mark a class as only the signatures that other classes implement."""
    return obj


class Attribute(NamedTuple):
    """A module's attribute with its type. Scripting the module replaces it by the value."""

    value: Any
    type: Any


def is_scripting() -> bool:
    """True in scripted code, where it is a constant, and false everywhere else."""
    return False


def is_tracing() -> bool:
    """Whether `torch.jit.trace` is recording on this thread."""
    return status.tracing


def annotate(the_type: Any, the_value: F) -> F:
    """Give `script` the type of a value, such as an empty list. Returns the value."""
    return the_value


def is_instance(obj: Any, target_type: Any) -> bool:
    """`isinstance` that also takes types like `list[int]`, of which it tests the container."""
    targets = target_type if isinstance(target_type, tuple) else (target_type,)
    classes: Any = tuple(getattr(each, "__origin__", each) for each in targets)
    return isinstance(obj, classes)

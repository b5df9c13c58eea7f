"""Puts the operator's name on the errors that it raises."""

from __future__ import annotations

NAMED = (RuntimeError, IndexError, ValueError, TypeError)


def name_operator(error: BaseException, name: str) -> None:
    """Start the message with `name`. The outermost public operator is the one the user called."""
    if len(error.args) != 1 or not isinstance(error.args[0], str):
        return
    if name.startswith("_") and "_unnamed_message" in vars(error):
        return
    message = vars(error).setdefault("_unnamed_message", error.args[0])
    error.args = (f"{name}(): {message}",)

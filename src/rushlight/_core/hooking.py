"""Lets `__torch_function__` see hand-written functions, at no cost until something wants to.

Generated entry points test for handlers anyway. A hand-written function would need a wrapper, which
every plain call would pay for. So nothing is done until a program first enters a function mode,
subclasses `Tensor` with a handler, or passes a duck type to an operator. Then each function gets
new code in place, which keeps its identity for handlers that compare `func is F.dropout`.
"""

from __future__ import annotations

import functools
import importlib
import inspect
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

from rushlight._core.tensor import Tensor

NAMESPACES = ("", ".nn.functional", ".linalg", ".fft", ".special")
# These make tensors or describe them, and handlers themselves are written in terms of them.
_NEVER_HOOKED = {
    "as_subclass", "from_numpy", "is_tensor", "typename", "result_type", "untyped_storage",
    "__new__", "__init__", "__setstate__", "__dir__", "__iter__", "__getattr__",
}  # fmt: skip


def _is_hookable(name: str, value: Any) -> bool:
    if not isinstance(value, FunctionType) or name in _NEVER_HOOKED:
        return False
    if name.startswith("_") and not name.endswith("__"):
        return False
    code, module = value.__code__, value.__globals__.get("__name__", "")
    is_ours = module.startswith("rushlight") and not module.startswith("rushlight._core")
    return is_ours and not code.co_flags & inspect.CO_GENERATOR and code.co_name != "_forward"


def _takes_tensors(function: FunctionType) -> bool:
    """Tells `torch.meshgrid` from `torch.manual_seed`, without resolving any annotation."""
    hints = [str(hint) for name, hint in function.__annotations__.items() if name != "return"]
    return any("Tensor" in hint for hint in hints) or "Tensor" in str(
        function.__annotations__.get("return")
    )


def hand_written_functions() -> Iterator[FunctionType]:
    """Yield the public functions and methods on tensors that no operator generates."""
    yield from (value for name, value in list(vars(Tensor).items()) if _is_hookable(name, value))
    for suffix in NAMESPACES:
        members = vars(importlib.import_module(f"rushlight{suffix}"))
        for name, value in list(members.items()):
            if _is_hookable(name, value) and (suffix or _takes_tensors(value)):
                yield value


def _forward(*args: Any, **kwargs: Any) -> Any:
    target: Any = "target"
    return target(args, kwargs)


def _redirect(function: FunctionType, intercept: Callable[..., Any]) -> None:
    """Make calls of `function` run `intercept(function, its own code, args, kwargs)`."""
    code = function.__code__
    own = FunctionType(
        code, function.__globals__, None, function.__defaults__, function.__closure__
    )
    own.__kwdefaults__, own.__annotations__ = function.__kwdefaults__, function.__annotations__
    target = functools.partial(intercept, function, own)
    constants = tuple(target if x == "target" else x for x in _forward.__code__.co_consts)
    function.__code__ = _forward.__code__.replace(co_consts=constants, co_freevars=code.co_freevars)
    function.__wrapped__ = own  # type: ignore[attr-defined]


@functools.cache
def hook_public_functions(intercept: Callable[..., Any]) -> None:
    """Send every later call of a hand-written public function through `intercept`."""
    for function in set(hand_written_functions()):
        _redirect(function, intercept)

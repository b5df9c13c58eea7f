"""Special functions. The rarer ones need SciPy, which is imported when they run."""

from typing import TYPE_CHECKING, Any

from rushlight._core import registry as _registry
from rushlight._core.overloads import aten as _aten
from rushlight._ops.pointwise.aten_names import SPECIAL as _SPECIAL

# Each name here, and the operator behind it.
_OPERATORS = {name: operator for name, (operator, _) in _SPECIAL.items()}
for _namespace, _name in _registry.operators:
    if _namespace == "aten" and _name.startswith("special_"):
        _OPERATORS.setdefault(_name.removeprefix("special_"), _name)

__all__ = sorted(_OPERATORS)


def __getattr__(name: str) -> Any:
    if name not in _OPERATORS:
        raise AttributeError(f"module 'torch.special' has no attribute {name!r}")
    function = globals()[name] = getattr(_aten, _OPERATORS[name])
    return function


def __dir__() -> list[str]:
    return __all__


if TYPE_CHECKING:
    from rushlight._stubs.special import *  # noqa: F403

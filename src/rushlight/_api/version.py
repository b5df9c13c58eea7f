"""The release of PyTorch whose behaviour rushlight follows. Libraries choose code paths by it."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

__all__ = ["__version__"]


def _comparing(compare: Callable[[Any, Any], Any]) -> Any:
    def method(self: str, other: Any) -> Any:
        from packaging.version import InvalidVersion, Version

        text = ".".join(map(str, other)) if isinstance(other, tuple) else str(other)
        try:
            return compare(Version(str(self)), Version(text))
        except InvalidVersion:
            return compare(str(self), other)

    return method


class TorchVersion(str):
    """A string that compares as a version, with strings, tuples and `packaging`'s versions."""

    __slots__ = ()
    __module__ = "rushlight.torch_version"
    __hash__ = str.__hash__
    __eq__, __ne__ = _comparing(operator.eq), _comparing(operator.ne)
    __lt__, __le__ = _comparing(operator.lt), _comparing(operator.le)
    __gt__, __ge__ = _comparing(operator.gt), _comparing(operator.ge)


__version__ = TorchVersion("2.13.0")

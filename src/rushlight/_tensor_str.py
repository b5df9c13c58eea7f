"""The parts of printing that subclasses of `Tensor` build their own text from."""

import contextlib
from collections.abc import Iterator
from typing import Any

from rushlight._api.printing import contents as _tensor_str
from rushlight._api.printing import options as PRINT_OPTS
from rushlight._api.printing import set_printoptions
from rushlight._api.printing import with_notes as _add_suffixes
from rushlight._core.tensor import Tensor

__all__ = ["PRINT_OPTS", "_add_suffixes", "_str", "_str_intern", "_tensor_str", "set_printoptions"]

_str = _str_intern = Tensor.__repr__


def get_printoptions() -> dict[str, Any]:
    """Return the current arguments of `set_printoptions`."""
    return dict(vars(PRINT_OPTS))


@contextlib.contextmanager
def printoptions(**options: Any) -> Iterator[None]:
    """Apply `set_printoptions` for a block."""
    before = get_printoptions()
    set_printoptions(**options)
    try:
        yield
    finally:
        set_printoptions(**before)

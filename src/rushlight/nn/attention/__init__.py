"""Choosing an attention backend. There is one implementation here, so every choice selects it."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Iterator, Sequence

from rushlight._core.submodules import lazy_submodules

__all__ = ["SDPBackend", "sdpa_kernel"]
__getattr__ = lazy_submodules(__name__)


class SDPBackend(enum.Enum):
    """PyTorch's implementations of `scaled_dot_product_attention`."""

    ERROR = -1
    MATH = 0
    FLASH_ATTENTION = 1
    EFFICIENT_ATTENTION = 2
    CUDNN_ATTENTION = 3
    OVERRIDEABLE = 4


@contextlib.contextmanager
def sdpa_kernel(
    backends: SDPBackend | Sequence[SDPBackend], set_priority: bool = False
) -> Iterator[None]:
    """Run a block with the given backends. They all compute the same function."""
    listed = backends if isinstance(backends, (list, tuple)) else [backends]
    if not all(isinstance(backend, SDPBackend) for backend in listed):
        raise AssertionError(f"expected an SDPBackend or a list of them, got {backends!r}")
    yield

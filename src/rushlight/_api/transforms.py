"""`torch.vmap`, which imports the transforms only when it is first used."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

__all__ = ["vmap"]


def vmap(
    func: Callable[..., Any],
    in_dims: Any = 0,
    out_dims: Any = 0,
    randomness: str = "error",
    *,
    chunk_size: int | None = None,
) -> Callable[..., Any]:
    """Return a function that runs `func` on a whole batch at once; see `torch.func.vmap`."""
    from rushlight._transforms.vmap import vmap

    return vmap(func, in_dims, out_dims, randomness, chunk_size=chunk_size)

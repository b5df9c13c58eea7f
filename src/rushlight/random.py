"""Seeding the default generator, and saving and restoring its state."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from rushlight._api.modes import manual_seed
from rushlight._api.settings import get_rng_state, initial_seed, seed, set_rng_state
from rushlight._core.generator import default_generator, default_states, restore

__all__ = [
    "default_generator", "fork_rng", "get_rng_state", "initial_seed", "manual_seed", "seed",
    "set_rng_state",
]  # fmt: skip


@contextlib.contextmanager
def fork_rng(
    devices: Any = None,
    enabled: bool = True,
    _caller: str = "fork_rng",
    _devices_kw: str = "devices",
    device_type: str | None = None,
) -> Iterator[None]:
    """Put the random stream back, after the block, to where it was before it."""
    state = default_states() if enabled else None
    try:
        yield
    finally:
        if state is not None:
            restore(state)

"""The GPU's random stream. It is reproducible, but is not PyTorch's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._core.generator import default_gpu_generator
from rushlight._core.tensor import Tensor

__all__ = [
    "default_generators", "get_rng_state", "get_rng_state_all", "initial_seed", "manual_seed",
    "manual_seed_all", "seed", "seed_all", "set_rng_state", "set_rng_state_all",
]  # fmt: skip

default_generators = (default_gpu_generator,)
initial_seed = default_gpu_generator.initial_seed


def manual_seed(seed: int) -> None:
    """Seed the GPU's stream."""
    default_gpu_generator.manual_seed(seed)


def seed() -> None:
    """Seed the GPU's stream from the system's randomness."""
    default_gpu_generator.seed()


manual_seed_all, seed_all = manual_seed, seed


def get_rng_state(device: Any = "cuda") -> Tensor:
    """Return the state of the GPU's stream."""
    return default_gpu_generator.get_state()


def set_rng_state(new_state: Tensor, device: Any = "cuda") -> None:
    """Restore what `get_rng_state` returned."""
    default_gpu_generator.set_state(new_state)


def get_rng_state_all() -> list[Tensor]:
    """Return a list of that one state."""
    return [get_rng_state()]


def set_rng_state_all(new_states: Sequence[Tensor]) -> None:
    """Restore what `get_rng_state_all` returned."""
    for state in new_states[:1]:
        set_rng_state(state)

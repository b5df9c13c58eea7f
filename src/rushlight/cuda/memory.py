"""The pool that CUDA tensors take their memory from."""

from __future__ import annotations

from typing import Any

from rushlight._core import gpu
from rushlight._core.state import settle_all
from rushlight.cuda._device import selected

__all__ = [
    "empty_cache", "max_memory_allocated", "max_memory_reserved", "mem_get_info",
    "memory_allocated", "memory_reserved", "memory_stats", "reset_max_memory_allocated",
    "reset_peak_memory_stats", "set_per_process_memory_fraction", "ipc_collect",
    "max_memory_cached", "memory_cached", "memory_summary", "reset_accumulated_memory_stats",
    "reset_max_memory_cached",
]  # fmt: skip


def _pool(device: Any) -> Any:
    selected(device)
    settle_all("a question about the GPU's memory")
    gpu.stream()
    return gpu.pool()


def memory_allocated(device: Any = None) -> int:
    """Return the bytes that tensors and compiled programs hold."""
    return _pool(device).used_bytes()


def memory_reserved(device: Any = None) -> int:
    """Return the bytes that the pool has taken from the driver."""
    return _pool(device).total_bytes()


def max_memory_allocated(device: Any = None) -> int:
    """Return the most that `memory_allocated` has been since the peaks were reset."""
    return max(memory_allocated(device), gpu.state.peak_bytes)


def max_memory_reserved(device: Any = None) -> int:
    """Return the most that `memory_reserved` has been at such a peak."""
    return max(memory_reserved(device), gpu.state.peak_reserved_bytes)


def reset_peak_memory_stats(device: Any = None) -> None:
    """Start the peaks again from what is held now."""
    gpu.state.peak_bytes = memory_allocated(device)
    gpu.state.peak_reserved_bytes = memory_reserved(device)


reset_max_memory_allocated = reset_max_memory_cached = reset_peak_memory_stats
memory_cached, max_memory_cached = memory_reserved, max_memory_reserved


def reset_accumulated_memory_stats(device: Any = None) -> None:
    """Do nothing: no figure accumulates."""
    selected(device)


def ipc_collect() -> None:
    """Do nothing: no GPU memory is shared with other processes."""


def memory_stats(device: Any = None) -> dict[str, int]:
    """Return the four figures above under PyTorch's names."""
    return {
        "allocated_bytes.all.current": memory_allocated(device),
        "allocated_bytes.all.peak": max_memory_allocated(device),
        "reserved_bytes.all.current": memory_reserved(device),
        "reserved_bytes.all.peak": max_memory_reserved(device),
    }


def memory_summary(device: Any = None, abbreviated: bool = False) -> str:
    """Return `memory_stats` as a table."""
    return "\n".join(f"{name:28}{count:>18,}" for name, count in memory_stats(device).items())


def empty_cache() -> None:
    """Give the blocks that nothing holds back to the driver."""
    if gpu.state.index is not None:
        _pool(None)
        gpu.release_unused()


def mem_get_info(device: Any = None) -> tuple[int, int]:
    """Return the GPU's free and total bytes."""
    _pool(device)
    return gpu.cuda().runtime.memGetInfo()


def set_per_process_memory_fraction(fraction: float, device: Any = None) -> None:
    """Limit the pool to a share of the GPU's memory."""
    if not 0 < fraction <= 1:
        raise ValueError(f"Invalid fraction value: {fraction}. Allowed range: 0~1")
    _pool(device).set_limit(fraction=fraction)

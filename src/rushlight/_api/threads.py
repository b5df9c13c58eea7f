"""The number of threads."""

from __future__ import annotations

import rushlight._capture.hot_plans  # noqa: F401  (gives eager mode its native tier)

__all__ = ["get_num_threads", "set_num_threads"]


def get_num_threads() -> int:
    """Return the number of threads that one operator or compiled program may use."""
    from rushlight._compiler.cpu import runtime

    return runtime.get_num_threads()


def set_num_threads(count: int) -> None:
    """Set the number of threads that one operator or compiled program may use."""
    import threadpoolctl

    from rushlight._compiler.cpu import runtime

    if not isinstance(count, int) or count < 1:
        raise RuntimeError(f"set_num_threads expects a positive integer, got {count!r}")
    runtime.set_num_threads(count)
    threadpoolctl.threadpool_limits(count, "blas")

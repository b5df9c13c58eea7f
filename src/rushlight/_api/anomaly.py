"""Anomaly mode: finds the forward call behind a backward step that fails or gives NaN."""

from __future__ import annotations

import functools
import traceback
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rushlight._core import engine
from rushlight._core.node import Node
from rushlight._core.state import local, settle_all
from rushlight._core.tensor import Tensor

__all__ = ["is_anomaly_check_nan_enabled", "is_anomaly_enabled", "set_anomaly_enabled"]

_OWN_FILES = (str(Path(__file__).parents[1]), "<rushlight")


def _remember_origin(node: Node) -> None:
    frames = [x for x in traceback.extract_stack() if not x.filename.startswith(_OWN_FILES)]
    node.metadata["traceback_"] = traceback.format_list(frames)


def _watch(check_nan: bool, node: Node, grad: Any, needs: Sequence[Any]) -> Sequence[Any]:
    try:
        results = node.apply(grad, needs)
        for at, (result, is_needed) in enumerate(zip(results, needs) if check_nan else ()):
            if is_needed and isinstance(result, Tensor) and _has_nan(result):
                raise RuntimeError(
                    f"Function '{node.name()}' returned nan values in its {at}th output."
                )
    except Exception:
        origin = "".join(node.metadata.get("traceback_", ["unknown: anomaly mode was off then"]))
        warnings.warn(
            f"Error detected in {node.name()}. Traceback of forward call that caused the error:\n"
            f"{origin}",
            stacklevel=2,
        )
        raise
    return results


def _has_nan(tensor: Tensor) -> bool:
    while not tensor._spec.plain and hasattr(tensor._array, "inner"):
        tensor = tensor._array.inner  # Under vmap, look at every example.
    with local.plain(grad_enabled=False):
        return not tensor.is_meta and bool(tensor.isnan().any())


def set_anomaly_enabled(enabled: bool, check_nan: bool = True) -> None:
    """Turn anomaly mode on or off. Forward calls are traced in this thread only."""
    settle_all("anomaly mode")
    engine.watcher = functools.partial(_watch, check_nan) if enabled else None
    others = [observer for observer in local.node_observers if observer is not _remember_origin]
    local.change(node_observers=(*others, *[_remember_origin] * bool(enabled)))


def is_anomaly_enabled() -> bool:
    """Return whether anomaly mode is on."""
    return engine.watcher is not None


def is_anomaly_check_nan_enabled() -> bool:
    """Return whether anomaly mode treats NaN in a gradient as an error."""
    return getattr(engine.watcher, "args", (True,))[0]

"""The named tuples that operators with several results return, under each operator's name."""

from typing import Any

from rushlight._core import plans, registry


def __getattr__(name: str) -> Any:
    for op in registry.packet("aten", name).values():
        results = plans.result_class(op)
        if isinstance(results, type) and results is not tuple:
            return results
    raise AttributeError(f"module 'torch.return_types' has no attribute {name!r}")

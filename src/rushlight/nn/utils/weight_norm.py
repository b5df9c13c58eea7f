"""Weight normalization as a hook. `parametrizations.weight_norm` is the newer form."""

from __future__ import annotations

from typing import Any

import rushlight
from rushlight._core.tensor import Tensor
from rushlight.nn.parameter import Parameter
from rushlight.nn.utils import _derived


class WeightNorm:
    """Computes a weight from its length `<name>_g` and its direction `<name>_v`."""

    def __init__(self, name: str, dim: int | None) -> None:
        self.name, self.dim = name, -1 if dim is None else dim

    def compute_weight(self, module: Any) -> Tensor:
        """Return the weight for the module's current parameters."""
        direction, length = (getattr(module, self.name + suffix) for suffix in ("_v", "_g"))
        return rushlight._weight_norm(direction, length, self.dim)

    def __call__(self, module: Any, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module))

    @staticmethod
    def apply(module: Any, name: str, dim: int | None) -> WeightNorm:
        """Install a hook on `module`, and return it."""
        hook = WeightNorm(name, dim)
        weight = _derived.weight_to_replace(module, WeightNorm, name).detach()
        length = rushlight.norm_except_dim(weight, 2, hook.dim)
        delattr(module, name)
        module.register_parameter(f"{name}_g", Parameter(length))
        module.register_parameter(f"{name}_v", Parameter(weight))
        hook(module, None)
        module.register_forward_pre_hook(hook)
        return hook

    def remove(self, module: Any) -> None:
        """Make the current weight an ordinary parameter."""
        _derived.restore(module, self.name, self.compute_weight(module), "_g", "_v")


def weight_norm(module: Any, name: str = "weight", dim: int | None = 0) -> Any:
    """Train a weight's direction apart from the length of each slice along `dim`."""
    WeightNorm.apply(module, name, dim)
    return module


def remove_weight_norm(module: Any, name: str = "weight") -> Any:
    """Undo `weight_norm`, keeping the current weight."""
    return _derived.remove_hook(module, WeightNorm, name)

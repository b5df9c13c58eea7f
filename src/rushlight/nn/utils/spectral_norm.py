"""Spectral normalization as a hook. `parametrizations.spectral_norm` is the newer form."""

from __future__ import annotations

from typing import Any

import rushlight
from rushlight._core.tensor import Tensor
from rushlight.nn import functional as F
from rushlight.nn.modules.conv import ConvTranspose1d, ConvTranspose2d, ConvTranspose3d
from rushlight.nn.utils import _derived


def output_dim(module: Any, dim: int | None) -> int:
    """Return `dim`, by default the dimension of the module's weight that counts its outputs."""
    is_transposed = isinstance(module, (ConvTranspose1d, ConvTranspose2d, ConvTranspose3d))
    return int(is_transposed) if dim is None else dim


def check_iterations(count: int) -> int:
    if count <= 0:
        raise ValueError(f"Expected n_power_iterations to be positive, but got {count}")
    return count


def as_matrix(weight: Tensor, dim: int) -> Tensor:
    return weight.movedim(dim, 0).reshape(weight.shape[dim], -1)


def random_directions(matrix: Tensor, eps: float) -> list[Tensor]:
    """Return first guesses of the left and right singular vectors."""
    return [F.normalize(matrix.new_empty(n).normal_(), dim=0, eps=eps) for n in matrix.shape]


def power_iteration(matrix: Tensor, source: Tensor, image: Tensor, count: int, eps: float) -> None:
    """Improve, in place, the unit vectors that `matrix` stretches most and maps that one to."""
    with rushlight.no_grad():
        for _ in range(count):
            image.copy_(F.normalize(matrix.mv(source), dim=0, eps=eps))
            source.copy_(F.normalize(matrix.mH.mv(image), dim=0, eps=eps))


def largest_singular_value(matrix: Tensor, u: Tensor, v: Tensor) -> Tensor:
    # Copies, since another call may update the vectors before this one's backward pass.
    return u.clone().vdot(matrix.mv(v.clone()))


class SpectralNorm:
    """Computes a weight as `<name>_orig` over an estimate of its largest singular value."""

    def __init__(
        self, name: str = "weight", n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12
    ) -> None:
        self.name, self.dim, self.eps = name, dim, eps
        self.n_power_iterations = check_iterations(n_power_iterations)

    def compute_weight(self, module: Any, do_power_iteration: bool) -> Tensor:
        """Return the normalized weight, first improving the estimate if asked to."""
        weight, u, v = (getattr(module, self.name + suffix) for suffix in ("_orig", "_u", "_v"))
        matrix = as_matrix(weight, self.dim)
        if do_power_iteration:
            power_iteration(matrix.mH, u, v, self.n_power_iterations, self.eps)
        return weight / largest_singular_value(matrix, u, v)

    def __call__(self, module: Any, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module, module.training))

    @staticmethod
    def apply(
        module: Any, name: str, n_power_iterations: int, dim: int, eps: float
    ) -> SpectralNorm:
        """Install a hook on `module`, and return it."""
        hook = SpectralNorm(name, n_power_iterations, dim, eps)
        weight = _derived.weight_to_replace(module, SpectralNorm, name)
        u, v = random_directions(as_matrix(weight, dim), eps)
        delattr(module, name)
        module.register_parameter(f"{name}_orig", weight)
        setattr(module, name, weight.detach())  # So that initialising it still has an effect.
        module.register_buffer(f"{name}_u", u)
        module.register_buffer(f"{name}_v", v)
        module.register_forward_pre_hook(hook)
        return hook

    def remove(self, module: Any) -> None:
        """Make the current weight an ordinary parameter."""
        _derived.restore(module, self.name, self.compute_weight(module, False), "_orig", "_u", "_v")


class SpectralNormStateDictHook:
    """Named by PyTorch's pickles of whole modules. It notes the layout of the saved state."""

    fn: SpectralNorm

    def __call__(self, module: Any, state_dict: Any, prefix: str, metadata: dict[str, Any]) -> None:
        metadata.setdefault("spectral_norm", {})[f"{self.fn.name}.version"] = 1


class SpectralNormLoadStateDictPreHook:
    """Named by PyTorch's pickles of whole modules. The one layout we read needs no conversion."""

    def __call__(self, *args: Any) -> None:
        return None


def spectral_norm(
    module: Any,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> Any:
    """Keep a weight's largest singular value at 1 (Miyato and others, 2018)."""
    SpectralNorm.apply(module, name, n_power_iterations, output_dim(module, dim), eps)
    return module


def remove_spectral_norm(module: Any, name: str = "weight") -> Any:
    """Undo `spectral_norm`, keeping the current weight."""
    return _derived.remove_hook(module, SpectralNorm, name)

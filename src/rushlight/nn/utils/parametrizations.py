"""Ready-made constraints on a weight."""

from __future__ import annotations

import functools
from typing import Any

import rushlight
from rushlight._core.tensor import Tensor
from rushlight.nn.modules.module import Module
from rushlight.nn.utils import parametrize
from rushlight.nn.utils.spectral_norm import (
    as_matrix,
    check_iterations,
    largest_singular_value,
    output_dim,
    power_iteration,
    random_directions,
)

__all__ = ["orthogonal", "spectral_norm", "weight_norm"]


def _tensor_of(module: Module, name: str) -> Tensor:
    weight = getattr(module, name, None)
    if not isinstance(weight, Tensor):
        raise ValueError(
            f"Module '{module._get_name()}' has no parameter or buffer with name '{name}'"
        )
    return weight


def _identity(size: int, like: Tensor) -> Tensor:
    return rushlight.eye(size, dtype=like.dtype, device=like.device)


def _orthonormalised(matrix: Tensor) -> Tensor:
    q, r = rushlight.linalg.qr(matrix)
    return q * r.diagonal(0, -2, -1).sgn().unsqueeze(-2)


class _Orthogonal(Module):
    """Maps a matrix's lower triangle to orthonormal columns, or for a wide one, to such rows.

    With a trivialization, that rotates `base`, which holds the value last assigned.
    """

    def __init__(
        self, weight: Tensor, orthogonal_map: str, *, use_trivialization: bool = True
    ) -> None:
        super().__init__()
        if weight.is_complex() and orthogonal_map == "householder":
            raise ValueError("The householder parametrization does not support complex tensors.")
        self.shape, self.orthogonal_map = weight.shape, orthogonal_map
        self.is_wide = weight.shape[-2] < weight.shape[-1]
        if use_trivialization:
            self.register_buffer("base", None)

    def _tall(self, matrix: Tensor) -> Tensor:
        return matrix.mT if self.is_wide else matrix

    def _from_reflectors(self, x: Tensor) -> Tensor:
        below = x.tril(-1)
        product = rushlight.linalg.householder_product(below, 2 / (1 + (below * below).sum(-2)))
        # The diagonal holds the columns' signs, and is not trained.
        return product * x.detach().diagonal(0, -2, -1).sign().unsqueeze(-2)

    def _from_generator(self, x: Tensor) -> Tensor:
        rows, columns = x.shape[-2:]
        square = rushlight.nn.functional.pad(x.tril(), (0, rows - columns))
        skew = square - square.mH
        if self.orthogonal_map == "matrix_exp":
            return skew.matrix_exp()[..., :columns]
        one = _identity(rows, x)
        return rushlight.linalg.solve(one - skew / 2, one + skew / 2)[..., :columns]

    def forward(self, X: Tensor) -> Tensor:
        build = (
            self._from_reflectors if self.orthogonal_map == "householder" else self._from_generator
        )
        q = build(self._tall(X))
        return self._tall(self.base @ q if hasattr(self, "base") else q)

    @rushlight.no_grad()
    def right_inverse(self, Q: Tensor) -> Tensor:
        if Q.shape != self.shape:
            raise ValueError(
                f"Expected a matrix or batch of matrices of shape {self.shape}, got {Q.shape}"
            )
        q = self._tall(Q)
        if hasattr(self, "base"):
            *batch, rows, columns = q.shape
            extra = rushlight.randn(*batch, rows, rows - columns, dtype=q.dtype, device=q.device)
            self.base = _orthonormalised(rushlight.cat([q, extra], -1))
            origin = rushlight.zeros_like(Q)
            origin.diagonal(0, -2, -1).fill_(-1)  # Every map takes this to the identity.
            return origin
        if self.orthogonal_map != "householder":
            raise NotImplementedError(
                "only a householder map can be assigned without a trivialization"
            )
        reflectors, scales = q.geqrf()
        # A scale of zero stands for no reflection, where `forward` always makes one.
        reflectors.diagonal(0, -2, -1).sign_().mul_(rushlight.where(scales == 0, -1, 1))
        return self._tall(reflectors)


def orthogonal(
    module: Any,
    name: str = "weight",
    orthogonal_map: str | None = None,
    *,
    use_trivialization: bool = True,
) -> Any:
    """Keep a matrix orthogonal or unitary, by the map "matrix_exp", "cayley" or "householder"."""
    weight = _tensor_of(module, name)
    if weight.ndim < 2:
        raise ValueError(f"Expected a matrix or batch of matrices, got {weight.ndim} dimensions")
    if orthogonal_map is None:
        is_square = weight.shape[-2] == weight.shape[-1]
        orthogonal_map = "matrix_exp" if is_square or weight.is_complex() else "householder"
    if orthogonal_map not in ("matrix_exp", "cayley", "householder"):
        raise ValueError(
            f"orthogonal_map has to be matrix_exp, cayley or householder, got {orthogonal_map!r}"
        )
    constraint = _Orthogonal(weight, orthogonal_map, use_trivialization=use_trivialization)
    return parametrize.register_parametrization(module, name, constraint, unsafe=True)


class _WeightNorm(Module):
    def __init__(self, dim: int | None = 0) -> None:
        super().__init__()
        self.dim = -1 if dim is None else dim

    def forward(self, weight_g: Tensor, weight_v: Tensor) -> Tensor:
        return rushlight._weight_norm(weight_v, weight_g, self.dim)

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return rushlight.norm_except_dim(weight, 2, self.dim), weight


def _rename_hook_keys(name: str, state_dict: dict[str, Any], prefix: str, *_: Any) -> None:
    """Accept the state of a module that was normalized by the hook `nn.utils.weight_norm`."""
    for at, suffix in enumerate("gv"):
        if (old := f"{prefix}{name}_{suffix}") in state_dict:
            state_dict[f"{prefix}parametrizations.{name}.original{at}"] = state_dict.pop(old)


def weight_norm(module: Any, name: str = "weight", dim: int | None = 0) -> Any:
    """Train a weight's direction apart from the length of each slice along `dim`."""
    parametrize.register_parametrization(module, name, _WeightNorm(dim), unsafe=True)
    module._register_load_state_dict_pre_hook(functools.partial(_rename_hook_keys, name))
    return module


class _SpectralNorm(Module):
    def __init__(
        self, weight: Tensor, n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12
    ) -> None:
        super().__init__()
        self.n_power_iterations, self.dim, self.eps = check_iterations(n_power_iterations), dim, eps
        if weight.ndim > 1:
            matrix = as_matrix(weight, dim)
            for name, vector in zip(("_u", "_v"), random_directions(matrix, eps)):
                self.register_buffer(name, vector)
            power_iteration(matrix, self._v, self._u, 15, eps)  # Good even if it is never trained.

    def forward(self, weight: Tensor) -> Tensor:
        if weight.ndim == 1:
            return rushlight.nn.functional.normalize(weight, dim=0, eps=self.eps)
        matrix = as_matrix(weight, self.dim)
        if self.training:
            power_iteration(matrix, self._v, self._u, self.n_power_iterations, self.eps)
        return weight / largest_singular_value(matrix, self._u, self._v)

    def right_inverse(self, value: Tensor) -> Tensor:
        return value


def spectral_norm(
    module: Any,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> Any:
    """Keep a weight's largest singular value at 1. Each use in training improves the estimate."""
    weight = _tensor_of(module, name)
    constraint = _SpectralNorm(weight, n_power_iterations, output_dim(module, dim), eps)
    return parametrize.register_parametrization(module, name, constraint)

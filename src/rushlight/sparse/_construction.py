"""Matrices from their diagonals, and the switch for the checks that constructors make."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._api.modes import Mode
from rushlight._api.sparse import sparse_coo_tensor
from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor


def spdiags(diagonals: Tensor, offsets: Tensor, shape: Sequence[int], layout: Any = None) -> Tensor:
    """Return a sparse matrix with `diagonals[i, j]` in column `j` of the diagonal `offsets[i]`."""
    diagonals, offsets = aten.atleast_2d(diagonals), aten.atleast_1d(offsets)
    if diagonals.ndim != 2 or offsets.shape != diagonals.shape[:1] or len(shape) != 2:
        raise RuntimeError(
            f"expected a row of diagonals for each offset, and the shape of a matrix; got "
            f"{list(diagonals.shape)}, {list(offsets.shape)} and {list(shape)}"
        )
    if offsets.dtype is not dtypes.int64 or len(offsets.unique()) != len(offsets):
        raise RuntimeError(f"offsets must be int64 and hold no duplicate values, got {offsets}")
    diagonals = diagonals[:, : shape[1]]
    rows = aten.arange(diagonals.shape[1], device=offsets.device) - offsets.unsqueeze(1)
    which, columns = ((rows >= 0) & (rows < shape[0])).nonzero().unbind(1)
    places = aten.stack([rows[which, columns], columns])
    return sparse_coo_tensor(places, diagonals[which, columns], shape).to_sparse(layout=layout)


class check_sparse_tensor_invariants(Mode):
    """Records whether constructors should check their indices. They always check the bounds."""

    _is_on = False

    def __init__(self, enable: bool = True) -> None:
        self.mode = enable

    @staticmethod
    def is_enabled() -> bool:
        """Return whether checks have been asked for."""
        return check_sparse_tensor_invariants._is_on

    @staticmethod
    def enable() -> None:
        """Ask for checks."""
        check_sparse_tensor_invariants._is_on = True

    @staticmethod
    def disable() -> None:
        """Stop asking for checks."""
        check_sparse_tensor_invariants._is_on = False

    def __enter__(self) -> None:
        self.prev, check_sparse_tensor_invariants._is_on = self.is_enabled(), self.mode

    def __exit__(self, *exception: object) -> None:
        check_sparse_tensor_invariants._is_on = self.prev

    def clone(self) -> Mode:
        return check_sparse_tensor_invariants(self.mode)

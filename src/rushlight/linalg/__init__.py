"""Linear algebra on batches of matrices, which lie in the last two dimensions."""

# ruff: noqa: F405
from typing import TYPE_CHECKING
from typing import Any as _Any

from rushlight._core.overloads import aten as _aten
from rushlight._ops.linalg.common import LinAlgError

__all__ = [
    "LinAlgError", "cholesky", "cholesky_ex", "cond", "cross", "det", "diagonal", "eig", "eigh",
    "eigvals", "eigvalsh", "householder_product", "inv", "inv_ex", "ldl_factor", "ldl_factor_ex",
    "ldl_solve", "lstsq", "lu", "lu_factor", "lu_factor_ex", "lu_solve", "matmul", "matrix_exp",
    "matrix_norm", "matrix_power", "matrix_rank", "multi_dot", "norm", "pinv", "qr", "slogdet",
    "solve", "solve_ex", "solve_triangular", "svd", "svdvals", "tensorinv", "tensorsolve", "vander",
    "vecdot", "vector_norm",
]  # fmt: skip


def __getattr__(name: str) -> _Any:
    if name not in __all__:
        raise AttributeError(f"module 'torch.linalg' has no attribute {name!r}")
    return globals().setdefault(name, getattr(_aten, f"linalg_{name}"))


def __dir__() -> list[str]:
    return __all__


if TYPE_CHECKING:
    from rushlight._stubs.linalg import *  # noqa: F403

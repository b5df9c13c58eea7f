"""Small top-level names and methods that libraries rely on, and programs seldom spell out."""

from __future__ import annotations

import builtins
import math
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from rushlight._api.construction import tensor
from rushlight._core import devices
from rushlight._core.tensor import Tensor, method

__all__ = [
    "_assert", "_assert_async", "_shape_as_tensor", "get_num_interop_threads", "has_lapack",
    "has_mkl", "has_openmp", "has_spectral", "is_warn_always_enabled", "legacy_contiguous_format",
    "set_num_interop_threads", "set_warn_always", "sym_sum",
]  # fmt: skip

has_lapack = has_spectral = True
has_mkl = has_openmp = False
legacy_contiguous_format = devices.contiguous_format
_preferences = {"interop_threads": 1, "warn_always": False}


def _assert(condition: Any, message: str) -> None:
    """Raise `AssertionError` unless `condition` holds. A symbolic trace keeps the check."""
    if not isinstance(condition, Tensor) and hasattr(condition, "__torch_function__"):
        return condition.__torch_function__(_assert, (type(condition),), (condition, message))
    if not condition:
        raise AssertionError(message)


_assert.has_effects = True  # type: ignore[attr-defined]


def _assert_async(input: Tensor, assert_msg: str = "Expected a nonzero value, got zero") -> None:
    """Raise `RuntimeError` unless a tensor's one element is nonzero."""
    if not input.is_meta and not input:
        raise RuntimeError(assert_msg)


def _shape_as_tensor(input: Tensor) -> Tensor:
    """Return a tensor's sizes as a tensor."""
    return tensor(input.shape, device="cpu").long()


def sym_sum(*args: Any) -> Any:
    """Return the sum of sizes, which may be symbolic."""
    return builtins.sum(args[0] if len(args) == 1 and isinstance(args[0], Sequence) else args)


def set_num_interop_threads(count: int) -> None:
    """Record how many threads may run forked work. `jit.fork` runs it on the caller's."""
    if not isinstance(count, int) or count < 1:
        raise RuntimeError(f"set_num_interop_threads expects a positive integer, got {count!r}")
    _preferences["interop_threads"] = count


def get_num_interop_threads() -> int:
    """Return what `set_num_interop_threads` was last given."""
    return _preferences["interop_threads"]


def set_warn_always(b: bool, /) -> None:
    """Record that warnings should repeat. Python's filters alone decide that here."""
    _preferences["warn_always"] = b


def is_warn_always_enabled() -> bool:
    """Return what `set_warn_always` was last given."""
    return bool(_preferences["warn_always"])


@method
def resize(self: Tensor, *sizes: int) -> Tensor:
    """The older name of `reshape`."""
    if math.prod(sizes) != self.numel():
        raise RuntimeError(f"requested resize to {sizes}, but there are {self.numel()} elements")
    return self.reshape(sizes)


@method
def resize_as(self: Tensor, tensor: Tensor) -> Tensor:
    """The older name of `reshape_as`."""
    return resize(self, *tensor.shape)


@method
def dequantize(self: Tensor) -> Tensor:
    """Return the values in float32. No tensor is quantized."""
    return self.float()


@method
def module_load(self: Tensor, other: Tensor, assign: bool = False) -> Tensor:
    """Return what takes this parameter's place when `other` is loaded into it."""
    return (other if assign else self.copy_(other)).detach()


@method
def record_stream(self: Tensor, stream: Any) -> None:
    """Refuse: there are no streams. With a GPU, `torch.cuda` replaces this."""
    raise NotImplementedError(f"record_stream needs a CUDA tensor, got one on {self.device}")


def _volatile(self: Tensor, value: bool = False) -> bool:
    warnings.warn("volatile was removed and is always False; use torch.no_grad()", stacklevel=2)
    return False


Tensor.volatile = property(_volatile, _volatile)  # type: ignore[attr-defined, arg-type]
Tensor.name = None  # type: ignore[attr-defined]
Tensor._cdata = property(id)  # type: ignore[attr-defined]


def _only_for_sparse(name: str) -> Any:
    def refuse(self: Tensor, *args: Any) -> NoReturn:
        raise RuntimeError(f"{name} expected a sparse tensor layout, but got {self.layout}")

    refuse.__name__ = name
    return refuse


for _name in [
    "_coalesced_",
    "_indices",
    "_nnz",
    "_values",
    "ccol_indices",
    "coalesce",
    "col_indices",
    "crow_indices",
    "indices",
    "is_coalesced",
    "row_indices",
    "values",
]:
    method(_only_for_sparse(_name))

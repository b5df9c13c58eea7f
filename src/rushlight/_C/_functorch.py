"""Questions about the tensors inside function transforms."""

from rushlight._core.tensor import Tensor
from rushlight._core.wrapped import Wrapped


def is_functorch_wrapped_tensor(tensor: Tensor) -> bool:
    """Return whether a tensor belongs to a transform such as `vmap` or `grad`."""
    return type(tensor._array) is Wrapped


def get_unwrapped(tensor: Tensor) -> Tensor:
    """Return what the innermost transform has wrapped."""
    if not is_functorch_wrapped_tensor(tensor):
        raise RuntimeError("No wrappers present: this tensor belongs to no transform")
    return tensor._array.inner


def is_batchedtensor(tensor: Tensor) -> bool:
    """Return whether a tensor stands for one example of `vmap`'s batch."""
    tensor._settle("is_batchedtensor()")
    return is_functorch_wrapped_tensor(tensor) and tensor._array.layer.name == "vmap"


def is_legacy_batchedtensor(tensor: Tensor) -> bool:
    """Return False: there is only one `vmap`."""
    return False

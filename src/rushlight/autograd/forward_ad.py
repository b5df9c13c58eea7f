"""Forward mode by dual tensors, which carry a tangent beside their value."""

from __future__ import annotations

from typing import NamedTuple

from rushlight._api.modes import Mode
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight._transforms.forward import DualLevel
from rushlight._transforms.layer import scopes

__all__ = [
    "UnpackedDualTensor", "dual_level", "enter_dual_level", "exit_dual_level", "make_dual",
    "unpack_dual",
]  # fmt: skip


class UnpackedDualTensor(NamedTuple):
    """A dual tensor's value, and its tangent if it has one."""

    primal: Tensor
    tangent: Tensor | None


def _current(level: int | None) -> DualLevel | None:
    if level not in (None, 0):
        raise RuntimeError(f"there is no forward AD level {level}: the only one is 0")
    return next((layer for layer in local.transforms if type(layer) is DualLevel), None)


def enter_dual_level() -> int:
    """Begin a level in which tensors can be dual, and return its number."""
    if _current(None) is not None:
        raise RuntimeError("Nested forward mode AD is not supported; nest `torch.func.jvp` instead")
    scopes.before_dual_level = DualLevel.on_top().enter()
    return 0


def exit_dual_level(*, level: int | None = None) -> None:
    """End the level. Its dual tensors lose their tangents."""
    layer = _current(level)
    if layer is None or layer is not local.transforms[-1]:
        raise RuntimeError("Trying to exit a forward AD level that was not the last one created")
    layer.exit(scopes.before_dual_level)


class dual_level(Mode):
    """The context in which dual tensors exist."""

    def __enter__(self) -> int:
        return enter_dual_level()

    def __exit__(self, *exception: object) -> None:
        exit_dual_level()


def make_dual(tensor: Tensor, tangent: Tensor, *, level: int | None = None) -> Tensor:
    """Return an alias of `tensor` that carries `tangent`."""
    layer = _current(level)
    if layer is None:
        raise RuntimeError("Trying to create a dual Tensor, but no level exists: use dual_level()")
    if layer is not local.transforms[-1]:
        raise RuntimeError("make_dual cannot be called inside a transform that dual_level encloses")
    return layer.make_dual(tensor, tangent)


def unpack_dual(tensor: Tensor, *, level: int | None = None) -> UnpackedDualTensor:
    """Return a tensor's value, and its tangent or None."""
    layer = _current(level)
    if layer is None or not layer.owns(tensor):
        return UnpackedDualTensor(tensor, None)
    return UnpackedDualTensor(layer.unwrap(tensor), layer.below(layer.tangent_of, tensor))

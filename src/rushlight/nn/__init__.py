"""Layers, losses and the tools to build models from them."""

import typing as _typing

from rushlight._core.submodules import lazy_submodules
from rushlight.nn import functional, init, utils
from rushlight.nn.modules import *  # noqa: F403
from rushlight.nn.parallel import DataParallel
from rushlight.nn.parameter import Buffer, Parameter, UninitializedBuffer, UninitializedParameter

__getattr__ = lazy_submodules(__name__)


def factory_kwargs(kwargs: dict[str, _typing.Any] | None) -> dict[str, _typing.Any]:
    """Merge `device`, `dtype` and `memory_format` with those under the key "factory_kwargs"."""
    direct = dict(kwargs or {})
    nested = dict(direct.pop("factory_kwargs", {}))
    if unexpected := direct.keys() - {"device", "dtype", "memory_format"}:
        raise TypeError(f"unexpected kwargs {unexpected}")
    if repeated := direct.keys() & nested.keys():
        raise TypeError(f"{repeated} specified twice, directly and in factory_kwargs")
    return nested | direct

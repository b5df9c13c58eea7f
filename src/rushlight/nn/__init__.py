"""Layers, losses and the tools to build models from them."""

from rushlight._core.submodules import lazy_submodules
from rushlight.nn import functional, init, utils
from rushlight.nn.modules import *  # noqa: F403
from rushlight.nn.parallel import DataParallel
from rushlight.nn.parameter import Buffer, Parameter, UninitializedBuffer, UninitializedParameter

__getattr__ = lazy_submodules(__name__)

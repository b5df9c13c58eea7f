"""Tools that work on modules, parameters and gradients."""

from rushlight._core.submodules import lazy_submodules
from rushlight.nn.utils.clip_grad import (
    clip_grad_norm,
    clip_grad_norm_,
    clip_grad_value_,
    clip_grads_with_norm_,
    get_total_norm,
)

__getattr__ = lazy_submodules(__name__)

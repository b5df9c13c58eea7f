"""Composable function transforms. They nest in any order."""

from rushlight._transforms.vmap import vmap
from rushlight.func._derivatives import grad, grad_and_value, jvp, linearize, vjp
from rushlight.func._jacobians import hessian, jacfwd, jacrev
from rushlight.func._state import (
    debug_unwrap,
    functional_call,
    functionalize,
    replace_all_batch_norm_modules_,
    stack_module_state,
)

__all__ = [
    "debug_unwrap", "functional_call", "functionalize", "grad", "grad_and_value", "hessian",
    "jacfwd", "jacrev", "jvp", "linearize", "replace_all_batch_norm_modules_",
    "stack_module_state", "vjp", "vmap",
]  # fmt: skip

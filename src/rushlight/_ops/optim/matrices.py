"""The update rules that use a parameter's rows and columns."""

from __future__ import annotations

import math
from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.optim.family import update_rule
from rushlight._ops.optim.rules import Values, running_mean


def _root_mean_square(tensor: Tensor) -> Tensor:
    return (tensor * tensor).mean().sqrt()


@update_rule(
    "adafactor",
    state="row_var? col_var? variance?",
    options="float beta2_decay, float? eps1, float eps2, float d, "
    "float weight_decay, bool maximize",
    samples=[(-0.8, None, 1e-3, 1.0, 0.1, False)],
    sample_shapes=[(3, 1), (1, 4), (3, 4)],
)
def adafactor(
    param: Tensor, grad: Tensor, rows: Any, columns: Any, variance: Any, step: Tensor, lr: Any,
    beta2_decay: float, eps1: float | None, eps2: float, d: float, weight_decay: float,
    maximize: bool,
) -> Values:  # fmt: skip
    """Take a step of Adafactor, whose second moment is an outer product if it has row sums."""
    grad, step = -grad if maximize else grad, step + 1
    floor = 2.0 ** (-52 if param.dtype is dtypes.float64 else -23) if eps1 is None else eps1
    squares, kept = grad * grad, 1 - step**beta2_decay
    if rows is None:
        estimate = variance = running_mean(variance, squares, kept)
    else:
        rows = running_mean(rows, squares.mean(-1, keepdim=True), kept)
        columns = running_mean(columns, squares.mean(-2, keepdim=True), kept)
        estimate = rows * columns / rows.mean(-2, keepdim=True).clamp(min=floor)
    change = grad / estimate.clamp(min=floor * floor).sqrt()
    size = _root_mean_square(param).clamp(min=eps2) * step.rsqrt().clamp(max=lr)
    size = size / (_root_mean_square(change) / d).clamp(min=1)
    return param * (1 - lr * weight_decay) - size * change, rows, columns, variance, step


def _orthogonalised(matrix: Tensor, a: float, b: float, c: float, eps: float, steps: int) -> Tensor:
    """Push the singular values towards 1, by Newton-Schulz iterations in bfloat16."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.t() if is_tall else matrix).to(dtypes.bfloat16)
    x = x / aten.linalg_vector_norm(x).clamp(min=eps)
    for _ in range(steps):
        gram = x @ x.t()
        x = x.addmm(gram.addmm(gram, gram, beta=b, alpha=c), x, beta=a)
    return (x.t() if is_tall else x).to(matrix.dtype)


@update_rule(
    "muon",
    state="momentum_buffer",
    counters="",
    options="float weight_decay, float momentum, bool nesterov, bool like_adamw, "
    "float a, float b, float c, float eps, int steps",
    samples=[(0.1, 0.95, True, False, 3.4445, -4.775, 2.0315, 1e-7, 2)],
    sample_dtype=dtypes.float32,  # Finite differences mean nothing after rounding to bfloat16.
)
def muon(
    param: Tensor, grad: Tensor, buffer: Tensor, lr: Any, weight_decay: float, momentum: float,
    nesterov: bool, like_adamw: bool, *iteration: Any,
) -> Values:  # fmt: skip
    """Take a step along the orthogonalised momentum, scaled for the matrix's shape."""
    buffer = running_mean(buffer, grad, momentum)
    change = _orthogonalised(grad.lerp(buffer, momentum) if nesterov else buffer, *iteration)
    rows, columns = param.shape
    scale = 0.2 * math.sqrt(max(rows, columns)) if like_adamw else math.sqrt(max(1, rows / columns))
    return param * (1 - lr * weight_decay) - lr * scale * change, buffer


@update_rule(
    "sparse_adam",
    state="exp_avg exp_avg_sq",
    options="float beta1, float beta2, float eps, bool maximize, bool every_row",
    samples=[(0.9, 0.999, 1e-8, False, False)],
)
def sparse_adam(
    param: Tensor, grad: Tensor, mean: Tensor, square: Tensor, step: Tensor, lr: Any,
    beta1: float, beta2: float, eps: float, maximize: bool, every_row: bool,
) -> Values:  # fmt: skip
    """Take a step of Adam in the rows that have a gradient, with `eps` before bias correction."""
    grad, step = -grad if maximize else grad, step + 1
    used = (grad != 0).any(tuple(range(1, grad.ndim)), keepdim=True) if grad.ndim > 1 else grad != 0
    used = used | every_row
    mean = running_mean(mean, grad, beta1).where(used, mean)
    square = running_mean(square, grad * grad, beta2).where(used, square)
    change = lr * (1 - beta2**step).sqrt() / (1 - beta1**step) * mean / (square.sqrt() + eps)
    return (param - change).where(used, param), mean, square, step

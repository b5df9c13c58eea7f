"""The update rule of each optimizer that treats every element alike."""

from __future__ import annotations

from typing import Any

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.optim.family import update_rule

Values = tuple[Tensor | None, ...]
_DECAY = "float weight_decay, bool maximize"
_ADAM = f"float beta1, float beta2, float eps, bool decoupled, {_DECAY}"
_ADAM_SAMPLES = [(0.9, 0.999, 1e-8, True, 0.1, False), (0.8, 0.9, 1e-3, False, 0.1, True)]


def _descent(param: Tensor, grad: Tensor, weight_decay: float, maximize: bool) -> Tensor:
    """Return the gradient of what is minimised, with the L2 penalty."""
    grad = -grad if maximize else grad
    return grad + weight_decay * param if weight_decay != 0 else grad


def _decayed(
    param: Tensor, grad: Tensor, lr: Any, decoupled: bool, weight_decay: float, maximize: bool
) -> tuple[Tensor, Tensor]:
    """Return the parameter and gradient, with weight decay applied to one of them."""
    if decoupled and weight_decay != 0:
        return param * (1 - lr * weight_decay), -grad if maximize else grad
    return param, _descent(param, grad, weight_decay, maximize)


def running_mean(average: Tensor, value: Tensor, beta: Any) -> Tensor:
    """Return an exponential moving average that keeps the fraction `beta` of itself."""
    return average + (1 - beta) * (value - average)


def _mean_square(average: Tensor, value: Tensor, beta: float) -> Tensor:
    return average * beta + (1 - beta) * value * value


@update_rule(
    "sgd",
    state="momentum_buffer?",
    counters="",
    options=f"float momentum, float dampening, bool nesterov, {_DECAY}",
    samples=[(0.9, 0.0, True, 0.1, False), (0.5, 0.2, False, 0.0, True)],
)
def sgd(
    param: Tensor, grad: Tensor, buffer: Tensor | None, lr: Any, momentum: float,
    dampening: float, nesterov: bool, *decay: Any,
) -> Values:  # fmt: skip
    """Take a step of gradient descent, with momentum if there is a buffer for it."""
    grad = _descent(param, grad, *decay)
    if buffer is not None:
        buffer = buffer * momentum + (grad if dampening == 0 else (1 - dampening) * grad)
        grad = grad + momentum * buffer if nesterov else buffer
    return param - lr * grad, buffer


@update_rule(
    "adam", state="exp_avg exp_avg_sq max_exp_avg_sq?", options=_ADAM, samples=_ADAM_SAMPLES
)
def adam(
    param: Tensor, grad: Tensor, mean: Tensor, square: Tensor, peak: Tensor | None, step: Tensor,
    lr: Any, beta1: float, beta2: float, eps: float, *decay: Any,
) -> Values:  # fmt: skip
    """Take a step of Adam; of AMSGrad if there is a tensor for the second moment's peak."""
    param, grad = _decayed(param, grad, lr, *decay)
    step = step + 1
    mean, square = running_mean(mean, grad, beta1), _mean_square(square, grad, beta2)
    peak = None if peak is None else aten.maximum(peak, square)
    spread = (square if peak is None else peak).sqrt() / (1 - beta2**step).sqrt() + eps
    return param - lr / (1 - beta1**step) * mean / spread, mean, square, peak, step


@update_rule(
    "nadam",
    state="exp_avg exp_avg_sq",
    counters="mu_product step",
    options=f"float momentum_decay, {_ADAM}",
    samples=[(0.004, *values) for values in _ADAM_SAMPLES],
)
def nadam(
    param: Tensor, grad: Tensor, mean: Tensor, square: Tensor, product: Tensor, step: Tensor,
    lr: Any, momentum_decay: float, beta1: float, beta2: float, eps: float, *decay: Any,
) -> Values:  # fmt: skip
    """Take a step of Adam with Nesterov momentum, which warms up on a schedule."""
    param, grad = _decayed(param, grad, lr, *decay)
    step = step + 1
    mu, next_mu = (beta1 * (1 - 0.5 * 0.96 ** (t * momentum_decay)) for t in (step, step + 1))
    product = product * mu
    mean, square = running_mean(mean, grad, beta1), _mean_square(square, grad, beta2)
    spread = (square / (1 - beta2**step)).sqrt() + eps
    ahead = lr * (1 - mu) / (1 - product) * grad + lr * next_mu / (1 - product * next_mu) * mean
    return param - ahead / spread, mean, square, product, step


@update_rule("radam", state="exp_avg exp_avg_sq", options=_ADAM, samples=_ADAM_SAMPLES)
def radam(
    param: Tensor, grad: Tensor, mean: Tensor, square: Tensor, step: Tensor, lr: Any,
    beta1: float, beta2: float, eps: float, *decay: Any,
) -> Values:  # fmt: skip
    """Take a step of rectified Adam, which ignores the second moment until it is reliable."""
    param, grad = _decayed(param, grad, lr, *decay)
    step = step + 1
    mean, square = running_mean(mean, grad, beta1), _mean_square(square, grad, beta2)
    correction, limit = 1 - beta2**step, 2 / (1 - beta2) - 1
    length = limit - 2 * step * beta2**step / correction
    variance = (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length)
    adaptive = (variance.abs() * correction).sqrt() / (square.sqrt() + eps)
    change = lr / (1 - beta1**step) * mean * aten.where(length > 5, adaptive, 1.0)
    return param - change, mean, square, step


@update_rule(
    "adamax",
    state="exp_avg exp_inf",
    options=f"float beta1, float beta2, float eps, {_DECAY}",
    samples=[(0.9, 0.999, 1e-8, 0.1, False)],
)
def adamax(
    param: Tensor, grad: Tensor, mean: Tensor, peak: Tensor, step: Tensor, lr: Any,
    beta1: float, beta2: float, eps: float, *decay: Any,
) -> Values:  # fmt: skip
    """Take a step of Adam under the infinity norm."""
    grad, step = _descent(param, grad, *decay), step + 1
    mean, peak = running_mean(mean, grad, beta1), aten.maximum(peak * beta2, grad.abs() + eps)
    return param - lr / (1 - beta1**step) * mean / peak, mean, peak, step


@update_rule(
    "adagrad",
    state="sum",
    options=f"float lr_decay, float eps, {_DECAY}",
    samples=[(0.1, 1e-10, 0.1, False)],
)
def adagrad(
    param: Tensor, grad: Tensor, total: Tensor, step: Tensor, lr: Any, lr_decay: float,
    eps: float, *decay: Any,
) -> Values:  # fmt: skip
    """Take a step scaled by the root of the sum of all squared gradients."""
    grad = _descent(param, grad, *decay)
    total = total + grad * grad
    return param - lr / (1 + step * lr_decay) * grad / (total.sqrt() + eps), total, step + 1


@update_rule(
    "adadelta",
    state="square_avg acc_delta",
    options=f"float rho, float eps, {_DECAY}",
    samples=[(0.9, 1e-6, 0.1, False)],
)
def adadelta(
    param: Tensor, grad: Tensor, square: Tensor, change_square: Tensor, step: Tensor, lr: Any,
    rho: float, eps: float, *decay: Any,
) -> Values:  # fmt: skip
    """Take a step scaled by the ratio of the recent sizes of steps and of gradients."""
    grad = _descent(param, grad, *decay)
    square = _mean_square(square, grad, rho)
    change = (change_square + eps).sqrt() / (square + eps).sqrt() * grad
    return param - lr * change, square, _mean_square(change_square, change, rho), step + 1


@update_rule(
    "rmsprop",
    state="square_avg momentum_buffer? grad_avg?",
    options=f"float alpha, float eps, float momentum, {_DECAY}",
    samples=[(0.5, 1e-8, 0.9, 0.1, False)],
)
def rmsprop(
    param: Tensor, grad: Tensor, square: Tensor, buffer: Tensor | None, mean: Tensor | None,
    step: Tensor, lr: Any, alpha: float, eps: float, momentum: float, *decay: Any,
) -> Values:  # fmt: skip
    """Take a step scaled by the recent size of the gradient, centred if there is a mean."""
    grad = _descent(param, grad, *decay)
    square = _mean_square(square, grad, alpha)
    mean = None if mean is None else running_mean(mean, grad, alpha)
    change = grad / ((square if mean is None else square - mean * mean).sqrt() + eps)
    if buffer is not None:
        change = buffer = buffer * momentum + change
    return param - lr * change, square, buffer, mean, step + 1


@update_rule(
    "rprop",
    state="prev step_size",
    options="float shrink, float grow, float smallest, float largest, bool maximize",
    samples=[(0.5, 1.2, 1e-6, 50.0, False)],
)
def rprop(
    param: Tensor, grad: Tensor, previous: Tensor, size: Tensor, step: Tensor, lr: Any,
    shrink: float, grow: float, smallest: float, largest: float, maximize: bool,
) -> Values:  # fmt: skip
    """Step by the gradient's sign, further while it stays the same. `lr` was the first size."""
    grad = -grad if maximize else grad
    agreement = grad * previous
    size = aten.where(agreement > 0, size * grow, aten.where(agreement < 0, size * shrink, size))
    size, grad = size.clamp(smallest, largest), aten.where(agreement < 0, 0.0, grad)
    return param - grad.sign() * size, grad, size, step + 1


@update_rule(
    "asgd",
    state="ax",
    counters="eta mu step",
    options=f"float lambd, float alpha, float t0, {_DECAY}",
    samples=[(1e-4, 0.75, 1.0, 0.1, False)],
)
def asgd(
    param: Tensor, grad: Tensor, average: Tensor, eta: Tensor, mu: Tensor, step: Tensor, lr: Any,
    lambd: float, alpha: float, t0: float, *decay: Any,
) -> Values:  # fmt: skip
    """Take a step of gradient descent, and average the parameter over the steps after `t0`."""
    grad, step = _descent(param, grad, *decay), step + 1
    param = param * (1 - lambd * eta) - eta * grad
    average = aten.where(mu == 1, param, average + (param - average) * mu)
    eta = lr / (1 + lambd * lr * step) ** alpha
    return param, average, eta, 1 / (step - t0).clamp(min=1), step

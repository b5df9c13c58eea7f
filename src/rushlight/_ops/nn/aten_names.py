"""ATen's names for the parts of layers, which libraries and decomposed programs call directly.

Each stands for an operator or a derivative that is declared elsewhere under another signature.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite
from rushlight._ops.linalg.distances import cdist
from rushlight._ops.nn import classification, convolution, distances, pooling
from rushlight._ops.nn.embedding import index_sample
from rushlight._ops.nn.layouts import laid_out_like
from rushlight._ops.nn.loss_family import MEAN, per_element
from rushlight._ops.nn.max_pooling import max_pool_backward, unpool
from rushlight._ops.nn.regression import huber_gradient
from rushlight._ops.nn.resampling import resample
from rushlight._ops.nn.windows import Ints

_GRADIENT = "Tensor grad_output, Tensor self"


def _calling(function: Callable[..., Any], doc: str | None = None) -> Callable[..., Any]:
    def call(*args: Any) -> Any:
        return function(*args)

    call.__doc__ = doc or function.__doc__
    return call


def _declare(schema: str, sample: Callable[[Any], Any], body: Callable[..., Any]) -> None:
    name, is_backward, _ = schema.partition("_backward(")
    doc = f"Return the gradient that `{name}` passes back." if is_backward else None
    composite(schema, variants="", samples=lambda make: [sample(make)])(_calling(body, doc))


def _check_gradient(grad_output: Tensor, self: Tensor, sizes: Ints) -> None:
    if grad_output.shape != (expected := (*self.shape[: -len(sizes)], *sizes)):
        raise RuntimeError(
            f"expected grad_output of size {list(expected)}, got {list(grad_output.shape)}"
        )


def _declare_pooling(rank: int) -> None:
    kind = f"int[{rank}]"
    window = f"{kind} kernel_size, {kind} stride, {kind} padding"

    def planes(make: Any) -> tuple[Tensor, Tensor]:
        return make(2, *[2] * rank), make(2, *[4] * rank)

    def by_indices(grad_output: Tensor, self: Tensor, *rest: Any) -> Tensor:
        indices, sizes = rest[-1], self.shape[-rank:]
        _check_gradient(grad_output, self, indices.shape[-rank:])
        aten._check_indices(indices, 0, math.prod(sizes), "Found an invalid max index: {}", False)
        return laid_out_like(unpool(grad_output, indices, sizes, True), self._spec)

    def of_average(grad_output: Tensor, self: Tensor, *rest: Any) -> Tensor:
        window, sizes = pooling.pooling_window(rank, *rest[:3]), self.shape[-rank:]
        _check_gradient(grad_output, self, window.positions(sizes, rest[3]))
        return pooling.average_backward(grad_output, sizes, *window[:3], *rest[4:])

    def of_adaptive_average(grad_output: Tensor, self: Tensor) -> Tensor:
        _check_gradient(grad_output, self, grad_output.shape[-rank:])
        return resample(grad_output, self.shape[-rank:], "area", False, None, True)

    def adaptive_average(self: Tensor, output_size: Ints) -> Tensor:
        """Return the means of windows that are sized to give `output_size`."""
        return getattr(aten, f"adaptive_avg_pool{rank}d")(self, output_size)

    for name, between, values in (
        (
            "max_pool{}d_with_indices",
            f"{window}, {kind} dilation, bool ceil_mode, ",
            (2, 2, 0, 1, False),
        ),
        ("adaptive_max_pool{}d", "", ()),
        ("fractional_max_pool{}d", f"{kind} kernel_size, {kind} output_size, ", (2, 2)),
    ):
        _declare(
            f"{name.format(rank)}_backward({_GRADIENT}, {between}Tensor indices) -> Tensor",
            lambda make, values=values: (
                *planes(make),
                *values,
                index_sample(make, 2, *[2] * rank),
            ),  # type: ignore[misc]
            by_indices,
        )
    _declare(
        f"avg_pool{rank}d_backward({_GRADIENT}, {window}, bool ceil_mode, bool count_include_pad,"
        " int? divisor_override) -> Tensor",
        lambda make: (*planes(make), 3, 2, 1, False, False, None),
        of_average,
    )
    name = f"_adaptive_avg_pool{rank}d"
    _declare(f"{name}_backward({_GRADIENT}) -> Tensor", planes, of_adaptive_average)
    _declare(
        f"{name}(Tensor self, SymInt[{rank}] output_size) -> Tensor",
        lambda make: (planes(make)[1], 3),
        adaptive_average,
    )


for _rank in (2, 3):
    _declare_pooling(_rank)


def _of_maximum(grad_output: Tensor, self: Tensor, *rest: Any) -> Tensor:
    window = pooling.pooling_window(2, *rest[:4])
    _check_gradient(grad_output, self, window.positions(self.shape[-2:], rest[4]))
    return max_pool_backward(grad_output, self, *window)


_declare(
    f"max_pool2d_backward({_GRADIENT}, int[2] kernel_size, int[2] stride=[], int[2] padding=0,"
    " int[2] dilation=1, bool ceil_mode=False) -> Tensor",
    lambda make: (make(2, 2, 2), make(2, 4, 4), 2),
    _of_maximum,
)


def _losses(*rest: Any) -> Callable[[Any], Any]:
    return lambda make: (make(), make(3, 4), make(3, 4), MEAN, *rest)


def _of_huber(grad: Tensor, self: Tensor, target: Tensor, reduction: int, delta: float) -> Tensor:
    return huber_gradient(grad, self, target, reduction, delta, 1.0).to(self.dtype)


def _of_smooth_l1(grad: Tensor, self: Tensor, target: Tensor, reduction: int, beta: float) -> Any:
    return _of_huber(grad / beta if beta else grad, self, target, reduction, beta)


def _of_soft_margin(grad: Tensor, self: Tensor, target: Tensor, reduction: int) -> Tensor:
    grad = per_element(grad, self.numel(), reduction) * -target
    return aten._log_sigmoid_gradient(grad, self * target)


_LOSS = f"{_GRADIENT}, Tensor target, int reduction"
_declare(f"huber_loss_backward({_LOSS}, float delta) -> Tensor", _losses(0.5), _of_huber)
_declare(f"smooth_l1_loss_backward({_LOSS}, float beta) -> Tensor", _losses(0.5), _of_smooth_l1)
_declare(f"soft_margin_loss_backward({_LOSS}) -> Tensor", _losses(), _of_soft_margin)

for _op, _name in (
    (classification.nll_loss_forward, "nll_loss2d_forward"),
    (classification.nll_loss_backward, "nll_loss2d_backward"),
    (distances.pdist, "_pdist_forward"),
    (cdist, "_cdist_forward"),
):
    _schema = _name + _op.text[_op.text.index("(") :]
    composite(_schema, variants="", autocast=_op.autocast, samples=_op.samples)(_calling(_op))


def _of_embedding(grad: Tensor, indices: Tensor, rows: int, *rest: Any) -> Tensor:
    aten._check_indices(indices, 0, rows, "index out of range in self: {}")
    result = aten.embedding_dense_backward(grad, indices, rows, *rest[:2])
    return result.to_sparse(1) if rest[2] else result


def _log_sigmoid_forward(self: Tensor) -> tuple[Tensor, Tensor]:
    """Return `log_sigmoid`, and the `exp(-|input|)` that PyTorch keeps for its gradient."""
    return aten.log_sigmoid(self), (-self.detach().abs()).exp()


_declare(
    "log_sigmoid_forward(Tensor self) -> (Tensor output, Tensor buffer)",
    lambda make: (make(3),),
    _log_sigmoid_forward,
)
_declare(
    f"log_sigmoid_backward({_GRADIENT}, Tensor buffer) -> Tensor",
    lambda make: (make(3), make(3), make(3)),
    lambda grad, self, buffer: aten._log_sigmoid_gradient(grad, self),
)
_declare(
    "infinitely_differentiable_gelu_backward(Tensor grad, Tensor self) -> Tensor",
    lambda make: (make(3), make(3)),
    lambda grad, self: aten.gelu_backward(grad, self),
)
_declare(
    f"rrelu_with_noise_backward({_GRADIENT}, Tensor noise, Scalar lower, Scalar upper,"
    " bool training, bool self_is_result) -> Tensor",
    lambda make: (make(3), make(3), make(3), 0.1, 0.3, False, False),
    lambda grad, self, noise, lower, upper, training, is_result: (
        grad * noise
        if training
        else aten.leaky_relu_backward(grad, self, (lower + upper) / 2, is_result)
    ),
)
_declare(
    "embedding_backward(Tensor grad, Tensor indices, SymInt num_weights, SymInt padding_idx,"
    " bool scale_grad_by_freq, bool sparse) -> Tensor",
    lambda make: (make(5, 4), index_sample(make, 5), 3, 1, False, False),
    _of_embedding,
)


def _convolution(*args: Any) -> Tensor:
    """Return `convolution`. The last four arguments choose among backends that only CUDA has."""
    return convolution.convolution(*args[:9])


_declare(
    f"_convolution(Tensor input, Tensor weight, Tensor? bias, {convolution.GEOMETRY},"
    " bool benchmark, bool deterministic, bool cudnn_enabled, bool allow_tf32) -> Tensor",
    lambda make: (make(1, 2, 5), make(3, 2, 2), None, [1], [0], [1], False, [0], 1, *[False] * 4),
    _convolution,
)

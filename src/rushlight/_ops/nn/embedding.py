"""Looking up rows of a table."""

from __future__ import annotations

from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.nn.precision import widened


def index_sample(make: Any, *shape: int) -> Tensor:
    """Return sample indices into a dimension of size 3."""
    return make(*shape, dtype=dtypes.int64, low=0, high=3)


def check_table(weight: Tensor, indices: Tensor, is_index_error: bool = True) -> None:
    """Refuse indices that do not name rows of `weight`."""
    if weight.ndim != 2:
        raise RuntimeError(f"'weight' must be 2-D, got shape {list(weight.shape)}")
    if indices.dtype not in (dtypes.int64, dtypes.int32):
        raise RuntimeError(f"Expected indices of scalar type Long or Int, got {indices.dtype}")
    message = f"index out of range in self: {{}} is not one of {weight.shape[0]} rows"
    aten._check_indices(indices, 0, weight.shape[0], message, is_index_error)


@fused(
    "embedding(Tensor weight, Tensor indices, SymInt padding_idx=-1, bool scale_grad_by_freq=False,"
    " bool sparse=False) -> Tensor",
    constant="indices",
    samples=lambda make: [(make(3, 4), index_sample(make, 2, 5)), (make(3, 2), index_sample(make))],
    tags="core",
)
def embedding(weight: Tensor, indices: Tensor, *_: Any) -> Tensor:
    """Return the rows of `weight` at `indices`. The gradient is dense, even with `sparse`."""
    check_table(weight, indices)
    return aten._take(weight, [indices.unsqueeze(-1)])


@fused(
    "embedding_dense_backward(Tensor grad_output, Tensor indices, SymInt num_weights,"
    " SymInt padding_idx, bool scale_grad_by_freq) -> Tensor",
    variants="",
    constant="indices",
    samples=lambda make: [
        (make(5, 4), index_sample(make, 5), 3, 1, flag) for flag in (False, True)
    ],
    tags="core",
)
def embedding_dense_backward(
    grad_output: Tensor, indices: Tensor, rows: int, padding_idx: int, scale_grad_by_freq: bool
) -> Tensor:
    """Return the gradient of `embedding`'s table."""
    grad = grad_output.to(dtypes.for_arithmetic(grad_output.dtype))
    column = indices.unsqueeze(-1)
    if padding_idx >= 0:
        grad = aten.where(column == padding_idx, 0, grad)
    if scale_grad_by_freq:
        uses = aten._put(grad.new_zeros(rows), [column], grad.new_ones(column.shape), "add")
        grad = grad / aten._take(uses, [column])
    table = aten._put(grad.new_zeros((rows, grad.shape[-1])), [column], grad, "add")
    return table.to(grad_output.dtype)


@embedding.derivative("weight")
def _embedding_gradient(
    grad: Tensor, indices: Tensor, weight_spec: Spec, padding_idx: int, scale_grad_by_freq: bool
) -> Tensor:
    rows = weight_spec.shape[0]
    return embedding_dense_backward.code.boxed(grad, indices, rows, padding_idx, scale_grad_by_freq)


@fused(
    "embedding_renorm_(Tensor(a!) self, Tensor indices, float max_norm, float norm_type)"
    " -> Tensor(a!)",
    variants="function",
    functional_variants="",
    samples=lambda make: [(make(3, 4), index_sample(make, 2, 2), 1.0, 2.0)],
)
def embedding_renorm_(self: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> Tensor:
    """Shrink the rows at `indices` whose norm is above `max_norm` to that norm."""
    rows = widened(embedding(self, indices))
    norms = aten.linalg_vector_norm(rows, norm_type, -1, True)
    rows = aten.where(norms > max_norm, rows * (max_norm / (norms + 1e-7)), rows)
    return aten._put_(self, [indices.unsqueeze(-1)], rows.to(self.dtype))


@embedding_renorm_.derivative("self")
def _refuse_gradient(grad: Tensor) -> Tensor:
    raise NotImplementedError("the derivative of embedding_renorm_ is not implemented")


@composite(
    "one_hot(Tensor self, int num_classes=-1) -> Tensor",
    variants="",
    samples=lambda make: [(index_sample(make, 2, 4), 3), (index_sample(make), 4)],
)
def one_hot(self: Tensor, num_classes: int) -> Tensor:
    """Add a last dimension that is 1 at each element's value and 0 elsewhere."""
    if self.dtype is not dtypes.int64:
        raise RuntimeError(f"only applicable to index tensor of type int64, got {self.dtype}")
    if num_classes <= 0 and not self.numel():
        raise RuntimeError("Can not infer total number of classes from empty tensor.")
    if num_classes == -1:
        num_classes = int(self.amax()) + 1
    return indicators.code.boxed(self, num_classes)


@fused(
    "_one_hot(Tensor self, int num_classes) -> Tensor",
    variants="",
    expands_for_modes=True,
    samples=one_hot.samples,
)
def indicators(self: Tensor, num_classes: int) -> Tensor:
    """Return `one_hot` for a number of classes that is known."""
    message = f"Class values must be non-negative and smaller than {num_classes}, got {{}}"
    aten._check_indices(self, 0, num_classes, message, False)
    return (self.unsqueeze(-1) == aten.arange(num_classes, device=self.device)).to(dtypes.int64)

"""Functions of sparse tensors in coordinate form. `torch.sparse_coo_tensor` makes them."""

import functools

from rushlight._api.sparse import sparse_coo_tensor
from rushlight._api.sparse_operations import addmm, log_softmax, softmax
from rushlight._api.sparse_operations import reducing_mm as mm
from rushlight._api.sparse_operations import total as sum
from rushlight._core import dtypes
from rushlight.sparse._construction import check_sparse_tensor_invariants, spdiags
from rushlight.sparse._products import sampled_addmm

__all__ = [
    "DoubleTensor", "FloatTensor", "LongTensor", "addmm", "log_softmax", "mm", "softmax", "sum",
    "check_sparse_tensor_invariants", "sampled_addmm", "spdiags",
]  # fmt: skip

# The older constructors, which take indices, values and a size.
FloatTensor, DoubleTensor, LongTensor = (
    functools.partial(sparse_coo_tensor, dtype=dtype)
    for dtype in (dtypes.float32, dtypes.float64, dtypes.int64)
)

"""Products and sums of sparse tensors in coordinate form. `torch.sparse_coo_tensor` makes them."""

from rushlight._api.sparse import addmm
from rushlight._api.sparse import sparse_coo_tensor as FloatTensor
from rushlight._api.sparse import spmm as mm
from rushlight._api.sparse import total as sum

__all__ = ["FloatTensor", "addmm", "mm", "sum"]

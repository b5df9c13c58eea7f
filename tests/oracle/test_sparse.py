"""Sparse tensors give PyTorch's values, layouts and gradients."""

import copy

import pytest
import torch

import rushlight

EXPRESSIONS = [
    "s", "s.coalesce().indices()", "s.coalesce().values()", "s.t()", "s.double()", "s.to('cpu')",
    "t.mm(s, d)", "s @ d[:, 0]", "t.spmm(s, d)", "t.sparse.mm(s, d)", "d @ s", "s + s", "s - s * 3",
    "t.addmm(d[:2], s, d, beta=2, alpha=3)", "t.ones(2, 3) + s", "s * d.T", "2 * s", "s / 4", "-s",
    "t.sparse.sum(s)", "t.sparse.sum(s, 0)", "s.sum()", "(d * (d > 2)).to_sparse().values()",
    "(d * (d > 3)).to_sparse(1).indices()", "t.sparse_coo_tensor([[0, 4]], [[1, 2], [3, 4]])",
    "copy.deepcopy(s.detach())", "t.tensor([s._nnz(), s.sparse_dim(), s.dense_dim()])",
]  # fmt: skip


def outcome(lib, expression):
    values = lib.tensor([1.0, 2.0, 4.0, 8.0], requires_grad=True)
    d = lib.arange(6.0).view(3, 2).requires_grad_()
    s = lib.sparse_coo_tensor([[1, 0, 1, 1], [2, 1, 0, 2]], values, (2, 3), check_invariants=True)
    result = eval(expression, {"t": lib, "s": s, "d": d, "copy": copy})
    dense, grads = result.to_dense(), []
    if dense.requires_grad:
        grads = lib.autograd.grad(dense.square().sum(), [values, d], materialize_grads=True)
    return (
        str(result.layout),
        str(result.dtype),
        dense.tolist(),
        [x.to_dense().tolist() for x in grads],
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_same_outcome(expression):
    assert outcome(rushlight, expression) == outcome(torch, expression)


@pytest.mark.parametrize(
    "expression", ["s.exp()", "s[0]", "s + 1", "s.numpy()", "s.mul_(2)", "s.view(6)"]
)
def test_the_rest_is_refused(expression):
    with pytest.raises(NotImplementedError, match="sparse"):
        outcome(rushlight, expression)

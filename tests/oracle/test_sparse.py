"""Sparse tensors give PyTorch's values, layouts and gradients."""

import copy

import numpy as np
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
    "t.sparse.mm(s, s.t())", "s * s", "s * t.eye(2, 3).to_sparse()", "s.relu()",
    "s.detach().sqrt()",
    "s.detach().pow(2)", "abs(-s.detach())", "t.tanh(s.detach())", "t.multiply(s, 3)", "s.T",
    "t.sparse.softmax(s.coalesce(), 1)", "t.sparse.log_softmax(s.coalesce(), 0)", "t.zeros_like(s)",
    "t.sparse.softmax(d.detach().to_sparse(1), 1)",
    "t.sparse.softmax(d.detach()[0].to_sparse(), 0)",
    "t.cat([s.detach(), s.detach()], 1)", "t.stack([s.detach(), s.detach()])",
    "d.T.sparse_mask(s.detach().coalesce())",
    "s.detach().index_select(1, t.tensor([2, 0, 2]))", "s.detach().sum(1, keepdim=True)",
    "t.bmm(t.stack([s.detach(), -s.detach()]), t.stack([d, d * 2]).detach())",
    "s.detach().clone().mul_(2)", "s.detach().clone().add_(t.eye(2, 3).to_sparse(), alpha=2)",
    "t.ones(2, 3).add_(s.detach())", "t.sparse_coo_tensor(size=(2, 3)) @ d", "s.detach().long()",
    "t.nn.functional.linear(s.detach(), d.T, d[0])", "s.detach().div(3, rounding_mode='floor')",
]  # fmt: skip


def outcome(lib, expression):
    values = lib.tensor([1.0, 2.0, 4.0, 8.0], requires_grad=True)
    d = lib.arange(6.0).view(3, 2).requires_grad_()
    s = lib.sparse_coo_tensor([[1, 0, 1, 1], [2, 1, 0, 2]], values, (2, 3), check_invariants=True)
    result = eval(expression, {"t": lib, "s": s, "d": d, "copy": copy})
    dense, grads = result.to_dense(), []
    if dense.requires_grad:
        grads = lib.autograd.grad(dense.square().sum(), [values, d], materialize_grads=True)
    numbers = [x.to_dense().detach().numpy() for x in (dense, *grads)]
    return (str(result.layout), str(result.dtype), len(numbers)), numbers


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_same_outcome(expression):
    (kind, numbers), (wanted_kind, wanted) = (outcome(x, expression) for x in (rushlight, torch))
    assert kind == wanted_kind
    for pair in zip(numbers, wanted):
        np.testing.assert_allclose(*pair, rtol=1e-5, atol=1e-6, strict=True)


@pytest.mark.parametrize(
    "expression",
    [
        "t.tensor([[0, 2.5], [1, 0]]).to_sparse()", "t.eye(30).to_sparse()",
        "t.eye(2).double().to_sparse().requires_grad_()", "t.zeros(2, 3).to_sparse()",
        "t.ones(2, 2, 2).int().to_sparse(1)", "t.eye(2).to_sparse().requires_grad_() * 2",
    ],
)  # fmt: skip
def test_same_text(expression):
    assert str(eval(expression, {"t": rushlight})) == str(eval(expression, {"t": torch}))


@pytest.mark.parametrize(("writer", "reader"), [(torch, rushlight), (rushlight, torch)])
def test_checkpoints_load_both_ways(writer, reader, tmp_path):
    writer.save({"graph": writer.eye(3).to_sparse()}, tmp_path / "graph.pt")
    assert reader.load(tmp_path / "graph.pt")["graph"].indices().tolist() == [[0, 1, 2]] * 2

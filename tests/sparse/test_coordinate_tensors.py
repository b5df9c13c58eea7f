"""Sparse tensors behave as their dense equivalents do, in the ways that graph networks use them."""

import copy
import pickle

import pytest
import torch
from torch.testing import assert_close


def repeated(**options):
    return torch.sparse_coo_tensor([[1, 0, 1], [2, 1, 2]], [1.0, -2.0, 4.0], (2, 3), **options)


def losses(densify, wrap):
    torch.manual_seed(0)
    edges, x, labels = torch.randint(30, (2, 90)), torch.randn(30, 5), torch.randint(3, (30,))
    strengths = torch.rand(90, requires_grad=True)
    first, second = torch.nn.Linear(5, 8), torch.nn.Linear(8, 3)
    optimizer = torch.optim.Adam([strengths, *first.parameters(), *second.parameters()], lr=0.05)

    @wrap
    def step():
        optimizer.zero_grad()
        graph = torch.sparse_coo_tensor(edges, strengths.sigmoid(), (30, 30))
        graph = graph.to_dense() if densify else graph
        scores = graph.t() @ second(torch.spmm(graph, first(x)).relu())
        loss = torch.nn.functional.cross_entropy(scores, labels)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return torch.stack([step() for _ in range(6)])


@pytest.mark.parametrize("wrap", [lambda step: step, torch.compile], ids=["eager", "compiled"])
def test_a_graph_network_learns_as_a_dense_one(wrap):
    assert_close(losses(False, wrap), losses(True, lambda step: step))


def test_a_product_is_native_and_does_not_flush():
    graph, x = repeated(), torch.ones(3, 2)
    (flush,) = torch.explain(lambda: (graph @ (x * 2)).relu())().flushes
    assert flush.program and not flush.not_lowered


def test_the_gradient_of_a_repeated_place_counts_once():
    graph, x = repeated(requires_grad=True), torch.tensor([[1.0], [2.0], [3.0]])
    torch.sparse.mm(graph, x).sum().backward()
    assert graph.grad.to_dense().tolist() == [[0, 2, 0], [0, 0, 3]]
    with torch.no_grad():
        graph -= graph.grad
    assert graph.is_leaf and graph.requires_grad
    assert graph.to_dense().tolist() == [[0, -4, 0], [0, 0, 2]]


def test_modules_hold_sparse_buffers_and_parameters():
    module = torch.nn.Module()
    module.register_buffer("graph", repeated())
    module.weight = torch.nn.Parameter(repeated().coalesce())
    other = copy.deepcopy(module)
    other.weight.sum().backward()
    other.double()
    assert other.weight.dtype is other.graph.dtype is other.weight.grad.dtype is torch.float64
    other.zero_grad()
    other.graph.zero_()
    other.load_state_dict(pickle.loads(pickle.dumps(module.state_dict())))
    assert other.weight.grad is None and module.weight.grad is None
    assert_close(other.graph.to_dense().float(), repeated().to_dense())


def test_a_transpose_is_a_copy():
    graph = repeated()
    graph.T.mul_(2)
    assert_close(graph.to_dense(), repeated().to_dense())


def test_a_huge_graph_is_never_made_dense():
    graph = torch.sparse_coo_tensor([[0, 10**8], [10**8, 0]], [2.0, 3.0], (10**9, 10**9))
    total = torch.sparse.sum(torch.sparse.softmax(graph @ graph + graph * graph, 1))
    assert total.item() == pytest.approx(2)


@pytest.mark.parametrize(
    "expression",
    [
        "s.exp()",
        "s[0]",
        "s + 1",
        "1 / s",
        "s / s",
        "s.numpy()",
        "s.view(6)",
        "s.unsqueeze(0).to_sparse_csr()",
    ],
)
def test_the_rest_is_refused(expression):
    with pytest.raises(NotImplementedError, match="sparse"):
        eval(expression, {"s": repeated()})


@pytest.mark.parametrize(
    ("indices", "size"), [([[2]], (2,)), ([[-1]], (2,)), ([0], (2,)), ([[0]], (2, 2))]
)
def test_bad_coordinates_are_refused(indices, size):
    with pytest.raises(RuntimeError, match="out of bounds|nnz|does not fit"):
        torch.sparse_coo_tensor(indices, [1.0], size)

"""Compressed matrices, sparse gradients and Sobol points, beside PyTorch."""

import io

import numpy as np
import pytest
import torch

import rushlight

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")


def agree(program):
    for ours, theirs in zip(program(rushlight), program(torch), strict=True):
        assert (str(ours.layout), str(ours.dtype)) == (str(theirs.layout), str(theirs.dtype))
        values = (x.detach().to_dense().numpy() for x in (ours, theirs))
        np.testing.assert_allclose(*values, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("bags", [False, True])
@pytest.mark.parametrize("padding", [None, 2])
@pytest.mark.parametrize(
    ("name", "options"),
    [("SGD", {}), ("SGD", {"momentum": 0.9}), ("Adagrad", {"lr_decay": 0.1}), ("SparseAdam", {})],
)
def test_training_a_sparse_table(name, options, padding, bags):
    def program(t):
        t.manual_seed(0)
        table = (t.nn.EmbeddingBag if bags else t.nn.Embedding)(
            9, 3, padding_idx=padding, sparse=True
        )
        optimizer = getattr(t.optim, name)(table.parameters(), 0.1, **options)
        for step in range(5):
            optimizer.zero_grad(set_to_none=step % 2)
            for _ in range(2):
                # The second half is looked up and has a gradient of zero, which still counts.
                table(t.randint(9, (4, 2)))[:2].sin().sum().backward()
            optimizer.step()
        return table.weight, table.weight.grad

    agree(program)


def test_a_table_that_is_also_a_layer_gets_a_dense_gradient():
    def program(t):
        weight = t.arange(8.0).view(4, 2).requires_grad_()
        rows = t.nn.functional.embedding(t.tensor([1, 1, 3]), weight, sparse=True)
        (
            (rows @ weight.t()).sum()
            + t.nn.functional.embedding(t.tensor(0), weight, sparse=True).sum()
        ).backward()
        return [weight.grad]

    agree(program)


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_compressed_matrices(layout):
    def program(t):
        t.manual_seed(0)
        dense, x = t.randn(4, 5).relu(), t.randn(5, 2, requires_grad=True)
        matrix = getattr(dense, f"to_sparse_{layout}")()
        names = (
            ("crow_indices", "col_indices") if layout == "csr" else ("ccol_indices", "row_indices")
        )
        parts = [getattr(matrix, name)() for name in (*names, "values")]
        rebuilt = getattr(t, f"sparse_{layout}_tensor")(*parts, (4, 5))
        (product := t.sparse.mm(rebuilt, x)).square().sum().backward()
        t.save(matrix, file := io.BytesIO())
        others = matrix.t(), matrix * 2, matrix.sin(), matrix.to_sparse_coo(), matrix.double()
        loaded = t.load(io.BytesIO(file.getvalue()))
        return *parts, product, x.grad, matrix @ x, loaded, matrix.clone().neg_(), *others

    agree(program)


@pytest.mark.parametrize("reduce", ["sum", "mean", "amax", "amin"])
def test_a_product_that_reduces(reduce):
    def program(t):
        t.manual_seed(0)
        return [t.sparse.mm(t.randn(9, 3).relu().to_sparse_csr(), t.randn(3, 2), reduce)]

    agree(program)


def test_a_compressed_matrix_prints_alike():
    assert repr(rushlight.eye(2).to_sparse_csr()) == repr(torch.eye(2).to_sparse_csr())


@pytest.mark.parametrize(("scramble", "seed"), [(False, None), (True, None), (True, 3)])
def test_sobol_points(scramble, seed):
    def program(t):
        t.manual_seed(0)
        engine = t.quasirandom.SobolEngine(40, scramble, seed)
        draws = engine.draw_base2(2), engine.fast_forward(9).draw(70, dtype=t.float64)
        return *draws, engine.reset().draw(1), t.rand(1)

    agree(program)

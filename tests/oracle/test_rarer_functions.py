"""Functions that PyTorch's own table of samples lacks, against PyTorch."""

import numpy as np
import pytest
import torch

import rushlight


def assert_same(call, *shapes, differentiable=True, tolerance=1e-5):
    """Compare the results of `call(library, *tensors)`, and the gradients of the first."""
    rng, outcomes = np.random.default_rng(0), []
    arrays = [rng.normal(size=shape).astype("float32") for shape in shapes]
    for lib in (rushlight, torch):
        inputs = [lib.tensor(array, requires_grad=differentiable) for array in arrays]
        results = call(lib, *inputs)
        results = list(results) if isinstance(results, tuple) else [results]
        if differentiable:
            seed = lib.arange(results[0].numel()).view(results[0].shape).remainder(7)
            results += lib.autograd.grad(results[0], inputs, seed.to(results[0].dtype))
        outcomes.append([result.detach().numpy() for result in results])
    for ours, theirs in zip(*outcomes, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance, strict=True)


@pytest.mark.parametrize("dtype", ["float", "half"])
@pytest.mark.parametrize("as_tensors", [False, True])
def test_fake_quantize_per_tensor(dtype, as_tensors):
    def call(lib, x):
        edges = lib.tensor([np.nan, np.inf, -np.inf, *np.arange(-1.05, 1, 0.1)]).float()
        parameters = (lib.tensor(0.1), lib.tensor(2).int()) if as_tensors else (0.1, 2)
        x = getattr(lib.cat([x, edges]), dtype)()
        return lib.fake_quantize_per_tensor_affine(x, *parameters, -8, 7)

    assert_same(call, 500, tolerance=0)


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("dtype", ["int", "float"])
def test_fake_quantize_per_channel(axis, dtype):
    def call(lib, x):
        zero_point = getattr(lib.tensor([0, 3.5, 9]), dtype)()
        scale = lib.tensor([0.1, 0.03, 0.5])
        return lib.fake_quantize_per_channel_affine(x, scale, zero_point, axis, 0, 15)

    assert_same(call, (3, 3, 3), tolerance=0)


@pytest.mark.parametrize(
    "shapes",
    [((12, 8), (3, 8, 4)), ((3, 4, 8), (8, 12)), ((4, 12), (12, 8)), ((3, 4, 8), (3, 8, 4))],
)
def test_grouped_mm(shapes):
    def call(lib, a, b):
        offs = lib.tensor([4, 4, 12]).int() if min(a.ndim, b.ndim) == 2 else None
        return lib.nn.functional.grouped_mm(a, b, offs=offs)

    assert_same(call, *shapes)


@pytest.mark.parametrize("mode", [0, 1, 2])
@pytest.mark.parametrize("padding", [None, 2])
@pytest.mark.parametrize("last", [False, True])
def test_embedding_bag(mode, padding, last):
    def call(lib, weight):
        indices, offsets = lib.tensor([1, 2, 4, 0, 3]), lib.tensor([0, 2, 2, 5][: 3 + last])
        results = lib.embedding_bag(
            weight, indices, offsets, False, mode, False, None, last, padding
        )
        # What else PyTorch's kernel works out depends on the path that it takes.
        return results if mode == 2 and not last else results[0]

    assert_same(call, (5, 3))


@pytest.mark.parametrize("name", ["smm", "hspmm"])
def test_products_with_sparse_results(name):
    def call(lib, values, dense):
        matrix = lib.sparse_coo_tensor([[3, 0, 3], [1, 2, 0]], values, (4, 3))
        product = getattr(lib, name)(matrix, dense).coalesce()
        return product.indices(), product.values()

    assert_same(call, 3, (3, 2), differentiable=False)


def test_sampled_addmm():
    def call(lib, a, b):
        pattern = lib.tensor([[0.0, 2, 0], [3, 0, 4]]).to_sparse_csr()
        return lib.sparse.sampled_addmm(pattern, a, b, beta=0.5, alpha=2).to_dense()

    assert_same(call, (2, 4), (4, 3))


@pytest.mark.parametrize("shape", [(3, 6), (6, 3), (4, 4)])
@pytest.mark.parametrize("layout", ["sparse_coo", "sparse_csr"])
def test_spdiags(shape, layout):
    def call(lib, diagonals):
        matrix = lib.sparse.spdiags(diagonals, lib.tensor([2, 0, -1]), shape, getattr(lib, layout))
        assert matrix.layout == getattr(lib, layout)
        return matrix.to_dense()

    # PyTorch writes outside the matrix if the diagonals are wider than it.
    assert_same(call, (3, min(4, shape[1])), differentiable=False)


def test_a_substitute_calls_the_original():
    def call(lib, x):
        def original(x):
            return x * 2

        return lib.compiler.substitute_in_graph(original)(lambda x: x * 3)(x)

    assert_same(call, 3)

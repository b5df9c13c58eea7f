"""Factorisations reproduce their input, have the right derivatives, and report failures."""

import math

import pytest
import torch
from torch import linalg
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

each_dtype = pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def product(*factors):
    return factors[0] if len(factors) == 1 else factors[0] @ product(*factors[1:])


def from_svd(A):
    U, S, Vh = linalg.svd(A, full_matrices=False)
    return U * S.unsqueeze(-2) @ Vh


def from_reflectors(A):
    packed, tau = torch.geqrf(A)
    return torch.ormqr(packed, tau, packed.triu())


@each_dtype
@pytest.mark.parametrize("shape", [(4, 4), (2, 5, 3), (2, 3, 5), (0, 3, 3), (3, 0), (0, 0)])
@pytest.mark.parametrize(
    "rebuild",
    [
        from_svd,
        from_reflectors,
        lambda A: product(*linalg.qr(A)),
        lambda A: product(*linalg.qr(A, "complete")),
        lambda A: product(*linalg.lu(A)),
        lambda A: A @ linalg.pinv(A) @ A,
        lambda A: A @ linalg.lstsq(A, A).solution,
    ],
)
def test_factors_multiply_back(rebuild, shape, dtype):
    A = torch.randn(shape, dtype=dtype)
    assert_close(rebuild(A), A)


@each_dtype
@pytest.mark.parametrize(("batch", "sides"), [((), ()), ((), (3,)), ((2, 1), (3,))])
@pytest.mark.parametrize("size", [1, 5, 40])
@pytest.mark.parametrize(
    "solve",
    [
        linalg.solve,
        lambda A, B: linalg.inv(A) @ B,
        lambda A, B: linalg.lu_solve(*linalg.lu_factor(A), B),
        lambda A, B: linalg.lu_solve(*linalg.lu_factor(A), B.mH, left=False, adjoint=True).mH,
        lambda A, B: linalg.ldl_solve(*linalg.ldl_factor(A, hermitian=True), B, hermitian=True),
        lambda A, B: torch.cholesky_solve(B, linalg.cholesky(A)),
        lambda A, B: torch.cholesky_inverse(linalg.cholesky(A, upper=True), upper=True) @ B,
    ],
)
def test_solvers_solve(solve, size, batch, sides, dtype):
    root = torch.randn(*batch, size, size, dtype=dtype)
    A, B = root @ root.mH + torch.eye(size), torch.randn(*sides, size, 2, dtype=dtype)
    assert_close(*torch.broadcast_tensors(A @ solve(A, B), B))


def phase_free_svd(A):
    U, S, Vh = linalg.svd(A, full_matrices=False)
    return U.abs(), S, Vh.abs(), U @ Vh


def phase_free(decomposition):
    values, vectors = decomposition
    return values, vectors.abs()


# Results that depend on a free choice are reduced to ones that do not.
DIFFERENTIABLE = {
    "svd tall": (phase_free_svd, (4, 2)),
    "svd wide": (phase_free_svd, (2, 3)),
    "eigh": (lambda A: phase_free(linalg.eigh(A + A.mH)), (3, 3)),
    "eig": (lambda A: phase_free(linalg.eig(A + torch.diag(torch.arange(3.0) * 5))), (3, 3)),
    "lstsq": (lambda A: linalg.lstsq(A[:, :2], A[:, 2:], driver="gels")[:2], (4, 3)),
    "low rank pinv": (lambda A: linalg.pinv(A @ A.mT, rtol=1e-9), (3, 1)),
}


@each_dtype
@pytest.mark.parametrize(("function", "shape"), DIFFERENTIABLE.values(), ids=list(DIFFERENTIABLE))
def test_derivatives_match_differences(function, shape, dtype):
    A = torch.randn(shape, dtype=dtype, requires_grad=True)
    assert gradcheck(function, A, fast_mode=True)
    assert gradgradcheck(function, A, fast_mode=True)


@pytest.mark.parametrize("vectors", [lambda A: linalg.svd(A).U, lambda A: linalg.eig(A)[1]])
def test_a_loss_on_the_phase_is_refused(vectors):
    A = torch.randn(3, 3, dtype=torch.complex128, requires_grad=True)
    with pytest.raises(RuntimeError, match="ill-defined"):
        vectors(A).imag.sum().backward()


def test_a_singular_determinant_has_its_cofactors_as_gradient():
    A = torch.tensor([[1.0, 2.0], [3.0, 6.0]], requires_grad=True)
    linalg.det(A).backward()
    assert_close(A.grad, torch.tensor([[6.0, -3.0], [-2.0, 1.0]]))


@pytest.mark.parametrize(
    ("checked", "unchecked"),
    [
        (linalg.inv, linalg.inv_ex),
        (linalg.cholesky, linalg.cholesky_ex),
        (linalg.lu_factor, linalg.lu_factor_ex),
        (lambda A: linalg.solve(A, A), lambda A: linalg.solve_ex(A, A)),
    ],
)
def test_a_failure_names_its_matrix_and_spares_the_others(checked, unchecked):
    batch = torch.tensor([[1.0, 1.0, 1.0], [1.0, 0.0, 1.0]]).diag_embed()
    with pytest.raises(linalg.LinAlgError, match=r"Batch element 1.* 2 "):
        checked(batch)
    result = unchecked(batch)
    assert result.info.tolist() == [0, 2]
    assert_close(result[0][0], torch.eye(3))


@pytest.mark.parametrize("function", [linalg.svd, linalg.svdvals, linalg.eig, linalg.cholesky])
def test_nan_is_an_error(function):
    with pytest.raises(linalg.LinAlgError):
        function(torch.full((3, 3), math.nan))


@pytest.mark.parametrize("solve", [linalg.lu_solve, linalg.ldl_solve])
@pytest.mark.parametrize("pivots", [[0, 2], [1, 3], [-1, 2], [1, -2]])
def test_pivots_out_of_range_are_refused(solve, pivots):
    with pytest.raises(RuntimeError, match="pivots"):
        solve(torch.eye(2), torch.tensor(pivots, dtype=torch.int32), torch.ones(2, 1))


@pytest.mark.parametrize("function", [linalg.svdvals, linalg.pinv, linalg.eigvals, linalg.cholesky])
def test_compiled_code_can_catch_a_failure(function):
    @torch.compile
    def total_or_zero(A):
        try:
            return function(A / 2).abs().sum()
        except linalg.LinAlgError:
            return torch.zeros(())

    totals = [total_or_zero(torch.eye(2) * scale).item() for scale in (2, 2, 2, math.nan, 2)]
    assert totals == [2, 2, 2, 0, 2]


def test_the_exponential_of_a_generator_is_a_rotation():
    angles = torch.tensor([0.0, 1e-9, 0.3, 40.0], dtype=torch.float64)
    rotations = linalg.matrix_exp(angles.view(-1, 1, 1) * torch.tensor([[0, -1], [1, 0]]))
    assert_close(
        rotations[:, :, 0], torch.stack([angles.cos(), angles.sin()], 1), atol=0, rtol=1e-12
    )


@pytest.mark.parametrize("shape", [(20, 8), (8, 20)])
def test_low_rank_svd_recovers_a_low_rank_matrix(shape):
    A = torch.randn(shape[0], 3, dtype=torch.float64) @ torch.randn(
        3, shape[1], dtype=torch.float64
    )
    U, S, V = torch.svd_lowrank(A, q=3)
    assert_close(U * S @ V.mT, A)
    assert_close(torch.pca_lowrank(A, q=3)[1], linalg.svdvals(A - A.mean(0))[:3])


@pytest.mark.parametrize("largest", [True, False])
def test_extreme_generalised_eigenpairs(largest):
    A, B = (x @ x.mT + torch.eye(6) for x in torch.randn(2, 6, 6, dtype=torch.float64))
    values, vectors = torch.lobpcg(A, 2, B, largest=largest)
    assert_close(A @ vectors, B @ vectors * values)
    assert_close(values, linalg.eigvals(linalg.solve(B, A)).real.topk(2, largest=largest).values)


def test_coinciding_points_have_a_finite_gradient():
    points = torch.randn(30, 2, dtype=torch.float64, requires_grad=True)
    gradients = [
        torch.autograd.grad(torch.cdist(points, points, compute_mode=mode).sum(), points)[0]
        for mode in ("use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist")
    ]
    assert_close(*gradients, atol=1e-6, rtol=1e-6)

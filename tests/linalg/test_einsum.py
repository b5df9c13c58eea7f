"""`einsum` against NumPy's."""

import numpy as np
import pytest
import torch

EQUATIONS = {
    "ij,jk": [(2, 3), (3, 4)],
    "ji": [(2, 3)],
    "ii": [(3, 3)],
    "iji->j": [(3, 2, 3)],
    "i,i": [(3,), (3,)],
    "bi,bi->b": [(2, 3), (2, 3)],
    "i, j -> j i": [(2,), (3,)],
    ",ij->i": [(), (2, 3)],
    "bhqd,bhkd->bqhk": [(2, 3, 4, 5), (2, 3, 6, 5)],
    "...ij,...jk->...ik": [(2, 1, 3, 4), (5, 4, 2)],
    "a...b,b->...a": [(2, 3, 4, 5), (1,)],
    "aB,Bc,cd,d->a": [(2, 3), (3, 4), (4, 5), (5,)],
    "ab,bc,cd,de,ef,fa,g": [(2, 2)] * 6 + [(3,)],
    "ij,jk->ki": [(2, 0), (0, 4)],
}


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
@pytest.mark.parametrize(("equation", "shapes"), EQUATIONS.items(), ids=list(EQUATIONS))
def test_matches_numpy(equation, shapes, dtype):
    rng = np.random.default_rng(0)
    arrays = [np.array(rng.integers(-3, 4, shape), dtype) for shape in shapes]
    result = torch.einsum(equation, *map(torch.from_numpy, arrays))
    np.testing.assert_array_equal(result.numpy(), np.einsum(equation, *arrays), strict=True)


def test_operands_may_be_listed_or_interleaved_with_their_subscripts():
    a, b = torch.arange(6).view(2, 3), torch.arange(12).view(3, 4)
    assert torch.equal(torch.einsum("ij,jk", [a, b]), a @ b)
    assert torch.equal(torch.einsum(a, [0, 1], b, [1, 2]), a @ b)
    assert torch.equal(torch.einsum(a, [..., 1], b, [1, 2], [2, ...]), (a @ b).T)


@pytest.mark.parametrize(
    ("equation", "message"),
    [
        ("ij", "more operands"),
        ("ij,j,k", "fewer operands"),
        ("i,j", "number of subscripts"),
        ("i1,j", "invalid subscript"),
        ("i.j,j", "ellipsis"),
        ("ii,j", "repeated"),
        ("ij,i", "does not broadcast"),
        ("ij,j->k", "does not appear"),
        ("ij,j->ii", "more than once"),
    ],
)
def test_bad_equations_are_explained(equation, message):
    with pytest.raises(RuntimeError, match=message):
        torch.einsum(equation, torch.ones(2, 3), torch.ones(3))

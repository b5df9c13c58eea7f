"""Which tensors `out=` accepts."""

import pytest
import torch

x, i = torch.arange(4.0).view(2, 2), torch.tensor([1, 0])


@pytest.mark.parametrize(
    "call",
    [
        lambda out: torch.gather(x, 0, i[None], out=out),
        lambda out: torch.index_select(x, 0, i, out=out),
        lambda out: torch.multinomial(x, 1, out=out),
        lambda out: torch.aminmax(x, out=(out, out.clone())),
        lambda out: torch.complex(x, x, out=out.cdouble()),
        lambda out: torch.max(x, 0, out=(out, i.clone())),
        lambda out: torch.mm(x, x, out=out),
        lambda out: torch.abs(x, out=out),
        lambda out: torch.all(x, 0, out=out),
        lambda out: torch.any(x, out=out),
        lambda out: torch.lerp(x, x, x, out=out),
        lambda out: torch.softmax(x, 0, out=out),
        lambda out: torch.log_softmax(x, 0, out=out),
        lambda out: torch.linspace(0, 1, 3, dtype=torch.float32, out=out),
        lambda out: torch.logspace(x[0, 0], 1, 3, dtype=torch.float32, out=out),
        lambda out: torch.zeros(2, dtype=torch.float32, out=out),
    ],
)
def test_another_dtype_is_refused(call):
    with pytest.raises(RuntimeError, match="Expected out tensor to have dtype"):
        call(torch.empty(0, dtype=torch.float64))


def test_arithmetic_casts():
    assert torch.add(x, x, out=torch.empty(0, dtype=torch.float64)).tolist() == (2 * x).tolist()


@pytest.mark.parametrize(
    ("call", "dtype", "expected"),
    [
        (lambda out: torch.abs(x[0] * 1j, out=out), torch.float64, [0, 1]),
        (lambda out: torch.lerp(x[0], x[1], torch.tensor(0.5), out=out), torch.float64, [1, 2]),
        (lambda out: torch.all(x, 0, out=out), torch.uint8, [0, 1]),
        (lambda out: torch.all(x.byte(), 0, out=out), torch.bool, [False, True]),
        (lambda out: torch.linspace(x[0, 0], 0.1, 2, out=out), torch.float64, [0, 0.1]),
    ],
)
def test_other_forms_of_those_operators_take_the_dtype(call, dtype, expected):
    assert call(torch.empty(0, dtype=dtype)).tolist() == expected


def test_autocast_leaves_it_alone():
    with torch.autocast("cpu"):
        result = torch.mm(x + 1e-3, x, out=torch.empty(0))
    assert torch.equal(result, (x + 1e-3) @ x)


def test_an_expanded_tensor_is_refused():
    with pytest.raises(RuntimeError, match="single memory location"):
        torch.index_select(x, 0, i, out=torch.empty(1, 3).expand(2, 3))


def test_repeated_calls():
    """They become one native call, which must still see aliases, sizes, versions and gradients."""
    a, out = torch.ones(3, 3).triu(), torch.empty(3, 3)
    for count in range(1, 900):
        assert torch.add(a, a.t(), alpha=2.0, out=out) is out
        assert out._version == count
        torch.arange(3.0, out=out.new_empty(3))
    expected = a + 2 * a.t()
    assert torch.equal(out, expected)
    assert torch.equal(torch.add(a, a.t(), alpha=2.0, out=a), expected)
    assert torch.arange(5.0, out=torch.empty(3)).tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(RuntimeError, match="automatic differentiation"):
        torch.add(a.requires_grad_(), out.t(), alpha=2.0, out=torch.empty(3, 3))

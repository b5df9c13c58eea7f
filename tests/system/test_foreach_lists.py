"""Long lists take a packed path, which nobody may be able to tell from the loop."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close


def tensors(dtype=torch.float32):
    torch.manual_seed(0)
    return [(torch.rand(shape) * 4 + 1).to(dtype) for shape in [(3,), (2, 2), (), (0,), (5,), (1,)]]


CALLS = {
    "number": ("mul", lambda xs: (3,)),
    "numbers": ("div", lambda xs: ([1, 2.5, 3, 4, -0.0, 6],)),
    "equal numbers of two types": ("mul", lambda xs: ([2, 2.0, 2, 2, 2, 2],)),
    "zeros of two signs": ("div", lambda xs: ([0.0, -0.0, 0.0, 0.0, -0.0, 0.0],)),
    "tensor of another dtype": ("add", lambda xs: (torch.tensor(0.1, dtype=torch.float64),)),
    "list": ("pow", lambda xs: ([x + 1 for x in xs],)),
    "unary": ("sqrt", lambda xs: ()),
    "norm": ("norm", lambda xs: (3,)),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int64])
@pytest.mark.parametrize(("name", "operands"), CALLS.values(), ids=list(CALLS))
def test_results_equal_the_loop(name, operands, dtype):
    xs = [x.float() for x in tensors() if x.numel()] if name == "norm" else tensors(dtype)
    given = operands(xs)
    columns = [x if type(x) is list else [x] * len(xs) for x in given]
    expected = [getattr(torch, name)(*row) for row in zip(xs, *columns)]
    first = getattr(torch, f"_foreach_{name}")(xs, *given)
    getattr(torch, f"_foreach_{name}")([x + 1 for x in xs], *given)  # Reuses the scratch memory.
    assert_close(list(first), expected)


def through_numpy():
    array = np.ones(2, np.float32)
    return [torch.from_numpy(array) for _ in range(5)]


@pytest.mark.parametrize(
    "make", [lambda: [torch.ones(2)] * 5, lambda: list(torch.ones(2).expand(5, 2)), through_numpy]
)
def test_repeated_memory_is_written_each_time(make):
    xs = make()
    torch._foreach_mul_(xs, 2)
    assert xs[0].tolist() == [32, 32]


def test_an_element_sees_earlier_writes():
    xs = [torch.ones(()) for _ in range(5)]
    torch._foreach_add_(xs, xs[-1:] + xs[:-1])
    assert [x.item() for x in xs] == [2, 3, 4, 5, 6]
    torch._foreach_mul_(xs, xs[0])
    assert [x.item() for x in xs] == [4, 12, 16, 20, 24]


def test_writes_count_once_and_return_the_list():
    xs = tensors()
    versions = [x._version for x in xs]
    assert torch._foreach_addcmul_(xs, xs, xs, value=2) is xs
    assert [x._version for x in xs] == [version + 1 for version in versions]


@pytest.mark.parametrize("last", [torch.ones(2, dtype=torch.int64), torch.ones(1).expand(2)])
def test_nothing_is_written_if_the_last_element_cannot_be(last):
    xs = [torch.ones(2), last]
    with pytest.raises(RuntimeError):
        torch._foreach_div_(xs, 2.0)
    assert xs[0].tolist() == [1, 1]

"""Derivatives of the scatters where zeros, ties and overlaps make them delicate."""

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck


def leaves(*values):
    return [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in values]


@pytest.mark.parametrize("include_self", [True, False])
def test_products_with_one_and_several_zeros(include_self):
    index = torch.tensor([0, 0, 1, 1, 1, 2, 2])
    inputs = leaves([2, 3, 0, 5], [0, 3, 0, 0, 2, 4, 5])

    def product(self, src):
        return self.scatter_reduce(0, index, src, "prod", include_self=include_self)

    assert gradcheck(product, inputs, check_forward_ad=True)
    assert gradgradcheck(product, inputs)


@pytest.mark.parametrize(("include_self", "shares"), [(True, [1 / 3] * 3), (False, [0, 0.5, 0.5])])
def test_ties_share_the_gradient(include_self, shares):
    self, src = leaves([4], [4, 4])
    self.scatter_reduce(0, torch.tensor([0, 0]), src, "amax", include_self=include_self).backward()
    assert [*self.grad.tolist(), *src.grad.tolist()] == pytest.approx(shares)


def test_as_strided_scatter_passes_nothing_to_what_it_overwrites():
    inputs = leaves([[1, 2, 3], [4, 5, 6]], [[7, 8], [9, 10]])
    assert gradcheck(lambda self, src: self.as_strided_scatter(src, (2, 2), (1, 2), 1), inputs)

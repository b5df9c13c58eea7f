"""The backward operators of layers, called by ATen's names on their samples, against PyTorch's."""

import re

import numpy as np
import pytest
import torch

import rushlight
from rushlight._core import registry

NAMES = re.compile(
    r"(pool.d\w*|upsample\w*|_pad.d|grid_\w+|dist|margin_loss|huber_loss|smooth_l1_loss|shrink"
    r"|hardsigmoid|glu|prelu_kernel|noise|embedding|differentiable_gelu|trace|matrix_exp)_backward$"
)
# PyTorch has no kernel for the first on the CPU, and trusts results that the other samples fake.
EXCLUDED = (
    "max_pool2d_backward",
    "multilabel_margin_loss_backward",
    "_cdist_backward",
    "_pdist_backward",
)
OPERATORS = [
    op
    for op in registry.generate_all()
    if NAMES.search(op.name) and op.name not in EXCLUDED and op.overload in ("", "default")
]


def make(*shape, dtype=rushlight.float64, low=-2, high=2):
    return (rushlight.rand(shape, dtype=rushlight.float64) * (high - low) + low).to(dtype)


def assert_same(name, *args):
    theirs = [torch.tensor(x.numpy()) if isinstance(x, rushlight.Tensor) else x for x in args]
    got, want = getattr(rushlight.ops.aten, name)(*args), getattr(torch.ops.aten, name)(*theirs)
    for ours, expected in zip(
        *[x if isinstance(x, tuple) else [x] for x in (got, want)], strict=True
    ):
        np.testing.assert_allclose(ours.numpy(), expected.numpy(), atol=1e-7, strict=True)


@pytest.mark.parametrize("op", OPERATORS, ids=lambda op: op.name)
def test_on_samples(op):
    rushlight.manual_seed(0)
    for sample in op.samples(make):
        assert_same(op.name, *sample)


def test_with_saved_results():
    rushlight.manual_seed(0)
    aten, x, y = rushlight.ops.aten, make(2, 3, 4), make(2, 5, 4)
    assert_same("_cdist_backward", make(2, 3, 5), x, y, 3.0, aten._cdist_forward(x, y, 3.0, None))
    assert_same("_pdist_backward", make(10), y[0], 3.0, aten._pdist_forward(y[0], 3.0))
    assert_same("log_sigmoid_backward", make(2, 3, 4), x, aten.log_sigmoid_forward(x)[1])
    labels, listed = rushlight.tensor([[2, 0, -1]]), rushlight.tensor([[1.0, 0.0, 1.0]]).double()
    assert_same("multilabel_margin_loss_backward", make(), make(1, 3), labels, 1, listed)

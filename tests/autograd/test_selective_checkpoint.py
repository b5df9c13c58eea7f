"""Checkpointing that keeps the results of chosen operators."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import (
    CheckpointPolicy,
    checkpoint,
    create_selective_checkpoint_contexts,
)

aten = torch.ops.aten


def selectively(function, *settings):
    def contexts():
        return create_selective_checkpoint_contexts(*settings)

    return lambda *args: checkpoint(function, *args, use_reentrant=False, context_fn=contexts)


@pytest.mark.parametrize(("kept", "again"), [([], 2), ([aten.mm.default], 0)])
def test_kept_results_are_not_computed_again(kept, again):
    calls = []

    class Listing(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            calls.append(func)
            return func(*args, **(kwargs or {}))

    x, w = torch.randn(3, 3, requires_grad=True), torch.randn(3, 3)
    loss = selectively(lambda x: x.mm(w).sin().mm(w).sin(), kept)(x).sum()
    with Listing():
        loss.backward()
    assert calls.count(aten.mm.default) == 2 + again


@pytest.mark.parametrize("wrap", [lambda f: f, torch.compile])
@pytest.mark.parametrize("period", [1, 2, 3])
def test_any_policy_gives_the_same_gradients(wrap, period):
    norm, seen = torch.nn.BatchNorm1d(4), []

    def policy(context, op, *args, **kwargs):
        seen.append(op)
        return (
            CheckpointPolicy.PREFER_RECOMPUTE if len(seen) % period else CheckpointPolicy.MUST_SAVE
        )

    def block(x):
        y = F.dropout(norm(x).clone().t().sin(), 0.5)
        return F.dropout(y.clone().mm(x), 0.5).cos()

    def gradients(function):
        torch.manual_seed(0)
        x = torch.randn(8, 4, requires_grad=True)
        loss = function(x).sum()
        return [torch.autograd.grad(loss, x, retain_graph=True) for _ in range(2)]

    selective = wrap(selectively(block, policy, True))
    for _ in range(3):
        assert_close(gradients(selective), gradients(block))


def test_a_write_to_a_kept_result_is_noticed():
    def block(x):
        return x.mm(x).mul_(2).sin().sum()

    x = torch.randn(3, 3, requires_grad=True)
    with pytest.raises(RuntimeError, match="has been mutated"):
        selectively(block, [aten.mm.default])(x).backward()
    allowed = selectively(block, [aten.mm.default], True)(x)
    assert_close(torch.autograd.grad(allowed, x), torch.autograd.grad(block(x), x))


def test_a_packet_is_not_an_overload():
    with pytest.raises(ValueError, match="expected overloads"):
        create_selective_checkpoint_contexts([aten.mm])

"""Custom Functions: their contract with autograd, forward mode and the transforms."""

import gc
import weakref

import pytest
import torch
from torch.autograd import Function, forward_ad, gradcheck, gradgradcheck
from torch.autograd.function import once_differentiable
from torch.func import grad, jacfwd, jacrev, jvp, vmap
from torch.testing import assert_close


def leaf(*shape):
    generator = torch.Generator().manual_seed(len(shape))
    return torch.rand(shape, dtype=torch.float64, generator=generator).requires_grad_()


class Exp(Function):
    @staticmethod
    def forward(ctx, x):
        result = x.exp()
        ctx.save_for_backward(result)
        ctx.save_for_forward(result)
        return result

    @staticmethod
    def backward(ctx, upstream):
        return upstream * ctx.saved_tensors[0]

    @staticmethod
    def jvp(ctx, tangent):
        return tangent * ctx.saved_tensors[0]


class ScaledProduct(Function):
    """Its derivatives are ten times too large, which shows that they were the ones used."""

    generate_vmap_rule = True

    @staticmethod
    def forward(x, y, scale=10):
        return x * y, x.argmax()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.scale = inputs[2]
        ctx.save_for_backward(*inputs[:2])
        ctx.save_for_forward(*inputs[:2])
        ctx.mark_non_differentiable(output[1])

    @staticmethod
    def backward(ctx, upstream, _):
        x, y = ctx.saved_tensors
        return ctx.scale * upstream * y, ctx.scale * upstream * x, None

    @staticmethod
    def jvp(ctx, x_tangent, y_tangent, _):
        x, y = ctx.saved_tensors
        return ctx.scale * (x_tangent * y + x * y_tangent), None


class DoubleInPlace(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.mark_dirty(x.mul_(2))
        return x

    @staticmethod
    def backward(ctx, upstream):
        return upstream * 2

    @staticmethod
    def jvp(ctx, tangent):
        return tangent.mul_(2)


def test_saved_result_has_its_history_in_both_modes():
    assert gradcheck(Exp.apply, leaf(3), check_forward_ad=True)
    assert gradgradcheck(Exp.apply, leaf(3), check_fwd_over_rev=True)


def test_graph_is_freed_without_the_cycle_collector():
    gc.disable()
    try:
        result = Exp.apply(leaf(3))
        reference = weakref.ref(result)
        del result
        assert reference() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("part", [lambda x: x, lambda x: x[1:]], ids=["base", "view"])
def test_dirty_input(part):
    def f(x):
        y = x * x
        written = part(y)
        assert DoubleInPlace.apply(written) is written
        return y

    assert gradcheck(f, leaf(3), check_forward_ad=True)


def test_missing_gradients_are_zeros_unless_that_is_turned_off():
    seen = []

    class Pair(Function):
        @staticmethod
        def forward(ctx, x, materialize):
            ctx.set_materialize_grads(materialize)
            return x + 1, x + 2

        @staticmethod
        def backward(ctx, first, second):
            seen.append(second if second is None else second.tolist())
            return first, None

    for materialize in (True, False):
        Pair.apply(leaf(1), materialize)[0].sum().backward()
    assert seen == [[0.0], None]


def test_returned_input_keeps_its_own_history_and_refuses_writes():
    class Reverse(Function):
        forward = staticmethod(lambda ctx, x: x)
        backward = staticmethod(lambda ctx, upstream: -upstream)

    x = leaf(2)
    result = Reverse.apply(x)
    result.sum().backward()
    assert x.is_leaf and x.grad.tolist() == [-1, -1]
    with pytest.raises(RuntimeError, match="modified inplace"):
        Reverse.apply(x * 2).add_(1)


@pytest.mark.parametrize(
    ("gradients", "message"),
    [
        (lambda g: g, "incorrect number of gradients"),
        (lambda g: (g, g), "different than None"),
        (lambda g: (g[:2], None), "invalid gradient"),
    ],
)
def test_wrong_gradients_are_refused(gradients, message):
    class Wrong(Function):
        forward = staticmethod(lambda ctx, x, number: x * number)
        backward = staticmethod(lambda ctx, upstream: gradients(upstream))

    with pytest.raises(RuntimeError, match=message):
        Wrong.apply(leaf(3), 2).sum().backward()


def test_once_differentiable():
    class Once(Exp):
        backward = staticmethod(once_differentiable(Exp.backward))

    x = leaf(3)
    (first,) = torch.autograd.grad(Once.apply(x).square().sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match="once_differentiable"):
        first.sum().backward()


def test_every_nesting_uses_the_custom_derivatives():
    x, y = leaf(4, 3).detach(), leaf(3).detach()

    def f(x, y):
        return ScaledProduct.apply(x, y)[0]

    batched = vmap(f, (0, None))
    assert_close(vmap(grad(lambda x: f(x, y).sum()))(x), 10 * y.expand(4, 3))
    assert_close(grad(lambda y: batched(x, y).sum())(y), 10 * x.sum(0))
    assert_close(jvp(lambda x: batched(x, y), (x,), (x,))[1], 10 * x * y)
    assert_close(jacrev(f)(x[0], y), jacfwd(f)(x[0], y))
    assert_close(torch.autograd.grad(batched(x, y.requires_grad_()).sum(), y)[0], 10 * x.sum(0))


def test_own_vmap_rule():
    class Centre(Function):
        forward = staticmethod(lambda x: x - x.mean())
        setup_context = staticmethod(lambda ctx, inputs, output: None)

        @staticmethod
        def vmap(info, in_dims, x):
            x = x.movedim(in_dims[0], 1)
            assert x.shape[1] == info.batch_size
            return x - x.mean(0), 1

    x = leaf(4, 3).detach()
    assert_close(vmap(Centre.apply)(x), x - x.mean(1, keepdim=True))


def test_transforms_need_setup_context_but_dual_tensors_do_not():
    x = leaf(2).detach()
    with pytest.raises(RuntimeError, match="setup_context"):
        grad(lambda x: Exp.apply(x).sum())(x)
    with forward_ad.dual_level():
        assert_close(forward_ad.unpack_dual(Exp.apply(forward_ad.make_dual(x, x)))[1], x * x.exp())

"""Interception by `__torch_function__` and `__torch_dispatch__`."""

import inspect
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from torch.overrides import TorchFunctionMode, resolve_name
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_map_only
from torch.utils.flop_counter import FlopCounterMode

aten = torch.ops.aten


class Log(TorchFunctionMode):
    def __init__(self):
        self.names = []

    def __torch_function__(self, func, types, args=(), kwargs=None):
        self.names.append(resolve_name(func))
        return func(*args, **(kwargs or {}))


CALLS = {
    "torch.sin": lambda x: torch.sin(x),
    "torch.Tensor.sum": lambda x: x.sum(0, keepdim=True),
    "torch.Tensor.view": lambda x: x.view(3, 2),
    "torch.Tensor.__rsub__": lambda x: 2 - x,
    "torch.Tensor.mul": lambda x: 2 * x,
    "torch.Tensor.__eq__": lambda x: x == 2,
    "torch.Tensor.__getitem__": lambda x: x[0, 1:],
    "torch.Tensor.to": lambda x: x.to(torch.float64),
    "torch.nn.functional.dropout": lambda x: F.dropout(x, 0.5, training=False),
    "torch.nn.functional.softmax": lambda x: F.softmax(x, dim=1),
    "torch.broadcast_tensors": lambda x: torch.broadcast_tensors(x, x),
    "torch.ones": lambda x: torch.ones(2, 3),
    "aten.add.Tensor": lambda x: aten.add.Tensor(x, x, alpha=3),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_function_mode_sees_only_the_public_call(name):
    x = torch.arange(6.0).view(2, 3)
    expected = CALLS[name](x)
    with Log() as log:
        actual = CALLS[name](x)
    assert log.names == [name]
    assert_close(actual, expected)


def test_hooked_functions_keep_their_signature():
    with Log():
        assert list(inspect.signature(F.dropout).parameters)[:2] == ["input", "p"]


def test_a_subclass_sees_hand_written_functions_in_a_new_process():
    program = """
import rushlight as torch, rushlight.nn.functional as F
before = F.dropout.__code__
torch.nn.Linear(2, 2)(torch.ones(2))
assert F.dropout.__code__ is before
class Spy(torch.Tensor):
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        return func
assert F.dropout(torch.ones(2).as_subclass(Spy)) is F.dropout
"""
    subprocess.run([sys.executable, "-c", program], check=True)


class Marked(torch.Tensor):
    pass


@pytest.mark.parametrize("name", [name for name in CALLS if name != "torch.ones"])
def test_results_keep_a_subclass(name):
    x = torch.arange(6.0).view(2, 3)
    result = CALLS[name](x.as_subclass(Marked))
    assert type(result[0] if type(result) is tuple else result) is Marked
    assert_close(result, CALLS[name](x))


def test_gradients_pass_through_a_subclass():
    x = torch.ones(3, requires_grad=True)
    values, indices = (x.as_subclass(Marked) * torch.arange(3.0)).exp().max(0)
    values.backward()
    assert type(values) is type(indices) is Marked
    assert_close(x.grad, torch.tensor([0, 0, 2 * torch.e**2]))


class Wrapper(torch.Tensor):
    @staticmethod
    def __new__(cls, inner, requires_grad=False):
        options = {"dtype": inner.dtype, "requires_grad": requires_grad}
        return torch.Tensor._make_wrapper_subclass(cls, inner.shape, inner.stride(), **options)

    def __init__(self, inner, requires_grad=False):
        self.inner = inner

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        inner_args, inner_kwargs = tree_map_only(Wrapper, lambda x: x.inner, (args, kwargs or {}))
        result = tree_map_only(torch.Tensor, Wrapper, func(*inner_args, **inner_kwargs))
        return return_and_correct_aliasing(func, args, kwargs, result)


def test_a_wrapper_subclass_runs_forward_and_backward():
    def loss(x):
        y = F.layer_norm(F.linear(x, x).tanh(), (2,))
        return (y[1:] * 2).add_(1).softmax(1).square().sum() + x.exp().mean()

    plain = torch.arange(6.0).view(2, 3).sin().requires_grad_()
    wrapped = Wrapper(plain.detach(), requires_grad=True)
    actual, expected = loss(wrapped), loss(plain)
    actual.backward()
    expected.backward()
    assert type(actual) is type(wrapped.grad) is Wrapper
    assert actual.item() == pytest.approx(expected.item())
    assert_close(wrapped.grad.inner, plain.grad)


def test_flops_are_counted_by_module_in_both_passes():
    nn = torch.nn
    model = nn.Sequential(nn.Conv2d(2, 4, 3), nn.Flatten(), nn.Linear(36, 5))
    with FlopCounterMode(display=False) as counter:
        model(torch.ones(7, 2, 5, 5)).sum().backward()
    convolution, linear = 2 * 7 * 9 * 4 * 2 * 9, 2 * 7 * 36 * 5
    counts = {name: sum(x.values()) for name, x in counter.get_flop_counts().items()}
    assert (counts["Sequential.0"], counts["Sequential.2"]) == (2 * convolution, 3 * linear)
    assert counter.get_total_flops() == 2 * convolution + 3 * linear
    assert "aten.addmm" in counter.get_table()


def test_flops_inside_a_fused_operator_are_counted():
    query = torch.ones(2, 3, 5, 4)
    with FlopCounterMode(display=False) as counter:
        F.scaled_dot_product_attention(query, query, query)
    assert counter.get_total_flops() == 2 * (2 * 2 * 3 * 5 * 5 * 4)


class Passing(TorchDispatchMode):
    """Returns the input itself for `clone`, which autograd has to survive."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        return args[0] if func is aten.clone.default else func(*args, **(kwargs or {}))


def test_a_dispatch_mode_leaves_histories_as_they_would_be():
    x, leaf = torch.ones(2, 2), torch.ones(2, requires_grad=True)
    with Passing():
        views, copy = [x[0], *x.unbind()], leaf.clone()
        views[0].add_(1)
    assert not any(view.requires_grad for view in views)
    assert x._version == 1 and views[1]._base is x
    assert leaf.is_leaf and copy.grad_fn is not None


def test_a_subclass_can_leave_dispatch_to_its_base():
    class Counting(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
            seen.append(func)
            return super().__torch_dispatch__(func, types, args, kwargs)

    seen, x = [], torch.ones(2).as_subclass(Counting)
    assert x.add_(1) is x and (x * x).tolist() == [4, 4]
    assert seen == [aten.add_.Tensor, aten.mul.Tensor]


def test_a_lazy_module_converts_under_a_function_mode():
    with Log():
        layer = torch.nn.LazyLinear(2).double()
    assert layer(torch.ones(1, 3, dtype=torch.float64)).shape == (1, 2)


def test_an_overload_keeps_its_name_after_its_packet_is_called():
    x = torch.ones(2)
    with Log() as log:
        aten.sub.Tensor(x, x), aten.sub(x, x), aten.sub.Tensor(x, x)
    assert log.names == ["aten.sub.Tensor", "aten.sub", "aten.sub.Tensor"]


def test_a_parameter_s_own_handler_makes_the_call():
    weight = torch.nn.Parameter(torch.ones(2))
    assert weight.__torch_function__(torch.add, (), (weight, 1)).tolist() == [2, 2]

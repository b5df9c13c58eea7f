"""`Module`: its members, hooks, state and conversions."""

import copy
import gc
import pickle
import weakref
from collections import OrderedDict

import pytest
import torch
from torch import nn
from torch.nn.modules import module as all_modules
from torch.testing import assert_close


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Linear(3, 1))


def copied_by_hand(module):
    """Copy as libraries do, without `__setstate__`."""
    result = object.__new__(type(module))
    result.__dict__.update(copy.deepcopy(module.__dict__, {id(module): result}))
    return result


COPIES = {
    "deep": copy.deepcopy,
    "shallow": copy.copy,
    "pickled": lambda module: pickle.loads(pickle.dumps(module)),
    "by hand": copied_by_hand,
}
WRITES = {
    "item": lambda members, value: members.__setitem__("weight", value),
    "update": lambda members, value: members.update(weight=value),
    "or": lambda members, value: members.__ior__({"weight": value}),
    "setdefault": lambda members, value: (members.clear(), members.setdefault("weight", value)),
}


@pytest.mark.parametrize("make", COPIES.values(), ids=list(COPIES))
@pytest.mark.parametrize("write", WRITES.values(), ids=list(WRITES))
def test_attributes_follow_direct_writes_to_the_members(make, write):
    layer, value = make(nn.Linear(2, 2)), torch.ones(2, 2)
    write(layer._parameters, value)
    assert vars(layer)["weight"] is value
    assert layer._parameters.pop("weight") is value
    assert not hasattr(layer, "weight")


def test_replacing_a_whole_dictionary_of_members():
    model, head = nn.Sequential(nn.ReLU()), nn.Tanh()
    model._modules = OrderedDict(head=head)
    assert model.head is head
    assert not hasattr(model, "0")


def test_a_module_that_shares_anothers_attributes_is_converted():
    original, wrapper = nn.BatchNorm1d(2), nn.Module()
    wrapper.__dict__.update(original.__dict__)
    wrapper.double()
    assert wrapper.running_mean.dtype == original.running_mean.dtype == torch.float64


def test_a_subclass_that_intercepts_attributes_sees_its_members():
    class Negated(nn.Linear):
        def __getattr__(self, name):
            return -super().__getattr__(name)

    layer = nn.Linear(1, 1)
    weight, layer.__class__ = layer.weight, Negated
    assert layer.weight == -weight


def test_pickled_state_has_each_member_once():
    assert not {"weight", "bias"} & set(nn.Linear(1, 1).__getstate__())


@pytest.mark.parametrize("make", [network, lambda: nn.LazyLinear(2)])
def test_a_module_is_freed_without_the_collector(make):
    gc.disable()
    try:
        model = make()
        references = [weakref.ref(model), weakref.ref(next(model.parameters()))]
        del model
        assert [reference() for reference in references] == [None, None]
    finally:
        gc.enable()


def test_a_name_moves_between_kinds():
    module = nn.Module()
    module.x = 1
    module.x = nn.Buffer(torch.ones(1), persistent=False)
    module.x = torch.zeros(1)
    assert (list(module._buffers), list(module.state_dict())) == (["x"], [])
    module.x = child = nn.ReLU()
    assert (list(module.buffers()), module.x) == ([], child)
    module.x = nn.Parameter(torch.ones(1))
    assert (list(module.children()), list(module.state_dict())) == ([], ["x"])
    del module.x
    assert not hasattr(module, "x")


@pytest.mark.parametrize(
    ("action", "error"),
    [
        (lambda m: setattr(m[0], "weight", torch.ones(1)), TypeError),
        (lambda m: setattr(m, "0", 1), TypeError),
        (lambda m: setattr(m[1], "running_mean", 1), TypeError),
        (lambda m: m.register_buffer("a.b", None), KeyError),
        (lambda m: m.add_module("training", None), KeyError),
        (lambda m: m.get_parameter("1.running_mean"), AttributeError),
        (lambda m: m.set_submodule("9", nn.ReLU(), strict=True), AttributeError),
        (lambda m: m.to(torch.int64), TypeError),
        (lambda m: m.to("meta").to("cpu"), NotImplementedError),
        (lambda m: m[3], IndexError),
        (lambda m: nn.Module()(), NotImplementedError),
        (lambda m: setattr(nn.Module.__new__(nn.Module), "child", m), AttributeError),
    ],
)
def test_misuse_is_refused(action, error):
    with pytest.raises(error):
        action(network())


def test_shared_members_are_listed_once_and_saved_under_each_name():
    layer = nn.Linear(1, 1, bias=False)
    model = nn.ModuleDict({"a": layer, "b": layer})
    assert list(dict(model.named_parameters())) == ["a.weight"]
    assert list(model.state_dict()) == ["a.weight", "b.weight"]
    twin = copy.deepcopy(model)
    assert twin.a is twin.b is not layer


def test_sequences_renumber():
    first, second, third = nn.ReLU(), nn.Tanh(), nn.ELU()
    for model in (nn.Sequential(first, third), nn.ModuleList([first, third])):
        model.insert(-1, second)
        assert model.pop(0) is first
        assert list(model.named_children()) == [("0", second), ("1", third)]
        assert not hasattr(model, "2")
    assert list(nn.Sequential(first, second)[1:].append(third)) == [second, third]


def test_forward_hooks_run_in_order_and_replace_values():
    layer, calls = nn.Identity(), []
    with (
        layer.register_forward_pre_hook(lambda m, args: args[0] + 1),
        layer.register_forward_pre_hook(lambda m, args: args[0] * 2, prepend=True),
        layer.register_forward_hook(lambda m, a, kwargs, out: (out, kwargs), with_kwargs=True),
        all_modules.register_module_forward_hook(lambda m, args, out: calls.append(out)),
    ):
        assert layer(5) == (11, {})
    assert (layer(5), calls) == (5, [11])


def test_an_always_called_hook_runs_after_an_error():
    module, calls = nn.Module(), []
    module.register_forward_hook(lambda *args: calls.append("normal"))
    module.register_forward_hook(lambda *args: calls.append("always"), always_call=True)
    with pytest.raises(NotImplementedError):
        module()
    assert calls == ["always"]


def test_backward_hooks_see_and_replace_gradients():
    layer, x, seen = nn.Flatten(0), torch.ones(1, 1, requires_grad=True), []
    layer.register_full_backward_pre_hook(lambda m, grads: (grads[0] * 2,))
    layer.register_full_backward_hook(lambda m, ins, outs: seen.append(outs[0].item()))
    layer.register_full_backward_hook(lambda m, ins, outs: (ins[0] * 5,))
    layer(x).sum().backward()
    assert (seen, x.grad.item()) == ([2], 10)
    with pytest.raises(RuntimeError, match="both"):
        layer.register_backward_hook(print)


def test_a_regular_backward_hook_sees_the_last_node():
    layer, seen = nn.Tanh(), []
    layer.register_backward_hook(lambda m, ins, outs: seen.append((ins[0].item(), outs[0].item())))
    (3 * layer(torch.zeros(1, requires_grad=True))).backward()
    assert seen == [(3, 3)]


def test_a_registration_hook_replaces_the_member():
    with all_modules.register_module_buffer_registration_hook(lambda m, name, x: x + 1):
        module = nn.Module()
        module.register_buffer("count", torch.zeros(()))
    assert module.count == 1


def test_loading_reports_every_problem():
    state = network().state_dict()
    state["0.extra"], state["2.bias"] = state.pop("0.bias"), torch.ones(7)
    with pytest.raises(RuntimeError, match=r'(?s)Missing.*"0.bias".*Unexpected.*size mismatch'):
        network().load_state_dict(state)
    del state["2.bias"]
    assert network().load_state_dict(state, strict=False) == (["0.bias", "2.bias"], ["0.extra"])


def test_assigning_state_to_a_meta_module_shares_memory():
    source = network()
    with torch.device("meta"):
        target = network()
    target.load_state_dict(source.state_dict(), assign=True)
    assert target[0].weight.data_ptr() == source[0].weight.data_ptr()
    assert isinstance(target[0].weight, nn.Parameter) and target[0].weight.requires_grad


def test_extra_state_and_state_hooks():
    class Counting(nn.Module):
        def get_extra_state(self):
            return self.count

        def set_extra_state(self, state):
            self.count = state

    source, target = Counting(), Counting()
    source.register_state_dict_pre_hook(lambda m, *_: setattr(m, "count", 3))
    source.register_state_dict_post_hook(lambda m, state, *_: state.update(junk=1))
    target.register_load_state_dict_post_hook(lambda m, keys: keys.unexpected_keys.clear())
    target.register_load_state_dict_pre_hook(lambda m, state, *_: state.update(_extra_state=4))
    assert source.state_dict() == {"_extra_state": 3, "junk": 1}
    target.load_state_dict(source.state_dict())
    assert target.count == 4


def test_casting_keeps_parameters_and_integer_buffers():
    model = network()
    weight = model[0].weight
    model(torch.randn(4, 2)).sum().backward()
    model.to(torch.float64)(torch.randn(4, 2).double()).sum().backward()
    assert model[0].weight is weight
    assert weight.dtype == weight.grad.dtype == model[1].running_var.dtype == torch.float64
    assert model[1].num_batches_tracked.dtype == torch.int64


def test_skipping_initialisation_draws_nothing():
    before = torch.get_rng_state()
    layer = nn.utils.skip_init(nn.Linear, 3, 2)
    assert layer.weight.is_cpu and layer.weight.shape == (2, 3)
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("make", [copy.deepcopy, COPIES["pickled"], nn.Module.double])
def test_lazy_modules_take_their_shapes_from_inputs_or_state(make):
    lazy = make(nn.Sequential(nn.LazyLinear(3), nn.LazyBatchNorm1d(), nn.LazyLinear(1)))
    loaded, dtype = copy.deepcopy(lazy), lazy[0].weight.dtype
    with pytest.raises(ValueError, match="uninitialized parameter"):
        lazy[0].weight + 1
    x = torch.randn(4, 2, dtype=dtype)
    lazy(x).sum().backward()
    assert [type(layer) for layer in lazy] == [nn.Linear, nn.BatchNorm1d, nn.Linear]
    assert lazy[0].weight.grad.shape == (3, 2)
    loaded.load_state_dict(network().state_dict())
    assert_close(loaded(x), network().to(dtype)(x))


def test_parameters_keep_attributes_in_copies_and_give_plain_results():
    param = nn.Parameter(torch.ones(2))
    param.tag, param.grad = "decay", torch.ones(2)
    for twin in (copy.deepcopy(param), COPIES["pickled"](param)):
        assert (type(twin), twin.tag, twin.grad, twin.requires_grad) == (
            nn.Parameter,
            "decay",
            None,
            True,
        )
    assert type(param * 2) is torch.Tensor


def test_cross_map_normalization_with_an_odd_window_is_the_usual_one():
    x = torch.randn(2, 5, 2, 2)
    assert_close(nn.CrossMapLRN2d(3, 0.5)(x), nn.LocalResponseNorm(3, 0.5)(x))


def test_adaptive_softmax_agrees_with_itself():
    torch.manual_seed(0)
    layer, x, target = (
        nn.AdaptiveLogSoftmaxWithLoss(16, 8, [2, 5]),
        torch.randn(8, 16),
        torch.arange(8),
    )
    table = layer.log_prob(x)
    assert_close(table.exp().sum(1), torch.ones(8))
    assert_close(layer(x, target).output, table.diagonal())
    assert_close(layer.predict(x), table.argmax(1))

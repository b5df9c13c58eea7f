"""Parametrizations, pruning and the other tools of `nn.utils`."""

import copy
import pickle

import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize, prune
from torch.testing import assert_close


class Doubled(nn.Module):
    calls = 0

    def forward(self, x):
        self.calls += 1
        return 2 * x

    def right_inverse(self, x):
        return x / 2


def test_a_parametrization_keeps_the_value_and_the_parameter():
    layer = nn.Linear(2, 2)
    param, before = layer.weight, layer.weight.detach().clone()
    for _ in range(2):
        parametrize.register_parametrization(layer, "weight", Doubled())
    assert layer.parametrizations.weight.original is param
    assert_close(layer.weight, 2 * before)
    layer.weight = torch.full((2, 2), 8.0)
    assert_close(param, torch.full((2, 2), 2.0))
    parametrize.remove_parametrizations(layer, "weight")
    assert type(layer) is nn.Linear and layer.weight is param
    assert_close(param, torch.full((2, 2), 8.0))


def test_removing_a_parametrization_from_a_copy_leaves_the_original():
    layer = parametrizations.weight_norm(nn.Linear(2, 3))
    twin = parametrize.remove_parametrizations(copy.deepcopy(layer), "weight")
    assert_close(layer.weight, twin.weight)
    with pytest.raises(RuntimeError, match="state_dict"):
        pickle.dumps(layer)


def test_cached_computes_once():
    function = Doubled()
    layer = parametrize.register_parametrization(nn.Linear(2, 2), "bias", function, unsafe=True)
    with parametrize.cached():
        assert layer.bias is layer.bias
    assert layer.bias is not layer.bias
    assert function.calls == 3


def test_a_parametrization_that_changes_the_shape_is_refused():
    layer = nn.Linear(2, 2)
    with pytest.raises(ValueError, match="shape"):
        parametrize.register_parametrization(layer, "weight", nn.Flatten(0))
    assert not parametrize.is_parametrized(layer)


def test_transfer_shares_the_originals():
    source = parametrizations.weight_norm(nn.Linear(2, 3))
    target = parametrize.transfer_parametrizations_and_params(source, nn.Linear(2, 3))
    assert target.parametrizations.weight.original1 is source.parametrizations.weight.original1
    assert parametrize.type_before_parametrizations(target) is nn.Linear


def test_weight_norm_loads_the_state_of_its_older_form():
    old, new = nn.utils.weight_norm(nn.Linear(2, 3)), parametrizations.weight_norm(nn.Linear(2, 3))
    new.load_state_dict(old.state_dict())
    assert_close(new.weight, old.weight)


def test_importing_a_submodule_does_not_hide_the_function_of_its_name():
    from torch.nn.utils.spectral_norm import spectral_norm

    assert nn.utils.spectral_norm is spectral_norm


def test_global_pruning_takes_the_smallest_of_all():
    layer = nn.Linear(2, 2)
    nn.utils.vector_to_parameters(torch.tensor([5.0, -1, 4, 3, 2, -6]), layer.parameters())
    for _ in range(2):
        prune.global_unstructured(
            [(layer, "weight"), (layer, "bias")], prune.L1Unstructured, amount=1
        )
    assert prune.is_pruned(layer)
    for name in ("weight", "bias"):
        prune.remove(layer, name)
    assert nn.utils.parameters_to_vector(layer.parameters()).tolist() == [5, 0, 4, 3, 0, -6]


def test_fusing_a_normalization_keeps_the_result():
    model, x = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3)), torch.randn(5, 2)
    model(x)
    assert_close(nn.utils.fuse_linear_bn_eval(*model.eval())(x), model(x))


def test_convolution_weights_change_layout():
    layer = nn.utils.convert_conv2d_weight_memory_format(nn.Conv2d(2, 2, 2), torch.channels_last)
    assert layer.weight.stride() == (8, 1, 4, 2)


def test_clipping_refuses_a_non_finite_norm_only_if_asked():
    param = torch.ones(2, requires_grad=True)
    assert nn.utils.clip_grad_norm_(param, 1.0) == 0
    param.grad = torch.tensor([1.0, torch.inf])
    with pytest.raises(RuntimeError, match="non-finite"):
        nn.utils.clip_grad_norm_(param, 1.0, error_if_nonfinite=True)
    assert nn.utils.clip_grad_norm_(param, 1.0) == torch.inf

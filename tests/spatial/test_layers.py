"""Convolution, pooling, resampling and recurrent layers, against what defines them."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import rnn
from torch.testing import assert_close


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


ROW = [[[1.0, 4.0, 2.0, 3.0]]]
ON_A_ROW = {
    "convolution": (lambda x: F.conv1d(x, torch.tensor([[[1.0, -1.0]]])), [-3, 2, -1]),
    "transposed": (lambda x: F.conv_transpose1d(x, torch.ones(1, 1, 2)), [1, 5, 6, 5, 3]),
    "max": (lambda x: F.max_pool1d(x, 3, 2, 1), [4, 4]),
    "overhanging mean": (lambda x: F.avg_pool1d(x, 3, ceil_mode=True), [7 / 3, 3]),
    "adaptive mean": (lambda x: F.adaptive_avg_pool1d(x, 3), [2.5, 3, 2.5]),
    "unpool": (lambda x: F.max_unpool1d(*F.max_pool1d_with_indices(x, 2), 2), [0, 4, 0, 3]),
    "reflect": (lambda x: F.pad(x, (2, -1), "reflect"), [2, 4, 1, 4, 2]),
    "replicate": (lambda x: F.pad(x, (1, 2), "replicate"), [1, 1, 4, 2, 3, 3, 3]),
    "circular": (lambda x: F.pad(x, (1, 1), "circular"), [3, 1, 4, 2, 3, 1]),
    "nearest": (lambda x: F.interpolate(x, 6), [1, 1, 4, 2, 2, 3]),
    "linear": (lambda x: F.interpolate(x, 3, mode="linear", align_corners=True), [1, 3, 3]),
}


@pytest.mark.parametrize(("function", "expected"), ON_A_ROW.values(), ids=list(ON_A_ROW))
def test_values(function, expected):
    assert function(torch.tensor(ROW)).flatten().tolist() == pytest.approx(expected)


def test_a_large_batch_convolves_like_its_examples():
    layer = nn.Conv2d(8, 2, 7, padding=3, dtype=torch.float64)
    x = torch.randn(12, 8, 32, 32, dtype=torch.float64, requires_grad=True)
    whole, parts = layer(x), torch.stack([layer(example) for example in x])
    assert_close(whole, parts)
    grads = [torch.autograd.grad(y.square().sum(), [x, layer.weight]) for y in (whole, parts)]
    assert_close(*grads)


def test_gradient_functions_match_autograd():
    x, weight = torch.randn(2, 4, 7, 6).requires_grad_(), torch.randn(6, 2, 3, 2).requires_grad_()
    y = F.conv2d(x, weight, None, 2, 1, 1, 2)
    grad = torch.randn_like(y)
    y.backward(grad)
    assert_close(nn.grad.conv2d_input(x.shape, weight, grad, 2, 1, 1, 2), x.grad)
    assert_close(nn.grad.conv2d_weight(x, weight.shape, grad, 2, 1, 1, 2), weight.grad)


def test_a_transposed_convolution_takes_an_output_size():
    layer, x = nn.ConvTranspose2d(1, 1, 3, 2), torch.ones(1, 1, 2, 2)
    assert layer(x, output_size=(5, 6)).shape == (1, 1, 5, 6)
    with pytest.raises(ValueError, match="valid sizes"):
        layer(x, output_size=(5, 7))


@pytest.mark.parametrize(
    "make", [lambda: nn.Conv2d(4, 4, 3), lambda: nn.MaxPool2d(2), lambda: nn.Upsample(7)]
)
def test_channels_stay_last(make):
    layer, x = make(), torch.randn(2, 4, 6, 6)
    y = layer(x.to(memory_format=torch.channels_last))
    assert y.is_contiguous(memory_format=torch.channels_last)
    assert_close(y, layer(x))


@pytest.mark.parametrize("make", [lambda: nn.MaxPool1d(2), lambda: nn.GRU(4, 3)])
def test_a_result_may_be_overwritten_before_backward(make):
    layer, x = make(), torch.randn(2, 3, 4, requires_grad=True)
    grads = [torch.autograd.grad(f(layer(x)[0]).sum(), x) for f in (torch.relu, torch.relu_)]
    assert_close(*grads)


def test_the_identity_grid_samples_the_input():
    x = torch.randn(1, 2, 3, 4)
    grid = F.affine_grid(torch.eye(2, 3)[None], x.shape, align_corners=False)
    for mode in ("bilinear", "nearest", "bicubic"):
        assert_close(F.grid_sample(x, grid, mode, align_corners=False), x)


@pytest.mark.parametrize("kind", ["LSTM", "GRU", "RNN"])
def test_a_layer_repeats_its_cell(kind):
    layer, cell, x = getattr(nn, kind)(3, 4), getattr(nn, f"{kind}Cell")(3, 4), torch.randn(5, 2, 3)
    cell.load_state_dict({name[:-3]: value for name, value in layer.state_dict().items()})
    state = None
    for row, expected in zip(x, layer(x)[0]):
        state = cell(row, state)
        assert_close(state[0] if kind == "LSTM" else state, expected)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
def test_packed_sequences_run_as_if_alone(kind):
    layer = kind(3, 4, 2, bidirectional=True)
    sequences = [torch.randn(length, 3) for length in (2, 5, 1, 5)]
    output, _ = layer(rnn.pack_sequence(sequences, enforce_sorted=False))
    assert_close(rnn.unpack_sequence(output), [layer(sequence)[0] for sequence in sequences])


def test_sequences_are_padded_on_either_side():
    sequences = [torch.tensor([1, 2]), torch.tensor([3])]
    assert rnn.pad_sequence(sequences, padding_value=-1).tolist() == [[1, 3], [2, -1]]
    assert rnn.pad_sequence(sequences, True, padding_side="left").tolist() == [[1, 2], [0, 3]]


def test_layers_can_be_copied():
    model = nn.Sequential(nn.Conv1d(2, 2, 2), nn.MaxPool1d(2), nn.LSTM(2, 3))
    x = torch.randn(3, 2, 5)
    assert_close(copy.deepcopy(model)(x), model(x))


TRANSFORMED = {
    "LSTM": lambda: nn.LSTM(6, 3, 2, bidirectional=True, proj_size=2),
    "GRU": lambda: nn.GRU(6, 3),
    "convolution": lambda: nn.Sequential(nn.Conv1d(4, 3, 3, 2, 1), nn.MaxPool1d(2)),
    "resizing": lambda: nn.Sequential(nn.Upsample(9, mode="linear"), nn.ConvTranspose1d(4, 2, 2)),
}


@pytest.fixture(params=TRANSFORMED)
def loss(request, seeded):
    layer = TRANSFORMED[request.param]().double()
    return lambda x: layer(x)[0].square().sum()


def gradient(loss, x):
    x = x.detach().requires_grad_()
    return torch.autograd.grad(loss(x), x)[0]


def test_per_example_gradients(loss):
    xs = torch.randn(3, 2, 4, 6, dtype=torch.float64)
    expected = torch.stack([gradient(loss, x) for x in xs])
    assert_close(torch.func.vmap(torch.func.grad(loss))(xs), expected)


def test_forward_mode(loss):
    x, direction = torch.randn(2, 2, 4, 6, dtype=torch.float64)
    _, slope = torch.func.jvp(loss, (x,), (direction,))
    assert_close(slope, (gradient(loss, x) * direction).sum())
    _, curvature = torch.func.jvp(torch.func.grad(loss), (x,), (direction,))
    (slopes,) = torch.autograd.grad(loss(x := x.clone().requires_grad_()), x, create_graph=True)
    assert_close(curvature, torch.autograd.grad(slopes, x, direction)[0])


def test_compiled_gradients(loss):
    compiled = torch.compile(loss)
    for x in torch.randn(3, 2, 4, 6, dtype=torch.float64):
        assert_close(gradient(compiled, x), gradient(loss, x))


ONES = torch.ones(1, 2, 4, 4)
REFUSED = {
    "to have 3 channels": lambda: nn.Conv2d(3, 1, 1)(ONES),
    "Kernel size can't be greater": lambda: nn.Conv2d(2, 1, 5)(ONES),
    "should be the same": lambda: nn.Conv2d(2, 1, 1)(ONES.double()),
    "at most half": lambda: F.max_pool2d(ONES, 2, padding=2),
    "invalid max index": lambda: F.max_unpool2d(ONES, ONES.long() * 64, 2),
    "Padding size should be less": lambda: F.pad(ONES, (4, 0, 0, 0), "reflect"),
    "must be equal to input_size": lambda: nn.GRU(3, 2)(ONES[0]),
    "Expected hidden size": lambda: nn.GRU(4, 2)(ONES[0], torch.ones(1, 3, 2)),
    "must be sorted": lambda: rnn.pack_padded_sequence(ONES[0], [1, 2, 1, 1]),
    "at most 2": lambda: rnn.pack_padded_sequence(ONES[0], [3, 2, 1, 1]),
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_arguments_are_refused(message):
    with pytest.raises(RuntimeError, match=message):
        REFUSED[message]()

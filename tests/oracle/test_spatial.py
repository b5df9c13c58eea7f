"""Seeded spatial and recurrent layers against PyTorch: parameters, results and two derivatives."""

import functools
import random

import numpy as np
import pytest
import torch

import rushlight

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def leaves(value):
    if isinstance(value, (tuple, list)):
        return [leaf for item in value for leaf in leaves(item)]
    return [] if value is None else [value]


def with_derivatives(lib, outputs, inputs):
    def pull_back(values, **options):
        values = [x for x in values if x.requires_grad]
        if not values:
            return [lib.zeros_like(x) for x in inputs]
        total = sum(
            (x + lib.arange(x.numel()).view(x.shape) % 3).abs().pow(2).sum() for x in values
        )
        grads = lib.autograd.grad(total, inputs, allow_unused=True, **options)
        return [lib.zeros_like(x) if grad is None else grad for x, grad in zip(inputs, grads)]

    outputs = leaves(outputs)
    plain, first = pull_back(outputs, retain_graph=True), pull_back(outputs, create_graph=True)
    return [*outputs, *plain, *first, *pull_back(first)]


def assert_agree(program):
    for got, want in zip(program(rushlight), program(torch), strict=True):
        if isinstance(want, torch.Tensor):
            got, want = got.numpy(force=True), want.numpy(force=True)
            scale = np.abs(want[np.isfinite(want)]).max(initial=1)
            np.testing.assert_allclose(got, want, rtol=1e-7, atol=1e-9 * scale, strict=True)
        else:
            assert got == want


def normal(lib, *shape):
    values = np.random.default_rng(shape).standard_normal(shape)
    return lib.from_numpy(values).requires_grad_()


def run_layer(text, shape, lib, call=lambda lib, layer, x: layer(x)):
    lib.manual_seed(0)
    layer, x = eval(text, vars(lib.nn) | {"double": lib.float64}), normal(lib, *shape)
    results = with_derivatives(lib, call(lib, layer, x), [x, *layer.parameters()])
    return [repr(layer), list(layer.state_dict()), *layer.parameters(), *results]


RECURRENT = [
    "LSTM(3, 4, dtype=double)",
    "LSTM(3, 4, 2, bidirectional=True, proj_size=2, dtype=double)",
    "LSTM(3, 4, 3, False, True, 0.5, dtype=double)",
    "GRU(3, 4, 2, bidirectional=True, dtype=double)",
    "GRU(3, 4, bias=False, batch_first=True, dtype=double)",
    "RNN(3, 4, 2, dropout=0.25, dtype=double)",
    "RNN(3, 4, 1, 'relu', bidirectional=True, dtype=double)",
]
LAYERS = [
    *[(text, shape) for text in RECURRENT for shape in ((5, 2, 3), (4, 3))],
    ("LSTMCell(3, 4, dtype=double)", (2, 3)),
    ("GRUCell(3, 4, dtype=double)", (3,)),
    ("RNNCell(3, 4, False, 'relu', dtype=double)", (2, 3)),
    ("Conv1d(4, 6, 4, padding='same', dilation=3, groups=2, dtype=double)", (2, 4, 40)),
    ("Conv2d(3, 4, 3, padding=1, dtype=double)", (2, 3, 8, 7)),
    ("Conv2d(3, 3, 3, 2, 1, groups=3, bias=False, dtype=double)", (3, 8, 7)),
    ("Conv2d(2, 3, (2, 3), padding='same', padding_mode='reflect', dtype=double)", (2, 2, 5, 4)),
    ("Conv3d(2, 2, 2, padding=(1, 0, 2), padding_mode='circular', dtype=double)", (1, 2, 3, 3, 3)),
    ("ConvTranspose1d(4, 2, 3, 2, 1, 1, 2, dtype=double)", (2, 4, 5)),
    ("ConvTranspose2d(2, 3, 4, 2, 1, dtype=double)", (2, 2, 6, 6)),
    ("ConvTranspose3d(2, 2, 2, dilation=2, output_padding=1, dtype=double)", (2, 2, 2, 2)),
    ("LazyConv2d(4, 3, groups=2, dtype=double)", (2, 6, 5, 5)),
    ("LazyConvTranspose1d(4, 3, 2, bias=False, dtype=double)", (3, 5)),
    ("MaxPool1d(3, 2, 1, return_indices=True)", (2, 3, 8)),
    ("MaxPool2d(2)", (2, 3, 7, 6)),
    ("MaxPool3d(3, 2, 1, ceil_mode=True)", (1, 2, 4, 5, 6)),
    ("AvgPool1d(3, 2, 1, True, False)", (2, 3, 8)),
    ("AvgPool2d(2, divisor_override=3)", (2, 3, 5, 6)),
    ("LPPool2d(2, 2, ceil_mode=True)", (2, 3, 5, 6)),
    ("AdaptiveMaxPool2d((3, None), True)", (2, 3, 7, 4)),
    ("AdaptiveAvgPool3d((2, 5, 1))", (2, 5, 3, 4)),
    ("FractionalMaxPool2d(2, output_ratio=0.6, return_indices=True)", (2, 3, 9, 12)),
    ("FractionalMaxPool3d(2, (3, 4, 1))", (2, 8, 9, 7)),
    ("ReflectionPad2d((2, -1, 0, 3))", (2, 4, 5)),
    ("ReplicationPad3d(2)", (1, 2, 2, 1, 3)),
    ("CircularPad1d((3, 1))", (2, 3)),
    ("ConstantPad1d(2, 1.5)", (3,)),
    ("ZeroPad2d(1)", (2, 3)),
    ("Upsample(scale_factor=2)", (1, 2, 3, 4)),
    ("Upsample(scale_factor=(1.7, 0.6), mode='bicubic')", (1, 2, 5, 7)),
    ("UpsamplingBilinear2d((5, 3))", (1, 2, 3, 4)),
    ("Unfold(2, 2, 1)", (2, 2, 4, 5)),
    ("Fold((4, 5), 2)", (2, 8, 12)),
    ("PixelShuffle(2)", (2, 8, 2, 3)),
    ("PixelUnshuffle(2)", (2, 4, 6)),
    ("ChannelShuffle(3)", (2, 6, 2, 2)),
]


@pytest.mark.parametrize(("text", "shape"), LAYERS)
def test_layer(text, shape):
    assert_agree(functools.partial(run_layer, text, shape))


@pytest.mark.parametrize("text", RECURRENT)
@pytest.mark.parametrize("lengths", [(5, 3, 3, 1), (2, 4, 1, 4)])
def test_packed_sequences_from_a_given_state(text, lengths):
    def call(lib, layer, x):
        rnn, in_order = lib.nn.utils.rnn, lengths[0] == max(lengths)
        packed = rnn.pack_padded_sequence(x, lengths, enforce_sorted=in_order)
        output, state = layer(packed, layer(packed)[1])
        return output, state, rnn.pad_packed_sequence(output, True, 0.5, 6)

    assert_agree(functools.partial(run_layer, text, (5, 4, 3), call=call))


def random_call(seed):
    """Return a function's name, its tensors' shapes and its options."""
    rng = random.Random(seed)
    rank = rng.choice([1, 2, 2, 3])

    def each(low, high):
        return [rng.randint(low, high) for _ in range(rank)]

    def coin():
        return rng.random() < 0.5

    groups, inputs, outputs = (rng.randint(1, 3) for _ in range(3))
    shape, kernel = (rng.randint(1, 2), groups * inputs, *each(4, 9)), each(1, 4)
    options = {"stride": each(1, rng.choice([1, 3])), "padding": each(0, 2), "dilation": each(1, 2)}
    window = options | {"kernel_size": kernel, "ceil_mode": coin()}
    window["padding"] = [rng.randint(0, size // 2) for size in kernel]
    plain = {name: value for name, value in window.items() if name != "dilation"}
    extra = [rng.randrange(max(pair)) for pair in zip(options["stride"], options["dilation"])]
    mode = rng.choice(
        ["linear", "bilinear", "trilinear"][rank - 1 : rank] + ["bicubic"] * (rank == 2)
    )
    scales = {"scale_factor": [rng.choice([0.3, 0.5, 1, 1.1, 1.7, 2, 3]) for _ in range(rank)]}
    resize = scales if coin() else {"size": each(1, 12)}
    smooth = resize | {"mode": mode, "align_corners": coin(), "antialias": rank == 2 and coin()}
    filters, transposed = (groups * outputs, inputs, *kernel), (groups * inputs, outputs, *kernel)
    options["groups"] = groups
    return rng.choice([
        (f"conv{rank}d", [shape, filters, filters[:1]], options),
        (f"conv_transpose{rank}d", [shape, transposed], options | {"output_padding": extra}),
        (f"max_pool{rank}d", [shape], window | {"return_indices": coin()}),
        (f"avg_pool{rank}d", [shape], plain | {"count_include_pad": coin()}),
        (f"adaptive_max_pool{rank}d_with_indices", [shape], {"output_size": each(1, 10)}),
        (f"adaptive_avg_pool{rank}d", [shape], {"output_size": each(1, 10)}),
        ("interpolate", [shape], smooth),
    ])  # fmt: skip


@pytest.mark.parametrize("seed", range(100))
def test_random_geometry(seed):
    name, shapes, options = random_call(seed)

    def program(lib):
        inputs = [normal(lib, *shape) for shape in shapes]
        try:
            result = getattr(lib.nn.functional, name)(*inputs, **options)
        except RuntimeError:
            return ["refused"]
        return with_derivatives(lib, result, inputs)

    assert_agree(program)


@pytest.mark.parametrize("kernel", [2, 3, 4])
@pytest.mark.parametrize("padding", [0, 1])
@pytest.mark.parametrize("return_indices", [False, True])
def test_max_pooling_of_ties_infinities_and_nans(kernel, padding, return_indices):
    choices = [0, 0, 0, 1, 1, -np.inf, -np.inf, -np.inf, np.nan]
    values = np.random.default_rng(0).choice(choices, (3, 7, 8))
    values[0] = -np.inf

    def program(lib):
        x = lib.tensor(values, requires_grad=True)
        results = leaves(lib.nn.MaxPool2d(kernel, 2, padding, 1, return_indices)(x))
        return [*results, *lib.autograd.grad(results[0].sum(), x)]

    assert_agree(program)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic", "lanczos", "nearest", "nearest-exact"])
def test_resizing_bytes(mode):
    image = np.random.default_rng(0).integers(0, 256, (1, 3, 17, 12), dtype=np.uint8)
    options = {"mode": mode, "antialias": not mode.startswith("nearest")}
    assert_agree(lambda lib: [lib.nn.functional.interpolate(lib.tensor(image), (7, 20), **options)])

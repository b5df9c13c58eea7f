"""What PyTorch's operator samples leave out: random streams, layouts, state and attention."""

import importlib
import itertools

import numpy as np
import pytest
import torch

import rushlight

pytestmark = pytest.mark.filterwarnings("ignore")


class Run:
    """One library's run of a case, on the same seeded data as the other's."""

    def __init__(self, lib):
        self.lib, self.leaves, self.rng = lib, [], np.random.default_rng(0)
        self.F = importlib.import_module(f"{lib.__name__}.nn.functional")
        lib.manual_seed(0)

    def data(self, *shape, dtype="float64"):
        values = self.lib.from_numpy(np.asarray(self.rng.standard_normal(shape)))
        return values.to(getattr(self.lib, dtype))

    def __call__(self, *shape, dtype="float64"):
        self.leaves.append(self.data(*shape, dtype=dtype).requires_grad_())
        return self.leaves[-1]

    def ints(self, values):
        return self.lib.tensor(values)

    def outcome(self, case):
        results = case(self)
        results = [x for x in (results if type(results) is tuple else [results]) if x is not None]
        total = sum((x * self.data(*x.shape)).sum() for x in results if x.requires_grad)
        return [*results, *self.lib.autograd.grad(total, self.leaves)]


def assert_agree(case):
    actual, expected = Run(rushlight).outcome(case), Run(torch).outcome(case)
    for got, want in zip(actual, expected, strict=True):
        assert (str(got.dtype), got.shape) == (str(want.dtype), want.shape)
        within = {2: 4e-2, 4: 1e-5, 8: 1e-9}[want.element_size()]
        got, want = (x.detach().double().numpy() for x in (got, want))
        np.testing.assert_allclose(got, want, rtol=within, atol=within)


def with_running_statistics(name, dtype="float64", parameters="float64"):
    def case(r):
        norm = getattr(r.F, name)
        mean, var = r.data(3, dtype=parameters), r.data(3, dtype=parameters).abs()
        weight, bias = r(3, dtype=parameters), r(3, dtype=parameters)
        # Each call overwrites the statistics while the graphs of earlier ones are alive.
        flags = (True, True, False)
        results = [norm(r(4, 3, 5, dtype=dtype), mean, var, weight, bias, x, 0.3) for x in flags]
        return (*results, mean, var)

    return case


def renormalised_embedding(r):
    table = r(5, 4)
    return r.F.embedding(r.ints([[1, 1, 4], [0, 3, 1]]), table, -1, 1.0, 2.0, True), table


def bags(mode, **options):
    return lambda r: r.F.embedding_bag(
        r.ints([1, 1, 4, 0, 3, 2]), r(5, 3), r.ints([0, 0, 2, 3, 6]), mode=mode, **options
    )


def ctc(targets, times, lengths, **options):
    return lambda r: r.F.ctc_loss(
        r(6, 3, 4).log_softmax(2), r.ints(targets), times, lengths, **options
    )


def attention(query, key, value, mask=None, **options):
    return lambda r: r.F.scaled_dot_product_attention(
        r(*query), r(*key), r(*value), mask and mask(r), **options
    )


CASES = {
    "dropout": lambda r: r.F.dropout(r(6, 7), 0.3),
    "dropout in place": lambda r: r.F.dropout(r(6, 7) * 2, 0.3, inplace=True),
    "dropout of everything": lambda r: r.F.dropout(r(3), 1.0),
    "dropout, transposed": lambda r: r.F.dropout(r(6, 7).t(), 0.3),
    "dropout1d, unbatched": lambda r: r.F.dropout1d(r(6, 7)),
    "dropout2d": lambda r: r.F.dropout2d(r(3, 4, 2, 2)),
    "dropout3d, in place": lambda r: r.F.dropout3d(r(6, 2, 2, 2) * 2, inplace=True),
    "alpha_dropout": lambda r: r.F.alpha_dropout(r(6, 7), 0.2, True),
    "feature_alpha_dropout": lambda r: r.F.feature_alpha_dropout(r(3, 4, 2), 0.4, True),
    "gumbel_softmax": lambda r: r.F.gumbel_softmax(r(4, 5), 0.5, hard=True),
    "rrelu": lambda r: r.F.rrelu(r(4, 5), training=True) + r.F.rrelu(r(5), 0.1, 0.9, True),
    "batch_norm": with_running_statistics("batch_norm"),
    "batch_norm, mixed dtypes": with_running_statistics("batch_norm", "bfloat16", "float32"),
    "batch_norm, empty": lambda r: r.F.batch_norm(r(0, 3), None, None, r(3), r(3), True),
    "instance_norm": with_running_statistics("instance_norm"),
    "layer_norm, far from 0": lambda r: r.F.layer_norm(r(3, 8) + 1e4, [8], r(8), r(8)),
    "layer_norm, bfloat16": lambda r: r.F.layer_norm(r(3, 8, dtype="bfloat16"), [8]),
    "group_norm, weight alone": lambda r: r.F.group_norm(r(2, 4, 3), 2, r(4)),
    "embedding with max_norm": renormalised_embedding,
    "bags, mean": bags("mean", padding_idx=4),
    "bags, max": bags("max", padding_idx=4, include_last_offset=True),
    "ctc, repeats": ctc([[1, 1, 2], [3, 0, 0], [2, 2, 2]], [6, 2, 5], [3, 0, 3]),
    "ctc, joined": ctc([1, 0, 2, 2], [6, 1, 4], [2, 1, 1], blank=3, reduction="none"),
    "ctc, impossible": ctc([1, 1, 2, 3], [2, 0, 6], [2, 1, 1], zero_infinity=True),
    "cross_entropy, smoothed": lambda r: r.F.cross_entropy(
        r(2, 3, 2), r.ints([[0, -100], [2, 1]]), r.data(3).abs(), label_smoothing=0.2
    ),
    "weighted mse_loss": lambda r: r.F.mse_loss(r(3, 2), r(3, 2), weight=r(3, 2)),
    "weighted l1_loss": lambda r: r.F.l1_loss(r(3, 2), r(3, 2), weight=r(3, 2)),
    "weighted huber_loss": lambda r: r.F.huber_loss(r(3, 2), r(3, 2), weight=r(3, 2)),
    "binary_cross_entropy at its ends": lambda r: r.F.binary_cross_entropy(
        (r(9) * 1e3).sigmoid(), r.data(9).sigmoid()
    ),
    "cosine_similarity of zero": lambda r: r.F.cosine_similarity(r(2, 3) * 0, r(2, 3), eps=0.1),
    "attention with dropout": attention((2, 2, 3, 4), (2, 2, 5, 4), (2, 2, 5, 4), dropout_p=0.4),
    "attention, learnt mask": attention((2, 3, 4), (1, 5, 4), (1, 5, 2), lambda r: r(3, 5)),
    "attention, empty rows": attention(
        (1, 2, 3, 4), (1, 2, 5, 4), (1, 2, 5, 4), lambda r: r.ints([[True], [False], [True]])
    ),
    "attention, grouped": attention(
        (2, 6, 3, 4), (2, 2, 5, 4), (2, 3, 5, 2), lambda r: r(2, 1, 3, 5), enable_gqa=True
    ),
}
for _name in [
    "relu",
    "relu6",
    "elu",
    "selu",
    "celu",
    "leaky_relu",
    "hardtanh",
    "hardswish",
    "silu",
    "mish",
]:
    CASES[f"{_name} in place"] = lambda r, name=_name: getattr(r.F, name)(r(9) * 3, inplace=True)


@pytest.mark.parametrize("case", CASES.values(), ids=list(CASES))
def test_values_and_gradients(case):
    assert_agree(case)


MASKS = {
    "none": lambda r, batch, keys: {},
    "added": lambda r, batch, keys: {"attn_mask": r(2 * (batch or [1])[0], 3, keys)},
    "padding": lambda r, batch, keys: {
        "attn_mask": r.lib.ones(3, keys).triu(2) > 0,
        "key_padding_mask": (r.data(*batch, keys) > 0) & (r.lib.arange(keys) > 0),
    },
    "causal": lambda r, batch, keys: {
        "attn_mask": r.lib.ones(3, keys).triu(1) > 0,
        "is_causal": True,
    },
}


@pytest.mark.parametrize(
    ("kind", "mask", "batch", "need_weights"),
    list(
        itertools.product(["self", "cross", "separate", "extra"], MASKS, [(2,), ()], [True, False])
    ),
)
def test_multi_head_attention(kind, mask, batch, need_weights):
    def case(r):
        query = key = value = r(3, *batch, 8)
        options = {"need_weights": need_weights, "average_attn_weights": kind == "self"}
        if kind == "separate":
            key, value = r(4, *batch, 5), r(4, *batch, 6)
            options |= {"q_proj_weight": r(8, 8), "k_proj_weight": r(8, 5)}
            options |= {"v_proj_weight": r(8, 6), "use_separate_proj_weight": True}
        elif kind != "self":
            key = value = r(4, *batch, 8)
        extra = (r(1, 1, 8), r(1, 1, 8), True) if kind == "extra" else (None, None, False)
        packed = None if kind == "separate" else r(24, 8)
        options |= MASKS[mask](r, batch, len(key))
        return r.F.multi_head_attention_forward(
            query, key, value, 8, 2, packed, r(24), *extra, 0.25, r(8, 8), r(8), **options
        )

    assert_agree(case)


def channels_last(r):
    return r.data(2, 3, 5, 4).permute(0, 3, 1, 2)


LAYOUTS = {
    "softmax": lambda r: r.F.softmax(channels_last(r), 1),
    "log_softmax": lambda r: r.F.log_softmax(r.data(3, 4).t(), 1),
    "layer_norm": lambda r: r.F.layer_norm(r.data(3, 4, 5).transpose(1, 2), [4]),
    "rms_norm": lambda r: r.F.rms_norm(r.data(3, 4, 5).transpose(1, 2), [4]),
    "batch_norm": lambda r: r.F.batch_norm(channels_last(r), None, None, training=True),
    "batch_norm, transposed": lambda r: r.F.batch_norm(
        r.data(3, 4, 5).transpose(1, 2), None, None, training=True
    ),
    "group_norm": lambda r: r.F.group_norm(channels_last(r), 2),
    "instance_norm": lambda r: r.F.instance_norm(channels_last(r)),
    "gelu": lambda r: r.F.gelu(channels_last(r)),
    "dropout": lambda r: r.F.dropout(channels_last(r)),
    "embedding": lambda r: r.F.embedding(r.ints([[0, 1], [2, 1]]).t(), r.data(4, 3).t()),
    "attention": lambda r: r.F.scaled_dot_product_attention(
        *r.data(2, 5, 3, 2, 4).permute(2, 0, 3, 1, 4)
    ),
}


@pytest.mark.parametrize("case", LAYOUTS.values(), ids=list(LAYOUTS))
def test_strides(case):
    assert case(Run(rushlight)).stride() == case(Run(torch)).stride()


AUTOCAST = {
    "prelu": lambda f, x, y: f.prelu(x, x[0]),
    "attention": lambda f, x, y: f.scaled_dot_product_attention(x, x, x),
    "bilinear": lambda f, x, y: f.bilinear(x, x, x.expand(3, 3, 3), x[0]),
    "softmax": lambda f, x, y: f.softmax(x, 1),
    "layer_norm": lambda f, x, y: f.layer_norm(x, [3], x[0].float()),
    "cross_entropy": lambda f, x, y: f.cross_entropy(x, y),
    "nll_loss": lambda f, x, y: f.nll_loss(x, y),
    "multi_margin_loss": lambda f, x, y: f.multi_margin_loss(x, y),
    "cosine_similarity": lambda f, x, y: f.cosine_similarity(x, x),
    "pairwise_distance": lambda f, x, y: f.pairwise_distance(x, x),
    "normalize": lambda f, x, y: f.normalize(x),
}
for _name in [
    "mse_loss",
    "l1_loss",
    "huber_loss",
    "kl_div",
    "binary_cross_entropy",
    "soft_margin_loss",
]:
    AUTOCAST[_name] = lambda f, x, y, name=_name: getattr(f, name)(x, x)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("case", AUTOCAST.values(), ids=list(AUTOCAST))
def test_autocast_dtype(case, dtype):
    def result_dtype(r):
        scores, classes = r.data(3, 3, dtype=dtype).sigmoid(), r.ints([0, 2, 1])
        with r.lib.autocast("cpu"):
            return str(case(r.F, scores, classes).dtype)

    assert result_dtype(Run(rushlight)) == result_dtype(Run(torch))

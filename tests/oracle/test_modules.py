"""Seeded layers, initialisers and constraints give PyTorch's weights, values and gradients."""

import inspect

import pytest
import torch
import torch.nn.utils.prune
from numpy.testing import assert_allclose

import rushlight

pytestmark = pytest.mark.filterwarnings("ignore")

ACTIVATIONS = (
    "ReLU ReLU6 Hardtanh Sigmoid Hardsigmoid Tanh SiLU Mish Hardswish ELU CELU SELU GLU GELU "
    "Hardshrink LeakyReLU LogSigmoid Softplus Softshrink PReLU Softsign Tanhshrink Softmax2d "
    "Identity Flatten Dropout Dropout1d Dropout2d Dropout3d AlphaDropout FeatureAlphaDropout"
)
PAIR_LOSSES = (
    "L1Loss MSELoss SmoothL1Loss HuberLoss BCEWithLogitsLoss PoissonNLLLoss "
    "MultiLabelSoftMarginLoss CosineSimilarity PairwiseDistance"
)
CAUSAL = "nn.Transformer.generate_square_subsequent_mask"
WEIGHT = "nn.Linear(4, 5), 'weight'"
PADDING = "t.tensor([[0, 0, 1], [0, 0, 0]]).bool()"
# A module and its arguments, as expressions in which `t` is the framework and `x` draws a tensor.
CASES = [
    *((f"nn.{name}()", "x(2, 3, 4)") for name in ACTIVATIONS.split()),
    *((f"nn.{name}()", "x(3, 4), x(3, 4)") for name in PAIR_LOSSES.split()),
    *((f"nn.{name}(1)", "x(2, 3)") for name in ("Softmax", "Softmin", "LogSoftmax")),
    *((f"nn.{name}(inplace=True)", "x(5) * 1") for name in ("ReLU", "LeakyReLU", "Hardswish")),
    ("nn.Threshold(0.1, 2.0)", "x(5)"),
    ("nn.GELU('tanh')", "x(5)"),
    ("nn.Unflatten(1, (2, 2))", "x(3, 4)"),
    ("nn.Linear(4, 20)", "x(3, 4)"),
    ("nn.Bilinear(2, 3, 4)", "x(5, 2), x(5, 3)"),
    ("nn.LazyLinear(3)", "x(2, 4)"),
    ("nn.Embedding(7, 3, padding_idx=-2, max_norm=1.0)", "t.tensor([[1, 5], [1, 0]])"),
    ("nn.Embedding.from_pretrained(t.randn(4, 2), False)", "t.tensor([3, 1])"),
    ("nn.EmbeddingBag(7, 3, mode='max', padding_idx=1)", "classes, t.tensor([0, 2])"),
    ("nn.LayerNorm((3, 4), bias=False)", "x(2, 3, 4)"),
    ("nn.GroupNorm(2, 4)", "x(2, 4, 3)"),
    ("nn.RMSNorm(4)", "x(2, 4)"),
    ("nn.LocalResponseNorm(2, 0.5)", "x(2, 4, 3)"),
    ("nn.RReLU().eval()", "x(5)"),
    ("nn.BatchNorm1d(3, momentum=None)", "x(4, 3)"),
    ("nn.BatchNorm2d(3, track_running_stats=False)", "x(2, 3, 2, 2)"),
    ("nn.BatchNorm3d(3, affine=False)", "x(2, 3, 2, 2, 1)"),
    ("nn.LazyBatchNorm2d()", "x(2, 3, 2, 2)"),
    ("nn.SyncBatchNorm.convert_sync_batchnorm(nn.Sequential(nn.BatchNorm1d(3)))", "x(4, 3)"),
    ("nn.InstanceNorm1d(3, affine=True, track_running_stats=True)", "x(3, 5)"),
    ("nn.InstanceNorm2d(3)", "x(2, 3, 2, 2)"),
    ("nn.LazyInstanceNorm1d()", "x(2, 3, 5)"),
    ("nn.CrossEntropyLoss(t.rand(3), ignore_index=1, label_smoothing=0.1)", "x(4, 3), classes"),
    ("nn.LinearCrossEntropyLoss(2, 3, bias=True)", "x(4, 2), classes"),
    ("nn.NLLLoss(reduce=False)", "x(4, 3), classes"),
    ("nn.MultiMarginLoss(2, 0.5)", "x(4, 3), classes"),
    ("nn.MultiLabelMarginLoss()", "x(4), t.tensor([3, 0, -1, 1])"),
    ("nn.BCELoss(reduction='sum')", "x(4).sigmoid(), t.rand(4)"),
    ("nn.BCEWithLogitsLoss(pos_weight=t.rand(4))", "x(4), t.rand(4)"),
    ("nn.KLDivLoss(reduction='batchmean', log_target=True)", "x(2, 3), x(2, 3)"),
    ("nn.GaussianNLLLoss(full=True)", "x(4), x(4), x(4).exp()"),
    ("nn.SoftMarginLoss()", "x(4), t.randn(4).sign()"),
    ("nn.HingeEmbeddingLoss(0.5)", "x(4), t.randn(4).sign()"),
    ("nn.CosineEmbeddingLoss(0.1)", "x(4, 2), x(4, 2), t.randn(4).sign()"),
    ("nn.MarginRankingLoss(0.1)", "x(4), x(4), t.randn(4).sign()"),
    ("nn.TripletMarginLoss(swap=True)", "x(4, 2), x(4, 2), x(4, 2)"),
    ("nn.TripletMarginWithDistanceLoss()", "x(4, 2), x(4, 2), x(4, 2)"),
    ("nn.CTCLoss()", "x(5, 1, 3).log_softmax(2), t.tensor([[1, 2]]), (5,), (2,)"),
    ("nn.AdaptiveLogSoftmaxWithLoss(16, 10, [3, 6])", "x(4, 16), t.tensor([0, 9, 4, 7])"),
    ("nn.MultiheadAttention(4, 2, 0.2, batch_first=True)", f"*[x(2, 3, 4)] * 3, {PADDING}"),
    ("nn.MultiheadAttention(4, 2, 0.0, True, True, True, 3, 5)", "x(2, 4), x(6, 3), x(6, 5)"),
    ("nn.TransformerEncoderLayer(4, 2, 8, norm_first=True, activation='gelu')", "x(3, 2, 4)"),
    (
        "nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8, batch_first=True), 2)",
        f"x(2, 3, 4), None, {PADDING}",
    ),
    ("nn.Transformer(4, 2, 2, 1, 8)", f"x(3, 2, 4), x(5, 2, 4), None, {CAUSAL}(5)"),
    ("nn.utils.weight_norm(nn.Conv1d(2, 3, 2), dim=1)", "x(2, 4)"),
    ("nn.utils.remove_weight_norm(nn.utils.weight_norm(nn.Linear(2, 3), dim=None))", "x(2)"),
    ("nn.utils.spectral_norm(nn.ConvTranspose1d(2, 3, 2))", "x(2, 4)"),
    ("nn.utils.remove_spectral_norm(nn.utils.spectral_norm(nn.Linear(2, 3)))", "x(2)"),
    ("nn.utils.parametrizations.weight_norm(nn.Linear(2, 3))", "x(2)"),
    ("nn.utils.parametrizations.spectral_norm(nn.Conv1d(2, 3, 2))", "x(2, 4)"),
    ("nn.utils.parametrizations.orthogonal(nn.Linear(3, 3))", "x(3)"),
    ("nn.utils.parametrizations.orthogonal(nn.Linear(2, 4))", "x(2)"),
    ("nn.utils.parametrizations.orthogonal(nn.Linear(4, 2), 'weight', 'cayley')", "x(4)"),
    ("nn.utils.parametrizations.orthogonal(nn.Linear(4, 2), use_trivialization=False)", "x(4)"),
    ("nn.utils.fuse_conv_bn_eval(nn.Conv1d(2, 3, 1).eval(), nn.BatchNorm1d(3).eval())", "x(2, 4)"),
    (f"prune.random_unstructured(prune.l1_unstructured({WEIGHT}, 3), 'weight', 0.5)", "x(4)"),
    (f"prune.ln_structured(prune.random_structured({WEIGHT}, 1, 0), 'weight', 0.5, 1, 0)", "x(4)"),
    (f"prune.remove(prune.custom_from_mask({WEIGHT}, t.eye(5, 4)), 'weight')", "x(4)"),
]  # fmt: skip


def names_for(t, leaves):
    def draw(*shape):
        leaves.append(t.randn(*shape, requires_grad=True))
        return leaves[-1]

    t.manual_seed(0)
    classes = t.tensor([0, 2, 1, 2])
    return {"t": t, "nn": t.nn, "prune": t.nn.utils.prune, "x": draw, "classes": classes}


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


def observe(t, module_text, args_text):
    leaves = []
    names = names_for(t, leaves)
    module = eval(module_text, names)
    args = eval(f"({args_text},)", names)
    seen = {f"result {at}": x for at, x in enumerate(as_tuple(module(*args)))}
    sum((x * t.rand(x.shape)).sum() for x in seen.values()).backward()
    seen |= {f"input {at}": x.grad for at, x in enumerate(leaves)}
    seen |= {f"{name}.grad": x.grad for name, x in module.named_parameters() if x.requires_grad}
    with t.no_grad():
        seen["evaluated"] = as_tuple(module.eval()(*args))[0]
    return module, seen | module.state_dict() | {"stream": t.rand(1)}


def assert_same(ours, theirs, name=""):
    assert str(ours.dtype) == str(theirs.dtype)
    assert tuple(ours.shape) == tuple(theirs.shape)
    assert_allclose(ours.detach().numpy(), theirs.detach().numpy(), 1e-4, 1e-5, err_msg=name)


@pytest.mark.parametrize(("module", "args"), CASES, ids=[module for module, _ in CASES])
def test_module(module, args):
    (layer, ours), (peer, theirs) = (observe(t, module, args) for t in (rushlight, torch))
    assert repr(layer) == repr(peer)
    for one, other in zip(layer.modules(), peer.modules(), strict=True):
        assert set(vars(other)) <= set(vars(one))  # Or a pickle would not run in PyTorch.
    assert list(ours) == list(theirs)
    for name, value in theirs.items():
        assert_same(ours[name], value, name)


INITIALISERS = [
    "uniform_(w, -2, 3)", "normal_(w, 1, 2)", "trunc_normal_(w, a=-0.5, b=0.5)",
    "trunc_normal_(w, 0.1, 1.1, 2, 2.5)", "constant_(w, 3)", "eye_(w[0])", "dirac_(w, 2)",
    "xavier_uniform_(w, 2)", "xavier_normal_(w)", "kaiming_uniform_(w, 0.3, 'fan_out')",
    "kaiming_normal_(w, nonlinearity='tanh')", "orthogonal_(w, 2)", "orthogonal_(w[:, :, 0])",
    "sparse_(w[0], 0.5)", "normal_(w, generator=t.Generator().manual_seed(3))",
]  # fmt: skip


@pytest.mark.parametrize("call", INITIALISERS)
def test_initialiser(call):
    def fill(t):
        t.manual_seed(1)
        weight = t.nn.Parameter(t.zeros(4, 3, 5))
        eval(f"t.nn.init.{call}", {"t": t, "w": weight})
        return t.cat([weight.flatten(), t.rand(1)])

    assert_same(fill(rushlight), fill(torch))


@pytest.mark.parametrize(
    "container",
    [
        "nn.ModuleList([nn.ReLU(), nn.ReLU(), nn.Sequential(nn.Tanh()), nn.ReLU()])",
        "nn.ModuleDict({'b': nn.ReLU(), 'a': nn.ModuleList()})",
        "nn.ParameterList([t.ones(2, 3), 'text'])",
        "nn.ParameterDict({'b': t.ones(2), 'a': t.ones(1).double()})",
        "(nn.Sequential(nn.ReLU(), nn.Tanh()) * 2 + nn.Sequential(nn.ELU()))[1:4]",
        "nn.Sequential(nn.LazyLinear(2), nn.LazyBatchNorm1d())",
    ],
)
def test_container_repr(container):
    assert repr(eval(container, names_for(rushlight, []))) == repr(
        eval(container, names_for(torch, []))
    )


def test_every_class_has_pytorchs_path_and_parameters():
    for name, theirs in vars(torch.nn).items():
        if inspect.isclass(theirs):
            ours = getattr(rushlight.nn, name)
            assert ours.__module__.partition(".")[2] == theirs.__module__.partition(".")[2], name
            expected = list(inspect.signature(theirs).parameters)
            if "args" not in (*expected, *inspect.signature(ours).parameters):
                assert list(inspect.signature(ours).parameters)[: len(expected)] == expected, name

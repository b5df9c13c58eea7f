"""Optimizers, schedulers and the tools around them follow PyTorch's trajectories."""

import copy

import pytest
import torch
from numpy.testing import assert_allclose

import rushlight

pytestmark = pytest.mark.filterwarnings("ignore")

NAMES = "SGD Adam AdamW Adamax NAdam RAdam Adagrad Adadelta RMSprop Rprop ASGD"
DECAY = {"weight_decay": 0.1, "maximize": True}
ELEMENTWISE = [
    *((name, {}) for name in NAMES.split()),
    ("SGD", {"momentum": 0.9, "dampening": 0.3, **DECAY}),
    ("SGD", {"momentum": 0.9, "nesterov": True}),
    ("Adam", {"amsgrad": True, "betas": (0.3, 0.5), **DECAY}),
    ("AdamW", DECAY),
    ("Adamax", DECAY),
    ("NAdam", {"decoupled_weight_decay": True, **DECAY}),
    ("RAdam", {"betas": (0.9, 0.9), **DECAY}),
    ("Adagrad", {"lr_decay": 0.1, "initial_accumulator_value": 0.5, **DECAY}),
    ("Adadelta", DECAY),
    ("RMSprop", {"centered": True, "momentum": 0.5, **DECAY}),
    ("Rprop", {"maximize": True, "step_sizes": (0.02, 0.07)}),
    ("ASGD", {"t0": 2, "lambd": 0.1, **DECAY}),
]  # fmt: skip
SHAPES = [(3, 4), (5,), (), (2, 3, 2)]


def train(t, name, options, dtype, shapes=SHAPES):
    t.manual_seed(0)
    params = [t.randn(shape, dtype=getattr(t, dtype), requires_grad=True) for shape in shapes]
    optimizer = getattr(t.optim, name)(
        [{"params": params[:1]}, {"params": params[1:], "lr": 0.02}], lr=0.05, **options
    )
    for step in range(8):
        for at, param in enumerate(params):
            param.grad = None if at == step else t.randn_like(param)
        optimizer.step()
    return params, optimizer.state_dict()


def assert_same(ours, theirs, tolerance=1e-5):
    if isinstance(theirs, dict):
        assert set(ours) == set(theirs)
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    if isinstance(theirs, (list, tuple)):
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other, tolerance)
    elif isinstance(theirs, torch.Tensor):
        assert (str(ours.dtype), tuple(ours.shape)) == (str(theirs.dtype), tuple(theirs.shape))
        assert_allclose(ours.tolist(), theirs.tolist(), tolerance, tolerance)
    else:
        assert ours == (pytest.approx(theirs) if isinstance(theirs, float) else theirs)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize(("name", "options"), ELEMENTWISE, ids=str)
def test_elementwise_rule(name, options, dtype):
    assert_same(*(train(t, name, options, dtype) for t in (rushlight, torch)))


@pytest.mark.parametrize("options", [{}, {"eps": (0.1, 2.0), "d": 1.1, **DECAY}], ids=str)
def test_adafactor(options):
    assert_same(*(train(t, "Adafactor", options, "float32") for t in (rushlight, torch)))


@pytest.mark.parametrize(
    "options", [{}, {"nesterov": False, "adjust_lr_fn": "match_rms_adamw"}], ids=str
)
def test_muon(options):
    """The iteration is in bfloat16, and magnifies each difference in rounding."""
    runs = (train(t, "Muon", options, "float32", [(3, 4), (5, 2)]) for t in (rushlight, torch))
    assert_same(*runs, tolerance=5e-3)


def test_sparse_adam():
    def run(t):
        t.manual_seed(0)
        table = t.nn.Embedding(6, 3, sparse=True)
        optimizer = t.optim.SparseAdam(table.parameters(), 0.1)
        for rows in ([0, 1, 1], [2], [1, 4]):
            optimizer.zero_grad()
            table(t.tensor(rows)).square().sum().backward()
            optimizer.step()
        return table.weight

    assert_same(run(rushlight), run(torch))


@pytest.mark.parametrize("start", [[-1.2, 1.0, 0.5], [2.0, -1.0, 3.0]], ids=str)
@pytest.mark.parametrize(
    "options",
    [
        {"lr": 0.1, "max_iter": 4},
        {"line_search_fn": "strong_wolfe", "history_size": 3, "max_iter": 6},
        {"line_search_fn": "strong_wolfe", "lr": 0.001, "max_iter": 4},
        {"line_search_fn": "strong_wolfe", "lr": 30, "max_eval": 40, "max_iter": 4},
    ],
    ids=str,
)
def test_lbfgs_evaluates_at_the_same_points(options, start):
    def run(t):
        x, visited = t.tensor(start, dtype=t.float64, requires_grad=True), []
        optimizer = t.optim.LBFGS([x], **options)

        def rosenbrock():
            optimizer.zero_grad()
            visited.append(x.detach().clone())
            loss = (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()
            loss.backward()
            return loss

        return [optimizer.step(rosenbrock) for _ in range(3)], visited, x

    assert_same(run(rushlight), run(torch))


@pytest.mark.parametrize("name", ["SGD", "Adam"])
def test_differentiable_step(name):
    def run(t):
        start = t.tensor([1.0, -2.0], requires_grad=True)
        param = start.clone()
        options = {"weight_decay": 0.5} if name == "SGD" else {"eps": 0.5}
        optimizer = getattr(t.optim, name)([param], 0.1, differentiable=True, **options)
        for _ in range(2):
            param.grad = param.clone().square()
            optimizer.step()
        return param, t.autograd.grad(param.square().sum(), start)

    assert_same(run(rushlight), run(torch))


RESUMABLE = [
    "LambdaLR(o, [lambda e: 0.9**e, lambda e: 1 / (e + 1)], last_epoch=last)",
    "MultiplicativeLR(o, lambda e: 0.9, last_epoch=last)",
    "StepLR(o, 3, last_epoch=last)",
    "MultiStepLR(o, [0, 2, 7, 7], 0.5, last_epoch=last)",
    "ExponentialLR(o, 0.8, last_epoch=last)",
    "ConstantLR(o, 0.5, 7, last_epoch=last)",
    "LinearLR(o, 0.2, 0.9, 7, last_epoch=last)",
    "PolynomialLR(o, 8, 2.0, last_epoch=last)",
    "CosineAnnealingLR(o, 6, 0.01, last_epoch=last)",
    "CosineAnnealingWarmRestarts(o, 5, 2, 0.01, last_epoch=last)",
    "CyclicLR(o, 0.01, [0.1, 0.2], 2, 3, 'triangular2', last_epoch=last)",
    "CyclicLR(o, 0.01, 0.1, 3, mode='exp_range', gamma=0.9, last_epoch=last)",
    "OneCycleLR(o, [0.5, 1.0], 14, last_epoch=last)",
    "OneCycleLR(o, 0.5, None, 2, 7, anneal_strategy='linear', three_phase=True, last_epoch=last)",
]
SCHEDULES = [
    *RESUMABLE,
    "SequentialLR(o, [LinearLR(o, 0.1, 1.0, 3), CosineAnnealingLR(o, 4), StepLR(o, 2)], [3, 8])",
    "SequentialLR(o, [LambdaLR(o, lambda e: e / 4), CosineAnnealingWarmRestarts(o, 3)], [4])",
    "ChainedScheduler([ConstantLR(o, 0.5, 3), ExponentialLR(o, 0.9)])",
    "ReduceLROnPlateau(o, 'min', 0.5, 1, cooldown=1, min_lr=[0.03, 0])",
    "ReduceLROnPlateau(o, 'max', 0.5, 0, 1.5, 'abs')",
    "SWALR(o, [0.01, 0.5], 5)",
    "SWALR(o, 0.01, 0, 'linear')",
]


def follow(t, text, kind, resume=None):
    groups = [{"params": [t.ones(1, requires_grad=True)], "lr": lr} for lr in (0.1, 0.3)]
    optimizer = getattr(t.optim, kind)(groups)
    names = {**vars(t.optim.lr_scheduler), "SWALR": t.optim.swa_utils.SWALR, "o": optimizer}
    scheduler, seen = eval(text, names | {"last": -1}), []
    for step in range(12):
        if step == 5 and resume == "state":
            saved = copy.deepcopy((optimizer.state_dict(), scheduler.state_dict()))
            scheduler = eval(text, names | {"last": -1})
            optimizer.load_state_dict(saved[0])
            scheduler.load_state_dict(saved[1])
        elif step == 5 and resume == "last_epoch":
            scheduler = eval(text, names | {"last": step - 1})
        seen.append((scheduler.get_last_lr(), optimizer.state_dict()["param_groups"]))
        optimizer.step()
        scheduler.step(*[abs(step - 3) % 5] * text.startswith("Reduce"))
    return seen


@pytest.mark.parametrize("kind", ["SGD", "Adam"])
@pytest.mark.parametrize("text", SCHEDULES)
def test_schedule(text, kind):
    expected = follow(torch, text, kind)
    for resume in (None, "state"):
        assert_same(follow(rushlight, text, kind, resume), expected)


@pytest.mark.parametrize("text", RESUMABLE)
def test_schedule_resumed_by_its_epoch_continues(text):
    assert_same(follow(rushlight, text, "SGD", "last_epoch"), follow(torch, text, "SGD"))


@pytest.mark.parametrize("norm_type", [2, 1, 3.5, "inf"])
def test_clipping(norm_type):
    def run(t):
        params, _ = train(t, "SGD", {}, "float32")
        norm = t.nn.utils.clip_grad_norm_(params, 0.7, norm_type)
        t.nn.utils.clip_grad_value_(params[0], 0.1)
        return norm, [param.grad for param in params]

    assert_same(run(rushlight), run(torch))


@pytest.mark.parametrize("decay", [None, 0.7])
def test_averaged_model(decay):
    def run(t):
        t.manual_seed(0)
        swa = t.optim.swa_utils
        model = t.nn.Sequential(t.nn.Linear(2, 3), t.nn.BatchNorm1d(3))
        averaged = swa.AveragedModel(model, multi_avg_fn=decay and swa.get_ema_multi_avg_fn(decay))
        for _ in range(3):
            model[0].reset_parameters()
            averaged.update_parameters(model)
        swa.update_bn([t.randn(4, 2), (t.randn(4, 2), None)], averaged)
        return averaged.state_dict()

    assert_same(run(rushlight), run(torch))


def test_autocast_and_gradient_scaling():
    def run(t):
        t.manual_seed(0)
        model = t.nn.Linear(4, 2)
        optimizer, seen = t.optim.SGD(model.parameters(), 0.1), []
        scaler = t.amp.GradScaler("cpu", 2.0**18, growth_interval=2)
        for _ in range(8):
            optimizer.zero_grad()
            with t.autocast("cpu", t.float16):
                result = model(t.randn(3, 4))
                loss = t.nn.functional.mse_loss(result, t.ones(3, 2))
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
            seen.append((result, loss, scaler.state_dict()))
        return seen, model.state_dict()

    assert_same(run(rushlight), run(torch), tolerance=2e-3)

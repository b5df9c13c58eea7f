"""What optimizers and mixed precision do beside their formulas."""

import copy
import pickle
import threading

import pytest
import torch
from torch import optim
from torch.optim.adamw import adamw
from torch.testing import assert_close

NAMES = "SGD Adam AdamW Adamax NAdam RAdam Adagrad Adadelta RMSprop Rprop ASGD Adafactor Muon"


def with_gradient(dtype=torch.float32):
    param = torch.tensor([[1.0, -2.0], [0.5, 3.0]], dtype=dtype, requires_grad=True)
    param.grad = param.detach().square()
    return param


@pytest.mark.parametrize("name", NAMES.split())
def test_a_step_reads_no_values(name):
    param = torch.ones(2, 2, device="meta", requires_grad=True)
    param.grad = torch.ones_like(param)
    optimizer = getattr(optim, name)([param])
    torch.nn.utils.clip_grad_norm_([param], 1.0)
    optimizer.step()
    assert param._version == 1


@pytest.mark.parametrize("name", NAMES.split())
def test_a_tensor_rate_acts_as_a_number(name):
    params = [with_gradient(), with_gradient()]
    for param, lr in zip(params, (0.125, torch.tensor([0.125]))):
        optimizer = getattr(optim, name)([param], lr)
        scheduler = optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
        for _ in range(2):
            optimizer.step()
            scheduler.step()
    assert optimizer.param_groups[0]["lr"] is lr
    assert_close(*params)


@pytest.mark.parametrize("name", NAMES.split())
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_restored_optimizer_continues_alike(name, dtype):
    param = with_gradient(dtype)
    optimizer = getattr(optim, name)([param], 0.1)
    optimizer.step()
    twin = param.detach().clone().requires_grad_()
    twin.grad = param.grad
    restored = getattr(optim, name)([twin])
    restored.load_state_dict(pickle.loads(pickle.dumps(optimizer.state_dict())))
    for each in (optimizer, restored):
        each.step()
    assert torch.equal(param, twin)


def test_a_differentiable_step_has_the_true_gradient():
    def unrolled(start, lr):
        param = start.clone()
        optimizer = optim.SGD([param], lr, momentum=0.5, differentiable=True)
        for _ in range(3):
            param.grad = param.clone().square()
            optimizer.step()
        return param

    inputs = [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in ([1, -2], 0.1)]
    assert torch.autograd.gradcheck(unrolled, inputs)


def test_the_function_and_the_class_agree():
    param, twin = with_gradient(), with_gradient()
    optim.AdamW([param]).step()
    state = [torch.zeros(2, 2)], [torch.zeros(2, 2)], [], [torch.zeros(())]
    options = {"beta1": 0.9, "beta2": 0.999, "lr": 1e-3, "weight_decay": 0.01, "eps": 1e-8}
    with torch.no_grad():
        adamw([twin], [twin.grad], *state, amsgrad=False, maximize=False, **options)
    assert torch.equal(param, twin)


def test_hooks_run_once_when_a_subclass_calls_its_base():
    class Wrapped(optim.SGD):
        def step(self):
            return super().step(torch.is_grad_enabled)

    optim.SGD([with_gradient()])
    optimizer, calls = Wrapped([with_gradient()]), []
    optimizer.register_step_pre_hook(lambda *_: calls.append("before"))
    with optim.optimizer.register_optimizer_step_post_hook(lambda *_: calls.append("after")):
        assert optimizer.step() is True
    assert calls == ["before", "after"]


def test_a_copy_of_an_optimizer_trains_its_own_parameters():
    param = with_gradient()
    twin = copy.deepcopy(optim.Adam([("weight", param)], 0.5))
    twin.step()
    assert twin.param_groups[0]["param_names"] == ["weight"]
    assert_close(twin.param_groups[0]["params"][0], param - 0.5)


def test_zero_grad_can_keep_the_tensors():
    param = with_gradient()
    grad, optimizer = param.grad, optim.SGD([param])
    optimizer.zero_grad(set_to_none=False)
    assert param.grad is grad and not grad.any()
    optimizer.zero_grad()
    assert param.grad is None


@pytest.mark.parametrize(
    ("make", "error", "phrase"),
    [
        (lambda p: optim.SGD(p), TypeError, "iterable"),
        (lambda p: optim.SGD([]), ValueError, "empty"),
        (lambda p: optim.SGD([p * 2]), ValueError, "non-leaf"),
        (lambda p: optim.SGD([{"params": p}, {"params": p}]), ValueError, "more than one"),
        (lambda p: optim.SGD([p], nesterov=True), ValueError, "Nesterov"),
        (lambda p: optim.Adam([p], -1), ValueError, "learning rate"),
        (lambda p: optim.Adam([p], betas=(0.9, 1.0)), ValueError, "index 1"),
        (lambda p: optim.LBFGS([{"params": p}, {"params": []}]), ValueError, "groups"),
        (lambda p: optim.SGD([p]).load_state_dict({"param_groups": []}), ValueError, "number"),
        (lambda p: optim.lr_scheduler.StepLR(optim.SGD([p]), 1, 0.5, 3), KeyError, "initial_lr"),
    ],
)
def test_misuse_is_refused(make, error, phrase):
    with pytest.raises(error, match=phrase):
        make(with_gradient())


def test_stepping_the_scheduler_first_warns():
    scheduler = optim.lr_scheduler.StepLR(optim.SGD([with_gradient()]), 1)
    with pytest.warns(UserWarning, match="before `optimizer.step"):
        scheduler.step()


def test_combined_schedules_nest():
    schedules = optim.lr_scheduler
    optimizer, seen = optim.SGD([with_gradient()], 2.0), []
    parts = [schedules.ConstantLR(optimizer, 0.5, 9), schedules.ExponentialLR(optimizer, 0.5)]
    rest = schedules.ChainedScheduler([schedules.ExponentialLR(optimizer, 0.5)])
    scheduler = schedules.SequentialLR(optimizer, [schedules.ChainedScheduler(parts), rest], [2])
    for _ in range(5):
        seen += scheduler.get_last_lr()
        optimizer.step()
        scheduler.step()
    assert seen == [1, 0.5, 2, 1, 0.5]


def test_autocast_nests_and_belongs_to_its_thread():
    x, seen = torch.ones(2, 2), []

    def note():
        seen.append((x @ x).dtype)

    with torch.autocast("cpu"):
        note()
        torch.autocast("cpu", enabled=False)(note)()
        torch.autocast("cpu", torch.float16)(note)()
        (thread := threading.Thread(target=note)).start()
        thread.join()
        note()
    note()
    bf16, f16, f32 = torch.bfloat16, torch.float16, torch.float32
    assert seen == [bf16, f32, f16, f32, bf16, f32]


def test_a_custom_function_can_opt_out_of_autocast():
    class Square(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cpu", cast_inputs=torch.float32)
        def forward(ctx, x):
            return x @ x

        @staticmethod
        @torch.amp.custom_bwd(device_type="cpu")
        def backward(ctx, grad):
            return grad * torch.is_autocast_enabled("cpu")

    x = with_gradient(torch.bfloat16)
    with torch.autocast("cpu"):
        result = Square.apply(x)
        assert result.dtype == torch.float32
        assert not torch.autograd.grad(result.sum(), x)[0].any()


def test_mixed_precision_for_a_missing_device_disables_itself():
    with pytest.warns(UserWarning, match="Disabling"):
        scaler, region = torch.amp.GradScaler("cuda"), torch.autocast("cuda")
    param = with_gradient()
    with region:
        assert scaler.scale(param) is param
        assert (param @ param).dtype == torch.float32


@pytest.mark.parametrize("name", [*NAMES.split()[:-1], "SparseAdam"])
def test_a_compiled_step_follows_the_schedule_without_a_flush(name):
    def train(wrap):
        torch.manual_seed(0)
        model, x = torch.nn.Linear(3, 2), torch.randn(4, 3)
        optimizer = getattr(optim, name)(model.parameters(), 0.05)
        scheduler = optim.lr_scheduler.ExponentialLR(optimizer, 0.8)

        @wrap
        def step():
            optimizer.zero_grad()
            model(x).square().sum().backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 0.5)
            optimizer.step()

        for _ in range(6):
            step()
            scheduler.step()
        return model.state_dict(), optimizer.state_dict()["state"]

    assert_close(train(lambda step: torch.compile(step, fullgraph=True)), train(lambda step: step))


def test_updates_written_with_the_factor_first():
    x, grad = torch.ones(2), torch.full((2,), 3.0)
    assert x.add_(-0.5, grad).tolist() == [-0.5, -0.5]
    assert x.addcmul_(2, grad, grad).tolist() == [17.5, 17.5]
    assert torch.addcdiv(x, 2, grad, grad + 1).tolist() == [19, 19]
    with pytest.raises(TypeError):
        x.add(grad, grad)

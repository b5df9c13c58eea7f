"""Hooks, saved tensors, checkpoints, anomaly mode and the functional interface."""

import pytest
import torch
from torch import nn
from torch.autograd import functional, grad, gradgradcheck, graph
from torch.testing import assert_close
from torch.utils import _pytree as pytree
from torch.utils.checkpoint import CheckpointError, checkpoint, checkpoint_sequential


@pytest.fixture
def x():
    torch.manual_seed(0)
    return torch.rand(3, dtype=torch.float64, requires_grad=True)


def test_hooks_run_in_order(x):
    calls, y = [], x * 2
    y.register_hook(lambda g: calls.append("tensor") or g * 10)
    y.grad_fn.register_prehook(lambda gs: calls.append("before"))
    y.grad_fn.register_hook(lambda inputs, outputs: calls.append("after"))
    x.register_post_accumulate_grad_hook(lambda _: calls.append("accumulated"))
    engine = torch.autograd.Variable._execution_engine
    x.register_hook(lambda _: engine.queue_callback(lambda: calls.append("done")))
    y.register_hook(lambda g: calls.append("removed")).remove()
    y.sum().backward()
    assert calls == ["tensor", "before", "after", "accumulated", "done"]
    assert x.grad.tolist() == [20] * 3


def test_multi_grad_hook_waits_only_for_gradients_that_will_come(x):
    seen, a, b, unused = [], x * 2, x * 3, x * 4
    graph.register_multi_grad_hook((a, b, unused), lambda gs: seen.append([g is None for g in gs]))
    (a + b).sum().backward(retain_graph=True)
    a.sum().backward()
    assert seen == [[False, False, True], [False, True, True]]


def test_second_derivative_reaches_one_of_several_results(x):
    values, vectors = torch.linalg.eigh(torch.diag(x) + 1)
    (first,) = grad((values * x.detach()).sum(), x, create_graph=True)
    assert grad(first.square().sum(), vectors)[0].abs().sum() > 0


@pytest.mark.parametrize("writes", [False, True])
def test_view_outlives_a_change_of_its_base_geometry(writes):
    def f(x):
        base = x * 1
        row = base[0]
        base.t_()
        if writes:
            row.mul_(3)
            base.t_().mul_(2)
        return row * 1, base * 1, row[1:] * 1

    assert torch.autograd.gradcheck(f, torch.eye(2, dtype=torch.float64, requires_grad=True))


def test_gradient_edges_stand_for_tensors(x):
    first, second = (x * 2).split([1, 2])
    edge = graph.get_gradient_edge(second)
    assert grad((second * 5).sum() + first.sum(), edge)[0].tolist() == [5, 5]
    assert grad(edge, x, torch.ones(2))[0].tolist() == [0, 2, 2]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda y: y.detach().add_(1), "modified by an inplace operation"),
        (graph.increment_version, "modified by an inplace operation"),
        (lambda y: y.sum().backward(), "a second time"),
    ],
)
def test_stale_saved_tensors_are_refused(x, spoil, message):
    y = x.exp()
    spoil(y)
    with pytest.raises(RuntimeError, match=message):
        y.sum().backward()


def test_saved_tensor_hooks_replace_what_is_saved(x):
    shapes = []

    def f(x):
        with graph.saved_tensors_hooks(lambda t: shapes.append(t.shape) or t.tolist(), restore):
            return (x.exp() * x).tanh_()

    def restore(values):
        return torch.tensor(values, dtype=torch.float64)

    f(x)
    assert shapes == [(3,)] * 4
    assert gradgradcheck(f, x)


def test_mutation_of_saved_tensors_can_be_allowed(x):
    with graph.allow_mutation_on_saved_tensors():
        y = x.clone()
        loss = y.square().sum()
        y.zero_()
        assert_close(grad(loss, x)[0], 2 * x)


@pytest.mark.parametrize("use_reentrant", [True, False])
@pytest.mark.parametrize("nested", [True, False])
def test_checkpoint_repeats_random_numbers_and_leaves_the_stream_alone(x, use_reentrant, nested):
    def run(wrap):
        def inner(t):
            return nn.functional.dropout(t.repeat(8).sin(), 0.5).exp()

        def outer(t):
            return (wrap(inner, t * t) if nested else inner(t * t)).cos()

        torch.manual_seed(1)
        x.grad, loss, between = None, wrap(outer, x).sum(), torch.rand(1)
        loss.backward()
        return x.grad, between, torch.rand(1)

    assert_close(
        run(lambda f, t: checkpoint(f, t, use_reentrant=use_reentrant)), run(lambda f, t: f(t))
    )


def test_checkpoint_runs_once_more_and_differentiates_twice(x):
    calls = []

    def f(t):
        calls.append(None)
        return t.sin().exp() * t

    checkpoint(f, x, use_reentrant=False).sum().backward()
    assert len(calls) == 2
    assert gradgradcheck(lambda t: checkpoint(f, t, use_reentrant=False), x)


def test_checkpoint_notices_a_function_that_changes(x):
    sizes = iter((2, 3))
    result = checkpoint(lambda t: t[: next(sizes)].sin(), x, use_reentrant=False)
    with pytest.raises(CheckpointError, match="different metadata"):
        result.sum().backward()


def test_checkpoint_sequential(x):
    model = nn.Sequential(*[nn.Linear(3, 3).double() for _ in range(5)])
    result = checkpoint_sequential(model, 2, x, use_reentrant=False)
    assert_close(grad(result.sum(), model[0].weight), grad(model(x).sum(), model[0].weight))


def test_anomaly_mode_names_the_forward_line(x):
    with torch.autograd.set_detect_anomaly(True):
        loss = (x - x).sqrt().mul(0).sum()
        with pytest.warns(match=r"\(x - x\).sqrt"), pytest.raises(RuntimeError, match="nan values"):
            loss.backward()
    assert not torch.is_anomaly_enabled()


def test_inference_mode(x):
    with torch.inference_mode():
        assert torch.is_inference_mode_enabled() and not (x * 2).requires_grad
    assert torch.inference_mode(False)(lambda: x * 2)().requires_grad


@pytest.mark.parametrize(
    "options", [{}, {"vectorize": True}, {"vectorize": True, "strategy": "forward-mode"}]
)
def test_functional_jacobian_and_hessian(x, options):
    y = x.detach()[:2]
    (of_x, of_y), (_, unused) = functional.jacobian(
        lambda a, b: (a * b.sum(), a.sum()), (x, y), **options
    )
    assert_close((of_x, of_y), (torch.eye(3).double() * y.sum(), x[:, None].expand(3, 2)))
    assert unused.tolist() == [0, 0]
    options = {key.replace("strategy", "outer_jacobian_strategy"): v for key, v in options.items()}
    assert_close(functional.hessian(lambda a: (a**3).sum(), x, **options), torch.diag(6 * x))


def test_functional_products(x):
    v = torch.arange(3.0).double()
    for product in (functional.vjp, functional.jvp):
        assert_close(product(torch.sin, x, v), (x.sin(), v * x.cos()))
    for product in (functional.vhp, functional.hvp):
        result = product(lambda a: (a**3).sum(), x, v, create_graph=True)[1]
        assert_close(grad(result.sum(), x)[0], 6 * v)
    with pytest.raises(RuntimeError, match="independent"):
        functional.vjp(lambda a, b: a * 2, (x, x), v, strict=True)


def test_pytrees_round_trip(x):
    tree = {"a": [1, (2, None)], "b": x.max(0)}
    leaves, spec = pytree.tree_flatten(tree)
    assert len(leaves) == 5 and pytree.tree_unflatten(leaves, spec)["b"].indices is leaves[4]
    assert pytree.tree_map(max, {"a": 1, "b": 5}, {"b": 2, "a": 3}) == {"a": 3, "b": 5}
    assert pytree.keystr(pytree.tree_leaves_with_path(tree)[1][0]) == "['a'][1][0]"
    plain = pytree.tree_structure(tree["a"])
    assert pytree.treespec_loads(pytree.treespec_dumps(plain)) == plain

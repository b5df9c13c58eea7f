"""The corners of PyTorch's interface that libraries are built on."""

import copy
import threading

import pytest
import torch
from torch import fx, nn
from torch.utils import benchmark


def test_the_package_answers_to_both_names():
    assert torch.__name__ == "torch"
    assert f"{torch.__name__}" == copy.deepcopy(torch.__name__) == "rushlight"


def test_futures():
    first, second = torch.futures.Future(), torch.futures.Future()
    both = [first.then(lambda done: done.value() + 1), second]
    threading.Thread(target=lambda: (second.set_result(5), first.set_result(1))).start()
    assert torch.futures.wait_all(both) == [2, 5]
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        torch.futures.wait_all([first.then(lambda _: 1 / 0), torch.futures.Future()])
    with pytest.raises(RuntimeError, match="once"):
        first.set_result(2)
    assert torch.jit.wait(torch.jit.fork(torch.neg, torch.ones(()))) == -1


def test_a_graph_built_from_proxies_can_be_transformed_and_scripted():
    graph = fx.Graph()
    x, w = fx.Proxy(graph.placeholder("x", torch.Tensor)), fx.Proxy(graph.get_attr("w"))
    y = torch.einsum("ij,j->i", (x[:, 1:].reshape(x.shape[0], -1), w)) * -2.0
    graph.output(torch.relu(y).node)
    module, x = (
        fx.GraphModule({"w": torch.tensor([1.0, -2.0])}, graph),
        torch.arange(6.0).view(2, 3),
    )

    class Negating(fx.Transformer):
        def call_function(self, target, args, kwargs):
            return super().call_function(
                torch.neg if target is torch.relu else target, args, kwargs
            )

    assert module(x).tolist() == torch.jit.script(module)(x=x).tolist() == [6, 12]
    assert torch.jit.script(nn.Sequential(module))(x).tolist() == [6, 12]
    assert Negating(module).transform()(x).tolist() == [-6, -12]


def test_an_assertion_survives_symbolic_tracing():
    def checked(x):
        torch._assert(x.shape[0] == 2, "two rows")
        return x

    module = fx.symbolic_trace(checked)
    module.graph.eliminate_dead_code()
    with pytest.raises(AssertionError, match="two rows"):
        module(torch.ones(3))


def test_script_calls_any_function_of_tensors():
    @torch.jit.script
    def function(x):
        values, _ = torch.linalg.eigh(x, "U")
        return torch.tensordot(values, values, ([0], [0]))

    assert function(2 * torch.eye(3)) == 12


def test_a_timer_reports_seconds_for_one_run():
    clock = [0.0]
    timer = benchmark.Timer("clock[0] += 0.25", timer=lambda: clock[0], globals={"clock": clock})
    assert timer.timeit(8).mean == timer.blocked_autorange().median == 0.25


def test_print_options_for_a_block():
    with torch._tensor_str.printoptions(precision=1):
        assert torch._tensor_str._tensor_str(torch.tensor([0.26]), 0) == "[0.3]"
    assert repr(torch.tensor([0.26])) == "tensor([0.2600])"


def test_compressed_indices_are_checked():
    with pytest.raises(RuntimeError, match="must rise from 0 to 2"):
        torch.sparse_csr_tensor([0, 3, 2], [0, 1], [1.0, 1.0])
    with pytest.raises(RuntimeError, match="sparse tensor layout"):
        torch.ones(2).crow_indices()


@pytest.mark.parametrize("mode", ["pointwise", "generic"])
@pytest.mark.parametrize("length", [1, 2, 3, 6, 7])
@pytest.mark.parametrize("reverse", [False, True])
def test_scans_solve_a_linear_recurrence(reverse, length, mode):
    from torch._higher_order_ops.associative_scan import associative_scan
    from torch._higher_order_ops.scan import scan

    torch.manual_seed(0)
    a, b = torch.randn(2, 3, length)
    _, ours = associative_scan(
        lambda x, y: (x[0] * y[0], x[1] * y[0] + y[1]), (a, b), 1, reverse, mode
    )
    step = lambda h, x: (h * x[0] + x[1],) * 2  # noqa: E731
    last, states = scan(step, torch.zeros(3), (a.t(), b.t()), reverse=reverse)
    torch.testing.assert_close(ours, states.t())
    torch.testing.assert_close(last, ours[:, 0 if reverse else -1])


def test_functorch():
    import functorch

    models, x = [nn.Linear(2, 1) for _ in range(3)], torch.ones(2)
    function, params = functorch.make_functional(models[0])
    assert functorch.grad(lambda p: function(p, x).sum())(params)[0].tolist() == [[1, 1]]
    function, params, buffers = functorch.combine_state_for_ensemble(models)
    together = functorch.vmap(function, (0, 0, None))(params, buffers, x)
    torch.testing.assert_close(together, torch.stack([model(x) for model in models]))


def test_shapes_on_nodes():
    module = fx.symbolic_trace(nn.Sequential(nn.Linear(2, 5)))
    fx.passes.shape_prop.ShapeProp(module).propagate(torch.ones(3, 2))
    assert [node.meta["tensor_meta"].shape[1] for node in module.graph.nodes] == [2, 5, 5]

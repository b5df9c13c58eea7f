"""Scripted and traced code computes what its Python does, also after being saved."""

import copy
import enum
import io
import math
import warnings
import zipfile
from typing import NamedTuple, Optional

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.testing import assert_close

OFFSETS = [1.0, 2.0]


def reloaded(scripted):
    torch.jit.save(scripted, buffer := io.BytesIO())
    return torch.jit.load(buffer)


class Pair(NamedTuple):
    low: Tensor
    count: int


def clipped(x, limit: float = 1, bias=None):
    for step in range(3):
        if x.abs().max() < limit:
            return x + step
        x = x / 2
    return x if bias is None else x + bias


def early_returns(x):
    return clipped(x) + clipped(x * 100, 2, x) + clipped(x / 100)


def containers(x):
    rows = [row * (at + 1) for at, row in enumerate(x) if at != 1]
    sums = {str(at): row.sum() for at, row in zip(range(5), rows)}
    sums["all"] = torch.stack(rows).sum() + sum(OFFSETS)
    del sums["0"]
    first, second = x.size()
    return sums, [first, second] + list(x.shape[1:]), f"{first:03d}" == "003"


def indexing(x):
    y = torch.zeros(x.size(), dtype=x.dtype, device=x.device)
    y[1:, 0] = x[:-1, -1]
    y[0] += 2 - x[..., None][0, :, 0] ** 2
    y[y < 0] = math.sqrt(x.size(0))
    return y.view(-1, x.size(0)).T // 0.5


def tuples(x):
    pair = Pair(x.min(dim=1).values, x.dim())
    values, *rest = torch.sort(x, dim=0, descending=True)
    low, count = pair if x.sum() > 0 else Pair(-pair.low, 0)
    return low * count, values, rest[0]


def optionals(x):
    best: Optional[Tensor] = None  # noqa: UP045
    for row in x.unbind(0):
        if best is None or row.sum() > best.sum() and 0 < row.numel() <= 9:
            best = row
    assert best is not None, "there are rows"
    with torch.no_grad():
        scale = best.norm()
    return F.softmax(best / scale, dim=-1), isinstance(best, Tensor)


def loops(x):
    # type: (Tensor) -> int
    a, b, n = 0, 1, 0
    while True:
        a, b, n = b, a + b, n + 1
        for k in range(n):
            if k % 2:
                continue
            a += k
        if a > 50 * x.size(0):
            return a - b


@pytest.mark.parametrize("f", [early_returns, containers, indexing, tuples, optionals, loops])
def test_functions(f):
    torch.manual_seed(0)
    scripted = torch.jit.script(f)
    assert "graph(" in str(scripted.graph) and scripted.code.startswith("def ")
    for run in (scripted, reloaded(scripted)):
        for x in torch.randn(3, 3, 4):
            assert_close(run(x), f(x))


@pytest.mark.parametrize("make", [torch.jit.script, torch.jit.trace])
def test_models(example, make):
    model, inputs = example
    with warnings.catch_warnings():
        warnings.simplefilter("error", torch.jit.TracerWarning)
        compiled = make(model) if make is torch.jit.script else make(model, inputs(4))
    assert list(compiled.state_dict()) == list(model.state_dict())
    for run in (compiled, copy.deepcopy(compiled), reloaded(compiled)):
        assert_close(run(x := inputs(3)), model(x))


def test_module_state_and_marked_methods():
    class Stateful(nn.Module):
        last: Tensor | None

        def __init__(self):
            super().__init__()
            self.heads = nn.ModuleDict({"a": nn.Linear(2, 2), "b": nn.Dropout(1.0)})
            self.calls, self.last, self.unused = 0, None, object()

        @torch.jit.unused
        def debug(self, x):
            return eval("x")

        def forward(self, x, debug: bool = False):
            self.calls += 1
            if debug:
                return self.debug(x)
            self.last = x
            return torch.cat([head(x) for _, head in self.heads.items()])

    run = reloaded(torch.jit.script(Stateful()))
    assert run(torch.ones(2))[2:].tolist() == [0, 0]
    assert run.eval()(torch.ones(2))[2:].tolist() == [1, 1]
    assert (run.calls, run.last.tolist()) == (2, [1, 1])
    with pytest.raises(torch.jit.Error, match="unused"):
        run(torch.ones(2), True)


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('], "0"]]', '], "save"]]', "cannot read 'save'"),
        ("prim::CallModule", "torch::load", "unknown operator"),
        ('"Tanh"', '"init"', "not a layer"),
        ('"version": 1', '"version": 2', "version"),
    ],
)
def test_a_file_can_name_only_data_operators_and_layers(old, new, message):
    class Outer(nn.Sequential):
        def forward(self, x):
            return self[0](x)

    torch.jit.save(torch.jit.script(Outer(nn.Tanh())), saved := io.BytesIO())
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(changed := io.BytesIO(), "w") as target:
        assert old in source.read("archive/script.json").decode()
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old.encode(), new.encode()))
    with pytest.raises(RuntimeError, match=message):
        torch.jit.load(changed)(torch.ones(1))


def test_a_trace_keeps_the_control_flow_of_scripted_code():
    scripted = torch.jit.script(clipped)
    traced = reloaded(torch.jit.trace(lambda x: scripted(x * 2), torch.zeros(2)))
    assert_close(traced(torch.ones(3)), clipped(torch.ones(3) * 2))


def uses_try(x):
    try:
        return x
    except ValueError:
        return -x


def uses_open(x):
    return open("file")


def changes_type(x):
    total = 0
    for row in x:
        total = total + row
    return total


def half_defined(x):
    if x.sum() > 0:
        y = x
    return y


@pytest.mark.parametrize(
    "f, line", [(uses_try, 1), (uses_open, 1), (changes_type, 2), (half_defined, 3)]
)
def test_unsupported_python_is_an_error_at_its_line(f, line):
    with pytest.raises(RuntimeError, match=f"line {f.__code__.co_firstlineno + line}\n"):
        torch.jit.script(f)


def test_equal_calls_merge_unless_a_write_or_the_caller_could_tell():
    def f(x):
        a = x.tanh().sum() + x.tanh().sum()
        x.add_(1)
        return a + x.tanh().sum(), x.exp(), x.exp()

    graph = torch.jit.script(f).graph_for()
    assert [len(graph.findAllNodes(f"aten::{name}")) for name in ("tanh", "exp")] == [2, 2]


def test_a_pass_is_held_to_what_it_declares():
    from rushlight.jit import _passes

    @_passes.changes(*_passes.GEOMETRY)
    def careless(graph):
        graph.placeholders[0].meta["facts"] = _passes.facts(torch.ones(1))

    with pytest.raises(RuntimeError, match="needs_grad"):
        careless(torch.jit.script(tuples).graph.copy())


def test_requires_grad_analysis():
    def f(x, y):
        return x.tanh(), y.tanh(), x > y

    graph, inputs = (
        torch.jit.script(f).graph.copy(),
        (torch.ones(1).requires_grad_(), torch.ones(1)),
    )
    for value, tensor in zip(graph.inputs(), inputs):
        value.inferTypeFrom(tensor)
    torch._C._jit_pass_complete_shape_analysis(graph, inputs, False)
    torch._C._jit_pass_propagate_requires_grad(graph)
    assert [node.output().requiresGrad() for node in graph.nodes()] == [True, False, False]


def test_symbolic_trace_gives_a_graph_that_can_be_edited():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.body = nn.Sequential(nn.Linear(3, 3), nn.Tanh())
            self.scale = nn.Parameter(torch.rand(3))

        def forward(self, x, shift=1.0):
            rows, width = x.shape
            return F.relu(self.body(x) * self.scale).view(rows, -1) / math.sqrt(width) + shift

    model, x = Net(), torch.randn(2, 3)
    traced = torch.fx.symbolic_trace(model)
    assert_close((traced(x), torch.fx.Interpreter(traced).run(x)), (model(x),) * 2)
    (node,) = traced.graph.find_nodes(op="call_module", target="body.1")
    node.replace_all_uses_with(node.args[0])
    traced.graph.erase_node(node)
    traced.recompile()
    model.body[1] = nn.Identity()
    assert_close(traced(x, shift=2.0), model(x, 2.0))
    with pytest.raises(torch.fx.proxy.TraceError, match="control flow"):
        torch.fx.symbolic_trace(half_defined)


def test_a_saved_module_has_all_that_it_reads():
    class Scaled(nn.Module):
        def __init__(self, mode):
            super().__init__()
            self.scale, self.type, self.mode = np.float64(2), "a", mode
            self.total = nn.Buffer(torch.zeros(1))

        def forward(self, x):
            self.total = self.total + x * self.scale
            return self.total, self.type, self.mode

    assert reloaded(torch.jit.script(Scaled(1)))(torch.ones(1)) == (2, "a", 1)
    with pytest.raises(RuntimeError, match="'mode' cannot be saved"):
        reloaded(torch.jit.script(Scaled(enum.Enum("Mode", "A").A)))


@pytest.mark.parametrize(("start", "indent", "end"), [("", " ", "\n"), ("\ufeff", "\t", "\r\n")])
def test_script_as_text(start, indent, end):
    text = "def f(x, n: int = 2):\n>return g(x) * n\ndef g(x):\n>return torch.relu(x) + math.e\n"
    unit = torch.jit.CompilationUnit(start + text.replace(">", indent).replace("\n", end))
    unit.define("def h(x): return f(x, 3)")
    assert_close(unit.h(torch.ones(1)), (torch.ones(1) + math.e) * 3)
    with pytest.raises(RuntimeError, match="undefined value y:\n.*line 2"):
        unit.define("def k(x):\n    return y")

"""A name that a user or a file chose stays a name in the source that rushlight generates."""

import io

import pytest
import torch
from torch import nn
from torch.testing import assert_close

# Python's words, the generated code's own, and text that would be code.
WORDS = "class None __debug__ self getattr slice repeat v0 c1 a0 default0 convert1 type plan key"
TEXTS = [
    "a b", "0", "é", "ﬁ", "x'\"\\", "{0}", "x\nprint('ran')\n", "x=print('ran')", "_w", "graph",
]  # fmt: skip


def reloaded(package, value):
    package.save(value, file := io.BytesIO())
    return package.load(io.BytesIO(file.getvalue()))


def holder(name):
    class Holder(nn.Module):
        __constants__ = ["name"]

        def __init__(self):
            super().__init__()
            self.name, self.inner = name, nn.Module()
            self.add_module(name, nn.Linear(2, 2))
            self.inner.register_parameter(name, nn.Parameter(torch.randn(2)))

        def forward(self, x):
            return getattr(self, self.name)(x) * getattr(self.inner, self.name)

    return Holder()


FORMS = {
    "export": lambda m, x: reloaded(torch.export, torch.export.export(m, (x,))).module(),
    "script": lambda m, x: reloaded(torch.jit, torch.jit.script(m)),
    "trace": lambda m, x: reloaded(torch.jit, torch.jit.trace(m, x)),
    "fx": lambda m, x: torch.fx.symbolic_trace(m),
    "scripted fx": lambda m, x: torch.jit.script(torch.fx.symbolic_trace(m)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", [*WORDS.replace("__debug__", "").split()[:8], *TEXTS[:-1]])
def test_modules_and_parameters(name, form, capsys):
    model, x = holder(name), torch.ones(2)
    run = FORMS[form](model, x)
    assert_close(run(x), model(x))
    assert "\nprint" not in run.code and capsys.readouterr().out == ""


@pytest.mark.parametrize("name", [*WORDS.split(), *TEXTS])
def test_inputs_keywords_and_methods_of_a_graph(name, capsys):
    graph = torch.fx.Graph()
    call = graph.call_method(name, (graph.placeholder(name),), {name: name})
    graph.output({name: call})
    module = torch.fx.GraphModule({}, graph)
    value = type("Value", (), {name: staticmethod(dict)})()
    assert module(value) == {name: {name: name}}
    compile(module.code, "listing", "exec")
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("name", WORDS.replace("__debug__", "").split())
def test_operators_and_their_arguments(name):
    with torch.library._scoped_library("odd_names", "FRAGMENT") as library:
        library.define(f"op(Tensor x, int {name}=2, float b=1.0) -> Tensor")
        library.impl("op", lambda x, *numbers: x * numbers[0] if numbers else x * 2, "CPU")
        x = torch.ones(1)
        assert torch.ops.odd_names.op(x, 3) == 3 and torch.ops.odd_names.op(x) == 2
        library.define(f"{name}(Tensor x) -> Tensor")
        library.impl(name, torch.neg, "CPU")
        assert torch.compile(getattr(torch.ops.odd_names, name))(x) == -1


@pytest.mark.parametrize("name", TEXTS[:-2])
def test_a_schema_takes_only_identifiers(name):
    for schema in (f"{name}(Tensor x) -> Tensor", f"f(Tensor {name}) -> Tensor"):
        with pytest.raises(RuntimeError, match="invalid schema"):
            torch._C.parse_schema(schema)

"""Exported programs compute what their modules do, at every size, and their files are checked."""

import copy
import io
import json
import subprocess
import sys
import zipfile

import pytest
import torch
from torch import nn
from torch.export import Dim, export
from torch.testing import assert_close

BATCH = ({0: Dim("batch")},)


class Call(nn.Module):
    def __init__(self, f):
        super().__init__()
        self.f = f

    def forward(self, x):
        return self.f(x)


def saved(program):
    torch.export.save(program, buffer := io.BytesIO())
    return buffer.getvalue()


def forms(program):
    functional, core = program.run_decompositions({}), program.run_decompositions()
    loaded = torch.export.load(io.BytesIO(saved(program)))
    return program, functional, core, loaded, loaded.run_decompositions({})


def test_every_form_of_a_model_serves_every_batch(example):
    model, make = example
    for program in forms(export(model, (make(4),), dynamic_shapes=BATCH)):
        run = program.module()
        for x in map(make, (1, 7)):
            assert_close(run(x), model(x))


def test_a_program_stays_right_once_it_is_native_and_trains():
    model, x = nn.Sequential(nn.Linear(3, 4), nn.Tanh()), torch.randn(2, 3)
    run = copy.deepcopy(export(model, (x,)).module())
    for each in (model, run):
        for _ in range(4):
            each(x).sum().backward()
    assert_close([p.grad for p in run.parameters()], [p.grad for p in model.parameters()])


def write_through_dropout(x):
    y = x + 1
    torch.dropout(y, 0.5, False).mul_(2)
    return y


def write_through_views(x):
    y = x.clone(memory_format=torch.contiguous_format)
    row, flat = y[0], y.view(-1)
    y.t().unbind()[1].add_(5)
    flat[-1] = 7
    y.unsqueeze_(0)
    return y, row * 2


def assign_by_mask(x):
    y = x.clone()
    y[y > 0] = 0
    return y


FUNCTIONS = {
    "dropout": write_through_dropout,
    "views": write_through_views,
    "assign_by_mask": assign_by_mask,
    "last_row": lambda x: x[x.shape[0] - 1] * x.shape[0] ** 0.5,
    "arithmetic": lambda x: x.new_ones(x.numel() // 2 + 1).cumsum(0),
    "mask": lambda x: x[x > 0].unsqueeze(0).sum(1) + x.nonzero().shape[0],
    "item": lambda x: x * x.sum().item(),
    "constant": lambda x: x + torch.tensor([1.0, 2.0, 3.0]) * int(torch.tensor(2) + 1),
    "einsum": lambda x: torch.einsum("bi,bj->bij", x, x),
    "normalize": lambda x: nn.functional.normalize(x).double().var(0, correction=0),
    "cond": lambda x: torch.cond(x.sum() > 0, lambda: x.sin(), lambda: x * x.shape[0]),
    "cond_on_size": lambda x: torch.cond(x.shape[0] > 4, torch.sin, torch.cos, (x,)),
    "nested": lambda x: {"max": tuple(x.max(1)), "rows": x.shape[0], "none": None},
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions(name):
    torch.manual_seed(0)
    f = FUNCTIONS[name]
    for program in forms(export(Call(f), (torch.randn(4, 3),), dynamic_shapes=BATCH)):
        for x in (torch.randn(2, 3), torch.randn(3, 9).t()):
            assert_close(program.module()(x), f(x))


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x * len(x),
        lambda x: x if x.shape[0] > 100 else -x,
        lambda x: x + torch.ones(4, 3),
        lambda x: torch.stack(list(x)),
    ],
)
def test_fixing_or_branching_on_a_declared_size_is_an_error(f):
    with pytest.raises(RuntimeError, match="batch"):
        export(Call(f), (torch.ones(4, 3),), dynamic_shapes=BATCH)


def test_a_branch_that_the_samples_miss_is_checked_on_each_call():
    model = Call(lambda x: -x if x.shape[0] == 37 else x + 1)
    for program in forms(export(model, (torch.ones(4),), dynamic_shapes=BATCH)):
        assert program.module()(torch.ones(36)).sum() == 72
        with pytest.raises(RuntimeError, match="assertion"):
            program.module()(torch.ones(37))


def test_automatic_and_derived_sizes():
    run = export(nn.Linear(3, 2), (torch.ones(4, 3),), dynamic_shapes=([Dim.AUTO] * 2,)).module()
    assert run(torch.ones(9, 3)).shape == (9, 2)
    shapes = ({0: 2 * Dim("half", max=10)},)
    run = export(Call(lambda x: x.view(-1, 2)), (torch.ones(4),), dynamic_shapes=shapes).module()
    assert run(torch.ones(20)).shape == (10, 2)
    for size in (5, 22):
        with pytest.raises(RuntimeError, match="Expected input"):
            run(torch.ones(size))


def test_assigning_to_a_buffer_is_a_write():
    class Running(nn.Module):
        def __init__(self):
            super().__init__()
            self.total = nn.Buffer(torch.zeros(2))

        def forward(self, x):
            self.total = self.total + x
            return self.total * 2

    model = Running()
    run = export(model, (torch.ones(2),)).run_decompositions().module()
    assert type(model.total) is torch.Tensor and model.total.sum() == 0
    assert [run(torch.ones(2))[0].item() for _ in range(3)] == [2, 4, 6]


def altered(change):
    """Return a saved program whose members, with the JSON ones parsed, `change` has edited."""
    content = saved(export(nn.Linear(3, 2), (torch.ones(4, 3),), dynamic_shapes=BATCH))
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        files = {name.rpartition("/")[2]: (name, archive.read(name)) for name in archive.namelist()}
    members = {key: json.loads(x) if key.endswith("json") else x for key, (_, x) in files.items()}
    change(members, members["model.json"]["graph_module"]["graph"])
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for key, value in members.items():
            archive.writestr(files[key][0], json.dumps(value) if key.endswith("json") else value)
    return buffer


def weight(members):
    return members["model_weights_config.json"]["config"]["weight"]


def batch_size(graph):
    return graph["tensor_values"]["input"]["sizes"][0]["as_expr"]


DAMAGE = [
    (lambda m, g: m["model.json"]["schema_version"].update(major=9), "version"),
    (
        lambda m, g: g["nodes"][0].update(target="torch.ops.aten.missing.default"),
        "unknown operator",
    ),
    (lambda m, g: g["nodes"][0].update(target="builtins.print"), "unknown operator"),
    (lambda m, g: g["nodes"][0]["inputs"].clear(), "do not fit"),
    (lambda m, g: batch_size(g).update(expr_str="print('ran')"), "cannot read the size"),
    (lambda m, g: weight(m).update(use_pickle=True), "pickle"),
    (lambda m, g: weight(m)["tensor_meta"].update(storage_offset={"as_int": 9}), "does not fit"),
    (lambda m, g: m.pop("weight_0"), "no member"),
    (lambda m, g: g.pop("outputs"), "damaged"),
]


@pytest.mark.parametrize("change, message", DAMAGE)
def test_damaged_files_are_refused(change, message):
    with pytest.raises(RuntimeError, match=message):
        torch.export.load(altered(change))


def test_a_name_in_a_file_stays_a_name(capsys):
    def rename(members, graph):
        for each in (graph["nodes"][0]["outputs"], graph["outputs"]):
            each[0]["as_tensor"]["name"] = "x = print('ran'); y"

    assert torch.export.load(altered(rename)).module()(torch.ones(5, 3)).shape == (5, 2)
    assert capsys.readouterr().out == ""


def test_inspect_describes_files(tmp_path):
    from rushlight.export._inspect import describe

    model = nn.Linear(3, 2)
    torch.save({"model": model.state_dict(), "step": 7}, tmp_path / "a.pt")
    header = json.dumps({"w": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}}).encode()
    (tmp_path / "a.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + bytes(8))
    assert "float32[2, 3]" in describe(str(tmp_path / "a.pt"))
    assert "F32[2]" in describe(str(tmp_path / "a.safetensors"))
    torch.export.save(export(model, (torch.ones(4, 3),), dynamic_shapes=BATCH), tmp_path / "a.pt2")
    command = [sys.executable, "-m", "rushlight", "--inspect", tmp_path / "a.pt2"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "float32[s0, 3]" in text and "aten.linear.default" in text

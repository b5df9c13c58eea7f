"""Files that the first release wrote still open whole.

Running this file writes them again: `python -m rushlight tests/graphs/test_released_files.py DIR`.
Do that only to add the files of a new version of a format, and keep the old ones.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import torch
from torch import Tensor, nn
from torch.testing import assert_close

FILES = Path(__file__).with_name("files")


class Result(NamedTuple):
    values: Tensor
    calls: int


class Plain(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.GELU(), nn.Linear(4, 3))
        self.shift = nn.Buffer(torch.arange(3.0))

    def forward(self, x):
        return (self.layers(x) + self.shift)[:, 1:].reshape(x.shape[0], -1, 1)


class Looping(Plain):
    def __init__(self):
        super().__init__()
        self.calls, self.scales = 0, {"a": 0.5}

    def forward(self, x, limit: float = 2.0):
        self.calls += 1
        for step in range(4):
            if x.abs().max() > limit or step == 2:
                break
            with torch.no_grad():
                x = nn.functional.softplus(self.layers(x)) * self.scales["a"] + self.shift
        return Result(x.to(torch.float64)[..., 1:], self.calls)


def state():
    base = torch.arange(6.0)
    return {"model": Plain().state_dict(), "views": [base, base[1::2]], "half": base.bfloat16()}


def write(folder):
    x, extra = torch.ones(4, 3), {"note": "kept"}
    torch.save(state(), folder / "checkpoint.pt")
    torch.save(state(), folder / "legacy.pt", _use_new_zipfile_serialization=False)
    torch.jit.save(torch.jit.script(Looping().eval()), folder / "scripted-1.pt", extra)
    torch.jit.save(torch.jit.trace(Plain().eval(), x), folder / "traced-1.pt", extra)
    program = torch.export.export(Plain().eval(), (x,), dynamic_shapes=[{0: torch.export.Dim("n")}])
    torch.export.save(program, folder / "exported.pt2", extra_files=extra)


@pytest.mark.parametrize("name", ["checkpoint.pt", "legacy.pt"])
def test_checkpoints(name):
    loaded = torch.load(FILES / name)
    assert_close(loaded, state())
    assert len({view.untyped_storage().data_ptr() for view in loaded["views"]}) == 1


@pytest.mark.parametrize(
    ("name", "cls"), [("scripted-1.pt", Looping), ("traced-1.pt", Plain), ("exported.pt2", Plain)]
)
def test_programs(name, cls):
    model, extra = cls().eval(), {}
    if name.endswith(".pt2"):
        run = torch.export.load(FILES / name, extra_files=extra).module()
    else:
        run = torch.jit.load(FILES / name, _extra_files=extra)
    assert extra["note"] in ("kept", b"kept")
    assert_close(run.state_dict(), model.state_dict())
    for x in (torch.full((5, 3), 0.1), torch.full((2, 3), 9.0)):
        assert_close(run(x), model(x))


if __name__ == "__main__":
    write(Path(sys.argv[1]))

"""`.pt2` files go both ways between PyTorch and rushlight."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

import rushlight

build = runpy.run_path(str(Path(__file__).parents[1] / "graphs" / "models.py"))["build"]


def check(writer, reader, model, shape, path, functional):
    example, shapes = writer.randn(4, *shape), ({0: writer.export.Dim("batch")},)
    program = writer.export.export(model, (example,), dynamic_shapes=shapes)
    writer.export.save(program.run_decompositions() if functional else program, path)
    run = reader.export.load(path).module()
    for sign, batch in ((1, 3), (-1, 3), (1, 6)):
        x = sign * np.random.default_rng(0).standard_normal((batch, *shape), np.float32)
        found, wanted = run(reader.from_numpy(x)), model(writer.from_numpy(x))
        np.testing.assert_allclose(found.detach().numpy(), wanted.detach().numpy(), 1e-4, 1e-5)


BOTH_WAYS = pytest.mark.parametrize(
    "writer, reader", [(torch, rushlight), (rushlight, torch)], ids=["read", "write"]
)


@BOTH_WAYS
@pytest.mark.parametrize(
    "name", ["mlp", "convolutional", "lstm", "transformer", "decoder", "writer"]
)
def test_models(writer, reader, name, tmp_path):
    writer.manual_seed(0)
    make, shape = build(writer)[name]
    check(writer, reader, make().eval(), shape, tmp_path / "model.pt2", name == "writer")


@BOTH_WAYS
def test_branches_constants_and_training_statistics(writer, reader, tmp_path):
    class Model(writer.nn.Module):
        def __init__(self):
            super().__init__()
            self.norm = writer.nn.BatchNorm1d(3)

        def forward(self, x):
            y = self.norm(x) + writer.tensor([1.0, 2.0, 3.0]) + x[x > 0].sum()
            return writer.cond(x.sum() > 0, lambda y: y.sin(), lambda y: y.cos(), (y,))

    check(writer, reader, Model(), (3,), tmp_path / "model.pt2", functional=writer is rushlight)


@pytest.mark.filterwarnings("error:the program is right only")
@pytest.mark.parametrize(
    "fits, accepted, refused",
    [
        (lambda n: abs(n - 9) < 5, 7, 14),
        (lambda n: n & 2, 7, 8),
        (lambda n: round(n / 3) < 4, 6, 12),
    ],
    ids=["abs", "bits", "unreadable"],
)
def test_no_condition_on_sizes_is_passed_over(tmp_path, fits, accepted, refused):
    class Choosy(torch.nn.Module):
        def forward(self, x):
            return x.sum() if fits(x.shape[0]) else -x.sum()

    shapes = (dict.fromkeys((0, 1), torch.export.Dim.AUTO),)
    program = torch.export.export(Choosy(), (torch.ones(6, 3),), dynamic_shapes=shapes)
    torch.export.save(program, tmp_path / "a.pt2")
    loaded = rushlight.export.load(tmp_path / "a.pt2")
    rushlight.export.save(loaded, tmp_path / "again.pt2")
    for each in (
        loaded,
        loaded.run_decompositions(),
        rushlight.export.load(tmp_path / "again.pt2"),
    ):
        assert each.module()(rushlight.ones(accepted, 5)) == accepted * 5
        with pytest.raises(RuntimeError, match="exported for"):
            each.module()(rushlight.ones(refused, 5))


def test_the_conditions_in_a_file_of_pytorch_are_checked(tmp_path):
    class Choosy(torch.nn.Module):
        def forward(self, x, pair, *rest, key=None):
            n, other, last, k = (each.shape[0] for each in (x, pair["a"], rest[0], key))
            fits = n % 3 == 0 and 2 * n > other and max(last, 7) != 37 and k**0.5 < 5
            return x.sum() if fits else -x.sum()

    def call(ones, n, other, last, k):
        return (ones(n), {"a": ones(other)}, ones(last)), {"key": ones(k)}

    free = {0: torch.export.Dim.AUTO}
    shapes = {"x": free, "pair": {"a": free}, "rest": (free,), "key": free}
    program = torch.export.export(Choosy(), *call(torch.ones, 6, 5, 8, 9), dynamic_shapes=shapes)
    torch.export.save(program, tmp_path / "a.pt2")
    loaded = rushlight.export.load(tmp_path / "a.pt2")
    for run in (loaded.module(), loaded.run_decompositions().module()):
        args, kwargs = call(rushlight.ones, 9, 4, 3, 2)
        assert run(*args, **kwargs) == 9
        for sizes in ((7, 5, 8, 9), (6, 12, 8, 9), (6, 5, 37, 9), (6, 5, 8, 25)):
            args, kwargs = call(rushlight.ones, *sizes)
            with pytest.raises(RuntimeError, match="exported for"):
                run(*args, **kwargs)

"""Export sees a few samples of each dynamic size. At any other, a program is right or says so."""

import io

import pytest
import torch
from torch.export import Dim, export
from torch.testing import assert_close

FAR = 200_001  # Beyond every sample.


class Call(torch.nn.Module):
    def __init__(self, f):
        super().__init__()
        self.f = f

    def forward(self, x):
        return self.f(x)


def forms(f):
    program = export(Call(f), (torch.arange(6.0),), dynamic_shapes=({0: Dim("n")},))
    torch.export.save(program, file := io.BytesIO())
    return program.module(), torch.export.load(file).module(), program.run_decompositions().module()


# Each reads a size that is the same in all the samples, and another at the given input.
READS = {
    "tail": (lambda x: x.sum() + x[100_000:].shape[0], FAR),
    "head": (lambda x: x[:2].sum() / (x[:2] * 2).numel(), 1),
    "stride": (lambda x: torch.ones(x[::100_000].shape), FAR),
    "quotient": (lambda x: x.sum() + torch.ones(x.shape[0] // 100_000).size(0), FAR),
    "minimum": (lambda x: x.sum() + x.new_ones(torch.sym_min(x.shape[0], 2)).size(0), 1),
    "diagonal": (lambda x: x.sum() + x.expand(2, -1).diagonal().size(0), 1),
    "values": (lambda x: x.sum() + torch.bincount(x.long()).float().shape[0], 9),
}


@pytest.mark.parametrize(("f", "size"), READS.values(), ids=list(READS))
def test_a_size_that_no_sample_changes_is_still_read(f, size):
    *whole, decomposed = forms(f)
    usual, unusual = torch.arange(6.0), torch.arange(float(size))
    for run in (*whole, decomposed):
        assert_close(run(usual), f(usual))
    for run in whole:
        assert_close(run(unusual), f(unusual))
    try:
        result = decomposed(unusual)
    except RuntimeError as error:  # A decomposition takes plain integers, so it may fix the size.
        assert "assertion" in str(error)
    else:
        assert_close(result, f(unusual))


# Each has a structure that holds in all the samples, and not at the given input.
ASSUMES = {
    "parts": (lambda x: sum(part.sum() for part in x.split(100_000)), FAR),
    "rows": (lambda x: x.sum() + sum(x[100_000:].unbind()), 100_002),
    "length": (lambda x: x.sum() / len(x[:2]), 1),
    "equal": (lambda x: x if x[:100_000].shape == x.shape else -x, FAR),
    "rank": (lambda x: x.sum() + (x.squeeze() + 1).dim(), 1),
}


@pytest.mark.parametrize(("f", "size"), ASSUMES.values(), ids=list(ASSUMES))
def test_what_the_samples_cannot_show_is_checked_on_each_call(f, size):
    for run in forms(f):
        assert_close(run(x := torch.arange(9.0)), f(x))
        with pytest.raises(RuntimeError, match="assertion"):
            run(torch.arange(float(size)))


def test_sizes_that_are_fixed_leave_no_trace(example):
    model, make = example
    program = export(model, (make(4),), dynamic_shapes=({0: Dim("batch")},))
    assert "assert" not in program.graph_module.code


def test_squeeze_removes_a_dynamic_size_of_one():
    for run in forms(lambda x: x.squeeze() * 2):
        assert [run(torch.ones(n)).shape for n in (1, 3)] == [(), (3,)]

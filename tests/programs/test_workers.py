"""Worker processes deliver, report their failures, and leave nothing behind."""

import multiprocessing
import os
import subprocess
import sys
import textwrap
import threading

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader


class Calling:
    def __init__(self, function, length=8):
        self.function, self.length = function, length

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return self.function(index)


def forked(function, **options):
    return DataLoader(Calling(function), num_workers=2, multiprocessing_context="fork", **options)


@pytest.fixture(autouse=True)
def no_process_is_left():
    yield
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("size", [0, 3, 300_000])
def test_batches_are_writable_copies_of_memory_that_the_dataset_reuses(size):
    reused = np.zeros(size, np.float32)

    def sample(index):
        reused[:] = index
        return torch.from_numpy(reused)

    for index, batch in enumerate(forked(sample, batch_size=None)):
        assert torch.equal(batch.add_(1), torch.full((size,), index + 1.0))


def test_views_and_dtypes_survive():
    views = [
        torch.arange(6).view(2, 3).t(),
        torch.arange(9.0)[1::3].bfloat16(),
        torch.tensor(1j).conj(),
    ]
    for got, sent in zip(next(iter(forked(lambda _: views, batch_size=None))), views, strict=True):
        torch.testing.assert_close(got, sent)


def test_an_exception_keeps_its_type_and_the_pass_goes_on():
    batches = iter(forked(lambda index: {1: 1, 2: 2}[index]))
    with pytest.raises(KeyError, match="worker process 0"):
        next(batches)
    assert next(batches).tolist() == [1]
    del batches


def test_a_worker_that_dies_is_reported():
    with pytest.raises(RuntimeError, match="exited unexpectedly with exit code 3"):
        list(forked(lambda _: os._exit(3)))


def test_a_stuck_worker_times_out_and_is_ended():
    with pytest.raises(RuntimeError, match="timed out"):
        list(forked(lambda _: threading.Event().wait(), timeout=0.05))


def test_an_abandoned_pass_does_not_leak_into_the_next():
    loader = forked(int, persistent_workers=True)
    next(iter(loader))
    assert [batch.item() for batch in loader] == list(range(8))


def test_out_of_order_delivers_everything():
    assert sorted(batch.item() for batch in forked(int, in_order=False)) == list(range(8))


def run(tmp_path, program):
    script = tmp_path / "program.py"
    script.write_text(textwrap.dedent(program))
    command = [sys.executable, "-m", "rushlight", script]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=300).stdout


def test_workers_end_when_the_loader_is_killed(tmp_path):
    # The workers hold the output pipe, so the run returns only when they have gone.
    program = """
        import os, torch
        if __name__ == "__main__":
            batches = iter(torch.utils.data.DataLoader(range(99), num_workers=2))
            print(next(batches).item(), flush=True)
            os.kill(os.getpid(), 9)
    """
    assert run(tmp_path, program) == "0\n"


def test_spawned_workers_have_the_alias_and_shared_memory(tmp_path):
    program = """
        import torch

        class Marks(torch.utils.data.Dataset):
            def __init__(self):
                self.seen = torch.zeros(2).share_memory_()

            def __getitem__(self, index):
                self.seen[index] = 7
                return torch.__name__

        if __name__ == "__main__":
            marks = Marks()
            options = dict(sampler=[1], num_workers=1, multiprocessing_context="spawn")
            print(list(torch.utils.data.DataLoader(marks, **options)), marks.seen.tolist())
    """
    assert run(tmp_path, program) == "[['rushlight']] [0.0, 7.0]\n"


def add_index(index, total):
    total[index] = 1 / (2 - index)


def test_processes_write_to_shared_memory_and_report_errors():
    total = torch.zeros(3).share_memory_()
    torch.multiprocessing.spawn(add_index, (total,), 2, start_method="fork")
    assert total.tolist() == [0.5, 1, 0]
    with pytest.raises(torch.multiprocessing.ProcessRaisedException, match="ZeroDivisionError"):
        torch.multiprocessing.spawn(add_index, (total,), 3, start_method="fork")

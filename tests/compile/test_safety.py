"""Wrong arguments raise at the user's line, and nothing that goes wrong corrupts memory."""

import os
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F

from rushlight._compiler.llvm import cache

X, LABELS = torch.ones(2, 3), torch.tensor([0, 7])
MISTAKES = {
    "shapes": (lambda: X + torch.ones(4), RuntimeError, r"add\(\).*\[2, 3\].*\[4\]"),
    "product": (lambda: F.linear(X, torch.ones(5, 4)), RuntimeError, r"linear\(\).*2x3 and 4x5"),
    "dtypes": (lambda: X @ X.t().double(), RuntimeError, r"matmul\(\).*float32.*float64"),
    "dimension": (lambda: X.sum(2), IndexError, r"sum\(\).*\[-2, 1\].*got 2"),
    "view": (lambda: (X * 2).view(4), RuntimeError, r"view\(\).*\[4\].*size 6"),
    "position": (lambda: (X * 2)[5], IndexError, r"select\(\).*index 5.*size 2"),
    "indices": (lambda: X[LABELS + 1], IndexError, r"index\(\).*index 8.*size 2"),
    "embedding": (lambda: F.embedding(LABELS, X), IndexError, r"embedding\(\).*7"),
    "target": (lambda: F.cross_entropy(X * 2, LABELS), IndexError, r"cross_entropy.*Target 7"),
    "computed": (lambda: X.gather(1, X.cumsum(1).long()), RuntimeError, r"gather\(\).*index 3"),
    "strides": (
        lambda: (X * 2).as_strided((9, 9), (9, 1)),
        RuntimeError,
        r"as_strided\(\).*\[9, 9\]",
    ),
    "type": (lambda: X.softmax("1"), TypeError, r"softmax\(\).*str"),
}


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_raises_at_its_line_with_the_name_and_values(name, compiled):
    function, error, message = MISTAKES[name]
    for _ in range(3):
        with pytest.raises(error, match=message) as raised:
            (torch.compile(function) if compiled else function)()
        lines = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(raised.tb)]
        assert (__file__, function.__code__.co_firstlineno) in lines


def test_a_hot_eager_lookup_still_checks_its_indices():
    table, good = torch.ones(4, 100_000), torch.tensor([3, 0])
    for _ in range(40):
        F.embedding(good, table)
        table.index_add_(0, good, table[:2].clone(), alpha=0)
    for bad in (4, -1, 1 << 40):
        with pytest.raises(IndexError):
            F.embedding(torch.tensor([0, bad]), table)
        with pytest.raises((IndexError, RuntimeError)):
            table.index_add_(0, torch.tensor([0, bad]), torch.ones(2, 100_000))
    assert table.unique().tolist() == [1]


def test_indices_that_escape_their_check_stay_inside_the_buffers():
    memory = torch.zeros(3, 4)
    wild = torch.tensor([-(1 << 62), -5, 4, 1 << 62])

    def unchecked(index):
        torch.ops.aten._put_(memory[1], [index], torch.ones(4), "add")
        return torch.ops.aten._take(memory[1], [index])

    compiled = torch.compile(unchecked)
    for index in (torch.arange(4), torch.arange(4), wild):
        taken = compiled(index)
    assert memory.sum(1).tolist() == [0, 12, 0] and taken.min() >= 2


PROGRAM = """
import torch
compiled = torch.compile(lambda x: (x @ x).tanh().sum())
print([round(compiled(torch.eye(40)).item(), 3) for _ in range(3)])
"""


def run_with_cache(tmp_path, cache):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-W", "error", "-m", "rushlight", tmp_path / "program.py"]
    environment = os.environ | {"RUSHLIGHT_CACHE_DIR": str(cache)}
    assert subprocess.check_output(command, env=environment, text=True) == f"{[30.464] * 3}\n"


def test_a_damaged_cache_costs_only_a_recompile(tmp_path):
    run_with_cache(tmp_path, tmp_path / "cache")
    contents = {file: file.read_bytes() for file in (tmp_path / "cache" / "kernels").iterdir()}
    assert len(contents) >= 4
    first = next(iter(contents.values()))
    for at, (file, content) in enumerate(contents.items()):
        flipped = content[:200] + bytes([content[200] ^ 1]) + content[201:]
        file.write_bytes([b"", flipped, content[:-50], first][at % 4])
    run_with_cache(tmp_path, tmp_path / "cache")
    assert {file: file.read_bytes() for file in contents} == contents


def test_processes_can_fill_one_cache_at_once(tmp_path):
    folders = [tmp_path / name for name in "abc"]
    for folder in folders:
        folder.mkdir()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda folder: run_with_cache(folder, tmp_path / "cache"), folders))
    assert all(file.name[0] == "k" for file in (tmp_path / "cache" / "kernels").iterdir())


def test_a_full_cache_loses_its_older_half(tmp_path, monkeypatch):
    for age in range(10):
        (tmp_path / f"p{age}").write_bytes(bytes(100))
        os.utime(tmp_path / f"p{age}", (1000 - age,) * 2)
    monkeypatch.setattr(cache, "directory", lambda: tmp_path)
    monkeypatch.setattr(cache, "MAX_PROGRAM_BYTES", 900)
    cache.write("k", b"")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["k", *(f"p{n}" for n in range(5))]


LONG_PROGRAM = """
import sys, torch
from rushlight._compiler import program

def step(x, scale):
    for at in range(12):
        x = torch.nn.functional.dropout(x.t() @ x, 0.1).tanh() * scale + int(sys.argv[1])
    return x.sort().values.sum()

compilations, compiled = [], torch.compile(step)
program.Compilation = lambda graph, real=program.Compilation: compilations.append(1) or real(graph)
for scale in (0.1, 0.2, 0.3, 0.4, 0.5):
    results = [torch.manual_seed(0) and f(torch.eye(9), scale) for f in (compiled, step)]
    torch.testing.assert_close(*results)
print(len(compilations))
"""


def test_a_later_process_reuses_a_whole_program_and_only_the_same_one(tmp_path):
    def compilations(constant):
        command = [sys.executable, "-W", "error", "-m", "rushlight", script, str(constant)]
        environment = os.environ | {"RUSHLIGHT_CACHE_DIR": str(tmp_path)}
        return int(subprocess.check_output(command, env=environment))

    (script := tmp_path / "program.py").write_text(LONG_PROGRAM)
    assert [compilations(constant) for constant in (1, 1, 2)] == [1, 0, 1]
    for kernel in (tmp_path / "kernels").glob("k*"):
        kernel.unlink()
    assert compilations(1) == 1


def test_a_cache_that_cannot_be_written_or_trusted_is_not_used(tmp_path):
    (tmp_path / "file").touch()
    run_with_cache(tmp_path, tmp_path / "file" / "cache")
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels").chmod(0o777)
    run_with_cache(tmp_path, tmp_path)
    assert not list((tmp_path / "kernels").iterdir())


MANY_CORES = """
import os
os.sched_getaffinity = lambda _: range(11)
import rushlight as torch

torch.manual_seed(0)
x, weight = torch.randn(900, 300), torch.randn(300, 300)
step = torch.compile(lambda: ((x @ weight).tanh().t() @ x).softmax(1).sort(1)[0] + weight.sum(0))
expected, first = step(), step()
torch.testing.assert_close(first, expected, atol=1e-3, rtol=1e-3)
for threads in (11, 3, 1, 8, 2, 9):
    torch.set_num_threads(threads)
    assert all(step().equal(first) for _ in range(10)), threads
"""


def test_more_threads_than_queues_and_fewer_give_the_same_bits():
    subprocess.run([sys.executable, "-c", MANY_CORES], check=True, timeout=120)

"""CUDA tensors and compiled programs, on a real GPU or on `simulator.py` (`make gpu`)."""

import copy
import gc
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

from rushlight._capture.compiled import Compiled
from rushlight._compiler.cuda import loop_kernel, runtime
from rushlight._compiler.cuda.pipeline import GpuStretch

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
from workloads import WORKLOADS  # noqa: E402

PTXAS = shutil.which("ptxas", path=os.pathsep.join([*(f"{x}/nvidia/cu13/bin" for x in sys.path)]))
TEN = list(WORKLOADS)[:10]


def losses(name, device, wrap):
    step = wrap(WORKLOADS[name](device, 0.125))
    return [step().item() for _ in range(4)]


@pytest.mark.parametrize("name", TEN)
def test_workloads_train_as_on_the_cpu_and_their_kernels_assemble(name, tmp_path):
    compiled, segments = Compiled(), []
    compiled.on_flush = lambda reason, calls, segment: segments.append(segment)
    want = losses(name, "cpu", lambda step: step)
    assert losses(name, "cuda", compiled.wrap) == pytest.approx(want, rel=1e-3)
    stretches = [x for x in segments[-1].program.executable.stretches if type(x) is GpuStretch]
    codes = {x.code for stretch in stretches for x in stretch.launches}
    kernels = [loop_kernel.emit(code) for code in codes if type(code) is loop_kernel.GpuCode]
    assert kernels
    if not (ptxas := PTXAS or shutil.which("ptxas")):
        pytest.skip("there is no ptxas; pip install nvidia-cuda-nvcc")
    for at, kernel in enumerate(kernels):
        (source := tmp_path / f"{at}.ptx").write_bytes(ptx := runtime.ptx_of(kernel))
        assert b".extern" not in ptx
        subprocess.run([ptxas, "-arch=sm_90", source, "-o", tmp_path / "out"], check=True)


@pytest.mark.parametrize(
    ("shape", "dim"),
    [((70_001,), 0), ((3000, 5), 0), ((5, 3000), 1), ((40, 33, 50), (0, 2)), ((7, 3), 1)],
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16, torch.int64])
def test_reductions_of_every_shape(shape, dim, dtype):
    x = torch.randint(-2, 3, shape).to(dtype)
    for reduce in (torch.sum, torch.amax, lambda x, dim: (x > 1).any(dim)):
        assert torch.equal(reduce(x.cuda(), dim).cpu(), reduce(x, dim))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
def test_products_in_every_layout(dtype):
    def products(a, b, c):
        heads = c.transpose(1, 2)
        return a @ b, b.T @ a.T, a[:, ::2] @ b[::2], c @ b, heads @ heads.mT, a[:1].expand(5, 8) @ b

    operands = [torch.randint(-2, 3, size).to(dtype) for size in [(6, 8), (8, 5), (2, 7, 4, 8)]]
    got = products(*[x.cuda() for x in operands])
    assert_close([x.cpu() for x in got], list(products(*operands)), rtol=0, atol=0)


def test_views_and_writes_share_memory():
    x = torch.arange(12.0, device="cuda").view(3, 4)
    x.t()[1].mul_(-1)
    x[2, 2:] = torch.tensor([7.0, 8.0])
    x[[0, 0], [0, 3]] += 1
    assert x.tolist() == [[1, -1, 2, 4], [4, -5, 6, 7], [8, -9, 7, 8]]
    assert x[1].data_ptr() == x.data_ptr() + 16
    assert repr(x[0, :2]) == "tensor([ 1., -1.], device='cuda:0')"
    assert x[x > 6].tolist() == [7, 8, 7, 8] and x.nonzero().is_cuda


def test_mistakes_are_clear_errors_and_the_process_goes_on():
    x = torch.ones(3, device="cuda")
    for run in (lambda f: f(), lambda f: torch.compile(f)()):
        for mixed in (lambda: x + torch.ones(3), lambda: torch.cat([x, torch.ones(3)])):
            with pytest.raises(RuntimeError, match="same device"):
                run(mixed)
        with pytest.raises(IndexError, match="index 3 is out of bounds"):
            run(lambda: x[torch.tensor([3], device="cuda")])
    with pytest.raises(TypeError, match=r"Use Tensor.cpu\(\)"):
        np.asarray(x)
    with pytest.raises(torch.cuda.OutOfMemoryError, match="Tried to allocate"):
        torch.ones(1 << 42, device="cuda")
    with pytest.raises(RuntimeError, match="cannot use cuda:9"):
        x.to("cuda:9")
    assert (x * torch.tensor(2.0)).tolist() == [2, 2, 2]


def test_the_random_stream_is_seeded_and_apart_from_the_cpus():
    torch.manual_seed(3)
    first, after = torch.randn(100_000, device="cuda"), torch.rand(1)
    torch.manual_seed(3)
    assert torch.rand(1) == after and torch.equal(first, torch.randn(100_000, device="cuda"))
    assert abs(first.mean()) < 0.02 and abs(first.std() - 1) < 0.02
    assert abs((first[1:] * first[:-1]).mean()) < 0.02
    drop = torch.compile(lambda x: F.dropout(x, 0.25))
    torch.cuda.manual_seed(5)
    got = [drop(first) for _ in range(4)]
    torch.cuda.manual_seed(5)
    assert_close(got, [F.dropout(first, 0.25) for _ in range(4)])
    assert abs((got[3] == 0).float().mean() - 0.25) < 0.01


def test_checkpointing_draws_the_same_numbers_again():
    x = torch.ones(50, device="cuda", requires_grad=True)
    y = checkpoint(lambda x: F.dropout(x).square(), x, use_reentrant=False)
    y.sum().backward()
    assert torch.equal(x.grad, 2 * y)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_mixed_precision_trains(dtype):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(8, 16), nn.LayerNorm(16), nn.Linear(16, 3)).cuda()
    optimizer, scaler = torch.optim.Adam(model.parameters(), 0.05), torch.amp.GradScaler("cuda")
    x, y, history = torch.randn(32, 8).cuda(), torch.randint(3, (32,)).cuda(), []
    for _ in range(12):
        with torch.autocast("cuda", dtype):
            assert [model[:n](x).dtype for n in (1, 2)] == [dtype, torch.float32]
            assert (x.cpu() @ x.cpu().T).dtype is torch.float32
            history.append(loss := F.cross_entropy(model(x), y))
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
    assert scaler.is_enabled() and history[-1] < 0.9 * history[0]


def test_files_keep_their_device_and_sharing():
    base, file = torch.arange(6.0, device="cuda"), io.BytesIO()
    torch.save([base, base[2:]], file)
    whole, part = torch.load(io.BytesIO(file.getvalue()))
    part += 1
    assert whole.is_cuda and whole.tolist() == [0, 1, 3, 4, 5, 6]
    assert torch.load(io.BytesIO(file.getvalue()), map_location="cpu")[1].is_cpu
    assert_close(copy.deepcopy(base), base)


def test_transforms_and_changing_sizes():
    weight, compiled = torch.randn(6, 4), Compiled()

    def slopes(x, weight):
        return torch.func.grad(lambda x: (x @ weight).tanh().sum())(x).sum(0)

    for length in range(20, 300, 31):
        x = torch.randn(length, 6)
        got = compiled.wrap(slopes)(x.cuda(), weight.cuda())
        assert_close(got.cpu(), slopes(x, weight), rtol=1e-4, atol=1e-4)
        assert_close((x.cuda().softmax(0) + length).cpu(), x.softmax(0) + length)
    assert compiled.tree.programs <= 2 < compiled.tree.native_runs


def test_a_repeated_step_is_one_graph_launch(monkeypatch):
    model = nn.Sequential(nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 8)).cuda()
    optimizer, x = torch.optim.AdamW(model.parameters()), torch.randn(16, 8, device="cuda")

    @torch.compile
    def step():
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()

    for _ in range(30):
        step()
    before = model[0].weight.clone()
    with monkeypatch.context() as patch:
        patch.delattr(runtime.Runner, "_launch")
        step()
    assert not torch.equal(before, model[0].weight)


def test_streams_events_pinned_memory_and_statistics():
    host, side = torch.arange(4096.0).pin_memory(), torch.cuda.Stream()
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    gc.collect()
    torch.cuda.reset_peak_memory_stats()
    held = torch.cuda.memory_allocated()
    start.record()
    with torch.cuda.stream(side):
        assert torch.cuda.current_stream() == side
        doubled = host.to("cuda", non_blocking=True) * 2
    torch.cuda.current_stream().wait_stream(side)
    doubled.record_stream(torch.cuda.current_stream())
    end.record()
    torch.cuda.synchronize()
    assert host.is_pinned() and not host.clone().is_pinned() and start.elapsed_time(end) > 0
    assert torch.equal(doubled.cpu(), 2 * host)
    assert torch.cuda.max_memory_allocated() > torch.cuda.memory_allocated() >= held + 4 * 4096


def test_scatters_add_in_order_when_asked_to_be_deterministic():
    values, index = torch.randn(500) * 10.0 ** torch.randint(8, (500,)), torch.randint(3, (500,))
    want = torch.zeros(3).index_add(0, index, values)
    torch.use_deterministic_algorithms(True)
    try:
        got = torch.zeros(3, device="cuda").index_add(0, index.cuda(), values.cuda())
    finally:
        torch.use_deterministic_algorithms(False)
    assert torch.equal(got.cpu(), want)


def test_names_that_scripts_use_around_the_gpu():
    with torch.cuda.device_of(torch.ones(1, device="cuda")):
        assert f"{torch.cuda.memory_allocated():,}" in torch.cuda.memory_summary()
    assert torch.cuda.get_arch_list() == ["sm_{}{}".format(*torch.cuda.get_device_capability())]
    side = torch.cuda.Stream()
    with torch.cuda.StreamContext(side):
        assert torch.cuda.current_stream() == side
    assert torch.cuda.current_stream() != side
    with pytest.raises(NotImplementedError, match="not built for the GPU"):
        torch.cuda.CUDAGraph()

"""How compiled code holds up: on a busy machine, over many steps, on long graphs, and cold.

python -m rushlight benchmarks/scaling.py [busy_core many_steps long_graphs empty_cache]
"""

import gc
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import torch
from workloads import WORKLOADS, Data, adam, mlp, training

SPIN = "while True: pass"


def mean_ms(step, seconds: float = 1.5) -> float:
    """The mean, since a median would hide the steps in which a thread was descheduled."""
    times, deadline = [], time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline:
        step().item()
        times.append(time.perf_counter() - start)
    return statistics.fmean(times) * 1e3


def warmed(name: str):
    step = torch.compile(WORKLOADS[name]("cpu", 1.0))
    for _ in range(10):
        step().item()
    return step


def busy_core() -> None:
    print("With another process keeping one core busy")
    for name in ["classifier", "pinn", "neural_ode", "lstm", "convnet", "char_gpt"]:
        step = warmed(name)
        idle = mean_ms(step)
        with subprocess.Popen([sys.executable, "-c", SPIN]) as spinner:
            busy = mean_ms(step)
            spinner.kill()
        print(f"  {name:12} {idle:7.2f} ms idle, {busy:7.2f} ms busy, {busy / idle:.2f}x")


def resident_mb() -> float:
    report = subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())])
    return int(report) / 1024


def many_steps() -> None:
    print("Resident memory over 10,000 steps")
    for name in ["classifier", "policy_gradient"]:
        step, before = warmed(name), resident_mb()
        for _ in range(10_000):
            step().item()
        print(f"  {name:16} {before:.1f} MB, then {resident_mb():.1f} MB")


def unrolled(length: int):
    data = Data("cpu")
    field, start = data.init(mlp([8, 32, 8], torch.nn.Tanh)), data.normal(64, 8)

    def loss() -> torch.Tensor:
        state = start
        for _ in range(length):
            state = state + 0.01 * field(state)
        return state.square().mean()

    return torch.compile(training(loss, adam(field.parameters())))


def compile_seconds(length: int) -> float:
    step, start = unrolled(length), time.perf_counter()
    for _ in range(4):
        step().item()
    return time.perf_counter() - start


def long_graphs() -> None:
    print("Time and memory to compile an unrolled loop")
    compile_seconds(20)  # Its kernels are those of the longer ones.
    for length in (100, 1000):
        seconds = compile_seconds(length)
        gc.collect()
        tracemalloc.start()
        compile_seconds(length)
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        print(f"  {length:5} iterations {seconds:6.2f} s, {peak:6.1f} MB")


def empty_cache() -> None:
    print("A short eager script, of 25 steps, with an empty kernel cache and a warm one")
    script = Path(__file__).with_name("time_step.py")
    for name in list(WORKLOADS)[:10]:
        command, seconds = [sys.executable, "-m", "rushlight", script, name, "--seconds", "0"], []
        with tempfile.TemporaryDirectory() as folder:
            for _ in range(2):
                start, environment = (
                    time.perf_counter(),
                    os.environ | {"RUSHLIGHT_CACHE_DIR": folder},
                )
                subprocess.run(command, env=environment, check=True, capture_output=True)
                seconds.append(time.perf_counter() - start)
        print(f"  {name:22} {seconds[0]:5.2f} s empty, {seconds[1]:5.2f} s warm")


if __name__ == "__main__":
    for part in (busy_core, many_steps, long_graphs, empty_cache):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()

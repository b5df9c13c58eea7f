"""Whole jobs, each in processes of its own on this host."""

import json
import os
import re
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest
import torch

pytest.importorskip("mpi4py")

PROGRAMS = Path(__file__).with_name("programs")
EXAMPLE = Path(__file__).parents[2] / "examples" / "char_gpt.py"
ALONE = [sys.executable, "-m", "rushlight"]


def ranks(count):
    return [sys.executable, "-m", "rushlight.distributed.run", "--nproc-per-node", count]


def run(*command, status=0):
    environment = {
        k: v for k, v in os.environ.items() if not re.match("OMP_|RANK|WORLD_|LOCAL_", k)
    }
    environment["PYTHONWARNINGS"] = "error:compiling failed"
    environment["TEST_PID"] = str(os.getpid())
    done = subprocess.run(
        list(map(str, command)),
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.mark.parametrize("count", [2, 3, 4])
def test_communication_and_training(count):
    done = run(*ranks(count), PROGRAMS / "run_cases.py", "communication", "training")
    assert sorted(done.stdout.splitlines()) == [f"rank {rank} passed" for rank in range(count)]


def placement(done, *master):
    variables, threads, arguments = json.loads(done.stdout)
    assert variables == [[rank, rank, "2", "2", *master] for rank in "01"]
    assert threads == max(1, len(os.sched_getaffinity(0)) // 2)
    return arguments


def test_the_launcher_sets_variables_and_passes_arguments():
    flags = ["--standalone", "--master_addr=localhost", "--master-port", 1234]
    arguments = ["--standalone", ":", "two words", "", "$HOME"]
    done = run(*ranks(2), *flags, PROGRAMS / "placed.py", *arguments)
    assert placement(done, "localhost", "1234") == arguments


def test_a_plain_mpiexec():
    mpiexec = Path(sysconfig.get_path("scripts"), "mpiexec")
    placement(run(mpiexec, "-n", 2, *ALONE, PROGRAMS / "placed.py"), None, None)


@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_ranks_that_the_program_starts(method):
    done = run(*ALONE, PROGRAMS / "spawning.py", method)
    assert sorted(done.stdout.splitlines()) == ["rank 0 of 2 has 3", "rank 1 of 2 has 3"]


def test_a_rank_that_the_program_started_dies():
    done = run(*ALONE, PROGRAMS / "spawning.py", "fork", "die", status=1)
    assert "another rank has died" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_job_on_one_host_has_no_network_socket():
    assert run(*ranks(2), PROGRAMS / "listening.py").stdout == "[]\n"
    assert run(*ALONE, PROGRAMS / "listening.py", "spawn").stdout == "[]\n"


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


FAILURES = {
    "early": (1, "Traceback.*KeyError: 'before joining'"),
    "raise": (1, "Traceback.*KeyError: 'after joining'"),
    "kill": (137, "rank 1 was killed by signal 9"),
    "quit": (3, "rank 1 exited with status 3"),
    "exit": (1, r"all_reduce on rank 0 .* ranks \[1\] have exited"),
    "terminate": (143, "was killed by signal 15"),
    "launcher": (-9, ""),
    "stall": (1, "Traceback.*Timed out after 2 s: all_reduce on rank 0"),
}


@pytest.mark.parametrize(
    ("way", "flags"), [*((way, []) for way in FAILURES), ("kill", ["--hosts=localhost"])]
)
def test_a_failure_ends_the_job(way, flags, tmp_path):
    status, message = FAILURES[way]
    done = run(*ranks(2), *flags, PROGRAMS / "failing.py", way, tmp_path, status=status)
    assert re.search(message, done.stderr, re.S), done.stderr
    pids, deadline = os.listdir(tmp_path), time.monotonic() + 30
    while (pids := list(filter(is_running, pids))) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not pids


def test_the_example_gives_the_same_weights_on_two_ranks(tmp_path):
    pytest.importorskip("tqdm")
    sizes = ["--steps=4", "--width=16", "--context=8", "--depth=1", "--sample=5", "--no-compile"]
    outputs, weights = [], []
    for command in (ALONE, ranks(2)):
        outputs.append(run(*command, EXAMPLE, *sizes, "--checkpoint", tmp_path / "gpt.pt").stdout)
        weights.append(torch.load(tmp_path / "gpt.pt")["model"])
    assert len(outputs[0].splitlines()) == len(outputs[1].splitlines())
    # The keys' bias has no gradient but rounding error, which Adam scales up.
    for state in weights:
        state["blocks.0.qkv.bias"][16:32] = 0
    torch.testing.assert_close(*weights, atol=1e-4, rtol=1e-4)


def test_bad_arguments():
    assert run(*ranks(1), PROGRAMS / "run_cases.py", "refusals").stdout == "rank 0 passed\n"


@pytest.mark.parametrize(
    ("backend", "calls"),
    [("gloo", ""), ("nccl", "allGather allReduce broadcast reduce reduceScatter")],
)
def test_tensors_on_simulated_gpus(backend, calls):
    simulator = [sys.executable, PROGRAMS.parents[1] / "cuda" / "simulator.py"]
    done = run(*ranks(2), "--no-python", *simulator, PROGRAMS / "on_gpus.py", backend)
    assert done.stdout.strip() == calls

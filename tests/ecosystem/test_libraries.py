"""Real libraries give PyTorch's values, plainly and with `--compile`.

expected.jsonl holds what the programs here print on PyTorch 2.13.0. The libraries are in
requirements.txt and requirements-no-deps.txt. `-m "not large"` leaves out the larger downloads.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

HERE = Path(__file__).parent
PROGRAMS = [
    (
        "library_tasks.py",
        "torchdiffeq_solve torchdiffeq_adjoint einops_functions einops_layers "
        "torchmetrics_scores optimizer_zoo",
    ),
    (
        "more_libraries.py",
        "lightning_autoencoder gpytorch_regression x_transformer zuko_flow torchinfo_summary",
    ),
    ("hf_tasks.py", "minilm_embed minilm_finetune gpt2_generate save_reload"),
    ("hf_workflows.py", "pipelines trainer"),
    pytest.param("hf_tasks.py", "smollm_generate image_logits", marks=pytest.mark.large),
]


def values_by_task(text):
    rows = [json.loads(line) for line in text.splitlines() if line.startswith('{"task": ')]
    return {row["task"]: row["values"] for row in rows}


def near(value):
    return value if isinstance(value, int) else pytest.approx(value, abs=1e-4 + 1e-3 * abs(value))


@pytest.mark.parametrize("flags", [[], ["--compile"]], ids=["plain", "compiled"])
@pytest.mark.parametrize(("program", "tasks"), PROGRAMS)
def test_values(program, tasks, flags):
    python = [sys.executable, "-W", "error:compiling failed", "-m", "rushlight", *flags]
    output = subprocess.check_output([*python, HERE / program, *tasks.split()], text=True)
    expected = values_by_task((HERE / "expected.jsonl").read_text())
    assert values_by_task(output) == {
        task: list(map(near, expected[task])) for task in tasks.split()
    }


def test_tensorboard_events(tmp_path):
    from tensorboardX.proto.event_pb2 import Event
    from torch.utils.tensorboard import SummaryWriter

    weight = torch.arange(6.0, requires_grad=True)
    with SummaryWriter(tmp_path) as writer:
        writer.add_scalar("loss", weight.sum(), 3)
        writer.add_histogram("weight", weight, 3)
        writer.add_image("picture", torch.rand(3, 4, 5), 3)
    (log,) = tmp_path.iterdir()
    content, values = log.read_bytes(), {}
    while content:  # A record is its length, a checksum, the event and another checksum.
        end = 12 + int.from_bytes(content[:8], "little")
        values |= {value.tag: value for value in Event.FromString(content[12:end]).summary.value}
        content = content[end + 4 :]
    assert values["loss"].simple_value == values["weight"].histo.sum == 15
    assert (values["picture"].image.height, values["picture"].image.width) == (4, 5)


def test_safetensors_round_trip(tmp_path):
    from safetensors.torch import load_file, save_file

    dtypes = [torch.bool, torch.int64, torch.uint16, torch.bfloat16, torch.float8_e4m3fn]
    tensors = {str(dtype): torch.arange(6).view(2, 3).to(dtype) for dtype in dtypes}
    save_file(tensors, tmp_path / "model.safetensors")
    for name, loaded in load_file(tmp_path / "model.safetensors").items():
        assert (str(loaded.dtype), loaded.tolist()) == (name, tensors.pop(name).tolist())
    assert not tensors

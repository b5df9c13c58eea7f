"""The example is an ordinary program, which gives PyTorch's losses for a seed."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "char_gpt.py"


def test_the_first_losses_are_pytorchs(tmp_path):
    def losses(runner, *flags):
        options = ["--steps=12", "--report-every=3", "--sample=1", *flags]
        command = [sys.executable, *runner, EXAMPLE, *options]
        output = subprocess.check_output(command, cwd=tmp_path, text=True)
        return [float(loss) for loss in re.findall(r"loss (\d+\.\d+)", output)]

    expected = losses([], "--no-compile")
    assert len(expected) == 8
    assert losses(["-m", "rushlight"]) == pytest.approx(expected, abs=2e-4)

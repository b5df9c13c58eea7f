"""A short, seeded run of `fuzzer.py`. `RUSHLIGHT_FUZZ=20000` gives each parser that many inputs."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(os.name != "posix", reason="the caps on time and memory need POSIX")
def test_mutated_input_is_read_or_clearly_refused():
    count, fuzzer = os.environ.get("RUSHLIGHT_FUZZ", "100"), Path(__file__).with_name("fuzzer.py")
    command = [sys.executable, "-m", "rushlight", fuzzer, count]
    done = subprocess.run(command, capture_output=True, text=True)
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    rows = list(map(json.loads, done.stdout.splitlines()))
    assert len(rows) == 7 and all(row["read"] and row["refused"] for row in rows)

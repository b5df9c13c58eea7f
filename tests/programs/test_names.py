"""The alias, and the names that real libraries import."""

import functools
import importlib
import importlib.metadata
import importlib.util
import pickle
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from rushlight._compat import unsupported

ROOT = Path(__file__).parents[2]
NEEDED = re.findall(r"^torch\S+", (ROOT / "tests/ecosystem/api-needed.txt").read_text(), re.M)
IN_TABLE = [
    f"{module}.{name}" for module, (_, names) in unsupported.TABLE.items() for name in names.split()
]
INSTANCES = {
    "torch.nn.Module": torch.nn.Module,
    "torch.optim.Optimizer": lambda: torch.optim.SGD([torch.ones(1)]),
}


def test_both_names_are_one_module_however_it_is_imported():
    module = importlib.import_module("rushlight.utils.model_zoo")
    assert sys.modules["torch.utils.model_zoo"] is module
    importlib.import_module("torch.nn.utils.weight_norm")
    assert callable(torch.nn.utils.weight_norm)


def test_probes_get_the_usual_answers():
    assert importlib.util.find_spec("torch") is not None
    assert importlib.util.find_spec("torch.missing") is None
    assert not hasattr(torch, "missing")
    with pytest.raises(ImportError):
        importlib.import_module("torch.cuda.missing")


def test_version_compares_as_a_version():
    assert importlib.metadata.version("torch") == torch.__version__
    assert "2.8" <= torch.__version__ < (2, 14)


def exists(path):
    owner, _, name = path.rpartition(".")
    if owner in INSTANCES:
        return hasattr(INSTANCES[owner](), name)
    try:
        functools.reduce(getattr, path.split(".")[1:], torch)
    except AttributeError:
        return False
    return True


def test_every_needed_name_exists():
    # TensorBoard needs an extra, and has a test among the libraries.
    assert [path for path in NEEDED if "tensorboard." not in path and not exists(path)] == []


@pytest.mark.parametrize("path", IN_TABLE)
def test_a_name_that_only_imports_says_so(path):
    with pytest.raises(NotImplementedError, match=f"{path} is unsupported"):
        pkgutil.resolve_name(path)()


def test_the_docs_list_the_table():
    rows = re.findall(
        r"^\| `(torch\S*)` \| (.*) \| (.*) \|$", (ROOT / "docs/unsupported.md").read_text(), re.M
    )
    listed = {
        module: (reason, " ".join(re.findall("`(.*?)`", names))) for module, names, reason in rows
    }
    assert listed == unsupported.TABLE


def test_a_script_written_for_a_gpu_sets_itself_up():
    assert not (torch.cuda.is_available() or torch.backends.mps.is_available())
    torch.cuda.manual_seed_all(0)
    with torch.backends.cudnn.flags(enabled=False):
        assert not torch.backends.cudnn.enabled
    assert torch.backends.cudnn.enabled
    with pytest.warns(UserWarning, match="Disabling"):
        assert not torch.cuda.amp.GradScaler().is_enabled()


def test_swapped_tensors_keep_their_identities_and_get_gradients():
    first, second = torch.nn.Parameter(torch.ones(2)), torch.zeros(3)
    torch.utils.swap_tensors(first, second)
    (second * 2).sum().backward()
    assert (type(first), first.tolist(), second.grad.tolist()) == (torch.Tensor, [0, 0, 0], [2, 2])


def test_a_tensors_type_names_both_libraries_and_pickles():
    assert torch.Tensor.__module__.startswith("rushlight")
    assert "torch.Tensor" in str(type(torch.ones(1)))
    assert pickle.loads(pickle.dumps(torch.Tensor)) is torch.Tensor


def test_pytests_workers_have_the_alias(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import torch\ndef test_it(): assert torch.__name__ == 'rushlight'"
    )
    command = [sys.executable, "-m", "rushlight", "-m", "pytest", "-n", "1", "test_it.py"]
    assert "1 passed" in subprocess.check_output(command, cwd=tmp_path, text=True)

import runpy
from pathlib import Path

import pytest
import torch

MODELS = runpy.run_path(str(Path(__file__).with_name("models.py")))["build"](torch)


@pytest.fixture(params=MODELS)
def example(request):
    """A model in evaluation mode, and a function from a batch size to an input."""
    torch.manual_seed(0)
    make, shape = MODELS[request.param]
    return make().eval(), lambda batch: torch.randn(batch, *shape)

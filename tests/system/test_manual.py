"""The examples in the manual's page on custom operators run."""

import pathlib
import re

import torch

PAGE = pathlib.Path(__file__).parents[2] / "docs" / "custom-operators.md"


def test_the_examples_run():
    names = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        exec(example, names)
    x = names["x"]
    torch.testing.assert_close(torch.autograd.grad(names["sine"](x).sum(), x)[0], x.cos())

"""The manual's examples run, its links lead somewhere, and its reference is current."""

import argparse
import pathlib
import re
import subprocess
import sys

import pytest
import torch

ROOT = pathlib.Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", [x for x in PAGES if examples(x) and x.name != "operators.md"], ids=lambda x: x.stem
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = torch.nn.Linear(4, 2)  # What a page takes its reader to have.
    names = {"torch": torch, "argparse": argparse, "model": model, "x": torch.randn(3, 4)}
    names["optimizer"] = torch.optim.SGD(model.parameters())
    for example in examples(page):
        exec(example, names)
    if page.stem == "custom-operators":
        x = names["x"]
        torch.testing.assert_close(torch.autograd.grad(names["sine"](x).sum(), x)[0], x.cos())


def test_the_declarations_that_are_shown_work():
    """They are declared under other names, in a process of their own."""
    shown = "\n".join(examples(ROOT / "docs" / "operators.md")).replace(
        'pointwise("', 'pointwise("my_'
    )
    program = f"""
import numpy as np
import rushlight
from rushlight import Tensor
from rushlight._core.spec import Spec
from rushlight._ops.pointwise.family import Promote, conj, pointwise
from rushlight.opcheck import check_operator
{shown}
assert check_operator(exp) == check_operator(sigmoid) == []
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda x: x.stem)
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        text = (page.parent / file if file else page).read_text("utf-8")
        titles = [re.sub(r"[^\w -]", "", x).lower() for x in re.findall(r"^#+ (.*)", text, re.M)]
        assert not heading or heading in [title.replace(" ", "-") for title in titles]


def test_the_reference_is_current():
    program = "from rushlight._stubs.reference import page; print(page(), end='')"
    text = subprocess.check_output([sys.executable, "-X", "utf8", "-c", program], encoding="utf-8")
    assert text == (ROOT / "docs" / "reference.md").read_text("utf-8"), "python -m rushlight._stubs"

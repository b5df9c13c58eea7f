"""The checked-in stubs and the doc strings follow the declarations."""

import subprocess
import sys

from rushlight._core import registry

COMPARE = """
from rushlight._stubs.generate import DIRECTORY, stubs
print(*[name for name, text in stubs().items() if (DIRECTORY / name).read_text("utf-8") != text])
"""


def test_the_stubs_are_current():
    # In a new process, since what other tests have imported adds to the namespaces.
    stale = subprocess.check_output([sys.executable, "-c", COMPARE], text=True).split()
    assert stale == [], "run `python -m rushlight._stubs`"


def test_every_public_operator_has_a_doc_string():
    operators = [op for op in registry.generate_all() if op.namespace == "aten"]
    assert [op for op in operators if op.variants and not op.__doc__] == []

"""Rewrites the stubs and the operator reference from the declarations."""

from rushlight._stubs import reference
from rushlight._stubs.generate import DIRECTORY, stubs

for name, text in stubs().items():
    (DIRECTORY / name).write_text(text, encoding="utf-8")
reference.PAGE.write_text(reference.page(), encoding="utf-8")

"""Rewrites the stubs from the declarations."""

from rushlight._stubs.generate import DIRECTORY, stubs

for name, text in stubs().items():
    (DIRECTORY / name).write_text(text, encoding="utf-8")

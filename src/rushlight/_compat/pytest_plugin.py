"""Gives the alias to pytest-xdist's workers, which would otherwise test PyTorch, or nothing."""

from rushlight._compat import alias

alias.install()

"""Calling a module with other parameters. `torch.func` has the newer form."""

from __future__ import annotations

from rushlight.func import functional_call

__all__ = ["functional_call"]

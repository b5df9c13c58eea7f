"""TorchScript: programs with frozen semantics, made from source or from one run."""

from typing import Final

from rushlight.jit._markers import annotate, export, ignore, is_scripting, is_tracing, unused

__all__ = ["Final", "annotate", "export", "ignore", "is_scripting", "is_tracing", "unused"]

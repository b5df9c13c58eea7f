"""Graphs of calls that can be inspected, changed and run."""

from rushlight.fx._symbolic_trace import wrap
from rushlight.fx.proxy import Proxy

__all__ = ["Proxy", "wrap"]

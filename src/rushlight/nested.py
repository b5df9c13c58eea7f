"""Tensors of ragged rows, which libraries test their arguments against."""

from rushlight._compat import unsupported

unsupported.add_to(__name__)

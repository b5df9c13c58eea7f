"""The names that programs import from PyTorch's extension module."""

from __future__ import annotations

from rushlight._core.operator import Tag
from rushlight._core.schema import Argument, parse_schema
from rushlight._core.schema import Schema as FunctionSchema

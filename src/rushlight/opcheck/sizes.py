"""A program that was compiled for changing sizes must be right at sizes that it has not seen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._capture.compiled import Compiled
from rushlight._core.arguments import tensors_in
from rushlight._core.operator import Operator, Tag
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor, wrap
from rushlight.opcheck.cases import REFUSALS, Case, array_of

# What one of a sample's sizes grows by, call after call. The last three find a program waiting.
_GROWTH = (5, 6, 7, 17, 2, 8)
_MAX_ELEMENTS = 2000  # Of a result at the first of those.


def _grown(tensor: Tensor, old: int, new: int) -> Tensor:
    shape = [new if size == old else size for size in tensor.shape]
    return wrap(np.resize(array_of(tensor), shape), Spec(shape, tensor.dtype))


def _with_sizes(op: Operator, args: Sequence[Any], old: int, new: int) -> list[Any]:
    """Lists of sizes among the arguments have to follow the tensors."""
    changed = list(args)
    for at, kind in enumerate(argument.type for argument in op.schema.arguments):
        if type(args[at]) is tuple and kind.base == "SymInt" and not kind.length:
            changed[at] = tuple([new if size == old else size for size in args[at]])
    return changed


def check_sizes(case: Case) -> bool:
    """As its first size changes, a compiled call gives eager mode's results and gradients."""
    op, compiled = case.op, Compiled()
    if Tag.inplace_view in op.tags:  # It is never deferred, and may show memory that is not set.
        return False
    sizes = [size for tensor in tensors_in(case.arguments()) for size in tensor.shape if size > 1]

    def arguments(new: int) -> list[Any]:
        sources = [_grown(source, sizes[0], new) for source in case.sources]
        return _with_sizes(op, case.arguments(sources), sizes[0], new)

    for growth in _GROWTH if sizes else ():
        try:
            expected = case.results_and_gradients(arguments(sizes[0] + growth))
        except REFUSALS:
            break  # The sample does not make sense at this size.
        if growth == _GROWTH[0] and any(x.numel() > _MAX_ELEMENTS for x in expected):
            break
        actual = compiled.wrap(case.results_and_gradients)(arguments(sizes[0] + growth))
        case.assert_same(actual, expected, f"compiled, with {sizes[0]} grown by {growth}")
    return compiled.tree.native_runs > 0

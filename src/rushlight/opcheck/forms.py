"""The forms of one operator agree: schema text, entry points, shape rule and list form."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rushlight._api.modes import get_default_dtype, set_default_dtype
from rushlight._core import dtypes
from rushlight._core.arguments import map_tensors, tensors_in
from rushlight._core.devices import META
from rushlight._core.operator import Operator
from rushlight._core.overrides import as_call
from rushlight._core.schema import parse_schema
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.forms.foreach import Mapping
from rushlight.opcheck.cases import REFUSALS, Case, Violation
from rushlight.opcheck.derivatives import as_leaves, pull_back


def check_schema(op: Operator) -> None:
    """The schema survives printing, and a conservative operator has no annotations."""
    if parse_schema(str(op.schema)) != op.schema:
        raise Violation(f"{op.schema} parses to another schema")
    if op.conservative and op.schema.has_alias_annotations:
        raise Violation("it is conservative, yet has alias annotations")
    declared = {name for formula in op.formulas for name in formula.inputs}
    if unknown := declared - {argument.name for argument in op.schema.arguments}:
        raise Violation(f"it has derivatives for {sorted(unknown)}, which are not arguments")


def check_calls(case: Case) -> bool:
    """A call through `torch.ops` equals the boxed call."""

    def direct(*args: Any) -> Any:
        positional, keywords = as_call(case.op, args, "operator")
        return case.op.public(*positional, **keywords)

    actual, expected = case.call(case.arguments(), direct), case.call(case.arguments())
    case.assert_same(actual, expected, "the direct and the boxed call differ")
    return True


def _geometry(spec: Spec) -> Any:
    """Strides mean nothing along a dimension of size 1, or without elements."""
    strides = [step for size, step in zip(spec.shape, spec.strides) if size > 1 and spec.numel]
    return spec.dtype, spec.shape, strides, spec.conj, spec.neg


def _check_array(tensor: Tensor) -> None:
    spec, array = tensor._spec, tensor._array
    if array is None:
        return
    strides = [step // array.itemsize for step in array.strides]
    held = Spec(array.shape, dtypes.from_numpy(array.dtype), strides=strides)
    if type(array) is not np.ndarray or _geometry(held)[:3] != _geometry(spec)[:3]:
        raise Violation(f"the kernel gives a {type(array).__name__} {held}, the shape rule {spec}")


def _on_meta(tensor: Tensor) -> Tensor:
    """Return a meta tensor with the same geometry, on a storage of the same size."""
    storage = tensor._shared_storage()
    stand_in = tensor._alias()
    stand_in._array, stand_in._spec = None, tensor._spec.replace(device=META)
    stand_in._storage = type(storage)(None, storage.nbytes, META)
    return stand_in.requires_grad_(tensor.requires_grad)


def meta_outputs(case: Case) -> list[Any] | None:
    """Return what the shape rules say, or None if they say that it depends on the values."""
    args = map_tensors(_on_meta, case.arguments())
    try:
        with contextlib.nullcontext() if tensors_in(args) else META:
            return case.call(args)
    except REFUSALS as error:
        if "meta" in str(error).lower():
            return None
        raise


@contextlib.contextmanager
def default_dtype(dtype: dtypes.DType) -> Iterator[None]:
    before = get_default_dtype()
    set_default_dtype(dtype)
    try:
        yield
    finally:
        set_default_dtype(before)


def check_shapes(case: Case) -> bool:
    """What is known without values is true of the real results."""
    real = tensors_in(case.call(case.arguments()))
    for tensor in real:
        _check_array(tensor)
    predicted = meta_outputs(case)
    if predicted is None:
        return False
    specs = [[tensor._spec for tensor in tensors_in(outputs)] for outputs in (real, predicted)]
    if list(map(_geometry, specs[0])) != list(map(_geometry, specs[1])):
        raise Violation(f"the kernel gives {specs[0]}, but the shape rule says {specs[1]}")
    return True


def _loop(op: Operator, *args: Any) -> Any:
    """What a `_foreach_` operator must equal, written apart from how it is run."""
    reference = op.reference
    assert reference is not None
    mapping = Mapping(op.schema.arguments, reference, bool(op.written))
    rows = zip(*mapping.columns(mapping.spread(args)))
    if not op.written:
        return [reference.code.boxed(*row) for row in rows]
    for target, *rest in rows:
        target.copy_(reference.code.boxed(target.clone(), *rest))
    return None


def _with_gradients(case: Case, function: Any, step: int) -> Sequence[Any]:
    """Return the outputs, which have a history, and the gradients of every `step`th source."""
    sources = list(case.sources)
    sources[::step] = as_leaves(sources[::step])
    outputs = case.call(case.arguments(sources), function)
    leaves = [source for source in sources if source.requires_grad]
    return [*outputs, *(x.requires_grad for x in outputs), *pull_back(outputs, leaves)[1]]


def check_foreach(case: Case) -> bool:
    """A list operator equals a loop over its reference: in values, histories and gradients."""
    op = case.op
    if not op.name.startswith("_foreach_") or any(x.is_out for x in op.schema.arguments):
        return False
    if op.reference is None or op.formulas:
        raise Violation("it must be generated from a reference operator, and have no formula")

    def loop(*args: Any) -> Any:
        return _loop(op, *args)

    actual, expected = case.call(case.arguments()), case.call(case.arguments(), loop)
    case.assert_same(actual, expected, "it differs from the loop")
    for step in (1, 2):
        actual, expected = (list(_with_gradients(case, f, step)) for f in (None, loop))
        case.assert_same(actual, expected, "under autograd it differs from the loop")
    return True

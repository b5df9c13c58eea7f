"""The eager backend. A *plan* runs calls of one signature, whose checks were made once."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rushlight._core import dtypes
from rushlight._core.arguments import map_tensors, specs_of, tensors_in
from rushlight._core.devices import CPU, CUDA, META, Device, backend_of
from rushlight._core.history import version_of
from rushlight._core.kernels import quiet, specialise
from rushlight._core.operator import Kind, Operator, Tag
from rushlight._core.spec import Spec
from rushlight._core.state import local
from rushlight._core.symbolic import NeedsValue
from rushlight._core.tensor import Tensor, new, wrap

Plan = Callable[..., Any]
MAX_PLANS = 2048  # For each operator.
# Set by the capture layer: wraps a plan in one that moves to native code once that pays.
accelerate: Callable[[Operator, Any, Plan, Sequence[Any]], Plan] | None = None
gpu_plan: Any = None  # Likewise: gives the plan for an operator and a key on the GPU.
_array_of = operator.attrgetter("_array")


class View(NamedTuple):
    """What a view's rule returns: its spec, and its offset in elements of the source."""

    spec: Spec
    offset: int = 0
    from_storage_start: bool = False


def plan_for(op: Operator, args: Sequence[Any]) -> Plan:
    key = op.code.plan_key(*args)
    tensors = tensors_in(args)
    if not all(tensor._spec.plain for tensor in tensors):
        key = (key, "subclass")  # Out of the fast path's reach.
    plan = op.plans.get(key)
    if plan is None:
        devices = {tensor._spec.device.type for tensor in tensors}
        devices.update([arg.type for arg in args if type(arg) is Device])
        if "cuda" in devices and "meta" not in devices and op.kind is not Kind.VIEW:
            for named in [arg for arg in args if type(arg) is Device]:
                backend_of(named)  # It refuses another GPU than the process's own.
            plan = gpu_plan(op, key)
        else:
            plan = _make_plan(op, args)
        if accelerate is not None and devices <= {"cpu"}:
            plan = accelerate(op, key, plan, args)
        if len(op.plans) >= MAX_PLANS:
            op.plans.clear()
        op.plans[key] = plan
    return plan


def _make_plan(op: Operator, args: Sequence[Any]) -> Plan:
    if op.make_plan is not None:
        return op.make_plan(*specs_of(args))
    if op.kind is Kind.FUSED:
        return functools.partial(decompose, op)
    if op.kind is Kind.VIEW:
        return view_plan(op.body(*specs_of(args)), args[0]._spec)
    specs = specs_of(args)
    result = op.body(*specs)
    if _is_on_meta(op, args, result):
        if op.writes_self:
            return lambda self, *rest: self
        if result is None and op.schema.returns:
            raise NotImplementedError("the result depends on values, and meta tensors have none")
        return lambda *args: package(op, result, lambda spec: wrap(None, spec.replace(device=META)))
    kernel = specialise(op, result, specs)
    if op.writes_self:
        return functools.partial(_write, kernel)
    if type(result) is Spec:
        return op.code.make_plan(kernel, result)
    if result is None:
        return op.code.make_general_plan(kernel, functools.partial(_wrap_as_it_comes, op))
    if len(result) == len(op.schema.returns) > 1 and None not in result:
        return op.code.make_plan_of_several(kernel, result_class(op), *result)
    return op.code.make_general_plan(kernel, functools.partial(_wrap_each, op, result))


def _is_on_meta(op: Operator, args: Sequence[Any], result: Any) -> bool:
    tensors = tensors_in(args)
    if any(tensor._spec.device is META for tensor in tensors):
        if op.writes_self and tensors[0]._spec.device is not META:
            raise NotImplementedError("Cannot copy out of meta tensor; no data!")
        if not op.writes_self and any(not t.is_meta and t.ndim for t in tensors):
            raise RuntimeError("expected all tensors to be on the same device, got meta and cpu")
        return True
    return type(result) is Spec and result.device is META


def _write(kernel: Plan, *args: Any) -> Tensor:
    quiet().run(kernel, *map_tensors(_array_of, args))
    return args[0]


def _wrap_each(op: Operator, specs: Sequence[Spec | None], arrays: Sequence[Any]) -> Any:
    return result_class(op)([spec and wrap(array, spec) for array, spec in zip(arrays, specs)])


@functools.lru_cache(256)
def _spec_of(shape: tuple[int, ...], dtype: np.dtype) -> Spec:
    return Spec(shape, dtypes.from_numpy(dtype))


def _wrap_as_it_comes(op: Operator, value: Any) -> Any:
    """Wrap the results of a kernel that had no shape rule to follow."""
    if type(value) is np.ndarray:
        return wrap(value, _spec_of(value.shape, value.dtype))
    if isinstance(value, (tuple, list)):
        return result_class(op)([_wrap_as_it_comes(op, item) for item in value])
    return value


def package(op: Operator, results: Any, convert: Callable[[Any], Any] | None) -> Any:
    """Return one result or several in the operator's result class, each through `convert`."""
    if not isinstance(results, (tuple, list)) or type(results) is View:
        return results if convert is None or results is None else convert(results)
    if convert is not None:
        results = [None if result is None else convert(result) for result in results]
    return result_class(op)(results)


@functools.cache
def result_class(op: Operator) -> Callable[[Any], Any]:
    """Return the constructor for an operator's several results: a tuple, with names if it has."""
    returns = op.schema.returns
    if not returns:
        return lambda results: None
    names = tuple(result.name for result in returns)
    return named_results(op.name, names) if len(names) > 1 and all(names) else tuple


@functools.cache
def named_results(name: str, fields: tuple[str, ...]) -> type:
    def describe(self: tuple[Any, ...]) -> str:
        items = ",\n".join(f"{field}={value!r}" for field, value in zip(fields, self))
        return f"torch.return_types.{name}(\n{items})"

    members: dict[str, Any] = {f: property(operator.itemgetter(at)) for at, f in enumerate(fields)}
    members |= {"__slots__": (), "__repr__": describe, "__match_args__": fields}
    return type(name, (tuple,), members | {"__module__": "rushlight.return_types"})


def view_plan(view: View | list[View], source: Spec | None = None) -> Plan:
    """The plan is quicker if it is given the spec of a source that has values."""
    if isinstance(view, list):
        each = [view_plan(piece, source) for piece in view]
        return lambda self, *rest: tuple([plan(self) for plan in each])
    spec, offset, from_storage_start = view
    is_usual = source and source.plain and source.device is CPU and not from_storage_start
    # Wider elements need a check of the alignment.
    if not (source and is_usual and spec.numel and spec.dtype.itemsize <= source.dtype.itemsize):
        return lambda self, *rest: make_view(self, spec, offset, from_storage_start)
    shape, dtype, strides, ndarray = spec.shape, spec.dtype, spec.byte_strides, np.ndarray
    shift, array_dtype = offset * source.dtype.itemsize, dtype.numpy

    def plan(self: Tensor, *rest: Any) -> Tensor:
        """Do what `make_view` does in the usual case. NumPy checks the bounds."""
        storage = self._storage
        if storage is None:
            return make_view(self, spec, offset)
        result = new(Tensor)
        result._offset = start = self._offset + shift
        try:
            result._array = ndarray(shape, array_dtype, storage.buffer, start, strides)
        except (TypeError, ValueError):
            return make_view(self, spec, offset)
        result._spec, result._storage, result._node = spec, storage, None
        result._version_counter = self._version_counter or version_of(self)
        return result

    return plan


def make_view(source: Tensor, spec: Spec, offset: int, from_storage_start: bool = False) -> Tensor:
    storage = source._storage or source._shared_storage()
    offset *= source._spec.dtype.itemsize
    if not from_storage_start:
        offset += source._offset
    itemsize = spec.dtype.itemsize
    if offset % itemsize:
        raise RuntimeError(f"the storage offset must be a multiple of the size of {spec.dtype}")
    if offset + spec.span * itemsize > storage.nbytes and spec.numel:
        raise RuntimeError(
            f"sizes {list(spec.shape)}, strides {list(spec.strides)} and storage offset "
            f"{offset // itemsize} are out of bounds for a storage of {storage.nbytes} bytes"
        )
    view = new(Tensor)
    view._array = None if storage.buffer is None else storage.array(spec, offset)
    view._spec, view._storage, view._offset, view._node = spec, storage, offset, None
    view._version_counter = source._version_counter or version_of(source)
    return view


def decompose(op: Operator, *args: Any) -> Any:
    """Run a fused operator's decomposition below autograd. Its results are new tensors."""
    enabled, local.grad_enabled = local.grad_enabled, False
    try:
        result = op.body(*args)
        if op.functional is not None:
            return args[0]
        taken = tensors_in(args)
        return package(op, result, lambda value: _as_new(value, taken, False))
    finally:
        local.grad_enabled = enabled


def expand(op: Operator, args: Sequence[Any]) -> Any:
    """Run a fused operator's decomposition above autograd, which then sees its parts."""
    result = op.body(*args)
    if op.functional is not None:
        return args[0]
    taken = tensors_in(args)
    return package(op, result, lambda value: _as_new(value, taken, True))


def _as_new(result: Any, taken: list[Tensor], keep_history: bool) -> Any:
    if not isinstance(result, Tensor):
        return result
    spec, storage = result._spec, result._storage
    fills_storage = storage is None or (spec.dense and storage.nbytes == spec.nbytes)
    shared = any(t is result or (storage is not None and t._storage is storage) for t in taken)
    if shared or not fills_storage or spec.conj or spec.neg:
        result = result.clone()
    if not keep_history:
        result._node = result._version_counter = None
    taken.append(result)
    return result


def check_devices(op: Operator, args: Sequence[Any]) -> None:
    """Only a copy may mix the GPU and the CPU, apart from a number held in a 0-dim tensor."""
    specs = [tensor._spec for tensor in tensors_in(args)]
    if op.name != "copy_" and any(spec.device is CUDA for spec in specs):
        if any(spec.device is CPU and spec.ndim for spec in specs):
            raise RuntimeError(
                f"Expected all tensors to be on the same device, but found {CUDA} and cpu"
            )


def shape_rule(op: Operator, args: Sequence[Any]) -> Any:
    """Return the specs of a primitive's results, for a backend that has no values."""
    check_devices(op, args)
    result = op.body(*specs_of(args))
    if (result is None and op.schema.returns) or Tag.data_dependent_output in op.tags:
        raise NeedsValue(f"the result of {op.name} depends on values")
    return result

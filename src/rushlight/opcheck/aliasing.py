"""A call may write to its arguments, and share their storage, only as its schema says."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core.arguments import tensors_in
from rushlight._core.operator import Kind, Operator, Tag
from rushlight._core.packets import bind
from rushlight._core.schema import Argument
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight.opcheck.cases import Case, Violation
from rushlight.utils._python_dispatch import TorchDispatchMode


def _contents(tensor: Tensor) -> Any:
    """Return what any write changes. A kernel that goes through NumPy bumps no version counter."""
    version = tensor._version
    return version, tensor._spec, None if tensor._array is None else tensor._array.tobytes()


def _share_memory(one: Tensor, other: Tensor) -> bool:
    storages = one._shared_storage(), other._shared_storage()
    if storages[0] is storages[1]:
        return True
    if not all(storage.nbytes and storage.buffer is not None for storage in storages):
        return False
    first, second = (storage.buffer.ctypes.data for storage in storages)
    return first < second + storages[1].nbytes and second < first + storages[0].nbytes


def _alias_sets(argument: Argument) -> frozenset[str]:
    return argument.alias_info.before_set if argument.alias_info else frozenset()


def _labelled(declared: Sequence[Argument], values: Sequence[Any]) -> list[tuple[Argument, Tensor]]:
    return [(item, tensor) for item, value in zip(declared, values) for tensor in tensors_in(value)]


def checked_call(op: Operator, args: Sequence[Any], run: Callable[[], Any]) -> Any:
    """Return `run()`, a call of `op` on `args`, having checked its effects against the schema."""
    if op.conservative or op.must_be_expanded:
        return run()
    inputs = _labelled(op.schema.arguments, args)
    written = [tensor for argument, tensor in inputs if argument.is_write]
    watched = [(a, t) for a, t in inputs if not any(_share_memory(t, other) for other in written)]
    before = [_contents(tensor) for _, tensor in watched]
    results = run()
    for (argument, tensor), contents in zip(watched, before):
        if _contents(tensor) != contents:
            raise Violation(f"{op} writes to '{argument.name}', which its schema does not declare")
    returns = op.schema.returns
    outputs = _labelled(returns, [results] if len(returns) == 1 else results or ())
    for index, (result, value) in enumerate(outputs):
        shared = [argument for argument, tensor in inputs if _share_memory(value, tensor)]
        if shared and not any(_alias_sets(argument) & _alias_sets(result) for argument in shared):
            raise Violation(
                f"result {index} of {op} is an alias of '{shared[0].name}', which its schema does "
                f"not declare"
            )
        if result.is_write and not shared:
            raise Violation(f"result {index} of {op} is not the argument that it wrote to")
        if not result.alias_info and any(_share_memory(value, x) for _, x in outputs[:index]):
            raise Violation(f"result {index} of {op} is an undeclared alias of an earlier result")
    return results


def check_aliasing(case: Case) -> bool:
    """Check one call. Only a composite may excuse itself, by `maybe_aliasing_or_mutating`."""
    op, args = case.op, case.arguments()
    if Tag.maybe_aliasing_or_mutating in op.tags and op.kind is not Kind.COMPOSITE:
        raise Violation("only a composite may be tagged maybe_aliasing_or_mutating")
    checked_call(op, args, lambda: case.run(args))
    return True


class AliasCheckMode(TorchDispatchMode):
    """While this is on, a call that writes or aliases beyond its schema raises `Violation`."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        op, kwargs = func.operator, kwargs or {}
        with local.using(session=None):
            return checked_call(op, bind(op, args, kwargs), lambda: func(*args, **kwargs))

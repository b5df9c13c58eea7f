"""Runs a `_foreach_` call on many small tensors as one call on a buffer that holds them all.

Copying a small array costs a fraction of an operator call, so this beats the loop, whatever the
reference operator is. It applies only where nobody could tell the difference.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.arguments import MISSING
from rushlight._core.devices import CPU
from rushlight._core.history import edge_of, version_of
from rushlight._core.operator import Operator, Tag
from rushlight._core.spec import Spec
from rushlight._core.state import local, open_recordings, special, tick
from rushlight._core.tensor import Tensor, new, wrap

MIN_ELEMENTS = 4
_MAX_MEAN_SIZE = 1024
_MAX_BYTES = 1 << 21  # Of one buffer.


def is_elementwise(op: Operator) -> bool:
    """Return whether each element of the result depends only on the same element of each input."""
    return Tag.pointwise in op.tags or (op.namespace == "aten" and op.name in ("copy", "zero"))


class Layout:
    """Where the tensors of a list go in one array: end to end."""

    def __init__(self, specs: Sequence[Spec]) -> None:
        self.specs, self.sizes = specs, [spec.numel for spec in specs]
        self.spec = specs[0].new((sum(self.sizes),))
        self.has_0_dim = any(not spec.ndim for spec in specs)
        # Scratch memory, each with a view for every tensor. One that is in use is not here, so
        # threads never share it.
        self._idle: list[tuple[np.ndarray, list[np.ndarray]]] = []

    def pack(self, tensors: Sequence[Tensor]) -> Tensor:
        """Return a copy of all the elements. Going through bytes is the cheapest way there is."""
        data = bytearray().join([t._array.tobytes() for t in tensors])
        return wrap(np.frombuffer(data, self.spec.dtype.numpy), self.spec)

    def _new_scratch(self) -> tuple[np.ndarray, list[np.ndarray]]:
        flat = np.empty(self.spec.shape, self.spec.dtype.numpy)
        pieces = np.split(flat, np.cumsum(self.sizes[:-1]))
        return flat, [piece.reshape(spec.shape) for piece, spec in zip(pieces, self.specs)]

    def unpack(self, packed: Tensor, targets: Sequence[Tensor] | None) -> list[Tensor] | None:
        """Write each tensor's part of `packed` to its target, or else return the parts."""
        try:
            flat, places = self._idle.pop()
        except IndexError:
            flat, places = self._new_scratch()
        flat[...] = packed._array
        results = None
        if targets is None:
            results = _new_tensors(map(np.ndarray.copy, places), self.specs)
        else:
            now = tick()
            for target, place in zip(targets, places):
                target._array[...] = place
                version = target._version_counter or version_of(target)
                version.count += 1
                version.written_at = now
        self._idle.append((flat, places))
        return results


@functools.lru_cache(16)
def _layout_of(specs: tuple[Spec, ...]) -> Layout | None:
    dtype = specs[0].dtype
    if any(spec is not Spec(spec.shape, dtype, CPU) for spec in set(specs)):
        return None
    layout = Layout(specs)
    return layout if _is_small(layout.spec, len(specs)) else None


def _is_small(packed: Spec, count: int) -> bool:
    return 0 < packed.numel <= _MAX_MEAN_SIZE * count and packed.nbytes <= _MAX_BYTES


def _common_layout(lists: Sequence[Sequence[Tensor]]) -> Layout | None:
    """Return the layout of lists that can be packed now, all in the same way."""
    if special or open_recordings or len(lists[0]) < MIN_ELEMENTS:
        return None
    specs = [t._spec for t in lists[0]]
    if any([t._spec for t in tensors] != specs for tensors in lists[1:]):
        return None
    if local.grad_enabled:
        for tensors in lists:
            if any(map(edge_of, [t for t in tensors if t._node is not None])):
                return None
    return _layout_of(tuple(specs))


def _memory_of(tensors: Sequence[Tensor]) -> list[Any]:
    """Identify each tensor's memory. All that NumPy can reach counts as one block."""
    return [t if (s := t._storage) is None else s.exposed or s for t in tensors]


def _are_same(tensors: Sequence[Tensor], others: Sequence[Tensor]) -> bool:
    return len(tensors) == len(others) and all(map(operator.is_, tensors, others))


def _is_order_free(written: Sequence[Tensor], read: Sequence[Sequence[Tensor]]) -> bool:
    """Return whether no element could see what the loop writes for another."""
    blocks = set(_memory_of(written))
    return len(blocks) == len(written) and all(
        blocks.isdisjoint(_memory_of(tensors)) or _are_same(tensors, written) for tensors in read
    )


def _one_number(numbers: Sequence[Any], layout: Layout, as_tensor: bool) -> Any:
    """Return an operand for the whole buffer that equals a number for each tensor, or MISSING."""
    kinds = set(map(type, numbers))
    if len(kinds) == 1 and numbers[0] and numbers.count(numbers[0]) == len(numbers):
        return numbers[0]
    dtype = layout.spec.dtype
    if as_tensor and kinds <= {int, float} and dtype in (dtypes.float32, dtypes.float64):
        with np.errstate(over="ignore"):
            return wrap(np.array(numbers, dtype.numpy).repeat(layout.sizes), layout.spec)
    return MISSING


def _new_tensors(arrays: Iterable[Any], specs: Iterable[Spec]) -> list[Tensor]:
    """`wrap` for each array, without the calls."""
    tensors = []
    for array, spec in zip(arrays, specs):
        tensor = new(Tensor)
        tensor._array, tensor._spec, tensor._offset = array, spec, 0
        tensor._node = tensor._storage = tensor._version_counter = None
        tensors.append(tensor)
    return tensors


class _Elementwise:
    def __init__(self, op: Operator, listed: Sequence[int], write: Any) -> None:
        self.op, self.writes, self.call = op, write is not None, write or op.code.boxed
        self.listed, self.arguments = listed, op.schema.arguments

    def __call__(self, given: list[Any]) -> Any:
        args = given.copy()
        packed = [at for at in self.listed if isinstance(args[at][0], Tensor)]
        lists = [args[at] for at in packed]
        layout = _common_layout(lists)
        if layout is None:
            return MISSING
        shared = [arg for arg in args if isinstance(arg, Tensor)]
        for tensor in shared:
            # A 0-dim element would promote with it differently than the buffer does.
            promotes = layout.has_0_dim and tensor.dtype is not layout.spec.dtype
            if promotes or not tensor._spec.plain or (local.grad_enabled and tensor.requires_grad):
                return MISSING
        if self.writes and not _is_order_free(lists[0], [*lists[1:], shared]):
            return MISSING
        for at in self.listed:
            if at not in packed:
                args[at] = _one_number(args[at], layout, self.arguments[at].name in self.op.numbers)
                if args[at] is MISSING:
                    return MISSING
        for at in packed:
            args[at] = layout.pack(args[at])
        result = self.call(*args)
        if result._spec is not layout.spec:
            return MISSING
        return layout.unpack(result, lists[0] if self.writes else None)


def _norms(op: Operator, args: list[Any]) -> Any:
    """Zeros do not change a norm of positive order, so each tensor can be a row of a matrix."""
    tensors, order, _, _, dtype = args
    layout = _common_layout([tensors])
    if layout is None or isinstance(order, complex) or not order > 0 or 0 in layout.sizes:
        return MISSING
    spec = layout.spec.new((len(tensors), max(layout.sizes)))
    if not _is_small(spec, len(tensors)):
        return MISSING
    width = spec.byte_strides[0]
    data = bytearray().join([t._array.tobytes().ljust(width, b"\0") for t in tensors])
    rows = wrap(np.frombuffer(data, spec.dtype.numpy).reshape(spec.shape), spec)
    norms = op.code.boxed(rows, order, (1,), False, dtype)
    return _new_tensors(map(np.array, norms._array), itertools.repeat(norms._spec.new(())))


def runner(op: Operator, listed: Sequence[int], write: Any) -> Callable[[list[Any]], Any]:
    """Return a function of the reference's arguments that gives the results, or else MISSING.

    `write` is the in-place form of `op` for a member that writes, and otherwise None.
    """
    if op.name in ("linalg_vector_norm", "linalg__powsum"):
        return functools.partial(_norms, op)
    if is_elementwise(op) and op.name != "clone" and Tag.nondeterministic_seeded not in op.tags:
        return _Elementwise(op, listed, write)
    return lambda args: MISSING

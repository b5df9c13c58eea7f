"""Collectives on CUDA tensors, through CuPy's NCCL, on the current stream."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core import dtypes, gpu
from rushlight._core.extras import require
from rushlight._core.tensor import Tensor
from rushlight._utils import _flatten_dense_tensors, _unflatten_dense_tensors
from rushlight.distributed._buffers import ReduceOp, check_operand

Tensors = Sequence[Tensor]
Started = tuple["Request", Callable[[], None]]  # The request, and what to do once it is complete.

_TYPES = {
    dtypes.int8: "INT8", dtypes.uint8: "UINT8", dtypes.int32: "INT32", dtypes.int64: "INT64",
    dtypes.float16: "FLOAT16", dtypes.bfloat16: "BFLOAT16", dtypes.float32: "FLOAT32",
    dtypes.float64: "FLOAT64",
}  # fmt: skip
_OPS = {
    ReduceOp.SUM: "SUM", ReduceOp.AVG: "AVG", ReduceOp.PRODUCT: "PROD", ReduceOp.MIN: "MIN",
    ReduceOp.MAX: "MAX",
}  # fmt: skip


def _library() -> Any:
    return require("cupy.cuda.nccl")


def is_available() -> bool:
    """Return whether there is a GPU, and NCCL for it."""
    return gpu.device_count() > 0 and _library().available


def can_carry(tensors: Tensors, op: ReduceOp | None) -> bool:
    """Return whether NCCL can move these tensors, and reduce them by `op` if that is given."""
    if not tensors or not all(isinstance(x, Tensor) and x.is_cuda for x in tensors):
        return False
    is_alike = len({x.dtype for x in tensors}) == 1
    return is_alike and (op is None or (op in _OPS and tensors[0].dtype in _TYPES))


class Request:
    """Completes, as one of MPI's does, once the stream has done all that it has been given."""

    def __init__(self, *buffers: DeviceBuffer) -> None:
        self.buffers = buffers
        self.event = gpu.cuda().Event(block=False, disable_timing=True, interprocess=False)
        self.event.record(gpu.stream())

    def Test(self, status: Any = None) -> bool:
        return self.event.done


class DeviceBuffer:
    """Tensors of one dtype, end to end on the GPU. After NCCL has written there, call `unpack`."""

    def __init__(self, name: str, tensors: Tensors, writes: bool, copies: bool = False) -> None:
        for tensor in tensors:
            check_operand(name, tensor, writes)
        first = tensors[0]._spec
        is_flat = len(tensors) == 1 and first.contiguous and not (first.conj or first.neg)
        self.copied = [tensor.data for tensor in tensors] if copies or not is_flat else []
        self.flat = _flatten_dense_tensors(self.copied) if self.copied else tensors[0]
        self.flat._settle(name)
        self.address, self.count = self.flat._array.address, self.flat.numel()
        self.nbytes = self.count * first.dtype.itemsize

    def unpack(self) -> None:
        if self.copied:
            for tensor, part in zip(self.copied, _unflatten_dense_tensors(self.flat, self.copied)):
                tensor.copy_(part)

    def overlaps(self, other: DeviceBuffer) -> bool:
        return -self.nbytes < self.address - other.address < other.nbytes


class Communicator:
    """A group's NCCL communicator. Each method starts one collective."""

    def __init__(self, comm: Any) -> None:
        """Join the ranks of an MPI communicator, all of which must be doing the same."""
        if os.environ["LOCAL_WORLD_SIZE"] == os.environ["WORLD_SIZE"]:
            os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")  # One host needs no other interface.
        gpu.stream()  # Makes the process's GPU this thread's.
        self.nccl, self.rank = _library(), comm.rank
        name = comm.bcast(None if comm.rank else self.nccl.get_unique_id())
        self.comm = self.nccl.NcclCommunicator(comm.size, name, comm.rank)

    def close(self, is_idle: bool) -> None:
        """Release the communicator. Only aborting it stops calls that would never complete."""
        self.comm.destroy() if is_idle else self.comm.abort()

    def _reduction(self, data: DeviceBuffer, op: ReduceOp) -> list[int]:
        names = _TYPES[data.flat.dtype], _OPS[op]
        return [getattr(self.nccl, f"NCCL_{name}") for name in names]

    def _apart(self, name: str, inputs: Tensors, outputs: Tensors) -> tuple[DeviceBuffer, ...]:
        got, sent = DeviceBuffer(name, outputs, True), DeviceBuffer(name, inputs, False)
        return DeviceBuffer(name, inputs, False, copies=True) if sent.overlaps(got) else sent, got

    def broadcast(self, tensors: Tensors, root: int) -> Started:
        data = DeviceBuffer("broadcast", tensors, root != self.rank)
        where, stream = (data.address, data.address, data.nbytes), gpu.stream().ptr
        self.comm.broadcast(*where, self.nccl.NCCL_UINT8, root, stream)
        return Request(data), data.unpack if root != self.rank else lambda: None

    def all_reduce(self, tensors: Tensors, op: ReduceOp) -> Started:
        data = DeviceBuffer("all_reduce", tensors, True)
        where = data.address, data.address, data.count
        self.comm.allReduce(*where, *self._reduction(data, op), gpu.stream().ptr)
        return Request(data), data.unpack

    def reduce(self, tensor: Tensor, op: ReduceOp, root: int) -> Started:
        data = DeviceBuffer("reduce", [tensor], root == self.rank)
        where = data.address, data.address, data.count
        self.comm.reduce(*where, *self._reduction(data, op), root, gpu.stream().ptr)
        return Request(data), data.unpack if root == self.rank else lambda: None

    def all_gather(self, outputs: Tensors, tensor: Tensor) -> Started:
        sent, got = self._apart("all_gather", [tensor], outputs)
        where = sent.address, got.address, sent.nbytes
        self.comm.allGather(*where, self.nccl.NCCL_UINT8, gpu.stream().ptr)
        return Request(sent, got), got.unpack

    def reduce_scatter(self, output: Tensor, inputs: Tensors, op: ReduceOp) -> Started:
        sent, got = self._apart("reduce_scatter", inputs, [output])
        where = sent.address, got.address, got.count
        self.comm.reduceScatter(*where, *self._reduction(got, op), gpu.stream().ptr)
        return Request(sent, got), got.unpack

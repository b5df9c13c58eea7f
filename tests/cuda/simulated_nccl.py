"""A stand-in for `cupy.cuda.nccl`, on MPI, for the simulator, whose addresses are the host's."""

import collections
import ctypes
import os

import ml_dtypes
import numpy as np

available = True
calls = collections.Counter()

NCCL_SUM, NCCL_PROD, NCCL_MAX, NCCL_MIN, NCCL_AVG = range(5)
NCCL_INT8, NCCL_UINT8, NCCL_INT32, _, NCCL_INT64, _, NCCL_FLOAT16 = range(7)
NCCL_FLOAT32, NCCL_FLOAT64, NCCL_BFLOAT16 = range(7, 10)
_DTYPES = ("i1", "u1", "i4", "u4", "i8", "u8", "f2", "f4", "f8", ml_dtypes.bfloat16)
_FOLDS = (np.sum, np.prod, np.max, np.min, np.mean)


def get_unique_id():
    return os.urandom(128)


def _memory(address, count, datatype):
    dtype = np.dtype(_DTYPES[datatype])
    return np.frombuffer((ctypes.c_char * (count * dtype.itemsize)).from_address(address), dtype)


class NcclCommunicator:
    """Only for groups of all the ranks. Each call waits for the others, and is then complete."""

    def __init__(self, ndev, commId, rank):
        from mpi4py import MPI

        self.comm = MPI.COMM_WORLD.Dup()
        assert (ndev, rank) == (self.comm.size, self.comm.rank)
        assert self.comm.allgather(commId) == [commId] * ndev

    def _everyones(self, name, address, count, datatype):
        calls[name] += 1
        names, values = zip(*self.comm.allgather((name, _memory(address, count, datatype))))
        assert set(names) == {name}
        return np.stack(values)

    def allReduce(self, sendbuf, recvbuf, count, datatype, op, stream):
        values = self._everyones("allReduce", sendbuf, count, datatype)
        _memory(recvbuf, count, datatype)[:] = _FOLDS[op](values, 0)

    def reduce(self, sendbuf, recvbuf, count, datatype, op, root, stream):
        values = self._everyones("reduce", sendbuf, count, datatype)
        if root == self.comm.rank:
            _memory(recvbuf, count, datatype)[:] = _FOLDS[op](values, 0)

    def broadcast(self, sendbuff, recvbuff, count, datatype, root, stream):
        values = self._everyones("broadcast", sendbuff, count, datatype)
        _memory(recvbuff, count, datatype)[:] = values[root]

    def allGather(self, sendbuf, recvbuf, count, datatype, stream):
        values = self._everyones("allGather", sendbuf, count, datatype)
        _memory(recvbuf, values.size, datatype)[:] = values.ravel()

    def reduceScatter(self, sendbuf, recvbuf, recvcount, datatype, op, stream):
        values = self._everyones("reduceScatter", sendbuf, recvcount * self.comm.size, datatype)
        parts = _FOLDS[op](values, 0).reshape(self.comm.size, recvcount)
        _memory(recvbuf, recvcount, datatype)[:] = parts[self.comm.rank]

    def destroy(self):
        self.comm = None

    abort = destroy

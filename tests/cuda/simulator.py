"""A stand-in for the parts of CuPy and cuBLAS that rushlight calls, for machines with no GPU.

Kernels are compiled to PTX as usual, but what runs is their LLVM IR, compiled for this processor
and called once for each thread. A warp runs from its last lane to its first, so a shuffle finds
the higher lane's value waiting. This checks the kernels' logic and all the Python around them. It
cannot check the real libraries, races between threads, or speed.

    python tests/cuda/simulator.py ARGUMENTS    # as `python -m rushlight ARGUMENTS`, with a "GPU"
"""

import ctypes
import importlib.machinery
import re
import runpy
import sys
import time
import types
import weakref
from pathlib import Path

import ml_dtypes
import numpy as np

from rushlight._compiler.cuda import runtime
from rushlight._compiler.llvm import jit

MEMORY_BYTES = 1 << 31
PTX = {}  # The IR of each kernel that has been compiled.
counts = {"launches": 0, "graph launches": 0}

_THREADS = """
@thread = internal global i64 0
@shuffles = internal global i64 0
@lanes = internal global [4096 x [32 x i32]] zeroinitializer
define internal i32 @tid.x() {
  %t = load i64, ptr @thread
  %low = and i64 %t, 255
  %r = trunc i64 %low to i32
  ret i32 %r
}
define internal i32 @ctaid.x() {
  %t = load i64, ptr @thread
  %high = lshr i64 %t, 8
  %r = trunc i64 %high to i32
  ret i32 %r
}
define internal i32 @down.i32(i32 %mask, i32 %value, i32 %distance, i32 %last) {
  %n = load i64, ptr @shuffles
  %next = add i64 %n, 1
  store i64 %next, ptr @shuffles
  %tid = call i32 @tid.x()
  %lane = and i32 %tid, 31
  %own = getelementptr [32 x i32], ptr @lanes, i64 %n, i32 %lane
  store i32 %value, ptr %own
  %higher = add i32 %lane, %distance
  %exists = icmp ule i32 %higher, %last
  %from = select i1 %exists, i32 %higher, i32 %lane
  %other = getelementptr [32 x i32], ptr @lanes, i64 %n, i32 %from
  %r = load i32, ptr %other
  ret i32 %r
}
define void @FUNCTION(ptr %parameters, i64 %threads) #0 {
entry:
LOADS
  br label %loop
loop:
  %left = phi i64 [%threads, %entry], [%at, %loop]
  %at = sub i64 %left, 1
  store i64 %at, ptr @thread
  store i64 0, ptr @shuffles
  call void @body(ARGUMENTS)
  %more = icmp sgt i64 %at, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}
"""


def _for_this_processor(text):
    kinds = re.findall(r"(\w+) %p\d+", re.search(r"@FUNCTION\((.*)\)", text)[1])
    loads = [
        f"%a{at} = getelementptr ptr, ptr %parameters, i64 {at}\n%b{at} = load ptr, ptr %a{at}\n"
        f"%c{at} = load {kind}, ptr %b{at}"
        for at, kind in enumerate(kinds)
    ]
    arguments = ", ".join(f"{kind} %c{at}" for at, kind in enumerate(kinds))
    text = re.sub(r"declare .*@llvm\.nvvm\..*\n", "", text)
    text = re.sub(r"@llvm\.nvvm\.(read\.ptx\.sreg|shfl\.sync)\.", "@", text)
    text = text.replace("ptx_kernel void @FUNCTION", "internal void @body")
    text = text.replace(' syncscope("device")', "")
    return text + _THREADS.replace("LOADS", "\n".join(loads)).replace("ARGUMENTS", arguments)


def _remembering(ptx_of):
    def compile_and_remember(text):
        PTX[ptx := ptx_of(text)] = text
        return ptx

    return compile_and_remember


class Stream:
    """Work is done at once, or noted if the stream is being captured."""

    by_number = {}

    def __init__(self, non_blocking=False, priority=None):
        self.ptr, self.done, self.captured = len(self.by_number), True, None
        self.by_number[self.ptr] = self

    def submit(self, work):
        work() if self.captured is None else self.captured.append(work)

    def begin_capture(self, mode):
        assert self.ptr, "the default stream cannot be captured"
        self.captured = []

    def end_capture(self):
        captured, self.captured = self.captured, None

        def launch(stream):
            counts["graph launches"] += 1
            for work in captured:
                stream.submit(work)

        return types.SimpleNamespace(launch=launch)

    def use(self):
        Stream.current = self

    def synchronize(self):
        assert self.captured is None

    def wait_event(self, event):
        assert isinstance(event, Event)


Stream.null = Stream.current = Stream()


class Event:
    done = True

    def __init__(self, block, disable_timing, interprocess):
        self.time = None

    def record(self, stream):
        self.time = time.perf_counter()

    def synchronize(self):
        pass


class OutOfMemoryError(MemoryError):
    pass


class MemoryPool:
    """New blocks are full of NaNs, and a freed block is the next of its size to be given out."""

    def __init__(self):
        self.used, self.total, self.free = 0, 0, {}

    def malloc(self, nbytes):
        nbytes += -nbytes % 512
        if self.used + nbytes > MEMORY_BYTES:
            raise OutOfMemoryError
        if not self.free.get(nbytes):
            self.free[nbytes], self.total = [np.empty(nbytes, np.uint8)], self.total + nbytes
        memory = self.free[nbytes].pop()
        memory[:], self.used = 0xFF, self.used + nbytes
        block = _Block()
        block.ptr = memory.ctypes.data
        weakref.finalize(block, self._release, memory)
        return block

    def _release(self, memory):
        self.used -= memory.nbytes
        self.free.setdefault(memory.nbytes, []).append(memory)

    def used_bytes(self):
        return self.used

    def total_bytes(self):
        return self.total

    def free_all_blocks(self):
        self.free, self.total = {}, self.used


class _Block:
    pass


_pinned = []


def alloc_pinned_memory(nbytes):
    _pinned.append(memory := np.empty(nbytes, np.uint8))
    return memory


def pointerGetAttributes(address):
    inside = any(0 <= address - x.ctypes.data < x.nbytes for x in _pinned)
    return types.SimpleNamespace(type=int(inside))


def memcpyAsync(target, source, nbytes, kind, stream):
    assert Stream.by_number[stream].captured is None
    ctypes.memmove(target, source, nbytes)


_kernels = []


def moduleLoadData(ptx):
    address = jit.function_address(_for_this_processor(PTX[ptx]))
    run = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(address)
    _kernels.append((run, len(set(re.findall(rb"kernel_param_\d+", ptx)))))
    return len(_kernels) - 1


def launchKernel(function, grid_x, grid_y, grid_z, x, y, z, shared, stream, parameters, extra):
    assert grid_x > 0 and (grid_y, grid_z, x, y, z) == (1, 1, 256, 1, 1)
    run, count = _kernels[function]
    places = (ctypes.c_void_p * count).from_address(parameters)
    values = np.array([ctypes.c_int64.from_address(place).value for place in places])
    own = values.ctypes.data + 8 * np.arange(count)
    counts["launches"] += 1
    Stream.by_number[stream].submit(lambda keep=values: run(own.ctypes.data, grid_x * x))


_DTYPES = {0: np.float32, 1: np.float64, 2: np.float16, 14: ml_dtypes.bfloat16}
_blas_streams = []


def _matrices(address, kind, rows, columns, leading, step, count):
    """Return a batch of matrices that are stored by columns."""
    assert leading >= rows
    size = np.dtype(_DTYPES[kind]).itemsize
    span = (count - 1) * step + (columns - 1) * leading + rows
    memory = (ctypes.c_char * (span * size)).from_address(address)
    strides = (step * size, size, leading * size)
    return np.ndarray((count, rows, columns), _DTYPES[kind], memory, 0, strides)


def gemm_strided_batched_ex(
    handle, transa, transb, m, n, k, alpha, a, atype, lda, stride_a, b, btype, ldb, stride_b, beta,
    c, ctype, ldc, stride_c, batch_count, compute_type, algo,
):  # fmt: skip
    compute = ctypes.c_double if compute_type == 70 else ctypes.c_float
    assert (compute.from_address(alpha).value, compute.from_address(beta).value) == (1, 0)
    assert (atype == 1) == (compute_type == 70)
    left = _matrices(a, atype, *((k, m) if transa else (m, k)), lda, stride_a, batch_count)
    right = _matrices(b, btype, *((n, k) if transb else (k, n)), ldb, stride_b, batch_count)
    left, right = (left.mT if transa else left), (right.mT if transb else right)
    target = _matrices(c, ctype, m, n, ldc, stride_c, batch_count)

    def multiply():
        with np.errstate(all="ignore"):
            target[...] = left.astype(compute) @ right.astype(compute)

    Stream.by_number[_blas_streams[handle]].submit(multiply)


def _module(name, **members):
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(members, __spec__=importlib.machinery.ModuleSpec(name, None), __path__=[])
    return module


def install():
    space = types.SimpleNamespace
    properties = {"name": b"simulated", "major": 9, "minor": 0, "multiProcessorCount": 1}
    for package in ("cupy", "nvmath", "nvmath.bindings"):
        _module(package)
    _module(
        "cupy.cuda",
        runtime=space(
            CUDARuntimeError=RuntimeError,
            getDeviceCount=lambda: 1,
            getDeviceProperties=lambda index: properties | {"totalGlobalMem": MEMORY_BYTES},
            setDevice=lambda index: None,
            deviceSynchronize=lambda: None,
            memGetInfo=lambda: (MEMORY_BYTES, MEMORY_BYTES),
            memcpyAsync=memcpyAsync,
            pointerGetAttributes=pointerGetAttributes,
            memcpyHostToDevice=1,
            memcpyDeviceToHost=2,
            memoryTypeHost=1,
            streamCaptureModeRelaxed=2,
        ),
        driver=space(
            moduleLoadData=moduleLoadData,
            moduleGetFunction=lambda module, name: module,
            launchKernel=launchKernel,
        ),
        memory=space(OutOfMemoryError=OutOfMemoryError),
        MemoryPool=MemoryPool,
        Stream=Stream,
        Event=Event,
        alloc_pinned_memory=alloc_pinned_memory,
        get_current_stream=lambda: Stream.current,
        get_elapsed_time=lambda start, end: 1e3 * (end.time - start.time),
    )
    _module(
        "nvmath.bindings.cublas",
        ComputeType=space(COMPUTE_32F=68, COMPUTE_64F=70, COMPUTE_32F_FAST_TF32=77),
        create=lambda: _blas_streams.append(0) or len(_blas_streams) - 1,
        set_stream=_blas_streams.__setitem__,
        set_workspace=lambda handle, address, nbytes: None,
        gemm_strided_batched_ex=gemm_strided_batched_ex,
    )
    sys.modules["cupy.cuda.nccl"] = types.SimpleNamespace(
        **runpy.run_path(str(Path(__file__).with_name("simulated_nccl.py")))
    )
    runtime.ptx_of = _remembering(runtime.ptx_of)


if __name__ == "__main__":
    install()
    runpy.run_module("rushlight", run_name="__main__")

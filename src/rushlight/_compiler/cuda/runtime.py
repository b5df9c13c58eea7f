"""Compiles kernels to PTX, loads them, and launches them: one by one, or as a CUDA graph."""

from __future__ import annotations

import functools
import importlib.metadata
import re
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._compiler.cuda import loop_kernel
from rushlight._compiler.cuda.loop_kernel import BLOCK, GpuCode
from rushlight._compiler.cuda.pipeline import MACHINE, GpuStretch
from rushlight._compiler.cuda.products import Gemm
from rushlight._compiler.llvm import cache, jit
from rushlight._core import dtypes, gpu
from rushlight._core.extras import require

_DATA_TYPES = {dtypes.float32: 0, dtypes.float64: 1, dtypes.float16: 2, dtypes.bfloat16: 14}
_ONE_AND_ZERO = {dtype: np.array([1, 0], dtype.numpy) for dtype in (dtypes.float32, dtypes.float64)}
_BLAS_WORKSPACE_BYTES = 32 << 20
_MIN_GRAPH_LAUNCHES = 4
_C_LIBRARY_CALL = re.compile(r"@([a-z0-9]+)\(")
_MAX_GRAPHS = 32  # For one stretch.


@functools.cache
def _libdevice() -> bytes:
    """NVIDIA's counterpart of the C library's mathematical functions."""
    files = importlib.metadata.files("nvidia-nvvm") or ()
    return next(file for file in files if file.name == "libdevice.10.bc").read_binary()


def ptx_of(text: str) -> bytes:
    key = jit.key_of(f"{MACHINE} {text}")
    if (ptx := cache.read(key)) is None:
        text, calls = _C_LIBRARY_CALL.subn(r"@__nv_\1(", text)
        cache.write(
            key, ptx := jit.assembly(text, MACHINE, _libdevice() if calls else None).encode()
        )
    return ptx


@functools.cache
def _function(code: GpuCode) -> int:
    gpu.stream()
    driver = gpu.cuda().driver
    return driver.moduleGetFunction(driver.moduleLoadData(ptx_of(loop_kernel.emit(code))), "kernel")


class _Blas:
    """A cuBLAS handle and its workspace, for the work of one thread on one stream."""

    def __init__(self) -> None:
        self.library = require("nvmath.bindings.cublas")
        self.handle, self.workspace = self.library.create(), gpu.empty(_BLAS_WORKSPACE_BYTES)
        self.stream: int | None = None

    def multiply(self, gemm: Gemm, parameters: Sequence[int], stream: int) -> None:
        library, kinds = self.library, self.library.ComputeType
        if stream != self.stream:
            library.set_stream(self.handle, stream)  # This forgets the workspace.
            library.set_workspace(self.handle, self.workspace.address, self.workspace.nbytes)
            self.stream = stream
        target, left, right, m, n, k, batch, *strides = parameters[:13]
        scalars, kind = _ONE_AND_ZERO[dtypes.for_arithmetic(gemm.dtype)], _DATA_TYPES[gemm.dtype]
        is_fast = gemm.dtype is dtypes.float32 and gpu.state.allows_tf32
        compute = kinds.COMPUTE_32F_FAST_TF32 if is_fast else kinds.COMPUTE_32F
        # cuBLAS stores matrices by columns, so it sees the transpose of each, in reverse order.
        library.gemm_strided_batched_ex(
            self.handle, gemm.right_is_transposed, gemm.left_is_transposed, n, m, k,
            scalars.ctypes.data, right, kind, *strides[4:], left, kind, *strides[2:4],
            scalars.ctypes.data + scalars.itemsize, target, kind, *strides[:2], batch,
            kinds.COMPUTE_64F if gemm.dtype is dtypes.float64 else compute, -1,
        )  # fmt: skip


class _Thread(threading.local):
    def __init__(self) -> None:
        self.blas: dict[int, _Blas] = {}
        self.capturing: Any = None  # The default stream cannot be captured.


_thread = _Thread()


class Runner:
    """Runs one stretch of launches. Parameters that come back are kept as a graph."""

    def __init__(self, stretch: GpuStretch) -> None:
        self.slots, self.has_products = stretch.slots, False
        self.launches: list[tuple[Any, int]] = []
        for code, start in stretch.launches:
            self.has_products |= isinstance(code, Gemm)
            self.launches.append((code if isinstance(code, Gemm) else _function(code), start))
        self.graphs: dict[Any, Any] = {}  # None for parameters that have been seen once.

    def __call__(self, words: np.ndarray, addresses: np.ndarray) -> None:
        """The last of `addresses` is 0, for the words that are not pointers."""
        parameters, stream = words + addresses[self.slots], gpu.stream()
        if self.has_products and stream.ptr not in _thread.blas:
            _thread.blas[stream.ptr] = _Blas()
        blas = _thread.blas.get(stream.ptr)
        if len(self.launches) < _MIN_GRAPH_LAUNCHES:
            return self._launch(parameters, stream.ptr, blas)
        key = (parameters.tobytes(), blas, gpu.state.allows_tf32)
        if key not in self.graphs:
            if len(self.graphs) >= _MAX_GRAPHS:
                self.graphs.pop(next(iter(self.graphs)), None)
            self.graphs[key] = None
            return self._launch(parameters, stream.ptr, blas)
        graph = self.graphs[key] = self.graphs.get(key) or self._capture(parameters, blas)
        graph.launch(stream)

    def _capture(self, parameters: np.ndarray, blas: Any) -> Any:
        cuda = gpu.cuda()
        side = _thread.capturing = _thread.capturing or cuda.Stream(non_blocking=True)
        side.begin_capture(cuda.runtime.streamCaptureModeRelaxed)
        try:
            self._launch(parameters, side.ptr, blas)
        finally:
            graph = side.end_capture()
        return graph

    def _launch(self, parameters: np.ndarray, stream: int, blas: Any) -> None:
        # The driver takes the address of each parameter, and has read them when it returns.
        places = parameters.ctypes.data + 8 * np.arange(len(parameters))
        first, numbers, launch = (
            places.ctypes.data,
            parameters.tolist(),
            gpu.cuda().driver.launchKernel,
        )
        for function, start in self.launches:
            if type(function) is Gemm:
                blas.multiply(function, numbers[start : start + 13], stream)
            else:
                blocks = -(-numbers[start] // BLOCK)
                launch(function, blocks, 1, 1, BLOCK, 1, 1, 0, stream, first + 8 * start, 0)

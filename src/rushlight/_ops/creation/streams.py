"""Array kernels that draw from a generator's stream in native code."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np

from rushlight._capture import hot_plans
from rushlight._core import dtypes
from rushlight._core.generator import default_generator

Kernel = Callable[..., np.ndarray]


def _routine(body: Any, *rows: tuple[dtypes.DType, int], integers: Any = ()) -> Any:
    """Return a function that runs `body` on vectors of the given dtypes and sizes."""
    from rushlight._compiler.cpu.routines import Layout, over_rows

    layouts = [Layout(dtype, [(size, dtype.itemsize)]) for dtype, size in rows]
    return over_rows(body, layouts, integers, 0, 0)


def native_words(shape: Any, dtype: dtypes.DType, count: int) -> Kernel:
    """Return a function from a generator to its next `count` words, or pairs of them."""
    from rushlight._compiler.cpu import twister

    run, element = _routine(twister.fill, (dtypes.int32, 0), (dtype, count)), dtype.numpy

    def draw(generator: Any) -> np.ndarray:
        words = np.empty(shape, element)
        with generator.lock:
            run(generator.native_state, words)
        return words

    return draw


def native_sampler(name: str, shape: Any, count: int, parameter_count: int = 0) -> Kernel:
    """Return a function from a generator, and contiguous doubles of `shape`, to such variates."""
    from rushlight._compiler.cpu import variates

    next_bits = ctypes.cast(default_generator.bits.ctypes.next_uint64, ctypes.c_void_p).value
    rows = [
        (dtypes.int32, 0),
        (dtypes.float64, 2),
        *[(dtypes.float64, count)] * (1 + parameter_count),
    ]
    run = _routine(variates.ROUTINES[name], *rows, integers=[next_bits])

    def draw(generator: Any, *parameters: np.ndarray) -> np.ndarray:
        values = np.empty(shape)
        with generator.lock:
            run(generator.native_state, generator.spare_normal, values, *parameters)
        return values

    return draw


def native_shuffle(count: int) -> Kernel:
    """Return a function from a word for each swap to the order that `count` elements end in."""
    from rushlight._compiler.cpu import variates

    run = _routine(variates.shuffle, (dtypes.int64, count), (dtypes.int32, count - 1))

    def shuffle(words: np.ndarray) -> np.ndarray:
        order = np.arange(count)
        run(order, words)
        return order

    return shuffle


class Tiers:
    """Moves the kernels of one routine from NumPy to native code, once that would have paid."""

    def __init__(self, per_call: int, per_element: int) -> None:
        self.per_call, self.per_element, self.heat = per_call, per_element, 0  # In nanoseconds.

    def kernel(self, count: int, on_numpy: Kernel, make_native: Callable[[], Kernel]) -> Kernel:
        native = None

        def run(operand: Any) -> np.ndarray:
            nonlocal native
            if native is None:
                self.heat += self.per_call + self.per_element * count
                if self.heat < hot_plans.HOT_NANOSECONDS:
                    return on_numpy(operand)
                native = make_native()
            return native(operand)

        return run

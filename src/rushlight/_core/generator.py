"""The random stream, word for word PyTorch's on the CPU."""

from __future__ import annotations

import ctypes
import functools
import os
import struct
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core import devices, dtypes, gpu
from rushlight._core.spec import Spec
from rushlight._core.state import settle_all
from rushlight._core.tensor import Tensor, wrap

DEFAULT_SEED = 67280421310721
_WORDS = 624
_FEW = 1024  # For fewer words than this, the checks in NumPy's `integers` cost more than a copy.
# PyTorch's state: seed, words left, seeded, position, the words as 64 bits each, then the cached
# normal between two unused doubles, its validity, and a cache of floats that is never used.
_STATE = struct.Struct(f"<QiiQ{_WORDS}Qdddi4xf?3x")


class _Unseeded(np.random.bit_generator.ISeedSequence):
    """Spares NumPy working out a first state, which takes far longer than replacing it."""

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return [1] * n_words


class Generator:
    """A Mersenne Twister. Deferred draws happen before anything reads or sets its state."""

    __module__ = "rushlight"

    def __init__(self, device: Any = "cpu") -> None:
        self.device = devices.backend_of(devices.Device(device))
        self.lock = threading.RLock()
        self.bits = np.random.MT19937(_Unseeded())  # type: ignore[arg-type]
        self._set_seed = np.random.RandomState(self.bits).seed  # Seeds as the twister's authors do.
        self._integers = np.random.Generator(self.bits).integers
        self.spare_normal = np.zeros(2)  # Whether one is left over from a pair, and its value.
        self._reset(DEFAULT_SEED)

    def _reset(self, seed: int) -> None:
        self._seed = seed
        self._set_seed(seed % 2**32)
        self.spare_normal[:] = 0

    @functools.cached_property
    def native_state(self) -> np.ndarray:
        """The twister's words and position, where NumPy keeps them. Hold `lock` to use it."""
        memory = (ctypes.c_int32 * (_WORDS + 1)).from_address(self.bits.ctypes.state_address)
        return np.ctypeslib.as_array(memory)

    def words(self, count: int) -> np.ndarray:
        """Draw 32-bit words. For array kernels, which run in program order."""
        with self.lock:
            if count < _FEW:
                return self.bits.random_raw(count).astype(np.uint32)
            return self._integers(1 << 32, size=count, dtype=np.uint32)

    def double_words(self, count: int) -> np.ndarray:
        """Draw 64-bit words, each from two of the stream with the high half first."""
        if count < _FEW // 4:
            return self.words(2 * count).astype(">u4").view(">u8").astype(np.uint64)
        with self.lock:
            return self._integers(1 << 64, size=count, dtype=np.uint64)

    def manual_seed(self, seed: int) -> Generator:
        seed = int(seed)
        if not -(2**63) <= seed < 2**64:
            raise ValueError(f"Overflow: a seed must fit in 64 bits, got {seed}")
        settle_all("manual_seed()")
        self._reset(seed % 2**64)
        return self

    def seed(self) -> int:
        return self.manual_seed(int.from_bytes(os.urandom(8))).initial_seed()

    def initial_seed(self) -> int:
        return self._seed

    def get_state(self) -> Tensor:
        settle_all("get_state()")
        state, (is_held, normal) = self.bits.state["state"], self.spare_normal
        head = (self._seed, _WORDS + 1 - state["pos"], 1, state["pos"])
        tail = (0.0, normal if is_held else 0.0, 0.0, int(is_held), 0.0, False)
        packed = np.frombuffer(_STATE.pack(*head, *state["key"].tolist(), *tail), np.uint8)
        return wrap(packed.copy(), Spec(packed.shape, dtypes.uint8))

    def set_state(self, new_state: Tensor) -> Generator:
        if not isinstance(new_state, Tensor) or new_state.dtype is not dtypes.uint8:
            raise TypeError("RNG state must be a torch.ByteTensor")
        if new_state.numel() != _STATE.size:
            raise RuntimeError(f"an RNG state has {_STATE.size} bytes, not {new_state.numel()}")
        settle_all("set_state()")
        seed, left, seeded, _, *rest = _STATE.unpack(bytes(new_state.tolist()))
        if not seeded or not 0 < left <= _WORDS:
            raise RuntimeError("Invalid mt19937 state")
        key = np.array(rest[:_WORDS], np.uint64).astype(np.uint32)
        self._seed = seed
        self.bits.state = {
            "bit_generator": "MT19937",
            "state": {"key": key, "pos": _WORDS + 1 - left},
        }
        self.spare_normal[:] = bool(rest[_WORDS + 3]), rest[_WORDS + 1]
        return self

    def clone_state(self) -> Generator:
        """Return a generator that will draw the same numbers as this one."""
        return Generator(self.device).set_state(self.get_state())

    def __reduce__(self) -> tuple[Any, ...]:
        return Generator, (self.device,), (self._seed, None, self.get_state())

    def __setstate__(self, state: tuple[int, None, Tensor]) -> None:
        self.set_state(state[2])  # It holds the seed too. The None is a CUDA generator's offset.


default_generator = Generator()
default_generator._reset(int.from_bytes(os.urandom(8)))
default_gpu_generator = Generator()
default_gpu_generator.device = devices.CUDA  # Without asking for a GPU, so that it can be seeded.
default_gpu_generator._reset(default_generator.initial_seed())


def with_gpu_generator(op: Any, args: Sequence[Any]) -> tuple[Any, ...]:
    """Return the arguments of a call on the GPU, which draws from a stream of its own."""
    return tuple(
        default_gpu_generator if argument.type.base == "Generator" and value is None else value
        for argument, value in zip(op.schema.arguments, args)
    )


def default_states() -> tuple[Tensor, ...]:
    """Return the states of the default generators that are in use, for `restore`."""
    in_use = (default_generator, default_gpu_generator)[: 1 + (gpu.state.index is not None)]
    return tuple([generator.get_state() for generator in in_use])


def restore(states: Sequence[Tensor]) -> None:
    for generator, state in zip((default_generator, default_gpu_generator), states):
        generator.set_state(state)

"""Batches of sequences of different lengths: padded, or packed for the recurrent layers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

import rushlight
from rushlight._core.tensor import Tensor
from rushlight._ops.nn.recurrent import read_batch_sizes

__all__ = [
    "PackedSequence", "invert_permutation", "pack_padded_sequence", "pack_sequence",
    "pad_packed_sequence", "pad_sequence", "unpack_sequence", "unpad_sequence",
]  # fmt: skip


class _Fields(NamedTuple):
    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


class PackedSequence(_Fields):
    """Sequences without padding: the first element of each, then the second of each, and so on.

    They are ordered by falling length. `batch_sizes` counts those that reach each time step, and
    `sorted_indices` gives their places in the original batch, unless it was in order already.
    """

    def __new__(
        cls,
        data: Any,
        batch_sizes: Any = None,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> PackedSequence:
        if batch_sizes is None:  # As `type(sequence)(items)` gives them.
            return cls(*data)
        if unsorted_indices is None:
            unsorted_indices = invert_permutation(sorted_indices)
        return super().__new__(cls, data, batch_sizes, sorted_indices, unsorted_indices)

    def to(self, *args: Any, **kwargs: Any) -> PackedSequence:
        """Convert the data as `Tensor.to` does. The indices follow it to its device."""
        data = self.data.to(*args, **kwargs)
        if data is self.data:
            return self
        orders = [None if order is None else order.to(data.device) for order in self[2:]]
        return type(self)(data, self.batch_sizes, *orders)

    def pin_memory(self) -> PackedSequence:
        return self._replace(data=self.data.pin_memory())

    def is_pinned(self) -> bool:
        return self.data.is_pinned()

    @property
    def is_cuda(self) -> bool:
        return self.data.is_cuda


def _install_conversion(name: str) -> None:
    def convert(self: PackedSequence, *args: Any, **kwargs: Any) -> PackedSequence:
        data = getattr(self.data, name)(*args, **kwargs)
        return self._replace(data=data)

    convert.__name__, convert.__doc__ = name, f"Apply `Tensor.{name}` to the data."
    setattr(PackedSequence, name, convert)


for _name in ["cpu", "cuda", "double", "float", "half", "long", "int", "short", "char", "byte"]:
    _install_conversion(_name)


def invert_permutation(permutation: Tensor | None) -> Tensor | None:
    """Return the indices that undo `permutation`."""
    return None if permutation is None else permutation.argsort()


def _packed_places(lengths: np.ndarray, order: Any, device: Any) -> tuple[Tensor, Tensor]:
    """Return the time step of each packed row, and its sequence's place in the batch."""
    steps, ranks = np.nonzero(np.arange(lengths[0])[:, None] < lengths)
    places = ranks if order is None else np.asarray(order.tolist())[ranks]
    return rushlight.tensor(steps, device=device), rushlight.tensor(places, device=device)


def pack_padded_sequence(
    input: Tensor, lengths: Any, batch_first: bool = False, enforce_sorted: bool = True
) -> PackedSequence:
    """Pack `[time, batch, ...]`. With `enforce_sorted`, the lengths must never rise."""
    input = input.transpose(0, 1) if batch_first else input
    lengths = rushlight.as_tensor(lengths, dtype=rushlight.int64)
    if not input.numel():
        raise RuntimeError(f"Cannot pack empty tensors, got one of shape {list(input.shape)}")
    if lengths.shape != input.shape[1:2]:
        raise RuntimeError(
            f"Expected `len(lengths)` to be equal to batch_size {input.shape[1]}, "
            f"got lengths of shape {list(lengths.shape)}"
        )
    order = None
    if not enforce_sorted:
        lengths, order = lengths.sort(descending=True)
    counts = np.asarray(lengths.tolist())
    if counts.min() < 1 or counts.max() > len(input):
        raise RuntimeError(
            f"Length of all samples has to be greater than 0 and at most {len(input)}, "
            f"got lengths from {counts.min()} to {counts.max()}"
        )
    if (np.diff(counts) > 0).any():
        raise RuntimeError(
            "`lengths` array must be sorted in decreasing order when `enforce_sorted` is True"
        )
    steps, places = _packed_places(counts, order, input.device)
    batch_sizes = rushlight.tensor((np.arange(counts[0])[:, None] < counts).sum(1), device="cpu")
    return PackedSequence(input[steps, places], batch_sizes, order)


def pad_packed_sequence(
    sequence: PackedSequence,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Return the padded batch, in its original order, and the sequences' lengths."""
    data, batch_sizes = sequence.data, np.asarray(read_batch_sizes(sequence.batch_sizes))
    length, batch = len(batch_sizes) if total_length is None else total_length, int(batch_sizes[0])
    if length < len(batch_sizes):
        raise ValueError(
            f"Expected total_length to be at least the length of the longest sequence, "
            f"{len(batch_sizes)}, got {total_length}"
        )
    counts = (np.arange(batch)[:, None] < batch_sizes).sum(1)
    places = _packed_places(counts, sequence.sorted_indices, data.device)
    padded = data.new_full((length, batch, *data.shape[1:]), padding_value).index_put(places, data)
    lengths = rushlight.tensor(counts, device="cpu")
    if sequence.unsorted_indices is not None:
        lengths = lengths[sequence.unsorted_indices]
        return (padded.transpose(0, 1).contiguous() if batch_first else padded), lengths
    return (padded.transpose(0, 1) if batch_first else padded), lengths


def pad_sequence(
    sequences: Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stack sequences of different lengths as `[time, batch, ...]`, padded to the longest."""
    if not isinstance(sequences, Iterable):
        raise RuntimeError(f"Expected iterable for input sequences, got {type(sequences).__name__}")
    sequences = list(sequences)
    if not sequences:
        raise RuntimeError("received an empty list of sequences")
    if padding_side not in ("left", "right"):
        raise RuntimeError(f"Expected padding_side to be left or right, got {padding_side!r}")
    first, length = sequences[0], max(map(len, sequences))
    padding = first.new_full((), padding_value).expand(length, *first.shape[1:])
    pieces = []
    for sequence in sequences:
        pair = [sequence.to(first.dtype), padding[len(sequence) :]]
        pieces += pair if padding_side == "right" else pair[::-1]
    padded = rushlight.cat(pieces).unflatten(0, (len(sequences), length))
    return padded if batch_first else padded.transpose(0, 1).contiguous()


def unpad_sequence(
    padded_sequences: Tensor, lengths: Tensor, batch_first: bool = False
) -> list[Tensor]:
    """Return the sequences of a padded batch, each cut to its length."""
    sequences = padded_sequences.unbind(0 if batch_first else 1)
    return [sequence[: int(length)].clone() for sequence, length in zip(sequences, lengths)]


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Pack a list of sequences. With `enforce_sorted`, their lengths must never rise."""
    lengths = [len(sequence) for sequence in sequences]
    return pack_padded_sequence(pad_sequence(sequences), lengths, enforce_sorted=enforce_sorted)


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """Return the list of sequences that was packed."""
    return unpad_sequence(*pad_packed_sequence(packed_sequences))

"""Padding with a tensor's own elements: reflected, repeated or wrapped around."""

from __future__ import annotations

from collections.abc import Callable

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.nn.layouts import laid_out_like
from rushlight._ops.nn.windows import Ints, check_planes, with_margins

# Gives what goes before and after a dimension, from the tensor, the dimension and the two widths.
Borders = Callable[[Tensor, int, int, int], tuple[Tensor, Tensor]]


def _reflected(self: Tensor, dim: int, before: int, after: int) -> tuple[Tensor, Tensor]:
    size = self.shape[dim]
    if max(before, after) >= size:
        raise RuntimeError(
            f"Padding size should be less than the corresponding input dimension, but got "
            f"({before}, {after}) at dimension {self.ndim + dim} of {list(self.shape)}"
        )
    ends = self.narrow(dim, 1, before), self.narrow(dim, size - 1 - after, after)
    return ends[0].flip(dim), ends[1].flip(dim)


def _replicated(self: Tensor, dim: int, before: int, after: int) -> tuple[Tensor, Tensor]:
    def repeated(at: int, count: int) -> Tensor:
        shape = list(self.shape)
        shape[dim] = count
        return self.narrow(dim, at, 1).expand(shape)

    return repeated(0, before), repeated(-1, after)


def _wrapped(self: Tensor, dim: int, before: int, after: int) -> tuple[Tensor, Tensor]:
    size = self.shape[dim]
    if max(before, after) > size:
        raise RuntimeError(
            f"Padding value causes wrapping around more than once: ({before}, {after}) "
            f"for a dimension of size {size}"
        )
    return self.narrow(dim, size - before, before), self.narrow(dim, 0, after)


def _margins(self: Tensor, widths: Ints, rank: int, least: int) -> list[tuple[int, int]]:
    """Return the widths in pairs, in the order of the dimensions."""
    if len(widths) != 2 * rank:
        raise RuntimeError(f"padding size is expected to be {2 * rank}, got {list(widths)}")
    margins = list(zip(widths[::2], widths[1::2]))[::-1]
    if any(size + sum(pair) < least for size, pair in zip(self.shape[-rank:], margins)):
        raise RuntimeError(f"the input {list(self.shape)} is too small for padding {list(widths)}")
    return margins


def _extended(self: Tensor, margins: list[tuple[int, int]], borders: Borders) -> Tensor:
    for dim, (before, after) in enumerate(margins, -len(margins)):
        if before > 0 or after > 0:
            first, last = borders(self, dim, max(before, 0), max(after, 0))
            self = aten.cat([first, self, last], dim)
    return self


def _cropped(self: Tensor, margins: list[tuple[int, int]]) -> Tensor:
    return with_margins(self, [(min(before, 0), min(after, 0)) for before, after in margins])


def _add_reflected(inner: Tensor, dim: int, first: Tensor, last: Tensor) -> None:
    before, after = first.shape[dim], last.shape[dim]
    inner.narrow(dim, 1, before).add_(first.flip(dim))
    inner.narrow(dim, inner.shape[dim] - 1 - after, after).add_(last.flip(dim))


def _add_replicated(inner: Tensor, dim: int, first: Tensor, last: Tensor) -> None:
    inner.narrow(dim, 0, 1).add_(first.sum(dim, True))
    inner.narrow(dim, -1, 1).add_(last.sum(dim, True))


def _declare(name: str, rank: int, borders: Borders, add_borders: Callable[..., None]) -> None:
    @fused(
        f"{name}_pad{rank}d(Tensor self, SymInt[{2 * rank}] padding) -> Tensor",
        variants="",
        samples=lambda make: [(make(2, *[3] * rank), [2, 1] * rank), (make(2, *[3] * rank), -1)],
        tags="core",
    )
    def pad_planes(self: Tensor, padding: Ints) -> Tensor:
        """Pad each channel from its own edges. A negative width crops."""
        check_planes(self, rank)
        margins = _margins(self, padding, rank, 1)
        return laid_out_like(_cropped(_extended(self, margins, borders), margins), self._spec)

    @fused(
        f"{name}_pad{rank}d_backward(Tensor grad_output, Tensor self, SymInt[{2 * rank}] padding)"
        " -> Tensor",
        variants="",
        constant="self",
        samples=lambda make: [(make(2, *[4] * rank), make(2, *[3] * rank), [2, -1] * rank)],
    )
    def backward(grad_output: Tensor, self: Tensor, padding: Ints) -> Tensor:
        """Return the gradient of the padded input, of which only the shape is used."""
        check_planes(self, rank)
        margins = _margins(self, padding, rank, 1)
        sizes = [size + sum(pair) for size, pair in zip(self.shape[-rank:], margins)]
        if grad_output.shape != (expected := (*self.shape[:-rank], *sizes)):
            raise RuntimeError(
                f"expected grad_output of size {list(expected)}, got {list(grad_output.shape)}"
            )
        cropped = [(max(-before, 0), max(-after, 0)) for before, after in margins]
        total = with_margins(grad_output, cropped).clone()
        for dim, (before, after) in enumerate(margins, -rank):
            start, size = max(before, 0), self.shape[dim]
            first, last = (
                total.narrow(dim, 0, start),
                total.narrow(dim, start + size, max(after, 0)),
            )
            total = total.narrow(dim, start, size)
            add_borders(total, dim, first, last)
        return laid_out_like(total, self._spec)

    pad_planes.derivative("self")(lambda grad, self, padding: backward(grad, self, padding))
    backward.derivative("grad_output")(lambda grad, padding: pad_planes(grad, padding))


for _rank in (1, 2, 3):
    _declare("reflection", _rank, _reflected, _add_reflected)
    _declare("replication", _rank, _replicated, _add_replicated)


@fused(
    "_pad_circular(Tensor self, SymInt[] pad) -> Tensor",
    variants="",
    samples=lambda make: [(make(2, 4, 3), [2, 1, -1, 2])],
)
def pad_circular(self: Tensor, pad: Ints) -> Tensor:
    """Pad each channel as if it were periodic."""
    margins = _margins(self, pad, len(pad) // 2, 0)
    return _extended(_cropped(self, margins), margins, _wrapped)


@composite(
    'pad(Tensor self, SymInt[] pad, str mode="constant", float? value=None) -> Tensor',
    variants="",
    samples=lambda make: [
        (make(2, 4), [1, 2], mode) for mode in ("constant", "reflect", "replicate", "circular")
    ],
)
def pad(self: Tensor, pad: Ints, mode: str, value: float | None) -> Tensor:
    """Pad by pairs of widths, before and after, that count from the last dimension.

    `mode` is "constant" (with `value`, by default 0), "reflect", "replicate" or "circular".
    """
    rank = len(pad) // 2
    if len(pad) % 2 or rank > self.ndim:
        raise RuntimeError(
            f"Padding length must be divisible by 2 and at most twice the input's {self.ndim} "
            f"dimensions, got {list(pad)}"
        )
    if mode == "constant":
        return aten.constant_pad_nd(self, pad, 0 if value is None else value)
    names = {
        "reflect": f"reflection_pad{rank}d",
        "replicate": f"replication_pad{rank}d",
        "circular": "_pad_circular",
    }
    if mode not in names:
        raise NotImplementedError(f"Unrecognised padding mode {mode!r}")
    if value:
        raise RuntimeError(f"Padding mode {mode!r} doesn't take in value argument")
    if rank not in (1, 2, 3) or self.ndim - rank not in (1, 2):
        raise NotImplementedError(
            f"{mode} padding takes 1 to 3 dimensions after the channels and an optional batch, "
            f"got {len(pad)} widths for a {self.ndim}D input"
        )
    return getattr(aten, names[mode])(self, pad)

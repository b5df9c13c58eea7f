"""3 by 3 convolution with Winograd's minimal filtering: 16 products for 4 results, in place of 36.

Images are cut into tiles of 2 by 2 results, which see 4 by 4 inputs. Tiles and filters are
transformed by a few additions, and each of the 16 places is then one matrix product over the
channels. This is the smallest such scheme, and the only one about as accurate as the plain sum.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from rushlight._core.devices import CUDA
from rushlight._core.overloads import aten
from rushlight._core.sizes import Sym, typical
from rushlight._core.tensor import Tensor
from rushlight._ops.nn.windows import Ints, Window, with_margins

Line = Sequence[Tensor]
Grid = Sequence[Line]

# With fewer channels, the transforms cost more than the products that they save.
_MIN_CHANNELS = 32
# Transforming the filters costs about as much as the products of this many positions.
_FILTER_POSITIONS = 64
# Fewer multiplications than this do not repay compiling three times the kernels.
_MIN_WORK = 1 << 25


def is_faster(input: Tensor, outputs: int, window: Window, positions: Ints, groups: int) -> bool:
    if (*window.size, *window.stride, *window.dilation, groups) != (3, 3, 1, 1, 1, 1, 1):
        return False
    if not input.dtype.is_floating_point or input.device is CUDA or Sym in map(type, positions):
        return False
    batch, *channels = map(typical, (*input.shape[:2], outputs))
    count, covered = batch * math.prod(positions), batch * math.prod([n + n % 2 for n in positions])
    is_large = min(channels) >= _MIN_CHANNELS and 9 * count * math.prod(channels) >= _MIN_WORK
    return is_large and covered * 16 / 36 + _FILTER_POSITIONS < 0.85 * count


def _of_input(d: Line) -> Line:
    return d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]


def _of_filter(g: Line) -> Line:
    ends = g[0] + g[2]
    return g[0], (ends + g[1]) * 0.5, (ends - g[1]) * 0.5, g[2]


def _to_result(m: Line) -> Line:
    return m[0] + m[1] + m[2], m[1] - m[2] - m[3]


def _of_gradient(y: Line) -> Line:
    """With `_to_filter`, the adjoints of the two above. The last sign is left to that."""
    return y[0], y[0] + y[1], y[0] - y[1], y[1]


def _to_filter(m: Line) -> Line:
    half = (m[1] + m[2]) * 0.5
    return m[0] + half, (m[1] - m[2]) * 0.5, half - m[3]


def _both_ways(transform: Callable[[Line], Line], grid: Grid) -> Grid:
    return list(map(transform, zip(*map(transform, zip(*grid)))))


def _tiles(images: Tensor, padding: Ints, positions: Ints, side: int) -> Grid:
    """Return, for each place in a tile, what it holds: `[batch, *tiles, channels]`."""
    margins = [
        (before, n + n % 2 + side - 2 - before - size)
        for before, n, size in zip(padding, positions, images.shape[2:])
    ]
    pixels = with_margins(images.movedim(1, -1), [*margins, (0, 0)]).contiguous()
    return [row.unbind(-1) for row in pixels.unfold(1, side, 2).unfold(2, side, 2).unbind(-2)]


def correlate(input: Tensor, weight: Tensor, window: Window, positions: Ints) -> Tensor:
    taps = weight.movedim(0, -1).contiguous()
    filters = _both_ways(_of_filter, [row.unbind(1) for row in taps.unbind(1)])
    tiles = _both_ways(_of_input, _tiles(input, window.padding, positions, 4))
    products = [list(map(aten.matmul, *rows)) for rows in zip(tiles, filters)]
    result = aten.stack([aten.stack(row, 3) for row in _both_ways(_to_result, products)], 2)
    result = result.flatten(3, 4).flatten(1, 2).movedim(-1, 1)
    return result.narrow(2, 0, positions[0]).narrow(3, 0, positions[1])


def weight_gradient(input: Tensor, grad: Tensor, window: Window) -> Tensor:
    positions = grad.shape[2:]
    # In the other order than `correlate`, or a compiled step would keep its tiles for this: they
    # are four times the input's size.
    columns = _both_ways(_of_input, list(zip(*_tiles(input, window.padding, positions, 4))))
    grads = _both_ways(_of_gradient, _tiles(grad, (0, 0), positions, 2))
    products = [
        [y.flatten(0, 2).t() @ x.flatten(0, 2) for x, y in zip(*rows)]
        for rows in zip(zip(*columns), grads)
    ]
    taps = aten.stack([tap for row in _both_ways(_to_filter, products) for tap in row], 1)
    return taps.unflatten(1, (3, 3)).movedim(-1, 1)

"""Recurrent layers and cells.

One operator, `_recurrent_layer`, runs a cell through time in one direction. Its input is packed:
the rows of each time step in turn, with `batch_sizes` saying how many sequences are still running.
Rows that are false in `live` are padding, which leaves the state as it is.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core import dtypes
from rushlight._core.overloads import aten
from rushlight._core.sizes import Sym
from rushlight._core.state import local
from rushlight._core.symbolic import NeedsValue
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, fused
from rushlight._ops.nn import sequence_chunks
from rushlight._ops.nn.cells import CELLS
from rushlight._ops.nn.sequence_chunks import running, updated
from rushlight._ops.nn.windows import Ints, widened


def _is_differentiated() -> bool:
    return local.grad_enabled or bool(local.transforms)


class _Rows:
    """Collects a matrix from the pieces that each time step gives, side by side.

    They are written into one buffer, unless a derivative or a transform must follow them.
    """

    def __init__(self, batch_sizes: Ints) -> None:
        self.batch_sizes = batch_sizes
        self.steps: list[Any] = [None] * len(batch_sizes)
        self.buffer: Tensor | None = None

    def put(self, step: int, *pieces: Tensor) -> Tensor:
        if _is_differentiated():
            self.steps[step] = aten.cat(pieces, 1) if len(pieces) > 1 else pieces[0]
            return self.steps[step]
        widths = [piece.shape[1] for piece in pieces]
        if self.buffer is None:
            self.buffer = pieces[0].new_empty(sum(self.batch_sizes), sum(widths))
            self.steps = list(self.buffer.split_with_sizes(self.batch_sizes))
        for place, piece in zip(self.steps[step].split_with_sizes(widths, 1), pieces):
            place.copy_(piece)
        return self.steps[step]

    def whole(self) -> Tensor:
        return aten.cat(self.steps) if self.buffer is None else self.buffer


def _masks(live: Tensor | None, batch_sizes: Ints) -> Sequence[Tensor | None]:
    return (
        [None] * len(batch_sizes) if live is None else live[:, None].split_with_sizes(batch_sizes)
    )


def _if_live(live: Tensor | None, value: Any, otherwise: Any) -> Any:
    return value if live is None or value is None else aten.where(live, value, otherwise)


def _each(function: Callable[[Tensor], Tensor], *tensors: Tensor | None) -> list[Any]:
    return [None if tensor is None else function(tensor) for tensor in tensors]


def _check_layer(mode: str, batch: int, operands: Sequence[Any]) -> None:
    input, _, _, _, w_hh, *_, w_hr = operands
    if input.ndim != 2 or w_hh.ndim != 2:
        raise RuntimeError(f"expected 2D inputs and weights, got {input._spec} and {w_hh._spec}")
    size = w_hh.shape[0] // CELLS[mode].gates
    rows, width = size * CELLS[mode].gates, size if w_hr is None else w_hr.shape[0]
    expected = {
        "hidden state": (batch, width), "cell state": (batch, size),
        "input weight": (rows, input.shape[1]), "hidden weight": (rows, width),
        "input bias": (rows,), "hidden bias": (rows,), "projection": (width, size),
    }  # fmt: skip
    for (name, shape), given in zip(expected.items(), operands[1:]):
        if given is not None and (given.shape != shape or given.dtype is not input.dtype):
            raise RuntimeError(
                f"inconsistent sizes or dtypes: for an input of {input._spec}, expected the {name} "
                f"to be {input.dtype.name}{list(shape)}, got {given._spec}"
            )


def _layer_samples(make: Any) -> list[tuple[Any, ...]]:
    samples = []
    for mode, cell in CELLS.items():
        weights = make(2 * cell.gates, 3), make(2 * cell.gates, 2), make(2 * cell.gates), None, None
        state = make(2, 2), make(2, 2) if mode == "lstm" else None
        live = make(5, dtype=dtypes.bool) if cell.gates > 1 else None
        samples.append((make(5, 3), *state, *weights, live, mode, [2, 2, 1], False, False))
    return samples


@fused(
    "_recurrent_layer(Tensor input, Tensor h, Tensor? c, Tensor w_ih, Tensor w_hh, Tensor? b_ih,"
    " Tensor? b_hh, Tensor? w_hr, Tensor? live, str mode, int[] batch_sizes, bool reverse,"
    " bool keep) -> (Tensor, Tensor, Tensor, Tensor)",
    variants="",
    constant="live",
    autocast="lower",
    samples=_layer_samples,
)
def recurrent_layer(*args: Any) -> tuple[Any, ...]:
    """Return every step's output, the final states, and if `keep`, what the gradients need."""
    *operands, live, mode, batch_sizes, reverse, keep = args
    _check_layer(mode, batch_sizes[0], operands)
    input, h, c, w_ih, w_hh, b_ih, b_hh, w_hr = _each(widened, *operands)
    cell, steps = CELLS[mode], range(len(batch_sizes))
    if cell.adds_parts and b_hh is not None:
        b_ih, b_hh = b_hh if b_ih is None else b_ih + b_hh, None
    from_input = aten.linear(input, w_ih, b_ih).split_with_sizes(batch_sizes)
    # The matrix kernel wants its right operand by rows, and would copy it at every step.
    recurrent = w_hh.t().contiguous() if len(steps) > 1 else w_hh.t()
    outputs, kept, masks = _Rows(batch_sizes), _Rows(batch_sizes), _masks(live, batch_sizes)
    for step in reversed(steps) if reverse else steps:
        old_h, old_c = running(h, batch_sizes[step]), running(c, batch_sizes[step])
        from_hidden = old_h @ recurrent if b_hh is None else old_h @ recurrent + b_hh
        new_h, new_c, saved = cell.step(from_input[step], from_hidden, old_h, old_c)
        if w_hr is not None:
            new_h, saved = aten.linear(new_h, w_hr), (*saved, new_h)
        if keep:
            kept.put(step, old_h, *saved)
        new_h, new_c = _if_live(masks[step], new_h, old_h), _if_live(masks[step], new_c, old_c)
        h, c = updated(h, outputs.put(step, new_h)), updated(c, new_c)
    results = _each(lambda x: x.to(operands[0].dtype), outputs.whole(), h, c)
    return *results, kept.whole() if keep else None


@recurrent_layer.derivative("input", "h", "c", "w_ih", "w_hh", "b_ih", "b_hh", "w_hr")
def _layer_gradients(
    grads: Sequence[Tensor | None],
    input: Tensor,
    h: Tensor,
    c: Tensor | None,
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Tensor | None,
    b_hh: Tensor | None,
    w_hr: Tensor | None,
    live: Tensor | None,
    mode: str,
    batch_sizes: Ints,
    reverse: bool,
    result3: Tensor | None,
    needs: Sequence[bool],
) -> Any:
    course = (live, mode, batch_sizes, reverse)
    if result3 is None or _is_differentiated():
        # A higher derivative needs to know how the saved values came about.
        result3 = recurrent_layer.body(input, h, c, w_ih, w_hh, b_ih, b_hh, w_hr, *course, True)[3]
    return layer_backward.code.boxed(*grads[:3], input, w_ih, w_hh, w_hr, result3, *course, needs)


def _backward_samples(make: Any) -> list[tuple[Any, ...]]:
    grads, weights = (make(3, 2), make(2, 2), make(2, 2)), (make(8, 3), make(8, 2), None)
    mask = [True] * 7 + [False]
    return [(*grads, make(3, 3), *weights, make(3, 14), None, "lstm", [2, 1], False, mask)]


@fused(
    "_recurrent_layer_backward(Tensor? grad_output, Tensor? grad_h, Tensor? grad_c, Tensor input,"
    " Tensor w_ih, Tensor w_hh, Tensor? w_hr, Tensor kept, Tensor? live, str mode,"
    f" int[] batch_sizes, bool reverse, bool[8] output_mask) -> ({', '.join(['Tensor'] * 8)})",
    variants="",
    constant="live",
    samples=_backward_samples,
)
def layer_backward(*args: Any) -> Any:
    """Go back through time. The gradient of each weight is one product over all the steps."""
    *operands, live, mode, batch_sizes, reverse, output_mask = args
    grad_output, grad_h, grad_c, *factors = _each(widened, *operands)
    input, w_ih, w_hh, w_hr, kept = _each(aten.conj, *factors)
    cell, steps = CELLS[mode], range(len(batch_sizes))
    size, width = w_hh.shape[0] // cell.gates, w_hh.shape[1]
    if grad_h is None:
        grad_h = kept.new_zeros(batch_sizes[0], width)
    if grad_c is None and mode == "lstm":
        grad_c = kept.new_zeros(batch_sizes[0], size)
    from_output = None if grad_output is None else grad_output.split_with_sizes(batch_sizes)
    widths = [width] + [size] * ((kept.shape[1] - width) // size)
    kept_by_step, masks = kept.split_with_sizes(batch_sizes), _masks(live, batch_sizes)
    of_input, of_hidden, of_projection = (_Rows(batch_sizes) for _ in range(3))
    for step in steps if reverse else reversed(steps):
        old_h, *saved = kept_by_step[step].split_with_sizes(widths, 1)
        of_h, of_c = running(grad_h, batch_sizes[step]), running(grad_c, batch_sizes[step])
        of_h = of_h if from_output is None else of_h + from_output[step]
        grad = _if_live(mask := masks[step], of_h, 0)
        if w_hr is not None:
            grad, saved = of_projection.put(step, grad) @ w_hr, saved[:-1]
        back = cell.step_back(grad, _if_live(mask, of_c, 0), old_h, *saved)
        gates = of_input.put(step, *back.from_input)
        gates = gates if cell.adds_parts else of_hidden.put(step, *back.from_hidden)
        through = gates @ w_hh if back.h is None else gates @ w_hh + back.h
        grad_h = updated(grad_h, _if_live(mask, through, of_h))
        grad_c = updated(grad_c, _if_live(mask, back.c, of_c))
    input_gates = of_input.whole()
    hidden_gates = input_gates if cell.adds_parts else of_hidden.whole()
    gradients = (
        lambda: input_gates @ w_ih,
        lambda: grad_h,
        lambda: grad_c,
        lambda: input_gates.t() @ input,
        lambda: hidden_gates.t() @ kept[:, :width],
        lambda: input_gates.sum(0),
        lambda: hidden_gates.sum(0),
        lambda: of_projection.whole().t() @ kept[:, -size:],
    )
    wanted = [compute() if needed else None for compute, needed in zip(gradients, output_mask)]
    return _each(lambda x: x.to(operands[3].dtype), *wanted)


def _run_layer(
    mode: str, weights: Any, reverse: bool, input: Tensor, state: Any, batch_sizes: Ints, live: Any
) -> Any:
    h, c = (*state, None)[:2]
    args = (input, h, c, *weights, live, mode, batch_sizes, reverse)
    if local.transforms:
        return recurrent_layer.body(*args, False)[: 1 + len(state)]
    return recurrent_layer.code.boxed(*args, local.grad_enabled)[: 1 + len(state)]


def _states(mode: str, hx: Any) -> Sequence[Tensor]:
    if mode == "lstm" and len(hx) != 2:
        raise RuntimeError(f"expects two hidden states, got {len(hx)}")
    return hx if mode == "lstm" else (hx,)


def _goes_in_chunks(data: Tensor, batch_sizes: Ints, states: Sequence[Tensor]) -> bool:
    if local.transforms or not data._spec.plain or data.is_meta:
        return False
    if data.shape[:-1] != (sum(batch_sizes),) or any(x.shape[1] != batch_sizes[0] for x in states):
        return False  # The layer says what is wrong.
    layer = data._spec.new((data.shape[1], states[0].shape[0], states[0].shape[2]))
    in_chunks = sequence_chunks.is_worthwhile(layer, batch_sizes)
    if in_chunks and local.tracer is not None:
        raise NeedsValue(sequence_chunks.CHANGING)
    return in_chunks


def _run_stack(
    mode: str,
    data: Tensor,
    batch_sizes: Ints,
    hx: Any,
    params: Sequence[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
) -> tuple[Tensor, ...]:
    states, directions = _states(mode, hx), 1 + bidirectional
    count, plain = num_layers * directions, 4 if has_biases else 2
    each = len(params) // max(count, 1)
    if each * count != len(params) or each not in (plain, plain + (mode == "lstm")):
        raise RuntimeError(f"got {len(params)} parameters for {count} layers and directions")
    if any(state.ndim != 3 or state.shape[0] != count for state in states):
        given = [list(state.shape) for state in states]
        raise RuntimeError(f"expected {count} hidden states in a 3D tensor, got {given}")
    initial, finals = list(zip(*[state.unbind(0) for state in states])), []
    in_chunks = _goes_in_chunks(data, batch_sizes, states)
    for layer in range(num_layers):
        if layer and train and dropout:
            data = aten.dropout(data, dropout, True)
        outputs = []
        for at in range(layer * directions, (layer + 1) * directions):
            own = params[at * each : (at + 1) * each]
            weights = (*own[:plain], *[None] * (4 - plain), own[-1] if each > plain else None)
            reverse = bool(at % directions)
            if in_chunks:
                run = functools.partial(_run_layer, mode, weights, False)
                output, *final = sequence_chunks.run(run, data, initial[at], batch_sizes, reverse)
            else:
                output, *final = _run_layer(
                    mode, weights, reverse, data, initial[at], batch_sizes, None
                )
            outputs.append(output)
            finals.append(final)
        data = aten.cat(outputs, 1) if bidirectional else outputs[0]
    return data, *[aten.stack(by_layer) for by_layer in zip(*finals)]


def read_batch_sizes(batch_sizes: Tensor) -> tuple[int, ...]:
    """Return the values of a packed sequence's `batch_sizes`, checked."""
    sizes = tuple(batch_sizes.tolist()) if batch_sizes.ndim == 1 else ()
    if not sizes or any(later > earlier for earlier, later in itertools.pairwise(sizes)):
        raise RuntimeError(
            f"batch_sizes must be a non-empty vector that never rises: {batch_sizes}"
        )
    return sizes


def _declare(mode: str) -> None:
    is_lstm, rows = mode == "lstm", 2 * CELLS[mode].gates
    hx, state = ("Tensor[] hx", "Tensor, Tensor") if is_lstm else ("Tensor hx", "Tensor")
    stack = f"{hx}, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train"

    def some_state(make: Any, *shape: int) -> Any:
        return [make(*shape), make(*shape)] if is_lstm else make(*shape)

    def some_stack(make: Any) -> tuple[Any, ...]:
        weights = [make(rows, 3), make(rows, 2)]
        return some_state(make, 1, 2, 2), weights, False, 1, 0.0, False, False

    @composite(
        f"{mode}.input(Tensor input, {stack}, bool bidirectional, bool batch_first)"
        f" -> (Tensor, {state})",
        samples=lambda make: [(make(2, 3, 3), *some_stack(make), True)],
    )
    def on_padded(input: Tensor, *rest: Any) -> tuple[Tensor, ...]:
        """Run a stack of recurrent layers. Return the last one's outputs, and all final states."""
        *rest_of_stack, batch_first = rest
        if input.ndim != 3 or not input.shape[batch_first]:
            raise RuntimeError(
                f"Expected a 3D input with a sequence length larger than 0, got {list(input.shape)}"
            )
        input = input.transpose(0, 1) if batch_first else input
        length, batch, _ = input.shape
        if type(length) is Sym:
            raise NeedsValue(sequence_chunks.CHANGING)
        data, *finals = _run_stack(mode, input.flatten(0, 1), (batch,) * length, *rest_of_stack)
        output = data.unflatten(0, (length, batch))
        return output.transpose(0, 1) if batch_first else output, *finals

    @composite(
        f"{mode}.data(Tensor data, Tensor batch_sizes, {stack}, bool bidirectional)"
        f" -> (Tensor, {state})",
        samples=lambda make: [(make(3, 3), aten.arange(2, 0, -1), *some_stack(make))],
    )
    def on_packed(data: Tensor, batch_sizes: Tensor, *rest: Any) -> tuple[Tensor, ...]:
        """The input may also be the data and batch sizes of a packed sequence."""
        return _run_stack(mode, data, read_batch_sizes(batch_sizes), *rest)

    @composite(
        f"{mode}_cell(Tensor input, {hx}, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None,"
        f" Tensor? b_hh=None) -> ({state})",
        samples=lambda make: [(make(2, 3), some_state(make, 2, 2), make(rows, 3), make(rows, 2))],
    )
    def one_step(input: Tensor, hx: Any, *weights: Tensor | None) -> Any:
        """Return the state of a recurrent cell after one step."""
        state = _states(mode, hx)
        results = _run_layer(mode, (*weights, None), False, input, state, (input.shape[0],), None)
        return results[1:] if is_lstm else results[1]


for _mode in CELLS:
    _declare(_mode)

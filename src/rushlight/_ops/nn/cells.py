"""The arithmetic of one step of each recurrent cell, and of that step's derivative.

A step gets the gates' two linear parts, from the input and from the hidden state, and the old
state. It returns the new state, and the values of hidden size that its derivative needs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor

Step = tuple[Tensor, Tensor | None, tuple[Tensor, ...]]


class StepBack(NamedTuple):
    """The gradients of a step's operands, gate by gate. `h` omits the path through the gates."""

    from_input: Sequence[Tensor]
    from_hidden: Sequence[Tensor] = ()
    h: Tensor | None = None
    c: Tensor | None = None


class Cell(NamedTuple):
    gates: int
    adds_parts: bool  # Whether only the sum of the two linear parts matters.
    step: Callable[..., Step]
    step_back: Callable[..., StepBack]


def _through_sigmoid(grad: Tensor, result: Tensor) -> Tensor:
    return grad * (1 - result) * result


def _through_tanh(grad: Tensor, result: Tensor) -> Tensor:
    return grad * (1 - result * result)


def _lstm_step(from_input: Tensor, from_hidden: Tensor, h: Tensor, c: Tensor) -> Step:
    write, retain, candidate, show = (from_input + from_hidden).chunk(4, 1)
    gates = write, retain, candidate, show = (
        write.sigmoid(), retain.sigmoid(), candidate.tanh(), show.sigmoid(),
    )  # fmt: skip
    new_c = retain * c + write * candidate
    squashed = new_c.tanh()
    return show * squashed, new_c, (*gates, c, squashed)


def _lstm_step_back(grad_h: Tensor, grad_c: Tensor, h: Tensor, *saved: Tensor) -> StepBack:
    write, retain, candidate, show, c, squashed = saved
    grad_c = grad_c + _through_tanh(grad_h * show, squashed)
    gates = (
        _through_sigmoid(grad_c * candidate, write),
        _through_sigmoid(grad_c * c, retain),
        _through_tanh(grad_c * write, candidate),
        _through_sigmoid(grad_h * squashed, show),
    )
    return StepBack(gates, c=grad_c * retain)


def _gru_step(from_input: Tensor, from_hidden: Tensor, h: Tensor, c: None) -> Step:
    new, old = from_input.chunk(3, 1), from_hidden.chunk(3, 1)
    reset, retain = (new[0] + old[0]).sigmoid(), (new[1] + old[1]).sigmoid()
    candidate = (new[2] + reset * old[2]).tanh()
    return (h - candidate) * retain + candidate, None, (reset, retain, candidate, old[2])


def _gru_step_back(grad_h: Tensor, grad_c: None, h: Tensor, *saved: Tensor) -> StepBack:
    reset, retain, candidate, recalled = saved
    of_candidate = _through_tanh(grad_h * (1 - retain), candidate)
    shared = (
        _through_sigmoid(of_candidate * recalled, reset),
        _through_sigmoid(grad_h * (h - candidate), retain),
    )
    return StepBack((*shared, of_candidate), (*shared, of_candidate * reset), h=grad_h * retain)


def _simple_cell(activation: str, through: Callable[[Tensor, Tensor], Tensor]) -> Cell:
    def step(from_input: Tensor, from_hidden: Tensor, *_: Any) -> Step:
        h = getattr(aten, activation)(from_input + from_hidden)
        return h, None, (h,)

    return Cell(1, True, step, lambda grad_h, grad_c, h, new_h: StepBack([through(grad_h, new_h)]))


CELLS = {
    "lstm": Cell(4, True, _lstm_step, _lstm_step_back),
    "gru": Cell(3, False, _gru_step, _gru_step_back),
    "rnn_tanh": _simple_cell("tanh", _through_tanh),
    "rnn_relu": _simple_cell("relu", lambda grad, result: aten.where(result <= 0, 0, grad)),
}

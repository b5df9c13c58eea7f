"""Recurrent layers, and their cells for single steps."""

from __future__ import annotations

import math
import numbers
import warnings
from collections.abc import Sequence
from typing import Any

from rushlight._core.overloads import aten
from rushlight._core.registry import operators
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight._ops.nn.cells import CELLS
from rushlight.nn import init
from rushlight.nn.modules.module import Module
from rushlight.nn.modules.utils import new_parameter
from rushlight.nn.utils.rnn import PackedSequence

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNBase", "RNNCell", "RNNCellBase"]


def _draw_parameters(module: Any) -> None:
    bound = 1 / math.sqrt(module.hidden_size) if module.hidden_size > 0 else 0
    for parameter in module.parameters():
        init.uniform_(parameter, -bound, bound)


def _describe(module: Any, **usual: Any) -> str:
    """Return the sizes, and the settings that differ from the usual ones."""
    settings = {name: getattr(module, name, value) for name, value in usual.items()}
    unusual = [f", {name}={value}" for name, value in settings.items() if value != usual[name]]
    return f"{module.input_size}, {module.hidden_size}{''.join(unusual)}"


def _each_state(function: Any, hx: Any) -> Any:
    """An LSTM's state is a pair, and any other's one tensor."""
    return tuple(map(function, hx)) if isinstance(hx, (tuple, list)) else function(hx)


def _check_settings(sizes: dict[str, Any], flags: dict[str, Any], dropout: Any) -> None:
    for name, flag in flags.items():
        if not isinstance(flag, bool):
            raise TypeError(f"{name} should be of type bool, got {flag!r}")
    for name, size in sizes.items():
        if not isinstance(size, numbers.Integral):
            raise TypeError(f"{name} should be of type int, got {size!r}")
        if size <= 0:
            raise ValueError(f"{name} must be greater than zero, got {size}")
    is_number = isinstance(dropout, numbers.Real) and not isinstance(dropout, bool)
    if not is_number or not 0 <= dropout <= 1:
        raise ValueError(f"dropout should be a number in range [0, 1], got {dropout!r}")


class RNNBase(Module):
    """A stack of recurrent layers of the kind `mode`: "LSTM", "GRU", "RNN_TANH" or "RNN_RELU".

    The input is `[time, batch, input_size]`, or has the batch first, or none, or is packed. The
    result is the last layer's output at each step and the final state, which like the initial one
    is `[layers * directions, batch, size]`. Dropout applies between the layers.
    """

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        sizes = {"input_size": input_size, "hidden_size": hidden_size, "num_layers": num_layers}
        _check_settings(sizes, {"bias": bias, "batch_first": batch_first}, dropout)
        if mode.lower() not in CELLS:
            raise ValueError(f"Unrecognized RNN mode: {mode}")
        if proj_size and (mode != "LSTM" or not 0 < proj_size < hidden_size):
            raise ValueError(
                f"proj_size is only supported for LSTM, and has to be smaller than hidden_size "
                f"and not negative, got {proj_size}"
            )
        if dropout and num_layers == 1:
            warnings.warn("dropout acts between layers, so it needs num_layers > 1", stacklevel=3)
        self.mode, self.input_size, self.hidden_size = mode, input_size, hidden_size
        self.num_layers, self.bias, self.batch_first = num_layers, bias, batch_first
        self.dropout, self.bidirectional, self.proj_size = float(dropout), bidirectional, proj_size
        self._all_weights = []
        for layer in range(num_layers):
            for suffix in ("", "_reverse")[: 1 + bool(bidirectional)]:
                shapes = {f"{x}_l{layer}{suffix}": y for x, y in self._shapes(layer).items()}
                for name, shape in shapes.items():
                    self.register_parameter(name, new_parameter(shape, device, dtype))
                self._all_weights.append(list(shapes))
        self._flat_weights_names = [name for names in self._all_weights for name in names]
        self.reset_parameters()

    def _shapes(self, layer: int) -> dict[str, tuple[int, ...]]:
        rows = CELLS[self.mode.lower()].gates * self.hidden_size
        width = self.proj_size or self.hidden_size
        inputs = width * (1 + bool(self.bidirectional)) if layer else self.input_size
        shapes: dict[str, tuple[int, ...]] = {
            "weight_ih": (rows, inputs),
            "weight_hh": (rows, width),
        }
        if self.bias:
            shapes |= {"bias_ih": (rows,), "bias_hh": (rows,)}
        if self.proj_size:
            shapes["weight_hr"] = (width, self.hidden_size)
        return shapes

    @property
    def _flat_weights(self) -> list[Tensor]:
        # Looked up on each call, so that parametrizations and replaced parameters take effect.
        return [getattr(self, name) for name in self._flat_weights_names]

    @property
    def all_weights(self) -> list[list[Tensor]]:
        """The parameters of each layer and direction."""
        return [[getattr(self, name) for name in names] for names in self._all_weights]

    def flatten_parameters(self) -> None:
        """Do nothing: the kernels read the parameters wherever they are."""

    def reset_parameters(self) -> None:
        """Draw every parameter uniformly, within `1 / sqrt(hidden_size)` of zero."""
        _draw_parameters(self)

    def check_input(self, input: Tensor, batch_sizes: Tensor | None) -> None:
        """Check the dtype, rank and width of a batched or packed input."""
        dtype, rank = getattr(self, self._flat_weights_names[0]).dtype, 2 + (batch_sizes is None)
        if input.dtype is not dtype and not local.autocast:
            raise ValueError(f"input must have the type {dtype}, got type {input.dtype}")
        if input.ndim != rank:
            raise RuntimeError(f"input must have {rank} dimensions, got {input.ndim}")
        if input.shape[-1] != self.input_size:
            raise RuntimeError(
                f"input.size(-1) must be equal to input_size. "
                f"Expected {self.input_size}, got {input.shape[-1]}"
            )

    def get_expected_hidden_size(self, input: Tensor, batch_sizes: Any) -> tuple[int, ...]:
        """Return the shape of the hidden state for a batched or packed input."""
        batch = input.shape[not self.batch_first] if batch_sizes is None else int(batch_sizes[0])
        return len(self._all_weights), batch, self.proj_size or self.hidden_size

    def check_hidden_size(
        self, hx: Tensor, expected_hidden_size: Any, msg: str = "Expected hidden size {}, got {}"
    ) -> None:
        """Check the shape of one state."""
        if hx.shape != expected_hidden_size:
            raise RuntimeError(msg.format(expected_hidden_size, list(hx.shape)))

    def check_forward_args(self, input: Tensor, hidden: Any, batch_sizes: Tensor | None) -> None:
        """Check a batched or packed input, and its initial state."""
        self.check_input(input, batch_sizes)
        self.check_hidden_size(hidden, self.get_expected_hidden_size(input, batch_sizes))

    def permute_hidden(self, hx: Any, permutation: Tensor | None) -> Any:
        """Reorder the batch of a state."""
        if permutation is None:
            return hx
        return _each_state(lambda state: state.index_select(1, permutation), hx)

    def _zero_state(self, input: Tensor, batch_sizes: Tensor | None) -> Any:
        return input.new_zeros(self.get_expected_hidden_size(input, batch_sizes))

    def _run(self, input: Tensor, batch_sizes: Tensor | None, hx: Any, order: Any = None) -> Any:
        hx = self._zero_state(input, batch_sizes) if hx is None else hx
        self.check_forward_args(input, hx, batch_sizes)
        stack = (
            self.permute_hidden(hx, order), self._flat_weights, self.bias, self.num_layers,
            self.dropout, self.training, bool(self.bidirectional),
        )  # fmt: skip
        overloads = operators["aten", self.mode.lower()]
        if batch_sizes is None:
            output, *state = overloads["input"].call(input, *stack, self.batch_first)
        else:
            output, *state = overloads["data"].call(input, batch_sizes, *stack)
        return output, tuple(state) if len(state) > 1 else state[0]

    def forward(self, input: Any, hx: Any = None) -> tuple[Any, Any]:
        if isinstance(input, PackedSequence):
            data, state = self._run(input.data, input.batch_sizes, hx, input.sorted_indices)
            return input._replace(data=data), self.permute_hidden(state, input.unsorted_indices)
        if input.ndim == 3:
            return self._run(input, None, hx)
        if input.ndim != 2:
            raise ValueError(f"{self.mode}: Expected input to be 2D or 3D, got {input.ndim}D")
        batch_dim = 0 if self.batch_first else 1
        hx = None if hx is None else _each_state(lambda state: state.unsqueeze(1), hx)
        output, state = self._run(input.unsqueeze(batch_dim), None, hx)
        return output.squeeze(batch_dim), _each_state(lambda state: state.squeeze(1), state)

    def extra_repr(self) -> str:
        shape = {"proj_size": 0, "num_layers": 1, "bias": True, "batch_first": False}
        return _describe(self, **shape, dropout=0, bidirectional=False)


class RNN(RNNBase):
    """Elman layers, whose `nonlinearity` is "tanh" or "relu". `RNNBase` has the other arguments."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        if nonlinearity not in ("tanh", "relu"):
            raise ValueError(f"Unknown nonlinearity {nonlinearity!r}: use 'tanh' or 'relu'")
        mode = f"RNN_{nonlinearity.upper()}"
        super().__init__(mode, input_size, hidden_size, num_layers, *args, **kwargs)
        self.nonlinearity = nonlinearity


class GRU(RNNBase):
    """Layers of gated recurrent units. `RNNBase` has the arguments."""

    def __init__(self, input_size: int, hidden_size: int, *args: Any, **kwargs: Any) -> None:
        super().__init__("GRU", input_size, hidden_size, *args, **kwargs)


class LSTM(RNNBase):
    """Long short-term memory layers, with a state `(h, c)`. `RNNBase` has the arguments."""

    def __init__(self, input_size: int, hidden_size: int, *args: Any, **kwargs: Any) -> None:
        super().__init__("LSTM", input_size, hidden_size, *args, **kwargs)

    def get_expected_cell_size(self, input: Tensor, batch_sizes: Any) -> tuple[int, ...]:
        """Return the shape of the cell state for a batched or packed input."""
        return *self.get_expected_hidden_size(input, batch_sizes)[:2], self.hidden_size

    def check_forward_args(self, input: Tensor, hidden: Any, batch_sizes: Tensor | None) -> None:
        self.check_input(input, batch_sizes)
        for at, size_for in enumerate((self.get_expected_hidden_size, self.get_expected_cell_size)):
            message = f"Expected hidden[{at}] size {{}}, got {{}}"
            self.check_hidden_size(hidden[at], size_for(input, batch_sizes), message)

    def _zero_state(self, input: Tensor, batch_sizes: Tensor | None) -> Any:
        cell = input.new_zeros(self.get_expected_cell_size(input, batch_sizes))
        return super()._zero_state(input, batch_sizes), cell


class RNNCellBase(Module):
    """One step of a recurrent layer, with `num_chunks` gates."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool,
        num_chunks: int,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias
        rows = num_chunks * hidden_size
        self.weight_ih = new_parameter((rows, input_size), device, dtype)
        self.weight_hh = new_parameter((rows, hidden_size), device, dtype)
        for name in ("bias_ih", "bias_hh"):
            self.register_parameter(name, new_parameter(rows, device, dtype, bias))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw every parameter uniformly, within `1 / sqrt(hidden_size)` of zero."""
        _draw_parameters(self)

    def _step(self, cell: Any, input: Tensor, hx: Any, is_pair: bool = False) -> Any:
        if hx is None:
            zeros = input.new_zeros(*input.shape[:-1], self.hidden_size)
            hx = (zeros, zeros) if is_pair else zeros
        states: Sequence[Tensor] = hx if is_pair else (hx,)
        if any(tensor.ndim not in (1, 2) for tensor in (input, *states)):
            ranks = [tensor.ndim for tensor in (input, *states)]
            raise ValueError(f"Expected input and hidden state to be 1D or 2D, got ranks {ranks}")
        weights = self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh
        if input.ndim == 2:
            return cell(input, hx, *weights)
        result = cell(input.unsqueeze(0), _each_state(lambda x: x.unsqueeze(0), hx), *weights)
        return _each_state(lambda state: state.squeeze(0), result)

    def extra_repr(self) -> str:
        return _describe(self, bias=True, nonlinearity="tanh")


class RNNCell(RNNCellBase):
    """One step of an Elman layer, whose `nonlinearity` is "tanh" or "relu"."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 1, device, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        if self.nonlinearity not in ("tanh", "relu"):
            raise RuntimeError(f"Unknown nonlinearity {self.nonlinearity!r}: use 'tanh' or 'relu'")
        return self._step(getattr(aten, f"rnn_{self.nonlinearity}_cell"), input, hx)


class LSTMCell(RNNCellBase):
    """One step of a long short-term memory, whose state is a pair `(h, c)`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 4, device, dtype)

    def forward(self, input: Tensor, hx: Any = None) -> tuple[Tensor, Tensor]:
        return self._step(aten.lstm_cell, input, hx, is_pair=True)


class GRUCell(RNNCellBase):
    """One step of a gated recurrent unit."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 3, device, dtype)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self._step(aten.gru_cell, input, hx)

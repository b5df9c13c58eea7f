"""The table that lowers a program to the core ATen operators."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from rushlight._core import dtypes, registry
from rushlight._core.operator import Kind, Operator, Tag
from rushlight._core.overloads import aten
from rushlight._core.packets import bind
from rushlight._core.tensor import Tensor
from rushlight._graphs.sizes import product, sym_max

# The honest form of batch normalisation stays, as it does in PyTorch.
_KEPT = ("_native_batch_norm_legit_functional", "copy", "_assert", "sym_", "item", "bernoulli")
_rules: dict[str, Callable[..., Any]] = {}


class OwnDecomposition:
    """A table's entry that stands for the decomposition in an operator's declaration."""

    def __init__(self, op: Operator) -> None:
        self.op = op

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.op.body(*bind(self.op, args, kwargs))


class CustomDecompTable(dict[Any, Callable[..., Any]]):
    """For each operator overload to expand, a function that computes it from other operators."""

    def materialize(self) -> dict[Any, Callable[..., Any]]:
        return dict(self)


def default_decompositions() -> CustomDecompTable:
    """Return a new table that lowers to core operators. Remove an entry to keep its operator."""
    table = CustomDecompTable()
    for op in registry.all_operators():
        stays = Tag.core in op.tags or op.written or op.name.startswith(_KEPT)
        # Such a decomposition writes to a copy, and functionalising that gives the call back.
        stays = stays or getattr(op.body, "__name__", "") == "on_a_copy"
        if op.namespace == "aten" and op.kind in (Kind.FUSED, Kind.COMPOSITE) and not stays:
            table[op.public] = OwnDecomposition(op)
    for name, rule in _rules.items():
        table[registry.find(name).public] = rule
    return table


# The rules below replace decompositions that suit the compiler but not other readers of a graph.
# They see symbolic sizes, and return `NotImplemented` to leave a call to its own decomposition.


def _rule(name: str) -> Callable[[Any], Any]:
    return lambda rule: _rules.setdefault(name, rule)


@_rule("transpose.int")
def _transpose(self: Tensor, first: int, second: int) -> Tensor:
    order = list(range(self.ndim))
    if order:
        order[first], order[second] = order[second], order[first]
    return self.permute(order)


_rule("t")(lambda self: self.permute(tuple(reversed(range(self.ndim)))))
_rule("squeeze")(
    lambda self: self.squeeze([d for d, n in enumerate(self.shape) if type(n) is not int or n == 1])
)
_rule("unbind.int")(lambda self, dim=0: [self.select(dim, at) for at in range(self.size(dim))])
_rule("lift_fresh")(lambda self: aten.alias(self))
_rule("floor_divide")(lambda self, other: aten.div(self, other, rounding_mode="floor"))
_rule("zero")(lambda self: aten.full_like(self, 0))
_rule("fill.Tensor")(lambda self, value: aten.copy(self, value))
_rule("exp2")(lambda self: aten.pow(2, self))
_rule("isfinite")(lambda self: (self == self) & (self.abs() != math.inf))
_rule("isposinf")(lambda self: self == math.inf)
_rule("isneginf")(lambda self: self == -math.inf)
_rule("max_pool2d")(lambda *args: aten.max_pool2d_with_indices(*args)[0])
_rule("max_pool3d")(lambda *args: aten.max_pool3d_with_indices(*args)[0])
_rule("dropout")(lambda x, p, train: aten.native_dropout(x, p, True)[0] if train and p else x)
_rule("stack")(lambda tensors, dim=0: aten.cat([x.unsqueeze(dim) for x in tensors], dim))


@_rule("max_pool1d")
def _max_pool1d(
    self: Tensor,
    kernel: Any,
    stride: Any = (),
    padding: Any = (0,),
    dilation: Any = (1,),
    ceil: bool = False,
) -> Tensor:
    settings = [1, *kernel], [1, *(stride or kernel)], [0, *padding], [1, *dilation]
    return aten.max_pool2d(self.unsqueeze(-2), *settings, ceil).squeeze(-2)


@_rule("adaptive_avg_pool2d")
def _adaptive_avg_pool2d(self: Tensor, size: Any) -> Any:
    if list(size) == [1, 1]:
        return self.mean((-2, -1), keepdim=True)
    sizes = self.shape[-2:]
    if any(type(n) is not int or n % wanted for n, wanted in zip(sizes, size)):
        return NotImplemented
    return aten.avg_pool2d(self, [n // wanted for n, wanted in zip(sizes, size)])


@_rule("linear")
def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if bias is None or weight.ndim != 2 or bias.ndim > 1:
        result = input.matmul(weight.t())
        return result if bias is None else result + bias
    if input.ndim == 2:
        return aten.addmm(bias, input, weight.t())
    rows = input.reshape(product(input.shape[:-1]), input.size(-1))
    return aten.addmm(bias, rows, weight.t()).view(*input.shape[:-1], weight.size(0))


@_rule("matmul")
def _matmul(left: Tensor, right: Tensor) -> Tensor:
    if left.ndim == 1:
        return _matmul(left.unsqueeze(0), right).squeeze(-2 if right.ndim > 1 else -1)
    if right.ndim == 1:
        return _matmul(left, right.unsqueeze(1)).squeeze(-1)
    if left.ndim == right.ndim == 2:
        return left.mm(right)
    if right.ndim == 2:
        rows = left.reshape(product(left.shape[:-1]), left.size(-1))
        return rows.mm(right).view(*left.shape[:-1], right.size(1))
    rank = max(left.ndim, right.ndim)
    padded = [(1,) * (rank - x.ndim) + tuple(x.shape[:-2]) for x in (left, right)]
    batch = [_broadcast(*pair) for pair in zip(*padded)]
    left, right = (
        x.expand(*batch, *x.shape[-2:]).reshape(product(batch), *x.shape[-2:])
        for x in (left, right)
    )
    return left.bmm(right).view(*batch, left.size(1), right.size(2))


def _broadcast(first: Any, second: Any) -> Any:
    if type(first) is int or type(second) is int:
        return second if type(first) is int and first == 1 else first
    return first if first.values == second.values else sym_max(first, second)


@_rule("scaled_dot_product_attention")
def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    if enable_gqa:
        key, value = (x.repeat_interleave(query.size(-3) // x.size(-3), -3) for x in (key, value))
    scores = query.matmul(key.transpose(-2, -1)) * (
        query.size(-1) ** -0.5 if scale is None else scale
    )
    if is_causal:
        scores = aten.where(_band(scores, 0, lower=True), scores, -math.inf)
    if mask is not None:
        scores = aten.where(mask, scores, -math.inf) if mask.dtype is dtypes.bool else scores + mask
    weights = scores.softmax(-1)
    if mask is not None:  # A query that may see nothing gives zeros.
        weights = aten.where((scores != -math.inf).any(-1, keepdim=True), weights, 0.0)
    return aten.dropout(weights, dropout_p, True).matmul(value)


def _band(self: Tensor, diagonal: int, lower: bool) -> Tensor:
    distance = aten.arange(self.size(-1)) - aten.arange(self.size(-2)).unsqueeze(1)
    return distance <= diagonal if lower else distance >= diagonal


_rule("tril")(
    lambda self, diagonal=0: aten.where(_band(self, diagonal, True), self, self.new_zeros(()))
)
_rule("triu")(
    lambda self, diagonal=0: aten.where(_band(self, diagonal, False), self, self.new_zeros(()))
)


def _unroll(cell: Callable[..., Any], steps: Any, state: Any, weights: Any) -> list[Any]:
    """Return the state after each step."""
    w_ih, w_hh, b_ih, b_hh = [*weights, None, None][:4]
    states = []
    for step in steps:
        state = cell(aten.linear(step, w_ih, b_ih), aten.linear(state[0], w_hh, b_hh), *state)
        states.append(state)
    return states


def _recurrent(cell: Callable[..., Any]) -> Callable[..., Any]:
    """Return the rule that unrolls a recurrent layer, whose sequence must have a fixed length."""

    def unrolled(
        input: Tensor,
        hx: Any,
        params: Any,
        has_biases: bool,
        layers: int,
        dropout: float,
        train: bool,
        bidirectional: bool,
        batch_first: bool,
    ) -> Any:
        time, directions = int(batch_first), 1 + bidirectional
        count = 2 + 2 * has_biases
        if type(input.size(time)) is not int or len(params) != count * layers * directions:
            return NotImplemented
        is_pair, finals = isinstance(hx, (tuple, list)), []
        for layer in range(layers):
            steps, outputs = aten.dropout(input, dropout, train and layer > 0).unbind(time), []
            for direction in range(directions):
                at = layer * directions + direction
                order = -1 if direction else 1
                initial = [x[at] for x in (hx if is_pair else [hx])]
                weights = params[at * count : (at + 1) * count]
                states = _unroll(cell, steps[::order], initial, weights)
                outputs.append(aten.stack([state[0] for state in states[::order]], time))
                finals.append(states[-1])
            input = aten.cat(outputs, 2)
        return input, *map(aten.stack, zip(*finals))

    return unrolled


def _lstm_cell(from_input: Tensor, from_state: Tensor, hidden: Tensor, cell: Tensor) -> Any:
    enter, forget, candidate, leave = (from_input + from_state).chunk(4, 1)
    cell = forget.sigmoid() * cell + enter.sigmoid() * candidate.tanh()
    return leave.sigmoid() * cell.tanh(), cell


def _gru_cell(from_input: Tensor, from_state: Tensor, hidden: Tensor) -> Any:
    given, kept = from_input.chunk(3, 1), from_state.chunk(3, 1)
    candidate = (given[2] + (given[0] + kept[0]).sigmoid() * kept[2]).tanh()
    return (candidate + (given[1] + kept[1]).sigmoid() * (hidden - candidate),)


_rule("lstm.input")(_recurrent(_lstm_cell))
_rule("gru.input")(_recurrent(_gru_cell))
_rule("rnn_tanh.input")(_recurrent(lambda given, kept, _: ((given + kept).tanh(),)))
_rule("rnn_relu.input")(_recurrent(lambda given, kept, _: ((given + kept).relu(),)))

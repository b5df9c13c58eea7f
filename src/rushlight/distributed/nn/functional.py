"""Collectives that return new tensors, and that autograd can differentiate to any order.

Gradients are those of the sum of the ranks' losses, so every rank must run the backward pass.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import rushlight
from rushlight._core.tensor import Tensor
from rushlight.autograd import Function
from rushlight.distributed import collectives
from rushlight.distributed._buffers import ReduceOp
from rushlight.distributed.groups import get_rank, get_world_size

Map = Callable[[Tensor], Tensor]


class _Linear(Function):
    """A linear map across ranks, whose derivative is its `transpose`."""

    @staticmethod
    def forward(ctx: Any, tensor: Tensor, apply: Map, transpose: Map) -> Tensor:
        ctx.maps = transpose, apply
        return apply(tensor)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
        return _Linear.apply(grad, *ctx.maps), None, None


def _check_linear(op: ReduceOp, tensor: Tensor) -> None:
    if op not in (ReduceOp.SUM, ReduceOp.AVG) and tensor.requires_grad:
        raise NotImplementedError(f"only SUM and AVG can be differentiated, not {op}")


def _all_reduce(op: ReduceOp, group: Any, tensor: Tensor) -> Tensor:
    collectives.all_reduce(result := tensor.clone(), op, group)
    return result


def _broadcast(root: int, op: ReduceOp, group: Any, tensor: Tensor) -> Tensor:
    collectives.broadcast(result := tensor.clone(), root, group)
    return result / get_world_size(group) if op is ReduceOp.AVG else result


def _reduce(root: int, op: ReduceOp, group: Any, tensor: Tensor) -> Tensor:
    collectives.reduce(result := tensor.clone(), root, op, group)
    return result if get_rank() == root else result.zero_()


def _stack(op: ReduceOp, group: Any, tensor: Tensor) -> Tensor:
    result = tensor.new_empty((get_world_size(group), *tensor.shape))
    collectives.all_gather_into_tensor(result, tensor, group)
    return result / len(result) if op is ReduceOp.AVG else result


def _unstack(op: ReduceOp, group: Any, tensor: Tensor) -> Tensor:
    collectives.reduce_scatter_tensor(
        result := tensor.new_empty(tensor.shape[1:]), tensor, op, group
    )
    return result


def _exchange(shape: Any, got: Any, sent: Any, group: Any, tensor: Tensor) -> Tensor:
    collectives.all_to_all_single(result := tensor.new_empty(shape), tensor, got, sent, group)
    return result


def _apply(tensor: Tensor, apply: Any, transpose: Any, *args: Any) -> Tensor:
    return _Linear.apply(tensor, *(functools.partial(f, *args) for f in (apply, transpose)))


def all_reduce(tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: Any = None) -> Tensor:
    """Return the reduction of every rank's `tensor`."""
    _check_linear(op, tensor)
    return _apply(tensor, _all_reduce, _all_reduce, op, group)


def broadcast(tensor: Tensor, src: int, group: Any = None) -> Tensor:
    """Return the `tensor` of rank `src`."""
    return _apply(tensor, _broadcast, _reduce, src, ReduceOp.SUM, group)


def reduce(tensor: Tensor, dst: int, op: ReduceOp = ReduceOp.SUM, group: Any = None) -> Tensor:
    """Return the reduction of every rank's `tensor` on rank `dst`, and zeros on the others."""
    _check_linear(op, tensor)
    return _apply(tensor, _reduce, _broadcast, dst, op, group)


def stack_ranks(tensor: Tensor, group: Any = None) -> Tensor:
    """Return every rank's `tensor`, along a new first dimension."""
    return _apply(tensor, _stack, _unstack, ReduceOp.SUM, group)


def all_gather(tensor: Tensor, group: Any = None) -> tuple[Tensor, ...]:
    """Return every rank's `tensor`."""
    return tuple(part.clone() for part in stack_ranks(tensor, group))


def reduce_scatter(
    output: Tensor, input_list: Sequence[Tensor], op: ReduceOp = ReduceOp.SUM, group: Any = None
) -> Tensor:
    """Fill and return `output`: the reduction of the tensors at this rank's place in the lists."""
    _check_linear(op, stacked := rushlight.stack(input_list))
    return output.copy_(_apply(stacked, _unstack, _stack, op, group))


def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: Any = None,
) -> Tensor:
    """Fill and return `output`: the rows that each rank has for this one."""
    there = functools.partial(_exchange, output.shape, output_split_sizes, input_split_sizes, group)
    back = functools.partial(_exchange, input.shape, input_split_sizes, output_split_sizes, group)
    return output.copy_(_Linear.apply(input, there, back))

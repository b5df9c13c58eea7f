"""The general path of a call, for everything that the entry points' fast paths leave.

__torch_function__ > autocast > compile > transforms > autograd > __torch_dispatch__ > backend

Each layer handles the call by making further calls with itself turned off.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rushlight._core import autocast, history, inference, overrides, plans
from rushlight._core.arguments import NUMBERS, is_tensor_like, tensors_in
from rushlight._core.operator import Kind, Operator
from rushlight._core.state import local, open_recordings, settle


def is_operand(value: Any) -> bool:
    """Return whether a Python operator should handle `value`, or leave it to the other side."""
    return is_tensor_like(value) or isinstance(value, (*NUMBERS, np.generic))


def intercept(entry: Any, op: Operator, args: tuple[Any, ...]) -> Any:
    """Take a call from `entry`, the public callable, through every layer."""
    plain = True
    for at in op.code.integer_lists:
        args = (*args[:at], op.code.converters[at](args[at]), *args[at + 1 :])
    for at in op.code.tensors:
        value = args[at]
        for item in value if type(value) is tuple else (value,):
            spec = getattr(item, "_spec", None)
            if spec is None:
                op.code.converters[at](value)
            if spec is None and is_tensor_like(item) or spec is not None and not spec.plain:
                plain = False
    if local.function_modes or not plain:
        result = overrides.intercept_function(entry, op, args)
        if result is not overrides.NOT_HANDLED:
            return result
    return dispatch(op, args)


def dispatch(op: Operator, args: tuple[Any, ...]) -> Any:
    """Take a call through the layers below `__torch_function__`."""
    if local.devices:
        args = _with_default_device(op, args)
    if local.autocast and (cast := autocast.cast_operands(op, args)) is not None:
        with local.using(autocast=None):
            return dispatch(op, cast)
    if local.recording is not None:
        return local.recording.call(op, args)
    if local.profiler is not None and local.profiler.wants_call():
        return local.profiler.call(op, args)
    if local.transforms:
        return local.transforms[-1].process(op, args)
    if op.kind is Kind.COMPOSITE or (op.expands_for_modes and local.dispatch_modes):
        return plans.package(op, op.body(*args), None)
    if open_recordings:
        for tensor in tensors_in(args):
            settle(tensor, f"{op.name} under a mode or in another thread")
    return differentiate(op, functools.partial(_below_autograd, op), args)


def _with_default_device(op: Operator, args: tuple[Any, ...]) -> tuple[Any, ...]:
    if op.code.tensors:
        return args
    return tuple(
        local.devices[-1] if argument.name == "device" and value is None else value
        for argument, value in zip(op.code.arguments, args)
    )


def needs_grad(op: Operator, args: Sequence[Any]) -> bool:
    if local.grad_enabled:
        for at in op.code.derivative.inputs if not op.written else op.code.tensors:
            for item in args[at] if type(args[at]) is tuple else (args[at],):
                if history.edge_of(item) is not None:
                    return True
    return False


def differentiate(op: Operator, run: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    """Do autograd's part of a call; `run(*args)` computes the values."""
    code = op.code
    tracked = needs_grad(op, args)
    if tracked and code.is_transparent:
        return plans.expand(op, args)
    if tracked and op.functional is not None:
        result, node = history.write_with_history(op, run, args), None
    else:
        result = history.run_write(op, run, args) if op.written else run(*args)
        node = code.record(result, *args) if tracked else None
    if node is not None:
        for observer in local.node_observers:
            observer(node)
    if op.kind is Kind.VIEW and code.derivative.inputs:
        if type(result) is tuple:
            for index, view in enumerate(result):
                history.link_view(view, args[0], op, args[1:], index)
        else:
            history.link_view(result, args[0], op, args[1:])
    elif inference.inferring and not op.written:
        inference.mark(result)
    return result


def _below_autograd(op: Operator, *args: Any) -> Any:
    if local.dispatch_modes or not all(tensor._spec.plain for tensor in tensors_in(args)):
        result = overrides.intercept_dispatch(op, args)
        if result is not overrides.NOT_HANDLED:
            return result
    if local.tracer is not None:
        return local.tracer.execute(op, args)
    return plans.plan_for(op, args)(*args)

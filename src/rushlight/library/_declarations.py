"""Operators that are declared as rushlight's own are, and so get native code and every form."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from rushlight._core import registry
from rushlight._core.operator import Operator
from rushlight._core.packets import packet_of
from rushlight._core.schema import parse_schema
from rushlight._ops.declare import fused
from rushlight._ops.forms.foreach import derive_foreach
from rushlight._ops.pointwise.family import Promote, pointwise
from rushlight.library._custom_op import library_for
from rushlight.library._inference import infer_schema


class DeclaredOp:
    """What `pointwise_op` and `fused_op` return: call it as the operator."""

    def __init__(self, op: Operator, function: Callable[..., Any]) -> None:
        self._operator, self._opoverload = op, op.public
        functools.update_wrapper(self, function, updated=())

    def __repr__(self) -> str:
        return f"<DeclaredOp({self._opoverload.name()})>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._operator.call(*args, **kwargs)

    def derivative(self, *inputs: str) -> Callable[..., Any]:
        """Declare the gradient for `inputs`, in place of differentiating the function's parts.

        The formula's parameters are named `grad`, `result`, or after the operator's arguments.
        """
        op = self._operator
        tensors = [x.name for x in op.schema.arguments if x.type.base == "Tensor"]
        if not inputs or not set(inputs) <= set(tensors):
            raise ValueError(f"a derivative is for some of {tensors}, got {list(inputs)}")
        if any("code" in vars(form) and form.plans for form in (op, op.in_place or op)):
            raise RuntimeError(f"declare the derivatives of {op} before its first call")
        for form in (op, op.in_place or op):
            vars(form).pop("code", None)  # It was generated from the formulas so far.
        return op.derivative(*inputs)


def _remove(op: Operator) -> None:
    registry.unregister(op)
    packet_of(op.namespace, op.name).forget_overloads()


def _derive_lists(op: Operator) -> list[Operator]:
    """Declare `_foreach_name` and `_foreach_name_`, which take a list for each tensor."""
    text = str(op.schema)
    arguments = text[text.index("(") + 1 : text.rindex(") ->")].split(", ")
    listed = ", ".join(
        x.replace("Tensor ", "Tensor[] ", x.startswith("Tensor ")) for x in arguments
    )
    heads = [f"{op.namespace}::_foreach_{form.name}" for form in (op, op.in_place) if form]
    return [derive_foreach(op, head, listed, variants="function") for head in heads]


def _decorator(name: str, declare: Callable[..., Any], with_lists: bool) -> Callable[..., Any]:
    def decorate(function: Callable[..., Any]) -> DeclaredOp:
        schema = infer_schema(function, mutates_args=(), op_name=name)
        parameters = inspect.signature(function).parameters

        @functools.wraps(function)
        def body(*args: Any) -> Any:
            return function(**dict(zip(parameters, args)))

        library = library_for(name)
        op = declare(schema)(body)
        for form in filter(None, [op, op.in_place, *(_derive_lists(op) if with_lists else ())]):
            library._undo.append(functools.partial(_remove, form))
        return DeclaredOp(op, function)

    return decorate


def pointwise_op(name: str, *, to_float: bool = True, samples: Any = None) -> Callable[..., Any]:
    """Declare the elementwise operator `namespace::name` by a function in tensor operations.

    Its tensors broadcast and promote, integers to the default float unless `to_float` is false.
    `torch.ops.namespace` also gets `name_`, `name.out`, `_foreach_name` and `_foreach_name_`.
    The function must have no side effects: once it is native code, it no longer runs.
    """
    options = {"samples": samples} if samples else {}
    promote = Promote.TO_FLOAT if to_float else Promote.SAME

    def declare(schema: str) -> Any:
        arguments = parse_schema(schema).arguments
        if not arguments or str(arguments[0].type) != "Tensor":
            raise ValueError(f"a pointwise operator's first parameter must be a Tensor: {schema}")
        return pointwise(schema, promote=promote, variants="function", **options)

    return _decorator(name, declare, with_lists=True)


def fused_op(name: str, *, samples: Any = None) -> Callable[..., Any]:
    """Declare `namespace::name` by a function in tensor operations that runs as one native call.

    The function must have no side effects: once it is native code, it no longer runs.
    """
    declare = functools.partial(fused, variants="function", samples=samples)
    return _decorator(name, declare, with_lists=False)

"""The context and the node of a user-defined `autograd.Function`."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any

from rushlight._core import history
from rushlight._core.derivatives import remember_output, save_result, with_history
from rushlight._core.node import Node, Output
from rushlight._core.overloads import aten
from rushlight._core.state import local, open_recordings, settle_all
from rushlight._core.symbolic import NeedsValue
from rushlight._core.tensor import Tensor, wrap


class FunctionCtx:
    """Carries what `forward` leaves for `backward` and `jvp`. It takes any attribute."""

    needs_input_grad: tuple[bool, ...] = ()
    to_save: tuple[Any, ...] = ()
    saved_for_forward: tuple[Any, ...] = ()
    dirty_tensors: tuple[Any, ...] = ()
    non_differentiable: tuple[Any, ...] = ()
    materialize_grads = True
    _owner: weakref.ref[FunctionNode] | None = None

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `backward`, which finds them in `saved_tensors`."""
        for at, tensor in enumerate(tensors):
            if tensor is not None and not isinstance(tensor, Tensor):
                raise TypeError(
                    f"save_for_backward can only save variables, but argument {at} is of type "
                    f"{type(tensor).__name__}"
                )
        self.to_save = tensors

    def save_for_forward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `jvp`, which finds them in `saved_tensors`."""
        self.saved_for_forward = tensors

    def mark_dirty(self, *args: Tensor) -> None:
        """Declare the inputs that `forward` wrote to. It must also return them."""
        self.dirty_tensors = args

    def mark_non_differentiable(self, *args: Tensor) -> None:
        """Declare the results that have no gradient."""
        self.non_differentiable = args

    def set_materialize_grads(self, value: bool) -> None:
        """Set whether a missing gradient or tangent arrives as zeros, or as None."""
        self.materialize_grads = value

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        node = self._owner() if self._owner else None
        return self.to_save if node is None else node.saved_tensors

    saved_variables = saved_tensors

    @property
    def next_functions(self) -> tuple[Any, ...]:
        node = self._owner() if self._owner else None
        return () if node is None else node.next_functions


class FunctionNode(Node):
    """The history of a `Function`'s results. It shows the attributes of its context."""

    # For each argument whether it is a tensor; for each saved tensor which result it is, if any.
    __slots__ = ("ctx", "is_tensor", "saved_results")
    _forward_cls: Any
    ctx: FunctionCtx
    is_tensor: list[bool]
    saved_results: list[int | None]

    def __getattr__(self, name: str) -> Any:
        if name in FunctionNode.__slots__:
            raise AttributeError(name)
        return getattr(self.ctx, name)

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        return tuple(
            value if index is None else with_history(value, self, index)
            for value, index in zip(self.unpack(), self.saved_results)
        )

    def apply(self, grad: Any, needs: Sequence[Any]) -> Sequence[Any]:
        grads = grad.as_tuple(len(self.spec))
        if self.ctx.materialize_grads:
            grads = [
                aten.zeros(spec.shape, dtype=spec.dtype, device=spec.device)
                if given is None and spec is not None
                else given
                for given, spec in zip(grads, self.spec)
            ]
        results = backward_of(self._forward_cls)(self.ctx, *grads)
        return self._checked(results if isinstance(results, tuple) else (results,))

    def _checked(self, results: tuple[Any, ...]) -> list[Any]:
        count = len(self.is_tensor)
        if len(results) < count or any(extra is not None for extra in results[count:]):
            raise RuntimeError(
                f"function {self.name()} returned an incorrect number of gradients "
                f"(expected {count}, got {len(results)})"
            )
        for at, (result, is_tensor) in enumerate(zip(results, self.is_tensor)):
            if result is not None and not is_tensor:
                raise RuntimeError(
                    f"function {self.name()} returned a gradient different than None at position "
                    f"{at + 1}, but the corresponding forward input was not a Variable"
                )
            if result is not None and not isinstance(result, Tensor):
                raise TypeError(f"expected Variable or None (got {type(result).__name__})")
        return [result for result, is_tensor in zip(results, self.is_tensor) if is_tensor]


def stand_in_for(node: Any) -> Tensor:
    """Return a tensor without values that lets a backward pass start or end at `node`."""
    tensor = wrap(None, node.spec.replace(plain=True))
    tensor._node = node
    return tensor


def backward_of(cls: Any) -> Any:
    """Return a `Function`'s `backward`, which it may also have defined as `vjp`."""
    return cls.vjp if cls._defines("vjp") else cls.backward


def as_results(outputs: Any) -> tuple[Any, ...]:
    return outputs if isinstance(outputs, tuple) else (outputs,)


def like_outputs(results: Sequence[Any], outputs: Any) -> Any:
    return tuple(results) if isinstance(outputs, tuple) else results[0]


def apply(cls: Any, args: tuple[Any, ...]) -> Any:
    """Take a call of a `Function` through the transforms and autograd."""
    if local.transforms and local.session is not None:
        settle_all("a custom autograd.Function under a transform")
        with local.using(session=None):
            return apply(cls, args)
    if local.transforms:
        return local.transforms[-1].apply_function(cls, args)
    ctx = start(args)
    return record(cls, ctx, args, run_forward(cls, ctx, args))


def start(args: Sequence[Any]) -> FunctionCtx:
    """Return the context for a call."""
    if local.tracer is not None:
        raise NeedsValue("a custom autograd.Function")
    ctx = FunctionCtx()
    ctx.needs_input_grad = tuple([isinstance(arg, Tensor) and arg.requires_grad for arg in args])
    return ctx


def run_forward(cls: Any, ctx: FunctionCtx, args: Sequence[Any]) -> Any:
    """Run a `Function`'s `forward` and `setup_context`, with grad mode off."""
    enabled, local.grad_enabled = local.grad_enabled, False
    try:
        if not cls._defines("setup_context"):
            return cls.forward(ctx, *args)
        outputs = cls.forward(*args)
        cls.setup_context(ctx, args, outputs)
        return outputs
    finally:
        local.grad_enabled = enabled


def _position(value: Any, values: Sequence[Any]) -> int | None:
    return next((at for at, other in enumerate(values) if other is value), None)


def record(cls: Any, ctx: FunctionCtx, args: Sequence[Any], outputs: Any) -> Any:
    """Return `outputs` with the history that leads through `cls.backward` to `args`."""
    given = as_results(outputs)
    if any(_position(dirty, given) is None for dirty in ctx.dirty_tensors):
        raise RuntimeError("Some elements marked as dirty during forward were not returned")
    if not local.grad_enabled or not any(ctx.needs_input_grad):
        return like_outputs([_without_history(result) for result in given], outputs)
    if open_recordings:
        for value in (*args, *given, *ctx.to_save):
            if isinstance(value, Tensor):
                value._settle("a custom autograd.Function")
    for dirty in ctx.dirty_tensors:
        history.check_writable(dirty)
        history.count_write(dirty)
    edges = tuple([history.edge_of(arg) for arg in args if isinstance(arg, Tensor)])
    node = cls._backward_cls(edges, tuple([getattr(result, "_spec", None) for result in given]))
    node.ctx, node.is_tensor = ctx, [isinstance(arg, Tensor) for arg in args]
    results = [_attach(node, at, result, args, given) for at, result in enumerate(given)]
    _save(node, args, given, results)
    for observer in local.node_observers:
        observer(node)
    return like_outputs(results, outputs)


def _without_history(result: Any) -> Any:
    return result.detach() if isinstance(result, Tensor) and result.requires_grad else result


def _attach(
    node: FunctionNode, index: int, result: Any, args: Sequence[Any], given: Sequence[Any]
) -> Any:
    if not isinstance(result, Tensor) or not result._spec.dtype.is_inexact:
        return result
    if _position(result, node.ctx.non_differentiable) is not None:
        return _without_history(result)
    output: Node = Output((node,), result._spec, (index,))
    if _position(result, node.ctx.dirty_tensors) is not None:
        if type(result._node) is history.ViewLink:
            output = _write_through_view(node, output, result, args)
        history.set_history(result, output, result._node)
        return result
    # An input, or a tensor that lives elsewhere, keeps its own history.
    shares_history = result._node is not None or _position(result, args) is not None
    if shares_history or _position(result, given) != index:
        result = history.alias_of(result)
        if any(getattr(arg, "_version_counter", None) is result._version_counter for arg in args):
            output = _AliasOutput(output.edges, output.spec, output.saved)
    result._node = output
    return result


class _AliasOutput(Output):
    """The history of a result that shares an input's memory. A write would bypass one of them."""

    __slots__ = ()
    refuses_writes = True


class _OnlyResult(Node):
    """A `Function` that wrote to a view, in the form of an in-place operator's node."""

    __slots__ = ()

    def apply(self, grad: Any, needs: Sequence[Any]) -> Sequence[Any]:
        (output,) = self.saved
        return output.edges[0].apply(output.apply(grad, needs)[0], needs)

    def release(self) -> None:
        self.saved[0].edges[0].release()


def _write_through_view(node: FunctionNode, output: Node, view: Tensor, args: Any) -> Any:
    if len(node.spec) > 1 or view is not next(arg for arg in args if isinstance(arg, Tensor)):
        raise RuntimeError(
            "a Function that modifies a view inplace must take it as its first tensor argument, "
            "and return nothing else"
        )
    return _OnlyResult(node.edges, output.spec, (output,))


def _save(node: FunctionNode, args: Any, given: Sequence[Any], results: Sequence[Any]) -> None:
    ctx, saved = node.ctx, []
    node.saved_results = []
    for value in ctx.to_save:
        index = None if value is None else _position(value, given)
        is_input = _position(value, args) is not None
        if is_input and _position(value, ctx.dirty_tensors) is None:
            index = None
        if index is not None and isinstance(results[index]._node, Output):
            value = save_result(value)
            remember_output(value, results[index])
        else:
            index = None
        saved.append(value)
        node.saved_results.append(index)
    node.saved = tuple(saved)
    # The context must not keep the results alive, since they refer to it.
    ctx.to_save = ctx.dirty_tensors = ctx.non_differentiable = ctx.saved_for_forward = ()
    ctx._owner = weakref.ref(node)

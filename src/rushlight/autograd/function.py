"""Operations whose derivatives the user writes."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, ClassVar

from rushlight._api.modes import no_grad
from rushlight._core import custom
from rushlight._core.custom import FunctionCtx, FunctionNode
from rushlight._core.state import local
from rushlight._core.tensor import Tensor

__all__ = ["BackwardCFunction", "Function", "FunctionCtx", "InplaceFunction", "once_differentiable"]

BackwardCFunction = FunctionNode


class Function:
    """Subclass this with static `forward` and `backward` methods, and call `apply`.

    Either `forward` takes the context first, or a separate `setup_context(ctx, inputs, output)`
    fills it, which `torch.func` needs. `jvp` adds forward mode; `vmap`, or setting
    `generate_vmap_rule`, adds batching.
    """

    generate_vmap_rule = False
    _backward_cls: ClassVar[type[FunctionNode]]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        members = {"__slots__": (), "_forward_cls": cls, "__module__": __name__}
        cls._backward_cls = type(f"{cls.__name__}Backward", (FunctionNode,), members)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise RuntimeError("an autograd Function has static methods: call its `apply`")

    @classmethod
    def _defines(cls, name: str) -> bool:
        return getattr(cls, name) is not getattr(Function, name)

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        """Compute the results."""
        raise NotImplementedError("You must implement the forward function of a Function")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> Any:
        """Save what the derivatives need, for a `forward` that takes no context."""
        raise NotImplementedError("setup_context is not implemented")

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        """Return a gradient or None for each input, given one for each result."""
        raise NotImplementedError(
            "You must implement either the backward or vjp method of a Function to use it with "
            "backward mode AD"
        )

    vjp = backward

    @staticmethod
    def jvp(ctx: Any, *grad_inputs: Any) -> Any:
        """Return a tangent for each result, given one for each input."""
        raise NotImplementedError(
            "You must implement the jvp function of a Function to use it with forward mode AD"
        )

    @staticmethod
    def vmap(info: Any, in_dims: tuple[Any, ...], *args: Any) -> Any:
        """Return the results for whole batches, and the position of the batch in each."""
        raise NotImplementedError("override vmap, or set generate_vmap_rule = True")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Run `forward`, and record it as one step of the results' history."""
        if cls._defines("setup_context"):
            args = _by_position(cls.forward, args, kwargs)
        elif kwargs:
            args = _by_position(cls.forward, (None, *args), kwargs)[1:]
        return custom.apply(cls, args)


class InplaceFunction(Function):
    """The older name for a `Function` that writes to an input."""


_signature = functools.lru_cache(256)(inspect.signature)


def _by_position(forward: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
    if not kwargs and not getattr(forward, "__defaults__", None):
        return args
    bound = _signature(forward).bind(*args, **kwargs)
    bound.apply_defaults()
    if bound.kwargs:
        raise TypeError(f"apply() takes no keyword-only arguments, got {list(bound.kwargs)}")
    return bound.args


class _NotTwice(Function):
    """Gives the first `count` values a history that raises, and that leads to the rest."""

    generate_vmap_rule = True

    @staticmethod
    def forward(count: int, *values: Any) -> Any:
        return tuple(x.clone() if isinstance(x, Tensor) else x for x in values[:count])

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        raise RuntimeError(
            "trying to differentiate twice a function that was marked with @once_differentiable"
        )


def once_differentiable(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a `backward` that autograd cannot follow. Differentiating it again raises."""

    @functools.wraps(fn)
    def backward(ctx: Any, *grads: Any) -> Any:
        with no_grad():
            outputs = fn(ctx, *grads)
        if not local.grad_enabled:
            return outputs
        results = custom.as_results(outputs)
        guarded = _NotTwice.apply(len(results), *results, *grads, *ctx.saved_tensors)
        return custom.like_outputs(guarded, outputs)

    return backward

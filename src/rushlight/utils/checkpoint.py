"""Checkpointing: a function's intermediate values are dropped, and computed again for backward."""

from __future__ import annotations

import contextlib
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rushlight import autograd
from rushlight._core import custom, engine, history
from rushlight._core.generator import default_states, restore
from rushlight._core.node import Node
from rushlight._core.spec import Spec
from rushlight._core.state import local
from rushlight._core.storage import Version
from rushlight._core.tensor import Tensor
from rushlight.autograd.graph import saved_tensors_hooks
from rushlight.utils._selective import (
    CheckpointPolicy,
    SelectiveCheckpointContext,
    create_selective_checkpoint_contexts,
)

__all__ = [
    "CheckpointError", "CheckpointFunction", "checkpoint", "checkpoint_sequential",
    "detach_variable", "noop_context_fn", "set_checkpoint_early_stop", "CheckpointPolicy",
    "SelectiveCheckpointContext", "create_selective_checkpoint_contexts",
]  # fmt: skip


class CheckpointError(RuntimeError):
    """A checkpointed function did something else the second time."""


class _Settings(threading.local):
    early_stop: bool | None = None


_settings = _Settings()


@contextlib.contextmanager
def set_checkpoint_early_stop(enable: bool) -> Iterator[None]:
    """Set whether the second run of a function ends once it has given every saved tensor."""
    before, _settings.early_stop = _settings.early_stop, enable
    try:
        yield
    finally:
        _settings.early_stop = before


@contextlib.contextmanager
def _observing_writes(observer: Callable[[Tensor], Any]) -> Iterator[None]:
    thread = threading.get_ident()

    def in_this_thread(tensor: Tensor) -> None:
        if threading.get_ident() == thread:
            observer(tensor)

    history.write_observers.append(in_this_thread)
    try:
        yield
    finally:
        history.write_observers.remove(in_this_thread)


class _Conditions:
    """What makes a function's second run like its first, and leaves no trace of it."""

    def __init__(self, preserve_rng_state: bool) -> None:
        self.autocast = local.autocast
        self.random_state = default_states() if preserve_rng_state else None
        self.written: set[Version] = set()

    def first_run(self) -> contextlib.AbstractContextManager[None]:
        return _observing_writes(lambda tensor: self.written.add(history.version_of(tensor)))

    @contextlib.contextmanager
    def second_run(self) -> Iterator[None]:
        """Whatever both runs write to, such as running statistics, gets its values back."""
        undo: list[tuple[Tensor, Tensor, int, int]] = []

        def keep_values(tensor: Tensor) -> None:
            if (version := history.version_of(tensor)) in self.written:
                alias = history.alias_of(tensor)
                with local.using(dispatch_modes=()):  # They must see the calls of the first run.
                    undo.append((alias, alias.clone(), version.count, version.written_at))

        random_state = default_states()
        if self.random_state is not None:
            restore(self.random_state)
        try:
            with (
                local.using(grad_enabled=True, autocast=self.autocast),
                _observing_writes(keep_values),
            ):
                yield
        finally:
            if self.random_state is not None:
                restore(random_state)
            for tensor, values, count, written_at in reversed(undo):
                version = history.version_of(tensor.copy_(values))
                version.count, version.written_at = count, written_at


class _Enough(BaseException):
    """Ends a second run early. User code that catches `Exception` must not swallow it."""


class _Recomputation:
    """One call of a function, whose saved tensors are numbered instead of kept."""

    def __init__(
        self, call: Callable[..., Any], args: Sequence[Any], conditions: _Conditions, stops: bool
    ) -> None:
        self.call, self.conditions, self.stops_early = call, conditions, stops
        # A node saves the arguments, so that they are checked, and seen by an outer checkpoint.
        self.arguments = Node((), None, tuple([x for x in args if isinstance(x, Tensor)]))
        self.others = {at: x for at, x in enumerate(args) if not isinstance(x, Tensor)}
        self.count = len(args)
        for observer in local.node_observers:
            observer(self.arguments)
        self.specs: list[Spec] = []
        self.checks_specs = True

    def pack(self, tensor: Tensor) -> int:
        self.specs.append(tensor._spec)
        return len(self.specs) - 1

    def unpack(self, index: int) -> Tensor:
        current = engine.running.current
        state = {} if current is None else current.state
        if index not in state.get(self, ()):
            state[self] = dict(enumerate(self._run_again()))
        tensor, witness = state[self].pop(index)
        witness.check_saved()
        return tensor

    def _run_again(self) -> list[tuple[Tensor, Node]]:
        saved: list[tuple[Tensor, Node]] = []

        def keep(tensor: Tensor) -> Tensor:
            alias = history.alias_of(tensor)
            saved.append((alias, Node((), None, (alias,))))  # The node notices later writes.
            if self.stops_early and len(saved) == len(self.specs):
                raise _Enough
            return alias

        tensors = iter(self.arguments.unpack())
        args = [self.others[at] if at in self.others else next(tensors) for at in range(self.count)]
        hooks = saved_tensors_hooks(keep, lambda tensor: tensor)
        with self.conditions.second_run(), hooks, contextlib.suppress(_Enough):
            self.call(*args)
        self._check([tensor._spec for tensor, _ in saved])
        return saved

    def _check(self, specs: Sequence[Spec]) -> None:
        if len(specs) != len(self.specs):
            raise CheckpointError(
                f"A different number of tensors was saved during the original forward "
                f"({len(self.specs)}) and recomputation ({len(specs)})"
            )
        for at, (first, second) in enumerate(zip(self.specs, specs) if self.checks_specs else ()):
            if (first.shape, first.dtype) != (second.shape, second.dtype):
                raise CheckpointError(
                    f"Recomputed values have different metadata than during the forward pass: "
                    f"saved tensor {at} was {first}, and is now {second}"
                )


def detach_variable(inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """Return each tensor as a new leaf, which requires grad if that tensor does."""
    return tuple(
        x.detach().requires_grad_(x.requires_grad) if isinstance(x, Tensor) else x for x in inputs
    )


class CheckpointFunction(autograd.Function):
    """Reentrant checkpointing: its backward runs the function, and a backward pass of its own."""

    @staticmethod
    def forward(ctx: Any, run_function: Any, preserve_rng_state: bool, *args: Any) -> Any:
        if not any(ctx.needs_input_grad):
            warnings.warn(
                "None of the inputs have requires_grad=True. Gradients will be None", stacklevel=2
            )
        ctx.run_function, ctx.conditions = run_function, _Conditions(preserve_rng_state)
        ctx.others = [None if isinstance(arg, Tensor) else arg for arg in args]
        ctx.save_for_backward(*[arg if isinstance(arg, Tensor) else None for arg in args])
        with ctx.conditions.first_run():
            return run_function(*args)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        current = engine.running.current
        if current is not None and current.targets is not None:
            raise RuntimeError(
                "with use_reentrant=True, checkpointing is incompatible with .grad() or passing "
                "an `inputs` parameter to .backward(). Pass use_reentrant=False."
            )
        tensors = detach_variable(ctx.saved_tensors)
        args = [other if tensor is None else tensor for tensor, other in zip(tensors, ctx.others)]
        with ctx.conditions.second_run():
            outputs = custom.as_results(ctx.run_function(*args))
        pairs = [(x, grad) for x, grad in zip(outputs, grads) if getattr(x, "requires_grad", False)]
        if not pairs:
            raise RuntimeError("none of output has requires_grad=True, so no checkpoint is needed")
        roots, seeds = zip(*pairs)
        autograd.backward(roots, seeds)
        return None, None, *[None if tensor is None else tensor.grad for tensor in tensors]


def get_device_states(*args: Any) -> tuple[list[int], list[Tensor]]:
    """Return the accelerators that hold the arguments, and their random states: none."""
    return [], []


def set_device_states(devices: Any, states: Any, *, device_type: str | None = None) -> None:
    """Restore what `get_device_states` returned."""
    if list(devices):
        raise RuntimeError("cannot restore an accelerator's random state: there is no accelerator")


def noop_context_fn() -> tuple[Any, Any]:
    """Return the default contexts for a function's first and second runs."""
    return contextlib.nullcontext(), contextlib.nullcontext()


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    context_fn: Callable[[], tuple[Any, Any]] = noop_context_fn,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> Any:
    """Return `function(*args, **kwargs)`, keeping only its arguments for the backward pass.

    The function runs again then, with the same random numbers. What it writes to tensors from
    outside, as batch norm does, counts once. Inside a `torch.func` transform it is simply called.
    """
    if use_reentrant is None:
        warnings.warn("pass use_reentrant explicitly; use_reentrant=False is better", stacklevel=2)
    is_reentrant = use_reentrant is None or use_reentrant
    if is_reentrant and kwargs:
        raise ValueError(f"Unexpected keyword arguments: {','.join(kwargs)}")
    if is_reentrant and (context_fn is not noop_context_fn or debug):
        raise ValueError(
            "Passing `context_fn` or `debug` is only supported when use_reentrant=False"
        )
    if determinism_check not in ("default", "none"):
        raise ValueError(f"determinism_check should be 'default' or 'none': {determinism_check!r}")
    first_context, second_context = context_fn()
    if local.transforms or not local.grad_enabled:
        with first_context:
            return function(*args, **kwargs)
    if is_reentrant:
        return CheckpointFunction.apply(function, preserve_rng_state, *args)

    def call_again(*args: Any) -> Any:
        with second_context:
            return function(*args, **kwargs)

    stops = early_stop if _settings.early_stop is None else _settings.early_stop
    frame = _Recomputation(call_again, args, _Conditions(preserve_rng_state), stops)
    frame.checks_specs = determinism_check == "default"
    with frame.conditions.first_run(), saved_tensors_hooks(frame.pack, frame.unpack), first_context:
        return function(*args, **kwargs)


def checkpoint_sequential(
    functions: Any, segments: int, input: Any, use_reentrant: bool | None = None, **kwargs: Any
) -> Any:
    """Run a sequence of functions in `segments` parts, checkpointing all but the last."""
    if kwargs.keys() - {"preserve_rng_state"}:
        raise ValueError(f"Unexpected keyword arguments: {','.join(kwargs)}")
    functions = list(functions)
    size = len(functions) // segments

    def run(part: Sequence[Any], value: Any) -> Any:
        for function in part:
            value = function(value)
        return value

    for at in range(segments - 1):
        part = functions[at * size : (at + 1) * size]
        input = checkpoint(run, part, input, use_reentrant=use_reentrant, **kwargs)
    return run(functions[(segments - 1) * size :], input)

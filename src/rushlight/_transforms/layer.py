"""What the layers of `local.transforms` share.

A layer is an interned value whose level is its depth in the stack. It stands in for the tensors of
the levels below with *wrappers*, and handles a call by making other calls on what they hold, with
itself popped. No wrapper outlives its layer: see `Layer.run`.
"""

from __future__ import annotations

import functools
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Self

from rushlight._core import plans
from rushlight._core.arguments import map_tensors, tensors_in
from rushlight._core.history import version_of
from rushlight._core.operator import Kind, Operator
from rushlight._core.spec import Spec
from rushlight._core.state import Deferred, local, settle_all, tick
from rushlight._core.storage import Version
from rushlight._core.tensor import Tensor, new
from rushlight._core.wrapped import Wrapped

# Composites whose result is batched if `self` is, so every layer hands them down whole.
INHERITING = frozenset(("new_empty", "new_empty_strided", "new_full"))


class _Reference(weakref.ref[Tensor]):
    """Compares by identity, since comparing tensors is an operator."""

    __slots__ = ()
    __hash__, __eq__ = object.__hash__, object.__eq__


class _Scopes(threading.local):
    def __init__(self) -> None:
        # Weak references to the wrappers of each layer. `compile` runs calls on traced tensors
        # on the side, and the wrappers of those are not the running layer's to release.
        self.wrappers: dict[tuple[int, Any], set[_Reference]] = {}
        # The levels of vmap at which every new tensor is batched; see `with_batched_buffers`.
        self.forced: frozenset[int] = frozenset()
        self.before_dual_level: Any = None


scopes = _Scopes()


class UnbatchedWrite(RuntimeError):
    """A whole batch was to be written to a tensor that has room for one example."""

    level: int


def with_batched_buffers(function: Callable[..., Any], *args: Any) -> Any:
    """Call a function of ours that may assemble batched pieces in a buffer that is not batched.

    If it does, it runs again with every new tensor batched, so decompositions and formulas need
    not think of vmap.
    """
    started = tick()
    try:
        return function(*args)
    except UnbatchedWrite as error:
        level = error.level
        versions = [getattr(tensor, "_version_counter", None) for tensor in tensors_in(args)]
        if level in scopes.forced or any(v and v.written_at > started for v in versions):
            raise
    forced, scopes.forced = scopes.forced, scopes.forced | {level}
    try:
        return with_batched_buffers(function, *args)
    finally:
        scopes.forced = forced


def see_through(op: Operator, args: Sequence[Any]) -> Any:
    """Run a decomposition where the transforms see its parts."""
    result = with_batched_buffers(op.body, *args)
    if op.kind is Kind.COMPOSITE:
        return plans.package(op, result, None)
    if op.functional is not None:
        return args[0]
    taken = [getattr(tensor, "_version_counter", None) for tensor in tensors_in(args)]

    def as_new(value: Any) -> Any:
        if type(getattr(value, "_array", None)) is not Wrapped:
            return value.clone() if isinstance(value, Tensor) else value
        spec = value._spec
        if value._version_counter in taken or spec.overlaps_itself or spec.conj or spec.neg:
            return value.clone()
        taken.append(value._version_counter)
        return value

    return plans.package(op, result, as_new)


@functools.lru_cache(4096)
def _not_plain(spec: Spec) -> Spec:
    return spec.replace(plain=False)


@functools.cache
def _interned(cls: type[Layer], level: int, *options: Any) -> Any:
    return cls(level, *options)


class Layer:
    """One transform, at one depth of the stack."""

    name = ""
    # Whether `compile` may record calls above this layer. Outside a recorded call, such a layer's
    # wrappers may be deferred, and must be settled before anything looks into them.
    recordable = False
    spec_for = staticmethod(_not_plain)

    def __init__(self, level: int) -> None:
        self.level = level

    @classmethod
    def on_top(cls, *options: Any) -> Self:
        """Return the layer that would come next on this thread's stack."""
        return _interned(cls, len(local.transforms), *options)  # type: ignore[arg-type]

    def process(self, op: Operator, args: tuple[Any, ...]) -> Any:
        """Handle a call of an operator."""
        raise NotImplementedError

    def apply_function(self, cls: Any, args: tuple[Any, ...]) -> Any:
        """Handle a call of an `autograd.Function`."""
        raise NotImplementedError(f"{self.name} cannot see into the Function {cls.__name__}")

    # The stack.

    def enter(self) -> Any:
        """Push this layer, and return what `exit` needs."""
        if not self.recordable:
            settle_all(self.name)
        key = self.level, local.tracer
        before = local.transforms, scopes.wrappers.get(key)
        scopes.wrappers[key] = set()
        local.set_transforms((*before[0], self))
        return before

    def exit(self, before: Any) -> None:
        if local.session is not None:
            local.session.leave(self)
        key = self.level, local.tracer
        survivors = scopes.wrappers.pop(key)
        if before[1] is not None:
            scopes.wrappers[key] = before[1]
        local.set_transforms(before[0])
        for reference in list(survivors):
            if (wrapper := reference()) is not None and self.owns(wrapper):
                self.release(wrapper)

    def run(self, function: Callable[..., Any], *args: Any) -> Any:
        """Call `function` with this layer pushed. Wrappers that survive that are released."""
        before = self.enter()
        try:
            return function(*args)
        finally:
            self.exit(before)

    def below(self, function: Callable[..., Any], *args: Any) -> Any:
        """Call `function` with this layer popped."""
        stack = local.transforms
        # While other layers remain, and nothing records, no other state depends on the stack.
        is_alone = not self.level or local.session is not None
        local.transforms = stack[: self.level]
        if is_alone:
            local.change()
        try:
            return function(*args)
        finally:
            local.transforms = stack
            if is_alone:
                local.change()

    def call_below(self, op: Operator, args: Sequence[Any]) -> Any:
        """Hand a call to the next layer, or to autograd if there is none."""
        if self.level and local.session is None:
            return self.below(local.transforms[self.level - 1].process, op, tuple(args))
        return self.below(op.code.boxed, *args)

    # Wrappers.

    def wrap(self, inner: Tensor, state: Any = None, source: Tensor | None = None) -> Tensor:
        """Return a wrapper for `inner`. `source` is the wrapper that it is a view of."""
        wrapper = new(Tensor)
        wrapper._array, wrapper._spec = Wrapped(inner, self, state), self.spec_for(inner._spec)
        wrapper._node = wrapper._storage = None
        wrapper._offset = 0
        if source is not None:
            wrapper._version_counter = version_of(source)
        elif isinstance(inner._array, Deferred):
            wrapper._version_counter = Version()
        else:
            wrapper._version_counter = version_of(inner)
        self.track(wrapper)
        return wrapper

    def track(self, wrapper: Tensor) -> None:
        """Have `wrapper` released when the layer ends."""
        if (wrappers := scopes.wrappers.get((self.level, local.tracer))) is not None:
            wrappers.add(_Reference(wrapper, wrappers.discard))

    def become(self, tensor: Tensor, wrapper: Tensor) -> Tensor:
        """Turn `tensor` into an alias of one of this layer's wrappers, with no history."""
        tensor._array, tensor._spec = wrapper._array, wrapper._spec
        tensor._node = tensor._storage = None
        tensor._offset, tensor._version_counter = 0, version_of(wrapper)
        self.track(tensor)
        return tensor

    def alias(self, wrapper: Tensor) -> Tensor:
        return self.become(new(Tensor), wrapper)

    def release(self, wrapper: Tensor) -> None:
        """Turn a wrapper into an alias of what it holds, with that one's history."""
        inner = wrapper._array.inner
        inner._settle(f"a tensor that outlives {self.name}")
        wrapper._share(inner)
        wrapper._node = inner._node

    def readable(self, wrapped: Wrapped, reason: str) -> Tensor:
        return wrapped.inner

    def owns(self, value: Any) -> bool:
        wrapped = getattr(value, "_array", None)
        return type(wrapped) is Wrapped and wrapped.level == self.level

    def unwrap(self, value: Any) -> Any:
        """Return what one of this level's wrappers holds, and anything else as it is."""
        wrapped = getattr(value, "_array", None)
        return wrapped.inner if type(wrapped) is Wrapped and wrapped.level == self.level else value

    def wrap_results(self, op: Operator, result: Any, args: Sequence[Any], inner: Any) -> Any:
        """Wrap what a call returned for the unwrapped arguments `inner`."""
        if op.writes_self:
            return args[0]
        if op.kind is Kind.VIEW:
            return map_tensors(lambda view: self.wrap(view, source=args[0]), result)
        if op.written:
            given = dict(zip(map(id, tensors_in(inner)), tensors_in(args)))
            return map_tensors(lambda x: given[id(x)] if id(x) in given else self.wrap(x), result)
        return self.wrap(result) if isinstance(result, Tensor) else map_tensors(self.wrap, result)


def map_arguments(function: Callable[[Any], Any], op: Operator, args: Sequence[Any]) -> list[Any]:
    """Apply `function` to each tensor argument, or to each item of one that is a list."""
    mapped = list(args)
    for at in op.code.tensors:
        value = args[at]
        mapped[at] = tuple(map(function, value)) if type(value) is tuple else function(value)
    return mapped


class Following(Layer):
    """A layer that wraps every new tensor, since something it follows may be written there later.

    A tensor from outside, and any view of one, is *captured*: it stays unwrapped, and is constant.
    """

    def process(self, op: Operator, args: tuple[Any, ...]) -> Any:
        if op.kind is Kind.COMPOSITE:
            if op.name not in INHERITING:
                return see_through(op, args)
            return self.wrap(self.call_below(op, (self.unwrap(args[0]), *args[1:])))
        if (op.kind is Kind.VIEW or op.writes_self) and not self.owns(args[0]):
            if any(map(self.follows, tensors_in(args[1:]))) and args[0].dtype.is_inexact:
                raise RuntimeError(
                    f"{self.name} cannot follow an in-place operation that would mutate a "
                    f"captured Tensor. Pass that tensor to the transformed function as an input."
                )
            return self.call_below(op, map_arguments(self.unwrap, op, args))
        return self.handle(op, args)

    def follows(self, tensor: Tensor) -> bool:
        """Return whether the layer would lose something if it saw only the tensor's values."""
        raise NotImplementedError

    def handle(self, op: Operator, args: tuple[Any, ...]) -> Any:
        raise NotImplementedError


def require_setup_context(cls: Any) -> None:
    if not cls._defines("setup_context"):
        raise RuntimeError(
            f"to use the autograd.Function {cls.__name__} with function transforms, it must "
            f"override the setup_context staticmethod"
        )

"""How views and in-place writes keep the autograd graph right.

A view remembers its base and the calls that lead from the base to it. A write through a view
gives the *base* a new node, and each view rebuilds its own node when it next finds that changed.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from rushlight._core.node import AccumulateGrad, Node
from rushlight._core.operator import Operator
from rushlight._core.spec import Spec
from rushlight._core.state import local, tick
from rushlight._core.storage import Version
from rushlight._core.wrapped import Wrapped

if TYPE_CHECKING:
    from rushlight._core.tensor import Tensor

# Earlier steps, the view operator, its arguments after `self`, and which result (None if one).
Steps = tuple[Any, Operator, tuple[Any, ...], int | None]

# Each is called with every tensor that is about to be written to.
write_observers: list[Callable[[Tensor], None]] = []


class ViewLink:
    """What a view holds in place of its node."""

    __slots__ = ("base", "base_node", "node", "steps", "tracked")

    def __init__(self, base: Tensor, steps: Steps, node: Node | None, tracked: bool) -> None:
        self.base, self.steps, self.node = base, steps, node
        self.tracked = tracked  # False if any step was taken with grad mode off.
        self.base_node = base._node

    def current(self) -> Node | None:
        """Return the view's node, rebuilt if its base has a new history."""
        if type(self.base._node) is ViewLink:
            # An in-place view operator has made the base a view of a stand-in for its old self.
            self.base = self.base._node.base
        if self.base._node is not self.base_node and self.tracked:
            wrapped, layers = self.base._array, local.transforms[:0]
            if type(wrapped) is Wrapped:
                layers = (*local.transforms[: wrapped.level], wrapped.layer)
            with local.using(grad_enabled=True, session=None, transforms=layers):
                before, self.node = self.node, edge_of(replay(self.steps, self.base))
            self.base_node = self.base._node
            _keep_retaining(before, self.node)
        return self.node


def edge_of(tensor: Any) -> Node | None:
    """Return the node that receives `tensor`'s gradient; None for a constant or a non-tensor."""
    node = getattr(tensor, "_node", None)
    return node.current() if type(node) is ViewLink else node


def unroll(steps: Steps | None) -> list[tuple[Operator, tuple[Any, ...], int | None]]:
    calls = []
    while steps is not None:
        calls.append(steps[1:])
        steps = steps[0]
    return calls[::-1]


def replay(steps: Steps, tensor: Tensor) -> Tensor:
    """Take the same view of `tensor`, which is laid out like the base."""
    for op, args, index in unroll(steps):
        view = op.code.boxed(tensor, *args)
        tensor = view if index is None else view[index]
    return tensor


def link_view(
    view: Tensor, source: Tensor, op: Operator, args: tuple[Any, ...], index: int | None = None
) -> None:
    link, node = source._node, view._node
    if type(node) is ViewLink:
        node = None  # A dispatch mode took the view, below autograd.
    if type(link) is ViewLink:
        steps, tracked = (link.steps, op, args, index), link.tracked and local.grad_enabled
        view._node = ViewLink(link.base, steps, node, tracked)
    else:
        view._node = ViewLink(source, (None, op, args, index), node, local.grad_enabled)


def link_views(views: Any, source: Tensor, op: Operator, args: tuple[Any, ...]) -> Any:
    """`link_view` for each of several new views that have no nodes."""
    link, base, steps, tracked = source._node, source, None, local.grad_enabled
    if type(link) is ViewLink:
        base, steps, tracked = link.base, link.steps, link.tracked and tracked
    for index, view in enumerate(views):
        view._node = ViewLink(base, (steps, op, args, index), None, tracked)
    return views


def version_of(tensor: Tensor) -> Version:
    version = tensor._version_counter
    if version is None:
        version = tensor._version_counter = Version()
    return version


def count_write(tensor: Tensor) -> None:
    """Count a write that no operator made."""
    version = version_of(tensor)
    version.count, version.written_at = version.count + 1, tick()


def alias_of(tensor: Tensor) -> Tensor:
    """Return a tensor on the same memory and version counter, with no history."""
    wrapped = tensor._array
    if type(wrapped) is Wrapped:
        return wrapped.layer.alias(tensor)
    if not tensor._intercepts:
        return tensor._alias()
    alias = tensor._alias(type(tensor))  # A subclass may keep its values in attributes.
    alias.__dict__.update(tensor.__dict__, _grad=None)
    return alias


def laid_out_as(values: Tensor, spec: Spec, offset: int) -> Tensor:
    """Return a copy of `values` in a base's layout: the same steps select the same elements."""
    if offset or not spec.dense:
        whole = values.new_zeros(offset + spec.span).as_strided(spec.shape, spec.strides, offset)
    else:
        whole = values.new_empty_strided(spec.shape, spec.strides)
    return (whole.conj() if spec.conj else whole).copy_(values)


def check_writable(tensor: Tensor) -> None:
    """Refuse an in-place write, under grad mode, that autograd could not follow."""
    link, what = tensor._node, "a leaf Variable"
    if type(link) is ViewLink:
        if not link.tracked:
            raise RuntimeError(
                "a view that was created in no_grad mode is being modified inplace with grad mode "
                "enabled. Take the view and write to it in the same mode."
            )
        link.current()  # Its base may have been replaced.
        link, what = link.base._node, "a view of a leaf Variable"
    if type(link) is AccumulateGrad:
        raise RuntimeError(f"{what} that requires grad is being used in an in-place operation")
    if link is not None and link.refuses_writes:
        raise RuntimeError(
            f"a result of {link.public()[0].name()} is a view and is being modified inplace, "
            f"which would bypass the custom backward. Clone the result first."
        )


class CopySlices(Node):
    """The history of a base after a write through one of its views."""

    __slots__ = ()

    def apply(self, grad: Any, needs: Sequence[Any]) -> Sequence[Any]:
        write, steps, offset = self.saved
        whole = laid_out_as(grad, self.spec, offset)
        part = replay(steps, whole)
        own, *others = write.apply(part.clone(), needs)
        if needs[0]:
            part.zero_() if own is None else part.copy_(_real_unless_complex(own, part))
        return (whole, *others)

    def release(self) -> None:
        self.saved[0].release()


def _real_unless_complex(grad: Tensor, like: Tensor) -> Tensor:
    return grad.real if grad.is_complex() and not like.is_complex() else grad


def set_history(tensor: Tensor, node: Node, link: Any) -> None:
    """Make `node` the history of `tensor`, whose `_node` was `link` before it was overwritten."""
    if type(link) is ViewLink:
        tensor._node, base = link, link.base
        saved = (node, link.steps, offset_for_replay(link.base, link.steps))
        tensor, link, node = base, base._node, CopySlices((), base._spec, saved)
        node.edges = (link, *saved[0].edges[1:])
    tensor._node = node
    _keep_retaining(link, node)


def _keep_retaining(old: Node | None, new: Node | None) -> None:
    """`retain_grad` follows a tensor to its new history."""
    if old and new and old.hooks is not None and old.hooks.retained_by is not None:
        new.ensure_hooks().retained_by, old.hooks.retained_by = old.hooks.retained_by, None


def offset_for_replay(base: Tensor, steps: Steps) -> int:
    """Only `as_strided` counts from the start of the storage, and so needs the base's offset."""
    if any(op.name == "as_strided" for op, _, _ in unroll(steps)):
        return base.storage_offset()
    return 0


def run_write(op: Operator, run: Callable[..., Any], args: Sequence[Any]) -> Any:
    """Run an operator that writes to arguments, counting one write to each however it is done."""
    versions = []
    for at in op.written:
        for tensor in args[at] if type(args[at]) is tuple else (args[at],):
            if tensor is not None:
                version = tensor._version_counter or version_of(tensor)
                versions.append((version, version.count))
                if write_observers:
                    for observer in tuple(write_observers):
                        observer(tensor)
    result = run(*args)
    for version, count in versions:
        # If `run` counted the write, nodes that it made afterwards have saved the new values.
        if version.count == count:
            version.written_at = tick()
        version.count = count + 1
    return result


def write_with_history(op: Operator, run: Callable[..., Any], args: Sequence[Any]) -> Tensor:
    """Run an in-place form, and give `self` the node that the functional form would have made."""
    assert op.functional is not None
    self, code = args[0], op.functional.code
    check_writable(self)
    version = version_of(self)
    # The derivative must see the old values of each argument that shares memory with `self`.
    before = list(args)
    for at in code.saved_arguments:
        if getattr(args[at], "_version_counter", None) is version:
            before[at] = args[at].clone()
            before[at]._node = edge_of(args[at])
    run_write(op, run, args)
    result = alias_of(self)
    node = code.record(result, *before)
    if node is not None:
        for observer in local.node_observers:
            observer(node)
        set_history(self, node, self._node)
    return self

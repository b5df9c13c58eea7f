"""The autograd engine: an iterative, re-entrant walk over the graph."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Collection, Sequence
from heapq import heapify, heappop, heappush
from typing import Any

from rushlight._core.node import AccumulateGrad, Gradients, Hooks, Node
from rushlight._core.references import ONLY_IN_A_LOCAL
from rushlight._core.spec import Spec
from rushlight._core.state import local
from rushlight._core.tensor import Tensor

# While anomaly detection is on, this runs each node in place of `node.apply`.
watcher: Callable[[Node, Any, Sequence[Any]], Sequence[Any]] | None = None
# Each is told `accumulated(leaf)` when a leaf's `grad` is updated, and `finished(retain_graph)`
# when an outermost `backward()` ends. Unlike hooks, they let `compile` record a pass whole.
observers: list[Any] = []


class _Running(threading.local):
    current: Pass | None = None


running = _Running()


def run(
    roots: Sequence[Node],
    seeds: Sequence[Any],
    retain_graph: bool,
    create_graph: bool,
    targets: Collection[Node] | None = None,
    accumulate: bool = False,
) -> dict[Node, Any]:
    """Propagate `seeds` from `roots`, and return the gradient that reaches each target.

    Without `targets`, every leaf is one. With `accumulate`, leaves take theirs into `.grad`.
    """
    waiting = _count_inputs(roots, create_graph)
    wanted = None if targets is None else _leading_to(targets, waiting)
    enabled, local.grad_enabled = local.grad_enabled, create_graph
    outer = running.current
    running.current = Pass(waiting, wanted, targets, retain_graph, accumulate)
    try:
        return running.current.run(roots, seeds)
    finally:
        local.grad_enabled, running.current = enabled, outer


def _count_inputs(roots: Sequence[Node], create_graph: bool) -> dict[Node, int]:
    """Return, for every node that the roots reach, how many edges lead into it."""
    waiting = dict.fromkeys(roots, 0)
    stack = list(waiting)
    while stack:
        node = stack.pop()
        if node.is_lazy:
            node.reached(create_graph)
        for edge in node.edges:
            if edge in waiting:
                waiting[edge] += 1
            elif edge is not None:
                waiting[edge] = 1
                stack.append(edge)
    return waiting


def _leading_to(targets: Collection[Node], nodes: Collection[Node]) -> set[Node]:
    users: dict[Node | None, list[Node]] = {}
    for node in nodes:
        for edge in node.edges:
            users.setdefault(edge, []).append(node)
    wanted, stack = set(targets), list(targets)
    while stack:
        for user in users.get(stack.pop(), ()):
            if user not in wanted:
                wanted.add(user)
                stack.append(user)
    return wanted


class Pass:
    """One backward pass."""

    def __init__(
        self,
        waiting: dict[Node, int],
        wanted: set[Node] | None,
        targets: Collection[Node] | None,
        retain_graph: bool,
        accumulate: bool,
    ) -> None:
        self.waiting, self.wanted, self.targets = waiting, wanted, targets
        self.retain_graph, self.accumulate = retain_graph, accumulate
        self.watcher = watcher if local.profiler is None else local.profiler.watching(watcher)
        self.captured: dict[Node, Any] = {}
        self.callbacks: list[Callable[[], Any]] = []  # Called when the pass is complete.
        self.state: dict[Any, Any] = {}  # What hooks keep for the length of the pass.

    def will_run(self, node: Node) -> bool:
        return node in self.waiting and (self.wanted is None or node in self.wanted)

    def run(self, roots: Sequence[Node], seeds: Sequence[Any]) -> dict[Node, Any]:
        waiting, wanted, targets = self.waiting, self.wanted, self.targets or ()
        grads: dict[Node, Any] = {}
        for root, seed in zip(roots, seeds):
            seed = fit_gradient(seed, root.spec, root.name)
            grads[root] = grads[root] + seed if root in grads else seed
        # Later nodes run first, and the count breaks ties, so that sums have a fixed order.
        ready = [(-node.sequence, -at, node) for at, node in enumerate(grads) if not waiting[node]]
        heapify(ready)
        count, releases, is_watched = 0, not self.retain_graph, self.watcher is not None
        results: Sequence[Any]
        while ready:
            node = heappop(ready)[2]
            needs = node.edges
            if wanted is not None and not wanted.issuperset(needs):
                needs = tuple([edge if edge in wanted else None for edge in needs])
            if node not in grads:
                results = (None,) * len(needs)
            elif node.hooks is None and any(needs) and node not in targets and not is_watched:
                results = node.apply(grads.pop(node), needs)
                if releases and node.saves_tensors:
                    node.release()
            else:
                results = self._visit(node, grads, needs) or (None,) * len(needs)
            for edge, grad in zip(needs, results):
                if edge is None:
                    continue
                if grad is not None:
                    if getattr(grad, "_spec", None) is not edge.spec:
                        grad = fit_gradient(grad, edge.spec, node.name)
                    grads[edge] = grads[edge] + grad if edge in grads else grad
                left = waiting[edge] = waiting[edge] - 1
                if not left:
                    count += 1
                    heappush(ready, (-edge.sequence, count, edge))
            del results
            grad = None
        for callback in self.callbacks:
            callback()
        return self.captured

    def _visit(self, node: Node, grads: dict[Node, Any], needs: Sequence[Any]) -> Any:
        """Run a node that is a leaf or a target, or has hooks."""
        grad, hooks = grads.pop(node), node.hooks
        is_leaf = type(node) is AccumulateGrad
        is_target = is_leaf if self.targets is None else node in self.targets
        if not is_target and not any(needs):
            return None
        if hooks is not None:
            grad = self._on_gradient(hooks, grad)
        if is_target and not self.accumulate:
            self.captured[node] = grad
        if not (self.accumulate if is_leaf else any(needs)):
            return None
        if hooks is not None:
            grad = _before(node, grad)
        if not is_leaf:
            watch = self.watcher
            results = node.apply(grad, needs) if watch is None else watch(node, grad, needs)
            if not self.retain_graph:
                node.release()
            return results if hooks is None else _after(node, grad, results)
        if (leaf := node.leaf()) is not None:  # type: ignore[attr-defined]
            is_unshared = sys.getrefcount(grad) == ONLY_IN_A_LOCAL
            accumulate_into(leaf, grad, is_unshared)
            for hook in list(hooks.after_accumulate.values()) if hooks else ():
                hook(leaf)
            for observer in observers:
                observer.accumulated(leaf)
        return None if hooks is None else _after(node, grad, ())

    def _on_gradient(self, hooks: Hooks, grad: Any) -> Any:
        for hook in list(hooks.on_gradient.values()):
            grad = _checked_replacement(hook(grad), grad)
        retainer = hooks.retained_by() if hooks.retained_by else None
        if retainer is not None and (self.accumulate or self.targets is not None):
            retainer._grad = grad.clone() if retainer._grad is None else retainer._grad + grad
        return grad


def _before(node: Node, grad: Any) -> Any:
    assert node.hooks is not None
    for hook in list(node.hooks.before.values()):
        changed = hook(_as_tuple(node, grad))
        if changed is not None and type(grad) is Gradients:
            grad = Gradients({at: g for at, g in enumerate(changed) if g is not None})
        elif changed is not None:
            grad = _checked_replacement(changed[0], grad)
    return grad


def _as_tuple(node: Node, grad: Any) -> tuple[Any, ...]:
    return grad.as_tuple(len(node.spec)) if type(grad) is Gradients else (grad,)


def _after(node: Node, grad: Any, results: Sequence[Any]) -> Sequence[Any]:
    assert node.hooks is not None
    for hook in list(node.hooks.after.values()):
        changed = hook(tuple(results), _as_tuple(node, grad))
        if changed is not None and len(changed) != len(results):
            raise RuntimeError(f"a hook returned {len(changed)} gradients, not {len(results)}")
        results = results if changed is None else changed
    return results


def _checked_replacement(changed: Any, grad: Tensor) -> Tensor:
    if changed is None:
        return grad
    if not isinstance(changed, Tensor):
        raise TypeError(f"a hook must return a Tensor or None, not {type(changed).__name__}")
    if changed.shape != grad.shape or changed.dtype is not grad.dtype:
        raise RuntimeError(f"a hook has changed a {grad._spec} gradient into {changed._spec}")
    return changed


def fit_gradient(grad: Any, spec: Any, source: Callable[[], str]) -> Any:
    """Give a gradient its input's shape and dtype: undo broadcasting, and drop imaginary parts."""
    if type(spec) is not Spec:
        return grad
    if grad._spec.shape != spec.shape:
        lead = grad.ndim - spec.ndim
        if lead < 0 or any(n not in (1, full) for n, full in zip(spec.shape, grad.shape[lead:])):
            raise RuntimeError(
                f"Function {source()} returned an invalid gradient: got "
                f"{list(grad.shape)} but expected shape compatible with {list(spec.shape)}"
            )
        grad = grad.sum_to_size(spec.shape)
    if grad._spec.dtype is not spec.dtype:
        grad = (grad.real if grad.is_complex() and not spec.dtype.is_complex else grad).to(
            spec.dtype
        )
    return grad


def as_own_gradient(leaf: Tensor, grad: Tensor, is_unshared: bool = False) -> Tensor:
    """Return `grad` in memory that nothing else uses, laid out like `leaf`."""
    if local.grad_enabled or type(grad) is not Tensor:
        return grad.clone()
    spec = leaf._spec if leaf._spec.dense else leaf._spec.new()
    if is_unshared and grad._spec.strides == spec.strides and grad._storage is None:
        if sys.getrefcount(grad._array) == 2:
            grad._node = None
            return grad
    return grad.new_empty_strided(spec.shape, spec.strides).copy_(grad)


def accumulate_into(leaf: Tensor, grad: Tensor, is_unshared: bool) -> None:
    if leaf._node is None:
        return  # It stopped requiring grad after the forward pass.
    if leaf._grad is None:
        leaf._grad = as_own_gradient(leaf, grad, is_unshared)
    elif local.grad_enabled or leaf._grad.is_sparse:
        leaf._grad = leaf._grad + grad
    else:
        leaf._grad.add_(grad)

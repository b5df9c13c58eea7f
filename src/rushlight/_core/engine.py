"""The autograd engine: an iterative, re-entrant walk over the graph."""

from __future__ import annotations

import heapq
import sys
from collections.abc import Collection, Sequence
from typing import Any

from rushlight._core.node import AccumulateGrad, Gradients, Node
from rushlight._core.spec import Spec
from rushlight._core.state import local
from rushlight._core.tensor import Tensor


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
    try:
        return _Pass(waiting, wanted, targets, retain_graph, accumulate).run(roots, seeds)
    finally:
        local.grad_enabled = enabled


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


class _Pass:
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
        self.captured: dict[Node, Any] = {}

    def run(self, roots: Sequence[Node], seeds: Sequence[Any]) -> dict[Node, Any]:
        waiting, wanted, grads = self.waiting, self.wanted, {}
        for root, seed in zip(roots, seeds):
            seed = fit_gradient(seed, root.spec, root)
            grads[root] = grads[root] + seed if root in grads else seed
        # Later nodes run first, and the count breaks ties, so that sums have a fixed order.
        ready = [(-node.sequence, -at, node) for at, node in enumerate(grads) if not waiting[node]]
        heapq.heapify(ready)
        count = 0
        while ready:
            node = heapq.heappop(ready)[2]
            edges = needs = node.edges
            if wanted is not None:
                needs = tuple([edge if edge in wanted else None for edge in edges])
            results = self._visit(node, grads, needs)
            for edge, grad in zip(needs, results or (None,) * len(edges)):
                if edge is None:
                    continue
                if grad is not None:
                    if getattr(grad, "_spec", None) is not edge.spec:
                        grad = fit_gradient(grad, edge.spec, node)
                    grads[edge] = grads[edge] + grad if edge in grads else grad
                waiting[edge] -= 1
                if not waiting[edge]:
                    count += 1
                    heapq.heappush(ready, (-edge.sequence, count, edge))
            results = grad = None
        return self.captured

    def _visit(self, node: Node, grads: dict[Node, Any], needs: Sequence[Any]) -> Any:
        grad = grads.pop(node, None)
        if grad is None:
            return None
        hooks = node.hooks
        if hooks is not None:
            grad = self._before(node, grad)
        is_leaf = type(node) is AccumulateGrad
        if is_leaf if self.targets is None else node in self.targets:
            if not self.accumulate:
                self.captured[node] = grad
            elif is_leaf and (leaf := node.leaf()) is not None:  # type: ignore[attr-defined]
                # The references are this frame's and the argument of `getrefcount`.
                accumulate_into(leaf, grad, is_unshared=sys.getrefcount(grad) == 2)
                for hook in list(hooks.after_accumulate.values()) if hooks else ():
                    hook(leaf)
        if not is_leaf and not any(needs):
            return None
        results = () if is_leaf else node.apply(grad, needs)
        if hooks is not None:
            results = _after(node, grad, results)
        if not self.retain_graph:
            node.release()
        return results

    def _before(self, node: Node, grad: Any) -> Any:
        assert node.hooks is not None
        for hook in list(node.hooks.on_gradient.values()):
            grad = _checked_replacement(hook(grad), grad)
        retainer = node.hooks.retained_by and node.hooks.retained_by()
        if retainer is not None and (self.accumulate or self.targets is not None):
            retainer._grad = grad.clone() if retainer._grad is None else retainer._grad + grad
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


def fit_gradient(grad: Any, spec: Any, source: Node) -> Any:
    """Give a gradient its input's shape and dtype: undo broadcasting, and drop imaginary parts."""
    if type(spec) is not Spec:
        return grad
    if grad._spec.shape != spec.shape:
        lead = grad.ndim - spec.ndim
        if lead < 0 or any(n not in (1, full) for n, full in zip(spec.shape, grad.shape[lead:])):
            raise RuntimeError(
                f"Function {source.name()} returned an invalid gradient: got "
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
    elif local.grad_enabled:
        leaf._grad = leaf._grad + grad
    else:
        leaf._grad.add_(grad)

"""The entries to autograd. Under `compile`, each is recorded as one call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._core import engine
from rushlight._core.history import edge_of
from rushlight._core.node import AccumulateGrad, Node
from rushlight._core.operator import Kind, Operator
from rushlight._core.overloads import aten
from rushlight._core.state import NotDeferred, local, open_recordings, settle_all
from rushlight._core.tensor import Tensor

Seeds = Sequence[Tensor | None]


def _as_tuple(values: Any) -> tuple[Any, ...]:
    if isinstance(values, dict):
        return tuple(values.values())
    return (values,) if isinstance(values, Tensor) else tuple(values)


def _start(outputs: Sequence[Tensor], seeds: Seeds) -> tuple[list[Node], list[Tensor]]:
    """Return the nodes that a pass starts from, and their gradients."""
    if len(seeds) != len(outputs):
        raise RuntimeError(f"got {len(outputs)} tensors and {len(seeds)} gradients")
    roots, grads = [], []
    for at, (output, seed) in enumerate(zip(outputs, seeds)):
        root = edge_of(output)
        if root is None:
            raise RuntimeError(
                f"element {at} of tensors does not require grad and does not have a grad_fn"
            )
        if seed is None and output.numel() != 1:
            raise RuntimeError("grad can be implicitly created only for scalar outputs")
        if seed is None and output.is_complex():
            raise RuntimeError("grad can be implicitly created only for real scalar outputs")
        if seed is not None and (seed.shape, seed.is_complex()) != (
            output.shape,
            output.is_complex(),
        ):
            raise RuntimeError(
                f"Mismatch in shape or dtype: grad_output[{at}] is {seed._spec} and output[{at}] "
                f"is {output._spec}"
            )
        roots.append(root)
        grads.append(aten.ones_like(output) if seed is None else seed)
    return roots, grads


def _targets(inputs: Sequence[Tensor]) -> list[Node]:
    targets = [edge_of(tensor) for tensor in inputs]
    if None in targets:
        raise RuntimeError("One of the differentiated Tensors does not require grad")
    return targets  # type: ignore[return-value]


def _gradients(
    outputs: Sequence[Tensor], seeds: Seeds, inputs: Sequence[Tensor], retain: bool, create: bool
) -> list[Tensor | None]:
    targets = _targets(inputs)
    found = engine.run(*_start(outputs, seeds), retain, create, set(targets))
    return [found.get(target) for target in targets]


def _leaf_gradients(outputs: Sequence[Tensor], seeds: Seeds, retain: bool) -> list[Tensor]:
    """Return each leaf that gets a gradient, followed by that gradient in memory of its own."""
    found = engine.run(*_start(outputs, seeds), retain, False)
    pairs = []
    with local.using(grad_enabled=False):
        for node, grad in found.items():
            assert isinstance(node, AccumulateGrad)
            if (leaf := node.leaf()) is not None and leaf._node is node:
                pairs += [leaf, engine.as_own_gradient(leaf, grad)]
    return pairs


def _set_requires_grad(self: Tensor, requires_grad: bool) -> Tensor:
    self._set_requires_grad(requires_grad)
    return self


def _data(self: Tensor) -> Tensor:
    data = self.detach()
    data._version_counter = None
    return data


def _recordable(schema: str, body: Any) -> Operator:
    """These are calls that a recording can hold, but not operators: the registry has none."""
    return Operator(f"recording::{schema}", Kind.COMPOSITE, body)


GRADIENTS = _recordable(
    "grad(Tensor[] outputs, Tensor?[] seeds, Tensor[] inputs, bool retain, bool create)"
    " -> Tensor?[]",
    _gradients,
)
LEAF_GRADIENTS = _recordable(
    "backward(Tensor[] outputs, Tensor?[] seeds, bool retain) -> Tensor[]", _leaf_gradients
)
SET_REQUIRES_GRAD = _recordable(
    "requires_grad_(Tensor(a!) self, bool requires_grad) -> Tensor(a!)", _set_requires_grad
)
DATA = _recordable("data(Tensor(a) self) -> Tensor(a)", _data)


def _run(op: Operator, *args: Any) -> Any:
    """Defer the call if a recording can take it, and otherwise run it on real tensors."""
    if not open_recordings or local.flushing:
        return op.body(*args)
    reason = op.name
    if (recording := local.recording) is not None:
        if type(result := recording.defer(op, args)) is not NotDeferred:
            return result
        reason += f": {result.reason}"
    settle_all(reason)
    with local.using(session=None):
        return op.body(*args)


def set_requires_grad(tensor: Tensor, requires_grad: bool) -> None:
    if local.recording is not None and tensor._array is local.recording:
        _run(SET_REQUIRES_GRAD, tensor, requires_grad)
    else:
        tensor._settle("requires_grad_()")
        tensor._set_requires_grad(requires_grad)


def data_of(tensor: Tensor) -> Tensor:
    replayed = DATA.code.replay(tensor) if open_recordings else None
    return _run(DATA, tensor) if replayed is None else replayed


def grad(
    outputs: Any, inputs: Any, seeds: Any, retain_graph: bool | None, create_graph: bool
) -> Sequence[Tensor | None]:
    """Return the gradient for each input, or None for one that the outputs do not depend on."""
    outputs = _as_tuple(outputs)
    seeds = (None,) * len(outputs) if seeds is None else _as_tuple(seeds)
    retain = create_graph if retain_graph is None else retain_graph
    return _run(GRADIENTS, outputs, seeds, _as_tuple(inputs), bool(retain), bool(create_graph))


def backward(
    outputs: Any, seeds: Any, retain_graph: bool | None, create_graph: bool, inputs: Any = None
) -> None:
    """Add gradients to the `grad` of each leaf, or of each of `inputs`."""
    outputs = _as_tuple(outputs)
    seeds = (None,) * len(outputs) if seeds is None else _as_tuple(seeds)
    retain = bool(create_graph if retain_graph is None else retain_graph)
    reason = "backward() with create_graph, inputs or a mode"
    if local.recording is not None and inputs is None and not create_graph:
        pairs = local.recording.defer(LEAF_GRADIENTS, (outputs, seeds, retain))
        if type(pairs) is not NotDeferred:
            return _accumulate(pairs, retain)
        reason = f"backward(): {pairs.reason}"
    if not open_recordings:
        return _walk(outputs, seeds, retain, create_graph, inputs)
    settle_all(reason)
    with local.using(session=None):
        _walk(outputs, seeds, retain, create_graph, inputs)


def _accumulate(pairs: Sequence[Tensor], retain: bool) -> None:
    enabled, local.grad_enabled = local.grad_enabled, False
    try:
        for leaf, gradient in zip(pairs[::2], pairs[1::2]):
            if leaf._grad is None:
                leaf._grad = gradient
            else:
                leaf._grad.add_(gradient)
            for observer in engine.observers:
                observer.accumulated(leaf)
    finally:
        local.grad_enabled = enabled
    _finish(retain)


def _finish(retain: bool) -> None:
    if engine.observers and engine.running.current is None:
        for observer in tuple(engine.observers):
            observer.finished(retain)


def _walk(outputs: Sequence[Tensor], seeds: Seeds, retain: bool, create: bool, inputs: Any) -> None:
    targets = None
    if inputs is not None:
        inputs = _as_tuple(inputs)
        if not inputs:
            raise RuntimeError("`inputs` argument to `backward()` cannot be empty.")
        targets = set(_targets(inputs))
        for tensor in inputs:
            tensor.retain_grad()
    engine.run(*_start(outputs, seeds), retain, create, targets, accumulate=True)
    _finish(retain)

"""A recording as one native program, and how its results become the tensors that are alive."""

from __future__ import annotations

import collections
import copy
import dataclasses
import functools
import operator
from collections.abc import Sequence
from typing import Any

from rushlight._capture.overlap import writes_are_private
from rushlight._capture.regions import Region, RegionNode, partition
from rushlight._capture.shadow import Shadow
from rushlight._capture.tracer import TracedStorage, storage_of
from rushlight._compiler.program import make_program
from rushlight._core.history import ViewLink, edge_of, unroll, version_of
from rushlight._core.node import AccumulateGrad, Node
from rushlight._core.spec import at_sizes
from rushlight._core.state import tick
from rushlight._core.storage import Version, storage_on
from rushlight._core.symbolic import Number
from rushlight._core.tensor import Tensor, new, wrap

_MAX_KEPT_SIZES = 64
_array_of = operator.attrgetter("_array")


def picker(positions: Sequence[int]) -> Any:
    """Like `operator.itemgetter`, but it always returns a sequence."""
    if len(positions) > 1:
        return operator.itemgetter(*positions)
    return operator.itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))


class Segment:
    """Tensors are known by their position in the recording's list, which `run` extends with those
    that only other tensors or autograd nodes refer to."""

    def __init__(self, shadow: Shadow, live: Sequence[int]) -> None:
        self.positions = {tensor: slot - 1 for tensor, slot in shadow.slots.items()}
        self.inputs = [slot - 1 for slot in shadow.input_slots]
        self.pick_inputs = picker(self.inputs)
        self.extra_specs: list[Any] = []
        self.size = len(shadow.tensors)
        inputs = [shadow.tensors[at] for at in self.inputs]
        with shadow.tracer.active():
            needed = self._plan_history(inputs, [shadow.tensors[at] for at in live])
        shadow.tracer.sizes.frozen = True
        outputs = self._plan_memory(inputs, needed)
        graph = shadow.tracer.finish(list(outputs))
        graph = dataclasses.replace(
            graph, nodes=[node for node in graph.nodes if not node.is_check]
        )
        self.program = make_program(graph, list(outputs.values()))
        self.written = [self.inputs[storage.input] for storage in shadow.tracer.written]  # type: ignore[index]
        self.pick_written = picker(self.written)
        self.bumps = [(at, n) for at, x in zip(self.inputs, inputs) if (n := version_of(x).count)]
        del self.positions
        self.sizes: tuple[int, ...] = ()  # If they vary: a call's scalars, with 0 for each float.
        self.by_sizes: dict[tuple[int, ...], Segment] = {}

    def at(self, scalars: Sequence[Any]) -> Segment | None:
        """Return the segment for a call's sizes, or None if it was not made for such ones."""
        sizes = tuple([x if type(x) is int else 0 for x in scalars])
        if (sized := self.by_sizes.get(sizes)) is None and (program := self.program.at(sizes)):
            sized = copy.copy(self)
            sized.program, sized.sizes, sized.by_sizes = program, sizes, {}
            evaluate = functools.cache(lambda value: at_sizes(value, sizes))
            sized.extra_specs = list(map(evaluate, self.extra_specs))
            sized.gone = list(map(evaluate, self.gone))
            sized.sharers = [(*rest, evaluate(offset)) for *rest, offset in self.sharers]  # type: ignore[misc]
            sized.links = at_sizes(self.links, sizes)
            if len(self.by_sizes) >= _MAX_KEPT_SIZES:
                self.by_sizes.clear()
            self.by_sizes[sizes] = sized
        return sized

    def _position(self, tensor: Tensor) -> int:
        if tensor not in self.positions:
            self.positions[tensor] = self.size + len(self.extra_specs)
            self.extra_specs.append(tensor._spec)
        return self.positions[tensor]

    def _plan_history(self, inputs: Sequence[Tensor], live: Sequence[Tensor]) -> list[Tensor]:
        """Plan the nodes and view links of `live`, and return all tensors that must be made."""
        outside = set(inputs)
        views = [tensor for tensor in live if type(tensor._node) is ViewLink]
        shown = dict.fromkeys(
            [*live, *(x._node.base for x in views if x._node.base not in outside)]
        )
        edges = {tensor: edge for tensor in shown if (edge := edge_of(tensor)) is not None}
        ends = {tensor._node: tensor for tensor in inputs if tensor._node is not None}
        leaves = {edge: tensor for tensor, edge in edges.items() if type(edge) is AccumulateGrad}
        regions = partition(dict.fromkeys(edges.values()), ends)
        used = {*edges.values(), *(edge for region in regions for edge in region.exits)}
        ends = {node: tensor for node, tensor in ends.items() if node in used}
        heads = [region.nodes[0] for region in regions]
        # Nobody can see the gradient of a leaf that is gone, but the nodes before it still run.
        gone = used.difference(ends, leaves, heads)
        self.gone = [node.spec for node in gone]
        # At run time, the nodes are listed in this order.
        number = {node: at for at, node in enumerate([None, *ends, *leaves, *gone, *heads])}
        self.ends, self.leaves = (
            [self._position(x) for x in group.values()] for group in (ends, leaves)
        )
        self.regions: list[tuple[Region, Any, list[Any]]] = [
            (
                region,
                picker([number[edge] for edge in region.exits]),
                [x if type(x) is Number else self._position(x) for x in region.saved.values()],
            )
            for region in regions
        ]
        self.histories = [
            (self._position(x), number[edge])
            for x, edge in edges.items()
            if type(x._node) is not ViewLink
        ]
        self.links = [
            (
                self._position(x),
                self._position(x._node.base),
                x._node.steps,
                number[edges.get(x)],
                x._node.tracked,
            )
            for x in views
        ]
        saved = [x for region in regions for x in region.saved.values() if isinstance(x, Tensor)]
        return [tensor for tensor in dict.fromkeys([*shown, *saved]) if tensor not in outside]

    def _plan_memory(
        self, inputs: Sequence[Tensor], needed: Sequence[Tensor]
    ) -> dict[TracedStorage, Any]:
        """Plan each tensor's storage and version, and return the outputs with their layouts."""
        users = collections.Counter(map(storage_of, needed))
        outputs: dict[TracedStorage, Any] = {}
        self.owners: list[tuple[int, int]] = []  # Tensors that have an output to themselves.
        self.counts: list[tuple[int, int]] = []  # Of the writes to those, if there were any.
        self.sharers: list[tuple[int, int, int, int]] = []
        storages: dict[TracedStorage, int] = {}
        versions: dict[Version, int] = {}
        for tensor in needed:
            storage, spec, version = storage_of(tensor), tensor._spec, version_of(tensor)
            whole = spec.dense and spec.nbytes == storage.nbytes and not (spec.conj or spec.neg)
            if users[storage] == 1 and storage.input is None and whole:
                self.owners.append((self._position(tensor), len(outputs)))
                self.counts += [(self._position(tensor), version.count)] * bool(version.count)
                outputs[storage] = spec
                continue
            if storage.input is None:
                outputs.setdefault(storage, storage.value.spec.new([storage.value.spec.numel]))
            numbers = (
                storages.setdefault(storage, len(storages)),
                versions.setdefault(version, len(versions)),
            )
            self.sharers.append((self._position(tensor), *numbers, tensor._offset))
        output_number = {storage: at for at, storage in enumerate(outputs)}
        self.storages: list[tuple[Any, Any]] = [
            (None, output_number[x]) if x.input is None else (self.inputs[x.input], None)
            for x in storages
        ]
        owner = {tensor._version_counter: at for at, tensor in zip(self.inputs, inputs)}
        self.versions = [(owner.get(version), version.count) for version in versions]
        return outputs

    def accepts(self, tensors: Sequence[Tensor]) -> bool:
        """The program takes its inputs to be separate, which matters only if it writes to one."""
        if not self.written:
            return True
        return writes_are_private(self.pick_written(tensors), self.pick_inputs(tensors))

    def compute(self, tensors: Sequence[Tensor], scalars: Sequence[Any]) -> list[Any]:
        return self.program(tuple(map(_array_of, self.pick_inputs(tensors))), scalars)

    def bind(self, tensors: list[Any], outputs: Sequence[Any], scalars: Sequence[Any]) -> None:
        """Give the live tensors their memory and their history."""
        now = tick()
        for at, count in self.bumps:
            version = tensors[at]._version_counter or version_of(tensors[at])
            version.count += count
            version.written_at = now
        for spec in self.extra_specs:
            tensors.append(tensor := new(Tensor))
            tensor._spec = spec
        for at, output in self.owners:
            tensor = tensors[at]
            tensor._node = tensor._storage = tensor._version_counter = None
            tensor._offset, tensor._array = 0, outputs[output]
        for at, count in self.counts:
            version = tensors[at]._version_counter = Version()
            version.count, version.written_at = count, now
        if self.sharers:
            self._bind_sharers(tensors, outputs, now)
        if self.histories or self.links:
            self._bind_history(tensors, scalars)

    def _bind_sharers(self, tensors: Sequence[Tensor], outputs: Sequence[Any], now: int) -> None:
        storages = [
            (storage_on(outputs[output]), 0)
            if at is None
            else (tensors[at]._shared_storage(), tensors[at]._offset)  # type: ignore[index]
            for at, output in self.storages
        ]
        versions = []
        for owner, count in self.versions:
            versions.append(version := Version() if owner is None else version_of(tensors[owner]))
            if owner is None:
                version.count, version.written_at = count, now
        for at, storage_number, version_number, offset in self.sharers:
            tensor, (storage, start) = tensors[at], storages[storage_number]
            tensor._node, tensor._version_counter = None, versions[version_number]
            tensor._storage, tensor._offset = storage, start + offset
            tensor._array = storage.array(tensor._spec, start + offset)

    def _bind_history(self, tensors: Sequence[Tensor], scalars: Sequence[Any]) -> None:
        nodes: list[Node | None] = [None, *[edge_of(tensors[at]) for at in self.ends]]
        nodes += [AccumulateGrad(tensors[at]) for at in self.leaves]
        nodes += [AccumulateGrad(wrap(None, spec)) for spec in self.gone]
        for region, pick_edges, saved in self.regions:
            values = tuple([tensors[x] if type(x) is int else x.evaluate(scalars) for x in saved])
            nodes.append(RegionNode(region, tuple(pick_edges(nodes)), values, self.sizes))
        for at, number in self.histories:
            tensors[at]._node = nodes[number]
        for at, base_at, steps, number, tracked in self.links:
            base = tensors[base_at]
            if type(link := base._node) is ViewLink:  # An input that is itself a view.
                calls, base, steps = unroll(steps), link.base, link.steps
                tracked = tracked and link.tracked
                for call in calls:
                    steps = (steps, *call)
            tensors[at]._node = ViewLink(base, steps, nodes[number], tracked)  # type: ignore[arg-type]

"""Averages a module's gradients over the ranks, in buckets, as the backward pass makes them."""

from __future__ import annotations

from collections.abc import Sequence

import rushlight
from rushlight._api.sparse import SparseTensor
from rushlight._capture import backward as passes
from rushlight._core import engine
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight._utils import _flatten_dense_tensors, _unflatten_dense_tensors
from rushlight.distributed.collectives import all_reduce
from rushlight.distributed.groups import ProcessGroup
from rushlight.distributed.work import Work


def _pack(tensors: Sequence[Tensor], ranks: int) -> Tensor:
    # Divides first, lest the sum overflow.
    return _flatten_dense_tensors(tensors).div_(ranks)


# `compile` records each as one call, however many parameters a bucket has.
PACK = passes._recordable("_pack(Tensor[] tensors, int ranks) -> Tensor", _pack)
UNPACK = passes._recordable(
    "_unpack(Tensor(a) flat, Tensor[] like) -> Tensor(a)[]", _unflatten_dense_tensors
)


class Bucket:
    """Parameters of one dtype and device, whose gradients travel in one message.

    After the gradients comes a flag for each, which says whether the rank has one to give. So a
    parameter that no rank used keeps its `grad`, at the cost of no further message.
    """

    def __init__(self, params: list[Tensor]) -> None:
        self.params = params
        self.sizes = [param.numel() for param in params]
        self.all_used = params[0].new_ones(len(params))
        self.reset()

    def reset(self) -> None:
        self.flat: Tensor | None = None
        self.work: Work | None = None
        self.missing = len(self.params)

    def pack(self, used: set[Tensor], ranks: int) -> None:
        grads = [
            param.new_zeros(size) if (grad := param.grad) is None else grad
            for param, size in zip(self.params, self.sizes)
        ]
        if SparseTensor in map(type, grads):
            grads = [grad.to_dense() for grad in grads]
        flags = self.all_used
        if not used.issuperset(self.params):
            flags = flags.new_tensor([param in used for param in self.params])
        self.flat = passes._run(PACK, (*grads, flags), ranks)

    def unpack(self, used: set[Tensor], as_views: bool) -> None:
        assert self.flat is not None
        *means, flags = passes._run(UNPACK, self.flat, (*self.params, self.all_used))
        is_used = [True] * len(means) if used.issuperset(self.params) else flags.tolist()
        for param, mean, wanted in zip(self.params, means, is_used):
            if not wanted:
                continue
            if as_views and param.is_contiguous():
                param.grad = mean
            elif (grad := param.grad) is None or grad.is_sparse:
                param.grad = rushlight.empty_like(param).copy_(mean)
            else:
                grad.copy_(mean)


def _fill_buckets(params: Sequence[Tensor], limits: Sequence[float]) -> list[Bucket]:
    """Group parameters from the last, whose gradients come first. The last limit repeats."""
    full: list[list[Tensor]] = []
    filling: dict[object, tuple[list[Tensor], int]] = {}
    for param in reversed(params):
        members, size = filling.pop(kind := (param.dtype, param.device), ([], 0))
        members.append(param)
        size += param.numel() * param.element_size()
        if size >= limits[min(len(full), len(limits) - 1)]:
            full.append(members)
        else:
            filling[kind] = members, size
    return [Bucket(members) for members in (*full, *(rest for rest, _ in filling.values()))]


class Reducer:
    """Observes backward passes. Every rank sends the same buckets in the same order.

    In eager mode a bucket leaves as soon as it is full. Under `compile` they all leave after the
    pass, so that one native program runs the forward pass, the backward pass and the packing.
    """

    def __init__(
        self,
        params: Sequence[Tensor],
        group: ProcessGroup,
        limits: Sequence[float],
        as_views: bool,
        overlaps: bool,
    ) -> None:
        self.group = group
        self.channel: ProcessGroup | None = None
        self.as_views, self.overlaps = as_views, overlaps
        self.buckets = _fill_buckets(params, limits)
        self.bucket_of = {param: bucket for bucket in self.buckets for param in bucket.params}
        self.used: set[Tensor] = set()  # Those that got a gradient since the last average.
        self.ready: set[Tensor] = set()  # Those that got one in this pass.
        self.sent = 0
        self.passes_due, self.has_averaged = 0, False
        engine.observers.append(self)

    def close(self) -> None:
        engine.observers[:] = [each for each in engine.observers if each is not self]
        if self.channel is not None:
            self.channel._free()

    def connect(self) -> None:
        """Get a group of its own, as ranks send buckets at different points among other calls."""
        self.channel = self.channel or self.group._twin()

    def expect(self, averages: bool) -> None:
        """Note a forward pass, and whether its backward pass is to average."""
        self.connect()
        if self.ready and engine.running.current is None:
            self._reset()  # The last backward pass raised.
        if self.has_averaged or not averages:
            self.passes_due, self.has_averaged = 0, False
        self.passes_due += averages

    def _reset(self) -> None:
        self.ready.clear()
        self.sent = 0
        for bucket in self.buckets:
            bucket.reset()

    def accumulated(self, leaf: Tensor) -> None:
        if (bucket := self.bucket_of.get(leaf)) is None:
            return
        self.used.add(leaf)
        if not self.passes_due:
            return
        if leaf not in self.ready:
            self.ready.add(leaf)
            bucket.missing -= 1
        elif bucket.work is not None:
            raise RuntimeError(
                "Expected to mark a variable ready only once, but a parameter got a second "
                "gradient after its first was sent. Use checkpoints with use_reentrant=False, or "
                "pass static_graph=True."
            )
        if self.overlaps and local.session is None:
            self._send_full_buckets()

    def _send_full_buckets(self) -> None:
        # The last bucket has nothing to overlap with.
        while self.sent < len(self.buckets) - 1 and not self.buckets[self.sent].missing:
            self._send(self.buckets[self.sent : self.sent + 1])
        if self.sent and (work := self.buckets[self.sent - 1].work) is not None:
            work.is_completed()  # MPI moves data only while it is being called.

    def _send(self, buckets: Sequence[Bucket]) -> None:
        with rushlight.no_grad():
            for bucket in buckets:
                bucket.pack(self.used, self.group.size())
        for bucket in buckets:
            bucket.work = all_reduce(bucket.flat, group=self.channel, async_op=True)  # type: ignore[arg-type]
        self.sent += len(buckets)

    def finished(self, retain_graph: bool) -> None:
        if not self.ready:
            return
        try:
            self._send(self.buckets[self.sent :])
            with rushlight.no_grad():
                for bucket in self.buckets:
                    bucket.work.wait()  # type: ignore[union-attr]
                    bucket.unpack(self.used, self.as_views)
        finally:
            self._reset()
        self.used.clear()
        self.passes_due -= not retain_graph
        self.has_averaged = True

"""Data-parallel training in several processes."""

from __future__ import annotations

import contextlib
import itertools
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import rushlight
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight.nn.modules.module import Module
from rushlight.nn.parallel.data_parallel import gpu_index, on_gpu
from rushlight.nn.parameter import is_lazy

_MIB = 1 << 20
_BUCKET_MIB = (1, 25)  # The first is small, so that sending starts early.


def _check_trainable(params: list[Tensor]) -> None:
    if any(map(is_lazy, params)):
        raise RuntimeError(
            "Modules with uninitialized parameters can't be used with DistributedDataParallel: "
            "run a forward pass first"
        )
    if not any(param.requires_grad for param in params):
        raise RuntimeError(
            "DistributedDataParallel is not needed when a module doesn't have any parameter "
            "that requires a gradient"
        )


class DistributedDataParallel(Module):
    """Runs `module` on this rank's batch. `backward()` then averages the ranks' gradients.

    All ranks start from the first one's parameters, and take its buffers before each forward pass.
    A parameter that only some ranks used counts as zero on the rest, and one that none used keeps
    its `grad`, whatever `find_unused_parameters` says. `static_graph` sends nothing until the pass
    has ended, so that a parameter may get gradients from several re-entrant checkpoints.
    """

    def __init__(
        self,
        module: Module,
        device_ids: Any = None,
        output_device: Any = None,
        dim: int = 0,
        broadcast_buffers: bool | None = None,
        init_sync: bool = True,
        process_group: Any = None,
        bucket_cap_mb: float | None = None,
        find_unused_parameters: bool = False,
        check_reduction: bool = False,
        gradient_as_bucket_view: bool = False,
        static_graph: bool = False,
        *,
        skip_all_reduce_unused_params: bool = False,
        bucket_cap_mb_list: Sequence[float] | None = None,
        batched_grad_copy: bool = False,
        forward_sync_buffers: bool | None = None,
    ) -> None:
        super().__init__()
        self.module, self.dim = module, dim
        self.device_ids = self.output_device = None
        if device_ids or output_device is not None:
            if len(device_ids or ()) > 1 or not all(x.is_cuda for x in module.parameters()):
                raise ValueError(
                    f"DistributedDataParallel device_ids and output_device only work with a module "
                    f"on one GPU, but got {device_ids} and {output_device}"
                )
            self.output_device = gpu_index(output_device)
            self.device_ids = [gpu_index(x) for x in device_ids] if device_ids else None
        self.process_group = rushlight.distributed.groups.joined(process_group)
        self.find_unused_parameters, self.static_graph = find_unused_parameters, static_graph
        self.gradient_as_bucket_view = gradient_as_bucket_view
        shares_buffers = broadcast_buffers is None or broadcast_buffers
        self.broadcast_buffers = (
            shares_buffers if forward_sync_buffers is None else forward_sync_buffers
        )
        self.parameters_to_ignore = set(getattr(module, "_ddp_params_and_buffers_to_ignore", ()))
        self.require_backward_grad_sync = self.require_forward_param_sync = True
        limits = bucket_cap_mb_list or (_BUCKET_MIB if bucket_cap_mb is None else [bucket_cap_mb])
        self._bucket_bytes = [limit * _MIB for limit in limits]
        params = self._shared(module.named_parameters())
        _check_trainable(params)
        if init_sync:
            buffers = self._shared(module.named_buffers()) if shares_buffers else []
            self._check_ranks_agree(params + buffers)
            self._take_from_first_rank(params + buffers)
        self._watch_gradients()
        self.reducer.connect()  # A copy waits until it trains: one rank alone may make it.

    def _shared(self, named: Any) -> list[Tensor]:
        return [tensor for name, tensor in named if name not in self.parameters_to_ignore]

    def _check_ranks_agree(self, tensors: list[Tensor]) -> None:
        own = [f"{x.dtype}{list(x.shape)}{' with grad' * x.requires_grad}" for x in tensors]
        everyones: list[Any] = [None] * self.process_group.size()
        rushlight.distributed.all_gather_object(everyones, own, self.process_group)
        for rank, other in enumerate(everyones):
            for at, (first, theirs) in enumerate(itertools.zip_longest(everyones[0], other)):
                if first != theirs:
                    raise RuntimeError(
                        f"DDP expects same model across all ranks, but tensor {at} is {first} on "
                        f"rank 0 and {theirs} on rank {rank}"
                    )

    def _take_from_first_rank(self, tensors: list[Tensor]) -> None:
        if tensors and self.process_group.size() > 1:
            rushlight.distributed.collectives.broadcast_all(self.process_group, tensors, 0)

    def _watch_gradients(self) -> None:
        from rushlight.distributed._reducer import Reducer

        params = [x for x in self._shared(self.module.named_parameters()) if x.requires_grad]
        self.reducer = Reducer(
            params,
            self.process_group,
            self._bucket_bytes,
            self.gradient_as_bucket_view,
            # NCCL's calls share the stream with the pass, and must have one order on every rank.
            overlaps=not (self.static_graph or self.process_group._uses_nccl),
        )
        self._has_buffers = bool(self._shared(self.module.named_buffers()))
        weakref.finalize(self, self.reducer.close).atexit = False

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self._has_buffers and self.broadcast_buffers and self.require_forward_param_sync:
            self._take_from_first_rank(self._shared(self.module.named_buffers()))
        self.require_forward_param_sync = local.grad_enabled and self.require_backward_grad_sync
        if local.grad_enabled:
            self.reducer.expect(self.require_backward_grad_sync)
        if self.device_ids:
            inputs, kwargs = on_gpu((inputs, kwargs))
        return self.module(*inputs, **kwargs)

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """Keep the gradients of the forward passes in this block local, until a later pass."""
        before, self.require_backward_grad_sync = self.require_backward_grad_sync, False
        try:
            yield
        finally:
            self.require_backward_grad_sync = before

    def join(self, *args: Any, **kwargs: Any) -> Any:
        """Unsupported: every rank must take the same number of steps."""
        raise NotImplementedError(
            "DistributedDataParallel.join is unsupported: give every rank the same number of "
            "batches, as DistributedSampler does"
        )

    def register_comm_hook(self, state: Any, hook: Any) -> None:
        """Unsupported: gradients are always averaged in their own dtype."""
        raise NotImplementedError("DistributedDataParallel.register_comm_hook is unsupported")

    @staticmethod
    def _set_params_and_buffers_to_ignore_for_model(module: Module, names: Sequence[str]) -> None:
        module._ddp_params_and_buffers_to_ignore = names

    def __getstate__(self) -> dict[str, Any]:
        if self.process_group is not rushlight.distributed.group.WORLD:
            raise RuntimeError("DDP can be pickled or copied only with the default process group")
        return self.__dict__ | {"process_group": None, "reducer": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.process_group = rushlight.distributed.groups.joined(None)
        self._watch_gradients()

"""An optimizer whose state is divided among the ranks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rushlight._core.history import count_write
from rushlight._core.tensor import Tensor
from rushlight.distributed.collectives import broadcast_all
from rushlight.distributed.groups import joined
from rushlight.distributed.objects import gather_object
from rushlight.optim.optimizer import Optimizer, ParamsT, StateDict

__all__ = ["ZeroRedundancyOptimizer"]


def _options(group: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in group.items() if name not in ("params", "param_names")}


class ZeroRedundancyOptimizer(Optimizer):
    """Each rank updates a share of the parameters with `optimizer_class`, and broadcasts it.

    A rank holds the state of its share alone. Gradients must be equal on all ranks, as they are
    under `DistributedDataParallel`. `parameters_as_bucket_view` changes nothing: a share always
    travels as one message.
    """

    def __init__(
        self,
        params: ParamsT,
        optimizer_class: Callable[..., Optimizer],
        process_group: Any = None,
        parameters_as_bucket_view: bool = False,
        overlap_with_ddp: bool = False,
        **defaults: Any,
    ) -> None:
        if overlap_with_ddp:
            raise NotImplementedError("overlap_with_ddp is unsupported")
        self.process_group = group = joined(process_group)
        self.rank, self.world_size = group.rank(), group.size()
        self._shares: list[list[Tensor]] = [[] for _ in range(self.world_size)]
        self._loads = [0] * self.world_size
        self._consolidated: dict[int, Any] | None = None
        self._make_local = lambda group: optimizer_class([group], **defaults)
        super().__init__(params, dict(defaults))
        self.defaults = self.optim.defaults

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Add a group. Its parameters go, largest first, to the rank that has fewest elements."""
        super().add_param_group(param_group)
        for param in sorted(param_group["params"], key=Tensor.numel, reverse=True):
            owner = self._loads.index(min(self._loads))
            self._shares[owner].append(param)
            self._loads[owner] += param.numel()
        share = set(self._shares[self.rank])
        own = _options(param_group) | {"params": [p for p in param_group["params"] if p in share]}
        if len(self.param_groups) == 1:
            self.optim: Optimizer = self._make_local(own)
        else:
            self.optim.add_param_group(own)
        param_group.update(_options(self.optim.param_groups[-1]))

    def step(self, closure: Callable[[], Any] | None = None, **kwargs: Any) -> Any:
        """Update this rank's share, and exchange shares with the other ranks."""
        groups = list(zip(self.param_groups, self.optim.param_groups))
        for whole, own in groups:
            own.update(_options(whole))
        loss = self.optim.step(**kwargs) if closure is None else self.optim.step(closure, **kwargs)
        for whole, own in groups:
            whole.update(_options(own))
        shares = enumerate(self._shares)
        for work in [broadcast_all(self.process_group, x, owner, True) for owner, x in shares]:
            work.wait()
            for param in work.result():
                count_write(param)
        self._consolidated = None
        return loss

    def _numbered(self) -> dict[int, Tensor]:
        return dict(enumerate(param for group in self.param_groups for param in group["params"]))

    def consolidate_state_dict(self, to: int = 0) -> None:
        """Gather the state on one rank, for `state_dict`. Every rank must call this."""
        state = self.optim.state
        own = {at: state[param] for at, param in self._numbered().items() if param in state}
        parts: list[Any] = [None] * self.world_size if to == self.rank else []
        gather_object(own, parts, group=self.process_group, group_dst=to)
        merged = {at: value for part in parts for at, value in part.items()}
        self._consolidated = dict(sorted(merged.items())) if parts else None

    def state_dict(self) -> StateDict:
        """Return what an optimizer of all the parameters would, on the rank that gathered it."""
        if self._consolidated is None:
            raise RuntimeError(
                f"Optimizer state has not been consolidated on this rank since the last step: "
                f"call consolidate_state_dict(to={self.rank}) on every rank first"
            )
        return super().state_dict() | {"state": self._consolidated}

    def load_state_dict(self, state_dict: StateDict) -> None:
        """Take this rank's share of a whole state, which any number of ranks may have saved."""
        super().load_state_dict(state_dict | {"state": {}})
        saved = [at for group in state_dict["param_groups"] for at in group["params"]]
        number_of = dict(zip(self._numbered().values(), saved))
        groups = [
            _options(whole) | {"params": [number_of[param] for param in own["params"]]}
            for whole, own in zip(self.param_groups, self.optim.param_groups)
        ]
        share = {number_of[param] for param in self._shares[self.rank]}
        state = {at: value for at, value in state_dict["state"].items() if at in share}
        self.optim.load_state_dict({"state": state, "param_groups": groups})
        self._consolidated = None

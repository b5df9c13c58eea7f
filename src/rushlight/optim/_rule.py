"""The base of the built-in optimizers, which make one operator call for each parameter group."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import rushlight
from rushlight._api.sparse import SparseTensor
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight.optim.optimizer import Optimizer, ParamsT, _get_scalar_dtype, counter_device

Group = dict[str, Any]
Rate = float | Tensor

_NOT_NEGATIVE = {
    "lr": "learning rate",
    "eps": "epsilon value",
    **{
        name: f"{name} value"
        for name in (
            "weight_decay", "momentum", "momentum_decay", "alpha", "lr_decay", "rho",
            "initial_accumulator_value",
        )
    },
}  # fmt: skip


def check_options(options: dict[str, Any]) -> None:
    """Refuse values outside the range that an option of that name has in every optimizer."""
    if isinstance(options["lr"], Tensor) and options["lr"].numel() != 1:
        raise ValueError("Tensor lr must be 1-element")
    for name, description in _NOT_NEGATIVE.items():
        values = options.get(name)
        for value in values if isinstance(values, (tuple, list)) else (values,):
            if value is not None and not value >= 0:
                raise ValueError(f"Invalid {description}: {value}")
    for at, beta in enumerate(options.get("betas", ())):
        if not 0 <= beta < 1:
            raise ValueError(f"Invalid beta parameter at index {at}: {beta}")
    if options.get("fused") and options.get("foreach"):
        raise RuntimeError("`fused` and `foreach` cannot be `True` together.")


def refuse_scaling(grad_scale: Any, found_inf: Any) -> None:
    if grad_scale is not None or found_inf is not None:
        raise NotImplementedError(
            "grad_scale and found_inf are unsupported: unscale before the step"
        )


def counter(value: Any, param: Tensor) -> Tensor:
    """Return a 0-dim tensor for a parameter's step count or a similar running number."""
    return rushlight.full((), float(value), dtype=_get_scalar_dtype(), device=counter_device(param))


def filled_like(param: Tensor, value: Any) -> Tensor:
    """Return state that starts at `value`, in both parts of a complex parameter."""
    value = float(value)
    return rushlight.full_like(param, complex(value, value) if param.is_complex() else value)


class RuleOptimizer(Optimizer):
    """An optimizer whose update is an operator.

    There is one implementation, so `foreach`, `fused` and `capturable` do not change the result.
    """

    def __init__(self, params: ParamsT, **defaults: Any) -> None:
        check_options(defaults)
        super().__init__(params, defaults)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Accept the state of older releases, which had fewer options and counted in numbers."""
        super().__setstate__(state)
        for group in self.param_groups:
            for name, default in self.defaults.items():
                group.setdefault(name, default)
        for param, entries in self.state.items():
            for name in ("step", "mu_product", "eta", "mu") if isinstance(entries, dict) else ():
                if isinstance(entries.get(name), (int, float)):
                    entries[name] = counter(entries[name], param)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update the parameters that have a gradient. Return the loss of `closure`, if given."""
        enabled, loss = local.grad_enabled, None
        try:
            if closure is not None:
                local.grad_enabled = True
                loss = closure()
            local.grad_enabled = self.defaults.get("differentiable", False)
            for group in self.param_groups:
                params = group["params"]
                grads = [grad for param in params if (grad := param.grad) is not None]
                if len(grads) != len(params):
                    params = [param for param in params if param.grad is not None]
                if SparseTensor in map(type, grads):
                    params, grads = self._take_sparse_steps(group, params, grads)
                if params:
                    self._update(group, params, grads)
        finally:
            local.grad_enabled = enabled
        return loss

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        raise NotImplementedError

    def _state_of_rows(self, group: Group) -> Sequence[str] | None:
        """Return the names of the state, if a step may leave out rows that have no gradient."""
        return None

    def _take_sparse_steps(
        self, group: Group, params: list[Tensor], grads: list[Tensor]
    ) -> tuple[list[Tensor], list[Tensor]]:
        """Update the parameters whose gradients are sparse, and return the rest with theirs."""
        if (names := self._state_of_rows(group)) is None:
            return params, [grad.to_dense() for grad in grads]
        for param, grad in zip(params, grads):
            if grad.is_sparse:
                self._update_rows(group, param, grad.coalesce(), names)
        dense = [at for at, grad in enumerate(grads) if not grad.is_sparse]
        return [params[at] for at in dense], [grads[at] for at in dense]

    def _update_rows(self, group: Group, param: Tensor, grad: Any, names: Sequence[str]) -> None:
        """Run the rule on a stand-in that has only the rows of a sparse gradient."""
        places = grad.indices().unbind()
        columns = self._columns(group, [param], *names) if names else []
        whole = {name: column[0] for name, column in zip(names, columns)}
        part = {name: x if name == "step" else x[places] for name, x in whole.items()}
        self.state[rows := param[places]] = part
        try:
            self._update(group | {"stored_rows": True}, [rows], [grad.values()])
        finally:
            del self.state[rows]
        param.index_put_(places, rows)
        for name in whole.keys() - {"step"}:
            whole[name].index_put_(places, part[name])

    def _initial(self, name: str, param: Tensor, group: Group) -> Tensor:
        """Return the first value of one of a parameter's state tensors."""
        return counter(0, param) if name == "step" else rushlight.zeros_like(param)

    def _columns(self, group: Group, params: list[Tensor], *names: Any) -> list[Sequence[Tensor]]:
        """Return the parameters' state of each name, made on first use. A false name has none."""
        state = self.state
        states = [state[param] for param in params]
        try:
            return [[each[name] for each in states] if name else () for name in names]
        except KeyError:
            pass
        for param, each in zip(params, states):
            for name in sorted(filter(None, names), key=lambda name: name != "step"):
                if name not in each:
                    each[name] = self._initial(name, param, group)
        return self._columns(group, params, *names)

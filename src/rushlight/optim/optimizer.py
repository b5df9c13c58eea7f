"""`Optimizer`: parameter groups, state and hooks."""

from __future__ import annotations

import copy
import functools
import warnings
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from rushlight._core import dtypes
from rushlight._core.node import RemovableHandle
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight._ops.optim.gradients import clear_gradients
from rushlight.nn.modules._hooks import Hook, Hooks, register
from rushlight.utils._foreach_utils import _group_tensors_by_device_and_dtype

__all__ = ["Optimizer", "register_optimizer_step_post_hook", "register_optimizer_step_pre_hook"]

ParamsT: TypeAlias = Iterable[Tensor] | Iterable[dict[str, Any]] | Iterable[tuple[str, Tensor]]
StateDict: TypeAlias = dict[str, Any]

_global_optimizer_pre_hooks: Hooks = OrderedDict()
_global_optimizer_post_hooks: Hooks = OrderedDict()
_HOOKS = [
    f"_optimizer_{event}_{when}_hooks"
    for event in ("step", "state_dict", "load_state_dict")
    for when in ("pre", "post")
]


class _RequiredParameter:
    """The default of an option that every parameter group must give."""

    def __repr__(self) -> str:
        return "<required parameter>"


required = _RequiredParameter()


def register_optimizer_step_pre_hook(hook: Hook) -> RemovableHandle:
    """Register a step pre-hook for every optimizer."""
    return register(_global_optimizer_pre_hooks, hook)


def register_optimizer_step_post_hook(hook: Hook) -> RemovableHandle:
    """Register a step post-hook for every optimizer."""
    return register(_global_optimizer_post_hooks, hook)


def _get_value(x: Any) -> Any:
    return x.item() if isinstance(x, Tensor) else x


def _default_to_fused_or_foreach(
    params: list[Tensor], differentiable: bool, use_fused: bool = False
) -> tuple[bool, bool]:
    """Return what PyTorch chooses on a CPU for a library's optimizer: neither."""
    return False, False


def _get_capturable_supported_devices(supports_xla: bool = True) -> list[str]:
    return []


def _get_scalar_dtype(is_fused: bool | None = None) -> dtypes.DType:
    """Return the dtype of step counts."""
    is_wide = dtypes.defaults.floating is dtypes.float64 and not is_fused
    return dtypes.float64 if is_wide else dtypes.float32


def _use_grad_for_differentiable(step: Callable[..., Any]) -> Callable[..., Any]:
    """Run a `step` method with grad mode off, unless its optimizer is differentiable."""

    @functools.wraps(step)
    def wrapper(self: Optimizer, *args: Any, **kwargs: Any) -> Any:
        enabled, local.grad_enabled = local.grad_enabled, self.defaults.get("differentiable", False)
        try:
            return step(self, *args, **kwargs)
        finally:
            local.grad_enabled = enabled

    return wrapper


class Optimizer:
    """The base of all optimizers. Subclasses define `step`.

    `params` holds tensors, pairs of a name and a tensor, or dictionaries that each describe a
    group: its "params", and the options in which it differs from `defaults`.
    """

    _optimizer_step_pre_hooks: Hooks
    _optimizer_step_post_hooks: Hooks
    _optimizer_state_dict_pre_hooks: Hooks
    _optimizer_state_dict_post_hooks: Hooks
    _optimizer_load_state_dict_pre_hooks: Hooks
    _optimizer_load_state_dict_post_hooks: Hooks
    _in_step = False

    def __init__(self, params: ParamsT, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError(
                "params argument given to the optimizer should be an iterable of Tensors or "
                "dicts, but got a Tensor"
            )
        self.defaults = defaults
        self.state: defaultdict[Any, Any] = defaultdict(dict)
        self.param_groups: list[dict[str, Any]] = []
        self._prepare_hooks()
        groups: list[Any] = list(params)
        if not groups:
            raise ValueError("optimizer got an empty parameter list")
        for group in groups if isinstance(groups[0], dict) else [{"params": groups}]:
            self.add_param_group(group)

    def _prepare_hooks(self) -> None:
        for name in _HOOKS:
            self.__dict__.setdefault(name, OrderedDict())
        self._patch_step_function()

    def _patch_step_function(self) -> None:
        cls: Any = type(self)
        if not getattr(cls.step, "hooked", False):
            cls.step = self.profile_hook_step(cls.step)

    @staticmethod
    def profile_hook_step(func: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap a `step` method so that it runs the step hooks."""

        @functools.wraps(func)
        def step(self: Any, *args: Any, **kwargs: Any) -> Any:
            self._opt_called = True
            if (
                self._optimizer_step_pre_hooks
                or self._optimizer_step_post_hooks
                or _global_optimizer_pre_hooks
                or _global_optimizer_post_hooks
            ) and not self._in_step:  # A subclass's `step` may call its base's.
                return self._step_with_hooks(func, (self, *args), kwargs)
            return func(self, *args, **kwargs)

        step.hooked = True  # type: ignore[attr-defined]
        return step

    def _step_with_hooks(self, step: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        for hook in (
            *_global_optimizer_pre_hooks.values(),
            *self._optimizer_step_pre_hooks.values(),
        ):
            if (pair := hook(self, args, kwargs)) is not None:
                if not isinstance(pair, tuple) or len(pair) != 2:
                    raise RuntimeError(
                        f"a step pre-hook must return None or a tuple of (new_args, new_kwargs), "
                        f"but got {pair!r}"
                    )
                args, kwargs = pair
        self._in_step = True
        try:
            result = step(*args, **kwargs)
        finally:
            self._in_step = False
        for hook in (
            *self._optimizer_step_post_hooks.values(),
            *_global_optimizer_post_hooks.values(),
        ):
            hook(self, args, kwargs)
        return result

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update the parameters. `closure` recomputes the gradients, and its loss is returned."""
        raise NotImplementedError(f"{type(self).__name__} does not define step()")

    _group_tensors_by_device_and_dtype = staticmethod(_group_tensors_by_device_and_dtype)

    def _accelerator_graph_capture_health_check(self) -> None:
        """Subclasses call this to refuse a step inside a CUDA graph. There never is one."""

    _cuda_graph_capture_health_check = _accelerator_graph_capture_health_check

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop the parameters' gradients, or fill them with zeros."""
        for group in self.param_groups:
            clear_gradients(group["params"], set_to_none)

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Add a group of parameters. The options that it leaves out take their defaults."""
        if not isinstance(param_group, dict):
            raise TypeError(f"param_group must be a dict, but got {type(param_group)}")
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError("optimizer parameters need to be organized in ordered collections")
        given = [given] if isinstance(given, Tensor) else list(given)
        names = [entry[0] for entry in given if isinstance(entry, tuple)]
        if names and len(names) != len(given):
            raise ValueError("all optimizer params should be with/without names")
        param_group["params"] = [entry[1] for entry in given] if names else given
        if names:
            param_group["param_names"] = names
        self._check_group(param_group)
        for name, default in self.defaults.items():
            if param_group.setdefault(name, default) is required:
                raise ValueError(
                    f"parameter group didn't specify a value of required optimization "
                    f"parameter {name}"
                )
        self.param_groups.append(param_group)

    def _check_group(self, group: dict[str, Any]) -> None:
        params, others = group["params"], self.param_groups
        for param in params:
            if not isinstance(param, Tensor):
                kind = type(param).__name__
                raise TypeError(
                    f"optimizer can only optimize Tensors, but one of the params is {kind}"
                )
            if not (self.defaults.get("differentiable") or param.is_leaf or param.retains_grad):
                raise ValueError("can't optimize a non-leaf Tensor")
        if params and others and others[0]["params"]:
            if ("param_names" in group) != ("param_names" in others[0]):
                raise ValueError("all optimizer param groups should be with/without names")
        distinct = set(params)
        if len(distinct) != len(params):
            warnings.warn(
                "optimizer contains a parameter group with duplicate parameters", stacklevel=3
            )
        if any(not distinct.isdisjoint(other["params"]) for other in others):
            raise ValueError("some parameters appear in more than one parameter group")

    # Hooks.

    def register_step_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(optimizer, args, kwargs)` before each step. It may return such a pair."""
        return register(self._optimizer_step_pre_hooks, hook)

    def register_step_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(optimizer, args, kwargs)` after each step."""
        return register(self._optimizer_step_post_hooks, hook)

    def register_state_dict_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer)` before `state_dict`."""
        return register(self._optimizer_state_dict_pre_hooks, hook, prepend=prepend)

    def register_state_dict_post_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer, state_dict)` after `state_dict`. It may return another."""
        return register(self._optimizer_state_dict_post_hooks, hook, prepend=prepend)

    def register_load_state_dict_pre_hook(
        self, hook: Hook, prepend: bool = False
    ) -> RemovableHandle:
        """Call `hook(optimizer, state_dict)` before loading. It may return another."""
        return register(self._optimizer_load_state_dict_pre_hooks, hook, prepend=prepend)

    def register_load_state_dict_post_hook(
        self, hook: Hook, prepend: bool = False
    ) -> RemovableHandle:
        """Call `hook(optimizer)` after loading."""
        return register(self._optimizer_load_state_dict_post_hooks, hook, prepend=prepend)

    # Saving and loading.

    def _through(self, hooks: Hooks, state_dict: StateDict) -> StateDict:
        for hook in hooks.values():
            if (replaced := hook(self, state_dict)) is not None:
                state_dict = replaced
        return state_dict

    def state_dict(self) -> StateDict:
        """Return the state and the groups, with numbers in place of the parameters."""
        for hook in self._optimizer_state_dict_pre_hooks.values():
            hook(self)
        numbers: dict[int, int] = {}
        for at, param in enumerate(p for group in self.param_groups for p in group["params"]):
            numbers.setdefault(id(param), at)
        groups = []
        for group in self.param_groups:
            options = {name: value for name, value in group.items() if name != "params"}
            groups.append(options | {"params": [numbers[id(p)] for p in group["params"]]})
        state = {
            numbers[id(key)] if isinstance(key, Tensor) else key: value
            for key, value in self.state.items()
        }
        saved = {"state": state, "param_groups": groups}
        return self._through(self._optimizer_state_dict_post_hooks, saved)

    def load_state_dict(self, state_dict: StateDict) -> None:
        """Take a copy of what `state_dict` returned, in the parameters' dtypes and devices."""
        saved = self._through(self._optimizer_load_state_dict_pre_hooks, dict(state_dict))
        groups = copy.deepcopy(saved["param_groups"])
        if len(groups) != len(self.param_groups):
            raise ValueError(
                f"loaded state dict has a different number of parameter groups: "
                f"{len(groups)}, not {len(self.param_groups)}"
            )
        params: dict[int, Tensor] = {}
        for group, own in zip(groups, self.param_groups):
            if len(group["params"]) != len(own["params"]):
                raise ValueError(
                    f"loaded state dict contains a parameter group that doesn't match the size "
                    f"of optimizer's group: {len(group['params'])}, not {len(own['params'])}"
                )
            params.update(zip(group["params"], own["params"]))
            group["params"] = own["params"]
            if "param_names" in own:
                group.setdefault("param_names", own["param_names"])
        state: defaultdict[Any, Any] = defaultdict(dict)
        for key, value in saved["state"].items():
            if key in params:
                state[params[key]] = _copied_for(params[key], value)
            else:
                state[key] = copy.deepcopy(value)
        self.__setstate__({"state": state, "param_groups": groups})
        for hook in self._optimizer_load_state_dict_post_hooks.values():
            hook(self)

    def __getstate__(self) -> dict[str, Any]:
        return {"defaults": self.defaults, "state": self.state, "param_groups": self.param_groups}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._prepare_hooks()

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} ("]
        for at, group in enumerate(self.param_groups):
            lines += [""] * bool(at) + [f"Parameter Group {at}"]
            lines += [f"    {name}: {group[name]}" for name in sorted(group) if name != "params"]
        return "\n".join([*lines, ")"])


def counter_device(param: Tensor) -> Any:
    """Return where a parameter's counters live. A GPU would have to wait for one on the CPU."""
    return param.device if param.device.type == "cuda" else "cpu"


def _copied_for(param: Tensor, value: Any, key: Any = None) -> Any:
    """Return a copy of a parameter's state. Counters keep their dtype, or they would saturate."""
    if isinstance(value, Tensor):
        is_counter = key == "step" or (key in ("mu", "eta", "mu_product") and not value.ndim)
        if is_counter:
            return value.detach().to(counter_device(param), copy=True)
        if not (param.is_floating_point() and value.is_floating_point()):
            return value.detach().to(param.device if param.is_cuda else None, copy=True)
        return value.detach().to(param.device, param.dtype, copy=True)
    if isinstance(value, dict):
        return {name: _copied_for(param, item, name) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_copied_for(param, item) for item in value)
    return copy.deepcopy(value)

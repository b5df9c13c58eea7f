"""Turns code with state into the pure functions that transforms work on."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import rushlight
from rushlight._core.overloads import aten
from rushlight._core.pytree import tree_flatten, tree_map
from rushlight._core.tensor import Tensor
from rushlight._core.wrapped import Wrapped
from rushlight._transforms.functional import Functionalize

_ABSENT = object()


def _find_slots(module: Any, prefix: str, slots: dict[str, tuple[Any, str]]) -> None:
    """Note the dictionary and the key of every parameter and buffer, by its full name."""
    for holder in filter(None, (module._parameters, module._buffers)):
        for key, value in holder.items():
            if value is not None:
                slots[prefix + key] = holder, key
    for name, child in module._modules.items():
        if child is not None and (child._parameters or child._modules or child._buffers):
            _find_slots(child, f"{prefix}{name}.", slots)


def _slot(module: Any, name: str) -> tuple[dict[str, Any], str]:
    path, _, key = name.rpartition(".")
    owner = module.get_submodule(path)
    holders = (owner._parameters, owner._buffers)
    return next((holder for holder in holders if key in holder), vars(owner)), key


def _merged(dictionaries: Any) -> Any:
    if type(dictionaries) is dict or isinstance(dictionaries, Mapping):
        return dictionaries
    if not isinstance(dictionaries, Sequence) or not all(
        isinstance(x, Mapping) for x in dictionaries
    ):
        raise ValueError("Expected parameter_and_buffer_dicts to be a dict, or a sequence of them")
    merged = {name: value for each in dictionaries for name, value in each.items()}
    if len(merged) != sum(map(len, dictionaries)):
        repeated = [name for name in merged if sum(name in each for each in dictionaries) > 1]
        raise ValueError(f"{repeated} appeared in multiple dictionaries")
    return merged


def _with_ties(given: Mapping[str, Any], slots: dict[str, Any]) -> Mapping[str, Any]:
    """Give the value for one name of a shared tensor to all its names."""
    if len({id(holder[key]) for holder, key in slots.values()}) == len(slots):
        return given
    shared = {name: id(holder[key]) for name, (holder, key) in slots.items()}
    chosen: dict[int, Any] = {}
    for name in given.keys() & shared.keys():
        if chosen.setdefault(shared[name], given[name]) is not given[name]:
            tied = [other for other in shared if shared[other] == shared[name]]
            raise ValueError(
                f"functional_call got multiple values for keys {tied}, which are tied. Consider "
                f"using tie_weights=False"
            )
    return {name: chosen[tie] for name, tie in shared.items() if tie in chosen} | dict(given)


def functional_call(
    module: Any,
    parameter_and_buffer_dicts: Any,
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Call `module` with the given tensors in the place of its parameters and buffers.

    With `tie_weights`, tensors that the module shares stay shared. With `strict`, the names must
    be exactly the module's.
    """
    given = _merged(parameter_and_buffer_dicts)
    slots: dict[str, tuple[Any, str]] = {}
    _find_slots(module, "", slots)
    values = _with_ties(given, slots) if tie_weights else given
    if strict and values.keys() != slots.keys():
        raise RuntimeError(
            f"functional_call of {type(module).__name__}: Unexpected key(s): "
            f"{sorted(values.keys() - slots.keys())}. Missing key(s): "
            f"{sorted(slots.keys() - values.keys())}."
        )
    swapped = []
    try:
        for name, value in values.items():
            if value is not None and not isinstance(value, Tensor):
                raise TypeError(f"the value for {name!r} is not an instance of torch.Tensor")
            holder, key = slots.get(name) or _slot(module, name)
            swapped.append((name, holder, key, holder.get(key, _ABSENT)))
            holder[key] = value
        args = () if args is None else args if isinstance(args, tuple) else (args,)
        return module(*args, **(kwargs or {}))
    finally:
        for name, holder, key, original in reversed(swapped):
            # A buffer that the module assigned anew goes back to the caller.
            if name in given and type(given) is dict and holder.get(key) is not given[name]:
                given[name] = holder.get(key)
            if original is _ABSENT:
                holder.pop(key, None)
            else:
                holder[key] = original


def stack_module_state(models: Sequence[Any]) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Return the parameters and the buffers of like modules, stacked as new leaves for `vmap`."""
    if not models:
        raise RuntimeError("stack_module_state: Expected at least one model, got 0.")
    if len({(type(model), model.training) for model in models}) > 1:
        raise RuntimeError(
            "stack_module_state: Expected all models to have the same class and the same "
            "training/eval mode."
        )

    def stacked(states: list[dict[str, Tensor]]) -> dict[str, Tensor]:
        result = {}
        for name in states[0]:
            tensors = [state[name] for state in states]
            if len({tensor.requires_grad for tensor in tensors}) > 1:
                raise RuntimeError(f"Expected {name} of each model to have the same requires_grad")
            result[name] = aten.stack(tensors).detach().requires_grad_(tensors[0].requires_grad)
        return result

    parameters = stacked([dict(model.named_parameters()) for model in models])
    return parameters, stacked([dict(model.named_buffers()) for model in models])


def replace_all_batch_norm_modules_(root: Any) -> Any:
    """Make every batch norm in `root` keep no running statistics, which vmap cannot update."""
    for module in root.modules():
        if isinstance(module, rushlight.nn.modules.batchnorm._BatchNorm):
            module.running_mean = module.running_var = module.num_batches_tracked = None
            module.track_running_stats = False
    return root


def functionalize(func: Callable[..., Any], *, remove: str = "mutations") -> Callable[..., Any]:
    """Return `func` with its writes replaced by pure calls. Changed inputs are copied back last."""
    if remove != "mutations":
        error = NotImplementedError if remove == "mutations_and_views" else RuntimeError
        raise error(f"functionalize supports only remove='mutations', got {remove!r}")

    def run(layer: Functionalize, given: Any, tensors: dict[int, Tensor]) -> Any:
        wrappers = {key: layer.wrap(tensor) for key, tensor in tensors.items()}
        args, kwargs = tree_map(lambda value: wrappers.get(id(value), value), given)
        return tree_map(layer.unwrap, (func(*args, **kwargs), list(wrappers.values())))

    @functools.wraps(func, updated=())
    def pure(*args: Any, **kwargs: Any) -> Any:
        tensors = {id(x): x for x in tree_flatten((args, kwargs))[0] if isinstance(x, Tensor)}
        layer = Functionalize.on_top()
        result, values = layer.run(run, layer, (args, kwargs), tensors)
        for tensor, value in zip(tensors.values(), values):
            if value is not tensor:
                tensor.copy_(value)
        return result

    return pure


def debug_unwrap(tensor: Tensor, *, recurse: bool = True) -> Tensor:
    """Return what a transform's wrapper holds, for looking at only."""
    tensor._settle("debug_unwrap()")
    if type(tensor._array) is not Wrapped:
        return tensor
    return debug_unwrap(tensor._array.inner) if recurse else tensor._array.inner

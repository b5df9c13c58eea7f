"""Zeroing parts of a parameter with a mask.

A pruned `<name>` is computed before each call as `<name>_orig * <name>_mask`. An `amount` is a
number of entries if it is an integer, and otherwise a fraction of those that are still unpruned.
"""

from __future__ import annotations

import abc
import numbers
from collections.abc import Iterable, Iterator
from typing import Any

import rushlight
from rushlight._core.tensor import Tensor
from rushlight.nn.utils._derived import find_hook, remove_hook


class BasePruningMethod(abc.ABC):
    """A way to choose a mask, and the hook that applies it. Subclasses define `compute_mask`.

    `PRUNING_TYPE` says what it sees of a tensor that is already pruned: the remaining entries
    ("unstructured"), the remaining slices along `dim` ("structured"), or everything ("global").
    """

    PRUNING_TYPE: str
    _tensor_name: str

    def __call__(self, module: Any, inputs: Any) -> None:
        setattr(module, self._tensor_name, self.apply_mask(module))

    @abc.abstractmethod
    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """Return `default_mask` with more zeros, given the importance scores `t`."""

    def apply_mask(self, module: Any) -> Tensor:
        """Return the pruned tensor."""
        original, mask = (getattr(module, self._tensor_name + end) for end in ("_orig", "_mask"))
        return mask.to(original.dtype) * original

    @classmethod
    def apply(
        cls,
        module: Any,
        name: str,
        *args: Any,
        importance_scores: Tensor | None = None,
        **kwargs: Any,
    ) -> BasePruningMethod:
        """Prune a module's parameter with `cls(*args, **kwargs)`, on top of any earlier pruning."""
        method: BasePruningMethod = cls(*args, **kwargs)
        method._tensor_name, tensor = name, getattr(module, name)
        earlier = find_hook(module, BasePruningMethod, name)
        if earlier:
            before = earlier[1]
            method = PruningContainer(
                *(before if isinstance(before, PruningContainer) else [before]), method
            )
        default = getattr(module, f"{name}_mask") if earlier else rushlight.ones_like(tensor)
        mask = method.compute_mask(_scores(tensor, importance_scores), default.clone())
        if earlier:
            del module._forward_pre_hooks[earlier[0]]
        else:
            module.register_parameter(f"{name}_orig", tensor)
            delattr(module, name)
        module.register_buffer(f"{name}_mask", mask)
        method(module, None)
        module.register_forward_pre_hook(method)
        return method

    def prune(
        self, t: Tensor, default_mask: Tensor | None = None, importance_scores: Tensor | None = None
    ) -> Tensor:
        """Return a pruned copy of a tensor."""
        mask = rushlight.ones_like(t) if default_mask is None else default_mask
        return t * self.compute_mask(_scores(t, importance_scores), mask)

    def remove(self, module: Any) -> None:
        """Make the pruned tensor an ordinary parameter, with zeros in it."""
        name = self._tensor_name
        original = getattr(module, f"{name}_orig")
        original.data = self.apply_mask(module)
        for suffix in ("_orig", "_mask"):
            delattr(module, name + suffix)
        setattr(module, name, original)


def _scores(tensor: Tensor, given: Tensor | None) -> Tensor:
    if given is not None and given.shape != tensor.shape:
        raise AssertionError(
            f"importance_scores should have the shape {tensor.shape}, got {given.shape}"
        )
    return (tensor if given is None else given).detach()


class PruningContainer(BasePruningMethod):
    """The methods that have pruned one tensor, in order."""

    def __init__(self, *args: BasePruningMethod) -> None:
        self._pruning_methods: tuple[BasePruningMethod, ...] = ()
        for method in args:
            self.add_pruning_method(method)

    def add_pruning_method(self, method: BasePruningMethod) -> None:
        """Add a method, which must be for the same tensor."""
        if not isinstance(method, BasePruningMethod):
            raise TypeError(f"{type(method)} is not a BasePruningMethod subclass")
        if vars(self).setdefault("_tensor_name", method._tensor_name) != method._tensor_name:
            raise ValueError(
                f"expected a method for '{self._tensor_name}', got '{method._tensor_name}'"
            )
        self._pruning_methods += (method,)

    def __len__(self) -> int:
        return len(self._pruning_methods)

    def __iter__(self) -> Iterator[BasePruningMethod]:
        return iter(self._pruning_methods)

    def __getitem__(self, idx: int) -> BasePruningMethod:
        return self._pruning_methods[idx]

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        method: Any = self._pruning_methods[-1]
        mask = default_mask.to(t.dtype, copy=True)
        if method.PRUNING_TYPE == "unstructured":
            remaining = mask == 1
        elif method.PRUNING_TYPE == "structured":
            remaining = (*[slice(None)] * (method.dim % t.ndim), _slices(mask, method.dim).any(1))
        elif method.PRUNING_TYPE == "global":
            remaining = ...
        else:
            raise ValueError(f"Unrecognized PRUNING_TYPE {method.PRUNING_TYPE}")
        mask[remaining] = method.compute_mask(t[remaining], mask[remaining]).to(mask.dtype)
        return mask


class Identity(BasePruningMethod):
    """Prunes nothing, but installs a mask."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask


class CustomFromMask(BasePruningMethod):
    """Prunes where a given mask is zero."""

    PRUNING_TYPE = "global"

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if self.mask.shape != default_mask.shape:
            raise AssertionError(
                f"expected a mask of shape {default_mask.shape}, got {self.mask.shape}"
            )
        return default_mask * self.mask.to(default_mask.dtype)


class _ByAmount(BasePruningMethod):
    PRUNING_TYPE = "unstructured"

    def __init__(self, amount: float) -> None:
        if not isinstance(amount, numbers.Real):
            raise TypeError(f"Invalid type for amount: {amount}. Must be int or float.")
        if amount < 0 or (amount > 1 and not isinstance(amount, numbers.Integral)):
            raise ValueError(
                f"amount={amount} should be a float in [0, 1] or a non-negative integer"
            )
        self.amount: Any = amount

    def _count(self, size: int) -> int:
        is_count = isinstance(self.amount, numbers.Integral)
        count = int(self.amount) if is_count else round(self.amount * size)
        if count > size:
            raise ValueError(
                f"amount={count} should be smaller than the number of parameters to prune={size}"
            )
        return count

    def _without_lowest(self, scores: Tensor) -> Tensor:
        """Return a mask that is false for the lowest scores."""
        kept = rushlight.ones(scores.numel(), dtype=rushlight.bool, device=scores.device)
        kept[scores.flatten().topk(self._count(scores.numel()), largest=False).indices] = False
        return kept.view(scores.shape)


class L1Unstructured(_ByAmount):
    """Prunes the entries of least magnitude."""

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask * self._without_lowest(t.abs())


class RandomUnstructured(_ByAmount):
    """Prunes random entries."""

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        draw = rushlight.rand_like if self._count(t.numel()) else rushlight.zeros_like
        return default_mask * self._without_lowest(-draw(t))


def _slices(t: Tensor, dim: int) -> Tensor:
    """Return a matrix with a row for each slice along `dim`."""
    if t.ndim < 2:
        raise ValueError(
            f"Structured pruning can only be applied to multidimensional tensors, got {t.shape}"
        )
    return t.movedim(dim, 0).flatten(1)


class RandomStructured(_ByAmount):
    """Prunes random slices along `dim`."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, dim: int = -1) -> None:
        super().__init__(amount)
        self.dim = dim

    def _importance(self, slices: Tensor) -> Tensor:
        return (rushlight.rand if self._count(len(slices)) else rushlight.zeros)(len(slices))

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        kept = self._without_lowest(self._importance(_slices(t, self.dim)))
        return default_mask * kept.view(-1, *[1] * (t.ndim - 1 - self.dim % t.ndim))


class LnStructured(RandomStructured):
    """Prunes the slices along `dim` whose `n`-norm is least."""

    def __init__(self, amount: float, n: Any, dim: int = -1) -> None:
        super().__init__(amount, dim)
        self.n = n

    def _importance(self, slices: Tensor) -> Tensor:
        return slices.norm(self.n, 1)


def identity(module: Any, name: str) -> Any:
    """Install a mask of ones, and return the module."""
    Identity.apply(module, name)
    return module


def custom_from_mask(module: Any, name: str, mask: Tensor) -> Any:
    """Prune where `mask` is zero, and return the module."""
    CustomFromMask.apply(module, name, mask)
    return module


def random_unstructured(module: Any, name: str, amount: float) -> Any:
    """Prune random entries, and return the module."""
    RandomUnstructured.apply(module, name, amount)
    return module


def l1_unstructured(
    module: Any, name: str, amount: float, importance_scores: Tensor | None = None
) -> Any:
    """Prune the entries whose magnitude, or that of their score, is least. Return the module."""
    L1Unstructured.apply(module, name, amount, importance_scores=importance_scores)
    return module


def random_structured(module: Any, name: str, amount: float, dim: int) -> Any:
    """Prune random slices along `dim`, and return the module."""
    RandomStructured.apply(module, name, amount, dim)
    return module


def ln_structured(
    module: Any, name: str, amount: float, n: Any, dim: int, importance_scores: Tensor | None = None
) -> Any:
    """Prune the slices along `dim` whose `n`-norm is least, and return the module."""
    LnStructured.apply(module, name, amount, n, dim, importance_scores=importance_scores)
    return module


def global_unstructured(
    parameters: Iterable[tuple[Any, str]],
    pruning_method: Any,
    importance_scores: dict[Any, Tensor] | None = None,
    **kwargs: Any,
) -> None:
    """Prune the tensors of several (module, name) pairs as if they were one."""
    method, pairs = pruning_method(**kwargs), list(parameters)
    if method.PRUNING_TYPE != "unstructured":
        raise TypeError(f'Only "unstructured" PRUNING_TYPE supported, got {method.PRUNING_TYPE}')
    method._tensor_name = "all"
    scores = [_scores(getattr(*pair), (importance_scores or {}).get(pair)) for pair in pairs]
    masks = [
        getattr(module, f"{name}_mask", rushlight.ones_like(score))
        for (module, name), score in zip(pairs, scores)
    ]
    joined = map(rushlight.nn.utils.parameters_to_vector, (scores, masks))
    parts = PruningContainer(method).compute_mask(*joined).split([x.numel() for x in masks])
    for (module, name), mask, part in zip(pairs, masks, parts):
        custom_from_mask(module, name, part.view(mask.shape))


def remove(module: Any, name: str) -> Any:
    """Make pruning permanent: drop the mask and keep the zeros. Return the module."""
    return remove_hook(module, BasePruningMethod, name)


def is_pruned(module: Any) -> bool:
    """Return whether the module or a descendant has a pruned tensor."""
    hooks = (hook for each in module.modules() for hook in each._forward_pre_hooks.values())
    return any(isinstance(hook, BasePruningMethod) for hook in hooks)

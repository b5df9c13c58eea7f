"""Selective checkpointing: the results of chosen operators are kept, and not computed again."""

from __future__ import annotations

import collections
import dataclasses
import enum
from collections.abc import Callable
from typing import Any, Self

from rushlight._core import history
from rushlight._core.arguments import tensors_in
from rushlight._core.operator import Tag
from rushlight._core.packets import OpOverload
from rushlight._core.pytree import tree_map
from rushlight._core.tensor import Tensor
from rushlight.utils._python_dispatch import TorchDispatchMode


class CheckpointPolicy(enum.Enum):
    """What to do with an operator's results. Those to be offloaded are computed again."""

    MUST_SAVE, PREFER_SAVE, MUST_RECOMPUTE, PREFER_RECOMPUTE = range(4)
    MUST_CPU_OFFLOAD, PREFER_CPU_OFFLOAD = 4, 5


@dataclasses.dataclass(kw_only=True)
class SelectiveCheckpointContext:
    """The first argument of a policy, which is asked only in the first run."""

    is_recompute: bool
    op_output: Any = None


_SAVING = (True, CheckpointPolicy.MUST_SAVE, CheckpointPolicy.PREFER_SAVE)


def _can_skip(func: OpOverload) -> bool:
    """A view or a write has to happen, and a skipped draw would change the draws after it."""
    return not (func._schema.has_alias_annotations or Tag.nondeterministic_seeded in func.tags)


def _versions(results: Any) -> list[int]:
    return [history.version_of(tensor).count for tensor in tensors_in(results)]


class _Run(TorchDispatchMode):
    """Knows a call by its operator, and by how many calls of that came before it."""

    def __init__(self, kept: dict[Any, Any]) -> None:
        self.kept = kept

    def __enter__(self) -> Self:
        self.counts: collections.Counter[OpOverload] = collections.Counter()
        return super().__enter__()

    def key_of_next(self, func: OpOverload) -> tuple[OpOverload, int]:
        self.counts[func] += 1
        return func, self.counts[func]


class _FirstRun(_Run):
    def __init__(self, kept: dict[Any, Any], policy: Callable[..., Any]) -> None:
        self.kept, self.policy = kept, policy

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        key, results = self.key_of_next(func), func(*args, **(kwargs or {}))
        context = SelectiveCheckpointContext(is_recompute=False, op_output=results)
        if self.policy(context, func, *args, **(kwargs or {})) in _SAVING and _can_skip(func):
            aliases = tree_map(
                lambda x: history.alias_of(x) if isinstance(x, Tensor) else x, results
            )
            self.kept[key] = aliases, _versions(aliases)
        return results


class _SecondRun(_Run):
    def __init__(self, kept: dict[Any, Any], allows_writes: bool) -> None:
        self.kept, self.allows_writes = kept, allows_writes

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if (entry := self.kept.pop(self.key_of_next(func), None)) is not None:
            results, versions = entry
            if versions == _versions(results):
                return results
            if not self.allows_writes:
                raise RuntimeError(f"a result of {func} has been mutated since it was kept")
        return func(*args, **(kwargs or {}))


def create_selective_checkpoint_contexts(
    policy_fn_or_list: Any, allow_cache_entry_mutation: bool = False
) -> tuple[Any, Any]:
    """Return what `checkpoint`'s `context_fn` should, to keep the results of some operators.

    They are chosen by a list of overloads, or by `policy(context, op, *args, **kwargs)`. A kept
    result that is written to is an error, or with `allow_cache_entry_mutation` is computed again.
    """
    policy = chosen = policy_fn_or_list
    if isinstance(chosen, list):
        if not all(isinstance(op, OpOverload) for op in chosen):
            raise ValueError(f"expected overloads such as torch.ops.aten.mm.default, got {chosen}")

        def policy(context: Any, op: OpOverload, /, *args: Any, **kwargs: Any) -> bool:
            return op in chosen

    elif not callable(policy):
        raise TypeError(f"policy_fn_or_list must be a function or a list, got {policy!r}")
    kept: dict[Any, Any] = {}
    return _FirstRun(kept, policy), _SecondRun(kept, allow_cache_entry_mutation)

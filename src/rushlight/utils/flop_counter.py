"""Counts the floating-point operations of matrix products and convolutions."""

from __future__ import annotations

import collections
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from rushlight._core import plans
from rushlight._core.arguments import map_tensors
from rushlight._core.node import Node
from rushlight._core.operator import Kind
from rushlight._core.packets import bind, packet_of
from rushlight._core.state import local
from rushlight.nn.modules import module as modules
from rushlight.utils._python_dispatch import TorchDispatchMode

__all__ = ["FlopCounterMode", "register_flop_formula"]

Formula = Callable[..., int]
Shape = Sequence[int]
flop_registry: dict[Any, Formula] = {}
_GLOBAL = "Global"


def _on_shapes(formula: Formula) -> Formula:
    def count(*args: Any, out_val: Any = None, **kwargs: Any) -> int:
        *shapes, out_shape = map_tensors(lambda tensor: tensor.shape, (*args, out_val))
        return formula(*shapes, out_shape=out_shape, **kwargs)

    return count


def register_flop_formula(targets: Any, get_raw: bool = False) -> Callable[[Formula], Formula]:
    """Register a count for operator packets. It gets shapes for tensors, unless `get_raw`."""

    def register(formula: Formula) -> Formula:
        for target in targets if isinstance(targets, (list, tuple)) else [targets]:
            if target in flop_registry:
                raise RuntimeError(f"duplicate registrations for {target}")
            flop_registry[target] = formula if get_raw else _on_shapes(formula)
        return formula

    return register


def _aten(*names: str) -> list[Any]:
    return [packet_of("aten", name) for name in names]


@register_flop_formula(_aten("mm", "bmm", "_broadcast_mm"))
def _product(left: Shape, *_: Any, out_shape: Shape, **__: Any) -> int:
    return 2 * math.prod(out_shape) * left[-1]


@register_flop_formula(_aten("addmm", "baddbmm"))
def _added_product(bias: Shape, left: Shape, *_: Any, out_shape: Shape, **__: Any) -> int:
    return _product(left, out_shape=out_shape)


def _convolution_count(input: Shape, weight: Shape, output: Shape, transposed: bool) -> int:
    return 2 * input[0] * math.prod(weight) * math.prod((input if transposed else output)[2:])


@register_flop_formula(_aten("convolution"))
def _convolution(input: Shape, weight: Shape, *rest: Any, out_shape: Shape) -> int:
    return _convolution_count(input, weight, out_shape, transposed=rest[4])


@register_flop_formula(_aten("convolution_backward"))
def _convolution_backward(grad: Shape, input: Shape, weight: Shape, *rest: Any, **_: Any) -> int:
    """The gradients of the input and of the weight each cost as much as the forward pass."""
    return sum(rest[-1][:2]) * _convolution_count(input, weight, grad, transposed=rest[4])


class _ModuleTracker:
    """Knows which modules are running, or made the node that the backward pass is running."""

    def __init__(self) -> None:
        self.names: dict[Any, str] = {}
        self.forward: list[str] = []
        self.backward: tuple[str, ...] = ()

    def enter(self, module: Any, *_: Any) -> None:
        if module not in self.names:
            for name, inner in module.named_modules(prefix=type(module).__name__):
                self.names.setdefault(inner, name)
        self.forward.append(self.names[module])

    def leave(self, *_: Any) -> None:
        self.forward.pop()

    def observe(self, node: Node) -> None:
        if makers := tuple(self.forward):
            node.register_prehook(lambda grads: setattr(self, "backward", makers))
            node.register_hook(lambda results, grads: setattr(self, "backward", ()))


class FlopCounterMode(TorchDispatchMode):
    """Counts by module and operator, and prints a table on exit if `display` is set."""

    def __init__(
        self,
        mods: Any = None,
        depth: int = 2,
        display: bool = True,
        custom_mapping: Mapping[Any, Formula] | None = None,
    ) -> None:
        self.depth, self.display = depth, display
        self.flop_counts: dict[str, Any] = collections.defaultdict(collections.Counter)
        self.flop_registry = flop_registry | {
            target: formula if getattr(formula, "_get_raw", False) else _on_shapes(formula)
            for target, formula in (custom_mapping or {}).items()
        }

    def __enter__(self) -> Self:
        self.flop_counts.clear()
        tracker = self._tracker = _ModuleTracker()
        self._hooks = [
            modules.register_module_forward_pre_hook(tracker.enter),
            modules.register_module_forward_hook(tracker.leave, always_call=True),
        ]
        local.change(node_observers=(*local.node_observers, tracker.observe))
        return super().__enter__()

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        local.change(node_observers=local.node_observers[:-1])
        for hook in self._hooks:
            hook.remove()
        if self.display:
            print(self.get_table())

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        op, kwargs = func.operator, kwargs or {}
        formula = self.flop_registry.get(func.overloadpacket)
        if formula is None and op.kind is Kind.FUSED and not types:
            with local.using(dispatch_modes=(*local.dispatch_modes, self)):  # Count its parts.
                return plans.decompose(op, *bind(op, args, kwargs))
        result = func(*args, **kwargs)
        if formula is not None:
            count = formula(*args, **kwargs, out_val=result)
            for name in dict.fromkeys([_GLOBAL, *self._tracker.forward, *self._tracker.backward]):
                self.flop_counts[name][func.overloadpacket] += count
        return result

    def get_total_flops(self) -> int:
        """Return the count over all operators."""
        return sum(self.flop_counts.get(_GLOBAL, {}).values())

    def get_flop_counts(self) -> dict[str, dict[Any, int]]:
        """Return the counts by module name, or "Global", and then by operator."""
        return {name: dict(counts) for name, counts in self.flop_counts.items()}

    def get_table(self, depth: int | None = None) -> str:
        """Return the counts as text, for modules down to `depth` levels."""
        depth, total = self.depth if depth is None else depth, self.get_total_flops()
        rows = []
        for name in sorted(self.flop_counts, key=lambda name: (name != _GLOBAL, name)):
            level, counts = 0 if name == _GLOBAL else name.count(".") + 1, self.flop_counts[name]
            if depth is None or level <= depth:
                rows.append((" " * level + name, sum(counts.values())))
                rows += [(f"{' ' * level} - {op}", count) for op, count in counts.items()]
        width = max((len(label) for label, _ in rows), default=6)
        lines = [f"{label:{width}} {n:>20,} {n / (total or 1):>8.2%}" for label, n in rows]
        return "\n".join([f"{'Module':{width}} {'FLOP':>20} {'% Total':>8}", *lines])

"""Eager mode's native tier: a call that has used enough time on NumPy moves to a compiled kernel.

The time is estimated from counts and sizes, never read from a clock, so that a program switches at
the same call, and gives the same bits, on every run.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._core import generator, plans
from rushlight._core.arguments import tensors_in
from rushlight._core.operator import Kind, Operator, Tag
from rushlight._core.plans import Plan
from rushlight._core.state import local

# About what compiling one small kernel takes, in nanoseconds.
HOT_NANOSECONDS = 8_000_000
# What running a decomposition adds: its views, checks and Python.
_DECOMPOSING = 15_000
# Variants of one signature, for numbers that choose between decompositions.
_MAX_VARIANTS = 4


def _nanoseconds(values: Any) -> int:
    """Estimate the cost of one NumPy call on these operands or results, and of its Python."""
    return 5_000 + 2 * max([tensor._spec.numel for tensor in tensors_in(values)], default=0)


class _Warming:
    """A plan that counts its calls. `forward` replaces it once it has been compiled."""

    __slots__ = ("cost", "forward", "heat", "hot", "key", "op", "plan", "variant")

    def __init__(
        self, op: Operator, key: Any, plan: Plan, args: Sequence[Any], variant: int = 0
    ) -> None:
        self.op, self.key, self.plan, self.variant = op, key, plan, variant
        self.cost = op.numpy_cost * _nanoseconds(args) + _DECOMPOSING * (op.kind is Kind.FUSED)
        self.heat = 0
        # An operator on lists of tensors becomes many kernels.
        self.hot = HOT_NANOSECONDS * (1 + len(tensors_in(args)) // 8)
        self.forward: Plan | None = None

    def run(self, *args: Any) -> Any:
        if self.forward is not None:
            return self.forward(*args)
        if local.warming:  # The operator around this one will be compiled whole.
            local.warming += self.cost
            return self.plan(*args)
        self.heat += self.cost
        if self.heat >= self.hot:
            return self._compile(args)(*args)
        local.warming = 1
        try:
            result = self.plan(*args)
        finally:
            inside, local.warming = local.warming, 0
        if self.heat == self.cost:
            self.cost = max(self.cost, inside, _nanoseconds(result))
        return result

    def _compile(self, args: Sequence[Any]) -> Plan:
        from rushlight._capture.native_calls import compile_call  # Spares short scripts the import.

        op, otherwise = self.op, self.plan
        if self.variant < _MAX_VARIANTS and op.code.number_positions:
            otherwise = _Warming(op, None, self.plan, args, self.variant + 1).run

        def execute(*stand_ins: Any) -> Any:
            assert local.tracer is not None
            return local.tracer.execute(op, stand_ins)

        self.forward = compile_call(execute, args, otherwise, str(op)) or self.plan
        if self.key in op.plans:
            op.plans[self.key] = self.forward
        return self.forward


def _accelerate(op: Operator, key: Any, plan: Plan, args: Sequence[Any]) -> Plan:
    lowers = op.kind is Kind.FUSED or op.lower is not None
    if not lowers or Tag.nondeterministic_bitwise in op.tags:
        return plan
    if op.make_plan is not None and _nanoseconds(args) < 50_000:
        return plan  # A plan written by hand is one NumPy call, which only threads can beat.
    return _Warming(op, key, plan, args).run


class _WarmingStream:
    """Draws the same random words natively, once NumPy has drawn enough of them."""

    heat = 0

    def fill(self, bits: Any, out: Any) -> bool:
        self.heat += out.nbytes
        if self.heat < HOT_NANOSECONDS or out.nbytes < 4096:
            return False
        from rushlight._compiler.cpu import twister

        twister.fill(bits, out)
        return True


plans.accelerate = _accelerate
generator.fill_words = _WarmingStream().fill

"""Eager mode's native tier: a call that has used enough time on NumPy moves to a compiled kernel.

The time is estimated from counts and sizes, never read from a clock, so that a program switches at
the same call, and gives the same bits, on every run.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from rushlight._capture.tracer import execute_traced
from rushlight._core import plans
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
# An operator with this many signatures may be meeting sizes that keep changing.
_MANY_PLANS = 8
# What it takes to fill in a family's program for new sizes.
_JOINING_NANOSECONDS = 50_000
# A signature on its family's program gains little from its own, so needs this many times the heat.
_OWN_PROGRAM = 256


def _nanoseconds(values: Any) -> int:
    """Estimate the cost of one NumPy call on these operands or results, and of its Python."""
    return 5_000 + 2 * max([tensor._spec.numel for tensor in tensors_in(values)], default=0)


class _Warming:
    """A plan that counts its calls. `forward` replaces it once it has been compiled."""

    __slots__ = (
        "cost",
        "family",
        "forward",
        "heat",
        "hot",
        "key",
        "may_join",
        "op",
        "plan",
        "variant",
    )

    def __init__(
        self, op: Operator, key: Any, plan: Plan, args: Sequence[Any], variant: int = 0
    ) -> None:
        self.op, self.key, self.plan, self.variant = op, key, plan, variant
        self.cost = op.numpy_cost * _nanoseconds(args) + _DECOMPOSING * (op.kind is Kind.FUSED)
        self.heat = 0
        # An operator on lists of tensors becomes many kernels.
        self.hot = HOT_NANOSECONDS * (1 + len(tensors_in(args)) // 8)
        self.forward: Plan | None = None
        self.may_join = key is not None and all(x._spec.plain for x in tensors_in(args))
        self.family: Any = None  # With this signature's sizes, until it has the family's program.

    def run(self, *args: Any) -> Any:
        if self.forward is not None:
            return self.forward(*args)
        if local.warming:  # The operator around this one will be compiled whole.
            local.warming += self.cost
            return self.plan(*args)
        self.heat += self.cost
        if self.heat == self.cost or self.heat >= self.hot:
            self._find_family(args)
        if self.family is not None:
            self._warm_family(args)
        if self.heat >= self.hot and self.family is None:
            return self._compile(args)(*args)
        local.warming = 1
        try:
            result = self.plan(*args)
        finally:
            inside, local.warming = local.warming, 0
        if self.heat == self.cost:
            self.cost = max(self.cost, inside, _nanoseconds(result))
            if self.family is not None:
                self.family[0].cost = self.cost
        return result

    def _find_family(self, args: Sequence[Any]) -> None:
        is_costly = self.cost >= _JOINING_NANOSECONDS or self.op.kind is Kind.FUSED
        if self.may_join and self.family is None and is_costly and len(self.op.plans) > _MANY_PLANS:
            from rushlight._capture import plan_families

            self.family = plan_families.find(
                self.op, self.key, functools.partial(execute_traced, self.op)
            )

    def _warm_family(self, args: Sequence[Any]) -> None:
        family, sizes = self.family
        family.heat += (cost := max(self.cost, family.cost))
        if cost < _JOINING_NANOSECONDS:
            self.family = None if self.heat >= self.hot else self.family
        elif family.heat >= self.hot:
            self.family, self.may_join = None, False
            if native := family.call.at(sizes, args, self.plan):
                self.plan, self.hot = native, _OWN_PROGRAM * self.hot

    def _compile(self, args: Sequence[Any]) -> Plan:
        from rushlight._capture.native_calls import compile_call  # Spares short scripts the import.

        op, otherwise = self.op, self.plan
        if self.variant < _MAX_VARIANTS and op.code.number_positions:
            otherwise = _Warming(op, None, self.plan, args, self.variant + 1).run
        execute = functools.partial(execute_traced, op, ())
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


def _gpu_plan(op: Operator, key: Any) -> Plan:
    from rushlight._capture.gpu_plans import GpuPlan

    return GpuPlan(op, key).run


plans.accelerate, plans.gpu_plan = _accelerate, _gpu_plan

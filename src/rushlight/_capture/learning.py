"""Finds the step for a call or an input that has no exact match, or adds one to the tree."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rushlight._capture import variants as varying
from rushlight._capture.interrupts import Uninterrupted
from rushlight._capture.paths import Role, Slot, Step
from rushlight._capture.shadow import NeedsOperand
from rushlight._capture.tree import Tree
from rushlight._capture.variants import NewScalars
from rushlight._core.arguments import map_tensors
from rushlight._core.operator import Operator
from rushlight._core.sizes import Equation
from rushlight._core.spec import Spec
from rushlight._core.state import local
from rushlight._core.symbolic import guards_hold

FLUSH_FIRST = "it checks values that are not yet known"
# A step, and the scalars that taking it adds.
Found = tuple[Step, Sequence[Any]]


def find_input(
    tree: Tree,
    at: Step,
    key: Any,
    spec: Spec,
    role: Role,
    scalars: list[Any],
    spec_now: Callable[[Spec], Spec],
) -> Found | None:
    if at.at_once is not None:
        return None
    variants, is_lasting = at.variants_of((role, spec.dtype, spec.ndim)), False
    for step in variants:
        template = step.new_specs[0]
        if not template.varies:
            continue
        if not step.takes:
            if spec_now(template) is spec:
                return step, ()
        elif taken := varying.taken_by(step, spec.shape + spec.strides):
            if template.at(scalars + taken) is spec:
                if not (is_lasting := not at.has_sizes and tree.has_settled(step, spec)):
                    return step, taken
                break
    step, new = Step(at), NewScalars(scalars)
    template = spec if is_lasting else tree.input_spec(at, variants, spec, role, new)
    rivals = [x for x in variants if x.new_specs[0].varies == template.varies]
    if not (is_lasting or tree.accepts(at, rivals, key)):
        return None
    step.size, step.new_specs, step.role = at.size + 1, (template,), role
    step.requires_grad |= (role is not Role.CONSTANT) << step.size
    step.take(new.takes, new.scalars)
    tree.learned += 1
    variants.append(step)
    if template.varies:
        return step, new.scalars[len(scalars) :]
    return at.next.setdefault(key, step), ()


def find_call(
    tree: Tree, at: Step, key: Any, op: Operator, args: Any, slots: Any, scalars: list[Any]
) -> Found:
    if at.at_once is not None:
        return refusal(at, at.at_once), ()
    args, numbers = map_tensors(lambda tensor: Slot(slots[tensor]), args), list[Any]()
    form = varying.map_numbers(op, args, lambda x: numbers.append(x) or type(x))  # type: ignore[func-returns-value]
    variants = at.variants_of((op, local.grad_enabled, form))
    for step in variants:
        if (taken := varying.taken_by(step, numbers)) is not None:
            known = scalars + taken
            if varying.fits(step.pattern, numbers, known) and guards_hold(step.guards, known):
                return step, taken
    if not tree.accepts(at, variants, (key, *[x for x in scalars if type(x) is int])):
        return refusal(at, "its arguments or sizes keep changing"), ()
    new = NewScalars(scalars)
    pattern = tree.call_pattern(variants, op, numbers, new)
    step = _learn(tree, at, op, args, pattern, new)
    if step.at_once is not None and step.has_scalar_arguments:
        step = _learn(tree, at, op, args, tuple(numbers), new := NewScalars(scalars))
    tree.note_constants(op, step.pattern)
    variants.append(step)
    if not step.has_scalar_arguments:
        at.next.setdefault(key, step)
    return step, new.scalars[len(scalars) :]


def _learn(
    tree: Tree, at: Step, op: Operator, args: Any, pattern: tuple[Any, ...], new: NewScalars
) -> Step:
    step, numbers = Step(at, op), iter(pattern)
    step.grad_enabled, step.context, step.pattern = local.grad_enabled, local.transforms, pattern
    step.args = varying.map_numbers(op, args, lambda _: next(numbers))
    step.take(new.takes, new.scalars)
    tree.learned += 1
    while True:
        try:
            with Uninterrupted():
                shadow = tree.shadow_at(at, step.pins, new.scalars)
                shadow.learn(step)
        except Equation as equation:
            step.pins = equation.added_to(step.pins, new.scalars)
        except Exception as error:  # If the arguments are wrong, the real call says so.
            step = refusal(at, FLUSH_FIRST if isinstance(error, NeedsOperand) else str(error))
            step.pattern = pattern
            return step
        else:
            tree.shadows.append(shadow)
            return step


def refusal(parent: Step, reason: str) -> Step:
    step = Step(parent)
    step.at_once, step.is_conditional = reason or "it failed when traced", True
    return step

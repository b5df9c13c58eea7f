"""A transformed call means the same: `vmap` equals the loop, and compiled equals eager."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import rushlight
from rushlight._core.arguments import map_tensors, tensors_in
from rushlight._core.operator import Tag
from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor
from rushlight.opcheck.cases import REFUSALS, Case, Violation, has_drawn
from rushlight.opcheck.forms import meta_outputs

# A path is recorded by its first call, goes native on its second, and is replayed by its third.
_COMPILED_CALLS = 3


def _with_tensors(args: Sequence[Any], tensors: Sequence[Tensor]) -> Any:
    remaining = iter(tensors)
    return map_tensors(lambda _: next(remaining), args)


def _draws_random_numbers(case: Case) -> bool:
    args = case.arguments()
    case.run(args)
    return (case.may_draw and has_drawn()) or any(hasattr(arg, "initial_seed") for arg in args)


def _examples(case: Case, batched: Sequence[bool]) -> list[Any]:
    """Return two calls that differ only in the values of the batched tensors."""
    first, again = case.arguments(), case.arguments()
    others = tensors_in(case.arguments(case.others()))
    if [x.shape for x in others] != [x.shape for x in tensors_in(first)]:
        return [first, again]
    mixed = [other if on else x for x, other, on in zip(tensors_in(again), others, batched)]
    return [first, _with_tensors(again, mixed)]


def _check_batch(case: Case, batched: Sequence[bool], dim: int) -> None:
    examples = _examples(case, batched)
    columns = zip(*map(tensors_in, examples))
    inputs = [aten.stack(x, dim) if on else x[0].clone() for x, on in zip(columns, batched)]
    try:
        looped = [tensors_in(case.call(example)) for example in examples]
    except REFUSALS:
        return  # Arguments from two samples need not be valid together.

    def one_example(*tensors: Tensor) -> Any:
        args = _with_tensors(examples[0], tensors)
        return tensors_in(case.outputs(args, case.op.code.boxed(*args)))

    actual = rushlight.vmap(one_example, tuple(dim if on else None for on in batched))(*inputs)
    case.assert_same(actual, [aten.stack(x) for x in zip(*looped)], "vmap differs from the loop")


def check_vmap(case: Case) -> bool:
    """Batch every tensor, and then only the first. Undefined results must stay undefined."""
    op, args = case.op, case.arguments()
    count = len(tensors_in(args))
    if not count or not tensors_in(case.call(args)) or _draws_random_numbers(case):
        return False
    # What these do depends on the storage, the strides or the values, which a batch does not share.
    on_storage = {"strided", "resize", "set"} & set(op.name.split("_"))
    if on_storage or Tag.out in op.tags or meta_outputs(case) is None:
        return False
    _check_batch(case, [True] * count, 0)
    if count == 1 or op.must_be_expanded:
        return True
    # Whatever is written to has to be batched.
    if op.written in ((), (0,)) and not op.name.startswith("_foreach_"):
        _check_batch(case, [True] + [False] * (count - 1), 0)
    if not op.written:
        _check_batch(case, [False] * (count - 1) + [True], 0)
    return True


def check_compiled(case: Case) -> bool:
    """Each tier of `compile` gives the eager results, and leaves the same values in arguments."""
    compiled = rushlight.compile(lambda *args: case.op.code.boxed(*args))
    args = case.arguments()
    expected = case.call(args)
    for call in range(_COMPILED_CALLS):
        given = case.arguments()
        actual = case.call(given, compiled)
        case.assert_same(actual, expected, f"compiled call {call} differs from eager mode")
        case.assert_same(tensors_in(given), tensors_in(args), "compiled, the arguments differ")
        strides = [[x.is_contiguous() for x in tensors_in(side)] for side in (actual, expected)]
        if strides[0] != strides[1]:
            raise Violation("the compiled results are laid out differently")
    return True

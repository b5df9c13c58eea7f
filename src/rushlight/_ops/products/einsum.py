"""`einsum`. An equation and its shapes are turned, once, into a short program of other operators.

Each dimension has a *label*: its letter, or under an ellipsis its (negative) place from the right.
"""

from __future__ import annotations

import collections
import functools
import math
import operator
import string
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite

Label = str | int
Shape = tuple[int, ...]
Steps = list[Callable[[Tensor], Tensor]]
call = operator.methodcaller


class Term(NamedTuple):
    """An operand or partial result: its labels once the steps still owed to it have been taken."""

    labels: list[Label]
    steps: Steps


class Contraction(NamedTuple):
    """Take two tensors off the list, prepare each, combine them, and append the result."""

    left: int
    right: int
    left_steps: Steps
    right_steps: Steps
    combine: Callable[[Tensor, Tensor], Tensor]


def _read_term(text: str, where: str) -> tuple[str, str, str]:
    """Return the letters before an ellipsis, the ellipsis if there is one, and those after it."""
    before, ellipsis, after = text.partition("...")
    for letter in before + after:
        if letter == ".":
            raise RuntimeError(f"found '.' in {where} that is not part of its one ellipsis")
        if letter not in string.ascii_letters:
            raise RuntimeError(f"invalid subscript {letter!r} in {where}; it must be in [a-zA-Z]")
    return before, ellipsis, after


def _input_labels(text: str, shapes: Sequence[Shape]) -> list[list[Label]]:
    terms = text.split(",")
    if len(terms) != len(shapes):
        raise RuntimeError(
            f"{'more' if len(shapes) > len(terms) else 'fewer'} operands were provided "
            f"({len(shapes)}) than specified in the equation ({len(terms)})"
        )
    labels: list[list[Label]] = []
    for at, (term, shape) in enumerate(zip(terms, shapes)):
        before, ellipsis, after = _read_term(term, f"operand {at}")
        spare = len(shape) - len(before + after)
        if spare < 0 or (spare and not ellipsis):
            raise RuntimeError(
                f"the number of subscripts in the equation ({len(before + after)}) does not match "
                f"the number of dimensions ({len(shape)}) for operand {at}"
            )
        labels.append([*before, *range(-spare, 0), *after])
    return labels


def _output_labels(text: str | None, inputs: Sequence[Sequence[Label]]) -> list[Label]:
    counts = collections.Counter(label for labels in inputs for label in labels)
    spread = sorted(label for label in counts if isinstance(label, int))
    if text is None:
        return [*spread, *sorted(x for x, n in counts.items() if n == 1 and isinstance(x, str))]
    before, ellipsis, after = _read_term(text, "the output")
    for letter in before + after:
        if letter not in counts:
            raise RuntimeError(f"output subscript {letter} does not appear in any input operand")
        if (before + after).count(letter) > 1:
            raise RuntimeError(f"output subscript {letter} appears more than once in the output")
    return [*before, *(spread if ellipsis else ()), *after]


def _label_sizes(inputs: Sequence[Sequence[Label]], shapes: Sequence[Shape]) -> dict[Label, int]:
    sizes: dict[Label, int] = {}
    for at, (labels, shape) in enumerate(zip(inputs, shapes)):
        for label, size in zip(labels, shape):
            name = f"subscript {label}" if isinstance(label, str) else "the ellipsis"
            if size != shape[labels.index(label)]:
                raise RuntimeError(
                    f"{name} is repeated for operand {at} but the sizes don't match: {list(shape)}"
                )
            if sizes.get(label, 1) == 1:
                sizes[label] = size
            elif size not in (1, sizes[label]):
                raise RuntimeError(
                    f"{name} has size {size} for operand {at}, which does not broadcast with the "
                    f"previously seen size {sizes[label]}"
                )
    return sizes


def _distinct(
    labels: Sequence[Label], shape: Shape, sizes: dict[Label, int], trivial: set[Label]
) -> Term:
    """Drop dimensions that only broadcast or are `trivial`, and take repeated labels' diagonal."""
    stretched = tuple(at for at, x in enumerate(labels) if shape[at] != sizes[x] or x in trivial)
    steps: Steps = [call("squeeze", stretched)] if stretched else []
    labels = [label for at, label in enumerate(labels) if at not in stretched]
    while repeated := [label for label in labels if labels.count(label) > 1]:
        first, second = [at for at, label in enumerate(labels) if label == repeated[0]][:2]
        steps.append(call("diagonal", 0, first, second))
        labels = [x for at, x in enumerate(labels) if at not in (first, second)] + repeated[:1]
    return Term(labels, steps)


def _summed(term: Term, kept: Sequence[Label], sizes: dict[Label, int]) -> Term:
    """Sum over the labels that are not kept, and lay the others out in the order of `kept`."""
    dropped = [label for label in term.labels if label not in kept]
    if not dropped:
        return term
    labels = [label for label in dict.fromkeys(kept) if label in term.labels]
    steps = _grouped(term, [[label] for label in labels + dropped], sizes)
    return Term(labels, [*steps, call("sum", tuple(range(-len(dropped), 0)))])


def _grouped(term: Term, groups: Sequence[Sequence[Label]], sizes: dict[Label, int]) -> Steps:
    """Return the steps that give a term one dimension for each group of its labels."""
    steps = list(term.steps)
    order = [term.labels.index(label) for group in groups for label in group]
    if order != sorted(order):
        steps.append(call("permute", order))
    if any(len(group) != 1 for group in groups):
        steps.append(call("reshape", [math.prod(sizes[x] for x in group) for group in groups]))
    return steps


def _row_products(left: Tensor, right: Tensor) -> Tensor:
    """Return the dot products along the last dimension, for which a matrix kernel is wasteful."""
    if left.dtype is right.dtype and left.dtype.is_inexact and left.dtype.itemsize >= 4:
        return (left * right).sum(-1)
    return (left.unsqueeze(-2) @ right.unsqueeze(-1)).view(left.shape[:-1])


def _pair(
    left: Term, right: Term, kept: Sequence[Label], sizes: dict[Label, int]
) -> tuple[Steps, Steps, Any, Term]:
    """Return the steps for each side, the function that combines them, and the result's term.

    The result's memory follows the order of `kept` as far as one product allows. Programs rely on
    that when they call `view` on it.
    """
    left = _summed(left, [*kept, *right.labels], sizes)
    right = _summed(right, [*kept, *left.labels], sizes)
    inner = [x for x in left.labels if x in right.labels and x not in kept]
    rows = [x for x in kept if x in left.labels and x not in right.labels]
    columns = [x for x in kept if x in right.labels and x not in left.labels]
    batch = [x for x in kept if x in left.labels and x in right.labels]
    if inner and rows and columns and kept.index(columns[-1]) < kept.index(rows[0]):
        right_steps, left_steps, product, result = _pair(right, left, kept, sizes)
        return left_steps, right_steps, lambda first, second: product(second, first), result
    result = Term([*batch, *rows, *columns], [])
    outer = [[x] for x in batch]
    combine: Any
    if not inner:
        result = Term([x for x in kept if x in result.labels], [])
        groups = [[[x] * (x in side.labels) for x in result.labels] for side in (left, right)]
        combine = operator.mul
    elif not rows and not columns:
        groups, combine = [[*outer, inner]] * 2, _row_products
    else:
        groups, combine = [[*outer, rows, inner], [*outer, inner, columns]], operator.matmul
        if (len(rows), len(columns)) != (1, 1):
            result.steps.append(call("view", [sizes[x] for x in result.labels]))
    return _grouped(left, groups[0], sizes), _grouped(right, groups[1], sizes), combine, result


def _best_path(terms: Sequence[Term], output: Sequence[Label], sizes: dict[Label, int]) -> Any:
    if len(terms) < 3:
        return [(0, 1)] * (len(terms) - 1)
    import opt_einsum  # It takes longer to import than most programs spend here.

    symbols = {label: opt_einsum.get_symbol(at) for at, label in enumerate(sizes)}
    inputs = [frozenset(symbols[label] for label in term.labels) for term in terms]
    lengths = {symbols[label]: size for label, size in sizes.items()}
    # Unlike the other searches, these two only ever name pairs.
    search = opt_einsum.paths.optimal if len(terms) < 6 else opt_einsum.paths.greedy
    return search(inputs, frozenset(symbols[label] for label in output), lengths)


@functools.lru_cache(maxsize=1024)
def _program(
    equation: str, shapes: tuple[Shape, ...], path: Sequence[int] | None
) -> tuple[list[Contraction], Steps]:
    """Return the contractions that leave one tensor, and the steps that finish it."""
    text, arrow, output_text = equation.replace(" ", "").partition("->")
    inputs = _input_labels(text, shapes)
    output = _output_labels(output_text if arrow else None, inputs)
    sizes = _label_sizes(inputs, shapes)
    trivial = {x for x, size in sizes.items() if size == 1 and x not in output and len(inputs) > 1}
    terms = [_distinct(labels, shape, sizes, trivial) for labels, shape in zip(inputs, shapes)]
    if path is not None and len(path) != 2 * (len(terms) - 1):
        raise RuntimeError(f"expected a contraction path of {len(terms) - 1} pairs, got {path}")
    pairs = _best_path(terms, output, sizes) if path is None else zip(path[::2], path[1::2])
    contractions = []
    for left, right in map(sorted, pairs):
        if not 0 <= left < right < len(terms):
            raise RuntimeError(f"cannot contract operands {left} and {right} of {len(terms)}")
        second, first = terms.pop(right), terms.pop(left)
        kept = list(dict.fromkeys([*output, *(x for term in terms for x in term.labels)]))
        left_steps, right_steps, combine, result = _pair(first, second, kept, sizes)
        contractions.append(Contraction(left, right, left_steps, right_steps, combine))
        terms.append(result)
    finish = _grouped(_summed(terms[0], output, sizes), [[label] for label in output], sizes)
    return contractions, finish if finish or contractions else [call("view", shapes[0])]


def _apply(steps: Steps, tensor: Tensor) -> Tensor:
    for step in steps:
        tensor = step(tensor)
    return tensor


@composite(
    "einsum(str equation, Tensor[] tensors, *, int[]? path=None) -> Tensor",
    variants="",
    samples=lambda make: [
        ("ij,jk->ik", [make(2, 3), make(3, 4)]),
        ("...ii->...i", [make(2, 3, 3)]),
        ("bi,oij,bj->bo", [make(2, 3), make(4, 3, 5), make(2, 5)]),
        ("i,j", [make(2), make(3)]),
    ],
    tags="maybe_aliasing_or_mutating",
)
def einsum(equation: str, tensors: Sequence[Tensor], path: Sequence[int] | None) -> Tensor:
    """Multiply tensors, and sum over the subscripts of `equation` that its output lacks."""
    if not tensors:
        raise RuntimeError("must provide at least one operand")
    contractions, finish = _program(equation, tuple([x._spec.shape for x in tensors]), path)
    pending = list(tensors)
    for left, right, left_steps, right_steps, combine in contractions:
        second, first = pending.pop(right), pending.pop(left)
        pending.append(combine(_apply(left_steps, first), _apply(right_steps, second)))
    return _apply(finish, pending[0])

"""Groups statements that run over the same points, so that their intermediates stay in registers.

Statements are placed from last to first, each as late as its readers allow. A statement joins the
groups of its earliest readers if they all use its elements point for point; groups that are
equally far from the end cannot depend on each other, so joining them never makes a cycle.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from rushlight._compiler import loops
from rushlight._compiler.dependences import Use, find_conflicts
from rushlight._compiler.items import Call, Item
from rushlight._compiler.loops import Expr, Product, Statement
from rushlight._compiler.walks import Dims, Walk, coalesce, cuts_of, extents_of, walk_of, walk_over
from rushlight._core.sizes import example

# Beyond these, a kernel runs out of registers and takes long to compile.
_MAX_LOADS = 16
_MAX_STATEMENTS = 96
# Random draws and failing checks must keep their order, as if each wrote to this.
_EFFECTS = Walk(loops.Buffer(1), loops.dtypes.uint8, 0, ())


class Member:
    """A statement whose accesses have become walks."""

    __slots__ = (
        "combine",
        "indices",
        "loads",
        "number",
        "points",
        "positions",
        "scans",
        "target",
        "value",
    )

    def __init__(self, statement: Statement, number: int) -> None:
        shape, order = statement.shape, _memory_order(statement)
        self.loads: list[Walk] = []
        self.positions: list[Walk] = []

        def convert(expr: Expr) -> Expr:
            walk = walk_of(expr.data, shape, order)
            (self.loads if expr.op == "load" else self.positions).append(walk)
            return expr.with_data(walk)

        self.number, self.points, self.combine = number, math.prod(shape), statement.combine
        self.target = walk_of(statement.target, shape, order)
        self.value = loops.rewrite(statement.value, convert)
        self.indices = tuple([loops.rewrite(index, convert) for index in statement.indices])
        self.scans = shape[-1] if statement.scans and shape[-1] != 1 else 0  # The loop's length.
        if not self.indices and not self.scans and all(stride for _, stride in self.target.dims):
            self.combine, self.value = None, loops.cast(self.value, self.target.dtype)

    @property
    def is_pointwise(self) -> bool:
        return self.combine is None and not self.indices


def _memory_order(statement: Statement) -> Sequence[int]:
    shape, anchor = statement.shape, statement.target
    if statement.ordered or statement.scans or anchor.lookups or len(shape) < 2:
        return range(len(shape))
    if statement.combine:

        def size(access: loops.Access) -> int:
            return example(math.prod([n for n, stride in zip(shape, access.strides) if stride]))

        anchor = max(loops.loads_of(statement), key=size, default=anchor)
        if size(anchor) < example(math.prod(shape)):
            return range(len(shape))
    return tuple(sorted(range(len(shape)), key=lambda at: -example(anchor.strides[at])))


def _reduced_pattern(target: Walk) -> Dims:
    """Return the same for any two targets that reduce over the same points."""
    dims, step = [], 1
    for extent, stride in target.dims[::-1]:
        dims.append((extent, step if stride else 0))
        step *= extent if stride else 1
    return coalesce(dims[::-1])


class Group:
    """Statements that become one kernel, or a product or a call on its own."""

    __slots__ = ("cuts", "item", "level", "loads", "members", "merged_into", "reduced")

    def __init__(self, item: Member | Product | Call) -> None:
        self.item, self.level = item, 0
        self.merged_into: Group | None = None
        self.members = [item] if isinstance(item, Member) else []
        self.cuts: frozenset[int] = frozenset()
        self.loads: set[Walk] = set()
        self.reduced: Dims | None = None
        if isinstance(item, Member):
            self.loads.update(item.loads)
            for walk in (item.target, *item.loads, *item.positions):
                self.cuts |= cuts_of(walk.dims)
            if item.scans:
                self.cuts |= {item.scans}
                self.reduced = ((item.scans, -1),)  # Like no reduction, so it joins none.
            elif item.combine and not item.indices:
                self.reduced = _reduced_pattern(item.target)

    def root(self) -> Group:
        group = self
        while group.merged_into is not None:
            group = group.merged_into
        return group

    def absorb(self, others: Sequence[Group]) -> bool:
        """Merge with `others`, if one kernel can hold them all."""
        groups = [self, *others]
        patterns = {group.reduced for group in groups} - {None}
        cuts = self.cuts.union(*[group.cuts for group in groups])
        members = [member for group in groups for member in group.members]
        loads = set().union(*[group.loads for group in groups]) - {self.members[0].target}
        if len(patterns) > 1 or len(members) > _MAX_STATEMENTS or extents_of(cuts) is None:
            return False
        # What is constant along the innermost loop takes no stream of memory.
        streams = sum(bool(walk.dims and walk.dims[-1][1]) for walk in loads)
        if streams > _MAX_LOADS or sum(any(s for _, s in x.dims) for x in loads) > 2 * _MAX_LOADS:
            return False
        self.cuts, self.members, self.loads = cuts, members, loads
        self.reduced = next(iter(patterns), None)
        for other in others:
            other.merged_into = self
        return True


def uses_of(step: object, item: Member | Product | Call) -> list[Use]:
    if isinstance(item, Member):
        reads, writes = item.loads, [item.target]
    elif isinstance(item, Product):
        reads, writes = (
            [walk_of(item.left, item.shape), right_walk(item)],
            [walk_of(item.target, item.shape)],
        )
    else:
        reads = [walk_over(operand) for operand in item.reads if operand.spec.numel]
        writes = [walk_over(operand) for operand in item.writes if operand and operand.spec.numel]
        writes += [_EFFECTS] * (item.node.is_random or item.node.is_check)
    return [
        *(Use(step, walk, False) for walk in reads),
        *(Use(step, walk, True) for walk in writes),
    ]


def right_walk(product: Product) -> Walk:
    shape, right = product.shape, product.right
    if product.panel_stride is not None:  # All panels of one matrix lie together.
        panels = math.ceil(shape[-2] / right.strides[-1])
        shape = (*shape[:-3], 1, 1, panels * product.panel_stride)
        right = right._replace(strides=(*right.strides[:-3], 0, 0, 1))
    return walk_of(right, shape)


def _is_point_for_point(earlier: Use, later: Use) -> bool:
    first, second = earlier.step.item, later.step.item
    if not isinstance(first, Member) or not isinstance(second, Member):
        return False
    if earlier.walk != later.walk or earlier.walk.lookups or first.indices or second.indices:
        return False
    if first.points != second.points or first.scans or second.scans:
        return False
    return all(use.step.item.is_pointwise for use in (earlier, later) if use.writes)


def fuse(items: Sequence[Item]) -> list[Group]:
    """Return the groups in an order in which they can run."""
    groups = [Group(Member(x, at) if isinstance(x, Statement) else x) for at, x in enumerate(items)]
    followers: dict[Group, list[tuple[Group, bool]]] = {group: [] for group in groups}
    for earlier, later in find_conflicts(uses_of(group, group.item) for group in groups):
        followers[earlier.step].append((later.step, _is_point_for_point(earlier, later)))
    for item, group, following in zip(items, groups, groups[1:]):
        if isinstance(item, Statement) and item.pairs and isinstance(following.item, Member):
            if group.members[0].points == following.item.points and not (
                item.indices or following.item.indices
            ):
                followers[group].append((following, True))
    for group in reversed(groups):
        if after := [(follower.root(), fusable) for follower, fusable in followers[group]]:
            group.level = max(follower.level for follower, _ in after)
            next_up = [(other, fusable) for other, fusable in after if other.level == group.level]
            others = list(dict.fromkeys(other for other, _ in next_up))
            if not (all(fusable for _, fusable in next_up) and group.absorb(others)):
                group.level += 1
    roots = [group for group in groups if group.merged_into is None]
    for group in roots:
        group.members.sort(key=lambda member: member.number)
    return sorted(roots, key=lambda group: -group.level)

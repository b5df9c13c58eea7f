"""Nested containers as a flat list of leaves and a description of the nesting."""

from __future__ import annotations

import collections
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from rushlight._core.tensor import Tensor

IsLeaf = Callable[[Any], bool] | None


class NodeDef(NamedTuple):
    """How one kind of container is taken apart and put together."""

    type: Any
    flatten_fn: Callable[[Any], tuple[Any, Any]]
    unflatten_fn: Callable[[Any, Any], Any]
    flatten_with_keys_fn: Callable[[Any], tuple[Any, Any]] | None = None


@dataclasses.dataclass(frozen=True)
class SequenceKey:
    """The step of a path that leads to a position."""

    idx: int

    def __str__(self) -> str:
        return f"[{self.idx!r}]"

    def get(self, sequence: Any) -> Any:
        return sequence[self.idx]


@dataclasses.dataclass(frozen=True)
class MappingKey:
    """The step of a path that leads to a key's value."""

    key: Any

    def __str__(self) -> str:
        return f"[{self.key!r}]"

    def get(self, mapping: Any) -> Any:
        return mapping[self.key]


@dataclasses.dataclass(frozen=True)
class GetAttrKey:
    """The step of a path that leads to an attribute."""

    name: str

    def __str__(self) -> str:
        return f".{self.name}"

    def get(self, holder: Any) -> Any:
        return getattr(holder, self.name)


class structseq(tuple):
    """The node type of an operator's named results."""


def _sequence_node(
    cls: Any, context_of: Callable[[Any], Any], build: Callable[[Any, Any], Any]
) -> NodeDef:
    def with_keys(items: Any) -> tuple[Any, Any]:
        keys = map(SequenceKey, range(len(items)))
        if cls is collections.namedtuple:
            return list(zip(map(GetAttrKey, items._fields), items)), context_of(items)
        return list(zip(keys, items)), context_of(items)

    return NodeDef(cls, lambda items: (list(items), context_of(items)), build, with_keys)


def _mapping_node(
    cls: Any, context_of: Callable[[Any], Any], build: Callable[[Any, Any], Any]
) -> NodeDef:
    def with_keys(items: Any) -> tuple[Any, Any]:
        return [(MappingKey(key), value) for key, value in items.items()], context_of(items)

    return NodeDef(cls, lambda items: (list(items.values()), context_of(items)), build, with_keys)


SUPPORTED_NODES: dict[Any, NodeDef] = {
    node.type: node
    for node in (
        _sequence_node(tuple, lambda _: None, lambda values, _: tuple(values)),
        _sequence_node(list, lambda _: None, lambda values, _: list(values)),
        _sequence_node(collections.namedtuple, type, lambda values, cls: cls(*values)),
        _sequence_node(structseq, type, lambda values, cls: cls(values)),
        _sequence_node(collections.deque, lambda items: items.maxlen, collections.deque),
        _mapping_node(dict, list, lambda values, keys: dict(zip(keys, values))),
        _mapping_node(
            collections.OrderedDict,
            list,
            lambda values, keys: collections.OrderedDict(zip(keys, values)),
        ),
        _mapping_node(
            collections.defaultdict,
            lambda items: [items.default_factory, list(items)],
            lambda values, context: collections.defaultdict(context[0], zip(context[1], values)),
        ),
    )
}


def node_of(tree: Any, is_leaf: IsLeaf = None) -> NodeDef | None:
    """Return the rules for a container, or None for a leaf."""
    if is_leaf is not None and is_leaf(tree):
        return None
    node = SUPPORTED_NODES.get(type(tree))
    if node is None and isinstance(tree, tuple):
        if hasattr(tree, "_fields"):
            return SUPPORTED_NODES[collections.namedtuple]
        if type(tree).__module__ == "rushlight.return_types":
            return SUPPORTED_NODES[structseq]
    return node


_DICTS = dict, collections.OrderedDict


class TreeSpec:
    """The nesting of a tree, without its leaves."""

    __slots__ = ("children_specs", "context", "is_flat", "num_leaves", "type")

    def __init__(
        self, type: Any, context: Any, children_specs: list[TreeSpec], num_leaves: int | None = None
    ) -> None:
        self.type, self.context, self.children_specs = type, context, children_specs
        if num_leaves is None:
            num_leaves = 1 if type is None else sum([c.num_leaves for c in children_specs])
        self.num_leaves: int = num_leaves
        self.is_flat = False  # If set, all children are leaves.

    @property
    def num_children(self) -> int:
        return len(self.children_specs)

    @property
    def num_nodes(self) -> int:
        return 1 + sum(child.num_nodes for child in self.children_specs)

    def is_leaf(self) -> bool:
        return self.type is None

    def children(self) -> list[TreeSpec]:
        return list(self.children_specs)

    def child(self, index: int) -> TreeSpec:
        return self.children_specs[index]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TreeSpec):
            return NotImplemented
        same_node = self.type is other.type and self.context == other.context
        return same_node and self.children_specs == other.children_specs

    def __hash__(self) -> int:
        return hash((self.type, *self.children_specs))

    def __repr__(self) -> str:
        if self.type is None:
            return "*"
        return f"TreeSpec({self.type.__name__}, {self.context}, {self.children_specs})"

    def unflatten(self, leaves: Iterable[Any]) -> Any:
        """Return the tree that has this nesting and these leaves."""
        leaves = list(leaves)
        if len(leaves) != self.num_leaves:
            raise ValueError(f"got {len(leaves)} leaves, but {self} holds {self.num_leaves}")
        return self._build(iter(leaves))

    def _build(self, leaves: Iterator[Any]) -> Any:
        if self.type is None:
            return next(leaves)
        if self.is_flat:
            values = list(itertools.islice(leaves, self.num_leaves))
        else:
            values = []
            for child in self.children_specs:
                values.append(next(leaves) if child is LEAF else child._build(leaves))
        return SUPPORTED_NODES[self.type].unflatten_fn(values, self.context)

    def flatten_up_to(self, tree: Any) -> list[Any]:
        """Return the subtrees of `tree` that stand where this nesting has its leaves."""
        if self.type is None:
            return [tree]
        pairs = zip(self.children_specs, self.children_of(tree))
        return [subtree for child, value in pairs for subtree in child.flatten_up_to(value)]

    def children_of(self, tree: Any) -> list[Any]:
        """Return the children of a container that matches this one. Keys may be in any order."""
        node = node_of(tree)
        if node is not None:
            values, context = node.flatten_fn(tree)
            if self.type in _DICTS and node.type in _DICTS:
                if set(context) == set(self.context):
                    return [tree[key] for key in self.context]
            elif (node.type, context, len(values)) == (self.type, self.context, self.num_children):
                return values
        raise ValueError(f"Node mismatch: expected {self}, but got {tree_flatten(tree)[1]}")


LEAF = TreeSpec(None, None, [])
_LEAF_TYPES = frozenset({Tensor, int, float, bool, type(None)})


def _flatten(tree: Any, leaves: list[Any], is_leaf: IsLeaf) -> TreeSpec:
    node = (is_leaf is None and SUPPORTED_NODES.get(type(tree))) or node_of(tree, is_leaf)
    if node is None:
        leaves.append(tree)
        return LEAF
    values, context = node.flatten_fn(tree)
    if type(values) is list and _LEAF_TYPES.issuperset(map(type, values)):
        leaves += values
        spec = TreeSpec(node.type, context, [LEAF] * len(values), len(values))
        spec.is_flat = True
        return spec
    children, start = [], len(leaves)
    for value in values:
        if type(value) in SUPPORTED_NODES or isinstance(value, tuple):
            children.append(_flatten(value, leaves, is_leaf))
        else:
            children.append(LEAF)
            leaves.append(value)
    return TreeSpec(node.type, context, children, len(leaves) - start)


def tree_flatten(tree: Any, is_leaf: IsLeaf = None) -> tuple[list[Any], TreeSpec]:
    """Return a tree's leaves, and the description that puts them together again."""
    leaves: list[Any] = []
    return leaves, _flatten(tree, leaves, is_leaf)


def tree_unflatten(leaves: Iterable[Any], treespec: TreeSpec) -> Any:
    """Return the tree that `tree_flatten` took apart, with these leaves."""
    if not isinstance(treespec, TreeSpec):
        raise TypeError(f"expected `treespec` to be a TreeSpec, got {type(treespec).__name__}")
    return treespec.unflatten(leaves)


def tree_map(func: Callable[..., Any], tree: Any, *rests: Any, is_leaf: IsLeaf = None) -> Any:
    """Return a tree of `func`'s results for each leaf, and for the matching parts of `rests`."""
    if rests:
        leaves, spec = tree_flatten(tree, is_leaf)
        return spec.unflatten(map(func, leaves, *map(spec.flatten_up_to, rests)))
    node = node_of(tree, is_leaf)
    if node is None:
        return func(tree)
    values, context = node.flatten_fn(tree)
    return node.unflatten_fn([tree_map(func, value, is_leaf=is_leaf) for value in values], context)


def broadcast_prefix(prefix: Any, spec: TreeSpec, is_leaf: IsLeaf = None) -> list[Any]:
    """Return a value of `prefix` for each leaf of `spec`: one of its leaves covers a subtree."""
    if node_of(prefix, is_leaf) is None:
        return [prefix] * spec.num_leaves
    leaves = []
    for value, child in zip(spec.children_of(prefix), spec.children_specs):
        is_plain = type(value) in _LEAF_TYPES
        leaves += (
            [value] * child.num_leaves if is_plain else broadcast_prefix(value, child, is_leaf)
        )
    return leaves

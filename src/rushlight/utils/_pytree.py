"""Utilities for nested containers, and the registry of the types that count as containers."""

from __future__ import annotations

import collections
import dataclasses
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from rushlight._core import pytree as _core
from rushlight._core.pytree import (
    LEAF,
    SUPPORTED_NODES,
    GetAttrKey,
    IsLeaf,
    MappingKey,
    NodeDef,
    SequenceKey,
    TreeSpec,
    node_of,
    tree_flatten,
    tree_map,
    tree_unflatten,
)

Context = PyTree = KeyEntry = DumpableContext = Any
KeyPath = tuple[Any, ...]
FlattenFunc = UnflattenFunc = FlattenWithKeysFunc = Callable[..., Any]
PyTreeSpec = TreeSpec
BUILTIN_TYPES = frozenset(SUPPORTED_NODES)
_PROTOCOL = 1

_dict_flatten, _dict_unflatten, _dict_flatten_with_keys = SUPPORTED_NODES[dict][1:]
_list_flatten, _list_unflatten, _list_flatten_with_keys = SUPPORTED_NODES[list][1:]
_tuple_flatten, _tuple_unflatten, _tuple_flatten_with_keys = SUPPORTED_NODES[tuple][1:]
_odict_flatten, _odict_unflatten = SUPPORTED_NODES[collections.OrderedDict][1:3]


@dataclasses.dataclass(frozen=True)
class _Serialized:
    name: str
    dump: Callable[[Any], Any] = json.dumps
    load: Callable[[Any], Any] = json.loads


SUPPORTED_SERIALIZED_TYPES: dict[Any, _Serialized] = {
    cls: _Serialized(f"{cls.__module__}.{cls.__name__}")
    for cls in (tuple, list, dict, collections.OrderedDict, collections.deque)
}


def register_pytree_node(
    cls: type,
    flatten_fn: Callable[..., Any],
    unflatten_fn: Callable[..., Any],
    *,
    serialized_type_name: str | None = None,
    to_dumpable_context: Callable[..., Any] | None = None,
    from_dumpable_context: Callable[..., Any] | None = None,
    flatten_with_keys_fn: Callable[..., Any] | None = None,
) -> None:
    """Make `cls` a container. `flatten_fn` gives its children and a context to rebuild it from."""
    if cls in SUPPORTED_NODES:
        raise ValueError(f"{cls} is already registered as pytree node.")
    if (to_dumpable_context is None) != (from_dumpable_context is None):
        raise ValueError(f"give both to_dumpable_context and from_dumpable_context for {cls}")
    SUPPORTED_NODES[cls] = NodeDef(cls, flatten_fn, unflatten_fn, flatten_with_keys_fn)
    if serialized_type_name is not None:
        SUPPORTED_SERIALIZED_TYPES[cls] = _Serialized(
            serialized_type_name,
            to_dumpable_context or json.dumps,
            from_dumpable_context or json.loads,
        )


_register_pytree_node = _private_register_pytree_node = register_pytree_node


def _deregister_pytree_node(cls: type) -> None:
    del SUPPORTED_NODES[cls]
    SUPPORTED_SERIALIZED_TYPES.pop(cls, None)


def register_dataclass(
    cls: type,
    *,
    field_names: list[str] | None = None,
    drop_field_names: list[str] | None = None,
    serialized_type_name: str | None = None,
) -> None:
    """Make a dataclass a container of those of its fields that are not None."""
    dropped = drop_field_names or []
    names = field_names or [f.name for f in dataclasses.fields(cls) if f.init]

    def flatten(value: Any) -> tuple[list[Any], Any]:
        kept = [name for name in names if name not in dropped and getattr(value, name) is not None]
        absent = [name for name in dict.fromkeys((*names, *dropped)) if name not in kept]
        return [getattr(value, name) for name in kept], [kept, absent]

    def with_keys(value: Any) -> tuple[list[Any], Any]:
        values, context = flatten(value)
        return list(zip(map(GetAttrKey, context[0]), values)), context

    def unflatten(values: Iterable[Any], context: Any) -> Any:
        return cls(**dict(zip(context[0], values)), **dict.fromkeys(context[1]))

    register_pytree_node(
        cls,
        flatten,
        unflatten,
        serialized_type_name=serialized_type_name,
        flatten_with_keys_fn=with_keys,
    )


def register_constant(cls: type) -> None:
    """Make instances of `cls` part of a tree's nesting, in place of leaves."""

    def flatten(value: Any) -> tuple[list[Any], Any]:
        return [], value

    register_pytree_node(cls, flatten, lambda _, value: value, flatten_with_keys_fn=flatten)


def treespec_leaf() -> TreeSpec:
    """Return the nesting of a single leaf."""
    return LEAF


LeafSpec = treespec_leaf


def is_namedtuple_instance(obj: Any) -> bool:
    """Return whether `obj` is a named tuple."""
    return isinstance(obj, tuple) and hasattr(obj, "_fields")


def tree_is_leaf(tree: Any, is_leaf: IsLeaf = None) -> bool:
    """Return whether `tree` is not a container."""
    return node_of(tree, is_leaf) is None


def _get_node_type(tree: Any) -> Any:
    node = node_of(tree)
    return type(tree) if node is None else node.type


def tree_leaves(tree: Any, is_leaf: IsLeaf = None) -> list[Any]:
    """Return a tree's leaves, in order."""
    return tree_flatten(tree, is_leaf)[0]


def tree_iter(tree: Any, is_leaf: IsLeaf = None) -> Iterator[Any]:
    """Iterate over a tree's leaves."""
    return iter(tree_leaves(tree, is_leaf))


def arg_tree_leaves(*args: Any, **kwargs: Any) -> list[Any]:
    """Return the leaves of a call's arguments."""
    return tree_leaves((args, kwargs))


def tree_structure(tree: Any, is_leaf: IsLeaf = None) -> TreeSpec:
    """Return a tree's nesting."""
    return tree_flatten(tree, is_leaf)[1]


def tree_map_(func: Callable[..., Any], tree: Any, *rests: Any, is_leaf: IsLeaf = None) -> Any:
    """Call `func` on each leaf for its effect, and return the tree."""
    leaves, spec = tree_flatten(tree, is_leaf)
    for values in zip(leaves, *map(spec.flatten_up_to, rests)):
        func(*values)
    return tree


def _predicate(which: Any) -> Callable[[Any], bool]:
    if callable(which) and not isinstance(which, type):
        return which
    return lambda value: isinstance(value, which)


def map_only(which: Any, /) -> Callable[..., Any]:
    """Return a decorator that applies a function only to values of some types, or of a test."""
    chosen = _predicate(which)
    return lambda func: lambda value: func(value) if chosen(value) else value


def tree_map_only(which: Any, func: Any, tree: Any, is_leaf: IsLeaf = None) -> Any:
    """Like `tree_map`, for the leaves of some types, or those that pass a test."""
    return tree_map(map_only(which)(func), tree, is_leaf=is_leaf)


def tree_map_only_(which: Any, func: Any, tree: Any, is_leaf: IsLeaf = None) -> Any:
    """Like `tree_map_`, for the leaves of some types, or those that pass a test."""
    return tree_map_(map_only(which)(func), tree, is_leaf=is_leaf)


def tree_all(pred: Any, tree: Any, is_leaf: IsLeaf = None) -> bool:
    """Return whether `pred` holds for every leaf."""
    return all(map(pred, tree_leaves(tree, is_leaf)))


def tree_any(pred: Any, tree: Any, is_leaf: IsLeaf = None) -> bool:
    """Return whether `pred` holds for some leaf."""
    return any(map(pred, tree_leaves(tree, is_leaf)))


def tree_all_only(types: Any, pred: Any, tree: Any, is_leaf: IsLeaf = None) -> bool:
    """Return whether `pred` holds for every leaf of `types`."""
    return all(map(pred, filter(_predicate(types), tree_leaves(tree, is_leaf))))


def tree_any_only(types: Any, pred: Any, tree: Any, is_leaf: IsLeaf = None) -> bool:
    """Return whether `pred` holds for some leaf of `types`."""
    return any(map(pred, filter(_predicate(types), tree_leaves(tree, is_leaf))))


def _broadcast_to_and_flatten(tree: Any, treespec: TreeSpec, is_leaf: IsLeaf = None) -> Any:
    try:
        return _core.broadcast_prefix(tree, treespec, is_leaf)
    except ValueError:
        return None


def tree_leaves_with_path(tree: Any, is_leaf: IsLeaf = None) -> list[tuple[KeyPath, Any]]:
    """Return each leaf, after the keys that lead to it."""
    node = node_of(tree, is_leaf)
    if node is None:
        return [((), tree)]
    if node.flatten_with_keys_fn is None:
        raise ValueError(f"{node.type} was registered without a flatten_with_keys_fn")
    return [
        ((key, *path), leaf)
        for key, child in node.flatten_with_keys_fn(tree)[0]
        for path, leaf in tree_leaves_with_path(child, is_leaf)
    ]


def tree_flatten_with_path(tree: Any, is_leaf: IsLeaf = None) -> tuple[list[Any], TreeSpec]:
    """Like `tree_flatten`, with each leaf after the keys that lead to it."""
    return tree_leaves_with_path(tree, is_leaf), tree_structure(tree, is_leaf)


def tree_map_with_path(func: Any, tree: Any, *rests: Any, is_leaf: IsLeaf = None) -> Any:
    """Like `tree_map`, with each leaf's path as `func`'s first argument."""
    pairs, spec = tree_flatten_with_path(tree, is_leaf)
    rows = zip(pairs, *map(spec.flatten_up_to, rests))
    return spec.unflatten(func(*pair, *others) for pair, *others in rows)


def keystr(kp: KeyPath) -> str:
    """Return a path as Python would spell it."""
    return "".join(map(str, kp))


def key_get(obj: Any, kp: KeyPath) -> Any:
    """Return the part of a tree that a path leads to."""
    for key in kp:
        obj = key.get(obj)
    return obj


def _to_json(spec: TreeSpec) -> dict[str, Any]:
    if spec.is_leaf():
        return {"type": None, "context": None, "children_spec": []}
    if spec.type not in SUPPORTED_SERIALIZED_TYPES:
        raise NotImplementedError(f"{spec.type} was registered without a serialized_type_name")
    form = SUPPORTED_SERIALIZED_TYPES[spec.type]
    children = [_to_json(child) for child in spec.children_specs]
    return {"type": form.name, "context": form.dump(spec.context), "children_spec": children}


def _from_json(data: dict[str, Any]) -> TreeSpec:
    if data["type"] is None:
        return LEAF
    for cls, form in SUPPORTED_SERIALIZED_TYPES.items():
        if form.name == data["type"]:
            children = [_from_json(child) for child in data["children_spec"]]
            return TreeSpec(cls, form.load(data["context"]), children)
    raise NotImplementedError(f"no container is registered under the name {data['type']!r}")


def treespec_dumps(treespec: TreeSpec, protocol: int | None = None) -> str:
    """Return a nesting as JSON."""
    if protocol not in (None, _PROTOCOL):
        raise ValueError(f"Unknown protocol {protocol}")
    return json.dumps((_PROTOCOL, _to_json(treespec)))


def treespec_loads(serialized: str) -> TreeSpec:
    """Return the nesting that `treespec_dumps` wrote."""
    protocol, data = json.loads(serialized)
    if protocol != _PROTOCOL:
        raise ValueError(f"Unknown protocol {protocol}")
    return _from_json(data)


__all__ = ["GetAttrKey", "MappingKey", "SequenceKey", "tree_flatten", "tree_map", "tree_unflatten"]

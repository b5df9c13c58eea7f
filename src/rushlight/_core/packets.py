"""The objects under `torch.ops`: a packet for each name, and an overload for each schema."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from rushlight._core import registry
from rushlight._core.operator import Kind, Operator, Tag
from rushlight._core.overloads import resolver
from rushlight._core.schema import Schema


def bind(op: Operator, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, ...]:
    """Return a call's arguments in the schema's order and in canonical form."""
    code = op.code
    names = [argument.name for argument in code.arguments]
    if len(args) > len(names) or not kwargs.keys() <= set(names[len(args) :]):
        raise TypeError(f"{len(args)} arguments and keywords {list(kwargs)} do not fit {op.schema}")
    given = dict(zip(names, args), **kwargs)
    return tuple(
        convert(given.get(name, default))
        for name, convert, default in zip(names, code.converters, code.defaults)
    )


def _with_lists(results: Any, returns_list: bool) -> Any:
    return list(results) if returns_list and type(results) is tuple else results


def _returns_list(op: Operator) -> bool:
    returns = op.schema.returns
    return len(returns) == 1 and returns[0].type.is_list


class OpOverload:
    """One schema of an operator, such as `torch.ops.aten.add.Tensor`."""

    __module__ = "rushlight._ops"

    def __init__(self, op: Operator) -> None:
        self.operator = op
        self.namespace, self._opname = op.namespace, op.name
        self._overloadname = op.overload or "default"
        self.__name__ = f"{op.name}.{self._overloadname}"
        self.__doc__ = op.__doc__
        self._returns_list = _returns_list(op)
        self._call = resolver(op.name, "operator", [op], self)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return _with_lists(self._call(*args, **kwargs), self._returns_list)

    def __repr__(self) -> str:
        return f"<OpOverload(op='{self.overloadpacket}', overload='{self._overloadname}')>"

    def __str__(self) -> str:
        return str(self.operator)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.overloadpacket, self._overloadname)

    def name(self) -> str:
        """Return the qualified name, such as `aten::add.Tensor`."""
        return f"{self.namespace}::{self._opname}.{self.operator.overload}".removesuffix(".")

    @property
    def _name(self) -> str:
        return self.name()

    @property
    def _schema(self) -> Schema:
        return self.operator.schema

    @property
    def tags(self) -> list[Tag]:
        return list(self.operator.tags)

    @property
    def overloadpacket(self) -> OpOverloadPacket:
        return packet_of(self.namespace, self._opname)

    _overloadpacket = overloadpacket

    @property
    def is_view(self) -> bool:
        """Whether the result may share an argument's storage without writing to it."""
        return self._schema.has_alias_annotations and not self._schema.is_mutable

    def decompose(self, *args: Any, **kwargs: Any) -> Any:
        """Run a composite's decomposition. Returns `NotImplemented` for any other operator."""
        if self.operator.kind is not Kind.COMPOSITE:
            return NotImplemented
        return self.operator.body(*bind(self.operator, args, kwargs))


class OpOverloadPacket:
    """All overloads of one name, such as `torch.ops.aten.add`. A call picks the first that fits."""

    __module__ = "rushlight._ops"

    def __init__(self, namespace: str, name: str) -> None:
        self._namespace, self.__name__ = namespace, name
        self._qualified_op_name = f"{namespace}::{name}"

    def _operators(self) -> dict[str, Operator]:
        return registry.packet(self._namespace, self.__name__)

    @functools.cached_property
    def _call(self) -> Callable[..., Any]:
        overloads = list(self._operators().values())
        call = resolver(self.__name__, "operator", overloads, self)
        returns_list = any(map(_returns_list, overloads))
        return lambda *args, **kwargs: _with_lists(call(*args, **kwargs), returns_list)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def __getattr__(self, name: str) -> OpOverload:
        op = None if name[:2] == "__" else self._operators().get("" if name == "default" else name)
        if op is None:
            raise AttributeError(f"The underlying op of '{self}' has no overload name '{name}'")
        setattr(self, name, op.public)
        return op.public

    def forget_overloads(self) -> None:
        """Drop what was looked up, after an overload has been added or removed."""
        for name, value in list(vars(self).items()):
            if name == "_call" or isinstance(value, OpOverload):
                delattr(self, name)

    def overloads(self) -> list[str]:
        """Return the names of the overloads."""
        return [name or "default" for name in self._operators()]

    def op_overloads(self) -> list[OpOverload]:
        """Return the overloads."""
        return [op.public for op in self._operators().values()]

    def __iter__(self) -> Iterator[str]:
        return iter(self.overloads())

    __dir__ = overloads

    def __repr__(self) -> str:
        return f"<OpOverloadPacket(op='{self}')>"

    def __str__(self) -> str:
        return f"{self._namespace}.{self.__name__}"

    def __reduce__(self) -> tuple[Any, ...]:
        return packet_of, (self._namespace, self.__name__)


@functools.cache
def packet_of(namespace: str, name: str) -> OpOverloadPacket:
    """Return the one packet that stands for a name."""
    return OpOverloadPacket(namespace, name)


class Namespace:
    """The operators of one namespace, such as `torch.ops.aten`."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, name: str) -> OpOverloadPacket:
        is_aten = self.__name__ == "aten"
        declared = registry.aliases.get(name, name) if is_aten else name
        if not registry.packet(self.__name__, declared):
            raise AttributeError(f"torch.ops.{self.__name__} has no operator {name!r}")
        packet = packet_of(self.__name__, declared)
        if is_aten:  # A user's operators can be removed again.
            setattr(self, name, packet)
        return packet

    def __dir__(self) -> list[str]:
        return registry.names_in(self.__name__)

    def __iter__(self) -> Iterator[str]:
        return iter(dir(self))

    def __repr__(self) -> str:
        return f"<namespace torch.ops.{self.__name__}>"

"""Operator schemas in ATen's notation: `ns::name.overload(Type arg=default, *, ...) -> returns`."""

from __future__ import annotations

import ast
import dataclasses
import re
from typing import Any

from rushlight._core import devices, dtypes

MAX_LENGTH = 20_000
_HEAD = re.compile(r"\s*(?:([A-Za-z_]\w*)::)?([A-Za-z_]\w*)(?:\.([A-Za-z_]\w*))?\s*\(", re.ASCII)
_ITEM = re.compile(
    r"(?P<base>[A-Za-z_][\w.]*)(?:\((?P<alias>[^()]*)\))?(?P<optional_item>\?(?=\[))?"
    r"(?P<list>\[\d{0,3}\])?(?P<optional>\?)?(?:\s+(?P<name>[A-Za-z_]\w*)(?:\s*=(?P<default>.+))?)?",
    re.ASCII | re.DOTALL,
)
_ALIAS = re.compile(r"([a-z*]\w*(?:\|[a-z*]\w*)*)(!?)(?:\s*->\s*([a-z*]\w*(?:\|[a-z*]\w*)*))?")
# A string that is not closed runs to the end, so that no part of the text is scanned twice.
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|[][(),]""", re.DOTALL)
_NAMED_DEFAULTS = {
    **dtypes.BY_NAME,
    "Mean": 1,
    "long": dtypes.int64,
    "float": dtypes.float32,
    "strided": devices.strided,
    "contiguous_format": devices.contiguous_format,
}
# The name that each base type has in script's type system.
_BASE_TYPES = {
    "Tensor": "Tensor", "int": "int", "SymInt": "int", "float": "float", "SymFloat": "float",
    "bool": "bool", "SymBool": "bool", "str": "str", "Scalar": "number", "ScalarType": "int",
    "Layout": "int", "MemoryFormat": "int", "Device": "Device", "Generator": "Generator",
    "complex": "complex", "Any": "Any", "Storage": "Storage",
}  # fmt: skip


@dataclasses.dataclass(frozen=True)
class AliasInfo:
    """An annotation such as `(a!)`: the sets whose storage a value shares, and if it is written."""

    text: str
    before_set: frozenset[str]
    after_set: frozenset[str]
    is_write: bool


@dataclasses.dataclass(frozen=True)
class Type:
    base: str
    optional: bool = False
    is_list: bool = False
    length: int | None = None
    optional_items: bool = False

    def __str__(self) -> str:
        text = _BASE_TYPES[self.base]
        text = f"Optional[{text}]" if self.optional_items else text
        text = f"List[{text}]" if self.is_list else text
        return f"Optional[{text}]" if self.optional else text


@dataclasses.dataclass(frozen=True)
class Argument:
    name: str
    type: Type
    alias_info: AliasInfo | None = None
    default_text: str | None = None
    kwarg_only: bool = False

    def has_default_value(self) -> bool:
        return self.default_text is not None

    @property
    def default_value(self) -> Any:
        if self.default_text is None:
            return None
        if self.default_text in _NAMED_DEFAULTS:
            return _NAMED_DEFAULTS[self.default_text]
        if self.default_text in ("inf", "-inf"):
            return float(self.default_text)
        return ast.literal_eval(self.default_text)

    @property
    def is_write(self) -> bool:
        return self.alias_info is not None and self.alias_info.is_write

    @property
    def is_out(self) -> bool:
        return self.kwarg_only and self.is_write

    def __str__(self) -> str:
        kind = self.type
        text = kind.base + (f"({self.alias_info.text})" if self.alias_info else "")
        text += "?" * kind.optional_items + f"[{kind.length or ''}]" * kind.is_list
        text += "?" * kind.optional + (f" {self.name}" if self.name else "")
        return text if self.default_text is None else f"{text}={self.default_text}"


@dataclasses.dataclass(frozen=True)
class Schema:
    name: str  # With its namespace.
    overload_name: str
    arguments: list[Argument]
    returns: list[Argument]

    @property
    def is_mutable(self) -> bool:
        return any(argument.is_write for argument in self.arguments)

    @property
    def has_alias_annotations(self) -> bool:
        return any(argument.alias_info for argument in (*self.arguments, *self.returns))

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        items = [str(argument) for argument in self.arguments]
        keywords = [argument.kwarg_only for argument in self.arguments]
        if any(keywords):
            items.insert(keywords.index(True), "*")
        returns = ", ".join(map(str, self.returns))
        returns = returns if len(self.returns) == 1 else f"({returns})"
        overload = f".{self.overload_name}" if self.overload_name else ""
        return f"{self.name}{overload}({', '.join(items)}) -> {returns}"

    __repr__ = __str__


def parse_name(text: str) -> tuple[str, str, str]:
    """Return the namespace, name and overload name that `text` starts with."""
    if len(text) > MAX_LENGTH:
        raise RuntimeError(f"invalid schema {text[:200]!r}: it has over {MAX_LENGTH} characters")
    if (head := _HEAD.match(text)) is None:
        raise RuntimeError(f"invalid schema {text[:200]!r}: expected 'name(arguments) -> returns'")
    return head[1] or "", head[2], head[3] or ""


def parse_schema(text: str) -> Schema:
    """Return the schema that `text` spells. Raises `RuntimeError` if it is malformed."""
    namespace, name, overload = parse_name(text)
    try:
        items, rest = _split_group(text[text.index("(") :])
        if not rest.startswith("->"):
            raise ValueError("expected '->' and the return types")
        rest = rest[2:].strip()
        returned, rest = _split_group(rest if rest.startswith("(") else f"({rest})")
        if rest or items.count("*") > 1:
            raise ValueError(f"unexpected {rest or '*'!r}")
        star = items.index("*") if "*" in items else len(items)
        arguments = [_parse_item(item, at > star) for at, item in enumerate(items) if at != star]
        names = {argument.name for argument in arguments}
        if "" in names or len(names) < len(arguments):
            raise ValueError("each argument needs a name of its own")
        returns = [_parse_item(item, False) for item in returned]
    except ValueError as error:
        raise RuntimeError(f"invalid schema {text[:500]!r}: {error!s:.300}") from None
    return Schema(f"{namespace}::{name}" if namespace else name, overload, arguments, returns)


def _split_group(text: str) -> tuple[list[str], str]:
    """Split the bracketed group that `text` starts with at its commas; also return what follows."""
    items, depth, start = [], 0, 1
    for token in _TOKEN.finditer(text):
        depth += (token[0] in ("(", "[")) - (token[0] in (")", "]"))
        if depth == 0 or (depth == 1 and token[0] == ","):
            items.append(text[start : token.start()].strip())
            start = token.end()
        if depth == 0:
            return ([] if items == [""] else items), text[start:].strip()
    raise ValueError("a bracket is not closed")


def _parse_item(text: str, kwarg_only: bool) -> Argument:
    item = _ITEM.fullmatch(text)
    if item is None or item["base"] not in _BASE_TYPES:
        raise ValueError(f"cannot read {text!r}")
    length = int(item["list"][1:-1] or 0) or None if item["list"] else None
    flags = bool(item["optional"]), bool(item["list"])
    kind = Type(item["base"], *flags, length, bool(item["optional_item"]))
    alias = None if item["alias"] is None else _parse_alias(item["alias"])
    default = item["default"] and item["default"].strip()
    argument = Argument(item["name"] or "", kind, alias, default, kwarg_only)
    try:
        _ = argument.default_value
    except (ValueError, SyntaxError, TypeError, OverflowError, MemoryError, RecursionError):
        raise ValueError(f"the default of {argument.name} is not a literal") from None
    return argument


def _parse_alias(text: str) -> AliasInfo:
    alias = _ALIAS.fullmatch(text.strip())
    if alias is None:
        raise ValueError(f"cannot read the alias annotation {text!r}")
    before, after = alias[1].split("|"), (alias[3] or alias[1]).split("|")
    return AliasInfo(alias[0], frozenset(before), frozenset(after), bool(alias[2]))

"""The unpickler that runs no code named in a file, and the list of what it accepts."""

from __future__ import annotations

import _compat_pickle
import collections
import functools
import pickle
import pickletools
from collections.abc import Iterable
from typing import Any

import rushlight
from rushlight._api.storages import LEGACY_STORAGES
from rushlight._compat.paths import is_within, own_name, torch_home, torch_name
from rushlight._core import dtypes

_marked_safe: list[Any] = []


def add_safe_globals(safe_globals: Iterable[Any]) -> None:
    """Let `load` use these classes and functions. An entry may be `(object, "its.saved.path")`."""
    _marked_safe.extend(
        [entry for entry in dict.fromkeys(safe_globals) if entry not in _marked_safe]
    )


def get_safe_globals() -> list[Any]:
    """Return what has been marked safe."""
    return list(_marked_safe)


def clear_safe_globals() -> None:
    """Forget everything that has been marked safe."""
    _marked_safe.clear()


class safe_globals:
    """A block within which `load` may use these classes and functions."""

    def __init__(self, safe_globals: Iterable[Any]) -> None:
        self.safe_globals = list(safe_globals)

    def __enter__(self) -> None:
        _marked_safe.extend(self.safe_globals)

    def __exit__(self, *exception: object) -> None:
        for entry in self.safe_globals:
            if entry in _marked_safe:
                _marked_safe.remove(entry)


def _encode(text: str, encoding: str) -> bytes:
    """How protocol 2 spells bytes. Any other codec would be an import that the file chose."""
    if encoding != "latin1":
        raise pickle.UnpicklingError(f"unexpected encoding {encoding!r} of bytes")
    return text.encode("latin1")


def _bytearray(content: bytes = b"") -> bytearray:
    return bytearray(memoryview(content))  # Refuses a length, which would be allocated.


@functools.cache
def _callable_by_default() -> dict[str, Any]:
    rebuilders = {n: f for n, f in vars(rushlight._utils).items() if n.startswith("_rebuild_")}
    return {f"torch._utils.{name}": function for name, function in rebuilders.items()} | {
        "torch._tensor._rebuild_from_type_v2": rushlight._tensor._rebuild_from_type_v2,
        "torch.serialization._get_layout": rushlight.serialization._get_layout,
        "torch.nn.parameter.Parameter": rushlight.nn.Parameter,
        "torch.Size": rushlight.Size,
        "torch.device": rushlight.device,
        "collections.OrderedDict": collections.OrderedDict,
        "collections.Counter": collections.Counter,
        "builtins.set": set,
        "builtins.complex": complex,
        "builtins.bytes": lambda: b"",
        "builtins.bytearray": _bytearray,
        "_codecs.encode": _encode,
    }


@functools.cache
def _named_by_default() -> dict[str, Any]:
    """Return what a file may mention and not call, since a call could allocate without limit."""
    named: dict[str, Any] = dtypes.BY_NAME | {cls.__name__: cls for cls in LEGACY_STORAGES.values()}
    named |= {"Tensor": rushlight.Tensor, "storage.UntypedStorage": rushlight.UntypedStorage}
    return {f"torch.{name}": value for name, value in named.items()}


def _by_path(entry: Any) -> tuple[str, Any]:
    if isinstance(entry, tuple):
        return torch_name(entry[1]), entry[0]
    name, module = entry.__qualname__, entry.__module__
    return (
        f"{torch_home(entry, name) if is_within(own_name(module), 'rushlight') else module}.{name}",
        entry,
    )


def _path(module: str, name: str) -> str:
    """Return a global's name as it is today: protocol 2 uses the names of Python 2."""
    renamed = _compat_pickle.IMPORT_MAPPING.get(module, module), name
    module, name = _compat_pickle.NAME_MAPPING.get((module, name), renamed)
    return f"{torch_name(module)}.{name}"


def unsafe_globals_in(content: bytes) -> list[str]:
    operations = [(op.name, arg) for op, arg, _ in pickletools.genops(content)]
    if any(name == "STACK_GLOBAL" for name, _ in operations):
        raise pickle.UnpicklingError("the globals of pickle protocol 4 or later cannot be listed")
    paths = {_path(*str(arg).split(" ", 1)) for name, arg in operations if name == "GLOBAL"}
    known = {*_named_by_default(), *_callable_by_default(), *dict(map(_by_path, _marked_safe))}
    return sorted(paths - known)


def _refusal(problem: str, advice: str = "") -> pickle.UnpicklingError:
    return pickle.UnpicklingError(
        f"Weights only load failed. {problem}. {advice}If you trust the file, pass "
        f"weights_only=False, which lets it run any code."
    )


class _Dispatch(dict):
    def __missing__(self, code: int) -> Any:
        raise _refusal(f"Unsupported operand {code}: the file may be corrupt or no checkpoint")


_OPCODES = {
    name: code[0]
    for name, code in vars(pickle).items()
    if isinstance(code, bytes) and len(code) == 1
}
# The position on the stack of what each opcode calls.
_CALLS = {"REDUCE": -2, "NEWOBJ": -2, "NEWOBJ_EX": -3}
_REFUSED = ("INST", "OBJ", "EXT1", "EXT2", "EXT4", "BYTEARRAY8")


def _checking_callee(opcode: str) -> Any:
    load, position = pickle._Unpickler.dispatch[_OPCODES[opcode]], _CALLS[opcode]

    def checked(self: Any) -> None:
        if id(callee := self.stack[position]) not in self.callable:
            raise _refusal(f"The file calls {callee!r}, which is not allowed")
        load(self)

    return checked


class WeightsUnpickler(pickle._Unpickler):
    """Builds tensors, plain containers and what is marked safe, and nothing else."""

    stack: list[Any]
    fetch: Any

    def __init__(self, file: Any, **options: Any) -> None:
        super().__init__(file, **options)
        marked = dict(map(_by_path, _marked_safe))
        callables = _callable_by_default() | marked
        self.allowed = _named_by_default() | callables
        self.callable = set(map(id, callables.values()))
        self.stateful = {
            collections.OrderedDict,
            *(c for c in marked.values() if isinstance(c, type)),
        }

    def persistent_load(self, reference: Any) -> Any:
        return self.fetch(reference)

    def find_class(self, module: str, name: str) -> Any:
        path = _path(module, name)
        if path not in self.allowed:
            advice = f"Allow it with torch.serialization.safe_globals([{path}]). "
            raise _refusal(f"Unsupported global: GLOBAL {path} was not an allowed global", advice)
        return self.allowed[path]

    def load_build(self) -> None:
        if (kind := type(self.stack[-2])) not in self.stateful:
            advice = f"Allow it with torch.serialization.safe_globals([{kind.__qualname__}]). "
            raise _refusal(f"The file sets the state of a {kind}", advice)
        super().load_build()  # type: ignore[misc]

    dispatch = _Dispatch(pickle._Unpickler.dispatch)
    dispatch[_OPCODES["BUILD"]] = load_build


WeightsUnpickler.dispatch.update({_OPCODES[name]: _checking_callee(name) for name in _CALLS})
for _name in _REFUSED:
    del WeightsUnpickler.dispatch[_OPCODES[_name]]

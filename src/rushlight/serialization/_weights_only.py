"""The unpickler that runs no code named in a file, and does work in proportion to its length."""

from __future__ import annotations

import collections
import inspect
import pickle
from collections.abc import Callable, Iterable
from typing import Any

from rushlight._api.storages import _Elements
from rushlight._core.tensor import Tensor
from rushlight.serialization import _safe_globals

MAX_NESTING = 100
# A pickle can name one value many times over, and each use may hash or copy all of it.
_FREE_WORK, _WORK_PER_BYTE = 1 << 16, 16
_MOST_EXPANDED = 1 << 24  # Elements, in a part of a sparse tensor that repeats its data.
_CONTAINERS = (tuple, list, set, frozenset, dict)
_OPCODES = {
    name: code[0]
    for name, code in vars(pickle).items()
    if isinstance(code, bytes) and len(code) == 1
}
_REFUSED = ("INST", "OBJ", "EXT1", "EXT2", "EXT4", "BYTEARRAY8", "READONLY_BUFFER")


def _refusal(problem: str, advice: str = "") -> pickle.UnpicklingError:
    return pickle.UnpicklingError(
        f"Weights only load failed. {problem}. {advice}If you trust the file, pass "
        f"weights_only=False, which lets it run any code."
    )


def _corrupt(problem: str) -> pickle.UnpicklingError:
    return pickle.UnpicklingError(f"the checkpoint's pickle is truncated or corrupt: {problem}")


class _Dispatch(dict):
    def __missing__(self, code: int) -> Any:
        raise _refusal(f"Unsupported operand {code}: the file may be corrupt or no checkpoint")


class WeightsUnpickler(pickle._Unpickler):
    """Builds tensors, plain containers and what is marked safe, and nothing else."""

    stack: list[Any]
    metastack: list[list[Any]]
    fetch: Any
    dispatch = _Dispatch(pickle._Unpickler.dispatch)

    def __init__(self, file: Any, **options: Any) -> None:
        super().__init__(file, **options)
        marked, own = _safe_globals.marked_by_path(), _safe_globals.callable_by_default()
        self.allowed = _safe_globals.named_by_default() | own | marked
        self.own, self.marked = (set(map(id, each.values())) for each in (own, marked))
        self.tell, self.work, self.allowed_work = file.tell, 0, _FREE_WORK

    def load(self) -> Any:
        try:
            return super().load()
        except EOFError:
            raise _corrupt("it ends too soon") from None
        except (pickle.UnpicklingError, RuntimeError, OSError, MemoryError, Warning):
            raise
        except Exception as error:  # The opcodes trust their operands, and fail in many ways.
            raise _corrupt(f"{type(error).__name__}: {str(error)[:300]}") from error

    def persistent_load(self, reference: Any) -> Any:
        self.visit([reference])
        return self.fetch(reference)

    def find_class(self, module: str, name: str) -> Any:
        path = _safe_globals.path_of(module, name)
        if path not in self.allowed:
            advice = f"Allow it with torch.serialization.safe_globals([{path[:200]}]). "
            problem = f"Unsupported global: GLOBAL {path[:200]} was not an allowed global"
            raise _refusal(problem, advice)
        return self.allowed[path]

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > self.allowed_work:
            self.allowed_work = _FREE_WORK + _WORK_PER_BYTE * self.tell()
            if self.work > self.allowed_work:
                raise _refusal("The file repeats its keys or arguments far beyond its own size")

    def visit(self, values: Iterable[Any], depth: int = 0) -> None:
        """Count the work of hashing or copying values, which recurses in C without a limit."""
        if depth > MAX_NESTING:
            raise _refusal(f"A key or an argument is nested more than {MAX_NESTING} deep")
        for value in values:
            if isinstance(value, _CONTAINERS):
                self.spend(1 + len(value))
                self.visit(value.items() if isinstance(value, dict) else value, depth + 1)
            elif type(value) in (str, bytes, bytearray):
                self.spend(len(value) >> 2)

    def check_keys(self, keys: Iterable[Any]) -> None:
        self.visit([key for key in keys if type(key) is not str])

    def check_target(self, target: Any, kind: type) -> None:
        if not isinstance(target, kind) and id(type(target)) not in self.marked:
            raise _refusal(f"The file uses a {type(target).__name__} as a {kind.__name__}")

    def check_state(self, cls: type, state: Any) -> None:
        """Attributes may not run a setter, or put something callable in the place of a method."""
        for part in state if isinstance(state, tuple) else (state,):
            for name, value in part.items() if isinstance(part, dict) else ():
                self.spend(1)
                found = getattr(cls, name, None)
                is_special = name.startswith("__") and name.endswith("__")
                hides = callable(value) and (found is not None or is_special)
                if hides or inspect.isdatadescriptor(found):
                    raise _refusal(f"The file sets the field {name[:100]!r} of a {cls.__name__}")

    def check_build(self, target: Any, state: Any) -> None:
        kind = type(target)
        if kind is collections.OrderedDict:
            self.check_state(kind, state)
        elif id(kind) not in self.marked:
            advice = f"Allow it with torch.serialization.safe_globals([{kind.__qualname__}]). "
            raise _refusal(f"The file sets the state of a {kind}", advice)

    def check_call(self, callee: Any, args: Any, kwargs: Any = None) -> None:
        if type(args) is not tuple:
            raise _corrupt(f"the arguments of a call are a {type(args).__name__}")
        if id(callee) not in self.own:
            if id(callee) not in self.marked:
                called = callee if isinstance(callee, type) else type(callee)
                raise _refusal(f"The file calls {called}, which is not allowed")
            return
        name = callee.__name__
        if kwargs:
            raise _corrupt(f"{name} is given keyword arguments")
        if name in ("_rebuild_from_type_v2", "_rebuild_parameter_with_state"):
            self.check_state(Tensor, args[3])
            args = args[:3]
        self.visit(args)
        if name == "_rebuild_from_type_v2":
            self.check_call(args[0], args[2])
        elif name == "_rebuild_wrapper_subclass" and id(args[0]) not in self.marked:
            raise _refusal("The file makes a tensor that has no values")
        else:
            _check_tensor_arguments(name, args)


def _check_tensor_arguments(name: str, args: tuple[Any, ...]) -> None:
    """A tensor of one byte can claim any size, so none may go where it would be iterated over."""
    first: Any = _Elements if name.startswith("_rebuild_tensor") else ()
    first = Tensor if name.startswith(("_rebuild_parameter", "Parameter")) else first
    if first and not isinstance(args[0], first):
        raise _corrupt(f"{name} is given a {type(args[0]).__name__}")
    others = list(args[bool(first) :])
    if name == "_rebuild_sparse_tensor" and type(args[1]) is tuple:
        others += [
            part
            for part in args[1]
            if isinstance(part, Tensor) and part.numel() > max(part._spec.span, _MOST_EXPANDED)
        ]
    elif args and name == "OrderedDict" and isinstance(args[0], _CONTAINERS):
        others += args[0]  # Its pairs.
    if any(isinstance(each, (Tensor, _Elements)) for each in others):
        raise _corrupt(f"{name} is given a tensor where it takes none, or one far beyond its data")


def _check_items(self: WeightsUnpickler, target: Any, kind: type, keys: Any = ()) -> None:
    self.check_target(target, kind)
    self.check_keys(keys)


# What is checked before an opcode runs. After a mark, the rest of the stack is in `metastack`.
_CHECKS: dict[str, Callable[[WeightsUnpickler], None]] = {
    "REDUCE": lambda self: self.check_call(*self.stack[-2:]),
    "NEWOBJ": lambda self: self.check_call(*self.stack[-2:]),
    "NEWOBJ_EX": lambda self: self.check_call(*self.stack[-3:]),
    "BUILD": lambda self: self.check_build(*self.stack[-2:]),
    "APPEND": lambda self: self.check_target(self.stack[-2], list),
    "APPENDS": lambda self: self.check_target(self.metastack[-1][-1], list),
    "SETITEM": lambda self: _check_items(self, self.stack[-3], dict, self.stack[-2:-1]),
    "SETITEMS": lambda self: _check_items(self, self.metastack[-1][-1], dict, self.stack[::2]),
    "ADDITEMS": lambda self: _check_items(self, self.metastack[-1][-1], set, self.stack),
    "DICT": lambda self: self.check_keys(self.stack[::2]),
    "FROZENSET": lambda self: self.check_keys(self.stack),
}


def _checked(check: Callable[[Any], None], load: Callable[[Any], None]) -> Callable[[Any], None]:
    def run(self: WeightsUnpickler) -> None:
        check(self)
        load(self)

    return run


for _name, _check in _CHECKS.items():
    _code = _OPCODES[_name]
    WeightsUnpickler.dispatch[_code] = _checked(_check, WeightsUnpickler.dispatch[_code])
for _name in _REFUSED:
    del WeightsUnpickler.dispatch[_OPCODES[_name]]

"""A small writer of LLVM IR text. It emits SSA form, so no optimisation passes are needed."""

from __future__ import annotations

import contextlib
import itertools
import math
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any

BITS = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64, "half": 16, "float": 32, "double": 64}
_FLOATS = ("half", "float", "double")


def type_of(element: str, width: int) -> str:
    """A width of 0 means a scalar."""
    return f"<{width} x {element}>" if width else element


def _literal(element: str, value: Any) -> str:
    if element not in _FLOATS:
        bits = BITS[element]
        return str((int(value) + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1))
    if element == "float":
        too_large = abs(value) >= 2.0**128 - 2.0**103
        value = (
            math.copysign(math.inf, value)
            if too_large
            else struct.unpack("f", struct.pack("f", value))[0]
        )
    return "0x" + struct.pack(">d", value).hex().upper()


def _operator(
    for_floats: str, for_integers: str, swapped: bool = False
) -> Callable[[Reg, Any], Reg]:
    def apply(self: Reg, other: Any) -> Reg:
        left, right = (self.like(other), self) if swapped else (self, self.like(other))
        return left.binary(for_floats if self.is_float else for_integers, right)

    return apply


def _comparison(for_floats: str, for_integers: str) -> Callable[[Reg, Any], Reg]:
    return lambda self, other: self.compare(for_floats if self.is_float else for_integers, other)


class Reg:
    """A scalar or vector value in a function. Integer operators are signed."""

    __slots__ = ("element", "function", "name", "width")

    def __init__(self, function: Function, name: str, element: str, width: int = 0) -> None:
        self.function, self.name, self.element, self.width = function, name, element, width

    @property
    def type(self) -> str:
        return type_of(self.element, self.width)

    @property
    def is_float(self) -> bool:
        return self.element in _FLOATS

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def like(self, value: Any) -> Reg:
        return (
            value if type(value) is Reg else self.function.constant(value, self.element, self.width)
        )

    def _new(self, text: str, element: str | None = None, width: int | None = None) -> Reg:
        return self.function.value(
            text, element or self.element, self.width if width is None else width
        )

    def binary(self, op: str, other: Any) -> Reg:
        return self._new(f"{op} {self}, {self.like(other).name}")

    def compare(self, predicate: str, other: Any) -> Reg:
        op = "fcmp" if self.is_float else "icmp"
        return self._new(f"{op} {predicate} {self}, {self.like(other).name}", "i1")

    def convert(self, op: str, element: str) -> Reg:
        return self._new(f"{op} {self} to {type_of(element, self.width)}", element)

    def select(self, if_true: Any, if_false: Any) -> Reg:
        model = if_true if type(if_true) is Reg else if_false
        return model._new(f"select {self}, {model.like(if_true)}, {model.like(if_false)}")

    def intrinsic(self, name: str, *others: Any) -> Reg:
        kind = f"f{BITS[self.element]}" if self.is_float else self.element
        name = f"llvm.{name}.{f'v{self.width}' if self.width else ''}{kind}"
        return self.function.call(name, [self, *map(self.like, others)], self.element, self.width)

    def fma(self, factor: Any, addend: Any) -> Reg:
        return self.intrinsic("fmuladd", factor, addend)

    def shuffle(self, lanes: Sequence[int], other: Any = None) -> Reg:
        """Pick lanes of this vector and, numbered after them, of `other`."""
        second = f"{self.type} poison" if other is None else self.like(other)
        mask = ", ".join(f"i32 {lane}" for lane in lanes)
        return self._new(
            f"shufflevector {self}, {second}, <{len(lanes)} x i32> <{mask}>", None, len(lanes)
        )

    def lane(self, at: int) -> Reg:
        return self._new(f"extractelement {self}, i32 {at}", None, 0) if self.width else self

    def splat(self, width: int) -> Reg:
        """Repeat a scalar; a vector is returned as it is."""
        if self.width or not width:
            return self
        if not self.name.startswith("%"):
            return Reg(self.function, f"splat ({self})", self.element, width)
        return self.function.vector([self], 1).shuffle([0] * width)

    def at(self, index: Any, element: str = "i8") -> Reg:
        """Advance a pointer."""
        return self._new(f"getelementptr {element}, {self}, {self.function.index(index)}")

    def load(self, element: str, width: int = 0) -> Reg:
        return self._new(f"load {type_of(element, width)}, {self}, align 1", element, width)

    def load_masked(self, element: str, mask: Reg) -> Reg:
        """Load some lanes of a vector; the others are zero, and are not touched."""
        function, width = self.function, mask.width
        args = [self, function.constant(1, "i32"), mask, function.constant(0, element, width)]
        return function.call(f"llvm.masked.load.v{width}f{BITS[element]}.p0", args, element, width)

    def store_masked(self, value: Reg, mask: Reg) -> None:
        name = f"llvm.masked.store.v{value.width}f{BITS[value.element]}.p0"
        self.function.call(name, [value, self, self.function.constant(1, "i32"), mask])

    def prefetch(self) -> None:
        """Start loading into the cache. Any address is harmless."""
        read, locality, data = (self.function.constant(value, "i32") for value in (0, 3, 1))
        self.function.call("llvm.prefetch.p0", [self, read, locality, data])

    def store(self, value: Reg, volatile: bool = False) -> None:
        self.function.line(f"store {'volatile ' * volatile}{value}, {self}, align 1")

    def __neg__(self) -> Reg:
        return self._new(f"fneg {self}") if self.is_float else 0 - self

    def __invert__(self) -> Reg:
        return self.binary("xor", -1)

    def __abs__(self) -> Reg:
        return self.intrinsic("fabs") if self.is_float else (self < 0).select(-self, self)

    __add__, __radd__ = _operator("fadd", "add"), _operator("fadd", "add", True)
    __sub__, __rsub__ = _operator("fsub", "sub"), _operator("fsub", "sub", True)
    __mul__, __rmul__ = _operator("fmul", "mul"), _operator("fmul", "mul", True)
    __truediv__, __rtruediv__ = _operator("fdiv", "sdiv"), _operator("fdiv", "sdiv", True)
    __and__, __or__, __xor__ = _operator("", "and"), _operator("", "or"), _operator("", "xor")
    __lshift__, __rshift__ = _operator("", "shl"), _operator("", "ashr")
    __lt__, __le__ = _comparison("olt", "slt"), _comparison("ole", "sle")
    __gt__, __ge__ = _comparison("ogt", "sgt"), _comparison("oge", "sge")
    equals, differs = _comparison("oeq", "eq"), _comparison("une", "ne")


# Kernels are compiled under a name made from their text, which replaces this.
NAME = "@FUNCTION"


class Function:
    def __init__(self, parameters: Sequence[str], returns: str = "void", name: str = NAME) -> None:
        self._numbers = itertools.count()
        self.parameters = [Reg(self, f"%p{at}", element) for at, element in enumerate(parameters)]
        self.head = f"define {returns} {name}({', '.join(map(str, self.parameters))}) #0 {{"
        self.allocations: list[str] = []
        self.lines: list[str] = []
        self.label = "entry"
        self.declarations: dict[str, None] = {}

    def text(self, result: Reg | None = None) -> str:
        body = ["entry:", *self.allocations, *self.lines, f"ret {result or 'void'}"]
        return "\n".join([*self.declarations, self.head, *body, "}\n"])

    def line(self, text: str) -> None:
        self.lines.append(text)

    def value(self, text: str, element: str, width: int = 0) -> Reg:
        name = f"%v{next(self._numbers)}"
        self.lines.append(f"{name} = {text}")
        return Reg(self, name, element, width)

    def constant(self, value: Any, element: str, width: int = 0) -> Reg:
        return Reg(self, _literal(element, value), element).splat(width)

    def constants(self, values: Sequence[Any], element: str) -> Reg:
        items = ", ".join(f"{element} {_literal(element, value)}" for value in values)
        return Reg(self, f"<{items}>", element, len(values))

    def first_lanes(self, count: int | Reg, width: int) -> Reg:
        """Return a mask of the first `count` lanes."""
        if isinstance(count, int):
            return self.constants([lane < count for lane in range(width)], "i1")
        return self.constants(range(width), "i32") < count.convert("trunc", "i32").splat(width)

    def index(self, value: Any) -> Reg:
        return value if type(value) is Reg else self.constant(value, "i64")

    def vector(self, lanes: Sequence[Reg], width: int | None = None) -> Reg:
        result = Reg(self, "poison", lanes[0].element, width or len(lanes))
        for at, lane in enumerate(lanes):
            result = self.value(
                f"insertelement {result}, {lane}, i32 {at}", lane.element, result.width
            )
        return result

    def stack(self, element: str, count: Any) -> Reg:
        return self.value(f"alloca {element}, {self.index(count)}, align 64", "ptr")

    def entry_stack(self, element: str, count: int) -> Reg:
        """Reserve stack space once for the whole function, even from inside a loop."""
        space = self.stack(element, count)
        self.allocations.append(self.lines.pop())
        return space

    def call(
        self, callee: str | Reg, args: Sequence[Reg], element: str = "void", width: int = 0
    ) -> Any:
        """Call a function through a pointer, or an external one by name."""
        returns = type_of(element, width)
        name = callee.name if isinstance(callee, Reg) else f"@{callee}"
        if isinstance(callee, str):
            self.declarations[f"declare {returns} {name}({', '.join(x.type for x in args)})"] = None
        text = f"call {returns} {name}({', '.join(map(str, args))})"
        return self.line(text) if element == "void" else self.value(text, element, width)

    def leave(self, result: str) -> None:
        """Return early."""
        self.line(f"ret {result}")
        self._enter(*self._labels(1))

    def _labels(self, count: int) -> list[str]:
        return [f"b{next(self._numbers)}" for _ in range(count)]

    def _enter(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self.label = label

    def _phi(self, *incoming: tuple[Reg, str]) -> Reg:
        model = incoming[0][0]
        sources = ", ".join(f"[{value.name}, %{label}]" for value, label in incoming)
        return self.value(f"phi {model.type} {sources}", model.element, model.width)

    def repeat(
        self, carried: Sequence[Reg], body: Callable[..., tuple[Reg, Sequence[Reg]]]
    ) -> list[Reg]:
        """Run `body(*carried)` at least once. It returns whether to go on, and the next values."""
        before, (inside, after) = self.label, self._labels(2)
        self.line(f"br label %{inside}")
        self._enter(inside)
        first = len(self.lines)
        current = [self._phi((value, before)) for value in carried]
        again, following = body(*current)
        for at, value in enumerate(following):
            self.lines[first + at] += f", [{value.name}, %{self.label}]"
        self.line(f"br {again}, label %{inside}, label %{after}")
        self._enter(after)
        return list(following)

    def when(
        self, condition: Reg, carried: Sequence[Reg], body: Callable[[], Sequence[Reg]]
    ) -> list[Reg]:
        """Return the values of `body()` if `condition` holds, and `carried` otherwise."""
        before = self.label
        with self.if_(condition):
            changed, last = body(), self.label
        return [self._phi((old, before), (new, last)) for old, new in zip(carried, changed)]

    @contextlib.contextmanager
    def if_(self, condition: Reg) -> Iterator[None]:
        inside, after = self._labels(2)
        self.line(f"br {condition}, label %{inside}, label %{after}")
        self._enter(inside)
        yield
        self.line(f"br label %{after}")
        self._enter(after)

    def loop(
        self,
        start: Any,
        stop: Any,
        step: Any,
        body: Callable[..., Sequence[Reg] | None],
        carried: Sequence[Reg] = (),
        nonempty: bool = False,
    ) -> list[Reg]:
        """Run `carried = body(index, *carried)` for each index in `range(start, stop, step)`."""
        if type(start) is type(stop) is int:
            if start + step >= stop:
                return list(carried if start >= stop else body(self.index(start), *carried) or ())
            nonempty = True

        def once(index: Reg, *values: Reg) -> tuple[Reg, Sequence[Reg]]:
            following = body(index, *values) or ()
            index = index + step
            return index < stop, [index, *following]

        def run() -> list[Reg]:
            return self.repeat([self.index(start), *carried], once)[1:]

        return run() if nonempty else self.when(self.index(start) < stop, carried, run)

"""Generates an operator's entry points, specialised to its schema.

The common case is one flag test, one dictionary lookup and a plan (see `plans.py`). Under
`compile` it is one lookup in the recording. Everything else goes to `dispatch.intercept`.
Arguments are `a0`, `a1`, ... in generated bodies, so no name in a schema can clash with ours.
"""

from __future__ import annotations

import copy
import functools
import keyword
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core import arguments, dispatch, errors, history, inference, plans
from rushlight._core.derivatives import Derivative
from rushlight._core.dtypes import DType
from rushlight._core.kernels import quiet
from rushlight._core.operator import Kind, Operator
from rushlight._core.out_form import call_with_out
from rushlight._core.schema import Argument
from rushlight._core.source import as_tuple, define, indent
from rushlight._core.state import local, open_recordings, special, tick
from rushlight._core.tensor import Tensor, new

# The type that needs no conversion, for each base type that has one.
_EXACT = {"int": "int", "SymInt": "int", "bool": "bool", "float": "float", "str": "str"}
_EXACT["ScalarType"] = "DType"
# 1, 1.0 and True are equal but promote differently, and 0.0 and -0.0 divide differently.
_EXACT_NUMBER = "(({0},) if type({0}) is float and {0} else (type({0}), {0} or repr({0})))"
# Older optimizers give the factor before the tensors, as in `p.add_(-lr, grad)`.
_ONCE_SCALED_FIRST = ("add", "sub", "addcmul", "addcdiv")
_NUMPY_NAMES = {"dim": "axis", "keepdim": "keepdims"}


def write_self(plan: Callable[..., Any], self: Tensor, *rest: Any) -> Tensor:
    """`history.run_write`, for the usual case of one written tensor."""
    version = self._version_counter or history.version_of(self)
    count = version.count
    plan(self, *rest)
    version.count, version.written_at = count + 1, tick()
    return self


_SHARED = {
    "Tensor": Tensor, "DType": DType, "new": new, "quiet": quiet, "SEQUENCES": (list, tuple),
    "NUMBERS": frozenset(arguments.NUMBERS), "MISSING": arguments.MISSING,
    "USUAL_OPERANDS": frozenset({Tensor, *arguments.NUMBERS}),
    "NAMED": errors.NAMED, "name_operator": errors.name_operator,
    "local": local, "special": special, "open_recordings": open_recordings,
    "inferring": inference.inferring, "mark": inference.mark,
    "ViewLink": history.ViewLink,
    "link_view": history.link_view, "run_write": history.run_write, "write_self": write_self,
    "intercept": dispatch.intercept, "differentiate": dispatch.differentiate,
    "call_with_out": call_with_out, "is_operand": dispatch.is_operand,
    "link_views": history.link_views,
}  # fmt: skip


def is_number(argument: Argument) -> bool:
    return argument.type.base in ("Scalar", "float", "SymFloat", "complex")


class Generated:
    """The generated functions of one operator, each made on first use."""

    def __init__(self, op: Operator) -> None:
        self.op = op
        self.arguments = op.schema.arguments
        self.names = [f"a{at}" for at in range(len(self.arguments))]
        self.listed = ", ".join(self.names)
        self.tensors = [at for at, arg in enumerate(self.arguments) if arg.type.base == "Tensor"]
        self.converters = [
            arguments.converter(arg, arg.name in op.numbers) for arg in self.arguments
        ]
        self.defaults = [
            convert(arg.default_value) if arg.has_default_value() else arguments.MISSING
            for arg, convert in zip(self.arguments, self.converters)
        ]
        self.integer_lists = [
            at
            for at, arg in enumerate(self.arguments)
            if arg.type.is_list and arg.type.base in ("int", "SymInt")
        ]
        self.receiver: int | None = (
            None  # While a method is generated: the argument that is `self`.
        )
        self.derivative = Derivative(op.functional or op)
        self.saved_arguments = self.derivative.saved_arguments
        # Without formulas, a fused operator is differentiated through its decomposition.
        self.is_transparent = op.kind is Kind.FUSED and not (op.functional or op).formulas
        self.namespace: dict[str, Any] = _SHARED | {"op": op, "plans": op.plans, "body": op.body}
        self.namespace["code"] = self
        for at in range(len(self.arguments)):
            self.namespace[f"convert{at}"] = self.converters[at]
            self.namespace[f"default{at}"] = self.defaults[at]

    def _define(self, name: str, parameters: str, body: list[str]) -> Callable[..., Any]:
        return define(name, parameters, body, self.namespace, str(self.op))

    # Pieces of source.

    def _each_tensor(self, at: int, of_tensor: str, of_other: str) -> str:
        """Return an expression for argument `at`; `{}` stands for it, or for each of its items."""
        argument, name = self.arguments[at], self.names[at]
        kind = argument.type
        item = "item" if kind.is_list else name
        text = of_tensor.format(item)
        if argument.name in self.op.numbers and at != self.receiver:
            other, is_float = of_other.format(item), f"type({item}) is float"
            text = f"({text} if not {is_float} and isinstance({item}, Tensor) else {other})"
        elif kind.optional_items if kind.is_list else kind.optional:
            text = f"(None if {item} is None else {text})"
        if kind.is_list:
            return f"tuple([{text} for item in {name}{' or ()' * kind.optional}])"
        return text

    def _key(self, of_tensor: str, by_value: Callable[[Argument], bool]) -> str:
        """Return a tuple that identifies a call. Numbers are in it by type or by exact value."""
        parts = []
        for at, (argument, name) in enumerate(zip(self.arguments, self.names)):
            number = _EXACT_NUMBER if by_value(argument) else "type({0})"
            if at in self.tensors:
                parts.append(self._each_tensor(at, of_tensor, number))
            elif is_number(argument) and argument.type.is_list:
                parts.append(f"({name} and tuple([{number.format('item')} for item in {name}]))")
            elif is_number(argument) or not by_value(argument):
                usual = f"None if {name} is default{at} else " * argument.has_default_value()
                # A float default must stay in the key of a step, which may make it an argument.
                parts.append(usual * (type(self.defaults[at]) is not float) + number.format(name))
            else:
                parts.append(name)
        return as_tuple(parts)

    def _plan_key(self) -> str:
        def by_value(argument: Argument) -> bool:
            if self.op.kind is Kind.FUSED:
                return not is_number(argument) and argument.name not in self.op.numbers
            return argument.name not in (*self.op.runtime, *self.op.numbers)

        return self._key("{}._spec", by_value)

    def _any_tensor(self, test: str, positions: list[int]) -> str:
        parts = [self._each_tensor(at, test, "False") for at in positions]
        lists = [self.arguments[at].type.is_list for at in positions]
        return " or ".join(f"any({x})" if many else x for x, many in zip(parts, lists)) or "False"

    def _conversions(self) -> list[str]:
        """Return the lines that make each argument fit for a key. Tensors, and the items of lists
        of integers, are checked only by `intercept`: a wrong one misses every fast path."""
        lines = []
        for at, (argument, name) in enumerate(zip(self.arguments, self.names)):
            kind, tests, converted = argument.type, [], f"convert{at}({name})"
            if self.defaults[at] is not arguments.MISSING:
                tests.append(f"{name} is not default{at}")
            if at in self.integer_lists:
                tests.append(f"type({name}) is not tuple")
                converted = f"tuple({name}) if isinstance({name}, SEQUENCES) else {converted}"
                if kind.length:
                    converted = f"({name},) * {kind.length} if type({name}) is int else {converted}"
            elif kind.is_list:
                pass
            elif argument.name in self.op.numbers and at != self.receiver:
                tests += [f"type({name}) not in USUAL_OPERANDS", f"not isinstance({name}, Tensor)"]
            elif kind.base == "Tensor":
                continue
            elif kind.base == "Scalar":
                tests.append(f"type({name}) not in NUMBERS")
            elif kind.base in _EXACT:
                tests.append(f"type({name}) is not {_EXACT[kind.base]}")
            conversion = f"{name} = {converted}"
            lines += [f"if {' and '.join(tests)}:", f"    {conversion}"] if tests else [conversion]
        return lines

    def _run_lines(self) -> list[str]:
        """Return the lines that run `plan` and do autograd's part."""
        op, listed = self.op, self.listed
        inputs = self.tensors if op.written else self.derivative.inputs
        needs_grad = f"({self._any_tensor('{}._node is not None', inputs)}) and local.grad_enabled"
        general = f"return differentiate(op, plan, {as_tuple(self.names)})"
        if op.kind is Kind.VIEW and self.derivative.has_several:
            link = f"return link_views(plan({listed}), a0, op, {as_tuple(self.names[1:])})"
            return [f"if {needs_grad}:", f"    {general}", link]
        if op.written or self.is_transparent:
            simple = f"return mark(plan({listed})) if inferring else plan({listed})"
            if op.functional is not None and op.written == (0,):
                simple = f"return write_self(plan, {listed})"
            elif op.written:
                simple = f"return run_write(op, plan, {as_tuple(self.names)})"
            return [f"if {needs_grad}:", f"    {general}", simple]
        self.namespace["record"] = op.code.record
        lines = [f"result = plan({listed})", f"if {needs_grad}:", f"    record(result, {listed})"]
        if op.kind is Kind.VIEW and inputs:
            lines += self._link_lines(as_tuple(self.names[1:]))
        elif op.kind is not Kind.VIEW:
            lines += ["if inferring:", "    mark(result)"]
        return [*lines, "return result"]

    def _link_lines(self, rest: str) -> list[str]:
        """Return `link_view`, with the usual case inline: a call is a tenth of a view's time."""
        return [
            "if type(a0._node) is ViewLink:",
            f"    link_view(result, a0, op, {rest})",
            "    return result",
            "link = new(ViewLink)",
            "link.base, link.base_node, link.node = a0, a0._node, result._node",
            f"link.steps, link.tracked = (None, op, {rest}, None), local.grad_enabled",
            "result._node = link",
        ]

    def _replay_lines(self, otherwise: str) -> list[str]:
        """Return the lines that replay a call which the open recording has seen here before."""
        return [
            "recording = local.recording",
            "if recording is not None:",
            "    slots = recording.slots",
            f"    key = {self._step_key()}",
            "    step = recording.step.next.get(key)",
            "    if step is not None:",
            "        spec = step.only_result",
            "        if spec is None:",
            *indent(indent(indent(self._replay_write_lines()))),
            f"            return {otherwise}",
            "        result = new(Tensor)",
            "        result._spec = spec",
            "        result._array = recording",
            "        # No call lies between this test and the stores, so no other thread runs.",
            "        if recording.slots is slots:",
            "            recording.step = step",
            "            slots[result] = step.size",
            "            return result",
        ]

    def _replay_write_lines(self) -> list[str]:
        if not self.op.writes_self and self.op.functional is None:
            return []
        return [
            "if step.returns_self and len(open_recordings) == 1 and recording.slots is slots:",
            "    recording.step = step",
            "    return a0",
        ]

    def _checking_items(self, at: int) -> list[str]:
        """Return the lines that convert a list of integers, unless it holds only `int`s."""
        convert = f"a{at} = convert{at}(a{at})"
        test = ["if type(each_item) is not int:", *indent([convert, "break"])]
        return [f"for each_item in a{at} or ():", *indent(test)]

    def _body(self, entry: str) -> list[str]:
        slow = f"return intercept({entry}, op, {as_tuple(self.names)})"
        known = f"recording.call(op, {as_tuple(self.names)}, step, slots)"
        lines = ["if special:", *indent([*self._replay_lines(known), slow]), "try:"]
        if self.op.kind is Kind.COMPOSITE:
            found = f"None if {self._any_tensor('not {}._spec.plain', self.tensors)} else body"
            run = [line for at in self.integer_lists for line in self._checking_items(at)]
            result = f"plan({self.listed})"
            if self.derivative.has_several:
                self.namespace["pack_results"] = plans.result_class(self.op)
                result = f"pack_results({result})"
            run.append(f"return {result}")
        else:
            found, run = f"plans.get({self._plan_key()})", self._run_lines()
        lines += [f"    plan = {found}", "except AttributeError:", "    plan = None"]
        return [*lines, "if plan is None:", f"    {slow}", *run]

    # The functions.

    @functools.cached_property
    def record(self) -> Callable[..., Any]:
        return self.derivative.make_record()

    @functools.cached_property
    def plan_key(self) -> Callable[..., Any]:
        return self._define("plan_key", self.listed, [f"return {self._plan_key()}"])

    def _step_key(self) -> str:
        key = self._key("(slots.get({0}) or recording.admit({0}))", lambda argument: True)
        return f"(op, local.grad_enabled, {key[1:]}"

    @functools.cached_property
    def step_key(self) -> Callable[..., Any]:
        return self._define(
            "key", f"recording, slots, {self.listed}", [f"return {self._step_key()}"]
        )

    @functools.cached_property
    def number_positions(self) -> list[int]:
        numbers = self.op.numbers
        return [
            at for at, arg in enumerate(self.arguments) if is_number(arg) or arg.name in numbers
        ]

    @functools.cached_property
    def runtime_positions(self) -> list[int]:
        return [at for at, arg in enumerate(self.arguments) if arg.name in self.op.runtime]

    @functools.cached_property
    def scalar_positions(self) -> list[int]:
        """The arguments whose numbers may be arguments of a compiled program too."""
        sizes = [at for at, arg in enumerate(self.arguments) if arg.type.base == "SymInt"]
        return sorted([*sizes, *self.number_positions])

    @functools.cached_property
    def replay(self) -> Callable[..., Any]:
        """Replay a known call that only makes one new tensor; for any other, return None."""
        return self._define("replay", self.listed, self._replay_lines("None"))

    @functools.cached_property
    def boxed(self) -> Callable[..., Any]:
        """The call with every argument by position, already in canonical form."""
        return self._define(self.op.name, self.listed, self._naming_errors(self._body("op")))

    def _naming_errors(self, lines: list[str], first: Sequence[str] = ()) -> list[str]:
        handler = [*first, f"name_operator(error, {self.op.name!r})", "raise"]
        return ["try:", *indent(lines), "except NAMED as error:", *indent(handler)]

    def _plan_maker(self, parameter: str, lines: Sequence[str]) -> Callable[..., Any]:
        """Return `make_plan(kernel, parameter)`. In `lines`, `{}` is the call of the kernel."""
        arrays = [
            self._each_tensor(at, "{}._array", "{}") if at in self.tensors else name
            for at, name in enumerate(self.names)
        ]
        call = f"quiet().run(kernel, {', '.join(arrays)})"
        body = [f"def plan({self.listed}):", *indent([x.format(call) for x in lines])]
        return self._define("make_plan", f"kernel, {parameter}", [*body, "return plan"])

    @functools.cached_property
    def make_plan(self) -> Callable[..., Any]:
        """Return `make_plan(kernel, spec)`, for a primitive with one result."""
        return self._plan_maker("spec", [*_wrap_lines("result", "{}", "spec"), "return result"])

    @functools.cached_property
    def make_plan_of_several(self) -> Callable[..., Any]:
        """Return `make_plan(kernel, pack, *specs)`, for one with a spec for each of its results."""
        numbers = range(len(self.op.schema.returns))
        lines = [f"{as_tuple(f'array{at}' for at in numbers)} = {{}}"]
        lines += [
            x for at in numbers for x in _wrap_lines(f"result{at}", f"array{at}", f"spec{at}")
        ]
        lines.append(f"return pack({as_tuple(f'result{at}' for at in numbers)})")
        return self._plan_maker(", ".join(["pack", *(f"spec{at}" for at in numbers)]), lines)

    @functools.cached_property
    def make_general_plan(self) -> Callable[..., Any]:
        """Return `make_plan(kernel, finish)`, where `finish` wraps what the kernel returns."""
        return self._plan_maker("finish", ["return finish({})"])

    def entry_point(self, form: str, name: str | None = None, public: Any = None) -> Any:
        """Return the public callable for a `form`.

        The forms are "operator" (the schema's signature), "function", "method", and "binary" and
        "reflected" for Python's operators. `public` is what `__torch_function__` is shown.
        """
        name = name or self.op.name
        entry = f"entry{len(self.namespace)}"  # The operator's entry points share a namespace.
        self = copy.copy(self)  # Only this entry point may take its receiver to be a tensor.
        self.receiver = {"binary": 0, "reflected": 1}.get(form)
        if form == "method" and self.op.writes_self:
            self.receiver = 0
        parameters, lines = self._header(form)
        lines += self._conversions()
        if form in ("function", "method") and self.is_factory:
            lines += ["if requires_grad:"]
            lines += [f"    return intercept({entry}, op, {as_tuple(self.names)}).requires_grad_()"]
        if form == "function" and self.takes_out:
            lines += ["if out is not None:"]
            lines += [f"    return call_with_out({entry}, op, {as_tuple(self.names)}, out)"]
        lines += self._body(entry)
        declines = ["if not is_operand(other):", "    return NotImplemented"]
        body = self._naming_errors(lines, declines if form in ("binary", "reflected") else ())
        function = self._define(name if _is_identifier(name) else "call", parameters, body)
        function.__doc__, function.__module__ = self.op.__doc__, "rushlight"
        self.namespace[entry] = public or (self.op if form == "operator" else function)
        return function

    @property
    def takes_out(self) -> bool:
        returns = self.op.schema.returns
        fresh = all(r.type.base == "Tensor" and r.alias_info is None for r in returns)
        return bool(returns) and fresh and all(arg.name != "out" for arg in self.arguments)

    @property
    def is_factory(self) -> bool:
        return any(argument.name == "pin_memory" for argument in self.arguments)

    def parameter_order(self, form: str) -> list[int]:
        """Return the arguments' positions as a form lists them: a method has `self` first."""
        order = list(range(len(self.arguments)))
        if form in ("method", "binary"):
            order.sort(key=lambda at: self.arguments[at].name != "self")
        return order

    def spread_argument(self, form: str) -> int | None:
        """Return the list of integers that may be spread, as in `view(2, 3)`."""
        positional = [at for at in self.parameter_order(form) if not self.arguments[at].kwarg_only]
        positional = positional[form == "method" :]
        if form in ("function", "method") and len(positional) == 1:
            kind = self.arguments[positional[0]].type
            if kind.is_list and kind.base in ("int", "SymInt"):
                return positional[0]
        return None

    def public_name(self, at: int, form: str) -> str:
        name = self.arguments[at].name
        if name == "self" and form == "function":
            return "input"
        return name if _is_identifier(name) and name not in self._reserved else f"{name}_"

    @functools.cached_property
    def _reserved(self) -> set[str]:
        """The names that a parameter would hide from the generated body."""
        used = "type isinstance tuple any repr len int bool float str record"
        return {*_SHARED, *used.split(), *self.names, "op", "plans", "body", "code"}

    def _header(self, form: str) -> tuple[str, list[str]]:
        """Return the parameter list, and the lines that bind `a0`, `a1`, ... from it."""
        if form in ("binary", "reflected"):
            given = ["self", "other"] if form == "binary" else ["other", "self"]
            given += [f"default{at}" for at in range(2, len(self.names))]
            return "self, other", [f"{name} = {value}" for name, value in zip(self.names, given)]
        spread = self.spread_argument(form)
        positional: list[str] = []
        keywords: list[str] = []
        lines = []
        for at in self.parameter_order(form):
            argument, name = self.arguments[at], self.public_name(at, form)
            alias = _NUMPY_NAMES.get(name) if form != "operator" else None
            alias = None if any(arg.name == alias for arg in self.arguments) else alias
            after_default = (
                any("=" in earlier for earlier in positional) and not argument.kwarg_only
            )
            optional = argument.has_default_value() or alias or at == spread or after_default
            text = f"{name}=default{at}" if optional else name
            (keywords if argument.kwarg_only or at == spread else positional).append(text)
            lines.append(f"a{at} = {name}")
            if alias:
                keywords.append(f"{alias}=MISSING")
                lines += [f"if {alias} is not MISSING:", f"    a{at} = {alias}"]
            if at == spread:
                one = "len(spread) == 1 and isinstance(spread[0], (tuple, list, type(None)))"
                lines += ["if spread:", f"    a{at} = spread[0] if {one} else spread"]
        if form != "operator" and self.op.name.removesuffix("_") in _ONCE_SCALED_FIRST:
            positional.append("last=MISSING")
            rotated = ", ".join([*self.names[2:-1], "last", "a1"])
            lines += ["if last is not MISSING:", f"    {', '.join(self.names[1:])} = {rotated}"]
        keywords += ["requires_grad=False"] * (form != "operator" and self.is_factory)
        keywords += ["out=None"] * (form == "function" and self.takes_out)
        star = ["*spread"] if spread is not None else ["*"] * bool(keywords)
        return ", ".join([*positional, *star, *keywords]), lines


def _wrap_lines(name: str, array: str, spec: str) -> list[str]:
    return [
        f"{name} = new(Tensor)",
        f"{name}._array = {array}",
        f"{name}._spec = {spec}",
        f"{name}._offset = 0",
        f"{name}._node = {name}._storage = {name}._version_counter = None",
    ]


def _is_identifier(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)

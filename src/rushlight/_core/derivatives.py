"""Generates an operator's autograd node, and the code that records it, from its formulas."""

from __future__ import annotations

import re
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core import inference
from rushlight._core.history import ViewLink, alias_of, edge_of, version_of
from rushlight._core.node import Node, Output, attach_outputs
from rushlight._core.operator import Formula, Kind, Operator
from rushlight._core.source import as_tuple, define
from rushlight._core.state import local, tick
from rushlight._core.tensor import Tensor, new

_RESULT = re.compile(r"result(\d*)")


def save_result(result: Any) -> Any:
    """Return an alias without history: saving the result itself would make a reference cycle."""
    if type(result) is not Tensor or not result._spec.plain:
        return alias_of(result) if isinstance(result, Tensor) else result
    alias = new(Tensor)
    alias._array, alias._spec, alias._node = result._array, result._spec, None
    alias._storage, alias._offset = result._storage, result._offset
    alias._version_counter = result._version_counter or version_of(result)
    return alias


def with_history(saved: Any, node: Node, index: int) -> Any:
    """Give a saved result its history back, if the backward pass is itself being differentiated."""
    if saved is None or not local.grad_enabled or not saved._spec.dtype.is_inexact:
        return saved
    if saved.__dict__.get("_left_transform"):
        return saved  # `node` belongs to a transform that has ended; the history outside it counts.
    result = save_result(saved)
    if type(node.spec) is tuple:
        original = saved.__dict__.get("_output")
        result._node = (original and original()) or Output((node,), saved._spec, (index,))
    elif index == 0:
        result._node = node
    return result


def remember_output(saved: Any, result: Any) -> None:
    """Let `with_history` find the result's own `Output`, which may have hooks or be a target."""
    if saved is not None and result._node is not None:
        saved._output = weakref.ref(result._node)


def node_name(op: Operator) -> str:
    return "".join(word.capitalize() for word in op.name.split("_")) + "Backward0"


class Derivative:
    """The source of one operator's `record` function and node class.

    Arguments are called `a0`, `a1`, ... in it, and the edge or edges of `a0` are `e0`.
    """

    def __init__(self, op: Operator) -> None:
        self.op = op
        self.arguments = op.schema.arguments
        self.position = {argument.name: at for at, argument in enumerate(self.arguments)}
        self.inputs = [
            at
            for at, argument in enumerate(self.arguments)
            if argument.type.base == "Tensor" and argument.name not in op.constant
        ]
        self.lists = [at for at in self.inputs if self.arguments[at].type.is_list]
        names = dict.fromkeys(name for formula in op.formulas for name in formula.parameters)
        self.saved = [name for name in names if name not in ("grad", "grads", "needs")]
        self.saved_arguments = {self.position[name] for name in self.saved if name in self.position}
        returns = op.schema.returns
        self.has_several = len(returns) != 1 or returns[0].type.is_list
        # With `grad` in place of `grads`, only the first of several results is differentiable.
        self.has_outputs = self.has_several and "grad" not in names

    def make_record(self) -> Callable[..., None]:
        """Return `record(result, *args)`, which gives `result` its node if it needs one."""
        namespace = {
            "new": new, "tick": tick, "ViewLink": ViewLink, "edge_of": edge_of, "Tensor": Tensor,
            "save_result": save_result, "attach_outputs": attach_outputs, "local": local,
            "remember_output": remember_output, "NodeClass": self._node_class(),
            "inference_alive": inference.alive, "check_saved": inference.check_saved,
        }  # fmt: skip
        parameters = ", ".join(["result", *(f"a{at}" for at in range(len(self.arguments)))])
        return define("record", parameters, self._record_lines(), namespace, f"{self.op} record")

    def _record_lines(self) -> list[str]:
        if not self.inputs or not self.op.schema.returns:
            return ["pass"]
        lines = [line for at in self.inputs for line in self._edge_lines(at)]
        first = "result[0]" if self.has_several else "result"
        lines += [f"if not ({self._any_edge(self.inputs)}):", "    return"]
        if not self.has_outputs:
            lines.append(f"first = {first}")
            if self.op.kind is not Kind.VIEW:
                lines += ["if not isinstance(first, Tensor):", "    return"]
            lines += ["if not first._spec.dtype.is_inexact:", "    return"]
        saved = [*map(self._saved_value, self.saved), *(f"len(e{at})" for at in self.lists)]
        lines += [
            "node = new(NodeClass)",
            "node.edges = " + as_tuple(f"{'*' * (at in self.lists)}e{at}" for at in self.inputs),
            f"node.saved = {as_tuple(saved)}",
            "node.sequence = tick()",
            "node.hooks = None",
        ]
        if self._saved_tensors():
            lines += ["if inference_alive:", "    check_saved(node.saved)"]
        if self.has_outputs:
            lines.append("attach_outputs(node, result)")
            for at, name in enumerate(self.saved):
                if index := self.result_index(name):
                    lines.append(f"remember_output(node.saved[{at}], result[{index}])")
            return [*lines, "return node"]
        return [*lines, "node.spec = first._spec", "first._node = node", "return node"]

    def result_index(self, name: str) -> str | None:
        """Return "0" for `result0`, "" for `result`, and None for any other parameter."""
        found = None if name in self.position else _RESULT.fullmatch(name)
        return found[1] if found else None

    def _edge_lines(self, at: int) -> list[str]:
        argument = self.arguments[at]
        if at in self.lists:
            return [f"e{at} = [edge_of(item) for item in a{at} or ()]"]
        may_be_absent = argument.type.optional or argument.name in self.op.numbers
        return [
            f"e{at} = a{at}._node" + f" if isinstance(a{at}, Tensor) else None" * may_be_absent,
            f"if type(e{at}) is ViewLink:",
            f"    e{at} = e{at}.current()",
        ]

    def _any_edge(self, positions: Sequence[int]) -> str:
        tests = [f"any(e{at})" if at in self.lists else f"e{at} is not None" for at in positions]
        return " or ".join(tests)

    def _saved_value(self, name: str) -> str:
        """Return the expression for a saved value. Tensors are kept only if they will be used."""
        if name in self.position:
            value = f"a{self.position[name]}"
            if self.arguments[self.position[name]].type.base != "Tensor":
                return value
        elif found := _RESULT.fullmatch(name):
            value = f"save_result(result[{found[1]}])" if found[1] else "save_result(result)"
        elif name.endswith("_offset"):
            return f"a{self.position[name.removesuffix('_offset')]}.storage_offset()"
        else:
            at = self.position[name.removesuffix("_spec")]
            if self.arguments[at].type.is_list:
                return f"tuple([getattr(item, '_spec', None) for item in a{at}])"
            return f"getattr(a{at}, '_spec', None)"
        users = [f for f in self.op.formulas if name in f.parameters]
        needed = self._any_edge([self.position[name] for f in users for name in f.inputs])
        return f"{value} if {needed} else None"

    def _node_class(self) -> type[Node]:
        namespace: dict[str, Any] = {"with_history": with_history, "refuse": self._refuse}
        namespace["local"] = local
        fields = [*(f"s_{name}" for name in self.saved), *(f"count{at}" for at in self.lists)]
        lines = self._unpack_lines(as_tuple(fields)) if fields else []
        for name in self.saved:
            if (which := self.result_index(name)) is not None:
                lines.append("if local.grad_enabled:")
                lines.append(f"    s_{name} = with_history(s_{name}, node, {which or 0})")
        if self.has_outputs:
            lines.append("grads = grad.as_tuple(len(node.spec))")
        lines += self._need_lines()
        for index, formula in enumerate(self.op.formulas):
            namespace[f"formula{index}"] = formula.function
            lines += self._formula_lines(index, formula)
        covered = {self.position[name] for formula in self.op.formulas for name in formula.inputs}
        for at in set(self.inputs) - covered:
            lines += [f"if n{at}:", f"    refuse({at})"]
        results = (f"{'*' * (at in self.lists)}g{at}" for at in self.inputs)
        lines.append(f"return {as_tuple(results)}")
        apply = define("apply", "node, grad, needs", lines, namespace, f"{self.op} backward")
        members = {"__slots__": (), "apply": apply, "saves_tensors": bool(self._saved_tensors())}
        for at, name in enumerate(self.saved):
            members[f"_saved_{name}"] = property(lambda node, at=at: node.unpack()[at])  # type: ignore[misc]
        return type(node_name(self.op), (Node,), members)

    def _saved_tensors(self) -> list[str]:
        types = {argument.name: argument.type.base for argument in self.arguments}
        return [
            name
            for name in self.saved
            if types.get(name) == "Tensor" or self.result_index(name) is not None
        ]

    def _unpack_lines(self, fields: str) -> list[str]:
        """`unpack` makes every check; these lines call it only if one could fail."""
        lines = ["saved = node.saved"]
        lines += [f"{fields} = saved if type(saved) is tuple else node.unpack()"]
        for name in self._saved_tensors():
            if name in self.position and self.arguments[self.position[name]].type.is_list:
                return [f"{fields} = node.unpack()"]
            version = f"(version := getattr(s_{name}, '_version_counter', None))"
            lines += [f"if {version} and version.written_at > node.sequence:"]
            lines += ["    node.check_saved()"]
        return lines

    def _need_lines(self) -> list[str]:
        lines, start = [], "0"
        for at in self.inputs:
            if at in self.lists:
                lines.append(f"n{at} = any(needs[{start}:{start} + count{at}])")
                lines.append(f"g{at} = (None,) * count{at}")
                start += f" + count{at}"
            else:
                lines += [f"n{at} = needs[{start}]", f"g{at} = None"]
                start += " + 1"
        return lines

    def _formula_lines(self, index: int, formula: Formula) -> list[str]:
        positions = [self.position[name] for name in formula.inputs]
        given = {"grad": "grad", "grads": "grads"}
        given["needs"] = as_tuple(f"bool(n{at})" for at in positions)
        values = ", ".join(given.get(name, f"s_{name}") for name in formula.parameters)
        return [
            f"if {' or '.join(f'n{at}' for at in positions)}:",
            f"    {', '.join(f'g{at}' for at in positions)} = formula{index}({values})",
        ]

    def _refuse(self, at: int) -> None:
        raise NotImplementedError(
            f"the derivative of {self.op} for '{self.arguments[at].name}' is not implemented: "
            f"no autograd formula is registered"
        )

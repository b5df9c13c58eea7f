"""What each input and output of an exported graph is."""

from __future__ import annotations

import dataclasses
import enum
from typing import Any

InputKind = enum.Enum("InputKind", "USER_INPUT PARAMETER BUFFER CONSTANT_TENSOR")
OutputKind = enum.Enum(
    "OutputKind", "USER_OUTPUT BUFFER_MUTATION PARAMETER_MUTATION USER_INPUT_MUTATION"
)


@dataclasses.dataclass
class TensorArgument:
    """A tensor, by the name of its node."""

    name: str


@dataclasses.dataclass
class SymIntArgument:
    """A number that the graph computes, by the name of its node."""

    name: str


@dataclasses.dataclass
class ConstantArgument:
    """A Python value that is fixed in the program."""

    name: str
    value: Any


@dataclasses.dataclass
class InputSpec:
    """One placeholder. `target` is the qualified name of a parameter, buffer or constant."""

    kind: InputKind
    arg: Any
    target: str | None = None
    persistent: bool | None = None


@dataclasses.dataclass
class OutputSpec:
    """One output. `target` names what a mutation's value is copied to."""

    kind: OutputKind
    arg: Any
    target: str | None = None


def _by_name(specs: str, kind: enum.Enum) -> Any:
    return property(
        lambda self: {s.arg.name: s.target for s in getattr(self, specs) if s.kind is kind}
    )


def _targets(kind: InputKind) -> Any:
    return property(lambda self: tuple(s.target for s in self.input_specs if s.kind is kind))


def _of_user(specs: str, kind: enum.Enum) -> Any:
    def get(self: ExportGraphSignature) -> tuple[Any, ...]:
        args = [spec.arg for spec in getattr(self, specs) if spec.kind is kind]
        return tuple(arg.value if type(arg) is ConstantArgument else arg.name for arg in args)

    return property(get)


@dataclasses.dataclass
class ExportGraphSignature:
    """Parameters, buffers and constants precede the user's inputs, and mutations the outputs."""

    input_specs: list[InputSpec]
    output_specs: list[OutputSpec]

    parameters = _targets(InputKind.PARAMETER)
    buffers = _targets(InputKind.BUFFER)
    lifted_tensor_constants = _targets(InputKind.CONSTANT_TENSOR)
    user_inputs = _of_user("input_specs", InputKind.USER_INPUT)
    user_outputs = _of_user("output_specs", OutputKind.USER_OUTPUT)
    inputs_to_parameters = _by_name("input_specs", InputKind.PARAMETER)
    inputs_to_buffers = _by_name("input_specs", InputKind.BUFFER)
    inputs_to_lifted_tensor_constants = _by_name("input_specs", InputKind.CONSTANT_TENSOR)
    buffers_to_mutate = _by_name("output_specs", OutputKind.BUFFER_MUTATION)
    parameters_to_mutate = _by_name("output_specs", OutputKind.PARAMETER_MUTATION)
    user_inputs_to_mutate = _by_name("output_specs", OutputKind.USER_INPUT_MUTATION)

    @property
    def non_persistent_buffers(self) -> tuple[Any, ...]:
        return tuple(spec.target for spec in self.input_specs if spec.persistent is False)

    def __str__(self) -> str:
        def lines(specs: Any) -> list[str]:
            return [
                f"{s.arg.name}: {s.kind.name}" + f" target={s.target!r}" * bool(s.target)
                for s in specs
            ]

        return "\n".join(
            ["# inputs", *lines(self.input_specs), "# outputs", *lines(self.output_specs)]
        )

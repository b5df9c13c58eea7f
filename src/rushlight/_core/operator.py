"""`Operator`: the one declaration that every form of an operator derives from."""

from __future__ import annotations

import dataclasses
import enum
import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from rushlight._core.schema import Schema, parse_name, parse_schema

F = TypeVar("F", bound=Callable[..., Any])

Tag = enum.Enum(
    "Tag",
    "core cudagraph_unsafe data_dependent_output dynamic_output_shape flexible_layout generated "
    "inplace inplace_view maybe_aliasing_or_mutating needs_contiguous_strides needs_exact_strides "
    "needs_fixed_stride_order nondeterministic_bitwise nondeterministic_seeded out out_variant "
    "pointwise pt2_compliant_tag reduction view_copy",
    module="rushlight",
)


class Kind(enum.Enum):
    PRIMITIVE = "a shape rule and an array kernel"
    VIEW = "a rule for the geometry of an alias"
    FUSED = "a decomposition that runs below autograd, as one call"
    COMPOSITE = "a decomposition that every mode sees through"


@dataclasses.dataclass(frozen=True)
class Formula:
    """A derivative: the arguments it is taken with respect to, and the function that gives it."""

    inputs: tuple[str, ...]
    function: Callable[..., Any]

    @property
    def parameters(self) -> tuple[str, ...]:
        code = self.function.__code__
        return code.co_varnames[: code.co_argcount]


class Operator:
    """One overload, such as `aten::add.Tensor`. `docs/operators.md` explains each field."""

    def __init__(
        self,
        text: str,
        kind: Kind,
        body: Callable[..., Any],
        *,
        samples: Callable[..., Iterable[Any]] | None = None,
        tags: str = "",
        variants: str | None = None,
        aliases: str = "",
        numbers: str = "",
        runtime: str = "",
        constant: str = "",
        writes_self: bool = False,
        autocast: str | None = None,
        expands_for_modes: bool = False,
        conservative: bool = False,
        numpy_cost: int = 1,
    ) -> None:
        namespace, self.name, self.overload = parse_name(text)
        self.namespace = namespace or "aten"
        self.text = text if namespace else f"aten::{text}"
        self.kind = kind
        self.body = body  # The shape rule of a primitive or view, otherwise the decomposition.
        self.__doc__ = body.__doc__
        self.samples = samples
        self.tags = [Tag[name] for name in tags.split()]
        if variants is None:
            variants = "function method" if "self" in text else "function"
        self.variants = variants.split()
        self.aliases = aliases.split()
        self.numbers = numbers.split()
        self.runtime = runtime.split()
        self.constant = constant.split()
        self.writes_self = writes_self
        self.autocast = autocast
        self.expands_for_modes = expands_for_modes
        # Whether it may read or write anything, so that it is never removed, merged or moved.
        self.conservative = conservative
        self.numpy_cost = numpy_cost  # How many plain ufunc calls its array kernel is worth.
        # What a `.out`, `.Scalar`, `_copy` or `_foreach_` form was generated from.
        self.reference: Operator | None = None
        self.formulas: list[Formula] = []
        self.array_kernel: Callable[..., Any] | None = None
        self.make_kernel: Callable[..., Callable[..., Any]] | None = None
        self.make_plan: Callable[..., Callable[..., Any]] | None = None
        self.lower: Callable[..., Any] | None = None
        self.well_defined: Callable[..., Any] | None = None
        self.functional: Operator | None = None  # Of an in-place form.
        self.in_place: Operator | None = None
        # What runs a call, by the specs and constants of its arguments.
        self.plans: dict[Any, Callable[..., Any]] = {}
        if conservative and self.schema.has_alias_annotations:
            raise RuntimeError(
                f"{self.text} has conservative alias analysis, so it cannot have alias annotations"
            )

    def __repr__(self) -> str:
        return f"{self.namespace}.{self.name}.{self.overload or 'default'}"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.call(*args, **kwargs)

    @functools.cached_property
    def schema(self) -> Schema:
        return parse_schema(self.text)

    @functools.cached_property
    def written(self) -> tuple[int, ...]:
        """The positions of the arguments that the operator writes to."""
        return tuple(at for at, argument in enumerate(self.schema.arguments) if argument.is_write)

    @property
    def must_be_expanded(self) -> bool:
        """Whether it may alias or write more than its schema says, so no pass may keep it whole."""
        if self.kind is Kind.COMPOSITE and Tag.maybe_aliasing_or_mutating in self.tags:
            return True
        # ATen's schema for it omits the writes to the running statistics, and it has no tag.
        return (self.namespace, self.name) == ("aten", "native_batch_norm")

    @functools.cached_property
    def public(self) -> Any:
        """The `OpOverload` that stands for this operator under `torch.ops`."""
        from rushlight._core.packets import OpOverload  # It needs the registry, which needs this.

        return OpOverload(self)

    @functools.cached_property
    def code(self) -> Any:
        """The functions generated from the schema and the derivatives."""
        from rushlight._core.entry import Generated  # It needs Tensor, which needs the registry.

        return Generated(self)

    @functools.cached_property
    def call(self) -> Callable[..., Any]:
        """The entry point whose signature is the schema's."""
        return self.code.entry_point("operator")

    def derivative(self, *inputs: str) -> Callable[[F], F]:
        """Declare the gradient for `inputs`. The function's parameter names say what is saved."""

        def declare(function: F) -> F:
            self.formulas.append(Formula(inputs, function))
            return function

        return declare

    def defined_up_to(self, function: F) -> F:
        """Declare a function of the results that removes what is arbitrary in them, like a phase.

        The derivative holds only for losses that depend on the results through it.
        """
        self.well_defined = function
        return function

    def kernel(self, function: F) -> F:
        """Declare the computation on NumPy arrays."""
        self.array_kernel = function
        return function

    def kernel_factory(self, function: F) -> F:
        """Declare a function from the result's and arguments' specs to a specialised kernel."""
        self.make_kernel = function
        return function

    def lowering(self, function: F) -> F:
        """Declare how the compiler turns a call into loops."""
        self.lower = function
        return function

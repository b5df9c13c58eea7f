"""Turns an operator's samples into calls that can be rebuilt, perturbed and compared."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from rushlight._api.values import values_of
from rushlight._core import dtypes
from rushlight._core.arguments import tensors_in
from rushlight._core.dtypes import DType
from rushlight._core.generator import default_generator
from rushlight._core.operator import Kind, Operator
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor, wrap
from rushlight._ops.forms.overloads import named_samples
from rushlight.autograd import grad
from rushlight.testing import assert_close

# How an operator says that it does not take some dtypes. NotImplementedError is among them.
REFUSALS = (RuntimeError, TypeError, ValueError, IndexError)
_REAL, _COMPLEX = dtypes.float64, dtypes.complex128
# The dtypes that `make` gives in turn, where a sample names none.
VARIANTS = {
    "float64": [_REAL],
    "complex128": [_COMPLEX],
    "real, complex": [_REAL, _COMPLEX],
    "complex, real": [_COMPLEX, _REAL],
    "float32": [dtypes.float32],
    "int64": [dtypes.int64],
    "bool": [dtypes.bool],
}


class Violation(AssertionError):
    """An operator does not do what its declaration says."""


def random_tensor(
    rng: np.random.Generator, shape: Sequence[int], dtype: DType, low: Any = -2, high: Any = 2
) -> Tensor:
    """Return values from `[low, high)`, drawn without calling an operator."""
    if dtype is dtypes.bool:
        array: Any = rng.integers(0, 2, shape)
    elif not dtype.is_inexact:
        first = int(np.ceil(low if dtype.is_signed else max(low, 0)))
        array = rng.integers(first, max(int(np.ceil(high)), first + 1), shape)
    else:
        array = rng.uniform(low, high, shape)
        array = array + 1j * rng.uniform(low, high, shape) if dtype.is_complex else array
    return wrap(np.array(array).astype(dtype.numpy), Spec(shape, dtype))


@dataclasses.dataclass
class Case:
    """One call, as a function of the tensors that its sample was built from.

    Derivatives are taken with respect to those `sources`. A perturbed symmetric or sorted argument
    is therefore still symmetric or sorted.
    """

    op: Operator
    label: str
    sources: list[Tensor]
    build: Callable[[Sequence[Tensor]], tuple[Any, ...]]
    # Other values for the sources, for the second example of a batch.
    others: Callable[[], Sequence[Tensor]]
    tolerances: dict[str, Any] = dataclasses.field(default_factory=dict)
    # Seeding costs more than most calls, so it is left out for operators that never draw.
    may_draw: bool = True

    def arguments(self, sources: Sequence[Tensor] | None = None) -> tuple[Any, ...]:
        """Return new arguments, which a call may write to."""
        if self.may_draw:
            default_generator.manual_seed(0)
        return self.build(self.sources if sources is None else sources)

    def call(self, args: Sequence[Any], function: Any = None) -> list[Any]:
        """Return a call's results followed by the arguments that it writes to, as a flat list."""
        return self.outputs(args, self.run(args, function))

    def run(self, args: Sequence[Any], function: Any = None) -> Any:
        """Call the operator, or `function` in its place, always on the same random stream."""
        if self.may_draw:
            default_generator.manual_seed(0)
        for arg in args:
            if hasattr(arg, "initial_seed"):
                arg.manual_seed(0)
        return (function or self.op.code.boxed)(*args)

    def outputs(self, args: Sequence[Any], results: Any) -> list[Any]:
        written = [] if self.op.writes_self else [args[at] for at in self.op.written]
        return flatten([results] * bool(self.op.schema.returns) + written)

    def results_and_gradients(self, args: Sequence[Any]) -> list[Tensor]:
        """Call the operator, and send each result that can take one back as its own gradient."""
        op = self.op
        for tensor in tensors_in([args[at] for at in op.code.derivative.inputs if not op.written]):
            tensor.requires_grad_(
                tensor.is_floating_point() and bool(op.formulas or op.kind is not Kind.PRIMITIVE)
            )
        results = tensors_in(self.outputs(args, self.run(args)))
        tracked, leaves = ([x for x in tensors_in(y) if x.requires_grad] for y in (results, args))
        seeds = [result.detach() for result in tracked]
        found = grad(tracked, leaves, seeds, allow_unused=True) if tracked else ()
        return [*results, *(x for x in found if x is not None)]

    def assert_same(self, actual: Any, expected: Any, what: str) -> None:
        """Compare two lists of outputs, to within the rounding of their dtype."""
        if len(actual) != len(expected):
            raise Violation(f"{what}: {len(actual)} results, not {len(expected)}")
        for index, (one, other) in enumerate(zip(actual, expected)):
            if has_unspecified_values(self.op) and isinstance(other, Tensor):
                one, other = one.to("meta"), other.to("meta")
            single = isinstance(other, Tensor) and other.dtype.to_real() is dtypes.float32
            limits: Any = {"rtol": 1e-4, "atol": 1e-4} if single else {}
            try:
                if type(other) is not dtypes.DType or one is not other:
                    assert_close(one, other, equal_nan=True, **(self.tolerances or limits))
            except AssertionError as error:
                raise Violation(f"{what}, in result {index}: {error}") from None


def has_drawn() -> bool:
    """Return whether the default generator has been used since it was seeded with 0."""
    return default_generator.words(2).tolist() != default_generator.manual_seed(0).words(2).tolist()


def has_unspecified_values(op: Operator) -> bool:
    """Return whether the operator's contract is to leave new memory uninitialised."""
    return bool({"empty", "resize"} & set(op.name.split("_")))


def flatten(values: Any) -> list[Any]:
    """Return the items of nested lists and tuples."""
    if isinstance(values, (tuple, list)):
        return [item for value in values for item in flatten(value)]
    return [values]


def array_of(tensor: Tensor) -> np.ndarray:
    return values_of(tensor, "opcheck")


def _draw(op: Operator, kinds: Sequence[DType], seed: int) -> tuple[list[Tensor], list[Any]]:
    """Return the tensors that the samples ask for, and as many samples as could be built."""
    rng, sources, defaults = np.random.default_rng(seed), [], itertools.cycle(kinds)

    def make(*shape: int, dtype: DType | None = None, low: Any = -2, high: Any = 2) -> Tensor:
        sources.append(random_tensor(rng, shape, dtype or next(defaults), low, high))
        return sources[-1].clone()

    samples = []
    try:
        for sample in named_samples(op, make):
            samples.append(tuple(sample.values()))
    except REFUSALS:
        if not samples:
            raise
    return sources, samples


def _builder(op: Operator, index: int, complex_scalars: bool) -> Callable[..., tuple[Any, ...]]:
    scalars = {arg.name for arg in op.schema.arguments if arg.type.base == "Scalar"}

    def build(sources: Sequence[Tensor]) -> tuple[Any, ...]:
        remaining = iter(sources)
        samples = named_samples(op, lambda *shape, **options: next(remaining).clone())
        sample = next(itertools.islice(samples, index, None))
        for name in scalars if complex_scalars else ():
            if type(sample[name]) in (int, float):
                sample[name] *= 0.8 + 0.6j
        return tuple(sample.values())

    return build


def _variant_cases(op: Operator, variant: str) -> Iterator[tuple[int, Case, Any]]:
    """Yield each sample's position and case, with the types that make the case distinct."""
    sources, samples = _draw(op, VARIANTS[variant], 0)
    has_scalars = any(argument.type.base == "Scalar" for argument in op.schema.arguments)
    for index, sample in enumerate(samples):
        types = tuple(tensor.dtype for tensor in tensors_in(sample))
        for complex_scalars in (False, True)[: 1 + (has_scalars and variant == "complex128")]:
            label = f"sample {index}, {variant}" + ", complex scalars" * complex_scalars
            build = _builder(op, index, complex_scalars)
            case = Case(op, label, sources, build, lambda: _draw(op, VARIANTS[variant], 1)[0])
            yield index, case, (index, types, complex_scalars)


def cases_of(op: Operator) -> list[Case]:
    """Return each sample under each variant that the operator accepts. Every sample needs one."""
    if op.samples is None:
        raise Violation("it declares no samples")
    cases, seen, accepted = [], set(), set()
    refusals: dict[int, Exception] = {}
    default_generator.manual_seed(0)
    for variant in VARIANTS:
        try:
            candidates = list(_variant_cases(op, variant))
        except REFUSALS as error:
            refusals.setdefault(0, error)
            continue
        for index, case, types in candidates:
            if types in seen:
                continue
            seen.add(types)
            case.may_draw = False
            try:
                case.run(case.arguments())
            except REFUSALS as error:
                refusals.setdefault(index, error)
            else:
                cases.append(case)
                accepted.add(index)
    # An in-place form shares its samples, and cannot take those whose result is larger than `self`.
    for index in () if cases and (op.reference or op).functional else refusals.keys() - accepted:
        cause = refusals[index]
        raise Violation(f"sample {index} runs under no dtype: {cause!r}") from cause
    if not cases:
        raise Violation("it declares no samples")
    may_draw = has_drawn()
    return [dataclasses.replace(case, may_draw=may_draw) for case in cases]

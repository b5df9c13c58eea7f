"""The table of invariants, and the loop that puts an operator through them."""

from __future__ import annotations

import collections
import re
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from rushlight._core import dtypes, registry
from rushlight._core.arguments import tensors_in
from rushlight._core.generator import default_generator
from rushlight._core.operator import Operator
from rushlight.opcheck import aliasing, derivatives, forms, gpu, graphs, sizes, transforms
from rushlight.opcheck.cases import REFUSALS, Case, cases_of


class Failure(NamedTuple):
    """The first case on which an operator breaks an invariant."""

    op: Operator
    invariant: str
    case: str
    error: Exception

    def __str__(self) -> str:
        text = " ".join(f"{type(self.error).__name__}: {self.error}".split())
        return f"{self.op} [{self.invariant}] {self.case}: {text.removeprefix('Violation: ')}"


def _one_per_sample(cases: Sequence[Case]) -> list[Case]:
    """Return each sample under the first variant that it runs with."""
    return list({case.label.partition(",")[0]: case for case in reversed(cases)}.values())[::-1]


def _one_in_single_precision(cases: Sequence[Case]) -> list[Case]:
    """Compiling is slow, so take one case, in the dtype that programs mostly use."""
    return [next((case for case in cases if case.label.endswith("float32")), cases[0])]


def _check_shapes_in_double(case: Case) -> bool:
    """Only a call without inexact tensors can depend on the default dtype."""
    if any(tensor.dtype.is_inexact for tensor in tensors_in(case.arguments())):
        return False
    with forms.default_dtype(dtypes.float64):
        try:
            case.run(case.arguments())
        except REFUSALS:
            return False
        return forms.check_shapes(case)


# For each invariant: its check, which returns whether it applied, and the cases that it gets.
INVARIANTS: dict[str, tuple[Callable[[Case], bool], Callable[[Sequence[Case]], Sequence[Case]]]] = {
    "calls": (forms.check_calls, _one_per_sample),
    "aliasing": (aliasing.check_aliasing, list),
    "shapes": (forms.check_shapes, list),
    "default_dtype": (_check_shapes_in_double, list),
    "gradients": (derivatives.check_gradients, list),
    "second_gradients": (derivatives.check_second_gradients, list),
    "tangents": (derivatives.check_tangents, list),
    "vmap": (transforms.check_vmap, _one_per_sample),
    "foreach": (forms.check_foreach, list),
    "compiled": (transforms.check_compiled, _one_in_single_precision),
    "sizes": (sizes.check_sizes, _one_in_single_precision),
    "gpu": (gpu.check_on_gpu, _one_per_sample),
    "functionalised": (graphs.check_functionalised, _one_per_sample),
    "analysis": (graphs.check_analysis, _one_per_sample),
}


def operators_matching(pattern: str = "") -> list[Operator]:
    """Return the operators, derived ones included, whose `namespace.name.overload` matches."""
    return [op for op in registry.generate_all() if re.search(pattern, str(op))]


def _failures(
    op: Operator, invariants: Collection[str], passed: collections.Counter[str]
) -> Iterator[Failure]:
    invariant = "schema"
    try:
        forms.check_schema(op)
        invariant = "samples"
        cases = cases_of(op)
    except Exception as error:
        yield Failure(op, invariant, "declaration", error)
        return
    for invariant in invariants:
        check, select = INVARIANTS[invariant]
        for case in select(cases):
            try:
                passed[invariant] += check(case)
            except Exception as error:
                yield Failure(op, invariant, case.label, error)
                break


def check_operator(
    op: Operator,
    invariants: Collection[str] = INVARIANTS,
    passed: collections.Counter[str] | None = None,
) -> list[Failure]:
    """Return how an operator breaks the invariants. `passed` counts the cases that kept each."""
    state = default_generator.get_state()
    try:
        # Samples provoke deprecations and lossy casts on purpose.
        with warnings.catch_warnings(action="ignore"):
            return list(
                _failures(op, invariants, collections.Counter() if passed is None else passed)
            )
    finally:
        default_generator.set_state(state)


def report_on(
    key: tuple[str, str, str], invariants: Collection[str]
) -> tuple[list[str], collections.Counter[str]]:
    """Check the operator with a namespace, name and overload. The answer can cross processes."""
    passed: collections.Counter[str] = collections.Counter()
    failures = check_operator(registry.packet(*key[:2])[key[2]], invariants, passed)
    return list(map(str, failures)), passed

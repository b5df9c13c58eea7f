"""`opcheck`: the checker's invariants, for one call of a user's operator."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rushlight._core.arguments import map_tensors, tensors_in
from rushlight._core.generator import default_generator
from rushlight._core.packets import bind
from rushlight._core.tensor import Tensor
from rushlight.library import _kernels
from rushlight.library._registration import operator_of
from rushlight.opcheck import aliasing, forms, transforms
from rushlight.opcheck.cases import Case, Violation
from rushlight.opcheck.derivatives import pull_back


class OpCheckError(Exception):
    """An operator's registrations disagree with what its kernel does."""


def _check_registration(case: Case) -> None:
    user = _kernels.by_operator.get(case.op)
    keys = {_kernels.BACKWARD, _kernels.COMPOSITE, "Autograd", "AutogradCPU"}
    if user and not user.is_opaque and not keys & user.kernels.keys():
        if any(source.requires_grad for source in case.sources):
            raise Violation("an input requires grad, but no autograd kernel is registered")


def _check_fake(case: Case) -> None:
    if not forms.check_shapes(case):
        user = _kernels.by_operator.get(case.op)
        if user and not {"Meta", _kernels.FAKE} & user.kernels.keys():
            raise Violation("it has no fake impl; add one with register_fake")


def _check_compiled(case: Case) -> None:
    transforms.check_compiled(case)
    if any(source.requires_grad for source in case.sources):
        outputs = case.call(case.arguments())
        pull_back(outputs, [source for source in case.sources if source.requires_grad])


_TESTS: dict[str, Callable[[Case], Any]] = {
    "test_schema": aliasing.check_aliasing,
    "test_autograd_registration": _check_registration,
    "test_faketensor": _check_fake,
    "test_aot_dispatch_dynamic": _check_compiled,
}
_OTHER_NAMES = {"test_aot_dispatch_static": _check_compiled}


def _case_of(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Case:
    operator = operator_of(op)
    given = bind(operator, args, kwargs)

    def build(sources: Sequence[Tensor]) -> tuple[Any, ...]:
        remaining = iter(sources)
        return map_tensors(lambda _: next(remaining).clone(), given)

    sources = [x.detach().requires_grad_(x.requires_grad) for x in tensors_in(given)]
    return Case(operator, "the given call", sources, build, lambda: sources)


def opcheck(
    op: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any] | None = None,
    *,
    test_utils: str | Sequence[str] = tuple(_TESTS),
    raise_exception: bool = True,
    atol: float | None = None,
    rtol: float | None = None,
) -> dict[str, Any]:
    """Check an operator's schema, fake kernel and autograd registration on copies of `args`.

    Returns "SUCCESS" or the exception for each test. Use `gradcheck` for the derivative's values.
    """
    case, state = _case_of(op, args, kwargs or {}), default_generator.get_state()
    case.tolerances = {} if atol is None and rtol is None else {"atol": atol, "rtol": rtol}
    tests = _TESTS | _OTHER_NAMES
    names = [test_utils] if isinstance(test_utils, str) else test_utils
    if unknown := set(names) - tests.keys():
        raise ValueError(f"test_utils must be among {list(tests)}, got {sorted(unknown)}")
    report: dict[str, Any] = {}
    for name in names:
        try:
            tests[name](case)
            report[name] = "SUCCESS"
        except Exception as error:
            if raise_exception:
                raise OpCheckError(f"opcheck(op, ...): {name} failed with {error}") from error
            report[name] = error
        finally:
            default_generator.set_state(state)
    return report

"""Transforms from unconstrained numbers onto each kind of constraint.

`biject_to` gives a bijection with a Jacobian, for inference. `transform_to` may have redundant
inputs, and is the better one for optimisation.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from rushlight import Tensor
from rushlight.distributions import constraints, transforms

__all__ = ["ConstraintRegistry", "biject_to", "transform_to"]


class ConstraintRegistry:
    """A table from the types of constraints to functions that make a transform for one."""

    def __init__(self) -> None:
        self._registry: dict[type, Callable[[Any], transforms.Transform]] = {}

    def register(self, constraint: Any, factory: Any = None) -> Any:
        """Add `factory` for a constraint or a class of them. Without it, return a decorator."""
        if factory is None:
            return functools.partial(self.register, constraint)
        kind = constraint if isinstance(constraint, type) else type(constraint)
        if not issubclass(kind, constraints.Constraint):
            raise TypeError(f"Expected a Constraint subclass or instance, but got {constraint}")
        self._registry[kind] = factory
        return factory

    def __call__(self, constraint: Any) -> transforms.Transform:
        """Return a transform whose codomain is `constraint`."""
        if type(constraint) not in self._registry:
            raise NotImplementedError(f"Cannot transform {type(constraint).__name__} constraints")
        return self._registry[type(constraint)](constraint)


def _half_line(start: Any, direction: int) -> transforms.Transform:
    shift = transforms.AffineTransform(start, direction)
    return transforms.ComposeTransform([transforms.ExpTransform(), shift])


def _interval(constraint: Any) -> transforms.Transform:
    low, high = constraint.lower_bound, constraint.upper_bound
    if not any(isinstance(bound, Tensor) for bound in (low, high)) and (low, high) == (0, 1):
        return transforms.SigmoidTransform()
    stretch = transforms.AffineTransform(low, high - low)
    return transforms.ComposeTransform([transforms.SigmoidTransform(), stretch])


def _with_common_entries() -> ConstraintRegistry:
    registry = ConstraintRegistry()
    factories: dict[Any, Callable[[Any], transforms.Transform]] = {
        constraints.real: lambda c: transforms.identity_transform,
        constraints.greater_than: lambda c: _half_line(c.lower_bound, 1),
        constraints.greater_than_eq: lambda c: _half_line(c.lower_bound, 1),
        constraints.less_than: lambda c: _half_line(c.upper_bound, -1),
        constraints.interval: _interval,
        constraints.half_open_interval: _interval,
        constraints.corr_cholesky: lambda c: transforms.CorrCholeskyTransform(),
        constraints.independent: lambda c: transforms.IndependentTransform(
            registry(c.base_constraint), c.reinterpreted_batch_ndims
        ),
        constraints.cat: lambda c: transforms.CatTransform(map(registry, c.cseq), c.dim, c.lengths),
        constraints.stack: lambda c: transforms.StackTransform(map(registry, c.cseq), c.dim),
    }
    for constraint, factory in factories.items():
        registry.register(constraint, factory)
    return registry


biject_to, transform_to = _with_common_entries(), _with_common_entries()
biject_to.register(constraints.simplex, lambda c: transforms.StickBreakingTransform())
transform_to.register(constraints.simplex, lambda c: transforms.SoftmaxTransform())
transform_to.register(constraints.lower_cholesky, lambda c: transforms.LowerCholeskyTransform())
for _constraint in (constraints.positive_definite, constraints.positive_semidefinite):
    transform_to.register(_constraint, lambda c: transforms.PositiveDefiniteTransform())

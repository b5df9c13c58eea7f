"""`Distribution`: shapes, validation and expansion, for every distribution."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import rushlight
from rushlight import Size, Tensor
from rushlight._core.spec import broadcast_shapes
from rushlight._ops.creation.random_fills import require_all
from rushlight.distributions import constraints
from rushlight.distributions.utils import lazy_property

Shape = Sequence[int]
Parameter = Tensor | float


def _holds(condition: Tensor) -> bool:
    """Return whether every element is true. Unlike `bool`, it works under `vmap` and on meta."""
    try:
        require_all(condition, "")
    except RuntimeError:
        return False
    return True


class Distribution:
    """A batch of probability distributions.

    A sample has the shape `sample_shape + batch_shape + event_shape`. Unless `validate_args` is
    false, parameters are checked against `arg_constraints`, and values against `support`.
    """

    has_rsample: Any = False
    has_enumerate_support: Any = False
    _validate_args = __debug__
    # Besides the parameters, the tensors and distributions that start with the batch dimensions.
    _batched: tuple[str, ...] = ()

    def __init__(
        self, batch_shape: Shape = (), event_shape: Shape = (), validate_args: bool | None = None
    ) -> None:
        self._batch_shape, self._event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        if self._validate_args:
            self._validate_parameters()
        super().__init__()

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Say whether distributions validate when `validate_args` is not given."""
        if value not in (True, False):
            raise ValueError(f"expected True or False, got {value!r}")
        Distribution._validate_args = value

    def _declared(self, name: str) -> Any:
        try:
            return getattr(self, name)
        except NotImplementedError:
            warnings.warn(
                f"{type(self)} does not define `{name}`; define it, or pass validate_args=False",
                stacklevel=4,
            )
            return None

    def _is_lazy(self, name: str) -> bool:
        return isinstance(getattr(type(self), name, None), lazy_property)

    def _validate_parameters(self) -> None:
        for name, constraint in (self._declared("arg_constraints") or {}).items():
            is_lazy = name not in vars(self) and self._is_lazy(name)
            if not is_lazy and not constraints.is_dependent(constraint):
                self._validate_parameter(name, constraint)

    def _validate_parameter(self, name: str, constraint: constraints.Constraint) -> None:
        value = getattr(self, name)
        if not _holds(constraint.check(value)):
            raise ValueError(
                f"Expected parameter {name} of {type(self).__name__} to satisfy the constraint "
                f"{constraint}, but found invalid values:\n{value}"
            )

    def _validate_sample(self, value: Tensor) -> None:
        if not isinstance(value, Tensor):
            raise ValueError(f"The value argument must be a Tensor, not {type(value).__name__}")
        given, own = value.shape, self._batch_shape + self._event_shape
        if given[len(given) - len(self._event_shape) :] != self._event_shape:
            raise ValueError(
                f"The right-most size of value must match event_shape: {given} and "
                f"{self._event_shape}"
            )
        if any(n != m and 1 not in (n, m) for n, m in zip(reversed(given), reversed(own))):
            raise ValueError(
                f"Value is not broadcastable with batch_shape+event_shape: {given} and {own}"
            )
        support = self._declared("support")
        if support is not None and not _holds(support.check(value)):
            raise ValueError(
                f"Expected value argument to be within the support ({support}) of "
                f"{type(self).__name__}, but found invalid values:\n{value}"
            )

    def _checked(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        return value

    def _extended_shape(self, sample_shape: Shape = ()) -> Size:
        return Size((*sample_shape, *self._batch_shape, *self._event_shape))

    def _get_checked_instance(self, cls: type, _instance: Any = None) -> Any:
        """Return the object for `cls.expand` to fill, unless a subclass may hold more state."""
        if _instance is None and type(self).__init__ is not cls.__init__:  # type: ignore[misc]
            raise NotImplementedError(
                f"{type(self).__name__} defines a custom __init__, so it must define expand() too"
            )
        return self.__new__(type(self)) if _instance is None else _instance

    def expand(self, batch_shape: Shape, _instance: Any = None) -> Any:
        """Return this distribution with a larger batch, whose parameters are views of these."""
        own = next(cls for cls in type(self).__mro__ if cls.__module__.startswith(__package__))
        new, shape = self._get_checked_instance(own, _instance), Size(batch_shape)
        if broadcast_shapes(self._batch_shape, shape) != shape:
            raise RuntimeError(f"cannot expand batch shape {self._batch_shape} to {shape}")
        batched = {*self.arg_constraints, *self._batched}
        for name, value in vars(self).items():
            if name in vars(new):
                continue
            if name in batched:
                setattr(new, name, self._expand_part(value, shape))
            elif not self._is_lazy(name):
                setattr(new, name, value)
        new._batch_shape = shape
        return new

    def _expand_part(self, part: Any, batch_shape: Size) -> Any:
        shape = part.batch_shape if isinstance(part, Distribution) else part.shape
        return part.expand(batch_shape + shape[len(self._batch_shape) :])

    @property
    def batch_shape(self) -> Size:
        """The shape over which the parameters vary."""
        return self._batch_shape

    @property
    def event_shape(self) -> Size:
        """The shape of one draw."""
        return self._event_shape

    def _undefined(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not implement this")

    arg_constraints: Any = property(_undefined, doc="The constraint on each parameter, by name.")
    support: Any = property(_undefined, doc="The constraint that samples satisfy.")
    mean: Any = property(_undefined, doc="The expected value.")
    mode: Any = property(_undefined, doc="The most likely value.")
    variance: Any = property(_undefined, doc="The variance of each element.")

    @property
    def stddev(self) -> Tensor:
        """The standard deviation of each element."""
        return self.variance.sqrt()

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        """Draw samples that have no gradient."""
        with rushlight.no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        """Draw samples that are differentiable functions of the parameters."""
        return self._undefined()

    def sample_n(self, n: int) -> Tensor:
        """Draw `n` samples."""
        return self.sample((n,))

    def log_prob(self, value: Tensor) -> Tensor:
        """Return the logarithm of the density or mass at `value`."""
        return self._undefined()

    def cdf(self, value: Tensor) -> Tensor:
        """Return the probability of a sample that is at most `value`."""
        return self._undefined()

    def icdf(self, value: Tensor) -> Tensor:
        """Return the quantile: the inverse of `cdf`."""
        return self._undefined()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """Return every possible value along a new first dimension; if `expand`, for each batch."""
        return self._undefined()

    def _enumerated(self, values: Tensor, expand: bool) -> Tensor:
        values = values.view(len(values), *[1] * len(self._batch_shape), *self._event_shape)
        return values.expand(self._extended_shape((len(values),))) if expand else values

    def entropy(self) -> Tensor:
        """Return the entropy, in nats."""
        return self._undefined()

    def perplexity(self) -> Tensor:
        """Return the exponential of the entropy."""
        return self.entropy().exp()

    def __repr__(self) -> str:
        given = {name: vars(self)[name] for name in self.arg_constraints if name in vars(self)}
        shown = [f"{name}: {x if x.numel() == 1 else x.shape}" for name, x in given.items()]
        return f"{type(self).__name__}({', '.join(shown)})"

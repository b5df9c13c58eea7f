"""The geometric distribution."""

from __future__ import annotations

import rushlight
from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._chances import BinaryChances
from rushlight.distributions.distribution import Parameter, Shape

__all__ = ["Geometric"]


class Geometric(BinaryChances):
    """The number of failures before the first success."""

    support = constraints.nonnegative_integer

    def __init__(
        self,
        probs: Parameter | None = None,
        logits: Parameter | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._set_chances(probs, logits)
        super().__init__(self.param_shape, (), validate_args)
        if self._validate_args and probs is not None:
            self._validate_parameter("probs", constraints.positive)

    @property
    def mean(self) -> Tensor:
        return 1 / self.probs - 1

    @property
    def mode(self) -> Tensor:
        return rushlight.zeros_like(self.probs)

    @property
    def variance(self) -> Tensor:
        return self.mean / self.probs

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        probs = self.probs.detach()
        uniforms = probs.new_empty(self._extended_shape(sample_shape))
        uniforms.uniform_(rushlight.finfo(probs.dtype).tiny, 1)
        return (uniforms.log() / (-probs).log1p()).floor()

    def log_prob(self, value: Tensor) -> Tensor:
        certain = (self.probs == 1) & (self._checked(value) == 0)
        return value * (-rushlight.where(certain, 0, self.probs)).log1p() + self.probs.log()

    def entropy(self) -> Tensor:
        return -self._log_chances(self.probs, 1 - self.probs) / self.probs

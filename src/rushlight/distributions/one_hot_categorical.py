"""Categories as one-hot vectors."""

from __future__ import annotations

import rushlight
from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._chances import CategoryChances
from rushlight.distributions.distribution import Shape

__all__ = ["OneHotCategorical", "OneHotCategoricalStraightThrough"]


class OneHotCategorical(CategoryChances):
    """A vector with a one at an index that is drawn as `Categorical` draws it."""

    support = constraints.one_hot
    has_enumerate_support = True

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(self._set_chances(probs, logits), (self._num_events,), validate_args)

    def _one_hot(self, category: Tensor) -> Tensor:
        places = rushlight.arange(self._num_events, device=category.device)
        return (category.unsqueeze(-1) == places).to(self._param.dtype)

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return self._one_hot(self.probs.argmax(-1))

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return self._one_hot(self._draw_categories(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        return self._log_prob_of(self._checked(value).max(-1)[1])

    def entropy(self) -> Tensor:
        return self._category_entropy()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        categories = rushlight.arange(self._num_events, device=self._param.device)
        return self._enumerated(self._one_hot(categories), expand)


class OneHotCategoricalStraightThrough(OneHotCategorical):
    """A `OneHotCategorical` whose samples pass their gradient straight on to `probs`."""

    has_rsample = True

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.sample(sample_shape) + (self.probs - self.probs.detach())

"""The Kullback-Leibler divergence, chosen by the types of two distributions."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

from rushlight import Tensor
from rushlight.distributions.distribution import Distribution

__all__ = ["kl_divergence", "register_kl"]

F = TypeVar("F", bound=Callable[..., Tensor])
_KL_REGISTRY: dict[tuple[type, type], Callable[..., Tensor]] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[F], F]:
    """Return a decorator that makes a function `kl_divergence` for these types and subclasses."""
    if not isinstance(type_p, type) or not isinstance(type_q, type):
        raise TypeError(f"Expected two Distribution subclasses, but got {type_p} and {type_q}")

    def register(function: F) -> F:
        _KL_REGISTRY[type_p, type_q] = function
        _dispatch_kl.cache_clear()
        return function

    return register


@functools.cache
def _dispatch_kl(type_p: type, type_q: type) -> Any:
    """Return the function that is registered for the nearest pair of base classes."""
    by_p = [(p, q) for p in type_p.__mro__ for q in type_q.__mro__ if (p, q) in _KL_REGISTRY]
    if not by_p:
        return NotImplemented
    by_q = min(by_p, key=lambda pair: type_q.__mro__.index(pair[1]))
    if _KL_REGISTRY[by_q] is not _KL_REGISTRY[by_p[0]]:
        warnings.warn(
            f"Ambiguous kl_divergence({type_p.__name__}, {type_q.__name__}); "
            f"please register_kl({by_p[0][0].__name__}, {by_q[1].__name__})",
            RuntimeWarning,
            stacklevel=3,
        )
    return _KL_REGISTRY[by_p[0]]


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """Return the mean under `p` of `p.log_prob(x) - q.log_prob(x)`, for each member of a batch."""
    kinds: tuple[type, type] = type(p), type(q)
    function = _dispatch_kl(*kinds)
    if function is NotImplemented:
        raise NotImplementedError(
            f"No KL(p || q) is implemented for p type {type(p).__name__} "
            f"and q type {type(q).__name__}"
        )
    return function(p, q)

"""Small functions that several densities share."""

from __future__ import annotations

import math
from typing import Any

import rushlight
from rushlight import Tensor
from rushlight._core.overloads import aten


def softplus(x: Tensor) -> Tensor:
    """Return `log(1 + exp(x))`, accurately for any `x`."""
    return -aten.log_sigmoid(-x)


def log_beta(a: Tensor, b: Tensor) -> Tensor:
    return a.lgamma() + b.lgamma() - (a + b).lgamma()


def log_choose(n: Tensor, k: Tensor) -> Tensor:
    return (n + 1).lgamma() - (k + 1).lgamma() - (n - k + 1).lgamma()


def nan_unless(defined: Tensor, values: Any) -> Tensor:
    return rushlight.where(defined, values, math.nan)

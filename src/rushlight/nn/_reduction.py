"""The forms of a loss's `reduction` argument, under the names that libraries import."""

from __future__ import annotations

from rushlight.nn.functional.losses import reduction_code

get_enum = reduction_code


def legacy_get_enum(size_average: bool | None, reduce: bool | None) -> int:
    """Return the code of the reduction that the two older flags stand for."""
    return reduction_code("mean", size_average, reduce)


def legacy_get_string(size_average: bool | None, reduce: bool | None) -> str:
    """Return the name of the reduction that the two older flags stand for."""
    return ("none", "mean", "sum")[legacy_get_enum(size_average, reduce)]

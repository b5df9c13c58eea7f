"""Checks each operator's declaration against what it really does: `python -m rushlight.opcheck`."""

from rushlight.opcheck.aliasing import AliasCheckMode
from rushlight.opcheck.cases import Violation
from rushlight.opcheck.runner import INVARIANTS, Failure, check_operator, operators_matching

__all__ = [
    "INVARIANTS", "AliasCheckMode", "Failure", "Violation", "check_operator", "operators_matching",
]  # fmt: skip

"""ATen's second names for operators, which exported and decomposed programs call directly.

Each is declared when it is first looked up.
"""

from __future__ import annotations

import functools
from typing import Any

from rushlight._core import registry
from rushlight._ops.declare import composite

# The functions of `torch.special` that are other operators: the operator, and the arguments.
SPECIAL = {
    name: (name, "Tensor self")
    for name in ("digamma", "erf", "erfc", "erfinv", "exp2", "expm1", "i0", "log1p", "sinc")
} | {
    "expit": ("sigmoid", "Tensor self"),
    "gammaln": ("lgamma", "Tensor self"),
    "psi": ("digamma", "Tensor self"),
    "gammainc": ("igamma", "Tensor self, Tensor other"),
    "gammaincc": ("igammac", "Tensor self, Tensor other"),
    "xlogy": ("xlogy", "Tensor self, Tensor other"),
    "multigammaln": ("mvlgamma", "Tensor self, int p"),
    "polygamma": ("polygamma", "int n, Tensor self"),
    "logit": ("logit", "Tensor self, float? eps=None"),
    "logsumexp": ("logsumexp", "Tensor self, int[1] dim, bool keepdim=False"),
    "round": ("round", "Tensor self, *, int decimals=0"),
    "softmax": ("softmax", "Tensor self, int dim, ScalarType? dtype=None"),
    "log_softmax": ("log_softmax", "Tensor self, int dim, *, ScalarType? dtype=None"),
}
_SYNONYMS = {f"special_{name}": entry for name, entry in SPECIAL.items()} | {
    "_logcumsumexp": ("logcumsumexp", "Tensor self, int dim"),
    "_is_all_true": ("all", "Tensor self"),
    "_is_any_true": ("any", "Tensor self"),
}


def _declare(name: str, target: str, arguments: str) -> None:
    count = len(arguments.replace("*, ", "").split(", "))
    op = next(x for x in registry.overloads_of(target) if len(x.schema.arguments) == count)

    def synonym(*args: Any) -> Any:
        return op.code.boxed(*args)

    synonym.__doc__ = op.__doc__
    options = {"samples": op.samples, "constant": " ".join(op.constant)}
    composite(f"{name}({arguments}) -> Tensor", variants="", **options)(synonym)


for _name, _entry in _SYNONYMS.items():
    registry.pending[_name] = functools.partial(_declare, _name, *_entry)

"""`tensor[index]`, as calls to operators."""

from __future__ import annotations

import operator
from typing import Any

from rushlight._core.overloads import aten
from rushlight._core.tensor import Tensor, method


@method
def __getitem__(self: Tensor, index: Any) -> Tensor:
    items = index if type(index) is tuple else (index,)
    result, dim = self, 0
    for at, item in enumerate(items):
        if item is None:
            result, dim = result.unsqueeze(dim), dim + 1
        elif item is ...:
            dim = result.ndim - sum(later is not None for later in items[at + 1 :])
        elif type(item) is slice:
            result, dim = aten.slice(result, dim, item.start, item.stop, item.step or 1), dim + 1
        else:
            result = result.select(dim, operator.index(item))
    return aten.alias(self) if result is self else result


@method
def __setitem__(self: Tensor, index: Any, value: Any) -> None:
    self[index].copy_(value) if isinstance(value, Tensor) else self[index].fill_(value)

"""The tensors that a program sees while it is traced."""

from __future__ import annotations

from typing import Any

from rushlight._api.subscripts import _dims_taken
from rushlight._core.devices import CPU
from rushlight._core.spec import Size
from rushlight._core.tensor import Tensor, new, no_torch_function
from rushlight._graphs.node import Node
from rushlight._graphs.sizes import SymInt, product


class Traced(Tensor):
    """The value of a node. `_samples` has a meta tensor for each sample, or the one real tensor."""

    __torch_function__ = no_torch_function
    _tracer: Any
    _source: Node
    _samples: list[Tensor]
    _needs_grad = False
    _place: Any  # Where it lies in memory that may be written, while a program is functionalised.

    @classmethod
    def of(cls, tracer: Any, node: Node, samples: list[Tensor]) -> Traced:
        self = new(cls)
        self._tracer = tracer
        self._become(node, samples)
        return self

    def _become(self, node: Node, samples: list[Tensor]) -> None:
        self._source, self._samples = node, samples
        self._share(samples[0])
        if not self._tracer.has_values:
            self._spec = self._spec.replace(device=CPU)

    @property
    def shape(self) -> Size:
        return Size([self._tracer.size(self, dim) for dim in range(self.ndim)])

    def dim(self) -> int:
        return self._tracer.rank(self)

    ndim, ndimension = property(dim), dim  # type: ignore[assignment]

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self._tracer.size(self, self._existing(dim))

    def numel(self) -> Any:
        return product(self.shape)

    nelement = numel

    def stride(self, dim: int | None = None) -> Any:
        if dim is None:
            return tuple(map(self.stride, range(self.ndim)))
        return self._tracer.size(self, self._existing(dim), "stride")

    def __len__(self) -> int:
        return int(self.size(0)) if self.ndim else super().__len__()

    @property  # type: ignore[override]
    def requires_grad(self) -> bool:
        return self._needs_grad

    @requires_grad.setter
    def requires_grad(self, requires_grad: bool) -> None:
        self._needs_grad = requires_grad

    @property
    def data(self) -> Tensor:
        return self.detach()

    def item(self) -> Any:
        return self._tracer.item(self)

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def tolist(self) -> Any:
        return self._tracer.values_of(self, "a list").tolist()

    def numpy(self, *, force: bool = False) -> Any:
        return self._tracer.values_of(self, "a NumPy array").numpy(force=force)

    def __repr__(self) -> str:  # type: ignore[override]
        return f"FakeTensor(..., size={tuple(self.shape)}, dtype={self.dtype})"

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        return self.clone() if self._tracer.is_active else self

    def _selected(self, key: Any) -> tuple[Tensor, Any]:
        """Apply the symbolic integers of a subscript, and return the rest of it."""
        items = key if type(key) is tuple else (key,)
        if not any(type(item) is SymInt for item in items):
            return self, key
        taken = [1 if type(x) in (SymInt, list) else _dims_taken(x) for x in items]
        view: Tensor = self
        for at in reversed(range(len(items))):
            if type(items[at]) is SymInt:
                from_end = any(item is ... for item in items[:at])
                view = view.select(
                    self.ndim - sum(taken[at:]) if from_end else sum(taken[:at]), items[at]
                )
        return view, tuple(item for item in items if type(item) is not SymInt)

    def __getitem__(self, key: Any) -> Tensor:  # type: ignore[override]
        return Tensor.__getitem__(*self._selected(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        view, key = self._selected(key)
        Tensor.__setitem__(view, key, value)


# Out of every fast path, and looked up rather than read when it is an index.
Traced._intercepts = True

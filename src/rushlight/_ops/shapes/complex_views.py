"""Views of complex tensors: conjugates, and real and imaginary parts."""

from __future__ import annotations

from rushlight._core import dtypes
from rushlight._core.devices import contiguous_format
from rushlight._core.plans import View
from rushlight._core.spec import Spec
from rushlight._core.tensor import Tensor
from rushlight._ops.declare import composite, view


def _complex(make: object) -> list[tuple[Tensor]]:
    return [(make(3, 2, dtype=dtypes.complex128),)]  # type: ignore[operator]


@view("_conj(Tensor(a) self) -> Tensor(a)", variants="function", samples=_complex)
def flip_conj(self: Spec) -> View:
    """Return a view whose conjugation flag is flipped."""
    return View(self.replace(conj=not self.conj, plain=True))


flip_conj.derivative("self")(lambda grad: grad.conj())


@view("_neg_view(Tensor(a) self) -> Tensor(a)", variants="function", samples=_complex)
def flip_neg(self: Spec) -> View:
    """Return a view whose negation flag is flipped."""
    return View(self.replace(neg=not self.neg, plain=True))


flip_neg.derivative("self")(lambda grad: -grad)


@composite("conj(Tensor(a) self) -> Tensor(a)", samples=_complex)
def conj(self: Tensor) -> Tensor:
    """Return the complex conjugate, as a view."""
    return flip_conj(self) if self._spec.dtype.is_complex else self


@composite("resolve_conj(Tensor(a) self) -> Tensor(a)", samples=_complex)
def resolve_conj(self: Tensor) -> Tensor:
    """Return a tensor whose memory holds its values: a copy, if it is a conjugate view."""
    return self.clone() if self._spec.conj else self


@composite("resolve_neg(Tensor(a) self) -> Tensor(a)", samples=_complex)
def resolve_neg(self: Tensor) -> Tensor:
    """Return a tensor whose memory holds its values: a copy, if it is a negated view."""
    return self.clone() if self._spec.neg else self


@view("view_as_real(Tensor(a) self) -> Tensor(a)", variants="function", samples=_complex)
def view_as_real(self: Spec) -> View:
    """Return a real view with a last dimension for the real and imaginary parts."""
    if not self.dtype.is_complex:
        raise RuntimeError(f"only supported for complex tensors, got {self.dtype}")
    if self.conj:
        raise RuntimeError("doesn't work on unresolved conjugated tensors; use resolve_conj()")
    strides = (*(2 * stride for stride in self.strides), 1)
    return View(Spec((*self.shape, 2), self.dtype.to_real(), self.device, strides, neg=self.neg))


@view_as_real.derivative("self")
def _as_complex(grad: Tensor) -> Tensor:
    return view_as_complex(grad.clone(memory_format=contiguous_format))


@view(
    "view_as_complex(Tensor(a) self) -> Tensor(a)",
    variants="function",
    samples=lambda make: [(make(3, 2, dtype=dtypes.float64),)],
)
def view_as_complex(self: Spec) -> View:
    """Return a complex view of a real tensor whose last dimension holds the two parts."""
    if self.dtype not in (dtypes.float16, dtypes.float32, dtypes.float64):
        raise RuntimeError(f"only supported for half, float and double tensors, got {self.dtype}")
    outer = [stride for size, stride in zip(self.shape[:-1], self.strides) if size > 1]
    if self.shape[-1:] != (2,) or self.strides[-1] != 1 or any(stride % 2 for stride in outer):
        raise RuntimeError(
            f"needs a last dimension of size 2 and stride 1, and even strides: {self}"
        )
    strides = [stride // 2 for stride in self.strides[:-1]]
    return View(Spec(self.shape[:-1], self.dtype.to_complex(), self.device, strides, neg=self.neg))


view_as_complex.derivative("self")(lambda grad: view_as_real(grad.resolve_conj()))


@composite("real(Tensor(a) self) -> Tensor(a)", variants="function", samples=_complex)
def real(self: Tensor) -> Tensor:
    """Return the real part, as a view."""
    if not self.is_complex():
        return self
    return view_as_real(flip_conj(self) if self.is_conj() else self).select(-1, 0)


@composite("imag(Tensor(a) self) -> Tensor(a)", variants="function", samples=_complex)
def imag(self: Tensor) -> Tensor:
    """Return the imaginary part, as a view."""
    if not self.is_complex():
        raise RuntimeError(f"not implemented for tensors with non-complex dtype {self.dtype}")
    if self.is_conj():
        return flip_neg(view_as_real(flip_conj(self)).select(-1, 1))
    return view_as_real(self).select(-1, 1)

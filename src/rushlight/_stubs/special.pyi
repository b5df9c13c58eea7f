# Generated from the operator declarations by `python -m rushlight._stubs`. Do not edit.
# fmt: off
# ruff: noqa
# mypy: disable-error-code="overload-overlap,overload-cannot-match,misc"
from builtins import bool as _bool, complex as _complex, float as _float, int as _int
from collections.abc import Sequence
from typing import Any, overload

from rushlight._core.devices import Device, Layout, MemoryFormat
from rushlight._core.dtypes import DType
from rushlight._core.generator import Generator
from rushlight._core.tensor import Tensor

def airy_ai(input: Tensor, *, out: Any = None) -> Tensor: 'Return the Airy function Ai of each element.'
def bessel_j0(input: Tensor, *, out: Any = None) -> Tensor: 'Return the Bessel function of the first kind, order 0, of each element.'
def bessel_j1(input: Tensor, *, out: Any = None) -> Tensor: 'Return the Bessel function of the first kind, order 1, of each element.'
def bessel_y0(input: Tensor, *, out: Any = None) -> Tensor: 'Return the Bessel function of the second kind, order 0, of each element.'
def bessel_y1(input: Tensor, *, out: Any = None) -> Tensor: 'Return the Bessel function of the second kind, order 1, of each element.'
def chebyshev_polynomial_t(x: Tensor | _complex, n: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return the Chebyshev polynomial of the first kind of degree `n` at `x`.'
def chebyshev_polynomial_u(x: Tensor | _complex, n: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return the Chebyshev polynomial of the second kind of degree `n` at `x`.'
def chebyshev_polynomial_v(x: Tensor | _complex, n: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return the Chebyshev polynomial of the third kind of degree `n` at `x`.'
def chebyshev_polynomial_w(x: Tensor | _complex, n: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return the Chebyshev polynomial of the fourth kind of degree `n` at `x`.'
def digamma(input: Tensor, *, out: Any = None) -> Tensor: 'Return the slope of `lgamma` of each element.'
def entr(input: Tensor, *, out: Any = None) -> Tensor: 'Return `-input * log(input)`: 0 at zero, and minus infinity below it.'
def erf(input: Tensor, *, out: Any = None) -> Tensor: 'Return the error function of each element.'
def erfc(input: Tensor, *, out: Any = None) -> Tensor: 'Return `1 - erf(x)` of each element.'
def erfcx(input: Tensor, *, out: Any = None) -> Tensor: 'Return `exp(x ** 2) * erfc(x)` of each element.'
def erfinv(input: Tensor, *, out: Any = None) -> Tensor: 'Return the inverse of `erf` of each element.'
def exp2(input: Tensor, *, out: Any = None) -> Tensor: 'Return 2 to the power of each element.'
def expit(input: Tensor, *, out: Any = None) -> Tensor: 'Return `1 / (1 + exp(-input))`.'
def expm1(input: Tensor, *, out: Any = None) -> Tensor: 'Return `exp(x) - 1` of each element.'
def gammainc(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return the regularised lower incomplete gamma function of shape `input` at `other`.'
def gammaincc(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return the regularised upper incomplete gamma function of shape `input` at `other`.'
def gammaln(input: Tensor, *, out: Any = None) -> Tensor: 'Return `log(abs(gamma(x)))` of each element.'
def hermite_polynomial_h(x: Tensor | _complex, n: Tensor | _complex, *, out: Any = None) -> Tensor: "Return the physicist's Hermite polynomial of degree `n` at `x`."
def hermite_polynomial_he(x: Tensor | _complex, n: Tensor | _complex, *, out: Any = None) -> Tensor: "Return the probabilist's Hermite polynomial of degree `n` at `x`."
def i0(input: Tensor, *, out: Any = None) -> Tensor: 'Return the modified Bessel function of the first kind and order 0 of each element.'
def i0e(input: Tensor, *, out: Any = None) -> Tensor: 'Return `exp(-abs(x)) * i0(x)` of each element.'
def i1(input: Tensor, *, out: Any = None) -> Tensor: 'Return the modified Bessel function of the first kind and order 1 of each element.'
def i1e(input: Tensor, *, out: Any = None) -> Tensor: 'Return `exp(-abs(x)) * i1(x)` of each element.'
def laguerre_polynomial_l(x: Tensor | _complex, n: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return the Laguerre polynomial of degree `n` at `x`.'
def legendre_polynomial_p(x: Tensor | _complex, n: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return the Legendre polynomial of degree `n` at `x`.'
def log1p(input: Tensor, *, out: Any = None) -> Tensor: 'Return `log(1 + x)` of each element.'
def log_ndtr(input: Tensor, *, out: Any = None) -> Tensor: 'Return `log(ndtr(x))` of each element.'
def log_softmax(input: Tensor, dim: _int = ..., dtype: DType | None = None, *, out: Any = None) -> Tensor: 'Return the logarithm of the softmax over `dim`. The input is first cast to `dtype`.'
def logit(input: Tensor, eps: _float | None = None, *, out: Any = None) -> Tensor: 'Return `log(p / (1 - p))`, where `p` is `input`, kept `eps` away from 0 and 1 if given.'
def logsumexp(input: Tensor, dim: _int | Sequence[_int] = ..., keepdim: _bool = False, *, out: Any = None) -> Tensor: 'Return `log(sum(exp(input)))` over `dim`, without overflow.'
def modified_bessel_i0(input: Tensor, *, out: Any = None) -> Tensor: 'Return the modified Bessel function of the first kind, order 0, of each element.'
def modified_bessel_i1(input: Tensor, *, out: Any = None) -> Tensor: 'Return the modified Bessel function of the first kind, order 1, of each element.'
def modified_bessel_k0(input: Tensor, *, out: Any = None) -> Tensor: 'Return the modified Bessel function of the second kind, order 0, of each element.'
def modified_bessel_k1(input: Tensor, *, out: Any = None) -> Tensor: 'Return the modified Bessel function of the second kind, order 1, of each element.'
def multigammaln(input: Tensor, p: _int, *, out: Any = None) -> Tensor: 'Return the logarithm of the multivariate gamma function of dimension `p`.'
def ndtr(input: Tensor, *, out: Any = None) -> Tensor: 'Return the probability that a standard normal variable is below each element.'
def ndtri(input: Tensor, *, out: Any = None) -> Tensor: 'Return the inverse of `ndtr` of each element.'
def polygamma(n: _int, input: Tensor, *, out: Any = None) -> Tensor: 'Return the `n`th derivative of `digamma` at each element.'
def psi(input: Tensor, *, out: Any = None) -> Tensor: 'Return the slope of `lgamma` of each element.'
@overload
def round(input: Tensor, *, out: Any = None) -> Tensor: 'Return each element rounded to the nearest integer, halves to the even one.'
@overload
def round(input: Tensor, *, decimals: _int, out: Any = None) -> Tensor: 'Return each element rounded to `decimals` places, which may be negative.'
def scaled_modified_bessel_k0(input: Tensor, *, out: Any = None) -> Tensor: 'Return `exp(x)` times `modified_bessel_k`, order 0, of each element.'
def scaled_modified_bessel_k1(input: Tensor, *, out: Any = None) -> Tensor: 'Return `exp(x)` times `modified_bessel_k`, order 1, of each element.'
def shifted_chebyshev_polynomial_t(x: Tensor | _complex, n: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return the shifted Chebyshev polynomial of the first kind of degree `n` at `x`.'
def shifted_chebyshev_polynomial_u(x: Tensor | _complex, n: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return the shifted Chebyshev polynomial of the second kind of degree `n` at `x`.'
def shifted_chebyshev_polynomial_v(x: Tensor | _complex, n: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return the shifted Chebyshev polynomial of the third kind of degree `n` at `x`.'
def shifted_chebyshev_polynomial_w(x: Tensor | _complex, n: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return the shifted Chebyshev polynomial of the fourth kind of degree `n` at `x`.'
def sinc(input: Tensor, *, out: Any = None) -> Tensor: 'Return `sin(pi * input) / (pi * input)`, and 1 at zero.'
def softmax(input: Tensor, dim: _int = ..., dtype: DType | None = None, *, out: Any = None) -> Tensor: 'Return `exp(input)`, scaled to sum to 1 over `dim`. The input is first cast to `dtype`.'
def spherical_bessel_j0(x: Tensor, *, out: Any = None) -> Tensor: 'Return `sin(x) / x` of each element.'
def xlog1py(input: Tensor | _complex, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input * log(1 + other)`, or 0 where `input` is 0.'
def xlogy(input: Tensor | _complex, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input * log(other)`, or 0 where `input` is 0.'
def zeta(input: Tensor | _complex, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return the Hurwitz zeta function: the sum of `(other + k) ** -input` over k = 0, 1, 2, ...'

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

@overload
def _aminmax(input: Tensor, *, out: Any = None) -> tuple[Tensor, Tensor]: 'Return what `aminmax` does.'
@overload
def _aminmax(input: Tensor, dim: _int = ..., keepdim: _bool = False, *, out: Any = None) -> tuple[Tensor, Tensor]: 'Return what `aminmax` does.'
def _batch_norm_impl_index(input: Tensor, weight: Tensor | None, bias: Tensor | None, running_mean: Tensor | None, running_var: Tensor | None, training: _bool, momentum: _float, eps: _float, cudnn_enabled: _bool) -> tuple[Tensor, Tensor, Tensor, Tensor, _int]: 'Return what `native_batch_norm` does, an empty workspace, and 0 for the native backend.'
def _conj(input: Tensor) -> Tensor: 'Return a view whose conjugation flag is flipped.'
def _conj_copy(input: Tensor, *, out: Any = None) -> Tensor: 'Return what `_conj` would, in memory of its own.'
def _dirichlet_grad(x: Tensor, alpha: Tensor, total: Tensor, *, out: Any = None) -> Tensor: 'Return how a beta sample moves with `alpha`, divided by `1 - x`. `total` is alpha + beta.'
def _euclidean_dist(x1: Tensor, x2: Tensor, *, out: Any = None) -> Tensor: 'Return the Euclidean distances between rows, from their dot products.'
def _fft_c2c(input: Tensor, dim: Sequence[_int] = ..., normalization: _int = ..., forward: _bool = ..., *, out: Any = None) -> Tensor: 'Return the forward or inverse discrete Fourier transform of a complex tensor.'
def _fft_c2r(input: Tensor, dim: Sequence[_int] = ..., normalization: _int = ..., last_dim_size: _int = ..., *, out: Any = None) -> Tensor: "Return the real signal whose spectrum's first half, along the last of `dim`, is given."
def _fft_r2c(input: Tensor, dim: Sequence[_int] = ..., normalization: _int = ..., onesided: _bool = ..., *, out: Any = None) -> Tensor: 'Return the transform of a real tensor; if `onesided`, half of it along the last of `dim`.'
def _foreach_abs(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `abs` of each element of the lists.'
def _foreach_abs_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `abs`.'
def _foreach_acos(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `acos` of each element of the lists.'
def _foreach_acos_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `acos`.'
@overload
def _foreach_add(input: Sequence[Tensor], scalar: _complex | Tensor, *, out: Any = None) -> tuple[Tensor, ...]: 'Return `add` of each element of the lists.'
@overload
def _foreach_add(input: Sequence[Tensor], other: Sequence[Tensor], *, alpha: _complex | Tensor = 1, out: Any = None) -> tuple[Tensor, ...]: 'Return `add` of each element of the lists.'
@overload
def _foreach_add(input: Sequence[Tensor], scalars: Sequence[_complex | Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `add` of each element of the lists.'
@overload
def _foreach_add(input: Sequence[Tensor], other: Tensor, *, alpha: _complex | Tensor = 1, out: Any = None) -> tuple[Tensor, ...]: 'Return `add` of each element of the lists.'
@overload
def _foreach_add_(input: Sequence[Tensor], scalar: _complex | Tensor) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `add`.'
@overload
def _foreach_add_(input: Sequence[Tensor], other: Sequence[Tensor], *, alpha: _complex | Tensor = 1) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `add`.'
@overload
def _foreach_add_(input: Sequence[Tensor], scalars: Sequence[_complex | Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `add`.'
@overload
def _foreach_add_(input: Sequence[Tensor], other: Tensor, *, alpha: _complex | Tensor = 1) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `add`.'
@overload
def _foreach_addcdiv(input: Sequence[Tensor], tensor1: Sequence[Tensor], tensor2: Sequence[Tensor], value: _complex | Tensor = 1, *, out: Any = None) -> tuple[Tensor, ...]: 'Return `addcdiv` of each element of the lists.'
@overload
def _foreach_addcdiv(input: Sequence[Tensor], tensor1: Sequence[Tensor], tensor2: Sequence[Tensor], scalars: Sequence[_complex | Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `addcdiv` of each element of the lists.'
@overload
def _foreach_addcdiv(input: Sequence[Tensor], tensor1: Sequence[Tensor], tensor2: Sequence[Tensor], scalars: Tensor, *, out: Any = None) -> tuple[Tensor, ...]: 'Return `addcdiv` of each element of the lists.'
@overload
def _foreach_addcdiv_(input: Sequence[Tensor], tensor1: Sequence[Tensor], tensor2: Sequence[Tensor], value: _complex | Tensor = 1) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `addcdiv`.'
@overload
def _foreach_addcdiv_(input: Sequence[Tensor], tensor1: Sequence[Tensor], tensor2: Sequence[Tensor], scalars: Sequence[_complex | Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `addcdiv`.'
@overload
def _foreach_addcdiv_(input: Sequence[Tensor], tensor1: Sequence[Tensor], tensor2: Sequence[Tensor], scalars: Tensor) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `addcdiv`.'
@overload
def _foreach_addcmul(input: Sequence[Tensor], tensor1: Sequence[Tensor], tensor2: Sequence[Tensor], value: _complex | Tensor = 1, *, out: Any = None) -> tuple[Tensor, ...]: 'Return `addcmul` of each element of the lists.'
@overload
def _foreach_addcmul(input: Sequence[Tensor], tensor1: Sequence[Tensor], tensor2: Sequence[Tensor], scalars: Sequence[_complex | Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `addcmul` of each element of the lists.'
@overload
def _foreach_addcmul(input: Sequence[Tensor], tensor1: Sequence[Tensor], tensor2: Sequence[Tensor], scalars: Tensor, *, out: Any = None) -> tuple[Tensor, ...]: 'Return `addcmul` of each element of the lists.'
@overload
def _foreach_addcmul_(input: Sequence[Tensor], tensor1: Sequence[Tensor], tensor2: Sequence[Tensor], value: _complex | Tensor = 1) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `addcmul`.'
@overload
def _foreach_addcmul_(input: Sequence[Tensor], tensor1: Sequence[Tensor], tensor2: Sequence[Tensor], scalars: Sequence[_complex | Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `addcmul`.'
@overload
def _foreach_addcmul_(input: Sequence[Tensor], tensor1: Sequence[Tensor], tensor2: Sequence[Tensor], scalars: Tensor) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `addcmul`.'
def _foreach_asin(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `asin` of each element of the lists.'
def _foreach_asin_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `asin`.'
def _foreach_atan(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `atan` of each element of the lists.'
def _foreach_atan_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `atan`.'
def _foreach_ceil(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `ceil` of each element of the lists.'
def _foreach_ceil_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `ceil`.'
@overload
def _foreach_clamp_max(input: Sequence[Tensor], scalar: _complex | Tensor, *, out: Any = None) -> tuple[Tensor, ...]: 'Return `clamp_max` of each element of the lists.'
@overload
def _foreach_clamp_max(input: Sequence[Tensor], other: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `clamp_max` of each element of the lists.'
@overload
def _foreach_clamp_max(input: Sequence[Tensor], scalars: Sequence[_complex | Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `clamp_max` of each element of the lists.'
@overload
def _foreach_clamp_max_(input: Sequence[Tensor], scalar: _complex | Tensor) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `clamp_max`.'
@overload
def _foreach_clamp_max_(input: Sequence[Tensor], other: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `clamp_max`.'
@overload
def _foreach_clamp_max_(input: Sequence[Tensor], scalars: Sequence[_complex | Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `clamp_max`.'
@overload
def _foreach_clamp_min(input: Sequence[Tensor], scalar: _complex | Tensor, *, out: Any = None) -> tuple[Tensor, ...]: 'Return `clamp_min` of each element of the lists.'
@overload
def _foreach_clamp_min(input: Sequence[Tensor], other: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `clamp_min` of each element of the lists.'
@overload
def _foreach_clamp_min(input: Sequence[Tensor], scalars: Sequence[_complex | Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `clamp_min` of each element of the lists.'
@overload
def _foreach_clamp_min_(input: Sequence[Tensor], scalar: _complex | Tensor) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `clamp_min`.'
@overload
def _foreach_clamp_min_(input: Sequence[Tensor], other: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `clamp_min`.'
@overload
def _foreach_clamp_min_(input: Sequence[Tensor], scalars: Sequence[_complex | Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `clamp_min`.'
def _foreach_clone(input: Sequence[Tensor], *, memory_format: MemoryFormat | None = None, out: Any = None) -> tuple[Tensor, ...]: 'Return `clone` of each element of the lists.'
def _foreach_copy_(input: Sequence[Tensor], src: Sequence[Tensor], non_blocking: _bool = False) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `copy`.'
def _foreach_cos(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `cos` of each element of the lists.'
def _foreach_cos_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `cos`.'
def _foreach_cosh(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `cosh` of each element of the lists.'
def _foreach_cosh_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `cosh`.'
@overload
def _foreach_div(input: Sequence[Tensor], scalar: _complex | Tensor, *, out: Any = None) -> tuple[Tensor, ...]: 'Return `div` of each element of the lists.'
@overload
def _foreach_div(input: Sequence[Tensor], other: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `div` of each element of the lists.'
@overload
def _foreach_div(input: Sequence[Tensor], scalars: Sequence[_complex | Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `div` of each element of the lists.'
@overload
def _foreach_div(input: Sequence[Tensor], other: Tensor, *, out: Any = None) -> tuple[Tensor, ...]: 'Return `div` of each element of the lists.'
@overload
def _foreach_div_(input: Sequence[Tensor], scalar: _complex | Tensor) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `div`.'
@overload
def _foreach_div_(input: Sequence[Tensor], other: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `div`.'
@overload
def _foreach_div_(input: Sequence[Tensor], scalars: Sequence[_complex | Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `div`.'
@overload
def _foreach_div_(input: Sequence[Tensor], other: Tensor) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `div`.'
def _foreach_erf(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `erf` of each element of the lists.'
def _foreach_erf_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `erf`.'
def _foreach_erfc(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `erfc` of each element of the lists.'
def _foreach_erfc_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `erfc`.'
def _foreach_exp(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `exp` of each element of the lists.'
def _foreach_exp_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `exp`.'
def _foreach_expm1(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `expm1` of each element of the lists.'
def _foreach_expm1_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `expm1`.'
def _foreach_floor(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `floor` of each element of the lists.'
def _foreach_floor_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `floor`.'
def _foreach_frac(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `frac` of each element of the lists.'
def _foreach_frac_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `frac`.'
@overload
def _foreach_lerp(input: Sequence[Tensor], tensors1: Sequence[Tensor], weights: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `lerp` of each element of the lists.'
@overload
def _foreach_lerp(input: Sequence[Tensor], tensors1: Sequence[Tensor], weight: _complex | Tensor, *, out: Any = None) -> tuple[Tensor, ...]: 'Return `lerp` of each element of the lists.'
@overload
def _foreach_lerp(input: Sequence[Tensor], tensors1: Sequence[Tensor], weight: Sequence[_complex | Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `lerp` of each element of the lists.'
@overload
def _foreach_lerp_(input: Sequence[Tensor], tensors1: Sequence[Tensor], weights: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `lerp`.'
@overload
def _foreach_lerp_(input: Sequence[Tensor], tensors1: Sequence[Tensor], weight: _complex | Tensor) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `lerp`.'
@overload
def _foreach_lerp_(input: Sequence[Tensor], tensors1: Sequence[Tensor], weight: Sequence[_complex | Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `lerp`.'
def _foreach_lgamma(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `lgamma` of each element of the lists.'
def _foreach_lgamma_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `lgamma`.'
def _foreach_log(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `log` of each element of the lists.'
def _foreach_log10(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `log10` of each element of the lists.'
def _foreach_log10_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `log10`.'
def _foreach_log1p(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `log1p` of each element of the lists.'
def _foreach_log1p_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `log1p`.'
def _foreach_log2(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `log2` of each element of the lists.'
def _foreach_log2_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `log2`.'
def _foreach_log_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `log`.'
def _foreach_max(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `max` of each element of the lists.'
@overload
def _foreach_maximum(input: Sequence[Tensor], scalar: _complex | Tensor, *, out: Any = None) -> tuple[Tensor, ...]: 'Return `clamp_min` of each element of the lists.'
@overload
def _foreach_maximum(input: Sequence[Tensor], other: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `maximum` of each element of the lists.'
@overload
def _foreach_maximum(input: Sequence[Tensor], scalars: Sequence[_complex | Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `clamp_min` of each element of the lists.'
@overload
def _foreach_maximum_(input: Sequence[Tensor], scalar: _complex | Tensor) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `clamp_min`.'
@overload
def _foreach_maximum_(input: Sequence[Tensor], other: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `maximum`.'
@overload
def _foreach_maximum_(input: Sequence[Tensor], scalars: Sequence[_complex | Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `clamp_min`.'
@overload
def _foreach_minimum(input: Sequence[Tensor], scalar: _complex | Tensor, *, out: Any = None) -> tuple[Tensor, ...]: 'Return `clamp_max` of each element of the lists.'
@overload
def _foreach_minimum(input: Sequence[Tensor], other: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `minimum` of each element of the lists.'
@overload
def _foreach_minimum(input: Sequence[Tensor], scalars: Sequence[_complex | Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `clamp_max` of each element of the lists.'
@overload
def _foreach_minimum_(input: Sequence[Tensor], scalar: _complex | Tensor) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `clamp_max`.'
@overload
def _foreach_minimum_(input: Sequence[Tensor], other: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `minimum`.'
@overload
def _foreach_minimum_(input: Sequence[Tensor], scalars: Sequence[_complex | Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `clamp_max`.'
def _foreach_mm(input: Sequence[Tensor], mat2: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `mm` of each element of the lists.'
@overload
def _foreach_mul(input: Sequence[Tensor], scalar: _complex | Tensor, *, out: Any = None) -> tuple[Tensor, ...]: 'Return `mul` of each element of the lists.'
@overload
def _foreach_mul(input: Sequence[Tensor], other: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `mul` of each element of the lists.'
@overload
def _foreach_mul(input: Sequence[Tensor], scalars: Sequence[_complex | Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `mul` of each element of the lists.'
@overload
def _foreach_mul(input: Sequence[Tensor], other: Tensor, *, out: Any = None) -> tuple[Tensor, ...]: 'Return `mul` of each element of the lists.'
@overload
def _foreach_mul_(input: Sequence[Tensor], scalar: _complex | Tensor) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `mul`.'
@overload
def _foreach_mul_(input: Sequence[Tensor], other: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `mul`.'
@overload
def _foreach_mul_(input: Sequence[Tensor], scalars: Sequence[_complex | Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `mul`.'
@overload
def _foreach_mul_(input: Sequence[Tensor], other: Tensor) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `mul`.'
def _foreach_neg(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `neg` of each element of the lists.'
def _foreach_neg_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `neg`.'
def _foreach_norm(input: Sequence[Tensor], ord: _complex | Tensor = 2, dtype: DType | None = None, *, out: Any = None) -> tuple[Tensor, ...]: 'Return `linalg_vector_norm` of each element of the lists.'
@overload
def _foreach_pow(input: Sequence[Tensor], exponent: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `pow` of each element of the lists.'
@overload
def _foreach_pow(input: Sequence[Tensor], exponent: _complex | Tensor, *, out: Any = None) -> tuple[Tensor, ...]: 'Return `pow` of each element of the lists.'
@overload
def _foreach_pow(input: Sequence[Tensor], exponent: Sequence[_complex | Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `pow` of each element of the lists.'
@overload
def _foreach_pow(input: _complex | Tensor, exponent: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `pow` of each element of the lists.'
@overload
def _foreach_pow_(input: Sequence[Tensor], exponent: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `pow`.'
@overload
def _foreach_pow_(input: Sequence[Tensor], exponent: _complex | Tensor) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `pow`.'
@overload
def _foreach_pow_(input: Sequence[Tensor], exponent: Sequence[_complex | Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `pow`.'
def _foreach_powsum(input: Sequence[Tensor], ord: _complex | Tensor = 2, dtype: DType | None = None, *, out: Any = None) -> tuple[Tensor, ...]: 'Return `linalg__powsum` of each element of the lists.'
def _foreach_reciprocal(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `reciprocal` of each element of the lists.'
def _foreach_reciprocal_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `reciprocal`.'
def _foreach_round(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `round` of each element of the lists.'
def _foreach_round_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `round`.'
def _foreach_rsqrt(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `rsqrt` of each element of the lists.'
def _foreach_rsqrt_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `rsqrt`.'
def _foreach_sigmoid(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `sigmoid` of each element of the lists.'
def _foreach_sigmoid_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `sigmoid`.'
def _foreach_sign(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `sign` of each element of the lists.'
def _foreach_sign_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `sign`.'
def _foreach_sin(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `sin` of each element of the lists.'
def _foreach_sin_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `sin`.'
def _foreach_sinh(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `sinh` of each element of the lists.'
def _foreach_sinh_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `sinh`.'
def _foreach_sqrt(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `sqrt` of each element of the lists.'
def _foreach_sqrt_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `sqrt`.'
@overload
def _foreach_sub(input: Sequence[Tensor], scalar: _complex | Tensor, *, out: Any = None) -> tuple[Tensor, ...]: 'Return `sub` of each element of the lists.'
@overload
def _foreach_sub(input: Sequence[Tensor], other: Sequence[Tensor], *, alpha: _complex | Tensor = 1, out: Any = None) -> tuple[Tensor, ...]: 'Return `sub` of each element of the lists.'
@overload
def _foreach_sub(input: Sequence[Tensor], scalars: Sequence[_complex | Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `sub` of each element of the lists.'
@overload
def _foreach_sub_(input: Sequence[Tensor], scalar: _complex | Tensor) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `sub`.'
@overload
def _foreach_sub_(input: Sequence[Tensor], other: Sequence[Tensor], *, alpha: _complex | Tensor = 1) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `sub`.'
@overload
def _foreach_sub_(input: Sequence[Tensor], scalars: Sequence[_complex | Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `sub`.'
def _foreach_tan(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `tan` of each element of the lists.'
def _foreach_tan_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `tan`.'
def _foreach_tanh(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `tanh` of each element of the lists.'
def _foreach_tanh_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `tanh`.'
def _foreach_trunc(input: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return `trunc` of each element of the lists.'
def _foreach_trunc_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `trunc`.'
def _foreach_zero_(input: Sequence[Tensor]) -> Sequence[Tensor]: 'Overwrite each tensor of the first list with its `zero`.'
def _fused_rms_norm(input: Tensor, normalized_shape: Sequence[_int], weight: Tensor | None, eps: _float | None, *, out: Any = None) -> tuple[Tensor, Tensor]: "Return `rms_norm`'s result, with the reciprocal of the root mean square."
def _grouped_mm(input: Tensor, mat2: Tensor, offs: Tensor | None = None, bias: Tensor | None = None, out_dtype: DType | None = None, *, out: Any = None) -> Tensor: 'Multiply groups that end at `offs`. What no group covers is zero. Beside a stack of matrices, a matrix is split along its outer dimension. Two matrices are split along the dimension that they share, and give a stack.'
def _int_mm(input: Tensor, mat2: Tensor, *, out: Any = None) -> Tensor: 'Return the int32 product of two int8 matrices.'
def _log_softmax(input: Tensor, dim: _int = ..., half_to_float: _bool = ..., *, out: Any = None) -> Tensor: 'Return the logarithm of the softmax over `dim`.'
def _log_softmax_backward_data(grad_output: Tensor, output: Tensor, dim: _int = ..., input_dtype: DType = ..., *, out: Any = None) -> Tensor: "Return the gradient of the log-softmax's input."
@overload
def _native_batch_norm_legit(input: Tensor, weight: Tensor | None, bias: Tensor | None, running_mean: Tensor, running_var: Tensor, training: _bool, momentum: _float, eps: _float, *, out: Any = None) -> tuple[Tensor, Tensor, Tensor]: "Return `batch_norm`'s result, with the mean and reciprocal standard deviation it used."
@overload
def _native_batch_norm_legit(input: Tensor, weight: Tensor | None, bias: Tensor | None, training: _bool, momentum: _float, eps: _float, *, out: Any = None) -> tuple[Tensor, Tensor, Tensor]: "Return `batch_norm`'s result, with the batch's mean and reciprocal standard deviation."
def _native_batch_norm_legit_no_training(input: Tensor, weight: Tensor | None, bias: Tensor | None, running_mean: Tensor, running_var: Tensor, momentum: _float, eps: _float, *, out: Any = None) -> tuple[Tensor, Tensor, Tensor]: 'Normalise by the running statistics. Also return the mean and reciprocal deviation used.'
def _neg_view(input: Tensor) -> Tensor: 'Return a view whose negation flag is flipped.'
def _neg_view_copy(input: Tensor, *, out: Any = None) -> Tensor: 'Return what `_neg_view` would, in memory of its own.'
def _safe_softmax(input: Tensor, dim: _int = ..., dtype: DType | None = None, *, out: Any = None) -> Tensor: 'Return the softmax over `dim`, or zeros where every element is -inf.'
def _sample_dirichlet(input: Tensor, generator: Generator | None = None, *, out: Any = None) -> Tensor: 'Return points drawn from Dirichlet distributions, whose concentrations are the rows.'
def _softmax(input: Tensor, dim: _int = ..., half_to_float: _bool = ..., *, out: Any = None) -> Tensor: 'Return `exp(input)`, scaled to sum to 1 over `dim`.'
def _softmax_backward_data(grad_output: Tensor, output: Tensor, dim: _int = ..., input_dtype: DType = ..., *, out: Any = None) -> Tensor: "Return the gradient of the softmax's input."
def _standard_gamma(input: Tensor, generator: Generator | None = None, *, out: Any = None) -> Tensor: 'Return numbers drawn from gamma distributions with the given shapes and a rate of 1.'
def _standard_gamma_grad(input: Tensor, output: Tensor, *, out: Any = None) -> Tensor: 'Return how a gamma sample moves with its shape parameter, its quantile staying fixed.'
def _unique(input: Tensor, sorted: _bool = True, return_inverse: _bool = False, *, out: Any = None) -> tuple[Tensor, Tensor]: 'Return the distinct elements in order, and if asked, where each element went.'
def _unique2(input: Tensor, sorted: _bool = True, return_inverse: _bool = False, return_counts: _bool = False, *, out: Any = None) -> tuple[Tensor, Tensor, Tensor]: 'Return the distinct items in order, and if asked, where each item went and how many did.'
def _weight_norm(v: Tensor, g: Tensor, dim: _int = 0, *, out: Any = None) -> Tensor: 'Return `v` with each slice along `dim` scaled to the length `g`.'
def abs(input: Tensor, *, out: Any = None) -> Tensor: 'Return the magnitude of each element.'
def absolute(input: Tensor, *, out: Any = None) -> Tensor: 'Return the magnitude of each element.'
def absolute_(input: Tensor) -> Tensor: 'Write the result of `abs` to this tensor, and return it.'
def acos(input: Tensor, *, out: Any = None) -> Tensor: 'Return the inverse cosine of each element.'
def acosh(input: Tensor, *, out: Any = None) -> Tensor: 'Return the inverse hyperbolic cosine of each element.'
def adaptive_avg_pool1d(input: Tensor, output_size: _int | Sequence[_int], *, out: Any = None) -> Tensor: 'Return the means of windows that are sized to give `output_size`.'
def adaptive_max_pool1d(input: Tensor, output_size: _int | Sequence[_int], *, out: Any = None) -> tuple[Tensor, Tensor]: 'Return the maxima, and their indices, of windows that give `output_size`.'
def add(input: Tensor | _complex, other: Tensor | _complex, *, alpha: _complex | Tensor = 1, out: Any = None) -> Tensor: 'Return `input + alpha * other`.'
def add_(input: Tensor | _complex, other: Tensor | _complex, *, alpha: _complex | Tensor = 1) -> Tensor: 'Write the result of `add` to this tensor, and return it.'
def addbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: _complex | Tensor = 1, alpha: _complex | Tensor = 1, out: Any = None) -> Tensor: 'Return `beta * input + alpha * bmm(batch1, batch2).sum(0)`.'
def addbmm_(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: _complex | Tensor = 1, alpha: _complex | Tensor = 1) -> Tensor: 'Write the result of `addbmm` to this tensor, and return it.'
def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: _complex | Tensor = 1, out: Any = None) -> Tensor: 'Return `input + value * tensor1 / tensor2`.'
def addcdiv_(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: _complex | Tensor = 1) -> Tensor: 'Write the result of `addcdiv` to this tensor, and return it.'
def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: _complex | Tensor = 1, out: Any = None) -> Tensor: 'Return `input + value * tensor1 * tensor2`.'
def addcmul_(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: _complex | Tensor = 1) -> Tensor: 'Write the result of `addcmul` to this tensor, and return it.'
def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: _complex | Tensor = 1, alpha: _complex | Tensor = 1, out: Any = None) -> Tensor: 'Return `beta * input + alpha * (mat1 @ mat2)`.'
def addmm_(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: _complex | Tensor = 1, alpha: _complex | Tensor = 1) -> Tensor: 'Write the result of `addmm` to this tensor, and return it.'
def addmv(input: Tensor, mat: Tensor, vec: Tensor, *, beta: _complex | Tensor = 1, alpha: _complex | Tensor = 1, out: Any = None) -> Tensor: 'Return `beta * input + alpha * (mat @ vec)`.'
def addr(input: Tensor, vec1: Tensor, vec2: Tensor, *, beta: _complex | Tensor = 1, alpha: _complex | Tensor = 1, out: Any = None) -> Tensor: 'Return `beta * input + alpha * outer(vec1, vec2)`.'
def addr_(input: Tensor, vec1: Tensor, vec2: Tensor, *, beta: _complex | Tensor = 1, alpha: _complex | Tensor = 1) -> Tensor: 'Write the result of `addr` to this tensor, and return it.'
def adjoint(input: Tensor) -> Tensor: 'Return the conjugate transpose of each matrix, as a view.'
def affine_grid_generator(theta: Tensor, size: Sequence[_int], align_corners: _bool, *, out: Any = None) -> Tensor: 'Return the images, under a batch of affine maps, of the coordinates of every element.'
def alias_copy(input: Tensor, *, out: Any = None) -> Tensor: 'Return what `alias` would, in memory of its own.'
@overload
def all(input: Tensor, *, out: Any = None) -> Tensor: 'Return whether all of the elements over `dim`, or overall, are not zero.'
@overload
def all(input: Tensor, dim: _int = ..., keepdim: _bool = False, *, out: Any = None) -> Tensor: 'Return whether all of the elements over `dim`, or overall, are not zero.'
@overload
def all(input: Tensor, dim: Sequence[_int] | None = None, keepdim: _bool = False, *, out: Any = None) -> Tensor: 'Return whether all of the elements over `dim`, or overall, are not zero.'
def allclose(input: Tensor, other: Tensor, rtol: _float = ..., atol: _float = ..., equal_nan: _bool = False) -> _bool: 'Return whether `isclose` holds for every element.'
def alpha_dropout(input: Tensor, p: _float, train: _bool, *, out: Any = None) -> Tensor: 'In training, saturate each element with probability `p`. Otherwise return the input itself.'
def alpha_dropout_(input: Tensor, p: _float, train: _bool) -> Tensor: 'Apply `alpha_dropout` in place.'
def amax(input: Tensor, dim: _int | Sequence[_int] = ..., keepdim: _bool = False, *, out: Any = None) -> Tensor: 'Return the largest element over `dim`.'
def amin(input: Tensor, dim: _int | Sequence[_int] = ..., keepdim: _bool = False, *, out: Any = None) -> Tensor: 'Return the smallest element over `dim`.'
def aminmax(input: Tensor, *, dim: _int | None = None, keepdim: _bool = False, out: Any = None) -> Any: 'Return the smallest and the largest elements along `dim`, or of all.'
def angle(input: Tensor, *, out: Any = None) -> Tensor: 'Return the argument of each element: for a real number, pi if it is negative or else 0.'
@overload
def any(input: Tensor, *, out: Any = None) -> Tensor: 'Return whether any of the elements over `dim`, or overall, are not zero.'
@overload
def any(input: Tensor, dim: _int = ..., keepdim: _bool = False, *, out: Any = None) -> Tensor: 'Return whether any of the elements over `dim`, or overall, are not zero.'
@overload
def any(input: Tensor, dim: Sequence[_int] | None = None, keepdim: _bool = False, *, out: Any = None) -> Tensor: 'Return whether any of the elements over `dim`, or overall, are not zero.'
@overload
def arange(end: _complex | Tensor, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return the numbers from 0 up to `end`.'
@overload
def arange(start: _complex | Tensor, end: _complex | Tensor, step: _complex | Tensor = 1, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return the numbers from `start` up to `end`, `step` apart.'
def arccos(input: Tensor, *, out: Any = None) -> Tensor: 'Return the inverse cosine of each element.'
def arccosh(input: Tensor, *, out: Any = None) -> Tensor: 'Return the inverse hyperbolic cosine of each element.'
def arcsin(input: Tensor, *, out: Any = None) -> Tensor: 'Return the inverse sine of each element.'
def arcsinh(input: Tensor, *, out: Any = None) -> Tensor: 'Return the inverse hyperbolic sine of each element.'
def arctan(input: Tensor, *, out: Any = None) -> Tensor: 'Return the inverse tangent of each element.'
def arctan2(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return the angle of the point whose coordinates are `(other, input)`.'
def arctan2_(input: Tensor, other: Tensor) -> Tensor: 'Write the result of `atan2` to this tensor, and return it.'
def arctanh(input: Tensor, *, out: Any = None) -> Tensor: 'Return the inverse hyperbolic tangent of each element.'
def argmax(input: Tensor, dim: _int | None = None, keepdim: _bool = False, *, out: Any = None) -> Tensor: 'Return the first position of the largest element along `dim`, or of all.'
def argmin(input: Tensor, dim: _int | None = None, keepdim: _bool = False, *, out: Any = None) -> Tensor: 'Return the first position of the smallest element along `dim`, or of all.'
@overload
def argsort(input: Tensor, dim: _int = -1, descending: _bool = False, *, out: Any = None) -> Tensor: 'Return the positions that would sort the elements along `dim`.'
@overload
def argsort(input: Tensor, *, stable: _bool, dim: _int = -1, descending: _bool = False, out: Any = None) -> Tensor: 'With `stable`, equal elements keep their order.'
def argwhere(input: Tensor, *, out: Any = None) -> Tensor: 'Return a row with the coordinates of each element that is not zero.'
def as_strided(input: Tensor, size: Sequence[_int], stride: Sequence[_int], storage_offset: _int | None = None) -> Tensor: "Return any strided view of the input's storage."
def as_strided_(input: Tensor, size: Sequence[_int], stride: Sequence[_int], storage_offset: _int | None = None) -> Tensor: 'Make this tensor the view that `as_strided` returns.'
def as_strided_copy(input: Tensor, size: Sequence[_int], stride: Sequence[_int], storage_offset: _int | None = None, *, out: Any = None) -> Tensor: 'Return what `as_strided` would, in memory of its own.'
def as_strided_scatter(input: Tensor, src: Tensor, size: Sequence[_int], stride: Sequence[_int], storage_offset: _int | None = None, *, out: Any = None) -> Tensor: 'Return a copy in which `src` replaces what `as_strided` would show.'
def asin(input: Tensor, *, out: Any = None) -> Tensor: 'Return the inverse sine of each element.'
def asinh(input: Tensor, *, out: Any = None) -> Tensor: 'Return the inverse hyperbolic sine of each element.'
def atan(input: Tensor, *, out: Any = None) -> Tensor: 'Return the inverse tangent of each element.'
def atan2(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return the angle of the point whose coordinates are `(other, input)`.'
def atan2_(input: Tensor, other: Tensor) -> Tensor: 'Write the result of `atan2` to this tensor, and return it.'
def atanh(input: Tensor, *, out: Any = None) -> Tensor: 'Return the inverse hyperbolic tangent of each element.'
def avg_pool1d(input: Tensor, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., ceil_mode: _bool = False, count_include_pad: _bool = True, *, out: Any = None) -> Tensor: 'Return the mean of each window.'
def baddbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: _complex | Tensor = 1, alpha: _complex | Tensor = 1, out: Any = None) -> Tensor: 'Return `beta * input + alpha * bmm(batch1, batch2)`.'
def baddbmm_(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: _complex | Tensor = 1, alpha: _complex | Tensor = 1) -> Tensor: 'Write the result of `baddbmm` to this tensor, and return it.'
@overload
def bartlett_window(window_length: _int, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a Bartlett window, by default a periodic one.'
@overload
def bartlett_window(window_length: _int, periodic: _bool, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a Bartlett window, by default a periodic one.'
def batch_norm(input: Tensor, weight: Tensor | None, bias: Tensor | None, running_mean: Tensor | None, running_var: Tensor | None, training: _bool, momentum: _float, eps: _float, cudnn_enabled: _bool, *, out: Any = None) -> Tensor: "Give each channel mean 0 and variance 1, then apply `weight` and `bias`. Training uses the batch's statistics and updates the running ones; evaluation uses those."
@overload
def bernoulli(input: Tensor, *, generator: Generator | None = None, out: Any = None) -> Tensor: 'Return 1 with the probability that each element gives, and otherwise 0.'
@overload
def bernoulli(input: Tensor, p: _float, *, generator: Generator | None = None, out: Any = None) -> Tensor: 'Return a tensor like `input` of ones with probability `p`, and otherwise zeros.'
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None, *, out: Any = None) -> Tensor: 'Return `input1 @ weight[k] @ input2 + bias[k]` for each output feature `k`.'
def binary_cross_entropy_with_logits(input: Tensor, target: Tensor, weight: Tensor | None = None, pos_weight: Tensor | None = None, reduction: _int = 1, *, out: Any = None) -> Tensor: "Return `binary_cross_entropy` of the input's sigmoid, without overflow."
def bincount(input: Tensor, weights: Tensor | None = None, minlength: _int = 0, *, out: Any = None) -> Tensor: 'Return how often each of 0, 1, 2, ... occurs, or the sum of its `weights`.'
def binomial(count: Tensor, prob: Tensor, generator: Generator | None = None, *, out: Any = None) -> Tensor: 'Return the number of successes in `count` trials of probability `prob`.'
def bitwise_and(input: Tensor | _complex, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input & other` for each element.'
def bitwise_and_(input: Tensor | _complex, other: Tensor | _complex) -> Tensor: 'Write the result of `bitwise_and` to this tensor, and return it.'
def bitwise_left_shift(input: Tensor | _complex, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input` shifted left by `other` bits, keeping its sign when shifting right.'
def bitwise_left_shift_(input: Tensor | _complex, other: Tensor | _complex) -> Tensor: 'Write the result of `bitwise_left_shift` to this tensor, and return it.'
def bitwise_not(input: Tensor, *, out: Any = None) -> Tensor: 'Return `~input` for each element.'
def bitwise_not_(input: Tensor) -> Tensor: 'Write the result of `bitwise_not` to this tensor, and return it.'
def bitwise_or(input: Tensor | _complex, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input | other` for each element.'
def bitwise_or_(input: Tensor | _complex, other: Tensor | _complex) -> Tensor: 'Write the result of `bitwise_or` to this tensor, and return it.'
def bitwise_right_shift(input: Tensor | _complex, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input` shifted right by `other` bits, keeping its sign when shifting right.'
def bitwise_right_shift_(input: Tensor | _complex, other: Tensor | _complex) -> Tensor: 'Write the result of `bitwise_right_shift` to this tensor, and return it.'
def bitwise_xor(input: Tensor | _complex, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input ^ other` for each element.'
def bitwise_xor_(input: Tensor | _complex, other: Tensor | _complex) -> Tensor: 'Write the result of `bitwise_xor` to this tensor, and return it.'
@overload
def blackman_window(window_length: _int, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a Blackman window, by default a periodic one.'
@overload
def blackman_window(window_length: _int, periodic: _bool, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a Blackman window, by default a periodic one.'
def bmm(input: Tensor, mat2: Tensor, *, out: Any = None) -> Tensor: 'Return the products of two equally long batches of matrices.'
def broadcast_to(input: Tensor, size: Sequence[_int]) -> Tensor: 'Return a view expanded to `size`.'
def bucketize(input: Tensor | _complex, boundaries: Tensor, *, out_int32: _bool = False, right: _bool = False, out: Any = None) -> Tensor: 'Return which of the intervals between sorted `boundaries` each element is in.'
def cat(tensors: Sequence[Tensor], dim: _int = 0, *, out: Any = None) -> Tensor: 'Join tensors along an existing dimension.'
def ceil(input: Tensor, *, out: Any = None) -> Tensor: 'Return each element rounded up.'
def celu(input: Tensor, alpha: _complex | Tensor = ..., *, out: Any = None) -> Tensor: 'Return each element, or `alpha * expm1(x / alpha)` if it is negative.'
def celu_(input: Tensor, alpha: _complex | Tensor = ...) -> Tensor: 'Write the result of `celu` to this tensor, and return it.'
def channel_shuffle(input: Tensor, groups: _int, *, out: Any = None) -> Tensor: 'Split the channels into groups, and interleave those.'
def cholesky(input: Tensor, upper: _bool = False, *, out: Any = None) -> Tensor: 'Return the lower triangular `L` with `L @ L.mH = input`, or if `upper`, `L.mH`.'
def cholesky_inverse(input: Tensor, upper: _bool = False, *, out: Any = None) -> Tensor: 'Return the inverse of the matrix whose Cholesky factor is given.'
def cholesky_solve(input: Tensor, input2: Tensor, upper: _bool = False, *, out: Any = None) -> Tensor: 'Solve `A @ X = input`, given the Cholesky factor of `A`.'
def chunk(input: Tensor, chunks: _int, dim: _int = 0) -> tuple[Tensor, ...]: 'Return at most `chunks` views of one size, except that the last may be shorter.'
@overload
def clamp(input: Tensor, min: _complex | Tensor | None = None, max: _complex | Tensor | None = None, *, out: Any = None) -> Tensor: 'Return each element limited to the range from `min` to `max`.'
@overload
def clamp(input: Tensor, min: Tensor | None = None, max: Tensor | None = None, *, out: Any = None) -> Tensor: 'Return each element limited to the range from `min` to `max`.'
@overload
def clamp_max(input: Tensor, max: _complex | Tensor, *, out: Any = None) -> Tensor: 'Return each element, lowered to `max` if it is above that.'
@overload
def clamp_max(input: Tensor, max: Tensor, *, out: Any = None) -> Tensor: 'Return each element, lowered to `max` if it is above that.'
@overload
def clamp_min(input: Tensor, min: _complex | Tensor, *, out: Any = None) -> Tensor: 'Return each element, raised to `min` if it is below that.'
@overload
def clamp_min(input: Tensor, min: Tensor, *, out: Any = None) -> Tensor: 'Return each element, raised to `min` if it is below that.'
@overload
def clip(input: Tensor, min: _complex | Tensor | None = None, max: _complex | Tensor | None = None, *, out: Any = None) -> Tensor: 'Return each element limited to the range from `min` to `max`.'
@overload
def clip(input: Tensor, min: Tensor | None = None, max: Tensor | None = None, *, out: Any = None) -> Tensor: 'Return each element limited to the range from `min` to `max`.'
def clone(input: Tensor, *, memory_format: MemoryFormat | None = None, out: Any = None) -> Tensor: 'Return a copy in new memory.'
def column_stack(tensors: Sequence[Tensor], *, out: Any = None) -> Tensor: 'Join tensors along their second dimension. A vector counts as a column.'
def combinations(input: Tensor, r: _int = 2, with_replacement: _bool = False, *, out: Any = None) -> Tensor: "Return a row for each way of choosing `r` of a vector's elements."
def complex(real: Tensor, imag: Tensor, *, out: Any = None) -> Tensor: 'Return the complex numbers with the given real and imaginary parts.'
def concat(tensors: Sequence[Tensor], dim: _int = 0, *, out: Any = None) -> Tensor: 'Join tensors along an existing dimension.'
def concatenate(tensors: Sequence[Tensor], dim: _int = 0, *, out: Any = None) -> Tensor: 'Join tensors along an existing dimension.'
def conj(input: Tensor) -> Tensor: 'Return the complex conjugate, as a view.'
def conj_physical(input: Tensor, *, out: Any = None) -> Tensor: 'Return the complex conjugate, computed now instead of flagged on a view.'
def constant_pad_nd(input: Tensor, pad: Sequence[_int], value: _complex | Tensor = 0, *, out: Any = None) -> Tensor: 'Add `value` before and after dimensions, from the last back. A negative amount cuts.'
@overload
def conv1d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., groups: _int = 1, *, out: Any = None) -> Tensor: 'Cross-correlate `[batch, inputs, *size]` with `[outputs, inputs / groups, *kernel]`.'
@overload
def conv1d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: _int | Sequence[_int] = ..., padding: str = 'valid', dilation: _int | Sequence[_int] = ..., groups: _int = 1, *, out: Any = None) -> Tensor: 'The padding may also be "valid" for none, or "same" to keep the input\'s size.'
@overload
def conv2d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., groups: _int = 1, *, out: Any = None) -> Tensor: 'Cross-correlate `[batch, inputs, *size]` with `[outputs, inputs / groups, *kernel]`.'
@overload
def conv2d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: _int | Sequence[_int] = ..., padding: str = 'valid', dilation: _int | Sequence[_int] = ..., groups: _int = 1, *, out: Any = None) -> Tensor: 'The padding may also be "valid" for none, or "same" to keep the input\'s size.'
@overload
def conv3d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., groups: _int = 1, *, out: Any = None) -> Tensor: 'Cross-correlate `[batch, inputs, *size]` with `[outputs, inputs / groups, *kernel]`.'
@overload
def conv3d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: _int | Sequence[_int] = ..., padding: str = 'valid', dilation: _int | Sequence[_int] = ..., groups: _int = 1, *, out: Any = None) -> Tensor: 'The padding may also be "valid" for none, or "same" to keep the input\'s size.'
def conv_tbc(input: Tensor, weight: Tensor, bias: Tensor, pad: _int = 0, *, out: Any = None) -> Tensor: 'Convolve `[time, batch, inputs]` over time with `[kernel, inputs, outputs]`.'
def conv_transpose1d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., output_padding: _int | Sequence[_int] = ..., groups: _int = 1, dilation: _int | Sequence[_int] = ..., *, out: Any = None) -> Tensor: 'Apply the transpose of a convolution, by `[inputs, outputs / groups, *kernel]`.'
def conv_transpose2d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., output_padding: _int | Sequence[_int] = ..., groups: _int = 1, dilation: _int | Sequence[_int] = ..., *, out: Any = None) -> Tensor: 'Apply the transpose of a convolution, by `[inputs, outputs / groups, *kernel]`.'
def conv_transpose3d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., output_padding: _int | Sequence[_int] = ..., groups: _int = 1, dilation: _int | Sequence[_int] = ..., *, out: Any = None) -> Tensor: 'Apply the transpose of a convolution, by `[inputs, outputs / groups, *kernel]`.'
def convolution(input: Tensor, weight: Tensor, bias: Tensor | None, stride: Sequence[_int], padding: Sequence[_int], dilation: Sequence[_int], transposed: _bool, output_padding: Sequence[_int], groups: _int, *, out: Any = None) -> Tensor: 'Return the cross-correlation of a batch with filters, or its transpose, plus a bias.'
def copysign(input: Tensor, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return the magnitude of `input` with the sign of `other`.'
def copysign_(input: Tensor, other: Tensor | _complex) -> Tensor: 'Write the result of `copysign` to this tensor, and return it.'
def corrcoef(input: Tensor, *, out: Any = None) -> Tensor: 'Return the correlation coefficients between rows, whose columns are observations.'
def cos(input: Tensor, *, out: Any = None) -> Tensor: 'Return the cosine of each element.'
def cosh(input: Tensor, *, out: Any = None) -> Tensor: 'Return the hyperbolic cosine of each element.'
def cosine_embedding_loss(input1: Tensor, input2: Tensor, target: Tensor, margin: _float = ..., reduction: _int = 1, *, out: Any = None) -> Tensor: 'Return `1 - cos` where the target is 1, and `max(0, cos - margin)` where -1, reduced.'
def cosine_similarity(x1: Tensor, x2: Tensor, dim: _int = 1, eps: _float = ..., *, out: Any = None) -> Tensor: 'Return the cosine of the angle between vectors along `dim`. Norms count as at least `eps`.'
@overload
def count_nonzero(input: Tensor, dim: _int | None = None, *, out: Any = None) -> Tensor: 'Return how many elements over `dim`, or overall, are not zero.'
@overload
def count_nonzero(input: Tensor, dim: Sequence[_int] = ..., *, out: Any = None) -> Tensor: 'Return how many elements over `dim`, or overall, are not zero.'
def cov(input: Tensor, *, correction: _int = 1, fweights: Tensor | None = None, aweights: Tensor | None = None, out: Any = None) -> Tensor: 'Return the covariances between rows, whose columns are observations. `fweights` says how often each observation was made, and `aweights` how much it counts.'
def cross(input: Tensor, other: Tensor, dim: _int | None = None, *, out: Any = None) -> Tensor: 'Return cross products along `dim`, by default the first dimension of size 3.'
@overload
def ctc_loss(log_probs: Tensor, targets: Tensor, input_lengths: Tensor, target_lengths: Tensor, blank: _int = 0, reduction: _int = 1, zero_infinity: _bool = False, *, out: Any = None) -> Tensor: "Return minus the log-probability of each target sequence, summed over its alignments. The mean first divides each loss by its target's length."
@overload
def ctc_loss(log_probs: Tensor, targets: Tensor, input_lengths: Sequence[_int], target_lengths: Sequence[_int], blank: _int = 0, reduction: _int = 1, zero_infinity: _bool = False, *, out: Any = None) -> Tensor: 'The lengths may also be lists of integers.'
def cummax(input: Tensor, dim: _int = ..., *, out: Any = None) -> Any: 'Return the largest element so far along `dim`, and its latest position.'
def cummin(input: Tensor, dim: _int = ..., *, out: Any = None) -> Any: 'Return the smallest element so far along `dim`, and its latest position.'
def cumprod(input: Tensor, dim: _int = ..., *, dtype: DType | None = None, out: Any = None) -> Tensor: 'Return the running product along `dim`. Integers become int64.'
def cumprod_(input: Tensor, dim: _int = ..., *, dtype: DType | None = None) -> Tensor: 'Write the result of `cumprod` to this tensor, and return it.'
def cumsum(input: Tensor, dim: _int = ..., *, dtype: DType | None = None, out: Any = None) -> Tensor: 'Return the running sum along `dim`. Integers become int64.'
def cumsum_(input: Tensor, dim: _int = ..., *, dtype: DType | None = None) -> Tensor: 'Write the result of `cumsum` to this tensor, and return it.'
@overload
def cumulative_trapezoid(y: Tensor, x: Tensor, *, dim: _int = -1, out: Any = None) -> Tensor: 'Return the integral of `y` up to each point after the first, as `trapezoid` finds it.'
@overload
def cumulative_trapezoid(y: Tensor, *, dx: _complex | Tensor = 1, dim: _int = -1, out: Any = None) -> Tensor: 'Return the integral of `y` up to each point after the first, as `trapezoid` finds it.'
def deg2rad(input: Tensor, *, out: Any = None) -> Tensor: 'Return each angle converted from degrees to radians.'
def det(input: Tensor, *, out: Any = None) -> Tensor: 'Return the determinant of each matrix.'
def detach(input: Tensor) -> Tensor: 'Return a tensor on the same memory that has no history and does not require grad.'
def detach_copy(input: Tensor, *, out: Any = None) -> Tensor: 'Return what `detach` would, in memory of its own.'
def diag(input: Tensor, diagonal: _int = 0, *, out: Any = None) -> Tensor: "Return a matrix with a vector on a diagonal, or a copy of a matrix's diagonal."
def diag_embed(input: Tensor, offset: _int = 0, dim1: _int = -2, dim2: _int = -1, *, out: Any = None) -> Tensor: 'Return matrices in `dim1` and `dim2` that have the last dimension on a diagonal.'
def diagflat(input: Tensor, offset: _int = 0, *, out: Any = None) -> Tensor: 'Return a matrix with all the elements on one diagonal.'
def diagonal(input: Tensor, offset: _int = 0, dim1: _int = 0, dim2: _int = 1) -> Tensor: 'Return the diagonal of two dimensions, as a last one. A positive `offset` is above it.'
def diagonal_copy(input: Tensor, offset: _int = 0, dim1: _int = 0, dim2: _int = 1, *, out: Any = None) -> Tensor: 'Return what `diagonal` would, in memory of its own.'
def diagonal_scatter(input: Tensor, src: Tensor, offset: _int = 0, dim1: _int = 0, dim2: _int = 1, *, out: Any = None) -> Tensor: 'Return a copy in which `src` replaces what `diagonal` would show.'
def diff(input: Tensor, n: _int = 1, dim: _int = -1, prepend: Tensor | None = None, append: Tensor | None = None, *, out: Any = None) -> Tensor: 'Return the `n`th forward differences along `dim`, after joining `prepend` and `append`.'
def digamma(input: Tensor, *, out: Any = None) -> Tensor: 'Return the slope of `lgamma` of each element.'
def digamma_(input: Tensor) -> Tensor: 'Write the result of `digamma` to this tensor, and return it.'
def dist(input: Tensor, other: Tensor, p: _complex | Tensor = 2, *, out: Any = None) -> Tensor: 'Return the norm of order `p` of `input - other`.'
@overload
def div(input: Tensor | _complex, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input / other`.'
@overload
def div(input: Tensor | _complex, other: Tensor | _complex, *, rounding_mode: str | None, out: Any = None) -> Tensor: 'Return `input / other`, rounded as `rounding_mode` says: "trunc", "floor" or None.'
@overload
def div_(input: Tensor | _complex, other: Tensor | _complex) -> Tensor: 'Write the result of `div` to this tensor, and return it.'
@overload
def div_(input: Tensor | _complex, other: Tensor | _complex, *, rounding_mode: str | None) -> Tensor: 'Write the result of `div` to this tensor, and return it.'
@overload
def divide(input: Tensor | _complex, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input / other`.'
@overload
def divide(input: Tensor | _complex, other: Tensor | _complex, *, rounding_mode: str | None, out: Any = None) -> Tensor: 'Return `input / other`, rounded as `rounding_mode` says: "trunc", "floor" or None.'
@overload
def divide_(input: Tensor | _complex, other: Tensor | _complex) -> Tensor: 'Write the result of `div` to this tensor, and return it.'
@overload
def divide_(input: Tensor | _complex, other: Tensor | _complex, *, rounding_mode: str | None) -> Tensor: 'Write the result of `div` to this tensor, and return it.'
def dot(input: Tensor, tensor: Tensor, *, out: Any = None) -> Tensor: "Return the sum of the products of two vectors' elements."
def dropout(input: Tensor, p: _float, train: _bool, *, out: Any = None) -> Tensor: 'In training, zero each element with probability `p`. Otherwise return the input itself.'
def dropout_(input: Tensor, p: _float, train: _bool) -> Tensor: 'Apply `dropout` in place.'
@overload
def dsplit(input: Tensor, sections: _int) -> tuple[Tensor, ...]: 'Split dimension 2 into equal sections, or at the given indices.'
@overload
def dsplit(input: Tensor, indices: Sequence[_int]) -> tuple[Tensor, ...]: 'Split dimension 2 into equal sections, or at the given indices.'
def dstack(tensors: Sequence[Tensor], *, out: Any = None) -> Tensor: 'Join tensors along their third dimension, which they are given if they lack it.'
def embedding(weight: Tensor, indices: Tensor, padding_idx: _int = -1, scale_grad_by_freq: _bool = False, sparse: _bool = False, *, out: Any = None) -> Tensor: 'Return the rows of `weight` at `indices`. The gradient is dense, even with `sparse`.'
def embedding_renorm_(input: Tensor, indices: Tensor, max_norm: _float, norm_type: _float) -> Tensor: 'Shrink the rows at `indices` whose norm is above `max_norm` to that norm.'
def empty(*spread: _int | Sequence[_int], size: Sequence[_int] = ..., dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, memory_format: MemoryFormat | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a tensor whose elements are not initialised.'
def empty_like(input: Tensor, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, memory_format: MemoryFormat | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return an uninitialised tensor with the shape, dtype and layout of `input`.'
def empty_permuted(size: Sequence[_int], physical_layout: Sequence[_int], *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return an uninitialised tensor with its dimensions in memory in the order given.'
def empty_strided(size: Sequence[_int], stride: Sequence[_int], *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return an uninitialised tensor with the given strides.'
def eq(input: Tensor, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input == other` for each element.'
def eq_(input: Tensor, other: Tensor | _complex) -> Tensor: 'Write the result of `eq` to this tensor, and return it.'
def equal(input: Tensor, other: Tensor) -> _bool: 'Return whether two tensors have the same shape and elements.'
def erf(input: Tensor, *, out: Any = None) -> Tensor: 'Return the error function of each element.'
def erfc(input: Tensor, *, out: Any = None) -> Tensor: 'Return `1 - erf(x)` of each element.'
def erfinv(input: Tensor, *, out: Any = None) -> Tensor: 'Return the inverse of `erf` of each element.'
def erfinv_(input: Tensor) -> Tensor: 'Write the result of `erfinv` to this tensor, and return it.'
def exp(input: Tensor, *, out: Any = None) -> Tensor: 'Return the exponential of each element.'
def exp2(input: Tensor, *, out: Any = None) -> Tensor: 'Return 2 to the power of each element.'
def expand_copy(input: Tensor, size: Sequence[_int], *, implicit: _bool = False, out: Any = None) -> Tensor: 'Return what `expand` would, in memory of its own.'
def expm1(input: Tensor, *, out: Any = None) -> Tensor: 'Return `exp(x) - 1` of each element.'
@overload
def eye(n: _int, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return an identity matrix.'
@overload
def eye(n: _int, m: _int, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a matrix with ones on its diagonal and zeros elsewhere.'
def feature_alpha_dropout(input: Tensor, p: _float, train: _bool, *, out: Any = None) -> Tensor: 'In training, saturate each channel with probability `p`. Otherwise return the input itself.'
def feature_alpha_dropout_(input: Tensor, p: _float, train: _bool) -> Tensor: 'Apply `feature_alpha_dropout` in place.'
def feature_dropout(input: Tensor, p: _float, train: _bool, *, out: Any = None) -> Tensor: 'In training, zero each channel with probability `p`. Otherwise return the input itself.'
def feature_dropout_(input: Tensor, p: _float, train: _bool) -> Tensor: 'Apply `feature_dropout` in place.'
@overload
def fill(input: Tensor, value: _complex | Tensor, *, out: Any = None) -> Tensor: 'Return a copy of the input, changed as `fill_` would change it.'
@overload
def fill(input: Tensor, value: Tensor, *, out: Any = None) -> Tensor: 'Return a copy of the input, changed as `fill_` would change it.'
@overload
def fill_(input: Tensor, value: _complex | Tensor) -> Tensor: 'Set every element to `value`.'
@overload
def fill_(input: Tensor, value: Tensor) -> Tensor: 'Set every element to the value of a 0-dim tensor.'
def fix(input: Tensor, *, out: Any = None) -> Tensor: 'Return each element rounded towards zero.'
def flatten(input: Tensor, start_dim: _int = 0, end_dim: _int = -1) -> Tensor: 'Merge the dimensions from `start_dim` to `end_dim` into one.'
def flip(input: Tensor, dims: Sequence[_int], *, out: Any = None) -> Tensor: 'Return a copy with the order of `dims` reversed.'
def fliplr(input: Tensor, *, out: Any = None) -> Tensor: 'Return a copy with the columns in reverse order.'
def flipud(input: Tensor, *, out: Any = None) -> Tensor: 'Return a copy with the rows in reverse order.'
@overload
def float_power(input: Tensor, exponent: Tensor, *, out: Any = None) -> Tensor: 'Return `input` to the power `exponent`, computed and returned in double precision.'
@overload
def float_power(input: Tensor, exponent: _complex | Tensor, *, out: Any = None) -> Tensor: 'Return `input` to the power `exponent`, computed and returned in double precision.'
@overload
def float_power(input: _complex | Tensor, exponent: Tensor, *, out: Any = None) -> Tensor: 'Return `input` to the power `exponent`, computed and returned in double precision.'
@overload
def float_power_(input: Tensor, exponent: Tensor) -> Tensor: 'Write the result of `float_power` to this tensor, and return it.'
@overload
def float_power_(input: Tensor, exponent: _complex | Tensor) -> Tensor: 'Write the result of `float_power` to this tensor, and return it.'
def floor(input: Tensor, *, out: Any = None) -> Tensor: 'Return each element rounded down.'
def floor_divide(input: Tensor | _complex, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input / other`, rounded down.'
def floor_divide_(input: Tensor | _complex, other: Tensor | _complex) -> Tensor: 'Write the result of `floor_divide` to this tensor, and return it.'
def fmax(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return the larger of each pair of elements, or the one that is not NaN.'
def fmin(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return the smaller of each pair of elements, or the one that is not NaN.'
def fmod(input: Tensor, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return what truncating division leaves, which has the sign of `input`.'
def fmod_(input: Tensor, other: Tensor | _complex) -> Tensor: 'Write the result of `fmod` to this tensor, and return it.'
def frac(input: Tensor, *, out: Any = None) -> Tensor: "Return the fractional part of each element, with that element's sign."
def frexp(input: Tensor, *, out: Any = None) -> Any: 'Return a mantissa of magnitude in [0.5, 1) and an exponent, which `ldexp` puts together.'
def frobenius_norm(input: Tensor, dim: _int | Sequence[_int] = ..., keepdim: _bool = False, *, out: Any = None) -> Tensor: 'Return the Euclidean norm over one or two dimensions.'
def full(size: Sequence[_int], fill_value: _complex | Tensor, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a tensor whose elements are all `fill_value`.'
def full_like(input: Tensor, fill_value: _complex | Tensor, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, memory_format: MemoryFormat | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a tensor of `fill_value` with the shape, dtype and layout of `input`.'
def gather(input: Tensor, dim: _int = ..., index: Tensor = ..., *, sparse_grad: _bool = False, out: Any = None) -> Tensor: 'Return the element of `input` that each element of `index` picks along `dim`.'
def gcd(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return the greatest common divisor of each pair of elements.'
def ge(input: Tensor, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input >= other` for each element.'
def ge_(input: Tensor, other: Tensor | _complex) -> Tensor: 'Write the result of `ge` to this tensor, and return it.'
def geqrf(input: Tensor, *, out: Any = None) -> Any: 'Return `R` with the Householder vectors of `Q` below its diagonal, and their scales.'
def ger(input: Tensor, vec2: Tensor, *, out: Any = None) -> Tensor: 'Return the matrix of the products of each element of one vector with each of another.'
@overload
def gradient(input: Tensor, *, spacing: _complex | Tensor | None = None, dim: _int | None = None, edge_order: _int = 1, out: Any = None) -> tuple[Tensor, ...]: 'Return estimates of the slope along each of `dim`. `spacing` gives steps or coordinates.'
@overload
def gradient(input: Tensor, *, spacing: _complex | Tensor, dim: Sequence[_int] = ..., edge_order: _int = 1, out: Any = None) -> tuple[Tensor, ...]: 'Return estimates of the slope along each of `dim`. `spacing` gives steps or coordinates.'
@overload
def gradient(input: Tensor, *, dim: Sequence[_int] = ..., edge_order: _int = 1, out: Any = None) -> tuple[Tensor, ...]: 'Return estimates of the slope along each of `dim`. `spacing` gives steps or coordinates.'
@overload
def gradient(input: Tensor, *, spacing: Sequence[_complex | Tensor], dim: _int | None = None, edge_order: _int = 1, out: Any = None) -> tuple[Tensor, ...]: 'Return estimates of the slope along each of `dim`. `spacing` gives steps or coordinates.'
@overload
def gradient(input: Tensor, *, spacing: Sequence[_complex | Tensor], dim: Sequence[_int] = ..., edge_order: _int = 1, out: Any = None) -> tuple[Tensor, ...]: 'Return estimates of the slope along each of `dim`. `spacing` gives steps or coordinates.'
@overload
def gradient(input: Tensor, *, spacing: Sequence[Tensor], dim: _int | None = None, edge_order: _int = 1, out: Any = None) -> tuple[Tensor, ...]: 'Return estimates of the slope along each of `dim`. `spacing` gives steps or coordinates.'
@overload
def gradient(input: Tensor, *, spacing: Sequence[Tensor], dim: Sequence[_int] = ..., edge_order: _int = 1, out: Any = None) -> tuple[Tensor, ...]: 'Return estimates of the slope along each of `dim`. `spacing` gives steps or coordinates.'
def greater(input: Tensor, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input > other` for each element.'
def greater_(input: Tensor, other: Tensor | _complex) -> Tensor: 'Write the result of `gt` to this tensor, and return it.'
def greater_equal(input: Tensor, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input >= other` for each element.'
def greater_equal_(input: Tensor, other: Tensor | _complex) -> Tensor: 'Write the result of `ge` to this tensor, and return it.'
def grid_sampler(input: Tensor, grid: Tensor, interpolation_mode: _int, padding_mode: _int, align_corners: _bool, *, out: Any = None) -> Tensor: 'Interpolate `[batch, channels, *size]` at the coordinates `[batch, *new_size, rank]`.'
def grid_sampler_2d(input: Tensor, grid: Tensor, interpolation_mode: _int, padding_mode: _int, align_corners: _bool, *, out: Any = None) -> Tensor: 'Interpolate `[batch, channels, *size]` at the coordinates `[batch, *new_size, rank]`.'
def grid_sampler_3d(input: Tensor, grid: Tensor, interpolation_mode: _int, padding_mode: _int, align_corners: _bool, *, out: Any = None) -> Tensor: 'Interpolate `[batch, channels, *size]` at the coordinates `[batch, *new_size, rank]`.'
def group_norm(input: Tensor, num_groups: _int, weight: Tensor | None = None, bias: Tensor | None = None, eps: _float = ..., cudnn_enabled: _bool = True, *, out: Any = None) -> Tensor: "Give each group of a sample's channels mean 0 and variance 1, then scale and shift them."
@overload
def gru(input: Tensor, hx: Tensor, params: Sequence[Tensor], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, batch_first: _bool, *, out: Any = None) -> tuple[Tensor, Tensor]: "Run a stack of recurrent layers. Return the last one's outputs, and all final states."
@overload
def gru(data: Tensor, batch_sizes: Tensor, hx: Tensor, params: Sequence[Tensor], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, *, out: Any = None) -> tuple[Tensor, Tensor]: 'The input may also be the data and batch sizes of a packed sequence.'
def gru_cell(input: Tensor, hx: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Tensor | None = None, b_hh: Tensor | None = None, *, out: Any = None) -> Tensor: 'Return the state of a recurrent cell after one step.'
def gt(input: Tensor, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input > other` for each element.'
def gt_(input: Tensor, other: Tensor | _complex) -> Tensor: 'Write the result of `gt` to this tensor, and return it.'
@overload
def hamming_window(window_length: _int, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a Hamming window, by default a periodic one.'
@overload
def hamming_window(window_length: _int, periodic: _bool, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a Hamming window, by default a periodic one.'
@overload
def hamming_window(window_length: _int, periodic: _bool, alpha: _float, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a Hamming window, by default a periodic one.'
@overload
def hamming_window(window_length: _int, periodic: _bool, alpha: _float, beta: _float, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a Hamming window, by default a periodic one.'
@overload
def hann_window(window_length: _int, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a Hann window, by default a periodic one.'
@overload
def hann_window(window_length: _int, periodic: _bool, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a Hann window, by default a periodic one.'
def hardshrink(input: Tensor, lambd: _complex | Tensor = ..., *, out: Any = None) -> Tensor: 'Return each element, or 0 if its magnitude is at most `lambd`.'
def hash_tensor(input: Tensor, dim: _int | Sequence[_int] = ..., *, keepdim: _bool = False, mode: _int = 0, out: Any = None) -> Tensor: "Return the exclusive or, over `dim`, of the elements' bits once widened to 64."
def heaviside(input: Tensor, values: Tensor, *, out: Any = None) -> Tensor: 'Return 0 where `input` is negative, `values` where it is zero, and 1 where it is positive.'
def heaviside_(input: Tensor, values: Tensor) -> Tensor: 'Write the result of `heaviside` to this tensor, and return it.'
def hinge_embedding_loss(input: Tensor, target: Tensor, margin: _float = ..., reduction: _int = 1, *, out: Any = None) -> Tensor: 'Return the input where the target is 1, and `max(0, margin - input)` where -1, reduced.'
def histc(input: Tensor, bins: _int = 100, min: _complex | Tensor = 0, max: _complex | Tensor = 0, *, out: Any = None) -> Tensor: 'Return the counts in equal bins from `min` to `max`, or over the data if those are equal.'
@overload
def histogram(input: Tensor, bins: Tensor, *, weight: Tensor | None = None, density: _bool = False, out: Any = None) -> Any: 'Return the counts between the edges `bins`, and those edges. The last bin is closed.'
@overload
def histogram(input: Tensor, bins: _int = 100, *, range: Sequence[_float] | None = None, weight: Tensor | None = None, density: _bool = False, out: Any = None) -> Any: 'Return the counts in `bins` equal bins over `range` or the data, and their edges.'
@overload
def histogramdd(input: Tensor, bins: Sequence[Tensor], range: Sequence[_float] | None = None, weight: Tensor | None = None, density: _bool = False, *, out: Any = None) -> Any: 'Return the counts of points in the cells of a grid, and its edges in each dimension. The last dimension of `input` holds coordinates. `bins` gives counts of bins, or their edges.'
@overload
def histogramdd(input: Tensor, bins: Sequence[_int], range: Sequence[_float] | None = None, weight: Tensor | None = None, density: _bool = False, *, out: Any = None) -> Any: 'Return the counts of points in the cells of a grid, and its edges in each dimension. The last dimension of `input` holds coordinates. `bins` gives counts of bins, or their edges.'
@overload
def histogramdd(input: Tensor, bins: _int, range: Sequence[_float] | None = None, weight: Tensor | None = None, density: _bool = False, *, out: Any = None) -> Any: 'Return the counts of points in the cells of a grid, and its edges in each dimension. The last dimension of `input` holds coordinates. `bins` gives counts of bins, or their edges.'
@overload
def hsplit(input: Tensor, sections: _int) -> tuple[Tensor, ...]: 'Split dimension 1 into equal sections, or at the given indices.'
@overload
def hsplit(input: Tensor, indices: Sequence[_int]) -> tuple[Tensor, ...]: 'Split dimension 1 into equal sections, or at the given indices.'
def hstack(tensors: Sequence[Tensor], *, out: Any = None) -> Tensor: 'Join vectors end to end, or anything else along its second dimension.'
def hypot(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return `sqrt(input ** 2 + other ** 2)`, without overflow.'
def hypot_(input: Tensor, other: Tensor) -> Tensor: 'Write the result of `hypot` to this tensor, and return it.'
def i0(input: Tensor, *, out: Any = None) -> Tensor: 'Return the modified Bessel function of the first kind and order 0 of each element.'
def igamma(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return the regularised lower incomplete gamma function of shape `input` at `other`.'
def igamma_(input: Tensor, other: Tensor) -> Tensor: 'Write the result of `igamma` to this tensor, and return it.'
def igammac(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return the regularised upper incomplete gamma function of shape `input` at `other`.'
def igammac_(input: Tensor, other: Tensor) -> Tensor: 'Write the result of `igammac` to this tensor, and return it.'
def imag(input: Tensor) -> Tensor: 'Return the imaginary part, as a view.'
def index_add(input: Tensor, dim: _int = ..., index: Tensor = ..., source: Tensor = ..., *, alpha: _complex | Tensor = 1, out: Any = None) -> Tensor: 'Return a copy of the input, changed as `index_add_` would change it.'
def index_copy(input: Tensor, dim: _int = ..., index: Tensor = ..., source: Tensor = ..., *, out: Any = None) -> Tensor: 'Return a copy of the input, changed as `index_copy_` would change it.'
@overload
def index_fill(input: Tensor, dim: _int = ..., index: Tensor = ..., value: _complex | Tensor = ..., *, out: Any = None) -> Tensor: 'Return a copy of the input, changed as `index_fill_` would change it.'
@overload
def index_fill(input: Tensor, dim: _int = ..., index: Tensor = ..., value: Tensor = ..., *, out: Any = None) -> Tensor: 'Return a copy of the input, changed as `index_fill_` would change it.'
def index_put(input: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: _bool = False, *, out: Any = None) -> Tensor: 'Return a copy of the input, changed as `index_put_` would change it.'
def index_put_(input: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: _bool = False) -> Tensor: 'Write `values` to `input[indices]`, or add them if `accumulate` is set.'
def index_reduce(input: Tensor, dim: _int = ..., index: Tensor = ..., source: Tensor = ..., reduce: str = ..., *, include_self: _bool = True, out: Any = None) -> Tensor: 'Return a copy of the input, changed as `index_reduce_` would change it.'
def index_select(input: Tensor, dim: _int = ..., index: Tensor = ..., *, out: Any = None) -> Tensor: 'Return the slices of `dim` that `index` lists.'
def inner(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Multiply two tensors, and sum over their last dimension.'
def instance_norm(input: Tensor, weight: Tensor | None, bias: Tensor | None, running_mean: Tensor | None, running_var: Tensor | None, use_input_stats: _bool, momentum: _float, eps: _float, cudnn_enabled: _bool, *, out: Any = None) -> Tensor: 'Give each channel of each sample mean 0 and variance 1, then apply `weight` and `bias`.'
def inverse(input: Tensor, *, out: Any = None) -> Tensor: 'Return the inverse of each matrix. Raises `LinAlgError` if one is singular.'
def isclose(input: Tensor, other: Tensor, rtol: _float = ..., atol: _float = ..., equal_nan: _bool = False, *, out: Any = None) -> Tensor: 'Return whether `|input - other| <= atol + rtol * |other|`, for each element.'
def isfinite(input: Tensor, *, out: Any = None) -> Tensor: 'Return whether each element is finite.'
def isin(elements: Tensor | _complex, test_elements: Tensor | _complex, *, assume_unique: _bool = False, invert: _bool = False, out: Any = None) -> Tensor: 'Return whether each of `elements` is among `test_elements`, or with `invert`, is not.'
def isinf(input: Tensor, *, out: Any = None) -> Tensor: 'Return whether each element is infinite.'
def isnan(input: Tensor, *, out: Any = None) -> Tensor: 'Return whether each element is NaN.'
def isneginf(input: Tensor, *, out: Any = None) -> Tensor: 'Return whether each element is minus infinity.'
def isposinf(input: Tensor, *, out: Any = None) -> Tensor: 'Return whether each element is plus infinity.'
def isreal(input: Tensor, *, out: Any = None) -> Tensor: "Return whether each element's imaginary part is zero."
def istft(input: Tensor, n_fft: _int, hop_length: _int | None = None, win_length: _int | None = None, window: Tensor | None = None, center: _bool = True, normalized: _bool = False, onesided: _bool | None = None, length: _int | None = None, return_complex: _bool = False, *, out: Any = None) -> Tensor: 'Return the signal whose `stft` is nearest to the input, in the least-squares sense.'
@overload
def kaiser_window(window_length: _int, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a Kaiser window, by default a periodic one.'
@overload
def kaiser_window(window_length: _int, periodic: _bool, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a Kaiser window, by default a periodic one.'
@overload
def kaiser_window(window_length: _int, periodic: _bool, beta: _float, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a Kaiser window, by default a periodic one.'
def kl_div(input: Tensor, target: Tensor, reduction: _int = 1, *, log_target: _bool = False, out: Any = None) -> Tensor: 'Return the terms of the divergence of log-probabilities from the target, reduced.'
def kron(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return the Kronecker product: a copy of `other` scaled by each element of the input.'
def kthvalue(input: Tensor, k: _int, dim: _int = -1, keepdim: _bool = False, *, out: Any = None) -> Any: 'Return the `k`th smallest element along `dim`, counting from 1, and its position.'
def layer_norm(input: Tensor, normalized_shape: Sequence[_int], weight: Tensor | None = None, bias: Tensor | None = None, eps: _float = ..., cudnn_enable: _bool = True, *, out: Any = None) -> Tensor: 'Give the trailing dimensions mean 0 and variance 1, then apply `weight` and `bias`.'
def lcm(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return the least common multiple of each pair of elements.'
def ldexp(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return `input * 2 ** other`.'
def le(input: Tensor, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input <= other` for each element.'
def le_(input: Tensor, other: Tensor | _complex) -> Tensor: 'Write the result of `le` to this tensor, and return it.'
@overload
def lerp(input: Tensor, end: Tensor, weight: _complex | Tensor, *, out: Any = None) -> Tensor: 'Return `input + weight * (end - input)`.'
@overload
def lerp(input: Tensor, end: Tensor, weight: Tensor, *, out: Any = None) -> Tensor: 'Return `input + weight * (end - input)`.'
@overload
def lerp_(input: Tensor, end: Tensor, weight: _complex | Tensor) -> Tensor: 'Write the result of `lerp` to this tensor, and return it.'
@overload
def lerp_(input: Tensor, end: Tensor, weight: Tensor) -> Tensor: 'Write the result of `lerp` to this tensor, and return it.'
def less(input: Tensor, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input < other` for each element.'
def less_(input: Tensor, other: Tensor | _complex) -> Tensor: 'Write the result of `lt` to this tensor, and return it.'
def less_equal(input: Tensor, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input <= other` for each element.'
def less_equal_(input: Tensor, other: Tensor | _complex) -> Tensor: 'Write the result of `le` to this tensor, and return it.'
def lgamma(input: Tensor, *, out: Any = None) -> Tensor: 'Return `log(abs(gamma(x)))` of each element.'
def lgamma_(input: Tensor) -> Tensor: 'Write the result of `lgamma` to this tensor, and return it.'
@overload
def linspace(start: _complex | Tensor, end: _complex | Tensor, steps: _int, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return `steps` evenly spaced numbers from `start` to `end`.'
@overload
def linspace(start: _complex | Tensor, end: Tensor, steps: _int, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return `steps` evenly spaced numbers from `start` to `end`.'
@overload
def linspace(start: Tensor, end: _complex | Tensor, steps: _int, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return `steps` evenly spaced numbers from `start` to `end`.'
@overload
def linspace(start: Tensor, end: Tensor, steps: _int, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return `steps` evenly spaced numbers from `start` to `end`.'
def log(input: Tensor, *, out: Any = None) -> Tensor: 'Return the natural logarithm of each element.'
def log10(input: Tensor, *, out: Any = None) -> Tensor: 'Return the logarithm to base 10 of each element.'
def log1p(input: Tensor, *, out: Any = None) -> Tensor: 'Return `log(1 + x)` of each element.'
def log2(input: Tensor, *, out: Any = None) -> Tensor: 'Return the logarithm to base 2 of each element.'
def log_softmax(input: Tensor, dim: _int = ..., dtype: DType | None = None, *, out: Any = None) -> Tensor: 'Return the logarithm of the softmax over `dim`. The input is first cast to `dtype`.'
def logaddexp(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return the logarithm of `e ** input + e ** other`, to that base.'
def logaddexp2(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return the logarithm of `2 ** input + 2 ** other`, to that base.'
def logcumsumexp(input: Tensor, dim: _int = ..., *, out: Any = None) -> Tensor: 'Return `log(cumsum(exp(input)))` along `dim`, without overflow.'
def logdet(input: Tensor, *, out: Any = None) -> Tensor: 'Return the logarithm of each determinant, which is NaN for a negative real one.'
def logical_and(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return `input and other`, where any element but zero is true.'
def logical_and_(input: Tensor, other: Tensor) -> Tensor: 'Write the result of `logical_and` to this tensor, and return it.'
def logical_not(input: Tensor, *, out: Any = None) -> Tensor: 'Return whether each element is zero.'
def logical_not_(input: Tensor) -> Tensor: 'Write the result of `logical_not` to this tensor, and return it.'
def logical_or(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return `input or other`, where any element but zero is true.'
def logical_or_(input: Tensor, other: Tensor) -> Tensor: 'Write the result of `logical_or` to this tensor, and return it.'
def logical_xor(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return `input xor other`, where any element but zero is true.'
def logical_xor_(input: Tensor, other: Tensor) -> Tensor: 'Write the result of `logical_xor` to this tensor, and return it.'
def logit(input: Tensor, eps: _float | None = None, *, out: Any = None) -> Tensor: 'Return `log(p / (1 - p))`, where `p` is `input`, kept `eps` away from 0 and 1 if given.'
@overload
def logspace(start: _complex | Tensor, end: _complex | Tensor, steps: _int, base: _float = ..., *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return `base` to the power of `steps` evenly spaced numbers from `start` to `end`.'
@overload
def logspace(start: _complex | Tensor, end: Tensor, steps: _int, base: _float = ..., *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return `base` to the power of `steps` evenly spaced numbers from `start` to `end`.'
@overload
def logspace(start: Tensor, end: _complex | Tensor, steps: _int, base: _float = ..., *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return `base` to the power of `steps` evenly spaced numbers from `start` to `end`.'
@overload
def logspace(start: Tensor, end: Tensor, steps: _int, base: _float = ..., *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return `base` to the power of `steps` evenly spaced numbers from `start` to `end`.'
def logsumexp(input: Tensor, dim: _int | Sequence[_int] = ..., keepdim: _bool = False, *, out: Any = None) -> Tensor: 'Return `log(sum(exp(input)))` over `dim`, without overflow.'
@overload
def lstm(input: Tensor, hx: Sequence[Tensor], params: Sequence[Tensor], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, batch_first: _bool, *, out: Any = None) -> tuple[Tensor, Tensor, Tensor]: "Run a stack of recurrent layers. Return the last one's outputs, and all final states."
@overload
def lstm(data: Tensor, batch_sizes: Tensor, hx: Sequence[Tensor], params: Sequence[Tensor], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, *, out: Any = None) -> tuple[Tensor, Tensor, Tensor]: 'The input may also be the data and batch sizes of a packed sequence.'
def lstm_cell(input: Tensor, hx: Sequence[Tensor], w_ih: Tensor, w_hh: Tensor, b_ih: Tensor | None = None, b_hh: Tensor | None = None, *, out: Any = None) -> tuple[Tensor, Tensor]: 'Return the state of a recurrent cell after one step.'
def lt(input: Tensor, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input < other` for each element.'
def lt_(input: Tensor, other: Tensor | _complex) -> Tensor: 'Write the result of `lt` to this tensor, and return it.'
def lu_solve(input: Tensor, LU_data: Tensor, LU_pivots: Tensor, *, out: Any = None) -> Tensor: 'Solve `A @ X = input`, given the results of `lu_factor(A)`.'
def lu_unpack(LU_data: Tensor, LU_pivots: Tensor, unpack_data: _bool = True, unpack_pivots: _bool = True, *, out: Any = None) -> Any: 'Turn the results of `lu_factor` into three matrices. Those not asked for are empty.'
def margin_ranking_loss(input1: Tensor, input2: Tensor, target: Tensor, margin: _float = ..., reduction: _int = 1, *, out: Any = None) -> Tensor: 'Return `max(0, margin - target * (input1 - input2))`, reduced.'
@overload
def masked_fill(input: Tensor, mask: Tensor, value: _complex | Tensor, *, out: Any = None) -> Tensor: 'Return `input` with `value` wherever `mask` is true.'
@overload
def masked_fill(input: Tensor, mask: Tensor, value: Tensor, *, out: Any = None) -> Tensor: 'Return `input` with `value` wherever `mask` is true.'
@overload
def masked_fill_(input: Tensor, mask: Tensor, value: _complex | Tensor) -> Tensor: 'Write the result of `masked_fill` to this tensor, and return it.'
@overload
def masked_fill_(input: Tensor, mask: Tensor, value: Tensor) -> Tensor: 'Write the result of `masked_fill` to this tensor, and return it.'
def masked_scatter(input: Tensor, mask: Tensor, source: Tensor, *, out: Any = None) -> Tensor: 'Return a copy whose elements under `mask` are replaced by those of `source`, in order.'
def masked_scatter_(input: Tensor, mask: Tensor, source: Tensor) -> Tensor: 'Write the result of `masked_scatter` to this tensor, and return it.'
def masked_select(input: Tensor, mask: Tensor, *, out: Any = None) -> Tensor: 'Return a vector of the elements where `mask` is true. The two broadcast together.'
def matmul(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return the matrix product. A vector counts as one row or column, and batches broadcast.'
def matrix_exp(input: Tensor, *, out: Any = None) -> Tensor: 'Return the exponential of each square matrix.'
def matrix_power(input: Tensor, n: _int, *, out: Any = None) -> Tensor: 'Return each square matrix to the power `n`. A negative power is one of the inverse.'
@overload
def max(input: Tensor, *, out: Any = None) -> Tensor: 'Return the largest of all elements.'
@overload
def max(input: Tensor, dim: _int = ..., keepdim: _bool = False, *, out: Any = None) -> Any: 'Return the largest elements along `dim`, and the first position of each.'
@overload
def max(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'With two tensors, return their `maximum`.'
def max_pool1d(input: Tensor, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = False, *, out: Any = None) -> Tensor: 'Return the largest element of each window.'
def max_pool1d_with_indices(input: Tensor, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = False, *, out: Any = None) -> tuple[Tensor, Tensor]: 'Return the largest element of each window, and its index.'
def max_pool2d(input: Tensor, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = False, *, out: Any = None) -> Tensor: 'Return the largest element of each window.'
def max_pool3d(input: Tensor, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = False, *, out: Any = None) -> Tensor: 'Return the largest element of each window.'
def maximum(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return the larger of each pair of elements, or NaN if either is.'
@overload
def mean(input: Tensor, *, dtype: DType | None = None, out: Any = None) -> Tensor: 'Return the mean of all elements.'
@overload
def mean(input: Tensor, dim: _int | Sequence[_int] | None = ..., keepdim: _bool = False, *, dtype: DType | None = None, out: Any = None) -> Tensor: 'Return the mean over `dim`.'
@overload
def median(input: Tensor, *, out: Any = None) -> Tensor: 'Return the lower middle element, or NaN if there is one,.'
@overload
def median(input: Tensor, dim: _int = ..., keepdim: _bool = False, *, out: Any = None) -> Any: 'Return the lower middle element, or NaN if there is one, along `dim`, and its position.'
@overload
def min(input: Tensor, *, out: Any = None) -> Tensor: 'Return the smallest of all elements.'
@overload
def min(input: Tensor, dim: _int = ..., keepdim: _bool = False, *, out: Any = None) -> Any: 'Return the smallest elements along `dim`, and the first position of each.'
@overload
def min(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'With two tensors, return their `minimum`.'
def minimum(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return the smaller of each pair of elements, or NaN if either is.'
def mm(input: Tensor, mat2: Tensor, *, out: Any = None) -> Tensor: 'Return the product of two matrices.'
def mode(input: Tensor, dim: _int = -1, keepdim: _bool = False, *, out: Any = None) -> Any: 'Return the least of the commonest values along `dim`, and its position.'
@overload
def moveaxis(input: Tensor, source: _int, destination: _int) -> Tensor: 'Return a view with the dimension `source` moved to `destination`.'
@overload
def moveaxis(input: Tensor, source: Sequence[_int], destination: Sequence[_int]) -> Tensor: 'Return a view with each of `source` moved to its `destination`; the rest keep their order.'
@overload
def movedim(input: Tensor, source: _int, destination: _int) -> Tensor: 'Return a view with the dimension `source` moved to `destination`.'
@overload
def movedim(input: Tensor, source: Sequence[_int], destination: Sequence[_int]) -> Tensor: 'Return a view with each of `source` moved to its `destination`; the rest keep their order.'
def msort(input: Tensor, *, out: Any = None) -> Tensor: 'Return the elements in order along the first dimension.'
def mul(input: Tensor | _complex, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input * other`.'
def mul_(input: Tensor | _complex, other: Tensor | _complex) -> Tensor: 'Write the result of `mul` to this tensor, and return it.'
def multinomial(input: Tensor, num_samples: _int, replacement: _bool = False, *, generator: Generator | None = None, out: Any = None) -> Tensor: 'Return indices into each row, drawn with probabilities proportional to its elements.'
def multiply(input: Tensor | _complex, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input * other`.'
def multiply_(input: Tensor | _complex, other: Tensor | _complex) -> Tensor: 'Write the result of `mul` to this tensor, and return it.'
def mv(input: Tensor, vec: Tensor, *, out: Any = None) -> Tensor: 'Return the product of a matrix and a vector.'
def mvlgamma(input: Tensor, p: _int, *, out: Any = None) -> Tensor: 'Return the logarithm of the multivariate gamma function of dimension `p`.'
def mvlgamma_(input: Tensor, p: _int) -> Tensor: 'Write the result of `mvlgamma` to this tensor, and return it.'
def nan_to_num(input: Tensor, nan: _float | None = None, posinf: _float | None = None, neginf: _float | None = None, *, out: Any = None) -> Tensor: "Replace NaN and the infinities: by default with zero and the dtype's finite limits."
def nanmean(input: Tensor, dim: _int | Sequence[_int] | None = None, keepdim: _bool = False, *, dtype: DType | None = None, out: Any = None) -> Tensor: 'Return the mean over `dim`, leaving out NaNs.'
@overload
def nanmedian(input: Tensor, *, out: Any = None) -> Tensor: 'Return the lower middle element that is not NaN.'
@overload
def nanmedian(input: Tensor, dim: _int = ..., keepdim: _bool = False, *, out: Any = None) -> Any: 'Return the lower middle element that is not NaN along `dim`, and its position.'
@overload
def nanquantile(input: Tensor, q: Tensor, dim: _int | None = None, keepdim: _bool = False, *, interpolation: str = 'linear', out: Any = None) -> Tensor: 'Return the quantiles `q` along `dim`, or of all elements, leaving out NaNs.'
@overload
def nanquantile(input: Tensor, q: _float, dim: _int | None = None, keepdim: _bool = False, *, interpolation: str = 'linear', out: Any = None) -> Tensor: 'Return the quantiles `q` along `dim`, or of all elements, leaving out NaNs.'
def nansum(input: Tensor, dim: _int | Sequence[_int] | None = None, keepdim: _bool = False, *, dtype: DType | None = None, out: Any = None) -> Tensor: 'Return the sum over `dim`, leaving out NaNs.'
@overload
def narrow(input: Tensor, dim: _int = ..., start: _int = ..., length: _int = ...) -> Tensor: 'Return the view of `length` positions of `dim` from `start`.'
@overload
def narrow(input: Tensor, dim: _int = ..., start: Tensor = ..., length: _int = ...) -> Tensor: 'Return the view of `length` positions of `dim` from `start`.'
def narrow_copy(input: Tensor, dim: _int = ..., start: _int = ..., length: _int = ..., *, out: Any = None) -> Tensor: 'Return a copy of `length` positions of `dim` from `start`.'
def native_batch_norm(input: Tensor, weight: Tensor | None, bias: Tensor | None, running_mean: Tensor | None, running_var: Tensor | None, training: _bool, momentum: _float, eps: _float, *, out: Any = None) -> tuple[Tensor, Tensor, Tensor]: "Return `batch_norm`'s result and, in training, the batch's statistics. It writes to the running statistics although its schema does not say so, as in PyTorch."
def native_channel_shuffle(input: Tensor, groups: _int, *, out: Any = None) -> Tensor: 'Split the channels into groups, and interleave those.'
def native_dropout(input: Tensor, p: _float, train: _bool | None, *, out: Any = None) -> tuple[Tensor, Tensor]: "Return `dropout`'s result as a new tensor, and the mask of the elements it kept."
def native_group_norm(input: Tensor, weight: Tensor | None, bias: Tensor | None, N: _int, C: _int, HxW: _int, group: _int, eps: _float, *, out: Any = None) -> tuple[Tensor, Tensor, Tensor]: "Return `group_norm`'s result, with the mean and the reciprocal standard deviation."
def native_layer_norm(input: Tensor, normalized_shape: Sequence[_int], weight: Tensor | None, bias: Tensor | None, eps: _float, *, out: Any = None) -> tuple[Tensor, Tensor, Tensor]: "Return `layer_norm`'s result, with the mean and the reciprocal standard deviation."
def ne(input: Tensor, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input != other` for each element.'
def ne_(input: Tensor, other: Tensor | _complex) -> Tensor: 'Write the result of `ne` to this tensor, and return it.'
def neg(input: Tensor, *, out: Any = None) -> Tensor: 'Return `-input`.'
def negative(input: Tensor, *, out: Any = None) -> Tensor: 'Return `-input`.'
def nextafter(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: 'Return the number next to `input` in the direction of `other`.'
def nextafter_(input: Tensor, other: Tensor) -> Tensor: 'Write the result of `nextafter` to this tensor, and return it.'
def nonzero_static(input: Tensor, *, size: _int, fill_value: _int = -1, out: Any = None) -> Tensor: 'Return exactly `size` rows of `nonzero`, cut short or completed with `fill_value`.'
def norm_except_dim(v: Tensor, pow: _int = 2, dim: _int = 0, *, out: Any = None) -> Tensor: 'Return the norm of each slice along `dim`, shaped to broadcast. -1 means one norm of all.'
@overload
def normal(mean: Tensor, std: _float = ..., *, generator: Generator | None = None, out: Any = None) -> Tensor: 'Return normals with the given means and standard deviations, which broadcast.'
@overload
def normal(mean: _float, std: Tensor, *, generator: Generator | None = None, out: Any = None) -> Tensor: 'Return normals with the given means and standard deviations, which broadcast.'
@overload
def normal(mean: Tensor, std: Tensor, *, generator: Generator | None = None, out: Any = None) -> Tensor: 'Return normals with the given means and standard deviations, which broadcast.'
@overload
def normal(mean: _float, std: _float, size: Sequence[_int], *, generator: Generator | None = None, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return numbers drawn from one normal distribution.'
def not_equal(input: Tensor, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input != other` for each element.'
def not_equal_(input: Tensor, other: Tensor | _complex) -> Tensor: 'Write the result of `ne` to this tensor, and return it.'
@overload
def nuclear_norm(input: Tensor, keepdim: _bool = False, *, out: Any = None) -> Tensor: "Return the sum of a matrix's singular values."
@overload
def nuclear_norm(input: Tensor, dim: _int | Sequence[_int] = ..., keepdim: _bool = False, *, out: Any = None) -> Tensor: 'Return the sum of the singular values of each matrix in `dim`.'
def ones(*spread: _int | Sequence[_int], size: Sequence[_int] = ..., dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a tensor of ones.'
def ones_like(input: Tensor, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, memory_format: MemoryFormat | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return ones with the shape, dtype and layout of `input`.'
def orgqr(input: Tensor, input2: Tensor, *, out: Any = None) -> Tensor: 'Return the leading columns of the product of the reflections that `geqrf` describes.'
def ormqr(input: Tensor, input2: Tensor, input3: Tensor, left: _bool = True, transpose: _bool = False, *, out: Any = None) -> Tensor: 'Multiply `input3` by the `Q` that `geqrf` describes, or if `transpose`, by `Q.mH`.'
def outer(input: Tensor, vec2: Tensor, *, out: Any = None) -> Tensor: 'Return the matrix of the products of each element of one vector with each of another.'
def pairwise_distance(x1: Tensor, x2: Tensor, p: _float = ..., eps: _float = ..., keepdim: _bool = False, *, out: Any = None) -> Tensor: 'Return the `p`-norm of `x1 - x2 + eps` over the last dimension.'
def pdist(input: Tensor, p: _float = ..., *, out: Any = None) -> Tensor: 'Return the `p`-norm distance of every pair of rows, in the order (0, 1), (0, 2), ...'
def permute(input: Tensor, dims: Sequence[_int]) -> Tensor: 'Return a view with the dimensions in the order `dims`.'
def permute_copy(input: Tensor, dims: Sequence[_int], *, out: Any = None) -> Tensor: 'Return what `permute` would, in memory of its own.'
def pinverse(input: Tensor, rcond: _float = ..., *, out: Any = None) -> Tensor: 'Return the pseudoinverse, without singular values below `rcond` times the largest.'
def pixel_shuffle(input: Tensor, upscale_factor: _int, *, out: Any = None) -> Tensor: 'Rearrange `[..., C * r * r, H, W]` into `[..., C, H * r, W * r]`.'
def pixel_unshuffle(input: Tensor, downscale_factor: _int, *, out: Any = None) -> Tensor: 'Rearrange `[..., C, H * r, W * r]` into `[..., C * r * r, H, W]`.'
def poisson(input: Tensor, generator: Generator | None = None, *, out: Any = None) -> Tensor: 'Return counts drawn from Poisson distributions with the given rates.'
def poisson_nll_loss(input: Tensor, target: Tensor, log_input: _bool, full: _bool, eps: _float, reduction: _int, *, out: Any = None) -> Tensor: "Return minus the log-likelihood of counts under Poisson rates, reduced. `full` adds Stirling's approximation of the term that does not depend on the rate."
def polar(abs: Tensor, angle: Tensor, *, out: Any = None) -> Tensor: 'Return the complex numbers with the given magnitudes and arguments.'
def polygamma(n: _int, input: Tensor, *, out: Any = None) -> Tensor: 'Return the `n`th derivative of `digamma` at each element.'
def positive(input: Tensor) -> Tensor: 'Return `input` itself.'
@overload
def pow(input: Tensor, exponent: Tensor, *, out: Any = None) -> Tensor: 'Return `input` to the power `exponent`.'
@overload
def pow(input: Tensor, exponent: _complex | Tensor, *, out: Any = None) -> Tensor: 'Return `input` to the power `exponent`.'
@overload
def pow(input: _complex | Tensor, exponent: Tensor, *, out: Any = None) -> Tensor: 'Return the number `self` to the power `exponent`.'
@overload
def pow_(input: Tensor, exponent: Tensor) -> Tensor: 'Write the result of `pow` to this tensor, and return it.'
@overload
def pow_(input: Tensor, exponent: _complex | Tensor) -> Tensor: 'Write the result of `pow` to this tensor, and return it.'
def prelu(input: Tensor, weight: Tensor, *, out: Any = None) -> Tensor: "Return each element, times its channel's `weight` if it is negative."
@overload
def prod(input: Tensor, *, dtype: DType | None = None, out: Any = None) -> Tensor: 'Return the product of all elements.'
@overload
def prod(input: Tensor, dim: _int = ..., keepdim: _bool = False, *, dtype: DType | None = None, out: Any = None) -> Tensor: 'Return the product along `dim`. Integers are multiplied as int64.'
def put(input: Tensor, index: Tensor, source: Tensor, accumulate: _bool = False, *, out: Any = None) -> Tensor: 'Return a copy of the input, changed as `put_` would change it.'
def qr(input: Tensor, some: _bool = True, *, out: Any = None) -> Any: 'Return the reduced QR factorisation, or unless `some`, the complete one.'
@overload
def quantile(input: Tensor, q: Tensor, dim: _int | None = None, keepdim: _bool = False, *, interpolation: str = 'linear', out: Any = None) -> Tensor: 'Return the quantiles `q` along `dim`, or of all elements.'
@overload
def quantile(input: Tensor, q: _float, dim: _int | None = None, keepdim: _bool = False, *, interpolation: str = 'linear', out: Any = None) -> Tensor: 'Return the quantiles `q` along `dim`, or of all elements.'
def rad2deg(input: Tensor, *, out: Any = None) -> Tensor: 'Return each angle converted from radians to degrees.'
@overload
def rand(*spread: _int | Sequence[_int], size: Sequence[_int] = ..., dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return numbers drawn uniformly from `[0, 1)`.'
@overload
def rand(*spread: _int | Sequence[_int], size: Sequence[_int] = ..., generator: Generator | None, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return numbers drawn uniformly from `[0, 1)`.'
@overload
def rand_like(input: Tensor, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, memory_format: MemoryFormat | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a tensor like `input` of numbers drawn uniformly from `[0, 1)`.'
@overload
def rand_like(input: Tensor, *, generator: Generator | None, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, memory_format: MemoryFormat | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a tensor like `input` of numbers drawn uniformly from `[0, 1)`.'
@overload
def randint(high: _int, size: Sequence[_int], *, dtype: DType | None = ..., layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return integers drawn uniformly from `[0, high)`.'
@overload
def randint(high: _int, size: Sequence[_int], *, generator: Generator | None, dtype: DType | None = ..., layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return integers drawn uniformly from `[0, high)`.'
@overload
def randint(low: _int, high: _int, size: Sequence[_int], *, dtype: DType | None = ..., layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return integers drawn uniformly from `[low, high)`. `low` is 0 if it is left out.'
@overload
def randint(low: _int, high: _int, size: Sequence[_int], *, generator: Generator | None, dtype: DType | None = ..., layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return integers drawn uniformly from `[low, high)`. `low` is 0 if it is left out.'
@overload
def randint_like(input: Tensor, high: _int, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, memory_format: MemoryFormat | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a tensor like `input` of integers drawn uniformly from `[0, high)`.'
@overload
def randint_like(input: Tensor, high: _int, *, generator: Generator | None, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, memory_format: MemoryFormat | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a tensor like `input` of integers drawn uniformly from `[0, high)`.'
@overload
def randint_like(input: Tensor, low: _int, high: _int, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, memory_format: MemoryFormat | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a tensor like `input` of integers drawn uniformly from `[low, high)`.'
@overload
def randint_like(input: Tensor, low: _int, high: _int, *, generator: Generator | None, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, memory_format: MemoryFormat | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a tensor like `input` of integers drawn uniformly from `[low, high)`.'
@overload
def randn(*spread: _int | Sequence[_int], size: Sequence[_int] = ..., dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return numbers drawn from the standard normal distribution.'
@overload
def randn(*spread: _int | Sequence[_int], size: Sequence[_int] = ..., generator: Generator | None, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return numbers drawn from the standard normal distribution.'
@overload
def randn_like(input: Tensor, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, memory_format: MemoryFormat | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a tensor like `input` of numbers drawn from the standard normal distribution.'
@overload
def randn_like(input: Tensor, *, generator: Generator | None, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, memory_format: MemoryFormat | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a tensor like `input` of numbers drawn from the standard normal distribution.'
@overload
def randperm(n: _int, *, dtype: DType | None = ..., layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return the integers from 0 up to `n` in random order.'
@overload
def randperm(n: _int, *, generator: Generator | None, dtype: DType | None = ..., layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return the integers from 0 up to `n` in random order.'
def range(start: _complex | Tensor, end: _complex | Tensor, step: _complex | Tensor = 1, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return the numbers from `start` to `end` inclusive, `step` apart. Prefer `arange`.'
def ravel(input: Tensor) -> Tensor: 'Return the elements as a contiguous vector: a view if possible.'
def real(input: Tensor) -> Tensor: 'Return the real part, as a view.'
def reciprocal(input: Tensor, *, out: Any = None) -> Tensor: 'Return `1 / input`.'
def relu(input: Tensor, *, out: Any = None) -> Tensor: 'Return each element, or 0 if it is negative.'
def relu_(input: Tensor) -> Tensor: 'Write the result of `relu` to this tensor, and return it.'
def remainder(input: Tensor | _complex, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return what flooring division leaves, which has the sign of `other`.'
def remainder_(input: Tensor | _complex, other: Tensor | _complex) -> Tensor: 'Write the result of `remainder` to this tensor, and return it.'
def renorm(input: Tensor, p: _complex | Tensor, dim: _int = ..., maxnorm: _complex | Tensor = ..., *, out: Any = None) -> Tensor: 'Scale down each slice along `dim` whose norm of order `p` exceeds `maxnorm`.'
def renorm_(input: Tensor, p: _complex | Tensor, dim: _int = ..., maxnorm: _complex | Tensor = ...) -> Tensor: 'Write the result of `renorm` to this tensor, and return it.'
@overload
def repeat_interleave(repeats: Tensor, *, output_size: _int | None = None, out: Any = None) -> Tensor: 'Return each position of `repeats` as many times as it says.'
@overload
def repeat_interleave(input: Tensor, repeats: Tensor, dim: _int | None = None, *, output_size: _int | None = None, out: Any = None) -> Tensor: 'Repeat each slice of `dim`, or each element, as many times as `repeats` says for it.'
@overload
def repeat_interleave(input: Tensor, repeats: _int, dim: _int | None = None, *, output_size: _int | None = None, out: Any = None) -> Tensor: 'Repeat each slice of `dim`, or each element, `repeats` times.'
def reshape(input: Tensor, shape: Sequence[_int]) -> Tensor: 'Return the same elements in another shape: a view if possible, otherwise a copy.'
def resize_as_(input: Tensor, the_template: Tensor, *, memory_format: MemoryFormat | None = None) -> Tensor: 'Resize this tensor to the shape of another.'
def resolve_conj(input: Tensor) -> Tensor: 'Return a tensor whose memory holds its values: a copy, if it is a conjugate view.'
def resolve_neg(input: Tensor) -> Tensor: 'Return a tensor whose memory holds its values: a copy, if it is a negated view.'
def rms_norm(input: Tensor, normalized_shape: Sequence[_int], weight: Tensor | None = None, eps: _float | None = None, *, out: Any = None) -> Tensor: 'Divide the trailing dimensions by their root mean square, then apply `weight`.'
@overload
def rnn_relu(input: Tensor, hx: Tensor, params: Sequence[Tensor], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, batch_first: _bool, *, out: Any = None) -> tuple[Tensor, Tensor]: "Run a stack of recurrent layers. Return the last one's outputs, and all final states."
@overload
def rnn_relu(data: Tensor, batch_sizes: Tensor, hx: Tensor, params: Sequence[Tensor], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, *, out: Any = None) -> tuple[Tensor, Tensor]: 'The input may also be the data and batch sizes of a packed sequence.'
def rnn_relu_cell(input: Tensor, hx: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Tensor | None = None, b_hh: Tensor | None = None, *, out: Any = None) -> Tensor: 'Return the state of a recurrent cell after one step.'
@overload
def rnn_tanh(input: Tensor, hx: Tensor, params: Sequence[Tensor], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, batch_first: _bool, *, out: Any = None) -> tuple[Tensor, Tensor]: "Run a stack of recurrent layers. Return the last one's outputs, and all final states."
@overload
def rnn_tanh(data: Tensor, batch_sizes: Tensor, hx: Tensor, params: Sequence[Tensor], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, *, out: Any = None) -> tuple[Tensor, Tensor]: 'The input may also be the data and batch sizes of a packed sequence.'
def rnn_tanh_cell(input: Tensor, hx: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Tensor | None = None, b_hh: Tensor | None = None, *, out: Any = None) -> Tensor: 'Return the state of a recurrent cell after one step.'
def roll(input: Tensor, shifts: _int | Sequence[_int], dims: _int | Sequence[_int] = ..., *, out: Any = None) -> Tensor: 'Return a copy shifted cyclically along `dims`, or as a flat vector if there are none.'
def rot90(input: Tensor, k: _int = 1, dims: Sequence[_int] = ..., *, out: Any = None) -> Tensor: 'Return a copy turned `k` quarters, from the first of `dims` towards the second.'
@overload
def round(input: Tensor, *, out: Any = None) -> Tensor: 'Return each element rounded to the nearest integer, halves to the even one.'
@overload
def round(input: Tensor, *, decimals: _int, out: Any = None) -> Tensor: 'Return each element rounded to `decimals` places, which may be negative.'
def row_stack(tensors: Sequence[Tensor], *, out: Any = None) -> Tensor: 'Join tensors along their first dimension. A vector counts as a row.'
def rrelu(input: Tensor, lower: _complex | Tensor = ..., upper: _complex | Tensor = ..., training: _bool = False, generator: Generator | None = None, *, out: Any = None) -> Tensor: 'Scale negative elements by random slopes in training, and otherwise by the mean slope.'
def rrelu_(input: Tensor, lower: _complex | Tensor = ..., upper: _complex | Tensor = ..., training: _bool = False, generator: Generator | None = None) -> Tensor: 'Write the result of `rrelu` to this tensor, and return it.'
def rsqrt(input: Tensor, *, out: Any = None) -> Tensor: 'Return `1 / sqrt(input)`.'
def rsub(input: Tensor, other: Tensor | _complex, *, alpha: _complex | Tensor = 1, out: Any = None) -> Tensor: 'Return `other - alpha * input`.'
def scalar_tensor(s: _complex | Tensor, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a 0-dim tensor, of the default dtype unless another is given.'
@overload
def scatter(input: Tensor, dim: _int = ..., index: Tensor = ..., src: Tensor = ..., *, out: Any = None) -> Tensor: 'Return a copy of the input, changed as `scatter_` would change it.'
@overload
def scatter(input: Tensor, dim: _int = ..., index: Tensor = ..., value: _complex | Tensor = ..., *, out: Any = None) -> Tensor: 'Return a copy of the input, changed as `scatter_` would change it.'
@overload
def scatter(input: Tensor, dim: _int = ..., index: Tensor = ..., src: Tensor = ..., *, reduce: str, out: Any = None) -> Tensor: 'Return a copy of the input, changed as `scatter_` would change it.'
@overload
def scatter(input: Tensor, dim: _int = ..., index: Tensor = ..., value: _complex | Tensor = ..., *, reduce: str, out: Any = None) -> Tensor: 'Return a copy of the input, changed as `scatter_` would change it.'
def scatter_add(input: Tensor, dim: _int = ..., index: Tensor = ..., src: Tensor = ..., *, out: Any = None) -> Tensor: 'Return a copy of the input, changed as `scatter_add_` would change it.'
def scatter_reduce(input: Tensor, dim: _int = ..., index: Tensor = ..., src: Tensor = ..., reduce: str = ..., *, include_self: _bool = True, out: Any = None) -> Tensor: 'Return a copy of the input, changed as `scatter_reduce_` would change it.'
def searchsorted(sorted_sequence: Tensor, input: Tensor | _complex, *, out_int32: _bool = False, right: _bool = False, side: str | None = None, sorter: Tensor | None = None, out: Any = None) -> Tensor: 'Return where each value would go in the sorted last dimension: before equals, or `right`.'
def segment_reduce(data: Tensor, reduce: str, *, lengths: Tensor | None = None, indices: Tensor | None = None, offsets: Tensor | None = None, axis: _int = 0, unsafe: _bool = False, initial: _complex | Tensor | None = None, out: Any = None) -> Tensor: 'Reduce each segment of `axis`, given by `lengths` or `offsets`, starting from `initial`.'
def select(input: Tensor, dim: _int = ..., index: _int = ...) -> Tensor: 'Return the view at one position of `dim`, without that dimension.'
def select_copy(input: Tensor, dim: _int = ..., index: _int = ..., *, out: Any = None) -> Tensor: 'Return what `select` would, in memory of its own.'
def select_scatter(input: Tensor, src: Tensor, dim: _int = ..., index: _int = ..., *, out: Any = None) -> Tensor: 'Return a copy in which `src` replaces what `select` would show.'
def selu(input: Tensor, *, out: Any = None) -> Tensor: 'Return `elu` with the constants that keep the mean and variance of activations steady.'
def selu_(input: Tensor) -> Tensor: 'Write the result of `selu` to this tensor, and return it.'
def sgn(input: Tensor, *, out: Any = None) -> Tensor: 'Return each element divided by its magnitude, or 0 for 0.'
def sgn_(input: Tensor) -> Tensor: 'Write the result of `sgn` to this tensor, and return it.'
def sigmoid(input: Tensor, *, out: Any = None) -> Tensor: 'Return `1 / (1 + exp(-input))`.'
def sign(input: Tensor, *, out: Any = None) -> Tensor: 'Return 1 for positive elements, -1 for negative ones, and otherwise 0.'
def sign_(input: Tensor) -> Tensor: 'Write the result of `sign` to this tensor, and return it.'
def signbit(input: Tensor, *, out: Any = None) -> Tensor: "Return whether each element's sign bit is set, as that of -0.0 is."
def sin(input: Tensor, *, out: Any = None) -> Tensor: 'Return the sine of each element.'
def sinc(input: Tensor, *, out: Any = None) -> Tensor: 'Return `sin(pi * input) / (pi * input)`, and 1 at zero.'
def sinh(input: Tensor, *, out: Any = None) -> Tensor: 'Return the hyperbolic sine of each element.'
def slice_copy(input: Tensor, dim: _int = 0, start: _int | None = None, end: _int | None = None, step: _int = 1, *, out: Any = None) -> Tensor: 'Return what `slice` would, in memory of its own.'
def slice_scatter(input: Tensor, src: Tensor, dim: _int = 0, start: _int | None = None, end: _int | None = None, step: _int = 1, *, out: Any = None) -> Tensor: 'Return a copy in which `src` replaces what `slice` would show.'
def slogdet(input: Tensor, *, out: Any = None) -> Any: 'Return the sign of each determinant, and the logarithm of its absolute value.'
def softmax(input: Tensor, dim: _int = ..., dtype: DType | None = None, *, out: Any = None) -> Tensor: 'Return `exp(input)`, scaled to sum to 1 over `dim`. The input is first cast to `dtype`.'
@overload
def sort(input: Tensor, dim: _int = -1, descending: _bool = False, *, out: Any = None) -> Any: 'Return the elements in order along `dim`, and where each came from.'
@overload
def sort(input: Tensor, *, stable: _bool | None, dim: _int = -1, descending: _bool = False, out: Any = None) -> Any: 'With `stable`, equal elements keep their order.'
@overload
def split_copy(input: Tensor, split_size: _int, dim: _int = 0, *, out: Any = None) -> tuple[Tensor, ...]: 'Return what `split` would, in memory of its own.'
@overload
def split_copy(input: Tensor, split_size: Sequence[_int], dim: _int = 0, *, out: Any = None) -> tuple[Tensor, ...]: 'Return what `split` would, in memory of its own.'
def split_with_sizes(input: Tensor, split_sizes: Sequence[_int], dim: _int = 0) -> tuple[Tensor, ...]: 'Return consecutive views of `dim`, of the given sizes.'
def split_with_sizes_copy(input: Tensor, split_sizes: Sequence[_int], dim: _int = 0, *, out: Any = None) -> tuple[Tensor, ...]: 'Return what `split_with_sizes` would, in memory of its own.'
def sqrt(input: Tensor, *, out: Any = None) -> Tensor: 'Return the square root of each element.'
def square(input: Tensor, *, out: Any = None) -> Tensor: 'Return `input * input`.'
@overload
def squeeze(input: Tensor) -> Tensor: 'Return a view without the dimensions of size 1.'
@overload
def squeeze(input: Tensor, dim: _int = ...) -> Tensor: 'Return a view without `dim`, if its size is 1.'
@overload
def squeeze(input: Tensor, dim: Sequence[_int] = ...) -> Tensor: 'Return a view without those of the dimensions `dim` whose size is 1.'
@overload
def squeeze_copy(input: Tensor, *, out: Any = None) -> Tensor: 'Return what `squeeze` would, in memory of its own.'
@overload
def squeeze_copy(input: Tensor, dim: _int = ..., *, out: Any = None) -> Tensor: 'Return what `squeeze` would, in memory of its own.'
@overload
def squeeze_copy(input: Tensor, dim: Sequence[_int] = ..., *, out: Any = None) -> Tensor: 'Return what `squeeze` would, in memory of its own.'
def stack(tensors: Sequence[Tensor], dim: _int = 0, *, out: Any = None) -> Tensor: 'Join tensors of one shape along a new dimension.'
@overload
def std(input: Tensor, dim: _int | Sequence[_int] | None = None, *, correction: _complex | Tensor | None = None, keepdim: _bool = False, out: Any = None) -> Tensor: 'Return the square root of `var`.'
@overload
def std(input: Tensor, unbiased: _bool = True, *, out: Any = None) -> Tensor: '`unbiased` stands for a correction of 1, or else 0.'
@overload
def std(input: Tensor, dim: _int | Sequence[_int] | None = ..., unbiased: _bool = True, keepdim: _bool = False, *, out: Any = None) -> Tensor: '`unbiased` stands for a correction of 1, or else 0.'
@overload
def std_mean(input: Tensor, dim: _int | Sequence[_int] | None = None, *, correction: _complex | Tensor | None = None, keepdim: _bool = False, out: Any = None) -> tuple[Tensor, Tensor]: 'Return `std` and `mean` over `dim`.'
@overload
def std_mean(input: Tensor, unbiased: _bool = True, *, out: Any = None) -> tuple[Tensor, Tensor]: '`unbiased` stands for a correction of 1, or else 0.'
@overload
def std_mean(input: Tensor, dim: _int | Sequence[_int] | None = ..., unbiased: _bool = True, keepdim: _bool = False, *, out: Any = None) -> tuple[Tensor, Tensor]: '`unbiased` stands for a correction of 1, or else 0.'
def stft(input: Tensor, n_fft: _int, hop_length: _int | None = None, win_length: _int | None = None, window: Tensor | None = None, center: _bool = True, pad_mode: str = 'reflect', normalized: _bool = False, onesided: _bool | None = None, return_complex: _bool | None = None, align_to_window: _bool | None = None, *, out: Any = None) -> Tensor: 'Return the spectra of overlapping windowed frames, as `(batch, frequency, frame)`.'
def sub(input: Tensor | _complex, other: Tensor | _complex, *, alpha: _complex | Tensor = 1, out: Any = None) -> Tensor: 'Return `input - alpha * other`.'
def sub_(input: Tensor | _complex, other: Tensor | _complex, *, alpha: _complex | Tensor = 1) -> Tensor: 'Write the result of `sub` to this tensor, and return it.'
def subtract(input: Tensor | _complex, other: Tensor | _complex, *, alpha: _complex | Tensor = 1, out: Any = None) -> Tensor: 'Return `input - alpha * other`.'
def subtract_(input: Tensor | _complex, other: Tensor | _complex, *, alpha: _complex | Tensor = 1) -> Tensor: 'Write the result of `sub` to this tensor, and return it.'
@overload
def sum(input: Tensor, *, dtype: DType | None = None, out: Any = None) -> Tensor: 'Return the sum of all elements.'
@overload
def sum(input: Tensor, dim: _int | Sequence[_int] | None = ..., keepdim: _bool = False, *, dtype: DType | None = None, out: Any = None) -> Tensor: 'Return the sum over `dim`. Integers are summed as int64.'
def svd(input: Tensor, some: _bool = True, compute_uv: _bool = True, *, out: Any = None) -> Any: 'Return `U`, `S` and `V` with `input = U @ diag(S) @ V.mH`; unless `compute_uv`, zeros.'
def swapaxes(input: Tensor, axis0: _int, axis1: _int) -> Tensor: 'Return a view with two dimensions swapped.'
def swapdims(input: Tensor, dim0: _int, dim1: _int) -> Tensor: 'Return a view with two dimensions swapped.'
def t(input: Tensor) -> Tensor: 'Return the transpose of a matrix. A vector or a scalar is its own.'
def t_copy(input: Tensor, *, out: Any = None) -> Tensor: 'Return what `t` would, in memory of its own.'
def take(input: Tensor, index: Tensor, *, out: Any = None) -> Tensor: 'Return the elements at `index` of the flattened input, in the shape of `index`.'
def take_along_dim(input: Tensor, indices: Tensor, dim: _int | None = None, *, out: Any = None) -> Tensor: 'Like `gather`, but the other dimensions broadcast. Without `dim`, both are flattened.'
def tan(input: Tensor, *, out: Any = None) -> Tensor: 'Return the tangent of each element.'
def tanh(input: Tensor, *, out: Any = None) -> Tensor: 'Return the hyperbolic tangent of each element.'
@overload
def tensor_split(input: Tensor, sections: _int, dim: _int = 0) -> tuple[Tensor, ...]: 'Return exactly `sections` views, whose sizes differ by at most one.'
@overload
def tensor_split(input: Tensor, indices: Sequence[_int], dim: _int = 0) -> tuple[Tensor, ...]: 'Return the views before, between and after `indices`.'
@overload
def tensor_split(input: Tensor, tensor_indices_or_sections: Tensor, dim: _int = 0) -> tuple[Tensor, ...]: 'Split at the indices in a vector, or into as many sections as a 0-dim tensor says.'
def threshold(input: Tensor, threshold: _complex | Tensor, value: _complex | Tensor, *, out: Any = None) -> Tensor: 'Return each element, or `value` if it is not above `threshold`.'
def threshold_(input: Tensor, threshold: _complex | Tensor, value: _complex | Tensor) -> Tensor: 'Write the result of `threshold` to this tensor, and return it.'
def tile(input: Tensor, dims: Sequence[_int], *, out: Any = None) -> Tensor: 'Like `repeat`, but leading dimensions that `dims` leaves out are kept as they are.'
def topk(input: Tensor, k: _int, dim: _int = -1, largest: _bool = True, sorted: _bool = True, *, out: Any = None) -> Any: 'Return the `k` largest or smallest elements along `dim`, in order, and their positions.'
def trace(input: Tensor, *, out: Any = None) -> Tensor: "Return the sum of a matrix's diagonal."
def transpose(input: Tensor, dim0: _int, dim1: _int) -> Tensor: 'Return a view with two dimensions swapped.'
def transpose_copy(input: Tensor, dim0: _int, dim1: _int, *, out: Any = None) -> Tensor: 'Return what `transpose` would, in memory of its own.'
@overload
def trapezoid(y: Tensor, x: Tensor, *, dim: _int = -1, out: Any = None) -> Tensor: 'Return the integral of `y` along `dim`, sampled at `x` or every `dx`, by trapezoids.'
@overload
def trapezoid(y: Tensor, *, dx: _complex | Tensor = 1, dim: _int = -1, out: Any = None) -> Tensor: 'Return the integral of `y` along `dim`, sampled at `x` or every `dx`, by trapezoids.'
@overload
def trapz(y: Tensor, x: Tensor, *, dim: _int = -1, out: Any = None) -> Tensor: 'Return the integral of `y` along `dim`, sampled at `x` or every `dx`, by trapezoids.'
@overload
def trapz(y: Tensor, *, dx: _complex | Tensor = 1, dim: _int = -1, out: Any = None) -> Tensor: 'Return the integral of `y` along `dim`, sampled at `x` or every `dx`, by trapezoids.'
def triangular_solve(input: Tensor, A: Tensor, upper: _bool = True, transpose: _bool = False, unitriangular: _bool = False, *, out: Any = None) -> Any: 'Solve `A @ X = input` with one triangle of `A`. Return `X` and a copy of `A`.'
def tril(input: Tensor, diagonal: _int = 0, *, out: Any = None) -> Tensor: 'Return each matrix with only what is on and below a diagonal kept.'
def tril_(input: Tensor, diagonal: _int = 0) -> Tensor: 'Write the result of `tril` to this tensor, and return it.'
def tril_indices(row: _int, col: _int, offset: _int = 0, *, dtype: DType | None = ..., layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: "Return the rows and columns of what is on and below a matrix's diagonal."
def triplet_margin_loss(anchor: Tensor, positive: Tensor, negative: Tensor, margin: _float = ..., p: _float = ..., eps: _float = ..., swap: _bool = False, reduction: _int = 1, *, out: Any = None) -> Tensor: 'Return `max(0, margin + d(anchor, positive) - d(anchor, negative))`, reduced.'
def triu(input: Tensor, diagonal: _int = 0, *, out: Any = None) -> Tensor: 'Return each matrix with only what is on and above a diagonal kept.'
def triu_(input: Tensor, diagonal: _int = 0) -> Tensor: 'Write the result of `triu` to this tensor, and return it.'
def triu_indices(row: _int, col: _int, offset: _int = 0, *, dtype: DType | None = ..., layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: "Return the rows and columns of what is on and above a matrix's diagonal."
@overload
def true_divide(input: Tensor | _complex, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input / other`.'
@overload
def true_divide(input: Tensor | _complex, other: Tensor | _complex, *, rounding_mode: str | None, out: Any = None) -> Tensor: 'Return `input / other`, rounded as `rounding_mode` says: "trunc", "floor" or None.'
@overload
def true_divide_(input: Tensor | _complex, other: Tensor | _complex) -> Tensor: 'Write the result of `div` to this tensor, and return it.'
@overload
def true_divide_(input: Tensor | _complex, other: Tensor | _complex, *, rounding_mode: str | None) -> Tensor: 'Write the result of `div` to this tensor, and return it.'
def trunc(input: Tensor, *, out: Any = None) -> Tensor: 'Return each element rounded towards zero.'
def unbind(input: Tensor, dim: _int = 0) -> tuple[Tensor, ...]: 'Return the view at each position of `dim`.'
def unbind_copy(input: Tensor, dim: _int = 0, *, out: Any = None) -> tuple[Tensor, ...]: 'Return what `unbind` would, in memory of its own.'
def unflatten(input: Tensor, dim: _int = ..., sizes: Sequence[_int] = ...) -> Tensor: 'Return a view with one dimension split into several.'
def unfold_copy(input: Tensor, dimension: _int, size: _int, step: _int, *, out: Any = None) -> Tensor: 'Return what `unfold` would, in memory of its own.'
def unsafe_chunk(input: Tensor, chunks: _int, dim: _int = 0, *, out: Any = None) -> tuple[Tensor, ...]: 'Return at most `chunks` views of one size, except that the last may be shorter.'
def unsafe_split(input: Tensor, split_size: _int, dim: _int = 0, *, out: Any = None) -> tuple[Tensor, ...]: 'Return consecutive views of `split_size` positions of `dim`; the last may be shorter.'
def unsafe_split_with_sizes(input: Tensor, split_sizes: Sequence[_int], dim: _int = 0, *, out: Any = None) -> tuple[Tensor, ...]: 'Return consecutive views of `dim`, of the given sizes.'
def unsqueeze(input: Tensor, dim: _int = ...) -> Tensor: 'Return a view with a dimension of size 1 inserted at `dim`.'
def unsqueeze_copy(input: Tensor, dim: _int = ..., *, out: Any = None) -> Tensor: 'Return what `unsqueeze` would, in memory of its own.'
def vander(x: Tensor, N: _int | None = None, increasing: _bool = False, *, out: Any = None) -> Tensor: 'Return a row for each element with its first `N` powers, by default the highest first.'
@overload
def var(input: Tensor, dim: _int | Sequence[_int] | None = None, *, correction: _complex | Tensor | None = None, keepdim: _bool = False, out: Any = None) -> Tensor: 'Return the variance over `dim`, dividing by the count less `correction`, by default 1.'
@overload
def var(input: Tensor, unbiased: _bool = True, *, out: Any = None) -> Tensor: '`unbiased` stands for a correction of 1, or else 0.'
@overload
def var(input: Tensor, dim: _int | Sequence[_int] | None = ..., unbiased: _bool = True, keepdim: _bool = False, *, out: Any = None) -> Tensor: '`unbiased` stands for a correction of 1, or else 0.'
@overload
def var_mean(input: Tensor, dim: _int | Sequence[_int] | None = None, *, correction: _complex | Tensor | None = None, keepdim: _bool = False, out: Any = None) -> tuple[Tensor, Tensor]: 'Return `var` and `mean` over `dim`.'
@overload
def var_mean(input: Tensor, unbiased: _bool = True, *, out: Any = None) -> tuple[Tensor, Tensor]: '`unbiased` stands for a correction of 1, or else 0.'
@overload
def var_mean(input: Tensor, dim: _int | Sequence[_int] | None = ..., unbiased: _bool = True, keepdim: _bool = False, *, out: Any = None) -> tuple[Tensor, Tensor]: '`unbiased` stands for a correction of 1, or else 0.'
def vdot(input: Tensor, other: Tensor, *, out: Any = None) -> Tensor: "Return the dot product of the first vector's conjugate and the second vector."
def view_as_complex(input: Tensor) -> Tensor: 'Return a complex view of a real tensor whose last dimension holds the two parts.'
def view_as_complex_copy(input: Tensor, *, out: Any = None) -> Tensor: 'Return what `view_as_complex` would, in memory of its own.'
def view_as_real(input: Tensor) -> Tensor: 'Return a real view with a last dimension for the real and imaginary parts.'
def view_as_real_copy(input: Tensor, *, out: Any = None) -> Tensor: 'Return what `view_as_real` would, in memory of its own.'
@overload
def view_copy(input: Tensor, size: Sequence[_int], *, out: Any = None) -> Tensor: 'Return what `view` would, in memory of its own.'
@overload
def view_copy(input: Tensor, dtype: DType, *, out: Any = None) -> Tensor: 'Return what `view` would, in memory of its own.'
@overload
def vsplit(input: Tensor, sections: _int) -> tuple[Tensor, ...]: 'Split dimension 0 into equal sections, or at the given indices.'
@overload
def vsplit(input: Tensor, indices: Sequence[_int]) -> tuple[Tensor, ...]: 'Split dimension 0 into equal sections, or at the given indices.'
def vstack(tensors: Sequence[Tensor], *, out: Any = None) -> Tensor: 'Join tensors along their first dimension. A vector counts as a row.'
@overload
def where(condition: Tensor, input: Tensor | _complex, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input` where `condition` is true, and `other` elsewhere.'
@overload
def where(condition: Tensor, *, out: Any = None) -> tuple[Tensor, ...]: 'With a condition alone, return the positions where it holds: a tensor for each dimension.'
def xlogy(input: Tensor | _complex, other: Tensor | _complex, *, out: Any = None) -> Tensor: 'Return `input * log(other)`, or 0 where `input` is 0.'
def zero_(input: Tensor) -> Tensor: 'Set every element to zero.'
def zeros(*spread: _int | Sequence[_int], size: Sequence[_int] = ..., dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return a tensor of zeros.'
def zeros_like(input: Tensor, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, memory_format: MemoryFormat | None = None, requires_grad: _bool = False, out: Any = None) -> Tensor: 'Return zeros with the shape, dtype and layout of `input`.'
bool: DType
uint8: DType
uint16: DType
uint32: DType
uint64: DType
int8: DType
int16: DType
int32: DType
int64: DType
float16: DType
bfloat16: DType
float32: DType
float64: DType
complex32: DType
complex64: DType
complex128: DType
float8_e4m3fn: DType
float8_e4m3fnuz: DType
float8_e5m2: DType
float8_e5m2fnuz: DType
float8_e8m0fnu: DType
float4_e2m1fn_x2: DType
half: DType
float: DType
double: DType
short: DType
int: DType
long: DType
chalf: DType
cfloat: DType
cdouble: DType
BFloat16Storage: Any
BFloat16Tensor: Any
BoolStorage: Any
BoolTensor: Any
ByteStorage: Any
ByteTensor: Any
CharStorage: Any
CharTensor: Any
ComplexDoubleStorage: Any
ComplexDoubleTensor: Any
ComplexFloatStorage: Any
ComplexFloatTensor: Any
DoubleStorage: Any
DoubleTensor: Any
FloatStorage: Any
FloatTensor: Any
HalfStorage: Any
HalfTensor: Any
IntStorage: Any
IntTensor: Any
LongStorage: Any
LongTensor: Any
ShortStorage: Any
ShortTensor: Any
Storage: Any
from rushlight._api.settings import SymBool as SymBool
from rushlight._api.settings import SymFloat as SymFloat
from rushlight._api.settings import SymInt as SymInt
TypedStorage: Any
UntypedStorage: Any
__version__: Any
from rushlight._api.library_names import _assert as _assert
from rushlight._api.library_names import _assert_async as _assert_async
_check: Any
_check_index: Any
from rushlight._api.checks import _check_is_size as _check_is_size
_check_tensor_all: Any
from rushlight._api.checks import _check_tensor_all_with as _check_tensor_all_with
_check_type: Any
_check_value: Any
from rushlight._api.checks import _check_with as _check_with
from rushlight._api.sparse_compressed import _convert_indices_from_coo_to_csr as _convert_indices_from_coo_to_csr
from rushlight._api.sparse_compressed import _convert_indices_from_csr_to_coo as _convert_indices_from_csr_to_coo
from rushlight._api.library_names import _shape_as_tensor as _shape_as_tensor
def abs_(input: Tensor) -> Tensor: 'Write the result of `abs` to this tensor, and return it.'
def acos_(input: Tensor) -> Tensor: 'Write the result of `acos` to this tensor, and return it.'
def acosh_(input: Tensor) -> Tensor: 'Write the result of `acosh` to this tensor, and return it.'
def addmv_(input: Tensor, mat: Tensor, vec: Tensor, *, beta: _complex | Tensor = 1, alpha: _complex | Tensor = 1) -> Tensor: 'Write the result of `addmv` to this tensor, and return it.'
def arccos_(input: Tensor) -> Tensor: 'Write the result of `acos` to this tensor, and return it.'
def arccosh_(input: Tensor) -> Tensor: 'Write the result of `acosh` to this tensor, and return it.'
def arcsin_(input: Tensor) -> Tensor: 'Write the result of `asin` to this tensor, and return it.'
def arcsinh_(input: Tensor) -> Tensor: 'Write the result of `asinh` to this tensor, and return it.'
def arctan_(input: Tensor) -> Tensor: 'Write the result of `atan` to this tensor, and return it.'
def arctanh_(input: Tensor) -> Tensor: 'Write the result of `atanh` to this tensor, and return it.'
from rushlight._api.settings import are_deterministic_algorithms_enabled as are_deterministic_algorithms_enabled
from rushlight._api.construction import as_tensor as as_tensor
from rushlight._api.construction import asarray as asarray
def asin_(input: Tensor) -> Tensor: 'Write the result of `asin` to this tensor, and return it.'
def asinh_(input: Tensor) -> Tensor: 'Write the result of `asinh` to this tensor, and return it.'
def atan_(input: Tensor) -> Tensor: 'Write the result of `atan` to this tensor, and return it.'
def atanh_(input: Tensor) -> Tensor: 'Write the result of `atanh` to this tensor, and return it.'
@overload
def atleast_1d(input: Tensor, *, out: Any = None) -> Tensor: 'Return views that have at least 1 dimensions.'
@overload
def atleast_1d(tensors: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return views that have at least 1 dimensions.'
@overload
def atleast_2d(input: Tensor, *, out: Any = None) -> Tensor: 'Return views that have at least 2 dimensions.'
@overload
def atleast_2d(tensors: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return views that have at least 2 dimensions.'
@overload
def atleast_3d(input: Tensor, *, out: Any = None) -> Tensor: 'Return views that have at least 3 dimensions.'
@overload
def atleast_3d(tensors: Sequence[Tensor], *, out: Any = None) -> tuple[Tensor, ...]: 'Return views that have at least 3 dimensions.'
from rushlight._api.autocast import autocast as autocast
from rushlight._api.autocast import autocast_decrement_nesting as autocast_decrement_nesting
from rushlight._api.autocast import autocast_increment_nesting as autocast_increment_nesting
from rushlight._api.signatures import block_diag as block_diag
from rushlight._api.signatures import broadcast_shapes as broadcast_shapes
from rushlight._api.signatures import broadcast_tensors as broadcast_tensors
from rushlight._api.signatures import cartesian_prod as cartesian_prod
from rushlight._api.linalg import cdist as cdist
def ceil_(input: Tensor) -> Tensor: 'Write the result of `ceil` to this tensor, and return it.'
from rushlight._api.products import chain_matmul as chain_matmul
@overload
def clamp_(input: Tensor, min: _complex | Tensor | None = None, max: _complex | Tensor | None = None) -> Tensor: 'Write the result of `clamp` to this tensor, and return it.'
@overload
def clamp_(input: Tensor, min: Tensor | None = None, max: Tensor | None = None) -> Tensor: 'Write the result of `clamp` to this tensor, and return it.'
@overload
def clamp_max_(input: Tensor, max: _complex | Tensor) -> Tensor: 'Write the result of `clamp_max` to this tensor, and return it.'
@overload
def clamp_max_(input: Tensor, max: Tensor) -> Tensor: 'Write the result of `clamp_max` to this tensor, and return it.'
@overload
def clamp_min_(input: Tensor, min: _complex | Tensor) -> Tensor: 'Write the result of `clamp_min` to this tensor, and return it.'
@overload
def clamp_min_(input: Tensor, min: Tensor) -> Tensor: 'Write the result of `clamp_min` to this tensor, and return it.'
from rushlight._api.autocast import clear_autocast_cache as clear_autocast_cache
@overload
def clip_(input: Tensor, min: _complex | Tensor | None = None, max: _complex | Tensor | None = None) -> Tensor: 'Write the result of `clamp` to this tensor, and return it.'
@overload
def clip_(input: Tensor, min: Tensor | None = None, max: Tensor | None = None) -> Tensor: 'Write the result of `clamp` to this tensor, and return it.'
def conj_physical_(input: Tensor) -> Tensor: 'Replace each element by its complex conjugate.'
def cos_(input: Tensor) -> Tensor: 'Write the result of `cos` to this tensor, and return it.'
def cosh_(input: Tensor) -> Tensor: 'Write the result of `cosh` to this tensor, and return it.'
def deg2rad_(input: Tensor) -> Tensor: 'Write the result of `deg2rad` to this tensor, and return it.'
detach_: Any
dsmm: Any
from rushlight._api.products import einsum as einsum
from rushlight._api.modes import enable_grad as enable_grad
def erf_(input: Tensor) -> Tensor: 'Write the result of `erf` to this tensor, and return it.'
def erfc_(input: Tensor) -> Tensor: 'Write the result of `erfc` to this tensor, and return it.'
def exp2_(input: Tensor) -> Tensor: 'Write the result of `exp2` to this tensor, and return it.'
def exp_(input: Tensor) -> Tensor: 'Write the result of `exp` to this tensor, and return it.'
def expm1_(input: Tensor) -> Tensor: 'Write the result of `expm1` to this tensor, and return it.'
finfo: Any
def fix_(input: Tensor) -> Tensor: 'Write the result of `trunc` to this tensor, and return it.'
def floor_(input: Tensor) -> Tensor: 'Write the result of `floor` to this tensor, and return it.'
def frac_(input: Tensor) -> Tensor: 'Write the result of `frac` to this tensor, and return it.'
from rushlight._api.values import from_dlpack as from_dlpack
from rushlight._api.storages import from_file as from_file
from rushlight._api.values import from_numpy as from_numpy
from rushlight._api.construction import frombuffer as frombuffer
def gcd_(input: Tensor, other: Tensor) -> Tensor: 'Write the result of `gcd` to this tensor, and return it.'
get_autocast_cpu_dtype: Any
from rushlight._api.autocast import get_autocast_dtype as get_autocast_dtype
get_autocast_gpu_dtype: Any
from rushlight._api.settings import get_default_device as get_default_device
from rushlight._api.modes import get_default_dtype as get_default_dtype
from rushlight._api.settings import get_deterministic_debug_mode as get_deterministic_debug_mode
get_device: Any
from rushlight._api.checks import get_device_module as get_device_module
from rushlight._api.settings import get_float32_matmul_precision as get_float32_matmul_precision
from rushlight._api.library_names import get_num_interop_threads as get_num_interop_threads
from rushlight._api.threads import get_num_threads as get_num_threads
from rushlight._api.settings import get_rng_state as get_rng_state
has_lapack: Any
has_mkl: Any
has_openmp: Any
has_spectral: Any
def i0_(input: Tensor) -> Tensor: 'Write the result of `i0` to this tensor, and return it.'
iinfo: Any
from rushlight._api.modes import inference_mode as inference_mode
from rushlight._api.settings import initial_seed as initial_seed
from rushlight._api.anomaly import is_anomaly_check_nan_enabled as is_anomaly_check_nan_enabled
from rushlight._api.anomaly import is_anomaly_enabled as is_anomaly_enabled
from rushlight._api.autocast import is_autocast_cache_enabled as is_autocast_cache_enabled
is_autocast_cpu_enabled: Any
from rushlight._api.autocast import is_autocast_enabled as is_autocast_enabled
is_complex: Any
is_conj: Any
from rushlight._api.settings import is_deterministic_algorithms_warn_only_enabled as is_deterministic_algorithms_warn_only_enabled
is_distributed: Any
is_floating_point: Any
from rushlight._api.modes import is_grad_enabled as is_grad_enabled
from rushlight._api.history import is_inference as is_inference
from rushlight._api.modes import is_inference_mode_enabled as is_inference_mode_enabled
is_neg: Any
is_nonzero: Any
is_same_size: Any
is_signed: Any
from rushlight._api.storages import is_storage as is_storage
from rushlight._api.inspection import is_tensor as is_tensor
from rushlight._api.library_names import is_warn_always_enabled as is_warn_always_enabled
def lcm_(input: Tensor, other: Tensor) -> Tensor: 'Write the result of `lcm` to this tensor, and return it.'
def ldexp_(input: Tensor, other: Tensor) -> Tensor: 'Write the result of `ldexp` to this tensor, and return it.'
legacy_contiguous_format: Any
from rushlight._api.linalg import lobpcg as lobpcg
def log10_(input: Tensor) -> Tensor: 'Write the result of `log10` to this tensor, and return it.'
def log1p_(input: Tensor) -> Tensor: 'Write the result of `log1p` to this tensor, and return it.'
def log2_(input: Tensor) -> Tensor: 'Write the result of `log2` to this tensor, and return it.'
def log_(input: Tensor) -> Tensor: 'Write the result of `log` to this tensor, and return it.'
def logit_(input: Tensor, eps: _float | None = None) -> Tensor: 'Write the result of `logit` to this tensor, and return it.'
from rushlight._api.linalg import lu as lu
from rushlight._api.modes import manual_seed as manual_seed
from rushlight._api.signatures import meshgrid as meshgrid
def nan_to_num_(input: Tensor, nan: _float | None = None, posinf: _float | None = None, neginf: _float | None = None) -> Tensor: 'Write the result of `nan_to_num` to this tensor, and return it.'
def neg_(input: Tensor) -> Tensor: 'Write the result of `neg` to this tensor, and return it.'
def negative_(input: Tensor) -> Tensor: 'Write the result of `neg` to this tensor, and return it.'
from rushlight._api.modes import no_grad as no_grad
from rushlight._api.signatures import nonzero as nonzero
from rushlight._api.reductions import norm as norm
def numel(input: Tensor) -> _int: 'Return the number of elements.'
from rushlight._api.linalg import pca_lowrank as pca_lowrank
def rad2deg_(input: Tensor) -> Tensor: 'Write the result of `rad2deg` to this tensor, and return it.'
def reciprocal_(input: Tensor) -> Tensor: 'Write the result of `reciprocal` to this tensor, and return it.'
from rushlight._api.inspection import result_type as result_type
@overload
def round_(input: Tensor) -> Tensor: 'Write the result of `round` to this tensor, and return it.'
@overload
def round_(input: Tensor, *, decimals: _int) -> Tensor: 'Write the result of `round` to this tensor, and return it.'
def rsqrt_(input: Tensor) -> Tensor: 'Write the result of `rsqrt` to this tensor, and return it.'
from rushlight._api.settings import seed as seed
from rushlight._api.anomaly import set_anomaly_enabled as set_anomaly_enabled
from rushlight._api.autocast import set_autocast_cache_enabled as set_autocast_cache_enabled
set_autocast_cpu_dtype: Any
set_autocast_cpu_enabled: Any
from rushlight._api.autocast import set_autocast_dtype as set_autocast_dtype
from rushlight._api.autocast import set_autocast_enabled as set_autocast_enabled
set_autocast_gpu_dtype: Any
from rushlight._api.settings import set_default_device as set_default_device
from rushlight._api.modes import set_default_dtype as set_default_dtype
from rushlight._api.legacy_types import set_default_tensor_type as set_default_tensor_type
from rushlight._api.settings import set_deterministic_debug_mode as set_deterministic_debug_mode
from rushlight._api.settings import set_float32_matmul_precision as set_float32_matmul_precision
from rushlight._api.settings import set_flush_denormal as set_flush_denormal
from rushlight._api.modes import set_grad_enabled as set_grad_enabled
from rushlight._api.library_names import set_num_interop_threads as set_num_interop_threads
from rushlight._api.threads import set_num_threads as set_num_threads
from rushlight._api.printing import set_printoptions as set_printoptions
from rushlight._api.settings import set_rng_state as set_rng_state
from rushlight._api.library_names import set_warn_always as set_warn_always
def sigmoid_(input: Tensor) -> Tensor: 'Write the result of `sigmoid` to this tensor, and return it.'
def sin_(input: Tensor) -> Tensor: 'Write the result of `sin` to this tensor, and return it.'
def sinc_(input: Tensor) -> Tensor: 'Write the result of `sinc` to this tensor, and return it.'
def sinh_(input: Tensor) -> Tensor: 'Write the result of `sinh` to this tensor, and return it.'
sparse_bsc: Any
sparse_bsr: Any
from rushlight._api.sparse_compressed import sparse_compressed_tensor as sparse_compressed_tensor
from rushlight._api.sparse import sparse_coo_tensor as sparse_coo_tensor
sparse_csc: Any
from rushlight._api.sparse_compressed import sparse_csc_tensor as sparse_csc_tensor
sparse_csr: Any
from rushlight._api.sparse_compressed import sparse_csr_tensor as sparse_csr_tensor
from rushlight._api.signatures import split as split
spmm: Any
def sqrt_(input: Tensor) -> Tensor: 'Write the result of `sqrt` to this tensor, and return it.'
def square_(input: Tensor) -> Tensor: 'Write the result of `square` to this tensor, and return it.'
from rushlight._api.linalg import svd_lowrank as svd_lowrank
from rushlight._api.checks import sym_constrain_range as sym_constrain_range
from rushlight._api.checks import sym_constrain_range_for_size as sym_constrain_range_for_size
from rushlight._api.library_names import sym_sum as sym_sum
def tan_(input: Tensor) -> Tensor: 'Write the result of `tan` to this tensor, and return it.'
def tanh_(input: Tensor) -> Tensor: 'Write the result of `tanh` to this tensor, and return it.'
from rushlight._api.construction import tensor as tensor
from rushlight._api.products import tensordot as tensordot
from rushlight._api.values import to_dlpack as to_dlpack
def trunc_(input: Tensor) -> Tensor: 'Write the result of `trunc` to this tensor, and return it.'
from rushlight._api.legacy_types import typename as typename
from rushlight._api.reductions import unique as unique
from rushlight._api.reductions import unique_consecutive as unique_consecutive
from rushlight._api.signatures import unravel_index as unravel_index
from rushlight._api.settings import use_deterministic_algorithms as use_deterministic_algorithms
from rushlight._api.transforms import vmap as vmap
def xlogy_(input: Tensor | _complex, other: Tensor | _complex) -> Tensor: 'Write the result of `xlogy` to this tensor, and return it.'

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

class Methods:
    def abs(self) -> Tensor: 'Return the magnitude of each element.'
    def abs_(self) -> Tensor: 'Write the result of `abs` to this tensor, and return it.'
    def absolute(self) -> Tensor: 'Return the magnitude of each element.'
    def absolute_(self) -> Tensor: 'Write the result of `abs` to this tensor, and return it.'
    def acos(self) -> Tensor: 'Return the inverse cosine of each element.'
    def acos_(self) -> Tensor: 'Write the result of `acos` to this tensor, and return it.'
    def acosh(self) -> Tensor: 'Return the inverse hyperbolic cosine of each element.'
    def acosh_(self) -> Tensor: 'Write the result of `acosh` to this tensor, and return it.'
    def add(self, other: Tensor | _complex, *, alpha: _complex | Tensor = 1) -> Tensor: 'Return `input + alpha * other`.'
    def add_(self, other: Tensor | _complex, *, alpha: _complex | Tensor = 1) -> Tensor: 'Write the result of `add` to this tensor, and return it.'
    def addbmm(self, batch1: Tensor, batch2: Tensor, *, beta: _complex | Tensor = 1, alpha: _complex | Tensor = 1) -> Tensor: 'Return `beta * input + alpha * bmm(batch1, batch2).sum(0)`.'
    def addbmm_(self, batch1: Tensor, batch2: Tensor, *, beta: _complex | Tensor = 1, alpha: _complex | Tensor = 1) -> Tensor: 'Write the result of `addbmm` to this tensor, and return it.'
    def addcdiv(self, tensor1: Tensor, tensor2: Tensor, *, value: _complex | Tensor = 1) -> Tensor: 'Return `input + value * tensor1 / tensor2`.'
    def addcdiv_(self, tensor1: Tensor, tensor2: Tensor, *, value: _complex | Tensor = 1) -> Tensor: 'Write the result of `addcdiv` to this tensor, and return it.'
    def addcmul(self, tensor1: Tensor, tensor2: Tensor, *, value: _complex | Tensor = 1) -> Tensor: 'Return `input + value * tensor1 * tensor2`.'
    def addcmul_(self, tensor1: Tensor, tensor2: Tensor, *, value: _complex | Tensor = 1) -> Tensor: 'Write the result of `addcmul` to this tensor, and return it.'
    def addmm(self, mat1: Tensor, mat2: Tensor, *, beta: _complex | Tensor = 1, alpha: _complex | Tensor = 1) -> Tensor: 'Return `beta * input + alpha * (mat1 @ mat2)`.'
    def addmm_(self, mat1: Tensor, mat2: Tensor, *, beta: _complex | Tensor = 1, alpha: _complex | Tensor = 1) -> Tensor: 'Write the result of `addmm` to this tensor, and return it.'
    def addmv(self, mat: Tensor, vec: Tensor, *, beta: _complex | Tensor = 1, alpha: _complex | Tensor = 1) -> Tensor: 'Return `beta * input + alpha * (mat @ vec)`.'
    def addmv_(self, mat: Tensor, vec: Tensor, *, beta: _complex | Tensor = 1, alpha: _complex | Tensor = 1) -> Tensor: 'Write the result of `addmv` to this tensor, and return it.'
    def addr(self, vec1: Tensor, vec2: Tensor, *, beta: _complex | Tensor = 1, alpha: _complex | Tensor = 1) -> Tensor: 'Return `beta * input + alpha * outer(vec1, vec2)`.'
    def addr_(self, vec1: Tensor, vec2: Tensor, *, beta: _complex | Tensor = 1, alpha: _complex | Tensor = 1) -> Tensor: 'Write the result of `addr` to this tensor, and return it.'
    def adjoint(self) -> Tensor: 'Return the conjugate transpose of each matrix, as a view.'
    @overload
    def all(self) -> Tensor: 'Return whether all of the elements over `dim`, or overall, are not zero.'
    @overload
    def all(self, dim: _int = ..., keepdim: _bool = False) -> Tensor: 'Return whether all of the elements over `dim`, or overall, are not zero.'
    @overload
    def all(self, dim: Sequence[_int] | None = None, keepdim: _bool = False) -> Tensor: 'Return whether all of the elements over `dim`, or overall, are not zero.'
    def allclose(self, other: Tensor, rtol: _float = ..., atol: _float = ..., equal_nan: _bool = False) -> _bool: 'Return whether `isclose` holds for every element.'
    def amax(self, dim: _int | Sequence[_int] = ..., keepdim: _bool = False) -> Tensor: 'Return the largest element over `dim`.'
    def amin(self, dim: _int | Sequence[_int] = ..., keepdim: _bool = False) -> Tensor: 'Return the smallest element over `dim`.'
    def aminmax(self, *, dim: _int | None = None, keepdim: _bool = False) -> Any: 'Return the smallest and the largest elements along `dim`, or of all.'
    def angle(self) -> Tensor: 'Return the argument of each element: for a real number, pi if it is negative or else 0.'
    @overload
    def any(self) -> Tensor: 'Return whether any of the elements over `dim`, or overall, are not zero.'
    @overload
    def any(self, dim: _int = ..., keepdim: _bool = False) -> Tensor: 'Return whether any of the elements over `dim`, or overall, are not zero.'
    @overload
    def any(self, dim: Sequence[_int] | None = None, keepdim: _bool = False) -> Tensor: 'Return whether any of the elements over `dim`, or overall, are not zero.'
    def arccos(self) -> Tensor: 'Return the inverse cosine of each element.'
    def arccos_(self) -> Tensor: 'Write the result of `acos` to this tensor, and return it.'
    def arccosh(self) -> Tensor: 'Return the inverse hyperbolic cosine of each element.'
    def arccosh_(self) -> Tensor: 'Write the result of `acosh` to this tensor, and return it.'
    def arcsin(self) -> Tensor: 'Return the inverse sine of each element.'
    def arcsin_(self) -> Tensor: 'Write the result of `asin` to this tensor, and return it.'
    def arcsinh(self) -> Tensor: 'Return the inverse hyperbolic sine of each element.'
    def arcsinh_(self) -> Tensor: 'Write the result of `asinh` to this tensor, and return it.'
    def arctan(self) -> Tensor: 'Return the inverse tangent of each element.'
    def arctan2(self, other: Tensor) -> Tensor: 'Return the angle of the point whose coordinates are `(other, input)`.'
    def arctan2_(self, other: Tensor) -> Tensor: 'Write the result of `atan2` to this tensor, and return it.'
    def arctan_(self) -> Tensor: 'Write the result of `atan` to this tensor, and return it.'
    def arctanh(self) -> Tensor: 'Return the inverse hyperbolic tangent of each element.'
    def arctanh_(self) -> Tensor: 'Write the result of `atanh` to this tensor, and return it.'
    def argmax(self, dim: _int | None = None, keepdim: _bool = False) -> Tensor: 'Return the first position of the largest element along `dim`, or of all.'
    def argmin(self, dim: _int | None = None, keepdim: _bool = False) -> Tensor: 'Return the first position of the smallest element along `dim`, or of all.'
    @overload
    def argsort(self, dim: _int = -1, descending: _bool = False) -> Tensor: 'Return the positions that would sort the elements along `dim`.'
    @overload
    def argsort(self, *, stable: _bool, dim: _int = -1, descending: _bool = False) -> Tensor: 'With `stable`, equal elements keep their order.'
    def argwhere(self) -> Tensor: 'Return a row with the coordinates of each element that is not zero.'
    def as_strided(self, size: Sequence[_int], stride: Sequence[_int], storage_offset: _int | None = None) -> Tensor: "Return any strided view of the input's storage."
    def as_strided_(self, size: Sequence[_int], stride: Sequence[_int], storage_offset: _int | None = None) -> Tensor: 'Make this tensor the view that `as_strided` returns.'
    def as_strided_scatter(self, src: Tensor, size: Sequence[_int], stride: Sequence[_int], storage_offset: _int | None = None) -> Tensor: 'Return a copy in which `src` replaces what `as_strided` would show.'
    def asin(self) -> Tensor: 'Return the inverse sine of each element.'
    def asin_(self) -> Tensor: 'Write the result of `asin` to this tensor, and return it.'
    def asinh(self) -> Tensor: 'Return the inverse hyperbolic sine of each element.'
    def asinh_(self) -> Tensor: 'Write the result of `asinh` to this tensor, and return it.'
    def atan(self) -> Tensor: 'Return the inverse tangent of each element.'
    def atan2(self, other: Tensor) -> Tensor: 'Return the angle of the point whose coordinates are `(other, input)`.'
    def atan2_(self, other: Tensor) -> Tensor: 'Write the result of `atan2` to this tensor, and return it.'
    def atan_(self) -> Tensor: 'Write the result of `atan` to this tensor, and return it.'
    def atanh(self) -> Tensor: 'Return the inverse hyperbolic tangent of each element.'
    def atanh_(self) -> Tensor: 'Write the result of `atanh` to this tensor, and return it.'
    def baddbmm(self, batch1: Tensor, batch2: Tensor, *, beta: _complex | Tensor = 1, alpha: _complex | Tensor = 1) -> Tensor: 'Return `beta * input + alpha * bmm(batch1, batch2)`.'
    def baddbmm_(self, batch1: Tensor, batch2: Tensor, *, beta: _complex | Tensor = 1, alpha: _complex | Tensor = 1) -> Tensor: 'Write the result of `baddbmm` to this tensor, and return it.'
    @overload
    def bernoulli(self, *, generator: Generator | None = None) -> Tensor: 'Return 1 with the probability that each element gives, and otherwise 0.'
    @overload
    def bernoulli(self, p: _float, *, generator: Generator | None = None) -> Tensor: 'Return a tensor like `input` of ones with probability `p`, and otherwise zeros.'
    @overload
    def bernoulli_(self, p: Tensor, *, generator: Generator | None = None) -> Tensor: 'Fill this tensor with ones where trials of probabilities `p` succeed, and otherwise zeros.'
    @overload
    def bernoulli_(self, p: _float = ..., *, generator: Generator | None = None) -> Tensor: 'Fill this tensor with ones with probability `p`, and otherwise zeros.'
    def bincount(self, weights: Tensor | None = None, minlength: _int = 0) -> Tensor: 'Return how often each of 0, 1, 2, ... occurs, or the sum of its `weights`.'
    def bitwise_and(self, other: Tensor | _complex) -> Tensor: 'Return `input & other` for each element.'
    def bitwise_and_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `bitwise_and` to this tensor, and return it.'
    def bitwise_left_shift(self, other: Tensor | _complex) -> Tensor: 'Return `input` shifted left by `other` bits, keeping its sign when shifting right.'
    def bitwise_left_shift_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `bitwise_left_shift` to this tensor, and return it.'
    def bitwise_not(self) -> Tensor: 'Return `~input` for each element.'
    def bitwise_not_(self) -> Tensor: 'Write the result of `bitwise_not` to this tensor, and return it.'
    def bitwise_or(self, other: Tensor | _complex) -> Tensor: 'Return `input | other` for each element.'
    def bitwise_or_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `bitwise_or` to this tensor, and return it.'
    def bitwise_right_shift(self, other: Tensor | _complex) -> Tensor: 'Return `input` shifted right by `other` bits, keeping its sign when shifting right.'
    def bitwise_right_shift_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `bitwise_right_shift` to this tensor, and return it.'
    def bitwise_xor(self, other: Tensor | _complex) -> Tensor: 'Return `input ^ other` for each element.'
    def bitwise_xor_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `bitwise_xor` to this tensor, and return it.'
    def bmm(self, mat2: Tensor) -> Tensor: 'Return the products of two equally long batches of matrices.'
    def broadcast_to(self, *spread: _int | Sequence[_int], size: Sequence[_int] = ...) -> Tensor: 'Return a view expanded to `size`.'
    def cauchy_(self, median: _float = ..., sigma: _float = ..., *, generator: Generator | None = None) -> Tensor: 'Fill this tensor with numbers drawn from a Cauchy distribution.'
    def ceil(self) -> Tensor: 'Return each element rounded up.'
    def ceil_(self) -> Tensor: 'Write the result of `ceil` to this tensor, and return it.'
    def cholesky(self, upper: _bool = False) -> Tensor: 'Return the lower triangular `L` with `L @ L.mH = input`, or if `upper`, `L.mH`.'
    def cholesky_inverse(self, upper: _bool = False) -> Tensor: 'Return the inverse of the matrix whose Cholesky factor is given.'
    def cholesky_solve(self, input2: Tensor, upper: _bool = False) -> Tensor: 'Solve `A @ X = input`, given the Cholesky factor of `A`.'
    def chunk(self, chunks: _int, dim: _int = 0) -> tuple[Tensor, ...]: 'Return at most `chunks` views of one size, except that the last may be shorter.'
    @overload
    def clamp(self, min: _complex | Tensor | None = None, max: _complex | Tensor | None = None) -> Tensor: 'Return each element limited to the range from `min` to `max`.'
    @overload
    def clamp(self, min: Tensor | None = None, max: Tensor | None = None) -> Tensor: 'Return each element limited to the range from `min` to `max`.'
    @overload
    def clamp_(self, min: _complex | Tensor | None = None, max: _complex | Tensor | None = None) -> Tensor: 'Write the result of `clamp` to this tensor, and return it.'
    @overload
    def clamp_(self, min: Tensor | None = None, max: Tensor | None = None) -> Tensor: 'Write the result of `clamp` to this tensor, and return it.'
    @overload
    def clamp_max(self, max: _complex | Tensor) -> Tensor: 'Return each element, lowered to `max` if it is above that.'
    @overload
    def clamp_max(self, max: Tensor) -> Tensor: 'Return each element, lowered to `max` if it is above that.'
    @overload
    def clamp_max_(self, max: _complex | Tensor) -> Tensor: 'Write the result of `clamp_max` to this tensor, and return it.'
    @overload
    def clamp_max_(self, max: Tensor) -> Tensor: 'Write the result of `clamp_max` to this tensor, and return it.'
    @overload
    def clamp_min(self, min: _complex | Tensor) -> Tensor: 'Return each element, raised to `min` if it is below that.'
    @overload
    def clamp_min(self, min: Tensor) -> Tensor: 'Return each element, raised to `min` if it is below that.'
    @overload
    def clamp_min_(self, min: _complex | Tensor) -> Tensor: 'Write the result of `clamp_min` to this tensor, and return it.'
    @overload
    def clamp_min_(self, min: Tensor) -> Tensor: 'Write the result of `clamp_min` to this tensor, and return it.'
    @overload
    def clip(self, min: _complex | Tensor | None = None, max: _complex | Tensor | None = None) -> Tensor: 'Return each element limited to the range from `min` to `max`.'
    @overload
    def clip(self, min: Tensor | None = None, max: Tensor | None = None) -> Tensor: 'Return each element limited to the range from `min` to `max`.'
    @overload
    def clip_(self, min: _complex | Tensor | None = None, max: _complex | Tensor | None = None) -> Tensor: 'Write the result of `clamp` to this tensor, and return it.'
    @overload
    def clip_(self, min: Tensor | None = None, max: Tensor | None = None) -> Tensor: 'Write the result of `clamp` to this tensor, and return it.'
    def clone(self, *, memory_format: MemoryFormat | None = None) -> Tensor: 'Return a copy in new memory.'
    def combinations(self, r: _int = 2, with_replacement: _bool = False) -> Tensor: "Return a row for each way of choosing `r` of a vector's elements."
    def conj(self) -> Tensor: 'Return the complex conjugate, as a view.'
    def conj_physical(self) -> Tensor: 'Return the complex conjugate, computed now instead of flagged on a view.'
    def conj_physical_(self) -> Tensor: 'Replace each element by its complex conjugate.'
    def contiguous(self, *, memory_format: MemoryFormat = ...) -> Tensor: 'Return this tensor if it is laid out in `memory_format`, and otherwise such a copy.'
    def copy_(self, src: Tensor, non_blocking: _bool = False) -> Tensor: 'Overwrite this tensor with `src`, broadcast and cast as needed.'
    def copysign(self, other: Tensor | _complex) -> Tensor: 'Return the magnitude of `input` with the sign of `other`.'
    def copysign_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `copysign` to this tensor, and return it.'
    def corrcoef(self) -> Tensor: 'Return the correlation coefficients between rows, whose columns are observations.'
    def cos(self) -> Tensor: 'Return the cosine of each element.'
    def cos_(self) -> Tensor: 'Write the result of `cos` to this tensor, and return it.'
    def cosh(self) -> Tensor: 'Return the hyperbolic cosine of each element.'
    def cosh_(self) -> Tensor: 'Write the result of `cosh` to this tensor, and return it.'
    @overload
    def count_nonzero(self, dim: _int | None = None) -> Tensor: 'Return how many elements over `dim`, or overall, are not zero.'
    @overload
    def count_nonzero(self, *spread: _int | Sequence[_int], dim: Sequence[_int] = ...) -> Tensor: 'Return how many elements over `dim`, or overall, are not zero.'
    def cov(self, *, correction: _int = 1, fweights: Tensor | None = None, aweights: Tensor | None = None) -> Tensor: 'Return the covariances between rows, whose columns are observations. `fweights` says how often each observation was made, and `aweights` how much it counts.'
    def cross(self, other: Tensor, dim: _int | None = None) -> Tensor: 'Return cross products along `dim`, by default the first dimension of size 3.'
    def cummax(self, dim: _int = ...) -> Any: 'Return the largest element so far along `dim`, and its latest position.'
    def cummin(self, dim: _int = ...) -> Any: 'Return the smallest element so far along `dim`, and its latest position.'
    def cumprod(self, dim: _int = ..., *, dtype: DType | None = None) -> Tensor: 'Return the running product along `dim`. Integers become int64.'
    def cumprod_(self, dim: _int = ..., *, dtype: DType | None = None) -> Tensor: 'Write the result of `cumprod` to this tensor, and return it.'
    def cumsum(self, dim: _int = ..., *, dtype: DType | None = None) -> Tensor: 'Return the running sum along `dim`. Integers become int64.'
    def cumsum_(self, dim: _int = ..., *, dtype: DType | None = None) -> Tensor: 'Write the result of `cumsum` to this tensor, and return it.'
    def deg2rad(self) -> Tensor: 'Return each angle converted from degrees to radians.'
    def deg2rad_(self) -> Tensor: 'Write the result of `deg2rad` to this tensor, and return it.'
    def det(self) -> Tensor: 'Return the determinant of each matrix.'
    def detach(self) -> Tensor: 'Return a tensor on the same memory that has no history and does not require grad.'
    def diag(self, diagonal: _int = 0) -> Tensor: "Return a matrix with a vector on a diagonal, or a copy of a matrix's diagonal."
    def diag_embed(self, offset: _int = 0, dim1: _int = -2, dim2: _int = -1) -> Tensor: 'Return matrices in `dim1` and `dim2` that have the last dimension on a diagonal.'
    def diagflat(self, offset: _int = 0) -> Tensor: 'Return a matrix with all the elements on one diagonal.'
    def diagonal(self, offset: _int = 0, dim1: _int = 0, dim2: _int = 1) -> Tensor: 'Return the diagonal of two dimensions, as a last one. A positive `offset` is above it.'
    def diagonal_scatter(self, src: Tensor, offset: _int = 0, dim1: _int = 0, dim2: _int = 1) -> Tensor: 'Return a copy in which `src` replaces what `diagonal` would show.'
    def diff(self, n: _int = 1, dim: _int = -1, prepend: Tensor | None = None, append: Tensor | None = None) -> Tensor: 'Return the `n`th forward differences along `dim`, after joining `prepend` and `append`.'
    def digamma(self) -> Tensor: 'Return the slope of `lgamma` of each element.'
    def digamma_(self) -> Tensor: 'Write the result of `digamma` to this tensor, and return it.'
    def dist(self, other: Tensor, p: _complex | Tensor = 2) -> Tensor: 'Return the norm of order `p` of `input - other`.'
    @overload
    def div(self, other: Tensor | _complex) -> Tensor: 'Return `input / other`.'
    @overload
    def div(self, other: Tensor | _complex, *, rounding_mode: str | None) -> Tensor: 'Return `input / other`, rounded as `rounding_mode` says: "trunc", "floor" or None.'
    @overload
    def div_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `div` to this tensor, and return it.'
    @overload
    def div_(self, other: Tensor | _complex, *, rounding_mode: str | None) -> Tensor: 'Write the result of `div` to this tensor, and return it.'
    @overload
    def divide(self, other: Tensor | _complex) -> Tensor: 'Return `input / other`.'
    @overload
    def divide(self, other: Tensor | _complex, *, rounding_mode: str | None) -> Tensor: 'Return `input / other`, rounded as `rounding_mode` says: "trunc", "floor" or None.'
    @overload
    def divide_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `div` to this tensor, and return it.'
    @overload
    def divide_(self, other: Tensor | _complex, *, rounding_mode: str | None) -> Tensor: 'Write the result of `div` to this tensor, and return it.'
    def dot(self, tensor: Tensor) -> Tensor: "Return the sum of the products of two vectors' elements."
    @overload
    def dsplit(self, sections: _int) -> tuple[Tensor, ...]: 'Split dimension 2 into equal sections, or at the given indices.'
    @overload
    def dsplit(self, *spread: _int | Sequence[_int], indices: Sequence[_int] = ...) -> tuple[Tensor, ...]: 'Split dimension 2 into equal sections, or at the given indices.'
    def eq(self, other: Tensor | _complex) -> Tensor: 'Return `input == other` for each element.'
    def eq_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `eq` to this tensor, and return it.'
    def equal(self, other: Tensor) -> _bool: 'Return whether two tensors have the same shape and elements.'
    def erf(self) -> Tensor: 'Return the error function of each element.'
    def erf_(self) -> Tensor: 'Write the result of `erf` to this tensor, and return it.'
    def erfc(self) -> Tensor: 'Return `1 - erf(x)` of each element.'
    def erfc_(self) -> Tensor: 'Write the result of `erfc` to this tensor, and return it.'
    def erfinv(self) -> Tensor: 'Return the inverse of `erf` of each element.'
    def erfinv_(self) -> Tensor: 'Write the result of `erfinv` to this tensor, and return it.'
    def exp(self) -> Tensor: 'Return the exponential of each element.'
    def exp2(self) -> Tensor: 'Return 2 to the power of each element.'
    def exp2_(self) -> Tensor: 'Write the result of `exp2` to this tensor, and return it.'
    def exp_(self) -> Tensor: 'Write the result of `exp` to this tensor, and return it.'
    def expand(self, *spread: _int | Sequence[_int], size: Sequence[_int] = ..., implicit: _bool = False) -> Tensor: 'Repeat dimensions of size 1, and add leading ones, without a copy. -1 keeps a size.'
    def expand_as(self, other: Tensor) -> Tensor: 'Return a view expanded to the shape of `other`.'
    def expm1(self) -> Tensor: 'Return `exp(x) - 1` of each element.'
    def expm1_(self) -> Tensor: 'Write the result of `expm1` to this tensor, and return it.'
    def exponential_(self, lambd: _float = ..., *, generator: Generator | None = None) -> Tensor: 'Fill this tensor with numbers drawn from the exponential distribution of rate `lambd`.'
    @overload
    def fill(self, value: _complex | Tensor) -> Tensor: 'Return a copy of the input, changed as `fill_` would change it.'
    @overload
    def fill(self, value: Tensor) -> Tensor: 'Return a copy of the input, changed as `fill_` would change it.'
    @overload
    def fill_(self, value: _complex | Tensor) -> Tensor: 'Set every element to `value`.'
    @overload
    def fill_(self, value: Tensor) -> Tensor: 'Set every element to the value of a 0-dim tensor.'
    def fill_diagonal_(self, fill_value: _complex | Tensor, wrap: _bool = False) -> Tensor: 'Set the main diagonal. With `wrap`, it starts again after a gap in a tall matrix.'
    def fix(self) -> Tensor: 'Return each element rounded towards zero.'
    def fix_(self) -> Tensor: 'Write the result of `trunc` to this tensor, and return it.'
    def flatten(self, start_dim: _int = 0, end_dim: _int = -1) -> Tensor: 'Merge the dimensions from `start_dim` to `end_dim` into one.'
    def flip(self, *spread: _int | Sequence[_int], dims: Sequence[_int] = ...) -> Tensor: 'Return a copy with the order of `dims` reversed.'
    def fliplr(self) -> Tensor: 'Return a copy with the columns in reverse order.'
    def flipud(self) -> Tensor: 'Return a copy with the rows in reverse order.'
    @overload
    def float_power(self, exponent: Tensor) -> Tensor: 'Return `input` to the power `exponent`, computed and returned in double precision.'
    @overload
    def float_power(self, exponent: _complex | Tensor) -> Tensor: 'Return `input` to the power `exponent`, computed and returned in double precision.'
    @overload
    def float_power_(self, exponent: Tensor) -> Tensor: 'Write the result of `float_power` to this tensor, and return it.'
    @overload
    def float_power_(self, exponent: _complex | Tensor) -> Tensor: 'Write the result of `float_power` to this tensor, and return it.'
    def floor(self) -> Tensor: 'Return each element rounded down.'
    def floor_(self) -> Tensor: 'Write the result of `floor` to this tensor, and return it.'
    def floor_divide(self, other: Tensor | _complex) -> Tensor: 'Return `input / other`, rounded down.'
    def floor_divide_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `floor_divide` to this tensor, and return it.'
    def fmax(self, other: Tensor) -> Tensor: 'Return the larger of each pair of elements, or the one that is not NaN.'
    def fmin(self, other: Tensor) -> Tensor: 'Return the smaller of each pair of elements, or the one that is not NaN.'
    def fmod(self, other: Tensor | _complex) -> Tensor: 'Return what truncating division leaves, which has the sign of `input`.'
    def fmod_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `fmod` to this tensor, and return it.'
    def frac(self) -> Tensor: "Return the fractional part of each element, with that element's sign."
    def frac_(self) -> Tensor: 'Write the result of `frac` to this tensor, and return it.'
    def frexp(self) -> Any: 'Return a mantissa of magnitude in [0.5, 1) and an exponent, which `ldexp` puts together.'
    def gather(self, dim: _int = ..., index: Tensor = ..., *, sparse_grad: _bool = False) -> Tensor: 'Return the element of `input` that each element of `index` picks along `dim`.'
    def gcd(self, other: Tensor) -> Tensor: 'Return the greatest common divisor of each pair of elements.'
    def gcd_(self, other: Tensor) -> Tensor: 'Write the result of `gcd` to this tensor, and return it.'
    def ge(self, other: Tensor | _complex) -> Tensor: 'Return `input >= other` for each element.'
    def ge_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `ge` to this tensor, and return it.'
    def geometric_(self, p: _float, *, generator: Generator | None = None) -> Tensor: 'Fill this tensor with the number of trials up to a first success of probability `p`.'
    def geqrf(self) -> Any: 'Return `R` with the Householder vectors of `Q` below its diagonal, and their scales.'
    def ger(self, vec2: Tensor) -> Tensor: 'Return the matrix of the products of each element of one vector with each of another.'
    def greater(self, other: Tensor | _complex) -> Tensor: 'Return `input > other` for each element.'
    def greater_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `gt` to this tensor, and return it.'
    def greater_equal(self, other: Tensor | _complex) -> Tensor: 'Return `input >= other` for each element.'
    def greater_equal_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `ge` to this tensor, and return it.'
    def gt(self, other: Tensor | _complex) -> Tensor: 'Return `input > other` for each element.'
    def gt_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `gt` to this tensor, and return it.'
    def hardshrink(self, lambd: _complex | Tensor = ...) -> Tensor: 'Return each element, or 0 if its magnitude is at most `lambd`.'
    def hash_tensor(self, *spread: _int | Sequence[_int], dim: _int | Sequence[_int] = ..., keepdim: _bool = False, mode: _int = 0) -> Tensor: "Return the exclusive or, over `dim`, of the elements' bits once widened to 64."
    def heaviside(self, values: Tensor) -> Tensor: 'Return 0 where `input` is negative, `values` where it is zero, and 1 where it is positive.'
    def heaviside_(self, values: Tensor) -> Tensor: 'Write the result of `heaviside` to this tensor, and return it.'
    def histc(self, bins: _int = 100, min: _complex | Tensor = 0, max: _complex | Tensor = 0) -> Tensor: 'Return the counts in equal bins from `min` to `max`, or over the data if those are equal.'
    @overload
    def histogram(self, bins: Tensor, *, weight: Tensor | None = None, density: _bool = False) -> Any: 'Return the counts between the edges `bins`, and those edges. The last bin is closed.'
    @overload
    def histogram(self, bins: _int = 100, *, range: Sequence[_float] | None = None, weight: Tensor | None = None, density: _bool = False) -> Any: 'Return the counts in `bins` equal bins over `range` or the data, and their edges.'
    @overload
    def hsplit(self, sections: _int) -> tuple[Tensor, ...]: 'Split dimension 1 into equal sections, or at the given indices.'
    @overload
    def hsplit(self, *spread: _int | Sequence[_int], indices: Sequence[_int] = ...) -> tuple[Tensor, ...]: 'Split dimension 1 into equal sections, or at the given indices.'
    def hypot(self, other: Tensor) -> Tensor: 'Return `sqrt(input ** 2 + other ** 2)`, without overflow.'
    def hypot_(self, other: Tensor) -> Tensor: 'Write the result of `hypot` to this tensor, and return it.'
    def i0(self) -> Tensor: 'Return the modified Bessel function of the first kind and order 0 of each element.'
    def i0_(self) -> Tensor: 'Write the result of `i0` to this tensor, and return it.'
    def igamma(self, other: Tensor) -> Tensor: 'Return the regularised lower incomplete gamma function of shape `input` at `other`.'
    def igamma_(self, other: Tensor) -> Tensor: 'Write the result of `igamma` to this tensor, and return it.'
    def igammac(self, other: Tensor) -> Tensor: 'Return the regularised upper incomplete gamma function of shape `input` at `other`.'
    def igammac_(self, other: Tensor) -> Tensor: 'Write the result of `igammac` to this tensor, and return it.'
    def index_add(self, dim: _int = ..., index: Tensor = ..., source: Tensor = ..., *, alpha: _complex | Tensor = 1) -> Tensor: 'Return a copy of the input, changed as `index_add_` would change it.'
    def index_add_(self, dim: _int = ..., index: Tensor = ..., source: Tensor = ..., *, alpha: _complex | Tensor = 1) -> Tensor: 'Add `alpha` times each slice of `source` to the slice of `dim` that `index` gives for it.'
    def index_copy(self, dim: _int = ..., index: Tensor = ..., source: Tensor = ...) -> Tensor: 'Return a copy of the input, changed as `index_copy_` would change it.'
    def index_copy_(self, dim: _int = ..., index: Tensor = ..., source: Tensor = ...) -> Tensor: 'Write each slice of `source` to the slice of `dim` that `index` gives for it.'
    @overload
    def index_fill(self, dim: _int = ..., index: Tensor = ..., value: _complex | Tensor = ...) -> Tensor: 'Return a copy of the input, changed as `index_fill_` would change it.'
    @overload
    def index_fill(self, dim: _int = ..., index: Tensor = ..., value: Tensor = ...) -> Tensor: 'Return a copy of the input, changed as `index_fill_` would change it.'
    @overload
    def index_fill_(self, dim: _int = ..., index: Tensor = ..., value: _complex | Tensor = ...) -> Tensor: 'Set the slices of `dim` that `index` lists to `value`.'
    @overload
    def index_fill_(self, dim: _int = ..., index: Tensor = ..., value: Tensor = ...) -> Tensor: 'Set the slices of `dim` that `index` lists to the value of a 0-dim tensor.'
    def index_put(self, indices: Sequence[Tensor | None], values: Tensor, accumulate: _bool = False) -> Tensor: 'Return a copy of the input, changed as `index_put_` would change it.'
    def index_put_(self, indices: Sequence[Tensor | None], values: Tensor, accumulate: _bool = False) -> Tensor: 'Write `values` to `input[indices]`, or add them if `accumulate` is set.'
    def index_reduce(self, dim: _int = ..., index: Tensor = ..., source: Tensor = ..., reduce: str = ..., *, include_self: _bool = True) -> Tensor: 'Return a copy of the input, changed as `index_reduce_` would change it.'
    def index_reduce_(self, dim: _int = ..., index: Tensor = ..., source: Tensor = ..., reduce: str = ..., *, include_self: _bool = True) -> Tensor: 'Merge the slices of `source` into those that `index` gives, by prod, mean, amax or amin.'
    def index_select(self, dim: _int = ..., index: Tensor = ...) -> Tensor: 'Return the slices of `dim` that `index` lists.'
    def inner(self, other: Tensor) -> Tensor: 'Multiply two tensors, and sum over their last dimension.'
    def inverse(self) -> Tensor: 'Return the inverse of each matrix. Raises `LinAlgError` if one is singular.'
    def isclose(self, other: Tensor, rtol: _float = ..., atol: _float = ..., equal_nan: _bool = False) -> Tensor: 'Return whether `|input - other| <= atol + rtol * |other|`, for each element.'
    def isfinite(self) -> Tensor: 'Return whether each element is finite.'
    def isinf(self) -> Tensor: 'Return whether each element is infinite.'
    def isnan(self) -> Tensor: 'Return whether each element is NaN.'
    def isneginf(self) -> Tensor: 'Return whether each element is minus infinity.'
    def isposinf(self) -> Tensor: 'Return whether each element is plus infinity.'
    def isreal(self) -> Tensor: "Return whether each element's imaginary part is zero."
    def istft(self, n_fft: _int, hop_length: _int | None = None, win_length: _int | None = None, window: Tensor | None = None, center: _bool = True, normalized: _bool = False, onesided: _bool | None = None, length: _int | None = None, return_complex: _bool = False) -> Tensor: 'Return the signal whose `stft` is nearest to the input, in the least-squares sense.'
    def kron(self, other: Tensor) -> Tensor: 'Return the Kronecker product: a copy of `other` scaled by each element of the input.'
    def kthvalue(self, k: _int, dim: _int = -1, keepdim: _bool = False) -> Any: 'Return the `k`th smallest element along `dim`, counting from 1, and its position.'
    def lcm(self, other: Tensor) -> Tensor: 'Return the least common multiple of each pair of elements.'
    def lcm_(self, other: Tensor) -> Tensor: 'Write the result of `lcm` to this tensor, and return it.'
    def ldexp(self, other: Tensor) -> Tensor: 'Return `input * 2 ** other`.'
    def ldexp_(self, other: Tensor) -> Tensor: 'Write the result of `ldexp` to this tensor, and return it.'
    def le(self, other: Tensor | _complex) -> Tensor: 'Return `input <= other` for each element.'
    def le_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `le` to this tensor, and return it.'
    @overload
    def lerp(self, end: Tensor, weight: _complex | Tensor) -> Tensor: 'Return `input + weight * (end - input)`.'
    @overload
    def lerp(self, end: Tensor, weight: Tensor) -> Tensor: 'Return `input + weight * (end - input)`.'
    @overload
    def lerp_(self, end: Tensor, weight: _complex | Tensor) -> Tensor: 'Write the result of `lerp` to this tensor, and return it.'
    @overload
    def lerp_(self, end: Tensor, weight: Tensor) -> Tensor: 'Write the result of `lerp` to this tensor, and return it.'
    def less(self, other: Tensor | _complex) -> Tensor: 'Return `input < other` for each element.'
    def less_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `lt` to this tensor, and return it.'
    def less_equal(self, other: Tensor | _complex) -> Tensor: 'Return `input <= other` for each element.'
    def less_equal_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `le` to this tensor, and return it.'
    def lgamma(self) -> Tensor: 'Return `log(abs(gamma(x)))` of each element.'
    def lgamma_(self) -> Tensor: 'Write the result of `lgamma` to this tensor, and return it.'
    def log(self) -> Tensor: 'Return the natural logarithm of each element.'
    def log10(self) -> Tensor: 'Return the logarithm to base 10 of each element.'
    def log10_(self) -> Tensor: 'Write the result of `log10` to this tensor, and return it.'
    def log1p(self) -> Tensor: 'Return `log(1 + x)` of each element.'
    def log1p_(self) -> Tensor: 'Write the result of `log1p` to this tensor, and return it.'
    def log2(self) -> Tensor: 'Return the logarithm to base 2 of each element.'
    def log2_(self) -> Tensor: 'Write the result of `log2` to this tensor, and return it.'
    def log_(self) -> Tensor: 'Write the result of `log` to this tensor, and return it.'
    def log_normal_(self, mean: _float = ..., std: _float = ..., *, generator: Generator | None = None) -> Tensor: 'Fill this tensor with the exponentials of normals that have the given `mean` and `std`.'
    def log_softmax(self, dim: _int = ..., dtype: DType | None = None) -> Tensor: 'Return the logarithm of the softmax over `dim`. The input is first cast to `dtype`.'
    def logaddexp(self, other: Tensor) -> Tensor: 'Return the logarithm of `e ** input + e ** other`, to that base.'
    def logaddexp2(self, other: Tensor) -> Tensor: 'Return the logarithm of `2 ** input + 2 ** other`, to that base.'
    def logcumsumexp(self, dim: _int = ...) -> Tensor: 'Return `log(cumsum(exp(input)))` along `dim`, without overflow.'
    def logdet(self) -> Tensor: 'Return the logarithm of each determinant, which is NaN for a negative real one.'
    def logical_and(self, other: Tensor) -> Tensor: 'Return `input and other`, where any element but zero is true.'
    def logical_and_(self, other: Tensor) -> Tensor: 'Write the result of `logical_and` to this tensor, and return it.'
    def logical_not(self) -> Tensor: 'Return whether each element is zero.'
    def logical_not_(self) -> Tensor: 'Write the result of `logical_not` to this tensor, and return it.'
    def logical_or(self, other: Tensor) -> Tensor: 'Return `input or other`, where any element but zero is true.'
    def logical_or_(self, other: Tensor) -> Tensor: 'Write the result of `logical_or` to this tensor, and return it.'
    def logical_xor(self, other: Tensor) -> Tensor: 'Return `input xor other`, where any element but zero is true.'
    def logical_xor_(self, other: Tensor) -> Tensor: 'Write the result of `logical_xor` to this tensor, and return it.'
    def logit(self, eps: _float | None = None) -> Tensor: 'Return `log(p / (1 - p))`, where `p` is `input`, kept `eps` away from 0 and 1 if given.'
    def logit_(self, eps: _float | None = None) -> Tensor: 'Write the result of `logit` to this tensor, and return it.'
    def logsumexp(self, dim: _int | Sequence[_int] = ..., keepdim: _bool = False) -> Tensor: 'Return `log(sum(exp(input)))` over `dim`, without overflow.'
    def lt(self, other: Tensor | _complex) -> Tensor: 'Return `input < other` for each element.'
    def lt_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `lt` to this tensor, and return it.'
    def lu_solve(self, LU_data: Tensor, LU_pivots: Tensor) -> Tensor: 'Solve `A @ X = input`, given the results of `lu_factor(A)`.'
    @overload
    def masked_fill(self, mask: Tensor, value: _complex | Tensor) -> Tensor: 'Return `input` with `value` wherever `mask` is true.'
    @overload
    def masked_fill(self, mask: Tensor, value: Tensor) -> Tensor: 'Return `input` with `value` wherever `mask` is true.'
    @overload
    def masked_fill_(self, mask: Tensor, value: _complex | Tensor) -> Tensor: 'Write the result of `masked_fill` to this tensor, and return it.'
    @overload
    def masked_fill_(self, mask: Tensor, value: Tensor) -> Tensor: 'Write the result of `masked_fill` to this tensor, and return it.'
    def masked_scatter(self, mask: Tensor, source: Tensor) -> Tensor: 'Return a copy whose elements under `mask` are replaced by those of `source`, in order.'
    def masked_scatter_(self, mask: Tensor, source: Tensor) -> Tensor: 'Write the result of `masked_scatter` to this tensor, and return it.'
    def masked_select(self, mask: Tensor) -> Tensor: 'Return a vector of the elements where `mask` is true. The two broadcast together.'
    def matmul(self, other: Tensor) -> Tensor: 'Return the matrix product. A vector counts as one row or column, and batches broadcast.'
    def matrix_exp(self) -> Tensor: 'Return the exponential of each square matrix.'
    def matrix_power(self, n: _int) -> Tensor: 'Return each square matrix to the power `n`. A negative power is one of the inverse.'
    @overload
    def max(self) -> Tensor: 'Return the largest of all elements.'
    @overload
    def max(self, dim: _int = ..., keepdim: _bool = False) -> Any: 'Return the largest elements along `dim`, and the first position of each.'
    @overload
    def max(self, other: Tensor) -> Tensor: 'With two tensors, return their `maximum`.'
    def maximum(self, other: Tensor) -> Tensor: 'Return the larger of each pair of elements, or NaN if either is.'
    @overload
    def mean(self, *, dtype: DType | None = None) -> Tensor: 'Return the mean of all elements.'
    @overload
    def mean(self, dim: _int | Sequence[_int] | None = ..., keepdim: _bool = False, *, dtype: DType | None = None) -> Tensor: 'Return the mean over `dim`.'
    @overload
    def median(self) -> Tensor: 'Return the lower middle element, or NaN if there is one,.'
    @overload
    def median(self, dim: _int = ..., keepdim: _bool = False) -> Any: 'Return the lower middle element, or NaN if there is one, along `dim`, and its position.'
    @overload
    def min(self) -> Tensor: 'Return the smallest of all elements.'
    @overload
    def min(self, dim: _int = ..., keepdim: _bool = False) -> Any: 'Return the smallest elements along `dim`, and the first position of each.'
    @overload
    def min(self, other: Tensor) -> Tensor: 'With two tensors, return their `minimum`.'
    def minimum(self, other: Tensor) -> Tensor: 'Return the smaller of each pair of elements, or NaN if either is.'
    def mm(self, mat2: Tensor) -> Tensor: 'Return the product of two matrices.'
    def mode(self, dim: _int = -1, keepdim: _bool = False) -> Any: 'Return the least of the commonest values along `dim`, and its position.'
    @overload
    def moveaxis(self, source: _int, destination: _int) -> Tensor: 'Return a view with the dimension `source` moved to `destination`.'
    @overload
    def moveaxis(self, source: Sequence[_int], destination: Sequence[_int]) -> Tensor: 'Return a view with each of `source` moved to its `destination`; the rest keep their order.'
    @overload
    def movedim(self, source: _int, destination: _int) -> Tensor: 'Return a view with the dimension `source` moved to `destination`.'
    @overload
    def movedim(self, source: Sequence[_int], destination: Sequence[_int]) -> Tensor: 'Return a view with each of `source` moved to its `destination`; the rest keep their order.'
    def msort(self) -> Tensor: 'Return the elements in order along the first dimension.'
    def mul(self, other: Tensor | _complex) -> Tensor: 'Return `input * other`.'
    def mul_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `mul` to this tensor, and return it.'
    def multinomial(self, num_samples: _int, replacement: _bool = False, *, generator: Generator | None = None) -> Tensor: 'Return indices into each row, drawn with probabilities proportional to its elements.'
    def multiply(self, other: Tensor | _complex) -> Tensor: 'Return `input * other`.'
    def multiply_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `mul` to this tensor, and return it.'
    def mv(self, vec: Tensor) -> Tensor: 'Return the product of a matrix and a vector.'
    def mvlgamma(self, p: _int) -> Tensor: 'Return the logarithm of the multivariate gamma function of dimension `p`.'
    def mvlgamma_(self, p: _int) -> Tensor: 'Write the result of `mvlgamma` to this tensor, and return it.'
    def nan_to_num(self, nan: _float | None = None, posinf: _float | None = None, neginf: _float | None = None) -> Tensor: "Replace NaN and the infinities: by default with zero and the dtype's finite limits."
    def nan_to_num_(self, nan: _float | None = None, posinf: _float | None = None, neginf: _float | None = None) -> Tensor: 'Write the result of `nan_to_num` to this tensor, and return it.'
    def nanmean(self, dim: _int | Sequence[_int] | None = None, keepdim: _bool = False, *, dtype: DType | None = None) -> Tensor: 'Return the mean over `dim`, leaving out NaNs.'
    @overload
    def nanmedian(self) -> Tensor: 'Return the lower middle element that is not NaN.'
    @overload
    def nanmedian(self, dim: _int = ..., keepdim: _bool = False) -> Any: 'Return the lower middle element that is not NaN along `dim`, and its position.'
    @overload
    def nanquantile(self, q: Tensor, dim: _int | None = None, keepdim: _bool = False, *, interpolation: str = 'linear') -> Tensor: 'Return the quantiles `q` along `dim`, or of all elements, leaving out NaNs.'
    @overload
    def nanquantile(self, q: _float, dim: _int | None = None, keepdim: _bool = False, *, interpolation: str = 'linear') -> Tensor: 'Return the quantiles `q` along `dim`, or of all elements, leaving out NaNs.'
    def nansum(self, dim: _int | Sequence[_int] | None = None, keepdim: _bool = False, *, dtype: DType | None = None) -> Tensor: 'Return the sum over `dim`, leaving out NaNs.'
    @overload
    def narrow(self, dim: _int = ..., start: _int = ..., length: _int = ...) -> Tensor: 'Return the view of `length` positions of `dim` from `start`.'
    @overload
    def narrow(self, dim: _int = ..., start: Tensor = ..., length: _int = ...) -> Tensor: 'Return the view of `length` positions of `dim` from `start`.'
    def narrow_copy(self, dim: _int = ..., start: _int = ..., length: _int = ...) -> Tensor: 'Return a copy of `length` positions of `dim` from `start`.'
    def ne(self, other: Tensor | _complex) -> Tensor: 'Return `input != other` for each element.'
    def ne_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `ne` to this tensor, and return it.'
    def neg(self) -> Tensor: 'Return `-input`.'
    def neg_(self) -> Tensor: 'Write the result of `neg` to this tensor, and return it.'
    def negative(self) -> Tensor: 'Return `-input`.'
    def negative_(self) -> Tensor: 'Write the result of `neg` to this tensor, and return it.'
    def new_empty(self, *spread: _int | Sequence[_int], size: Sequence[_int] = ..., dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False) -> Tensor: "Return an uninitialised tensor with this one's dtype and device."
    def new_empty_strided(self, size: Sequence[_int], stride: Sequence[_int], *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False) -> Tensor: "Return an uninitialised tensor with the given strides, and this one's dtype and device."
    def new_full(self, size: Sequence[_int], fill_value: _complex | Tensor, *, dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False) -> Tensor: "Return a tensor of `fill_value` with this one's dtype and device."
    def new_ones(self, *spread: _int | Sequence[_int], size: Sequence[_int] = ..., dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False) -> Tensor: "Return ones with this tensor's dtype and device."
    def new_zeros(self, *spread: _int | Sequence[_int], size: Sequence[_int] = ..., dtype: DType | None = None, layout: Layout | None = None, device: Device | str | None = None, pin_memory: _bool | None = None, requires_grad: _bool = False) -> Tensor: "Return zeros with this tensor's dtype and device."
    def nextafter(self, other: Tensor) -> Tensor: 'Return the number next to `input` in the direction of `other`.'
    def nextafter_(self, other: Tensor) -> Tensor: 'Write the result of `nextafter` to this tensor, and return it.'
    def nonzero_static(self, *, size: _int, fill_value: _int = -1) -> Tensor: 'Return exactly `size` rows of `nonzero`, cut short or completed with `fill_value`.'
    def normal_(self, mean: _float = ..., std: _float = ..., *, generator: Generator | None = None) -> Tensor: 'Fill this tensor with numbers drawn from a normal distribution.'
    def not_equal(self, other: Tensor | _complex) -> Tensor: 'Return `input != other` for each element.'
    def not_equal_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `ne` to this tensor, and return it.'
    def orgqr(self, input2: Tensor) -> Tensor: 'Return the leading columns of the product of the reflections that `geqrf` describes.'
    def ormqr(self, input2: Tensor, input3: Tensor, left: _bool = True, transpose: _bool = False) -> Tensor: 'Multiply `input3` by the `Q` that `geqrf` describes, or if `transpose`, by `Q.mH`.'
    def outer(self, vec2: Tensor) -> Tensor: 'Return the matrix of the products of each element of one vector with each of another.'
    def permute(self, *spread: _int | Sequence[_int], dims: Sequence[_int] = ...) -> Tensor: 'Return a view with the dimensions in the order `dims`.'
    def pinverse(self, rcond: _float = ...) -> Tensor: 'Return the pseudoinverse, without singular values below `rcond` times the largest.'
    def polygamma(self, n: _int) -> Tensor: 'Return the `n`th derivative of `digamma` at each element.'
    def polygamma_(self, n: _int) -> Tensor: 'Write the result of `polygamma` to this tensor, and return it.'
    def positive(self) -> Tensor: 'Return `input` itself.'
    @overload
    def pow(self, exponent: Tensor) -> Tensor: 'Return `input` to the power `exponent`.'
    @overload
    def pow(self, exponent: _complex | Tensor) -> Tensor: 'Return `input` to the power `exponent`.'
    @overload
    def pow_(self, exponent: Tensor) -> Tensor: 'Write the result of `pow` to this tensor, and return it.'
    @overload
    def pow_(self, exponent: _complex | Tensor) -> Tensor: 'Write the result of `pow` to this tensor, and return it.'
    def prelu(self, weight: Tensor) -> Tensor: "Return each element, times its channel's `weight` if it is negative."
    @overload
    def prod(self, *, dtype: DType | None = None) -> Tensor: 'Return the product of all elements.'
    @overload
    def prod(self, dim: _int = ..., keepdim: _bool = False, *, dtype: DType | None = None) -> Tensor: 'Return the product along `dim`. Integers are multiplied as int64.'
    def put(self, index: Tensor, source: Tensor, accumulate: _bool = False) -> Tensor: 'Return a copy of the input, changed as `put_` would change it.'
    def put_(self, index: Tensor, source: Tensor, accumulate: _bool = False) -> Tensor: 'Write or add the elements of `source` at `index` of this tensor, as if it were flat.'
    def qr(self, some: _bool = True) -> Any: 'Return the reduced QR factorisation, or unless `some`, the complete one.'
    @overload
    def quantile(self, q: Tensor, dim: _int | None = None, keepdim: _bool = False, *, interpolation: str = 'linear') -> Tensor: 'Return the quantiles `q` along `dim`, or of all elements.'
    @overload
    def quantile(self, q: _float, dim: _int | None = None, keepdim: _bool = False, *, interpolation: str = 'linear') -> Tensor: 'Return the quantiles `q` along `dim`, or of all elements.'
    def rad2deg(self) -> Tensor: 'Return each angle converted from radians to degrees.'
    def rad2deg_(self) -> Tensor: 'Write the result of `rad2deg` to this tensor, and return it.'
    @overload
    def random_(self, from_: _int, to: _int | None, *, generator: Generator | None = None) -> Tensor: 'Fill this tensor with integers drawn uniformly from `[from, to)`.'
    @overload
    def random_(self, to: _int, *, generator: Generator | None = None) -> Tensor: 'Fill this tensor with integers drawn uniformly from `[0, to)`.'
    @overload
    def random_(self, *, generator: Generator | None = None) -> Tensor: 'Fill this tensor with integers from 0 to the last that its dtype holds exactly.'
    def ravel(self) -> Tensor: 'Return the elements as a contiguous vector: a view if possible.'
    def reciprocal(self) -> Tensor: 'Return `1 / input`.'
    def reciprocal_(self) -> Tensor: 'Write the result of `reciprocal` to this tensor, and return it.'
    def relu(self) -> Tensor: 'Return each element, or 0 if it is negative.'
    def relu_(self) -> Tensor: 'Write the result of `relu` to this tensor, and return it.'
    def remainder(self, other: Tensor | _complex) -> Tensor: 'Return what flooring division leaves, which has the sign of `other`.'
    def remainder_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `remainder` to this tensor, and return it.'
    def renorm(self, p: _complex | Tensor, dim: _int = ..., maxnorm: _complex | Tensor = ...) -> Tensor: 'Scale down each slice along `dim` whose norm of order `p` exceeds `maxnorm`.'
    def renorm_(self, p: _complex | Tensor, dim: _int = ..., maxnorm: _complex | Tensor = ...) -> Tensor: 'Write the result of `renorm` to this tensor, and return it.'
    def repeat(self, *spread: _int | Sequence[_int], repeats: Sequence[_int] = ...) -> Tensor: 'Return copies side by side, as many along each dimension as `repeats` says.'
    @overload
    def repeat_interleave(self, repeats: Tensor, dim: _int | None = None, *, output_size: _int | None = None) -> Tensor: 'Repeat each slice of `dim`, or each element, as many times as `repeats` says for it.'
    @overload
    def repeat_interleave(self, repeats: _int, dim: _int | None = None, *, output_size: _int | None = None) -> Tensor: 'Repeat each slice of `dim`, or each element, `repeats` times.'
    def reshape(self, *spread: _int | Sequence[_int], shape: Sequence[_int] = ...) -> Tensor: 'Return the same elements in another shape: a view if possible, otherwise a copy.'
    def reshape_as(self, other: Tensor) -> Tensor: 'Return the same elements in the shape of `other`.'
    def resize_(self, *spread: _int | Sequence[_int], size: Sequence[_int] = ..., memory_format: MemoryFormat | None = None) -> Tensor: 'Give this tensor a new shape over its memory. Elements that it gains are not initialised.'
    def resize_as_(self, the_template: Tensor, *, memory_format: MemoryFormat | None = None) -> Tensor: 'Resize this tensor to the shape of another.'
    def resolve_conj(self) -> Tensor: 'Return a tensor whose memory holds its values: a copy, if it is a conjugate view.'
    def resolve_neg(self) -> Tensor: 'Return a tensor whose memory holds its values: a copy, if it is a negated view.'
    def roll(self, shifts: _int | Sequence[_int], dims: _int | Sequence[_int] = ...) -> Tensor: 'Return a copy shifted cyclically along `dims`, or as a flat vector if there are none.'
    def rot90(self, k: _int = 1, dims: Sequence[_int] = ...) -> Tensor: 'Return a copy turned `k` quarters, from the first of `dims` towards the second.'
    @overload
    def round(self) -> Tensor: 'Return each element rounded to the nearest integer, halves to the even one.'
    @overload
    def round(self, *, decimals: _int) -> Tensor: 'Return each element rounded to `decimals` places, which may be negative.'
    @overload
    def round_(self) -> Tensor: 'Write the result of `round` to this tensor, and return it.'
    @overload
    def round_(self, *, decimals: _int) -> Tensor: 'Write the result of `round` to this tensor, and return it.'
    def rsqrt(self) -> Tensor: 'Return `1 / sqrt(input)`.'
    def rsqrt_(self) -> Tensor: 'Write the result of `rsqrt` to this tensor, and return it.'
    @overload
    def scatter(self, dim: _int = ..., index: Tensor = ..., src: Tensor = ...) -> Tensor: 'Return a copy of the input, changed as `scatter_` would change it.'
    @overload
    def scatter(self, dim: _int = ..., index: Tensor = ..., value: _complex | Tensor = ...) -> Tensor: 'Return a copy of the input, changed as `scatter_` would change it.'
    @overload
    def scatter(self, dim: _int = ..., index: Tensor = ..., src: Tensor = ..., *, reduce: str) -> Tensor: 'Return a copy of the input, changed as `scatter_` would change it.'
    @overload
    def scatter(self, dim: _int = ..., index: Tensor = ..., value: _complex | Tensor = ..., *, reduce: str) -> Tensor: 'Return a copy of the input, changed as `scatter_` would change it.'
    @overload
    def scatter_(self, dim: _int = ..., index: Tensor = ..., src: Tensor = ...) -> Tensor: 'Write each element of `src` to the position along `dim` that `index` gives for it.'
    @overload
    def scatter_(self, dim: _int = ..., index: Tensor = ..., value: _complex | Tensor = ...) -> Tensor: 'Write `value` to the positions along `dim` that `index` gives.'
    @overload
    def scatter_(self, dim: _int = ..., index: Tensor = ..., src: Tensor = ..., *, reduce: str) -> Tensor: 'Add to or multiply the positions that `index` gives. Prefer `scatter_reduce_`.'
    @overload
    def scatter_(self, dim: _int = ..., index: Tensor = ..., value: _complex | Tensor = ..., *, reduce: str) -> Tensor: 'Add to or multiply the positions that `index` gives. Prefer `scatter_reduce_`.'
    def scatter_add(self, dim: _int = ..., index: Tensor = ..., src: Tensor = ...) -> Tensor: 'Return a copy of the input, changed as `scatter_add_` would change it.'
    def scatter_add_(self, dim: _int = ..., index: Tensor = ..., src: Tensor = ...) -> Tensor: 'Add each element of `src` to the position along `dim` that `index` gives for it.'
    def scatter_reduce(self, dim: _int = ..., index: Tensor = ..., src: Tensor = ..., reduce: str = ..., *, include_self: _bool = True) -> Tensor: 'Return a copy of the input, changed as `scatter_reduce_` would change it.'
    def scatter_reduce_(self, dim: _int = ..., index: Tensor = ..., src: Tensor = ..., reduce: str = ..., *, include_self: _bool = True) -> Tensor: 'Merge `src` into the positions that `index` gives, by sum, prod, mean, amax or amin.'
    def select(self, dim: _int = ..., index: _int = ...) -> Tensor: 'Return the view at one position of `dim`, without that dimension.'
    def select_scatter(self, src: Tensor, dim: _int = ..., index: _int = ...) -> Tensor: 'Return a copy in which `src` replaces what `select` would show.'
    @overload
    def set_(self) -> Tensor: 'Make this tensor empty, on new memory.'
    @overload
    def set_(self, source: Tensor) -> Tensor: 'Make this tensor show the same memory as `source`, in the same way.'
    @overload
    def set_(self, source: Tensor, storage_offset: _int, size: Sequence[_int], stride: Sequence[_int] = ...) -> Tensor: 'Make this tensor show part of the memory of `source`.'
    @overload
    def set_(self, source: Any) -> Tensor: 'Make this tensor a vector over the whole of a storage.'
    @overload
    def set_(self, source: Any, storage_offset: _int, size: Sequence[_int], stride: Sequence[_int] = ...) -> Tensor: 'Make this tensor show part of the memory of `source`.'
    def sgn(self) -> Tensor: 'Return each element divided by its magnitude, or 0 for 0.'
    def sgn_(self) -> Tensor: 'Write the result of `sgn` to this tensor, and return it.'
    def sigmoid(self) -> Tensor: 'Return `1 / (1 + exp(-input))`.'
    def sigmoid_(self) -> Tensor: 'Write the result of `sigmoid` to this tensor, and return it.'
    def sign(self) -> Tensor: 'Return 1 for positive elements, -1 for negative ones, and otherwise 0.'
    def sign_(self) -> Tensor: 'Write the result of `sign` to this tensor, and return it.'
    def signbit(self) -> Tensor: "Return whether each element's sign bit is set, as that of -0.0 is."
    def sin(self) -> Tensor: 'Return the sine of each element.'
    def sin_(self) -> Tensor: 'Write the result of `sin` to this tensor, and return it.'
    def sinc(self) -> Tensor: 'Return `sin(pi * input) / (pi * input)`, and 1 at zero.'
    def sinc_(self) -> Tensor: 'Write the result of `sinc` to this tensor, and return it.'
    def sinh(self) -> Tensor: 'Return the hyperbolic sine of each element.'
    def sinh_(self) -> Tensor: 'Write the result of `sinh` to this tensor, and return it.'
    def slice_scatter(self, src: Tensor, dim: _int = 0, start: _int | None = None, end: _int | None = None, step: _int = 1) -> Tensor: 'Return a copy in which `src` replaces what `slice` would show.'
    def slogdet(self) -> Any: 'Return the sign of each determinant, and the logarithm of its absolute value.'
    def softmax(self, dim: _int = ..., dtype: DType | None = None) -> Tensor: 'Return `exp(input)`, scaled to sum to 1 over `dim`. The input is first cast to `dtype`.'
    @overload
    def sort(self, dim: _int = -1, descending: _bool = False) -> Any: 'Return the elements in order along `dim`, and where each came from.'
    @overload
    def sort(self, *, stable: _bool | None, dim: _int = -1, descending: _bool = False) -> Any: 'With `stable`, equal elements keep their order.'
    @overload
    def split(self, split_size: _int, dim: _int = 0) -> tuple[Tensor, ...]: 'Return consecutive views of `split_size` positions of `dim`; the last may be shorter.'
    @overload
    def split(self, split_size: Sequence[_int], dim: _int = 0) -> tuple[Tensor, ...]: 'Return consecutive views of `dim`, of the given sizes.'
    def split_with_sizes(self, split_sizes: Sequence[_int], dim: _int = 0) -> tuple[Tensor, ...]: 'Return consecutive views of `dim`, of the given sizes.'
    def sqrt(self) -> Tensor: 'Return the square root of each element.'
    def sqrt_(self) -> Tensor: 'Write the result of `sqrt` to this tensor, and return it.'
    def square(self) -> Tensor: 'Return `input * input`.'
    def square_(self) -> Tensor: 'Write the result of `square` to this tensor, and return it.'
    @overload
    def squeeze(self) -> Tensor: 'Return a view without the dimensions of size 1.'
    @overload
    def squeeze(self, dim: _int = ...) -> Tensor: 'Return a view without `dim`, if its size is 1.'
    @overload
    def squeeze(self, *spread: _int | Sequence[_int], dim: Sequence[_int] = ...) -> Tensor: 'Return a view without those of the dimensions `dim` whose size is 1.'
    @overload
    def squeeze_(self) -> Tensor: 'Make this tensor the view that `squeeze` returns.'
    @overload
    def squeeze_(self, dim: _int = ...) -> Tensor: 'Make this tensor the view that `squeeze` returns.'
    @overload
    def squeeze_(self, *spread: _int | Sequence[_int], dim: Sequence[_int] = ...) -> Tensor: 'Make this tensor the view that `squeeze` returns.'
    @overload
    def std(self, *spread: _int | Sequence[_int], dim: _int | Sequence[_int] | None = None, correction: _complex | Tensor | None = None, keepdim: _bool = False) -> Tensor: 'Return the square root of `var`.'
    @overload
    def std(self, unbiased: _bool = True) -> Tensor: '`unbiased` stands for a correction of 1, or else 0.'
    @overload
    def std(self, dim: _int | Sequence[_int] | None = ..., unbiased: _bool = True, keepdim: _bool = False) -> Tensor: '`unbiased` stands for a correction of 1, or else 0.'
    def stft(self, n_fft: _int, hop_length: _int | None = None, win_length: _int | None = None, window: Tensor | None = None, center: _bool = True, pad_mode: str = 'reflect', normalized: _bool = False, onesided: _bool | None = None, return_complex: _bool | None = None, align_to_window: _bool | None = None) -> Tensor: 'Return the spectra of overlapping windowed frames, as `(batch, frequency, frame)`.'
    def sub(self, other: Tensor | _complex, *, alpha: _complex | Tensor = 1) -> Tensor: 'Return `input - alpha * other`.'
    def sub_(self, other: Tensor | _complex, *, alpha: _complex | Tensor = 1) -> Tensor: 'Write the result of `sub` to this tensor, and return it.'
    def subtract(self, other: Tensor | _complex, *, alpha: _complex | Tensor = 1) -> Tensor: 'Return `input - alpha * other`.'
    def subtract_(self, other: Tensor | _complex, *, alpha: _complex | Tensor = 1) -> Tensor: 'Write the result of `sub` to this tensor, and return it.'
    @overload
    def sum(self, *, dtype: DType | None = None) -> Tensor: 'Return the sum of all elements.'
    @overload
    def sum(self, dim: _int | Sequence[_int] | None = ..., keepdim: _bool = False, *, dtype: DType | None = None) -> Tensor: 'Return the sum over `dim`. Integers are summed as int64.'
    def sum_to_size(self, *spread: _int | Sequence[_int], size: Sequence[_int] = ...) -> Tensor: 'Sum over the dimensions that broadcasting from `size` would have added or stretched.'
    def svd(self, some: _bool = True, compute_uv: _bool = True) -> Any: 'Return `U`, `S` and `V` with `input = U @ diag(S) @ V.mH`; unless `compute_uv`, zeros.'
    def swapaxes(self, axis0: _int, axis1: _int) -> Tensor: 'Return a view with two dimensions swapped.'
    def swapaxes_(self, axis0: _int, axis1: _int) -> Tensor: 'Make this tensor the view that `swapaxes` returns.'
    def swapdims(self, dim0: _int, dim1: _int) -> Tensor: 'Return a view with two dimensions swapped.'
    def swapdims_(self, dim0: _int, dim1: _int) -> Tensor: 'Make this tensor the view that `swapdims` returns.'
    def t(self) -> Tensor: 'Return the transpose of a matrix. A vector or a scalar is its own.'
    def t_(self) -> Tensor: 'Make this tensor the view that `t` returns.'
    def take(self, index: Tensor) -> Tensor: 'Return the elements at `index` of the flattened input, in the shape of `index`.'
    def take_along_dim(self, indices: Tensor, dim: _int | None = None) -> Tensor: 'Like `gather`, but the other dimensions broadcast. Without `dim`, both are flattened.'
    def tan(self) -> Tensor: 'Return the tangent of each element.'
    def tan_(self) -> Tensor: 'Write the result of `tan` to this tensor, and return it.'
    def tanh(self) -> Tensor: 'Return the hyperbolic tangent of each element.'
    def tanh_(self) -> Tensor: 'Write the result of `tanh` to this tensor, and return it.'
    @overload
    def tensor_split(self, sections: _int, dim: _int = 0) -> tuple[Tensor, ...]: 'Return exactly `sections` views, whose sizes differ by at most one.'
    @overload
    def tensor_split(self, indices: Sequence[_int], dim: _int = 0) -> tuple[Tensor, ...]: 'Return the views before, between and after `indices`.'
    @overload
    def tensor_split(self, tensor_indices_or_sections: Tensor, dim: _int = 0) -> tuple[Tensor, ...]: 'Split at the indices in a vector, or into as many sections as a 0-dim tensor says.'
    def tile(self, *spread: _int | Sequence[_int], dims: Sequence[_int] = ...) -> Tensor: 'Like `repeat`, but leading dimensions that `dims` leaves out are kept as they are.'
    def topk(self, k: _int, dim: _int = -1, largest: _bool = True, sorted: _bool = True) -> Any: 'Return the `k` largest or smallest elements along `dim`, in order, and their positions.'
    def trace(self) -> Tensor: "Return the sum of a matrix's diagonal."
    def transpose(self, dim0: _int, dim1: _int) -> Tensor: 'Return a view with two dimensions swapped.'
    def transpose_(self, dim0: _int, dim1: _int) -> Tensor: 'Make this tensor the view that `transpose` returns.'
    def triangular_solve(self, A: Tensor, upper: _bool = True, transpose: _bool = False, unitriangular: _bool = False) -> Any: 'Solve `A @ X = input` with one triangle of `A`. Return `X` and a copy of `A`.'
    def tril(self, diagonal: _int = 0) -> Tensor: 'Return each matrix with only what is on and below a diagonal kept.'
    def tril_(self, diagonal: _int = 0) -> Tensor: 'Write the result of `tril` to this tensor, and return it.'
    def triu(self, diagonal: _int = 0) -> Tensor: 'Return each matrix with only what is on and above a diagonal kept.'
    def triu_(self, diagonal: _int = 0) -> Tensor: 'Write the result of `triu` to this tensor, and return it.'
    @overload
    def true_divide(self, other: Tensor | _complex) -> Tensor: 'Return `input / other`.'
    @overload
    def true_divide(self, other: Tensor | _complex, *, rounding_mode: str | None) -> Tensor: 'Return `input / other`, rounded as `rounding_mode` says: "trunc", "floor" or None.'
    @overload
    def true_divide_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `div` to this tensor, and return it.'
    @overload
    def true_divide_(self, other: Tensor | _complex, *, rounding_mode: str | None) -> Tensor: 'Write the result of `div` to this tensor, and return it.'
    def trunc(self) -> Tensor: 'Return each element rounded towards zero.'
    def trunc_(self) -> Tensor: 'Write the result of `trunc` to this tensor, and return it.'
    def type_as(self, other: Tensor) -> Tensor: 'Return this tensor with the dtype and device of `other`.'
    def unbind(self, dim: _int = 0) -> tuple[Tensor, ...]: 'Return the view at each position of `dim`.'
    def unflatten(self, dim: _int = ..., sizes: Sequence[_int] = ...) -> Tensor: 'Return a view with one dimension split into several.'
    def unfold(self, dimension: _int, size: _int, step: _int) -> Tensor: 'Return the windows of `size` positions, `step` apart, each in a new last dimension.'
    def uniform_(self, from_: _float = ..., to: _float = ..., *, generator: Generator | None = None) -> Tensor: 'Fill this tensor with numbers drawn uniformly from `[from, to)`.'
    def unsafe_chunk(self, chunks: _int, dim: _int = 0) -> tuple[Tensor, ...]: 'Return at most `chunks` views of one size, except that the last may be shorter.'
    def unsafe_split(self, split_size: _int, dim: _int = 0) -> tuple[Tensor, ...]: 'Return consecutive views of `split_size` positions of `dim`; the last may be shorter.'
    def unsafe_split_with_sizes(self, split_sizes: Sequence[_int], dim: _int = 0) -> tuple[Tensor, ...]: 'Return consecutive views of `dim`, of the given sizes.'
    def unsqueeze(self, dim: _int = ...) -> Tensor: 'Return a view with a dimension of size 1 inserted at `dim`.'
    def unsqueeze_(self, dim: _int = ...) -> Tensor: 'Make this tensor the view that `unsqueeze` returns.'
    @overload
    def var(self, *spread: _int | Sequence[_int], dim: _int | Sequence[_int] | None = None, correction: _complex | Tensor | None = None, keepdim: _bool = False) -> Tensor: 'Return the variance over `dim`, dividing by the count less `correction`, by default 1.'
    @overload
    def var(self, unbiased: _bool = True) -> Tensor: '`unbiased` stands for a correction of 1, or else 0.'
    @overload
    def var(self, dim: _int | Sequence[_int] | None = ..., unbiased: _bool = True, keepdim: _bool = False) -> Tensor: '`unbiased` stands for a correction of 1, or else 0.'
    def vdot(self, other: Tensor) -> Tensor: "Return the dot product of the first vector's conjugate and the second vector."
    @overload
    def view(self, *spread: _int | Sequence[_int], size: Sequence[_int] = ...) -> Tensor: 'Return the same elements in another shape, without a copy.'
    @overload
    def view(self, dtype: DType) -> Tensor: 'Return the same bytes read as `dtype`. The last dimension grows or shrinks to fit.'
    def view_as(self, other: Tensor) -> Tensor: 'Return a view in the shape of `other`.'
    @overload
    def vsplit(self, sections: _int) -> tuple[Tensor, ...]: 'Split dimension 0 into equal sections, or at the given indices.'
    @overload
    def vsplit(self, *spread: _int | Sequence[_int], indices: Sequence[_int] = ...) -> tuple[Tensor, ...]: 'Split dimension 0 into equal sections, or at the given indices.'
    def where(self, condition: Tensor, other: Tensor | _complex) -> Tensor: 'Return `input` where `condition` is true, and `other` elsewhere.'
    def xlogy(self, other: Tensor | _complex) -> Tensor: 'Return `input * log(other)`, or 0 where `input` is 0.'
    def xlogy_(self, other: Tensor | _complex) -> Tensor: 'Write the result of `xlogy` to this tensor, and return it.'
    def zero_(self) -> Tensor: 'Set every element to zero.'

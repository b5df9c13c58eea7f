"""Large inputs for the operators whose samples do not scale by multiplying their dimensions."""

import re

import torch
from sweep_cases import Drawn

# Operators' names, less `nn.functional.` or `linalg.`, and their arguments.
# Sides: n of a large matrix, h of a factor, m of one to factorise, s of an image, d of a volume.
# x(...) has values in [-1, 1), positive(...) in [0.1, 1), and i(high, ...) holds indices.
TABLE = r"""
arange|randn|ones|zeros|empty|signal\.windows\.(?!general_cosine).*: n * n
signal.windows.general_cosine: n * n, a=[0.54, 0.46]
(lin|log)space: -2.0, 3.0, n * n
(lin|log)space.tensor_overload: x(), x(), n * n
randint: 10, (n, n)
full: (n, n), 2.5
eye: n
new_(zeros|ones|empty): x(5), (n, n)
new_full: x(5), (n, n), 2.5
new_empty_strided: x(5), (n, n), (1, n)
empty_strided: (n, n), (1, n)
empty_permuted: (n, n), (1, 0)
normal.number_mean: 1.5, 0.5, (n, n)
tri[ul]_indices: n, n
multinomial: positive(n, n), 3
addmm(.decomposed)?: x(h, h), x(h, h), x(h, h)
mm|matmul|__rmatmul__|inner|tensordot: x(h, h), x(h, h)
bmm.*: x(8, m, m), x(8, m, m)
addbmm: x(m, m), x(8, m, m), x(8, m, m)
baddbmm: x(8, m, m), x(8, m, m), x(8, m, m)
einsum: "bij,bkj->bik", x(8, m, m), x(8, m, m)
multi_dot: [x(h, m), x(m, h), x(h, m)]
linear: x(h, h), x(h, h), x(h)
bilinear: x(m, s), x(m, s), x(s, s, s), x(s)
cross: x(n * n // 3, 3), x(n * n // 3, 3), dim=1
addc(mul|div): x(n, n), x(n, n), positive(n, n)
(nan)?quantile: x(n, n), 0.3, 1
cdist: x(n, s), x(n, s)
pdist: x(h, s)
combinations: x(n)
cartesian_prod: x(n), x(h)
cov|corrcoef: x(m, n)
vander: x(n * n // 16), N=16
(det|slogdet|logdet|inv|inv_ex|cond|eig|eigvals|qr|svd|svdvals|geqrf|pinverse|pinv): square()
pinv.singular: torch.randn(m, d) @ torch.randn(d, m)
matrix_rank|matrix_exp|lu|lu_factor|lu_factor_ex|(svd|pca)_lowrank: square()
cholesky|cholesky_ex|eigh|eigvalsh|ldl_factor|ldl_factor_ex: definite()
(matrix_rank|pinv).hermitian: definite(), hermitian=True
norm.nuc: square(), "nuc"
matrix_power: square(), 5
cholesky_inverse: definite().cholesky()
cholesky_solve: x(m, m), definite().cholesky()
solve|solve_ex|lstsq.*: square(), x(m, m)
triangular_solve: x(m, m), square().triu()
solve_triangular: square().triu(), x(m, m), upper=True
linalg.lu_solve: *torch.linalg.lu_factor(square()), x(m, m)
lu_solve: x(m, m), *torch.linalg.lu_factor(square())
lu_unpack: *torch.linalg.lu_factor(square()),
ldl_solve: *torch.linalg.ldl_factor(definite()), x(m, m)
householder_product: *square().geqrf(),
ormqr: *square().geqrf(), x(m, m)
tensorinv: square(d * d).reshape(d, d, d, d)
tensorsolve: square(d * d).reshape(d, d, d, d), x(d, d)
fft.(i?fft|i?hfft|i?rfft)[2n]?: x(n, n)
stft: x(8, n * n // 32), 400, 160, window=positive(400), return_complex=True
istft: Drawn((8, 201, h), torch.complex64), 400, 160, window=positive(400)
view_as_complex: x(n, h, 2)
(view|view_copy|reshape|resize_): x(n, n), (n * n,)
(view|reshape)_as: x(n, n), x(n * n)
to: x(n, n), torch.float64
slice: x(n, n), 1, 2, h
unflatten: x(n * n), 0, (n, n)
sum_to_size: x(n, n), (1, n)
as_strided.*(?<!scatter): x(n, n), (h, n), (1, h)
as_strided_scatter: x(n, n), x(h, n), (h, n), (1, h)
diagonal_scatter: x(n, n), x(n)
select_scatter: x(n, n), x(n), 1, 2
slice_scatter: x(n, n), x(n, h), 1, 0, h
narrow(_copy)?: x(n, n), 1, 2, h
(unsafe_)?split: x(n, n), m
split(.list_args|_with_sizes.*): x(n, n), (m, h, n - m - h), 1
tensor_split: x(n, n), 3
unbind(_copy)?: x(8, n * n // 8)
stack: [x(n, h), x(n, h)], 1
repeat|tile: x(m, h), (4, 2)
roll: x(n, n), 3, 1
__getitem__: x(n, n), (slice(None), i(n, n))
index_put: x(n, n), (i(n, n),), x(n, n)
take: x(n, n), i(n * n, n, n)
put: x(n, n), i(n * n, n, n), x(n, n), True
unravel_index: i(n * n, n, h), (n, n)
nonzero_static: x(n, n), size=n * h
unique(_consecutive)?: i(n, n, n)
bincount: i(n, n * n)
bucketize: x(n, n), torch.linspace(-1, 1, n)
searchsorted: torch.linspace(-1, 1, n), x(n, n)
isin: i(n * n, n, m), i(n * n, n)
histogram: x(n, n), 100
histogramdd: x(n * m, 3), (10, 10, 10)
one_hot: i(n, n), n
embedding: i(n, n), x(n, n)
embedding_bag: i(n, m, 16), x(n, m), mode="sum"
conv1d: x(8, 16, s * s), x(16, 16, 3), x(16)
conv2d: image(2), x(16, 16, 3, 3), x(16), padding=1
conv3d: image(3), x(16, 16, 3, 3, 3), x(16)
conv_transpose1d: x(8, 16, s * s // 2), x(16, 16, 3), x(16), stride=2
conv_transpose2d: x(2, 16, s, s), x(16, 16, 3, 3), x(16), stride=2
conv_transpose3d: x(1, 16, d, d, d), x(16, 16, 3, 3, 3), x(16), stride=2
(avg|max)_pool(?P<k>\d)d: image(k), 3, 2
adaptive_(avg|max)_pool(?P<k>\d)d: image(k), 7
fractional_max_pool(?P<k>\d)d: image(k), 2, output_ratio=(0.7,) * k
max_unpool(?P<k>\d)d.*: *pooled(k), 2
unfold(_copy)?: x(n * m), 0, 8, 2
nn.functional.unfold: x(1, 16, s, s), 3
(interpolate|upsample_nearest|upsample_bilinear)(.nearest)?: x(2, 16, s, s), scale_factor=2.0
interpolate.(?P<mode>nearest-exact|bi.*|area): x(2, 16, s, s), scale_factor=1.7, mode=mode
interpolate.linear: image(1), scale_factor=1.7, mode="linear"
interpolate.trilinear: x(2, 16, d, d, d), scale_factor=1.7, mode="trilinear"
grid_sample: image(2), x(8, s, s, 2), align_corners=False
grid_sampler_(?P<k>\d)d: image(k), x(8, *image(k).shape[2:], k), 0, 0, False
pixel_(un)?shuffle: x(8, 16, s // 2 * 2, s // 2 * 2), 2
native_group_norm: image(2), x(16), x(16), 8, 16, s * s, 4, 1e-5
native_layer_norm: x(n, n), (n,), x(n), x(n), 1e-5
layer_norm: x(n, n), (n,), x(n), x(n)
rms_norm: x(n, n), (n,), x(n)
feature_alpha_dropout.without_train: x(n, n), 0.3, False
dropout([23]d)?|alpha_dropout|feature_alpha_dropout.with_train: image(3), 0.3, True
scaled_dot_product_attention: x(2, 4, m, 64), x(2, 4, m, 64), x(2, 4, m, 64), is_causal=True
multi_head_attention_forward: *[x(s, 8, 128)] * 3, 128, 4, *projections()
cross_entropy|nll_loss|multi_margin_loss: x(n, n), i(n, n)
linear_cross_entropy: x(h, m), x(n, m), i(n, h)
linear_cross_entropy.chunked: x(h, m), x(n, m), i(n, h), options=chunks()
linear_cross_entropy.chunked_none: x(h, m), x(n, m), i(n, h), reduction="none", options=chunks()
multilabel_margin_loss: x(m, s), i(s, m, s)
ctc_loss: x(m, 16, 32), Drawn((16, d), torch.int64, 1, 32), [m] * 16, [d] * 16
"""
ROWS = [line.split(": ", 1) for line in TABLE.strip().splitlines()]


def written_inputs(name, n):
    """The operator's positional and keyword arguments, or None if the table has none."""
    for spelling in (name, re.sub(r"^(nn\.functional|linalg)\.", "", name)):
        for pattern, arguments in ROWS:
            if match := re.fullmatch(pattern, spelling):
                named = {k: int(v) if v.isdigit() else v for k, v in match.groupdict().items()}
                return eval(f"(lambda *a, **k: (a, k))({arguments})", vocabulary(n) | named)
    return None


def vocabulary(n):
    m, s, d = n // 4, n * 9 // 100, round(n ** (2 / 3) / 5)

    def square(size=m):
        """Its singular values lie between 1 and 5."""
        return torch.randn(size, size) / size**0.5 + 3 * torch.eye(size)

    def definite():
        factor = square()
        return factor @ factor.T

    def image(dims):
        return Drawn((8, 16, *[(s * s, s, d)[dims - 1]] * dims))

    def pooled(dims):
        pool = getattr(torch.nn.functional, f"max_pool{dims}d")
        return pool(torch.randn(image(dims).shape), 2, return_indices=True)

    def projections():
        into, out = (Drawn((384, 128)), Drawn((384,))), (Drawn((128, 128)), Drawn((128,)))
        return *into, None, None, False, 0.0, *out

    makers = {
        "chunks": torch.nn.LinearCrossEntropyOptions,
        "x": lambda *shape: Drawn(shape),
        "positive": lambda *shape: Drawn(shape, low=0.1),
        "i": lambda high, *shape: Drawn(shape, torch.int64, 0, high),
    }
    return {"torch": torch, "Drawn": Drawn, "h": n // 2, **makers, **locals()}

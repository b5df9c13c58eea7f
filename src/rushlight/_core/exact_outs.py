"""The operators whose `out=` tensors must have the dtypes of their results. Others cast to them."""

_NAMES = """
addbmm addmm addmv alias_copy amax amin aminmax arange argmax argmin as_strided_copy baddbmm
bitwise_not bmm bucketize ceil complex conj_physical cross cummax cummin diag diagonal_copy dot
empty expand_copy eye floor frac frexp full gather gelu hardshrink heaviside histc histogram
index_add index_copy index_reduce index_select isin isneginf isposinf kthvalue linalg_cholesky
linalg_cholesky_ex linalg_cross linalg_det linalg_eigh linalg_eigvalsh linalg_inv linalg_inv_ex
linalg_ldl_factor linalg_ldl_factor_ex linalg_ldl_solve linalg_lu linalg_lu_factor
linalg_lu_factor_ex linalg_lu_solve linalg_matrix_norm linalg_multi_dot linalg_norm linalg_qr
linalg_slogdet linalg_solve linalg_solve_ex linalg_solve_triangular linalg_svd linalg_svdvals
linalg_vecdot linalg_vector_norm linear log_sigmoid logcumsumexp lu_solve lu_unpack masked_select
matmul mm mode msort multinomial mv nan_to_num nanquantile narrow_copy native_batch_norm neg
nonzero nonzero_static ones ormqr permute_copy polar qr quantile rand randn renorm round scatter
scatter_add scatter_reduce searchsorted sgn sign signbit slice_scatter softplus softshrink sort
split_with_sizes_copy squeeze_copy svd t_copy take take_along_dim tensordot topk transpose_copy
triangular_solve tril triu trunc unbind_copy unfold_copy unsqueeze_copy vdot view_copy zeros
max.dim median.dim min.dim nanmedian.dim
"""
EXACT_OUTS = frozenset(_NAMES.split())

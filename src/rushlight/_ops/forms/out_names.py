"""What ATen calls each `.out` overload and the arguments that it writes to."""

from __future__ import annotations

from rushlight._core.operator import Operator

# Where ATen departs from the rule below: `overload=its .out overload[:argument,argument]`.
_IRREGULAR = """
_native_batch_norm_legit.no_stats=no_stats_out:out,save_mean,save_invstd
_softmax_backward_data=out:grad_input adaptive_max_pool2d=out:out,indices
adaptive_max_pool3d=out:out,indices add.Tensor=out all.dim=out all=all_out any.dim=out any=all_out
arange.start_step=start_out bernoulli.p=float_out
binary_cross_entropy_backward=grad_input:grad_input copysign.Tensor=out div.Tensor=out
div.Tensor_mode=out_mode elu_backward=grad_input:grad_input empty.memory_format=out
fractional_max_pool2d=output:output,indices fractional_max_pool3d=output:output,indices
frobenius_norm.dim=out gelu_backward=grad_input:grad_input geqrf=a
hardtanh_backward=grad_input:grad_input kthvalue=values ldexp.Tensor=out
leaky_relu_backward=grad_input:grad_input linalg_cholesky_ex=L linalg_eigh=eigvals:eigvals,eigvecs
linalg_inv_ex=inverse linalg_matrix_rank.tol_tensor=out_tol_tensor
linalg_pinv.rcond_tensor=out_rcond_tensor linalg_svd=U max.dim=dim_max:max,max_values max.other=out
max=unary_out max_pool2d_with_indices=out:out,indices max_pool3d_with_indices=out:out,indices
mean.dim=out mean=dtype_out median.dim=dim_values min.dim=dim_min:min,min_indices min.other=out
min=unary_out mode=values mse_loss_backward=grad_input:grad_input mul.Tensor=out
nanmedian.dim=dim_values native_batch_norm=out:out,save_mean,save_invstd
nll_loss_backward=grad_input:grad_input nll_loss_forward=output norm.ScalarOpt_dim=out
norm.ScalarOpt_dim_dtype=dtype_out prod.dim_int=int_out qr=Q range.step=out
sigmoid_backward=grad_input:grad_input silu_backward=grad_input:grad_input
softplus_backward=grad_input:grad_input sort.stable=values_stable sort=values std.dim=out
sub.Tensor=out sum.dim_IntList=IntList_out svd=U tanh_backward=grad_input:grad_input
threshold_backward=grad_input:grad_input topk=values triangular_solve=X:X,M var.dim=out
xlogy.Scalar_Other=OutScalar_Other xlogy.Tensor=OutTensor
"""
_NAMES = dict(item.split("=") for item in _IRREGULAR.split())


def out_overload_name(op: Operator) -> tuple[str, list[str]]:
    """Return the name of the `.out` form of `op`, and the names of its extra arguments."""
    returns = op.schema.returns
    names = [result.name or f"out{at}" for at, result in enumerate(returns)]
    if len(returns) == 1:
        names = ["out"]
    elif {argument.name for argument in op.schema.arguments} & set(names):
        names = [f"out{at}" for at in range(len(returns))]
    regular = f"{op.overload}_out".removeprefix("_")
    known = _NAMES.get(f"{op.name}.{op.overload}".removesuffix("."), regular)
    overload, _, arguments = known.partition(":")
    return overload, arguments.split(",") if arguments else names

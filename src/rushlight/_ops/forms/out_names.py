"""What ATen calls each `.out` overload and the arguments that it writes to."""

from __future__ import annotations

from rushlight._core.operator import Operator

# Where ATen departs from the rule below: `overload=its .out overload[:argument,argument]`.
_IRREGULAR = """
_native_batch_norm_legit.no_stats=no_stats_out:out,save_mean,save_invstd
_softmax_backward_data=out:grad_input add.Tensor=out all.dim=out all=all_out any.dim=out any=all_out
arange.start_step=start_out bernoulli.p=float_out copysign.Tensor=out div.Tensor=out
div.Tensor_mode=out_mode empty.memory_format=out frobenius_norm.dim=out geqrf=a kthvalue=values
ldexp.Tensor=out max.dim=dim_max:max,max_values max.other=out max=unary_out mean.dim=out
mean=dtype_out median.dim=dim_values min.dim=dim_min:min,min_indices min.other=out min=unary_out
mode=values mul.Tensor=out nanmedian.dim=dim_values native_batch_norm=out:out,save_mean,save_invstd
prod.dim_int=int_out qr=Q range.step=out sort.stable=values_stable sort=values sub.Tensor=out
sum.dim_IntList=IntList_out svd=U topk=values triangular_solve=X:X,M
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

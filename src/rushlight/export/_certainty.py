"""Which sizes that are equal in all the samples are really fixed.

A size that is a polynomial in the dynamic sizes is constant if its samples agree. One that was
clamped or rounded need not be: `x[:2]` has one row at a batch of one, and `x[100_000:]` has none in
any sample. Such a value, and all that is computed from it, is *unsure*, and the graph reads its
sizes when it runs.
"""

from __future__ import annotations

import operator
from typing import Any

from rushlight._core.arguments import tensors_in
from rushlight._core.operator import Operator, Tag
from rushlight._graphs.node import Node, leaves_of, map_arg
from rushlight._graphs.samples import Samples
from rushlight._graphs.sizes import SymInt
from rushlight._graphs.traced import Traced

_POLYNOMIAL = (operator.add, operator.sub, operator.mul, operator.neg, operator.getitem)
# The operators that may drop or combine dynamic sizes without clamping or rounding any.
_REGULAR = {
    "sym_size", "sym_stride", "view", "_unsafe_view", "reshape", "flatten", "unflatten", "select",
    "expand", "repeat", "cat", "stack", "index", "index_select", "gather", "embedding", "unbind",
    "mm", "bmm", "addmm", "baddbmm", "matmul", "linear", "einsum", "sum", "mean", "amax", "amin",
    "max", "min", "argmax", "argmin", "var", "std", "any", "all", "logsumexp", "linalg_vector_norm",
    "scaled_dot_product_attention", "adaptive_avg_pool1d", "adaptive_avg_pool2d", "lstm", "gru",
    "rnn_tanh", "rnn_relu", "zeros", "ones", "full", "empty", "new_zeros", "new_ones", "new_full",
    "new_empty", "cross_entropy_loss", "nll_loss", "mse_loss",
}  # fmt: skip
_TAKE_A_MINIMUM = ("linalg_", "_linalg_", "svd", "qr", "geqrf", "diag")
_UNBOUNDED = 1 << 62  # What stands for the end of a slice that has none.


def is_unsure(node: Node) -> bool:
    """Whether the samples may misrepresent a node's sizes, or the number that it gives."""
    if "unsure" not in node.meta:
        name = getattr(node.operator, "name", None)
        is_regular = node.op == "placeholder" or node.target in _POLYNOMIAL or name in _REGULAR
        node.meta["unsure"] = not is_regular or any(map(is_unsure, node.all_input_nodes))
    return node.meta["unsure"]


def judge(node: Node, results: list[Any], samples: Samples) -> None:
    """Decide whether the results of a call, which are given for each sample, are unsure."""
    branches = [arg.graph.output_node() for arg in node.args if hasattr(arg, "_graph")]
    sources = [source for each in (node, *branches) for source in each.all_input_nodes]
    op = node.operator
    node.meta["unsure"] = any(map(is_unsure, sources)) or (
        op is not None and _may_clamp(op, node, results, samples)
    )


def _may_clamp(op: Operator, node: Node, results: list[Any], samples: Samples) -> bool:
    if op.name in _REGULAR or Tag.pointwise in op.tags:
        return False
    args = leaves_of(map_arg((node.args, node.kwargs), lambda source: source.meta.get("val")))
    numbers = [arg.values if type(arg) is SymInt else (arg,) * samples.count for arg in args]
    groups = [_sizes(arg._samples) for arg in args if type(arg) is Traced]
    groups += [[each for each in numbers if type(each[0]) is int]]
    dynamic = [{samples.key(n) for n in group if samples.varies(n)} for group in groups]
    if not (given := set().union(*dynamic)):
        return False
    fixed = [abs(n[0]) for group in groups for n in group if not samples.varies(n)]
    sampled, uppers = min(map(max, given)), [symbol.upper for symbol in samples.values]
    is_unsampled = any(
        sampled <= n < _UNBOUNDED and not (n == sampled and n in uppers) for n in fixed
    )
    if op.name.startswith(_TAKE_A_MINIMUM) or (
        op.name.startswith(("slice", "split")) and is_unsampled
    ):
        return True
    # Any other call is trusted if its results have just the dynamic sizes that it was given.
    most = max(sum(map(samples.varies, group)) for group in groups)
    for result in zip(*(tensors_in(each) for each in results)):
        kept = [samples.key(n) for n in _sizes(result) if samples.varies(n)]
        if set(kept) != given or len(kept) < most:
            return True
    return False


def _sizes(tensors: Any) -> list[tuple[int, ...]]:
    """Return the samples of each size of a tensor, from the samples of the tensor."""
    return list(zip(*(tensor._spec.shape for tensor in tensors)))

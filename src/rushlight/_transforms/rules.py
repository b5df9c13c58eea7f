"""Batching rules, by family.

A rule runs with its layer popped. It returns results whose first dimension is the batch, or
`NotImplemented` to leave the call to the decomposition or the loop.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core import devices, dtypes
from rushlight._core.arguments import NUMBERS, map_tensors, specs_of, tensors_in
from rushlight._core.operator import Kind, Operator, Tag
from rushlight._core.overloads import aten
from rushlight._core.plans import View
from rushlight._core.spec import Spec, wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._ops.shapes.views import infer_size


class Call:
    """One call: its arguments as an example sees them, and as they will be handed down."""

    def __init__(
        self, op: Operator, examples: Sequence[Any], args: list[Any], batched: list[Any], size: int
    ) -> None:
        self.op, self.examples, self.args = op, examples, args
        self.batched, self.size = batched, size
        self.position = op.code.derivative.position

    def run(self, /, **changed: Any) -> Any:
        for name, value in changed.items():
            self.args[self.position[name]] = value
        return self.op.code.boxed(*self.args)

    def get(self, name: str, default: Any = None) -> Any:
        return self.args[self.position[name]] if name in self.position else default

    def update(self, function: Callable[[Tensor, bool], Tensor], *positions: int) -> None:
        """Replace the tensors at `positions`, or all, with `function(tensor, is_batched)`."""
        for at in positions or self.op.code.tensors:
            value = self.args[at]
            if type(value) is tuple:
                pairs = zip(value, self.batched[at])
                self.args[at] = tuple([None if x is None else function(x, b) for x, b in pairs])
            elif isinstance(value, Tensor):
                self.args[at] = function(value, self.batched[at])

    def align(self, rank: int, *positions: int) -> None:
        """Give the examples of each batch `rank` dimensions, so that all broadcast as one would."""
        self.update(lambda x, is_batched: _padded(x, 1, rank + 1) if is_batched else x, *positions)

    def batch_all(self, *positions: int) -> None:
        self.update(lambda x, b: x if b else x.expand(self.size, *x.shape), *positions)

    @property
    def rank(self) -> int:
        return max([tensor.ndim for tensor in tensors_in(self.examples)])

    @property
    def only_first_is_batched(self) -> bool:
        return not any(self.batched[at] for at in self.op.code.tensors[1:])


def _padded(tensor: Tensor, dim: int, ndim: int) -> Tensor:
    """Return a view with `ndim` dimensions, the new ones at `dim`."""
    shape, missing = tensor._spec.shape, ndim - tensor.ndim
    return tensor.view((*shape[:dim], *(1,) * missing, *shape[dim:])) if missing > 0 else tensor


Rule = Callable[[Call], Any]
_RULES: dict[str, Rule] = {}


def rule_for(names: str) -> Callable[[Rule], Rule]:
    """Declare the rule of some `aten` operators: every overload of `name`, or `name.overload`."""

    def declare(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(names.split(), rule))
        return rule

    return declare


@functools.lru_cache(4096)
def find(op: Operator) -> Rule | None:
    if op.namespace != "aten":
        return None
    for name in (op.name, *((op.functional.name,) if op.functional else ())):
        if rule := _RULES.get(f"{name}.{op.overload or 'default'}") or _RULES.get(name):
            return rule
    if Tag.pointwise in op.tags:
        return _pointwise
    if Tag.reduction in op.tags and "dim" in op.code.derivative.position:
        return _along_dims
    return _strided if op.kind is Kind.VIEW else None


# Elements.


@rule_for("complex polar isclose _standard_gamma_grad _dirichlet_grad")
def _pointwise(call: Call) -> Any:
    tensors = tensors_in(call.examples)
    if len(tensors) > 1:
        if any(not x.ndim for x in tensors) and len({x.dtype for x in tensors}) > 1:
            _promote_as_examples(call)
        rank = call.rank
        if call.op.writes_self and rank > tensors[0].ndim:
            return NotImplemented  # The decomposition has the error.
        call.align(rank)
    return call.run()


def _promote_as_examples(call: Call) -> None:
    """A batch of 0-dim tensors has a dimension, but must be promoted as if it had none."""
    positions = [at for at in call.op.code.tensors if isinstance(call.args[at], (Tensor, *NUMBERS))]
    common = dtypes.result_type([call.examples[at] for at in positions])
    if dtypes.result_type([call.args[at] for at in positions]) is not common:
        for at in positions[call.op.writes_self :]:
            example = call.examples[at]
            if (
                isinstance(example, Tensor)
                and not example.ndim
                and example.dtype is not dtypes.bool
            ):
                call.args[at] = call.args[at].to(common)


@rule_for(
    "fill.Scalar zero _check_indices _check_divisor _check_factorisation alias detach lift_fresh "
    "_conj _neg_view view_as_real view_as_complex"
)
def _unchanged(call: Call) -> Any:
    return call.run()


@rule_for("clone _to_copy")
def _copy_of(call: Call) -> Any:
    memory_format = call.get("memory_format")
    if memory_format in (None, devices.preserve_format, devices.contiguous_format):
        return call.run()
    spec, values = call.examples[0]._spec.like(None, memory_format), call.run(memory_format=None)
    return values.new_empty_strided(values.shape, (spec.span, *spec.strides)).copy_(values)


@rule_for("copy")
def _copy_into(call: Call) -> Any:
    call.batch_all(0)
    call.align(call.examples[0].ndim)
    return call.run()


@rule_for("new_empty new_empty_strided new_full")
def _new(call: Call) -> Any:
    size, stride = call.get("size"), call.get("stride")
    if stride is not None:
        call.args[2] = (Spec(size, dtypes.uint8, strides=stride).span, *stride)
    return call.run(size=(call.size, *size))


# Dimensions.


def _shifted(dim: Any, ndim: int) -> Any:
    if type(dim) is tuple:
        return tuple([wrap_dim(each, ndim) + 1 for each in dim])
    return wrap_dim(dim, ndim) + 1


@rule_for(
    "cumsum cumprod cummax cummin logcumsumexp sort topk kthvalue median.dim nanmedian.dim mode "
    "_softmax _log_softmax _softmax_backward_data _log_softmax_backward_data _fft_c2c _fft_r2c "
    "_fft_c2r hash_tensor"
)
def _along_dims(call: Call) -> Any:
    """Operands of one rank, and a `dim` that names one dimension, several, or all."""
    ndim, dim = call.examples[0].ndim, call.get("dim")
    if dim == () and (call.op.name in ("any", "all") or Tag.reduction not in call.op.tags):
        return NotImplemented
    call.batch_all()
    takes_list = call.op.code.arguments[call.position["dim"]].type.is_list
    if ndim and (takes_list or dim is not None):
        return call.run(dim=_shifted(tuple(range(ndim)) if dim in (None, ()) else dim, ndim))
    if dim is not None:
        _shifted(dim, ndim)  # Refuses a dimension that a 0-dim tensor does not have.
    call.update(lambda x, _: x.reshape(call.size, x.shape[1:].numel()))
    shape = (call.size,) + (1,) * (ndim if call.get("keepdim") else 0)
    result = call.run(dim=(1,) if takes_list else 1)
    return result if call.op.writes_self else map_tensors(lambda x: x.view(shape), result)


@rule_for("sum.default mean.default")
def _over_everything(call: Call) -> Any:
    whole = _padded(call.args[0], 1, 2)
    reduce = getattr(aten, call.op.name)
    return reduce(whole, tuple(range(1, whole.ndim)), dtype=call.get("dtype"))


@rule_for("flip")
def _flip(call: Call) -> Any:
    ndim = call.examples[0].ndim
    dims = _shifted(call.get("dims"), ndim)
    return call.run(dims=dims if ndim else ())


@rule_for("cat stack")
def _join(call: Call) -> Any:
    ranks = {tensor.ndim for tensor in call.examples[0]}
    ndim = max(ranks) + (call.op.name == "stack")
    if len(ranks) > 1 or not ndim:
        return NotImplemented
    call.batch_all()
    return call.run(dim=_shifted(call.get("dim"), ndim))


@rule_for("select_backward slice_backward")
def _in_zeros(call: Call) -> Any:
    sizes = call.get("input_sizes")
    call.align(len(sizes) - (call.op.name == "select_backward"))
    return call.run(input_sizes=(call.size, *sizes), dim=_shifted(call.get("dim"), len(sizes)))


# Views.


def _strided(call: Call) -> Any:
    """Any view: the geometry that an example's view has, with the batch's own stride in front."""
    whole = call.args[0]

    def viewed(view: View) -> Tensor:
        if view.spec.dtype is not whole.dtype:
            raise RuntimeError(f"vmap: {call.op} cannot be batched for these arguments")
        offset = None
        if view.offset or view.from_storage_start:
            offset = view.offset + (0 if view.from_storage_start else whole.storage_offset())
        shape, strides = (call.size, *view.spec.shape), (whole.stride(0), *view.spec.strides)
        return whole.as_strided(shape, strides, offset)

    views = call.op.body(*specs_of(call.examples))
    return viewed(views) if type(views) is View else tuple(map(viewed, views))


@rule_for("select slice unbind split split_with_sizes transpose squeeze.dim squeeze.dims")
@rule_for("diagonal unfold")
def _view_along_dims(call: Call) -> Any:
    ndim = call.examples[0].ndim
    if not ndim:
        return _strided(call)
    names = call.position.keys() & {"dim", "dim0", "dim1", "dim2", "dimension"}
    return call.run(**{name: _shifted(call.get(name), ndim) for name in names})


@rule_for("view.default")
def _view(call: Call) -> Any:
    return call.run(size=(call.size, *infer_size(call.get("size"), call.examples[0].numel())))


@rule_for("view.dtype")
def _reinterpret(call: Call) -> Any:
    call.op.body(*specs_of(call.examples))  # Refuses what an example would refuse.
    return call.run()


@rule_for("squeeze.default")
def _squeeze(call: Call) -> Any:
    return call.args[0].squeeze(tuple(range(1, call.args[0].ndim)))


@rule_for("unsqueeze")
def _unsqueeze(call: Call) -> Any:
    return call.run(dim=_shifted(call.get("dim"), call.args[0].ndim))


@rule_for("t")
def _transpose_matrix(call: Call) -> Any:
    return call.args[0].transpose(1, 2) if call.args[0].ndim == 3 else _strided(call)


@rule_for("permute")
def _permute(call: Call) -> Any:
    return call.run(dims=(0, *_shifted(call.get("dims"), call.examples[0].ndim)))


@rule_for("expand")
def _expand(call: Call) -> Any:
    size = call.op.body(*specs_of(call.examples)).spec.shape
    call.align(len(size))
    return call.run(size=(call.size, *size))


# Lookups and products.


@rule_for("_take _put")
def _lookup(call: Call) -> Any:
    """The batch becomes the first of the dimensions that follow the indexed ones."""
    example, count = call.examples[0], len(call.examples[1])
    rank = max(example.ndim - count, *[x.ndim for x in tensors_in(call.examples[1:])])
    is_take = call.op.name == "_take"
    call.align(rank, *call.op.code.tensors[1:])
    if is_take and not call.batched[0]:
        return call.run()
    call.batch_all(0)
    whole = call.args[0]
    result = call.run(self=_padded(whole.movedim(0, count), count + 1, count + 1 + rank))
    return result if is_take or call.op.writes_self else result.movedim(count, 0).view(whole.shape)


@rule_for("mm bmm _broadcast_mm")
def _product(call: Call) -> Any:
    call.op.body(*specs_of(call.examples))  # Refuses what an example would refuse.
    call.align(call.rank)
    left, right = call.args
    if left.shape[-1] == 1:  # Outer products, as in the gradient of one example's weights.
        return left.contiguous() * right.contiguous()
    if left.ndim == 2 and right.shape[-1] == 1:  # One product serves a batch of vectors.
        return (right.squeeze(-1) @ left.t()).unsqueeze(-1)
    return left @ right


@rule_for("_search")
def _search(call: Call) -> Any:
    sequence, values = call.examples[:2]
    if not sequence.ndim or not isinstance(values, Tensor):
        return NotImplemented
    if sequence.ndim == 1 and not call.batched[0]:
        return call.run()
    call.batch_all()
    if sequence.ndim == 1:
        call.args[1] = call.args[1].reshape(call.size, values.numel())
    return call.run().view((call.size, *values.shape))


@rule_for("linear isin.Tensor_Tensor _pivots_to_order")
def _leading_dims_of_first(call: Call) -> Any:
    """The first operand takes any leading dimensions."""
    return call.run() if call.only_first_is_batched and call.examples[0].ndim else NotImplemented


@rule_for("convolution")
def _merged_with_own_batch(call: Call) -> Any:
    example = call.examples[0]
    if not call.only_first_is_batched or example.ndim != call.examples[1].ndim:
        return NotImplemented
    result = call.run(input=call.args[0].flatten(0, 1))
    return result.view((call.size, len(example), *result.shape[1:]))


@rule_for(
    "_invert _cholesky linalg_det _cofactors linalg_slogdet linalg_eigh linalg_eigvalsh linalg_eig "
    "linalg_eigvals linalg_matrix_exp _lu_factor _ldl_factor linalg_svd linalg_svdvals _qr geqrf "
    "_solve_triangular"
)
def _matrices(call: Call) -> Any:
    """Matrices whose leading dimensions broadcast."""
    if any(tensor.ndim < 2 for tensor in tensors_in(call.examples)):
        return NotImplemented  # The loop has the error.
    call.align(call.rank)
    return call.run()


@rule_for("_solve")
def _solve(call: Call) -> Any:
    if (result := _matrices(call)) is NotImplemented:
        return result
    solution, codes = result  # There is a code for each matrix of the first operand.
    shape = (call.size, *call.examples[0].shape[:-2])
    return solution, codes.view(shape) if call.batched[0] else codes.expand(shape).contiguous()

"""Jacobians, Hessians and their products with vectors, for functions of tensors or tuples of them.

Results have no history unless `create_graph` is set. With `strict`, a result that does not depend
on an input is an error; otherwise its derivative is zero.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rushlight import autograd
from rushlight._api.modes import enable_grad
from rushlight._core.custom import as_results, like_outputs
from rushlight._core.overloads import aten
from rushlight._core.pytree import tree_map
from rushlight._core.tensor import Tensor
from rushlight.func import grad, jacfwd, vmap
from rushlight.func._jacobians import basis_for, split_by

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

Function = Callable[..., Any]


def _tensors(values: Any, what: str) -> tuple[Tensor, ...]:
    for value in as_results(values):
        if not isinstance(value, Tensor):
            raise TypeError(
                f"The {what} must be either a Tensor or a tuple of Tensors, got {type(value)}"
            )
    return as_results(values)


def _own_inputs(inputs: Any, create_graph: bool) -> tuple[Tensor, ...]:
    """Return a distinct tensor to differentiate for in the place of each input."""
    return tuple(
        x.view(x.shape) if create_graph and x.requires_grad else x.detach().requires_grad_()
        for x in _tensors(inputs, "inputs")
    )


def _vectors(v: Any, likes: Sequence[Tensor]) -> tuple[Tensor, ...]:
    if v is None and (len(likes) != 1 or likes[0].numel() != 1):
        raise RuntimeError("The vector v can only be None if it stands for a single element")
    vectors = (aten.ones_like(likes[0]),) if v is None else _tensors(v, "v")
    given, expected = [x.shape for x in vectors], [x.shape for x in likes]
    if given != expected:
        raise RuntimeError(f"v has invalid size: should be {expected} but got {given}")
    return vectors


def _pull_back(
    outputs: Sequence[Tensor], inputs: Sequence[Tensor], seeds: Any, create: bool, strict: bool
) -> tuple[Tensor, ...]:
    pairs = [pair for pair in zip(outputs, seeds) if pair[0].requires_grad]
    grads: Sequence[Any] = [None] * len(inputs)
    if pairs:
        roots, seeds = zip(*pairs)
        grads = autograd.grad(roots, inputs, seeds, True, create, allow_unused=True)
    if strict and (len(pairs) < len(outputs) or any(found is None for found in grads)):
        raise RuntimeError("an output is independent of an input, which strict mode does not allow")
    return tuple(aten.zeros_like(x) if found is None else found for x, found in zip(inputs, grads))


def _push_forward(
    outputs: Sequence[Tensor], inputs: Sequence[Tensor], vectors: Any, create: bool, strict: bool
) -> tuple[Tensor, ...]:
    """The gradients are linear in their seeds, so their own gradient is the forward product."""
    seeds = [aten.ones_like(output).requires_grad_() for output in outputs]
    return _pull_back(
        _pull_back(outputs, inputs, seeds, True, strict), seeds, vectors, create, strict
    )


def _finished(results: Any, create_graph: bool) -> Any:
    return results if create_graph else tree_map(lambda tensor: tensor.detach(), results)


def _scalar(output: Any) -> Tensor:
    if not isinstance(output, Tensor) or output.numel() != 1:
        raise RuntimeError("The function should return a single Tensor with a single element")
    return output


@enable_grad()
def vjp(
    func: Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """Return `func(*inputs)`, and the product of `v` with its Jacobian."""
    own = _own_inputs(inputs, create_graph)
    outputs = _tensors(result := func(*own), "outputs")
    product = _pull_back(outputs, own, _vectors(v, outputs), create_graph, strict)
    return _finished((result, like_outputs(product, inputs)), create_graph)


@enable_grad()
def jvp(
    func: Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """Return `func(*inputs)`, and the product of its Jacobian with `v`."""
    own = _own_inputs(inputs, create_graph)
    outputs = _tensors(result := func(*own), "outputs")
    product = _push_forward(outputs, own, _vectors(v, own), create_graph, strict)
    return _finished((result, like_outputs(product, result)), create_graph)


def _hessian_product(
    multiply: Any, func: Function, inputs: Any, v: Any, create_graph: bool, strict: bool
) -> tuple[Any, Any]:
    own = _own_inputs(inputs, create_graph)
    output = _scalar(func(*own))
    gradients = _pull_back([output], own, [None], True, strict)
    product = multiply(gradients, own, _vectors(v, own), create_graph, strict)
    return _finished((output, like_outputs(product, inputs)), create_graph)


@enable_grad()
def vhp(
    func: Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """Return the scalar `func(*inputs)`, and the product of `v` with its Hessian."""
    return _hessian_product(_pull_back, func, inputs, v, create_graph, strict)


@enable_grad()
def hvp(
    func: Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """Return the scalar `func(*inputs)`, and the product of its Hessian with `v`."""
    return _hessian_product(_push_forward, func, inputs, v, create_graph, strict)


def _blocks(
    output: Tensor, inputs: Sequence[Tensor], create: bool, strict: bool, vectorize: bool
) -> list[Tensor]:
    """Return the Jacobian of one output for each input."""

    def row(seed: Tensor) -> tuple[Tensor, ...]:
        return _pull_back([output], inputs, [seed], create, strict)

    def axis(index: int) -> Tensor:
        seed = output.new_zeros(output.numel())
        seed[index] = 1
        return seed.view(output.shape)

    if vectorize or not output.numel():
        batches = vmap(row)(basis_for([output])[0])
    else:
        batches = map(aten.stack, zip(*[row(axis(index)) for index in range(output.numel())]))
    return [split_by(batch, [output], 0)[0] for batch in batches]


@enable_grad()
def jacobian(
    func: Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """Return the Jacobian of `func`: a block for each output and input. `vectorize` uses vmap."""
    if strategy not in ("forward-mode", "reverse-mode"):
        raise AssertionError(
            f"Expected strategy 'forward-mode' or 'reverse-mode', got {strategy!r}"
        )
    if strict and vectorize:
        raise RuntimeError("`strict=True` and `vectorize=True` are not supported together")
    own = _own_inputs(inputs, create_graph)
    if strategy == "forward-mode":
        if not vectorize:
            raise NotImplementedError("Computing a Jacobian by forward mode needs vectorize=True")
        argnums = tuple(range(len(own))) if isinstance(inputs, tuple) else 0
        return _finished(jacfwd(func, argnums)(*own), create_graph)
    outputs = _tensors(result := func(*own), "outputs")
    rows = [like_outputs(_blocks(x, own, create_graph, strict, vectorize), inputs) for x in outputs]
    return _finished(like_outputs(rows, result), create_graph)


def hessian(
    func: Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    """Return the Hessian of the scalar `func`: a block for each pair of inputs."""

    def gradients(*own: Tensor) -> Any:
        if outer_jacobian_strategy == "forward-mode":
            argnums = tuple(range(len(own)))
            grads = grad(lambda *args: _scalar(func(*args)).sum(), argnums)(*own)
        else:
            grads = _pull_back([_scalar(func(*own))], own, [None], True, strict)
        return like_outputs(grads, inputs)

    return jacobian(gradients, inputs, create_graph, strict, vectorize, outer_jacobian_strategy)

"""What `export` and `jit` assume of every operator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._core.arguments import map_tensors, tensors_in
from rushlight._core.generator import default_generator
from rushlight._core.operator import Operator, Tag
from rushlight._core.overrides import as_call
from rushlight._core.state import local
from rushlight._core.tensor import Tensor
from rushlight._graphs.graph import Graph
from rushlight._graphs.node import leaves_of
from rushlight.export import export
from rushlight.export._tracer import GuardOnDataDependentSymNode
from rushlight.jit import _ir, _operators, _passes
from rushlight.jit._types import TENSOR
from rushlight.nn import Module
from rushlight.opcheck.cases import Case, Violation
from rushlight.testing import assert_close


def _with_tensors(args: Sequence[Any], tensors: Sequence[Any]) -> Any:
    remaining = iter(tensors)
    return map_tensors(lambda _: next(remaining), tuple(args))


class _CallThenWrite(Module):
    """Calls an operator and writes to each result, which shows up any alias that was lost."""

    def __init__(self, op: Operator, args: Sequence[Any]) -> None:
        super().__init__()
        self.op, self.args = op, args

    def forward(self, *tensors: Tensor) -> Any:
        results = tensors_in(self.op.code.boxed(*_with_tensors(self.args, tensors)))
        copies = [result.clone() for result in results]
        for result in results:
            if not result._spec.overlaps_itself:
                result.zero_()
        return copies


def check_functionalised(case: Case) -> bool:
    """A functionalised call has no writes, and leaves results and inputs as eager mode does."""
    op, args = case.op, case.arguments()
    if op.conservative or op.namespace != "aten" or "empty" in op.name:
        return False
    model = _CallThenWrite(op, args)
    with local.using(grad_enabled=False):
        try:
            program = export(model, tuple(tensors_in(args))).run_decompositions({})
        except (NotImplementedError, GuardOnDataDependentSymNode):
            return False  # A refusal is not a wrong program.
        for called in filter(None, (node.operator for node in program.graph.nodes)):
            if called.written or called.must_be_expanded:
                raise Violation(f"{called} is left in a functionalised graph")
        outcomes = []
        for run in (program.module(), model):
            model.args = case.arguments()
            inputs = tensors_in(model.args)
            default_generator.manual_seed(0)
            outcomes.append((run(*inputs), inputs))
    has_generator = any(hasattr(leaf, "initial_seed") for leaf in leaves_of(args))
    if not has_generator:  # Otherwise the two runs draw from different generators.
        assert_close(*outcomes, equal_nan=True)
    return True


def check_analysis(case: Case) -> bool:
    """Whatever script's analyses claim of a result is true of the real one."""
    op, args = case.op, case.arguments()
    if op.conservative or Tag.inplace_view in op.tags or _operators.result_type(op) != TENSOR:
        return False
    if not op.written and op.formulas:
        args = map_tensors(lambda x: x.detach().requires_grad_(x.dtype.is_inexact), args)
    graph, tensors = Graph(), tensors_in(args)
    inputs = [graph.placeholder("input", TENSOR) for _ in tensors]
    for node, tensor in zip(inputs, tensors):
        _ir.Value(node).inferTypeFrom(tensor)
    call = as_call(op, _with_tensors(args, inputs), "operator")
    graph.output(result := graph.call_function(op.public, *call, TENSOR))
    _passes.complete_shape_analysis(graph, tensors)
    _passes.propagate_requires_grad(graph)
    claimed, true = vars(_ir.facts(result)), vars(_ir.facts(case.run(args)))
    for name, value in claimed.items():
        if value is not None and value != true[name]:
            raise Violation(f"analysis says that {name} is {value}, but it is {true[name]}")
    return True

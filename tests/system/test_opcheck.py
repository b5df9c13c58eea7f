"""Each defect that PyTorch once had is planted in a scratch operator, for the checker to name."""

import subprocess
import sys

import numpy as np
import pytest
import torch

from rushlight._core import registry
from rushlight._core.operator import Kind, Operator
from rushlight._core.spec import Spec
from rushlight._ops.declare import composite, fused, primitive
from rushlight._ops.pointwise.family import pointwise
from rushlight._transforms.batching import user_rules
from rushlight.jit import _passes
from rushlight.opcheck import AliasCheckMode, Violation, check_operator, operators_matching


def vector(make):
    return [(make(3),)]


@pytest.fixture(autouse=True)
def forget_scratch_operators():
    yield
    for op in registry.all_operators():
        if op.namespace == "scratch":
            registry.unregister(op)


def without_samples():
    return composite("scratch::f(Tensor self) -> Tensor")(lambda self: self + 1)


def conservative_yet_annotated():
    op = composite("scratch::f(Tensor(a!) self) -> ()", samples=vector)(lambda self: None)
    op.conservative = True  # As if an exception had been made at definition.
    return op


def foreach_without_derivative():
    def zero_each(tensors):
        for tensor in tensors:
            tensor.detach().zero_()

    schema = "scratch::_foreach_zero_(Tensor(a!)[] self) -> ()"
    op = composite(schema, samples=lambda make: [([make(2), make()],)])(zero_each)
    op.reference = registry.find("zero")
    return op


def missing_conjugate():
    op = pointwise("scratch::f(Tensor self) -> Tensor")(lambda self: self * self)
    op.derivative("self")(lambda grad, self: 2 * grad * self)
    return op


def unconjugated_scalar():
    schema = "scratch::f(Tensor self, Scalar alpha) -> Tensor"
    op = fused(schema, samples=lambda make: [(make(3), 2)])(lambda self, alpha: self * alpha)
    op.derivative("self")(lambda grad, alpha: grad * alpha)
    return op


def formula_outside_operators():
    op = pointwise("scratch::f(Tensor self) -> Tensor", accepts="float")(lambda self: self * self)
    op.derivative("self")(lambda grad, self: 2 * grad * self.detach())
    return op


def batching_that_stacks_undefined_results():
    schema = "scratch::f(Tensor self, bool[2] output_mask) -> (Tensor, Tensor)"
    op = primitive(schema, samples=lambda make: [(make(3), [True, False])], constant="self")(
        lambda self, mask: tuple(self.new() if wanted else None for wanted in mask)
    )
    op.kernel(lambda self, mask: [self + self if wanted else None for wanted in mask])
    user_rules[op] = lambda info, dims, self, mask: ((self + self, self * 0), (dims[0], dims[0]))
    return op


def keys_narrowed_to_32_bits():
    def samples(make):
        return [(torch.tensor([5, 5 + (1 << 32)]),)]

    op = fused("scratch::f(Tensor self) -> Tensor", samples=samples)(lambda self: self == 5)
    user_rules[op] = lambda info, dims, keys: (keys.int() == 5, dims[0])
    return op


def untagged_alias():
    schema = "scratch::dropout(Tensor self, bool train) -> Tensor"
    return composite(schema, samples=lambda make: [(make(3), True), (make(3), False)])(
        lambda self, train: self * 2 if train else self
    )


def untagged_write():
    schema = "scratch::norm(Tensor self, Tensor running) -> Tensor"
    return composite(schema, samples=lambda make: [(make(3), make(3))])(
        lambda self, running: self - running.add_(1)
    )


def tagged_primitive():
    options = {"samples": vector, "tags": "maybe_aliasing_or_mutating"}
    return fused("scratch::f(Tensor self) -> Tensor", **options)(lambda self: self + 1)


def with_own_kernel(rule, kernel, samples):
    op = primitive("scratch::f(Tensor self) -> Tensor", samples=samples, constant="self")(rule)
    op.kernel_factory(lambda result, self: kernel)
    return op


def shape_rule_wrong_on_0_dim():
    def rule(self):
        return self.new((*self.shape, 1) if self.ndim else ())

    return with_own_kernel(rule, lambda x: x[..., None].copy(), lambda m: [(m(3),), (m(),)])


def shape_rule_that_ignores_the_default_dtype():
    def kernel(array):
        return np.ones(array.shape, torch.get_default_dtype().numpy)

    return with_own_kernel(
        lambda self: Spec(self.shape, torch.float32, self.device), kernel, vector
    )


def lowering_that_differs():
    op = pointwise("scratch::f(Tensor self) -> Tensor", numpy=np.sin, scalar="cos")(lambda x: None)
    op.derivative("self")(lambda grad, self: grad * self.cos().conj())
    return op


DEFECTS = [
    (without_samples, "samples", "no samples"),
    (conservative_yet_annotated, "schema", "conservative"),
    (foreach_without_derivative, "foreach", "differs from the loop"),
    (missing_conjugate, "gradients", "complex128"),
    (unconjugated_scalar, "gradients", "complex scalars"),
    (formula_outside_operators, "second_gradients", "finite differences"),
    (batching_that_stacks_undefined_results, "vmap", "differs from the loop"),
    (keys_narrowed_to_32_bits, "vmap", "differs from the loop"),
    (
        untagged_alias,
        "aliasing",
        "sample 1, float64: result 0 of scratch.dropout.default is an alias",
    ),
    (untagged_write, "aliasing", "writes to 'running'"),
    (tagged_primitive, "aliasing", "only a composite"),
    (shape_rule_wrong_on_0_dim, "shapes", "sample 1"),
    (shape_rule_that_ignores_the_default_dtype, "default_dtype", "the shape rule float32"),
    (lowering_that_differs, "compiled", "differs from eager"),
]


@pytest.mark.parametrize(
    ("plant", "invariant", "phrase"), DEFECTS, ids=lambda x: getattr(x, "__name__", "")
)
def test_the_checker_names_a_planted_defect(plant, invariant, phrase):
    failures = {failure.invariant: str(failure) for failure in check_operator(plant())}
    assert phrase in failures[invariant]


def test_the_checker_names_an_analysis_that_loses_requires_grad(monkeypatch):
    op = pointwise("scratch::f(Tensor self) -> Tensor")(lambda self: self + self)
    op.derivative("self")(lambda grad: 2 * grad)
    assert not check_operator(op, ["analysis"])
    monkeypatch.setattr(_passes, "_gradient_rule", lambda *_: _passes.TensorType(needs_grad=False))
    (failure,) = check_operator(op, ["analysis"])
    assert "says that needs_grad is False" in str(failure)


def test_two_variants_cannot_share_an_overload_name():
    without_samples()
    with pytest.raises(RuntimeError, match="already defined"):
        composite("scratch::f(Tensor[] tensors) -> Tensor")(sum)


def test_conservative_and_annotated_is_refused_at_definition():
    with pytest.raises(RuntimeError, match="alias annotations"):
        Operator("scratch::f(Tensor(a!) self) -> ()", Kind.COMPOSITE, print, conservative=True)


def test_sound_operators_pass():
    operators = operators_matching(r"aten\.(mul_?|select|_foreach_zero_|backward)\.")
    assert len(operators) >= 10
    assert [str(failure) for op in operators for failure in check_operator(op)] == []


def test_the_debug_mode_checks_a_programs_calls():
    torch.library.define("checked::bump", "(Tensor x) -> Tensor")
    torch.library.impl("checked::bump", "cpu", lambda x: torch.tensor(x.numpy().__iadd__(1)))
    model = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.BatchNorm1d(3), torch.nn.Dropout())
    with AliasCheckMode():
        model(torch.randn(4, 3)).sum().backward()
        torch.optim.Adam(model.parameters()).step()
        with pytest.raises(Violation, match="writes to 'x'"):
            torch.ops.checked.bump(torch.ones(2))


def test_the_debug_switch_runs_a_script(tmp_path):
    script = tmp_path / "program.py"
    script.write_text(
        "import torch\n"
        "torch.library.define('demo::f', '(Tensor x) -> Tensor')\n"
        "torch.library.impl('demo::f', 'cpu', lambda x: x.view(-1))\n"
        "torch.ops.demo.f(torch.ones(2))\n"
    )
    command = [sys.executable, "-m", "rushlight.opcheck", "--run", str(script)]
    assert "is an alias of 'x'" in subprocess.run(command, capture_output=True, text=True).stderr

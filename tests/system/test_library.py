"""Users' operators, under autograd, `vmap`, autocast, modes and `compile`."""

import itertools
from collections.abc import Sequence

import pytest
import torch
from torch import Tensor
from torch.library import Library, custom_op, infer_schema
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from rushlight.opcheck import check_operator, operators_matching

_ids = itertools.count()


@pytest.fixture
def ns():
    return f"library_test_{next(_ids)}"


def scaled_sine(ns, calls):
    @custom_op(f"{ns}::sine", mutates_args=())
    def sine(x: Tensor, *, scale: float = 1.0) -> Tensor:
        calls.append(tuple(x.shape))
        return scale * x.sin()

    def setup_context(ctx, inputs, keyword_only_inputs, output):
        ctx.save_for_backward(*inputs)
        ctx.scale = keyword_only_inputs["scale"]

    sine.register_autograd(
        lambda ctx, grad: grad * ctx.scale * ctx.saved_tensors[0].cos(), setup_context=setup_context
    )
    return sine


def test_schemas_are_inferred():
    def f(
        x: Tensor, xs: list[Tensor | None], n: Sequence[int] | None = None, *, text: str = 'a"\n'
    ) -> tuple[Tensor, int]: ...

    text = infer_schema(f, mutates_args=["xs"], op_name="f")
    assert text.startswith("f(Tensor x, Tensor(a1!)?[] xs, SymInt[]? n=None, *, str text=")
    assert torch._C.parse_schema(text).arguments[3].default_value == 'a"\n'


def unannotated(x) -> Tensor: ...
def unsupported(x: dict) -> Tensor: ...
def without_result(x: Tensor): ...


@pytest.mark.parametrize("function", [unannotated, unsupported, without_result])
def test_bad_signatures_are_refused(function):
    with pytest.raises(ValueError):
        infer_schema(function, mutates_args=())


def test_a_registered_derivative_is_differentiable(ns):
    sine, x = scaled_sine(ns, []), torch.tensor([0.3, 1.2], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(lambda x: sine(x, scale=3.0), (x,))


def test_lists_of_tensors_get_gradients(ns):
    @custom_op(f"{ns}::doubled", mutates_args=())
    def doubled(xs: list[Tensor], factor: int) -> list[Tensor]:
        return [x * factor for x in xs]

    doubled.register_autograd(lambda ctx, grads: ([2 * grad for grad in grads], None))
    xs = [torch.ones(n, requires_grad=True) for n in (1, 2)]
    sum(y.sum() for y in doubled(xs, 2)).backward()
    assert [x.grad.tolist() for x in xs] == [[2], [2, 2]]


def test_vmap_loops_until_a_rule_is_registered(ns):
    calls, x = [], torch.arange(6.0).view(2, 3)
    sine = scaled_sine(ns, calls)
    assert_close(torch.vmap(sine)(x), x.sin())
    sine.register_vmap(lambda info, in_dims, x, **options: (sine(x, **options), in_dims[0]))
    assert_close(torch.vmap(torch.func.grad(lambda x: sine(x).sum()))(x), x.cos())
    assert calls == [(3,), (3,), (2, 3)]


def test_compile_runs_a_kernel_on_every_call(ns):
    calls, x = [], torch.arange(3.0, requires_grad=True)
    sine = scaled_sine(ns, calls)
    step = torch.compile(lambda x: (sine(x * 2) + 1).sum())
    for _ in range(4):
        assert_close(torch.autograd.grad(step(x), x)[0], 2 * (2 * x).cos())
    assert len(calls) == 4


def test_autocast_casts_the_arguments(ns):
    sine = scaled_sine(ns, [])
    sine.register_autocast("cpu", torch.bfloat16)
    with torch.autocast("cpu"):
        assert sine(torch.ones(2)).dtype == torch.bfloat16
    assert sine(torch.ones(2)).dtype == torch.float32


def test_modes_see_the_operator_and_may_have_a_rule_for_it(ns):
    class Seen(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            seen.append(func)
            return func(*args, **(kwargs or {}))

    seen, sine, x = [], scaled_sine(ns, []), torch.ones(2, requires_grad=True)
    with Seen():
        assert sine(x).requires_grad
    assert seen == [getattr(torch.ops, ns).sine.default]
    sine.register_torch_dispatch(Seen, lambda mode, func, types, args, kwargs: args[0] + 6)
    with Seen():
        result = sine(x)
    assert result.tolist() == [7, 7]


@pytest.mark.parametrize("kernel", [lambda x: x, lambda x: x[:1], lambda x: 3])
def test_a_custom_op_must_return_new_tensors(ns, kernel):
    op = custom_op(f"{ns}::f", kernel, mutates_args=(), schema="(Tensor x) -> Tensor")
    with pytest.raises(RuntimeError, match="alias|returned int"):
        op(torch.ones(2))


def test_an_autograd_kernel_calls_the_kernel_below_it(ns):
    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            with torch._C._AutoDispatchBelowAutograd():
                return getattr(torch.ops, ns).triple(x)

        @staticmethod
        def backward(ctx, grad):
            return 5 * grad

    library, x = Library(ns, "DEF"), torch.tensor(1.0, requires_grad=True)
    library.define("triple(Tensor x) -> Tensor")
    library.impl("triple", lambda x: 3 * x, "CPU")
    with pytest.warns(UserWarning, match="autograd kernel"):
        assert torch.autograd.grad(getattr(torch.ops, ns).triple(x), x)[0] == 3
    library.impl("triple", Triple.apply, "Autograd")
    y = getattr(torch.ops, ns).triple(x)
    assert (y, torch.autograd.grad(y, x)[0]) == (3, 5)


def test_destroying_a_library_frees_its_names(ns):
    for value in (1, 2):
        with torch.library._scoped_library(ns, "DEF") as library:
            library.define("f() -> int")
            library.impl("f", lambda value=value: value, "CompositeExplicitAutograd")
            assert getattr(torch.ops, ns).f() == value
        assert not hasattr(getattr(torch.ops, ns), "f")


def test_a_conservative_operator_cannot_be_annotated(ns):
    with pytest.raises(RuntimeError, match="alias"):
        Library(ns, "DEF").define("f(Tensor(a!) x) -> ()", alias_analysis="CONSERVATIVE")


def test_a_pointwise_declaration_gives_every_form(ns):
    @torch.library.pointwise_op(f"{ns}::swish")
    def swish(x: Tensor, beta: float = 1.0) -> Tensor:
        return x * torch.sigmoid(beta * x)

    ops, x = getattr(torch.ops, ns), torch.arange(4)
    expected = x * torch.sigmoid(2.0 * x)
    assert_close(swish(x, beta=2.0), expected)
    assert_close(ops.swish_(x.float(), 2.0), expected)
    assert_close(ops.swish(x, 2.0, out=torch.empty(4)), expected)
    assert_close(ops._foreach_swish([x, x[1:]], 2.0), [expected, expected[1:]])
    assert swish(x.to("meta")).dtype == torch.float32
    forms = operators_matching(rf"^{ns}\.")
    assert len(forms) == 6
    assert [str(failure) for op in forms for failure in check_operator(op)] == []


def test_a_fused_declaration_takes_a_derivative(ns):
    @torch.library.fused_op(f"{ns}::energy", samples=lambda make: [(make(3, 4),)])
    def energy(x: Tensor) -> Tensor:
        return x.abs().square().sum(-1)

    energy.derivative("x")(lambda grad, x: 2 * x * grad[..., None])
    assert energy(torch.ones(2, 3, requires_grad=True)).grad_fn.name() == "EnergyBackward0"
    assert check_operator(*operators_matching(rf"^{ns}\.energy\.default")) == []
    with pytest.raises(RuntimeError, match="before its first call"):
        energy.derivative("x")


def test_a_kernels_write_is_not_ignored_by_autograd(ns):
    @custom_op(f"{ns}::double", mutates_args=["x"])
    def double(x: Tensor) -> None:
        x.mul_(2)

    leaf = torch.ones(2, requires_grad=True)
    with pytest.raises(RuntimeError, match="leaf"):
        double(leaf)
    y = leaf * 3
    double(y[:1])
    assert (leaf.tolist(), y.tolist()) == ([1, 1], [6, 3])
    with pytest.raises(RuntimeError, match="no autograd formula"):
        y.sum().backward()

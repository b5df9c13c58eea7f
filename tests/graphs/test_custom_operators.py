"""Users' operators in exported programs."""

import io

import pytest
import torch
from torch import nn

calls = []


@torch.library.custom_op("exported::scaled_sine", mutates_args=())
def scaled_sine(x: torch.Tensor, scale: float) -> torch.Tensor:
    calls.append(x.shape)
    return torch.from_numpy(x.detach().numpy() * scale).sin()


scaled_sine.register_fake(lambda x, scale: torch.empty_like(x))
scaled_sine.register_autograd(
    lambda ctx, grad: (grad * ctx.scale * (ctx.saved_tensors[0] * ctx.scale).cos(), None),
    setup_context=lambda ctx, inputs, output: (
        ctx.save_for_backward(inputs[0]),
        setattr(ctx, "scale", inputs[1]),
    ),
)


@torch.library.custom_op("exported::bump_", mutates_args=["x"])
def bump_(x: torch.Tensor) -> None:
    x.numpy()[...] += 1


@torch.library.custom_op("exported::halves", mutates_args=())
def halves(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    return x[:, :2].clone(), x[:, 2:].clone()


halves.register_fake(
    lambda x: (x.new_empty(x.shape[0], 2), x.new_empty(x.shape[0], x.shape[1] - 2))
)


class Calling(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def bumped(x):
    y = x * 2
    bump_(y)
    return y * y


FUNCTIONS = {
    "scaled_sine": lambda x: scaled_sine(x + 1, 0.5) * 2,
    "bump_": bumped,
    "halves": lambda x: torch.mul(*halves(x)),
}


def reloaded(program):
    torch.export.save(program, file := io.BytesIO())
    return torch.export.load(io.BytesIO(file.getvalue()))


def decomposed(program):
    return program.run_decompositions()


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("name", "change"),
    [
        *((name, change) for name in FUNCTIONS for change in (lambda x: x, reloaded)),
        ("scaled_sine", decomposed),
        ("halves", decomposed),
    ],
)
def test_an_operator_stays_one_call(name, dynamic, change):
    model, shapes = Calling(FUNCTIONS[name]), ({0: torch.export.Dim("rows")},) if dynamic else None
    program = change(torch.export.export(model, (torch.ones(3, 4),), dynamic_shapes=shapes))
    assert f"exported.{name}" in str(program.graph)
    module = program.module()
    for _ in range(3):
        x = torch.randn(5 if dynamic else 3, 4)
        torch.testing.assert_close(module(x), model(x))


def test_the_kernel_does_not_run_while_exporting_and_its_derivative_is_kept():
    calls.clear()
    module = torch.export.export(Calling(FUNCTIONS["scaled_sine"]), (torch.ones(3),)).module()
    assert not calls
    x = torch.arange(3.0, requires_grad=True)
    module(x).sum().backward()
    torch.testing.assert_close(x.grad, ((x + 1) / 2).cos())


def test_an_operator_that_writes_has_no_functional_form():
    with pytest.raises(NotImplementedError, match="no functional form"):
        decomposed(torch.export.export(Calling(bumped), (torch.ones(3),)))

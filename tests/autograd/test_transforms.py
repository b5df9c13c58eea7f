"""torch.func: every nesting agrees with loops over ordinary autograd."""

import itertools

import pytest
import torch
import torch.nn.functional as F
from torch import func, nn
from torch.autograd import forward_ad
from torch.func import functional_call, grad, jacfwd, jacrev, jvp, vjp, vmap
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def randn(*shape):
    return torch.randn(shape, dtype=torch.float64)


def fill_buffer(x):
    buffer = torch.zeros_like(x)
    buffer[1:] = x[:-1].sin()
    buffer[0] += x[-1] ** 2
    return buffer.unsqueeze_(0).mul_(x)[0]


FUNCTIONS = {
    "pointwise": lambda x: x.tanh() * x.sum(),
    "writes": fill_buffer,
    "joins": lambda x: torch.cat([torch.ones(1).double(), x[1:] ** 3]).roll(1),
    "indexing": lambda x: x[torch.tensor([2, 0, 0, 1])].exp() * x.sort().values,
    "norm": lambda x: F.layer_norm(x, (4,)).softmax(0),
    "convolution": lambda x: F.conv1d(x.view(1, 1, 4), x[:3].view(1, 1, 3), padding=1).view(4),
    "solve": lambda x: torch.linalg.solve(torch.diag(x.exp()) + 1, x),
    "complex": lambda x: (torch.fft.fft(x).conj() * (x + 1j)).imag ** 2,
}
DIRECTION = torch.tensor([0.5, -1.0, 2.0, 0.25], dtype=torch.float64)


def looped_vjp(f):
    def product(x):
        x = x if x.requires_grad else x.detach().requires_grad_()
        return torch.autograd.grad(f(x), x, DIRECTION, create_graph=True)[0]

    return product


# Each maps a function from and to 4 elements to another, with and without torch.func.
TRANSFORMS = {
    "vmap": (
        lambda f: lambda x: vmap(f, 1)(torch.stack([x, x * x], 1)).sum(0),
        lambda f: lambda x: f(x) + f(x * x),
    ),
    "grad": (lambda f: grad(lambda x: f(x) @ DIRECTION), looped_vjp),
    "vjp": (lambda f: lambda x: vjp(f, x)[1](DIRECTION)[0], looped_vjp),
    "jvp": (
        lambda f: lambda x: jvp(f, (x,), (DIRECTION,))[1],
        lambda f: lambda x: torch.autograd.functional.jvp(f, x, DIRECTION, create_graph=True)[1],
    ),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_transforms_nest_in_any_order(name):
    x = randn(4)
    triples = [("vmap", "jvp", "vjp"), ("grad", "vmap", "vmap"), ("jvp", "grad", "vmap")]
    for names in [*itertools.product(TRANSFORMS, repeat=2), *triples]:
        transformed = reference = FUNCTIONS[name]
        for each in names:
            transformed, reference = (
                TRANSFORMS[each][0](transformed),
                TRANSFORMS[each][1](reference),
            )
        assert_close(transformed(x), reference(x), msg=lambda text, n=names: f"{n}: {text}")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_jacobians_agree_and_ordinary_autograd_sees_through_them(name):
    f, x = FUNCTIONS[name], randn(4).requires_grad_()
    expected = torch.autograd.functional.jacobian(f, x, create_graph=True)
    second = torch.autograd.grad(expected.sin().sum(), x)
    for jacobian in (jacrev(f), jacrev(f, chunk_size=3), jacfwd(f)):
        assert_close(jacobian(x), expected)
        assert_close(torch.autograd.grad(jacobian(x).sin().sum(), x), second)
    assert_close(func.linearize(f, x)[1](DIRECTION), expected @ DIRECTION)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("transform", [*TRANSFORMS, "jacrev", "hessian"])
def test_transforms_inside_compile(name, transform):
    f = TRANSFORMS[transform][0] if transform in TRANSFORMS else getattr(func, transform)
    f = f(FUNCTIONS[name])
    # `vjp` returns a function that holds real nodes, and `unsqueeze_` changes a tensor itself.
    is_whole = transform != "vjp" and name != "writes"
    compiled = torch.compile(lambda x: f(x * 2) + 1, fullgraph=is_whole)
    for x in randn(3, 4):
        assert_close(compiled(x), f(x * 2) + 1)


def test_containers_argnums_and_aux():
    def f(pair, scale, y):
        return (pair["a"] * pair["b"][0] * y).sum() * scale, {"seen": y * 2}

    a, b, y = randn(3, 2)
    (of_pair, of_y), aux = grad(f, (0, -1), has_aux=True)({"a": a, "b": [b]}, 3, y)
    assert_close(
        (of_pair, of_y, aux), ({"a": 3 * b * y, "b": [3 * a * y]}, 3 * a * b, {"seen": 2 * y})
    )
    for jacobian in (jacrev, jacfwd):
        assert_close(jacobian(f, 2, has_aux=True)({"a": a, "b": [b]}, 3, y), (of_y, aux))


def test_outer_no_grad_holds_outside_only():
    x = randn(2).requires_grad_()
    with torch.no_grad():
        result = grad(lambda x: x.square().sum())(x)
    assert_close(result, 2 * x)
    assert not result.requires_grad


def test_tensor_that_escapes_from_grad_is_an_ordinary_one():
    kept, x = [], randn(2).requires_grad_()
    grad(lambda x: kept.append(x * 3) or x.sum())(x)
    assert torch.autograd.grad(kept[0].sum(), x)[0].tolist() == [3, 3]
    assert_close(jvp(lambda y: y * kept[0], (x,), (x,))[1], 3 * x * x)


def test_captured_tensor_cannot_take_a_tracked_value():
    outside = torch.zeros(2).double()
    with pytest.raises(RuntimeError, match="captured"):
        grad(lambda x: outside[:].copy_(x).sum())(randn(2))


def test_batched_scalars_promote_as_scalars():
    assert vmap(lambda s: s * torch.ones(2))(randn(3)).dtype == torch.float32
    assert vmap(torch.mul, (0, None))(torch.ones(3), randn()).dtype == torch.float64


@pytest.mark.parametrize("chunk_size", [None, 2])
@pytest.mark.parametrize("draw", [F.dropout, torch.randn_like, lambda x: x.clone().uniform_()])
def test_randomness(draw, chunk_size):
    ones = torch.ones(3, 32)
    same = vmap(draw, randomness="same", chunk_size=chunk_size)(ones)
    different = vmap(draw, randomness="different", chunk_size=chunk_size)(ones)
    assert torch.equal(same[0], same[2]) and not torch.equal(different[0], different[2])
    with pytest.raises(RuntimeError, match="randomness"):
        vmap(draw)(ones)


@pytest.mark.parametrize(
    ("options", "args", "message"),
    [
        ({}, (torch.ones(2), torch.ones(3)), "same size"),
        ({"in_dims": (0,)}, (torch.ones(2), torch.ones(2)), "not compatible"),
        ({"in_dims": 1}, (torch.ones(2), torch.ones(2)), "dimensionality"),
        ({}, (torch.ones(2), 3), "in_dim"),
        ({"out_dims": None}, (torch.ones(2), torch.ones(2)), "out_dim is None"),
    ],
)
def test_vmap_refuses_bad_dimensions(options, args, message):
    with pytest.raises(ValueError, match=message):
        vmap(torch.mul, **options)(*args)


def test_ensemble_with_batch_norm_trains_like_its_members():
    def make():
        layers = (
            nn.Conv2d(2, 3, 2),
            nn.BatchNorm2d(3),
            nn.MaxPool2d(2),
            nn.Flatten(),
            nn.Linear(3, 2),
        )
        return nn.Sequential(*layers).double()

    models, x = [make() for _ in range(3)], randn(5, 2, 3, 3)
    parameters, buffers = func.stack_module_state(models)
    vmap(lambda *state: functional_call(models[0], state, x))(
        parameters, buffers
    ).sin().sum().backward()
    for at, model in enumerate(models):
        model(x).sin().sum().backward()
        for name, parameter in model.named_parameters():
            assert_close(parameters[name].grad[at], parameter.grad)
        assert_close(
            {name: value[at] for name, value in buffers.items()}, dict(model.named_buffers())
        )


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.TransformerEncoderLayer(4, 2, 6, 0.0),
        lambda: nn.LSTM(4, 3),
        lambda: nn.Sequential(nn.Conv1d(3, 4, 2), nn.GroupNorm(2, 4), nn.AvgPool1d(2)),
    ],
    ids=["transformer", "lstm", "convolution"],
)
def test_per_example_gradients_of_layers(make):
    model, batch = make().double(), randn(2, 2, 3, 4)
    parameters = dict(model.named_parameters())

    def loss(parameters, x):
        return functional_call(model, parameters, x)[0].sin().sum()

    found = vmap(grad(loss), (None, 0))(parameters, batch)
    expected = torch.autograd.grad(loss(parameters, batch[1]), parameters)
    assert_close({name: value[1] for name, value in found.items()}, expected)


def test_functional_call_keeps_ties_and_restores_the_module():
    model = nn.Sequential(nn.Linear(1, 1, bias=False), nn.Linear(1, 1, bias=False))
    original = model[1].weight = model[0].weight
    given, x = {"0.weight": torch.full((1, 1), 3.0)}, torch.ones(1)
    assert functional_call(model, given, x).item() == 9
    assert_close(functional_call(model, given, x, tie_weights=False), 3 * original[0])
    with pytest.raises(RuntimeError, match="Unexpected key"):
        functional_call(model, given | {"other": x}, x, strict=True)
    with pytest.raises(RuntimeError):
        functional_call(model, given, torch.ones(2))
    assert model[0].weight is original and model[1].weight is original


def test_functionalize_hides_writes_until_the_end():
    names = []

    class Log(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            names.append(op.__name__.split(".")[0])
            return op(*args, **(kwargs or {}))

    def f(x):
        column = x[:, 1]
        x.t()[1].add_(1)
        return column * 2

    x = torch.zeros(2, 2)
    with Log():
        result = func.functionalize(f)(x)
    assert result.tolist() == [2, 2] and x.tolist() == [[0, 1], [0, 1]]
    assert [name for name in names if name.endswith("_")] == ["copy_"] == names[-1:]
    y = randn(4)
    assert_close(jacrev(func.functionalize(fill_buffer))(y), jacfwd(fill_buffer)(y))


def test_dual_tensors_go_through_a_backward_pass_and_end_with_their_level():
    x = randn(4).requires_grad_()
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, DIRECTION)
        loss = dual.exp().sum()
        (gradient,) = torch.autograd.grad(loss, dual, retain_graph=True)
        assert_close(tuple(forward_ad.unpack_dual(gradient)), (x.exp(), x.exp() * DIRECTION))
        tangent = forward_ad.unpack_dual(loss).tangent
    assert forward_ad.unpack_dual(dual).tangent is None
    assert_close(torch.autograd.grad(loss, x)[0], x.exp())
    assert_close(torch.autograd.grad(tangent, x)[0], x.exp() * DIRECTION)


def test_functionalize_keeps_a_write_to_part_of_an_overlapping_view():
    def write(x):
        x = x.clone()
        x.unfold(0, 2, 1)[:, 1].add_(10)
        return x

    assert torch.func.functionalize(write)(torch.zeros(4)).tolist() == [0, 10, 10, 10]

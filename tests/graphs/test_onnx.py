"""ONNX models are valid, and onnxruntime computes with them what the modules do."""

import sys

import onnx
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

if sys.version_info < (3, 15):
    import onnxruntime
else:  # The test extra leaves it out here.
    onnxruntime = pytest.importorskip("onnxruntime")


class Call(nn.Module):
    def __init__(self, f):
        super().__init__()
        self.f = f

    def forward(self, x):
        return self.f(x)


def test_models(example, tmp_path):
    (model, make), path = example, tmp_path / "model.onnx"
    names = {"input_names": ["x"], "output_names": ["y"], "dynamic_axes": {"x": {0: "rows"}}}
    torch.onnx.export(model, (make(4),), path, **names)
    onnx.checker.check_model(path, full_check=True)
    session, x = onnxruntime.InferenceSession(path), make(7)
    assert session.get_inputs()[0].shape[0] == "rows"
    assert_close(torch.from_numpy(session.run(["y"], {"x": x.numpy()})[0]), model(x))


FUNCTIONS = [
    lambda x: (x.sin() ** 2 + x.abs().log1p() - x.clamp(0, 1) % 0.3, x // 0.7, (x * 5).long() // 2),
    lambda x: (F.gelu(x, approximate="tanh"), F.elu(x), F.leaky_relu(x), F.softplus(x), F.relu6(x)),
    lambda x: (x.sum(), x.std(1), *x.max(2), x.argmin(), (x > 0).any(1), x.logsumexp((0, 2))),
    lambda x: (x.flip(1), x.repeat(2, 1, 1, 1), *x.topk(2), *x.sort(1), x.cumsum(0), x.roll(1, 1)),
    lambda x: (x[:, [2, 0]], x[[0, 1], :, [1, 2]], x[x > 0], x.gather(2, x.argsort(2)), x.tril()),
    lambda x: (F.pad(x, (1, 2)), F.pad(x, (1, 1), "reflect"), F.avg_pool1d(x, 2), F.normalize(x)),
    lambda x: (F.interpolate(x[None], (5, 7), mode="bilinear"), F.log_softmax(x, 1)),
    lambda x: (torch.where((x > 0) & (x != 1), x, 0), torch.einsum("bij,bkj->bik", x, x)),
    lambda x: (torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,)), x * x.shape[0] ** 0.5),
]


@pytest.mark.parametrize("f", FUNCTIONS)
def test_operators(f):
    torch.manual_seed(0)
    shapes = ({0: torch.export.Dim("batch")},)
    program = torch.onnx.export(Call(f), (torch.randn(2, 3, 4),), dynamic_shapes=shapes)
    assert_close(program(x := torch.randn(5, 3, 4)), f(x))


def test_an_operator_without_a_translation_is_named():
    with pytest.raises(NotImplementedError, match="lgamma"):
        torch.onnx.export(Call(torch.lgamma), (torch.ones(2),))


def test_a_convolution_that_the_smallest_sizes_do_not_fit():
    model, free = torch.nn.Conv2d(1, 2, 3), torch.export.Dim.DYNAMIC
    run = torch.onnx.export(model, (torch.ones(1, 1, 8, 8),), dynamic_shapes=({2: free, 3: free},))
    torch.testing.assert_close(run(x := torch.randn(1, 1, 3, 11))[0], model(x))


def test_weights_in_a_second_file_replace_the_old_ones(tmp_path):
    for _ in range(2):
        model, x = torch.nn.Linear(32, 32), torch.ones(1, 32)
        torch.onnx.export(model, (x,)).save(tmp_path / "a.onnx", external_data=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.onnx", "a.onnx.data"]
    assert (tmp_path / "a.onnx.data").stat().st_size == model.weight.nbytes

"""torchvision imports, and the operators of its compiled extensions have stand-ins."""

import pytest
import torch
import torchvision
from torchvision import io, ops
from torchvision.models.feature_extraction import create_feature_extractor
from torchvision.ops.roi_align import _roi_align


def test_suppression():
    torch.manual_seed(0)
    boxes, scores = torch.rand(60, 4).cumsum(1), torch.rand(60)
    overlaps, expected = ops.box_iou(boxes, boxes), []
    for at in scores.argsort(descending=True).tolist():
        expected += [at] * bool((overlaps[at, expected] <= 0.3).all())
    assert ops.nms(boxes, scores, 0.3).tolist() == expected
    assert ops.nms(boxes[:0], scores[:0], 0.3).tolist() == []


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("ratio", [-1, 2])
def test_aligned_regions_match_the_packages_own_python(aligned, ratio):
    torch.manual_seed(0)
    x = torch.randn(2, 3, 9, 11, dtype=torch.float64, requires_grad=True)
    rois = torch.tensor([[0, 1.5, 2, 17, 9], [1, 0, 0, 21, 17], [1, 4, 4, 4.5, 5]]).double()
    ours = ops.roi_align(x, rois, (2, 3), 0.5, ratio, aligned)
    theirs = _roi_align.__wrapped__(x, rois, 0.5, 2, 3, ratio, aligned)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(y.sin().sum(), x) for y in (ours, theirs)))


def test_other_compiled_operators_are_refused():
    with pytest.raises(NotImplementedError, match="roi_pool is unsupported"):
        ops.roi_pool(torch.ones(1, 1, 4, 4), torch.zeros(1, 5), 2)


def test_image_files(tmp_path):
    image = torch.arange(240, dtype=torch.uint8).view(3, 8, 10)
    io.write_png(image, tmp_path / "a.png")
    io.write_jpeg(image, tmp_path / "a.jpg", quality=100)
    assert torch.equal(io.read_image(tmp_path / "a.png"), image)
    assert io.read_image(tmp_path / "a.png", "GRAY").shape == (1, 8, 10)
    assert (io.read_image(tmp_path / "a.jpg").int() - image).abs().max() < 8
    with pytest.raises(RuntimeError, match="Unsupported image"):
        io.decode_image(image.flatten())


def test_features_of_a_model():
    model, x = torchvision.models.squeezenet1_1().eval(), torch.rand(1, 3, 32, 32)
    features = create_feature_extractor(model, {"features.2": "pooled"})(x)
    torch.testing.assert_close(features, {"pooled": model.features[:3](x)})

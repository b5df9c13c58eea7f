"""Storages, copies and generators: who shares memory with whom, and what survives a move."""

import copy
import multiprocessing

import numpy as np
import pytest
import torch


def test_views_follow_a_storage_that_grows():
    base = torch.arange(4.0)
    view = base[1:3]
    base.resize_(1000)[1] = 9
    assert view.tolist() == [9, 2]
    assert view.untyped_storage() is base.untyped_storage()


def test_memory_that_numpy_sees_does_not_move():
    lender = torch.zeros(2)
    array = lender.numpy()
    for tensor in (lender, torch.from_numpy(array)):
        with pytest.raises(RuntimeError, match="not resizable"):
            tensor.resize_(3)


def test_a_storage_cannot_shrink_under_a_tensor():
    tensor = torch.zeros(4)
    with pytest.raises(RuntimeError, match="cannot shrink"):
        tensor.untyped_storage().resize_(4)


@pytest.mark.parametrize("with_view", [False, True])
def test_shared_memory_reaches_a_forked_process(with_view):
    tensor = torch.zeros(3)
    seen = tensor[:] if with_view else tensor
    child = multiprocessing.get_context("fork").Process(
        target=tensor.share_memory_().add_, args=[2]
    )
    child.start()
    child.join()
    assert seen.tolist() == [2, 2, 2]


def test_deepcopy_keeps_aliasing_gradients_and_attributes():
    base = torch.arange(6.0)
    leaf = base[2:].requires_grad_()
    leaf.grad, leaf.note = torch.ones(4), ["kept"]
    new_base, new_leaf = copy.deepcopy([base, leaf])
    new_base[2] = -1
    assert (new_leaf[0].item(), leaf[0].item()) == (-1, 2)
    assert new_leaf.requires_grad and new_leaf.grad.tolist() == [1] * 4
    assert new_leaf.note == leaf.note and new_leaf.note is not leaf.note


@pytest.mark.parametrize(("shared", "first"), [(False, 0), (True, 7)])
def test_writes_reach_a_mapped_file_only_if_it_is_shared(tmp_path, shared, first):
    path = tmp_path / "numbers"
    np.arange(4, dtype=np.int32).tofile(path)
    storage = torch.UntypedStorage.from_file(str(path), shared=shared, nbytes=16)
    tensor = torch.asarray(storage[:8], dtype=torch.uint8).view(torch.int32)
    assert tensor.tolist() == [0, 1] and tensor.untyped_storage().nbytes() == 8
    tensor[0] = 7
    assert np.fromfile(path, np.int32)[0] == first


def test_a_short_file_is_refused(tmp_path):
    (tmp_path / "short").write_bytes(b"abc")
    with pytest.raises(RuntimeError, match="unable to map"):
        torch.UntypedStorage.from_file(str(tmp_path / "short"), nbytes=16)


def test_constructors_copy_or_share_as_documented():
    array = np.zeros(2, np.float32)
    made = [torch.tensor(array), torch.asarray(array, copy=True), torch.as_tensor(array)]
    made += [
        torch.asarray(array),
        torch.from_dlpack(array),
        torch.frombuffer(array, dtype=torch.float32),
    ]
    array[0] = 1
    assert [tensor[0].item() for tensor in made] == [0, 0, 1, 1, 1, 1]


def test_the_default_device_lies_under_device_blocks():
    torch.set_default_device("meta")
    try:
        with torch.device("cpu"):
            assert torch.rand(2).is_cpu
        assert torch.rand(2).is_meta and torch.tensor([1]).is_meta
    finally:
        torch.set_default_device(None)
    assert torch.get_default_device() == torch.device("cpu")


def test_a_large_block_is_reused_only_when_nothing_sees_it():
    x = torch.ones(9_000_000)
    for _ in range(3):
        first = x + 1
    address, view, array = first.data_ptr(), first[5:].view(-1, 5), (x + 2)[7:].numpy()
    del first
    others = [x + 3, x + 4]
    assert view.eq(2).all() and (array == 3).all()
    assert address not in [other.data_ptr() for other in others]
    del view
    assert (x + 5).data_ptr() == address


def test_the_tensors_of_a_large_checkpoint_are_freed_one_by_one(tmp_path):
    sizes = [3_000_001, 5, 0, 20_000, 6_000_000, 17_000]
    torch.save([torch.full((size,), at + 1.0) for at, size in enumerate(sizes)], tmp_path / "large")
    tensors = torch.load(tmp_path / "large")
    views = {at: tensors[at][1:] for at in (1, 3, 5)}
    del tensors
    assert all(view.eq(at + 1).all() for at, view in views.items())

"""Checkpoints pass between rushlight and PyTorch in both directions."""

import io
import zipfile

import pytest
import torch

import rushlight

DIRECTIONS = pytest.mark.parametrize(("writer", "reader"), [(torch, rushlight), (rushlight, torch)])


def tagged(lib):
    tensor = lib.ones(2, requires_grad=True)
    tensor.note = "kept"
    return tensor


TENSORS = {
    "strided view": lambda lib: lib.arange(24.0).view(4, 6).t()[1::2, 1:],
    "expanded": lambda lib: lib.arange(3).expand(2, 3),
    "empty": lambda lib: lib.zeros(0, 3),
    "scalar": lambda lib: lib.tensor(True),
    "bfloat16": lambda lib: lib.arange(3).bfloat16(),
    "uint16": lambda lib: lib.arange(3).to(lib.uint16),
    "float8": lambda lib: lib.arange(3).to(lib.float8_e4m3fn),
    "conjugate": lambda lib: lib.tensor([1 + 2j]).conj(),
    "meta": lambda lib: lib.empty(2, 3, device="meta"),
    "parameter": lambda lib: lib.nn.Parameter(lib.ones(2)),
    "attribute": tagged,
    "large": lambda lib: lib.arange(1_500_000.0),
}


def passed(value, writer, reader, zipped=True, **options):
    file = io.BytesIO()
    writer.save(value, file, _use_new_zipfile_serialization=zipped)
    file.seek(0)
    return reader.load(file, **options)


def facts(tensor):
    values = None if tensor.is_meta else tensor.resolve_conj().tolist()
    geometry = tuple(tensor.shape), tensor.stride(), tensor.storage_offset()
    kind = type(tensor).__name__, str(tensor.dtype), tensor.requires_grad, tensor.is_conj()
    return values, geometry, kind, getattr(tensor, "note", None)


@DIRECTIONS
@pytest.mark.parametrize("make", TENSORS.values(), ids=list(TENSORS))
def test_tensor(make, writer, reader):
    assert facts(passed(make(writer), writer, reader)) == facts(make(writer))


@DIRECTIONS
@pytest.mark.parametrize("zipped", [True, False])
def test_shared_storage_and_plain_values(writer, reader, zipped):
    base = writer.zeros(4)
    plain = [b"a", {1}, 1j, "crushlight\nTensor\n", bytearray(b"b")]
    named = [base.shape, base.dtype, base.device, base.layout]
    whole, part, *rest = passed([base, base[2:], plain, named], writer, reader, zipped)
    part += 1
    assert whole.tolist() == [0, 0, 1, 1]
    assert rest == [plain, [reader.Size([4]), reader.float32, reader.device("cpu"), reader.strided]]


@DIRECTIONS
def test_mapped_file(writer, reader, tmp_path):
    writer.save([writer.arange(5), writer.ones(3)], tmp_path / "file.pt")
    first, second = reader.load(tmp_path / "file.pt", mmap=True)
    assert (first.tolist(), second.tolist()) == ([0, 1, 2, 3, 4], [1, 1, 1])
    assert second.data_ptr() % 64 == 0


@DIRECTIONS
def test_whole_model_with_optimizer_and_schedule(writer, reader):
    def step(lib, model, optimizer, schedule):
        optimizer.zero_grad()
        loss = model(lib.arange(24.0).view(2, 3, 4).sin())[..., 0].sum()
        loss.backward()
        optimizer.step()
        schedule.step()
        return loss.item()

    nn = writer.nn
    writer.manual_seed(0)
    model = nn.Sequential(
        nn.Conv1d(3, 3, 1), nn.BatchNorm1d(3), nn.TransformerEncoderLayer(4, 2, 8, 0.0, "gelu")
    )
    optimizer = writer.optim.Adam(model.parameters(), eps=1e-3)
    state = model, optimizer, writer.optim.lr_scheduler.StepLR(optimizer, 1)
    step(writer, *state)
    copy = passed(state, writer, reader, weights_only=False)
    for _ in range(2):
        assert step(reader, *copy) == pytest.approx(step(writer, *state), abs=1e-4)


def test_members_and_offsets_beyond_the_limit_of_plain_zip(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1000)
    for reader in (torch, rushlight):
        loaded = passed([rushlight.arange(500), rushlight.arange(3)], rushlight, reader)
        assert [tensor.tolist() for tensor in loaded] == [list(range(500)), [0, 1, 2]]

"""What `save` and `load` do with full disks, damaged files and files that ask for too much."""

import argparse
import errno
import hashlib
import io
import os
import pickle
import subprocess
import sys
import threading
import zipfile

import pytest
import torch


def saved(value, **options):
    file = io.BytesIO()
    torch.save(value, file, **options)
    return file.getvalue()


def loaded(content, **options):
    return torch.load(io.BytesIO(content), **options)


def rezipped(content, old=b"", new=b"", compression=zipfile.ZIP_STORED):
    """Return a valid archive in which the pickle has been edited."""
    file = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as source,
        zipfile.ZipFile(file, "w", compression) as target,
    ):
        for name in source.namelist():
            data = source.read(name)
            target.writestr(name, data.replace(old, new, 1) if name.endswith(".pkl") else data)
    return file.getvalue()


def test_a_full_disk_leaves_the_previous_file(tmp_path):
    resource = pytest.importorskip("resource")
    path = tmp_path / "model.pt"
    torch.save(torch.ones(3), path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(OSError, match=os.strerror(errno.EFBIG)):
            torch.save(torch.zeros(1 << 20), path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert torch.load(path).tolist() == [1, 1, 1]
    assert os.listdir(tmp_path) == ["model.pt"]


KILLED = """
import os, signal, sys, threading, time, torch
def kill_once_written():
    while not any(x.stat().st_size > 1 << 20 for x in os.scandir(sys.argv[1]) if x.name[0] == "."):
        time.sleep(0.001)
    os.kill(os.getpid(), signal.SIGKILL)
threading.Thread(target=kill_once_written, daemon=True).start()
torch.save([torch.zeros(1 << 20) for _ in range(200)], sys.argv[1] + "/model.pt")
"""


def test_a_save_that_is_killed_leaves_the_previous_file(tmp_path):
    torch.save(torch.ones(3), tmp_path / "model.pt")
    (tmp_path / "save.py").write_text(KILLED)
    done = subprocess.run([sys.executable, "-m", "rushlight", tmp_path / "save.py", tmp_path])
    (draft,) = tmp_path.glob(".model.pt.*")
    assert done.returncode
    assert torch.load(tmp_path / "model.pt").tolist() == [1, 1, 1]
    draft.unlink()


def test_a_file_is_replaced_only_by_one_that_is_on_the_disk(tmp_path, monkeypatch):
    path, synced = tmp_path / "model.pt", []
    torch.save(torch.ones(3), path)

    def failing(descriptor):
        synced.append(os.fstat(descriptor).st_size)
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    monkeypatch.setattr(os, "fsync", failing)
    with pytest.raises(OSError, match=os.strerror(errno.EIO)):
        torch.save(torch.zeros(5), path)
    assert synced == [len(saved(torch.zeros(5)))]
    assert torch.load(path).tolist() == [1, 1, 1]
    assert os.listdir(tmp_path) == ["model.pt"]


def test_replacing_a_large_file_leaves_nothing_open(tmp_path):
    threads, descriptors = set(threading.enumerate()), len(os.listdir("/dev/fd"))
    for value in (1, 2):
        torch.save(torch.full((1 << 21,), value), tmp_path / "model.pt")
    for thread in set(threading.enumerate()) - threads:
        thread.join()
    assert len(os.listdir("/dev/fd")) <= descriptors
    assert torch.load(tmp_path / "model.pt").unique().tolist() == [2]


def test_a_save_keeps_links_and_permissions_and_mapped_tensors(tmp_path):
    path, link = tmp_path / "model.pt", tmp_path / "latest.pt"
    torch.save(torch.ones(3), path)
    path.chmod(0o600)
    link.symlink_to(path)
    mapped = torch.load(link, mmap=True)
    torch.save(mapped * 2, link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert (mapped.tolist(), torch.load(path).tolist()) == ([1, 1, 1], [2, 2, 2])


@pytest.mark.parametrize("mmap", [False, True])
def test_damage_deep_in_a_large_tensor_is_found(tmp_path, mmap):
    content = bytearray(saved(torch.ones(3 << 20)))
    content[9 << 20] ^= 1
    (tmp_path / "model.pt").write_bytes(content)
    with pytest.raises(RuntimeError, match="checksum of data/0"):
        torch.load(tmp_path / "model.pt", mmap=mmap)


@pytest.mark.parametrize("count", [0, 1, 1 << 20, (1 << 20) + 1, 2_345_678])
def test_tensors_that_are_read_in_pieces(tmp_path, count):
    values = torch.arange(count, dtype=torch.int32)
    torch.save(values, tmp_path / "values.pt")
    assert torch.equal(torch.load(tmp_path / "values.pt"), values)
    assert torch.equal(loaded(saved(values)), values)


def test_no_flipped_bit_gives_wrong_values():
    content = saved({"weight": torch.arange(3.0)})
    for position in range(len(content)):
        damaged = bytearray(content)
        damaged[position] ^= 0x10
        try:
            state = loaded(damaged)
        except (RuntimeError, pickle.UnpicklingError):
            continue
        assert state["weight"].tolist() == [0, 1, 2]


HUGE = pickle.dumps(1 << 50, 2)[2:-1]
SEVEN = b"K\x07"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: rezipped(saved(torch.ones(7)), SEVEN, HUGE), "should have"),
        (lambda: rezipped(saved(torch.ones(9)[:7]), SEVEN, HUGE), "out of bounds"),
        (
            lambda: saved(torch.ones(7), _use_new_zipfile_serialization=False).replace(
                SEVEN, HUGE, 1
            ),
            "claim",
        ),
        (lambda: saved(torch.ones(7), _use_new_zipfile_serialization=False)[:-3], "truncated"),
        (lambda: b"<html>Not found</html>", "not a checkpoint"),
        (lambda: pickle.dumps({"a": 1}), "not a checkpoint"),
    ],
)
def test_the_error_names_the_cause(content, message):
    with pytest.raises((RuntimeError, pickle.UnpicklingError), match=message):
        loaded(content())


def test_an_archive_that_was_compressed_again():
    content = rezipped(saved(torch.arange(4)), compression=zipfile.ZIP_DEFLATED)
    assert loaded(content).add_(1).tolist() == [1, 2, 3, 4]


def test_classes_load_only_while_they_are_marked_safe():
    content = saved(argparse.Namespace(rate=torch.ones(1)))
    unsafe = torch.serialization.get_unsafe_globals_in_checkpoint(io.BytesIO(content))
    assert unsafe == ["argparse.Namespace"]
    with torch.serialization.safe_globals([argparse.Namespace]):
        assert loaded(content).rate.item() == 1
    with pytest.raises(pickle.UnpicklingError, match="argparse.Namespace"):
        loaded(content)


@pytest.mark.parametrize(
    "program",
    [
        b"ctorch\nTensor\n" + HUGE + b"\x85R.",  # Allocates.
        b"ctorch\nfloat32\n}X\x04\x00\x00\x00nameK\x01sb.",  # Changes a dtype for everyone.
        b"(ios\ngetcwd\n.",
    ],
)
def test_allowed_names_cannot_be_misused(program):
    with pytest.raises(pickle.UnpicklingError, match="Weights only"):
        loaded(rezipped(saved(None), b"N.", program))


@pytest.mark.parametrize(
    ("where", "device"),
    [
        ("cpu", "cpu"),
        ("meta", "meta"),
        ({"mps": "cpu"}, "cpu"),
        (lambda storage, _: storage, "cpu"),
    ],
)
def test_map_location(where, device):
    content = rezipped(saved(torch.ones(2)), b"cpu", b"mps")
    assert loaded(content, map_location=where).device.type == device
    with pytest.raises(RuntimeError, match="map_location"):
        loaded(content)


def test_plain_pickles_use_the_paths_of_pytorch():
    model = torch.nn.Sequential(torch.nn.Linear(2, 2))
    content = pickle.dumps(model, 2)
    assert b"rushlight" not in content
    assert torch.equal(pickle.loads(content)[0].weight, model[0].weight)


def test_a_download_is_checked_and_cached(tmp_path):
    content = saved({"weight": torch.ones(2)})
    good = tmp_path / f"model-{hashlib.sha256(content).hexdigest()[:8]}.pt"
    bad = tmp_path / "model-00000000.pt"
    for path in (good, bad):
        path.write_bytes(content)
    options = {"model_dir": tmp_path / "cache", "check_hash": True}
    with pytest.raises(RuntimeError, match="invalid hash"):
        torch.hub.load_state_dict_from_url(bad.as_uri(), **options)
    assert torch.hub.load_state_dict_from_url(good.as_uri(), **options)["weight"].sum() == 2
    assert os.listdir(tmp_path / "cache") == [good.name]

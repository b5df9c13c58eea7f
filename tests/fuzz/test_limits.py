"""Small inputs that stand for huge ones are refused or stay small, and large ones are read."""

import io
import json
import pickle
import runpy
import zipfile
from pathlib import Path

import pytest
import torch

MUTATIONS = runpy.run_path(str(Path(__file__).with_name("mutations.py")))
members_of, zipped = MUTATIONS["members_of"], MUTATIONS["zipped"]


def saved(save, value):
    save(value, file := io.BytesIO())
    return file.getvalue()


def with_pickle(opcodes):
    """Return a checkpoint whose pickle starts with a tensor of 2**40 elements, and goes on."""
    members = members_of(saved(torch.save, torch.ones(1).expand(2**40)))
    members["archive/data.pkl"] = members["archive/data.pkl"][:-1] + b"q\xff" + opcodes + b"."
    return io.BytesIO(zipped(members))


TENSOR, DOUBLED = b"h\xff", b"N" + b"2\x86" * 80
STORAGE, ORDERED = b"ctorch.storage\nUntypedStorage\n", b"ccollections\nOrderedDict\n"
PICKLES = {
    "deep key": (b"}N" + b"\x85" * 500_000 + b"Ns", "nested"),
    "doubled key": (b"}" + DOUBLED + b"Ns", "repeats"),
    "doubled argument": (b"ctorch\ndevice\n" + DOUBLED + b"\x85R", "repeats"),
    "copies": (
        b"cbuiltins\nbytearray\nq\x01B\0\0\x10\0" + bytes(1 << 20) + b"\x85q\x02"
        + b"h\x01h\x02R" * 10_000,
        "repeats",
    ),
    "tensor as items": (b"cbuiltins\nset\n" + TENSOR + b"\x85R", "tensor"),
    "tensor as a pair": (ORDERED + TENSOR + b"\x85\x85R", "tensor"),
    "tensor as arguments": (b"ctorch\nSize\n" + TENSOR + b"R", "arguments"),
    "write to a tensor": (b"K\0K\0s", "as a dict"),
    "replaced method": (ORDERED + b")R}X\x0c\0\0\0__setstate__" + STORAGE + b"sb", "field"),
}  # fmt: skip


@pytest.mark.parametrize(("opcodes", "message"), PICKLES.values(), ids=list(PICKLES))
def test_pickles(opcodes, message):
    with pytest.raises(pickle.UnpicklingError, match=message):
        torch.load(with_pickle(opcodes))


def test_inspect_shows_each_container_once(tmp_path):
    from rushlight.export._inspect import describe

    for opcodes in (DOUBLED, b"]2a", b"N" + b"\x85" * 50_000):
        (tmp_path / "a.pt").write_bytes(with_pickle(opcodes).getvalue())
        assert len(describe(str(tmp_path / "a.pt"))) < 100_000


@pytest.mark.parametrize("load", [torch.load, torch.jit.load, torch.export.load])
def test_compression(load):
    content = zipped({"a/data.pkl": bytes(65 << 20)}, zipfile.ZIP_DEFLATED)
    with pytest.raises(RuntimeError, match="times its size"):
        load(io.BytesIO(content))


@pytest.mark.parametrize("protocol", [2, 4])
def test_large_checkpoints(protocol):
    deep = []
    for _ in range(150):
        deep = [deep]
    state = {"keys": {(at, "a"): at for at in range(20_000)}, "bytes": bytes(8 << 20), "deep": deep}
    torch.save(state, file := io.BytesIO(), pickle_protocol=protocol)
    assert torch.load(io.BytesIO(file.getvalue())) == state


def function(*lines):
    return "\n    ".join(["def f(x):", *lines, "return x"])


SCRIPTS = {
    "doubled value": (function("t = (x,)", *["t = (t, t)"] * 45), "expressions|parts"),
    "doubled type": (function("t = x", *["t = (t, t) if x else (t, t)"] * 45), "parts"),
    "deep value": (function("t = x", *["t = (t,)"] * 60), "nested"),
    "doubled calls": (
        "def g0(x): pass\n" + "".join(f"def g{n + 1}(x): g{n}(x), g{n}(x)\n" for n in range(30)),
        "expressions",
    ),
    "deep branches": (function("if x: pass", *["elif x: pass"] * 85), "nested"),
    "deep expression": (function("x" + " + x" * 100_000), "nested"),
    "deep brackets": (function("(" * 1000 + "x" + ")" * 1000), "nested"),
    "long text": (function("#" * (1 << 21)), "characters"),
    "code in a type": (function("y: 'print(1)' = x"), "Unknown type"),
    "code in a default": ("def f(x=print(1)): pass", "cannot read"),
    "code outside": ("print(1)", "def"),
}


@pytest.mark.parametrize(("text", "message"), SCRIPTS.values(), ids=list(SCRIPTS))
def test_scripts(text, message, capsys, monkeypatch):
    monkeypatch.setattr("rushlight.jit._values.MAX_STEPS", 5000 if "calls" in text else 50_000)
    with pytest.raises(RuntimeError, match=message):
        torch.jit.CompilationUnit(text)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    "value",
    [
        "9 ** 9 ** 9",
        "1 << 9 ** 12",
        "'a' * 9 ** 12",
        "math.factorial(9 ** 9)",
        "'%99999999999d' % 1",
    ],
)
def test_neither_compiling_nor_loading_computes_a_huge_constant(value):
    f = torch.jit.CompilationUnit(function("if x:", f"    print({value})")).f
    assert torch.jit.load(io.BytesIO(saved(torch.jit.save, f)))(torch.zeros(1)) == 0


def test_large_scripts():
    lines = ["x = x.t()"] * 1200 + ["if x.sum() < 0: x = x - 1", *["elif x.sum() < 0: x = -x"] * 75]
    f = torch.jit.CompilationUnit(function(*lines)).f
    assert torch.jit.load(io.BytesIO(saved(torch.jit.save, f)))(torch.ones(1)) == 1


def test_deep_json():
    members = members_of(saved(torch.jit.save, torch.jit.CompilationUnit(function()).f))
    deep = json.dumps({"version": 1, "root": 0}).replace("0", "[" * 100_000 + "]" * 100_000)
    with pytest.raises(RuntimeError, match="nested too deeply"):
        torch.jit.load(io.BytesIO(zipped(members | {"archive/script.json": deep})))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("int a" + "a" * 20_000, "characters"),
        ("int[] a=" + "[" * 5000 + "]" * 5000, "not a literal"),
        ("int a=" + "-" * 10_000 + "1", "not a literal"),
        ("str a=" + '"\\' * 9000, "not closed"),
    ],
    ids=["long", "deep", "signs", "quotes"],
)
def test_schemas(arguments, message):
    with pytest.raises(RuntimeError, match=message):
        torch._C.parse_schema(f"f({arguments}) -> ()")

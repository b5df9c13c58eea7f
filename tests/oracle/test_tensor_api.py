"""Subscripts, constructors, storages and printing give what PyTorch's give, errors included."""

import copy
import warnings

import numpy as np
import pytest
import torch

import rushlight

KEYS = """
1 | -1 | 5 | 1, 2 | 0, 0, 0, 0 | 1: | ::2 | ::-1 | 5:1 | -9:9 | None | ... | () | ..., 1 | 1.5 | 'a'
None, ..., None | 0, ..., 1:3, None | :, :, :, : | True | False | True, 1 | :, False | True, True
[0, 1] | [] | [[0, 1], [1, 2]] | [True, False] | [True] | [0, 7] | [-1, -2] | range(2) | [0.0]
:, [0, 2] | [0, 1], [1, 2] | [0, 1], :, [1, 2] | [0, 1], [0, 1, 2] | 0, :, [1, 2] | [0], 1, [1, 2]
..., [[0], [3]] | None, [1], None, [2, 0] | [[0], [1]], [0, 2], 1:3 | :, (0, 2) | [1], ..., [1]
t.tensor(1) | t.tensor(True) | t.tensor([1]).int() | t.tensor(1):, t.tensor(0) | t.ones(2)
True, [1]
x > 20 | x[0] > 5 | :, x[0] > 5 | x[..., 0] > 5, 1 | x[..., 0] > 15, [1, 2] | ..., x[0, 0] > 1
x > 99 | None, x[:, 0, 0] > 1, ..., 2 | np.array([1, 0]) | np.int64(1), np.int8(2)
np.array([True, False]) | np.array(1) | [np.int64(1)] | [t.tensor(1), t.tensor(0)] | :0, [1]
[slice(None), 1] | :, [], [] | np.array([1, 0], np.int16) | [t.tensor([1, 0]), t.tensor([1, 2])]
"""
VALUES = ["7", "2.5", "t.tensor(3.0)", "t.ones(1, 1, 1, 1)", "-t.arange(4.0)", "t.tensor(3)", "[1]"]
EXPRESSIONS = """
t.tensor([1, 2.5, True]) | t.tensor([True, 1]) | t.tensor([1j, 2]) | t.tensor([])
t.tensor([[], []])
t.tensor([[1], [2, 3]]) | t.tensor([1, [2]]) | t.tensor("a") | t.tensor(["a"]) | t.tensor(None)
t.tensor(2**63) | t.tensor([300], dtype=t.uint8) | t.tensor([-1], dtype=t.uint8) | t.tensor({1: 2})
t.tensor([1.7, -1.7], dtype=t.int32) | t.tensor([float("nan")], dtype=t.int64) | t.tensor(range(3))
t.tensor([1e50]) | t.tensor([1j], dtype=t.float32) | t.tensor([2, 0], dtype=bool)
t.tensor(2**70, dtype=float)
t.tensor([np.float64(1), 2.0]) | t.tensor([np.int32(1)]) | t.tensor(np.float16(2))
t.tensor(np.ones(2, np.int8))
t.tensor([np.ones(2), np.ones(2)]) | t.tensor([np.ones(2), [1, 2]])
t.tensor([np.ones(2), np.ones(3)])
t.tensor([t.tensor(1.0).double(), 2]) | t.tensor([t.ones(1), t.ones(1)])
t.tensor([t.ones(2), t.ones(2)])
t.tensor([w.sum(), w[0]]) | t.tensor([0.1, 3], dtype=t.bfloat16)
t.tensor(np.ones((2, 3)).T).stride()
t.tensor(x.shape) | t.tensor(w) | t.tensor([1], requires_grad=True)
t.tensor([[1.0]], device="meta")
t.tensor(np.array(["a"])) | t.tensor(2**64 - 1, dtype=t.uint64)
t.tensor(np.array([1.5]), dtype=t.bfloat16)
t.as_tensor(w) is w | t.as_tensor(np.arange(3), dtype=t.float32) | t.as_tensor(3)
t.asarray(w).requires_grad
t.asarray([1], copy=False) | t.asarray(b"abcd", dtype=t.uint8)
t.asarray(x, copy=True).is_set_to(x)
t.asarray(x.untyped_storage()[4:12], dtype=t.uint8).view(t.float32) | t.asarray(np.float64(2))
t.frombuffer(bytearray(range(8)), dtype=t.int16, offset=2, count=2)
t.frombuffer(b"abc", dtype=t.int16)
t.from_dlpack(np.arange(3)) | np.from_dlpack(x).shape | t.from_dlpack(t.to_dlpack(x[1, :, 1]))
t.Tensor() | t.Tensor(2, 3).shape | t.Tensor([1, 2]) | t.Tensor(x.shape).shape
t.Tensor(np.arange(2))
t.Tensor(x.long()).dtype | t.Tensor(1.5) | t.LongTensor([1.5]) | t.LongTensor(3).shape
t.BoolTensor([2])
t.FloatTensor(x.long()) | isinstance(x, t.FloatTensor) | isinstance(x, t.LongTensor) | t.LongTensor
t.IntTensor.dtype
x.new([1]) | x.long().new(2, 2).shape | x.new() | x.new_tensor([1]) | x.new(x.shape).shape
t.Tensor((2, 3))
x.type() | x[0, 0].type(t.LongTensor) | x[0, 0].type("torch.DoubleTensor") | x.type("no")
w.type(t.int8)
t.typename(x) | t.typename(3) | t.typename(np.ones(1)) | 3 in x | 99 in x | "a" in x
reversed(x[0, 0])
np.exp(x[0, 0] * 0) | np.float32(2) * x[0, 0] | x[0, 0] + np.ones(4) | np.ones(4) + x[0, 0]
np.asarray(x[0, 0])
t.finfo(t.float32) | t.finfo(t.bfloat16) | t.finfo(t.cdouble) | t.finfo(t.half).bits
t.finfo(t.int8)
t.finfo(t.float8_e4m3fn).max | t.iinfo(t.int8) | t.iinfo(t.int64).max | t.iinfo(t.bool)
t.finfo(float).eps
t.result_type(x.int(), 1.0) | t.result_type(1, True) | t.numel(x) | t.is_tensor(1) | x.nbytes
x.itemsize
x.permute(2, 0, 1).dim_order() | t.empty(2, 1, 3, 3).to(memory_format=t.channels_last).dim_order()
x[0, 0, :1].clone().untyped_storage() | x.storage()[3] | x[1].storage().size() | x.storage_type()
isinstance(x.storage(), t.FloatStorage) | t.FloatTensor(t.FloatStorage([1, 2]))
t.is_storage(x.storage())
t.empty(0).set_(x.untyped_storage(), 2, (2, 2), (1, 3)) | t.empty(0).set_(x[1, 1]) | x.set_()
w.set_(x)
t.empty(0).long().set_(x) | x.resize_(2, 2) | x.resize_(30)[:24].sum() | x[1].resize_(2)
w.resize_(1)
x.mT.resize_as_(w) | x[0].t_() | x[:1].squeeze_().shape | x.unsqueeze_(1).stride() | w.unsqueeze_(0)
x.transpose_(0, 2).stride() | x.as_strided_((2,), (3,), 1) | x.t_() | x.share_memory_().is_shared()
copy.deepcopy(w) | copy.deepcopy(w * 2) | copy.deepcopy(x[1, :, 1]).stride()
copy.deepcopy(w.conj() is w)
x[0, 0].apply_(lambda v: v * 2) | x[0, 0].map_(x[0, 1], max) | t.abs_(-w.detach()) | x.cpu() is x
x[0, 0].view(t.int16) | x.mT.view(t.int16) | x[0, 0, 1:3].view(t.int64) | x[0, 0].view(t.cfloat)
t.zeros(7, 2).fill_diagonal_(1, True) | t.zeros(3, 2).fill_diagonal_(1, True)
t.zeros(2, 2, 2).fill_diagonal_(1)
x[(x > 20).byte()] | t.broadcast_shapes((2, 1), 3) | t.split(x[0, 0], [1, 3]) | x[0, 0].split(3)
x[0, 0].nonzero(as_tuple=True)
t.arange(0, 4, 0.5, dtype=t.int64) | t.arange(0.5, 4.7, 1.5, dtype=t.int64)
t.arange(3, dtype=t.bool)
t.arange(t.tensor(3)) | t.arange(t.tensor(1.0), 3) | t.arange(0, 1, 0.1).tolist() | t.range(1, 3)
t.arange(1, 0)
t.linspace(-1, 2.3, 7).tolist() | t.linspace(0, 10, 4, dtype=t.int64)
t.full((1,), 7e4, dtype=t.half)
t.vander(t.tensor([1, 2, 3]), 2) | t.tril_indices(3, 2, -1) | t.full((2,), t.tensor(2))
t.zeros(t.tensor(2), 1)
f"{x[0, 0, 1]:.2f} {w[0]} {w} {x[0, 0, 1].long():03d}" | f"{w:.2f}" | "%d" % x[0, 0, 2]
round(x[0, 0, 1].item())
"""
PRINTED = """
x | x / 7 | -x * 1e4 | x * 1e8 | x / 1e6 | x.long() - 9 | x > 3 | x.double() | x.half() / 3
x.to(t.uint8) | x.sum()
t.arange(2000) | t.arange(3000.0).view(10, 3, 100) / 7 | t.arange(100.0) | t.zeros(40)
t.ones(30).double()
t.tensor([0.0, float("nan"), -float("inf")]) | t.tensor([1.5, float("inf"), -0.0])
t.tensor([1.0, float("nan")])
x[0] * (1 - 0.5j) | x[0].cdouble() * 1j | t.tensor(1j) | x.cfloat().conj() | t.tensor([1e-9, 1j])
x.bfloat16() / 3
t.empty(0) | t.empty(0, 2) | t.empty(0, dtype=t.int64) | t.empty(0, dtype=t.cfloat) | x.to("meta")
x.long().to("meta")
w | w * 2 | w.sum() | w.double().exp() | t.rand(7, 9).requires_grad_() * 0 | w.view(2, 1) | w[0]
w.clone()
t.ones(22).requires_grad_() | t.ones(16).double().requires_grad_()
w.as_subclass(type("Mine", (t.Tensor,), {})).detach()
x.max(0) | x.to(t.float8_e5m2) | t.arange(1001).view(1, 1001, 1) | t.tensor([1e-4, 1e-2])
t.tensor([1., 1000., 1001.])
"""
OPTIONS = [
    {},
    {"precision": 2, "linewidth": 40},
    {"sci_mode": True},
    {"sci_mode": False},
    {"threshold": 5, "edgeitems": 1},
    {"profile": "short"},
]


def cases(table):
    return [case.strip() for line in table.strip().splitlines() for case in line.split(" | ")]


def outcome(lib, expression, statement=""):
    names = {"t": lib, "np": np, "copy": copy, "x": lib.arange(24.0).view(2, 3, 4)}
    names["w"] = lib.tensor([1.0, 2.0], requires_grad=True)
    lib.manual_seed(0)
    with warnings.catch_warnings(action="ignore"):
        try:
            exec(statement, names)
            return repr(eval(expression, names)).replace("rushlight", "torch")
        except (IndexError, TypeError, ValueError, RuntimeError) as error:
            return RuntimeError if isinstance(error, RuntimeError) else type(error)


@pytest.mark.parametrize("key", cases(KEYS))
def test_reading(key):
    expression = f"x[{key}].tolist(), x[{key}].shape, x[{key}]._is_view()"
    assert outcome(rushlight, expression) == outcome(torch, expression)


@pytest.mark.parametrize("key", cases(KEYS))
def test_writing(key):
    for value in VALUES:
        expected = outcome(torch, "x.tolist()", f"x[{key}] = {value}")
        actual = outcome(rushlight, "x.tolist()", f"x[{key}] = {value}")
        # Where both the subscript and the value are at fault, either may be blamed.
        assert actual == expected or not (isinstance(actual, str) or isinstance(expected, str)), (
            value
        )


@pytest.mark.parametrize("expression", cases(EXPRESSIONS))
def test_expression(expression):
    assert outcome(rushlight, expression) == outcome(torch, expression)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("expression", cases(PRINTED))
def test_printing(expression, options):
    texts = []
    for lib in (rushlight, torch):
        lib.set_printoptions(**options)
        texts.append(outcome(lib, expression))
        lib.set_printoptions(profile="default")
    assert texts[0] == texts[1]

"""Build the sweep's cases from PyTorch's operator samples (OpInfo). It runs on PyTorch itself.

An operator's small case is the fullest of its own samples. Its large case is that sample with every
dimension but those of size 1 multiplied by one factor, if PyTorch accepts that. Operators whose
arguments depend on each other in other ways have their large inputs in `sweep_large.py`.
"""

import contextlib
import dataclasses
import functools
import itertools
import json
import math
import re
import sys
import warnings
from pathlib import Path

import torch
from sweep_cases import Drawn, bind, index_of, map_leaves
from sweep_large import written_inputs
from torch.utils._pytree import tree_leaves

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "oracle"))
from op_db import OUT_OF_SCOPE, op_db

DTYPES = (torch.float32, torch.complex64, torch.int64)
SMALL = 2000  # A sample with more elements than this is not a small one.
# Their samples are not the arguments of the public function, so the small case is written too.
WRAPPED = ("to", "einsum", "svd_lowrank", "pca_lowrank", "nn.functional.embedding")
# With these a call does nothing.
IDLE = {"p": (0, 1), "training": (False,), "upscale_factor": (1,), "downscale_factor": (1,)}


def sizes_in(value):
    return [x.numel() for x in tree_leaves(value) if isinstance(x, (torch.Tensor, Drawn))]


def sizes_of(call):
    """The sizes of a call's operands and results, or None if PyTorch refuses it."""
    with contextlib.suppress(Exception):
        result = bind(*call)()
        if result is not NotImplemented:
            return sizes_in(call) + sizes_in(result)
    return None


def small_call(op):
    dtype = next((dtype for dtype in DTYPES if dtype in op.supported_dtypes("cpu")), None)
    samples = list(itertools.islice(op.sample_inputs("cpu", dtype), 200)) if dtype else []
    samples = [s for s in samples if "memory_format" not in s.kwargs]  # They cannot be pickled.
    inputs = [((s.input, *s.args), dict(s.kwargs)) for s in samples]
    if op.name in WRAPPED:
        inputs = [written_inputs(op.name, 32)]
    for path in (op.name, f"Tensor.{op.name}", f"Tensor.{op.name}_", f"ops.aten.{op.name}"):
        calls = [(path, *given) for given in inputs]
        sized = [(call, sizes) for call in calls if (sizes := sizes_of(call)) is not None]
        if sized:
            return max(sized, key=lambda pair: fullness(*pair))[0]
    return None


def fullness(call, sizes):
    idle = any(call[2].get(name) in values for name, values in IDLE.items())
    fits = max(sizes, default=0) <= SMALL
    return all(sizes), not idle, fits, sum(sizes) if fits else -sum(sizes)


def scaled(call, factor, indices, shapes):
    """Multiply the dimensions, and if asked the range of integer tensors and lists of sizes too."""

    def grown(sizes):
        return tuple(size * factor if size > 1 else size for size in sizes)

    def scale(value):
        if not isinstance(value, torch.Tensor) or value.numel() == 1:
            return value
        if value.dtype is torch.bool:
            return Drawn(grown(value.shape), value.dtype, 0, 2)
        finite = value[value.isfinite()].real
        low, high = finite.min().item(), finite.max().item()
        if isinstance(high, int):
            high = (high + 1) * (factor if indices else 1)
        return Drawn(grown(value.shape), value.dtype, low, high)

    def is_shape(value):
        return isinstance(value, (tuple, list)) and all(type(size) is int for size in value)

    path, args, kwargs = call
    args = [grown(arg) if shapes and is_shape(arg) else arg for arg in args]
    return path, *map_leaves(scale, (args, kwargs))


def large_call(op, call, side):
    if written := written_inputs(op.full_name, side):
        return call[0], *written
    is_index = (
        [] if not torch.is_tensor(call[1][0]) or not call[1][0].is_floating_point() else [True]
    )
    for shapes, indices in itertools.product((False, True), (*is_index, False)):
        before, after = (sizes_of(scaled(call, factor, indices, shapes)) for factor in (1, 2))
        if before and after and max(after) > max(before):
            power = math.log2(max(after) / max(before))
            large = scaled(call, round((side**2 / max(before)) ** (1 / power)), indices, shapes)
            if sizes_of(large):
                return large
    return None


def describe(call):
    def brief(value):
        if isinstance(value, (torch.Tensor, Drawn)):
            return f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}"
        return round(value, 2) if type(value) is float else value

    _, args, kwargs = map_leaves(brief, call)
    parts = [*map(str, args), *(f"{name}={value}" for name, value in kwargs.items())]
    return (
        " ".join(part.replace(" ", "") for part in parts).replace("float32[", "[").replace("'", "")
    )


def portable(value):
    """Each library makes its own options object, since their pickles differ."""
    if isinstance(value, torch.nn.LinearCrossEntropyOptions):
        return functools.partial(type(value), **dataclasses.asdict(value))
    return value


def build(folder, side, only):
    """Write a file for each case into the folder, and their index."""
    warnings.simplefilter("ignore")
    folder.mkdir(parents=True, exist_ok=True)
    index, unsampled, unscaled = index_of(folder), [], []
    for op in op_db:
        if OUT_OF_SCOPE.search(op.name) or not re.search(only, op.full_name):
            continue
        torch.manual_seed(0)
        if not (small := small_call(op)):
            unsampled.append(op.full_name)
            continue
        for size, call in (("small", small), ("large", large_call(op, small, side))):
            if not call or (sizes := sizes_of(call)) is None:
                unscaled.append(op.full_name)
                continue
            file = f"{op.full_name}-{size}.pt"
            torch.save(map_leaves(portable, call), folder / file)
            index[file] = op.full_name, size, describe(call), max(sizes, default=0)
    (folder / "index.json").write_text(json.dumps(index))
    print(f"{len(index)} cases. No sample runs: {', '.join(unsampled) or 'none'}.")
    print(f"Not scaled up: {', '.join(unscaled) or 'none'}.")

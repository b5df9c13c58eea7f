"""What the reader and the writer of `.pt2` files share: the format's codes, and the container."""

from __future__ import annotations

import contextlib
import json
import pickle
from collections.abc import Iterator, Mapping
from typing import Any

from rushlight._core import devices, dtypes, registry
from rushlight._core.operator import Operator
from rushlight.serialization import _files, _zip

SCHEMA_VERSION = {"major": 8, "minor": 20}
MODEL = "models/model.json"
WEIGHTS = "data/weights/model_weights_config.json"
CONSTANTS = "data/constants/model_constants_config.json"
SAMPLES = "data/sample_inputs/model.pt"
MAX_TEXT = 1 << 29
_MALFORMED = (
    LookupError, TypeError, ValueError, AttributeError, ArithmeticError, SyntaxError, StopIteration,
    EOFError, pickle.UnpicklingError,
)  # fmt: skip

_DTYPE_NAMES = {
    1: "uint8", 2: "int8", 3: "int16", 4: "int32", 5: "int64", 6: "float16", 7: "float32",
    8: "float64", 9: "complex32", 10: "complex64", 11: "complex128", 12: "bool", 13: "bfloat16",
    28: "uint16", 29: "float8_e4m3fn", 30: "float8_e5m2", 31: "float8_e4m3fnuz",
    32: "float8_e5m2fnuz", 33: "float8_e8m0fnu", 34: "uint32", 35: "uint64",
}  # fmt: skip
# For each kind of argument that is stored as a code, the values by code.
CODES: dict[str, dict[int, Any]] = {
    "as_scalar_type": {
        at: dtypes.BY_NAME[x] for at, x in _DTYPE_NAMES.items() if x in dtypes.BY_NAME
    },
    "as_layout": {7: devices.strided},
    "as_memory_format": {
        1: devices.contiguous_format,
        2: devices.channels_last,
        3: devices.channels_last_3d,
        4: devices.preserve_format,
    },
}
CODE_OF = {value: (kind, code) for kind, table in CODES.items() for code, value in table.items()}
# The overloads that ATen calls something else.
_ATEN_NAMES = {
    "pow_.Tensor_Tensor": "pow_.Tensor",
    "pow_.Tensor_Scalar": "pow_.Scalar",
    "float_power_.Tensor_Tensor": "float_power_.Tensor",
    "ldexp_.Tensor": "ldexp_.default",
    "float_power_.Tensor_Scalar": "float_power_.Scalar",
    "floor_divide_.default": "floor_divide_.Tensor",
    "bernoulli.float": "bernoulli.p",
}
_OUR_NAMES = {theirs: ours for ours, theirs in _ATEN_NAMES.items() if theirs != "bernoulli.p"} | {
    "lift_fresh_copy.default": "clone.default",
    "_adaptive_avg_pool2d.default": "adaptive_avg_pool2d.default",
    "_adaptive_avg_pool3d.default": "adaptive_avg_pool3d.default",
    "detach_.default": "detach.default",
    "rsub.Scalar": "rsub.Tensor",
    "__and__.Tensor": "bitwise_and.Tensor",
    "__or__.Tensor": "bitwise_or.Tensor",
    "__xor__.Tensor": "bitwise_xor.Tensor",
    "__iand__.Tensor": "bitwise_and_.Tensor",
    "__ior__.Tensor": "bitwise_or_.Tensor",
    "__and__.Scalar": "bitwise_and.Tensor",
    "__or__.Scalar": "bitwise_or.Tensor",
    "where.ScalarOther": "where.self",
    "where.ScalarSelf": "where.self",
    "where.Scalar": "where.self",
    "arange.start": "arange.start_step",
    "_unsafe_index.Tensor": "index.Tensor",
}


def target_of(op: Operator) -> str:
    name = f"{op.name}.{op.overload or 'default'}"
    name = _ATEN_NAMES.get(name, name) if op.namespace == "aten" else name
    return f"torch.ops.{op.namespace}.{name}"


def operator_named(target: str) -> Operator:
    """Return the operator that a file names. Only the registry is consulted."""
    parts = target.split(".")
    if len(parts) == 5 and parts[:2] == ["torch", "ops"]:
        namespace, name, overload = parts[2:]
        if namespace == "aten":
            name, overload = _OUR_NAMES.get(f"{name}.{overload}", f"{name}.{overload}").split(".")
            name = registry.aliases.get(name, name)
        overloads = registry.packet(namespace, name)
        found = overloads.get("" if overload == "default" else overload)
        # rushlight's `Tensor` overloads take a number on either side.
        if found is None and overload in ("default", "Scalar_Tensor", "Scalar_Self"):
            found = overloads.get("Tensor")
        if found is not None:
            return found
    raise RuntimeError(f"the program calls {target[:200]!r}, which is an unknown operator")


def write_archive(f: Any, members: Mapping[str, Any]) -> None:
    with _files.writing(f) as file:
        _zip.write(file, members)


class Archive(_zip.Reader):
    """The members of a program's file."""

    def json(self, name: str) -> Any:
        if name in self.members and self.members[name].file_size > MAX_TEXT:
            raise ValueError(f"{name} is larger than {MAX_TEXT} bytes")
        return json.loads(self.record(name))

    def fill(self, extra_files: dict[str, Any] | None, decode: bool) -> None:
        """Put the caller's extra files into a dictionary."""
        for name in self.members if extra_files is not None else ():
            if name.startswith("extra/"):
                content = self.record(name)
                extra_files[name.removeprefix("extra/")] = content.decode() if decode else content  # type: ignore[index]


@contextlib.contextmanager
def refusing(what: str) -> Iterator[None]:
    """Make one clear error of whatever a malformed file makes the block raise."""
    try:
        yield
    except RecursionError:
        raise RuntimeError(f"this is not {what}, or it is nested too deeply") from None
    except _MALFORMED as error:
        is_key = isinstance(error, KeyError)
        cause = f"missing or unknown: {error}" if is_key else f"{type(error).__name__}: {error}"
        raise RuntimeError(f"this is not {what}, or it is damaged ({cause[:300]})") from error


@contextlib.contextmanager
def reading(f: Any, what: str) -> Iterator[Archive]:
    with _files.reading(f) as file, refusing(what):
        yield Archive(file)

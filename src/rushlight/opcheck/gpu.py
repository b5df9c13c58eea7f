"""An operator gives the same results and gradients on the GPU as on the CPU."""

from __future__ import annotations

from typing import Any

from rushlight._core import devices
from rushlight._core.arguments import map_tensors
from rushlight._core.tensor import Tensor
from rushlight.opcheck.cases import REFUSALS, Case, Violation


def _moved(tensor: Tensor) -> Tensor:
    """Return a copy with the same strides and lazy flags."""
    storage = tensor.untyped_storage().to(device="cuda")
    copy = tensor.new_empty(0, device="cuda")
    copy.set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())
    copy = copy.conj() if tensor.is_conj() else copy
    return copy._neg_view() if tensor.is_neg() else copy


def check_on_gpu(case: Case) -> bool:
    takes_storage = any(x.type.base == "Storage" for x in case.op.schema.arguments)
    if takes_storage or not devices.is_available("cuda"):
        return False
    try:
        expected = case.results_and_gradients(case.arguments())
    except REFUSALS:
        return False  # It has no derivative.
    args = map_tensors(_moved, case.arguments())
    try:
        with devices.Device("cuda"):
            actual = case.results_and_gradients(args)
    except REFUSALS as error:
        raise Violation(f"on the GPU: {error!r}") from error
    if devices.CPU not in [x for x in args if type(x) is devices.Device] and not all(
        tensor.is_cuda for tensor in actual
    ):
        raise Violation(f"results are on {[str(tensor.device) for tensor in actual]}")
    # The GPU has a random stream of its own.
    to: Any = "meta" if case.may_draw else "cpu"
    case.assert_same([x.to(to) for x in actual], [x.to(to) for x in expected], "on the GPU")
    return True

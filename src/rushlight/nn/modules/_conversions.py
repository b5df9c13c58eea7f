"""Casting a module's tensors and moving them between devices."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import rushlight
from rushlight._core import dtypes
from rushlight._core.devices import Device
from rushlight._core.dtypes import DType
from rushlight._core.tensor import Tensor
from rushlight.nn.modules._members import members_of
from rushlight.nn.parameter import Parameter, is_lazy

Convert = Callable[[Tensor], Tensor]


def _convert_parameter(param: Any, convert: Convert) -> Any:
    """Return the converted parameter: the same object where possible, since optimizers hold it."""
    grad = param.grad
    data = convert(param)
    if data is not param:
        if data.device == param.device or is_lazy(param):
            param.data = data
        else:
            param = Parameter(data, param.requires_grad)
    if grad is not None:
        param.grad = convert(grad)
    return param


def _convert_buffer(buffer: Any, convert: Convert) -> Any:
    return _convert_parameter(buffer, convert) if is_lazy(buffer) else convert(buffer)


class ConversionMethods:
    """The part of `Module` that converts its tensors, in place. Each method returns the module."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def _apply(self, fn: Convert, recurse: bool = True) -> Self:
        for child in self.children() if recurse else ():
            child._apply(fn)
        parameters, buffers = members_of(self, "_parameters"), members_of(self, "_buffers")
        with rushlight.no_grad():
            for name, param in parameters.items():
                if param is not None:
                    parameters[name] = _convert_parameter(param, fn)
        for name, buffer in buffers.items():
            if buffer is not None:
                buffers[name] = _convert_buffer(buffer, fn)
        return self

    def to(
        self,
        *args: Any,
        device: Any = None,
        dtype: Any = None,
        non_blocking: bool = False,
        memory_format: Any = None,
    ) -> Self:
        """Move all tensors to `device`, and cast those that are not integers to `dtype`."""
        for arg in args:
            if isinstance(arg, Tensor):
                device, dtype = arg.device, arg.dtype
            elif isinstance(arg, DType) or arg is builtins.float:
                dtype = arg
            elif arg is not None and not isinstance(arg, bool):
                device = Device(arg)
        dtype = dtypes.float64 if dtype is builtins.float else dtype
        if dtype is not None and not dtype.is_inexact:
            raise TypeError(
                f"nn.Module.to only accepts floating point or complex dtypes, but got {dtype}"
            )

        def convert(tensor: Tensor) -> Tensor:
            if tensor.is_meta and device is not None and Device(device).type != "meta":
                raise NotImplementedError(
                    "Cannot copy out of meta tensor; no data! Use Module.to_empty() instead."
                )
            return tensor.to(
                device=device,
                dtype=dtype if tensor.dtype.is_inexact else None,
                memory_format=memory_format if tensor.ndim in (4, 5) else None,
            )

        return self._apply(convert)

    def to_empty(self, *, device: Any, recurse: bool = True) -> Self:
        """Give all tensors new, uninitialised memory on `device`."""
        return self._apply(lambda x: rushlight.empty_like(x, device=device), recurse=recurse)

    def cpu(self) -> Self:
        """Move all tensors to the CPU."""
        return self._apply(lambda x: x.cpu())

    def cuda(self, device: Any = None) -> Self:
        """Move all tensors to a CUDA device."""
        return self._apply(lambda x: x.cuda(device))

    def xpu(self, device: Any = None) -> Self:
        """Move all tensors to an XPU device."""
        return self._apply(lambda x: x.to("xpu"))

    def share_memory(self) -> Self:
        """Move all tensors to memory that other processes can share."""
        return self._apply(lambda x: x.share_memory_())

    def _cast_floats(self, dtype: DType) -> Self:
        return self._apply(lambda x: x.to(dtype) if x.is_floating_point() else x)

    def type(self, dst_type: Any) -> Self:
        """Cast all tensors, integers too."""
        return self._apply(lambda x: x.type(dst_type))

    def float(self) -> Self:
        """Cast the floating-point tensors to float32."""
        return self._cast_floats(dtypes.float32)

    def double(self) -> Self:
        """Cast the floating-point tensors to float64."""
        return self._cast_floats(dtypes.float64)

    def half(self) -> Self:
        """Cast the floating-point tensors to float16."""
        return self._cast_floats(dtypes.float16)

    def bfloat16(self) -> Self:
        """Cast the floating-point tensors to bfloat16."""
        return self._cast_floats(dtypes.bfloat16)

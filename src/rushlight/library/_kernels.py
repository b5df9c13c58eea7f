"""An operator whose kernels are Python functions of tensors, registered one by one."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rushlight._core import dtypes, history, plans, registry
from rushlight._core.arguments import converter, map_tensors, tensors_in
from rushlight._core.devices import CUDA, META, backend_of
from rushlight._core.dispatch import dispatch
from rushlight._core.operator import Kind, Operator, Tag
from rushlight._core.packets import packet_of
from rushlight._core.state import local
from rushlight._core.symbolic import NeedsValue
from rushlight._core.tensor import Tensor
from rushlight.autograd.function import Function

COMPOSITE, ANY_DEVICE = "CompositeImplicitAutograd", "CompositeExplicitAutograd"
# Keys of rushlight's own, for what PyTorch keeps outside its table of kernels.
FAKE, BACKWARD, CAST_INPUTS = "Fake", "Backward", "CastInputs"
by_operator: dict[Operator, UserOperator] = {}


def fallthrough_kernel() -> None:
    """Register this for a key to have calls skip that key."""
    raise NotImplementedError("fallthrough_kernel() should never be called.")


class _FakeContext:
    def new_dynamic_size(self, *, min: int = 0, max: int | None = None) -> int:
        """Say that a size depends on values. A meta tensor cannot have such a size."""
        raise NotImplementedError("the result's size depends on values, and meta tensors have none")

    create_unbacked_symint = new_dynamic_size


def get_ctx() -> _FakeContext:
    """Return the context of a fake kernel."""
    return _FakeContext()


def _needs_values(*args: Any) -> Any:
    raise NeedsValue("a user's kernel, which may have side effects")


class _Overwritten(Function):
    """The history of a tensor that a kernel writes to. Its old one would give a wrong gradient."""

    @staticmethod
    def forward(ctx: Any, tensor: Tensor, name: str) -> Tensor:
        ctx.mark_dirty(tensor)
        ctx.writer = name
        return tensor

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        raise RuntimeError(f"{ctx.writer} wrote to a tensor inplace, and has no autograd formula")


class UserOperator:
    """Two operators under one public name.

    The registered one is a composite that does what PyTorch's keys above autograd do. It calls
    `below`, a primitive, which is what autograd, `vmap` and dispatch modes see.
    """

    def __init__(self, text: str, tags: Iterable[Tag], conservative: bool) -> None:
        self.op = Operator(text, Kind.COMPOSITE, self._call, conservative=conservative, variants="")
        self.below = Operator(text, Kind.PRIMITIVE, _needs_values, variants="")
        self.op.tags = self.below.tags = list(tags)
        self.op.__doc__ = None
        self.below.make_plan = lambda *specs: self._run
        self.below.__dict__["public"] = self.op.public
        self.kernels: dict[Any, Any] = {}
        # Whether a kernel's own operator calls may give the derivative, where none is registered.
        self.is_opaque = False
        registry.register(self.op)
        by_operator[self.op] = self
        packet_of(self.op.namespace, self.op.name).forget_overloads()

    def remove(self) -> None:
        """Take the operator out of the registry."""
        registry.unregister(self.op)
        del by_operator[self.op]
        packet_of(self.op.namespace, self.op.name).forget_overloads()

    def invoke(self, kernel: Callable[..., Any], args: Sequence[Any], *first: Any) -> Any:
        """Call one of the user's functions, with lists and keyword-only arguments as declared."""
        positional, keywords = self.split(args)
        return kernel(*first, *positional, **keywords)

    def split(self, args: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Return canonical arguments as a kernel's positional and keyword arguments."""
        pairs = zip(self.op.schema.arguments, (list(x) if type(x) is tuple else x for x in args))
        named = {argument.name: (argument.kwarg_only, value) for argument, value in pairs}
        keywords = {name: value for name, (is_keyword, value) in named.items() if is_keyword}
        return tuple(value for is_keyword, value in named.values() if not is_keyword), keywords

    def _kernel(self, *keys: Any) -> Any:
        found = (self.kernels.get(key) for key in keys)
        return next((kernel for kernel in found if kernel not in (None, fallthrough_kernel)), None)

    def _device_kernel(self, args: Sequence[Any]) -> Any:
        devices = [tensor.device for tensor in tensors_in(args)]
        declared = zip(self.op.schema.arguments, args)
        devices = devices or [backend_of(x) for a, x in declared if a.type.base == "Device"]
        if META in devices:
            return self._kernel("Meta", FAKE, *(ANY_DEVICE,) * (not self.is_opaque)), "meta"
        if CUDA in devices:
            return self._kernel("CUDA", ANY_DEVICE), "cuda"
        return self._kernel("CPU", ANY_DEVICE), "cpu"

    def _call(self, *args: Any) -> Any:
        if local.tracer is not None:
            _needs_values()
        if "cpu" in (local.autocast or ()) and (kernel := self._kernel("AutocastCPU", CAST_INPUTS)):
            with local.using(autocast=None):
                if not isinstance(kernel, dtypes.DType):
                    return self.invoke(kernel, args)
                return self._call(*map_tensors(functools.partial(_cast, kernel), args))
        tracked = local.grad_enabled and any(tensor.requires_grad for tensor in tensors_in(args))
        kernel, _ = self._device_kernel(args)
        if kernel is None and self._kernel(COMPOSITE):
            return self.invoke(self.kernels[COMPOSITE], args)
        if differentiated := self._kernel(BACKWARD):
            if tracked or local.transforms:
                return differentiated(args)
        elif (tracked or not kernel) and (outer := self._kernel("AutogradCPU", "Autograd")):
            return self.invoke(outer, args)
        elif (
            tracked and kernel and not (self.is_opaque or local.dispatch_modes or local.transforms)
        ):
            return self._through_kernel(kernel, args)
        return self.call_below(args)

    def call_below(self, args: Sequence[Any]) -> Any:
        """Call the primitive. `__torch_function__` has seen this call already."""
        written = tensors_in([args[at] for at in self.op.written])
        for tensor in written if local.grad_enabled else ():
            if tensor.requires_grad:
                _Overwritten.apply(tensor, self.op.public.name())
        for value in (*local.dispatch_modes[-1:], *tensors_in(args)):
            if rule := self.kernels.get(type(value)):
                modes = tuple(mode for mode in local.dispatch_modes if mode is not value)
                first = () if isinstance(value, Tensor) else (value,)
                with local.using(dispatch_modes=modes, grad_enabled=False):
                    return rule(*first, self.op.public, (type(value),), *self.split(args))
        return dispatch(self.below, tuple(args))

    def _through_kernel(self, kernel: Callable[..., Any], args: Sequence[Any]) -> Any:
        """With no derivative registered, autograd follows the operators that the kernel calls."""
        results = history.run_write(self.op, lambda *args: self.invoke(kernel, args), args)
        message = (
            f"{self.op.public.name()}: an autograd kernel was not registered, so the gradient "
            f"covers only the tensor operations in its kernel. Use register_autograd."
        )
        outputs = [tensor for tensor in tensors_in(results) if tensor.requires_grad]
        for tensor in outputs:
            if not tensor.is_leaf:
                tensor.register_hook(lambda grad: warnings.warn(message, stacklevel=2))
        if not outputs and not self.op.schema.has_alias_annotations:
            self.below.code.record(results, *args)  # Its backward pass says what is missing.
        return results

    def _run(self, *args: Any) -> Any:
        kernel, device = self._device_kernel(args)
        if kernel is None and device == "meta" and not self.op.schema.returns:
            return None
        if kernel is None:
            advice = "register_fake" if device == "meta" else "register_kernel"
            raise NotImplementedError(
                f"Could not run '{self.op.public.name()}' on {device} tensors: it has no kernel or "
                f"fake impl for them. Add one with torch.library.{advice}."
            )
        with local.using(grad_enabled=False, session=None):
            return self._checked(self.invoke(kernel, args), args)

    def _checked(self, results: Any, args: Sequence[Any]) -> Any:
        """Refuse results that do not fit the schema, and keep autograd off others' tensors."""
        returns = self.op.schema.returns
        values = [results] if len(returns) == 1 else [] if results is None else results
        if not isinstance(values, (tuple, list)) or len(values) != len(returns):
            raise RuntimeError(f"the kernel returned {type(results).__name__} for {self.op.schema}")
        checked = []
        for declared, value in zip(returns, values):
            try:
                value = converter(declared)(value) if value is not None else None
            except TypeError:
                raise RuntimeError(
                    f"the kernel returned {type(value).__name__} where {self.op.schema} declares "
                    f"{declared.type}"
                ) from None
            checked.append(value if declared.is_write else map_tensors(history.alias_of, value))
        if self.is_opaque:
            self._refuse_aliases(tensors_in(checked), tensors_in(args))
        return checked[0] if len(returns) == 1 else plans.package(self.op, checked, None)

    def _refuse_aliases(self, results: list[Tensor], inputs: list[Tensor]) -> None:
        taken = {tensor._storage for tensor in inputs}
        for result in results:
            if result._storage in taken and result._storage is not None:
                raise RuntimeError(
                    f"{self.op.public.name()}: the output of a custom operator must not alias "
                    f"any input or other output. Return a clone."
                )
            taken.add(result._storage)


def _cast(dtype: dtypes.DType, tensor: Tensor) -> Tensor:
    eligible = tensor.dtype.is_floating_point and tensor.dtype is not dtypes.float64
    return tensor.to(dtype) if eligible else tensor

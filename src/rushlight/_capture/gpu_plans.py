"""Eager calls on the GPU: each is compiled at its first use, from its lowering or decomposition."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from rushlight._capture import plan_families
from rushlight._capture.native_calls import SizedCall, compile_call
from rushlight._capture.tracer import execute_traced
from rushlight._core import gpu, plans
from rushlight._core.arguments import map_tensors, tensors_in
from rushlight._core.devices import CPU, CUDA, Device
from rushlight._core.generator import with_gpu_generator
from rushlight._core.operator import Kind, Operator
from rushlight._core.plans import Plan
from rushlight._core.sizes import VARYING, Sizes
from rushlight._core.storage import downloaded, uploaded
from rushlight._core.tensor import Tensor, wrap

# Programs for one signature, which differ in the numbers that they were made for.
_MAX_VARIANTS = 8


def _on_host(op: Operator, *args: Any) -> Any:
    """Run a primitive that fails, or whose results have no known shape, on the CPU."""
    plans.check_devices(op, args)
    copies = {
        x: wrap(downloaded(x._array, x._spec), x._spec.replace(device=CPU, plain=True))
        for x in tensors_in(args)
        if x._spec.device is CUDA
    }
    on_cpu = [CPU if type(x) is Device else x for x in with_gpu_generator(op, args)]
    on_cpu = map_tensors(lambda tensor: copies.get(tensor, tensor), on_cpu)
    result = plans.plan_for(op, on_cpu)(*on_cpu)
    for tensor in tensors_in([args[at] for at in op.written]):
        if tensor in copies:
            gpu.upload(tensor._array, copies[tensor]._array)
    originals = dict(zip(tensors_in(on_cpu), tensors_in(args)))

    def on_gpu(x: Tensor) -> Tensor:
        if x in originals:
            return originals[x]
        return wrap(uploaded(x._array, x._spec), x._spec.replace(device=CUDA))

    return map_tensors(on_gpu, result)


class GpuPlan:
    def __init__(self, op: Operator, key: Any, variant: int = 0) -> None:
        self.op, self.key, self.variant = op, key, variant
        self.execute = functools.partial(execute_traced, op)
        self.fallback = functools.partial(
            plans.decompose if op.kind is Kind.FUSED else _on_host, op
        )
        self.native: Plan | None = None
        self.counting: SizedCall | None = None

    def run(self, *args: Any) -> Any:
        if self.native is None:
            self.native = self._compile(args) or self.fallback
        return self.native(*args)

    def _compile(self, args: Sequence[Any]) -> Plan | None:
        op = self.op
        if self.variant == 0 and all(tensor._spec.plain for tensor in tensors_in(args)):
            if found := plan_families.find(op, self.key, self.execute):
                if native := found[0].call.at(found[1], args, self._other_numbers):
                    return native
        execute = functools.partial(self.execute, ())
        return compile_call(execute, args, self._other_numbers, str(op))

    @functools.cached_property
    def _next(self) -> Plan:
        if self.variant >= _MAX_VARIANTS or not self.op.code.number_positions:
            return self.fallback
        return GpuPlan(self.op, self.key, self.variant + 1).run

    def _other_numbers(self, *args: Any) -> Any:
        """An integer operand that has changed becomes an argument, as a float always is."""
        places = [at for at in self.op.code.number_positions if type(args[at]) is int]
        places = [at for at in places if args[at] in VARYING]
        if len(places) != 1:
            return self._next(*args)
        if self.counting is None:
            templates = [Sizes().scalar(0, 2) if at in places else None for at in range(len(args))]
            self.counting, self.place = SizedCall(self.execute, templates, str(self.op)), places
        native = places == self.place and self.counting.at((args[places[0]],), args, self._next)
        return (native or self._next)(*args)

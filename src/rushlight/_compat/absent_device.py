"""What the module of an accelerator answers when there is none, as in a CPU build of PyTorch."""

from __future__ import annotations

from typing import Any

from rushlight._compat import unsupported
from rushlight._compat.modules import for_each_device, no, submodule, zero
from rushlight._core.devices import Device

_ANSWERS = {
    no: "is_available is_initialized is_bf16_supported is_tf32_supported "
    "is_current_stream_capturing _is_in_bad_fork",
    zero: "device_count memory_allocated max_memory_allocated memory_reserved max_memory_reserved "
    "memory_cached max_memory_cached current_allocated_memory driver_allocated_memory",
    for_each_device: "manual_seed manual_seed_all seed seed_all empty_cache ipc_collect "
    "reset_max_memory_cached reset_peak_memory_stats "
    "reset_max_memory_allocated reset_accumulated_memory_stats",
}


class device:
    """A block that selects a device. Only one that selects nothing can be made."""

    def __init__(self, device: Any) -> None:
        selects_nothing = device is None or (isinstance(device, int) and device < 0)
        if not selects_nothing:
            raise RuntimeError(
                f"device '{Device(device)}' cannot be selected: there is no accelerator"
            )

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        pass


def memory_stats(device: Any = None) -> dict[str, int]:
    """Return the counters of the allocator, of which there are none."""
    return {}


def get_rng_state_all() -> list[Any]:
    """Return the state of each device's generator, of which there are none."""
    return []


def set_rng_state_all(new_states: Any) -> None:
    """Restore what `get_rng_state_all` returned."""
    if list(new_states):
        raise RuntimeError("cannot restore an accelerator's random state: there is no accelerator")


def describe(module: str) -> None:
    """Fill in the module of a kind of device."""
    answers = {name: answer for answer, names in _ANSWERS.items() for name in names.split()}
    states = {"get_rng_state_all": get_rng_state_all, "set_rng_state_all": set_rng_state_all}
    submodule(
        module, device=device, default_generators=(), memory_stats=memory_stats, **answers, **states
    )
    submodule(
        f"{module}.random", **states, manual_seed=for_each_device, manual_seed_all=for_each_device
    )
    submodule(f"{module}.memory", memory_stats=memory_stats, **answers)
    if module.replace("rushlight", "torch", 1) in unsupported.TABLE:
        unsupported.add_to(module)

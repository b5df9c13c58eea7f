"""The switches for grad mode, and for the backward pass."""

import threading

from rushlight._api.modes import Switch, enable_grad, inference_mode, no_grad, set_grad_enabled

__all__ = [
    "enable_grad", "inference_mode", "no_grad", "set_grad_enabled", "set_multithreading_enabled",
]  # fmt: skip


class _Preferences(threading.local):
    multithreading = True
    view_replay = False


_preferences = _Preferences()


class set_multithreading_enabled(Switch):
    """Records whether backward passes may use other threads. They always run on the caller's."""

    target = _preferences, "multithreading"


class _force_original_view_tracking(Switch):
    """Records whether views must be rebuilt by the calls that made them. They always are."""

    target = _preferences, "view_replay"


def is_multithreading_enabled() -> bool:
    """Return what this thread last gave `set_multithreading_enabled`."""
    return _preferences.multithreading


def is_view_replay_enabled() -> bool:
    """Return what this thread last gave `_force_original_view_tracking`."""
    return _preferences.view_replay

"""Context managers for anomaly mode."""

from __future__ import annotations

import warnings

from rushlight._api import anomaly
from rushlight._api.modes import Mode

__all__ = ["detect_anomaly", "set_detect_anomaly"]


class detect_anomaly(Mode):
    """Makes a backward step that fails, or gives NaN, show the forward call that it belongs to."""

    def __init__(self, check_nan: bool = True) -> None:
        self.check_nan = check_nan
        warnings.warn("Anomaly Detection has been enabled, which slows the program", stacklevel=2)

    def __enter__(self) -> None:
        self._switch(True, self.check_nan)

    def _switch(self, mode: bool, check_nan: bool) -> None:
        self.prev = anomaly.is_anomaly_enabled(), anomaly.is_anomaly_check_nan_enabled()
        anomaly.set_anomaly_enabled(mode, check_nan)

    def __exit__(self, *exception: object) -> None:
        anomaly.set_anomaly_enabled(*self.prev)

    def clone(self) -> Mode:
        return set_detect_anomaly(True, self.check_nan)


class set_detect_anomaly(detect_anomaly):
    """Sets anomaly mode at once. As a context manager, it restores it afterwards."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self.check_nan = check_nan
        self._switch(mode, check_nan)

    def __enter__(self) -> None:
        pass

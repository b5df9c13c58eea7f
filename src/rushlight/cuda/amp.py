"""`torch.amp` with the device fixed to CUDA."""

from __future__ import annotations

import functools
from typing import Any

from rushlight import amp
from rushlight._core import dtypes

custom_fwd = functools.partial(amp.custom_fwd, device_type="cuda")
custom_bwd = functools.partial(amp.custom_bwd, device_type="cuda")


class GradScaler(amp.GradScaler):
    """A scaler for CUDA."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("cuda", *args, **kwargs)


class autocast(amp.autocast):
    """Autocast for CUDA, which leaves CPU tensors alone."""

    def __init__(
        self, enabled: bool = True, dtype: Any = dtypes.float16, cache_enabled: bool = True
    ) -> None:
        super().__init__("cuda", dtype, enabled, cache_enabled)

"""torchaudio's recursive filter. The rest of that package is Python, or is refused."""

from __future__ import annotations

from rushlight._core.extras import require
from rushlight._core.tensor import Tensor
from rushlight._extensions import define, refusing


def _feed_back(signal: Tensor, flipped: Tensor, padded: Tensor) -> None:
    """Write each channel's all-pole response after the zeros that `padded` starts with."""
    lfilter, samples, output = (
        require("scipy.signal").lfilter,
        signal.numpy(force=True),
        padded.detach(),
    )
    for channel, poles in enumerate(flipped.numpy(force=True)):
        output.numpy()[:, channel, len(poles) - 1 :] = lfilter(
            [1], poles[::-1], samples[:, channel]
        )


define(
    "_torchaudio",
    {"is_align_available() -> bool": lambda: False, "cuda_version() -> int?": lambda: None},
)
_KERNELS = {
    "_lfilter_core_loop(Tensor signal, Tensor flipped, Tensor(a!) padded) -> ()": _feed_back,
    "_overdrive_core_loop(Tensor a, Tensor b, Tensor c, Tensor d, Tensor e) -> ()": refusing(
        "overdrive"
    ),
}
define("torchaudio", _KERNELS)

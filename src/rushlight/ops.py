"""Every operator by namespace, name and overload: `torch.ops.aten.add.Tensor`."""

import importlib as _importlib
import pathlib as _pathlib
import sys as _sys

from rushlight._compat import unsupported as _unsupported
from rushlight._core import packets as _packets

aten = _packets.Namespace("aten")
_sys.modules[f"{__name__}.aten"] = aten  # type: ignore[assignment]
_unsupported.add_to(f"{__name__}.aten")
# By the folder and the name of the file.
_STAND_INS = {
    ("torchvision", "_C"): "vision_boxes",
    ("torchvision", "image"): "vision_images",
    ("lib", "_torchaudio"): "audio",
    ("lib", "libtorchaudio"): "audio",
}


def __getattr__(name: str) -> _packets.Namespace:
    if name.startswith("__"):
        raise AttributeError(name)
    return globals().setdefault(name, _packets.Namespace(name))


def load_library(path: str) -> None:
    """Define the operators of a compiled extension, if rushlight has its own. None can run here."""
    file = _pathlib.Path(path)
    module = _STAND_INS.get((file.parent.name, file.name.partition(".")[0]))
    if module is None:
        raise OSError(f"cannot load {path}: rushlight does not run PyTorch's C++ extensions")
    _importlib.import_module(f"rushlight._extensions.{module}")

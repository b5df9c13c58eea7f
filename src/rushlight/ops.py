"""Every operator by namespace, name and overload: `torch.ops.aten.add.Tensor`."""

from rushlight._core import packets as _packets

aten = _packets.Namespace("aten")


def __getattr__(name: str) -> _packets.Namespace:
    if name.startswith("__"):
        raise AttributeError(name)
    return globals().setdefault(name, _packets.Namespace(name))


def load_library(path: str) -> None:
    """Refuse a compiled extension, which is written against PyTorch's C++ interface."""
    raise OSError(f"cannot load {path}: rushlight does not run PyTorch's C++ extensions")

"""torchvision's reading and writing of images, on Pillow, which torchvision depends on."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, ImageSequence

import rushlight
from rushlight._core.tensor import Tensor
from rushlight._extensions import define

_MODES = (None, "L", "LA", "RGB", "RGBA")  # By the values of `ImageReadMode`.
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP")


def _as_tensor(content: bytes) -> Tensor:
    return rushlight.from_numpy(np.frombuffer(content, np.uint8).copy())


def _as_bytes(data: Tensor) -> bytes:
    if data.dtype is not rushlight.uint8 or data.ndim != 1:
        raise RuntimeError(f"expected a 1-dimensional uint8 tensor, got {data._spec}")
    return data.numpy().tobytes()


def _read_file(path: str) -> Tensor:
    try:
        return _as_tensor(Path(path).read_bytes())
    except OSError as error:
        raise RuntimeError(str(error)) from None


def _write_file(path: str, data: Tensor) -> None:
    Path(path).write_bytes(_as_bytes(data))


def _channels_first(image: Image.Image) -> Tensor:
    pixels = np.array(image.convert("L") if image.mode == "1" else image)
    return rushlight.from_numpy(np.atleast_3d(pixels)).permute(2, 0, 1)


def _decoder(*formats: str) -> Any:
    def decode(data: Tensor, mode: int = 0, apply_exif_orientation: bool = False) -> Tensor:
        try:
            image = Image.open(io.BytesIO(_as_bytes(data)), formats=formats)
            if image.format == "GIF":
                frames = [_channels_first(x.convert("RGB")) for x in ImageSequence.Iterator(image)]
                return rushlight.stack(frames).squeeze(0)
            upright = ImageOps.exif_transpose(image) if apply_exif_orientation else image
            if mode and upright.mode == "I;16":  # Pillow would clip it to 8 bits.
                return _widened(_channels_first(upright), _MODES[mode])
            return _channels_first(upright.convert(_MODES[mode]) if mode else upright)
        except OSError as error:
            raise RuntimeError(f"Unsupported image file, expected {formats}: {error}") from None

    return decode


def _widened(gray: Tensor, channels: Any) -> Tensor:
    opaque = rushlight.full_like(gray, 0xFFFF)
    return rushlight.cat([opaque if channel == "A" else gray for channel in channels])


def _encoder(format: str, option: str) -> Any:
    def encode(image: Tensor, setting: int) -> Tensor:
        if image.dtype is not rushlight.uint8 or image.ndim != 3 or len(image) not in (1, 3):
            raise RuntimeError(f"expected a uint8 image with 1 or 3 channels, got {image._spec}")
        file = io.BytesIO()
        pixels = image.permute(1, 2, 0).squeeze(2).numpy()
        Image.fromarray(pixels).save(file, format, **{option: setting})
        return _as_tensor(file.getvalue())

    return encode


_DECODING = "(Tensor data, int mode=0, bool apply_exif_orientation=False) -> Tensor"
_KERNELS = {
    "read_file(str path) -> Tensor": _read_file,
    "write_file(str path, Tensor data) -> ()": _write_file,
    "encode_png(Tensor data, int compression_level) -> Tensor": _encoder("PNG", "compress_level"),
    "encode_jpeg(Tensor data, int quality) -> Tensor": _encoder("JPEG", "quality"),
    f"decode_image{_DECODING}": _decoder(*_FORMATS),
    **{f"decode_{name.lower()}{_DECODING}": _decoder(name) for name in _FORMATS},
}
define("image", _KERNELS)

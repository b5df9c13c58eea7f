"""A description of this installation, for bug reports."""

from __future__ import annotations

import platform
from typing import NamedTuple

import rushlight
from rushlight import __config__, cuda


class SystemEnv(NamedTuple):
    torch_version: str
    libraries: str
    python_version: str
    os: str
    is_cuda_available: str
    nvidia_gpu_models: str


def get_env_info() -> SystemEnv:
    """Return the versions, the system and the GPUs, as text."""
    return SystemEnv(
        str(rushlight.__version__),
        __config__.show().strip(),
        platform.python_version(),
        platform.platform(),
        str(cuda.is_available()),
        ", ".join(cuda.get_device_name(at) for at in range(cuda.device_count())),
    )


def get_pretty_env_info() -> str:
    """Return a line for each part of `get_env_info`."""
    return "\n".join(f"{name}: {value}" for name, value in get_env_info()._asdict().items())


def main() -> None:
    """Print the description."""
    print(get_pretty_env_info())


if __name__ == "__main__":
    main()

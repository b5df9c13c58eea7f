"""Python in place of the compiled extensions of libraries, by their package and file names."""

from collections.abc import Callable
from typing import Any, NoReturn

from rushlight.library import Library


def define(namespace: str, kernels: dict[str, Any]) -> None:
    """Define operators, from their schemas and their kernels."""
    library = Library(namespace, "FRAGMENT")
    for schema, kernel in kernels.items():
        library.impl(library.define(schema), kernel, "CPU")


def refusing(name: str) -> Callable[..., NoReturn]:
    """Return the kernel of an operator that its package only needs to find."""

    def kernel(*args: Any) -> NoReturn:
        raise NotImplementedError(f"{name} is unsupported: it is C++ for PyTorch")

    return kernel

"""The module that `Tensor` names as its own.

Libraries such as tensorboardX know a tensor by the word `torch` in its type's name, and a program
can still tell from the first word what it is running on.
"""

from rushlight._core.tensor import Tensor

__all__ = ["Tensor"]

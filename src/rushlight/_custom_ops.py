"""The older home of `torch.library`'s helpers."""

from rushlight.library import get_ctx, impl_abstract

__all__ = ["get_ctx", "impl_abstract"]

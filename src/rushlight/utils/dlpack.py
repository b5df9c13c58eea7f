"""Sharing memory with other array libraries."""

from rushlight._api.values import from_dlpack, to_dlpack

__all__ = ["from_dlpack", "to_dlpack"]

"""The base of context managers that also decorate, as libraries name it."""

from rushlight._api.modes import Mode as _DecoratorContextManager

__all__ = ["_DecoratorContextManager"]

"""The classes of a profile's events, under the module that libraries import them from."""

from rushlight.profiler._events import EventList, FunctionEvent, FunctionEventAvg, Interval

__all__ = ["EventList", "FunctionEvent", "FunctionEventAvg", "Interval"]

"""The values that stand for a function's arguments while it is traced symbolically."""


class Proxy:
    """A value that is not known yet: what is done to it becomes nodes of a graph."""

"""From a graph of operator calls to a native program. Nothing here knows about `Tensor`."""

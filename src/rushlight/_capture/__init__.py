"""Turns calls on tensors into graphs: tracing, recording and replay for `compile`."""

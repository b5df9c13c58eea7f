"""The older name of `torch.ao.nn.quantized`."""

from rushlight.ao import FloatFunctional

__all__ = ["FloatFunctional"]

"""The older name of `torch.ao.quantization`."""

from rushlight.ao import quantization as _current

globals().update({name: value for name, value in vars(_current).items() if name[0] != "_"})

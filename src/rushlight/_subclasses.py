"""The classes of PyTorch's tracers, which libraries test their tensors against."""

from rushlight._compat import unsupported
from rushlight._compat.modules import answering, submodule

__path__: list[str] = []
unsupported.add_to(__name__)
submodule(f"{__name__}.fake_tensor", is_fake=answering(False, "Return False: no tensor is fake."))

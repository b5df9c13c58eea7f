"""Training in several processes, which is not available."""

import enum

from rushlight._compat import unsupported
from rushlight._compat.modules import no

__path__: list[str] = []
unsupported.add_to(__name__)
is_available = is_initialized = is_torchelastic_launched = no
is_gloo_available = is_mpi_available = is_nccl_available = is_xccl_available = no
ReduceOp = enum.Enum("ReduceOp", "SUM AVG PRODUCT MIN MAX BAND BOR BXOR", start=0)


class group:
    """Holds the default process group, which is None until there is one."""

    WORLD = None

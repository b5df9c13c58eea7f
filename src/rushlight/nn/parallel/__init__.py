"""Wrappers that spread a module over devices or processes."""

from rushlight._compat import unsupported
from rushlight.nn.parallel.data_parallel import DataParallel
from rushlight.nn.parallel.distributed import DistributedDataParallel

unsupported.add_to(__name__)

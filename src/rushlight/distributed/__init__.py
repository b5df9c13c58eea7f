"""Training in several processes, on MPI. `python -m rushlight.distributed.run` starts them."""

import sys

from rushlight._compat import unsupported
from rushlight._compat.modules import no, submodule
from rushlight._core.submodules import lazy_submodules
from rushlight.distributed import _nccl, _placements, _rank
from rushlight.distributed import groups as _groups
from rushlight.distributed._buffers import ReduceOp
from rushlight.distributed._job import DistBackendError, DistError, is_available
from rushlight.distributed.collectives import (
    all_gather,
    all_gather_into_tensor,
    all_gather_single,
    all_reduce,
    all_reduce_coalesced,
    all_to_all,
    all_to_all_single,
    barrier,
    broadcast,
    gather,
    monitored_barrier,
    reduce,
    reduce_scatter,
    reduce_scatter_single,
    reduce_scatter_tensor,
    scatter,
)
from rushlight.distributed.groups import (
    Backend,
    GroupMember,
    ProcessGroup,
    _get_default_group,
    default_pg_timeout,
    destroy_process_group,
    get_backend,
    get_default_backend_for_device,
    get_global_rank,
    get_group_rank,
    get_node_local_rank,
    get_process_group_ranks,
    get_rank,
    get_world_size,
    group,
    init_process_group,
    is_backend_available,
    is_initialized,
    is_torchelastic_launched,
    new_group,
    new_subgroups,
    new_subgroups_by_enumeration,
)
from rushlight.distributed.messages import P2POp, batch_isend_irecv, irecv, isend, recv, send
from rushlight.distributed.objects import (
    all_gather_object,
    broadcast_object_list,
    gather_object,
    recv_object_list,
    scatter_object_list,
    send_object_list,
)
from rushlight.distributed.work import Work

is_gloo_available = is_mpi_available = is_available
is_nccl_available = _nccl.is_available
is_ucc_available = is_xccl_available = no
__getattr__ = lazy_submodules(__name__)

distributed_c10d = sys.modules[f"{__name__}.distributed_c10d"] = sys.modules[__name__]
# A rank that fails prints its own traceback, so there is nothing to record.
submodule(f"{__name__}.elastic.multiprocessing.errors", record=lambda fn, error_handler=None: fn)
submodule(f"{__name__}.constants", default_pg_timeout=_groups.default_pg_timeout)
submodule(f"{__name__}.tensor", **_placements.NAMES)
submodule(f"{__name__}.tensor.placement_types", **_placements.NAMES)
submodule(f"{__name__}._tensor", **_placements.NAMES)
submodule(f"{__name__}.rpc", is_available=no)
submodule(f"{__name__}.autograd", is_available=no)
unsupported.add_to(__name__)

# Scripts that were written for torchrun read these variables before they join the group.
if (_place := _rank.place()) is not None and _place.size > 1:
    _rank.export(_place)

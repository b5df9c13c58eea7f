"""The names that exist only so that libraries can import them. docs/unsupported.md lists them."""

from __future__ import annotations

from typing import Any, NoReturn

from rushlight._compat.modules import submodule
from rushlight._compat.paths import own_name, torch_name

_NO_ACCELERATOR = "no accelerator is available"
_DEVICE = (
    "Event Stream StreamContext current_device current_stream get_device_capability "
    "get_device_name get_device_properties get_rng_state mem_get_info set_device set_rng_state "
    "stream synchronize"
)
_TENSOR_TYPES = (
    "BFloat16Tensor BoolTensor ByteTensor CharTensor DoubleTensor FloatTensor HalfTensor "
    "IntTensor LongTensor ShortTensor"
)
_CONSTANTS = (
    "jagged per_channel_affine per_channel_affine_float_qparams per_channel_symmetric "
    "per_tensor_affine per_tensor_symmetric qint8 qint32 quint2x4 quint4x2 quint8"
)

# For each module that adds them, the reason and the names. A dotted name makes its submodule.
TABLE: dict[str, tuple[str, str]] = {
    "torch": (
        "there are no quantized or jagged tensors, and no C++ classes",
        f"{_CONSTANTS} qscheme quantize_per_channel quantize_per_tensor "
        "quantize_per_tensor_dynamic Block BoolType ClassType DictType FloatType IntType ListType "
        "NoneType NumberType OptionalType ScriptClass ScriptObject StringType TupleType Type",
    ),
    "torch._C": ("rushlight has no such interface", "PyTorchFileReader"),
    "torch._dynamo": ("compile does not analyse bytecode", "export register_backend"),
    "torch._subclasses": (
        "use the meta device",
        "FakeTensor FakeTensorMode fake_tensor.FakeTensor fake_tensor.FakeTensorMode",
    ),
    "torch.accelerator": (
        _NO_ACCELERATOR,
        "Event Stream current_device_index current_stream set_device_index set_stream synchronize",
    ),
    "torch.ao": (
        "no tensor is quantized",
        "quantization.FakeQuantizeBase quantization.ObserverBase "
        "quantization.QConfig quantization.convert quantization.fuse_modules "
        "quantization.get_default_qat_qconfig quantization.get_default_qconfig "
        "quantization.prepare quantization.prepare_qat quantization.quantize_dynamic",
    ),
    "torch.compiler": (
        "compile has no guards, and keeps its own cache on disk",
        "keep_portable_guards_unsafe keep_tensor_guards_unsafe load_cache_artifacts "
        "save_cache_artifacts skip_all_guards_unsafe skip_guard_on_all_nn_modules_unsafe "
        "skip_guard_on_globals_unsafe skip_guard_on_inbuilt_nn_modules_unsafe",
    ),
    "torch.cuda": (
        _NO_ACCELERATOR,
        f"{_DEVICE} {_TENSOR_TYPES} CUDAGraph ExternalStream MemPool default_stream "
        "get_per_process_memory_fraction graph graph_pool_handle init initial_seed "
        "make_graphed_callables memory_snapshot memory_summary set_per_process_memory_fraction "
        "set_stream use_mem_pool utilization",
    ),
    "torch.distributed": (
        "only plain data parallelism on MPI is built",
        "DeviceMesh FileStore HashStore PrefixStore Store TCPStore init_device_mesh "
        "_composable.fsdp.FSDPModule _composable.fsdp.fully_shard "
        "_functional_collectives.all_to_all_single_autograd _functional_collectives.wait_tensor "
        "algorithms.ddp_comm_hooks.default_hooks.bf16_compress_hook "
        "algorithms.ddp_comm_hooks.default_hooks.bf16_compress_wrapper "
        "algorithms.ddp_comm_hooks.default_hooks.fp16_compress_hook "
        "algorithms.ddp_comm_hooks.default_hooks.fp16_compress_wrapper "
        "algorithms.ddp_comm_hooks.powerSGD_hook.batched_powerSGD_hook "
        "algorithms.ddp_comm_hooks.powerSGD_hook.powerSGD_hook algorithms.join.Join "
        "device_mesh.DeviceMesh device_mesh.init_device_mesh fsdp.CPUOffloadPolicy "
        "fsdp.FSDPModule fsdp.FullyShardedDataParallel fsdp.MixedPrecisionPolicy fsdp.fully_shard "
        "fsdp.fully_sharded_data_parallel.FullyShardedDataParallel tensor.DTensor "
        "tensor.distribute_tensor tensor._utils.compute_local_shape_and_global_offset "
        "tensor.placement_types._StridedShard _tensor.DTensor "
        "_tensor.experimental.implicit_replication fsdp.CPUOffload fsdp.MixedPrecision "
        "fsdp.ShardingStrategy fsdp.StateDictType fsdp.wrap.size_based_auto_wrap_policy "
        "fsdp.wrap.transformer_auto_wrap_policy rpc.init_rpc rpc.rpc_async rpc.rpc_sync "
        "autograd.backward autograd.context",
    ),
    "torch.hub": ("it runs code from a repository", "help list load"),
    "torch.masked": ("use a tensor and a mask", "MaskedTensor as_masked_tensor masked_tensor"),
    "torch.mps": (_NO_ACCELERATOR, "Event get_rng_state set_rng_state synchronize"),
    "torch.nested": ("pad the tensors, or pack them", "as_nested_tensor nested_tensor"),
    "torch.nn.parallel": (
        _NO_ACCELERATOR,
        "gather parallel_apply replicate scatter scatter_gather.gather scatter_gather.scatter",
    ),
    "torch.onnx": (
        "there is no TorchScript exporter",
        "symbolic_opset9.softmax symbolic_opset11.select symbolic_opset11.squeeze "
        "symbolic_opset11.unsqueeze symbolic_opset12.dropout",
    ),
    "torch.ops.aten": (
        "no call reaches it",
        "_assert_async.default _assert_async.msg _pin_memory.default "
        "_sparse_addmm.default _sparse_mm_reduce_impl.default detach_.default",
    ),
    "torch.utils.cpp_extension": (
        "rushlight has no C++ interface",
        "BuildExtension CUDAExtension CppExtension load load_inline",
    ),
    "torch.utils.data": (
        "use Dataset or IterableDataset",
        "IterDataPipe MapDataPipe datapipes.iter.Batcher "
        "datapipes.iter.combinatorics.ShufflerIterDataPipe",
    ),
    "torch.xpu": (_NO_ACCELERATOR, f"{_DEVICE} {_TENSOR_TYPES}"),
}


def _placeholder(path: str, reason: str) -> Any:
    """Return a class, which annotations and `isinstance` accept, that cannot be called.

    A constant is the one instance of such a class, so an argument's check names it as unsupported.
    """

    def refuse(cls: type, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(f"{path} is unsupported: {reason}")

    module, _, name = path.rpartition(".")
    members = {"__module__": module, "__doc__": f"Unsupported: {reason}."}
    if module == "torch" and name in _CONSTANTS.split():
        members |= {"__call__": refuse, "__repr__": lambda _: path, "__reduce__": lambda _: name}  # type: ignore[dict-item]
        return type(f"the unsupported {path}", (), members)()
    return type(name, (), {"__new__": refuse, **members})


def add_to(module: str, reason: str | None = None) -> None:
    """Give a module the names that the table has for it, and that it lacks."""
    usual_reason, names = TABLE[torch_name(module)]
    for name in names.split():
        path = f"{torch_name(module)}.{name}"
        home, _, last = own_name(path).rpartition(".")
        if last not in vars(submodule(home)):
            submodule(home, **{last: _placeholder(path, reason or usual_reason)})

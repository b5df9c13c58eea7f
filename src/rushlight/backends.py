"""The switches of the libraries that PyTorch stands on.

rushlight uses none of those libraries, so each is reported as absent. Their switches keep what is
assigned to them, and permit shortcuts that are never taken.
"""

from __future__ import annotations

import contextlib
import functools
from types import SimpleNamespace
from typing import Any

from rushlight._compat.modules import answering, assigned, no, submodule
from rushlight._core import gpu

__path__: list[str] = []
fp32_precision = "none"


def _library(name: str, **settings: Any) -> Any:
    module = submodule(f"{__name__}.{name}", is_available=no, is_built=no, **settings)
    module.flags = functools.partial(assigned, module)
    return module


def _precision(**settings: Any) -> SimpleNamespace:
    return SimpleNamespace(fp32_precision="none", **settings)


def _switch(module: Any, setter: str, getter: str) -> None:
    """Give a module a pair of functions that set and report one switch, which starts on."""
    state = {"on": True}
    setattr(module, setter, lambda enabled: state.update(on=enabled))
    setattr(module, getter, lambda: state["on"])


cudnn = _library(
    "cudnn",
    enabled=True,
    benchmark=False,
    benchmark_limit=None,
    deterministic=False,
    allow_tf32=True,
    fp32_precision="none",
    conv=_precision(),
    rnn=_precision(),
    is_acceptable=no,
    version=answering(None, "Return None, which says that cuDNN is absent."),
)
cuda = _library(
    "cuda",
    matmul=_precision(
        allow_tf32=False,
        allow_fp16_reduced_precision_reduction=True,
        allow_bf16_reduced_precision_reduction=True,
        allow_fp16_accumulation=False,
    ),
    is_flash_attention_available=no,
)
cuda.is_built = lambda: gpu.device_count() > 0
cuda.sdp_kernel = lambda *args, **kwargs: contextlib.nullcontext()
for _kernel in ("flash", "mem_efficient", "math", "cudnn"):
    _switch(cuda, f"enable_{_kernel}_sdp", f"{_kernel}_sdp_enabled")
mkldnn = _library(
    "mkldnn", enabled=True, deterministic=False, matmul=_precision(), conv=_precision()
)
mps = _library("mps", is_macos_or_newer=no, is_macos13_or_newer=no)
mkl, openmp, nnpack = _library("mkl"), _library("openmp"), _library("nnpack")
mha = submodule(f"{__name__}.mha")
_switch(mha, "set_fastpath_enabled", "get_fastpath_enabled")
cpu = submodule(
    f"{__name__}.cpu",
    get_cpu_capability=answering("DEFAULT", "Return the name that promises no special kernels."),
)
opt_einsum = _library("opt_einsum", enabled=True, strategy="auto")
opt_einsum.is_available = answering(True, "Return True: `einsum` orders its products by it.")
quantized = _library("quantized", engine="none", supported_engines=["none"])
cusparselt, kleidiai = _library("cusparselt"), _library("kleidiai")
globals()["__allow_nonbracketed_mutation"] = contextlib.nullcontext

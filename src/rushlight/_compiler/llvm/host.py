"""The processor that code is generated for."""

from __future__ import annotations

import dataclasses
import functools
import os


@dataclasses.dataclass(frozen=True)
class Host:
    triple: str
    cpu: str
    features: str

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @functools.cached_property
    def vector_bytes(self) -> int:
        return 64 if self.has("avx512f") else 32 if self.has("avx2") else 16

    @functools.cached_property
    def registers(self) -> int:
        return 16 if self.is_x86 and not self.has("avx512f") else 32

    @functools.cached_property
    def multiplies_bfloat16(self) -> bool:
        return self.has("avx512bf16") and self.has("avx512f")

    @functools.cached_property
    def converts_float16(self) -> bool:
        return self.has("f16c") or self.triple.startswith(("aarch64", "arm64", "nvptx"))


@functools.cache
def host() -> Host:
    """Describe this processor, less the features that `RUSHLIGHT_CPU_DISABLE` names by prefix."""
    from llvmlite import binding  # Slow to import, and most short scripts never need it.

    features = binding.get_host_cpu_features()
    if disabled := tuple(filter(None, os.environ.get("RUSHLIGHT_CPU_DISABLE", "").split(","))):
        features.update({name: False for name in features if name.startswith(disabled)})
    return Host(binding.get_process_triple(), binding.get_host_cpu_name(), features.flatten())

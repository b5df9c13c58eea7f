"""Run the `test_` functions of the modules that are named, in order, on every rank."""

import importlib
import sys
from datetime import timedelta

import torch.distributed as dist

dist.init_process_group("gloo", timeout=timedelta(seconds=100))
for module in sys.argv[1:]:
    for name, case in list(vars(importlib.import_module(module)).items()):
        if name.startswith("test_"):
            case()
print(f"rank {dist.get_rank()} passed\n", end="")
dist.destroy_process_group()

"""Print what a rank has been told."""

import json
import os
import sys

import torch
import torch.distributed as dist

names = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT")
variables = [os.environ.get(name) for name in names]
dist.init_process_group()
dist.all_gather_object(everyones := [None] * dist.get_world_size(), variables)
if dist.get_rank() == 0:
    print(json.dumps([everyones, torch.get_num_threads(), sys.argv[1:]]))

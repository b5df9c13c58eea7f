"""The last rank fails in the way that is named. Every process leaves its id in a folder."""

import os
import signal
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist

way, folder = sys.argv[1], Path(sys.argv[2])
is_last = os.environ["RANK"] == "1"
child = (
    subprocess.Popen(["sleep", "600"], close_fds=False)
    if way in ("kill", "raise", "launcher")
    else None
)
for pid in (os.getpid(), os.getppid(), *([child.pid] if child else [])):
    (folder / str(pid)).touch()
if is_last and way == "early":
    raise KeyError("before joining")
dist.init_process_group("gloo")
group = dist.new_group(timeout=timedelta(seconds=2)) if way == "stall" else None
if not is_last:
    dist.all_reduce(torch.ones(3), group=group) if way in ("exit", "stall") else time.sleep(600)
elif way == "raise":
    raise KeyError("after joining")
elif way == "kill":
    os.kill(os.getpid(), signal.SIGKILL)
elif way == "launcher":
    os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(600)
elif way == "terminate":
    os.kill(os.getppid(), signal.SIGTERM)
    time.sleep(600)
elif way == "stall":
    time.sleep(600)
elif way == "exit":
    sys.exit()
elif way == "quit":
    sys.exit(3)

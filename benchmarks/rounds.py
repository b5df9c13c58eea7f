"""Time whole rounds of the workloads whose sizes change, from the first call on.

python rounds.py                           # PyTorch
python -m rushlight rounds.py eager compile
"""

import sys
import timeit

import changing_workloads
import torch
from changing_workloads import BATCHES
from workloads import WORKLOADS


def main() -> None:
    for mode in sys.argv[1:] or ["eager"]:
        wrap = {"eager": lambda step: step, "compile": torch.compile}[mode]
        for name, build in WORKLOADS.items():
            if build.__module__ == changing_workloads.__name__:
                step = wrap(build("cpu", 1.0))
                rounds = timeit.repeat(
                    lambda step=step: step().item(), "gc.enable()", number=BATCHES, repeat=4
                )
                print(f"{mode:8}{name:16}", *[f"{x / BATCHES * 1e3:6.1f}" for x in rounds], "ms")


if __name__ == "__main__":
    main()

"""Time one workload under whatever `import torch` resolves to; print one line of JSON.

python time_step.py char_gpt --mode compile                 # PyTorch
python -m rushlight time_step.py char_gpt --mode compile    # rushlight
"""

import argparse
import json
import resource
import statistics
import time

import changing_workloads  # noqa: F401  (adds to WORKLOADS)
import held_out_workloads  # noqa: F401  (adds to WORKLOADS)
import torch
import varied_workloads  # noqa: F401  (adds to WORKLOADS)
from workloads import WORKLOADS, Data


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument(
        "--mode", default="eager", help="eager, compile, model, or a mode of compile()"
    )
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--size", type=float, default=1.0)
    parser.add_argument("--seconds", type=float, default=2.0)
    args = parser.parse_args()

    Data.compiles_models = args.mode == "model"
    step = WORKLOADS[args.workload](args.device, args.size)
    start = time.perf_counter()
    if args.mode not in ("eager", "model"):
        step = torch.compile(step, mode=None if args.mode == "compile" else args.mode)
    losses = [step().item() for _ in range(5)]
    warm_up = time.perf_counter() - start
    losses += [step().item() for _ in range(15)]

    times: list[float] = []
    deadline = time.perf_counter() + args.seconds
    while time.perf_counter() < deadline or len(times) < 5:
        start = time.perf_counter()
        step().item()
        times.append(time.perf_counter() - start)

    result = {
        "step_ms": round(statistics.median(times) * 1e3, 4),
        "first_five_s": round(warm_up, 3),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        "losses": losses,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()

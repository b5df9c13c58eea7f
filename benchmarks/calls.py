"""Time one call on tiny tensors: replayed under `compile`, and eager with its autograd node.

    python calls.py     # needs torch==2.13.0 beside rushlight

A replayed call is timed as its share of a whole compiled function, so the figure includes the
flush, the native work and freeing the tensor. The exit status is 1 if a replayed call takes a
microsecond or more, or if an eager call is slower than PyTorch's.
"""

import json
import subprocess
import sys
import timeit

CALLS = [
    "x * w",
    "x + w",
    "x * 0.5",
    "x.tanh()",
    "x @ w",
    "F.linear(x, w, b)",
    "F.relu(x)",
    "x.t()",
]
CHAIN = 400


def best(statement, names, number):
    return min(timeit.repeat(statement, globals=names, number=number, repeat=25)) / number


def measure(replay):
    import torch

    x, w = (torch.eye(4).requires_grad_() for _ in range(2))
    names = {"F": torch.nn.functional, "x": x, "w": w, "b": torch.zeros(4, requires_grad=True)}
    times = {call: [best(call, names, 2000)] for call in CALLS}
    for call in CALLS if replay else ():
        exec(f"def chain(x):\n for _ in range({CHAIN}): x = {call}\n return x.detach()", names)
        names["compiled"] = torch.compile(names["chain"])
        times[call].append(best("compiled(x)", names, 10) / CHAIN)
    return times


def main():
    if sys.argv[1:]:
        print(json.dumps(measure(replay=sys.argv[1] == "replay")))
        return
    ours, peer = (
        json.loads(subprocess.check_output([sys.executable, *command]))
        for command in (["-m", "rushlight", __file__, "replay"], [__file__, "eager"])
    )
    print(f"{'µs':20}{'replayed':>10}{'eager':>10}{'PyTorch':>10}")
    for call, (eager, replayed) in ours.items():
        print(f"{call:20}{replayed * 1e6:10.2f}{eager * 1e6:10.2f}{peer[call][0] * 1e6:10.2f}")
    sys.exit(
        any(replayed >= 1e-6 or eager > peer[call][0] for call, (eager, replayed) in ours.items())
    )


if __name__ == "__main__":
    main()

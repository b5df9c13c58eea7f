"""Time `_foreach_` calls on 200 small tensors: eager, compiled, and in PyTorch.

    python foreach.py     # needs torch==2.13.0 beside rushlight

The exit status is 1 if an eager call is slower than PyTorch's, or a compiled one is not three
times faster.
"""

import json
import subprocess
import sys
import timeit

CALLS = [
    "_foreach_add(xs, ys)",
    "_foreach_add_(xs, ys, alpha=1e-3)",
    "_foreach_mul(xs, 2.0)",
    "_foreach_mul_(xs, 1.0001)",
    "_foreach_div_(xs, numbers)",
    "_foreach_addcmul_(xs, ys, ys, value=1e-3)",
    "_foreach_lerp_(xs, ys, 0.1)",
    "_foreach_sqrt(ys)",
    "_foreach_norm(xs)",
]
TENSORS = 200


def operands(rows=4):
    import torch

    xs, ys = ([torch.rand(rows, 1 + at % 8) for at in range(TENSORS)] for _ in range(2))
    return {"xs": xs, "ys": ys, "numbers": [1 + at * 1e-7 for at in range(TENSORS)]}


def measure(with_compile):
    import torch

    names, times = {"torch": torch, **operands()}, {}
    for call in CALLS:
        eager = eval(f"lambda: torch.{call}", names)
        functions = [eager, torch.compile(eager)] if with_compile else [eager]
        times[call] = [min(timeit.repeat(f, number=1, repeat=300)) for f in functions]
    return times


def main():
    if sys.argv[1:]:
        print(json.dumps(measure(with_compile=sys.argv[1] == "both")))
        return
    ours, peer = (
        json.loads(subprocess.check_output([sys.executable, *command]))
        for command in (["-m", "rushlight", __file__, "both"], [__file__, "eager"])
    )
    rows = [(call, *ours[call], *peer[call]) for call in CALLS]
    print(f"{'µs':44}{'eager':>10}{'compiled':>10}{'PyTorch':>10}")
    for call, *times in rows:
        print(f"{call:44}" + "".join(f"{time * 1e6:10.0f}" for time in times))
    sys.exit(any(eager > theirs or 3 * compiled > theirs for _, eager, compiled, theirs in rows))


if __name__ == "__main__":
    main()

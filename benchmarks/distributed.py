"""Time all-reduce and data-parallel steps under rushlight on MPI and under PyTorch on gloo.

Run it with a Python that has rushlight[distributed] and torch==2.13.0, on an idle machine.

    python distributed.py                 # two ranks, each with its share of the cores
    python distributed.py --ranks 4 char_gpt

A step's speed-up is rushlight's compiled step against the faster of PyTorch's eager and compiled
ones. It counts only if the losses agree. The exit status is 1 if they do not. "unshared" is the
compiled step with no averaging, on every rank at once.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import time

ELEMENTS = (1, 1 << 10, 1 << 14, 1 << 18, 1 << 22)
MODELS = ("classifier", "char_gpt")
WARM_UP = 10


def build(name, rank):
    """Return a model, and this rank's inputs and labels."""
    from torch import nn
    from workloads import Data, Transformer, mlp

    data = Data("cpu")
    if name == "classifier":
        model = data.init(mlp([784, 256, 128, 10], nn.ReLU))
        batches = [(data.normal(64, 784), data.labels(10, 64)) for _ in range(rank + 1)]
    else:
        model = data.init(Transformer(vocab=96, length=64, width=128, heads=4, depth=2))
        batches = [(data.labels(96, 8, 64), data.labels(96, 8, 64)) for _ in range(rank + 1)]
    return model, *batches[rank]


def median_ms(function, seconds):
    """Return the slowest rank's median. All ranks make the same number of calls."""
    import torch
    import torch.distributed as dist

    def slowest(count):
        dist.barrier()
        times = []
        for _ in range(count):
            start = time.perf_counter()
            function()
            times.append(time.perf_counter() - start)
        dist.all_reduce(median := torch.tensor(statistics.median(times)), dist.ReduceOp.MAX)
        return median.item()

    return 1e3 * slowest(max(5, min(2000, int(seconds / slowest(5)))))


def time_step(name, compiled, shared, seconds):
    import torch
    import torch.distributed as dist
    import torch.nn.functional as F
    from workloads import adam, training

    model, inputs, labels = build(name, dist.get_rank())
    if shared:
        model = torch.nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
    step = training(
        lambda: F.cross_entropy(model(inputs).flatten(0, -2), labels.flatten()),
        adam(model.parameters(), 1e-4),
    )
    step = torch.compile(step) if compiled else step
    losses = [step().item() for _ in range(WARM_UP)]
    size = sum(p.numel() * p.element_size() for p in model.parameters())
    return {"ms": median_ms(lambda: step().item(), seconds), "losses": losses, "bytes": size}


def run_rank(args):
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")
    results = {}
    for count in ELEMENTS:
        tensor = torch.zeros(count)
        results[count] = median_ms(lambda x=tensor: dist.all_reduce(x), args.seconds / 4)
    for name in args.models:
        results[name] = {"eager": time_step(name, False, True, args.seconds)}
        if args.rank_of == "rushlight" or args.compile_torch:
            results[name]["compiled"] = time_step(name, True, True, args.seconds)
        if args.rank_of == "rushlight":
            results[name]["unshared"] = time_step(name, True, False, args.seconds)
    if dist.get_rank() == 0:
        print(json.dumps(results))
    dist.destroy_process_group()


def launch(library, args):
    command = [sys.executable, "-m", f"{library}.distributed.run", f"--nproc-per-node={args.ranks}"]
    command += ["--master-addr=127.0.0.1", __file__, *sys.argv[1:], f"--rank-of={library}"]
    # These settings hold OpenBLAS to old kernels on some machines.
    env = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    env["OMP_NUM_THREADS"] = str(max(1, len(os.sched_getaffinity(0)) // args.ranks))
    env["GLOO_SOCKET_IFNAME"] = "lo"
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def report(ours, theirs, models):
    """Print the tables, and return whether all losses agree."""
    print(f"{'all-reduce, bytes':>18} {'rushlight ms':>13} {'gloo ms':>9} {'speed-up':>9}")
    for count in ELEMENTS:
        own, other = ours[str(count)], theirs[str(count)]
        print(f"{4 * count:18,} {own:13.4f} {other:9.4f} {other / own:9.2f}")
    all_agree = True
    for name in models:
        own, other = ours[name], theirs[name]
        print(f"\n{name}, {own['eager']['bytes']:,} bytes of gradients, ms a step")
        for library, modes in (("rushlight", own), ("PyTorch", other)):
            print(
                f"  {library}: " + ", ".join(f"{mode} {x['ms']:.3f}" for mode, x in modes.items())
            )
        agree = all(
            math.isclose(got, expected, rel_tol=1e-3)
            for mode in ("eager", "compiled")
            for got, expected in zip(own[mode]["losses"], other["eager"]["losses"])
        )
        ratio = min(x["ms"] for x in other.values()) / own["compiled"]["ms"]
        print(f"  speed-up {ratio:.2f}" if agree else "  the losses disagree")
        all_agree &= agree
    return all_agree


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", default=MODELS, help=" or ".join(MODELS))
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=2.0, help="for each timing of a step")
    parser.add_argument("--compile-torch", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--rank-of", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if unknown := set(args.models) - set(MODELS):
        parser.error(f"unknown models: {sorted(unknown)}")
    if args.rank_of:
        return run_rank(args)
    sys.exit(not report(launch("rushlight", args), launch("torch", args), args.models))


if __name__ == "__main__":
    main()

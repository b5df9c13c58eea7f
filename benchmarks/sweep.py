"""Time every operator and interface, small and large, beside PyTorch; worst ratio first.

Run it with a Python that has rushlight and its `oracle` extra, on an otherwise idle machine.

    python sweep.py                                   # everything
    python sweep.py --cases /tmp/cases --build        # only prepare the operators' inputs
    python sweep.py --cases /tmp/cases --only '^(sort|fft)' --size large --json times.json
    python sweep.py --cases /tmp/cases --only '^(module|file):'

Operators have their names in PyTorch's database, and other cases are called `interface: statement`.
A ratio above 1 means that rushlight is faster. Each library runs in a process of its own, and is
warmed for the same number of calls: enough for rushlight to have moved to native code.
"""

import argparse
import json
import re
import statistics
import sys
import tempfile
import time
import timeit
import warnings
from pathlib import Path

from ops import in_both_libraries

SIZES = ("small", "large")
WARMING_SECONDS = 0.5  # At most, for a call that is far slower than its size suggests.
SAMPLING_SECONDS = 0.003
SLOW_SECONDS = 0.2  # A call that takes longer is timed as the best of three.


def steady_seconds(call, elements):
    """The time of one call on tensors of at most this many elements, once it is warm."""
    # rushlight compiles a call once 8 ms have gone into it, at 5 µs a call and 2 ns an element.
    calls = 9_000_000 // (5_000 + 2 * elements)
    timer = timeit.Timer(call)
    if (once := min(timer.repeat(3, 1))) > SLOW_SECONDS:
        return once
    deadline = time.perf_counter() + WARMING_SECONDS
    while calls and time.perf_counter() < deadline:
        call()
        calls -= 1
    number = max(1, int(SAMPLING_SECONDS / min(timer.repeat(2, 1))))
    return statistics.median(timer.repeat(5, number)) / number


def measure(args):
    """Time the chosen cases under whatever `import torch` resolves to."""
    import sweep_cases
    import sweep_interfaces

    warnings.simplefilter("ignore")
    rows = []
    for case in sweep_cases.saved_in(args.cases) + sweep_interfaces.cases(args.side, args.cases):
        if case.size in args.size and re.search(args.only, case.name):
            row = {"name": case.name, "size": case.size, "inputs": case.inputs}
            try:
                row["seconds"] = steady_seconds(case.prepare(), case.elements)
            except Exception as error:
                row |= {"seconds": None, "inputs": repr(error)}
            rows.append(row)
    return rows


def side_by_side(ours, peer):
    rows = []
    for row, theirs in zip(ours, peer, strict=True):
        mine = row.pop("seconds")
        if theirs["seconds"]:
            ratio = theirs["seconds"] / mine if mine else 0.0
            rows.append(row | {"ratio": ratio, "rushlight": mine, "torch": theirs["seconds"]})
        else:
            print(f"PyTorch fails on {row['size']} {row['name']}: {theirs['inputs']}")
    return sorted(rows, key=lambda row: row["ratio"])


def report(rows):
    print(f"{'ratio':>8} {'size':5} {'µs':>10} {'PyTorch':>10}")
    for row in rows:
        shown = f"{row['rushlight'] * 1e6:10.2f}" if row["rushlight"] else "     fails"
        times = f"{row['ratio']:7.2f}x {row['size']} {shown} {row['torch'] * 1e6:10.2f}"
        print(f"{times}  {row['name']}  {row['inputs'][:100]}")
    for size in SIZES:
        if ratios := [row["ratio"] for row in rows if row["size"] == size and row["ratio"]]:
            mean, slow = statistics.geometric_mean(ratios), sum(r < 0.25 for r in ratios)
            print(f"{size}: {mean:.2f}x PyTorch over {len(ratios)} cases, {slow} under 0.25x")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", default="", help="a regular expression over the cases' names")
    parser.add_argument("--size", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--cases", type=Path, help="a folder of inputs, built if it has none")
    parser.add_argument("--build", action="store_true", help="only build the inputs, or some again")
    parser.add_argument(
        "--side", type=int, default=1000, help="of a large matrix; needs a new build"
    )
    parser.add_argument("--json", type=Path, help="also write the rows here")
    parser.add_argument("--min-each", type=float, default=0.0, help="fail under this ratio")
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        print(json.dumps(measure(args)))
        return

    with tempfile.TemporaryDirectory() as scratch:
        folder = args.cases or Path(scratch)
        if args.build or not (folder / "index.json").exists():
            import sweep_samples  # PyTorch's database takes ten seconds to import.

            sweep_samples.build(
                folder, args.side, args.only if args.build or not args.cases else ""
            )
        if args.build:
            return
        command = [__file__, *sys.argv[1:], "--cases", str(folder), "--measure"]
        rows = side_by_side(*in_both_libraries(command))
    report(rows)
    if args.json:
        args.json.write_text(json.dumps(rows, indent=1))
    sys.exit(any(row["ratio"] < args.min_each for row in rows))


if __name__ == "__main__":
    main()

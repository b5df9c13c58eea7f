"""`python -m rushlight.opcheck [pattern]`, and `--run` to watch the calls of a program."""

from __future__ import annotations

import argparse
import collections
import functools
import sys
from concurrent.futures import ProcessPoolExecutor

from rushlight import __main__ as launcher
from rushlight._core.operator import Operator
from rushlight.opcheck import INVARIANTS, AliasCheckMode, check_operator, operators_matching
from rushlight.opcheck.runner import report_on

_CHUNK = 32  # Neighbours share kernels and plans, so they go to one process.


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m rushlight.opcheck",
        description="Check operators against the invariants, on the samples that they declare.",
    )
    parser.add_argument("pattern", nargs="?", default="", help="a regex for `aten.name.overload`")
    parser.add_argument("--only", nargs="+", choices=INVARIANTS, help="the invariants to check")
    parser.add_argument("--jobs", type=int, help="the number of processes; by default one a core")
    parser.add_argument("--traceback", action="store_true", help="stop and show the first failure")
    parser.add_argument(
        "--run",
        nargs=argparse.REMAINDER,
        help="instead, run a script (or -m and a module) and check writes and aliases on each call",
    )
    return parser


def _count_failures(operators: list[Operator], invariants: list[str], jobs: int | None) -> int:
    """Check the operators in several processes, and print each failure and a summary."""
    passed: collections.Counter[str] = collections.Counter()
    failed = 0
    keys = [(op.namespace, op.name, op.overload) for op in operators]
    with ProcessPoolExecutor(jobs) as pool:
        check = functools.partial(report_on, invariants=invariants)
        for failures, counts in pool.map(check, keys, chunksize=_CHUNK):
            for line in failures:
                print(line, flush=True)
            failed += len(failures)
            passed += counts
    print("Cases that passed:", ", ".join(f"{name} {count}" for name, count in passed.items()))
    print(f"{len(operators)} operators, {failed} failures")
    return failed


def main() -> int:
    parser = _parser()
    args = parser.parse_args()
    if args.run is not None:
        sys.argv[1:] = args.run
        with AliasCheckMode():
            launcher.main()
        return 0
    operators = operators_matching(args.pattern)
    if not operators:
        parser.error(f"no operator matches {args.pattern!r}")
    invariants = args.only or list(INVARIANTS)
    for op in operators if args.traceback else ():
        for failure in check_operator(op, invariants):
            print(failure)
            raise failure.error
    return 1 if _count_failures(operators, invariants, args.jobs) else 0


if __name__ == "__main__":
    sys.exit(main())

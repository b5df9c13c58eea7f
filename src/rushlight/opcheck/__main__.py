"""`python -m rushlight.opcheck [pattern]`, and `--run` to watch the calls of a program."""

from __future__ import annotations

import argparse
import collections
import sys
import warnings

from rushlight import __main__ as launcher
from rushlight.opcheck import INVARIANTS, AliasCheckMode, check_operator, operators_matching


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m rushlight.opcheck",
        description="Check operators against the invariants, on the samples that they declare.",
    )
    parser.add_argument("pattern", nargs="?", default="", help="a regex for `aten.name.overload`")
    parser.add_argument("--only", nargs="+", choices=INVARIANTS, help="the invariants to check")
    parser.add_argument("--traceback", action="store_true", help="stop and show the first failure")
    parser.add_argument(
        "--run",
        nargs=argparse.REMAINDER,
        help="instead, run a script (or -m and a module) and check writes and aliases on each call",
    )
    args = parser.parse_args()
    if args.run is not None:
        sys.argv[1:] = args.run
        with AliasCheckMode():
            launcher.main()
        return 0
    operators = operators_matching(args.pattern)
    if not operators:
        parser.error(f"no operator matches {args.pattern!r}")
    warnings.simplefilter("ignore")  # Samples provoke deprecations and lossy casts on purpose.
    passed: collections.Counter[str] = collections.Counter()
    failed = 0
    for op in operators:
        for failure in check_operator(op, args.only or INVARIANTS, passed):
            print(failure, flush=True)
            failed += 1
            if args.traceback:
                raise failure.error
    print("Cases that passed:", ", ".join(f"{name} {count}" for name, count in passed.items()))
    print(f"{len(operators)} operators, {failed} failures")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

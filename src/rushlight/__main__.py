"""`python -m rushlight script.py` and `python -m rushlight -m module`."""

from __future__ import annotations

import argparse
import contextlib
import os
import runpy
import sys

import rushlight
from rushlight._compat import alias


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m rushlight",
        description="Run a PyTorch program, with `import torch` giving rushlight.",
    )
    parser.add_argument("--compile", action="store_true", help="compile the whole program")
    parser.add_argument(
        "--inspect", metavar="FILE", help="describe a .pt, .pt2 or safetensors file"
    )
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="run a module")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="a script and its arguments")
    args = parser.parse_args()
    if args.inspect:
        from rushlight.export._inspect import describe

        try:
            return print(describe(args.inspect))
        except (OSError, RuntimeError) as error:
            parser.exit(1, f"{args.inspect}: {error}\n")
    sys.argv = args.module or args.script
    if not sys.argv:
        parser.error("give a script, or -m and a module")
    alias.install()
    if args.module and sys.argv[0] == "pytest":
        sys.argv[1:1] = ["-p", "rushlight._compat.pytest_plugin"]
    if not args.module and not os.path.exists(sys.argv[0]):
        parser.error(f"can't open file {sys.argv[0]!r}")
    with rushlight.compiler.whole_program() if args.compile else contextlib.nullcontext():
        if args.module:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[0]))
            runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    try:
        main()
    except SystemExit as ending:
        # Exit handlers cannot see the status, and a rank that failed must not wait for the others.
        if ending.code:
            sys.last_value = ending
        raise

"""`python -m rushlight.distributed.run`: start a script on several ranks, as torchrun does."""

from __future__ import annotations

import argparse
import json
import os
import sys
import uuid

from rushlight.distributed import _mpiexec, _one_host, _rank


def _rank_count(text: str) -> int:
    count = len(_rank.usable_cores()) if text in ("auto", "cpu") else int(text)
    if count < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, got {count}")
    return count


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m rushlight.distributed.run",
        description="Run a PyTorch program on several ranks, with `import torch` giving rushlight.",
        allow_abbrev=False,
    )

    def add(flag: str, help: str, *others: str, **options: object) -> None:
        spellings = dict.fromkeys([f"--{flag}", f"--{flag.replace('-', '_')}", *others])
        parser.add_argument(*spellings, help=help, **options)  # type: ignore[arg-type]

    add(
        "nproc-per-node",
        "ranks on each host, or `auto` for one a core",
        type=_rank_count,
        default=1,
    )
    add("hosts", "hosts to reach by ssh, with commas between", type=lambda text: text.split(","))
    add("nnodes", "the number of hosts", type=int)
    add("node-rank", "must be 0: one command starts the ranks of every host", type=int, default=0)
    add("standalone", "run on this host alone, which is the default", action="store_true")
    add("master-addr", "the value of MASTER_ADDR")
    add("master-port", "the value of MASTER_PORT", type=int, default=29500)
    add("compile", "compile the whole program", action="store_true")
    add("module", "the script is a module's name", "-m", action="store_true")
    add("no-python", "the script is a command of its own", action="store_true")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="a script and its arguments")
    return parser


def _problem(args: argparse.Namespace) -> str | None:
    if not args.script:
        return "give a script"
    if not (args.module or args.no_python or os.path.exists(args.script[0])):
        return f"can't open file {args.script[0]!r}"
    if args.no_python and (args.module or args.compile):
        return "--no-python goes with neither --module nor --compile"
    if args.hosts and (args.standalone or not all(args.hosts)):
        return "--hosts takes names with commas between, and does not go with --standalone"
    if args.node_rank or args.nnodes not in (None, len(args.hosts or ["localhost"])):
        return "for several hosts, run this command once, and name them all in --hosts"
    if (outer := _rank.place()) is not None and outer.size > 1:
        return "mpiexec or srun has started the ranks already: give it `python -m rushlight script`"
    return None


def main() -> None:
    """Run the job. Signals to this process, and its exit status, are the job's."""
    parser = _parser()
    args = parser.parse_args()
    if problem := _problem(args):
        parser.error(problem)
    try:
        mpiexec = _mpiexec.command("_rank.py", args.nproc_per_node, args.hosts or ())
    except RuntimeError as error:
        parser.error(str(error))
    command = []
    if not args.no_python:
        command += [sys.executable, "-u", "-X", "faulthandler", "-m", "rushlight"]
        command += ["--compile"] * args.compile + ["-m"] * args.module
    os.environ.update(
        MASTER_ADDR=args.master_addr or (args.hosts or ["127.0.0.1"])[0],
        MASTER_PORT=str(args.master_port),
        TORCHELASTIC_RUN_ID=str(uuid.uuid4()),
        TORCHELASTIC_RESTART_COUNT="0",
        TORCHELASTIC_MAX_RESTARTS="0",
    )
    if not args.hosts:
        os.environ.setdefault(*_rank.SHARED_MEMORY_ONLY)
        name = os.environ["TORCHELASTIC_RUN_ID"]
        sys.exit(_one_host.run(command + args.script, args.nproc_per_node, name))
    # mpiexec would read a lone ":" among the script's arguments as the start of another program.
    os.environ[_rank.ARGUMENTS] = json.dumps(args.script)
    os.execv(mpiexec[0], mpiexec + command)


if __name__ == "__main__":
    main()

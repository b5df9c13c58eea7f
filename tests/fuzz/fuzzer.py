"""Feeds mutated input to each parser: `python -m rushlight tests/fuzz/fuzzer.py COUNT [TARGET...]`.

An input must give a result or an error of the documented type, within caps on memory and time, and
without starting a process, opening a socket or writing a file. A failure names its
seed, and `--only SEED` runs that one again.
"""

import argparse
import collections
import contextlib
import faulthandler
import io
import json
import os
import pickle
import random
import resource
import signal
import sys
import tempfile
import traceback
import warnings

import mutations
import torch
from torch import nn

from rushlight.export._inspect import describe

MEMORY, SECONDS = 1 << 30, 10  # Beyond what the process starts with; of processor time an input.

SCHEMAS = [
    "ns::add.out(Tensor self, Tensor other, *, Scalar alpha=1, Tensor(a!) out) -> Tensor(a!)",
    "ns::pool(Tensor x, int[2] size=[1, 2], str mode='a,b', float? eps=None) -> (Tensor a, int b)",
    "ns::parts(Tensor(a -> *) x, Tensor?[] at, SymInt n=-1, ScalarType? dtype=long) -> Tensor(a)[]",
    "ns::scale(Tensor x, float by=1e-3, bool flip=False) -> Tensor",
]
SCHEMA_WORDS = [
    "(", ")", "[", "]", "?", "!", "*", ",", "=", "->", "::", ".", '"', "'", "\\", "|", "#", "\x00",
    "é", "Tensor", "int", "str", "Device", "Any", "class", "None", "lambda", "__debug__",
    "default0", "a0", "self", "inf", "99999999999999999999", "1e999", "{}", "...", "print(1)",
]  # fmt: skip
SCRIPT = """
def clipped(x, limit: float = 1.5, bias: Optional[Tensor] = None) -> Tensor:
    for step in range(3):
        if x.abs().max() < limit and step != 1:
            return x + step
        x = x / 2 ** 2
    return x if bias is None else x + bias

def forward(x, names=("a", "b")):
    # type: (Tensor, Tuple[str, str]) -> Any
    rows = [row * (at + 1) for at, row in enumerate(x) if at % 2 == 0]
    sums: Dict[str, Tensor] = {name: clipped(x).sum(0) for name in names}
    first, *rest = (1 << 2, "ab" * 2, math.sqrt(2))
    n = 0
    while n < x.size(0):
        n += first
        if n > 5:
            break
    with torch.no_grad():
        x[1:, 0] = -x[:-1, -1]
    assert len(rows) > 0, f"{n:03d}"
    return torch.stack(rows).T, sums["a"], rest[0], isinstance(n, int), x.dtype
"""
SCRIPT_WORDS = [
    "**", "*", "<<", "@", "%", ",", "(", ")", "[", "]", "{", "}", ":", "=", ".", "-", "~", "'", "#",
    "None", "True", "lambda", "not", "in", "is", "del", "raise", "pass", "continue", "yield",
    "global", "self", "print", "open", "eval", "len", "zip", "list", "tuple", "getattr", "hasattr",
    "factorial", "shape", "__class__", "0", "99999999999", "1e999", "1j", "b'x'", "(1,2,3)", "[]",
    "x[0]", "torch.nn", "torch.jit.annotate",
]  # fmt: skip
NAMES = [
    "prim::Loop", "prim::If", "prim::Break", "prim::Return", "prim::Closure", "prim::With",
    "aten::pow", "aten::mul", "aten::lshift", "math::factorial", "prim::GetAttr", "torch::load",
    "builtins.eval", "_operator.pow", "LSTM", "seen", "tensor", "module", "function", "named",
    "set", "torch.ops.aten.view.default", "torch.ops.higher_order.cond", "**", "Mul", "Symbol", "L",
]  # fmt: skip


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.count = nn.Linear(3, 2), nn.Buffer(torch.zeros(1))

    def forward(self, x, scale: float = 2.0):
        self.count.add_(1)
        low, high = self.layer(x).relu().split(1, 1)
        return {"y": (low * scale + high).view(x.shape[0], -1).to(torch.float64)}


class Branching(Model):
    def forward(self, x, scale: float = 2.0):
        return torch.cond(x.sum() > 0, self.layer, lambda x: x[:, 1:] * scale, (x,))


def saved(save, value, **options):
    save(value, file := io.BytesIO(), **options)
    return file.getvalue()


def checkpoint(**options):
    base, tagged = torch.arange(6.0), torch.ones(2, dtype=torch.uint16)
    tagged.note = "n"
    state = {
        "model": Model().state_dict(),
        "views": [base, base[1::2], base[:1].expand(5), nn.Parameter(base.double()), tagged],
        "other": (torch.eye(2).to_sparse(), torch.empty(2, device="meta"), base.shape, base.device),
        (1, 2): [{1}, b"ab", 1j, collections.Counter("ab"), torch.float16],
    }
    return saved(torch.save, state, **options)


def programs():
    example, shapes = (torch.ones(4, 3), 2.0), ({0: 2 * torch.export.Dim("n")}, None)
    for model in (Model(), Branching()):
        program = torch.export.export(model, example, dynamic_shapes=shapes)
        members = mutations.members_of(saved(torch.export.save, program))
        model = json.loads(members[name := "archive/models/model.json"])
        model["guards_code"] = ["max(2, L['flat_args'][0].size()[0]) % 3 != 0"]
        yield mutations.zipped(members | {name: json.dumps(model)})


def scripts():
    made = torch.jit.script(Model()), torch.jit.CompilationUnit(SCRIPT).forward
    return [saved(torch.jit.save, each) for each in made]


def use_schema(text):
    schema = torch._C.parse_schema(text)
    assert torch._C.parse_schema(str(schema)) == schema
    with torch.library._scoped_library("ns", "FRAGMENT") as library:
        name = library.define(text)
        library.impl(name, lambda *args, **kwargs: None, "CPU")
        name, _, overload = name.partition(".")
        getattr(getattr(torch.ops.ns, name), overload or "default")


def use_script(text):
    for function in torch.jit.CompilationUnit(text).get_functions():
        assert function.code and str(function.graph_for())
        torch.jit.load(io.BytesIO(saved(torch.jit.save, function)))


def use_checkpoint(content):
    """Load, and read both ends of each tensor, which have to lie in its storage."""
    pending, seen = [torch.load(io.BytesIO(content))], {}
    while pending:
        if id(value := pending.pop()) in seen:
            continue
        seen[id(value)] = value
        if isinstance(value, (dict, list, tuple)):
            pending += dict.values(value) if isinstance(value, dict) else value
        elif isinstance(value, torch.Tensor) and value.layout == torch.strided and value.numel():
            last = sum((n - 1) * step for n, step in zip(value.shape, value.stride()))
            end = (value.storage_offset() + last + 1) * value.element_size()
            assert min(0, value.storage_offset(), *value.stride()) == 0
            assert end <= value.untyped_storage().nbytes()
            repr(value[(-1,) * value.ndim])


def use_program(content):
    run = torch.export.load(io.BytesIO(content)).module()
    with contextlib.suppress(Exception):  # It may fail as any Python may; a crash is the fault.
        run(torch.ones(4, 3), 2.0)


def targets(path):
    """Return for each parser: its seeds, their mutation, its use, and the errors it documents."""

    def inspect(content):
        with open(path, "wb") as file:
            file.write(content)
        assert describe(path).replace("\n", "").isprintable()

    def in_zip(rng, content):
        return mutations.in_zip(rng, content, NAMES)

    def in_legacy(rng, content):
        is_raw = rng.random() < 0.2
        return mutations.in_bytes(rng, content) if is_raw else mutations.in_pickles(rng, content, 5)

    def in_any(rng, content):
        if content.startswith(b"{"):
            header = mutations.in_json(rng, content, mutations.STRINGS)
            return len(header).to_bytes(8, "little") + header
        return (in_zip if content.startswith(b"PK") else in_legacy)(rng, content)

    def legacy():
        return [checkpoint(_use_new_zipfile_serialization=False)]

    header = b'{"__metadata__": {"a": "b"}, "w": {"dtype": "F32", "shape": [2, 3]}}'
    unreadable = RuntimeError, pickle.UnpicklingError, EOFError
    return {
        "schema": (
            lambda: SCHEMAS,
            lambda rng, text: mutations.in_text(rng, text, SCHEMA_WORDS),
            use_schema,
            RuntimeError,
        ),
        "script": (
            lambda: [SCRIPT],
            lambda rng, text: mutations.in_text(rng, text, SCRIPT_WORDS),
            use_script,
            RuntimeError,
        ),
        "jit": (scripts, in_zip, lambda x: torch.jit.load(io.BytesIO(x)), RuntimeError),
        "pt": (
            lambda: [checkpoint(), checkpoint(pickle_protocol=4)],
            in_zip,
            use_checkpoint,
            unreadable,
        ),
        "legacy": (legacy, in_legacy, use_checkpoint, unreadable),
        "pt2": (programs, in_zip, use_program, RuntimeError),
        "inspect": (
            lambda: [checkpoint(), *legacy(), *programs(), *scripts(), header],
            in_any,
            inspect,
            RuntimeError,
        ),
    }


class Fault(BaseException):
    """The input did something that no input may. No handler for errors swallows this."""


def confine(path):
    """Cap memory and time, and refuse what only code from the input would do."""

    def audit(event, args):
        is_write = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
        if (is_write and args[0] != path) or event.startswith(
            ("subprocess", "os.system", "socket")
        ):
            raise Fault(f"{event} {args}")

    def stop(*_):
        raise Fault(f"it took over {SECONDS} s")

    if sys.platform == "linux":
        with open("/proc/self/statm") as file:
            limit = int(file.read().split()[0]) * resource.getpagesize() + MEMORY
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    faulthandler.enable()
    signal.signal(signal.SIGVTALRM, stop)
    sys.dont_write_bytecode = True
    sys.addaudithook(audit)


def outcome(use, content, documented):
    """Return "read" or "refused", or else what went wrong."""
    signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS)
    try:
        use(content)
        return "read"
    except (Exception, Fault) as error:
        is_clear = isinstance(error, documented) and not isinstance(error, RecursionError)
        if is_clear and 10 < len(str(error)) < 10_000:
            return "refused"
        place = traceback.extract_tb(error.__traceback__)[-1]
        return f"{type(error).__name__} at {place.filename}:{place.lineno}: {error!s:.100}"
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def main(path):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("targets", nargs="*")
    parser.add_argument("--only", type=int)
    args, table, faults = parser.parse_args(), targets(path), 0
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    seeds = {name: list(table[name][0]()) for name in args.targets or table}
    confine(path)
    for name, originals in seeds.items():
        _, mutate, use, documented = table[name]
        counts = collections.Counter(read=0, refused=0)
        for seed in range(args.count) if args.only is None else [args.only]:
            rng = random.Random(seed)
            found = outcome(use, mutate(rng, rng.choice(originals)), documented)
            if found not in counts:
                print(f"{name} --only {seed}: {found}", file=sys.stderr)
            counts[found if found in ("read", "refused") else "faults"] += 1
        faults += counts["faults"]
        print(json.dumps({"target": name, **counts}), flush=True)
    return bool(faults)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(os.path.join(folder, "input")))

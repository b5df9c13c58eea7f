"""Mutations that keep enough of a format's structure to get past its outer checks."""

import copy
import io
import json
import pickle
import pickletools
import re
import zipfile

NUMBERS = [0, 1, -1, 2, 3, 7, 65, 255, 2**31, 2**40, 2**63 - 1, -(2**63), 10**30]
STRINGS = ["", "0", "cpu", "meta", "a.b", "__class__", "_modules", "forward", "x'\"\n", "\ud800"]
PLAIN = [None, True, 0.5, float("nan"), [], {}, *NUMBERS, *STRINGS]


def edited(rng, items, spare):
    """Return a list with a few items dropped, repeated, moved, or replaced by those of `spare`."""
    items = list(items)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        at, other = rng.randrange(len(items) + 1), rng.randrange(len(items) + 1)
        run = items[other : other + rng.choice([1, 1, 2, 6])]
        items[at : at + rng.choice([0, 1, 1, 1, 3])] = rng.choice(
            [[], run, [rng.choice(spare)], [rng.choice(spare)], run * rng.choice([2, 2, 300])]
        )
    return items


def in_bytes(rng, content):
    content = bytearray(content)
    # Half of the changes go to the end, where a zip file has its directory.
    for _ in range(rng.choice([1, 2, 5]) if content else 0):
        at = rng.randrange(rng.choice([0, max(len(content) - 500, 0)]), len(content))
        new = rng.choice([rng.randbytes(1), b"\xff" * 4, b"\0" * 4, b"\xff\xff\xff\x7f", b"\x08"])
        content[at : at + len(new)] = new
    return bytes(content[: rng.randrange(len(content) + 1)] if rng.random() < 0.1 else content)


def in_text(rng, text, words):
    """Edit tokens. Most often one replaces another of its kind, which keeps the syntax."""
    tokens = re.findall(r"\w+|\s+|\S", text)
    if rng.random() < 0.3:
        return "".join(edited(rng, tokens, words))
    if rng.random() < 0.3:
        return "".join(edited(rng, lines := text.splitlines(keepends=True), lines))
    places = [at for at, token in enumerate(tokens) if not token.isspace()]
    for at in rng.choices(places, k=rng.choice([1, 1, 2])):
        options = rng.choice([words, [tokens[place] for place in places]])
        alike = [x for x in options if x[:1].isalnum() == tokens[at][:1].isalnum()]
        tokens[at] = rng.choice(alike or options)
    return "".join(tokens)


def _places(value):
    if isinstance(value, (dict, list)):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


def in_json(rng, content, words):
    tree = json.loads(content)
    for _ in range(rng.choice([1, 1, 2, 3])):
        if not (places := list(_places(tree))):
            break
        parent, key = rng.choice(places)
        old, parts = parent[key], [owner[at] for owner, at in places]
        alike = [x for x in (*parts, *NUMBERS, *words) if type(x) is type(old)]
        parent[key] = copy.deepcopy(rng.choice(rng.choice([alike, alike, alike, parts, PLAIN])))
        if type(old) is str and len(old) > 20 and rng.random() < 0.5:
            parent[key] = in_text(rng, old, words)
        elif rng.random() < 0.1:
            del parent[key]
    return json.dumps(tree).encode()


GLOBALS = """
    torch:Size torch:device torch:Tensor torch:FloatStorage torch:BoolStorage torch:float16
    torch.storage:UntypedStorage torch.nn.parameter:Parameter torch._tensor:_rebuild_from_type_v2
    torch._utils:_rebuild_tensor torch._utils:_rebuild_tensor_v3 torch._utils:_rebuild_parameter
    torch._utils:_rebuild_wrapper_subclass torch._utils:_rebuild_sparse_tensor
    collections:OrderedDict collections:Counter builtins:set builtins:bytearray _codecs:encode
    builtins:print builtins:eval
"""
_CONSTANTS = [pickle.dumps(x, 2)[2:-1] for x in (None, True, 0.5, *NUMBERS, *STRINGS)]
_GLOBALS = [f"c{path}\n".replace(":", "\n").encode() for path in GLOBALS.split()]
_OPCODES = [op.code.encode("latin1") for op in pickletools.opcodes if op.arg is None]
_RECALLED = [pickle.BINGET + bytes([at]) for at in range(0, 90, 2)]


def in_pickles(rng, content, count=1):
    """Edit the opcodes of the `count` pickles that `content` starts with."""
    file = io.BytesIO(content)
    starts = [at for _ in range(count) for _, _, at in pickletools.genops(file)]
    steps = [content[a:b] for a, b in zip(starts, [*starts[1:], file.tell()])]
    if rng.random() < 0.3:
        steps = edited(rng, steps, rng.choice([_CONSTANTS, _GLOBALS, _OPCODES, _RECALLED]))
    else:  # One value for another, which keeps the stack's shape.
        values = [at for at, step in enumerate(steps) if step[:1] in b"KMJXch)N\x88\x89"]
        for at in rng.choices(values, k=rng.choice([1, 1, 2])) if values else ():
            kinds = [_GLOBALS] if steps[at][:1] == b"c" else [_CONSTANTS, _CONSTANTS, _RECALLED]
            steps[at] = rng.choice(rng.choice(kinds))
    return b"".join(steps) + file.read()


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def in_zip(rng, content, words=()):
    """Edit one member and zip again with the right checksums, or else damage the container."""
    members = members_of(content)
    compression = rng.choice([zipfile.ZIP_STORED] * 4 + [zipfile.ZIP_DEFLATED])
    if rng.random() < 0.1:
        return in_bytes(rng, zipped(members, compression))
    weights = [
        len(x) * 20 if name.endswith(("json", "pkl")) else 2000 for name, x in members.items()
    ]
    (name,) = rng.choices(list(members), weights)
    old = members[name]
    if rng.random() < 0.02:
        del members[name]
    elif name.endswith(".json") and rng.random() < 0.95:
        members[name] = in_json(rng, old, [*words, *STRINGS])
    elif name.endswith(".pkl") and rng.random() < 0.9:
        members[name] = in_pickles(rng, old)
    else:
        members[name] = in_zip(rng, old) if old.startswith(b"PK") else in_bytes(rng, old)
    return zipped(members, compression)

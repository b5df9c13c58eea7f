"""Schemas against ATen's."""

import torch

from rushlight._core import registry
from rushlight._core.schema import parse_schema


def types_of(schema):
    arguments = [
        (str(x.type), x.kwarg_only, x.alias_info and x.alias_info.is_write)
        for x in schema.arguments
    ]
    return arguments, [str(x.type) for x in schema.returns]


def aten_schemas(prefix=""):
    schemas = torch._C._jit_get_all_schemas()
    return {(s.name, s.overload_name): s for s in schemas if s.name.startswith(f"aten::{prefix}")}


def test_an_overload_that_aten_has_takes_the_same_arguments():
    theirs = aten_schemas()
    ours = {(op.schema.name, op.overload): op.text for op in registry.generate_all()}
    shared = sorted(ours.keys() & theirs.keys())
    assert len(shared) > 1500
    different = [
        key for key in shared if types_of(torch._C.parse_schema(ours[key])) != types_of(theirs[key])
    ]
    assert different == []


def test_the_foreach_family_is_complete():
    theirs = aten_schemas("_foreach_")
    ours = {(op.schema.name, op.overload) for op in registry.generate_all()}
    assert theirs.keys() - ours == set()
    assert all(str(parse_schema(str(schema))) == str(schema) for schema in theirs.values())

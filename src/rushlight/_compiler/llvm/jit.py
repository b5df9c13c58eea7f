"""Compiles LLVM IR to machine code, and loads that into the process."""

from __future__ import annotations

import ctypes
import functools
import hashlib
import os
import threading
from typing import Any, cast

from rushlight._compiler.llvm import cache
from rushlight._compiler.llvm.host import Host, host
from rushlight._compiler.llvm.ir import NAME

_lock = threading.Lock()
_addresses: dict[str, int] = {}
_keys: dict[int, str] = {}
if hasattr(os, "register_at_fork"):  # A child must not inherit LLVM in the middle of a call.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def _llvm() -> Any:
    from llvmlite import binding

    return binding


@functools.cache
def target_machine(machine: Host) -> Any:
    llvm = _llvm()
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple(machine.triple)
    model = {"reloc": "pic", "codemodel": "small"} if machine.is_x86 else {}
    return target.create_target_machine(machine.cpu, machine.features, opt=2, jit=True, **model)


def parse(text: str, machine: Host, name: str = "kernel") -> Any:
    bits = 8 * machine.vector_bytes
    attributes = f'nounwind "prefer-vector-width"="{bits}" "min-legal-vector-width"="{bits}"'
    module = _llvm().parse_assembly(
        f"{text.replace(NAME, f'@{name}')}attributes #0 = {{ {attributes} }}"
    )
    module.triple, module.data_layout = machine.triple, str(target_machine(machine).target_data)
    module.verify()
    return module


def assembly(text: str, machine: Host, library: bytes | None = None) -> str:
    """Return the assembly for a kernel, with what it needs from a `library` of bitcode."""
    llvm = _llvm()
    with _lock:
        module, target = parse(text, machine), target_machine(machine)
        if library is not None:
            module.link_in(llvm.parse_bitcode(library))
            for value in (*module.functions, *module.global_variables):
                if not value.is_declaration and value.name != "kernel":
                    value.linkage = "internal"
            passes = llvm.create_new_module_pass_manager()
            passes.add_always_inliner_pass()
            passes.add_global_dead_code_eliminate_pass()
            passes.run(module, llvm.create_pass_builder(target, llvm.PipelineTuningOptions()))
        return target.emit_assembly(module)


@functools.cache
def _engine() -> tuple[Any, Any]:
    llvm = _llvm()
    # The engine takes its target machine over, so it cannot have the shared one.
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine.__wrapped__(host()))
    # Workers may still be running this code while the interpreter shuts down.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(engine))
    engine.close = lambda: None
    return engine, target_machine(host())


def key_of(text: str) -> str:
    """Return the name under which what is compiled from `text` on this machine is cached."""
    digest = hashlib.sha256(f"{host()} {_llvm().llvm_version_info} {text}".encode())
    return "k" + digest.hexdigest()[:40]


def key_at(address: int) -> str:
    return _keys[address]


def load(key: str, text: str | None = None) -> int | None:
    """Return a function's address. If it is not cached, compile `text`, or else return None."""
    with _lock:
        if key not in _addresses:
            engine, machine = _engine()
            if (code := cache.read(key)) is None:
                if text is None:
                    return None
                cache.write(key, code := machine.emit_object(parse(text, host(), key)))
            engine.add_object_file(_llvm().ObjectFileRef.from_data(code))
            engine.finalize_object()
            address = engine.get_function_address(key)
            _addresses[key], _keys[address] = address, key
        return _addresses[key]


def function_address(text: str) -> int:
    """Return the address of the function that `text` defines, compiling it only if need be."""
    return cast(int, load(key_of(text), text))

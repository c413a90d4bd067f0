"""`python -m logsketch.sketches.compiler.build MODULE` prints, as msgpack, its entries and its object file."""

import ctypes
import sys
from importlib import import_module
from itertools import accumulate, product
from typing import Any

import llvmlite.binding as llvm
import msgpack
from llvmlite import ir

from .machine import COMPILED, ENTRIES
from .memory import INT, NUMBERS, ArrayType, RecordType
from .native import host_machine


def object_code(module: str) -> bytes:
    import_module(module)
    code = llvm.parse_assembly("")
    for compiled, attributes in COMPILED:
        code.link_in(llvm.parse_assembly(compiled.library.get_llvm_str()))
        for attribute in attributes:
            code.get_function(compiled.fndesc.mangled_name).add_function_attribute(attribute)
    for name, compiled in ENTRIES.items():
        code.link_in(llvm.parse_assembly(_entry(name, compiled)))
    for symbol in (*code.functions, *code.global_variables):
        if not symbol.is_declaration:
            symbol.linkage = "external" if symbol.name in ENTRIES else "internal"

    # Processors guess a chain of comparisons better than a jump through a table, the more so in a virtual machine.
    llvm.set_option("logsketch", "--min-jump-table-entries=1000")
    machine = host_machine()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_unrolling = tuning.loop_interleaving = tuning.slp_vectorization = False
    tuning.loop_vectorization = True
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(code, passes)
    emitted: bytes = machine.emit_object(code)
    return emitted


def _entry(name: str, compiled: Any) -> str:
    """LLVM's code for a function that has a copy of a kernel for each combination of widths of its `Numbers`."""
    convention, kinds = compiled.target_context.call_conv, compiled.signature.args
    signature = convention.get_function_type(compiled.signature.return_type, kinds)
    module = ir.Module()
    body, entry = (ir.Function(module, signature, each) for each in (compiled.fndesc.mangled_name, name))
    builder = ir.IRBuilder(entry.append_basic_block())
    # The places for the result and for an exception come first. An array is its address, its length and any width.
    ends = accumulate((3 if kind == NUMBERS else 2 if isinstance(kind, ArrayType) else 1 for kind in kinds), initial=2)
    places = [end - 1 for kind, end in zip(kinds, list(ends)[1:], strict=True) if kind == NUMBERS]
    for widths in product(map(INT, (1, 2, 4, 8)), repeat=len(places)):
        arguments, fits = list(entry.args), ir.IntType(1)(1)
        for place, width in zip(places, widths, strict=True):
            arguments[place], fits = width, builder.and_(fits, builder.icmp_signed("==", entry.args[place], width))
        with builder.if_then(fits):
            builder.ret(builder.call(body, arguments))
    builder.ret(signature.return_type(1))
    return str(module)


def _parameter(kind: Any) -> str | int:
    if isinstance(kind, ArrayType):
        return "numbers" if kind == NUMBERS else ctypes.sizeof(kind.item)
    return "record" if isinstance(kind, RecordType) else "int"


if __name__ == "__main__":
    emitted = object_code(sys.argv[1])
    entries = {name: list(map(_parameter, compiled.signature.args)) for name, compiled in ENTRIES.items()}
    sys.stdout.buffer.write(msgpack.packb([entries, emitted]))

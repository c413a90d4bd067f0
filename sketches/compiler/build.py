"""`python -m logsketch.sketches.compiler.build MODULE` prints, as msgpack, its entries and its object file."""

import ctypes
import sys
from importlib import import_module
from typing import Any

import llvmlite.binding as llvm
import msgpack

from .machine import COMPILED, ENTRIES
from .memory import NUMBERS, ArrayType, RecordType
from .native import host_machine


def object_code(module: str) -> bytes:
    # The scanner's loops run a few times each, so unrolling and vectorising them only adds to their set-up.
    long_loops = getattr(import_module(module), "LONG_LOOPS", False)
    code = llvm.parse_assembly("")
    for compiled, attribute in COMPILED:
        code.link_in(llvm.parse_assembly(compiled.library.get_llvm_str()))
        code.get_function(compiled.fndesc.mangled_name).add_function_attribute(attribute)
    for name, compiled in ENTRIES.items():
        code.get_function(compiled.fndesc.mangled_name).name = name
    for symbol in (*code.functions, *code.global_variables):
        if not symbol.is_declaration:
            symbol.linkage = "external" if symbol.name in ENTRIES else "internal"

    # Processors guess a chain of comparisons better than a jump through a table, the more so in a virtual machine.
    llvm.set_option("logsketch", "--min-jump-table-entries=1000")
    if long_loops:  # A copy of each loop for each width of `Numbers`.
        for option in ("enable-nontrivial-unswitch", "unswitch-threshold=3000", "enable-unswitch-cost-multiplier=0"):
            llvm.set_option("logsketch", f"--{option}")
    machine = host_machine()
    tuning = llvm.create_pipeline_tuning_options(speed_level=3 if long_loops else 2)
    tuning.loop_unrolling = tuning.loop_interleaving = tuning.slp_vectorization = False
    tuning.loop_vectorization = long_loops
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(code, passes)
    emitted: bytes = machine.emit_object(code)
    return emitted


def _parameter(kind: Any) -> str | int:
    if isinstance(kind, ArrayType):
        return "numbers" if kind == NUMBERS else ctypes.sizeof(kind.item)
    return "record" if isinstance(kind, RecordType) else "int"


if __name__ == "__main__":
    emitted = object_code(sys.argv[1])
    entries = {name: list(map(_parameter, compiled.signature.args)) for name, compiled in ENTRIES.items()}
    sys.stdout.buffer.write(msgpack.packb([entries, emitted]))

"""`python -m logsketch.tailer.scan.build MODULE FUNCTION` writes a kernel's object file to standard output."""

import sys
from importlib import import_module

import llvmlite.binding as llvm

from .kernels.machine import COMPILED
from .native import ENTRY, host_machine


def object_code(module: str, function: str) -> bytes:
    (entry,) = getattr(import_module(module), function).overloads.values()
    code = llvm.parse_assembly("")
    for compiled, attribute in COMPILED:
        code.link_in(llvm.parse_assembly(compiled.library.get_llvm_str()))
        code.get_function(compiled.fndesc.mangled_name).add_function_attribute(attribute)
    code.get_function(entry.fndesc.mangled_name).name = ENTRY
    for symbol in (*code.functions, *code.global_variables):
        if not symbol.is_declaration:
            symbol.linkage = "external" if symbol.name == ENTRY else "internal"

    # Processors guess a chain of comparisons better than a jump through a table, the more so in a virtual machine.
    llvm.set_option("logsketch", "--min-jump-table-entries=1000")
    machine = host_machine()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    # Loops here run a few times each, so unrolling and vectorising them only adds to their set-up.
    tuning.loop_unrolling = tuning.loop_vectorization = tuning.loop_interleaving = tuning.slp_vectorization = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(code, passes)
    emitted: bytes = machine.emit_object(code)
    return emitted


if __name__ == "__main__":
    sys.stdout.buffer.write(object_code(*sys.argv[1:]))

"""Making an object file's code callable in this process.

LLVM can link any, but loading it costs every start 20 ms and 6 MB. On x86-64, kernels need only three kinds of
relocation, and those are applied here.
"""

import ctypes
import mmap
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

Finder = Callable[[str], int]
"""Gives a function's address by its name. The code stays loaded for as long as this is kept."""

_X86_64 = b"\x7fELF\x02\x01", b"\x3e\0"
"""The start of a 64-bit, little-endian ELF file, and the number of the processor."""
_SYMBOLS, _RELOCATIONS, _NO_BITS = 2, 4, 8
_ALLOCATED = 2
_ABSOLUTE, _RELATIVE, _CALL = 1, 2, 4
_JUMP = b"\xff\x25\0\0\0\0"
"""Jumps to the address that follows it."""


class _Section(NamedTuple):
    kind: int
    flags: int
    offset: int
    size: int
    link: int
    target: int
    alignment: int


def link(code: bytes) -> Finder:
    return link_directly(code) or link_with_llvm(code)


def link_directly(code: bytes) -> Finder | None:
    """None if the file needs more than is known here."""
    if (code[:6], code[18:20]) != _X86_64:
        return None
    first, count = struct.unpack_from("<Q12xH", code, 40)
    sections = list(map(_Section._make, struct.iter_unpack("<4xIQ8xQQIIQ8x", code[first : first + 64 * count])))
    if any(each.kind == _NO_BITS and each.size for each in sections):
        return None
    contents = [code[each.offset : each.offset + each.size] for each in sections]
    image, starts = bytearray(), dict[int, int]()
    for number, section in enumerate(sections):
        if section.flags & _ALLOCATED:
            image += bytes(-len(image) % max(section.alignment, 1))
            starts[number] = len(image)
            image += contents[number]

    libc, places, named = ctypes.CDLL(None), list[int | None](), dict[str, int]()
    table = next(number for number, each in enumerate(sections) if each.kind == _SYMBOLS)
    names = contents[sections[table].link]
    for name_at, home, value in struct.iter_unpack("<I2xHQ8x", contents[table]):
        name = names[name_at : names.index(0, name_at)].decode()
        if home in starts:
            named[name] = starts[home] + value
        elif name and not home and hasattr(libc, name):  # Such as memset, which is too far away for a plain call.
            named[name] = len(image)
            image += _JUMP + bytes(ctypes.cast(libc[name], ctypes.c_void_p))
        places.append(starts[home] + value if home in starts else named.get(name) if name else None)

    memory = mmap.mmap(-1, len(image), mmap.MAP_PRIVATE)
    memory.write(image)
    for section, content in zip(sections, contents, strict=True):
        if section.kind == _RELOCATIONS and section.target in starts:
            for offset, kind, symbol, addend in struct.iter_unpack("<QIIq", content):
                at, place = starts[section.target] + offset, places[symbol]
                if place is None or kind not in (_ABSOLUTE, _RELATIVE, _CALL):
                    return None
                if kind == _ABSOLUTE:
                    struct.pack_into("<Q", memory, at, _address(memory) + place + addend)
                else:
                    struct.pack_into("<i", memory, at, place + addend - at)
    if libc.mprotect(ctypes.c_void_p(_address(memory)), ctypes.c_size_t(len(image)), mmap.PROT_READ | mmap.PROT_EXEC):
        return None
    return lambda name: _address(memory) + named[name]


def _address(memory: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


def link_with_llvm(code: bytes) -> Finder:
    import llvmlite.binding as llvm

    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), host_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine.get_function_address  # type: ignore[no-any-return]


def host_machine() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    features = llvm.get_host_cpu_features().flatten()
    return target.create_target_machine(llvm.get_host_cpu_name(), features, opt=3, reloc="pic", codemodel="small")

"""Running a kernel without importing Numba, which would cost every start a third of a second and much memory.

A subprocess compiles the kernel to an object file once. Later starts link that file with llvmlite.
"""

import ctypes
import errno
import fcntl
import logging
import os
import stat
import sys
import threading
import time
from contextlib import ExitStack, suppress
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
from xxhash import xxh3_128

from ...config.errors import LogsketchError
from ...config.times import DAY
from ..events import VISITOR_BITS

BOUNDS_CHECKED = os.environ.get("NUMBA_BOUNDSCHECK") == "1"
_CHECKSUM_BYTES = 16
_KEPT_UNUSED = 30 * DAY
_NO_BYTES = ctypes.c_char * 0

log = logging.getLogger(__name__)


class Kernel:
    """An `@entry` function."""

    def __init__(self, address: int, parameters: list[str | int]) -> None:
        """A parameter is "int", "record", "numbers", or the width of an array's items."""
        self._parameters = parameters
        words = sum(1 if kind in ("int", "record") else 3 if kind == "numbers" else 2 for kind in parameters)
        # Numba's own convention: the places for the result and for an exception come first, and the status is returned.
        self._function = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_void_p] * 2, *[ctypes.c_int64] * words)(address)

    def __call__(self, *arguments: Any) -> int:
        words: list[int] = []
        for kind, argument in zip(self._parameters, arguments, strict=True):
            if kind == "int":
                words.append(argument)
            elif kind == "record":
                words.append(argument.address)
            elif kind == "numbers":
                words += _address(argument), argument.size, argument.itemsize
            elif kind == argument.itemsize:
                words += _address(argument), argument.size
            else:
                raise TypeError(f"a kernel takes items of {kind} bytes, not {argument.dtype}")
        result = ctypes.c_int64()
        if self._function(place := ctypes.addressof(result), place, *words):
            raise IndexError("a kernel went out of bounds")
        return result.value


def _address(array: Any) -> int:
    """Raises `TypeError` unless the array is contiguous."""
    if array.flags.writeable or not array.flags.c_contiguous:
        return ctypes.addressof(_NO_BYTES.from_buffer(array))
    return int(array.ctypes.data)  # Slower, but it takes an array over `bytes`.


class Kernels:
    """The `@entry` functions of a module and of those that it imports, as attributes. The first use loads them."""

    def __init__(self, module: str) -> None:
        self._module = module

    @cached_property
    def _linked(self) -> tuple[Any, dict[str, list[str | int]]]:
        import llvmlite.binding as llvm  # A command that runs no kernel starts without it.

        path = cache_folder() / f"{self._module.rpartition('.')[2]}-{_cache_key(self._module)}.o"
        entries, code = msgpack.unpackb(_read(path) or _build(self._module, path))
        with suppress(OSError):
            _remove_unused(path)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), host_machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        return engine, entries

    def link(self) -> None:
        """Load them now, as before a fork."""
        with _linking:
            _ = self._linked

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("_"):
            raise AttributeError(name)
        with _linking:
            engine, entries = self._linked
            setattr(self, name, kernel := Kernel(engine.get_function_address(name), entries[name]))
        return kernel


_linking = threading.Lock()
load = cache(Kernels)


def host_machine() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    features = llvm.get_host_cpu_features().flatten()
    return target.create_target_machine(llvm.get_host_cpu_name(), features, opt=3, reloc="pic", codemodel="small")


def cache_folder() -> Path:
    if systemd_folders := os.environ.get("CACHE_DIRECTORY"):
        return Path(systemd_folders.split(":")[0])
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "logsketch")  # noqa: PTH111


def _remove_unused(used: Path) -> None:
    """Each upgrade leaves files behind. A file's modification time is that of its last use."""
    _refuse_shared(used.parent.stat())
    os.utime(used)
    for path in used.parent.glob(f"*-{'[0-9a-f]' * 32}.o"):
        if path.stat().st_mtime < time.time() - _KEPT_UNUSED:
            path.unlink()


def source_files(module: str) -> list[Path]:
    """The files of this project that a kernel's machine code is made from."""
    folder = _folder_of(module)
    records = [folder.parent / f"{name}.py" for name in ("ops", "state")]
    return sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py"), *filter(Path.exists, records)})


def _folder_of(module: str) -> Path:
    spec = find_spec(module)
    assert spec and spec.origin, module
    return Path(spec.origin).parent


def _cache_key(module: str) -> str:
    import llvmlite.binding as llvm

    machine = (llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())
    tools = (sys.version, np.__version__)
    digest = xxh3_128(repr((module, machine, tools, BOUNDS_CHECKED, VISITOR_BITS)).encode())
    # Asking Numba for its version would import it.
    for source in (*source_files(module), *(_folder_of(tool) / "_version.py" for tool in ("numba", "llvmlite"))):
        digest.update(source.read_bytes())
    return digest.hexdigest()


def _refuse_shared(status: os.stat_result) -> None:
    """Whoever can write to the cache can run code in this process, so only this user and root may."""
    if status.st_uid not in (0, os.geteuid()) or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise PermissionError(errno.EPERM, "another user can write there")


def _read(path: Path) -> bytes | None:
    with suppress(OSError):
        _refuse_shared(path.parent.stat())
        with path.open("rb") as file:
            _refuse_shared(os.fstat(file.fileno()))
            checksum, code = file.read(_CHECKSUM_BYTES), file.read()
        if xxh3_128(code).digest() == checksum:
            return code
    return None


def _build(module: str, path: Path) -> bytes:
    """Compile and save. The lock makes processes that start together wait for one compilation."""
    with ExitStack() as held:
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            _refuse_shared(path.parent.stat())
            fcntl.flock(held.enter_context(path.with_name("lock").open("w")), fcntl.LOCK_EX)
        if code := _read(path):
            return code
        _announce()
        code = _compile(module)
        try:
            _refuse_shared(path.parent.stat())
            partial = path.with_suffix(".partial")
            partial.touch(mode=0o644)
            partial.write_bytes(xxh3_128(code).digest() + code)
            partial.replace(path)
        except OSError as error:
            log.warning("Cannot save it in %s (%s), so every start will compile it.", path.parent, error.strerror)
        return code


@cache
def _announce() -> None:
    log.info("Compiling for this machine. This happens once, and takes some seconds.")


def _compile(module: str) -> bytes:
    import subprocess

    # Numba would optimise each function again in every caller; `build` optimises the whole kernel once instead.
    environment = os.environ | {"NUMBA_OPT": "0", "NUMBA_DISABLE_JIT": "0", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-P", "-m", f"{__package__}.build", module]
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        raise LogsketchError(f"compiling {module} failed:\n{done.stderr.decode(errors='replace')[-3000:]}")
    return done.stdout

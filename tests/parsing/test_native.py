"""Compiling a kernel once, keeping it, and checking its bounds."""

import ast
import os
import subprocess
import sys
import time

import pytest

from logsketch.sketches.compiler import native

KERNEL = """
from logsketch.sketches.compiler.machine import bytes_at, entry, load_word
from logsketch.tailer.scan.state import Run

@entry
def read_word(run: Run) -> None:
    run.rows = load_word(bytes_at(run.text, run.size), run.at)
"""
PROGRAM = """
import logging, sys
from logsketch.sketches.compiler import native
from logsketch.tailer.scan import state

logging.basicConfig(level="INFO")
words = (state.c_int64 * 3)(1, 2, 3)
for at in sys.argv[1:]:
    run = state.Run(text=native.ctypes.addressof(words) + 8, size=8, at=int(at))
    try:
        native.load("tiny").read_word(run)
        print(run.rows)
    except IndexError:
        print("overrun")
assert "numba" not in sys.modules
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "tiny.py").write_text(KERNEL)

    def start(*offsets, **variables):
        own = {"PYTHONPATH": str(tmp_path), "CACHE_DIRECTORY": str(tmp_path / "cache"), "NUMBA_BOUNDSCHECK": "0"}
        command, pipe = [sys.executable, "-c", PROGRAM, *offsets], subprocess.PIPE
        return subprocess.Popen(command, env=os.environ | own | variables, stdout=pipe, stderr=pipe, text=True)

    return start


def finish(process):
    """What it printed, and whether it compiled."""
    printed, said = process.communicate()
    assert process.returncode == 0, said
    return printed.split(), "Compiling" in said


def test_starts_share_one_compilation_and_mend_a_damaged_one(start, tmp_path):
    assert sorted(map(finish, [start("0"), start("0")])) == [(["2"], False), (["2"], True)]
    (saved,) = tmp_path.glob("cache/*.o")
    saved.write_bytes(saved.read_bytes()[:-100])
    assert [finish(start("0")), finish(start("0"))] == [(["2"], True), (["2"], False)]


def test_files_that_no_start_has_used_for_a_month_are_removed(start, tmp_path):
    finish(start("0"))
    (used,) = tmp_path.glob("cache/*.o")
    old, recent, foreign = (used.with_name(name) for name in (f"scan-{'a' * 32}.o", f"scan-{'b' * 32}.o", "notes.o"))
    for path, days in ((used, 40), (old, 31), (recent, 29), (foreign, 40)):
        path.touch()
        os.utime(path, (time.time() - days * 86400,) * 2)
    assert finish(start("0")) == (["2"], False)
    assert set(tmp_path.glob("cache/*.o")) == {used, recent, foreign}


@pytest.mark.parametrize("shared", ["cache", "cache/*.o"])
def test_a_cache_that_another_user_could_write_is_not_loaded(start, tmp_path, shared):
    finish(start("0"))
    next(tmp_path.glob(shared)).chmod(0o777)
    assert finish(start("0")) == (["2"], True)


def test_the_cache_key_covers_all_that_the_kernels_import():
    modules = "logsketch.tailer.scan.kernels.entry", "logsketch.sketches.kernels.arrays"
    files = [file for module in modules for file in native.source_files(module)]
    outside = {
        name.name
        for file in files
        if (file.parent.name == "kernels" and file.stem not in ("__init__", "arrays")) or file.stem in ("state", "ops")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.ImportFrom) and node.level
        if file.parents[node.level - 1] / f"{node.module.replace('.', '/')}.py" not in files
        for name in node.names
    }
    assert outside == {"VISITOR_BITS"}, "the key has this constant's value, and must have any other's too"


def test_bounds_checks_catch_a_word_that_overlaps_either_end_even_with_no_cache(start):
    process = start("0", "1", "-1", NUMBA_BOUNDSCHECK="1", CACHE_DIRECTORY=f"{os.devnull}/cache")
    assert finish(process) == (["2", "overrun", "overrun"], True)

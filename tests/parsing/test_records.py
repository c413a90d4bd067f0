"""The memory that Python and the kernels share."""

import ctypes
import os
from pathlib import Path
from typing import Annotated

from logsketch.sketches.compiler.records import Record, record


@record
class Gigabyte(Record):
    words: Annotated[list[int], ctypes.c_int64 * (1 << 27)]


def test_records_that_were_never_written_do_not_keep_a_process_from_forking():
    with Path("/proc/meminfo").open() as file:
        sizes = {line.split(":")[0]: int(line.split()[1]) for line in file}
    records = [Gigabyte.zeroed() for _ in range(3 * (sizes["MemTotal"] + sizes["SwapTotal"]) >> 20)]
    if (child := os.fork()) == 0:
        os._exit(records[-1].words[0])
    assert os.waitpid(child, 0)[1] == 0

"""Checking a large snapshot's tables on every core, ahead of the process that merges it."""

import io
import os
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import IO, Any, cast

from ..pool import WorkerPool
from .frames import Refused, Row, Summaries, read_frames
from .soundness import RowChecker

_WORTH_PROCESSES = 16 << 20
_BATCH_BYTES = 1 << 19
_UNKNOWN, _PASSED, _FAILED = range(3)

_Verdicts = tuple[int, bytes]
"""A row's number, and the verdict on it and on each of some that follow."""


class Prechecks:
    """It only spares work: a row that has not passed here is checked again by whoever wants it, who names the fault."""

    def __init__(self, workers: int = 1) -> None:
        self._workers, self._verdicts = workers, bytearray()
        self._coming: Generator[_Verdicts, None, None] | None = None

    def start(self, file: IO[bytes], precision: int) -> None:
        if self._workers > 1 and os.fstat(file.fileno()).st_size >= _WORTH_PROCESSES:
            pool = WorkerPool(self._workers)
            work = partial(_work, pool, self._workers, file.fileno(), precision)
            self._coming = cast("Generator[_Verdicts, None, None]", pool.run(self._workers, work))

    def passed(self, number: int) -> bool:
        """Waits for the verdict on a row. They are numbered from 1, through to the last summary."""
        known = self._verdicts
        while number >= len(known) or known[number] == _UNKNOWN:
            if not self._coming or not (found := next(self._coming, None)):
                return False
            first, verdicts = found
            known.extend(bytes(max(first - len(known), 0)))
            known[first : first + len(verdicts)] = verdicts
        return known[number] == _PASSED

    def close(self) -> None:
        if self._coming:
            self._coming.close()


def _work(pool: WorkerPool, workers: int, descriptor: int, precision: int) -> Iterator[_Verdicts]:
    """Each job reads the whole file, and checks its share of the batches."""
    checker = RowChecker(precision)
    for job in pool.jobs():
        with suppress(Refused, OSError), io.BufferedReader(_OwnPosition(descriptor)) as file:
            for batch, found in groupby(_in_batches(file), itemgetter(0)):
                pool.advance(job, 0)
                if batch % workers == job:
                    _, numbers, rows, kinds = zip(*found, strict=True)
                    checker.look_ahead(rows)
                    passed = (checker.passes(row, summary=kind) for row, kind in zip(rows, kinds, strict=True))
                    yield numbers[0], bytes(_PASSED if each else _FAILED for each in passed)


def _in_batches(file: IO[bytes]) -> Iterator[tuple[int, int, Row, bool]]:
    """Each row after its batch and its number, and whether it is a summary. Rows that share a table share a batch."""
    number, size, payload, summary = 0, 0, b"", False
    for frame in read_frames(file):
        summary |= isinstance(frame, Summaries)
        if isinstance(frame, Row):
            number, size, payload = (
                number + 1,
                size + len(frame.payload) * (frame.payload is not payload),
                frame.payload,
            )
            yield size // _BATCH_BYTES, number, frame, summary


class _OwnPosition(io.RawIOBase):
    """Reads a file that was open before a fork, without moving the position that the processes share."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._position = descriptor, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + self._position * (whence == os.SEEK_CUR)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._position += (count := os.preadv(self._descriptor, [buffer], self._position))
        return count

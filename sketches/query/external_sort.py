"""Sorting more numbers than fit in memory."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

import numpy as np

from ..events import Ints

RUN = 1 << 24
"""The most numbers that are sorted at once."""
_BAND = 1 << 16
_STRIDE = 1 << 8

Band = tuple[Ints, Ints]


def sorted_counts(parts: Iterable[Ints], folder: Path | None) -> Iterator[Band]:
    """The distinct numbers of some arrays in ascending order, a band at a time, with how often each occurs.

    A number at the end of one band is below all of the next.
    """
    runs = _runs(parts)
    first = next(runs)
    if len(first) < RUN:
        yield from _bands(first)
        return
    with TemporaryFile(dir=folder) as file:
        stored = [_store(file, first), *(_store(file, run) for run in runs)]
        del first
        # A band takes up to a stride too much from each run, so it grows with their number.
        step = max(_BAND // _STRIDE, 4 * len(stored))
        cuts = np.unique(np.sort(np.concatenate([run.marks for run in stored]))[::step]).tolist()
        for low, high in pairwise([*cuts, np.iinfo(np.int64).max]):
            band = np.concatenate([run.between(file, low, high) for run in stored])
            band = band.take(band[:, 0].argsort(kind="stable"), axis=0)
            starts = _starts(band[:, 0])
            yield band[starts, 0], np.add.reduceat(band[:, 1], starts)


class _StoredRun(NamedTuple):
    """Rows in a file, each a distinct number and its count."""

    offset: int
    length: int
    marks: Ints
    """The number in every `_STRIDE`th row."""

    def between(self, file: IO[bytes], low: int, high: int) -> Ints:
        before, after = self.marks.searchsorted([low, high]).tolist()
        start, end = max(before - 1, 0) * _STRIDE, min(after * _STRIDE, self.length)
        file.seek(self.offset + 16 * start)
        rows = np.frombuffer(file.read(16 * (end - start)), np.int64).reshape(-1, 2)
        return rows[slice(*rows[:, 0].searchsorted([low, high]))]


def _store(file: IO[bytes], run: Ints) -> _StoredRun:
    offset, length, marks = file.tell(), 0, [np.zeros(0, np.int64)]
    for numbers, counts in _bands(run):
        file.write(np.column_stack([numbers, counts]).data)
        marks.append(numbers[-length % _STRIDE :: _STRIDE].copy())
        length += len(numbers)
    return _StoredRun(offset, length, np.concatenate(marks))


def _runs(parts: Iterable[Ints]) -> Iterator[Ints]:
    """Sorted arrays of `RUN` numbers, and then a shorter one. Each overwrites the one before."""
    run, filled = np.empty(RUN, np.int64), 0
    for part in parts:
        while len(taken := part[: RUN - filled]):
            run[filled : filled + len(taken)] = taken
            part, filled = part[len(taken) :], (filled + len(taken)) % RUN
            if not filled:
                run.sort()
                yield run
    run[:filled].sort()
    yield run[:filled]


def _bands(run: Ints) -> Iterator[Band]:
    while len(run):
        band = run[:_BAND]
        end = run.searchsorted(band[-1], "right")
        starts = _starts(band)
        yield band[starts], np.diff(starts, append=end)
        run = run[end:]


def _starts(numbers: Ints) -> Ints:
    return np.flatnonzero(np.append(True, numbers[1:] != numbers[:-1]))

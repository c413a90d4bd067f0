"""A table of cells as bytes. docs/sketches.md describes the format.

Keys, visitors and each measure are compressed apart, so that a reader unpacks only what it needs.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
import numpy as np

from ..events import Ints
from ..kernels import kernels
from .arrays import pack_numbers, pack_objects, pack_registers, zigzag
from .cells import Cells
from .digest import Digest
from .ragged import Ragged

VERSION = 2
"""Of the payload alone: the store's schema and the wire have their own."""
BLOCK = 16
"""Digests are compressed this many together."""
_RUN = 1 << 14
"""The values of small cells are compressed this many together."""


def encode(cells: Cells) -> bytes:
    encoder = Encoder(cells)
    encoder.add(cells)
    return encoder.finish()


class Encoder:
    """Takes a table's keys and counts, and then its sketches for one band of cells after another."""

    def __init__(self, frame: Cells) -> None:
        self._frame = frame
        self._precision: int | None = None
        self._visitors = _Packer(1, lambda sketches: pack_registers(sketches[0]))
        self._measures: dict[str, _Packer] = defaultdict(lambda: _Packer(BLOCK, _pack_digests))

    def add(self, band: Cells) -> None:
        """Every band must have the same kinds of sketch."""
        if band.visitors is not None:
            self._precision = band.visitors.precision
            self._visitors.add(band.counts, band.visitors.exact, band.visitors.sketches)
        for name, measure in band.measures.items():
            self._measures[name].add(band.counts, measure.exact, measure.digests)

    def finish(self) -> bytes:
        keys = self._frame.keys
        values = {name: column.values for name, column in keys.items()}
        folds = {name: [fold.default, list(map(fold.missed, values[name]))] for name, fold in self._frame.folds.items()}
        parts = [
            VERSION,
            pack_objects([values, folds]),
            pack_numbers(zigzag(self._frame.counts)),
            [pack_numbers(column.codes) for column in keys.values() if len(column.values) > 1],
            None if self._precision is None else [self._precision, *self._visitors.finish()],
            {name: packer.finish() for name, packer in self._measures.items()},
        ]
        return msgspec.msgpack.encode(parts)


class _Packer:
    """The visitors or one measure: the small cells' values, and the large cells' sketches, `width` to a block."""

    def __init__(self, width: int, pack: Callable[[list[Any]], object]) -> None:
        self._width, self._pack = width, pack
        self._shortfalls: list[Ints] = []
        self._runs: list[object] = []
        self._cells: list[int] = []
        self._blocks: list[object] = []
        self._waiting: list[object] = []

    def add(self, counts: Ints, exact: Ragged, sketches: Mapping[int, object]) -> None:
        """A cell's size is kept as its shortfall from the count, which is mostly 0, and a value as its step."""
        first, sizes = sum(map(len, self._shortfalls)), exact.sizes
        kernels.take_steps(exact.edges, exact.values, steps := np.empty_like(exact.values))
        self._shortfalls.append(np.where(sizes, zigzag(counts - sizes) + 1, 0))
        self._runs += [pack_numbers(steps[start : start + _RUN]) for start in range(0, len(steps), _RUN)]
        for cell, sketch in sketches.items():
            self._cells.append(first + cell)
            self._waiting.append(sketch)
            if len(self._waiting) == self._width:
                self._end_block()

    def finish(self) -> list[object]:
        if self._waiting:
            self._end_block()
        return [[pack_numbers(np.concatenate(self._shortfalls)), *self._runs], self._cells, self._blocks]

    def _end_block(self) -> None:
        self._blocks.append(self._pack(self._waiting))
        self._waiting = []


def _pack_digests(digests: list[Digest]) -> list[Any]:
    heads = [
        [each.count, each.total, each.least, each.most, each.first, len(each.counts), len(each.kll) // 4]
        for each in digests
    ]
    # A KLL is mostly runs of sorted 4-byte floats, whose steps are much smaller than they are.
    steps = np.diff(np.frombuffer(b"".join(each.kll for each in digests), "<u4"), prepend=np.uint32(0))
    return [pack_objects(heads), pack_numbers(np.concatenate([each.counts for each in digests])), pack_numbers(steps)]

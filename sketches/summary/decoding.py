"""Stored tables of cells, unpacked together and only as far as they are needed."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import accumulate, chain, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...config.errors import LogsketchError
from ..events import Column, Ints, Value
from ..periods import Period
from .arrays import Unpacker, WaryUnpacker, unpack_registers, unzigzag
from .cells import Cells
from .encoding import BLOCK, VERSION
from .folding import FEW_VALUES, Fold, matching
from .measure import Measure
from .ragged import Ragged
from .spans import TIME, Spans
from .unpacking import LazySketches, unpack_digests, unpack_ragged
from .visitors import Visitors

Wanted = NDArray[np.bool_] | None
"""For each cell, whether its sketches are needed; None for all."""


def decode(payload: bytes) -> Cells:
    """Unpack a table whose checksum has been verified."""
    table = Packed([payload])
    return table.cells(by=table.keys)


def _current(outline: list[Any]) -> list[Any]:
    """A payload's parts as today's version has them. Version 1 did not begin with its number."""
    version, *parts = outline if type(outline[0]) is int else (1, *outline)
    if version > VERSION:
        raise LogsketchError(f"a table has payload version {version}, newer than this logsketch's {VERSION}; upgrade")
    return parts


def lengths_among(rows: Ints, lengths: Sequence[int]) -> list[int]:
    """How many of some rows, which are in order, lie in each of the runs that have these lengths."""
    return list(np.diff(rows.searchsorted([0, *accumulate(lengths)])).tolist())


def stacked_runs(codes: NDArray[Any], values: Sequence[Sequence[Value]], lengths: list[int], used_only: bool) -> Column:
    """As `Column.stacked`, but quicker for long runs, and for those that use few of their values."""
    numbers, stacked = defaultdict[Value, int](count().__next__), np.empty(len(codes), np.int32)
    for own, length, end in zip(values, lengths, accumulate(lengths), strict=False):
        run, recode = codes[end - length : end], np.zeros(len(own), np.int32)
        used = np.bincount(run).nonzero()[0] if used_only else np.arange(len(own))
        recode[used] = list(map(numbers.__getitem__, map(own.__getitem__, used.tolist())))
        recode.take(run, out=stacked[end - length : end])
    return Column(stacked.astype(np.min_scalar_type(-len(numbers) - 1)), list(numbers) or [None])


class _Choice(NamedTuple):
    """Which sketches to unpack, and how."""

    cells: Ints | None
    in_place: bool = False
    """Whether they keep their numbers, with the other cells empty between them."""
    defer: bool = False

    @property
    def renumbered(self) -> Ints | None:
        return None if self.in_place else self.cells


class Packed:
    """One or more tables, end to end as if they were one. Cells with the same keys are not merged.

    A call on arrays costs as much as hundreds of cells, so reading a day's hours in one go is several times faster.
    """

    def __init__(self, payloads: Sequence[bytes], limit: int | None = None) -> None:
        """Tables that would take over `limit` bytes raise `ValueError`."""
        self._unpack = Unpacker() if limit is None else WaryUnpacker(limit)
        outlines = (_current(self._unpack.outline(payload)) for payload in payloads)
        self._labels, self._counts, self._codes, self._visitors, self._measures = zip(*outlines, strict=True)
        self.lengths: list[int] = [packed[0] for packed in self._counts]
        """How many cells each table has."""
        self._columns: dict[str, Column] = {}
        self._whole: dict[str | None, Ragged] = {}

    @cached_property
    def counts(self) -> Ints:
        return unzigzag(self._unpack.numbers(self._counts))

    @cached_property
    def labels(self) -> list[Any]:
        """Each table's values by key, and its record of folding by dimension."""
        return list(map(self._unpack.maps, self._labels))

    @cached_property
    def _varying(self) -> list[dict[str, Any]]:
        """Each table's packed codes. A dimension with one value has none."""
        names = (values.keys_of_several() for values, _ in self.labels)
        return [dict(zip(*each, strict=True)) for each in zip(names, self._codes, strict=True)]

    @property
    def keys(self) -> list[str]:
        """Those that any of the tables has: its dimensions, and TIME."""
        return list(dict.fromkeys(name for values, _ in self.labels for name in values))

    @property
    def dimensions(self) -> list[str]:
        """Those that all the tables have."""
        (first, _), *others = self.labels
        return [name for name in first if name != TIME and all(name in values for values, _ in others)]

    @property
    def measures(self) -> list[str]:
        """Those that any of the tables has."""
        return list(dict.fromkeys(chain.from_iterable(self._measures)))

    def values(self, name: str) -> list[list[Value]]:
        """Each table's values of a dimension. A table that lacks the dimension has null."""
        return [values.get(name, [None]) for values, _ in self.labels]

    def column(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = Column.stacked(self.codes(name).astype(np.int64), self.values(name), self.lengths)
        return self._columns[name]

    def codes(self, name: str) -> NDArray[Any]:
        """Each cell's place among its own table's values."""
        tables = zip(self._varying, self.lengths, strict=True)
        return self._unpack.narrow([codes.get(name, [length]) for codes, length in tables])

    def having(self, name: str, wanted: Collection[Value]) -> Ints:
        """The cells whose value of a dimension is one of some."""
        codes, found = self.codes(name), np.empty(sum(self.lengths), np.bool_)
        for values, length, end in zip(self.values(name), self.lengths, accumulate(self.lengths), strict=True):
            matching(Column(codes, values), wanted).take(codes[end - length : end], out=found[end - length : end])
        return found.nonzero()[0]

    def column_at(self, name: str, cells: Ints, used_only: bool) -> Column:
        """Some cells' part of a column, with all its values or only theirs."""
        return stacked_runs(self.codes(name)[cells], self.values(name), lengths_among(cells, self.lengths), used_only)

    def spans(self, periods: Sequence[Period]) -> Spans:
        """When each cell's events happened, given each table's period."""
        codes, spans = self.coded_spans(periods)
        return spans.take(codes)

    def coded_spans(self, periods: Sequence[Period]) -> tuple[Ints, Spans]:
        """The same as a code for each cell, and the few spans that the codes stand for."""
        whole = Spans(np.array([each.start for each in periods]), np.array([each.end for each in periods])).keys()
        keys = [values.get(TIME) or [key] for (values, _), key in zip(self.labels, whole, strict=True)]
        firsts = np.repeat(list(accumulate(map(len, keys[:-1]), initial=0)), self.lengths)
        return self.codes(TIME).astype(np.int64) + firsts, Spans.from_keys(list(chain.from_iterable(keys)))

    def is_folded(self, name: str) -> bool:
        return any(name in folds for _, folds in self.labels)

    def folds(self, name: str, only: Collection[Value] | None = None) -> dict[int, Fold]:
        """By the place of each table in which a dimension has been folded. It may be right `only` for some values."""
        found = {}
        for place, (values, folds) in enumerate(self.labels):
            if name in folds:
                (default, missed), own = folds[name], values[name]
                if only is None or len(only) > FEW_VALUES:
                    found[place] = Fold(default, dict(zip(own, missed, strict=True)))
                else:
                    found[place] = Fold(default, {value: missed[own.index(value)] for value in only if value in own})
        return found

    def cells(
        self, only: Collection[str] | None = None, by: Iterable[str] | None = None, wanted: Wanted = None
    ) -> Cells:
        """The counts, all sketches or `only` those named ("visitors" and measures), and all dimensions or those `by`.

        The sketches of cells that are not `wanted` may come out empty.
        """
        keys = {name: self.column(name) for name in (self.dimensions if by is None else by)}
        folds = {name: Fold.add(folds.values()) for name in keys if (folds := self.folds(name))}
        some = None if wanted is None or wanted.all() else wanted.nonzero()[0]
        return Cells(keys, self.counts, *self._sketches(only, _Choice(some, in_place=True)), folds)

    def sketches(self, only: Collection[str], cells: Ints | None = None, *, defer: bool = False) -> Cells:
        """A table with no keys, of all the cells or of some, in order. With `defer`, its KLLs stay packed."""
        counts = self.counts if cells is None else self.counts[cells]
        return Cells({}, counts, *self._sketches(only, _Choice(cells, defer=defer)))

    def _sketches(self, only: Collection[str] | None, choice: _Choice) -> tuple[Visitors | None, dict[str, Measure]]:
        visitors = self._unpack_visitors(choice) if only is None or "visitors" in only else None
        return visitors, {
            name: self._unpack_measure(name, choice) for name in self.measures if only is None or name in only
        }

    def check_boundaries(self) -> None:
        """Raise `ValueError` if any of a table's arrays reaches into the next table's. Call it after `cells`."""
        fits = [array[0] == length for own, length in zip(self._codes, self.lengths, strict=True) for array in own]
        for name, whole in self._whole.items():
            sizes = np.diff(whole.edges[list(accumulate(self.lengths, initial=0))]).tolist()
            for (shortfall, *runs), cells, _, length, size in zip(*self._parts(name), self.lengths, sizes, strict=True):
                fits += [shortfall[0] == length, sum(run[0] for run in runs) == size]
                fits += [0 <= cell < length for cell in cells]
        if not all(fits):
            raise ValueError("its arrays do not match its cells")

    def _unpack_visitors(self, choice: _Choice) -> Visitors | None:
        precisions = {packed[0] for packed in self._visitors if packed is not None}
        if len(precisions) > 1:
            raise ValueError("HLL sketches of different precision cannot be united")
        if not precisions:
            return None
        exact, cells, frames = self._parts(None)
        self._unpack.charge_frames(chain.from_iterable(frames))
        sketches = LazySketches(
            self.lengths, cells, frames, 1, lambda frame: [unpack_registers(frame)], choice.renumbered
        )
        return Visitors(self._ragged(None, exact, choice), sketches, precisions.pop())

    def _unpack_measure(self, name: str, choice: _Choice) -> Measure:
        exact, cells, blocks = self._parts(name)
        unpack = partial(unpack_digests, self._unpack, defer=choice.defer)
        digests = LazySketches(self.lengths, cells, blocks, BLOCK, unpack, choice.renumbered)
        return Measure(self._ragged(name, exact, choice), digests)

    def _parts(self, measure: str | None) -> Iterator[Sequence[Any]]:
        """The tables' ragged, sketched cells and sketches, of a measure or the visitors. Those lacking are empty."""
        if measure is None:
            packed = [None if each is None else each[1:] for each in self._visitors]
        else:
            packed = [each.get(measure) for each in self._measures]
        pairs = zip(packed, self.lengths, strict=True)
        return zip(*(([[length]], [], []) if each is None else each for each, length in pairs), strict=True)

    def _ragged(self, name: str | None, packed: Sequence[list[Any]], choice: _Choice) -> Ragged:
        if choice.cells is None:
            if name not in self._whole:
                self._whole[name] = unpack_ragged(self._unpack, packed, self.counts, np.arange(len(self.counts)))
            return self._whole[name]
        found = unpack_ragged(self._unpack, packed, self.counts, choice.cells)
        if not choice.in_place:
            return found
        sizes = np.zeros_like(self.counts)
        sizes[choice.cells] = found.sizes
        return Ragged.from_sizes(sizes, found.values)

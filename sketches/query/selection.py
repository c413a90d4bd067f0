"""The few cells of some tables that a filter can let through, so that nothing is worked out for the many others."""

from collections.abc import Callable, Collection, Hashable, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np

from ..events import Column, Ints, Value
from ..periods import Period
from ..store.pieces import Piece
from ..store.store import ReadTransaction
from ..summary.cells import Cells
from ..summary.decoding import Packed, lengths_among
from ..summary.folding import OTHER, Fold
from ..summary.spans import TIME, Spans
from .dimensions import bases, column_of, stored_dimensions
from .filters import Filter
from .matching import verdict, where_values
from .request import Query

_Part = TypeVar("_Part")
_MANY_BYTES = 1 << 16
"""Smaller tables are quicker to read whole."""


class _Chosen(NamedTuple):
    cells: Ints
    lengths: list[int]
    counts: Ints
    measures: list[str]
    keys: list[str]
    folded: list[str]


def selected(tx: ReadTransaction, query: Query, pieces: list[Piece]) -> "Selection | None":
    """By the first filter that less than half of the cells pass."""
    stored = set(stored_dimensions(query)) if sum(piece.size for piece in pieces) > _MANY_BYTES else set()
    for each in sorted(query.where, key=lambda each: not _lists_values(query, each)):
        possible = stored.issuperset(bases(query, each.dimension)) and each.dimension not in query.lookups
        # A value with a star may be meant as a pattern, which `Hints` tells from all the other values.
        if possible and not each.negated and "*" not in str(each.values):
            key, load = (each, *(piece.id for piece in pieces)), partial(tx.packed, pieces)
            choose = partial(_choose, load, query, each)
            if chosen := query.memo.get(key, choose, lambda found: 16 * len(found.cells) if found else 0):
                return Selection(query, key, load, each, chosen)
    return None


def _lists_values(query: Query, each: Filter) -> bool:
    """Whether it names stored values, whose cells are found without a look at the others."""
    return each.pattern is None and bases(query, each.dimension) == (each.dimension,)


def _passing(tables: Packed, query: Query, each: Filter) -> Ints | None:
    """The cells that pass or are folded. None if none pass, since `Hints` needs the other values to suggest one."""
    if _lists_values(query, each):
        found = any(value in own for own in tables.values(each.dimension) for value in islice(each.values, 100))
        return tables.having(each.dimension, {*each.values, OTHER}) if found else None
    column = column_of(query, each.dimension, tables.column)
    passing = verdict(query, each, column)
    return (passing | where_values(column, {OTHER}.__contains__)).nonzero()[0] if passing.any() else None


def _choose(load: Callable[[], Packed], query: Query, each: Filter) -> _Chosen | None:
    """None if that would save little."""
    cells = _passing(tables := load(), query, each)
    if cells is None or 2 * len(cells) > sum(tables.lengths):
        return None
    folded = list(filter(tables.is_folded, tables.keys))
    lengths = lengths_among(cells, tables.lengths)
    return _Chosen(cells, lengths, tables.counts[cells], tables.measures, tables.keys, folded)


class Selection:
    """Reads like `Packed`. It has the cells with the filter's values, and those where they may be folded."""

    def __init__(self, query: Query, key: Hashable, load: Callable[[], Packed], by: Filter, chosen: _Chosen) -> None:
        self._memo, self._key, self._load, self._by = query.memo, key, load, bases(query, by.dimension)
        self._cells, self.lengths, self.counts, self.measures, keys, self._folded = chosen
        if self._memo.room > 0:
            # The next panel wants another dimension, and reading the tables again would cost more than all of them.
            for name in set(keys) - {TIME}:
                self.column(name)

    def _part(self, name: Hashable, make: Callable[[Packed], _Part], size: Callable[[_Part], int]) -> _Part:
        return self._memo.get((self._key, name), lambda: make(self._load()), size)

    def column(self, name: str) -> Column:
        make = partial(Packed.column_at, name=name, cells=self._cells, used_only=name in self._by)
        return self._part(name, make, lambda found: found.codes.nbytes + 60 * len(found.values))

    def spans(self, periods: Sequence[Period]) -> Spans:
        return self._part(
            TIME, lambda tables: tables.spans(periods).take(self._cells), lambda found: 2 * found.starts.nbytes
        )

    def folds(self, name: str, only: frozenset[Value] | None = None) -> dict[int, Fold]:
        if name not in self._folded:
            return {}
        return self._part(
            (name, only),
            lambda tables: tables.folds(name, only),
            lambda found: sum(200 + 100 * len(fold.known) for fold in found.values()),
        )

    def sketches(self, only: Collection[str], cells: Ints | None = None, *, defer: bool = False) -> Cells:
        if cells is not None:
            return self._load().sketches(only, self._cells[cells], defer=defer)
        parts = [self._part(("sketch", name, defer), partial(self._sketch, name, defer), _size) for name in only]
        visitors = next((part.visitors for part in parts if part.visitors), None)
        return Cells({}, self.counts, visitors, {name: each for part in parts for name, each in part.measures.items()})

    def _sketch(self, name: str, defer: bool, tables: Packed) -> Cells:
        return tables.sketches([name], self._cells, defer=defer)


def _size(cells: Cells) -> int:
    """Of one kind of sketch. A large cell's stays packed, in a block with others."""
    return int(np.minimum(8 * np.abs(cells.counts) + 8, 1 << 14).sum())

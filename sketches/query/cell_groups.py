"""The part of an answer that comes from tables of cells: first counts, then the sketches of the wanted groups."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from ...config.errors import UsageError
from ..events import Ints
from ..store.pieces import Piece
from ..store.plan import in_chunks
from ..store.store import ReadTransaction
from ..summary.cells import Cells
from ..summary.decoding import Packed
from ..summary.grouping import DROP, add_up
from .columns import needs_sketches
from .folds import Folds
from .hints import Hints
from .matching import Key, Rows, check_deadline, in_rounds
from .merged import Merged
from .request import MAX_GROUPS, Query
from .selection import Selection
from .tables import Chunk
from .timeline import Timeline

_REMEMBERED = 16_000_000
"""Cells whose groups, of a byte or two each, are kept from counting for merging. The others are grouped again."""
_HELD_CHUNKS = 4
"""Up to this many chunks' worth of tables are kept from counting for merging. More are read again."""
_DEFERRED_CHUNKS = 12
"""Deferred KLLs hold on to a part of their tables, so a query of more chunks' worth merges them as it goes."""

Needed = Callable[[Sequence[str]], Container[str | None]]
"""Given the measures that some tables have, the sketches to merge."""


def check_groups(groups: int) -> None:
    if groups > MAX_GROUPS:
        raise UsageError(f"--by: this makes over {MAX_GROUPS:,} rows; shorten the range, or filter with --where")


class CellGroups:
    """Tables are read a chunk at a time, so memory follows the groups, not the range."""

    def __init__(self, tx: ReadTransaction, query: Query, pieces: list[Piece], hints: Hints) -> None:
        self._tx, self._timeline, self._chunks = tx, Timeline(query), in_chunks(pieces, query.chunk_bytes)
        self._numbers = defaultdict[Key, int](count().__next__)
        self._remembered: dict[int, tuple[Ints, Selection | None]] = {}
        self._size = sum(piece.size for piece in pieces) / query.chunk_bytes
        """In chunks' worth."""
        self._held: dict[int, Packed | Selection] = {}
        self._last_chunk = np.zeros(0, np.int64)
        self.folds = Folds(query)
        self.loose = Counter[Key]()
        """The events in cells that each group's time cuts."""
        self.inside: dict[Key, float] = defaultdict(float)
        """How many of those are its own, if they are spread evenly."""
        self.coarse_until = 0
        """The end of the last cell that is cut."""
        sure, room = np.zeros(0, np.int64), _REMEMBERED
        for index, each in enumerate(self._chunks):
            chunk = Chunk(tx, self._timeline, each, cells=False)
            numbers = self._numbered(chunk.rows)
            check_groups(size := len(self._numbers))
            sure, self._last_chunk = (
                np.append(old, np.zeros(size - len(old), np.int64)) for old in (sure, self._last_chunk)
            )
            self._last_chunk[numbers[:DROP]] = index
            sure[numbers[:DROP]] += self._count(chunk)
            hints.see(chunk.rows, matched=bool(size))
            if chunk.is_read:
                self.folds.add(chunk)
                if len(self._chunks) > 1 and self._size <= _HELD_CHUNKS and needs_sketches(query):
                    self._held[index] = chunk.tables
                if (
                    isinstance(chunk.rows.cells, slice)
                    and (room := room - len(chunk.counts) * (8 if chunk.selection else 1)) > 0
                ):
                    narrow = numbers.astype(np.min_scalar_type(-size - 1))
                    self._remembered[index] = narrow[chunk.rows.groups[0]], chunk.selection
        self.sure = Counter(dict(zip(self._numbers, sure.tolist(), strict=True)))
        """The events in cells that lie wholly in each group's time."""

    def _numbered(self, rows: Rows) -> Ints:
        """The numbers of some rows' groups, and then DROP, which being -1 picks itself."""
        return np.array([*map(self._numbers.__getitem__, rows.groups[1]), DROP])

    def _count(self, chunk: Chunk) -> Ints:
        """Note the events of the cells that are cut, and give the others' for each of the chunk's groups."""
        rows = chunk.rows
        (groups, keys), counts = rows.groups, chunk.counts[rows.cells]
        if (loose := (rows.shares < 1) & rows.chosen).any():
            whole, own = (np.bincount(groups[loose], each[loose], len(keys)) for each in (counts, counts * rows.shares))
            for place in (whole > 0).nonzero()[0].tolist():
                self.loose[keys[place]] += int(whole[place])
                self.inside[keys[place]] += own.item(place)
            self.coarse_until = max(self.coarse_until, int(chunk.ends[rows.cells][loose].max()))
        return add_up(groups, counts * ~loose, len(keys) + 1)[:DROP]

    def merge(
        self, wanted: Collection[Key], needed: Needed, exact: int, *, defer: bool = False
    ) -> Iterator[tuple[dict[Key, int], Merged]]:
        """Yields groups as they finish, each with its place. A group keeps up to `exact` values unsketched.

        `defer` is for a caller that reads their figures and lets them go: KLLs are then merged only if one needs them.
        """
        defer &= self._size <= _DEFERRED_CHUNKS
        keys = {self._numbers[key]: key for key in wanted if key in self._numbers}
        is_wanted = np.zeros(len(self._numbers) + 1, np.bool_)
        is_wanted[list(keys)] = True
        carried: tuple[Merged, Ints] | None = None
        """What has been merged so far, with the number of each of its groups, or DROP once that is finished."""
        for index, pieces in enumerate(self._chunks if keys else ()):
            check_deadline(self._timeline.query)
            if index in self._remembered:
                (numbers, selection), rows = self._remembered[index], None
            else:
                chunk = Chunk(self._tx, self._timeline, pieces, cells=True)
                selection, rows = chunk.selection, chunk.rows
                numbers = self._numbered(rows)[rows.groups[0]]
            active = np.zeros_like(is_wanted)
            active[numbers] = True
            if not (active := active & is_wanted).any():
                continue
            active[carried[1] if carried else []] = True
            present = active[:DROP].nonzero()[0]
            places = np.full(len(active), DROP)
            places[present] = np.arange(len(present))
            parts = [(carried[0], places[carried[1]])] if carried else []
            tables = self._held.pop(index, selection) or self._tx.packed(pieces)
            parts += _parts(tables, rows, places[numbers], needed, defer)
            merged, finished = Merged.regroup(parts, len(present), exact), self._last_chunk[present] == index
            done = present[finished]
            yield dict(zip(map(keys.__getitem__, done.tolist()), places[done].tolist(), strict=True)), merged
            carried = None if finished.all() else (merged, np.where(finished, DROP, present))


def _parts(
    tables: Packed | Selection, rows: Rows | None, groups: Ints, needed: Needed, defer: bool
) -> Iterator[tuple[Merged, Ints]]:
    """Some tables' sketches for regrouping, given each row's group. Without `rows`, each cell is one row."""
    size, only = len(tables.counts), needed(tables.measures)
    names = [name for name in ("visitors", *tables.measures) if name in only]
    if rows is None or isinstance(rows.cells, slice):
        cells = (groups != DROP).nonzero()[0]
        # What is unpacked of all the cells serves a page's other questions too.
        few = len(cells) < size * (0.25 if isinstance(tables, Selection) else 0.75)
        yield Merged.of(tables.sketches(names, cells if few else None, defer=defer)), groups[cells] if few else groups
        return
    cells = np.unique(rows.cells[groups != DROP])
    whole = Merged.of(tables.sketches(names, cells, defer=defer))
    size, places = len(cells), cells.searchsorted(rows.cells)
    loose = replace(whole, sure=Cells({}, np.zeros(size, np.int64)))
    for part, chosen in ((whole, rows.shares == 1), (loose, rows.shares < 1)):
        yield from ((part, each) for each in in_rounds(places[chosen], groups[chosen], size))

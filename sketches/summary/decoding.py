"""Stored tables of cells, unpacked together and only as far as they are needed."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import accumulate, chain, compress, count
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...config.errors import LogsketchError
from ..events import Column, Ints, Value
from ..kernels import kernels
from ..periods import Period
from .arrays import Unpacker, WaryUnpacker, unpack_registers, unzigzag
from .cells import Cells
from .digest import Digest
from .digesting import digests_from
from .encoding import BLOCK, VERSION
from .folding import FEW_VALUES, Fold, matching
from .measure import Measure
from .ragged import Ragged
from .spans import TIME, Spans
from .visitors import Visitors

Wanted = NDArray[np.bool_] | None
"""For each cell, whether its sketches are needed; None for all."""
_Sketch = TypeVar("_Sketch")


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
        return list(map(self._unpack.objects, self._labels))

    @cached_property
    def _varying(self) -> list[dict[str, Any]]:
        """Each table's packed codes. A dimension with one value has none."""
        names = ([name for name, known in values.items() if len(known) > 1] for values, _ in self.labels)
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
        return Cells(
            keys,
            self.counts,
            self._unpack_visitors(wanted) if only is None or "visitors" in only else None,
            {name: self._unpack_measure(name, wanted) for name in self.measures if only is None or name in only},
            {name: Fold.add(folds.values()) for name in keys if (folds := self.folds(name))},
        )

    def sketches(self, only: Collection[str], wanted: Wanted, cells: Ints | None = None) -> Cells:
        """As `cells` with no keys; of all the cells, or of some, which `wanted` then refers to."""
        if cells is None:
            return self.cells(only, (), wanted)
        mask = np.zeros(len(self.counts), np.bool_)
        mask[cells if wanted is None else cells[wanted]] = True
        whole = self.cells(only, (), mask)

        def ragged(found: Ragged) -> Ragged:
            return Ragged.from_sizes(found.sizes[cells], found.values)

        def lazy(found: Any) -> Any:
            return found.at(cells)

        known = whole.visitors
        return Cells(
            {},
            self.counts[cells],
            known and Visitors(ragged(known.exact), lazy(known.sketches), known.precision),
            {name: Measure(ragged(each.exact), lazy(each.digests)) for name, each in whole.measures.items()},
        )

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

    def _unpack_visitors(self, wanted: Wanted) -> Visitors | None:
        precisions = {packed[0] for packed in self._visitors if packed is not None}
        if len(precisions) > 1:
            raise ValueError("HLL sketches of different precision cannot be united")
        if not precisions:
            return None
        exact, cells, frames = self._parts(None)
        self._unpack.charge_frames(chain.from_iterable(frames))
        sketches = _Lazy(self.lengths, cells, frames, 1, lambda frame: [unpack_registers(frame)])
        return Visitors(self._ragged(None, exact, wanted), sketches, precisions.pop())

    def _unpack_measure(self, name: str, wanted: Wanted) -> Measure:
        exact, cells, blocks = self._parts(name)
        digests = _Lazy(self.lengths, cells, blocks, BLOCK, partial(_unpack_digests, self._unpack))
        return Measure(self._ragged(name, exact, wanted), digests)

    def _parts(self, measure: str | None) -> Iterator[Sequence[Any]]:
        """The tables' ragged, sketched cells and sketches, of a measure or the visitors. Those lacking are empty."""
        if measure is None:
            packed = [None if each is None else each[1:] for each in self._visitors]
        else:
            packed = [each.get(measure) for each in self._measures]
        pairs = zip(packed, self.lengths, strict=True)
        return zip(*(([[length]], [], []) if each is None else each for each, length in pairs), strict=True)

    def _ragged(self, name: str | None, packed: Sequence[list[Any]], wanted: Wanted) -> Ragged:
        if wanted is not None and not wanted.all():
            return _unpack_ragged(self._unpack, packed, self.counts, wanted)
        if name not in self._whole:
            self._whole[name] = _unpack_ragged(self._unpack, packed, self.counts, None)
        return self._whole[name]


class _Lazy(Mapping[int, _Sketch]):
    """Cells' sketches, packed `width` to a block. A block is unpacked only when asked for: a filter wants few."""

    def __init__(
        self,
        lengths: Sequence[int],
        cells: Sequence[list[int]],
        blocks: Sequence[list[Any]],
        width: int,
        unpack: Callable[[Any], list[_Sketch]],
    ) -> None:
        """`lengths`, `cells` and `blocks` have an item for each table."""
        self._places: dict[int, tuple[Any, int]] = {}
        for first, own_cells, own_blocks in zip(accumulate(lengths, initial=0), cells, blocks, strict=False):
            if len(set(own_cells)) != len(own_cells) or len(own_blocks) != -(-len(own_cells) // width):
                raise ValueError("the sketches do not match their cells")
            for index, cell in enumerate(own_cells):
                self._places[first + cell] = own_blocks[index // width], index % width
        self._unpack = unpack
        self._open: tuple[Any, list[_Sketch]] = object(), []

    def at(self, cells: Ints) -> "_Lazy[_Sketch]":
        """Only some cells' sketches, each under its place among them."""
        some, old = _Lazy([], [], [], 1, self._unpack), np.fromiter(self._places, np.int64)
        _, places, found = np.intersect1d(cells, old, assume_unique=True, return_indices=True)
        some._places = {new: self._places[cell] for new, cell in zip(places.tolist(), old[found].tolist(), strict=True)}
        return some

    def __getitem__(self, cell: int) -> _Sketch:
        block, place = self._places[cell]
        if (found := self._open)[0] is not block:
            found = self._open = block, self._unpack(block)
        return found[1][place]

    def __iter__(self) -> Iterator[int]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


def _unpack_ragged(unpack: Unpacker, tables: Sequence[list[Any]], counts: Ints, wanted: Wanted) -> Ragged:
    shortfall = unpack.numbers([table[0] for table in tables])
    blocks = [block for table in tables for block in table[1:]]
    unpack.charge(counts.nbytes)
    sizes = (counts - unzigzag(shortfall - 1)) * (shortfall != 0)
    if len(shortfall) != len(counts) or sizes.sum() != sum(block[0] for block in blocks) or sizes.min(initial=0) < 0:
        raise ValueError("the cells' sizes do not match their values")
    if wanted is None:
        ragged = Ragged.from_sizes(sizes, unpack.numbers(blocks))
    else:
        ragged = Ragged.from_sizes(sizes * wanted, _pick(unpack, blocks, sizes, wanted))
    kernels.add_steps(ragged.edges, ragged.values)
    return ragged


def _pick(unpack: Unpacker, blocks: list[Any], sizes: Ints, wanted: NDArray[np.bool_]) -> Ints:
    """The numbers of the wanted cells, from only the blocks that have some."""
    starts, sizes = (sizes.cumsum() - sizes)[wanted], sizes[wanted]
    places = (starts - (sizes.cumsum() - sizes)).repeat(sizes) + np.arange(sizes.sum())
    lengths = np.array([block[0] for block in blocks], np.int64)
    taken = np.diff(places.searchsorted(lengths.cumsum()), prepend=0)
    skipped = (lengths * (taken == 0)).cumsum()
    picked: Ints = unpack.numbers(list(compress(blocks, taken)))[places - skipped.repeat(taken)]
    return picked


def _unpack_digests(unpack: Unpacker, block: list[Any]) -> list[Digest]:
    heads, buckets, steps = block
    klls = unpack.narrow([steps]).cumsum(dtype="<u4").tobytes()
    return digests_from(unpack.objects(heads), unpack.numbers([buckets]), klls)

"""Checking a row from elsewhere. A checksum only shows that it is what its sender wrote.

What passes has every property that merging and querying rely on. No byte of it reaches DataSketches here.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate
from operator import lt
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...config.datasets import DATASETS
from ...config.times import MINUTE
from ..events import VALUE_BITS, Ints
from ..periods import Level, Period
from ..rollups import MAX_MINUTE_CELLS, SAMPLE, is_plain
from ..sample.drawing import may_be_complete
from ..sample.encoding import is_sampled
from ..summary.arrays import WaryUnpacker
from ..summary.decoding import Packed
from ..summary.digest import Digest
from ..summary.digest import bucket_of as bucket_of
from ..summary.hll import COUPONS
from ..summary.ragged import Ragged
from ..summary.spans import TIME, Spans
from ..summary.visitors import Visitors
from .frames import MAX_EVENTS, Row
from .sample_validation import check_sample
from .sketch_validation import Unsound, check_hll, check_kll, check_names, check_values, require, within

MAX_UNPACKED = 256 << 20
_MAX_TOTAL = 1 << 56
"""Of a measure in one cell, so that sums over many rows stay within 64 bits."""

_Unpacked = TypeVar("_Unpacked")


class _Table(NamedTuple):
    """What is known of a sound table of cells, to hold against each row that has it."""

    keys: Collection[str]
    by_minute: bool
    complete: bool
    """Whether it has no sketches, and nothing folded."""


class RowChecker:
    def __init__(self, precision: int) -> None:
        self._precision = precision
        self._tables: dict[tuple[object, ...], _Table] = {}
        """Those last checked. A quiet period has one table for all its rollups."""

    def look_ahead(self, rows: Iterable[Row]) -> None:
        """Check the tables of rows that are to come. That takes a fraction of the time for many small ones at once."""
        known = {_identity(row): row for row in rows if row.dataset in DATASETS and not _is_sample(row)}
        with suppress(Unsound):
            self._check_tables(known)

    def _check_tables(self, rows: dict[tuple[object, ...], Row]) -> None:
        tables = _unpacked(partial(_checked_tables, precision=self._precision), list(rows.values()))
        self._tables = dict(zip(rows, tables, strict=True))

    def passes(self, row: Row, *, summary: bool = False) -> bool:
        try:
            self.check(row, summary=summary)
        except Unsound:
            return False
        return True

    def check(self, row: Row, *, summary: bool = False) -> None:
        """Raises Unsound."""
        require(row.dataset in DATASETS, "it is of an unknown dataset")
        dataset, plain = DATASETS[row.dataset], is_plain(row.rollup)
        if summary:
            require(row.level >= Level.DAY and not dataset.signed, "no such summary is sent")
        else:
            require(row.level <= Level.DAY, "it is a summary")
            require(not row.is_correction or dataset.signed, "it is a correction")
        require(row.start == Period.around(row.level, row.start).start, "its period starts at an odd time")
        require(plain or dataset.by_minute, "its dataset has no such table")
        if _is_sample(row):
            check = partial(check_sample, row.payload, row.period, row.events, self._precision)
            _unpacked(check, WaryUnpacker(MAX_UNPACKED))
            return
        if (identity := _identity(row)) not in self._tables:
            self._check_tables({identity: row})
        table, names = self._tables[identity], {"source", *(row.rollup if plain else [TIME])}
        require(len(names) > len(row.rollup) and names.issubset(table.keys), "its keys are not its rollup's")
        require(plain or table.by_minute, "its cells are not by the minute")
        if row.rollup == SAMPLE:
            require(may_be_complete(row.level, row.events) and table.complete, "it is neither a sample nor complete")


def _is_sample(row: Row) -> bool:
    return row.rollup == SAMPLE and is_sampled(row.payload)


def _identity(row: Row) -> tuple[object, ...]:
    """All that a table's soundness depends on."""
    return row.dataset, row.level, row.start, row.events, row.payload


def _checked_tables(rows: Sequence[Row], precision: int) -> list[_Table]:
    """They are unpacked end to end, and pass only if each would pass by itself."""
    tables = Packed([row.payload for row in rows], MAX_UNPACKED)
    require(all(1 <= length <= MAX_MINUTE_CELLS for length in tables.lengths), "it has no cells, or too many")
    cells, firsts = tables.cells(by=()), list(accumulate(tables.lengths[:-1], initial=0))
    tables.check_boundaries()
    counts, signed = cells.counts, np.repeat([DATASETS[row.dataset].signed for row in rows], tables.lengths)
    possible = within(counts, range(-MAX_EVENTS, MAX_EVENTS + 1)) and (signed | (counts > 0)).all()
    events = np.add.reduceat(counts, firsts).tolist()
    require(possible and events == [row.events for row in rows], "its counts do not add up")
    check_names({*tables.keys, *tables.measures} - {TIME})
    require(TIME not in tables.measures, "it has an impossible dimension or measure")
    for name in tables.keys:
        highest = np.maximum.reduceat(tables.codes(name), firsts).tolist()
        require(all(map(lt, highest, map(len, tables.values(name)))), "a cell has no key")
    sketched: list[int] = []
    if cells.visitors is not None:
        _check_visitors(cells.visitors, np.where(signed, MAX_EVENTS, counts), precision)
        sketched += cells.visitors.sketches
    for measure in cells.measures.values():
        _check_ragged(measure.exact, np.maximum(counts, 0), measure.digests, range(1 << VALUE_BITS), least_step=0)
        for cell in measure.digests:
            _check_digest(measure.digests[cell], counts.item(cell))
        sketched += measure.digests
    having = set(np.searchsorted(firsts, sketched, "right").tolist())
    return [
        _checked_labels(values, folds, row.period, place in having)
        for place, ((values, folds), row) in enumerate(zip(tables.labels, rows, strict=True), 1)
    ]


def _checked_labels(values: dict[str, Any], folds: dict[str, Any], period: Period, has_sketches: bool) -> _Table:
    for name in values.keys() - {TIME}:
        check_values(values[name])
    for name, (default, missed) in folds.items():
        listed = name != TIME and type(missed) is list and len(missed) == len(values[name])
        bounds = [default, *missed]
        bounded = set(map(type, bounds)) == {int} and max(map(abs, bounds)) < 16 * MAX_EVENTS
        require(listed and bounded, "it has a wrong record of folding")
    return _Table(set(values), TIME in values and _is_by_minute(values[TIME], period), not (folds or has_sketches))


def _unpacked(unpack: Callable[[Any], _Unpacked], what: object) -> _Unpacked:
    """Decoding trusts its input, so wrong bytes can make it raise anything."""
    try:
        return unpack(what)
    except Unsound:
        raise
    except Exception as error:
        raise Unsound(f"its cells cannot be unpacked: {str(error)[:100]!a}") from None


def _is_by_minute(times: list[Any], period: Period) -> bool:
    """Raises Unsound if they cannot be a period's at all."""
    check_values(times, (int,))
    starts, ends = Spans.from_keys(times)
    inside = (period.start <= starts) & (starts < ends) & (ends <= period.end)
    require(inside.all(), "its times are outside its period")
    return bool((ends - starts).max() == MINUTE)


def _check_visitors(visitors: Visitors, most: Ints, precision: int) -> None:
    require(type(visitors.precision) is int and visitors.precision == precision, "it has another precision")
    _check_ragged(visitors.exact, most, visitors.sketches, COUPONS, least_step=1)
    for cell in visitors.sketches:
        check_hll(visitors.sketches[cell], precision, most.item(cell))


def _check_ragged(ragged: Ragged, most: Ints, sketched: Collection[int], valid: range, least_step: int) -> None:
    edges, values, sizes = ragged.edges, ragged.values, ragged.sizes
    require(edges.shape == (len(most) + 1,) and edges[0] == 0 and edges[-1] == len(values), "values have no cell")
    require(sizes.min() >= 0 and (sizes <= most).all(), "a cell has more values than events")
    require(within(values, valid), "a value is out of range")
    starts = np.zeros(len(values) + 1, np.bool_)
    starts[edges] = True
    require((starts[1:-1] | (values[1:] - values[:-1] >= least_step)).all(), "a cell's values are out of order")
    alone = all(type(cell) is int and 0 <= cell < len(most) and not sizes.item(cell) for cell in sketched)
    require(alone, "a sketch has no cell of its own")


def _check_digest(digest: Digest, events: int) -> None:
    count, total, least, most, buckets = digest.count, digest.total, digest.least, digest.most, digest.counts
    require(set(map(type, (count, total, least, most, digest.first))) == {int}, "a digest is not of whole numbers")
    require(1 <= count <= events and 0 <= least <= most < 1 << VALUE_BITS, "a digest is out of range")
    require(least * count <= total <= min(most * count, _MAX_TOTAL), "a digest has an impossible sum")
    spans = (digest.first, digest.first + len(buckets) - 1) == (bucket_of(least), bucket_of(most))
    require(spans and buckets[0] and buckets[-1], "a digest has the wrong buckets")
    require(within(buckets, range(count + 1)) and buckets.sum() == count, "a digest's buckets do not add up")
    check_kll(digest)

"""Checking a row from elsewhere. A checksum only shows that it is what its sender wrote.

What passes has every property that merging and querying rely on. No byte of it reaches DataSketches here.
"""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ...config.datasets import DATASETS
from ...config.times import MINUTE
from ..events import VALUE_BITS, Column, Ints
from ..periods import Level, Period
from ..rollups import MAX_MINUTE_CELLS, SAMPLE, is_plain
from ..sample.drawing import may_be_complete
from ..sample.encoding import is_sampled
from ..summary.arrays import WaryUnpacker
from ..summary.cells import Cells
from ..summary.decoding import decode
from ..summary.digest import Digest
from ..summary.digest import bucket_of as bucket_of
from ..summary.folding import Fold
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


class RowChecker:
    def __init__(self, precision: int) -> None:
        self._precision = precision
        self._table: tuple[object, ...] = ()
        self._cells = Cells({}, np.empty(0, np.int64))

    def passes(self, row: Row, *, summary: bool = False) -> bool:
        try:
            self.check(row, summary=summary)
        except Unsound:
            return False
        return True

    def check(self, row: Row, *, summary: bool = False) -> None:
        """Raises Unsound."""
        require(row.dataset in DATASETS, "it is of an unknown dataset")
        dataset = DATASETS[row.dataset]
        if summary:
            require(row.level >= Level.DAY and not dataset.signed, "no such summary is sent")
        else:
            require(row.level <= Level.DAY, "it is a summary")
            require(not row.is_correction or dataset.signed, "it is a correction")
        require(row.period == Period.around(row.level, row.start), "its period starts at an odd time")
        require(is_plain(row.rollup) or dataset.by_minute, "its dataset has no such table")
        if row.rollup == SAMPLE and is_sampled(row.payload):
            check = partial(check_sample, row.payload, row.period, row.events, self._precision)
            _unpacked(check, WaryUnpacker(MAX_UNPACKED))
            return
        # A quiet period has one table for all its rollups.
        if self._table != (table := (row.dataset, row.period, row.events, row.payload)):
            self._cells, self._table = _checked_cells(row, self._precision), table
        cells = self._cells
        names = {"source", *(row.rollup if is_plain(row.rollup) else [TIME])}
        require(len(names) > len(row.rollup) and names.issubset(cells.keys), "its keys are not its rollup's")
        if not is_plain(row.rollup):
            spans = Spans.from_keys(cells.keys[TIME].values)
            require((spans.ends - spans.starts == MINUTE).all(), "its cells are not by the minute")
        if row.rollup == SAMPLE:
            complete = may_be_complete(row.level, row.events) and not cells.has_sketches and not cells.folds
            require(complete, "it is neither a sample nor complete")


def _checked_cells(row: Row, precision: int) -> Cells:
    cells = _unpacked(partial(decode, limit=MAX_UNPACKED), row.payload)
    signed, counts = DATASETS[row.dataset].signed, cells.counts
    require(1 <= len(cells) <= MAX_MINUTE_CELLS, "it has no cells, or too many")
    counted = within(counts, range(-MAX_EVENTS if signed else 1, MAX_EVENTS + 1)) and counts.sum() == row.events
    require(counted, "its counts do not add up")
    check_names([*(cells.keys.keys() - {TIME}), *cells.measures])
    for name, column in cells.keys.items():
        if name == TIME:
            _check_times(column, row.period)
        else:
            check_values(column.values)
        require(
            column.codes.shape == counts.shape and within(column.codes, range(len(column.values))), "a cell has no key"
        )
    require(TIME not in cells.folds and all(map(_is_bounded, cells.folds.values())), "it has a wrong record of folding")
    if cells.visitors is not None:
        _check_visitors(cells.visitors, np.full(len(cells), MAX_EVENTS) if signed else counts, precision)
    for measure in cells.measures.values():
        _check_ragged(measure.exact, np.maximum(counts, 0), measure.digests, range(1 << VALUE_BITS), least_step=0)
        for cell in measure.digests:
            _check_digest(_unpacked(measure.digests.__getitem__, cell), counts.item(cell))
    return cells


def _unpacked(unpack: Callable[[Any], _Unpacked], what: object) -> _Unpacked:
    """Decoding trusts its input, so wrong bytes can make it raise anything. It unpacks a sketch only on access."""
    try:
        return unpack(what)
    except Unsound:
        raise
    except Exception as error:
        raise Unsound(f"its cells cannot be unpacked: {str(error)[:100]!a}") from None


def _check_times(column: Column, period: Period) -> None:
    check_values(column.values, (int,))
    starts, ends = _unpacked(Spans.from_keys, column.values)
    require(
        ((period.start <= starts) & (starts < ends) & (ends <= period.end)).all(), "its times are outside its period"
    )


def _is_bounded(fold: Fold) -> bool:
    return all(type(missed) is int and abs(missed) < 16 * MAX_EVENTS for missed in (fold.default, *fold.known.values()))


def _check_visitors(visitors: Visitors, most: Ints, precision: int) -> None:
    require(type(visitors.precision) is int and visitors.precision == precision, "it has another precision")
    _check_ragged(visitors.exact, most, visitors.sketches, COUPONS, least_step=1)
    for cell in visitors.sketches:
        check_hll(_unpacked(visitors.sketches.__getitem__, cell), precision, most.item(cell))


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

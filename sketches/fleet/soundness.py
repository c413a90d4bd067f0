"""Checking a row from elsewhere. A checksum only shows that it is what its sender wrote.

What passes has every property that merging and querying rely on. No byte of it reaches DataSketches here.
"""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...config.datasets import DATASETS, EVERYWHERE
from ..events import VALUE_BITS, Column, Ints
from ..periods import Level, Period
from ..store.pieces import Kind
from ..summary.cells import MAX_STORED_CELLS, Cells
from ..summary.decoding import decode
from ..summary.digest import Digest
from ..summary.digest import bucket_of as bucket_of
from ..summary.folding import Fold
from ..summary.hll import COUPONS
from ..summary.samples import Samples
from ..summary.visitors import Visitors
from .frames import MAX_EVENTS, Row
from .images import Unsound, check_hll, check_kll, require

MAX_UNPACKED = 256 << 20
_MAX_TOTAL = 1 << 56
"""Of a measure in one cell, so that sums over many rows stay within 64 bits."""
_MAX_NAMES = 100
_SIGNED = ("podcast", "funnel")
"""A late line can move a download to another hour, so in these datasets a row may take events back."""

Part = TypeVar("Part")


class RowChecker:
    def __init__(self, precision: int) -> None:
        self._precision = precision
        self._table: tuple[object, ...] = ()
        self._keys: Collection[str] = ()

    def check(self, row: Row) -> None:
        """Raises Unsound."""
        require(row.dataset in DATASETS, "it is of an unknown dataset")
        require(row.kind != Kind.SUMMARY and row.level <= Level.DAY, "it is a summary")
        require(row.kind != Kind.CORRECTION or row.dataset in _SIGNED, "it is a correction")
        require(row.period == Period.around(row.level, row.start), "its period starts at an odd time")
        # A quiet period has one table for all its rollups.
        if self._table != (table := (row.dataset, row.events, row.payload)):
            self._keys, self._table = _checked_cells(row, self._precision).keys.keys(), table
        names = {"source", *row.rollup}
        require(len(names) > len(row.rollup) and names.issubset(self._keys), "its keys are not its rollup's")


def _checked_cells(row: Row, precision: int) -> Cells:
    cells = _unpacked(partial(decode, limit=MAX_UNPACKED), row.payload)
    signed, counts = row.dataset in _SIGNED, cells.counts
    require(1 <= len(cells) <= 2 * MAX_STORED_CELLS, "it has no cells, or too many")
    counted = _within(counts, range(-MAX_EVENTS if signed else 1, MAX_EVENTS + 1)) and counts.sum() == row.events
    require(counted, "its counts do not add up")
    names = [*cells.keys, *cells.measures]
    require(len(names) <= _MAX_NAMES and all(map(_is_name, names)), "it has an impossible dimension or measure")
    for column in cells.keys.values():
        _check_column(column, len(cells))
    require(all(map(_is_bounded, cells.folds.values())), "it has a wrong record of folding")
    if cells.visitors is not None:
        _check_visitors(cells.visitors, np.full(len(cells), MAX_EVENTS) if signed else counts, precision)
    for measure in cells.measures.values():
        _check_samples(measure.exact, np.maximum(counts, 0), measure.digests, range(1 << VALUE_BITS), least_step=0)
        for cell in measure.digests:
            _check_digest(_unpacked(measure.digests.__getitem__, cell), counts.item(cell))
    return cells


def _unpacked(unpack: Callable[[Any], Part], what: object) -> Part:
    """Decoding trusts its input, so wrong bytes can make it raise anything. It unpacks a sketch only on access."""
    try:
        return unpack(what)
    except Exception as error:
        raise Unsound(f"its cells cannot be unpacked: {str(error)[:100]!a}") from None


def _is_name(name: object) -> bool:
    return type(name) is str and name.isidentifier() and (name == "source" or name not in EVERYWHERE)


def _check_column(column: Column, size: int) -> None:
    values = column.values
    require(type(values) is list and set(map(type, values)) <= {str, type(None)}, "a key is not text")
    require(len(set(values)) == len(values), "a key is listed twice")
    require(column.codes.shape == (size,) and _within(column.codes, range(len(values))), "a cell has no key")


def _is_bounded(fold: Fold) -> bool:
    return all(type(missed) is int and abs(missed) < 16 * MAX_EVENTS for missed in (fold.default, *fold.known.values()))


def _check_visitors(visitors: Visitors, most: Ints, precision: int) -> None:
    require(type(visitors.precision) is int and visitors.precision == precision, "it has another precision")
    _check_samples(visitors.exact, most, visitors.sketches, COUPONS, least_step=1)
    for cell in visitors.sketches:
        check_hll(_unpacked(visitors.sketches.__getitem__, cell), precision, most.item(cell))


def _check_samples(samples: Samples, most: Ints, sketched: Collection[int], valid: range, least_step: int) -> None:
    edges, values, sizes = samples.edges, samples.values, samples.sizes
    require(edges.shape == (len(most) + 1,) and edges[0] == 0 and edges[-1] == len(values), "values have no cell")
    require(sizes.min() >= 0 and (sizes <= most).all(), "a cell has more values than events")
    require(_within(values, valid), "a value is out of range")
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
    require(_within(buckets, range(count + 1)) and buckets.sum() == count, "a digest's buckets do not add up")
    check_kll(digest)


def _within(numbers: NDArray[Any], valid: range) -> bool:
    return not len(numbers) or (int(numbers.min()) in valid and int(numbers.max()) in valid)

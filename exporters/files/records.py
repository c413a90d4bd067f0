"""One grouping of one dataset as flat records, with its sketches in DataSketches' standard bytes.

A file holds a single grouping, in which every event is in exactly one record, so any sum over it is right.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from ...config.datasets import DATASETS
from ...sketches.events import scale
from ...sketches.query.aggregation import Aggregation
from ...sketches.query.request import Filter, Query
from ...sketches.query.selection import select, whole_hours
from ...sketches.store.plan import in_chunks
from ...sketches.store.store import Store
from ...sketches.summary.cells import Cells
from ..spans import Filled, filled_spans, in_runs, without_host

Record = dict[str, Any]
Columns = dict[str, type]
"""Names, each with datetime, str, int or bytes."""

_UNITS = {1_000_000: "microseconds", 1000: "thousandths", 1: "bytes"}
_SCALARS = ("count", "sum", "min", "max")


def _stem(measure: str) -> str:
    """A sketch holds stored units, which differ from those that `query` reports, so its name says which."""
    return f"{measure}_{_UNITS[scale(measure)]}"


class Records:
    """Use it inside one `store.reading()`. Memory follows a few periods' records, not the range."""

    def __init__(self, store: Store, query: Query, grain: str) -> None:
        self._store, self._query, self._grain = store, query, grain
        self._dataset = DATASETS[query.dataset]
        self.count = 0
        selection = select(store, without_host(query))
        self.notes = selection.notes
        # A file's columns are fixed before its first record, and only the cells know the users' own measures.
        stored = {name for chunk in in_chunks(selection.pieces) for name in store.packed(chunk).measures}
        self.columns = self._columns(list(dict.fromkeys((*self._dataset.measures, *sorted(stored)))))

    def _columns(self, measures: list[str]) -> Columns:
        columns: Columns = {"period_start": datetime, "period_end": datetime, **dict.fromkeys(self._query.by, str)}
        columns |= {self._dataset.count: int, f"{self._dataset.count}_high": int}
        if self._dataset.distinct:
            columns[f"{self._dataset.distinct}_hll"] = bytes
        for stem in map(_stem, measures):
            columns |= {**{f"{stem}_{name}": int for name in _SCALARS}, f"{stem}_kll": bytes}
        return columns

    def __iter__(self) -> Iterator[Record]:
        query = self._query
        if self._grain == "hour":
            # Where the retention has left only whole days, they are written as days, not left out.
            hourless = replace(query, where=(*query.where, Filter("hour", frozenset([None]))))
            yield from self._by(hourless, "day")
        yield from self._by(query, self._grain)

    def _by(self, query: Query, grain: str) -> Iterator[Record]:
        spans = filled_spans(self._store, query, grain)
        ends = {each.span.label: self._ends(each) for each in spans}
        blank = dict.fromkeys(self.columns)
        for run in in_runs(query, grain, spans):
            groups = Aggregation(self._store, run)
            for finished, cells in groups.sketches():
                for key, sketches in zip(finished, self._sketches(cells, list(finished.values())), strict=True):
                    count, name = groups.counts[key], self._dataset.count
                    self.count += 1
                    yield {
                        **blank,
                        **ends[str(key[0])],
                        **dict(zip(query.by, key[1:], strict=True)),
                        name: count,
                        f"{name}_high": count + groups.missed(key),
                        **sketches,
                    }

    def _ends(self, filled: Filled) -> Record:
        """A period that the range cuts shows how much of it the record holds."""
        since, until = whole_hours(self._query)
        ends = {"period_start": max(filled.span.start, since), "period_end": min(filled.span.end, until)}
        return {name: datetime.fromtimestamp(time, self._query.zone) for name, time in ends.items()}

    def _sketches(self, cells: Cells, wanted: list[int]) -> Iterator[Record]:
        visitors = cells.visitors.estimates() if cells.visitors else None
        described = {name: measure.describe() for name, measure in cells.measures.items()}
        for cell in wanted:
            record: Record = {}
            if cells.visitors and visitors and visitors[cell].value:
                record[f"{self._dataset.distinct}_hll"] = cells.visitors.hll(cell)
            for name, descriptions in described.items():
                if found := descriptions[cell]:
                    scalars = zip(_SCALARS, (found.size, found.total, found.least, found.most), strict=True)
                    record |= {f"{_stem(name)}_{scalar}": value for scalar, value in scalars}
                    record[f"{_stem(name)}_kll"] = cells.measures[name].kll(cell)
            yield record

"""Events in columns: what the tailer hands to the sketches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, count, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Value = str | None
Ints = NDArray[np.int64]

MISSING = -1
"""In a measure or the visitors: this event has none."""
VALUE_BITS = 44
"""Measures are whole numbers from 0 to below 2**44: 17 TB, or 203 days in microseconds."""
VISITOR_BITS = 40
"""Visitor hashes are this wide, so collisions stay under 0.1% up to two billion visitors."""


@dataclass(frozen=True, slots=True)
class Column:
    """One dimension: row `i` has `values[codes[i]]`.

    The values are distinct. They may include some that no row uses, and may be a list that its maker only appends to.
    """

    codes: NDArray[np.integer[Any]]
    values: Sequence[Value]

    @classmethod
    def constant(cls, value: Value, rows: int) -> Self:
        return cls(np.zeros(rows, np.uint8), [value])

    @classmethod
    def of(cls, values: Sequence[Value]) -> Self:
        """The column whose rows are these values."""
        index = defaultdict[Value, int](count().__next__)
        return cls(np.fromiter(map(index.__getitem__, values), np.int32, len(values)), list(index))

    @classmethod
    def stacked(
        cls, codes: NDArray[np.integer[Any]], values: Sequence[Sequence[Value]], lengths: Sequence[int]
    ) -> Self:
        """The column made of runs of `codes`, each with its own values."""
        if all(each is values[0] or each == values[0] for each in values):
            return cls(codes, values[0])
        lists = {id(each): each for each in values}
        firsts = dict(zip(lists, accumulate(map(len, lists.values()), initial=0), strict=False))
        joined = cls.of(list(chain.from_iterable(lists.values())))
        return cls(joined.codes[np.repeat([firsts[id(each)] for each in values], lengths) + codes], joined.values)

    @classmethod
    def concatenate(cls, columns: Sequence["Column"]) -> Self:
        if len(columns) == 1:
            return cls(columns[0].codes, columns[0].values)
        codes = [column.codes for column in columns]
        return cls.stacked(np.concatenate(codes), [column.values for column in columns], list(map(len, codes)))

    def take(self, rows: NDArray[Any] | slice) -> "Column":
        return Column(_take(self.codes, rows), self.values)

    def renamed(self, values: Sequence[Value]) -> "Column":
        """The column with each value replaced by its counterpart in `values`, which need not be distinct."""
        distinct = Column.of(values)
        return Column(distinct.codes[self.codes], distinct.values)

    def tolist(self) -> list[Value]:
        return [self.values[code] for code in self.codes.tolist()]


@dataclass(frozen=True, slots=True)
class Events:
    """Events of one dataset, in any order. The arrays belong to it: nobody writes to them afterwards."""

    dataset: str
    times: Ints
    """Seconds since the epoch, UTC."""
    dimensions: dict[str, Column]
    """Always has `source`, and never a derived dimension. One that is absent is null.

    `host` is here only if the log names its senders. Where it is null, the host is the one that reads the log.
    """
    measures: dict[str, Ints] = field(default_factory=dict)
    """`duration`, `size` and the user's own, in stored units (see `Quantity`); only those that are logged."""
    visitors: Ints | None = None
    """Hashes of what is counted distinctly: visitors, listeners, or an application's chosen field."""

    def __len__(self) -> int:
        return len(self.times)

    def dimension(self, name: str) -> Column:
        return self.dimensions.get(name) or Column.constant(None, len(self))

    def take(self, rows: NDArray[Any] | slice) -> "Events":
        return Events(
            self.dataset,
            _take(self.times, rows),
            {name: column.take(rows) for name, column in self.dimensions.items()},
            {name: _take(values, rows) for name, values in self.measures.items()},
            None if self.visitors is None else _take(self.visitors, rows),
        )

    def by_host(self) -> Iterator[tuple[Value, "Events"]]:
        """Each host's events, without the `host` dimension."""
        dimensions = dict(self.dimensions)
        hosts = dimensions.pop("host", None) or Column.constant(None, len(self))
        events = replace(self, dimensions=dimensions)
        if len(hosts.values) == 1:
            yield hosts.values[0], events
        else:
            yield from ((hosts.values[code], events.take(rows)) for code, rows in rows_by_key(hosts.codes))

    @staticmethod
    def concatenate(parts: Sequence["Events"]) -> "Events":
        if len(parts) == 1:
            return parts[0]

        def numbers(columns: list[Ints | None]) -> Ints:
            pairs = zip(parts, columns, strict=True)
            return np.concatenate([np.full(len(part), MISSING) if got is None else got for part, got in pairs])

        dimensions = {name: None for part in parts for name in part.dimensions}
        measures = {name: None for part in parts for name in part.measures}
        return Events(
            parts[0].dataset,
            np.concatenate([part.times for part in parts]),
            {name: Column.concatenate([part.dimension(name) for part in parts]) for name in dimensions},
            {name: numbers([part.measures.get(name) for part in parts]) for name in measures},
            numbers([part.visitors for part in parts]) if any(part.visitors is not None for part in parts) else None,
        )


def _take(array: NDArray[Any], rows: NDArray[Any] | slice) -> NDArray[Any]:
    """For row numbers, `take` is twice as fast as indexing."""
    return array[rows] if isinstance(rows, slice) or rows.dtype == np.bool_ else array.take(rows)


def rows_by_key(keys: NDArray[np.integer[Any]]) -> Iterator[tuple[int, Ints]]:
    """Each key with the rows that have it, in the order of the keys."""
    order = keys.argsort(kind="stable")
    cuts = (np.diff(keys[order]).nonzero()[0] + 1).tolist()
    return ((keys.item(order[start]), order[start:end]) for start, end in pairwise([0, *cuts, len(keys)]))

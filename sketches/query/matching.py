"""Filtering and grouping, whether of stored cells, sampled events or events read from a log."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from time import monotonic

import numpy as np
from numpy.typing import NDArray

from ...config.errors import UsageError
from ...config.times import HOUR
from ..addresses.values import among
from ..events import Column, Events, Ints, Value
from ..summary.grouping import DROP, compact, group
from .calendar import WITHIN_A_DAY
from .dimensions import column_of, is_time
from .filters import Filter
from .request import Query
from .timeline import Timeline

Key = tuple[Value, ...]
"""A group's value in each dimension of `by`."""
Mask = NDArray[np.bool_]


def check_deadline(query: Query) -> None:
    if query.deadline is not None and monotonic() > query.deadline:
        raise UsageError("this query takes too long; shorten the range, or use the command line, which has no limit")


class Rows:
    """A table as a question sees it: a row for each cell or event, and several for a cell that its time cuts."""

    def __init__(
        self,
        timeline: Timeline,
        stored: Callable[[str], Column],
        starts: Ints,
        ends: Ints | None = None,
        whole: bool = False,
    ) -> None:
        """`stored` gives the table's column of `host` or any stored dimension. Events need no `ends`.

        With `whole`, the caller knows that the question cuts no cell.
        """
        self.query, self._timeline, self._stored = timeline.query, timeline, stored
        check_deadline(self.query)
        self.cells, self._times, self.shares = timeline.divide(starts, None if whole else ends)
        self._starts, self._ends = starts, ends
        self._columns: dict[str, Column] = {}

    @classmethod
    def of_events(cls, query: Query, events: Events) -> "Rows":
        return cls(Timeline(query), events.dimension, events.times)

    def column(self, name: str) -> Column:
        if name not in self._columns:
            if is_time(name):
                self._columns[name] = self._time_column(name)
            else:
                self._columns[name] = column_of(self.query, name, self._stored).take(self.cells)
        return self._columns[name]

    def _column_at(self, name: str, rows: Ints) -> Column:
        """Naming a period is slow, and a quiet day's table has 1,440 minutes for a question about one hour."""
        named = name in self._columns or not is_time(name)
        return self.column(name).take(rows) if named else self._time_column(name, rows)

    def _time_column(self, name: str, rows: Ints | slice = slice(None)) -> Column:
        column = self._timeline.column(name, self._times[rows])
        if self._ends is None or not (self.query.whole_periods and name in WITHIN_A_DAY):
            return column
        hourless = (self._ends - self._starts)[self.cells][rows] > HOUR
        return Column(np.where(hourless, len(column.values), column.codes), [*column.values, None])

    @cached_property
    def in_range(self) -> Mask:
        return (self._times >= self._timeline.since) & (self._times < self._timeline.until)

    @cached_property
    def verdicts(self) -> dict[Filter, Mask]:
        """Which rows pass each filter."""
        return {each: verdict(self.query, each, self.column(each.dimension)) for each in self.query.where}

    @cached_property
    def chosen(self) -> Mask:
        chosen = self.in_range
        for passing in self.verdicts.values():
            chosen = chosen & passing
        return chosen

    def group_columns(self, chosen: Mask, by: Iterable[str]) -> tuple[Ints, int, dict[str, Column]]:
        """Each row's group or DROP, the number of groups, and the columns with one row for each group."""
        if chosen.all():
            return group({name: self.column(name) for name in by}, len(chosen))
        rows = chosen.nonzero()[0]
        found, size, keys = group({name: self._column_at(name, rows) for name in by}, len(rows))
        groups = np.full(len(chosen), DROP)
        groups[rows] = found
        return groups, size, keys

    def group(self, chosen: Mask, by: Iterable[str]) -> tuple[Ints, list[Key]]:
        groups, size, keys = self.group_columns(chosen, by)
        return groups, list(zip(*(column.tolist() for column in keys.values()), strict=True)) or [()] * size

    @cached_property
    def groups(self) -> tuple[Ints, list[Key]]:
        """Each row's place among the query's groups, or DROP; and those groups."""
        return self.group(self.chosen, self.query.by)


def verdict(query: Query, each: Filter, column: Column) -> Mask:
    """Which rows of its dimension's column pass a filter."""

    def passes(value: Value) -> bool:
        check_deadline(query)
        return each.passes(value)

    if each.pattern is None:
        return among(column.values, each.values).take(column.codes) ^ each.negated
    return where_values(compact(column), passes)


def where_values(column: Column, test: Callable[[Value], bool]) -> Mask:
    return np.fromiter(map(test, column.values), np.bool_, len(column.values)).take(column.codes)


def in_rounds(sources: Ints, targets: Ints, size: int) -> Iterator[Ints]:
    """Regrouping gives each of `size` cells one target. Yield as many mappings as it takes to give each all of its."""
    wanted = targets != DROP
    sources, targets = sources[wanted], targets[wanted]
    while True:
        _, firsts = np.unique(sources, return_index=True)
        groups = np.full(size, DROP)
        groups[sources[firsts]] = targets[firsts]
        yield groups
        sources, targets = np.delete(sources, firsts), np.delete(targets, firsts)
        if not len(sources):
            return


def matching(query: Query, events: Events) -> Mask:
    """Which events lie in the query's range and pass its filters."""
    return Rows.of_events(query, events).chosen

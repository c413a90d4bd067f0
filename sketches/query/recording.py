"""What is kept of the events that a query matches, so that the logs are read once whatever the answer needs.

Counts, sums and extremes are running totals for each group. Only quantiles and visitors need each event's value, and
those wait in temporary files once they are many. So memory follows the groups.
"""

import os
import pickle
from collections.abc import Iterator
from pathlib import Path
from tempfile import mkstemp
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...config.datasets import quantity
from ...config.errors import UsageError
from ..compiler import native
from ..events import MISSING, VALUE_BITS, Events, Ints
from .columns import Figure, wanted_figures
from .hints import Hints
from .keys import Keys
from .matching import Rows
from .request import Query

MAX_GROUPS = 2_000_000
TIME, VISITORS = "(time)", "visitors"
_IN_MEMORY = 1 << 18
"""A column's values that wait before they go to a file."""
_NO_LIMIT = 1 << VALUE_BITS
_KINDS = {"sum": "sum", "mean": "sum", "min": "min", "first": "min", "max": "max", "last": "max"}

kernels = native.load(f"{__package__}.kernels.totals")
Numbers = NDArray[np.integer[Any]]


class Kept(NamedTuple):
    """Some events, of which number `i` has the place `places[groups[i]]`."""

    places: Ints
    groups: Numbers
    values: Numbers


class Total(NamedTuple):
    """A running total of a column. By default it counts the events that have a value there."""

    column: str
    kind: str = "count"
    limit: int = _NO_LIMIT
    """Only the values up to this are counted."""

    def start(self, size: int) -> Ints:
        return np.full(size, _NO_LIMIT) if self.kind == "min" else np.zeros(size, np.int64)

    def add(self, totals: Ints, groups: Ints, values: Ints) -> None:
        if self.kind == "count":
            kernels.count_up_to(totals, groups, values, self.limit)
        else:
            self.merge(totals, groups, values)

    def merge(self, totals: Ints, groups: Ints, others: Ints) -> None:
        {"min": kernels.keep_least, "max": kernels.keep_most}.get(self.kind, kernels.add)(totals, groups, others)


EVENTS = Total(TIME)


def column_for(figure: Figure) -> str:
    return figure.sketch or TIME


def total_for(figure: Figure) -> Total:
    """The one that gives a figure; for any other, how many events have its column."""
    total = Total(column_for(figure), _KINDS.get(figure.statistic, "count"))
    if figure.statistic == "under":
        return total._replace(limit=min(int(round(figure.parameter * quantity(total.column).scale, 4)), _NO_LIMIT))
    return total


class Recording:
    def __init__(self, query: Query, folder: Path) -> None:
        self.query, self.folder, self.hints, self.keys = query, folder, Hints(query), Keys()
        self.measures: set[str] = set()
        self._totals: dict[Total, Ints] = {}
        self._values: dict[str, _Values] = {}
        self._needs: dict[str, tuple[set[Total], bool]] = {}
        """For each column, its totals and whether each value is kept."""

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_totals": {total: self.total(total) for total in self._totals}}

    def add(self, events: Events) -> None:
        rows = Rows.of_events(self.query, events)
        chosen = slice(None) if rows.chosen.all() else rows.chosen.nonzero()[0]
        groups = self.keys.number_rows(rows, chosen)
        self._check_size()
        self.hints.see(rows, matched=bool(len(self.keys)))
        if not len(groups):
            return
        if not self._needs or not self.measures.issuperset(events.measures):
            self.measures.update(events.measures)
            self._needs = _needs(wanted_figures(self.query, sorted(self.measures)))
        columns = {TIME: events.times, VISITORS: events.visitors, **events.measures}
        for name, (totals, is_kept) in self._needs.items():
            if (values := columns.get(name)) is not None:
                self._add_column(name, groups, np.ascontiguousarray(values[chosen]), totals, is_kept)

    def _add_column(self, name: str, groups: Ints, values: Ints, totals: set[Total], is_kept: bool) -> None:
        if values.min() == MISSING:
            groups, values = groups[values != MISSING], values[values != MISSING]
        for total in totals:
            total.add(self._with_room(total), groups, values)
        if is_kept and len(values):
            self._values.setdefault(name, _Values(self.folder)).add(groups, values)

    def sort(self) -> None:
        """Put the groups in order, as merging and answering need them."""
        self._renumber(self.keys.sort())

    def _renumber(self, numbers: Ints | None) -> None:
        if numbers is not None:
            totals, values, self._totals, self._values = self._totals, self._values, {}, {}
            self._take_in(totals, values, numbers)

    def merge(self, other: "Recording") -> None:
        self.sort()
        other.sort()
        own, numbers = self.keys.merge(other.keys)
        self._renumber(own)
        self._check_size()
        self.measures |= other.measures
        self._needs = {}
        self.hints.merge(other.hints)
        self._take_in(other._totals, other._values, numbers)

    def _take_in(self, totals: dict[Total, Ints], values: dict[str, "_Values"], numbers: Ints) -> None:
        """`numbers` has the number here of each of their groups. A total that lacks the last groups has none there."""
        for total, amounts in totals.items():
            total.merge(self._with_room(total), numbers[: len(amounts)], amounts)
        for name, kept in values.items():
            self._values.setdefault(name, _Values(self.folder)).merge(kept, numbers)

    def _check_size(self) -> None:
        if len(self.keys) > MAX_GROUPS:
            raise UsageError(f"--by: this makes over {MAX_GROUPS:,} rows; shorten the range, or filter with --where")

    def _with_room(self, total: Total) -> Ints:
        known = self._totals.get(total, total.start(0))
        if len(known) < len(self.keys):
            self._totals[total] = larger = total.start(1 << len(self.keys).bit_length())
            larger[: len(known)] = known
            return larger
        return known

    def total(self, total: Total) -> Ints:
        """By the groups' numbers."""
        return self._with_room(total)[: len(self.keys)]

    def read(self, column: str, places: Ints) -> Iterator[Kept]:
        """`places` has one for each group."""
        return self._values[column].read(places) if column in self._values else iter(())


def _needs(figures: list[Figure]) -> dict[str, tuple[set[Total], bool]]:
    needs = {}
    for column in dict.fromkeys(map(column_for, figures)):
        own = [figure for figure in figures if column_for(figure) == column]
        totals = set() if column == VISITORS else {Total(column), *map(total_for, own)}
        needs[column] = totals, column == VISITORS or any(figure.statistic == "quantile" for figure in own)
    return needs


class _Values:
    """Each event's group and its value in one column."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._waiting: list[tuple[Ints, Ints]] = []
        self._count = 0
        self._path: Path | None = None
        self._others: list[tuple[_Values, Ints]] = []
        """Those of other recordings, each with the numbers that its groups have here."""

    def __getstate__(self) -> dict[str, object]:
        if self._path:
            self._write()
        return vars(self)

    def add(self, groups: Ints, values: Ints) -> None:
        self._waiting.append((groups, values))
        self._count += len(groups)
        if len(self._waiting) >= 1000 or self._count >= _IN_MEMORY:
            self._write()

    def merge(self, other: "_Values", numbers: Ints) -> None:
        self._others.append((other, numbers))

    def _write(self) -> None:
        if not self._path:
            descriptor, name = mkstemp(dir=self._folder)
            os.close(descriptor)
            self._path = Path(name)
        with self._path.open("ab") as file:
            for arrays in zip(*self._waiting, strict=True):
                most = max(int(each.max()) for each in arrays)
                narrow = np.min_scalar_type(most) if most < 1 << 32 else np.int64
                pickle.dump(np.concatenate(arrays, dtype=narrow, casting="unsafe"), file, pickle.HIGHEST_PROTOCOL)
        self._waiting, self._count = [], 0

    def read(self, places: Ints) -> Iterator[Kept]:
        if self._path:
            with self._path.open("rb") as file:
                while file.peek(1):
                    yield Kept(places, pickle.load(file), pickle.load(file))
        yield from (Kept(places, *each) for each in self._waiting)
        for other, numbers in self._others:
            yield from other.read(places[numbers])

"""A group's row: its key and its figures."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice, repeat
from operator import itemgetter
from typing import Any, Protocol

from ...config.datasets import quantity
from ...config.errors import UsageError
from .columns import Bounded, Figure, figures_of, wanted_figures
from .matching import Key
from .request import Query

Field = str | int | float | None
Readings = tuple[Sequence[Key], Mapping[Figure, Sequence[Bounded | None]]]
"""Some groups, and each figure for each of them: in stored units, and None where nothing was recorded."""


class Row(dict[str, Field]):
    """A flat result. `estimated` names the columns that are estimates.

    A figure that is exact but for rare values folded into `(other)` is not one; its `_high` says what they can add.
    """

    estimated: frozenset[str] = frozenset()


class Groups(Protocol):
    """A query's groups, from the store or from logs. Counts come first, since they choose the rows worth more work."""

    query: Query
    measures: set[str]
    """Those that `readings` has met."""

    @property
    def counts(self) -> Mapping[Key, int]: ...

    @property
    def notes(self) -> list[str]:
        """What the asker should know. Raises `UsageError` for a filter that evidently means something else."""

    def missed(self, key: Key) -> int:
        """The most events of a group that can be missing from its count, even if it has none."""

    def readings(self, wanted: Collection[Key]) -> Iterator[Readings]: ...


def rows_of(groups: Groups, wanted: Collection[Key] | None = None) -> dict[Key, Row]:
    """The rows of all groups, or of those wanted. All have the same columns, null where nothing was recorded."""
    wanted = groups.counts.keys() if wanted is None else wanted
    check_rows(groups.query, len(wanted))
    return as_rows(groups.query, list(groups.readings(wanted)), groups.measures)


def check_rows(query: Query, count: int) -> None:
    if query.max_rows is not None and count > query.max_rows:
        raise UsageError(
            f"--by: this makes {count:,} rows, and the most here is {query.max_rows:,};"
            " use --top, a shorter range, or the command line"
        )


def as_rows(query: Query, readings: Sequence[Readings], measures: Collection[str]) -> dict[Key, Row]:
    """If the query names its columns, rows have only those, with their bounds, and the count."""
    stems = {figure.stem for figure in wanted_figures(query, measures)}
    names = [name for name, figure in figures_of(query, sorted(measures)).items() if figure.stem in stems]
    found: dict[Key, Row] = {}
    for keys, figures in readings:
        columns: dict[str, Sequence[Any]] = {}
        estimated: dict[int, list[str]] = defaultdict(list)
        folded: set[int] = set()
        for figure in sorted(figures, key=lambda figure: figure.statistic != "count") if keys else ():
            values, lows, highs = _reported(query, figure, figures[figure])
            name, counts, is_whole = figure.name, figure.statistic == "count", figure.is_whole
            columns |= {name: values, figure.as_role("low").name: lows, figure.as_role("high").name: highs}
            for index in () if lows == values == highs else range(len(keys)):
                value, low, high = values[index], lows[index], highs[index]
                if counts and 0 < low == value != high:
                    folded.add(index)
                if low != value or (high != value and not (index in folded and is_whole)):
                    estimated[index].append(name)
        heads = (*query.by, *names)
        fields = zip(*zip(*keys, strict=True), *(columns.get(name) or repeat(None) for name in names), strict=False)
        rows = [Row(zip(heads, each, strict=True)) for each in islice(fields, len(keys))]
        for index, marked in estimated.items():
            rows[index].estimated = frozenset(marked)
        found.update(zip(keys, rows, strict=True))
    return found


def _reported(query: Query, figure: Figure, column: Sequence[Bounded | None]) -> Iterator[Sequence[Any]]:
    """The values, the low bounds and the high ones, in the unit that users see."""
    scale = quantity(figure.measure).scale if figure.measure and figure.unit != "share" else 1
    triples = [each or (None, None, None) for each in column]
    for numbers in (list(map(itemgetter(part), triples)) for part in range(3)):
        if figure.unit == "time":
            yield [None if time is None else datetime.fromtimestamp(time, query.zone).isoformat() for time in numbers]
        else:
            yield numbers if scale == 1 else [None if number is None else number / scale for number in numbers]

"""Answering a query: choosing and ordering rows, totals, pivots and the comparison with the period before."""

from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from heapq import nlargest
from itertools import chain
from operator import itemgetter
from typing import Any

from ...config.datasets import CALENDAR, DATASETS
from ...config.errors import UsageError, suggest
from ..store.store import ReadTransaction, Store
from ..summary.folding import OTHER
from . import calendar
from .aggregation import Aggregation
from .columns import Figure, figures_of, needs_sketches, wanted_figures
from .figures import Field, Groups, Row, rows_of
from .matching import Key
from .request import Query
from .spans import extent

MAX_PIVOT_COLUMNS = 1000
_LEVELS = ("TRACE", "DEBUG", "INFO", "NOTICE", "WARN", "ERROR", "FATAL")

Grouping = Callable[[Query], Groups]


@dataclass(frozen=True)
class Answer:
    """Every total is merged from the sketches: visitors do not add, and quantiles do not average."""

    query: Query
    rows: Sequence[Row]
    """With a pivot, one for each pair of a row and a column, with the pivot's dimension after those of `by`."""
    notes: list[str]
    """What the asker should know about the edges of the answer."""
    groups: int = 0
    """How many rows there were before `top`."""
    total: Row | None = None
    row_totals: Sequence[Row] = field(default_factory=list)
    column_totals: Sequence[Row] = field(default_factory=list)
    measures: Collection[str] = ()
    distinct_name: str | None = None
    """What a table calls the distinct count, if not by its column's name."""

    @property
    def dimensions(self) -> tuple[str, ...]:
        return (*self.query.by, self.query.pivot) if self.query.pivot else self.query.by

    @property
    def columns(self) -> list[str]:
        return list(self.rows[0]) if self.rows else [*self.dimensions, *figures_of(self.query)]

    @property
    def is_estimated(self) -> bool:
        """Whether any count is."""
        return any(DATASETS[self.query.dataset].count in row.estimated for row in (*self.rows, *self.row_totals))

    @property
    def figures(self) -> dict[str, Figure]:
        """What each column after the dimensions is. A report's own columns are plain counts."""
        known = figures_of(self.query, self.measures)
        return {name: known.get(name) or Figure(name) for name in self.columns[len(self.dimensions) :]}


def answer(store: Store | ReadTransaction, query: Query, *, totals: bool = False) -> Answer:
    """Answer from one moment of the store. With `totals`, also the grand total and a pivot's column totals."""
    with store.read() if isinstance(store, Store) else nullcontext(store) as tx:
        # Small cells are exact where a summary of them is a sketch, so "all" must use the pieces that its hours would.
        everything = query.since is query.until is None and not query.edges and needs_sketches(query)
        asked = replace(query, edges=extent(tx, query.dataset) or ()) if everything else query
        return replace(answer_from(partial(Aggregation, tx), asked, totals=totals), query=query)


def answer_from(source: Grouping, query: Query, *, totals: bool = False) -> Answer:
    pairs = source(replace(query, by=(*query.by, query.pivot))) if query.pivot else None
    groups = source(query)
    notes = (pairs or groups).notes
    keys = _new(source, groups, notes) if query.new else groups.counts.keys()
    rows = _ordered(groups, keys)
    found = Answer(query, list(rows.values()), notes, len(keys), measures=groups.measures)
    if query.compare:
        _compare(source, groups, rows)
        start, end = (calendar.show(time or 0, query.zone) for time in (query.previous().since, query.since))
        notes.append(f"Compared with {start} until {end}.")
    if pairs:
        found = _pivoted(source, found, pairs, rows, totals=totals)
    if totals and rows and found.dimensions and not query.new:
        whole = source(replace(query, by=()))
        total = rows_of(whole)
        if query.compare:
            _compare(source, whole, total)
        found = replace(found, total=total.get(()))
    return found


def _pivoted(source: Grouping, found: Answer, pairs: Groups, rows: dict[Key, Row], *, totals: bool) -> Answer:
    query = found.query
    heads = source(replace(pairs.query, by=pairs.query.by[-1:]))
    if len(heads.counts) > MAX_PIVOT_COLUMNS:
        raise UsageError(
            f"--pivot: {query.pivot} has {len(heads.counts):,} values here, and a pivot at most {MAX_PIVOT_COLUMNS:,}"
            " columns; group by it instead, or filter it"
        )
    columns = _sorted(heads, heads.counts)
    if query.pivot in ("status", "status_class"):
        _sort(columns, lambda key: key[0], descending=False)
    elif query.pivot == "level":
        _sort(columns, lambda key: _LEVELS.index(key[0]) if key[0] in _LEVELS else None, descending=False)
    row_places, column_places = ({key: place for place, key in enumerate(keys)} for keys in (rows, columns))
    cells = rows_of(pairs, [key for key in pairs.counts if key[:-1] in rows and key[-1:] in column_places])
    column_totals = rows_of(heads) if totals else {}
    if query.compare:
        _compare(source, pairs, cells)
        _compare(source, heads, column_totals)
    order = sorted(cells, key=lambda key: (row_places[key[:-1]], column_places[key[-1:]]))
    ordered_totals = [column_totals[key] for key in columns if totals]
    return replace(found, rows=[cells[key] for key in order], row_totals=found.rows, column_totals=ordered_totals)


def _ordered(groups: Groups, keys: Collection[Key]) -> dict[Key, Row]:
    """The top rows in order. Unless the order depends on sketches, only those rows' sketches are merged."""
    query = groups.query
    count = DATASETS[query.dataset].count
    column, _, direction = (query.sort or "").partition(":")
    if direction not in ("", "asc", "desc"):
        raise UsageError(f"--sort: unknown direction {direction!r}; {suggest(direction, ['asc', 'desc'])}")
    by_count = column == count or (query.top and not column)
    if by_count and direction != "asc" and query.top and len(keys) > query.top:
        least = nlargest(query.top, map(groups.counts.__getitem__, keys))[-1]
        keys = [key for key in keys if groups.counts[key] >= least]
    ordered = _sorted(groups, keys)
    rows = None
    if column in query.by:
        place = query.by.index(column)
        _sort(ordered, lambda key: _rank(column, key[place]), descending=direction == "desc")
    elif by_count:
        _sort(ordered, groups.counts.__getitem__, descending=direction != "asc")
    elif column:
        rows = everything = rows_of(groups, ordered)
        known = [*query.by, *figures_of(query, groups.measures)]
        if column not in known:
            raise UsageError(f"--sort: there is no column {column!r}; {suggest(column, known)}")
        if (figure := figures_of(query, groups.measures)[column]).role in ("previous", "change"):
            raise UsageError(f"--sort: rows are ordered before they are compared; sort by {figure.stem}")
        _sort(ordered, lambda key: everything[key][column], descending=direction != "asc")
    ordered = ordered[: query.top]
    rows = rows or rows_of(groups, ordered)
    return {key: rows[key] for key in ordered}


def _sorted(groups: Groups, keys: Collection[Key]) -> list[Key]:
    """The natural order: by time, then the heaviest first, then by name."""
    ordered = list(keys)
    if None in chain.from_iterable(ordered):
        ordered.sort(key=lambda key: [(value is None, value) for value in key])
    else:
        ordered.sort(key=itemgetter(0) if len(groups.query.by) == 1 else None)
    ordered.sort(key=groups.counts.__getitem__, reverse=True)
    if times := [(place, name) for place, name in enumerate(groups.query.by) if name in CALENDAR]:
        ordered.sort(key=lambda key: [_rank(name, key[place]) for place, name in times])
    return ordered


def _rank(dimension: str, value: str | None) -> Field:
    return calendar.in_order(dimension, value) if dimension in CALENDAR and value is not None else value


def _sort(keys: list[Key], value: Callable[[Key], Any], *, descending: bool) -> None:
    """A stable sort with the nulls last."""
    keys.sort(key=lambda key: ((value(key) is None) != descending, value(key)), reverse=descending)


def _new(source: Grouping, groups: Groups, notes: list[str]) -> list[Key]:
    """The groups that are known not to have occurred before the range."""
    _refuse_dates(groups.query, "new")
    past = source(groups.query.past())
    keys = [key for key in groups.counts if key not in past.counts and OTHER not in key]
    if unsure := set(filter(past.missed, keys)):
        closer = source(past.query.narrowed(unsure))  # Days and samples keep values that a summary has folded.
        old, unsure = unsure & closer.counts.keys(), set(filter(closer.missed, unsure - closer.counts.keys()))
        keys = [key for key in keys if key not in old and key not in unsure]
    if unsure:
        notes.append(f"Left out {len(unsure):,} that may have occurred before, folded into {OTHER} or not sampled.")
    return keys


def _compare(source: Grouping, groups: Groups, rows: dict[Key, Row]) -> None:
    """Add each figure's value in the period before, as `_previous`, and its relative `_change`."""
    _refuse_dates(groups.query, "compare")
    earlier = source(groups.query.previous())
    before = rows_of(earlier, rows.keys() & earlier.counts.keys())
    wanted = wanted_figures(groups.query, groups.measures)
    figures = [figure.as_role("previous") for figure in wanted if figure.unit != "time"]
    nothing = Row({figure.stem: 0 for figure in figures if figure.is_whole})
    for key, row in rows.items():
        then = before.get(key, nothing)
        for figure in figures:
            now, was = row.get(figure.stem), then.get(figure.stem)
            change = figure.as_role("change").name
            row[figure.name], row[change] = was, float(now) / float(was) - 1 if now is not None and was else None
            if figure.stem in then.estimated:
                row.estimated |= {figure.name}


def _refuse_dates(query: Query, option: str) -> None:
    for name in query.dimensions:
        if name in CALENDAR and name not in calendar.CYCLES:
            raise UsageError(f"--{option}: no {name} is in two periods; leave {name} out, and use --since and --until")

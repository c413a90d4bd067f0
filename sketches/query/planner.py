"""The planner: which stored pieces answer a query.

Every reader of history comes through here, so ranges, time zones and retention mean the same to all of them. For each
host and period it takes the first of these that has every event:

1. a rollup with the query's dimensions, unless the query's time cuts its cells;
2. the counts by the minute, if they are all that is asked for;
3. the sample, which has every dimension and the minute, and in a quiet period every event;
4. what history from before there were samples has: a rollup whose cells are cut, a quiet hour's one table of all
   dimensions, or else only rollups that each have some of the dimensions.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from ...config.datasets import DATASETS
from ...config.times import DAY
from ..periods import Level, Period, joined
from ..rollups import FEW, SMALL, has_quiet_days, is_quiet
from ..sample.drawing import coarsest_level, may_be_complete
from ..sample.encoding import is_sampled
from ..sample.reading import ROWS
from ..store.families import Family
from ..store.pieces import Piece
from ..store.plan import EARLIEST, LATEST, in_chunks
from ..store.plan import plan as cover
from ..store.store import ReadTransaction
from ..summary.spans import TIME, Spans
from .columns import needs_sketches
from .dimensions import resolved, stored_dimensions
from .filters import Filter
from .request import Query
from .rollups import stored_rollups
from .timeline import Timeline

_MOST_BY_DAY = 20_000_000
"""Events. Ten million take about a second."""


class Scope(NamedTuple):
    """The stored periods that start in a range, for some origins or, with None, for all."""

    since: int
    until: int
    origins: list[int] | None


@dataclass
class Plan:
    pieces: list[Piece] = field(default_factory=list)
    """Tables of cells, oldest first."""
    samples: list[Piece] = field(default_factory=list)
    """Samples that do not have every event."""
    apart: list[Scope] = field(default_factory=list)
    """Where nothing keeps the query's dimensions together."""


def plan(tx: ReadTransaction, query: Query, within: Sequence[Scope] | None = None) -> Plan:
    """`within` is another plan's `apart`, for a query on some of its dimensions."""
    return _Planner(tx, resolved(tx, query)).plan(within)


def plan_by_day(tx: ReadTransaction, query: Query, first: Plan) -> Plan | None:
    """Another plan with quiet days in place of their summaries, which fold; if there are any, and not too many."""
    events = sum(piece.events for piece in first.pieces if has_quiet_days(piece.period, piece.events))
    return _Planner(tx, query, by_day=True).plan(None) if 0 < events <= _MOST_BY_DAY else None


class _Planner:
    def __init__(self, tx: ReadTransaction, query: Query, *, by_day: bool = False) -> None:
        self._tx, self._query, self._timeline, self._by_day = tx, query, Timeline(query), by_day
        self._needed = [name for name in stored_dimensions(query) if name != "source"]
        self._rollups = stored_rollups(tx, query.dataset)
        self._plan = Plan()
        self._named = [
            each for each in query.where if each.values and not each.negated and each.dimension in self._needed
        ]
        counted = not needs_sketches(query) and set(self._needed) <= set(DATASETS[query.dataset].by_minute)
        self._finer = list(filter(None, [self._rollups.minutes * counted, self._rollups.sample]))

    def plan(self, within: Sequence[Scope] | None) -> Plan:
        candidates = self._rollups.having(self._needed)
        if within is None:
            # A stored period may reach into the range from either side.
            since, until = max(self._timeline.since - DAY, EARLIEST), min(self._timeline.until + DAY, LATEST)
            ranked = [*self._finer, *candidates] if self._query.intersecting else [*candidates, *self._finer]
            self._choose(Scope(since, until, self._chosen_origins()), ranked)
        for scope in within or ():
            best = max(candidates, key=lambda family: _events(self._cover(family, scope)), default=[])
            self._plan.pieces += self._wanted(best or self._fullest(scope)[0], scope, self._is_usable)
        self._plan.pieces.sort(key=lambda piece: piece.period.start)
        return self._plan

    def _chosen_origins(self) -> list[int] | None:
        """None, which the fleet's summaries serve, unless the hosts must be told apart."""
        query = self._query
        filters = [each for each in query.where if each.dimension == "host"]
        chosen = [
            origin.id
            for origin in self._tx.origins()
            if (origin.own or not query.own_only) and all(each.passes(origin.host) for each in filters)
        ]
        return chosen if "host" in query.dimensions or len(chosen) < len(self._tx.origin_ids()) else None

    def _each_origin(self, scope: Scope) -> list[Scope]:
        origins = self._tx.origin_ids() if scope.origins is None else scope.origins
        return [scope._replace(origins=[origin]) for origin in origins]

    def _cover(self, family: Family, scope: Scope, usable: Callable[[Piece], bool] = lambda _: True) -> list[Piece]:
        return [piece for rollup in family for piece in cover(self._tx, rollup, *scope, usable)]

    def _wanted(self, family: Family, scope: Scope, usable: Callable[[Piece], bool]) -> list[Piece]:
        """The cover without what the question leaves out, which is not looked into either."""

        def excluded(piece: Piece) -> bool:
            return self._timeline.excludes(piece.period.start, piece.period.end)

        found = self._cover(family, scope, lambda summary: excluded(summary) or usable(summary))
        return [piece for piece in found if not excluded(piece)]

    def _fullest(self, scope: Scope) -> tuple[Family, list[Piece]]:
        """The default rollup that has the most events, which is taken to be all of them."""
        covers = ((family, self._cover(family, scope)) for family in self._rollups.defaults)
        return max(covers, key=lambda each: _events(each[1]), default=([], []))

    def _choose(self, scope: Scope, candidates: list[Family], level: Level = Level.YEAR) -> None:
        """Take the first candidate that has every event. If none has, choose for each origin and shorter period."""
        fullest, everything = self._fullest(scope)
        if not everything:
            return
        most = 0
        for family in candidates:
            most = max(most, _events(self._cover(family, scope)))
            if most >= _events(everything):
                self._take(family, scope)
                return
        if most and len(parts := self._each_origin(scope)) > 1:
            for part in parts:
                self._choose(part, candidates, level)
        elif most and level > Level.HOUR and not (level == Level.DAY and any(map(_is_whole_day, everything))):
            finer = level.finer
            rows = self._cover(fullest, scope, lambda summary: summary.period.level.fits_in(finer))
            for period in sorted({Period.around(finer, piece.period.start) for piece in rows}):
                part = Scope(max(period.start, scope.since), min(period.end, scope.until), scope.origins)
                self._choose(part, candidates, finer)
        else:
            self._take_without_sample(scope, _events(everything))

    def _take(self, family: Family, scope: Scope) -> None:
        if family == self._rollups.sample:
            self._take_sample(scope)
        elif family in self._finer or not self._finer or self._query.whole_periods:
            self._plan.pieces += self._wanted(family, scope, self._is_usable)
        else:
            for part in [scope] if scope.origins is None else self._each_origin(scope):
                self._refine(self._wanted(family, part, self._is_usable), part.origins)

    def _refine(self, pieces: list[Piece], origins: list[int] | None) -> None:
        """Take a rollup's pieces, but ask the minutes and the sample for the hours that they would answer better."""
        cut = self._cut([each for each in pieces if not each.is_summary])
        hours = (each for each in pieces if not each.is_summary or each.period.level <= Level.HOUR)
        hiding = self._hiding([each for each in hours if may_be_complete(each.period.level, each.events)])
        kept, runs = _without(pieces, [*cut, *hiding])
        self._plan.pieces += kept
        for (start, end), events in runs.items():
            scope = Scope(start, end, origins)
            if _events(self._cover(self._finer[0], scope)) == events:
                self._take(self._finer[0], scope)
            else:
                self._choose(scope, self._finer)

    def _take_sample(self, scope: Scope) -> None:
        family = self._rollups.sample
        days = self._wanted(family, scope, lambda summary: summary.period.level <= Level.DAY)
        seconds = DAY * len({piece.period.start // DAY for piece in days})

        def is_complete(piece: Piece) -> bool:
            small = may_be_complete(piece.period.level, piece.events)
            return small and not self._query.memo.get(piece.id, lambda: is_sampled(self._tx.payloads([piece])[0]))

        def usable(summary: Piece) -> bool:
            period = summary.period
            if period.level <= Level.HOUR:
                # Several hosts' hours can each be complete where their summary is not, and are then worth reading.
                rows = self._cover(family, Scope(period.start, period.end, scope.origins), lambda _: False)
                small = summary.events <= ROWS // 24 and all(may_be_complete(Level.HOUR, row.events) for row in rows)
                return not small or is_complete(summary)
            coarsest = coarsest_level(summary.events * seconds // (period.end - period.start), seconds)
            return self._is_mostly_wanted(summary) and (period.level.fits_in(coarsest) or is_complete(summary))

        for piece in self._wanted(family, scope, usable):
            (self._plan.pieces if is_complete(piece) else self._plan.samples).append(piece)

    def _take_without_sample(self, scope: Scope, events: int) -> None:
        families = (*self._rollups.defaults, *self._rollups.own)
        covers = [(family, self._cover(family, scope)) for family in families]
        for family, found in covers:
            # A dimension that no other rollup had then was not recorded, so it is rightly missing.
            others = {name for other, pieces in covers if other is not family for name in _dimensions(pieces)}
            needed = others.intersection(self._needed)
            if _events(found) >= events and all(needed.issubset(piece.rollup.dimensions) for piece in found):
                self._plan.pieces += self._wanted(family, scope, self._is_usable)
                return
        recorded = {name for _, found in covers for name in _dimensions(found)}.intersection(self._needed)

        def is_joint(piece: Piece) -> bool:
            return piece.events <= FEW and recorded.issubset(self._tx.packed([piece]).dimensions)

        for part in self._each_origin(scope):
            pieces = self._wanted(self._fullest(part)[0], part, lambda each: is_joint(each) and self._is_usable(each))
            kept, apart = _without(pieces, [each for each in pieces if not is_joint(each)])
            self._plan.pieces += kept
            self._plan.apart += [Scope(start, end, part.origins) for start, end in apart]

    def _is_usable(self, summary: Piece) -> bool:
        """Whether a summary can stand in for what it was made from."""
        period, timeline = summary.period, self._timeline
        if self._by_day and has_quiet_days(period, summary.events) and summary.events > SMALL:
            return False
        if not timeline.is_whole(period.start, period.end) and not self._is_divided_alike(summary):
            return False
        # A value too rare for a summary may have its own cells on the days when it was heavy, or be in a whole sample.
        busy = period.level <= Level.DAY and not may_be_complete(Level.HOUR, summary.events // 24)
        return busy or period.level <= Level.HOUR or not any(self._hiding([summary]))

    def _hiding(self, pieces: list[Piece]) -> Iterator[Piece]:
        """Those that may have folded a value that a filter asks for."""
        for chunk in in_chunks(pieces if self._named else []):
            for each in self._named:
                key = ("hiding", each, *(piece.id for piece in chunk))
                yield from self._query.memo.get(key, partial(self._hiding_values, chunk, each))

    def _hiding_values(self, pieces: list[Piece], each: Filter) -> list[Piece]:
        tables, wanted = self._tx.packed(pieces), _spellings(each.values)
        values = tables.values(each.dimension)

        folded = tables.folds(each.dimension, ())
        return [pieces[index] for index in folded if wanted != _spellings(each.values.intersection(values[index]))]

    def _is_mostly_wanted(self, summary: Piece) -> bool:
        start, end = summary.period.start, summary.period.end
        return min(end, self._timeline.until) - max(start, self._timeline.since) >= (end - start) // 2

    def _is_divided_alike(self, summary: Piece) -> bool:
        """Whether a summary's cells are kept apart where the question cuts it, as at the configured zone's midnight."""
        period, timeline = summary.period, self._timeline
        if self._query.whole_periods or not self._is_mostly_wanted(summary):
            return False
        if summary.events <= SMALL and is_quiet(period.level, summary.events):
            # If the sample has the same table, it has every event's minute.
            twins = self._cover(
                self._rollups.sample, Scope(period.start, period.end, [summary.origin] if summary.origin else None)
            )
            if [(each.period, each.size) for each in twins] == [(period, summary.size)]:
                return True
        parts = pairwise(period.edges(self._query.zone))
        return all(timeline.is_whole(*each) for each in parts) and not any(self._cut([summary]))

    def _cut(self, pieces: list[Piece]) -> Iterator[Piece]:
        """Those that have a cell that the question's time cuts."""
        timeline = self._timeline
        for chunk in in_chunks([each for each in pieces if not timeline.is_whole(each.period.start, each.period.end)]):
            for piece, times in zip(chunk, self._tx.packed(chunk).values(TIME), strict=True):
                if times == [None] or any(map(timeline.cuts, *(each.tolist() for each in Spans.from_keys(times)))):
                    yield piece


def _is_whole_day(piece: Piece) -> bool:
    """Whether one row has taken the place of a day's hours."""
    return not piece.is_summary and piece.period.level == Level.DAY


def _events(pieces: list[Piece]) -> int:
    return sum(piece.events for piece in pieces)


def _dimensions(pieces: list[Piece]) -> set[str]:
    return {name for rollup in {piece.rollup for piece in pieces} for name in rollup.dimensions}


def _spellings(values: Iterable[str | None]) -> set[str]:
    """A filter holds each of its values in several spellings."""
    return {value.strip().lower() for value in values if value}


def _without(pieces: list[Piece], unwanted: list[Piece]) -> tuple[list[Piece], dict[tuple[int, int], int]]:
    """The pieces outside the hours (or whole days) of some of them; and the runs of those hours, with their events."""
    periods = {Period.around(max(piece.period.level, Level.HOUR), piece.period.start) for piece in unwanted}
    runs = joined((period.start, period.end) for period in periods)
    edges, kept, events = [edge for run in runs for edge in run], [], dict.fromkeys(runs, 0)
    for piece in pieces:
        run, inside = divmod(bisect_right(edges, piece.period.start), 2)
        if inside:
            events[runs[run]] += piece.events
        else:
            kept.append(piece)
    return kept, events

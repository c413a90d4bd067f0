"""One query's groups in the store: what its cells, its samples and its marginals say, put together."""

import json
from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from functools import partial
from heapq import nlargest
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...config.datasets import DATASETS
from ...config.errors import UsageError
from ..store.store import ReadTransaction
from ..summary.cells import Cells
from ..summary.folding import OTHER
from ..summary.grouping import DROP
from . import calendar
from .cell_groups import CellGroups, Needed, check_groups
from .columns import Bounded, Figure, needs_sketches, wanted_figures
from .dimensions import resolved, stored_dimensions
from .figures import Readings
from .hints import Hints
from .marginals import Marginals
from .matching import Key
from .merged import EXACT, Merged
from .planner import Plan, plan, plan_by_day
from .request import Query
from .rollups import coarser_queries, stored_rollups
from .seen import seen

if TYPE_CHECKING:
    from ..sample.visitor_sets import VisitorSets
    from .sampled import Sampled

_BATCH = 2048
"""Groups whose sketches are held at once, where they cannot be let go one by one."""
_UNSKETCHED = 1 << 21
"""Up to this many visitors stay apart where they meet a sample or another set, which is more accurate."""
_OWN_QUERIES = ("first", "last", "returning", "also")
"""The statistics that take queries of their own."""

Finished = tuple[dict[Key, int], Merged]
"""Some groups, each with its place among merged sketches."""


class CountBounds(NamedTuple):
    """A group's row of `Merged.tallies`."""

    events: int
    low: int
    high: int
    doubtful: int
    hidden: int


class Aggregation:
    def __init__(self, tx: ReadTransaction, query: Query, planned: Plan | None = None) -> None:
        self.query = query = resolved(tx, query)
        self.measures: set[str] = set()
        self._tx, self._plan, self._hints = tx, planned or plan(tx, query), Hints(query)
        self._cells = CellGroups(tx, query, self._plan.pieces, self._hints)
        if not planned and self._is_blurred() and (closer := plan_by_day(tx, query, self._plan)):
            self._plan, self._hints = closer, Hints(query)
            self._cells = CellGroups(tx, query, closer.pieces, self._hints)
        self._exact_up_to = _UNSKETCHED if query.intersecting or self._plan.samples else EXACT
        self._marginals: Marginals | None = None
        self.sampled: Sampled | None = None
        self._estimates: Mapping[Key, tuple[int, int, int]] = {}
        """The counts of the sure cells and the samples together."""
        self._counted = False
        """Whether the estimates are exact counts, although the other figures need samples."""
        if apart := self._plan.apart:
            rollups = stored_rollups(tx, query.dataset)
            self._marginals = Marginals(query, rollups, lambda part: Aggregation(tx, part, plan(tx, part, apart)))
        if self._plan.samples:
            self._sample()
        self._unseen = (
            self.sampled.estimation.unseen if self.sampled and not (self._counted or query.intersecting) else 0
        )
        self.counts = self._all_counts()

    def _is_blurred(self) -> bool:
        """Whether folding can have changed a row, or which rows are at the top."""
        query, counts, folds = self.query, self._cells.sure, self._cells.folds
        if not folds.dimensions:
            return False
        keys: Collection[Key] = counts.keys() | folds.reachable
        by_count = query.sort in (None, DATASETS[query.dataset].count)
        if query.top and query.by and by_count and not (query.new or query.pivot):
            top = nlargest(query.top, (key for key in counts if OTHER not in key), key=counts.__getitem__)
            if len(top) == query.top and counts[top[-1]] > folds.most_missed:
                keys = top
        return any(OTHER in key for key in keys) or any(folds.hidden(key) or folds.doubtful(key) for key in keys)

    def _sample(self) -> None:
        from .sampled import Sampled

        query, tx, cells, margin = self.query, self._tx, self._cells, None
        self.sampled = Sampled(tx, query, self._plan.samples, self._hints)
        if query.intersecting:
            return  # Only its visitors are used.
        if not (cells.loose or self._marginals) and (exact := self._exact_coarser()):
            tallies = {key: exact.tallies(key) for key in exact.counts}
            totals = {key: each.events for key, each in tallies.items() if each.low == each.high}
            self._counted = exact.query.by == query.by and len(totals) == len(tallies)
            if self._counted:
                self._estimates = {key: (events, events, events) for key, events in totals.items()}
                return
            margin = None if cells.folds.dimensions else (exact.query.by, totals)
        self._estimates = self.sampled.estimation.counts(+cells.sure, margin)

    def _exact_coarser(self) -> "Aggregation | None":
        """Counts by as many of the dimensions as need no sample. Estimates are scaled to add up to them."""
        for coarser in coarser_queries(self.query, stored_rollups(self._tx, self.query.dataset)):
            planned = plan(self._tx, coarser)
            if not (planned.samples or planned.apart or (found := Aggregation(self._tx, coarser, planned)).is_coarse):
                return found
        return None

    def _all_counts(self) -> Counter[Key]:
        self.counts = counts = +self._cells.sure  # Corrections can leave a group with no events.
        dict.update(counts, ((key, events) for key, (events, _, _) in self._estimates.items()))
        inside, apart = self._cells.inside, self._marginals.counts if self._marginals else {}
        for key in (*inside, *(apart.keys() - inside.keys())):
            counts[key] += round(inside.get(key, 0) + apart.get(key, 0))
        check_groups(len(counts))
        if not self.query.by and not counts and self.missed(()) and not any(self._hints.notes((), matched=False)):
            counts[()] = 0  # None are known, but some may exist: the row's bounds say how many.
        return counts

    @property
    def is_coarse(self) -> bool:
        """Whether the query's time cuts cells."""
        return bool(self._cells.loose)

    @property
    def notes(self) -> list[str]:
        zone, notes = self.query.zone, []
        if self.is_coarse:
            until = calendar.show(self._cells.coarse_until, zone)
            notes.append(f"Until {until} the store has only whole UTC hours or days, which this cuts; see the bounds.")
        if self._plan.apart:
            until = calendar.show(max(scope.until for scope in self._plan.apart), zone)
            names = " and ".join(self._combination())
            notes.append(f"Until {until} some busy periods have no sample, and keep {names} apart; see the bounds.")
        hints = list(self._hints.notes(self._cells.folds.dimensions, matched=bool(self.counts)))
        if self._unseen and not self.counts:
            hints = [hint.replace("in this range", "in this range's sample", 1) for hint in hints]
            hints.append(f"Nothing in the sample matches, so there are probably at most {self._unseen:,}.")
        return [*notes, *hints]

    def _combination(self) -> list[str]:
        return [name for name in stored_dimensions(self.query) if name != "source"]

    def missed(self, key: Key) -> int:
        return self.tallies(key).high - self.counts[key]

    def tallies(self, key: Key) -> CountBounds:
        cells = self._cells
        sure, doubtful, hidden = cells.sure[key], cells.folds.doubtful(key), cells.folds.hidden(key)
        _, low, high = self._estimates.get(key, (sure, sure, sure + self._unseen))
        if not self._counted:
            low, high = max(low - doubtful, 0), high + cells.loose[key] + hidden
        if self._marginals:
            least, most = self._marginals.bounds(key)
            low, high, hidden = low + least, high + most, hidden + self._marginals.hidden(key)
        return CountBounds(min(max(self.counts[key], low), high), low, high, doubtful, hidden)

    def readings(self, wanted: Collection[Key]) -> Iterator[Readings]:
        asked = [figure for figure in wanted_figures(self.query) if figure.statistic in _OWN_QUERIES]
        answers = {figure: self._ask(figure, wanted) for figure in asked if wanted}
        sampled_measures = self.sampled.measures if self.sampled and needs_sketches(self.query) else ()
        for finished, merged in self.merged(wanted, defer=not self.query.under):
            keys, figures = list(finished), self._figures({*merged.cells.measures, *sampled_measures})
            if self.sampled:
                found = dict(zip(figures, self.sampled.read(figures, keys, merged), strict=True))
            else:
                found = dict(zip(figures, merged.read(figures, list(finished.values())), strict=True))
            yield keys, found | {figure: list(map(each.get, keys)) for figure, each in answers.items()}

    def _ask(self, figure: Figure, wanted: Collection[Key]) -> Mapping[Key, Bounded]:
        if figure.unit == "time":
            return seen(self.query, wanted, partial(Aggregation, self._tx), last=figure.statistic == "last")
        return dict(self._intersect(wanted, figure.statistic))

    def _intersect(self, wanted: Collection[Key], statistic: str) -> Iterator[tuple[Key, Bounded]]:
        """How many of each group's visitors also came before, or match another filter."""
        others = Aggregation(self._tx, self.query.audience(statistic))  # While it lives, the groups share its sample.
        ((_, audience, ((strangers, unknown),)),) = others._visitor_sets([()])
        for keys, sets, doubts in Aggregation(self._tx, self.query.visitors())._visitor_sets(wanted):
            for key, own, common, (fewer, more) in zip(keys, sets.counts(), sets.common(audience), doubts, strict=True):
                if own.high:
                    high = min(common.high + more + unknown, own.high + more, self.tallies(key).high)
                    value = min(common.value, self.counts[key], high)
                    yield key, (value, min(max(common.low - fewer - strangers, 0), value), high)

    def _figures(self, measures: Collection[str]) -> list[Figure]:
        self.measures.update(measures)
        return [figure for figure in wanted_figures(self.query, measures) if figure.statistic not in _OWN_QUERIES]

    def merged(self, wanted: Collection[Key], *, defer: bool = False) -> Iterator[Finished]:
        """The cells' sketches behind the query's columns, without the samples'. Yields groups as they finish."""

        def needed(measures: Sequence[str]) -> set[str | None]:
            return {figure.sketch for figure in self._figures(measures)}

        found: Iterable[Finished]
        if not needs_sketches(self.query):
            found = [({key: place for place, key in enumerate(wanted)}, Merged.empty(len(wanted)))]
        elif self._marginals or self.sampled or any(key not in self._cells.sure for key in wanted):
            found = self._in_batches(list(wanted), needed)
        else:
            found = self._cells.merge(wanted, needed, self._exact_up_to, defer=defer)
        for finished, merged in found:
            if finished:
                merged.tallies[list(finished.values())] = list(map(self.tallies, finished))
                yield finished, merged

    def merged_at(self, places: dict[Key, int]) -> Merged:
        """The same all at once, each group at its place. A group need not have any events."""
        merged = _gathered(self.merged(places.keys() & self.counts.keys()), places, EXACT)
        merged.tallies[list(places.values())] = list(map(self.tallies, places))
        return merged

    def _visitor_sets(
        self, wanted: Collection[Key]
    ) -> Iterator[tuple[list[Key], "VisitorSets", list[tuple[int, int]]]]:
        from ..sample.visitor_sets import VisitorSets

        for places, merged in self._in_batches(list(wanted), lambda _: ["visitors"]):
            keys = list(places)
            merged.tallies[:] = list(map(self.tallies, keys))
            if self.sampled:
                yield keys, self.sampled.estimation.visitors(keys, merged.cells), merged.doubts()
            else:
                yield keys, VisitorSets.of(merged.cells.visitors, len(keys)), merged.doubts()

    def sketches(
        self, wanted: Collection[Key] | None = None, only: Container[str] | None = None
    ) -> Iterator[tuple[dict[Key, int], Cells]]:
        """The merged sketches themselves, or `only` those named. They must hold just their groups' events."""
        if self.is_coarse or self._marginals or self.sampled:
            raise UsageError(
                f"the busy hours of this range have no sketches by {' and '.join(self._combination())} together. To"
                " keep them for the lines read from now on, add this to the configuration:\n\n"
                f"[sketches.rollups]\n{self.query.dataset} = {json.dumps([self._combination()])}"
            )
        keys = self.counts if wanted is None else wanted
        found = self._cells.merge(keys, lambda measures: ("visitors", *measures) if only is None else only, EXACT)
        return ((finished, merged.cells) for finished, merged in found if finished)

    def _in_batches(self, wanted: list[Key], needed: Needed) -> Iterator[Finished]:
        exact = self._exact_up_to
        for start in range(0, len(wanted), _BATCH):
            places = {key: place for place, key in enumerate(wanted[start : start + _BATCH])}
            merged = _gathered(self._cells.merge(places, needed, exact), places, exact)
            if self._marginals:
                parts = [(merged, np.arange(len(places))), *self._marginals.merged(list(places))]
                merged = Merged.regroup(parts, len(places), exact)
            yield places, merged


def _gathered(found: Iterable[Finished], places: dict[Key, int], exact: int) -> Merged:
    parts = [(Merged.empty(1), np.array([DROP]))]
    for finished, merged in found:
        if finished and len(finished) < len(merged.tallies):
            # Only the finished groups are kept, since the others come again.
            groups = np.full(len(merged.tallies), DROP)
            groups[list(finished.values())] = np.arange(len(finished))
            merged = Merged.regroup([(merged, groups)], len(finished), exact)
        if finished:
            parts.append((merged, np.array([places[key] for key in finished])))
    return Merged.regroup(parts, len(places), exact)

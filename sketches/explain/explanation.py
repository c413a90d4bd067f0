"""Explaining a range: the figure that changed, when and where, whom it affected, and what the applications said."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from time import time
from typing import NamedTuple

from ...config.datasets import DATASETS
from ...config.errors import UsageError, suggest
from ...config.times import DAY, MINUTE
from ..events import Value
from ..query.answer import answer
from ..query.figures import Row
from ..query.filters import Filter
from ..query.request import Query
from ..store.store import ReadTransaction, Store
from .change import Change
from .history import History, read_history
from .likelihood import surprise
from .rates import rate_change, slow
from .volume import volume_change

FIGURES = ("errors", "duration", "count")
MAX_DAYS = 31
LEAST_PAST = 2
_SYMPTOMS = ("status", "level", "exception", "root_cause", "origin", "message")
"""These say how an event went, so they cannot be why it failed or was slow."""
_ERRORS_FIRST = 5
"""Failures matter most, so another figure must have changed this many times more surely to come before them."""
_WARN_OR_WORSE = Filter("level", frozenset({"WARN", "ERROR", "FATAL"}))
_MOST_SURGES = 3


class Surge(NamedTuple):
    """An exception or a message that was new, or far more frequent than in the week before."""

    dimension: str
    value: str
    events: int
    usual: float
    new: bool


@dataclass(frozen=True)
class Explanation:
    query: Query
    past: int
    """How many earlier days or weeks the range was compared with."""
    changes: list[Change] = field(default_factory=list)
    """At most one for each figure, the main one first."""
    filters: tuple[Filter, ...] = ()
    """What selects the events of the main change."""
    figures: Row = field(default_factory=Row)
    """Of those events."""
    before: Row = field(default_factory=Row)
    """The same in the week before."""
    surges: list[Surge] = field(default_factory=list)
    unsampled: int = 0
    last_event: int | None = None

    @property
    def changed(self) -> bool:
        return bool(self.changes)


def explain(store: Store, query: Query, figure: str | None = None) -> Explanation:
    """Without `since`, the range is the day before `until`."""
    if not DATASETS[query.dataset].outcomes:
        raise UsageError(f"{query.dataset} cannot be explained; choose access or app")
    if figure is not None and figure not in FIGURES:
        raise UsageError(f"--figure: unknown figure {figure!r}; {suggest(figure, FIGURES)}")
    until = query.until or (int(time()) // MINUTE + 1) * MINUTE
    since = max(until - DAY, 0) if query.since is None else query.since
    if not 0 < until - since <= (MAX_DAYS + 1) * DAY:
        raise UsageError(f"--since: the range must begin in the past, and may have up to {MAX_DAYS} days")
    query = replace(query, since=since, until=until)
    with store.read() as tx:
        found = _compared(tx, query, figure)
        if found.past < LEAST_PAST and until - since > DAY:
            # A young store has no earlier weeks, but each of the range's days may have earlier days.
            ends = range(until, since, -DAY)
            days = [_compared(tx, replace(query, since=max(end - DAY, since), until=end), figure) for end in ends]
            changes = [change for day in days for change in day.changes]
            found = replace(found, past=max(day.past for day in days), changes=changes)
        main: dict[str, Change] = {}
        for change in sorted(
            found.changes, key=lambda each: -each.score * (_ERRORS_FIRST if each.figure == "errors" else 1)
        ):
            main.setdefault(change.figure, change)
        return _detailed(tx, replace(found, changes=list(main.values()))) if main else found


def _compared(tx: ReadTransaction, query: Query, figure: str | None) -> Explanation:
    history = read_history(tx, query)
    start = history.observed.start
    first, end = ((query.since or 0) - start) // MINUTE, start + history.length * MINUTE
    found = Explanation(query, history.earlier, unsampled=history.unsampled)
    if first >= history.length or not (history.observed.stretches == 0).any():
        return found
    changes = [
        change
        for name in ([figure] if figure else FIGURES)
        if history.earlier >= LEAST_PAST and (change := _change(name, history, first))
    ]
    return replace(found, last_event=end - MINUTE, changes=changes)


def _change(figure: str, history: History, first: int) -> Change | None:
    observed = history.observed
    if figure == "count":
        return volume_change(observed, history.alike, first, history.length)
    observed = observed.without(_SYMPTOMS)
    if figure == "errors":
        return rate_change(figure, observed, observed.failed, first, history.length)
    timed = observed.take(observed.durations >= 0)
    comparable = (timed.stretches == 0).any() and (timed.stretches > 0).any()
    return rate_change(figure, timed, slow(timed), first, history.length) if comparable else None


def _detailed(tx: ReadTransaction, found: Explanation) -> Explanation:
    change, dataset = found.changes[0], DATASETS[found.query.dataset]
    assert dataset.outcomes
    wheres = [cause.where for cause in change.causes]
    filters = [
        Filter(name, frozenset(where[name] for where in wheres))
        for name in wheres[0]
        if all(name in where for where in wheres)
    ]
    if change.figure == "errors":
        filters.append(Filter(dataset.outcomes.dimension, frozenset[Value](dataset.outcomes.failures)))
    during = replace(found.query, since=change.start, until=change.end, where=(*found.query.where, *filters))
    during = replace(during, quantiles=(0.5,), columns=(dataset.count, dataset.distinct or "", "duration_p50"))
    figures = next(iter(answer(tx, during).rows), Row())
    before = answer(tx, _week_before(during)).rows if change.figure == "duration" else []
    window = replace(during, dataset="app", where=found.query.where if during.dataset == "app" else (), columns=())
    surges = [surge for name in ("exception", "message") for surge in _surges(tx, window, name)]
    return replace(found, filters=tuple(filters), figures=figures, before=next(iter(before), Row()), surges=surges)


def _week_before(query: Query) -> Query:
    """Whole UTC days, which summaries answer quickly."""
    end = (query.since or 0) // DAY * DAY
    return replace(query, since=max(end - 7 * DAY, 0), until=max(end, MINUTE))


def _surges(tx: ReadTransaction, window: Query, dimension: str) -> Iterator[Surge]:
    assert window.since is not None and window.until is not None
    query = replace(window, by=(dimension,), where=(*window.where, _WARN_OR_WORSE)).counting()

    def counts(query: Query) -> dict[str, int]:
        return {str(row[dimension]): int(row["events"] or 0) for row in answer(tx, query).rows if row[dimension]}

    if not (during := counts(replace(query, top=100))):
        return
    before, new = counts(_week_before(query)), counts(replace(query, new=True, top=100))
    share = (window.until - window.since) / (7 * DAY)
    surges = [Surge(dimension, value, n, before.get(value, 0) * share, value in new) for value, n in during.items()]
    striking = [each for each in surges if each.events > 4 * each.usual and surprise(each.events, each.usual + 0.1) > 8]
    yield from [*striking, *(each for each in surges if each.new and each not in striking)][:_MOST_SURGES]

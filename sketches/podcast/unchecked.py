"""Bounds for the downloads of days whose evidence a snapshot has withheld.

Hosts' counts are then simply added. That is too high where two hosts served one download, and too low where they each
served too little of it.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple

from ...config.times import DAY, HOUR
from ..events import Value
from ..periods import joined
from ..query.aggregation import Aggregation
from ..query.answer import Answer
from ..query.figures import Row
from ..query.request import Query
from ..store.store import ReadTransaction, Store
from .outcomes import NAMES, Outcome
from .withheld import Withheld, withheld_days

_EAST, _WEST = 14 * HOUR, 12 * HOUR
"""A source's day may begin this much before UTC's, or end this much after it."""
_NOTE = (
    "A snapshot leaves out what would identify listeners, so downloads that several hosts served are not known exactly."
    " Merge the hosts' store folders or pull from them, or give them all one sketches.secret_file."
)


class _Uncertainty(NamedTuple):
    """What is uncertain in one range of time, for each episode."""

    query: Query
    repeats: Counter[Value]
    """The most downloads that may count twice."""
    missing: Counter[Value]
    """The most that may not have been counted."""


def widen(store: Store, answer: Answer) -> Answer:
    with store.read() as tx:
        uncertainties = [each for run in _runs(withheld_days(tx)) if (each := _uncertainty(tx, answer.query, *run))]
        levels = defaultdict(list)
        for row in (*answer.rows, *answer.row_totals, *answer.column_totals, *filter(None, [answer.total])):
            levels[tuple(name for name in answer.dimensions if name in row)].append(row)
        for uncertainty in uncertainties:
            for by, rows in levels.items():
                _widen(tx, uncertainty, by, rows)
    if uncertainties:
        answer.notes.append(_NOTE)
    return answer


def _runs(days: list[Withheld]) -> list[tuple[int, int, int]]:
    """Runs of days, each with its later requests."""
    runs = joined((max(each.day * DAY - _EAST, 0), (each.day + 1) * DAY + _WEST) for each in days)
    return [
        (since, until, sum(each.later_requests for each in days if since <= each.day * DAY < until))
        for since, until in runs
    ]


def _uncertainty(tx: ReadTransaction, query: Query, since: int, until: int, later: int) -> _Uncertainty | None:
    asked = replace(query, since=max(since, query.since or 0), until=min(until, query.until or until))
    if (asked.until or 0) <= (asked.since or 0):
        return None
    funnel = Query(dataset="funnel", by=("outcome", "episode", "host"), since=since, until=until)
    counts: dict[tuple[Value, Value], list[int]] = defaultdict(list)
    for (outcome, episode, _), count in Aggregation(tx, funnel).counts.items():
        counts[outcome, episode].append(count)
    uncertainty = _Uncertainty(asked, Counter(), Counter())
    for (outcome, episode), by_host in counts.items():
        # The busiest host's downloads differ from each other, and a split one has a part on another host.
        elsewhere = sum(by_host) - max(by_host) + later
        if outcome == NAMES[Outcome.DOWNLOAD]:
            uncertainty.repeats[episode] = elsewhere
        elif outcome == NAMES[Outcome.SHORT]:
            uncertainty.missing[episode] = min(elsewhere, sum(by_host) // 2)
    return uncertainty if uncertainty.repeats.total() or uncertainty.missing.total() else None


def _widen(tx: ReadTransaction, uncertainty: _Uncertainty, by: tuple[str, ...], rows: list[Row]) -> None:
    finer = tuple(dict.fromkeys((*by, "episode")))
    repeats = Counter[tuple[Value, ...]]()
    for key, count in Aggregation(tx, replace(uncertainty.query, by=finer)).counts.items():
        repeats[key[: len(by)]] += min(count, uncertainty.repeats[key[finer.index("episode")]])
    for row in rows:
        fewer = repeats[tuple(row[name] for name in by)]  # type: ignore[misc]
        more = uncertainty.missing[row["episode"]] if "episode" in by else uncertainty.missing.total()  # type: ignore[index]
        for column, change in (("downloads_low", -fewer), ("downloads_high", more), ("listeners_high", more)):
            if change and isinstance(bound := row.get(column), int):
                row[column] = max(bound + change, 0)
                row.estimated |= {column.rpartition("_")[0]}

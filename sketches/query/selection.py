"""Which stored pieces answer a query, and what the asker should know about their edges."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from ...config.datasets import CALENDAR, DATASETS, DERIVED, EVERYWHERE
from ...config.errors import UsageError, suggest
from ...config.times import DAY, HOUR
from ..events import Value
from ..periods import Level
from ..store.pieces import Kind, Piece, StoredRollup, find
from ..store.plan import EARLIEST, LATEST, plan
from ..store.store import Store
from . import calendar
from .request import Query

Context = dict[str, Value]
"""The values that all cells of a piece share: its host, and its place in the calendar."""


@dataclass(frozen=True)
class Selection:
    pieces: list[Piece]
    contexts: dict[int, Context]
    """By the piece's id."""
    notes: list[str]


def whole_hours(query: Query) -> tuple[int, int]:
    """The hours that start in the range asked for, or else the one hour that it lies in."""
    since = EARLIEST if query.since is None else -(-query.since // HOUR) * HOUR
    until = LATEST if query.until is None else -(-query.until // HOUR) * HOUR
    return min(since, until - HOUR), until


def select(store: Store, query: Query) -> Selection:
    """Call this inside the `store.reading()` in which the pieces will be loaded."""
    candidates = _covering(store, query)
    since, until = whole_hours(query)
    hosts = {origin.id: origin.host for origin in store.origins()}
    origins = None
    if "host" in query.dimensions:
        filters = [each for each in query.where if each.dimension == "host"]
        origins = [number for number, host in hosts.items() if all(each.passes(host) for each in filters)]
    usable = _usable(store, query)
    plans = [plan(store, rollup, since, until, origins, usable) for rollup in candidates]
    pieces = max(plans, key=lambda found: (_events(found), -sum(piece.size for piece in found)), default=[])
    notes = _edge_notes(query, pieces)
    if any(DERIVED.get(name) == "episode" and not query.lookups.get(name) for name in query.dimensions):
        notes.append("Titles and shows come from the episode list; name it with --episodes or podcast.episodes.")
    cut = [day for rollup in candidates for day in find(store.db, rollup, Level.DAY, since - since % DAY, since)]
    if any(day.kind != Kind.SUMMARY for day in cut):
        start = calendar.show(since - since % DAY + DAY, query.zone)
        notes.append(f"The retention keeps only whole UTC days here, so the range really starts at {start}.")
    if candidates and candidates[0].dimensions not in DATASETS[query.dataset].rollups:
        notes += _coverage_notes(store, query, pieces[0].rollup if pieces else candidates[0], origins or list(hosts))
    contexts = {piece.id: _context(query, piece, hosts) for piece in pieces}

    def passes(context: Context) -> bool:
        return all(each.passes(context[each.dimension]) for each in query.where if each.dimension in context)

    return Selection([piece for piece in pieces if passes(contexts[piece.id])], contexts, notes)


def known_dimensions(store: Store, dataset: str) -> list[str]:
    stored = (name for rollup in store.rollups(dataset) for name in rollup.dimensions)
    return list(dict.fromkeys((*DATASETS[dataset].dimensions, *stored, *EVERYWHERE)))


def _covering(store: Store, query: Query) -> list[StoredRollup]:
    """The smallest default rollup that has the query's dimensions, since it has every event; else the users' own."""
    known = known_dimensions(store, query.dataset)
    for name in query.dimensions:
        if name not in known:
            option = "--pivot" if name == query.pivot else "--by" if name in query.by else "--where"
            elsewhere = [dataset for dataset, found in DATASETS.items() if name in found.dimensions]
            hint = f"it belongs to `query {elsewhere[0]}`" if elsewhere else suggest(name, known)
            raise UsageError(f"{option}: {query.dataset} has no dimension {name!r}; {hint}")
    needed = list(dict.fromkeys(DERIVED.get(name, name) for name in query.dimensions if name not in EVERYWHERE))
    stored = [rollup for rollup in store.rollups(query.dataset) if set(needed) <= set(rollup.dimensions)]
    for default in DATASETS[query.dataset].rollups:
        if set(needed) <= set(default):
            return [rollup for rollup in stored if rollup.dimensions == default]
    if not stored:
        raise UsageError(
            f"no rollup in the store keeps {' and '.join(needed)} together. To keep them for the lines read from now"
            f" on, add this to the configuration:\n\n[sketches.rollups]\n{query.dataset} = {json.dumps([needed])}"
        )
    return stored


def _usable(store: Store, query: Query) -> Callable[[Piece], bool]:
    """Whether a summary can stand in for what it was made from."""
    times = [name for name in query.dimensions if name in CALENDAR]
    named = [each for each in query.where if not each.negated and each.dimension not in EVERYWHERE]

    def usable(summary: Piece) -> bool:
        if not calendar.is_uniform(summary.period, times, query.zone):
            return False
        if summary.period.level <= Level.DAY or not named:
            return True
        # A value too rare for a month's summary may still have its own cells on the days when it was heavy.
        table = store.packed([summary])
        folded = (each for each in named if table.is_folded(each.dimension))
        return all(each.values.intersection(*table.values(each.dimension)) for each in folded)

    return usable


def _context(query: Query, piece: Piece, hosts: dict[int, str]) -> Context:
    context: Context = {}
    whole_day = piece.kind != Kind.SUMMARY and piece.period.level == Level.DAY
    for name in query.dimensions:
        if name == "host":
            context[name] = hosts[piece.origin]
        elif whole_day and name in calendar.WITHIN_A_DAY:
            context[name] = None
        elif name in CALENDAR:
            context[name] = calendar.label(name, piece.period.start + (12 * HOUR if whole_day else 0), query.zone)
    return context


def _events(pieces: list[Piece]) -> int:
    return sum(piece.events for piece in pieces)


def _edge_notes(query: Query, pieces: list[Piece]) -> list[str]:
    notes = []
    since, until = whole_hours(query)
    if query.since not in (None, since) or query.until not in (None, until):
        start = "" if query.since is None else f" from {calendar.show(since, query.zone)}"
        end = "" if query.until is None else f" until {calendar.show(until, query.zone)}"
        notes.append(f"Cells are kept by the UTC hour, so the range really used is{start}{end}.")
    times = [name for name in query.dimensions if name in CALENDAR]
    if times and pieces and (first := calendar.show(pieces[0].period.start // HOUR * HOUR, query.zone))[14:16] != "00":
        notes.append(
            f"Cells are kept by the UTC hour, so in this zone each hour and day starts at minute {first[14:16]}."
        )
    days = [piece.period for piece in pieces if piece.kind != Kind.SUMMARY and piece.period.level == Level.DAY]
    if any(not calendar.is_uniform(day, times, query.zone) for day in days):
        effect = "its hour is empty" if set(times) & set(calendar.WITHIN_A_DAY) else "a day goes where its noon falls"
        notes.append(
            f"Until {calendar.show(days[-1].end, query.zone)} the retention keeps only whole UTC days: {effect}."
        )
    if days and days[-1].end > until:
        end = calendar.show(days[-1].end, query.zone)
        notes.append(f"The retention keeps only whole UTC days here, so the range really ends at {end}.")
    return notes


def _coverage_notes(store: Store, query: Query, rollup: StoredRollup, origins: list[int]) -> list[str]:
    """Say where a rollup that a user added lacks events that the default ones have."""
    complete = next(each for each in store.rollups(query.dataset) if each.dimensions in DATASETS[query.dataset].rollups)
    hosts = {origin.id: origin.host for origin in store.origins()}
    missing = Counter[str]()
    for sign, each in ((1, complete), (-1, rollup)):
        for piece in plan(store, each, *whole_hours(query), origins):
            missing[hosts[piece.origin]] += sign * piece.events
    if not +missing:
        return []
    rows = plan(store, rollup, origins=origins, usable=lambda _: False)
    start = f"has data from {calendar.show(rows[0].period.start, query.zone)}" if rows else "has no data"
    where = ", ".join(f"{count:,} on {host}" for host, count in (+missing).most_common(5))
    more = f" and more on {len(+missing) - 5} other hosts" if len(+missing) > 5 else ""
    count = DATASETS[query.dataset].count
    return [f"The rollup ({', '.join(rollup.dimensions)}) {start}, and lacks {count} of this range: {where}{more}."]

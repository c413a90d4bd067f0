"""The parts of the logs that a question needs, and what to say of those that are gone."""

from collections.abc import Iterable
from datetime import tzinfo

from ...config.errors import UsageError
from ...config.settings import Settings
from ...config.text import counted, printable
from ...config.times import MINUTE
from ...sketches.periods import joined, next_minute
from ...sketches.query.calendar import show
from ...sketches.query.dimensions import RAW_DIMENSIONS, resolved
from ...sketches.query.request import Query
from ...sketches.store.store import Store
from ..ledger.index import Interval, overlap, window_of
from .counts import stored_counts
from .indexing import index_logs
from .logs import Part, find_files, known_logs
from .today import CurrentSetups

_SHOWN = 5


def select(
    settings: Settings, query: Query, since: int | None, until: int | None, *, filtered: bool = True
) -> tuple[Query, list[Part], list[str]]:
    """Gives the query as the logs can answer it, the parts and the notes.

    `filtered` leaves out the hosts and sources that the query's filters do.
    """
    if query.dataset not in ("access", "app"):
        raise UsageError(
            f"the logs have no {query.dataset} lines of their own; ask the access dataset for the requests"
        )
    window = window_of(since, until)

    def passes(dimension: str, value: str) -> bool:
        return not filtered or all(each.passes(value) for each in query.where if each.dimension == dimension)

    def needed(part: Part) -> bool:
        position = part.log.position
        if not passes("source", part.source) or (position.dataset not in ("", query.dataset) and not position.mixed):
            return False
        if not part.segment.setup:
            return True
        any_host = part.setup.source.host_from == "envelope"
        return overlap(part.segment.times, [window]) and (any_host or passes("host", part.setup.host))

    with Store.open(settings.store) as store, store.read() as tx:
        own = [name for source in settings.sources for name in source.dimensions]
        checked = resolved(tx, query, [*(RAW_DIMENSIONS if query.dataset == "access" else ()), *own])
        every = known_logs(tx)
        logs = [log for log in every if log.segments and any(map(needed, log.parts()))]
        find_files(logs, every, settings)
        unindexed = [log for log in logs if not log.is_indexed and log.parts()[0].is_whole]
        stored = stored_counts(tx) if unindexed else {}
        elsewhere = {origin.host for origin in tx.origins() if not origin.read_here and passes("host", origin.host)}
    problems = index_logs(unindexed, settings, CurrentSetups(settings).source, stored) if unindexed else {}
    parts = [part for log in logs for part in log.parts() if needed(part)]
    notes = [*problems.values(), *_gone([part for part in parts if part.log not in problems], window, query.zone)]
    if elsewhere:
        notes.append(f"The logs of {_listed(sorted(elsewhere))} are not read here; ask on those hosts.")
    readable = [
        part for part in parts if part.segment.setup and part.log.file and part.log.file.length > part.segment.start
    ]
    return checked, readable, list(map(printable, notes))


def _gone(parts: list[Part], window: Interval, zone: tzinfo) -> Iterable[str]:
    for source in sorted({part.source for part in parts if not part.is_whole}):
        own = [part for part in parts if part.source == source]
        times = [each for part in own if not part.is_whole for each in part.segment.times if overlap([each], [window])]
        if times:
            clipped = [(max(start, window[0]), min(end, window[1])) for start, end in times]
            yield f"Source {source} has no logs any more, or not all of them, for {format_ranges(clipped, zone)}."
        # Nothing says when the lines of these were written, but old logs go first.
        unindexed = [part for part in own if not part.is_whole and not part.segment.setup]
        first = min((start for part in own if part.is_whole for start, _ in part.segment.times), default=window[1])
        if unindexed and first > window[0]:
            before = f"before {show(first, zone)}" if first < window[1] else "in this range"
            logs = counted(len(unindexed), "log")
            yield f"Source {source} may lack lines {before}: {logs} that it once had cannot be found."


def format_ranges(intervals: Iterable[Interval], zone: tzinfo) -> str:
    minutes = joined((start // MINUTE * MINUTE, next_minute(end)) for start, end in intervals)
    return _listed([f"{show(start, zone)} to {show(end, zone)}" for start, end in minutes])


def _listed(items: list[str]) -> str:
    shown = items if len(items) <= _SHOWN else [*items[: _SHOWN - 1], f"{len(items) - _SHOWN:,} more", items[-1]]
    return ", ".join(shown)

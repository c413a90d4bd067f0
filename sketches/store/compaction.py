"""Making one piece of a period's many: a base row in their place, or a summary beside them.

Each step reads and merges without the write lock, and is stored only if what it read is still current.
"""

from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import partial

from ...config.settings import Settings
from ...config.times import DAY, MINUTE
from ..batch import Delta
from ..familiar import EarlierDays
from ..periods import Level, Period
from ..rollups import FEW, MINUTES, SAMPLE, is_large_quiet_day, is_plain, is_quiet
from ..sample.drawing import coarsest_level, may_be_complete
from ..summary.decoding import Packed
from .errors import Replaced
from .merger import Merger, Payloads
from .pieces import FLEET, Piece, StoredRollup
from .plan import in_chunks, plan
from .store import ReadTransaction, Store

_STRAGGLERS = 8


class Compactor:
    """Its work pauses now and then, with no transaction open, and may be left unfinished at any pause."""

    def __init__(self, store: Store, settings: Settings, room: int) -> None:
        self._store, self._room, self._merger = store, room, Merger(settings, room)
        self._earlier = EarlierDays(partial(day_tables, store))

    def compact(self, rollup: StoredRollup, period: Period, origin: int) -> Iterator[None]:
        """Replace an own origin's rows in a period by one row."""
        with self._store.read() as tx:
            found = _contents(tx, rollup, period, origin, rows=True)
        if _stays_by_the_hour(rollup, period):
            return
        if all(piece.period == period for piece in found) and _is_settled(found, period):
            return
        with suppress(Replaced):
            merged = yield from self._merge(found, period, apart=not _are_quiet(found))
            with self._store.write() as tx:
                if found == _contents(tx, rollup, period, origin, rows=True):
                    tx.replace_rows(found, merged)

    def compact_quiet_day(self, rollup: StoredRollup, day: Period, origin: int) -> Iterator[None]:
        """Make one row of a day if that loses nothing, because each of its rows has every dimension and the minute."""
        with self._store.read() as tx:
            rows = _contents(tx, rollup, day, origin, rows=True)
            events = sum(row.events for row in rows)
            if len(rows) < 2 or not is_quiet(day.level, events):
                return
            # History from before there were samples has no minutes.
            sample = tx.rollup(rollup.dataset, SAMPLE)
            timed = sample and sum(row.events for row in _contents(tx, sample, day, origin, rows=True)) == events
        if timed and _are_quiet(rows):
            yield from self.compact(rollup, day, origin)

    def summarise(self, rollup: StoredRollup, period: Period, origin: int) -> Iterator[None]:
        with self._store.read() as tx:
            found = _to_summarise(tx, rollup, period, origin)
        if not found:
            return
        with suppress(Replaced):
            merged = yield from self._merge(found, period, apart=True)
            with self._store.write(durable=False) as tx:
                if found == _contents(tx, rollup, period, origin):
                    tx.add_summary(merged, origin)

    def _merge(self, found: list[Piece], period: Period, *, apart: bool) -> Generator[None, None, Delta]:
        """Raises `Replaced`."""
        _, dataset, dimensions = found[0].rollup
        target = Delta(dataset, dimensions, period, sum(piece.events for piece in found), b"")
        runs = in_chunks(found, most_bytes=self._room)
        chunks = [Payloads([piece.period for piece in run], partial(self._load, run)) for run in runs]
        for payload in self._merger.merge(target, chunks, self._earlier.familiar(dataset, period), apart=apart):
            if payload:
                target = target._replace(payload=payload)
            else:
                yield
        return target

    def _load(self, found: list[Piece]) -> list[bytes]:
        with self._store.read() as tx:
            return tx.payloads(found)


def day_tables(store: Store, dataset: str, dimension: str, day: Period) -> Iterator[Packed]:
    """A store's `DayTables`. Call it with no transaction open."""
    with store.read() as tx:
        plans = (plan(tx, each, day.start, day.end) for each in tx.rollups(dataset) if dimension in each.dimensions)
        for run in in_chunks(next(filter(None, plans), [])):
            yield Packed(tx.payloads(run))


def is_summarised(tx: ReadTransaction, rollup: StoredRollup, period: Period) -> bool:
    """Whether a period has the summary for the fleet that it needs, if any."""
    return not _to_summarise(tx, rollup, period, FLEET)


def lacks_summary(tx: ReadTransaction, rollup: StoredRollup, period: Period, origin: int, events: int) -> bool:
    """Whether a period needs a summary that has so many events."""
    found = _to_summarise(tx, rollup, period, origin, offered=True)
    return bool(found) and sum(piece.events for piece in found) == events


def _to_summarise(
    tx: ReadTransaction, rollup: StoredRollup, period: Period, origin: int, *, offered: bool = False
) -> list[Piece]:
    """What a period holds, or nothing if a summary would not be used. If one is `offered`, no row is read."""
    is_sample = rollup.dimensions == SAMPLE
    if _stays_by_the_hour(rollup, period) or (is_sample and period.level in (Level.WEEK, Level.YEAR)):
        return []
    found = _contents(tx, rollup, period, origin)
    events, length = sum(piece.events for piece in found), period.end - period.start
    if is_sample and period.level == Level.MONTH and coarsest_level(events, length) < Level.DAY:
        return []
    # Unless its days are mostly sketches, a week is nearly as large as they are together.
    if period.level == Level.WEEK and may_be_complete(Level.DAY, events * DAY // length):
        return []
    if not _is_settled(found, period):
        return found
    is_large_row = is_plain(rollup.dimensions) and is_large_quiet_day(period, events) and not found[0].is_summary
    return found if is_large_row and (offered or _is_by_minute(tx, found[0])) else []


def _are_quiet(rows: list[Piece]) -> bool:
    return all(is_quiet(row.period.level, row.events) for row in rows)


def _is_by_minute(tx: ReadTransaction, piece: Piece) -> bool:
    """Whether a piece is a quiet period's row, and not what the retention has left of a busy one."""
    _, (starts, ends) = Packed(tx.payloads([piece])).coded_spans([piece.period])
    return bool((ends - starts == MINUTE).all())


def _stays_by_the_hour(rollup: StoredRollup, period: Period) -> bool:
    """Counts by the minute get no smaller in a merge of hours."""
    return rollup.dimensions == MINUTES and period.level > Level.HOUR


def _contents(
    tx: ReadTransaction, rollup: StoredRollup, period: Period, origin: int, *, rows: bool = False
) -> list[Piece]:
    """What a period holds, through the summaries inside it, or as the bare `rows` that a base would replace."""
    found = plan(tx, rollup, period.start, period.end, None if origin == FLEET else [origin], lambda _: not rows)
    return [piece for piece in found if piece.period.level.fits_in(period.level) and not (rows and piece.is_correction)]


def _is_settled(found: list[Piece], period: Period) -> bool:
    """Apache logs a request when it ends, so every busy period gets stragglers. A few are not worth a rewrite."""
    if period.level <= Level.HOUR and 1 < len(found) <= _STRAGGLERS:
        return max(piece.events for piece in found) > max(FEW, 0.8 * sum(piece.events for piece in found))
    return len(found) <= 1

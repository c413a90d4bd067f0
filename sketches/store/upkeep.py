"""Work in the background: compacting and summarising the periods that have changed, and applying the retention."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...config.datasets import DATASETS
from ...config.settings import Settings
from ...config.times import MINUTE
from ..periods import RECENT, Level, Period
from . import attachments
from .compaction import Compactor, is_summarised
from .merger import AMPLE, LITTLE
from .pieces import FLEET, StoredRollup
from .retention import retain
from .store import Store

_DELAY = (0, MINUTE, 2 * MINUTE, 10 * MINUTE, 30 * MINUTE, 5 * MINUTE)
"""By level number, how long the daemon waits after a change, so that a run of late lines costs one merge."""
_HUB_DELAY = (20, 3 * MINUTE, 5 * MINUTE, 10 * MINUTE, 30 * MINUTE, 7 * MINUTE)
"""Longer where peers deliver their parts of a period one after another."""
_SPARE_PAGES = 2048
"""Free pages beyond these go back to the disk."""


class CompactionTask(NamedTuple):
    period: Period
    rollup: StoredRollup


def compact_all(store: Store, settings: Settings, now: float) -> None:
    """Do all that is due."""
    for _ in upkeep(store, settings, now, gentle=False):
        pass


def upkeep(store: Store, settings: Settings, now: float, *, gentle: bool = True) -> Iterator[None]:
    """The same in short steps. If `gentle`, as for a daemon, it uses less memory and leaves fresh changes for later."""
    with store.write(durable=False) as tx:
        attachments.expire(tx, now)
    for dataset in DATASETS.values():
        if dataset.upkeep:
            dataset.upkeep(store, settings, now)
    compactor = Compactor(store, settings, LITTLE if gentle else AMPLE)
    yield from retain(store, settings, compactor, int(now))
    for level in Level:
        yield from settle(store, compactor, due(store, level, int(now), delayed=gentle), int(now))
    store.shrink(_SPARE_PAGES if gentle else 0)


def due(store: Store, level: Level, now: int, *, delayed: bool = False) -> list[CompactionTask]:
    """The finished periods that have changed, in order; if `delayed`, only those that changed a while ago."""
    where = "level = :level AND due <= :now"
    values = {"level": level, "now": now}
    with store.read() as tx:
        changed = tx.db.execute(
            f"SELECT start, rollup, seen FROM chores WHERE {where} ORDER BY 1, 2", values
        ).fetchall()
        if not changed:
            return []
        rollups = {rollup.id: rollup for rollup in tx.rollups()}
        delay = delayed * (_DELAY if all(origin.own for origin in tx.origins()) else _HUB_DELAY)[level]
    if delay and any(seen is None for _, _, seen in changed):
        with store.write(durable=False) as tx:
            tx.db.execute(f"UPDATE chores SET seen = :now WHERE {where} AND seen IS NULL", values)
    return [
        CompactionTask(Period(level, start), rollups[rollup])
        for start, rollup, seen in changed
        if not delay or (seen is not None and not 0 <= now - seen < delay)
    ]


def settle(store: Store, compactor: Compactor, tasks: Iterable[CompactionTask], now: int) -> Iterator[None]:
    """Leave each period as one piece for the fleet and one for each origin."""
    for period, rollup in tasks:
        with store.read() as tx:
            origins = tx.origins()
        minutes_needed = period.level == Level.HOUR and now < period.end + RECENT
        for origin in origins:
            if origin.own and period.level <= Level.HOUR and not minutes_needed:
                yield from compactor.compact(rollup, period, origin.id)
            if origin.own and period.level == Level.DAY:
                yield from compactor.compact_quiet_day(rollup, period, origin.id)
            if len(origins) > 1 and period.level >= Level.DAY:
                yield from compactor.summarise(rollup, period, origin.id)
        yield from compactor.summarise(rollup, period, FLEET)
        with store.write(durable=False) as tx:
            key = (*period, rollup.id)
            if is_summarised(tx, rollup, period):
                tx.db.execute("DELETE FROM chores WHERE level = ? AND start = ? AND rollup = ?", key)
                if minutes_needed:
                    tx.db.execute("INSERT INTO chores VALUES (?, ?, ?, ?, 0)", (*key, period.end + RECENT))
        yield

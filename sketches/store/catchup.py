"""All the upkeep that an import or a merge leaves, on every core."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from time import time

from ...config.settings import Settings
from ..periods import Level, Period
from ..pool import WorkerPool
from .compaction import Compactor
from .merger import AMPLE
from .store import Store
from .upkeep import CompactionTask, compact_all, due, settle

_WORTH_A_PROCESS = 1 << 20
"""Stored bytes that take about a tenth of a second to merge."""
_ROUNDS = ((Level.MINUTE, Level.HOUR, Level.DAY), (Level.WEEK, Level.MONTH), (Level.YEAR,))
"""Each is made from the one before."""

Job = list[CompactionTask]
"""What one process does in one go."""


def catch_up(settings: Settings, workers: int) -> None:
    """Close the store first: no connection survives a fork."""
    now = int(time())
    for levels in _ROUNDS if workers > 1 else ():
        with Store.create(settings) as store:
            jobs = _jobs(store, levels, workers, now)
        if len(jobs) > 1:
            pool = WorkerPool(len(jobs))
            list(pool.run(workers, partial(_work, pool, settings, jobs, now)))
    with Store.create(settings) as store:
        compact_all(store, settings, now)


def _jobs(store: Store, levels: tuple[Level, ...], workers: int, now: int) -> list[Job]:
    """Jobs that do not depend on each other, or none if there is little to do."""
    tasks = [task for level in levels for task in due(store, level, now)]
    spans = [Period.around(levels[-1], task.period.start) for task in tasks]
    # A quiet period's rollups are quicker together, so they are parted only to give every worker something to do.
    parted = len(set(spans)) < 4 * workers
    jobs, sizes = defaultdict(list), Counter[tuple[Period, int]]()
    for span, task in zip(spans, tasks, strict=True):
        key = span, task.rollup.id * parted
        jobs[key].append(task)
        sizes[key] += _bytes_within(store, task)
    return [jobs[key] for key, _ in sizes.most_common()] if sizes.total() >= _WORTH_A_PROCESS else []


def _bytes_within(store: Store, task: CompactionTask) -> int:
    """About how much a task has to read."""
    (level, start), end = task.period, task.period.end
    with store.read() as tx:
        query = (
            "SELECT total(size) * (count(*) > 1) FROM pieces"
            " WHERE rollup = ? AND level IN (?, ?) AND start >= ? AND start < ?"
        )
        return int(tx.db.execute(query, (task.rollup.id, level.finer, level, start, end)).fetchone()[0])


def _work(pool: WorkerPool, settings: Settings, jobs: list[Job], now: int) -> Iterator[int]:
    with Store.create(settings) as store:
        compactor = Compactor(store, settings, AMPLE)
        for index in pool.jobs():
            for _ in settle(store, compactor, jobs[index], now):
                pool.advance(index, 0)
            yield index

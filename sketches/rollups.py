"""Which tables are kept, how many values each keeps, and where each is cut in time."""

from collections.abc import Iterable
from datetime import UTC, tzinfo
from functools import cache

import numpy as np

from ..config.datasets import DATASETS, KEEP_OTHERWISE, Rollup
from ..config.errors import UsageError
from ..config.settings import Settings
from ..config.times import DAY, zone
from .events import Ints
from .periods import Level, Period
from .summary.folding import Limits

SAMPLE: Rollup = ("*",)
"""Stored like a rollup: events with all their dimensions and their minute, or a sample of them."""
MINUTES: Rollup = ("minute",)
"""Stored like a rollup: counts without sketches, by the minute and the dataset's `by_minute` dimensions."""

FEW = 4096
"""Up to this many events an hour, one table with all the dimensions is smaller and quicker than one for each rollup."""
SMALL = 4 * FEW
"""Up to this many, such a table answers about as quickly as a rollup's own, and so serves as a summary too."""
MAX_MINUTE_CELLS = 250_000

# Minutes keep more, so that the hour made from them finds its true heaviest values. Longer periods keep more because
# different values are heavy at different times.
_KEEP_MULTIPLIER = {Level.MINUTE: 4, Level.HOUR: 1, Level.DAY: 4, Level.WEEK: 10, Level.MONTH: 10, Level.YEAR: 10}


def is_plain(rollup: Rollup) -> bool:
    """Whether a stored rollup is really a list of dimensions."""
    return rollup not in (SAMPLE, MINUTES)


def is_quiet(level: Level, events: int) -> bool:
    """Whether a period's rows are one table, which has every event and serves as all the rollups and the sample."""
    return events <= (FEW if level <= Level.HOUR else 3 * SMALL)


def is_large_quiet_day(period: Period, events: int) -> bool:
    """Whether a day's one table is slow enough to read that each rollup also gets a summary of it."""
    return period.level == Level.DAY and events > SMALL and is_quiet(Level.DAY, events)


def has_quiet_days(period: Period, events: int) -> bool:
    """Whether a longer period's days are so small that a question can go to them for what its summary has folded."""
    return period.level > Level.DAY and events * DAY <= SMALL * (period.end - period.start)


def rollups_for(settings: Settings, dataset: str, dimensions: Iterable[str]) -> list[Rollup]:
    """The defaults, the user's own, and one for each of `dimensions` that none of those has."""
    known = DATASETS[dataset]
    configured = next((found for name, found in settings.sketches.rollups.items() if name == dataset), ())
    rollups: dict[frozenset[str], Rollup] = {}
    for rollup in (*known.rollups, *(tuple(sorted(set(rollup))) for rollup in configured)):
        rollups.setdefault(frozenset(rollup), rollup)
    covered = {"source"}.union(*rollups)
    return [*rollups.values(), *((*known.companions, name) for name in dimensions if name not in covered)]


def limits_for(settings: Settings, dataset: str, level: Level, *, slack: int = 1, quiet: bool = False) -> Limits:
    """A `quiet` table is small whatever it holds, so it folds only the dimensions that the user has limited."""
    known, chosen = DATASETS[dataset], settings.sketches.keep

    def keep(name: str) -> int | None:
        if quiet and name not in chosen:
            return None
        return chosen.get(name, known.keep.get(name, KEEP_OTHERWISE)) * _KEEP_MULTIPLIER[level] * slack

    return Limits(keep, settings.sketches.pin, known.outcomes)


def zone_edges(settings: Settings, period: Period) -> Ints:
    """Where a period's rollups are cut, so that the configured zone's hours, days, months and years are exact."""
    return np.array(period.edges(_zone(settings.timezone)))


@cache
def _zone(name: str | None) -> tzinfo:
    """A machine whose own zone is unknown can still read logs; a query says how to name one."""
    try:
        return zone(name)
    except UsageError:
        return UTC

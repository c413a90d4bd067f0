"""Service level objectives: which requests count and which are good, for new lines and for history alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..config.datasets import DATASETS, EVERYWHERE, quantity
from ..config.errors import UsageError, suggest
from ..config.settings import Settings
from ..config.slo import Objective
from ..config.times import DAY, zone
from .events import Events
from .periods import next_minute
from .query.columns import figures_of
from .query.figures import Row
from .query.filters import Filter, check_choices, parse_filter
from .query.matching import Key, matching
from .query.request import Query
from .query.series import series
from .query.spans import extent
from .store.store import ReadTransaction

DATASET = "access"
_NOT_FAILED = parse_filter("status_class!=5xx")
_LOGGED = "duration_logged"
_BOUNDS = ("", "_low", "_high")


@dataclass(frozen=True)
class Indicator:
    """An objective with its filters read."""

    objective: Objective
    query: Query

    def count(self, events: Events, host: str) -> tuple[int, int]:
        """How many of some requests count, and how many of those are good. `host` is the one that read them."""
        senders = events.dimension("host")
        hosts = senders.renamed([name or host for name in senders.values])
        counted = matching(self.query, replace(events, dimensions=events.dimensions | {"host": hosts}))
        good = counted & matching(replace(self.query, where=(_NOT_FAILED,)), events)
        if (limit := self.objective.microseconds()) is not None and "duration" in events.measures:
            good &= events.measures["duration"] <= limit
        return int(np.count_nonzero(counted)), int(np.count_nonzero(good))

    def history(
        self, tx: ReadTransaction, asked: Query, ranges: Sequence[tuple[int, int]]
    ) -> dict[Key, dict[int, Row]]:
        """As `series`, for the groups and further filters of `asked`. `FIGURES` names the columns."""
        counts = tuple(f"requests{bound}" for bound in _BOUNDS)
        everything = replace(asked, where=(*self.query.where, *asked.where), quantiles=(), columns=counts)
        served, share = replace(everything, where=(*everything.where, _NOT_FAILED), top=None), None
        if (limit := self.objective.microseconds()) is not None:
            served = replace(served, under=(limit / quantity("duration").scale,))
            share = next(each.stem for each in figures_of(served).values() if each.statistic == "under")
            served = replace(served, columns=(*counts, _LOGGED, *(share + bound for bound in _BOUNDS)))
        not_failed = series(tx, served, ranges)
        return {
            key: {
                place: self._row(row, not_failed.get(key, {}).get(place, Row()), share) for place, row in rows.items()
            }
            for key, rows in series(tx, everything, ranges).items()
        }

    def _row(self, everything: Row, not_failed: Row, share: str | None) -> Row:
        target = self.objective.target
        row = Row(target=target, **{f"requests{bound}": everything[f"requests{bound}"] for bound in _BOUNDS})
        # The fewest good requests make the lowest attainment when there are the most in all.
        for bound, opposite in zip(_BOUNDS, ("", "_high", "_low"), strict=True):
            quick = not_failed.get(f"{share}{bound}")
            slow = 0 if quick is None else (1 - float(quick)) * float(not_failed.get(_LOGGED) or 1)
            good = round(float(not_failed.get(f"requests{bound}") or 0) * (1 - slow))
            attainment = min(good / max(float(everything[f"requests{opposite}"] or 0), 1), 1)
            row[f"good{bound}"], row[f"attainment{bound}"] = good, attainment
            row[f"budget_remaining{bound}"] = 1 - (1 - attainment) / (1 - target)
        return row


FIGURES = (
    "target",
    *(name + bound for name in ("requests", "good", "attainment", "budget_remaining") for bound in _BOUNDS),
)


def indicators(settings: Settings) -> list[Indicator]:
    """Raises `UsageError` for a filter that cannot be read."""
    return [
        Indicator(each, Query(dataset=DATASET, where=_filters(each, settings), zone=zone(settings.timezone)))
        for each in settings.objectives
    ]


def attainments(tx: ReadTransaction, settings: Settings, asked: Query, now: int) -> tuple[list[Row], tuple[int, int]]:
    """A row for each objective, and the range: unless `asked` says otherwise, the 30 days up to the newest request."""
    newest = min((extent(tx, DATASET) or (0, now))[1], now)
    until = asked.until or max(newest, (asked.since or 0) + 1)
    since = max(until - 30 * DAY, 0) if asked.since is None else asked.since
    since, until = next_minute(since), next_minute(until)
    rows = []
    for each in indicators(settings):
        found = each.history(tx, replace(asked, since=None, until=None), [(since, until)]).get((), {})
        row = found.get(0) or Row(target=each.objective.target, **dict.fromkeys(FIGURES[1:7], 0))
        rows.append(Row(slo=each.objective.name, **{name: row.get(name) for name in FIGURES}))
    return rows, (since, until)


def _filters(objective: Objective, settings: Settings) -> tuple[Filter, ...]:
    own = [name for source in settings.sources for name in source.dimensions]
    known = [*DATASETS[DATASET].dimensions, *own, *EVERYWHERE]
    try:
        filters = tuple(parse_filter(text, zone(settings.timezone)) for text in objective.where)
        check_choices(filters, own)
        for name in (each.dimension for each in filters if each.dimension not in known):
            raise ValueError(f"requests have no dimension {name!r}; {suggest(name, known)}")
    except ValueError as error:
        raise UsageError(f"the objective {objective.name!r}: where: {error}") from None
    return filters

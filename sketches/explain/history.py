"""Reading a range, and the same hours of earlier days and weeks, as weighted events."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from ...config.datasets import DATASETS, EVERYWHERE
from ...config.times import DAY, MINUTE
from ..query.dimensions import known_dimensions
from ..query.request import Query
from ..query.weighted import WeightedEvents, weighted_events
from ..store.store import ReadTransaction
from .observed import Observed

_ROWS, _EARLIER_ROWS = 300_000, 50_000
_DAYS_BACK, _WEEKS_BACK = range(1, 8), range(1, 4)
_FIRST = ("host", "route", "logger", "vhost", "source")
"""Where two dimensions pick out the same events, an operator would rather hear these."""
_GAP = 0.25
"""A stretch with less than this share of the usual events was read only in part, and shows nothing usual."""


@dataclass(frozen=True)
class History:
    observed: Observed
    length: int
    """The minutes of each stretch. It is at least a day, so that a short range is seen in the light of its day."""
    earlier: int
    """How many earlier stretches there are."""
    alike: list[int]
    """Those that began on the same kind of day: a weekday, or at the weekend."""
    unsampled: int
    """The events of the range that are known only by the hour."""


class _Stretch(NamedTuple):
    start: int
    found: WeightedEvents
    alike: bool = False


def read_history(tx: ReadTransaction, query: Query) -> History:
    assert query.since is not None and query.until is not None
    start = max(min(query.since, query.until - DAY), 0)
    stored = {name for rollup in tx.rollups(query.dataset) for name in rollup.dimensions}
    derived = DATASETS[query.dataset].derived.keys() - stored
    known = [name for name in known_dimensions(tx, query.dataset) if name not in derived and name not in EVERYWHERE]
    query = replace(query, by=tuple(dict.fromkeys([*(n for n in _FIRST if n in (*known, *EVERYWHERE)), *known])))
    now = _Stretch(start, weighted_events(tx, replace(query, since=start), _ROWS))
    # What has not been read yet is no fall in traffic.
    length = int(now.found.events.times.max(initial=start) - start) // MINUTE + 1
    earlier = list(_earlier(tx, query, start, length))
    usual = np.median([each.found.weights.sum() for each in earlier]) if earlier else 0
    earlier = [each for each in earlier if each.found.weights.sum() >= _GAP * usual]
    numbers = range(1, len(earlier) + 1)
    alike = [number for number in numbers if earlier[number - 1].alike] or list(numbers)
    return History(_observed([now, *earlier], query.by), length, len(earlier), alike, now.found.unsampled)


def _earlier(tx: ReadTransaction, query: Query, start: int, length: int) -> Iterator[_Stretch]:
    """The same hours of earlier days and weeks, where they are stored by the minute."""
    days = -(-length * MINUTE // DAY)
    shifts = {days * back for back in _DAYS_BACK} | {-(-days // 7) * 7 * back for back in _WEEKS_BACK}
    local = datetime.fromtimestamp(start, query.zone)
    middle = local + timedelta(minutes=length // 2)
    for shift in map(timedelta, sorted(shifts)):
        if (since := int((local - shift).timestamp())) >= 0:
            found = weighted_events(tx, replace(query, since=since, until=since + length * MINUTE), _EARLIER_ROWS)
            if len(found.events) and not found.unsampled:
                yield _Stretch(since, found, ((middle - shift).weekday() > 4) == (middle.weekday() > 4))


def _observed(stretches: list[_Stretch], names: Iterable[str]) -> Observed:
    whole = WeightedEvents.concatenate([each.found for each in stretches])
    events, sizes = whole.events, [len(each.found.events) for each in stretches]
    columns = {name: events.dimension(name) for name in names}
    return Observed(
        stretches[0].start,
        np.arange(len(stretches)).repeat(sizes),
        (events.times - np.repeat([each.start for each in stretches], sizes)) // MINUTE,
        whole.weights,
        {name: column for name, column in columns.items() if len(column.values) > 1},
        whole.failed,
        events.measures["duration"],
    )

"""From events to the deltas that a commit stores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from time import time
from typing import NamedTuple

import numpy as np

from ..config.datasets import DATASETS, Rollup
from ..config.settings import Settings
from ..config.times import DAY, HOUR, MINUTE
from .events import Events, Ints, Value, rows_by_key
from .familiar import DayTables, EarlierDays
from .periods import RECENT, Level, Period
from .rollups import is_quiet
from .summary.cells import Cells
from .summary.decoding import Packed
from .summary.encoding import encode
from .tables import tabulate

_MAX_WAITING = 500_000
"""Events wait as columns, some 70 bytes each, so that an hour is sketched in as few goes as memory allows."""
_MAX_WAITING_IN_TURNS = 1_500_000
"""More may wait where files over the same hours take turns, since each hour is then still getting more."""
_PERIOD_WEIGHT = 50
"""However few its events, an hour's tables take the memory of this many."""
_QUIET_STRETCH = 3 * HOUR
_BUSY_HOUR = 2048
"""With this many events to an hour, a part is worth dividing on its own, and its day is hardly a quiet one."""


class Delta(NamedTuple):
    """The cells that some events add to one rollup in one period."""

    dataset: str
    rollup: Rollup
    period: Period
    events: int
    payload: bytes
    host: str | None = None
    """The host that logged the events, if it is not the one that read them."""

    @staticmethod
    def of(dataset: str, rollup: Rollup, period: Period, cells: Cells) -> "Delta":
        return Delta(dataset, rollup, period, int(cells.counts.sum()), encode(cells))


class Batch:
    """The events since the last commit. `weight` is the memory that they take, in events."""

    def __init__(self, settings: Settings, stored: DayTables = lambda *_: ()) -> None:
        """`stored` reads what earlier batches have committed."""
        self._settings, self._stored = settings, stored
        self._earlier = EarlierDays(self._day_tables)
        self._waiting: list[Events] = []
        self._waiting_count, self._in_turns = 0, False
        self._deltas = defaultdict[int, list[Delta]](list)
        """By the start of their day."""
        self._values: dict[tuple[str, str], Sequence[Value]] = {}
        """Each dimension's latest list. In a flood the lists follow each other, and the events keep the old ones."""
        self.weight = 0

    def add(self, events: Events) -> None:
        if not len(events):
            return
        self._in_turns |= bool(self._waiting) and events.times.item(0) < self._waiting[-1].times.item(-1) - HOUR // 2
        self._waiting.append(events)
        self._waiting_count += len(events)
        self.weight += len(events) + min(int(np.ptp(events.times)) // HOUR, len(events)) * _PERIOD_WEIGHT
        for name, column in events.dimensions.items():
            if (before := self._values.get((events.dataset, name), ())) is not column.values:
                self._values[events.dataset, name] = column.values
                self.weight += len(before)
        if self._waiting_count >= (_MAX_WAITING_IN_TURNS if self._in_turns else _MAX_WAITING):
            self._sketch(time(), spare=_MAX_WAITING * 9 // 10)

    def finish(self, now: float) -> list[Delta]:
        self._sketch(now, spare=0)
        return self.take()

    def take(self) -> list[Delta]:
        """Hand over the deltas that have been made. The events that are waiting stay, so no hour is cut in two."""
        deltas, self.weight = list(chain.from_iterable(self._deltas.values())), self._waiting_count
        self._deltas.clear()
        self._values.clear()
        return deltas

    def _sketch(self, now: float, spare: int) -> None:
        """Sketch the waiting events, but for up to `spare` of the newest period, which is likely to get more."""
        waiting, self._waiting, self._waiting_count, self._in_turns = self._waiting, [], 0, False
        newest = max((int(part.times.max()) for part in waiting), default=0) if spare else 0
        for period, parts in _by_period(waiting, int(now)):
            count = sum(map(len, parts))
            may_be_quiet_day = period.start // DAY == newest // DAY and count < _BUSY_HOUR
            if (may_be_quiet_day or period.start <= newest < period.end) and self._waiting_count + count <= spare:
                self._waiting += parts
                self._waiting_count += count
                continue
            together = Events.concatenate(parts)
            parts.clear()
            for host, events in together.by_host():
                familiar = self._earlier.familiar(events.dataset, period)
                for rollups, payload in tabulate(events, self._settings, period, now, familiar):
                    self._deltas[period.start // DAY * DAY] += [
                        Delta(events.dataset, each, period, len(events), payload, host) for each in rollups
                    ]

    def _day_tables(self, dataset: str, dimension: str, day: Period) -> Iterator[Packed]:
        yield from self._stored(dataset, dimension, day)
        own = [each for each in self._deltas[day.start] if each.dataset == dataset and dimension in each.rollup]
        if own:
            yield Packed([each.payload for each in own if each.rollup == own[0].rollup])


def _by_period(parts: list[Events], now: int) -> Iterator[tuple[Period, list[Events]]]:
    """Each dataset's events in order of time: by the minute if they are recent, else by the hour or the quiet day.

    A period's events are taken out only when its turn comes, since there may be tens of thousands of periods.
    """
    recent = range((now - RECENT) // HOUR * HOUR, (now + HOUR) // MINUTE * MINUTE)

    def period(time: int) -> Period:
        return Period.around(Level.MINUTE if time in recent else Level.HOUR, time)

    found = defaultdict[tuple[Period, str], list[tuple[Events, Ints | slice]]](list)
    mixed = defaultdict(list)
    for part in parts:
        first = period(int(part.times.min()))
        if first == (last := period(int(part.times.max()))):
            found[first, part.dataset].append((part, slice(None)))
        elif last.end <= recent.start and len(part) * HOUR >= _BUSY_HOUR * (last.end - first.start):
            for hour, rows in rows_by_key(part.times // HOUR):
                found[period(hour * HOUR), part.dataset].append((part, _as_slice(rows)))
        else:
            mixed[part.dataset].append(part)
    parts.clear()
    for dataset in list(mixed):
        events = Events.concatenate(mixed.pop(dataset))
        taken = {own.start // DAY for own, name in found if name == dataset}
        for day, rows in rows_by_key(events.times // DAY):
            whole, times = Period(Level.DAY, day * DAY), events.times[rows]
            if whole.end <= recent.start and day not in taken and _is_quiet_day(dataset, times):
                found[whole, dataset].append((events, rows))
                continue
            # An hour's key is odd and a minute's even, because an hour and its first minute start together.
            by_minute = (times >= recent.start) & (times < recent.stop)
            for _, places in rows_by_key(np.where(by_minute, times // MINUTE * MINUTE, times // HOUR * HOUR + 1)):
                found[period(times.item(places[0])), dataset].append((events, rows[places]))
    for key in sorted(found, key=lambda key: key[0].start):
        yield key[0], [events.take(rows) for events, rows in found.pop(key)]


def _as_slice(rows: Ints) -> Ints | slice:
    """Ascending rows as a slice, if they have no gaps. Taking them then copies nothing."""
    return slice(rows.item(0), rows.item(-1) + 1) if rows.item(-1) - rows.item(0) < len(rows) else rows


def _is_quiet_day(dataset: str, times: Ints) -> bool:
    """Whether some events of a day are best kept as one table. A short stretch may be the edge of a busy day."""
    return (
        bool(DATASETS[dataset].by_minute) and is_quiet(Level.DAY, len(times)) and int(np.ptp(times)) >= _QUIET_STRETCH
    )

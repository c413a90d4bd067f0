"""Events by host and hour, as the store has them and as the logs have them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ...config.settings import Settings
from ...config.times import DAY, HOUR
from ...sketches.store.replacing import stored_events
from ...sketches.store.store import ReadTransaction
from ..ledger.index import Segment
from ..ledger.setup import Setup
from ..parsing import Parsed, Parsers
from .logs import Part
from .parts import PartReader, Unavailable, on_every_core


class HostPeriod(NamedTuple):
    """What the store can replace on its own: an hour, or a day whose hours have expired."""

    host: str
    start: int
    end: int


def stored_counts(tx: ReadTransaction) -> defaultdict[str, Counter[HostPeriod]]:
    """By source, what this store has read itself."""
    counts = defaultdict[str, Counter[HostPeriod]](Counter)
    for dataset in ("access", "app"):
        for source, hosts in stored_events(tx, dataset).items():
            for host, periods in hosts.items():
                counts[source].update({HostPeriod(host, *period): count for period, count in periods.items()})
    return defaultdict(Counter, {source: in_periods(each, each) for source, each in counts.items()})


def in_periods(hours: Counter[HostPeriod], stored: Counter[HostPeriod]) -> Counter[HostPeriod]:
    """Counts by hour, added up by day where the store has only the day."""
    counts = Counter[HostPeriod]()
    for hour, count in hours.items():
        day = HostPeriod(hour.host, start := hour.start // DAY * DAY, start + DAY)
        counts[day if day in stored else hour] += count
    return counts


class PartCounts(NamedTuple):
    """What a part holds."""

    hours: Counter[HostPeriod]
    segments: list[Segment]
    problem: str | None = None


def count_parts(parts: Sequence[Part], settings: Settings, setups: Sequence[Setup] = ()) -> list[PartCounts]:
    """Read nothing but the times, with the parts' own setups or with one given for each."""

    def work(numbers: Iterator[int]) -> Iterator[tuple[int, PartCounts]]:
        with PartReader(Parsers(settings, only=())) as reader:
            for number in numbers:
                yield number, _count_part(reader, parts[number], setups[number] if setups else None)

    return [found for _, found in sorted(on_every_core(parts, work))] if parts else []


def _count_part(reader: PartReader, part: Part, setup: Setup | None) -> PartCounts:
    hours = Counter[HostPeriod]()

    def count(parsed: Parsed, _: int) -> None:
        for host, events in chain.from_iterable(each.by_host() for each in parsed.events):
            starts, counts = np.unique(events.times // HOUR * HOUR, return_counts=True)
            hours.update(
                {
                    HostPeriod(host or "", at, at + HOUR): n
                    for at, n in zip(starts.tolist(), counts.tolist(), strict=True)
                }
            )

    try:
        return PartCounts(hours, reader.read(part, count, setup))
    except Unavailable as error:
        return PartCounts(Counter(), [], str(error))

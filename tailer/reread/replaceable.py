"""Which of a source's stored periods its logs can replace, and which lines were counted in them.

A rebuild removes some periods and adds some lines. Each event stays counted once only if those lines are exactly the
ones that the periods hold. So everything here goes by the times that the lines were given when they were last read.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...config.errors import LogsketchError
from ...config.settings import Settings
from ...config.times import HOUR
from ...sketches.events import Events
from ...sketches.periods import joined
from ..ledger.index import ALWAYS, Interval, Segment, overlap, without
from ..parsing import Parsed, Parsers
from .counts import HostPeriod, count_parts, in_periods
from .logs import Part
from .parts import PartReader, Unavailable, on_every_core

MOST_CUTS = 20_000
"""How often the lines of one segment may go back and forth across the edge of a range."""

Ranges = Mapping[str, Sequence[Interval]]
"""By host, in order and apart."""


class Choice(NamedTuple):
    ranges: Ranges
    replaced: Counter[HostPeriod]
    kept: list[HostPeriod]
    """Those that were asked for, but whose lines are not all there."""
    deleted: Sequence[HostPeriod] = ()
    """Those that only the logs have, or have whole."""

    def of_host(self, host: str) -> "Choice":
        return Choice(
            {host: self.ranges[host]} if host in self.ranges else {},
            Counter({period: count for period, count in self.replaced.items() if period.host == host}),
            [period for period in self.kept if period.host == host],
        )


def choose(
    settings: Settings,
    stored: Counter[HostPeriod],
    present: Sequence[Part],
    gone: Sequence[Part],
    window: Interval,
    cuts: Mapping[str, Collection[int]],
) -> Choice:
    """Periods that were deleted stay so, unless the window has a start and so asks for them.

    Those that were deleted in part, at a host's `cuts`, likewise stay as they are.
    """
    asked = Counter({period: count for period, count in stored.items() if overlap([period[1:]], [window])})
    edges = [window[0] // HOUR * HOUR, -(-window[1] // HOUR) * HOUR, *(time for period in asked for time in period[1:])]
    whole = min(edges), max(edges)
    present = [part for part in present if overlap(part.segment.times, [whole])]
    counted, vouched = _count(settings, stored, asked, present, gone, whole)
    kept = [period for period in asked if period not in vouched and counted[period] < asked[period]]
    cut = {period for period in asked for time in cuts.get(period.host, ()) if period.start < time < period.end}
    deleted = [period for period in counted if (period not in stored or period in cut) and window[0] == ALWAYS[0]]
    replaced = Counter(
        {period: count for period, count in asked.items() if period in vouched or counted[period] >= count}
    )
    for period in cut.intersection(deleted):
        del replaced[period]
    times: dict[str, list[int]] = {}
    for period in [*replaced, *counted.keys() - stored.keys() - set(deleted)]:
        if overlap([period[1:]], [whole]):
            times.setdefault(period.host, []).extend(period[1:])
    holes = [*kept, *deleted]
    ranges = {
        host: without((min(each), max(each)), (period[1:] for period in holes if period.host == host))
        for host, each in times.items()
    }
    return Choice(ranges, replaced, kept, deleted)


def _count(
    settings: Settings,
    stored: Counter[HostPeriod],
    asked: Counter[HostPeriod],
    present: Sequence[Part],
    gone: Sequence[Part],
    whole: Interval,
) -> tuple[Counter[HostPeriod], set[HostPeriod]]:
    """The events that the logs have in some periods, and the other periods, for which their totals vouch.

    The index has only each segment's total. That is proof enough where the totals of the store and the logs agree,
    so only the segments at the edges, and near what is gone, need to be read for their hours.
    """
    lost = joined(each for part in gone for each in part.segment.times)
    doubtful = joined([*without(ALWAYS, [whole]), *(period[1:] for period in asked if overlap([period[1:]], lost))])
    unread = [
        part
        for part in present
        if not overlap(part.segment.times, doubtful) and part.setup.source.host_from != "envelope"
    ]
    batch, counted = list(set(present) - set(unread)), Counter[HostPeriod]()
    for attempt in range(3):
        batch.sort(key=lambda part: (part.log.entry.key, part.segment.start))
        for found in count_parts(batch, settings):
            counted += in_periods(found.hours, stored)
        spans = {host: joined(_times_of(host, unread)) for host in {part.setup.host for part in unread}}
        touched = {period for period in asked if overlap([period[1:]], spans.get(period.host, ()))}
        missing = sum(asked[period] - counted[period] for period in touched)
        if missing == sum(part.segment.events for part in unread):
            break
        # Most often it is the first period that began in a log of which nothing is known.
        first = [min((period[1:] for period in touched), default=ALWAYS) if attempt == 0 else ALWAYS]
        batch = [part for part in unread if overlap(part.segment.times, first) or attempt]
        unread = [part for part in unread if not overlap(part.segment.times, first) and not attempt]
    return counted, touched


def _times_of(host: str, parts: Sequence[Part]) -> Iterator[Interval]:
    return (each for part in parts if part.setup.host == host for each in part.segment.times)


def parts_within(
    settings: Settings, parts: Sequence[Part], ranges: Mapping[str, Ranges], workers: int | None = None
) -> tuple[list[Part], dict[Part, str]]:
    """The parts with just the lines in each source's ranges, and the reason for each that could not be read.

    Segments that cross an edge are cut up, in their logs' `segments` too.
    """
    inside, crossing, problems = list[Part](), list[Part](), {}
    for part in parts:
        by_host = ranges.get(part.source, {})
        any_host = part.setup.source.host_from == "envelope"
        own = joined(each for host in by_host if any_host or host == part.setup.host for each in by_host[host])
        if overlap(part.segment.times, own):
            (crossing if any_host or overlap(part.segment.times, without(ALWAYS, own)) else inside).append(part)
        elif own and not part.segment.events:
            inside.append(part)

    def work(numbers: Iterator[int]) -> Iterator[tuple[int, list[tuple[Segment, bool]] | str]]:
        with PartReader(Parsers(settings, only=(), spans=True)) as reader:
            for number in numbers:
                try:
                    yield number, _cut(reader, crossing[number], ranges[crossing[number].source])
                except Unavailable as error:
                    yield number, str(error)

    for number, pieces in on_every_core(crossing, work, workers=workers) if crossing else ():
        part = crossing[number]
        if isinstance(pieces, str):
            problems[part] = pieces
        else:
            cut = part.log.splice(part, [segment for segment, _ in pieces])
            inside += [piece for piece, (_, within) in zip(cut, pieces, strict=True) if within]
    return inside, problems


def _cut(reader: PartReader, part: Part, ranges: Ranges) -> list[tuple[Segment, bool]]:
    """A part's lines as segments that are each wholly within the ranges or wholly outside."""
    starts, verdicts = [np.zeros(0, np.int64)], [np.zeros(0, np.bool_)]

    def note(parsed: Parsed, offset: int) -> None:
        starts.extend(spans[:, 0] + offset for spans in parsed.spans)
        verdicts.extend(_within(events, ranges) for events in parsed.events)

    segments = reader.read(part, note)
    order = np.concatenate(starts).argsort()
    within = np.concatenate(verdicts)[order]
    cuts = np.concatenate(starts)[order][np.diff(within).nonzero()[0] + 1].tolist()
    if len(cuts) > MOST_CUTS:
        raise LogsketchError(
            f"{part.log.position.path}: its lines are too far out of order to rebuild only some; widen the range"
        )
    if cuts:
        segments = reader.read(part, lambda *_: None, cuts=cuts)
    if sum(segment.events for segment in segments) != len(within):
        raise Unavailable(f"{part.log.position.path}: its events overlap, so they cannot be parted by time")
    first = bool(within[:1].all())
    return [(segment, first != bisect_right(cuts, segment.start) % 2) for segment in segments]


def _within(events: Events, ranges: Ranges) -> NDArray[np.bool_]:
    hosts, within = events.dimension("host"), np.zeros(len(events), np.bool_)
    for code, host in enumerate(hosts.values):
        if host is not None and host in ranges:
            within |= (hosts.codes == code) & (
                np.array(ranges[host]).ravel().searchsorted(events.times, "right") % 2 == 1
            )
    return within

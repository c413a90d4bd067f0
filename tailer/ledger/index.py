"""The index from time to place in one log. It is small enough to be stored with the position at every commit."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import chain
from operator import itemgetter

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ...config.times import DAY
from ...sketches.periods import joined

SEGMENT = 2 << 20
"""A segment takes new lines until it has this many bytes."""
MOST_SEGMENTS = 256
"""Beyond these, neighbours are joined."""
_MOST_INTERVALS = 4

Interval = tuple[int, int]
"""From a time up to, but not including, another."""
ALWAYS = (-(1 << 40), 1 << 40)


class Segment(msgspec.Struct, frozen=True, array_like=True):
    """A range of a log that was read with one setup. It ends where the next starts, or where counting has stopped."""

    start: int
    before: int
    """The hash of the bytes before `start`."""
    context: bytes
    setup: str
    """The key of its `Setup`; empty until a log that was read without an index has been given one."""
    events: int
    times: tuple[Interval, ...]
    """These cover its events. There is more than one so that a wild date does not make it span years."""

    def extended(self, events: int, times: Sequence[Interval]) -> "Segment":
        if len(times) == len(self.times) == 1:  # The daemon comes here for each file in each turn.
            ((first, last),), ((start, end),) = self.times, times
            if first <= start <= last + DAY:
                return replace(self, events=self.events + events, times=((first, max(last, end)),))
        near = joined((start, end + DAY) for start, end in (*self.times, *times))
        covered = [(start, end - DAY) for start, end in near]
        while len(covered) > _MOST_INTERVALS:
            at = min(range(len(covered) - 1), key=lambda at: covered[at + 1][0] - covered[at][1])
            covered[at : at + 2] = [(covered[at][0], covered[at + 1][1])]
        return replace(self, events=self.events + events, times=tuple(covered))


def window_of(since: int | None, until: int | None) -> Interval:
    return ALWAYS[0] if since is None else since, ALWAYS[1] if until is None else until


def overlap(some: Iterable[Interval], others: Sequence[Interval]) -> bool:
    """`others` are in order and apart."""
    return any(
        (at := bisect_right(others, start, key=itemgetter(1))) < len(others) and others[at][0] < end
        for start, end in some
    )


def without(whole: Interval, holes: Iterable[Interval]) -> list[Interval]:
    edges = [whole[0], *chain.from_iterable(joined(holes)), whole[1]]
    pieces = ((max(start, whole[0]), min(end, whole[1])) for start, end in zip(edges[::2], edges[1::2], strict=True))
    return [(start, end) for start, end in pieces if start < end]


def intervals_of(times: NDArray[np.int64]) -> list[Interval]:
    first, last = int(times.min()), int(times.max())
    if last - first <= DAY:
        return [(first, last + 1)]
    times = np.sort(times)
    gaps, most = np.diff(times), min(_MOST_INTERVALS, len(times) - 1)
    cuts = np.sort(gaps.argpartition(-most)[-most:])
    return list(zip([first, *times[cuts + 1].tolist()], [*(times[cuts] + 1).tolist(), last + 1], strict=True))


def has_room(segment: Segment, end: int) -> bool:
    return end - segment.start < SEGMENT


def appended(index: Sequence[Segment], segments: Iterable[Segment]) -> tuple[Segment, ...]:
    """An index with the segments that follow it."""
    longer = _extended(list(index), segments, SEGMENT)
    if len(longer) > max(MOST_SEGMENTS, len(index)):
        longer = _extended([], longer, 2 * longer[-1].start // MOST_SEGMENTS)
    return tuple(longer)


def _extended(index: list[Segment], segments: Iterable[Segment], size: int) -> list[Segment]:
    for segment in segments:
        if index and index[-1].setup == segment.setup and segment.start - index[-1].start < size:
            index[-1] = index[-1].extended(segment.events, segment.times)
        else:
            index.append(segment)
    return index

"""Where to cut plain logs, so that several processes can read them and each hour is sketched in one go."""

from collections.abc import Iterable, Iterator

from ...config.times import DAY, HOUR
from ..files.content import BEHIND, Content
from ..ledger.fingerprint import Fingerprint
from ..parsing import Parser

_PROBE = 1 << 12
_GUESSES = 5
_QUIET_DAY = 4 << 20
"""About the most text of a day that is stored as one table."""


def even_places(content: Content, parser: Parser, start: int, count: int) -> list[int]:
    """Where to part the text after `start` into about equal ranges. A period cut in two must be merged again."""
    length = _end(content) - start
    nears = [start + length * index // count for index in range(1, count)]
    return [_start_of_period(content, parser, near, length // count // 4) for near in nears]


def places_of(content: Content, parser: Parser, start: int, times: Iterable[int]) -> Iterator[int]:
    """About where the text after `start` reaches each of some ascending times."""
    for time in times:
        yield (start := _place_of(content, parser, time, start, _end(content)))


def cuts(content: Content, parser: Parser, seen: Fingerprint, places: Iterable[int]) -> Iterator[Fingerprint]:
    """The end of a range near each place, and of a last that stops a little short of the end. A range may be empty."""
    for near in (*places, _end(content)):
        boundary = parser.boundary(content.peek(near, BEHIND))
        if boundary is not None and near + boundary > seen.length:
            seen = seen.extended(content.peek, near + boundary)
        yield seen


def span(content: Content, parser: Parser, start: int) -> range:
    """About the times of the text after `start`."""
    return range(time_at(content, parser, start), time_at(content, parser, _end(content)))


def time_at(content: Content, parser: Parser, offset: int) -> int:
    """0 if no event is near."""
    return parser.latest_time(content.peek(offset, _PROBE)) or parser.latest_time(content.peek(offset, BEHIND))


def _end(content: Content) -> int:
    return max((content.length() or 0) - BEHIND, 0)


def _place_of(content: Content, parser: Parser, time: int, start: int, end: int) -> int:
    """A few steps guess from the times at both ends, which mostly is enough; the rest halve the range."""
    earliest, latest, guesses = time_at(content, parser, start), time_at(content, parser, end), _GUESSES
    if not earliest < time <= latest:
        return start if time <= earliest else max(start, end)
    while end - start > _PROBE:
        share, guesses = (time - earliest) / (latest - earliest) if guesses > 0 else 0.5, guesses - 1
        at = min(max(start + int(share * (end - start)), start + _PROBE // 2), end - _PROBE // 2)
        if (found := time_at(content, parser, at)) < time:
            start, earliest = at, found
        else:
            end, latest = at, found
    return end


def _start_of_period(content: Content, parser: Parser, near: int, reach: int) -> int:
    """The nearest place within reach where a quiet day begins, or else an hour, or else `near`."""
    time = time_at(content, parser, near)
    for length, within in ((DAY, min(reach, _QUIET_DAY)), (HOUR, reach)):
        first, start, end = time // length * length, near - within, near + within
        places = (_place_of(content, parser, each, start, end) for each in (first, first + length))
        if found := [at for at in places if start < at < end]:
            return min(found, key=lambda at: abs(at - near))
    return near

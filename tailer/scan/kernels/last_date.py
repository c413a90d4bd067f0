"""The last date that was read. The next line's mostly differs from it in no more than its minute and its second."""

from ....sketches.compiler.machine import LANES, Bytes, inlined, kernel, lanes_between, lanes_differ
from ..ops import Part
from ..state import FIRST_SECOND, LAST_SECOND, NINE, NONE, ZERO, LastDate, Line, Scan
from .text import WIDE

_LOOKAHEAD = 3
"""No piece of a date looks further than this beyond its end."""
_MINUTE, _SECOND = Part.MINUTE.value, Part.SECOND.value


@inlined
def _seconds(last: LastDate, text: Bytes, at: int) -> int:
    """Since the start of the hour, or `NONE`."""
    minute: int = text[at + last.minute] * 10 + text[at + last.minute + 1] - 11 * ZERO
    second: int = text[at + last.second] * 10 + text[at + last.second + 1] - 11 * ZERO
    return minute * 60 + second if minute <= 59 and second <= 60 else NONE


@kernel
def remember(scan: Scan, index: int, text: Bytes, start: int, stop: int, line: Line) -> None:
    """Keep the date that op `index` has just read in a line."""
    last = scan.last_date
    last.start, last.length, last.compared = start, stop - start, min(stop + _LOOKAHEAD, line.end) - start
    last.op, last.fraction, last.clock_digits = index if last.compared < WIDE else NONE, scan.fraction, 0
    last.time, last.clock, last.offset = line.time, line.clock, line.offset
    last.minute, last.second = scan.places[_MINUTE], scan.places[_SECOND]
    parts = scan.known_parts & (1 << _MINUTE | 1 << _SECOND | 1 << Part.EPOCH.value)
    is_safe = FIRST_SECOND + 3600 <= line.time <= LAST_SECOND - 3600 and last.op != NONE
    if is_safe and parts == 1 << _MINUTE | 1 << _SECOND and min(last.minute, last.second) != NONE:
        last.clock_digits, last.hour = 3 << last.minute | 3 << last.second, line.time - _seconds(last, text, start)


@inlined
def repeated_end(last: LastDate, index: int, text: Bytes, at: int, line: Line) -> int:
    """If op `index` would find much the same date here, give the line its time, and return its end. Else `NONE`."""
    if last.op != index or min(line.end - at, last.length + _LOOKAHEAD) != last.compared:
        return NONE
    changed, time = lanes_differ(text, at, text, last.start, last.compared), last.time
    if last.compared > LANES:
        changed |= lanes_differ(text, at + LANES, text, last.start + LANES, last.compared - LANES) << LANES
    if changed != 0:
        digits = lanes_between(text, at, ZERO, NINE) | lanes_between(text, at + LANES, ZERO, NINE) << LANES
        if changed & ~(digits & (last.fraction | last.clock_digits)) != 0:
            return NONE
        if last.clock_digits != 0:
            time = last.hour + _seconds(last, text, at)
            if time < last.hour:
                return NONE
    line.time, line.clock, line.offset = time, last.clock, last.offset
    return at + last.length

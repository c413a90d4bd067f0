"""Reading the pieces of a date, and adding them up to seconds."""

from ....sketches.compiler.machine import Bytes, inlined, kernel, load_word
from ..ops import Op, Part, Step
from ..state import COLON, DASH, FIRST_SECOND, LAST_SECOND, NINE, NONE, PLUS, ZERO, Clock, Line, Scan
from .text import WIDE, is_letter, peek, range_end, read_digits, same, token, word_at

_DAY = 86400
_UNKNOWN = 1 << 30
_LOWER_CASE = 0x2020202020202020
# Names that mean one offset everywhere. Any other, such as CST or IST, leaves the time to the source's zone.
_ZONES = {
    "z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "msk": 3, "hkt": 8,
    "sgt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13, "edt": -4, "est": -5, "mdt": -6,
    "mst": -7, "pdt": -7,
}  # fmt: skip
_ZONE_NAMES, _ZONE_HOURS = tuple(token(name.encode())[0] for name in _ZONES), tuple(_ZONES.values())


@inlined
def literal_follows(scan: Scan, op: Op, text: Bytes, at: int, end: int) -> bool:
    if at + op.length > end or load_word(text, at) & op.head_mask != op.head:
        return False
    return op.length <= 8 or same(text, at, scan.literals, op.literal, op.length)


@inlined
def run_end(scan: Scan, op: Op, text: Bytes, at: int, end: int) -> int:
    """The end of the bytes that are in the op's set."""
    limit, flags, charset = min(end, at + op.high), scan.literals, op.charset
    if op.first_byte != NONE:
        return range_end(text, at, limit, op.first_byte, op.last_byte)
    while at < limit and flags[charset + text[at]] != 0:
        at += 1
    return at


@kernel
def read_word(scan: Scan, op: Op, text: Bytes, at: int, end: int) -> tuple[int, int]:
    """The value and the end of the first word in the op's table that its literal follows; or 0 and `NONE`."""
    if at >= end:
        return 0, NONE
    table, bucket = scan.literals, op.charset + 2 * text[at]
    entry = op.charset + (table[bucket] | table[bucket + 1] << 8)
    while table[entry] != 0:
        after = at + table[entry]
        found = after <= end and same(text, at, table, entry + 2, after - at)
        if found and not is_letter(peek(text, after, end)) and literal_follows(scan, op, text, after, end):
            return table[entry + 1], after
        entry += 2 + table[entry]
    return 0, NONE


@kernel
def _zone(text: Bytes, start: int, end: int) -> tuple[int, int]:
    """Seconds east of UTC, from `Z`, `CET`, `+01`, `+0100`, `+01:00` or `GMT+01:00`."""
    at = start
    while at < min(end, start + 9) and is_letter(text[at]):
        at += 1
    length = min(at - start, 7)
    name = word_at(text, start, start + length) | _LOWER_CASE & (1 << 8 * length) - 1
    offset = _UNKNOWN
    for index in range(len(_ZONE_NAMES) if at > start else 0):
        if _ZONE_NAMES[index] == name:
            offset = _ZONE_HOURS[index] * 3600
    sign = peek(text, at, end)
    if sign not in (PLUS, DASH) or (at > start and offset != 0):
        return offset, at
    hours, after_hours = read_digits(text, at + 1, min(end, at + 3))
    if after_hours != at + 3:
        return offset, at
    at = after_hours + (peek(text, after_hours, end) == COLON)
    minutes, after_minutes = read_digits(text, at, min(end, at + 2))
    if after_minutes != at + 2:
        minutes, after_minutes = 0, after_hours
    return (hours * 3600 + minutes * 60) * (1 if sign == PLUS else -1), after_minutes


@inlined
def _piece(scan: Scan, op: Op, text: Bytes, at: int, end: int) -> tuple[int, int]:
    if op.step == Step.DIGITS:
        return read_digits(text, at, min(end, at + op.high))
    if op.step == Step.SKIP:
        return 0, run_end(scan, op, text, at, end)
    if op.step == Step.WORD:
        return read_word(scan, op, text, at, end)
    return _zone(text, at, end)


@kernel
def read_date(scan: Scan, date: Op, text: Bytes, start: int, end: int, first: bool) -> int:
    """The end of a date, or `NONE`. A line's time may be spread over several dates."""
    at, scan.known_parts, scan.fraction = start, 0 if first else scan.known_parts, 0
    for index in range(date.first_piece, date.first_piece + date.piece_count):
        op = scan.ops[index]
        value, after = _piece(scan, op, text, at, end)
        if after < at + op.low or not literal_follows(scan, op, text, after, end):
            return NONE
        if op.step != Step.ZONE or value != _UNKNOWN:
            scan.parts[op.closes] = value
            scan.places[op.closes] = at - start if op.step == Step.DIGITS and after == at + 2 else NONE
            scan.known_parts |= 1 << op.closes
        if op.step == Step.SKIP and op.first_byte == ZERO and op.last_byte == NINE and after - start < WIDE:
            scan.fraction |= (1 << after - start) - (1 << at - start)
        at = after + op.length
    return at


@inlined
def _knows(scan: Scan, part: int) -> bool:
    return scan.known_parts >> part & 1 != 0


@inlined
def _part(scan: Scan, part: int) -> int:
    return scan.parts[part] if _knows(scan, part) else 0


@kernel
def _days_before(year: int, month: int) -> int:
    """From 1970 to the first of a month, which may be the 13th. Years start in March here, so leap days come last."""
    year, month = (year, month - 3) if month > 2 else (year - 1, month + 9)
    return year * 365 + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 - 719_468


@kernel
def _midnight(scan: Scan, year: int) -> int:
    """The start of the day in this year, or `NONE` if the calendar has no such day."""
    month, months, day = _part(scan, Part.MONTH.value), 1, _part(scan, Part.DAY.value)
    if not _knows(scan, Part.DAY.value):
        month, months, day = 1, 12, _part(scan, Part.DAY_OF_YEAR.value)
    days = _days_before(year, month) + day - 1
    return days * _DAY if 1 <= month <= 12 and day >= 1 and days < _days_before(year, month + months) else NONE


@kernel
def _day(scan: Scan) -> int:
    if _knows(scan, Part.YEAR.value):
        return _midnight(scan, scan.parts[Part.YEAR.value])
    if _knows(scan, Part.SHORT_YEAR.value):
        return _midnight(scan, 1990 + (scan.parts[Part.SHORT_YEAR.value] + 10) % 100)
    latest = 1970 + scan.run.horizon // (365 * _DAY)
    for year in range(latest, latest - 6, -1):
        if 0 <= _midnight(scan, year) <= scan.run.horizon:
            return _midnight(scan, year)
    return NONE


@kernel
def _add_up(scan: Scan) -> tuple[int, int]:
    if _knows(scan, Part.EPOCH.value):
        # The range of years is narrow enough for the size of the number to give its unit.
        time = scan.parts[Part.EPOCH.value]
        while time > LAST_SECOND:
            time //= 1000
        return time if time >= FIRST_SECOND else NONE, Clock.UTC.value
    hour, minute, second = _part(scan, Part.HOUR.value), _part(scan, Part.MINUTE.value), _part(scan, Part.SECOND.value)
    offset, zoned = _part(scan, Part.OFFSET.value), _knows(scan, Part.OFFSET.value)
    if _knows(scan, Part.AFTERNOON.value) and hour <= 12:
        hour = hour % 12 + 12 * scan.parts[Part.AFTERNOON.value]
    if hour > 23 or minute > 59 or second > 60 or abs(offset) > 18 * 3600:
        return NONE, Clock.UTC.value
    time = hour * 3600 + minute * 60 + second
    if not _knows(scan, Part.DAY.value) and not _knows(scan, Part.DAY_OF_YEAR.value):
        return time, Clock.ZONED_TIME_OF_DAY.value if zoned else Clock.TIME_OF_DAY.value
    time += _day(scan) - offset
    return time if FIRST_SECOND <= time <= LAST_SECOND else NONE, Clock.UTC.value if zoned else Clock.LOCAL.value


@inlined
def settle_time(scan: Scan, line: Line) -> None:
    """Give a line the time of the dates that were read: `NONE` if there is no such time."""
    line.time, line.clock = _add_up(scan)
    line.offset = scan.parts[Part.OFFSET.value]

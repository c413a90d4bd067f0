"""Searching and comparing bytes. A span is `start` up to, and without, `end`; a failed search returns `end`.

These read and write whole words and vectors, and so may go up to `PADDING` bytes beyond a span.
"""

from ....sketches.compiler.machine import (
    LANES,
    Bytes,
    bit_length,
    copy_lanes,
    inlined,
    kernel,
    lanes_between,
    lanes_differ,
    load_word,
    lowest_bit,
)
from ..state import BACKSLASH, COLON, COMMA, DASH, DOT, LF, NINE, NONE, QUOTE, SPACE, ZERO

WIDE = 2 * LANES
Token = tuple[int, int, int]
_LOWER_A, _LOWER_F, _LOWER_Z, _UPPER_A, _UPPER_F, _UPPER_Z = b"afzAFZ"
_LARGEST = 1 << 44


def token(text: bytes) -> Token:
    """A constant of up to 16 bytes, as a kernel can use it."""
    return int.from_bytes(text[:8], "little", signed=len(text) >= 8), int.from_bytes(text[8:], "little"), len(text)


@inlined
def is_digit(byte: int) -> bool:
    return (byte >= ZERO) & (byte <= NINE)


@inlined
def is_upper(byte: int) -> bool:
    return (byte >= _UPPER_A) & (byte <= _UPPER_Z)


@inlined
def is_letter(byte: int) -> bool:
    return (byte | SPACE >= _LOWER_A) & (byte | SPACE <= _LOWER_Z)


@inlined
def is_hex(byte: int) -> bool:
    return is_digit(byte) | ((byte | SPACE >= _LOWER_A) & (byte | SPACE <= _LOWER_F))


@inlined
def peek(text: Bytes, at: int, end: int) -> int:
    return text[at] if at < end else NONE


@inlined
def word_at(text: Bytes, at: int, end: int) -> int:
    """Up to eight bytes of a span, padded with zeros."""
    half = 4 * max(0, min(end - at, 8))
    return load_word(text, at) & ~(-1 << half << half)


@inlined
def has(text: Bytes, at: int, end: int, wanted: Token) -> bool:
    head, rest, length = wanted
    stop = at + length
    return stop <= end and word_at(text, at, stop) == head and (length <= 8 or word_at(text, at + 8, stop) == rest)


@inlined
def find_any(text: Bytes, at: int, end: int, first: int, second: int, third: int) -> int:
    while True:
        found = lanes_between(text, at, first, first) | lanes_between(text, at, second, second)
        found |= lanes_between(text, at, third, third)
        if found != 0 or at + LANES >= end:
            return min(at + lowest_bit(found), end)
        at += LANES


@inlined
def range_end(text: Bytes, at: int, end: int, low: int, high: int) -> int:
    """The first byte that is not from `low` to `high`."""
    while True:
        length = lowest_bit(~lanes_between(text, at, low, high))
        if length < LANES or at + LANES >= end:
            return min(at + length, end)
        at += LANES


@inlined
def find(text: Bytes, at: int, end: int, byte: int) -> int:
    return find_any(text, at, end, byte, byte, byte)


@inlined
def either(text: Bytes, at: int, first: int, second: int) -> int:
    """A bit for each of the next `WIDE` bytes that is one of two."""
    near = lanes_between(text, at, first, first) | lanes_between(text, at, second, second)
    far = lanes_between(text, at + LANES, first, first) | lanes_between(text, at + LANES, second, second)
    return far << LANES | near


@inlined
def find_quote(text: Bytes, at: int, end: int) -> int:
    """The first double quote that no backslash escapes. The steps are long, so their number is easier to guess."""
    while at < end:
        found = either(text, at, QUOTE, BACKSLASH)
        at += lowest_bit(found)
        if found != 0:
            if text[at] == QUOTE:
                break
            at += 2
    return min(at, end)


@inlined
def string_end(text: Bytes, at: int, end: int) -> int:
    """The closing quote of a JSON string; or a line feed, which shows that the record was cut."""
    escaped = 0
    while True:
        backslashes = lanes_between(text, at, BACKSLASH, BACKSLASH)
        following = backslashes << 1 | escaped
        if backslashes & following != 0:
            break  # Only counting tells which of several backslashes in a row are escapes.
        found = lanes_between(text, at, QUOTE, QUOTE) & ~following | lanes_between(text, at, LF, LF)
        if found != 0 or at + LANES >= end:
            return min(at + lowest_bit(found), end)
        at, escaped = at + LANES, following >> LANES
    at -= escaped
    while True:
        at = find_any(text, at, end, QUOTE, BACKSLASH, LF)
        if at == end or text[at] != BACKSLASH:
            return at
        at = min(at + (1 if peek(text, at + 1, end) == LF else 2), end)


@inlined
def after_last(text: Bytes, start: int, end: int, byte: int) -> int:
    """The place after the last `byte`, or `start`."""
    while end > start:
        at = max(end - LANES, start)
        found = lanes_between(text, at, byte, byte) & (1 << end - at) - 1
        if found != 0:
            return at + bit_length(found)
        end = at
    return end


@inlined
def same(text: Bytes, at: int, other: Bytes, other_at: int, length: int) -> bool:
    while lanes_differ(text, at, other, other_at, length) == 0:
        if length <= LANES:
            return True
        at, other_at, length = at + LANES, other_at + LANES, length - LANES
    return False


@inlined
def copy(text: Bytes, start: int, end: int, target: Bytes, at: int) -> int:
    """Returns the end of the copy. Up to `LANES` bytes after that may be overwritten."""
    copy_lanes(text, start, target, at)
    for done in range(LANES, end - start, LANES):
        copy_lanes(text, start + done, target, at + done)
    return at + max(end - start, 0)


@kernel
def write_utf8(point: int, target: Bytes, length: int) -> int:
    extra = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)
    target[length] = 0xFF80 >> extra | point >> 6 * extra if extra else point
    for index in range(extra):
        target[length + extra - index] = 0x80 | point >> 6 * index & 0x3F
    return length + extra + 1


@inlined
def trim(text: Bytes, start: int, end: int) -> tuple[int, int]:
    while start < end and text[start] == SPACE:
        start += 1
    while start < end and text[end - 1] == SPACE:
        end -= 1
    return start, end


@inlined
def is_dash(text: Bytes, start: int, end: int) -> bool:
    """Whether this is how servers write that there is no value."""
    return end - start == 1 and text[start] == DASH


@inlined
def read_digits(text: Bytes, at: int, end: int) -> tuple[int, int]:
    """A number, which stops growing before it can overflow, and its end."""
    value = 0
    while at < end and is_digit(text[at]):
        value = min(value, 9 * 10**17) * 10 + text[at] - ZERO
        at += 1
    return value, at


@inlined
def short_number(text: Bytes, start: int, end: int) -> int:
    """The value of one to eight digits, with no branch on their number: pairs are added up, then fours, then all."""
    digits = load_word(text, start) << 8 * (8 - (end - start))
    pairs = (digits & 0x000F000F000F000F) * 10 + (digits >> 8 & 0x000F000F000F000F)
    fours = (pairs & 0x000000FF000000FF) * 100 + (pairs >> 16 & 0x000000FF000000FF)
    return (fours & 0xFFFF) * 10000 + (fours >> 32)


@inlined
def hex_lanes(text: Bytes, at: int) -> int:
    """A bit for each of the next `LANES` bytes that is a digit in base 16."""
    letters = lanes_between(text, at, _LOWER_A, _LOWER_F) | lanes_between(text, at, _UPPER_A, _UPPER_F)
    return letters | lanes_between(text, at, ZERO, NINE)


@inlined
def hex_number(text: Bytes, at: int, length: int) -> int:
    """The value of up to four such digits, with no branch on their number."""
    word = load_word(text, at) << 8 * (4 - length)
    digits = (word & 0x0F0F0F0F) + 9 * (word >> 6 & 0x01010101)
    pairs = (digits << 4 | digits >> 8) & 0xFF00FF
    return (pairs << 8 | pairs >> 16) & 0xFFFF


@inlined
def four_hex_digits(text: Bytes, at: int, end: int) -> tuple[int, int]:
    """Like `read_digits` for at most four, in base 16."""
    length = max(min(lowest_bit(~hex_lanes(text, at) | 1 << 4), end - at), 0)
    return hex_number(text, at, length), at + length


@kernel
def _read_decimal(text: Bytes, start: int, end: int, exponent: int) -> int:
    value, at = read_digits(text, start, end)
    if at == start:
        return NONE
    if peek(text, at, end) == DOT:
        at += 1
        while at < end and is_digit(text[at]):
            if exponent > 0:
                value, exponent = min(value, _LARGEST) * 10 + text[at] - ZERO, exponent - 1
            at += 1
    while exponent > 0:
        value, exponent = min(value, _LARGEST) * 10, exponent - 1
    while exponent < 0:
        value, exponent = value // 10, exponent + 1
    return value if at == end and value < _LARGEST else NONE


@kernel
def _read_sum(text: Bytes, start: int, end: int, exponent: int) -> int:
    """One number, or the sum of a list such as nginx writes when it tries several upstreams: `0.004, 0.010 : -`."""
    total = NONE
    while start < end:
        stop = find_any(text, start, end, COMMA, COLON, COLON)
        first, last = trim(text, start, stop)
        if not is_dash(text, first, last):
            value = _read_decimal(text, first, last, exponent)
            if value == NONE or (stop < end and peek(text, stop + 1, end) != SPACE):
                return NONE
            total = min(max(total, 0) + value, _LARGEST)
        start = stop + 1
    return total if total < _LARGEST else NONE


@inlined
def read_number(text: Bytes, start: int, end: int, exponent: int) -> int:
    """A decimal number times ten to the `exponent`, rounded down; `NONE` if it is no number, negative or too large."""
    if exponent == 0 and end - start <= 8 and range_end(text, start, end, ZERO, NINE) == end:
        return short_number(text, start, end)
    value = _read_decimal(text, start, end, exponent)
    return value if value != NONE else _read_sum(text, start, end, exponent)

"""Searching and comparing bytes. A span is `start` up to, and without, `end`; a failed search returns `end`."""

from ....sketches.compiler.machine import (
    LANES,
    Bytes,
    copy_lanes,
    inlined,
    kernel,
    lanes_between,
    lanes_differing,
    load_word,
    lowest_bit,
)
from ..state import BACKSLASH, COLON, COMMA, DASH, DOT, LF, NINE, NONE, QUOTE, SPACE, ZERO

WIDE = 2 * LANES
Token = tuple[int, int, int]
_LOWER_A, _LOWER_F, _LOWER_Z, _UPPER_A, _UPPER_Z = b"afzAZ"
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


@kernel
def _last_word(text: Bytes, at: int) -> int:
    word = 0
    for index in range(at, len(text)):
        word |= text[index] << 8 * (index - at)
    return word


@inlined
def whole_word(text: Bytes, at: int) -> int:
    """Eight bytes, padded with zeros past the end of the text."""
    return load_word(text, at) if at + 8 <= len(text) else _last_word(text, at)


@inlined
def word_at(text: Bytes, at: int, end: int) -> int:
    """Up to eight bytes of a span, padded with zeros."""
    half = 4 * max(0, min(end - at, 8))
    return whole_word(text, at) & ~(-1 << half << half)


@inlined
def has(text: Bytes, at: int, end: int, wanted: Token) -> bool:
    head, rest, length = wanted
    stop = at + length
    return stop <= end and word_at(text, at, stop) == head and (length <= 8 or word_at(text, at + 8, stop) == rest)


@kernel
def _find_slowly(text: Bytes, at: int, end: int, first: int, second: int, third: int) -> int:
    while at < end and text[at] != first and text[at] != second and text[at] != third:
        at += 1
    return min(at, end)


@inlined
def find_any(text: Bytes, at: int, end: int, first: int, second: int, third: int) -> int:
    while at + LANES <= len(text):
        found = lanes_between(text, at, first, first) | lanes_between(text, at, second, second)
        found |= lanes_between(text, at, third, third)
        if found != 0 or at + LANES >= end:
            return min(at + lowest_bit(found), end)
        at += LANES
    return _find_slowly(text, at, end, first, second, third)


@inlined
def range_end(text: Bytes, at: int, end: int, low: int, high: int) -> int:
    """The first byte that is not from `low` to `high`."""
    if at + LANES <= len(text):
        length = lowest_bit(~lanes_between(text, at, low, high))
        if length < LANES:
            return min(at + length, end)
    while at < end and low <= text[at] <= high:
        at += 1
    return at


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
def _find_far(text: Bytes, at: int, end: int, first: int, second: int) -> int:
    """Like `find_any`, in longer steps, whose number the processor can more often guess."""
    while at + WIDE <= len(text):
        found = either(text, at, first, second)
        if (found != 0) | (at + WIDE >= end):
            return min(at + lowest_bit(found), end)
        at += WIDE
    return _find_slowly(text, at, end, first, second, second)


@inlined
def find_quote(text: Bytes, at: int, end: int) -> int:
    """The first double quote that no backslash escapes."""
    while True:
        at = _find_far(text, at, end, QUOTE, BACKSLASH)
        if at == end or text[at] == QUOTE:
            return at
        at = min(at + 2, end)


@inlined
def string_end(text: Bytes, at: int, end: int) -> int:
    """The closing quote of a JSON string; or a line feed, which shows that the record was cut."""
    escaped = 0
    while at + LANES <= len(text):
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
    while end > start and text[end - 1] != byte:
        end -= 1
    return end


@kernel
def _same_slowly(text: Bytes, at: int, other: Bytes, other_at: int, length: int) -> bool:
    while length > 0 and text[at + length - 1] == other[other_at + length - 1]:
        length -= 1
    return length == 0


@inlined
def same(text: Bytes, at: int, other: Bytes, other_at: int, length: int) -> bool:
    if at + length + LANES > len(text) or other_at + length + LANES > len(other):
        return _same_slowly(text, at, other, other_at, length)
    done = 0
    while True:
        differing = lanes_differing(text, at + done, other, other_at + done)
        if differing != 0 or done + LANES >= length:
            return done + lowest_bit(differing) >= length
        done += LANES


@kernel
def _copy_slowly(text: Bytes, start: int, length: int, target: Bytes, at: int) -> None:
    for done in range(length):
        target[at + done] = text[start + done]


@inlined
def copy(text: Bytes, start: int, end: int, target: Bytes, at: int) -> int:
    """Returns the end of the copy. Up to `LANES` bytes after that may be overwritten."""
    length = max(end - start, 0)
    if end + LANES > len(text) or at + length + LANES > len(target):
        _copy_slowly(text, start, length, target, at)
    else:
        for done in range(0, length, LANES):
            copy_lanes(text, start + done, target, at + done)
    return at + length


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
    first: int = text[min(start, len(text) - 1)]
    return (end - start == 1) & (first == DASH)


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
    digits = whole_word(text, start) << 8 * (8 - (end - start))
    pairs = (digits & 0x000F000F000F000F) * 10 + (digits >> 8 & 0x000F000F000F000F)
    fours = (pairs & 0x000000FF000000FF) * 100 + (pairs >> 16 & 0x000000FF000000FF)
    return (fours & 0xFFFF) * 10000 + (fours >> 32)


@inlined
def three_digits(text: Bytes, at: int, end: int) -> tuple[int, int]:
    """Like `read_digits` for at most three, with no branch on their number."""
    digits = whole_word(text, at) & 0xFFFFFF ^ 0x303030
    length = min(lowest_bit((digits + 0x767676 | digits) & 0x808080 | 1 << 31) >> 3, end - at)
    digits = digits << 8 * (3 - length)
    return (digits & 0xF) * 100 + (digits >> 8 & 0xF) * 10 + (digits >> 16 & 0xF), at + length


@inlined
def four_hex_digits(text: Bytes, at: int, end: int) -> tuple[int, int]:
    """Like `three_digits`, in base 16."""
    word, value, length, going = whole_word(text, at), 0, 0, True
    for place in (0, 1, 2, 3):
        byte = word >> 8 * place & 0xFF
        going &= is_hex(byte) & (at + place < end)
        value, length = value << 4 * going | ((byte & 15) + 9 * (byte >> 6)) * going, length + going
    return value, at + length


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

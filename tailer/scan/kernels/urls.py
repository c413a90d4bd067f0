"""Request lines, routes and referrers, cut down before they are interned so that ids and queries fill no table."""

from ....sketches.compiler.machine import LANES, Bytes, inlined, kernel, lanes_between, lowest_bit
from ..state import (
    AT,
    CLOSE_BRACKET,
    COLON,
    DASH,
    DOT,
    HASH,
    MAX_VALUE,
    NINE,
    OPEN_BRACKET,
    PERCENT,
    PLUS,
    QUESTION,
    SEMICOLON,
    SLASH,
    SPACE,
    ZERO,
)
from .text import (
    after_last,
    copy,
    find,
    find_any,
    has,
    is_digit,
    is_hex,
    is_letter,
    is_upper,
    peek,
    range_end,
    token,
    word_at,
)

_HTTP, _SCHEME_END, _HTTPS = token(b" HTTP/"), token(b"://"), token(b"https://")
_ULID_START, _ANY_MINOR, _BYTE_ESCAPE = token(b"01"), token(b".x"), token(b"\\x")
_ID = tuple(b"{id}")
_UNDERSCORE, _SMALL_A, _SMALL_Z, _CAPITAL_A, _CAPITAL_Z, _TIME_MARK = b"_azAZT"
_LONGEST_METHOD = 24
_SHORTEST_NUMBER, _SHORTEST_DATE, _SHORTEST_HASH, _SHORTEST_TOKEN = 5, 7, 8, 20
_ULID_LENGTH, _UUID_LENGTH = 26, 36
_UUID_DASHES = 1 << 8 | 1 << 13 | 1 << 18 | 1 << 23


@inlined
def _plain(text: Bytes, at: int) -> int:
    """A bit for each of the next `LANES` bytes that is a small letter or a digit."""
    return lanes_between(text, at, _SMALL_A, _SMALL_Z) | lanes_between(text, at, ZERO, NINE)


@inlined
def split_request(text: Bytes, start: int, end: int) -> tuple[int, int]:
    """Where the method and the target of `METHOD target HTTP/1.1` end; `start` for a TLS handshake and the like."""
    at = range_end(text, start, end, _CAPITAL_A, _CAPITAL_Z)
    while at < end and text[at] != SPACE and (is_letter(text[at]) or text[at] == DASH or text[at] == _UNDERSCORE):
        at += 1
    if at - start > _LONGEST_METHOD or peek(text, at, end) != SPACE:
        return start, start
    for length in (len(" HTTP/1.1"), len(" HTTP/2")):
        if end - length > at and has(text, end - length, end, _HTTP):
            return at, end - length
    return (at, end) if peek(text, at + 1, end) == SLASH else (start, start)


@inlined
def _after_scheme(text: Bytes, start: int, end: int) -> int:
    """The place after `scheme://`, or `start`."""
    if has(text, start, end, _HTTPS):
        return start + _HTTPS[2]
    at = start
    while at < end and (is_letter(text[at]) or is_digit(text[at]) or text[at] in (DASH, PLUS, DOT)):
        at += 1
    return at + 3 if has(text, at, end, _SCHEME_END) else start


@inlined
def path_of(text: Bytes, start: int, end: int) -> tuple[int, int]:
    """A target without its scheme, authority, query and fragment, and without the parameters of its last segment."""
    cut = find_any(text, start, end, QUESTION, HASH, SEMICOLON)
    if peek(text, cut, end) == SEMICOLON:
        end = find_any(text, cut, end, QUESTION, HASH, HASH)
        cut = find(text, after_last(text, cut, end, SLASH), end, SEMICOLON)
    end = cut
    if start < end and text[start] != SLASH:
        authority = _after_scheme(text, start, end)
        if authority > start:
            start = find(text, authority, end, SLASH)
            if start == end:
                return authority - 1, authority  # The scheme's last slash stands for the root.
    return start, min(end, start + MAX_VALUE)


@inlined
def host_of(text: Bytes, start: int, end: int) -> tuple[int, int]:
    """The host of a URL, without its user and port."""
    authority = _after_scheme(text, start, end)
    if authority == start and not is_letter(text[start]):
        return start, start
    stop = min(authority + lowest_bit(~(_plain(text, authority) | lanes_between(text, authority, DASH, DOT))), end)
    if authority > start and (stop == end or text[stop] == SLASH):
        return authority, stop
    end = find_any(text, authority, end, SLASH, QUESTION, HASH)
    if authority == start and find(text, start, end, DOT) == end:
        return start, start
    if find(text, authority, end, AT) < end:
        authority = after_last(text, authority, end, AT)
    if peek(text, authority, end) == OPEN_BRACKET:
        return authority, min(find(text, authority, end, CLOSE_BRACKET) + 1, end)
    return authority, find(text, authority, end, COLON)


@inlined
def _first_sign(text: Bytes, at: int, end: int) -> int:
    """The first digit, colon or semicolon. Without one, a path needs no closer look."""
    while True:
        found = lanes_between(text, at, ZERO, SEMICOLON)
        if found != 0 or at + LANES >= end:
            return min(at + lowest_bit(found), end)
        at += LANES


@inlined
def may_hold_id(text: Bytes, at: int, end: int) -> bool:
    return _first_sign(text, at, end) < end


@kernel
def _is_uuid(text: Bytes, start: int, end: int) -> bool:
    if start + _UUID_LENGTH > end:
        return False
    for index in range(_UUID_LENGTH):
        byte = text[start + index]
        if not (byte == DASH if _UUID_DASHES >> index & 1 else is_hex(byte)):
            return False
    following = peek(text, start + _UUID_LENGTH, end)
    return not is_letter(following) and not is_digit(following)


@inlined
def _is_joint(byte: int) -> bool:
    return (byte == DASH) | (byte == _UNDERSCORE)


@kernel
def _word_id_end(text: Bytes, first: int, start: int, end: int) -> int:
    """The end of the UUID, hash or token at `start`, in the segment from `first`; or `start`."""
    at, all_hex, digit_runs, small, capital, in_digits = start, True, 0, False, False, False
    while at < end and is_letter(text[at]) | is_digit(text[at]):
        byte = text[at]
        all_hex, digit_runs = all_hex & is_hex(byte), digit_runs + (is_digit(byte) & (not in_digits))
        small, capital, in_digits = small | (byte >= _SMALL_A), capital | is_upper(byte), is_digit(byte)
        at += 1
    length = at - start
    if all_hex and length >= _SHORTEST_HASH:
        if peek(text, at, end) == DASH and _is_uuid(text, start, end):
            return start + _UUID_LENGTH
        return at if digit_runs else start
    # In a token of mixed case, - and _ may be digits. Python then judges it whole.
    if small and capital and (_is_joint(peek(text, at, end)) or (start > first and _is_joint(text[start - 1]))):
        return start
    is_ulid = length == _ULID_LENGTH and has(text, start, end, _ULID_START)
    return at if is_ulid or (length >= _SHORTEST_TOKEN and digit_runs >= 3) else start


@kernel
def _number_id_end(text: Bytes, first: int, start: int, end: int) -> int:
    """The end of the digits at `start` if they are an id, alone or as a date, an address or the like; or `start`."""
    at = number_end = range_end(text, start, end, ZERO, NINE)
    groups, digits = 1, at - start
    while is_digit(peek(text, at + 1, end)) and (_is_joint(text[at]) or text[at] in (DOT, _TIME_MARK)):
        group_end = range_end(text, at + 1, end, ZERO, NINE)
        groups, digits, at = groups + 1, digits + group_end - at - 1, group_end
    if groups > 3 or (groups == 3 and digits >= _SHORTEST_DATE):
        return at
    ends_name = number_end == end or (text[number_end] == DOT and is_letter(peek(text, number_end + 1, end)))
    is_name = start == first and ends_name and word_at(text, number_end, end) != _ANY_MINOR[0]
    return number_end if is_name or number_end - start >= _SHORTEST_NUMBER else start


@inlined
def _write_id(route: Bytes, length: int) -> int:
    for index in range(len(_ID)):
        route[length + index] = _ID[index]
    return length + len(_ID)


@inlined
def _unit_end(text: Bytes, at: int, end: int) -> int:
    """The end of what is copied together: an escape such as `%20` or `\\xc3`, a number, small letters or one byte."""
    digits = at + 1 if text[at] == PERCENT else at + 2 if has(text, at, end, _BYTE_ESCAPE) else end
    if is_hex(peek(text, digits, end)) and is_hex(peek(text, digits + 1, end)):
        return digits + 2
    return max(range_end(text, at, end, ZERO, NINE), range_end(text, at, end, _SMALL_A, _SMALL_Z), at + 1)


@inlined
def _write_segment(text: Bytes, first: int, end: int, route: Bytes, length: int) -> int:
    at, in_word = first, False
    while at < end:
        byte, stop = text[at], at
        if (is_letter(byte) | is_digit(byte)) and not in_word and end - at >= _SHORTEST_HASH:
            stop = _word_id_end(text, first, at, end)
        if stop == at and is_digit(byte):
            stop = _number_id_end(text, first, at, end)
        if stop > at:
            length = _write_id(route, length)
        else:
            stop = _unit_end(text, at, end)
            length = copy(text, at, stop, route, length)
        at, in_word = stop, is_letter(byte) | is_digit(byte)
    return length


@kernel
def write_route(text: Bytes, start: int, end: int, route: Bytes, length: int) -> int:
    """Append a path, with its ids as `{id}`, to the first `length` bytes of `route`. Returns the new length."""
    while start < end:
        sign = _first_sign(text, start, end)
        if sign == end:
            return copy(text, start, end, route, length)
        first = after_last(text, start, sign, SLASH)
        length, start = copy(text, start, first, route, length), find(text, sign, end, SLASH)
        if range_end(text, first, start, ZERO, NINE) == start:
            length = _write_id(route, length)
        else:
            length = _write_segment(text, first, find(text, first, start, SEMICOLON), route, length)
    return length

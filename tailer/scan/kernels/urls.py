"""Request lines, routes and referrers, cut down before they are interned so that ids and queries fill no table."""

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
from .addresses import read_ipv4
from .machine import LANES, Bytes, inlined, kernel, lanes_between
from .text import after_last, copy, find, find_any, has, is_digit, is_hex, is_letter, peek, token

_HTTP, _SCHEME_END, _ENCODED_AT, _DENSITY = token(b" HTTP/"), token(b"://"), token(b"%40"), token(b"x.")
_HTTPS = token(b"https://")
_ID = tuple(b"{id}")
_UNDERSCORE = ord("_")
_LONGEST_METHOD = 24
_SHORTEST_HASH = 8
_UUID_LENGTH = 36
_UUID_DASHES = 1 << 8 | 1 << 13 | 1 << 18 | 1 << 23


@inlined
def split_request(text: Bytes, start: int, end: int) -> tuple[int, int]:
    """Where the method and the target of `METHOD target HTTP/1.1` end; `start` for a TLS handshake and the like."""
    at = start
    while at < end and (is_letter(text[at]) or text[at] == DASH or text[at] == _UNDERSCORE):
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
    """A target without its scheme, authority, parameters, query and fragment."""
    end = find_any(text, start, end, QUESTION, HASH, SEMICOLON)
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
    end = find_any(text, authority, end, SLASH, QUESTION, HASH)
    if find(text, authority, end, AT) < end:
        authority = after_last(text, authority, end, AT)
    if peek(text, authority, end) == OPEN_BRACKET:
        return authority, min(find(text, authority, end, CLOSE_BRACKET) + 1, end)
    return authority, find(text, authority, end, COLON)


@inlined
def may_hold_id(text: Bytes, at: int, end: int) -> bool:
    """A quick test that spares most paths a closer look."""
    while at < end:
        if at + LANES > len(text):
            return True
        found = lanes_between(text, at, ZERO, NINE) | lanes_between(text, at, AT, AT)
        if found & (1 << min(end - at, LANES)) - 1 != 0:
            return True
        at += LANES
    return False


@kernel
def _is_email(text: Bytes, start: int, end: int) -> bool:
    """`name@domain.tld`, but not `@name`, `logo@2x.png` or `package@1.2.3`."""
    at = start + 1
    while at < end and text[at] != AT and not has(text, at, end, _ENCODED_AT):
        at += 1
    domain = at + (1 if peek(text, at, end) == AT else 3)
    if domain >= end or (is_digit(text[domain]) and has(text, domain + 1, end, _DENSITY)):
        return False
    ending = after_last(text, domain, end, DOT)
    return ending > domain and ending + 2 <= end and is_letter(text[ending])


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
def _is_whole_id(text: Bytes, start: int, end: int) -> bool:
    """Whether a segment is a number, an IPv4 address or an e-mail address."""
    at = start
    while at < end and is_digit(text[at]):
        at += 1
    if at == end:
        return start < end
    if at > start:
        quad, at = read_ipv4(text, start, end)
        if quad >= 0 and at == end:
            return True
    return find_any(text, start, end, AT, PERCENT, PERCENT) < end and _is_email(text, start, end)


@inlined
def _write_id(route: Bytes, length: int) -> int:
    for index in range(len(_ID)):
        route[length + index] = _ID[index]
    return length + len(_ID)


@inlined
def _write_words(text: Bytes, at: int, end: int, route: Bytes, length: int) -> int:
    """Copy a segment, with `{id}` for each word that is a UUID or a hash."""
    while at < end:
        start, all_hex, any_digit = at, True, False
        while at < end and is_letter(text[at]) | is_digit(text[at]):
            all_hex, any_digit = all_hex & is_hex(text[at]), any_digit | is_digit(text[at])
            route[length + at - start] = text[at]
            at += 1
        hashlike = all_hex and at - start >= _SHORTEST_HASH
        if hashlike and peek(text, at, end) == DASH and _is_uuid(text, start, end):
            length, at = _write_id(route, length), start + _UUID_LENGTH
        else:
            length = _write_id(route, length) if hashlike and any_digit else length + at - start
        length, at = copy(text, at, min(at + 1, end), route, length), at + 1
    return length


@kernel
def write_route(text: Bytes, start: int, end: int, route: Bytes, length: int) -> int:
    """Append a path, with its ids as `{id}`, to the first `length` bytes of `route`. Returns the new length."""
    while start < end:
        stop = find(text, start, end, SLASH)
        if not may_hold_id(text, start, stop):
            length = copy(text, start, stop, route, length)
        elif _is_whole_id(text, start, stop):
            length = _write_id(route, length)
        else:
            length = _write_words(text, start, stop, route, length)
        length, start = copy(text, stop, min(stop + 1, end), route, length), stop + 1
    return length

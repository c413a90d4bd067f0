"""Client addresses as two words. IPv4 is its IPv4-mapped form, so that every spelling of an address is one."""

from ....sketches.compiler.machine import LANES, Bytes, inlined, kernel, lanes_between, load_word, lowest_bit
from ..state import (
    BACKSLASH,
    CLOSE_BRACKET,
    COLON,
    COMMA,
    DOT,
    EQUALS,
    NINE,
    NONE,
    OPEN_BRACKET,
    PERCENT,
    QUOTE,
    SEMICOLON,
    SPACE,
    ZERO,
    Scan,
)
from .hashing import digest
from .text import (
    after_last,
    find,
    find_any,
    has,
    hex_lanes,
    hex_number,
    is_dash,
    is_upper,
    peek,
    token,
    trim,
    word_at,
)

Address = tuple[int, int]
"""`(NONE, digest)` for a host name, and `(NONE, NONE)` for no address. No client has such a multicast address."""
_MAPPED = 0xFFFF << 32
_LONGEST_NAME = 255
_FOR, _FOR_IN_ANY_CASE = token(b"for="), token(b"   ")[0]
_QUOTES = token(b'"'), token(b'\\"'), token(b"\\x22")
"""A quote as it was sent, and as Apache and nginx escape it."""


@inlined
def _read_ipv4(text: Bytes, at: int, end: int) -> tuple[int, int]:
    """A dotted quad and its end, or `NONE`. All the dots are found at once, so that no octet waits for another."""
    dots = lanes_between(text, at, DOT, DOT)
    size = min(lowest_bit(~(dots | lanes_between(text, at, ZERO, NINE))), end - at)
    stops, address, start, faults = dots & (1 << size) - 1 | 1 << size, 0, 0, 0
    for _ in (0, 1, 2, 3):
        length = lowest_bit(stops) - start
        digits = load_word(text, at + start) << (8 * (3 - length) & 63)
        value = (digits & 0xF) * 100 + (digits >> 8 & 0xF) * 10 + (digits >> 16 & 0xF)
        faults |= 255 - value | 3 - length | length - 1
        address, start, stops = address << 8 | value, start + length + 1, stops & stops - 1
    return address if faults >= 0 and stops == 0 else NONE, at + size


@inlined
def _append(address: Address, group: int) -> Address:
    high, low = address
    return high << 16 | low >> 48 & 0xFFFF, low << 16 | group


@inlined
def _read_groups(text: Bytes, at: int, end: int) -> tuple[Address, int]:
    """Groups between single colons, and how many there are; over 8 if they are malformed."""
    address, count, first, others = (0, 0), 0, at, ~(hex_lanes(text, at) | hex_lanes(text, at + LANES) << LANES)
    while at < end and count <= 8:
        start, at = at, min(at + lowest_bit(others >> at - first | 1 << 4), end)
        group = hex_number(text, start, at - start)
        if peek(text, at, end) == DOT:
            quad, at = _read_ipv4(text, start, end)
            return _append(_append(address, quad >> 16), quad & 0xFFFF), count + 2 if quad != NONE and at == end else 9
        if at == start or (at < end and (text[at] != COLON or at + 1 == end)):
            return address, 9
        address, count, at = _append(address, group), count + 1, at + 1
    return address, count


@inlined
def _double_colon(text: Bytes, at: int, end: int) -> int:
    if end - at <= LANES:
        colons = lanes_between(text, at, COLON, COLON) & (1 << end - at) - 1
        return min(at + lowest_bit(colons & colons >> 1), end)
    while at < end and (text[at] != COLON or peek(text, at + 1, end) != COLON):
        at += 1
    return at


@kernel
def _read_ipv6(text: Bytes, start: int, end: int) -> Address:
    if peek(text, start, end) == OPEN_BRACKET:
        start += 1
    end = find_any(text, start, end, CLOSE_BRACKET, PERCENT, PERCENT)
    gap = _double_colon(text, start, end)
    address, before = _read_groups(text, start, gap)
    if gap == end:
        return address if before == 8 else (NONE, NONE)
    (high, low), after = _read_groups(text, gap + 2, end)
    if before + after > 7 or find(text, start, gap, DOT) < gap:
        return NONE, NONE
    for _ in range(8 - before):
        address = _append(address, 0)
    return address[0] | high, address[1] | low


@kernel
def _host_name(scan: Scan, text: Bytes, start: int, end: int) -> Address:
    lowered, length = scan.scratch, min(end - start, _LONGEST_NAME)
    for index in range(length):
        byte = text[start + index]
        lowered[index] = byte | SPACE if is_upper(byte) else byte
    return NONE, digest(lowered, 0, length)


@inlined
def read_address(scan: Scan, text: Bytes, start: int, end: int) -> Address:
    """An address, with or without a port or a scope, or else a host name."""
    quad, at = _read_ipv4(text, start, end)
    if quad != NONE and (at == end or text[at] == COLON):
        return 0, _MAPPED | quad
    if start == end or is_dash(text, start, end):
        return NONE, NONE
    address = _read_ipv6(text, start, end)
    return address if address[0] != NONE else _host_name(scan, text, start, end)


@kernel
def _is_trusted(scan: Scan, address: Address) -> bool:
    for index in range(scan.network_count):
        network = scan.networks[index]
        if address[0] & network.high_mask == network.high and address[1] & network.low_mask == network.low:
            return True
    return False


@kernel
def _read_entry(scan: Scan, text: Bytes, start: int, end: int) -> Address:
    """One entry of a forwarding header: an address, or RFC 7239's `by=...;for="[2001:db8::1]:4711";proto=https`."""
    start, end = trim(text, start, end)
    if find(text, start, end, EQUALS) < end:
        while start < end and word_at(text, start, min(start + _FOR[2], end)) | _FOR_IN_ANY_CASE != _FOR[0]:
            start, end = trim(text, min(find(text, start, end, SEMICOLON) + 1, end), end)
        start = min(start + _FOR[2], end)
        for quote in _QUOTES:
            if has(text, start, end, quote):
                start += quote[2]
        end = find_any(text, start, end, SEMICOLON, QUOTE, BACKSLASH)
    return read_address(scan, text, start, end)


@inlined
def _is_none(address: Address) -> bool:
    return address[0] & address[1] == NONE


@inlined
def _first_address(scan: Scan, text: Bytes, start: int, end: int, peer: Address) -> Address:
    """The leftmost address. A word such as `unknown` serves only if the line has nothing better."""
    while start < end:
        stop = find(text, start, end, COMMA)
        entry = _read_entry(scan, text, start, stop)
        if entry[0] != NONE:
            return entry
        peer, start = entry if _is_none(peer) else peer, stop + 1
    return peer


@kernel
def forwarded_client(scan: Scan, text: Bytes, start: int, end: int, peer: Address) -> Address:
    """The client, given a forwarding header and the address that it came from.

    Each proxy appends the address that it saw, so an entry can be believed only if all to its right are trusted.
    """
    if scan.network_count == 0:
        return _first_address(scan, text, start, end, peer)
    client = peer
    while end > start and (_is_none(client) or _is_trusted(scan, client)):
        first = after_last(text, start, end, COMMA)
        entry = _read_entry(scan, text, first, end)
        client, end = client if _is_none(entry) else entry, first - 1
    return client

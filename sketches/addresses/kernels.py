"""Numbering, writing and merging addresses, each of two words."""

from ..compiler.machine import Bytes, HalfWords, Words, entry, inlined, kernel, mix, prefetch

_COLON, _DOT, _SLASH, _ZERO = b":./0"
_TO_LETTERS = ord("a") - ord("9") - 1
_ODD = 0x2545F4914F6CDD1D
_BATCH = 64
_SIGN = -1 << 63
"""With this bit flipped, words compare as if they had no sign."""


@entry
def number(addresses: Words, codes: Words, known: Words, count: int, buckets: HalfWords, seed: int) -> int:
    """Fill `codes`, append the new addresses to the `count` that are known, and give the new count.

    A bucket is zero, or a code plus one. A batch takes three rounds, so that the processor
    waits for the memory of many lookups at once.
    """
    mask = len(buckets) - 1
    for first in range(0, len(codes), _BATCH):
        end = min(first + _BATCH, len(codes))
        for row in range(first, end):
            codes[row] = mix(mix(addresses[2 * row] ^ seed, _ODD) ^ addresses[2 * row + 1], _ODD)
            prefetch(buckets, codes[row] & mask)
        for row in range(first, end):
            prefetch(known, 2 * buckets[codes[row] & mask] - 2)
        for row in range(first, end):
            high, low, bucket = addresses[2 * row], addresses[2 * row + 1], codes[row] & mask
            code = buckets[bucket] - 1
            while code >= 0 and (known[2 * code] != high) | (known[2 * code + 1] != low):
                bucket = bucket + 1 & mask
                code = buckets[bucket] - 1
            if code < 0:
                code, count = count, count + 1
                known[2 * code], known[2 * code + 1], buckets[bucket] = high, low, count
            codes[row] = code
    return count


@inlined
def _write_octet(text: Bytes, at: int, octet: int) -> int:
    """A leading zero is written too, and then overwritten, which takes no branch."""
    text[at] = _ZERO + octet // 100
    at += octet >= 100
    text[at] = _ZERO + octet // 10 % 10
    at += octet >= 10
    text[at] = _ZERO + octet % 10
    return at + 1


@inlined
def _write_ipv4(text: Bytes, at: int, low: int) -> int:
    for shift in (24, 16, 8):
        at = _write_octet(text, at, low >> shift & 0xFF) + 1
        text[at - 1] = _DOT
    return _write_octet(text, at, low & 0xFF)


@inlined
def _group(high: int, low: int, index: int) -> int:
    return (high if index < 4 else low) >> 48 - 16 * (index & 3) & 0xFFFF


@inlined
def _write_group(text: Bytes, at: int, group: int) -> int:
    for shift in (12, 8, 4, 0):
        digit = group >> shift & 15
        text[at] = _ZERO + digit + _TO_LETTERS * (digit > 9)
        at += (group >> shift != 0) | (shift == 0)
    return at


@kernel
def _write_ipv6(text: Bytes, at: int, high: int, low: int) -> int:
    """As in RFC 5952: the first of the longest runs of two or more zeros is left out."""
    gap, longest, zeros = 8, 1, 0
    for index in range(8):
        zeros = zeros + 1 if _group(high, low, index) == 0 else 0
        if zeros > longest:
            gap, longest = index + 1 - zeros, zeros
    for index in range(8):
        if index == gap or (index > 0 and not gap < index < gap + longest):
            text[at] = _COLON
            at += 1
        if not gap <= index < gap + longest:
            at = _write_group(text, at, _group(high, low, index))
    if gap + longest == 8:
        text[at] = _COLON
        at += 1
    return at


@entry
def write(addresses: Words, text: Bytes, width: int, networks: int) -> None:
    """Write each at the start of its `width` bytes."""
    for row in range(len(addresses) // 2):
        high, low = addresses[2 * row], addresses[2 * row + 1]
        is_ipv4 = high == 0 and low >> 32 == 0xFFFF
        at = _write_ipv4(text, row * width, low) if is_ipv4 else _write_ipv6(text, row * width, high, low)
        if networks:
            text[at] = _SLASH
            _write_octet(text, at + 1, 24 if is_ipv4 else 48)


@entry
def unite(left: Words, right: Words, united: Words, left_codes: Words, right_codes: Words) -> int:
    """Merge two lists that are in order, give each address its place, and give the number of those."""
    left_at = right_at = count = 0
    while left_at < len(left_codes) or right_at < len(right_codes):
        takes_left, takes_right = left_at < len(left_codes), right_at < len(right_codes)
        if takes_left and takes_right:
            word = 1 if left[2 * left_at] == right[2 * right_at] else 0
            mine, theirs = left[2 * left_at + word] ^ _SIGN, right[2 * right_at + word] ^ _SIGN
            takes_left, takes_right = mine <= theirs, theirs <= mine
        if takes_left:
            united[2 * count], united[2 * count + 1] = left[2 * left_at], left[2 * left_at + 1]
            left_codes[left_at] = count
        if takes_right:
            united[2 * count], united[2 * count + 1] = right[2 * right_at], right[2 * right_at + 1]
            right_codes[right_at] = count
        left_at, right_at, count = left_at + takes_left, right_at + takes_right, count + 1
    return count

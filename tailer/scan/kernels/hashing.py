"""SipHash-1-3, from which visitors are made."""

import numpy as np

from ....sketches.compiler.machine import Bytes, Unsigned, inlined, kernel
from .text import word_at

Sip = tuple[Unsigned, Unsigned, Unsigned, Unsigned]
_V0, _V1, _V2, _V3 = (int.from_bytes(word) for word in (b"somepseu", b"dorandom", b"lygenera", b"tedbytes"))


@inlined
def _rotate(word: Unsigned, bits: int) -> Unsigned:
    return word << np.uint64(bits) | word >> np.uint64(64 - bits)


@inlined
def _round(state: Sip) -> Sip:
    a, b, c, d = state
    a, c = a + b, c + d
    b, d = _rotate(b, 13) ^ a, _rotate(d, 16) ^ c
    a, c = _rotate(a, 32) + d, c + b
    return a, _rotate(b, 17) ^ c, _rotate(c, 32), _rotate(d, 21) ^ a


@inlined
def _begin(key_low: int, key_high: int) -> Sip:
    return np.uint64(key_low ^ _V0), np.uint64(key_high ^ _V1), np.uint64(key_low ^ _V2), np.uint64(key_high ^ _V3)


@inlined
def _absorb(state: Sip, word: int) -> Sip:
    a, b, c, d = state
    a, b, c, d = _round((a, b, c, d ^ np.uint64(word)))
    return a ^ np.uint64(word), b, c, d


@inlined
def _finish(state: Sip, last_bytes: int, length: int) -> int:
    a, b, c, d = _absorb(state, last_bytes | length << 56)
    a, b, c, d = _round(_round(_round((a, b, c ^ np.uint64(0xFF), d))))
    return int(np.int64(a ^ b ^ c ^ d))


@kernel
def digest(text: Bytes, start: int, end: int) -> int:
    """SipHash-1-3 of a span, with a key of zeros."""
    state, at = _begin(0, 0), start
    while at + 8 <= end:
        state = _absorb(state, word_at(text, at, end))
        at += 8
    return _finish(state, word_at(text, at, end), end - start)


@inlined
def keyed_digest(key_low: int, key_high: int, first: int, second: int, third: int) -> int:
    """SipHash-1-3 of three words."""
    return _finish(_absorb(_absorb(_absorb(_begin(key_low, key_high), first), second), third), 0, 24)

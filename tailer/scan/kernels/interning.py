"""Giving each distinct value a code. Hashes only find candidates: bytes decide."""

from ....sketches.compiler.machine import (
    LANES,
    STRIDE,
    Bytes,
    hash_lanes,
    hash_stride,
    inlined,
    kernel,
    load_word,
    mix,
    prefetch,
    shift_down,
    stride_differs,
)
from ..state import SHORT_VALUES, TABLE_BUCKETS, TABLE_BYTES, TABLE_VALUES, Table
from .hashing import digest
from .text import copy, same

_CODE_BITS = 16
_CODE_MASK = (1 << _CODE_BITS) - 1
_ODD = 0x2545F4914F6CDD1D


@inlined
def hash_of(table: Table, text: Bytes, at: int, end: int) -> int:
    state = end - at
    if end - at <= LANES:
        return mix(hash_lanes(text, at, table.key, 0, end - at) + state, _ODD)
    while at < end:
        state, at = mix(hash_stride(text, at, table.key, 0, end - at) + state, _ODD), at + STRIDE
    return state


@inlined
def _holds(table: Table, code: int, text: Bytes, start: int, end: int) -> bool:
    offset, length = table.offsets[code], end - start
    if table.offsets[code + 1] - offset != length:
        return False
    if LANES < length <= STRIDE:
        return stride_differs(text, start, table.content, offset, length) == 0
    return same(text, start, table.content, offset, length)


@kernel
def _add(table: Table, text: Bytes, start: int, end: int) -> int:
    code = table.count
    table.offsets[code + 1] = copy(text, start, end, table.content, table.offsets[code])
    table.digests[code] = digest(text, start, end)
    table.count += 1
    table.full = table.count >= TABLE_VALUES or table.offsets[table.count] >= TABLE_BYTES
    return code


@inlined
def warm_bucket(table: Table, hashed: int) -> None:
    prefetch(table.buckets, hashed & TABLE_BUCKETS - 1)


@inlined
def warm_value(table: Table, hashed: int) -> None:
    """Start fetching the value that a hash probably stands for. This has no branch, so many can wait at once."""
    code = max((table.buckets[hashed & TABLE_BUCKETS - 1] & _CODE_MASK) - 1, 0)
    prefetch(table.content, table.offsets[code])
    prefetch(table.content, table.offsets[code + 1])


@inlined
def intern(table: Table, hashed: int, text: Bytes, start: int, end: int) -> int:
    """The code of a span's bytes, which are added if they are new."""
    bucket, tag = hashed & TABLE_BUCKETS - 1, hashed >> 32 & 0x7FFF
    while table.buckets[bucket] != 0:
        code = (table.buckets[bucket] & _CODE_MASK) - 1
        if table.buckets[bucket] >> _CODE_BITS == tag and _holds(table, code, text, start, end):
            return code
        bucket = bucket + 1 & TABLE_BUCKETS - 1
    code = _add(table, text, start, end)
    table.buckets[bucket] = tag << _CODE_BITS | code + 1
    return code


@kernel
def _intern_now(table: Table, text: Bytes, start: int, end: int) -> int:
    return intern(table, hash_of(table, text, start, end), text, start, end)


@inlined
def intern_short(table: Table, text: Bytes, start: int, end: int) -> int:
    """Like `intern`, for one to eight bytes, such as a method or a status. Recent ones are known by one comparison."""
    word = load_word(text, start) << 8 * (8 - (end - start))
    recent = table.recent[shift_down(word * _ODD, 56) & SHORT_VALUES - 1]
    if recent.word != word or recent.length != end - start:
        recent.word, recent.length, recent.code = word, end - start, _intern_now(table, text, start, end)
    return recent.code

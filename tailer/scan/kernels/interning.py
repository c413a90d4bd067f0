"""Giving each distinct value a code. Hashes only find candidates: bytes decide."""

from ....sketches.compiler.machine import Bytes, inlined, kernel, load_word, mix, prefetch
from ..state import SHORT_VALUES, TABLE_BUCKETS, TABLE_BYTES, TABLE_VALUES, Table
from .hashing import digest
from .text import copy, same, word_at

_CODE_BITS = 16
_CODE_MASK = (1 << _CODE_BITS) - 1
_ODD = 0x2545F4914F6CDD1D


@inlined
def hash_of(table: Table, text: Bytes, at: int, end: int) -> int:
    """Seeded at random, so that nobody can write values that share a bucket."""
    seed, state = table.seed, mix(table.seed, end - at ^ _ODD)
    if end - at < 8:
        return mix(mix(word_at(text, at, end) ^ seed, state), _ODD)
    last = end - 8
    while at < end:
        left = mix(load_word(text, min(at, last)) ^ seed, load_word(text, min(at + 8, last)) ^ state)
        state = mix(load_word(text, min(at + 16, last)) ^ seed, load_word(text, min(at + 24, last)) ^ left)
        at += 32
    return mix(state, _ODD)


@kernel
def _add(table: Table, text: Bytes, start: int, end: int) -> int:
    code = table.count
    table.offsets[code + 1] = copy(text, start, end, table.content, table.offsets[code])
    table.digests[code] = digest(text, start, end)
    table.count += 1
    table.full = table.count >= TABLE_VALUES or table.offsets[table.count] >= TABLE_BYTES
    return code


@inlined
def warm(table: Table, hashed: int) -> None:
    """Start fetching the value that a hash probably stands for. This has no branch, so many can wait at once."""
    code = max((table.buckets[hashed & TABLE_BUCKETS - 1] & _CODE_MASK) - 1, 0)
    prefetch(table.content, table.offsets[code])
    prefetch(table.content, table.offsets[code + 1])


@inlined
def intern(table: Table, hashed: int, text: Bytes, start: int, end: int) -> int:
    """The code of a span's bytes, which are added if they are new."""
    bucket, tag = hashed & TABLE_BUCKETS - 1, hashed >> 32 & 0x7FFF
    while table.buckets[bucket] != 0:
        if table.buckets[bucket] >> _CODE_BITS == tag:
            code = (table.buckets[bucket] & _CODE_MASK) - 1
            offset = table.offsets[code]
            if table.offsets[code + 1] - offset == end - start and same(
                text, start, table.content, offset, end - start
            ):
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
    word = word_at(text, start, end)
    recent = table.recent[mix(word, _ODD) >> 16 & SHORT_VALUES - 1]
    if recent.word != word or recent.length != end - start:
        recent.word, recent.length, recent.code = word, end - start, _intern_now(table, text, start, end)
    return recent.code

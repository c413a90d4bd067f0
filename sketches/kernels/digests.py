"""The digests of sorted cells: exact counts in buckets, and DataSketches' float KLL.

KLL halves a sorted run by keeping every other item at twice the weight. With the whole input in order, all those
halvings come to one slice, so the sketch is written down directly; the library merges and queries it.
"""

from ..compiler.machine import Numbers, Words, bit_length, entry, float_bits, inlined, kernel, shift_down
from .constants import CAPACITIES, HEAD, LEAST_WIDTH, K

_GOLDEN = 0x9E3779B97F4A7C15 - 2**64
_EMPTY, _SINGLE, _FULL = (
    int.from_bytes(bytes([words, version, 15, flags]), "little")
    for words, version, flags in ((2, 1, 1), (2, 2, 4), (5, 1, 0))
)
"""The first word of a KLL with no value, with one, and with more."""
_PREAMBLE = 5
_RUN = 16
"""Values that are passed over together if the first and the last share a bucket."""


@inlined
def bucket_of(value: int) -> int:
    octave = bit_length(value | 1) - 1
    return (octave * 64 + (value << 6 >> octave) - 63) * (value > 0)


@kernel
def _levels(count: int) -> tuple[int, int, int]:
    """A KLL's top level, whose items stand for 2**level values each; their number; and that of the items below.

    What the top leaves over goes to the levels below, bit by bit. The lowest is never empty, since the library's
    iterator would then give wrong weights.
    """
    height, lower = bit_length(count // (K + 1)), 1
    for level in range(height):
        lower += count - 1 >> level & 1
    return (height, count - 1 >> height, lower) if height else (0, count, 0)


@inlined
def _pick(seed: int, count: int) -> int:
    return shift_down(seed, 32) * count >> 32


@inlined
def _write_kll(values: Words, start: int, count: int, total: int, words: Numbers, at: int) -> None:
    """Which values are taken varies with their sum, so that the errors of many sketches cancel in a merge."""
    words[at], words[at + 1] = _FULL if count > 1 else _SINGLE if count else _EMPTY, LEAST_WIDTH << 16 | K
    if count == 1:
        words[at + 2] = float_bits(values[start])
    if count < 2:
        return
    height, top, lower = _levels(count)
    words[at + 2], words[at + 3], words[at + 4] = count, count >> 32, height + 1 << 16 | K
    at, boundary, seed = at + _PREAMBLE, CAPACITIES[height] - top - lower, (total + 1) * _GOLDEN
    for level in range(height + 1):
        words[at + level] = boundary
        boundary += (count - 1 >> level & 1) + (level == 0)
    at += height + 1
    words[at], words[at + 1] = float_bits(values[start]), float_bits(values[start + count - 1])
    for item in range(lower):
        words[at + 2 + item] = float_bits(values[start + _pick(seed * (item + 2), count)])
    for item in range(top):
        words[at + 2 + lower + item] = float_bits(values[start + (item * count + _pick(seed, count)) // top])


@entry
def write_heads(edges: Words, values: Words, cells: Words, heads: Words) -> None:
    for index in range(len(cells)):
        start, end, total, at = edges[cells[index]], edges[cells[index] + 1], 0, index * HEAD
        for place in range(start, end):
            total += values[place]
        count = end - start
        least, most = (values[start], values[end - 1]) if count else (0, 0)
        height, top, lower = _levels(count)
        heads[at], heads[at + 1], heads[at + 2], heads[at + 3] = count, total, least, most
        heads[at + 4], heads[at + 5] = bucket_of(least), bucket_of(most) - bucket_of(least) + 1
        heads[at + 6] = _PREAMBLE + height + 3 + lower + top if count > 1 else 2 + count


@entry
def write_klls(edges: Words, values: Words, cells: Words, heads: Words, words: Numbers) -> None:
    at = 0
    for index in range(len(cells)):
        _write_kll(values, edges[cells[index]], heads[index * HEAD], heads[index * HEAD + 1], words, at)
        at += heads[index * HEAD + 6]


@entry
def count_buckets(edges: Words, values: Words, cells: Words, heads: Words, counts: Words) -> None:
    """Into zeros. Each bucket first gets the place where its values end, which needs no branch and no reading."""
    at = 0
    for index in range(len(cells)):
        start, first, buckets = edges[cells[index]], heads[index * HEAD + 4], heads[index * HEAD + 5]
        for run in range(0, heads[index * HEAD], _RUN):
            last = min(run + _RUN, heads[index * HEAD]) - 1
            for place in range(
                last if bucket_of(values[start + run]) == bucket_of(values[start + last]) else run, last + 1
            ):
                counts[at + min(max(bucket_of(values[start + place]) - first, 0), buckets - 1)] = place + 1
        before = 0
        for bucket in range(at, at + buckets):
            end = max(counts[bucket], before)
            counts[bucket], before = end - before, end
        at += buckets

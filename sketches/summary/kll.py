"""DataSketches' float KLL of values that are already sorted.

KLL halves a sorted run by keeping every other item at twice the weight. With the whole input in order, all those
halvings come to one slice, so the sketch is written down directly; the library merges and queries it.
"""

import struct
from itertools import accumulate

import numpy as np

from ..events import Ints

K = 200
LEAST_WIDTH = 8

CAPACITIES = np.cumsum([max(LEAST_WIDTH, int(K * (2 / 3) ** depth + 0.5)) for depth in range(61)]).tolist()
"""The room for items in a sketch of 1, 2, 3... levels. The serial form counts its level boundaries from that room."""

_MULTIPLES = np.arange(K + 1)
_GOLDEN = 0x9E3779B97F4A7C15
_EMPTY, _SINGLE = (struct.pack("<4BHBx", 2, version, 15, flags, K, LEAST_WIDTH) for version, flags in ((1, 1), (2, 4)))
"""The short heads of a sketch with no value and with one."""


def sorted_kll(values: Ints, total: int) -> bytes:
    """The standard bytes of a KLL of values in ascending order, whose sum is `total`."""
    count = len(values)
    if count <= K:
        return whole_kll(values.astype("<f4").tobytes())
    height = (count // (K + 1)).bit_length()
    # Each item of the top level stands for 2**height values, and what is over goes to the levels below, bit by bit.
    # Which ones are taken varies with the values' sum, so that the errors of many sketches cancel in a merge.
    sizes = [(count - 1) >> level & 1 for level in range(height)] + [(count - 1) >> height]
    sizes[0] += 1  # The library's iterator gives wrong weights when the lowest level is empty.
    seed = (total + 1) * _GOLDEN
    lower = [values.item(seed * turn % 2**64 * count >> 64) for turn in range(2, sum(sizes[:-1]) + 2)]
    places = _MULTIPLES[: sizes[-1]] * count + (seed % 2**64 * count >> 64)
    top = values[places // sizes[-1]].astype("<f4")
    starts = accumulate(sizes[:-1], initial=CAPACITIES[height] - sum(sizes))
    levels = struct.pack(f"<{len(sizes)}I{len(lower) + 2}f", *starts, values.item(0), values.item(-1), *lower)
    return _head(count, len(sizes)) + levels + top.tobytes()


def whole_kll(floats: bytes) -> bytes:
    """The same for up to `K` values, given as 4-byte floats. The sketch then keeps them all."""
    count = len(floats) // 4
    if count < 2:
        return (_SINGLE if count else _EMPTY) + floats
    return b"".join((_head(count, 1), (K - count).to_bytes(4, "little"), floats[:4], floats[-4:], floats))


def _head(count: int, levels: int) -> bytes:
    preamble_ints, version, family = 5, 1, 15
    return struct.pack("<4BHBxQHBx", preamble_ints, version, family, 0, K, LEAST_WIDTH, count, K, levels)

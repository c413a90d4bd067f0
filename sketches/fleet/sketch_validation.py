"""Checking the parts of a table from elsewhere: its names, its values and its sketches.

A KLL's bytes are checked field by field, since DataSketches indexes memory by what they say.
"""

import struct
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...config.datasets import EVERYWHERE
from ..kernels.constants import CAPACITIES as CAPACITIES
from ..kernels.constants import LEAST_WIDTH as LEAST_WIDTH
from ..kernels.constants import K
from ..summary.digest import Digest
from ..summary.hll import Registers

_MAX_NAMES = 100
_RESERVED = set(EVERYWHERE) - {"source", "minute"}
"""Format 1 let users name a dimension `minute`."""
_MAX_REGISTER = 63
_KLL_HEAD = struct.Struct("<3sBHBxQHBx")
_FLOAT_KLL = bytes([5, 1, 15])
"""The length of the head, the serial version and the family, for a sketch of several values."""
_FIRST_LEVEL_SORTED = 2


class Unsound(Exception):
    """Cells that this program cannot have written."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise Unsound(fault)


def within(numbers: NDArray[Any], valid: range) -> bool:
    return not len(numbers) or (int(numbers.min()) in valid and int(numbers.max()) in valid)


def check_names(names: Collection[object]) -> None:
    """Of a table's dimensions and measures."""
    possible = all(type(name) is str and name.isidentifier() and name not in _RESERVED for name in names)
    require(possible and len(names) <= _MAX_NAMES, "it has an impossible dimension or measure")


def check_values(values: Sequence[object], kinds: Collection[type] = (str, type(None))) -> None:
    """Of one dimension."""
    require(type(values) is list and set(map(type, values)).issubset(kinds), "a key is not text")
    require(len(set(values)) == len(values), "a key is listed twice")


def check_hll(registers: Registers, precision: int, most_items: int) -> None:
    require(registers.shape == (1 << precision,), "an HLL has the wrong number of registers")
    require(registers.max() <= _MAX_REGISTER, "an HLL's register is too high")
    require(0 < np.count_nonzero(registers) <= most_items, "an HLL is empty, or has more visitors than events")
    # To raise every register to r takes many times 2**r items for each.
    require((1 << int(registers.min())) - 1 <= most_items >> precision, "an HLL has more visitors than events")


def check_kll(digest: Digest) -> None:
    image = digest.kll
    require(len(image) >= _KLL_HEAD.size, "a KLL is too short")
    kind, flags, k, width, count, least_k, levels = _KLL_HEAD.unpack_from(image)
    require((kind, k, least_k, width) == (_FLOAT_KLL, K, K, LEAST_WIDTH), "a KLL is of another kind")
    require(flags in (0, _FIRST_LEVEL_SORTED), "a KLL has unknown flags")
    floats_at = _KLL_HEAD.size + 4 * levels
    require(1 <= levels <= len(CAPACITIES) and len(image) >= floats_at, "a KLL has too many levels")
    edges = [*struct.unpack_from(f"<{levels}I", image, _KLL_HEAD.size), CAPACITIES[levels - 1]]
    sizes = [end - start for start, end in pairwise(edges)]
    # The library sizes its buffers for a merge by the count, which bounds the levels only if the top one is in use.
    require(min(sizes) >= 0 and sizes[-1] > 0, "a KLL's levels are out of order")
    require(len(image) == floats_at + 4 * (2 + sum(sizes)), "a KLL has the wrong length")
    weight = sum(size << level for level, size in enumerate(sizes))
    require(weight == count == digest.count > 1, "a KLL miscounts its values")
    floats = np.frombuffer(image, "<f4", offset=floats_at)
    least, most, items = floats[0], floats[1], floats[2:]
    require(least == np.float32(digest.least) and most == np.float32(digest.most), "a KLL has the wrong range")
    require(least <= items.min() and items.max() <= most, "a KLL has values outside its range")
    descents = ((items[1:] < items[:-1]).nonzero()[0] + edges[0] + 1).tolist()
    sorted_from = edges[0 if flags else 1]
    require(all(place < sorted_from or place in edges for place in descents), "a KLL's values are out of order")

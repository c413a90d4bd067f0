"""DataSketches' HLL, filled an array at a time.

The library takes one item a call, which costs more than all the rest of a line's work together. So the registers are
set by a kernel, exactly as it would set them, and handed to it to estimate from.
"""

import struct
from typing import NamedTuple

import numpy as np
from datasketches import HLL_4, hll_sketch, hll_union
from numpy.typing import NDArray

from ..events import Ints
from ..kernels import kernels
from ..kernels.constants import ADDRESS_BITS as ADDRESS_BITS

Registers = NDArray[np.uint8]

COUPONS = range(1 << ADDRESS_BITS, 1 << 32)

_VERSION, _FAMILY, _COMPACT, _OUT_OF_ORDER = 1, 7, 8, 16

_WEIGHTS = 0.5 ** np.arange(64)


def coupons_of(hashes: Ints) -> Ints:
    """What the library keeps of each item: 26 bits that choose a register, under the value that it offers there.

    That is enough to count by, and too little to single out an address. MISSING stays MISSING.
    """
    kernels.make_coupons(np.ascontiguousarray(hashes), coupons := np.empty(len(hashes), np.int64))
    return coupons


class Coupons(NamedTuple):
    coupons: Ints
    precision: int

    def registers(self, others: Registers | None = None) -> Registers:
        """Those of their HLL, or of its union with another."""
        registers = np.zeros(1 << self.precision, np.uint8) if others is None else others.copy()
        kernels.fill_registers(registers, self.coupons)
        return registers


def as_sketch(registers: Registers) -> hll_sketch:
    """The library's sketch with these registers, by way of its serial form: HLL_8, and marked as made by a union."""
    tally = np.bincount(registers, minlength=64)
    precision, hll_8_mode = len(registers).bit_length() - 1, 2 << 2 | 2
    head = bytes([10, _VERSION, _FAMILY, precision, 0, _COMPACT | _OUT_OF_ORDER, 0, hll_8_mode])
    sums = struct.pack("<3d2i", 0, tally[:32] @ _WEIGHTS[:32], tally[32:] @ _WEIGHTS[32:], tally[0], 0)
    return hll_sketch.deserialize(head + sums + registers.tobytes())


def registers_as_bytes(registers: Registers) -> bytes:
    """The standard form, four bits to a register."""
    union = hll_union(len(registers).bit_length() - 1)
    union.update(as_sketch(registers))
    return bytes(union.get_result(HLL_4).serialize_compact())


def coupons_as_bytes(coupons: Ints, precision: int) -> bytes:
    """The standard form of distinct coupons: the library's list or set while it would keep them so."""
    count = len(coupons)
    if count == 0:
        return bytes(hll_sketch(precision, HLL_4).serialize_compact())
    if count < 8:
        head = bytes([2, _VERSION, _FAMILY, precision, 3, _COMPACT, count, 0])
    elif (table_bits := max((count * 4 // 3).bit_length(), 5)) <= precision - 3:
        head = bytes([3, _VERSION, _FAMILY, precision, table_bits, _COMPACT, 0, 1]) + struct.pack("<I", count)
    else:
        return registers_as_bytes(Coupons(coupons, precision).registers())
    return head + coupons.astype("<u4").tobytes()

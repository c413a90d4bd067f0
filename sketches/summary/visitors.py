"""Distinct counts: each visitor's coupon while a cell is small, an HLL beyond that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, expm1, floor, sqrt
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..events import Ints
from .grouping import DROP
from .hll import Coupons, Registers, as_sketch, coupons_as_bytes, registers_as_bytes
from .interval import Interval
from .ragged import EXACT, Ragged, RowValues

SURE = 256
"""Two visitors can share a coupon, but among this many that has a chance of only one in 6,000."""


@dataclass(frozen=True, slots=True)
class Visitors:
    """Each cell is either in `exact` or in `sketches`."""

    exact: Ragged
    sketches: Mapping[int, Registers]
    precision: int

    @classmethod
    def of(cls, cells: NDArray[Any], items: Coupons, counts: Ints, exact: int = EXACT) -> Self:
        """Count each row's item in its cell. `counts` has each cell's number of rows."""
        return cls._sketch(Ragged.deal(cells, RowValues(items.coupons), counts), {}, items.precision, exact)

    @classmethod
    def regroup(cls, parts: Sequence[tuple["Visitors", Ints]], size: int, exact: int) -> Self:
        """Commutative and idempotent, because hours and hosts arrive in any order."""
        precisions = {part.precision for part, _ in parts}
        if len(precisions) > 1:
            raise ValueError("HLL sketches of different precision cannot be united")
        united: dict[int, Registers] = {}
        for part, groups in parts:
            for cell in part.sketches:
                if (group := groups.item(cell)) != DROP:
                    registers = part.sketches[cell]
                    united[group] = np.maximum(united[group], registers) if group in united else registers
        coupons = Ragged.gather([(part.exact, groups) for part, groups in parts], size)
        return cls._sketch(coupons, united, precisions.pop(), exact)

    @classmethod
    def _sketch(cls, coupons: Ragged, sketches: dict[int, Registers], precision: int, exact: int) -> Self:
        """Add coupons to the cells that have sketches, and start sketches for those with over `exact` distinct ones."""
        filled = []
        for cell in coupons.larger_than(exact, list(sketches)):
            if coupons.sizes.item(cell):
                registers = Coupons(coupons[cell], precision).registers(sketches.get(cell))
                # Many requests may be from few visitors.
                if cell in sketches or np.count_nonzero(registers) > min(exact, len(registers) // 2):
                    sketches[cell] = registers
                    filled.append(cell)
        return cls(coupons.emptied(filled).distinct(), sketches, precision)

    def estimates(self) -> list[Interval[int]]:
        found = [Interval(size, size, size + (size > SURE)) for size in self.exact.sizes.tolist()]
        for cell, registers in self.sketches.items():
            found[cell] = estimate(registers)
        return found

    def hll(self, cell: int) -> bytes:
        """Any cell in DataSketches' standard bytes, for other programs to read."""
        if cell in self.sketches:
            return registers_as_bytes(self.sketches[cell])
        return coupons_as_bytes(self.exact[cell], self.precision)


def estimate(registers: Registers) -> Interval[int]:
    sketch = as_sketch(registers)
    value = sketch.get_estimate()
    # The library's bounds are those of a full sketch, 1.04 / sqrt(registers). While many registers are still empty the
    # error is that of linear counting, which is smaller.
    load = min(max(value, 1) / len(registers), 3)
    share = min(sqrt(expm1(load) - load) / load / 1.04, 1)
    low, high = (value + (bound - value) * share for bound in (sketch.get_lower_bound(2), sketch.get_upper_bound(2)))
    return Interval(round(value), floor(low), ceil(high))

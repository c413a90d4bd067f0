"""A ragged array: the values of many cells in one array, so that each is exact and costs no Python."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..events import Ints
from ..kernels import kernels
from .grouping import DROP

EXACT = 1024
"""A stored cell keeps up to this many values as they are; beyond that a sketch is smaller, and quicker to merge."""


class RowValues(NamedTuple):
    """A value for each of some rows. Those that are MISSING are negative here too."""

    keys: Ints
    row_bits: int = 0
    """The bits under each value that give its row. With none, the values are in the rows' order."""

    @classmethod
    def ascending(cls, values: Ints) -> Self:
        """Sorted once, they come out sorted in the cells of any number of tables."""
        bits = len(values).bit_length()
        if int(values.max(initial=0)).bit_length() + bits > 63:
            return cls(values)
        keys = values << bits
        keys |= np.arange(len(keys))
        keys.sort()
        return cls(keys[keys.searchsorted(0) :], bits)


@dataclass(frozen=True)
class Ragged:
    """Cell `i` holds `values[edges[i]:edges[i + 1]]`; in ascending order, except from `deal` or `gather` to `sort`."""

    edges: Ints
    values: Ints

    @classmethod
    def from_sizes(cls, sizes: Ints, values: Ints | None = None) -> Self:
        """Without values, it has room for them."""
        edges = np.zeros(len(sizes) + 1, np.int64)
        np.cumsum(sizes, out=edges[1:])
        return cls(edges, np.empty(edges[-1], np.int64) if values is None else values)

    @classmethod
    def deal(cls, cells: NDArray[Any], values: RowValues, counts: Ints) -> Self:
        """Put each row's value in its cell. `counts` has each cell's number of rows."""
        if len(values.keys) < len(cells) or (not values.row_bits and values.keys.min(initial=0) < 0):
            kernels.count_values(cells, *values, counts := np.zeros_like(counts))
        ragged = cls.from_sizes(counts)
        kernels.deal_values(cells, *values, ragged.edges.copy(), ragged.values, np.empty(512, np.int64))
        return ragged

    @classmethod
    def gather(cls, parts: Sequence[tuple["Ragged", Ints]], size: int) -> Self:
        """The values of parts that are each given with the new cell, or DROP, of each old one."""
        sizes, parts = np.zeros(size, np.int64), [(part, np.ascontiguousarray(new, np.int64)) for part, new in parts]
        for part, groups in parts:
            if len(groups) != len(part.edges) - 1 or groups.max(initial=DROP) >= size:
                raise ValueError("the cells do not match their groups")
            kernels.count_runs(part.edges, groups, sizes)
        cursors = (ragged := cls.from_sizes(sizes)).edges.copy()
        for part, groups in parts:
            kernels.copy_runs(part.edges, part.values, groups, cursors, ragged.values)
        return ragged

    @cached_property
    def sizes(self) -> Ints:
        return self.edges[1:] - self.edges[:-1]

    def __getitem__(self, cell: int) -> Ints:
        return self.values[self.edges[cell] : self.edges[cell + 1]]

    def sort(self) -> Self:
        """In place."""
        left = np.empty_like(self.edges)
        left = left[: kernels.sort_short_cells(self.edges, self.values, left)]
        for start, end in zip(self.edges[left].tolist(), self.edges[left + 1].tolist(), strict=True):
            self.values[start:end].sort()
        return self

    def distinct(self) -> "Ragged":
        """Each cell's values once. It takes over this one's memory."""
        kernels.drop_repeats(self.sort().edges, self.values)
        return Ragged(self.edges, self.values[: self.edges[-1]])

    def emptied(self, cells: Sequence[int]) -> "Ragged":
        if not cells:
            return self
        groups = np.arange(len(self.sizes))
        groups[cells] = DROP
        return Ragged.gather([(self, groups)], len(groups))

    def larger_than(self, size: int, others: Sequence[int]) -> list[int]:
        """The cells with more values, and some others, in order."""
        large = self.sizes > size
        large[others] = True
        cells: list[int] = large.nonzero()[0].tolist()
        return cells

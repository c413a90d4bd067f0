"""Weighted events: the form in which `explain` sees a stretch of history."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...config.times import MINUTE
from ..events import Column, Ints
from .likelihood import Flags, Floats, Window


@dataclass(frozen=True)
class Observed:
    """The stretch that is asked about, and earlier ones like it. Each row stands for `weights` events."""

    start: int
    """Of the one that is asked about, in seconds since the epoch."""
    stretches: Ints
    """0 for the one that is asked about; the earlier ones count from 1. Rows are in this order."""
    minutes: Ints
    """From the start of the row's own stretch."""
    weights: Floats
    dimensions: dict[str, Column]
    """Those that may make up a cause, the most telling first."""
    failed: Flags
    durations: Ints
    """Negative where none is recorded."""

    @cached_property
    def parts(self) -> list[slice]:
        """The rows of each stretch."""
        ends = np.bincount(self.stretches).cumsum().tolist()
        return [slice(start, end) for start, end in pairwise([0, *ends])]

    def take(self, rows: NDArray[Any] | slice) -> "Observed":
        if isinstance(rows, np.ndarray) and rows.dtype == np.bool_:
            rows = slice(None) if rows.all() else rows.nonzero()[0]
        dimensions = {name: column.take(rows) for name, column in self.dimensions.items()}
        numbers = (self.stretches[rows], self.minutes[rows], self.weights[rows])
        return Observed(self.start, *numbers, dimensions, self.failed[rows], self.durations[rows])

    def without(self, names: Sequence[str]) -> "Observed":
        kept = {name: column for name, column in self.dimensions.items() if name not in names}
        return replace(self, dimensions=kept)

    def times_of(self, window: Window) -> tuple[int, int]:
        return self.start + window.start * MINUTE, self.start + window.end * MINUTE


def sums(codes: NDArray[Any], weights: NDArray[Any], size: int) -> Floats:
    return np.bincount(codes, weights, size).astype(np.float64, copy=False)


def dot(weights: Floats, values: NDArray[Any]) -> float:
    """`@` would wake BLAS's threads, which costs more than the sum."""
    return float(np.einsum("i,i", weights, values))


def noise_of(weights: Floats) -> float:
    """The variance of a sum of sampled events, over its size."""
    return max(dot(weights, weights) / max(float(weights.sum()), 1), 1)

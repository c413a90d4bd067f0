"""Ranks and thresholds, which decide what is in a sample.

Each event draws a rank at random, and each visitor has one from its hash. A sample holds the events whose own rank
reaches one threshold, for counts and quantiles, and those whose visitor's rank reaches another, for visitors. A merge
takes the higher thresholds, so its result does not depend on the order of its parts.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...config.times import HOUR
from ..events import MISSING, Ints
from ..summary.hll import ADDRESS_BITS

Ranks = NDArray[np.int8]

HALVING = 4
"""A threshold this much higher keeps half as much."""
_BITS = 24
NEVER = _BITS * HALVING
"""No rank reaches this."""
_HALVINGS, _STEPS = np.divmod(np.arange(NEVER + 1), HALVING)
WEIGHTS = 2.0**_HALVINGS / (1 - _STEPS / (2 * HALVING))
"""For each threshold, how many events or visitors each one that reaches it stands for."""


def random_ranks(seed: int, count: int) -> Ranks:
    return _ranks(np.random.PCG64(seed).random_raw(count // 2 + 1).view(np.int32)[:count] & (1 << _BITS) - 1)


def visitor_ranks(coupons: Ints) -> Ranks:
    """The same on every host. An event with no visitor gets a rank that reaches no threshold."""
    ranks = _ranks((coupons.astype(np.int32) & (1 << ADDRESS_BITS) - 1) >> ADDRESS_BITS - _BITS)
    ranks[coupons == MISSING] = -1
    return ranks


def _ranks(uniform: NDArray[Any]) -> Ranks:
    """Read from the exponent and the first two bits of each number as a float."""
    logarithms = np.maximum(uniform, 1).astype(np.float32).view(np.int32) >> 21
    return np.asarray((127 + _BITS) * HALVING - 1 - logarithms, np.int8)


def threshold_for(ranks: Ranks, most: int) -> int:
    """The lowest threshold that at most so many of the ranks reach."""
    return bisect_left(range(NEVER), True, key=lambda threshold: bool(np.count_nonzero(ranks >= threshold) <= most))


@dataclass(frozen=True)
class Thresholds:
    """Both thresholds for each hour, so that a flood in one hour does not thin the others."""

    start: int
    end: int
    """The whole minutes that the events lie in."""
    events: Ranks
    visitors: Ranks

    @classmethod
    def keeping_all(cls, start: int, end: int) -> Self:
        hours = -(-end // HOUR) - start // HOUR
        return cls(start, end, np.zeros(hours, np.int8), np.zeros(hours, np.int8))

    @classmethod
    def merge(cls, parts: Sequence["Thresholds"]) -> Self:
        merged = cls.keeping_all(min(part.start for part in parts), max(part.end for part in parts))
        for part in parts:
            first = part.start // HOUR - merged.start // HOUR
            for highest, own in ((merged.events, part.events), (merged.visitors, part.visitors)):
                hours = highest[first : first + len(own)]
                np.maximum(hours, own, out=hours)
        return merged

    def raised(self, events: int, visitors: int) -> "Thresholds":
        return Thresholds(self.start, self.end, np.maximum(self.events, events), np.maximum(self.visitors, visitors))

    def at(self, times: Ints) -> tuple[Ranks, Ranks]:
        """The two thresholds at each time."""
        if np.ptp(self.events) == np.ptp(self.visitors) == 0:
            return self.events[:1].repeat(len(times)), self.visitors[:1].repeat(len(times))
        hours = times // HOUR - self.start // HOUR
        return self.events.take(hours), self.visitors.take(hours)

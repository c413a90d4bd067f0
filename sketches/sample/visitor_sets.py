"""Groups' visitors, known by their coupons, by a sample of those or by an HLL: how many, and how many in common."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import ceil, floor, hypot, sqrt
from typing import NamedTuple, Self

import numpy as np

from ..events import Ints
from ..summary.hll import ADDRESS_BITS, Coupons, Registers
from ..summary.interval import Interval
from ..summary.ragged import Ragged
from ..summary.visitors import SURE, Visitors, estimate
from .bounds import ROW_VARIANCES, ROW_WEIGHTS, Floats, Z, score_interval
from .ranks import Ranks

_BY_THRESHOLD = np.ones(len(ROW_WEIGHTS)), ROW_WEIGHTS, ROW_VARIANCES
_COUPONS = 3 << ADDRESS_BITS
"""Two visitors share a coupon once in this many."""


@dataclass(frozen=True)
class VisitorSets:
    coupons: Ragged
    thresholds: Ranks
    """For each coupon, the lowest threshold under which it was sampled; 0 if it would be here whatever its rank."""
    gaps: Floats
    """For each group, the most unseen visitors that a sampled one can stand for."""
    sketches: Mapping[int, Registers]
    """More visitors of some groups."""
    precision: int

    @classmethod
    def of(cls, known: Visitors | None, size: int = 0) -> Self:
        """From cells alone; `size` is their number, if they have no visitors."""
        coupons = known.exact if known else Ragged(np.zeros(size + 1, np.int64), np.empty(0, np.int64))
        thresholds, gaps = np.zeros(len(coupons.values), np.int8), np.zeros(len(coupons.sizes))
        return cls(coupons, thresholds, gaps, known.sketches if known else {}, known.precision if known else 0)

    @classmethod
    def sampled(
        cls, groups: Ints, coupons: Ints, thresholds: Ranks, gaps: Floats, precision: int, known: Visitors | None = None
    ) -> Self:
        """The first three describe sampled rows.

        A visitor is seen if its rank reaches the lowest threshold among the hours that it came in. It is then seen in
        that very hour, so the lowest threshold among its rows gives its weight.
        """
        keys = groups << 32
        keys |= coupons
        keys <<= 8
        keys |= thresholds
        if known:
            keys = np.append(keys, np.arange(len(gaps)).repeat(known.exact.sizes) << 40 | known.exact.values << 8)
        keys.sort()
        first = np.ones(len(keys), np.bool_)
        np.greater(keys[1:] ^ keys[:-1], 0xFF, out=first[1:])
        keys = keys.compress(first)
        distinct = Ragged(keys.searchsorted(np.arange(len(gaps) + 1) << 40), keys >> 8 & 0xFFFF_FFFF)
        return cls(distinct, keys.astype(np.int8), gaps, known.sketches if known else {}, precision)

    def counts(self) -> list[Interval[int]]:
        value, low, high = map(_with_shared_coupons, self._sums(self.thresholds, self.gaps))
        shared = 2 * value / sqrt(2 * _COUPONS) * (value.round() > SURE)
        found = _intervals(value, np.maximum(low - shared, self.coupons.sizes), high + shared)
        for group in self.sketches:
            found[group] = self._sketched(group).interval()
        return found

    def common(self, other: "VisitorSets") -> list[Interval[int]]:
        """How many of each group's visitors are also in the only group of `other`."""
        theirs, gaps = other.coupons.values, np.maximum(self.gaps, other.gaps[0])
        places = theirs.searchsorted(self.coupons.values)
        rows = (np.append(theirs, -1).take(places) == self.coupons.values).nonzero()[0]
        both = self._sums(np.maximum(self.thresholds[rows], other.thresholds[places[rows]]), gaps, rows)
        own, others = self._sums(self.thresholds, self.gaps)[0], other._sums(other.thresholds, other.gaps)[0]
        value, low, high = (
            _with_shared_coupons(own) + _with_shared_coupons(others) - _with_shared_coupons(own + others - each)
            for each in both
        )
        unsure = np.maximum(own, others) > SURE
        shared = 2 * np.sqrt(own * others / _COUPONS) * unsure
        found = _intervals(value, low - shared, high + shared)
        for group in range(len(found)) if other.sketches else self.sketches:
            found[group] = self._common_by_union(group, other)
        (limit,) = other.counts()
        return [
            Interval(
                min(each.value, most.value, limit.value),
                min(each.low, most.low, limit.low),
                min(each.high, most.high, limit.high),
            )
            for each, most in zip(found, self.counts(), strict=True)
        ]

    def _sums(self, thresholds: Ranks, gaps: Floats, rows: Ints | slice = slice(None)) -> tuple[Floats, Floats, Floats]:
        """How many distinct coupons all or some of them stand for in each group, with the bounds."""
        groups = np.arange(len(gaps)).repeat(self.coupons.sizes)[rows]
        seen, value, variance = weighed(groups, thresholds, len(gaps))
        low, high = score_interval(value, variance, value - seen, gaps)
        return value, np.maximum(low, seen), high

    def _group(self, group: int) -> tuple[Ints, Ranks, Registers]:
        rows = slice(*self.coupons.edges[group : group + 2])
        return self.coupons.values[rows], self.thresholds[rows], self.sketches.get(group, np.zeros(1, np.uint8))

    def _sketched(self, group: int, precision: int = 0) -> "_Union":
        """A group's visitors as an HLL and the sampled ones that it lacks.

        A coupon that would raise a register is not in the HLL, and the registers say how likely a new one is to do so.
        """
        coupons, thresholds, registers = self._group(group)
        precision = precision or self.precision
        registers = np.broadcast_to(registers, 1 << precision)
        certain = Coupons(coupons[thresholds == 0], precision)
        sketched = estimate(certain.registers(registers))
        chance = np.bincount(registers, minlength=64) @ 0.5 ** np.arange(64) / len(registers)
        new = (thresholds > 0) & (coupons >> ADDRESS_BITS > registers[coupons & len(registers) - 1])
        weights = ROW_WEIGHTS[thresholds[new]] / chance
        added, gap = weights.sum(), (self.gaps[group] + 1) / chance - 1 if self.gaps[group] else 0
        low, high = score_interval(added, weights @ (weights - 1), added - len(weights), np.array(gap))
        return _Union(sketched, Interval(float(added), float(low), float(high)))

    def _common_by_union(self, group: int, other: "VisitorSets") -> Interval[int]:
        """Both sets less their union. The three HLLs err alike where they share visitors, which partly cancels."""
        precision = self.precision or other.precision
        own, theirs = self._group(group), other._group(0)
        coupons, thresholds = np.append(own[0], theirs[0]), np.append(own[1], theirs[1])
        gaps = np.maximum(self.gaps[group], other.gaps)
        union = VisitorSets.sampled(np.zeros(len(coupons), np.int64), coupons, thresholds, gaps, precision)
        union = replace(union, sketches={0: np.maximum(own[2], theirs[2])})
        parts = self._sketched(group, precision), other._sketched(0, precision), union._sketched(0)
        first, second, whole = (max(part.sketched.value, 1) for part in parts)
        overlap = min(max(first + second - whole, 0), first, second)
        error = (parts[2].sketched.high - parts[2].sketched.low) / 2 / whole
        spread = error * sqrt(max(whole**2 - first**2 - second**2, 0) + 2 * first * second * overlap / whole)
        spread = hypot(spread, *((part.added.high - part.added.low) / 2 for part in parts))
        value = parts[0].value + parts[1].value - parts[2].value
        return Interval(
            max(round(value), 0), max(floor(value - spread), 0), max(ceil(value + spread), ceil(spread / Z))
        )


class _Union(NamedTuple):
    sketched: Interval[int]
    added: Interval[float]

    @property
    def value(self) -> float:
        return self.sketched.value + self.added.value

    def interval(self) -> Interval[int]:
        below, above = (hypot(*(part[side] - part.value for part in self)) for side in (1, 2))
        return Interval(round(self.value), floor(self.value - below), ceil(self.value + above))


def weighed(groups: Ints, thresholds: Ranks, size: int) -> tuple[Floats, Floats, Floats]:
    """For each of `size` groups, its rows, what they stand for, and the variance of that."""
    width = len(ROW_WEIGHTS)
    if size * width > len(groups):
        seen, value, variance = (np.bincount(groups, each.take(thresholds), size) * 1.0 for each in _BY_THRESHOLD)
    else:
        rows = np.bincount(groups * width + thresholds, minlength=size * width).reshape(size, width)
        seen, value, variance = ((rows * each).sum(axis=1) for each in _BY_THRESHOLD)
    return seen, value, variance


def _with_shared_coupons(coupons: Floats) -> Floats:
    """The visitors that so many distinct coupons come from: the first terms of the series."""
    load = coupons / _COUPONS
    return coupons * (1 + load / 2 + 2 / 7 * load**2)


def _intervals(value: Floats, low: Floats, high: Floats) -> list[Interval[int]]:
    """In whole numbers. A bound that is within a thousandth of one is taken for it."""
    value = np.maximum(value.round(), 0)
    found = np.stack([value, np.clip(np.floor(low + 1e-3), 0, value), np.maximum(np.ceil(high - 1e-3), value)])
    return [Interval(*each) for each in found.T.astype(np.int64).tolist()]

"""One large cell's values: a KLL, and exact counts in narrow buckets that bound its error.

KLL bounds the error in rank, which in a long tail can be a large error in value. The counts prove which bucket a
quantile is in, and no bucket is wider than 1/64 of its lower edge, so an answer is always within 1.6%.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from math import ceil, floor
from operator import add, attrgetter
from typing import Self, TypeVar, cast

import numpy as np
from datasketches import kll_floats_sketch

from ..events import VALUE_BITS, Ints

BUCKETS = VALUE_BITS * 64 + 1
"""One for zero, then 64 of equal width for each power of two."""
_OCTAVES, _STEPS = np.divmod(np.arange(BUCKETS), 64)
_EDGES = np.append(0, -(-((64 + _STEPS) << _OCTAVES) // 64))
"""The least whole number of each bucket. Below 64, most buckets hold none."""

_Count = TypeVar("_Count", int, Ints)
_COMMON = 0.015
"""A share of the values that is more than any single item of a KLL stands for."""


def bucket_of(value: int) -> int:
    octave = value.bit_length() - 1
    return 1 + octave * 64 + (value << 6 >> octave) - 64 if value else 0


def rank(share: float, count: _Count) -> _Count:
    """The place, from 1, of the smallest value with at least `share` of the values at or below it."""
    place = count * share * (1 - 1e-15)  # The factor absorbs binary rounding: 0.07 * 100 is a little over 7.
    if isinstance(count, np.ndarray):
        return np.maximum(np.ceil(place), 1).astype(np.int64)
    return max(ceil(place), 1)


@dataclass(slots=True)  # Not frozen, which would triple the time to make one.
class Digest:
    count: int
    total: int
    least: int
    most: int
    first: int
    """The bucket that `counts` starts at."""
    counts: Ints
    klls: list[bytes | Callable[[], bytes]]
    """Of parts of its values. Most answers need none, so a query defers them: each is then a call that makes it."""

    @property
    def kll(self) -> bytes:
        if len(self.klls) > 1 or callable(self.klls[0]):
            first, *others = (each() if callable(each) else each for each in self.klls)
            if others:
                sketch = kll_floats_sketch.deserialize(first)
                for other in others:
                    sketch.merge(kll_floats_sketch.deserialize(other))
                first = sketch.serialize()
            self.klls = [first]
        return cast(bytes, self.klls[0])

    @property
    def is_deferred(self) -> bool:
        return any(map(callable, self.klls))

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        fields = attrgetter("count", "total", "least", "most", "first", "counts", "klls")
        sizes, totals, leasts, mosts, firsts, runs, klls = zip(*map(fields, parts), strict=True)
        first = min(firsts)
        counts = np.zeros(max(map(add, firsts, map(len, runs))) - first, np.int64)
        for start, run in zip(firsts, runs, strict=True):
            own = counts[start - first : start - first + len(run)]
            own += run
        merged = cls(sum(sizes), sum(totals), min(leasts), max(mosts), first, counts, list(chain.from_iterable(klls)))
        if not merged.is_deferred:
            merged.klls = [merged.kll]
        return merged

    def quantiles(self, shares: Sequence[float]) -> list[int]:
        """KLL's answer where it is a common value in the proven bucket, such as one file's size; else interpolated.

        Between values that seldom repeat, interpolation is closer than KLL, whose merges also choose at random.
        """
        running = self.counts.cumsum()
        places = [rank(share, self.count) for share in shares]
        answers, sketch = [], None
        for share, place, index in zip(shares, places, running.searchsorted(places).tolist(), strict=True):
            (low, high), inside = self._bounds(index), self.counts.item(index)
            answer = high - (high - low) * (running.item(index) - place + 0.5) / inside
            if place in (1, self.count):
                answer = self.least if place == 1 else self.most
            elif low < high and inside >= _COMMON * self.count:
                sketch = sketch or kll_floats_sketch.deserialize(self.kll)
                guess = sketch.get_quantile(share, True)
                if low <= guess <= high and sketch.get_rank(guess, True) - sketch.get_rank(guess, False) >= _COMMON:
                    answer = guess
            answers.append(round(answer))
        return answers

    def at_most(self, limits: Sequence[float]) -> list[int]:
        """How many values are at or below each limit. Only those in the limit's own bucket can be misplaced."""
        running = self.counts.cumsum()
        sketch = kll_floats_sketch.deserialize(self.kll)
        answers = []
        for limit in limits:
            if not self.least <= limit < self.most:
                answers.append(0 if limit < self.least else self.count)
                continue
            upto = floor(limit)
            index = bucket_of(upto) - self.first
            low, high = self._bounds(index)
            inside = self.counts.item(index)
            # KLL says how the bucket's values lie around the limit, if it kept any of them; else assume evenly.
            before, here, after = (sketch.get_rank(value, True) for value in (low - 1, upto, high))
            share = (here - before) / (after - before) if after > before else (upto - low + 1) / (high - low + 1)
            answers.append(running.item(index) - inside + round(inside * min(share, 1)))
        return answers

    def histogram(self) -> tuple[Ints, Ints]:
        """The middle of each bucket that has values, and how many it has."""
        places = self.counts.nonzero()[0]
        lows, highs = _EDGES[self.first + places], _EDGES[self.first + places + 1] - 1
        return (np.maximum(lows, self.least) + np.minimum(highs, self.most)) // 2, self.counts[places]

    def bounds_at(self, place: int) -> tuple[int, int]:
        """The least and the most that the value at a place, from 1, can be."""
        return self._bounds(int(self.counts.cumsum().searchsorted(place)))

    def _bounds(self, index: int) -> tuple[int, int]:
        """The least and the most that a value counted in `counts[index]` can be."""
        bucket = self.first + index
        return max(_EDGES.item(bucket), self.least), min(_EDGES.item(bucket + 1) - 1, self.most)

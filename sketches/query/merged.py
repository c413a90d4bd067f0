"""Some groups' merged sketches, and the figures that they give, each with its bounds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Self

import numpy as np

from ...config.datasets import quantity
from ..events import Ints
from ..summary.cells import Cells
from ..summary.digest import bucket_of, rank
from ..summary.grouping import DROP
from ..summary.interval import Interval
from ..summary.measure import Description, Measure
from .columns import Bounded, Figure

EXACT = 4096
"""A result that is made only of small cells is not sketched up to this many values."""


@dataclass(frozen=True)
class Merged:
    cells: Cells
    """All the stored cells that may hold a group's events."""
    sure: Cells | None
    """Those among them that hold no other events; None if that is all of them."""
    tallies: Ints
    """For each group: its count, the count's low and high bounds, how many events of `sure` are doubtful because a
    filter should perhaps have left them out, and how many of its events may be hidden, in no cell of `cells`."""

    @classmethod
    def of(cls, cells: Cells) -> Self:
        return cls(cells, None, np.zeros((len(cells), 5), np.int64))

    @classmethod
    def empty(cls, size: int) -> Self:
        return cls.of(Cells({}, np.zeros(size, np.int64)))

    @classmethod
    def regroup(cls, parts: Sequence[tuple["Merged", Ints]], size: int, exact: int = EXACT) -> Self:
        """Merge parts, each given with the new group (or DROP) of each of its own."""
        tallies = np.zeros((size + 1, 5), np.int64)
        for part, groups in parts:
            if part.tallies.any():
                np.add.at(tallies, groups, part.tallies)
        sure = None
        if any(part.sure is not None for part, _ in parts):
            sure = Cells.regroup(
                [(part.cells if part.sure is None else part.sure, groups) for part, groups in parts], size, EXACT
            )
        return cls(Cells.regroup([(part.cells, groups) for part, groups in parts], size, exact), sure, tallies[:DROP])

    def doubts(self) -> list[tuple[int, int]]:
        """For each group, how many of the events in `cells` may not be its own, and how many more it may have."""
        loose = 0 if self.sure is None else self.cells.counts - self.sure.counts
        return list(zip((loose + self.tallies[:, 3]).tolist(), self.tallies[:, 4].tolist(), strict=True))

    def read(self, figures: Sequence[Figure], groups: Sequence[int]) -> Iterator[list[Bounded | None]]:
        """Each figure for some groups, in stored units. None where nothing was recorded."""
        reader = _Reader(self, [figure.parameter for figure in figures if figure.statistic == "quantile"])
        for figure in figures:
            yield [reader.read(figure, group) for group in groups]


class _Reader:
    def __init__(self, merged: Merged, shares: Sequence[float]) -> None:
        self._all, self._sure = merged.cells, merged.cells if merged.sure is None else merged.sure
        self._shares = list(dict.fromkeys(shares))
        self._tallies = merged.tallies.tolist()
        loose = self._all.counts - self._sure.counts
        self._loose = loose.tolist()
        # Of the events in the other cells, the share that is thought to be the group's.
        self._inside = np.clip((merged.tallies[:, 0] - self._sure.counts) / np.maximum(loose, 1), 0, 1).tolist()
        self._described: dict[tuple[int, str], list[Description | None]] = {}

    @cached_property
    def _visitors(self) -> tuple[list[Interval[int]], list[Interval[int]]]:
        most = self._all.visitors.estimates() if self._all.visitors else []
        if self._sure is self._all:
            return most, most
        return most, self._sure.visitors.estimates() if self._sure.visitors else [Interval(0, 0, 0)] * len(most)

    def _describe(self, cells: Cells, name: str, group: int) -> Description | None:
        if (key := (id(cells), name)) not in self._described and name in cells.measures:
            self._described[key] = cells.measures[name].describe(self._shares if cells is self._all else ())
        return self._described[key][group] if name in cells.measures else None

    def read(self, figure: Figure, group: int) -> Bounded | None:
        count, low, high, doubtful, hidden = self._tallies[group]
        if figure.statistic == "count":
            return count, low, high
        if figure.statistic == "distinct":
            return self._distinct(group)
        if figure.measure is None or not (found := self._describe(self._all, figure.measure, group)):
            return None
        measure, fewer = self._all.measures[figure.measure], min(self._loose[group] + doubtful, found.size)
        if figure.statistic == "quantile":
            value = found.quantiles[self._shares.index(figure.parameter)]
            if found.exact and not fewer and not hidden:
                return value, value, value
            # At worst, all that may not belong lies at one end, and all that may be hidden at the other.
            place = rank(figure.parameter, found.size - fewer + hidden)
            least = _at_rank(measure, group, place - hidden)[0] if place > hidden else 0
            if place + fewer > found.size and hidden:
                return value, min(least, value), None
            return value, min(least, value), max(_at_rank(measure, group, min(place + fewer, found.size))[1], value)
        if figure.statistic == "under":
            limit = round(figure.parameter * quantity(figure.measure).scale, 4)
            below, least, most = _under(measure, group, limit)
            worst = max(found.size - fewer + hidden, 1)
            return below / found.size, max(least - fewer, 0) / worst, min((most + hidden) / worst, 1)
        if figure.statistic == "sum":
            sure = self._describe(self._sure, figure.measure, group)
            least = sure.total if sure else 0
            value = least + round((found.total - least) * self._inside[group])
            return value, max(least - doubtful * found.most, 0), None if hidden else found.total
        if figure.statistic == "logged":
            share = found.size / self._all.counts.item(group)
            return (share, None, None) if fewer else (share, share, share)
        single = {"min": found.least, "max": found.most, "mean": found.total / found.size}[figure.statistic]
        return (single, None, None) if fewer else (single, single, single)

    def _distinct(self, group: int) -> Bounded | None:
        count, low, high, doubtful, hidden = self._tallies[group]
        if not self._visitors[0] or not self._visitors[0][group].value:
            return None
        most, least = (each[group] for each in self._visitors)
        value = least.value + ceil((most.value - least.value) * self._inside[group])
        # There cannot be more visitors than requests, whatever the sketch says.
        return min(value, count), min(max(least.low - doubtful, 0), low), min(most.high + hidden, high)


def _at_rank(measure: Measure, cell: int, place: int) -> tuple[int, int]:
    """The least and the most that a cell's value at a place, from 1, can be."""
    if (digest := measure.digests.get(cell)) is None:
        return (measure.exact[cell].item(place - 1),) * 2
    return digest.bounds_at(place)


def _under(measure: Measure, cell: int, limit: float) -> tuple[int, int, int]:
    """How many of a cell's values are at or below a limit, with the least and the most that it can be."""
    (below,) = measure.at_most(cell, [limit])
    digest = measure.digests.get(cell)
    if digest is None or not digest.least <= limit < digest.most:
        return below, below, below
    index = bucket_of(int(limit)) - digest.first
    return below, int(digest.counts[:index].sum()), int(digest.counts[: index + 1].sum())

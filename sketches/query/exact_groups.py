"""A recording's events by some of its dimensions, and their exact figures."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..events import MISSING, VALUE_BITS, Ints
from ..summary.digest import rank
from ..summary.grouping import DROP
from .columns import Bounded, Figure, wanted_figures
from .external_sort import sorted_counts
from .figures import Readings
from .keys import Keys
from .matching import Key
from .recording import EVENTS, VISITORS, Kept, Recording, Total, column_for, kernels, total_for
from .request import Query

_GROUP_BITS = 63 - VALUE_BITS
_THREADS = 2
"""Each may hold a run of the sort."""
_BUCKETS, _MOST_WIDTH = 1 << 20, 1 << 12
"""About how many buckets the histograms of all groups have, and the most for one."""
_FLOAT_BITS = 23 + VALUE_BITS.bit_length()
"""Those of a single-precision float that tell a measure's values apart."""


class FigureColumn(NamedTuple):
    """One figure of some groups, in stored units."""

    values: NDArray[Any]
    present: NDArray[np.bool_]

    def take(self, rows: Ints | slice) -> "FigureColumn":
        return FigureColumn(self.values[rows], self.present[rows])

    def bounded(self) -> list[Bounded | None]:
        pairs = zip(self.values.tolist(), self.present.tolist(), strict=True)
        return [(value, value, value) if present else None for value, present in pairs]


class ExactGroups:
    def __init__(self, query: Query, recording_for: Callable[[Query], Recording]) -> None:
        self.query, self._recording_for = query, recording_for
        self._recording = recording = recording_for(query)
        self.measures, self.keys = recording.measures, recording.keys
        self._coarser: Ints | None = None
        """For each group of the recording, its group here, if they differ."""
        if query.by != recording.query.by:
            kept, self.keys = [recording.query.by.index(name) for name in query.by], Keys()
            if kept:
                self._coarser = self.keys.number([tuple([key[place] for place in kept]) for key in recording.keys])
            else:
                self._coarser = self.keys.number([()] * bool(len(recording.keys))).repeat(len(recording.keys))
        self.events = self._total(EVENTS)

    @cached_property
    def counts(self) -> dict[Key, int]:
        return dict(zip(self.keys, self.events.tolist(), strict=True))

    @cached_property
    def _numbers(self) -> dict[Key, int]:
        return {key: number for number, key in enumerate(self.keys)}

    @property
    def notes(self) -> list[str]:
        return list(self._recording.hints.notes((), matched=bool(len(self.keys))))

    def missed(self, key: Key) -> int:
        return 0

    def readings(self, wanted: Collection[Key]) -> Iterator[Readings]:
        numbers = np.fromiter(map(self._numbers.__getitem__, wanted), np.int64, len(wanted))
        yield list(wanted), {figure: column.bounded() for figure, column in self.figures(numbers).items()}

    def figures(self, numbers: Ints, only: Sequence[Figure] = ()) -> dict[Figure, FigureColumn]:
        """Of the groups with these numbers: the query's figures, or only some."""
        figures, together = only or wanted_figures(self.query, self.measures), defaultdict(list)
        for figure in figures:
            together[column_for(figure) if figure.statistic == "quantile" else figure].append(figure)
        with ThreadPoolExecutor(_THREADS) as pool:  # Kernels and NumPy's sorts let other threads run.
            columns = pool.map(partial(self._columns, numbers), together.values())
            return dict(zip(chain.from_iterable(together.values()), chain.from_iterable(columns), strict=True))

    def _columns(self, numbers: Ints, figures: list[Figure]) -> list[FigureColumn]:
        """Of one figure, or of a measure's quantiles."""
        if figures[0].sketch == VISITORS:
            counts, visitors = self._in_steps(self._visitors, figures, numbers)
            return [FigureColumn(counts, visitors > 0)]
        if figures[0].statistic == "quantile":
            present = self._total(Total(column_for(figures[0])))[numbers] > 0
            return [FigureColumn(values, present) for values in self._in_steps(self._quantiles, figures, numbers)]
        return [self._from_totals(figures[0], numbers)]

    def _total(self, total: Total) -> Ints:
        totals = self._recording.total(total)
        if self._coarser is None:
            return totals
        total.merge(merged := total.start(len(self.keys)), self._coarser, totals)
        return merged

    def _from_totals(self, figure: Figure, numbers: Ints) -> FigureColumn:
        values, sizes = self._total(total_for(figure)).take(numbers), self._total(Total(column_for(figure)))
        if figure.statistic in ("under", "mean", "logged"):
            whole = self.events if figure.statistic == "logged" else sizes
            return FigureColumn(values / np.maximum(whole.take(numbers), 1), sizes[numbers] > 0)
        return FigureColumn(values, (sizes > 0).take(numbers))

    def _in_steps(self, work: Callable[[list[Figure], Ints], Ints], figures: list[Figure], numbers: Ints) -> Ints:
        """A group's place must fit in one word with a value, so that the pairs sort as numbers."""
        step = (1 << _GROUP_BITS) - 1
        return np.hstack([work(figures, numbers[at : at + step]) for at in range(0, len(numbers) or 1, step)])

    def _read(self, column: str, numbers: Ints) -> Iterator[Kept]:
        """The events, with their groups' places among these or DROP."""
        places = np.full(len(self.keys), DROP)
        places[numbers] = np.arange(len(numbers))
        return self._recording.read(column, places if self._coarser is None else places[self._coarser])

    def _visitors(self, figures: list[Figure], numbers: Ints) -> Ints:
        """The figure, and the visitors.

        Sorted by visitor and then group, with the audience as a group before all others, each pair comes once.
        """
        statistic, size = figures[0].statistic, len(numbers)
        parts = (_visits(kept, 1) for kept in self._read(VISITORS, numbers))
        audience: Iterator[Ints] = iter(())
        if statistic != "distinct":
            others = self._recording_for(self.query.audience(statistic))
            audience = (_visits(kept, 0) for kept in others.read(VISITORS, np.zeros(len(others.keys), np.int64)))
        visitors, common = np.zeros((2, size + 1), np.int64)
        known = np.array([MISSING])
        for pairs, _ in sorted_counts(chain(parts, audience), self._recording.folder):
            groups = pairs & (1 << _GROUP_BITS) - 1
            np.add.at(visitors, groups, 1)
            if statistic != "distinct":
                hashes = pairs >> _GROUP_BITS
                known = np.append(known[-1], hashes[groups == 0])
                np.add.at(common, groups[np.isin(hashes, known)], 1)
        return np.array([visitors if statistic == "distinct" else common, visitors])[:, 1:]

    def _quantiles(self, figures: list[Figure], numbers: Ints) -> Ints:
        """They are at known ranks among all values, sorted by their group and then their size.

        A histogram shows in which buckets those ranks are, so only the values in these need to be sorted.
        """
        column = column_for(figures[0])
        sizes = self._total(Total(column))[numbers]
        ranks = np.array([sizes.cumsum() - sizes + rank(figure.parameter, sizes) for figure in figures]) * (sizes > 0)
        width = min(1 << (_BUCKETS // (len(numbers) + 1)).bit_length(), _MOST_WIDTH)
        scale = width, _FLOAT_BITS + 1 - width.bit_length()
        counts = np.zeros(len(numbers) * width, np.int64)
        for kept in self._read(column, numbers):
            kernels.count_in_buckets(counts, *scale, *kept)
        wanted, buckets = np.zeros(len(counts), np.bool_), counts.cumsum().searchsorted(ranks)
        wanted[buckets] = True
        counts[buckets] = 0
        ranks -= counts.cumsum()[buckets]

        def picked(kept: Kept) -> Ints:
            pairs = np.empty(len(kept.groups), np.int64)
            return pairs[: kernels.pick_from_buckets(wanted, *scale, *kept, VALUE_BITS, pairs)]

        found, before = np.zeros(ranks.shape, np.int64), 0
        for pairs, repeats in sorted_counts(map(picked, self._read(column, numbers)), self._recording.folder):
            running = before + repeats.cumsum()
            here = (ranks > before) & (ranks <= (before := before + int(repeats.sum())))
            found[here] = pairs[running.searchsorted(ranks[here])] & (1 << VALUE_BITS) - 1
        return found


def _visits(kept: Kept, first: int) -> Ints:
    """Each event that has a place as one number: its visitor, and below that its place, counted from `first`."""
    places = kept.places.take(kept.groups)
    pairs: Ints = np.left_shift(kept.values, _GROUP_BITS, dtype=np.int64)
    pairs += places + first
    return pairs[places != DROP] if places.min() == DROP else pairs

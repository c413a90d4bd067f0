"""The values that earlier days say should keep their rows, however light they are in one hour."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice

import numpy as np

from ..config.datasets import DATASETS
from ..config.times import DAY
from .events import Column, Ints, Value
from .periods import Level, Period
from .summary.decoding import Packed
from .summary.folding import OTHER, Familiar, Limits
from .summary.grouping import add_up

DayTables = Callable[[str, str, Period], Iterable[Packed]]
"""Given a dataset, a dimension and a day: that day's tables of one rollup that has the dimension."""

_DAYS = 7
_MOST_VALUES = 5000
"""Of one day and dimension, to bound the memory."""


class EarlierDays:
    def __init__(self, tables: DayTables) -> None:
        self._tables = tables
        self._day = 0
        self._scores: dict[tuple[str, str], dict[Value, int]] = {}
        """Of the days before `_day`, by dataset and dimension, highest first."""
        self._counts: dict[tuple[str, str, int], Counter[Value]] = {}

    def familiar(self, dataset: str, period: Period) -> Familiar:
        """Nothing is read unless a dimension has to be folded. A query looks inside a month for what that lacks."""
        if period.level > Level.DAY:
            return Limits.familiar
        return partial(self._values, dataset, period.start // DAY * DAY)

    def _values(self, dataset: str, day: int, name: str, column: Column, weights: Ints, most: int) -> list[Value]:
        if day != self._day:
            self._day, self._scores = day, {}
            self._counts = {key: each for key, each in self._counts.items() if day - _DAYS * DAY <= key[2] < day}
        if (dataset, name) not in self._scores:
            self._scores[dataset, name] = dict(self._score(dataset, name).most_common())
        scores = self._scores[dataset, name]
        heavy = list(islice(scores, most))
        if name not in DATASETS[dataset].keep_new:
            return heavy
        ranked = (
            column.values[code] for code in np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)].tolist()
        )
        return heavy + [value for value in ranked if value not in scores][:most]

    def _score(self, dataset: str, name: str) -> Counter[Value]:
        """By the logarithm of each day's count, so that a value of every day outranks a flood's."""
        scores = Counter[Value]()
        for day in range(self._day - _DAYS * DAY, self._day, DAY):
            if not self._counts.get(key := (dataset, name, day)):
                self._counts[key] = self._count(dataset, name, Period(Level.DAY, day))
            scores.update({value: count.bit_length() for value, count in self._counts[key].items()})
        return scores

    def _count(self, dataset: str, name: str, day: Period) -> Counter[Value]:
        counts = Counter[Value]()
        for tables in self._tables(dataset, name, day):
            column = tables.column(name)
            counts.update(
                dict(zip(column.values, add_up(column.codes, tables.counts, len(column.values)).tolist(), strict=True))
            )
        del counts[None], counts[OTHER]
        return Counter(dict(counts.most_common(_MOST_VALUES)))

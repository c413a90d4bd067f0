"""Keeping a dimension's heaviest values, and the record of what that may have hidden."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...config.datasets import Outcomes
from ..events import Column, Ints, Value
from .grouping import add_up, compact, look_up
from .spans import TIME

OTHER = "(other)"
MAX_STORED_CELLS = 50_000
"""However its dimensions multiply, a stored table folds further until it has at most this many cells."""
FEW_VALUES = 3
"""Searching a list for this many values is quicker than hashing all of its own."""

Familiar = Callable[[str, Column, Ints, int], Iterable[Value]]
"""Given a dimension's name, its column, each value's weight and a number: up to so many values that earlier days say
should stay."""


@dataclass(frozen=True, slots=True)
class Fold:
    """For each value of a dimension, the most events of it that can have gone into OTHER."""

    default: int = 0
    known: dict[Value, int] = field(default_factory=dict)

    def missed(self, value: Value) -> int:
        return 0 if value is None or value == OTHER else self.known.get(value, self.default)

    @staticmethod
    def add(folds: Collection["Fold"]) -> "Fold":
        if len(folds) == 1:
            return next(iter(folds))
        default = 0
        differences: dict[Value, int] = {}
        for each in folds:
            default += each.default
            for value, missed in each.known.items():
                differences[value] = differences.get(value, 0) + missed - each.default
        return Fold(default, {value: default + difference for value, difference in differences.items()})


@dataclass(frozen=True)
class Limits:
    """How far a table is folded, and which values are spared."""

    keep: Callable[[str], int | None] = lambda _: None
    """How many of its heaviest values a dimension keeps; None for all."""
    pinned: Mapping[str, Collection[Value]] = field(default_factory=dict)
    outcomes: Outcomes | None = None
    familiar: Familiar = lambda *_: ()
    cells: int = MAX_STORED_CELLS

    def of(self, names: Iterable[str]) -> dict[str, int]:
        """How many values each of the dimensions keeps, if it has a limit."""
        return {name: keep for name in names if is_foldable(name) and (keep := self.keep(name)) is not None}

    def fold(
        self, columns: Mapping[str, Column], name: str, counts: Ints | None, keep: int, before: Fold
    ) -> tuple[Column, Fold]:
        """Fold one of some columns whose rows weigh `counts`, or 1 each.

        Null stays, the `keep` heaviest values, half as many with the most failures, the familiar and the pinned.
        """
        column = columns[name]
        if len(column.values) <= keep:
            return column, before
        if len(column.values) > len(column.codes):
            column = compact(column)
        weights = _weigh(column, counts)
        ranked = _ranked(weights)
        if len(ranked) <= keep:
            return column, before
        spared = matching(column, {*self.pinned.get(name, ()), *self.familiar(name, column, weights, keep)})
        spared[ranked[:keep]] = True
        if self.outcomes and (outcomes := columns.get(self.outcomes.dimension)):
            rows = look_up(matching(outcomes, self.outcomes.failures), outcomes.codes).nonzero()[0]
            failures = _weigh(column.take(rows), None if counts is None else counts[rows])
            spared[_ranked(np.where(spared, 0, failures))[: (keep + 1) // 2]] = True
        stays = spared[ranked]
        return (column, before) if stays.all() else _folded(column, weights, ranked[stays], ranked[~stays], before)


def is_foldable(name: str) -> bool:
    return name not in ("source", TIME)


def matching(column: Column, wanted: Collection[Value]) -> NDArray[np.bool_]:
    """Whether each of a column's values is wanted."""
    if len(wanted) <= FEW_VALUES:
        found = np.zeros(len(column.values), np.bool_)
        found[[column.values.index(value) for value in wanted if value in column.values]] = True
        return found
    return np.fromiter(map(wanted.__contains__, column.values), np.bool_, len(column.values))


def _weigh(column: Column, counts: Ints | None) -> Ints:
    """The events of each value, but none for null and OTHER, which are not ranked."""
    weights = add_up(column.codes, counts, len(values := column.values))
    weights[[values.index(value) for value in (None, OTHER) if value in values]] = 0
    return weights


def _ranked(weights: Ints) -> Ints:
    present = weights.nonzero()[0]
    return present[np.argsort(-weights[present], kind="stable")]


def _folded(column: Column, weights: Ints, kept: Ints, folded: Ints, before: Fold) -> tuple[Column, Fold]:
    """`kept` and `folded` are codes, heaviest first."""
    values = column.values
    names = [values[code] for code in kept.tolist()]
    known = {value: before.missed(value) for value in names}
    recode = np.full(len(values), len(names), np.min_scalar_type(len(names) + 1))
    recode[kept] = np.arange(len(names))
    names.append(OTHER)
    if None in values:
        recode[values.index(None)] = len(names)
        names.append(None)
    # Without earlier folding, the heaviest of the folded values is the bound for them all.
    heaviest = (folded if before.default else folded[:1]).tolist()
    default = max(before.default, *(weights.item(code) + before.missed(values[code]) for code in heaviest))
    return Column(look_up(recode, column.codes), names), Fold(default, known)

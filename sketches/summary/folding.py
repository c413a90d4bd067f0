"""Keeping a dimension's heaviest values, and the record of what that may have hidden."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from ..events import Column, Ints, Value
from .grouping import add_up, compact

OTHER = "(other)"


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


def fold(column: Column, counts: Ints | None, keep: int, before: Fold) -> tuple[Column, Fold]:
    """Keep the `keep` heaviest values of a column whose rows weigh `counts`, or 1 each. Null is always kept."""
    if len(column.values) <= keep:
        return column, before
    if len(column.values) > len(column.codes):
        return fold(compact(column), counts, keep, before)
    values = column.values
    codes = column.codes.astype(np.int64, copy=False)
    weights = np.bincount(codes, minlength=len(values)) if counts is None else add_up(codes, counts, len(values))
    unnamed = [values.index(value) for value in (None, OTHER) if value in values]
    weights[unnamed] = 0
    present = weights.nonzero()[0]
    if len(present) <= keep:
        return column, before
    ranked = present[np.argsort(-weights[present], kind="stable")].tolist()
    kept = [values[code] for code in ranked[:keep]]
    recode = np.full(len(values), keep, np.int32)
    recode[ranked[:keep]] = np.arange(keep)
    names = [*kept, OTHER]
    if None in values:
        recode[values.index(None)] = len(names)
        names.append(None)
    # Without earlier folding, the heaviest of the folded values is the bound for them all.
    folded = ranked[keep:] if before.default else ranked[keep : keep + 1]
    default = max(before.default, *(weights.item(code) + before.missed(values[code]) for code in folded))
    return Column(recode.take(codes), names), Fold(default, {value: before.missed(value) for value in kept})

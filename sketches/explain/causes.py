"""Finding the smallest combinations of dimensions that account for an excess."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..events import Column, Ints, Value
from ..summary.folding import OTHER
from .likelihood import Flags, Floats, surprise
from .observed import sums

_MOST_DIMENSIONS, _MOST_CAUSES, _BEAM = 3, 12, 6
PENALTY = 5.0
"""What one more condition must add to the log-likelihood. Some hundred are tried, so one gains a little by chance."""
_LEAST_GAIN = 0.02
"""It must also add this share, since among millions of events even a trifle is certain."""
_LEAST_SHARE = 0.01

Where = dict[str, Value]


class Cause(NamedTuple):
    where: Where
    """Empty if the change is spread over everything."""
    share: float
    """Its part of the excess."""


@dataclass(frozen=True)
class Excess:
    """The rows of one window: what each has, and what was expected of it."""

    dimensions: dict[str, Column]
    found: Floats
    expected: Floats
    total: Floats | None
    """The events among which `found` are the failed or slow ones. None if the figure is the count itself."""
    noise: float
    """The variance of a count over its size: 1 for independent events that are all at hand."""
    unseen: tuple[float, float] = (0.0, 0.0)
    """The expected and the total that any group may have beyond its sampled rows."""
    sign: int = 1

    def scores(self, rows: Ints, codes: NDArray[Any], size: int) -> Floats:
        found, expected = sums(codes, self.found[rows], size), sums(codes, self.expected[rows], size) + self.unseen[0]
        if self.total is None:
            scores = surprise(found, expected)
        else:
            # An incident gives all its events one chance of failing, whatever chance each usually has.
            total = sums(codes, self.total[rows], size) + self.unseen[1]
            scores = surprise(found, total / 2, total) - total * np.log(2) - sums(codes, self._usual_fit[rows], size)
        return np.where((found - expected) * self.sign > 0, scores, 0) / self.noise

    @cached_property
    def _usual_fit(self) -> Floats:
        """Each row's log-likelihood at its usual chance."""
        assert self.total is not None
        chances = self.expected / self.total
        return np.asarray(self.found * np.log(chances) + (self.total - self.found) * np.log1p(-chances))

    def score(self, rows: Ints) -> float:
        return float(self.scores(rows, np.zeros(len(rows), np.int64), 1)[0])

    def amount(self, rows: Ints) -> float:
        return float(self.found[rows].sum() - self.expected[rows].sum()) * self.sign


class _Group(NamedTuple):
    score: float
    where: Where
    rows: Ints


def rows_where(dimensions: dict[str, Column], where: Where, size: int) -> Flags:
    chosen = np.ones(size, np.bool_)
    for name, value in where.items():
        chosen &= dimensions[name].codes == dimensions[name].values.index(value)
    return chosen


def find_causes(excess: Excess) -> list[Cause]:
    """Take the likeliest group, set its rows aside, and go on while much is left to explain."""
    remaining = np.arange(len(excess.found))
    amounts: list[tuple[Where, float]] = []
    while len(amounts) < _MOST_CAUSES and len(remaining):
        best = _likeliest(excess, remaining)
        explained = sum(amount for _, amount in amounts)
        if amounts and (not best.where or best.score < 4 * PENALTY or excess.amount(best.rows) < explained / 5):
            break
        for group in _parts(excess, best):
            amounts.append((group.where, excess.amount(group.rows)))
            remaining = np.setdiff1d(remaining, group.rows, assume_unique=True)
    whole = max(excess.amount(np.arange(len(excess.found))), sum(amount for _, amount in amounts), 1e-9)
    causes = [Cause(where, amount / whole) for where, amount in sorted(amounts, key=lambda each: -each[1])]
    return causes[:1] + [cause for cause in causes[1:] if cause.share >= _LEAST_SHARE]


def _likeliest(excess: Excess, rows: Ints) -> _Group:
    """A beam search that adds one condition at a time. Of equal groups the first wins, by the order of dimensions."""
    best = _Group(excess.score(rows), {}, rows)
    beam = [best]
    for _ in range(_MOST_DIMENSIONS):
        narrower: dict[frozenset[tuple[str, Value]], tuple[float, _Group, str, int]] = {}
        for group in beam:
            for name, column in excess.dimensions.items():
                if name not in group.where:
                    scores = _value_scores(excess, group.rows, column)
                    for code in np.argsort(-scores)[:2].tolist():
                        if scores[code] > 0 and abs(scores[code] - group.score) > 1e-6:
                            key = frozenset([*group.where.items(), (name, column.values[code])])
                            narrower.setdefault(key, (round(scores.item(code), 6), group, name, code))
        chosen = sorted(narrower.values(), key=lambda each: -each[0])[:_BEAM]
        beam = [_narrowed(excess, *each) for each in chosen]
        if beam and _is_better(beam[0].score, best.score, len(beam[0].where) - len(best.where)):
            best = beam[0]
    return best


def _parts(excess: Excess, group: _Group) -> list[_Group]:
    """The group itself, unless a few values of one more dimension have all of its excess between them."""
    best, parts = group.score, [group]
    for name, column in excess.dimensions.items() if len(group.where) < _MOST_DIMENSIONS else ():
        scores = _value_scores(excess, group.rows, column)
        codes = [code for code in np.argsort(-scores)[:_MOST_CAUSES].tolist() if scores[code] > PENALTY]
        together = excess.score(group.rows[np.isin(column.codes[group.rows], codes)])
        if len(codes) > 1 and _is_better(together - PENALTY * len(codes), best, 2):
            best, parts = together, [_narrowed(excess, scores[code], group, name, code) for code in codes]
    return parts


def _value_scores(excess: Excess, rows: Ints, column: Column) -> Floats:
    scores = excess.scores(rows, column.codes[rows], len(column.values))
    if OTHER in column.values:
        scores[column.values.index(OTHER)] = 0
    return scores


def _narrowed(excess: Excess, score: float, group: _Group, name: str, code: int) -> _Group:
    column = excess.dimensions[name]
    return _Group(score, group.where | {name: column.values[code]}, group.rows[column.codes[group.rows] == code])


def _is_better(score: float, other: float, conditions: int) -> bool:
    return score - other > conditions * max(PENALTY, _LEAST_GAIN * other)

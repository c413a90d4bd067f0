"""What folding rare values into `(other)` can have hidden from each group, or let through a filter."""

from collections import Counter, defaultdict
from functools import partial
from itertools import product
from math import inf

import numpy as np

from ..events import Column, Ints, Value
from ..summary.folding import OTHER, Fold
from ..summary.grouping import DROP, add_up, distinct
from .dimensions import bases, is_time, stored_dimensions
from .filters import Filter
from .matching import Key, Mask, Rows, where_values
from .request import Query
from .tables import Chunk

_EVERYTHING = (".*", ".+")
"""Patterns that every folded value is known to match."""
_Place = tuple[Key, str]
"""A group's host and time, and a stored dimension."""


class Folds:
    """Two bounds, of which the lower counts: the `(other)` cells that fit a group, and each table's `Fold`."""

    def __init__(self, query: Query) -> None:
        self._query = query
        self._shared = [place for place, name in enumerate(query.by) if name == "host" or is_time(name)]
        self._missed = Counter[_Place]()
        """The sum of the tables' `Fold.default`."""
        self._differences: dict[_Place, dict[Value, int]] = defaultdict(partial(defaultdict, int))
        """What to add to that for the values that some table kept."""
        self._named: dict[str, frozenset[Value]] = {}
        """Where a filter lists a dimension's values, only the values in filters are ever asked about."""
        for name, _, negated, pattern in query.where:
            if not negated and pattern is None:
                self._named[name] = frozenset().union(*(each.values for each in query.where if each.dimension == name))
        for name in set(stored_dimensions(query)).difference(query.dimensions):
            self._named[name] = frozenset()  # Nothing is asked about the single values behind a derived one.
        self.dimensions: set[str] = set()
        self.reachable = Counter[Key]()
        """The events that would be in each group if every filter let `(other)` pass."""
        self._doubtful = Counter[Key]()
        """The events of each group that passed a filter as `(other)`."""

    def add(self, chunk: Chunk) -> None:
        query, rows = self._query, chunk.rows
        folded = {
            name: held for name in stored_dimensions(query) if (held := chunk.tables.folds(name, self._named.get(name)))
        }
        if not folded:
            return
        groups, contexts = rows.group(rows.in_range, [query.by[place] for place in self._shared])
        pairs, _ = distinct(
            (groups * len(chunk.pieces) + chunk.owners)[rows.in_range], len(contexts) * len(chunk.pieces)
        )
        for context, table in (divmod(pair, len(chunk.pieces)) for pair in pairs.tolist()):
            for name in (name for name in folded if table in folded[name]):
                self._add((contexts[context], name), folded[name][table])
        reachable, unknown = rows.in_range.copy(), np.zeros_like(rows.in_range)
        for each, verdict in rows.verdicts.items():
            blind = OTHER not in each.values and each.pattern not in _EVERYTHING
            others = _is_other(rows.column(each.dimension)) & blind
            reachable &= verdict | others
            unknown |= others
        for name in query.by:
            unknown = unknown | _is_other(rows.column(name))
        self.reachable.update(_tally(rows, reachable & unknown, chunk.counts[rows.cells]))
        self._doubtful.update(_tally(rows, rows.chosen & unknown, chunk.counts[rows.cells]))

    def _add(self, place: _Place, fold: Fold) -> None:
        self.dimensions.add(place[1])
        self._missed[place] += fold.default
        differences, default = self._differences[place], fold.default
        for value, missed in fold.known.items():
            differences[value] += missed - default

    @property
    def most_missed(self) -> int:
        """The most events that any one value can have lost."""
        return self._missed.total()

    def hidden(self, key: Key) -> int:
        """The most events of a group that can have been folded out of it."""
        if not self.reachable:
            return 0
        query = self._query
        named = {each.dimension: each for each in query.where if not each.negated or each.pattern is not None}
        named |= {name: Filter(name, frozenset([value])) for name, value in zip(query.by, key, strict=True)}
        most = sum(self._most(key, each) for each in named.values())
        if not most:
            return 0
        forms = (
            {value, OTHER} if self._is_folded(name) else {value} for name, value in zip(query.by, key, strict=True)
        )
        return int(min(most, sum(map(self.reachable.__getitem__, product(*forms))) - self._doubtful[key]))

    def doubtful(self, key: Key) -> int:
        """The most events of a group that a filter would have left out, had they not been folded."""
        if not self._doubtful[key]:
            return 0
        filters = (each for each in self._query.where if each.passes(OTHER))
        return int(min(self._doubtful[key], sum(self._most(key, each) for each in filters)))

    def _is_folded(self, name: str) -> bool:
        return not self.dimensions.isdisjoint(bases(self._query, name))

    def _most(self, key: Key, each: Filter) -> float:
        """The most folded events that can have one of a filter's values."""
        name = each.dimension
        place = tuple(key[place] for place in self._shared), bases(self._query, name)[0]
        if place not in self._missed or OTHER in each.values or each.pattern in _EVERYTHING:
            return 0
        if each.pattern is not None or bases(self._query, name) != (name,) or name in self._query.lookups:
            return inf  # Any number of stored values may lie behind it.
        return sum(self._missed[place] + self._differences[place].get(value, 0) for value in each.values - {None})


def _tally(rows: Rows, chosen: Mask, counts: Ints) -> dict[Key, int]:
    groups, keys = rows.group(chosen, rows.query.by)
    return dict(zip(keys, add_up(groups, counts, len(keys) + 1)[:DROP].tolist(), strict=True))


def _is_other(column: Column) -> Mask:
    return where_values(column, {OTHER}.__contains__)

"""Numbering the groups of a stream of events, in order of arrival."""

from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any

import numpy as np

from ..addresses.values import Addresses
from ..events import Column, Ints
from ..summary.grouping import DROP, distinct
from .matching import Key, Rows


class Keys:
    """The groups' keys. Clients or networks alone stay in arrays, and any others are in a dictionary."""

    def __init__(self) -> None:
        self.addresses: Addresses | None = None
        self._numbers: dict[Key, int] = {}
        self._listed: list[Key] = []
        self._coded: tuple[object, Ints] = None, np.zeros(0, np.int64)
        """The last values of the only dimension, and their groups' numbers."""

    def __getstate__(self) -> dict[str, object]:
        return vars(Keys()) | {"addresses": self.addresses, "_numbers": self._numbers}

    def __len__(self) -> int:
        return len(self._numbers if self.addresses is None else self.addresses)

    def __iter__(self) -> Iterator[Key]:
        return iter(self._numbers) if self.addresses is None else zip(self.addresses)

    def number_rows(self, rows: Rows, chosen: Ints | slice) -> Ints:
        if len(rows.query.by) == 1:
            return self._number_column(rows.column(rows.query.by[0]).take(chosen))
        groups, keys = rows.groups
        return self.number(keys)[groups[chosen]]

    def _number_column(self, column: Column) -> Ints:
        if isinstance(column.values, Addresses) and not self._numbers:
            used, places = distinct(column.codes, len(column.values))
            return self._add(column.values, slice(None) if len(used) == len(column.values) else used).take(places)
        # A reader only appends to a column's values, so their numbers serve from one block to the next.
        known = self._coded[1] if self._coded[0] is column.values else np.zeros(0, np.int64)
        if len(known) < len(column.values):
            known = np.append(known, np.full(len(column.values), DROP))
        self._coded, groups = (column.values, known), known.take(column.codes)
        if len(fresh := (groups == DROP).nonzero()[0]):
            new, _ = distinct(column.codes[fresh], len(known))
            known[new] = self.number(list(zip(map(column.values.__getitem__, new.tolist()))))
            groups[fresh] = known.take(column.codes[fresh])
        return groups

    def _add(self, values: Addresses, codes: Ints | slice) -> Ints:
        if self.addresses is None:
            self.addresses = Addresses(values.networks)
        return self.addresses.add(values, codes)

    def sort(self) -> Ints | None:
        """Prepare for `merge` and `order`. Gives each group's new number, if they change."""
        return None if self.addresses is None else self.addresses.sort()

    def merge(self, other: "Keys") -> tuple[Ints | None, Ints]:
        """Gives the new numbers of its own groups, if they change, and those of the other's."""
        if self.addresses is not None and other.addresses is not None:
            return self.addresses.unite(other.addresses)
        return None, self.number(other)

    def number(self, keys: "Collection[Key] | Keys") -> Ints:
        if isinstance(keys, Keys) and keys.addresses is not None and not self._numbers:
            return self._add(keys.addresses, slice(None))
        if self.addresses is not None and len(keys):  # A source's own dimension can have the name `client`.
            self._numbers, self.addresses = {key: number for number, key in enumerate(self)}, None
        numbers = self._numbers
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)

    def order(self) -> Ints:
        """The numbers by name, with nulls last."""
        if self.addresses is not None:
            return self.addresses.order()
        names: list[Any] = list(self._numbers)
        if None in chain.from_iterable(names):
            names = [[(value is None, value) for value in key] for key in names]
        return np.array(sorted(range(len(names)), key=names.__getitem__), np.int64)

    def take(self, numbers: Ints) -> list[Key]:
        if self.addresses is not None:
            return list(zip(self.addresses.texts(numbers)))
        if len(self._listed) < len(self._numbers):
            self._listed = list(self._numbers)
        return list(map(self._listed.__getitem__, numbers.tolist()))

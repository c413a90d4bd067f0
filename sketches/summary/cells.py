"""A table of cells: for each combination of some dimensions' values, an exact count and the sketches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from ..events import Column, Ints
from .folding import Fold, Limits, is_foldable
from .grouping import DROP, add_up, compact, group
from .hll import Coupons
from .measure import Measure
from .ragged import EXACT, RowValues
from .visitors import Visitors


@dataclass(frozen=True, slots=True)
class Cells:
    keys: dict[str, Column]
    """The dimensions, and TIME if the cells divide their period."""
    counts: Ints
    visitors: Visitors | None = None
    measures: dict[str, Measure] = field(default_factory=dict)
    folds: dict[str, Fold] = field(default_factory=dict)
    """Only for the dimensions that have been folded."""

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def has_sketches(self) -> bool:
        """Whether any cell is too large to keep its visitors or its values."""
        return bool(self.visitors and self.visitors.sketches) or any(each.digests for each in self.measures.values())

    @classmethod
    def of(
        cls,
        columns: dict[str, Column],
        folds: Mapping[str, Fold],
        visitors: Coupons | None,
        measures: Mapping[str, RowValues],
        limits: Limits,
        exact: int = EXACT,
    ) -> Self:
        """Sketch events by `columns`, which have been folded as `folds` says."""
        cells, size, keys, folds = _bounded_groups(columns, len(columns["source"].codes), None, folds, limits)
        cells = cells.astype(np.min_scalar_type(size))
        counts = add_up(cells, None, size)
        return cls(
            keys,
            counts,
            None if visitors is None else Visitors.of(cells, visitors, counts, exact),
            {name: Measure.of(cells, values, counts, exact) for name, values in measures.items()},
            folds,
        )

    @classmethod
    def merge(
        cls, tables: Sequence["Cells"], by: Sequence[str], limits: Limits | None = None, exact: int = EXACT
    ) -> Self:
        """Merge one or more tables into cells by some of their keys; with `limits`, folded for storing."""
        frame, places = cls.lay_out(tables, by, limits)
        merged = cls.regroup(list(zip(tables, places, strict=True)), len(frame), exact)
        return replace(merged, keys=frame.keys, folds=frame.folds)

    @classmethod
    def lay_out(cls, tables: Sequence["Cells"], by: Sequence[str], limits: Limits | None) -> tuple[Self, list[Ints]]:
        """What `merge` gives but for the sketches, and for each table the new cell of each of its own."""
        columns = {name: Column.concatenate([table.keys[name] for table in tables]) for name in by}
        folded = [name for name in by if any(name in table.folds for table in tables)]
        folds = {name: Fold.add([table.folds[name] for table in tables if name in table.folds]) for name in folded}
        counts = np.concatenate([table.counts for table in tables])
        if limits is None:
            groups, size, keys = group(columns, len(counts))
        else:
            groups, size, keys, folds = _bounded_groups(columns, len(counts), counts, folds, limits)
        places = [groups[start:end] for start, end in pairwise(accumulate(map(len, tables), initial=0))]
        return cls(keys, add_up(groups, counts, size), folds=folds), places

    @classmethod
    def regroup(cls, parts: Sequence[tuple["Cells", Ints]], size: int, exact: int = EXACT) -> Self:
        """Merge tables, each given with the new cell (or DROP) of each of its cells, into `size` cells with no keys."""
        groups = np.concatenate([groups for _, groups in parts])
        counts = np.concatenate([table.counts for table, _ in parts])
        visitors = [(table.visitors, groups) for table, groups in parts if table.visitors is not None]
        measures = {
            name: [(table.measures[name], groups) for table, groups in parts if name in table.measures]
            for name in {name: None for table, _ in parts for name in table.measures}
        }
        return cls(
            {},
            add_up(groups, counts, size + 1)[:DROP],  # What is dropped goes to a last, spare cell.
            Visitors.regroup(visitors, size, exact) if visitors else None,
            {name: Measure.regroup(found, size, exact) for name, found in measures.items()},
        )


def _bounded_groups(
    columns: dict[str, Column], rows: int, counts: Ints | None, folds: Mapping[str, Fold], limits: Limits
) -> tuple[Ints, int, dict[str, Column], dict[str, Fold]]:
    """Fold each column to its limit, then halve the widest until the groups are few enough."""
    columns = dict(columns)
    after = {name: folds.get(name, Fold()) for name in columns}
    keeps = due = limits.of(columns)
    while True:
        for name, keep in due.items():
            columns[name], after[name] = limits.fold(columns, name, counts, keep, after[name])
        groups, size, keys = group(columns, rows)
        keys = {name: compact(column) for name, column in keys.items()}
        widths = {name: min(len(keys[name].values), keeps.get(name, size)) for name in filter(is_foldable, keys)}
        widest = max(widths, key=widths.__getitem__, default=None)
        if size <= limits.cells or widest is None or widths[widest] <= 1:
            return groups, size, keys, {name: each for name, each in after.items() if each.default}
        due = {widest: widths[widest] // 2}
        keeps |= due

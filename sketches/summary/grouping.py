"""Numbering the distinct combinations of some columns."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..events import Column, Ints
from ..kernels import kernels

DROP = -1
"""As the group of a row or cell: leave it out."""
_SORTED_QUICKLY = 1 << 16
_SPARSEST = 8
"""With more possible codes to a row, sorting the rows is quicker than keeping a place for each code."""


def distinct(codes: NDArray[Any], size: int) -> tuple[Ints, Ints]:
    """The codes that occur, in order, and each row's place among them. Every code is below `size`."""
    if size > _SPARSEST * len(codes) + 1024:
        present, places = np.unique(codes, return_inverse=True)
        return present, places
    _check(kernels.mark_codes(np.ascontiguousarray(codes), marks := np.zeros(size, np.bool_)))
    present, places = marks.nonzero()[0], np.empty(size, np.int32)
    places[present] = np.arange(len(present))
    return present, look_up(places, codes, np.int64)


def look_up(table: NDArray[Any], codes: NDArray[Any], kind: type | None = None) -> NDArray[Any]:
    """As `table[codes]` for a table of integers or flags, but quicker. Only items of 64 bits may be negative."""
    _check(kernels.look_up(table, np.ascontiguousarray(codes), found := np.empty(len(codes), kind or table.dtype)))
    return found


def _check(out_of_range: int) -> None:
    if out_of_range:
        raise IndexError("a code is out of range")


def compact(column: Column) -> Column:
    """The same column without the values that no row uses."""
    if len(column.values) == 1:
        return column
    present, places = distinct(column.codes, len(column.values))
    return Column(places, list(map(column.values.__getitem__, present.tolist())))


def group(columns: Mapping[str, Column], rows: int) -> tuple[Ints, int, dict[str, Column]]:
    """Each row's group, the number of groups, and the columns with one row for each group."""
    varying = {name: column for name, column in columns.items() if len(column.values) > 1}
    shape = [len(column.values) for column in varying.values()]
    if prod(shape) >= 1 << 62 or (prod(shape) > _SPARSEST * rows and rows > _SORTED_QUICKLY and len(shape) > 2):
        return _group_in_halves(columns, rows)
    present, groups = distinct(_combine(list(varying.values()), rows), prod(shape))
    if len(present) * len(shape) > rows:  # Dividing costs more than finding a row of each group.
        examples = np.empty(len(present), np.int64)
        examples[groups] = np.arange(rows)
        codes = {name: column.codes.take(examples) for name, column in varying.items()}
    else:
        codes = dict(zip(varying, np.unravel_index(present, shape) if varying else (), strict=True))
    zeros = np.zeros(len(present), np.uint8)
    return groups, len(present), {name: Column(codes.get(name, zeros), each.values) for name, each in columns.items()}


def _combine(columns: Sequence[Column], rows: int) -> NDArray[Any]:
    """Each row's place in an array with an axis for each column."""
    if not columns:
        return np.zeros(rows, np.int64)
    combined = columns[0].codes.astype(np.min_scalar_type(-prod(len(column.values) for column in columns) - 1))
    for column in columns[1:]:
        kernels.append_digit(combined, len(column.values), np.ascontiguousarray(column.codes).reshape(rows))
    return combined


def _group_in_halves(columns: Mapping[str, Column], rows: int) -> tuple[Ints, int, dict[str, Column]]:
    """For too many possible combinations. Few of them occur, so the halves can mostly be numbered without a sort."""
    names = list(columns)
    halves = (names[: len(names) // 2], names[len(names) // 2 :])
    (left, height, left_keys), (right, width, right_keys) = (
        group({n: columns[n] for n in half}, rows) for half in halves
    )
    present, groups = distinct(left * width + right, height * width)
    keys = {name: column.take(present // width) for name, column in left_keys.items()}
    return groups, len(present), keys | {name: column.take(present % width) for name, column in right_keys.items()}


def add_up(groups: NDArray[Any], counts: Ints | None, size: int) -> Ints:
    """Each group's total, where the rows have these counts, or else 1 each."""
    totals = np.zeros(size, np.int64)
    if counts is not None:
        np.add.at(totals, groups, counts)
    else:
        _check(kernels.count_codes(np.ascontiguousarray(groups), totals))
    return totals

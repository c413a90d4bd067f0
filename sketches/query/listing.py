"""Exact rows that stay in arrays, since there can be millions. A page of them becomes `Row`s when it is asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...config.datasets import CALENDAR
from ..events import Ints
from .answer import Answer
from .columns import Figure, figures_of
from .exact_groups import ExactGroups, FigureColumn
from .figures import Row, as_rows, check_rows
from .keys import Keys
from .request import Query

PAGE = 1 << 13


@dataclass(frozen=True, eq=False)
class Listing(Sequence[Row]):
    query: Query
    measures: set[str]
    keys: Keys
    numbers: Ints
    figures: dict[Figure, FigureColumn]

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            figures = {figure: column.take(index) for figure, column in self.figures.items()}
            return Listing(self.query, self.measures, self.keys, self.numbers[index], figures)
        first = range(len(self))[index]
        return next(iter(self[first : first + 1]))

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(page._rows() for page in self.pages())

    def pages(self) -> Iterator["Listing"]:
        return (self[start : start + PAGE] for start in range(0, len(self), PAGE))

    def _rows(self) -> Iterator[Row]:
        readings = self.keys.take(self.numbers), {figure: each.bounded() for figure, each in self.figures.items()}
        return iter(as_rows(self.query, [readings], self.measures).values())

    def plain(self, names: Sequence[str]) -> tuple[NDArray[np.uint8], Ints] | None:
        """`Addresses.plain_texts` and some figures, if the rows are of addresses and the figures all whole numbers."""
        whole = {figure.name: each for figure, each in self.figures.items() if figure.is_whole and each.present.all()}
        if self.keys.addresses is None or not whole.keys() >= set(names):
            return None
        texts = self.keys.addresses.plain_texts(self.numbers)
        return None if texts is None else (texts, np.array([whole[name].values for name in names]))


class ListedAnswer(Answer):
    @property
    def is_estimated(self) -> bool:
        return False


def can_list(groups: ExactGroups) -> bool:
    """Whether the answer is no more than the groups in order of a figure."""
    query = groups.query
    figure = figures_of(query, groups.measures).get(query.sort_column)
    by_figure = figure and figure.role == "value" and (query.sort or "").partition(":")[2] in ("", "asc", "desc")
    is_plain = not (query.pivot or query.compare or query.new or set(query.by) & set(CALENDAR))
    return is_plain and bool(by_figure or not query.sort)


def listed(groups: ExactGroups) -> Answer:
    """The answer without its total."""
    query, notes = groups.query, groups.notes
    numbers = _in_order(groups)[: query.top]
    check_rows(query, len(numbers))
    rows = Listing(query, groups.measures, groups.keys, numbers, groups.figures(numbers))
    return ListedAnswer(query, rows, notes, len(groups.keys), measures=groups.measures)


def _in_order(groups: ExactGroups) -> Ints:
    """By the figure to sort by, with nulls last; then the heaviest first; then by name."""
    query, numbers = groups.query, groups.keys.order()
    # A count and a place fit in one word, and sorting those is several times quicker than a stable sort.
    bits = len(numbers).bit_length()
    numbers = numbers.take(np.sort(-groups.events.take(numbers) << bits | np.arange(len(numbers))) & (1 << bits) - 1)
    if query.sort:
        figure = figures_of(query, groups.measures)[query.sort_column]
        values, present = groups.figures(numbers, [figure])[figure]
        signed = values if query.sort.endswith(":asc") else -values
        numbers = numbers[np.lexsort((signed * present, ~present))]
    return numbers

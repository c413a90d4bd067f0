"""The distribution of one measure in each cell: the values themselves while a cell is small, a digest beyond that."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..events import Ints
from .digest import Digest, rank
from .digesting import deferred_digest, digests_of, klls_of
from .grouping import DROP
from .ragged import EXACT, Ragged, RowValues

_WORTH_DEFERRING = 2000
"""So many values take longer to sort than to digest by themselves."""


class Description(NamedTuple):
    """One cell's values, in stored units (see `Quantity`)."""

    size: int
    total: int
    least: int
    most: int
    quantiles: list[int]
    exact: bool
    """Whether the quantiles are exact; the other fields always are."""


@dataclass(frozen=True, slots=True)
class Measure:
    """Each cell is either in `exact` or in `digests`."""

    exact: Ragged
    digests: Mapping[int, Digest]

    @classmethod
    def of(cls, cells: NDArray[Any], values: RowValues, counts: Ints, exact: int = EXACT) -> Self:
        """Put each row's value in its cell. `counts` has each cell's number of rows."""
        return cls._digest(Ragged.deal(cells, values, counts), {}, exact)

    @classmethod
    def regroup(cls, parts: Sequence[tuple["Measure", Ints]], size: int, exact: int) -> Self:
        digests = defaultdict(list)
        for part, groups in parts:
            for cell in part.digests:
                if (group := groups.item(cell)) != DROP:
                    digests[group].append(part.digests[cell])
        ragged = Ragged.gather([(part.exact, groups) for part, groups in parts], size)
        deferred = [
            cell for cell, own in digests.items() if ragged.sizes.item(cell) > _WORTH_DEFERRING and own[-1].is_deferred
        ]
        for cell in deferred:
            digests[cell].append(deferred_digest(ragged[cell]))
        return cls._digest(ragged.emptied(deferred), digests, exact)

    @classmethod
    def _digest(cls, ragged: Ragged, digests: dict[int, list[Digest]], exact: int) -> Self:
        large = ragged.sort().larger_than(exact, list(digests))
        filled = [cell for cell in large if ragged.sizes.item(cell)]
        for cell, digest in zip(filled, digests_of(ragged, filled), strict=True):
            digests.setdefault(cell, []).append(digest)
        return cls(ragged.emptied(filled), {cell: Digest.merge(digests[cell]) for cell in large})

    def describe(self, shares: Sequence[float] = ()) -> list[Description | None]:
        """Each cell's description, or None where it has no values."""
        values, sizes = self.exact.values, self.exact.sizes
        found: list[Description | None] = [None] * len(sizes)
        if len(values):
            cells = sizes.nonzero()[0]
            starts, sizes = self.exact.edges[cells], sizes[cells]
            places = [starts, starts + sizes - 1, *(starts + rank(share, sizes) - 1 for share in shares)]
            table = np.column_stack([cells, sizes, np.add.reduceat(values, starts), *(values[at] for at in places)])
            for cell, size, total, least, most, *quantiles in table.tolist():
                found[cell] = Description(size, total, least, most, quantiles, True)
        for cell, digest in self.digests.items():
            quantiles = digest.quantiles(shares) if shares else []
            found[cell] = Description(digest.count, digest.total, digest.least, digest.most, quantiles, False)
        return found

    def at_most(self, cell: int, limits: Sequence[float]) -> list[int]:
        """How many of a cell's values are at or below each limit, given in stored units."""
        if cell in self.digests:
            return self.digests[cell].at_most(limits)
        return list(self.exact[cell].searchsorted(limits, "right").tolist())

    def klls(self, cells: Iterable[int]) -> Iterator[bytes]:
        """Any cells as standard float KLLs, for other programs to read."""
        cells, sketched = list(cells), set(self.digests)
        for cell, kll in zip(cells, klls_of(self.exact, cells), strict=True):
            yield self.digests[cell].kll if cell in sketched else kll

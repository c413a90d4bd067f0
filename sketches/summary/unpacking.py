"""Unpacking the values and sketches of some stored cells, and as little as may be of the others'."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, compress
from typing import Any, TypeVar

import numpy as np

from ..events import Ints
from ..kernels import kernels
from .arrays import Unpacker
from .digest import Digest
from .digesting import digests_from
from .ragged import Ragged

_Sketch = TypeVar("_Sketch")


class LazySketches(Mapping[int, _Sketch]):
    """Cells' sketches, packed `width` to a block. A block is unpacked only when asked for: a filter wants few."""

    def __init__(
        self,
        lengths: Sequence[int],
        cells: Sequence[list[int]],
        blocks: Sequence[list[Any]],
        width: int,
        unpack: Callable[[Any], list[_Sketch]],
        only: Ints | None,
    ) -> None:
        """The first three have an item for each table. With `only`, each sketch is under its cell's place in that."""
        numbers: list[int] = []
        places: list[int] = []  # Each sketch's block times `width`, plus its place in it.
        self._blocks: list[Any] = []
        for first, own_cells, own_blocks in zip(accumulate(lengths, initial=0), cells, blocks, strict=False):
            if len(set(own_cells)) != len(own_cells) or len(own_blocks) != -(-len(own_cells) // width):
                raise ValueError("the sketches do not match their cells")
            numbers += [first + cell for cell in own_cells]
            places += range(start := len(self._blocks) * width, start + len(own_cells))
            self._blocks += own_blocks
        self._width, self._unpack = width, unpack
        self._open: tuple[int, list[_Sketch]] = -1, []
        if only is not None and numbers:
            found = only.searchsorted(sketched := np.array(numbers, np.int64))
            chosen = (only.take(found, mode="clip") == sketched).nonzero()[0] if len(only) else found[:0]
            numbers, places = found[chosen].tolist(), [places[index] for index in chosen.tolist()]
        self._where = dict(zip(numbers, places, strict=True))

    def __getitem__(self, cell: int) -> _Sketch:
        block, place = divmod(self._where[cell], self._width)
        if (found := self._open)[0] != block:
            found = self._open = block, self._unpack(self._blocks[block])
        return found[1][place]

    def __iter__(self) -> Iterator[int]:
        return iter(self._where)

    def __len__(self) -> int:
        return len(self._where)


def unpack_ragged(unpack: Unpacker, tables: Sequence[list[Any]], counts: Ints, cells: Ints) -> Ragged:
    """The values of some cells, given in order."""
    shortfalls = unpack.narrow([table[0] for table in tables])
    blocks = list(chain.from_iterable(table[1:] for table in tables))
    unpack.charge(4 * cells.nbytes)
    starts, sizes = np.empty((2, len(cells)), np.int64)
    total = kernels.locate_values(counts, shortfalls, cells, starts, sizes) if len(shortfalls) == len(counts) else -1
    if total < 0 or total != sum(block[0] for block in blocks):
        raise ValueError("the cells' sizes do not match their values")
    values = unpack.numbers(blocks) if len(cells) == len(counts) else _pick(unpack, blocks, starts, sizes)
    ragged = Ragged.from_sizes(sizes, values)
    kernels.add_steps(ragged.edges, ragged.values)
    return ragged


def _pick(unpack: Unpacker, blocks: list[Any], starts: Ints, sizes: Ints) -> Ints:
    """Some runs of the blocks' numbers, from only the blocks that have any."""
    starts, sizes = starts[filled := sizes > 0], sizes[filled]
    lengths = np.array([block[0] for block in blocks], np.int64)
    ends = lengths.cumsum()
    taken = starts.searchsorted(ends) > (starts + sizes).searchsorted(ends - lengths, "right")
    starts -= (lengths * ~taken).cumsum()[ends.searchsorted(starts, "right")]
    # The runs and the gaps between them are the cells of a ragged array, of which every other is kept.
    edges, groups = np.stack([starts, starts + sizes], 1).reshape(-1), np.arange(2 * len(starts) - 1) % 2 * -1
    picked = np.empty(sizes.sum(), np.int64)
    kernels.copy_runs(edges, unpack.numbers(list(compress(blocks, taken))), groups, np.zeros(1, np.int64), picked)
    return picked


def unpack_digests(unpack: Unpacker, block: list[Any], *, defer: bool) -> list[Digest]:
    heads, buckets, steps = block
    heads = unpack.objects(heads)

    def klls() -> bytes:
        return unpack.narrow([steps]).cumsum(dtype="<u4").tobytes()

    return digests_from(heads, unpack.numbers([buckets]), klls if defer else klls())

"""Making the digests of cells that have their values."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ..events import Ints
from ..kernels import kernels
from ..kernels.constants import HEAD
from .digest import BUCKETS, Digest, bucket_of
from .ragged import Ragged


def digests_of(ragged: Ragged, cells: Sequence[int]) -> list[Digest]:
    """None of the cells may be empty."""
    if not cells:
        return []
    *arrays, heads = _with_heads(ragged, cells)
    kernels.count_buckets(*arrays, heads, counts := np.zeros(heads[:, 5].sum(), np.int64))
    return digests_from(heads.tolist(), counts, _klls(*arrays, heads))


def deferred_digest(values: Ints) -> Digest:
    """Of values in any order, which are sorted only if the KLL is asked for."""

    def kll() -> bytes:
        return klls_of(Ragged(np.array([0, len(values)]), np.sort(values)), [0])[0]

    kernels.tally_values(values, counts := np.zeros(BUCKETS, np.int64))
    least, most = int(values.min()), int(values.max())
    first, last = bucket_of(least), bucket_of(most)
    return Digest(len(values), int(values.sum()), least, most, first, counts[first : last + 1], [kll])


def klls_of(ragged: Ragged, cells: Sequence[int]) -> list[bytes]:
    """Each cell as a standard float KLL."""
    *arrays, heads = _with_heads(ragged, cells)
    return _cut(_klls(*arrays, heads), (4 * heads[:, 6]).tolist())


def digests_from(heads: list[list[int]], counts: Ints, klls: bytes | Callable[[], bytes]) -> list[Digest]:
    """Given their bucket counts end to end, and their KLLs or, to defer those, a call that gives them."""
    lengths, runs = [4 * head[6] for head in heads], _cut(counts, [head[5] for head in heads])
    if callable(klls):
        whole = cache(lambda: _cut(klls(), lengths))
        own = [partial(_item, whole, place) for place in range(len(heads))]
    else:
        own = _cut(klls, lengths)
    return [
        Digest(size, total, least, most, first, run, [kll])
        for (size, total, least, most, first, _, _), run, kll in zip(heads, runs, own, strict=True)
    ]


def _item(items: Callable[[], list[bytes]], place: int) -> bytes:
    return items()[place]


def _with_heads(ragged: Ragged, cells: Sequence[int]) -> tuple[Ints, Ints, Ints, Ints]:
    arrays = ragged.edges, ragged.values, np.array(cells, np.int64), np.empty((len(cells), HEAD), np.int64)
    kernels.write_heads(*arrays)
    return arrays


def _klls(*arrays: Ints) -> bytes:
    kernels.write_klls(*arrays, words := np.empty(arrays[-1][:, 6].sum(), "<u4"))
    return words.tobytes()


def _cut(array: Any, lengths: Sequence[int]) -> list[Any]:
    if min(lengths, default=0) < 0 or sum(lengths) != len(array):
        raise ValueError("the digests' lengths do not match their contents")
    return [array[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]

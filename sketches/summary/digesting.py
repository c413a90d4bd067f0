"""Making the digests of cells that have their values."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ..events import Ints
from ..kernels import kernels
from ..kernels.constants import HEAD
from .digest import Digest
from .ragged import Ragged


def digests_of(ragged: Ragged, cells: Sequence[int]) -> list[Digest]:
    """None of the cells may be empty."""
    if not cells:
        return []
    *arrays, heads = _with_heads(ragged, cells)
    kernels.count_buckets(*arrays, heads, counts := np.zeros(heads[:, 5].sum(), np.int64))
    return digests_from(heads.tolist(), counts, _klls(*arrays, heads))


def klls_of(ragged: Ragged, cells: Sequence[int]) -> list[bytes]:
    """Each cell as a standard float KLL."""
    *arrays, heads = _with_heads(ragged, cells)
    return _cut(_klls(*arrays, heads), (4 * heads[:, 6]).tolist())


def digests_from(heads: list[list[int]], counts: Ints, klls: bytes) -> list[Digest]:
    """Given their bucket counts end to end, and their KLLs."""
    parts = _cut(counts, [head[5] for head in heads]), _cut(klls, [4 * head[6] for head in heads])
    return [
        Digest(size, total, least, most, first, run, kll)
        for (size, total, least, most, first, _, _), run, kll in zip(heads, *parts, strict=True)
    ]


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

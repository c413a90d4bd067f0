"""A table of cells as bytes. docs/storage.md describes the format.

Keys, visitors and each measure are compressed apart, so that a reader unpacks only what it needs.
"""

from typing import Any

import msgpack
import numpy as np

from ..events import Ints
from .arrays import pack_numbers, pack_objects, pack_registers, zigzag
from .cells import Cells
from .digest import Digest
from .measure import Measure
from .samples import Samples
from .visitors import Visitors

BLOCK = 16
"""Digests are compressed this many together."""
_RUN = 1 << 14
"""The values of small cells are compressed this many together."""


def encode(cells: Cells) -> bytes:
    values = {name: column.values for name, column in cells.keys.items()}
    folds = {name: [fold.default, list(map(fold.missed, values[name]))] for name, fold in cells.folds.items()}
    parts = [
        pack_objects([values, folds]),
        pack_numbers(zigzag(cells.counts)),
        [pack_numbers(column.codes) for column in cells.keys.values() if len(column.values) > 1],
        None if cells.visitors is None else _pack_visitors(cells.visitors, cells.counts),
        {name: _pack_measure(measure, cells.counts) for name, measure in cells.measures.items()},
    ]
    return bytes(msgpack.packb(parts))


def _pack_samples(samples: Samples, counts: Ints) -> list[Any]:
    """Each cell's size as its shortfall from the count, which is mostly 0, and each value as its step from the last."""
    sizes = samples.sizes
    steps = samples.values.copy()
    steps[1:] -= samples.values[:-1]
    starts = samples.edges[:-1][sizes > 0]
    steps[starts] = samples.values[starts]
    blocks = [pack_numbers(steps[start : start + _RUN]) for start in range(0, len(steps), _RUN)]
    return [pack_numbers(np.where(sizes, zigzag(counts - sizes) + 1, 0)), *blocks]


def _pack_visitors(visitors: Visitors, counts: Ints) -> list[Any]:
    frames = list(map(pack_registers, visitors.sketches.values()))
    return [visitors.precision, _pack_samples(visitors.exact, counts), list(visitors.sketches), frames]


def _pack_measure(measure: Measure, counts: Ints) -> list[Any]:
    digests = list(measure.digests.values())
    blocks = [_pack_digests(digests[start : start + BLOCK]) for start in range(0, len(digests), BLOCK)]
    return [_pack_samples(measure.exact, counts), list(measure.digests), blocks]


def _pack_digests(digests: list[Digest]) -> list[Any]:
    heads = [
        [each.count, each.total, each.least, each.most, each.first, len(each.counts), len(each.kll) // 4]
        for each in digests
    ]
    # A KLL is mostly runs of sorted 4-byte floats, whose steps are much smaller than they are.
    steps = np.diff(np.frombuffer(b"".join(each.kll for each in digests), "<u4"), prepend=np.uint32(0))
    return [pack_objects(heads), pack_numbers(np.concatenate([each.counts for each in digests])), pack_numbers(steps)]

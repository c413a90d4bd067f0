"""One query over many ranges at once, which may overlap: the points of a chart, or a sliding window."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from heapq import nlargest
from itertools import pairwise

import numpy as np

from ...config.datasets import DATASETS
from ..events import Ints
from ..periods import Range, joined, next_minute
from ..store.store import ReadTransaction
from ..summary.grouping import DROP
from .aggregation import Aggregation
from .columns import wanted_figures
from .dimensions import stored_dimensions
from .figures import Readings, Row, as_rows, check_rows
from .filters import Filter
from .matching import Key, in_rounds
from .merged import Merged
from .request import SEGMENT, Query

_RANGES, _CELLS = 512, 2048
"""How many ranges are planned together, and how many groups' sketches are held at once."""


def series(tx: ReadTransaction, query: Query, ranges: Sequence[Range]) -> dict[Key, dict[int, Row]]:
    """Each group's row for each range, by its place in `ranges`; none where it has no events.

    A range holds the minutes that start in it. `query.top` chooses the heaviest groups of all the ranges together.
    """
    places = defaultdict(list)
    for place, edges in enumerate(ranges):
        since, until = (max(next_minute(edge), 0) for edge in edges)
        if since < until:
            places[since, until].append(place)
    ordered, chosen = sorted(places), None
    # Many groups in many ranges would be mostly unwanted, so then the heaviest are found first.
    few = {"host", "source", *DATASETS[query.dataset].by_minute}.issuperset(stored_dimensions(replace(query, where=())))
    apart = len(ordered) <= _RANGES and all(one[1] <= other[0] for one, other in pairwise(ordered))
    if ordered and query.top and query.by and not (len(ordered) == 1 or (few and apart)):
        counts = Aggregation(tx, _over(query.counting(), joined(ordered))).counts
        chosen = _heaviest(counts.items(), query.top)
        query = query.narrowed(chosen) if len(chosen) < len(counts) else query
    readings: list[Readings] = []
    measures: set[str] = set()
    for start in range(0, len(ordered), _RANGES):
        for keys, figures in _read(tx, query, dict(enumerate(ordered[start : start + _RANGES], start)), chosen):
            readings.append((keys, figures))
            measures.update(figure.measure for figure in figures if figure.measure)
            check_rows(query, sum(len(keys) for keys, _ in readings))
    found: dict[Key, dict[int, Row]] = {}
    for key, row in as_rows(replace(query, by=(SEGMENT, *query.by)), readings, measures).items():
        del row[SEGMENT]
        found.setdefault(key[1:], {}).update(dict.fromkeys(places[ordered[int(key[0] or 0)]], row))
    count = DATASETS[query.dataset].count
    totals = ((key, int(row[count] or 0)) for key, rows in found.items() for row in rows.values())
    return {key: dict(sorted(found[key].items())) for key in chosen or _heaviest(totals, None) if key in found}


def _heaviest(counts: Iterable[tuple[Key, int]], top: int | None) -> list[Key]:
    """Ties are in the order of `logsketch query`. A key may come several times."""
    totals = Counter[Key]()
    for key, count in counts:
        totals[key] += count
    least = min(nlargest(top or len(totals), totals.values()), default=0)
    keys = (key for key, total in totals.items() if total >= least)
    return sorted(keys, key=lambda key: (-totals[key], [(value is None, value) for value in key]))[:top]


def _over(query: Query, ranges: Sequence[Range]) -> Query:
    """The query for the events of some sorted ranges, with time divided at their ends."""
    edges = sorted({edge for each in ranges for edge in each})
    gaps = frozenset(str(edges.index(until)) for _, until in joined(ranges)[:-1])
    where = (*query.where, Filter(SEGMENT, gaps, negated=True)) if gaps else query.where
    return replace(query, since=edges[0], until=edges[-1], edges=tuple(edges), where=where)


def _read(
    tx: ReadTransaction, query: Query, ranges: dict[int, Range], chosen: Collection[Key] | None
) -> Iterator[Readings]:
    """Readings whose keys begin with a range's number."""
    divided = _over(replace(query, by=(SEGMENT, *query.by)), list(ranges.values()))
    groups = Aggregation(tx, divided)
    segments = np.searchsorted(divided.edges, list(ranges.values()))
    keys = set(_heaviest(((key[1:], n) for key, n in groups.counts.items()), query.top) if chosen is None else chosen)
    if len(set(segments[:, 0].tolist())) == len(ranges) and (np.diff(segments) == 1).all():
        numbers = dict(zip(map(str, segments[:, 0].tolist()), map(str, ranges), strict=True))
        for found, figures in groups.readings([key for key in groups.counts if key[1:] in keys]):
            yield [(numbers[key[0] or ""], *key[1:]) for key in found], figures
    elif groups.sampled:
        # Estimates from samples cannot be merged, so take turns with ranges that do not overlap.
        for apart in _without_overlaps(ranges):
            yield from _read(tx, query, apart, chosen)
    else:
        listed, step = list(keys), max(_CELLS // len(divided.edges), 1)
        for start in range(0, len(listed), step):
            some = listed[start : start + step]
            merged = _slide(groups, some, segments)
            labels = [(str(number), *key) for key in some for number in ranges]
            filled = (merged.tallies[:, 2] > merged.tallies[:, 4]).nonzero()[0].tolist()
            wanted = wanted_figures(query, merged.cells.measures)
            yield [labels[cell] for cell in filled], dict(zip(wanted, merged.read(wanted, filled), strict=True))


def _without_overlaps(ranges: dict[int, Range]) -> list[dict[int, Range]]:
    sets: list[dict[int, Range]] = []
    for number, (since, until) in ranges.items():
        fitting = next((each for each in sets if each[next(reversed(each))][1] <= since), None)
        if fitting is None:
            sets.append(fitting := {})
        fitting[number] = since, until
    return sets


def _slide(groups: Aggregation, keys: Sequence[Key], segments: Ints) -> Merged:
    """For each key, for each row of `segments`, the merge of the segments from its first up to its second.

    Runs of 1, 2, 4... segments are made by doubling, and each range takes one run for each bit of its length.
    """
    width, size = len(groups.query.edges), len(keys) * len(segments)
    places = {(str(segment), *key): row * width + segment for row, key in enumerate(keys) for segment in range(width)}
    runs = groups.merged_at(places)
    cells = np.arange(len(places))
    starts = np.add.outer(np.arange(len(keys)) * width, segments[:, 0]).reshape(-1)
    lengths = np.tile(segments[:, 1] - segments[:, 0], len(keys))
    found = Merged.empty(size)
    for bit in range(int(lengths.max()).bit_length()):
        if bit:
            half = 1 << bit - 1
            runs = Merged.regroup(
                [(runs, cells), (runs, np.where(cells % width >= half, cells - half, DROP))], len(cells)
            )
        taking = (lengths >> bit & 1).nonzero()[0]
        parts = [(runs, each) for each in in_rounds(starts[taking], taking, len(cells))]
        found = Merged.regroup([(found, np.arange(size)), *parts], size)
        starts[taking] += 1 << bit
    return found

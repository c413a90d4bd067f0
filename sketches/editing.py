"""Taking sources and values out of a stored payload of any kind."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import prod

import numpy as np
from numpy.typing import NDArray

from ..config.times import DAY, HOUR, MINUTE
from .events import Column, Value
from .periods import Period, Range
from .sample import encoding as sample_encoding
from .sample.drawing import Drawn, SampledRows
from .sample.reading import Sample
from .summary.cells import Cells
from .summary.decoding import Packed, decode
from .summary.encoding import encode
from .summary.folding import OTHER, Fold, matching
from .summary.grouping import DROP, add_up, compact, distinct, group
from .summary.ragged import EXACT
from .summary.spans import Spans

REMOVED = "(removed)"

Matchers = Mapping[str, Callable[[str], bool]]


def values_in(payload: bytes, dimension: str) -> set[Value]:
    if not sample_encoding.is_sampled(payload):
        return set(Packed([payload]).values(dimension)[0])
    sample = Sample.whole(payload)
    if dimension == "source":
        return set(sample.sources)
    return sample.pinned.get(dimension, set()).union(*sample.values(dimension))


def edited(
    payload: bytes, drop_sources: Collection[str] = (), rename: Matchers | None = None
) -> tuple[bytes, int] | None:
    """A payload without some sources' events, and with the values that match turned into REMOVED; and its events.

    None if nothing is left. If nothing matches, the same payload, which takes only its labels to find.
    """
    matched = {name: _matching_values(payload, name, matches) for name, matches in (rename or {}).items()}
    matched = {name: values for name, values in matched.items() if values}
    sources = values_in(payload, "source") if drop_sources else set()
    if (dropped := sources.intersection(drop_sources)) and dropped == sources:
        return None
    if sample_encoding.is_sampled(payload):
        sample = Sample.whole(payload)
        return _edited_sample(sample, dropped, matched) if dropped or matched else (payload, sample.sources.total())
    if dropped or matched:
        cells = decode(payload)
        return _edited_cells(cells, matching(cells.keys["source"], dropped)[cells.keys["source"].codes], matched)
    return payload, int(Packed([payload]).counts.sum())


def counts_by_hour(payloads: Sequence[bytes], periods: Sequence[Period]) -> Iterator[tuple[int, Range, str, int]]:
    """The events of tables of cells: the table's place, the whole hours that cannot be parted, the source and a count.

    Those hours are one hour, except in a day's row whose hours the retention has merged.
    """
    tables = Packed(payloads)
    starts, ends = tables.spans(periods)
    owners, sources = np.arange(len(payloads)).repeat(tables.lengths), tables.column("source")
    starts, ends = starts // HOUR * HOUR, -(-ends // HOUR) * HOUR
    whole = np.zeros(len(payloads), np.bool_)
    whole[owners[ends - starts > HOUR]] = True
    firsts = np.array([period.start // HOUR * HOUR for period in periods])[owners]
    shape = len(payloads), DAY // HOUR, len(sources.values)
    cells = np.ravel_multi_index((owners, (starts - firsts) // HOUR * ~whole[owners], sources.codes), shape)
    present, groups = distinct(cells, prod(shape))
    found = np.column_stack([*np.unravel_index(present, shape), add_up(groups, tables.counts, len(present))])
    for place, hour, source, count in found.tolist():
        start = periods[place].start // HOUR * HOUR + hour * HOUR
        yield place, (start, periods[place].end if whole[place] else start + HOUR), sources.values[source] or "", count


def counts_between(payload: bytes, period: Period, cuts: Iterable[int] = ()) -> Counter[tuple[Range, str]]:
    """A table's events by range and source. The ranges end at whole hours and at `cuts`, where its cells allow."""
    table, hours = Packed([payload]), range(period.start // HOUR * HOUR, period.end + HOUR, HOUR)
    starts, ends = table.spans([period]).widened(np.array(sorted({*hours, *cuts})))
    found, sources = Counter[tuple[Range, str]](), table.column("source").tolist()
    for start, end, source, count in zip(starts.tolist(), ends.tolist(), sources, table.counts.tolist(), strict=True):
        found[(start, end), source or ""] += count
    return found


def can_part(payload: bytes, period: Period, ranges: Iterable[Range], sources: Collection[str] | None = None) -> bool:
    """Whether a payload by itself tells how many events some sources, or all, have in some ranges."""
    if sample_encoding.is_sampled(payload):
        return sources is not None and values_in(payload, "source").isdisjoint(sources)
    table = Packed([payload])
    inside, meeting = _located(table.spans([period]), table.column("source"), ranges, sources)
    return bool((inside == meeting).all())


def without_ranges(
    payload: bytes, period: Period, ranges: Iterable[Range], sources: Collection[str] | None = None
) -> tuple[bytes, int] | None:
    """Like `edited`: a table without the events that some sources, or all, have in some ranges.

    A table with a cell that reaches across an edge stays as it is. A sample that would lose rows goes altogether,
    since it cannot count what is left; see `sample_without`.
    """
    if sample_encoding.is_sampled(payload):
        sample = Sample.whole(payload)
        dropped, _ = _located(Spans(sample.times, sample.times + MINUTE), sample.column("source"), ranges, sources)
        return None if dropped.any() else edited(payload)
    table = Packed([payload])
    dropped, meeting = _located(table.spans([period]), table.column("source"), ranges, sources)
    return (
        _edited_cells(decode(payload), dropped, {}) if dropped.any() and (dropped == meeting).all() else edited(payload)
    )


def sample_without(
    payload: bytes, ranges: Sequence[Range], sources: Collection[str] | None, left: Mapping[str, int]
) -> tuple[bytes, int] | None:
    """The same for a sample, given how many events each of those sources has `left` in it."""
    sample, strata, rows_left = Sample.whole(payload), {}, Counter[Value]()
    for part in sample.parts:
        rows = sample.of(part.stratum).rows()
        times, column = rows.events.times, rows.events.dimension("source")
        kept = (~_located(Spans(times, times + MINUTE), column, ranges, sources)[0]).nonzero()[0]
        strata[part.stratum] = SampledRows(rows.events.take(kept), rows.ranks[kept], rows.thresholds)
        rows_left.update(column.take(kept).tolist())
    counts = Counter(sample.sources)
    for source in counts if sources is None else counts.keys() & set(sources):
        counts[source] = min(max(left.get(source or "", 0), rows_left[source]), counts[source])
    if counts == sample.sources and rows_left.total() == len(sample):
        return payload, counts.total()
    drawn = Drawn(+counts, sample.pinned, sample.precision, strata)
    return (sample_encoding.encode(drawn), counts.total()) if counts.total() else None


def _located(
    spans: Spans, column: Column, ranges: Iterable[Range], sources: Collection[str] | None
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which of some sources' cells lie inside one of the ranges, and which have any time in one."""
    inside, meeting = np.zeros((2, len(spans.starts)), np.bool_)
    for start, end in ranges:
        inside |= (start <= spans.starts) & (spans.ends <= end)
        meeting |= (start < spans.ends) & (spans.starts < end)
    chosen = True if sources is None else matching(column, sources)[column.codes]
    return inside & chosen, meeting & chosen


def _matching_values(payload: bytes, name: str, matches: Callable[[str], bool]) -> set[Value]:
    return {value for value in values_in(payload, name) - {OTHER, REMOVED} if value is not None and matches(value)}


def _renamed(columns: Mapping[str, Column], matched: Mapping[str, set[Value]]) -> dict[str, Column]:
    return {
        name: column.renamed([REMOVED if value in matched[name] else value for value in column.values])
        if name in matched
        else column
        for name, column in columns.items()
    }


def _edited_cells(
    cells: Cells, dropped: NDArray[np.bool_], matched: Mapping[str, set[Value]]
) -> tuple[bytes, int] | None:
    kept = (~dropped).nonzero()[0]
    if not len(kept):
        return None
    groups = np.full(len(cells), DROP)
    groups[kept], size, keys = group(
        {name: each.take(kept) for name, each in _renamed(cells.keys, matched).items()}, len(kept)
    )
    folds = dict(cells.folds)
    for name in folds.keys() & matched.keys():
        missed = sum(map(folds[name].missed, {REMOVED, *matched[name]}))
        folds[name] = Fold(folds[name].default, folds[name].known | {REMOVED: missed})
    # A table that had no sketches may be a complete sample, which must not gain any.
    merged = Cells.regroup(
        [(cells, groups)], size, EXACT if cells.has_sketches else max(int(cells.counts.sum()), EXACT)
    )
    keys = {name: compact(column) for name, column in keys.items()}
    return encode(replace(merged, keys=keys, folds=folds)), int(merged.counts.sum())


def _edited_sample(sample: Sample, dropped: set[Value], matched: Mapping[str, set[Value]]) -> tuple[bytes, int] | None:
    if not (sources := {source: events for source, events in sample.sources.items() if source not in dropped}):
        return None
    strata = {}
    for part in sample.parts:
        rows = sample.of(part.stratum).rows()
        column = rows.events.dimension("source")
        kept = (~matching(column, dropped))[column.codes].nonzero()[0]
        events = replace(rows.events, dimensions=_renamed(rows.events.dimensions, matched))
        strata[part.stratum] = SampledRows(events.take(kept), rows.ranks[kept], rows.thresholds)
    pinned = {name: values - matched.get(name, set()) for name, values in sample.pinned.items()}
    return sample_encoding.encode(Drawn(sources, pinned, sample.precision, strata)), sum(sources.values())

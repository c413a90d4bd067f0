"""Merging stored tables into one, in small steps and within bounded memory."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128_digest

from ...config.datasets import DATASETS
from ...config.settings import Settings
from ..batch import Delta
from ..events import Column, Ints
from ..periods import Level, Period
from ..rollups import MAX_MINUTE_CELLS, MINUTES, SAMPLE, SMALL, has_quiet_days, is_quiet, limits_for, zone_edges
from ..sample.drawing import may_be_complete
from ..sample.encoding import is_sampled
from ..sample.merging import SampleMerger
from ..summary.cells import Cells
from ..summary.decoding import Packed
from ..summary.encoding import Encoder, encode
from ..summary.folding import Familiar, Limits
from ..summary.grouping import DROP
from ..summary.ragged import EXACT
from ..summary.spans import TIME

LITTLE, AMPLE = 1 << 20, 8 << 20
"""Stored bytes to unpack in one go: as the daemon's memory allows, and as a command's does."""
_VALUE_BYTES, _SKETCH_BYTES = 24, 32 << 10
"""What an event of a small cell takes in memory, and what a large cell's sketches do."""
_UNPACKED = 6
"""A band of cells may take this many times the stored bytes."""
_MAX_BANDS = 32
"""Each band reads all the pieces, so past this number the bands grow instead."""


class Payloads(NamedTuple):
    """Tables that are few enough to be unpacked together."""

    periods: list[Period]
    load: Callable[[], list[bytes]]


def merge_deltas(settings: Settings, deltas: Sequence[Delta], slack: int = 1) -> Delta:
    """Merge deltas of one rollup and period. A `slack` keeps more values, for a result that will be merged again."""
    target = deltas[0]._replace(events=sum(delta.events for delta in deltas))
    chunk = Payloads([delta.period for delta in deltas], lambda: [delta.payload for delta in deltas])
    *_, payload = Merger(settings, AMPLE, slack).merge(target, [chunk])
    assert payload
    return target._replace(payload=payload)


class Merger:
    """A quiet period's rollups share their tables. Merged one after another, they share the unpacking too."""

    def __init__(self, settings: Settings, room: int, slack: int = 1) -> None:
        self._settings, self._room, self._slack = settings, room, slack
        self._unpacked: Packed | None = None
        self._chunk: Payloads | None = None
        self._hashes: list[bytes] = []
        """Where `_unpacked` came from, and of its payloads."""
        self._joints: dict[object, bytes] = {}
        """The merges of `_unpacked` into one table with all its dimensions, by all that they depend on."""

    def merge(
        self, target: Delta, chunks: Sequence[Payloads], familiar: Familiar = Limits.familiar, *, apart: bool = False
    ) -> Iterator[bytes | None]:
        """Make the payload that `target` lacks. Yields None after each step, and at last the payload.

        With `apart`, a large quiet day's rollup gets a table of its own.
        """
        dataset, rollup, period, events, *_ = target
        quiet = is_quiet(period.level, events) and (events <= SMALL or not apart)
        # Rows that take events back can be large however few events they add up to.
        quiet &= len(chunks) == 1 or not DATASETS[dataset].signed
        level = Level.HOUR if has_quiet_days(period, events) and not quiet else period.level
        # Which values are heaviest is not known until the end, so more of them are kept on the way.
        last, early = (
            replace(limits_for(self._settings, dataset, level, slack=slack, quiet=quiet), familiar=familiar)
            for slack in (self._slack, 4)
        )
        if rollup == SAMPLE:
            yield from self._merge_samples(target, chunks)
        elif quiet:
            yield self._joint(
                target, _joined(chunks), last if self._settings.sketches.keep and rollup != MINUTES else None
            )
        elif rollup == MINUTES:
            by, limits = ["source", *DATASETS[dataset].by_minute, TIME], Limits(cells=MAX_MINUTE_CELLS)
            yield encode(self._lay_out(chunks, by, None, limits, limits)[0])
        else:
            edges = zone_edges(self._settings, period)
            by = ["source", *rollup, *([TIME] if len(edges) > 2 else [])]
            frame, places = self._lay_out(chunks, by, edges, early, last)
            encoder = Encoder(frame)
            for band in self._bands(frame.counts):
                encoder.add((yield from self._merge_band(chunks, places, band)))
            yield encoder.finish()

    def _merge_samples(self, target: Delta, chunks: Sequence[Payloads]) -> Iterator[bytes | None]:
        if may_be_complete(target.period.level, target.events):
            payloads = (chunk := _joined(chunks)).load()
            if not any(map(is_sampled, payloads)):
                yield self._joint(target, Payloads(chunk.periods, lambda: payloads), None)
                return
        self._unpacked = None
        merger = SampleMerger(self._settings, target.dataset, target.period.level)
        for chunk in chunks:
            merger.add(chunk.load(), chunk.periods)
            yield None
        yield merger.finish()

    def _joint(self, target: Delta, chunk: Payloads, limits: Limits | None) -> bytes:
        """With all the dimensions that the tables share, all rollups come to the same bytes, which are stored once."""
        dataset, rollup, period, events, *_ = target
        tables = self._unpack(chunk)
        # Where a complete table lacks a dimension, its events had none. A rollup's table merely does not say.
        names = tables.keys if rollup == SAMPLE else [*tables.dimensions, *(rollup if rollup != MINUTES else ())]
        by = sorted({*names} - {TIME})
        if (key := (dataset, period, *chunk.periods, limits is None, *by)) not in self._joints:
            edges = None if DATASETS[dataset].by_minute else zone_edges(self._settings, period)
            by += [TIME] if edges is None or len(edges) > 2 else []
            cells = _cells(chunk, tables, None, by, edges)
            self._joints[key] = encode(Cells.merge([cells], by, limits or Limits(), exact=max(events, EXACT)))
        return self._joints[key]

    def _merge_band(self, chunks: Sequence[Payloads], places: list[Ints], band: range) -> Generator[None, None, Cells]:
        carried: list[tuple[Cells, Ints]] = []
        for chunk, cells in zip(chunks, places, strict=True):
            wanted = (cells >= band.start) & (cells < band.stop)
            new = np.where(wanted, cells.astype(np.int64) - band.start, DROP)
            merged = Cells.regroup([*carried, (self._unpack(chunk).cells(None, (), wanted), new)], len(band))
            carried = [(merged, np.arange(len(band)))]
            yield
        return merged

    def _lay_out(
        self, chunks: Sequence[Payloads], by: Sequence[str], edges: Ints | None, early: Limits, last: Limits
    ) -> tuple[Cells, list[Ints]]:
        """The merged keys and counts, and for each chunk the new cell of each of its own."""
        frames: list[Cells] = []
        places: list[Ints] = []
        for chunk in chunks:
            cells = _cells(chunk, self._unpack(chunk), (), by, edges)
            frame, (*moves, own) = Cells.lay_out([*frames, cells], by, last if chunk is chunks[-1] else early)
            frames, narrow = [frame], np.min_scalar_type(len(frame))
            places = [each.astype(narrow) for each in (*(moves[0][earlier] for earlier in places), own)]
        return frames[0], places

    def _bands(self, counts: Ints) -> Iterator[range]:
        running = np.minimum(np.abs(counts) * _VALUE_BYTES, _SKETCH_BYTES).cumsum()
        bands = min(running.item(-1) // (self._room * _UNPACKED) + 1, _MAX_BANDS)
        cuts = running.searchsorted(np.arange(1, bands) * running.item(-1) // bands).tolist()
        return (range(start, stop) for start, stop in pairwise([0, *cuts, len(counts)]) if start < stop)

    def _unpack(self, chunk: Payloads) -> Packed:
        if self._unpacked and chunk is self._chunk:
            return self._unpacked
        if not self._chunk or chunk.periods != self._chunk.periods:
            self._unpacked = None  # Let go of the old before reading the new.
        self._chunk, payloads = chunk, chunk.load()
        known, self._hashes = self._hashes, list(map(xxh3_128_digest, payloads))
        if self._unpacked is None or self._hashes != known:
            self._unpacked = None
            self._unpacked, self._joints = Packed(payloads), {}
        return self._unpacked


def _cells(chunk: Payloads, tables: Packed, only: Sequence[str] | None, by: Sequence[str], edges: Ints | None) -> Cells:
    """The tables' cells. If `by` has TIME, their spans are widened to the `edges`, or else stay as they are."""
    cells = tables.cells(only, [name for name in by if name != TIME])
    if TIME not in by:
        return cells
    codes, spans = tables.coded_spans(chunk.periods)
    times = Column(codes, ()).renamed((spans if edges is None else spans.widened(edges)).keys())
    return replace(cells, keys=cells.keys | {TIME: times})


def _joined(chunks: Sequence[Payloads]) -> Payloads:
    periods = [period for chunk in chunks for period in chunk.periods]
    return Payloads(periods, lambda: [payload for chunk in chunks for payload in chunk.load()])

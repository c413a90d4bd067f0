"""Merging stored pieces into one, in small steps and within bounded memory."""

from collections.abc import Generator, Iterator, Sequence
from itertools import pairwise

import numpy as np
from xxhash import xxh3_128_digest

from ...config.settings import Settings
from ..batch import Delta
from ..events import Ints
from ..periods import Level, Period
from ..rollups import FEW, keep_for
from ..summary.cells import Cells
from ..summary.decoding import Packed
from ..summary.encoding import Encoder
from ..summary.samples import DROP
from .pieces import Piece
from .plan import in_chunks
from .store import Store

LITTLE, AMPLE = 1 << 20, 8 << 20
"""Stored bytes to unpack in one go: as the daemon's memory allows, and as a command's does."""
_VALUE_BYTES, _SKETCH_BYTES = 24, 32 << 10
"""What an event of a small cell takes in memory, and what a large cell's sketches do."""
_UNPACKED = 6
"""A band of cells may take this many times the stored bytes."""
_MAX_BANDS = 16
"""Each band reads all the pieces, so past this number the bands grow instead."""


class Merger:
    """A quiet period's rollups share their tables. Merged one after another, they share the unpacking too."""

    def __init__(self, store: Store, settings: Settings, room: int) -> None:
        self._store, self._settings, self._room = store, settings, room
        self._unpacked: Packed | None = None
        self._marks: tuple[list[int], list[bytes]] = [], []
        """The sizes and the hashes of its payloads."""
        self._joint: Delta | None = None
        """The merge of `_unpacked` by all its dimensions, once it has been needed."""

    def merge(self, found: list[Piece], period: Period) -> Generator[None, None, Delta]:
        """Pauses after each step, with no transaction open. Raises `Replaced`."""
        _, dataset, dimensions = found[0].rollup
        chunks, events = in_chunks(found, most_bytes=self._room), sum(piece.events for piece in found)
        if len(chunks) == 1 and events <= FEW:
            # With all the dimensions that they share, all rollups come to the same bytes, which are stored once.
            tables = self._unpack(found)
            if self._joint is None or (self._joint.dataset, self._joint.period) != (dataset, period):
                cells = Cells.merge([tables.cells()], sorted(tables.dimensions), keep_for(self._settings, period.level))
                self._joint = Delta.of(dataset, dimensions, period, cells)
            return self._joint._replace(rollup=dimensions)
        frame, places = self._lay_out(chunks, ("source", *dimensions), period.level)
        encoder = Encoder(frame)
        for band in self._bands(frame.counts):
            encoder.add((yield from self._merge_band(chunks, places, band)))
        return Delta(dataset, dimensions, period, events, encoder.finish())

    def _merge_band(self, chunks: list[list[Piece]], places: list[Ints], band: range) -> Generator[None, None, Cells]:
        carried: list[tuple[Cells, Ints]] = []
        for chunk, cells in zip(chunks, places, strict=True):
            wanted = (cells >= band.start) & (cells < band.stop)
            new = np.where(wanted, cells.astype(np.int64) - band.start, DROP)
            merged = Cells.regroup([*carried, (self._unpack(chunk).cells(None, (), wanted), new)], len(band))
            carried = [(merged, np.arange(len(band)))]
            yield
        return merged

    def _lay_out(self, chunks: list[list[Piece]], by: Sequence[str], level: Level) -> tuple[Cells, list[Ints]]:
        """The merged keys and counts, and for each chunk the new cell of each of its own."""
        frames: list[Cells] = []
        places: list[Ints] = []
        for chunk in chunks:
            # Which values are heaviest is not known until the end, so more of them are kept on the way.
            keep = keep_for(self._settings, level, slack=1 if chunk is chunks[-1] else 4)
            frame, (*moves, own) = Cells.lay_out([*frames, self._unpack(chunk).cells((), by)], by, keep)
            frames, narrow = [frame], np.min_scalar_type(len(frame))
            places = [each.astype(narrow) for each in (*(moves[0][earlier] for earlier in places), own)]
        return frames[0], places

    def _bands(self, counts: Ints) -> Iterator[range]:
        running = np.minimum(np.abs(counts) * _VALUE_BYTES, _SKETCH_BYTES).cumsum()
        bands = min(running.item(-1) // (self._room * _UNPACKED) + 1, _MAX_BANDS)
        cuts = running.searchsorted(np.arange(1, bands) * running.item(-1) // bands).tolist()
        return (range(start, stop) for start, stop in pairwise([0, *cuts, len(counts)]) if start < stop)

    def _unpack(self, chunk: list[Piece]) -> Packed:
        sizes, (known_sizes, known_digests) = [piece.size for piece in chunk], self._marks
        if sizes != known_sizes:
            self._unpacked = None  # Let go of the old before reading the new.
        payloads = self._store.payloads(chunk)
        self._marks = sizes, list(map(xxh3_128_digest, payloads))
        if self._unpacked is None or self._marks[1] != known_digests:
            self._unpacked, self._joint = Packed(payloads), None
        return self._unpacked

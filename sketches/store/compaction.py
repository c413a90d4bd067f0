"""Making one piece of a period's many: a base row in their place, or a summary beside them.

Each step reads and merges without the write lock, and is stored only if what it read is still current.
"""

from ...config.settings import Settings
from ..batch import Delta
from ..periods import Level, Period
from ..rollups import FEW, keep_for
from ..summary.cells import Cells
from ..summary.decoding import Packed
from ..summary.samples import EXACT
from . import pieces
from .pieces import FLEET, Kind, Piece, StoredRollup
from .plan import in_chunks, plan
from .store import Store

LITTLE, AMPLE = 3 << 20, 16 << 20
"""Stored bytes to merge in one go: as the daemon's memory allows, and as a command's does."""
_STRAGGLERS = 8


class Compactor:
    """A quiet period's rollups share their tables. Taken one after another, they share the unpacking too."""

    def __init__(self, store: Store, settings: Settings, room: int = LITTLE) -> None:
        self._store, self._settings, self._room = store, settings, room
        self._unpacked: Packed | None = None
        self._joint: Delta | None = None
        """The merge of `_unpacked` by all its dimensions, once it has been needed."""

    def compact(self, rollup: StoredRollup, period: Period, origin: int) -> None:
        """Replace an own origin's rows in a period by one row."""
        with self._store.reading():
            found = self._contents(rollup, period, origin, rows=True)
            if all(piece.period == period for piece in found) and _is_settled(found, period):
                return
            merged = self._merge(found, period)
        with self._store.writing():
            if found == self._contents(rollup, period, origin, rows=True):
                self._store.revise(origin, [merged], Kind.BASE)

    def summarise(self, rollup: StoredRollup, period: Period, origin: int) -> bool:
        """True if there was anything to do."""
        with self._store.reading():
            found = self._contents(rollup, period, origin)
            if _is_settled(found, period):
                return False
            merged = self._merge(found, period)
        with self._store.writing(durable=False) as db:
            if found == self._contents(rollup, period, origin):
                pieces.put(db, rollup, merged, origin, Kind.SUMMARY, 0)
        return True

    def is_settled(self, rollup: StoredRollup, period: Period) -> bool:
        return _is_settled(self._contents(rollup, period, FLEET), period)

    def _contents(self, rollup: StoredRollup, period: Period, origin: int, *, rows: bool = False) -> list[Piece]:
        """What a period holds, through the summaries inside it, or as the bare `rows` that a base would replace."""
        origins = None if origin == FLEET else [origin]
        found = plan(self._store, rollup, period.start, period.end, origins, lambda _: not rows)
        inside = (piece for piece in found if piece.period.level <= period.level)
        return [piece for piece in inside if not (rows and piece.kind == Kind.CORRECTION)]

    def _merge(self, found: list[Piece], period: Period) -> Delta:
        _, dataset, dimensions = found[0].rollup
        by, keep = ["source", *dimensions], keep_for(self._settings, period.level)
        *earlier, last = in_chunks(found, most_bytes=self._room)
        if not earlier and sum(piece.events for piece in found) <= FEW:
            # With all the dimensions that they share, all rollups come to the same bytes, which are stored once.
            tables = self._unpack(last)
            if self._joint is None or (self._joint.dataset, self._joint.period) != (dataset, period):
                cells = Cells.merge([tables.cells()], sorted(tables.dimensions), keep)
                self._joint = Delta.of(dataset, dimensions, period, cells)
            return self._joint._replace(rollup=dimensions)
        merged: list[Cells] = []
        for chunk in earlier:
            # Which values are heaviest is not known yet, and sketching a cell once is cheaper than for each chunk.
            generous = keep_for(self._settings, period.level, slack=4)
            merged = [Cells.merge([*merged, self._unpack(chunk).cells(by=by)], by, generous, exact=4 * EXACT)]
        return Delta.of(dataset, dimensions, period, Cells.merge([*merged, self._unpack(last).cells(by=by)], by, keep))

    def _unpack(self, chunk: list[Piece]) -> Packed:
        payloads = self._store.payloads(chunk)
        if self._unpacked is None or self._unpacked.payloads != payloads:
            self._unpacked, self._joint = Packed(payloads), None
        return self._unpacked


def _is_settled(found: list[Piece], period: Period) -> bool:
    """Apache logs a request when it ends, so every busy period gets stragglers. A few are not worth a rewrite."""
    if period.level <= Level.HOUR and 1 < len(found) <= _STRAGGLERS:
        return max(piece.events for piece in found) > max(FEW, 0.8 * sum(piece.events for piece in found))
    return len(found) <= 1

"""Making one piece of a period's many: a base row in their place, or a summary beside them.

Each step reads and merges without the write lock, and is stored only if what it read is still current.
"""

from collections.abc import Iterator
from contextlib import suppress

from ...config.settings import Settings
from ..periods import Level, Period
from ..rollups import FEW
from . import pieces
from .database import Replaced
from .merger import Merger
from .pieces import FLEET, Kind, Piece, StoredRollup
from .plan import plan
from .store import Store

_STRAGGLERS = 8


class Compactor:
    """Its work pauses now and then, and may be left unfinished at any pause."""

    def __init__(self, store: Store, settings: Settings, room: int) -> None:
        self._store, self._merge = store, Merger(store, settings, room).merge

    def compact(self, rollup: StoredRollup, period: Period, origin: int) -> Iterator[None]:
        """Replace an own origin's rows in a period by one row."""
        found = self._contents(rollup, period, origin, rows=True)
        if all(piece.period == period for piece in found) and _is_settled(found, period):
            return
        with suppress(Replaced):
            merged = yield from self._merge(found, period)
            with self._store.writing():
                if found == self._contents(rollup, period, origin, rows=True):
                    self._store.revise(origin, [merged], Kind.BASE)

    def summarise(self, rollup: StoredRollup, period: Period, origin: int) -> Iterator[None]:
        found = self._contents(rollup, period, origin)
        if _is_settled(found, period):
            return
        with suppress(Replaced):
            merged = yield from self._merge(found, period)
            with self._store.writing(durable=False) as db:
                if found == self._contents(rollup, period, origin):
                    pieces.put(db, rollup, merged, origin, Kind.SUMMARY, 0)

    def is_settled(self, rollup: StoredRollup, period: Period) -> bool:
        return _is_settled(self._contents(rollup, period, FLEET), period)

    def _contents(self, rollup: StoredRollup, period: Period, origin: int, *, rows: bool = False) -> list[Piece]:
        """What a period holds, through the summaries inside it, or as the bare `rows` that a base would replace."""
        origins = None if origin == FLEET else [origin]
        found = plan(self._store, rollup, period.start, period.end, origins, lambda _: not rows)
        inside = (piece for piece in found if piece.period.level <= period.level)
        return [piece for piece in inside if not (rows and piece.kind == Kind.CORRECTION)]


def _is_settled(found: list[Piece], period: Period) -> bool:
    """Apache logs a request when it ends, so every busy period gets stragglers. A few are not worth a rewrite."""
    if period.level <= Level.HOUR and 1 < len(found) <= _STRAGGLERS:
        return max(piece.events for piece in found) > max(FEW, 0.8 * sum(piece.events for piece in found))
    return len(found) <= 1

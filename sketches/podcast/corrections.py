"""What a store adds to each origin's own counts, so that the fleet's are right.

An origin's rows count the downloads that it can see alone. A store that has several origins' evidence takes back those
that another origin had already served, and adds those that only their ranges together make. Each store works this out
for itself and keeps it to itself, so no route of merges can apply a correction twice.
"""

from collections.abc import Iterable

from ...config.settings import Settings
from ..batch import Delta
from ..rollups import keep_for
from ..store import pieces
from ..store.pieces import Kind, Piece
from ..store.plan import plan
from ..store.store import Store
from ..summary.cells import Cells
from ..summary.decoding import Packed

_FINAL = 0
"""The revision of a correction whose evidence has expired. Until then, its revision is negative and names its day."""


def _revision(day: int) -> int:
    return -1 - day


def add(store: Store, settings: Settings, origin: int, day: int, deltas: Iterable[Delta]) -> None:
    """Merge cells into an origin's corrections for a day, which stay one piece an hour."""
    for delta in deltas:
        rollup = store.add_rollup(delta.dataset, delta.rollup)
        level, start = delta.period
        found = pieces.find(store.db, rollup, level, start, start + 1, origin)
        earlier = [piece for piece in found if piece.kind == Kind.CORRECTION and piece.revision == _revision(day)]
        tables = Packed([*store.payloads(earlier), delta.payload]).cells()
        merged = Cells.merge([tables], ("source", *delta.rollup), keep_for(settings, level))
        for piece in earlier:
            pieces.remove(store.db, piece)
        total = Delta.of(delta.dataset, delta.rollup, delta.period, merged)
        pieces.put(store.db, rollup, total, origin, Kind.CORRECTION, _revision(day))


def finalise(store: Store, day: int) -> None:
    store.db.execute(
        "UPDATE pieces SET revision = ? WHERE origin IN (SELECT id FROM origins) AND revision = ?",
        (_FINAL, _revision(day)),
    )


def withdraw(store: Store) -> None:
    """Remove the corrections that can be made again."""
    for piece in _all_rows(store):
        if piece.kind == Kind.CORRECTION and piece.revision != _FINAL:
            pieces.remove(store.db, piece)


def _all_rows(store: Store) -> Iterable[Piece]:
    for rollup in (*store.rollups("podcast"), *store.rollups("funnel")):
        yield from plan(store, rollup, usable=lambda _: False)

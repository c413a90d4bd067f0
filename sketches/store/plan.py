"""Choosing the fewest pieces that hold each event of a range exactly once."""

from collections.abc import Callable, Collection

from ..periods import Level
from .pieces import FLEET, Piece, StoredRollup
from .reading import ReadTransaction

EARLIEST, LATEST = 0, 1 << 40
"""A range that holds everything."""
_FEW_ORIGINS = 4
"""With more, it pays to look for the summaries first, and for rows only where there are none."""


def plan(
    tx: ReadTransaction,
    rollup: StoredRollup,
    since: int = EARLIEST,
    until: int = LATEST,
    origins: Collection[int] | None = None,
    usable: Callable[[Piece], bool] = lambda _: True,
) -> list[Piece]:
    """Pieces that cover the rows which start in a range, oldest first.

    With `origins`, only theirs, and each piece names its origin. A summary stands in for the rows inside it where it
    lies wholly in the range and is `usable`. Rows are minutes while recent, then hours, and days under a retention;
    the last one may reach past `until`.
    """
    if origins is None:
        found = _cover(tx, rollup, since, until, FLEET, usable)
    elif len(origins) == 1 and tx.origin_ids() == list(origins):
        (only,) = origins
        found = [piece._replace(origin=only) for piece in _cover(tx, rollup, since, until, FLEET, usable)]
    else:
        found = [piece for origin in origins for piece in _cover(tx, rollup, since, until, origin, usable)]
    return sorted(found, key=lambda piece: piece.period.start)


def _cover(
    tx: ReadTransaction, rollup: StoredRollup, since: int, until: int, origin: int, usable: Callable[[Piece], bool]
) -> list[Piece]:
    """Work down from years to minutes, looking only in the gaps that the summaries above have left."""
    chosen = []
    gaps, crowded = [(since, until)], origin == FLEET and len(tx.origin_ids()) > _FEW_ORIGINS
    for level in reversed(Level):
        remaining = []
        for start, end in gaps:
            if level > Level.DAY and end - start < level.shortest:  # Such periods have no rows, only summaries.
                remaining.append((start, end))
                continue
            found = tx.summaries(rollup, level, start, end) if crowded else tx.find(rollup, level, start, end, origin)
            summaries = [piece for piece in found if piece.is_summary and piece.period.end <= end and usable(piece)]
            edges = [start, *(edge for piece in summaries for edge in (piece.period.start, piece.period.end)), end]
            left = [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]
            if crowded:
                found = [piece for gap in left for piece in tx.find(rollup, level, *gap)]
            covered = {piece.period for piece in summaries}
            chosen += summaries
            chosen += [piece for piece in found if not piece.is_summary and piece.period not in covered]
            remaining += left
        gaps = remaining
    return chosen


def in_chunks(found: list[Piece], most_bytes: int = 1 << 20, most_pieces: int = 400) -> list[list[Piece]]:
    """Runs of pieces small enough to be unpacked together, which takes about ten times their stored size."""
    chunks: list[list[Piece]] = []
    size = 0
    for piece in found:
        size += piece.size
        if not chunks or size > most_bytes or len(chunks[-1]) == most_pieces:
            chunks.append([])
            size = piece.size
        chunks[-1].append(piece)
    return chunks

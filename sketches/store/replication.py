"""An origin's history by revision: what one store sends to another, and how the other takes it in."""

import os
from collections.abc import Iterable, Iterator
from itertools import groupby

from ..batch import Delta
from ..periods import Level
from . import pieces
from .errors import Conflict
from .pieces import FLEET, Kind, Origin, Piece
from .reading import ReadTransaction
from .writing import WriteTransaction

ALL = -1 << 62
"""A revision before every row's, corrections included."""


def rows_after(tx: ReadTransaction, origin: int, revision: int, *, newest_first: bool = False) -> Iterator[Piece]:
    rollups = {rollup.id: rollup for rollup in tx.rollups()}
    rows = tx.db.execute(
        f"SELECT rollup, level, {pieces.COLUMNS} FROM pieces INDEXED BY pieces_by_revision"
        f" WHERE origin = ? AND revision > ? AND kind != ? ORDER BY revision {'DESC' if newest_first else 'ASC'}",
        (origin, revision, Kind.SUMMARY),
    )
    return (pieces.piece(rollups[row[0]], Level(row[1]), row[2:]) for row in rows)


def summaries_of(tx: ReadTransaction, origin: int) -> Iterator[Piece]:
    """An origin's or the FLEET's summaries of days and longer."""
    rollups = {rollup.id: rollup for rollup in tx.rollups()}
    rows = tx.db.execute(
        f"SELECT rollup, level, {pieces.COLUMNS} FROM pieces INDEXED BY pieces_by_revision"
        " WHERE origin = ? AND revision = 0 AND kind = ? AND level >= ? ORDER BY level, start, rollup",
        (origin, Kind.SUMMARY, Level.DAY),
    )
    return (pieces.piece(rollups[row[0]], Level(row[1]), row[2:]) for row in rows)


def put_summary(tx: WriteTransaction, origin: int, delta: Delta) -> None:
    """Store a summary that another store has made. If it is the only one that its period needs, the chore is done."""
    tx.add_summary(delta, origin)
    if len(tx.origin_ids()) == 1:
        rollup = tx.add_rollup(delta.dataset, delta.rollup)
        tx.db.execute("DELETE FROM chores WHERE level = ? AND start = ? AND rollup = ?", (*delta.period, rollup.id))


def add_merged_origin(tx: WriteTransaction, host: str, uuid: str) -> int:
    """The fleet's summaries have served for a store's only origin, which now gets them as its own."""
    if len(known := tx.origin_ids()) == 1 and not any(summaries_of(tx, known[0])):
        tx.db.execute(
            "INSERT INTO pieces SELECT id + seq, rollup, level, start, ?1, kind, revision, events, size, checksum,"
            " payload, first, check_sum + seq + ?1 FROM pieces, sqlite_sequence"
            " WHERE name = 'pieces' AND origin = ?2 AND kind = ?3 AND level >= ?4",
            (known[0], FLEET, Kind.SUMMARY, Level.DAY),
        )
    return tx.add_origin(host, own=False, uuid=uuid)


def revisions_before_minutes(tx: ReadTransaction, since: float) -> dict[int, int]:
    """For each origin that has minutes' rows after a time, the last revision before them."""
    rows = tx.db.execute(
        "SELECT origin, min(revision) - 1 FROM pieces INDEXED BY pieces_by_time"
        " WHERE rollup IN (SELECT id FROM rollups) AND level = ? AND start > ? AND revision > 0 GROUP BY origin",
        (Level.MINUTE, since),
    )
    return dict(rows)


def holds(tx: ReadTransaction, origin: int, delta: Delta, revision: int) -> bool:
    """Whether the store has an origin's row, or a later one that replaces it.

    It may lack an old row that a relay's retention had deleted, or its own while that was shorter.
    """
    rollup, level = tx.rollup(delta.dataset, delta.rollup), delta.period.level
    return rollup is not None and any(
        tx.db.execute(
            "SELECT 1 FROM pieces INDEXED BY pieces_by_time WHERE rollup = ? AND level = ? AND start = ?"
            " AND origin = ? AND kind != ? AND ? BETWEEN first AND revision AND (first < revision OR level = ?)",
            (rollup.id, *period, origin, Kind.SUMMARY, revision, level),
        ).fetchone()
        for period in delta.period.and_parents()[: Level.DAY - level + 1]
    )


def put_row(
    tx: WriteTransaction, origin: int, delta: Delta, first: int, revision: int, written: pieces.Written
) -> None:
    """Store a row that another store has made. Revision 0 is a finalised correction's."""
    rollup = tx.add_rollup(delta.dataset, delta.rollup)
    pieces.put(tx.db, rollup, delta, origin, Kind.ROW if revision else Kind.CORRECTION, revision, first, written)


def advance(tx: WriteTransaction, origin: int, before: int, revision: int) -> None:
    """Note that an origin has been received up to a revision."""
    query = "UPDATE origins SET revision = ? WHERE id = ? AND revision = ?"
    if not tx.db.execute(query, (revision, origin, before)).rowcount:
        raise Conflict("this store has read more of the same host meanwhile; try again")
    if tx.db.execute("SELECT 1 FROM origins WHERE id = ? AND own", (origin,)).fetchone():
        # Whoever wrote this revision has the origin now. This store is a copy, and may not add to it any more.
        tx.update_origin(origin, own=False)


def drop_origin(tx: WriteTransaction, origin: Origin) -> None:
    """Delete what is left of an origin once its rows have been removed."""
    for table in ("pieces", "runs", "attachments"):
        tx.db.execute(f"DELETE FROM {table} WHERE origin = ?", (origin.id,))
    with tx.changing_catalog():
        tx.db.execute("DELETE FROM origins WHERE id = ?", (origin.id,))


def start_again(tx: WriteTransaction, origin: Origin, kept: list[Piece]) -> Origin:
    """Dismiss an origin but for some rows, which go to a copy of it that has yet to be received."""
    tx.update_origin(origin.id, uuid=os.urandom(16).hex(), leaving=True, own=False)
    number = tx.add_origin(origin.host, own=False, uuid=origin.uuid)
    written = pieces.Written()
    for row in kept:
        put_row(tx, number, tx.delta(row), row.first, row.revision, written)
        tx.remove(row)
    return next(each for each in tx.origins() if each.id == number)


def transfer(tx: WriteTransaction, origin: Origin, after: int, deltas: Iterable[Delta], new_origin: int) -> None:
    """Give some of an origin's events, and its attachments after a revision, to another origin."""
    tx.db.execute(
        "UPDATE attachments SET origin = ?, revision = ? WHERE origin = ? AND revision > ?",
        (new_origin, tx.next_revision(new_origin), origin.id, after),
    )
    for _, together in groupby(deltas, lambda delta: delta.period):
        tx.revise(new_origin, together)

"""Stored tables of cells, and the rules by which they replace each other."""

import sqlite3
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from xxhash import xxh3_64_intdigest

from ...config.datasets import Rollup
from ...config.times import DAY
from ..batch import Delta
from ..periods import Level, Period
from ..rollups import is_large_quiet_day
from .errors import Corrupt

FLEET = 0
"""In place of an origin: all of them."""


_LARGE = 1 << 20
"""From this size a payload is read and written as a blob, which spares SQLite's own copies of it."""

COLUMNS = "id, start, origin, kind, revision, events, size, first"
CHECK_SUM = "id + rollup + level + start + origin + kind + revision + first + events + size"
"""What the column `check_sum` must equal. A sum is enough for a flipped bit, and SQLite can test it in the index."""


class Kind(IntEnum):
    ROW = 0
    """Events of an origin. It replaces the origin's rows inside its period whose revisions are `first` or later."""
    SUMMARY = 2
    """The merge of all the rows in its period. It is derived, never leaves its store, and goes when they change."""
    CORRECTION = 3
    """Adds like a row, but a dataset's hook in this store derived it from several origins' attachments."""


_KINDS = {int(kind): kind for kind in Kind}
_STALE = f"kind = {Kind.SUMMARY:d} AND origin IN ({FLEET}, ?)"


class Origin(NamedTuple):
    """One host's lines as one store read them. Only that store gives them revisions."""

    id: int
    uuid: str
    host: str
    own: bool
    """Read here, and to a writer also under its present host name: a renamed clone leaves the original's rows alone."""
    revision: int
    read_here: bool
    leaving: bool
    """Whether its removal has begun."""


class StoredRollup(NamedTuple):
    id: int
    dataset: str
    dimensions: Rollup


class Piece(NamedTuple):
    """A stored table without its payload. Its id is never reused and its cells never change, so it can be cached."""

    id: int
    rollup: StoredRollup
    period: Period
    origin: int
    kind: Kind
    revision: int
    events: int
    size: int
    first: int = 0
    """The earliest revision whose events a row has. It is less than `revision` once compaction has merged rows."""

    @property
    def is_summary(self) -> bool:
        """Whether it is the merge of other pieces, which the store also has. All other pieces are *rows*."""
        return self.kind == Kind.SUMMARY

    @property
    def is_correction(self) -> bool:
        return self.kind == Kind.CORRECTION

    @property
    def correction_group(self) -> int | None:
        """The group of a correction that has not been finalised."""
        return -1 - self.revision if self.revision < 0 else None


@dataclass
class Written:
    """What one revision has stored so far. Its rows come a period at a time, and a quiet one's share their table."""

    outdated: set[tuple[int, Period]] = field(default_factory=set)
    """The rollups' periods whose summaries it has dropped already, with those of the periods around them."""
    period: Period | None = None
    vacant: set[int] = field(default_factory=set)
    """The rollups that have no piece inside `period`."""
    payload: tuple[bytes, int] | None = None
    """The last of `period`, and its number."""

    def turn_to(self, db: sqlite3.Connection, period: Period) -> None:
        if period != self.period:
            held = "SELECT 1 FROM pieces INDEXED BY pieces_by_time WHERE rollup = rollups.id"
            none = " AND ".join(
                f"NOT EXISTS ({held} AND level = {level} AND start >= ?1 AND start < ?2)"
                for level in range(period.level + 1)
            )
            rows = db.execute(f"SELECT id FROM rollups WHERE {none}", (period.start, period.end))
            self.period, self.vacant, self.payload = period, {number for (number,) in rows}, None


def checksum(label: str, payload: bytes) -> int:
    """Covers where the bytes belong as well as the bytes. 63 bits, to fit SQLite's integers."""
    return xxh3_64_intdigest(payload, xxh3_64_intdigest(label.encode())) >> 1


def piece_label(rollup: StoredRollup, period: Period, events: int) -> str:
    return f"{rollup.dataset} {','.join(rollup.dimensions)} {period.level:d} {period.start} {events}"


def find(
    db: sqlite3.Connection, rollup: StoredRollup, level: Level, since: int, until: int, origin: int = FLEET
) -> list[Piece]:
    """The pieces of a level that start in a range, in order: an origin's, or the fleet's summaries and all rows."""
    scope = f"(origin = :origin OR kind != {Kind.SUMMARY:d})" if origin == FLEET else "origin = :origin"
    rows = db.execute(
        f"SELECT {COLUMNS} FROM pieces INDEXED BY pieces_by_time"
        f" WHERE rollup = :rollup AND level = :level AND start >= :since AND start < :until AND {scope} ORDER BY start",
        {"rollup": rollup.id, "level": level, "since": since, "until": until, "origin": origin},
    )
    return [piece(rollup, level, row) for row in rows]


def piece(rollup: StoredRollup, level: Level, row: tuple[Any, ...]) -> Piece:
    number, start, origin, kind, revision, events, size, first = row
    return Piece(number, rollup, Period(level, start), origin, _KINDS[kind], revision, events, size, first)


def check_index(db: sqlite3.Connection, rollup: StoredRollup, level: Level, since: int, until: int) -> None:
    """Raise if damage to the index could hide a piece from `find`.

    An entry whose key has changed stays in its place, where it ends a scan early or misleads the search for its start.
    So this walks the range in each direction, up to and including the first entry beyond it.
    """
    key, start, end = "(rollup, level, start)", "(?1, ?2, ?3)", "(?1, ?2, ?4)"
    walk = f"SELECT check_sum IS NOT {CHECK_SUM} AS wrong FROM pieces INDEXED BY pieces_by_time WHERE"
    (wrong,) = db.execute(
        f"SELECT ({walk} {key} >= {start} AND (wrong OR {key} >= {end}) ORDER BY rollup, level, start LIMIT 1) OR"
        f" ({walk} {key} < {end} AND (wrong OR {key} < {start}) ORDER BY rollup DESC, level DESC, start DESC LIMIT 1)",
        (rollup.id, level, since, until),
    ).fetchone()
    if wrong:
        raise Corrupt("wrong checksum in the index of pieces")


def read(db: sqlite3.Connection, piece: int) -> tuple[object, object] | None:
    """A piece's checksum and payload, unchecked."""
    query = (
        "SELECT checksum, payload, iif(size < ?, bytes, NULL), typeof(bytes)"
        " FROM pieces LEFT JOIN payloads ON payloads.id = payload WHERE pieces.id = ?"
    )
    if not (row := db.execute(query, (_LARGE, piece)).fetchone()):
        return None
    check, number, payload, kind = row
    if payload is None and kind == "blob":
        with db.blobopen("payloads", "bytes", number, readonly=True) as blob:
            payload = blob.read()
    return check, payload


def put(
    db: sqlite3.Connection,
    rollup: StoredRollup,
    delta: Delta,
    origin: int,
    kind: Kind,
    revision: int,
    first: int | None = None,
    written: Written | None = None,
) -> None:
    """Store a piece. A row replaces only the revisions that were merged into it.

    Earlier ones had expired where it was made, and a store with a longer retention keeps them.
    """
    period, first = delta.period, revision if first is None else first
    written = written or Written()
    if kind != Kind.SUMMARY:
        written.turn_to(db, period)
        _make_way(db, rollup, period, origin, range(first, revision), written)
        if is_large_quiet_day(period, delta.events):
            _add_chores(db, rollup, [period])
    if not written.payload or written.payload[0] != delta.payload:
        written.payload = delta.payload, _keep(db, period, origin, delta.payload)
    payload = written.payload[1]
    check = checksum(piece_label(rollup, period, delta.events), delta.payload)
    summed = (rollup.id, *period, origin, kind, revision, delta.events, len(delta.payload))
    (number,) = db.execute("SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = 'pieces'").fetchone()
    db.execute(
        "INSERT INTO pieces VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (number, *map(int, summed), check, payload, first, number + sum(summed) + first),
    )


def _make_way(
    db: sqlite3.Connection, rollup: StoredRollup, period: Period, origin: int, replaced: range, written: Written
) -> None:
    """Drop the rows that a new one replaces, and the summaries that lack it."""
    if rollup.id in written.vacant:
        written.vacant.remove(rollup.id)
        _outdate_around(db, rollup, period, origin, written)
        return
    if replaced:
        _delete(
            db, rollup, period, "origin = ? AND revision >= ? AND revision < ?", (origin, replaced.start, replaced.stop)
        )
    others = "SELECT 1 FROM pieces INDEXED BY pieces_by_time WHERE rollup = ? AND level = ? AND start = ? LIMIT 1"
    alone = not db.execute(others, (rollup.id, *map(int, period))).fetchone()
    _outdate(db, rollup, period, origin, written, settled=alone)


def _keep(db: sqlite3.Connection, period: Period, origin: int, payload: bytes) -> int:
    """Store a payload, unless another rollup of its period has the same, as all do in a quiet one."""
    if len(payload) >= _LARGE:
        number = int(db.execute("INSERT INTO payloads VALUES (NULL, zeroblob(?))", (len(payload),)).lastrowid or 0)
        with db.blobopen("payloads", "bytes", number) as blob:
            blob.write(payload)
        return number
    same = db.execute(
        "SELECT payload FROM rollups CROSS JOIN pieces INDEXED BY pieces_by_time ON rollup = rollups.id"
        " CROSS JOIN payloads ON payloads.id = payload"
        " WHERE level = ? AND start = ? AND origin = ? AND size = ? AND bytes = ? LIMIT 1",
        (*map(int, period), origin, len(payload), payload),
    ).fetchone()
    return int(same[0] if same else db.execute("INSERT INTO payloads VALUES (NULL, ?)", (payload,)).lastrowid or 0)


def daily_sizes(db: sqlite3.Connection, before: int, days: int) -> list[int]:
    """The bytes of the last `days` days that have any, newest first."""
    rows = db.execute(
        f"SELECT sum(size) FROM (SELECT DISTINCT start / {DAY} AS day, payload, size FROM pieces"
        " INDEXED BY pieces_by_time WHERE level <= ? AND start < ?) GROUP BY day ORDER BY day DESC LIMIT ?",
        (Level.DAY, before, days),
    )
    return [size for (size,) in rows]


def remove(db: sqlite3.Connection, piece: Piece) -> None:
    db.execute("DELETE FROM pieces WHERE id = ?", (piece.id,))
    if piece.kind != Kind.SUMMARY:
        _outdate(db, piece.rollup, piece.period, piece.origin, Written())


def _outdate(
    db: sqlite3.Connection,
    rollup: StoredRollup,
    period: Period,
    origin: int,
    written: Written,
    *,
    settled: bool = False,
) -> None:
    """Drop the summaries that a change to an origin's period makes wrong, and note that they are to be made again.

    A period that is `settled` holds one piece, so only the periods around it need the note.
    """
    _delete(db, rollup, period, _STALE, (origin,))
    _outdate_around(db, rollup, period, origin, written)
    if not settled:
        _add_chores(db, rollup, [period])


def _outdate_around(
    db: sqlite3.Connection, rollup: StoredRollup, period: Period, origin: int, written: Written
) -> None:
    if (key := (rollup.id, Period.around(period.level.coarser, period.start))) not in written.outdated:
        written.outdated.add(key)
        parents = period.and_parents()[1:]
        db.executemany(
            f"DELETE FROM pieces INDEXED BY pieces_by_time WHERE rollup = ? AND level = ? AND start = ? AND {_STALE}",
            [(rollup.id, *parent, origin) for parent in parents],
        )
        _add_chores(db, rollup, parents)


def _add_chores(db: sqlite3.Connection, rollup: StoredRollup, periods: list[Period]) -> None:
    db.executemany(
        "INSERT INTO chores VALUES (?, ?, ?, ?, NULL)"
        " ON CONFLICT (level, start, rollup) DO UPDATE SET due = excluded.due, seen = NULL WHERE due > excluded.due",
        [(*each, rollup.id, each.end) for each in periods],
    )


def _delete(db: sqlite3.Connection, rollup: StoredRollup, period: Period, where: str, values: tuple[int, ...]) -> None:
    """Delete pieces that lie inside a period."""
    # Mostly there are none. A query for each level finds that out soonest, since `IN` makes a table of its list.
    inside = "rollup = ? AND level = ? AND start >= ? AND start < ?"
    query, end = f"SELECT id FROM pieces INDEXED BY pieces_by_time WHERE {inside} AND {where}", period.end
    for level in range(period.level + 1):
        if found := db.execute(query, (rollup.id, level, period.start, end, *values)).fetchall():
            db.executemany("DELETE FROM pieces WHERE id = ?", found)

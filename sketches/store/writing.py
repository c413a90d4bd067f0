"""A write transaction: all the ways in which the store's contents change."""

import logging
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum
from time import time
from typing import NamedTuple

from ...config.datasets import Rollup
from ...config.settings import Settings
from ..batch import Delta
from . import catalog, expiry, parameters, pieces
from .edits import Editor, standing_redactions
from .errors import Conflict
from .lineage import Reviser
from .overlap import refuse_overlap
from .pieces import Kind, Piece, StoredRollup, checksum
from .reading import ReadTransaction

log = logging.getLogger(__name__)


class _Any(Enum):
    ANY = "any"


ANY = _Any.ANY


class Change(NamedTuple):
    """Replace a record, provided that it still is `old`. None stands for no record.

    `old` is the bytes as they were read. Encoding them again gives other bytes once the record has gained a field.
    """

    space: str
    key: str
    old: bytes | _Any | None
    new: bytes | None


class Writer:
    """What one connection keeps from each write transaction to the next."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.hashing = parameters.hash_parameters(settings)
        self.visitors = parameters.configured_visitors(settings)
        self.reviser = Reviser()
        self.has_spared = False


class WriteTransaction(ReadTransaction):
    """Everything written in it is stored, or none of it. It reads what it has written."""

    def __init__(self, db: sqlite3.Connection, writer: Writer) -> None:
        super().__init__(db, writer.settings.store, writer.settings.host)
        self._writer = writer

    def append(self, deltas: Sequence[Delta]) -> None:
        """Add the cells of lines that this store has read, as one revision of each of their hosts."""
        by_host = defaultdict(list)
        for delta in deltas:
            by_host[delta.host or self._writer.settings.host].append(delta)
        for host, own in by_host.items():
            self.append_for(host, own)

    def append_for(self, host: str, deltas: Sequence[Delta]) -> int:
        """Gives their revision."""
        refuse_overlap(self, host, deltas)
        self.adopt(parameters.visitor_definitions(self._writer.visitors, deltas))
        if age := self._writer.settings.retention.days:
            self._spare(deltas, age)
        return self.revise(self.own_origin(host), deltas)

    def _spare(self, deltas: Sequence[Delta], age: str) -> None:
        records = expiry.to_spare(self, deltas, age, time())
        for key, until in records.items():
            self.set_record(expiry.SPACE, key, until)
        if records and not self._writer.has_spared:
            self._writer.has_spared = True
            log.warning(
                "Some lines are older than retention.days = %r. They are counted, and deleted in %d days unless you"
                " raise the retention",
                age,
                expiry.GRACE_DAYS,
            )

    def change(self, changes: Iterable[Change]) -> None:
        """Raises Conflict."""
        update = "UPDATE records SET checksum = ?, value = ? WHERE space = ? AND key = ? AND value = ?"
        for space, key, old, new in changes:
            values = new and old is not ANY and (checksum(f"{space} {key}", new), new, space, key, old)
            if values and self.db.execute(update, values).rowcount:
                continue
            if old is not ANY and old != self.record(space, key):
                raise Conflict(f"{self.path}: another writer changed the {space} record {key}")
            self.set_record(space, key, new)

    def set_record(self, space: str, key: str, value: bytes | None) -> None:
        if value is None:
            self.db.execute("DELETE FROM records WHERE space = ? AND key = ?", (space, key))
        else:
            check = checksum(f"{space} {key}", value)
            self.db.execute("REPLACE INTO records VALUES (?, ?, ?, ?)", (space, key, check, value))

    def clear_records(self, space: str) -> None:
        self.db.execute("DELETE FROM records WHERE space = ?", (space,))

    def adopt(self, wanted: Mapping[str, str]) -> None:
        """Take the sketch parameters that the store does not have yet. The rest must be the store's."""
        held = self.sketch_parameters()
        parameters.require_agreement(self.path, held, wanted)
        for key in wanted.keys() - held.keys():
            self.set_record(parameters.SPACE, key, wanted[key].encode())

    def revise(self, origin: int, deltas: Iterable[Delta], first: int | None = None) -> int:
        """Store rows as an origin's next revision. With `first`, they replace its rows from that revision on."""
        revision = self.next_revision(origin)
        written = pieces.Written()
        for delta in filter(None, map(Editor(standing_redactions(self)).edited, deltas)):
            rollup = self.add_rollup(delta.dataset, delta.rollup)
            pieces.put(self.db, rollup, delta, origin, Kind.ROW, revision, first, written)
        return revision

    def replace_rows(self, rows: Sequence[Piece], merged: Delta) -> None:
        """Put one row in place of `rows`: all that an own origin has in the rollup and period of `merged`."""
        self.revise(rows[0].origin, [merged], min(row.first for row in rows))

    def add_summary(self, merged: Delta, origin: int) -> None:
        """Store the merge of a period's rows, for one origin or for FLEET. It is dropped when they change."""
        pieces.put(self.db, self.add_rollup(merged.dataset, merged.rollup), merged, origin, Kind.SUMMARY, 0)

    def add_correction(self, delta: Delta, origin: int, group: int) -> None:
        """Store a row that this store has derived for an origin. It stays here until its group is finalised."""
        rollup = self.add_rollup(delta.dataset, delta.rollup)
        pieces.put(self.db, rollup, delta, origin, Kind.CORRECTION, -1 - group)

    def finalise_corrections(self, group: int) -> None:
        """Note that a group's corrections cannot be derived again, so they travel with their origins' first rows."""
        self.db.execute(
            "UPDATE pieces SET revision = 0, first = 0, check_sum = check_sum - revision - first"
            " WHERE origin IN (SELECT id FROM origins) AND revision = ?",
            (-1 - group,),
        )

    def remove(self, piece: Piece) -> None:
        """Remove a piece from this store only."""
        pieces.remove(self.db, piece)

    def next_revision(self, origin: int) -> int:
        return self._writer.reviser.next_revision(self, origin)

    def own_origin(self, host: str | None = None) -> int:
        """The origin of the lines that this writer reads for a host, by default its own."""
        host = host or self._writer.settings.host
        self.adopt(self._writer.hashing)
        found = self.db.execute("SELECT id, writer FROM origins WHERE own AND host = ?", (host,)).fetchone()
        if found and found[1] != self.host:
            self.update_origin(found[0], writer=self.host)
        return int(found[0]) if found else self.add_origin(host, own=True)

    def add_origin(self, host: str, *, own: bool, uuid: str | None = None) -> int:
        if len(self.origins()) == 1:
            # So far the fleet's summaries have served for the only origin; now it needs its own.
            self.db.execute(
                "INSERT OR IGNORE INTO chores SELECT level, start, rollup, 0, NULL FROM pieces WHERE kind = ?",
                (Kind.SUMMARY,),
            )
        with self.changing_catalog():
            values = (uuid or os.urandom(16).hex(), host, own, self.host if own else None)
            return int(self.db.execute("INSERT INTO origins VALUES (NULL, ?, ?, ?, 0, 0, ?)", values).lastrowid or 0)

    def update_origin(self, origin: int, **columns: str | bool | None) -> None:
        """Set its `uuid`, `host`, `own`, `writer` or `leaving`."""
        with self.changing_catalog():
            for name, value in columns.items():
                self.db.execute(f"UPDATE origins SET {name} = ? WHERE id = ?", (value, origin))

    def add_rollup(self, dataset: str, dimensions: Rollup) -> StoredRollup:
        if found := self.rollup(dataset, dimensions):
            return found
        with self.changing_catalog():
            added = self.db.execute("INSERT INTO rollups VALUES (NULL, ?, ?)", (dataset, ",".join(dimensions)))
        return StoredRollup(added.lastrowid or 0, dataset, dimensions)

    @contextmanager
    def changing_catalog(self) -> Iterator[None]:
        with catalog.changing(self.db):
            yield
        self._origins = self._rollups = None

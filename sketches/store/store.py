"""The store: cells and small records, changed together in one transaction."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from time import time
from typing import NamedTuple, Self

from ...config.datasets import Rollup
from ...config.errors import LogsketchError, UsageError
from ...config.settings import Settings
from ...config.times import DAY
from ..batch import Delta
from ..summary.decoding import Packed
from . import backup, database, pieces, terms
from .database import Replaced, StoreError, damaged, explained
from .doubles import refuse_doubles
from .lineage import Reviser
from .pieces import Kind, Origin, Piece, StoredRollup, checksum

__all__ = ["ANY", "Change", "Conflict", "Store", "StoreError"]


class _Any(Enum):
    ANY = "any"


ANY = _Any.ANY


class Change(NamedTuple):
    """Replace a record, provided that it still is `old`. None stands for no record."""

    space: str
    key: str
    old: bytes | _Any | None
    new: bytes | None


class Conflict(LogsketchError):
    """Another writer changed a record first, so nothing was committed."""


class Store:
    """One connection, for one thread at a time. Any number of processes may read and write the same store."""

    def __init__(self, path: Path, writer: Settings | None) -> None:
        self.path = path
        self._host = writer.host if writer else None
        self._hashing = terms.hash_terms(writer) if writer else {}
        self._visitors = terms.configured_visitors(writer) if writer else {}
        self._reviser = Reviser()
        self._last: tuple[Sequence[Piece], Packed] | None = None
        with explained(path):
            self.db = database.connect(path, write=writer is not None)
            self._file = (path / database.FILE).stat()
        self._version = self._data_version()

    @classmethod
    def open(cls, path: Path) -> Self:
        """Open a store for reading."""
        return cls(path, None)

    @classmethod
    def create(cls, settings: Settings) -> Self:
        """Open a store for writing, and make it if there is none."""
        with explained(settings.store):
            database.create(settings.store)
        store = cls(settings.store, settings)
        try:
            store._hold_to(terms.binding_terms(settings))
            if settings.sources:
                backup.resume(store, settings.host)
        except BaseException:
            store.close()
            raise
        return store

    def held_terms(self) -> dict[str, str]:
        return {key: value.decode() for key, value in self.records(terms.SPACE).items()}

    def adopt(self, wanted: Mapping[str, str]) -> None:
        """Take those of the terms that the store does not have yet. The rest must be the store's."""
        with self.writing():
            for key in wanted.keys() - self._hold_to(wanted).keys():
                self.set_record(terms.SPACE, key, wanted[key].encode())

    def _hold_to(self, wanted: Mapping[str, str]) -> dict[str, str]:
        stored = self.held_terms()
        if found := terms.disagreement(stored, wanted):
            raise UsageError(
                f"{self.path}: this store was made with {found[0]}, not {found[1]};"
                " set it as it was, or use a new store"
            )
        return stored

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Everything read inside is of one moment. Planning and loading belong in one, since pieces get replaced."""
        with self._transaction("BEGIN"):
            yield self.db

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[sqlite3.Connection]:
        """Everything written inside is stored, or none of it.

        A durable write is on the disk before anyone can see it, because a counter that Prometheus has scraped or a
        revision that a peer has pulled must outlive a power cut. What is derived can simply be made again.
        """
        if self.db.in_transaction:
            yield self.db
            return
        with explained(self.path):
            self.db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            if not os.path.samestat(self._file, (self.path / database.FILE).stat()):
                raise StoreError(f"{self.path}: the store was replaced while it was open")
        with self._transaction("BEGIN IMMEDIATE"):
            yield self.db

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        if self.db.in_transaction:
            yield
            return
        with explained(self.path, only_sqlite=True):
            self.db.execute(begin)
            try:
                yield
                self.db.commit()
            finally:
                self._last = None
                self.db.rollback()

    def commit(self, deltas: Sequence[Delta], changes: Iterable[Change] = ()) -> None:
        """Add cells and change records in one transaction, which is what makes a line count once."""
        with self.writing():
            for space, key, old, new in changes:
                if old is not ANY and old != self.record(space, key):
                    raise Conflict(f"{self.path}: another writer changed the {space} record {key}")
                self.set_record(space, key, new)
            if deltas:
                refuse_doubles(self, self._host or "", deltas)
                self.adopt(terms.visitor_terms(self._visitors, deltas))
                self.revise(self.own_origin(), deltas, Kind.DELTA)

    def set_record(self, space: str, key: str, value: bytes | None) -> None:
        with self.writing() as db:
            if value is None:
                db.execute("DELETE FROM records WHERE space = ? AND key = ?", (space, key))
            else:
                check = checksum(f"{space} {key}", value)
                db.execute("REPLACE INTO records VALUES (?, ?, ?, ?)", (space, key, check, value))

    def revise(self, origin: int, deltas: Iterable[Delta], kind: Kind) -> None:
        """Store rows as the next revision of one of this store's own origins."""
        with self.writing() as db:
            revision = self.next_revision(origin)
            outdated: pieces.Outdated = set()
            for delta in deltas:
                pieces.put(db, self.add_rollup(delta.dataset, delta.rollup), delta, origin, kind, revision, outdated)

    def next_revision(self, origin: int) -> int:
        with self.writing() as db:
            return self._reviser.next_revision(db, origin)

    def own_origin(self) -> int:
        """The origin of the lines that this writer reads."""
        assert self._host is not None
        with self.writing() as db:
            self.adopt(self._hashing)
            found = db.execute("SELECT id FROM origins WHERE own AND host = ?", (self._host,)).fetchone()
            return int(found[0]) if found else self.add_origin(self._host, own=True)

    def add_origin(self, host: str, *, own: bool, uuid: str | None = None) -> int:
        uuid = uuid or os.urandom(16).hex()
        with self.writing() as db:
            if len(self.origins()) == 1:
                # So far the fleet's summaries have served for the only origin; now it needs its own.
                db.execute(
                    "INSERT OR IGNORE INTO chores SELECT level, start, rollup, 0, NULL FROM pieces WHERE kind = ?",
                    (Kind.SUMMARY,),
                )
            return int(db.execute("INSERT INTO origins VALUES (NULL, ?, ?, ?, 0, 0)", (uuid, host, own)).lastrowid or 0)

    def add_rollup(self, dataset: str, dimensions: Rollup) -> StoredRollup:
        key = (dataset, ",".join(dimensions))
        found = self.db.execute("SELECT id FROM rollups WHERE dataset = ? AND dimensions = ?", key).fetchone()
        number = found[0] if found else self.db.execute("INSERT INTO rollups VALUES (NULL, ?, ?)", key).lastrowid
        return StoredRollup(int(number or 0), dataset, dimensions)

    def origins(self) -> list[Origin]:
        """To a writer, only its own host's origin is `own`: a renamed clone must leave the original's rows alone."""
        with self.reading() as db:
            rows = db.execute("SELECT id, uuid, host, own, revision FROM origins ORDER BY id")
            return [
                Origin(number, uuid, host, bool(own) and self._host in (None, host), revision)
                for number, uuid, host, own, revision in rows
            ]

    def rollups(self, dataset: str | None = None) -> list[StoredRollup]:
        with self.reading() as db:
            rows = db.execute("SELECT id, dataset, dimensions FROM rollups ORDER BY id").fetchall()
        return [
            StoredRollup(number, name, tuple(names.split(",")))
            for number, name, names in rows
            if dataset in (None, name)
        ]

    def payloads(self, found: Iterable[Piece]) -> list[bytes]:
        """Pieces' bytes, checked: the sketch library trusts what it is given."""
        with self.reading():
            return list(map(self._payload, found))

    def _payload(self, piece: Piece) -> bytes:
        row = pieces.read(self.db, piece.id)
        if row is None:
            raise Replaced(f"{self.path}: the cells asked for have been replaced; ask again")
        return self.verified(pieces.piece_label(piece.rollup, piece.period, piece.events), *row)

    def packed(self, found: Sequence[Piece]) -> Packed:
        """The last are kept until the transaction ends, since a query looks at its pieces several times."""
        if self._last is None or self._last[0] != found:
            self._last = found, Packed(self.payloads(found))
        return self._last[1]

    def record(self, space: str, key: str) -> bytes | None:
        with self.reading() as db:
            row = db.execute("SELECT checksum, value FROM records WHERE space = ? AND key = ?", (space, key)).fetchone()
        return None if row is None else self.verified(f"{space} {key}", *row)

    def records(self, space: str, prefix: str = "") -> dict[str, bytes]:
        """The records of a space whose keys start with `prefix`."""
        with self.reading() as db:
            rows = db.execute(
                "SELECT key, checksum, value FROM records WHERE space = ? AND key >= ? AND key < ?",
                (space, prefix, prefix + "\U0010ffff"),
            )
            return {key: self.verified(f"{space} {key}", check, value) for key, check, value in rows}

    def verified(self, label: str, check: object, value: object) -> bytes:
        if not isinstance(value, bytes) or checksum(label, value) != check:
            raise damaged(self.path, f"wrong checksum for {label!r}")
        return value

    def changed_elsewhere(self) -> bool:
        """Whether another connection has committed since the last call."""
        before, self._version = self._version, self._data_version()
        return before != self._version

    def _data_version(self) -> int:
        with explained(self.path):
            return int(self.db.execute("PRAGMA data_version").fetchone()[0])

    def size(self) -> int:
        """The bytes that the store takes on disk, apart from its write-ahead log of a few megabytes."""
        with self.reading() as db:
            return int(db.execute("PRAGMA page_count").fetchone()[0] * db.execute("PRAGMA page_size").fetchone()[0])

    def shrink(self) -> None:
        """Give the free pages back to the disk."""
        with explained(self.path):
            self.db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(PASSIVE);")

    def growth(self) -> int | None:
        """The bytes that a day adds: the mean of the last seven finished days that have data."""
        with self.reading() as db:
            days = pieces.daily_sizes(db, int(time()) // DAY * DAY, 7)
        return sum(days) // len(days) if days else None

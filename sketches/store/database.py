"""The SQLite file: its schema, how it is made and opened, and what its failures mean."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ...config.errors import LogsketchError
from . import pieces

FILE = "logsketch.db"
FORMAT = 1
_APPLICATION = int.from_bytes(b"lsk1")
_BUSY_SECONDS = 30

_SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE records (
    space TEXT, key TEXT, checksum INTEGER NOT NULL, value BLOB NOT NULL, PRIMARY KEY (space, key)
) WITHOUT ROWID;
CREATE TABLE origins (
    id INTEGER PRIMARY KEY AUTOINCREMENT, uuid TEXT UNIQUE NOT NULL, host TEXT NOT NULL, own INTEGER NOT NULL,
    revision INTEGER NOT NULL, leaving INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE runs (
    origin INTEGER, first INTEGER, token INTEGER NOT NULL, horizon INTEGER NOT NULL, PRIMARY KEY (origin, first)
) WITHOUT ROWID;
CREATE TABLE attachments (
    id INTEGER PRIMARY KEY AUTOINCREMENT, origin INTEGER NOT NULL, revision INTEGER NOT NULL, topic TEXT NOT NULL,
    key TEXT NOT NULL, expires INTEGER NOT NULL, checksum INTEGER NOT NULL, value BLOB NOT NULL,
    UNIQUE (topic, key, origin)
);
CREATE INDEX attachments_by_revision ON attachments (origin, revision);
CREATE INDEX attachments_by_age ON attachments (expires);
CREATE TABLE rollups (
    id INTEGER PRIMARY KEY, dataset TEXT NOT NULL, dimensions TEXT NOT NULL, UNIQUE (dataset, dimensions)
);
{pieces.SCHEMA}
PRAGMA journal_mode = WAL;
"""

log = logging.getLogger(__name__)


class StoreError(LogsketchError):
    """The store could not be read or written. Nothing of a failed commit is in it."""


class Replaced(StoreError):
    """A piece has gone since it was found."""


def damaged(folder: Path, cause: str) -> StoreError:
    return StoreError(
        f"{folder}: the store is damaged ({cause}); restore it from a backup, or move it away to start a new one"
    )


@contextmanager
def explained(folder: Path, *, only_sqlite: bool = False) -> Iterator[None]:
    """Turn the failures of SQLite and the file system into what they mean to an operator."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                raise damaged(folder, str(error)) from error
            case sqlite3.SQLITE_FULL:
                cause = "the disk is full; free some space"
            case sqlite3.SQLITE_BUSY:
                cause = f"another process has been writing to the store for {_BUSY_SECONDS} s; try again"
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                cause = f"{error}; check that this user may use the folder and that its disk is not read-only"
            case _:
                cause = str(error)
        raise StoreError(f"{folder}: {cause}") from error
    except OSError as error:
        if only_sqlite:
            raise
        raise StoreError(f"{folder}: cannot use the store: {error.strerror}") from error


def create(folder: Path) -> None:
    """Make the file unless it exists. It appears whole, so a file that is empty later can only have been damaged."""
    if (folder / FILE).exists():
        return
    folder.mkdir(mode=0o750, parents=True, exist_ok=True)
    draft = folder / f"{FILE}.new-{os.urandom(4).hex()}"
    try:
        draft.touch(mode=0o640)
        with closing(sqlite3.connect(draft)) as connection:
            connection.executescript(_SCHEMA)
        if os.geteuid() == 0:
            # Root may be working in the service's folder, and the service must still be able to write.
            os.chown(draft, folder.stat().st_uid, folder.stat().st_gid)
        (folder / FILE).hardlink_to(draft)
        log.info("Started a new store in %s", folder)
    except FileExistsError:
        pass  # Another process made it first.
    finally:
        draft.unlink(missing_ok=True)


def connect(folder: Path, *, write: bool) -> sqlite3.Connection:
    file = folder / FILE
    if not file.exists():
        raise StoreError(f"{folder}: there is no store here; `logsketch ingest` or `logsketch run` makes one")
    mode = "rw" if write or os.access(file, os.W_OK) else "ro"
    if not write and not os.access(folder, os.W_OK) and not Path(f"{file}-wal").exists():
        mode = "ro&immutable=1"  # No writer has it open, and a reader here cannot make SQLite's index file.
    address = f"{file.absolute().as_uri()}?mode={mode}"
    connection = sqlite3.connect(
        address, uri=True, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )
    try:
        if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
            raise damaged(folder, f"{FILE} is empty or belongs to another program")
        if (version := connection.execute("PRAGMA user_version").fetchone()[0]) != FORMAT:
            raise StoreError(f"{folder}: the store has format {version}, newer than this logsketch's {FORMAT}; upgrade")
        connection.executescript(f"PRAGMA journal_size_limit = {1 << 22}; PRAGMA query_only = {not write};")
    except BaseException:
        connection.close()
        raise
    return connection

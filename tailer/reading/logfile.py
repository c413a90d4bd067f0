"""One open file, read against the ledger: which log it holds, and what of it is new."""

import os
from collections.abc import Generator
from dataclasses import dataclass
from enum import Enum
from io import FileIO
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from ...config.sources import Source
from ...config.text import printable
from ..files import compression
from ..files.content import Content, Opener, Plain, Pulse, contents, open_file
from ..files.pipe import Replayable
from ..ledger.fingerprint import HEAD
from ..ledger.ledger import Ledger
from ..ledger.position import Landmark, Position
from ..parsing import End, Mismatch, Parsers
from .pending import Pending
from .reader import Reader, Rewritten

_LANDMARKS = 12
"""At one a commit, these reach further back than the half minute for which Linux keeps writes in memory."""

Blocks = Generator[None, None, None]
"""Work that pauses after each block, when positions and pending work agree and may be committed."""


class Role(Enum):
    DAEMON = 0
    INGEST = 1
    INGEST_BESIDE_DAEMON = 2


@dataclass(frozen=True)
class Desk:
    """What all the files of one process are read with."""

    role: Role
    parsers: Parsers
    ledger: Ledger
    pending: Pending
    pulse: Pulse
    open: Opener = open_file


class LogFile:
    def __init__(self, path: Path, source: Source, desk: Desk) -> None:
        self.file, self.status = desk.open(path)
        self.name = printable(path)
        self.source = source
        self.end = End.FINAL
        """How to treat the end of a plain file. A compressed one is finished, or else shows that it is not."""
        self.key: str | None = None
        """The log that the file holds, once some of that log has been counted."""
        self.reached = 0
        """How many of the file's own bytes have been dealt with."""
        self.compressed = False
        self.mismatch: str | None = None
        self.damage: str | None = None
        self._desk = desk
        self._reader: Reader | None = None
        self._place = ""
        self._known: Position | None = None

    def close(self) -> None:
        self.file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start_over(self, source: Source, desk: Desk) -> None:
        self.source, self._desk, self._reader = source, desk, None

    def read(self) -> Blocks:
        """Add what is new to the pending work. Call it again when the file has changed."""
        self.mismatch = self.damage = None
        if isinstance(self.file, FileIO):
            self.status = os.fstat(self.file.fileno())
        if self._reader and _can_go_on(self._reader):
            self._reader.content.modified = self.status.st_mtime
        else:
            self._reader = None
        while True:
            try:
                yield from self._read_log(self._reader.content) if self._reader else self._read_afresh()
                return
            except Rewritten:
                self._reader = None
                yield

    def _read_afresh(self) -> Blocks:
        ledger = self._desk.ledger
        self.key, self.reached = None, 0
        self.compressed = compression.is_compressed(self.file)
        reusable = self.compressed and not isinstance(self.file, Replayable)
        archive = compression.archive_key(self.file) if reusable else None
        if archive and (key := ledger.finished(archive)) and not self._owes_tally(ledger.position(key)):
            self.key = key
            return
        settled = True
        for content in contents(self.file, self.name, self.status.st_mtime, self._desk.pulse):
            self._reader = None
            yield from self._read_log(content)
            settled = settled and not (self._known and self._known.rejected)
        if self.compressed:
            self._reader = None
        if archive and self.key and settled and not self.mismatch and not self.damage:
            ledger.finish(archive, self.key)

    def _read_log(self, content: Content) -> Blocks:
        try:
            while reader := self._reader_for(content):
                if self._owes_tally(reader.position):
                    yield from self._tally(reader)
                    continue
                more = reader.read_block(self._desk.pending.add, End.FINAL if self.compressed else self.end)
                self._stage(reader.position)
                self.reached = content.on_disk(reader.position.at.offset)
                if not more:
                    self.mismatch = reader.mismatch or self.mismatch
                    break
                yield
        except Mismatch as error:
            self.mismatch = str(error)
            self._reader = None
        if content.damage:
            self.damage = f"{content.name}: {content.damage}"
            self.mismatch = None

    def _reader_for(self, content: Content) -> Reader | None:
        """None if the content has nothing new. A copy of it may have moved the position meanwhile."""
        ledger = self._desk.ledger
        if self._reader and not ledger.is_staged_elsewhere(self._place, self._known):
            return self._reader
        self._reader = None
        if not content.peek(0, 1):
            return None
        place, self._known = ledger.locate(content, self.status.st_ino)
        self._place, self.key = place.key, place.key if self._known else None
        if place.spent:
            self.reached = content.on_disk(content.length() or 0)
        else:
            self._reader = Reader(content, self.source, self._desk.parsers, place.position)
        return self._reader

    def _stage(self, position: Position) -> None:
        assert self._reader
        if position == self._known or not position.at.offset:
            return
        position = signed(position, self._known, self._desk.role, self.source.name, self.name, self.status.st_ino)
        self._desk.ledger.move(self._place, self._known, position)
        self._reader.position = self._known = position
        self.key = self._place

    def _owes_tally(self, position: Position | None) -> bool:
        return self._desk.role is Role.DAEMON and position is not None and position.untallied is not None

    def _tally(self, reader: Reader) -> Blocks:
        """Add to the counters the lines of a followed log that `ingest` got to first."""
        position = reader.position
        assert position.untallied
        again = Reader(reader.content, self.source, self._desk.parsers, Position(position.untallied), reader.parser)
        more = True
        while more and not self._desk.ledger.is_staged_elsewhere(self._place, self._known):
            more = again.read_block(self._desk.pending.add_to_tally, End.FINAL, position.at.offset)
            self._stage(replace(reader.position, untallied=again.position.at if more else None))
            yield


def _can_go_on(reader: Reader) -> bool:
    content, seen = reader.content, reader.position.at.seen
    return isinstance(content, Plain) and seen.length > 0 and seen.starts(content.peek(0, HEAD))


def signed(position: Position, before: Position | None, role: Role, source: str, path: str, inode: int) -> Position:
    """A new position, with who read up to it and where."""
    position = replace(position, source=source, path=path, inode=inode)
    if role is Role.DAEMON:
        landmark = Landmark(position.at.offset, position.at.seen.tail, position.at.context)
        return replace(position, followed=True, landmarks=(*position.landmarks[1 - _LANDMARKS :], landmark))
    before = before or Position()
    if before.untallied is None and (before.followed or role is Role.INGEST_BESIDE_DAEMON):
        return replace(position, untallied=before.rejected.start if before.rejected else before.at)
    return position

"""One open file, read against the ledger: which log it holds, and what of it is new."""

import os
from collections.abc import Generator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from io import FileIO
from pathlib import Path

from msgspec.structs import replace

from ...config.sources import Source
from ...config.text import printable
from ..files import compression
from ..files.compression import Unreadable
from ..files.content import Content, Heartbeat, Opener, Plain, contents, open_file
from ..files.pipe import Replayable
from ..ledger.fingerprint import HEAD
from ..ledger.identity import Claim, locate
from ..ledger.ledger import Entry, Ledger
from ..ledger.position import Landmark, Position
from ..ledger.setup import Setup
from ..parsing import End, Mismatch, Parser, Parsers
from .pending import Pending
from .reader import NewLines, Reader, Rewritten

_LANDMARKS = 12
"""At one a commit, these reach further back than the half minute for which Linux keeps writes in memory."""
_MOST_REWRITES = 10

Blocks = Generator[None, None, None]
"""Work that pauses after each block, when positions and pending work agree and may be committed."""


class Unverified(Exception):
    """The pending work has lines of a compressed file that turned out to be damaged, and must be discarded."""


class Role(Enum):
    DAEMON = 0
    INGEST = 1
    INGEST_BESIDE_DAEMON = 2


@dataclass(frozen=True)
class ReadContext:
    """What all the files of one process are read with."""

    role: Role
    parsers: Parsers
    ledger: Ledger
    pending: Pending
    heartbeat: Heartbeat = lambda: None
    open: Opener = open_file
    growing: set[int] = field(default_factory=set)
    """See `Claim`."""


class LogFile(AbstractContextManager["LogFile"]):
    def __init__(self, path: Path, source: Source, context: ReadContext, named_as: Path | None = None) -> None:
        """`named_as` is the live file of which this one is a rotation, for a host that is taken from the path."""
        self._named_as = named_as or path
        self.file, self.status = context.open(path)
        self.path, self.name = path, printable(path)
        self.source = source
        self.end = End.FINAL
        """How to treat the end of a plain file. A compressed one is finished, or else shows that it is not."""
        self.history = False
        """Whether its lines so far are a backlog that would show as a spike in counters that are being scraped."""
        self.verify_first = True
        """Whether to check a compressed file whole before counting any of it, which decompresses it twice.

        If not, call `verify` before each commit, and expect `Unverified`.
        """
        self.key: str | None = None
        """The log that the file holds, once some of that log has been counted."""
        self.reached = 0
        """How many of the file's own bytes have been dealt with."""
        self.compressed = False
        self.mismatch: str | None = None
        self.damage: str | None = None
        self._context = context
        self._reader: Reader | None = None
        self._unverified: Content | None = None
        self._entry = Entry("", Position(), None)

    def close(self) -> None:
        self.file.close()
        self._context.growing.discard(self.status.st_ino)

    def __exit__(self, *_: object) -> None:
        self.close()

    def start_over(self, source: Source, context: ReadContext) -> None:
        self.source, self._context, self._reader, self._unverified = source, context, None, None

    def read(self) -> Blocks:
        """Add what is new to the pending work. Call it again when the file has changed."""
        self.mismatch = self.damage = None
        if isinstance(self.file, FileIO):
            size, self.status = self.status.st_size, os.fstat(self.file.fileno())
            if self._reader and self.key and self.status.st_size > size:
                self._context.growing.add(self.status.st_ino)
        if self._reader and _can_go_on(self._reader):
            self._reader.content.modified = self.status.st_mtime
        else:
            self._reader = None
        for _ in range(_MOST_REWRITES):
            try:
                yield from self._read_log(self._reader.content) if self._reader else self._read_afresh()
                return
            except Rewritten:
                self._reader = None
                yield
        raise Unreadable("it keeps being overwritten while it is read")

    def new_lines(self) -> NewLines | None:
        """The new lines of a log that was last read to its end, if they may be parsed with those of other logs."""
        reader, entry = self._reader, self._entry
        if reader and not (
            entry.position.swapped or entry.position.untallied or self._context.ledger.is_outdated(entry)
        ):
            with suppress(OSError, Rewritten):
                return reader.new_lines() if _can_go_on(reader) else None
        return None

    def pass_over(self, new: NewLines, size: int, times: list[int], is_local: bool) -> None:
        assert self._reader
        self._reader.setup = self.setup
        self._reader.pass_over(new, size, times, is_local)
        self._stage(self._reader, self._reader.position)
        self.reached = self._reader.content.on_disk(self._reader.position.at.offset)
        self._context.growing.add(self.status.st_ino)

    def verify(self) -> None:
        if content := self._unverified:
            content.verify()
            if content.damage:
                raise Unverified
            self._unverified = None

    @property
    def setup(self) -> Setup:
        ledger = self._context.ledger
        return ledger.todays_setup(self.source, self.source.host_of(self._named_as) or ledger.settings.host)

    def locate(self, content: Content) -> Entry:
        claim = Claim(self.name, self.status.st_ino, self.setup.owner, self._context.growing)
        return locate(self._context.ledger, content, claim)

    def reader(self, content: Content, position: Position, parser: Parser | None = None) -> Reader:
        return Reader(content, self.source, self._context.parsers, position, parser, self.setup)

    def move(self, entry: Entry, position: Position) -> Entry:
        """Stage a new position, with who read up to it and where."""
        position = replace(position, source=self.source.name, path=self.name, inode=self.status.st_ino)
        before, role = entry.position if entry.record else Position(), self._context.role
        if role is Role.DAEMON:
            landmark = Landmark(position.at.offset, position.at.seen.tail, position.at.context)
            position = replace(position, followed=True, landmarks=(*position.landmarks[1 - _LANDMARKS :], landmark))
        elif before.untallied is None and (before.followed or role is Role.INGEST_BESIDE_DAEMON):
            position = replace(position, untallied=before.settled)
        return self._context.ledger.move(entry, position)

    def _read_afresh(self) -> Blocks:
        ledger = self._context.ledger
        self.key, self.reached = None, 0
        self.compressed = compression.is_compressed(self.file)
        reusable = self.compressed and not isinstance(self.file, Replayable)
        archive = compression.archive_key(self.file) if reusable else None
        if archive and (key := ledger.finished(archive)) and not self._owes_tally(ledger.entry(key)):
            self.key = key
            return
        settled = True
        for content in contents(self.file, self.name, self.status.st_mtime, self._context.heartbeat):
            self._reader = None
            yield from self._read_log(content)
            settled = settled and not self._entry.position.rejected
        if self.compressed:
            self._reader = None
        if archive and self.key and settled and not self.mismatch and not self.damage:
            ledger.finish(archive, self.key)

    def _read_log(self, content: Content) -> Blocks:
        try:
            while reader := self._reader_for(content):
                if self.compressed and self.verify_first:
                    content.verify()
                if content.damage:
                    break
                self._unverified = content if self.compressed and not self.verify_first else None
                if self._owes_tally(self._entry):
                    yield from self._tally(reader)
                    continue
                if reader.position.swapped:
                    self._read_shared(reader)
                    yield
                    continue
                reader.setup = self.setup
                sink = partial(self._context.pending.add, history=self.history)
                more = reader.read_block(sink, End.FINAL if self.compressed else self.end)
                self._stage(reader, reader.position)
                self.reached = content.on_disk(reader.position.at.offset)
                if not more:
                    self.mismatch = reader.mismatch or self.mismatch
                    break
                yield
        except Mismatch as error:
            self.mismatch = str(error)
            self._reader = None
        except OSError:
            if self._unverified:
                raise Unverified from None
            raise
        self.verify()
        if content.damage:
            self.damage = f"{content.name}: {content.damage}"
            self.mismatch = None

    def _reader_for(self, content: Content) -> Reader | None:
        """None if the content has nothing new. A copy of it may have moved the position meanwhile."""
        if self._reader and not self._context.ledger.is_outdated(self._entry):
            return self._reader
        self._reader = None
        if not content.peek(0, 1):
            return None
        self._entry = entry = self.locate(content)
        self.key = entry.key if entry.record else None
        if entry.fully_read:
            self.reached = content.on_disk(content.length() or 0)
        else:
            self._reader = self.reader(content, entry.position)
        return self._reader

    def _stage(self, reader: Reader, position: Position) -> None:
        if position.at.offset and (position != self._entry.position or not self._entry.record):
            self._entry = self.move(self._entry, position)
            reader.position, self.key = self._entry.position, self._entry.key

    def _read_shared(self, reader: Reader) -> None:
        """Read a block of the lines that another log has too, for the owner who has not had them counted."""
        ((stop, key), *later), context = reader.position.swapped, self._context
        setup = context.ledger.setup(key) or self.setup
        other = Reader(reader.content, setup.zoned_source, context.parsers, reader.position, setup=setup)
        more = other.read_block(context.pending.add, End.FINAL, stop)
        self._stage(reader, other.position if more else replace(other.position, swapped=tuple(later)))

    def _owes_tally(self, entry: Entry | None) -> bool:
        return self._context.role is Role.DAEMON and entry is not None and entry.position.untallied is not None

    def _tally(self, reader: Reader) -> Blocks:
        """Add to the counters the lines of a followed log that `ingest` got to first."""
        position, context = reader.position, self._context
        assert position.untallied
        again = self.reader(reader.content, Position(position.untallied), reader.parser)
        more = True
        while more and not context.ledger.is_outdated(self._entry):
            more = again.read_block(context.pending.add_to_tally, End.FINAL, position.at.offset)
            self._stage(reader, replace(reader.position, untallied=again.position.at if more else None))
            yield


def _can_go_on(reader: Reader) -> bool:
    content, seen = reader.content, reader.position.at.seen
    return isinstance(content, Plain) and seen.length > 0 and seen.starts(content.peek(0, HEAD))

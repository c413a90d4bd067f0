"""Doing the jobs of an ingest, in one process with its own connection to the store."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ...config.settings import Settings
from ...config.text import printable
from ...sketches.store.store import Conflict, Store
from ..files.compression import Unreadable
from ..files.content import Opener, open_file
from ..files.finding import STDIN, Log
from ..files.writers import may_be_written
from ..follow.lock import running_daemon
from ..ledger.ledger import Ledger
from ..ledger.position import Position
from ..parsing import End, Parsers
from ..reading.logfile import LogFile, ReadContext, Role, Unverified
from ..reading.pending import Pending
from ..reading.reader import Rewritten, context_at, joined
from ..reading.totals import Totals
from .plan import Band, Slice, opened

COMMIT_EVENTS = 1_500_000
_COMMIT_FILES = 5000
_MOST_CONFLICTS = 100


class Finished(NamedTuple):
    size: int
    modified: int
    key: str | None
    """Its log in the ledger; the last one, for a zip."""


@dataclass
class IngestResult:
    """What has been committed."""

    totals: Totals = field(default_factory=Totals)
    problems: list[str] = field(default_factory=list)
    finished: dict[Path, Finished] = field(default_factory=dict)
    """The files that have been counted to their end."""

    def add(self, other: "IngestResult") -> None:
        self.totals.add(other.totals)
        self.problems += other.problems
        self.finished |= other.finished


@contextmanager
def ingest_context(settings: Settings, parsers: Parsers, opener: Opener = open_file) -> Iterator[ReadContext]:
    with Store.create(settings) as store:
        role = Role.INGEST if running_daemon(settings.store) is None else Role.INGEST_BESIDE_DAEMON
        yield ReadContext(role, parsers, Ledger(store, settings), Pending(settings, store), open=opener)


class Worker:
    def __init__(self, context: ReadContext, advance: Callable[[int], None]) -> None:
        """`advance` is told how many more of the files' bytes have been dealt with."""
        self._context, self._advance = context, advance
        self._met_damage = False

    def read_files(self, logs: list[Log]) -> IngestResult:
        result = IngestResult()
        done, most, conflicts = 0, _COMMIT_FILES, 0
        while done < len(logs):
            try:
                done += self._read_some(logs[done : done + most], result)
                most, conflicts = min(most * 4, _COMMIT_FILES), 0
            except Unverified:
                self._context.pending.discard(self._context.ledger)
                self._met_damage = True
            except Conflict:
                # Read what the other writer has left, in commits short enough to fit between a daemon's.
                most, conflicts = max(min(most, len(logs) - done) // 4, 1), conflicts + 1
                if conflicts == _MOST_CONFLICTS:
                    result.problems.append(f"{printable(logs[done].path)}: another process keeps reading it first")
                    done, conflicts = done + 1, 0
        return result

    def _read_some(self, logs: list[Log], result: IngestResult) -> int:
        """Read files until there is enough for a commit, and say how many."""
        read = IngestResult()
        count = 0
        while count < len(logs) and self._context.pending.weight < COMMIT_EVENTS:
            self._read_file(logs[count], read, result.totals)
            count += 1
        result.totals.add(self._commit(logs[:count]))
        result.add(read)
        return count

    def _read_file(self, log: Log, read: IngestResult, committed: Totals) -> None:
        try:
            with LogFile(log.path, log.source, self._context) as file:
                file.verify_first, file.end = self._met_damage or is_pipe(log), end_of(file)
                reached = 0
                for _ in file.read():
                    self._advance(file.reached - reached)
                    reached = file.reached
                    if self._context.pending.weight >= COMMIT_EVENTS:
                        file.verify()
                        committed.add(self._commit([log]))
                self._advance(file.status.st_size - reached)
        except (OSError, Unreadable) as error:
            read.problems.append(f"{printable(log.path)}: {getattr(error, 'strerror', None) or error}")
            return
        if problem := file.damage or file.mismatch:
            read.problems.append(problem)
        else:
            if file.end is End.QUIET and not file.compressed and file.reached < file.status.st_size:
                committed.notes.add(f"{file.name}: its last line is still being written, and is left for next time")
            read.finished[log.path] = Finished(file.status.st_size, file.status.st_mtime_ns, file.key)
            if file.key and not is_pipe(log):
                self._context.ledger.note_copy(file.key, file.path)

    def _commit(self, logs: list[Log]) -> Totals:
        try:
            return self._context.pending.commit(self._context.ledger, time.time())
        except Conflict:
            if any(is_pipe(log) for log in logs):
                raise Unreadable(
                    "another process was counting the same lines; give the input again, and only the rest is added"
                ) from None
            raise

    def read_band(self, band: Band, await_turn: Callable[[], None]) -> IngestResult:
        """A band that cannot be committed is dropped, and so are those after it: the last pass reads what is left."""
        context = self._context
        try:
            reached = [self._read_slice(each) for each in band.slices]
            context.pending.deltas(time.time())
            await_turn()
            lines_before = dict(map(self._move, band.slices, reached))
            return IngestResult(context.pending.commit(context.ledger, time.time()).after(lines_before))
        except (OSError, ValueError, Unreadable, Rewritten, Conflict):
            return IngestResult()
        finally:
            context.pending.discard(context.ledger)

    def _read_slice(self, job: Slice) -> Position:
        with opened(job.log, self._context) as (file, content):
            reader = file.reader(content, job.start, job.parser)
            for count in reader.read_range(self._context.pending.add, job.stop):
                self._advance(count)
            return reader.position

    def _move(self, job: Slice, reached: Position) -> tuple[str, int]:
        """Stage a slice's end, and give its file's name with the number of lines that its own were counted without."""
        with opened(job.log, self._context) as (file, content):
            entry = file.locate(content)
            follows = not entry.fully_read and entry.position.at.seen == job.start.at.seen
            if not follows or not reached.at.seen.is_at(content.peek):
                raise Rewritten
            lines = 0 if job.first else context_at(entry.position.at).line
            file.move(entry, reached if job.first else joined(entry.position, reached, lines))
            return file.name, lines


def end_of(file: LogFile) -> End:
    """A last line with no newline is taken only from a file that nobody is writing."""
    return End.QUIET if may_be_written(file.file, file.status) else End.FINAL


def is_pipe(log: Log) -> bool:
    with suppress(OSError):
        return log.path == STDIN or (log.path.exists() and not log.path.is_file())
    return False

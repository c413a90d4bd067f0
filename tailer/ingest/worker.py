"""Doing the jobs of an ingest, in one process with its own connection to the store."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from ...config.settings import Settings
from ...config.text import printable
from ...sketches.store.store import Conflict, Store
from ..files.compression import Unreadable
from ..files.content import Opener, contents, open_file
from ..files.finding import STDIN, Log
from ..follow.lock import running_daemon
from ..ledger.ledger import Ledger
from ..ledger.position import Position
from ..parsing import Parsers
from ..reading.logfile import Desk, LogFile, Role, signed
from ..reading.pending import Pending
from ..reading.reader import Reader, Rewritten, context_at, shifted
from ..reading.totals import Totals
from .plan import Slice

_COMMIT_EVENTS = 1_500_000
_COMMIT_FILES = 5000


@dataclass
class Outcome:
    """What has been committed."""

    totals: Totals = field(default_factory=Totals)
    problems: list[str] = field(default_factory=list)
    finished: dict[Path, tuple[int, int]] = field(default_factory=dict)
    """The files that have been counted to their end, with the size and the time that they had."""

    def add(self, other: "Outcome") -> None:
        self.totals.add(other.totals)
        self.problems += other.problems
        self.finished |= other.finished


@contextmanager
def ingest_desk(settings: Settings, parsers: Parsers, opener: Opener = open_file) -> Iterator[Desk]:
    with Store.create(settings) as store:
        role = Role.INGEST if running_daemon(settings.store) is None else Role.INGEST_BESIDE_DAEMON
        yield Desk(role, parsers, Ledger(store), Pending(settings), lambda: None, opener)


class Worker:
    def __init__(self, desk: Desk, advance: Callable[[int], None]) -> None:
        """`advance` is told how many more of the files' bytes have been dealt with."""
        self._desk, self._advance = desk, advance

    def read_files(self, logs: list[Log]) -> Outcome:
        outcome = Outcome()
        done, most = 0, _COMMIT_FILES
        while done < len(logs):
            try:
                done += self._read_some(logs[done : done + most], outcome)
                most = min(most * 4, _COMMIT_FILES)
            except Conflict:
                # Read what the other writer has left, in commits short enough to fit between a daemon's.
                most = max(min(most, len(logs) - done) // 4, 1)
        return outcome

    def _read_some(self, logs: list[Log], outcome: Outcome) -> int:
        """Read files until there is enough for a commit, and say how many."""
        read = Outcome()
        count = 0
        while count < len(logs) and self._desk.pending.weight < _COMMIT_EVENTS:
            self._read_file(logs[count], read, outcome.totals)
            count += 1
        outcome.totals.add(self._commit(logs[:count]))
        outcome.add(read)
        return count

    def _read_file(self, log: Log, read: Outcome, committed: Totals) -> None:
        try:
            with LogFile(log.path, log.source, self._desk) as file:
                reached = 0
                for _ in file.read():
                    self._advance(file.reached - reached)
                    reached = file.reached
                    if self._desk.pending.weight >= _COMMIT_EVENTS:
                        committed.add(self._commit([log]))
                self._advance(file.status.st_size - reached)
        except (OSError, Unreadable) as error:
            read.problems.append(f"{printable(log.path)}: {getattr(error, 'strerror', None) or error}")
            return
        if problem := file.damage or file.mismatch:
            read.problems.append(problem)
        else:
            read.finished[log.path] = file.status.st_size, file.status.st_mtime_ns

    def _commit(self, logs: list[Log]) -> Totals:
        try:
            return self._desk.pending.commit(self._desk.ledger, time.time())
        except Conflict:
            if any(is_pipe(log) for log in logs):
                raise Unreadable(
                    "another process was counting the same lines; give the input again, and only the rest is added"
                ) from None
            raise

    def read_slice(self, job: Slice, await_turn: Callable[[], None]) -> Outcome:
        """A slice that cannot be committed is dropped, and so are those after it: the last pass reads what is left."""
        desk = self._desk
        try:
            with LogFile(job.log.path, job.log.source, desk) as file:
                (content,) = contents(file.file, file.name, file.status.st_mtime)
                reader = Reader(content, job.log.source, desk.parsers, job.start, job.parser)
                for count in reader.read_range(desk.pending.add, job.stop):
                    self._advance(count)
                desk.pending.deltas(time.time())
                await_turn()
                place, known = desk.ledger.locate(content, file.status.st_ino)
                if place.spent or place.position.at.seen != job.start.at.seen:
                    return Outcome()
                position, lines = reader.position, 0
                if not job.first:
                    lines = context_at(place.position.at).line
                    position = joined(place.position, position, lines)
                position = signed(position, known, desk.role, job.log.source.name, file.name, file.status.st_ino)
                desk.ledger.move(place.key, known, position)
                totals = desk.pending.commit(desk.ledger, time.time())
        except (OSError, ValueError, Rewritten, Conflict):
            return Outcome()
        finally:
            desk.pending.discard(desk.ledger)
        return Outcome(totals.after(lines))


def is_pipe(log: Log) -> bool:
    with suppress(OSError):
        return log.path == STDIN or (log.path.exists() and not log.path.is_file())
    return False


def joined(before: Position, after: Position, lines: int) -> Position:
    """The position after a slice that was read without knowing what came before it."""
    run = after.rejected and replace(after.rejected, start=shifted(after.rejected.start, lines))
    if run and before.rejected and not after.accepted:
        run = replace(before.rejected, lines=before.rejected.lines + run.lines)
    return replace(
        before,
        at=shifted(after.at, lines),
        accepted=before.accepted + after.accepted,
        rejects=before.rejects + after.rejects,
        rejected=run,
    )

"""Dividing what a store has not read into tasks, and moving its positions by what the tasks report."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec
from xxhash import xxh3_128_digest

from ...config.errors import LogsketchError
from ...config.sources import Source
from ..files import compression
from ..files.content import Content, Plain, contents
from ..files.finding import Log
from ..ingest.cutting import cuts, even_places
from ..ingest.worker import end_of, is_pipe
from ..ledger.fingerprint import HEAD
from ..ledger.position import Point, Position
from ..ledger.setup import Setup
from ..parsing import End, Mismatch
from ..reading.logfile import LogFile, ReadContext, Role
from ..reading.reader import Reader, context_at, joined
from ..reading.totals import Totals
from .places import Address, Places

SLICE = 128 << 20
"""About half a million lines: under a second of work, and large beside what a remote read fetches ahead."""


class Task(NamedTuple):
    """A range of one log, from the start of an event to the start of another, or to the end."""

    number: int
    address: Address
    member: int
    """Which of the file's logs, since a zip may have several."""
    source: Source
    unread: Position
    """Where the log's first task starts. All of them recognise the format there."""
    start: Position
    stop: int | None
    end: End
    """How to treat the end of the file."""
    setup: Setup


class TaskResult(msgspec.Struct, frozen=True):
    position: Position
    totals: Totals
    damaged: bool


class LogTasks(NamedTuple):
    """The unread part of one log, in order."""

    log: Log
    tasks: list[Task]


class Planner:
    """Leaves out what is not worth shipping or cannot be read apart, and what is wrong. A local pass sees to those."""

    def __init__(self, context: ReadContext, places: Places) -> None:
        self._context, self._places = context, places
        self._heads: set[bytes] = set()
        self._keys: set[str] = set()
        self._numbers = itertools.count()

    def plan(self, logs: Sequence[Log]) -> Iterator[LogTasks]:
        for log in logs:
            if not is_pipe(log):
                with suppress(OSError, Mismatch, compression.Unreadable), LogFile(*log, self._context) as file:
                    yield from self._plan_file(log, file)

    def _plan_file(self, log: Log, file: LogFile) -> Iterator[LogTasks]:
        if compression.is_compressed(file.file) and self._context.ledger.finished(compression.archive_key(file.file)):
            return
        address = self._places.address(log.path, file.status)
        for member, content in enumerate(contents(file.file, file.name, address.modified)):
            # Logs that start alike may be copies, of which only the ledger can tell what is new, and only afterwards.
            head = content.peek(0, HEAD)
            if len(head) < HEAD or (digest := xxh3_128_digest(head)) in self._heads:
                continue
            self._heads.add(digest)
            entry = file.locate(content)
            if entry.record and entry.key in self._keys:
                continue  # Two files go on, differently, from one that was too short to tell them apart.
            self._keys.add(entry.key)
            unread = entry.position
            contested = unread.followed and self._context.role is Role.INGEST_BESIDE_DAEMON
            if entry.fully_read or unread.swapped or contested or not content.peek(unread.at.offset + HEAD, 1):
                continue
            starts = [unread, *self._later_starts(content, log.source, unread)]
            stops = [start.at.offset for start in starts[1:]]
            tasks = [
                Task(next(self._numbers), address, member, log.source, unread, start, stop, end_of(file), file.setup)
                for start, stop in itertools.zip_longest(starts, stops)
            ]
            yield LogTasks(log, tasks)

    def _later_starts(self, content: Content, source: Source, unread: Position) -> list[Position]:
        parser = Reader(content, source, self._context.parsers, unread).parser
        if parser.contextual or unread.rejected or not isinstance(content, Plain):
            return []
        count = -(-(content.length() - unread.at.offset) // SLICE)
        places = even_places(content, parser, unread.at.offset, count)
        *ends, _ = cuts(content, parser, unread.at.seen, places)  # The last is only just short of the end.
        return [Position(Point(seen)) for before, seen in itertools.pairwise([unread.at.seen, *ends]) if seen != before]


def advance_position(context: ReadContext, planned: LogTasks, reports: Sequence[TaskResult]) -> Totals:
    """Move a log's position past its tasks, for the commit that stores their cells."""
    if reports[0].damaged:
        return Totals()
    first, ledger = planned.tasks[0], context.ledger
    position, totals = reports[0].position, reports[0].totals
    for report in reports[1:]:
        lines = context_at(position.at).line
        position = joined(position, report.position, lines)
        totals.add(report.totals.after({name: lines for name, _ in report.totals.samples}))
    with LogFile(*planned.log, context) as file:
        members = contents(file.file, file.name, first.address.modified)
        entry = file.locate(members[first.member])
        seamless = [task.start.at.seen for task in planned.tasks[1:]] == [
            each.position.at.seen for each in reports[:-1]
        ]
        if entry.fully_read or entry.position.at != first.unread.at or not seamless:
            raise LogsketchError(
                f"{file.name} was changed, or read by another process, while the pipeline ran. Nothing was stored;"
                " run the command again"
            )
        file.move(entry, position)
        whole = len(members) == 1 and not position.rejected
        if whole and compression.is_compressed(file.file):
            ledger.finish(compression.archive_key(file.file), entry.key)
    return totals

"""The logs that the ledger knows, and the files that hold them now."""

import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from ...config.settings import Settings
from ...sketches.store.store import ReadTransaction
from ..files.compression import Unreadable
from ..files.content import Content, Plain, open_contents
from ..files.finding import Finder
from ..files.names import holds_rotations, source_name
from ..ledger import position as positions
from ..ledger import setup as setups
from ..ledger.fingerprint import HEAD, Relation, keys
from ..ledger.index import Segment
from ..ledger.ledger import COPIES, POSITIONS, SETUPS, Entry
from ..ledger.position import Position
from ..ledger.setup import Setup


class File(NamedTuple):
    path: Path
    member: int
    """Which of its logs, since a zip may have several."""
    compressed: bool
    length: int
    """How much of the log it has. A compressed file is taken to have all of it, until it is read."""


@dataclass(eq=False)
class KnownLog:
    entry: Entry
    segments: list[Segment]
    setups: dict[str, Setup]
    """By key, and shared by all the logs."""
    copy: Path | None = None
    file: File | None = None

    @property
    def position(self) -> Position:
        return self.entry.position

    @property
    def is_indexed(self) -> bool:
        return bool(self.segments[0].setup)

    @property
    def is_compressed(self) -> bool:
        return bool(self.file and self.file.compressed)

    def parts(self) -> list["Part"]:
        end = self.position.settled.seen
        return _parts(self, self.segments, end.length, end.tail)

    def grow_to(self, later: "KnownLog") -> int:
        """Add what has been counted since as segments of its own, and give the number of the first."""
        end, known = self.position.settled, len(self.segments)
        added = [segment for segment in later.segments if segment.start >= end.offset or not known]
        # The rest have gone into a segment that had begun already.
        if events := later.position.accepted - self.position.accepted - sum(segment.events for segment in added):
            begun = later.segments[-len(added) - 1]
            added.insert(0, Segment(end.offset, end.seen.tail, end.context, begun.setup, events, begun.times))
        self.entry, self.file = later.entry, None
        self.segments += added
        self.setups.update(later.setups)
        return known

    def splice(self, part: "Part", segments: Sequence[Segment]) -> list["Part"]:
        """Put segments in the place of a part's, and give their parts."""
        at = bisect_left(self.segments, part.segment.start, key=lambda segment: segment.start)
        self.segments[at : at + 1] = segments
        return _parts(self, segments, part.stop, part.tail)


class Part(NamedTuple):
    """A segment with its log and its end."""

    log: KnownLog
    segment: Segment
    stop: int
    tail: int
    """The hash of the bytes before `stop`."""

    @property
    def setup(self) -> Setup:
        return self.log.setups[self.segment.setup]

    @property
    def source(self) -> str:
        return self.setup.source.name if self.segment.setup else self.log.position.source

    @property
    def size(self) -> int:
        return self.stop - self.segment.start

    @property
    def is_whole(self) -> bool:
        return self.log.file is not None and self.log.file.length >= self.stop


def _parts(log: KnownLog, segments: Sequence[Segment], stop: int, tail: int) -> list[Part]:
    ends = [*((segment.start, segment.before) for segment in segments[1:]), (stop, tail)]
    return [Part(log, segment, *end) for segment, end in zip(segments, ends, strict=False)]


def known_logs(tx: ReadTransaction) -> list[KnownLog]:
    """Every log of the ledger, whether or not it has events."""
    known = {key: setups.decode(record) for key, record in tx.records(SETUPS).items()}
    copies = {key: Path(os.fsdecode(record)) for key, record in tx.records(COPIES).items()}
    entries = (Entry(key, positions.decode(record), record) for key, record in tx.records(POSITIONS).items())
    return [KnownLog(entry, list(entry.position.segments), known, copies.get(entry.key)) for entry in entries]


def find_files(wanted: Sequence[KnownLog], every: Sequence[KnownLog], settings: Settings) -> None:
    """Give each wanted log its `file`, if any still holds it. The command line's paths are looked at too."""
    by_key, missing, tried = {log.entry.key: log for log in every}, set(wanted), set[Path]()
    for path in _candidates(wanted, settings) if missing else ():
        if path not in tried and os.path.isfile(path):  # noqa: PTH113 - unlike Path's, it does not raise if forbidden
            tried.add(path)
            with suppress(OSError, Unreadable), open_contents(path) as contents:
                for member, content in enumerate(contents):
                    for log, length in _logs_in(content, by_key, missing):
                        if not log.file or length > log.file.length:
                            log.file = File(path, member, not isinstance(content, Plain), length)
                        if length >= log.position.settled.offset:
                            missing.remove(log)
        if not missing:
            return


def _logs_in(content: Content, by_key: dict[str, KnownLog], missing: set[KnownLog]) -> Iterator[tuple[KnownLog, int]]:
    head = content.peek(0, HEAD)
    alike = [by_key[key] for key in takewhile(by_key.__contains__, keys(head))]
    alike = [log for log in alike if head and log.position.settled.seen.agrees_with(head)]
    for log in missing.intersection(alike):
        seen = log.position.settled.seen
        # Comparing a compressed file means decompressing all of it, and each range is checked when it is read.
        unrivalled = len(alike) == 1 and len(head) == HEAD <= seen.length and not isinstance(content, Plain)
        relation = Relation.CONTINUES if unrivalled else seen.relation(content, head)
        if relation is not Relation.DIFFERENT:
            yield log, seen.length if relation is Relation.CONTINUES else content.length() or 0


def _candidates(wanted: Sequence[KnownLog], settings: Settings) -> Iterator[Path]:
    """The likeliest first: where each log was, the files that are named, and what rotation may have made of either."""
    last_seen = [Path(log.position.path) for log in wanted] + [log.copy for log in wanted if log.copy]
    yield from last_seen
    named = list(Finder(settings).every_file())
    places = {place for path in (*last_seen, *named) for place in (path, Path(os.path.realpath(path)))}
    yield from named
    names, inodes = {source_name(path.name) for path in places}, {log.position.inode for log in wanted}
    entries = cache(_entries)
    for folder in sorted({path.parent for path in places if path.is_absolute()}):
        subfolders = (Path(entry) for entry in entries(folder) if holds_rotations(entry.name))
        for entry in (entry for place in (folder, *subfolders) for entry in entries(place)):
            if entry.inode() in inodes or source_name(entry.name) in names:
                yield Path(entry)


def _entries(folder: Path) -> Iterable[os.DirEntry[str]]:
    with suppress(OSError):
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    return ()

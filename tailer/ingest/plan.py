"""Dividing the files among the cores."""

import math
import os
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from ...config.times import HOUR
from ...sketches.pool import LEAST_SHARE, MOST_SHARE
from ..files.compression import Unreadable, is_compressed
from ..files.content import BEHIND, Content, Plain, contents
from ..files.finding import Log
from ..files.names import COMPRESSED
from ..ledger.fingerprint import Fingerprint
from ..ledger.position import Point, Position
from ..parsing import Context, End, Mismatch, Parser
from ..reading.logfile import LogFile, ReadContext

_EXPANSION = 10
_PROBE = 1 << 14


class Files(NamedTuple):
    """Files that one worker reads whole, in as few commits as it can."""

    logs: list[Log]


class Slice(NamedTuple):
    """A range of a plain file, from the start of an event to the start of another."""

    log: Log
    parser: Parser
    start: Position
    """The ledger's own for a file's first slice. The others count their lines from 0 until they are committed."""
    stop: int
    first: bool


class Ends(NamedTuple):
    """The sliced files once more, after all else: for their last lines, and any slice that could not be committed."""

    logs: list[Log]


Job = Files | Slice | Ends


def status_of(log: Log) -> os.stat_result:
    """All zeros for a file that cannot be reached. Opening it will say why."""
    with suppress(OSError):
        return log.path.stat()
    return os.stat_result((0,) * 10)


def effort(log: Log) -> int:
    """A guess at the bytes of text."""
    return status_of(log).st_size * (_EXPANSION if log.path.suffix in COMPRESSED else 1)


def plan(logs: list[Log], workers: int, context: ReadContext) -> list[Job]:
    """Jobs of about equal size, in a number that keeps every worker busy to the end."""
    efforts = [effort(log) for log in logs]
    total = sum(efforts)
    share = total / (workers * math.ceil(total / (workers * MOST_SHARE)))
    jobs: list[Job] = []
    group: list[Log] = []
    load = 0
    for log, size in zip(logs, efforts, strict=True):
        if size >= 1.5 * share and (slices := _slices(log, round(size / share), context)):
            jobs += slices
            continue
        if group and load + size / 2 > share:
            jobs.append(Files(group))
            group, load = [], 0
        group.append(log)
        load += size
    sliced = {job.log.path: job.log for job in jobs if isinstance(job, Slice)}
    return jobs + [job for job in (Files(group), Ends(list(sliced.values()))) if job.logs]


def _slices(log: Log, count: int, context: ReadContext) -> list[Slice]:
    """Empty if the file cannot be split. Whatever is wrong with it is reported when it is read whole."""
    with suppress(OSError, Mismatch, Unreadable), LogFile(log.path, log.source, context) as file:
        if is_compressed(file.file):
            return []
        (content,) = contents(file.file, file.name, file.status.st_mtime)
        entry = file.locate(content)
        if entry.fully_read or entry.position.rejected or entry.position.swapped or not isinstance(content, Plain):
            return []
        parser = file.reader(content, entry.position).parser
        points = [] if parser.contextual else list(cuts(content, parser, entry.position.at.seen, count))
        starts = [entry.position, *(Position(Point(seen)) for seen in points)]
        return [
            Slice(log, parser, start, after.at.offset, first=start is entry.position)
            for start, after in pairwise(starts)
        ]
    return []


def cuts(content: Content, parser: Parser, seen: Fingerprint, count: int) -> Iterator[Fingerprint]:
    """The ends of up to `count` ranges after `seen`. The last one stops a little short of the end of the file."""
    start, end = seen.length, (content.length() or 0) - BEHIND
    count = min(count, (end - start) // (LEAST_SHARE // 2))
    for index in range(1, count + 1):
        near = start + (end - start) * index // count
        if index < count:
            near = _start_of_hour(content, parser, near, (end - start) // count // 4)
        boundary = parser.boundary(content.peek(near, BEHIND))
        if boundary is not None and near + boundary > seen.length:
            seen = seen.extended(content.peek, near + boundary)
            yield seen


def _start_of_hour(content: Content, parser: Parser, near: int, reach: int) -> int:
    """The nearest place within reach where an hour begins, or else `near`. An hour cut in two must be merged again."""

    def hour_at(offset: int) -> int:
        block = content.peek(offset, _PROBE)
        found = parser.parse(block[parser.boundary(block) :], Context(), End.OPEN).events
        return max((int(events.times.max(initial=0)) for events in found), default=0) // HOUR

    places, hour = range(near - reach, near + reach, _PROBE), hour_at(near)
    edges = (bisect_left(places, each, key=hour_at) for each in (hour, hour + 1))
    return min((places[at] for at in edges if 0 < at < len(places)), key=lambda at: abs(at - near), default=near)

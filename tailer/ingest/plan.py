"""Dividing the files among the cores."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ...config.times import MINUTE
from ...sketches.pool import LEAST_SHARE, MOST_SHARE
from ..files.compression import Unreadable, is_compressed
from ..files.content import BEHIND, Content, Plain
from ..files.finding import Log
from ..files.names import COMPRESSED
from ..ledger.ledger import Entry
from ..ledger.position import Point, Position
from ..parsing import End, Mismatch, Parser
from ..reading.logfile import LogFile, ReadContext
from ..reading.reader import context_at
from .cutting import cuts, even_places, places_of, span, time_at

_EXPANSION = 10
_SLICES_TO_A_SHARE = 200
"""A slice has a fixed cost, so each must be at least this part of the least share."""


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


class Band(NamedTuple):
    """Slices of one or more files over the same hours, which are read and committed together."""

    slices: list[Slice]


class Ends(NamedTuple):
    """The sliced files once more, after all else: for their last lines, and any slice that could not be committed."""

    logs: list[Log]


Job = Files | Band | Ends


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
    # Looking into a file takes milliseconds, so only those that could fill a share with their like are looked at.
    sites = len({(log.source.name, log.source.host_of(log.path)) for log in logs})
    least = max(share / sites / 2, 4 * LEAST_SHARE / _SLICES_TO_A_SHARE)
    large = (_unread(log, context) for log, size in zip(logs, efforts, strict=True) if size >= least)
    bands: dict[Path, list[Band]] = {}
    for together in _by_hours(filter(None, large)):
        count = round(sum(file.size for file in together) / share)
        files = [file for file in together if file.size * _SLICES_TO_A_SHARE >= count * LEAST_SHARE]
        if count > 1 and files:
            with suppress(OSError, Mismatch, Unreadable):
                bands |= dict.fromkeys((file.log.path for file in files), _bands(files, count, context))
    jobs: list[Job] = []
    group: list[Log] = []
    load = 0
    for log, size in zip(logs, efforts, strict=True):
        if log.path in bands:
            jobs += bands[log.path]
            bands[log.path].clear()
            continue
        if group and load + size / 2 > share:
            jobs.append(Files(group))
            group, load = [], 0
        group.append(log)
        load += size
    return jobs + [job for job in (Files(group), Ends([log for log in logs if log.path in bands])) if job.logs]


class _Unread(NamedTuple):
    """What is left of a file that can be cut."""

    log: Log
    parser: Parser
    entry: Entry
    size: int
    times: range


@contextmanager
def opened(log: Log, context: ReadContext) -> Iterator[tuple[LogFile, Content]]:
    """Raises `Unreadable` unless the file is plain."""
    with LogFile(log.path, log.source, context) as file:
        if is_compressed(file.file):
            raise Unreadable("it is compressed")
        yield file, Plain(file.file, file.name, file.status.st_mtime)


def _unread(log: Log, context: ReadContext) -> _Unread | None:
    """Whatever is wrong with a file is reported when it is read whole."""
    with suppress(OSError, Mismatch, Unreadable), opened(log, context) as (file, content):
        entry = file.locate(content)
        position, size = entry.position, (content.length() or 0) - entry.position.at.offset
        if not (entry.fully_read or position.rejected or position.swapped or size <= BEHIND):
            parser = file.reader(content, position).parser
            if not parser.contextual:
                return _Unread(log, parser, entry, size, span(content, parser, position.at.offset))
    return None


def _by_hours(files: Iterable[_Unread]) -> list[list[_Unread]]:
    """Groups of files that cover mostly the same time."""
    groups: list[list[_Unread]] = []
    current: list[list[_Unread]] = []
    for file in sorted(files, key=lambda file: file.times.start):
        current = [group for group in current if file.times.start in group[0].times]
        if group := next((group for group in current if _coincide(group[0].times, file.times)), None):
            group.append(file)
        else:
            groups.append([file])
            current.append(groups[-1])
    return groups


def _coincide(earlier: range, later: range) -> bool:
    return 2 * (min(earlier.stop, later.stop) - later.start) > max(len(earlier), len(later))


def _bands(files: list[_Unread], count: int, context: ReadContext) -> list[Band]:
    """The largest file is cut evenly, and the others at the same times. Copies of one log are left for the end."""
    times: list[int] = []
    bands: list[list[Slice]] = [[] for _ in range(count)]
    distinct: dict[str, _Unread] = {}
    for file in sorted(files, key=lambda file: -file.size):
        distinct.setdefault(file.entry.key, file)
    for log, parser, entry, _, _ in distinct.values():
        with opened(log, context) as (_, content):
            start = entry.position
            if times:
                places = list(places_of(content, parser, start.at.offset, times))
            else:
                places = even_places(content, parser, start.at.offset, count)
                # Whatever reading needs, such as the agents' patterns, is loaded before the workers are forked.
                parser.parse(content.peek(start.at.offset, BEHIND), context_at(start.at), End.OPEN)
                times = [time_at(content, parser, place) // MINUTE * MINUTE for place in places]
            for band, seen in zip(bands, cuts(content, parser, start.at.seen, places), strict=True):
                if seen.length > start.at.offset:
                    band.append(Slice(log, parser, start, seen.length, first=start is entry.position))
                    start = Position(Point(seen))
    return [Band(slices) for slices in bands if slices]

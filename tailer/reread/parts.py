"""Reading parts of known logs again, on every core."""

import errno
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from ...config.times import zone
from ...sketches.events import Ints
from ...sketches.heap import keep_freed_memory
from ...sketches.pool import LEAST_SHARE, MOST_SHARE, WorkerPool, usual_workers
from ..files.compression import Unreadable
from ..files.content import Content, open_contents
from ..ledger.fingerprint import Fingerprint, tail_hash
from ..ledger.index import Segment
from ..ledger.position import Point, Position
from ..ledger.setup import Setup
from ..parsing import End, Mismatch, Parsed, Parsers
from ..reading.reader import Reader, Rewritten, context_at
from ..scan.scanner import kernel
from .logs import KnownLog, Part

_MOST_OPEN, _MOST_COMPRESSED = 256, 32
_SHARE = 32 << 20
"""Small jobs let the workers end together."""
_BEYOND_ANY_END = 1 << 43

Result = TypeVar("Result")
Sink = Callable[[Parsed, int], None]
"""Takes what was parsed, and the offset of its block in the log."""


class Unavailable(Exception):
    """A part cannot be read again in full. The message names the file and says why."""

    def __init__(self, message: str, *, damaged: bool = False) -> None:
        """`damaged` says that some of the lines that it gave may be wrong."""
        super().__init__(message)
        self.damaged = damaged


@dataclass
class _Open:
    closing: ExitStack
    content: Content
    reader: Reader | None = None


class PartReader(AbstractContextManager["PartReader"]):
    """For one process. It keeps files open, so that a compressed one is not decompressed anew for each part."""

    def __init__(self, parsers: Parsers, verified: Iterable[Part] = ()) -> None:
        """After the last of a compressed log's parts in `verified`, the rest is decompressed for its checksum."""
        self._parsers = parsers
        self._last_stops = {part.log: part.stop for part in verified}
        self._open: dict[KnownLog, _Open] = {}

    def __exit__(self, *_: object) -> None:
        for opened in self._open.values():
            opened.closing.close()

    def read(self, part: Part, sink: Sink, setup: Setup | None = None, cuts: Sequence[int] = ()) -> list[Segment]:
        """Read a part as it was read before, or with another `setup`, and give its segments. Raises `Unavailable`.

        `cuts` are starts of events, at each of which a segment is to begin.
        """
        if not part.log.file:
            raise Unavailable(f"{part.log.position.path}: no file has this log any more")
        try:
            segments = self._read(part, sink, setup or part.setup, cuts)
        except (OSError, Unreadable) as error:
            if getattr(error, "errno", None) == errno.ENOMEM:  # No fault of the file's.
                raise
            raise Unavailable(f"{part.log.file.path}: {getattr(error, 'strerror', None) or error}") from None
        except Mismatch as error:
            raise Unavailable(str(error)) from None
        except (Rewritten, IndexError):
            segments = []
        if not segments:
            raise Unavailable(f"{part.log.file.path}: it does not have all the lines that were read from it")
        return segments

    def _read(self, part: Part, sink: Sink, setup: Setup, cuts: Sequence[int]) -> list[Segment]:
        opened = self._opened(part.log)
        content, at, segments = opened.content, _start(part, setup), list[Segment]()
        if not opened.reader or opened.reader.setup != setup:
            opened.reader = Reader(content, setup.zoned_source, self._parsers, Position(), setup=setup)
        reader = opened.reader
        for stop in (*cuts, part.stop):
            reader.position = Position(at)
            while reader.read_block(lambda _, __, parsed: sink(parsed, reader.position.at.offset), End.FINAL, stop):
                pass
            first, *rest = reader.position.index or [Segment(0, 0, b"", setup.key, 0, ())]
            segments += [replace(first, start=at.offset, before=at.seen.tail, context=at.context), *rest]
            at = reader.position.at
        whole = tail_hash(content.peek, part.stop) == part.tail
        if part.stop == self._last_stops.get(part.log):
            content.peek(_BEYOND_ANY_END, 1)
        if content.damage:
            raise Unavailable(f"{content.name}: {content.damage.partition(', so ')[0]}", damaged=True)
        return segments if whole else []

    def texts(self, part: Part, spans: Ints) -> list[bytes]:
        """Some events of the block that is being given to a sink, without their envelopes."""
        opened, first = self._open[part.log], int(spans.min())
        assert opened.reader
        text, logged = opened.content.peek(first, int(spans.max()) - first), opened.reader.parser.logged_text
        return [logged(text[start:stop]) for start, stop in (spans - first).tolist()]

    def _opened(self, log: KnownLog) -> _Open:
        assert log.file
        if log not in self._open:
            alike = [each for each in self._open if each.is_compressed == log.is_compressed]
            if len(alike) == (_MOST_COMPRESSED if log.is_compressed else _MOST_OPEN):
                self._open.pop(alike[0]).closing.close()
            with ExitStack() as stack:
                content = stack.enter_context(open_contents(log.file.path))[log.file.member]
                self._open[log] = _Open(stack.pop_all(), content)
        return self._open[log]


def _start(part: Part, setup: Setup) -> Point:
    """Some formats date a line by the one before it, whose time must be in the zone that is used now."""
    segment = part.segment
    context = context_at(Point(context=segment.context))
    if segment.times:
        time = segment.times[0][0] if context.time is None else context.time
        time += _offset(part.setup, time) - _offset(setup, time)
        context = replace(context, time=time if segment.start or context.time else None)
    return Point(Fingerprint.at(segment.start, segment.before), msgspec.msgpack.encode(context))


def _offset(setup: Setup, time: int) -> int:
    offset = datetime.fromtimestamp(time, zone(setup.timezone or None)).utcoffset()
    return int(offset.total_seconds()) if offset else 0


def in_order_of_time(parts: Iterable[Part]) -> list[Part]:
    """So that an hour's lines come together. Each log is still read forwards, and a compressed one in one go."""
    times, keys = dict[KnownLog, int](), {}
    for part in sorted(parts, key=lambda part: part.segment.start):
        if part.segment.times and not (part.log.is_compressed and part.log in times):
            times[part.log] = max(times.get(part.log, 0), part.segment.times[0][0])
        keys[part] = times.get(part.log, 0), part.log.entry.key, part.segment.start
    return sorted(keys, key=keys.__getitem__)


def on_every_core(
    parts: Sequence[Part],
    work: Callable[[Iterator[int]], Iterator[Result]],
    advance: Callable[[int], None] = lambda _: None,
    *,
    workers: int | None = None,
    share: int = _SHARE,
    unbroken: bool = False,
) -> Generator[Result, None, None]:
    """Call `work` in each worker with the numbers of the parts that fall to it, and give what it yields.

    Parts are taken in order, in jobs of about `share` bytes; or if `unbroken`, in as few as keep the workers busy.
    `advance` is told of each further number of bytes.
    """
    keep_freed_memory()
    total = sum(part.size for part in parts)
    workers = max(min(workers or usual_workers(), total // LEAST_SHARE), 1)
    if unbroken:  # Bytes tell how long a job takes, unless some must be decompressed.
        share = MOST_SHARE if any(part.log.is_compressed for part in parts) else total
    jobs = _jobs(parts, min(share, total / workers))

    def numbers(taken: Iterator[int], done: Callable[[int, int], None]) -> Iterator[int]:
        for job in taken:
            for number in jobs[job]:
                yield number
                done(job, parts[number].size)

    if workers == 1 or len(jobs) == 1:
        yield from work(numbers(iter(range(len(jobs))), lambda _, size: advance(size)))
        return
    kernel()
    pool = WorkerPool(len(jobs))
    yield from pool.run(workers, lambda: work(numbers(pool.jobs(), pool.advance)), advance)


def _jobs(parts: Sequence[Part], share: float) -> list[list[int]]:
    """The parts of a compressed log that follow each other stay together, because it can only be read forwards."""
    jobs: list[list[int]] = []
    load = share
    for log, group in groupby(range(len(parts)), lambda number: parts[number].log):
        numbers = list(group)
        for together in [numbers] if log.is_compressed else ([number] for number in numbers):
            if load >= share:
                jobs.append([])
                load = 0
            jobs[-1] += together
            load += sum(parts[number].size for number in together)
    return jobs

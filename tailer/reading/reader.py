"""Reading one log onwards from a position, a block at a time. It knows no store, and opens no file."""

import dataclasses
from collections.abc import Callable, Iterator
from datetime import tzinfo
from functools import partial
from itertools import count, takewhile
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from ...config.sources import Source
from ...sketches.events import Column, Events
from ..files.content import BEHIND, BLOCK, Content
from ..ledger.fingerprint import Peek
from ..ledger.index import Interval, Segment, appended, has_room, intervals_of
from ..ledger.position import Point, Position, Rejected
from ..ledger.setup import Setup
from ..parsing import CompiledFormat, Context, End, Mismatch, Parsed, Parser, Parsers

SUSTAINED = 10
"""This many rejects in a row are no longer bad lines but another format."""
_SAMPLE = BEHIND
_FEW_LINES = 1 << 14
"""In bytes. For more, the fixed cost of a call to the parser hardly counts."""
_PASSES, _LEAST_ACCEPTED = 128, 20
"""A log's own parser still sees its first lines, and one block in so many, to tell if a proxy hides the visitors."""

Sink = Callable[[Source, str, Parsed], None]
"""Takes the source, the file's name and what was parsed."""

_encode = msgspec.msgpack.Encoder().encode
_decode_context = msgspec.msgpack.Decoder(Context).decode


class Rewritten(Exception):
    """The file no longer has what was read from it: it has been truncated or overwritten."""


class NewLines(NamedTuple):
    """A few whole lines at the end of a log, which may be parsed without knowing what came before."""

    text: bytes
    format: CompiledFormat
    zone: tzinfo
    context: Context
    block: bytes
    """The text, after the bytes that the position's fingerprint needs."""


def _peek_into(block: memoryview, start: int) -> Peek:
    return lambda offset, size: block[offset - start : offset - start + size]


def context_at(point: Point) -> Context:
    return _decode_context(point.context) if point.context else Context()


def _shifted_point(point: Point, lines: int) -> Point:
    """The same point, for when `lines` more turn out to lie before it."""
    return Point(point.seen, _shifted(point.context, lines))


def _shifted(packed: bytes, lines: int) -> bytes:
    context = context_at(Point(context=packed))
    return _encode(replace(context, line=context.line + lines))


def joined(before: Position, after: Position, lines: int) -> Position:
    """The position after a slice that was read without knowing what came before it."""
    run = after.rejected and replace(after.rejected, start=_shifted_point(after.rejected.start, lines))
    if run and before.rejected and not after.accepted:
        run = replace(before.rejected, lines=before.rejected.lines + run.lines)
    segments = [replace(segment, context=_shifted(segment.context, lines)) for segment in after.index]
    return replace(
        before,
        at=_shifted_point(after.at, lines),
        accepted=before.accepted + after.accepted,
        rejects=before.rejects + after.rejects,
        mixed=before.mixed or after.mixed,
        rejected=run,
        index=appended(before.segments, segments),
    )


class Reader:
    def __init__(
        self,
        content: Content,
        source: Source,
        parsers: Parsers,
        position: Position,
        parser: Parser | None = None,
        setup: Setup | None = None,
    ) -> None:
        """`setup` goes into the index, and gives the host of the events that name none."""
        self.content = content
        self.position = position
        self.setup = setup
        self._source = source
        self._parsers = parsers
        self._parser = parser
        self._passes = 0
        """How many more times `new_lines` may give some before a block is read here."""

    @property
    def parser(self) -> Parser:
        """Raises `Mismatch` if no part of the log shows its format."""
        if self._parser is None:
            self._parser = self._recognise()
        return self._parser

    @property
    def mismatch(self) -> str | None:
        """What to tell the user while the log ends in a run of lines that do not match."""
        run = self.position.rejected
        if run is None or run.lines < SUSTAINED:
            return None
        return (
            f"{self.content.name}: no line from line {context_at(run.start).line + 1} on matches the format (column"
            f" {run.column}: expected {run.expected}); they are read again once the format is set to match them"
        )

    def read_range(self, sink: Sink, stop: int) -> Iterator[int]:
        """Read up to `stop`, which is where an event starts, and give the number of bytes after each block."""
        more = True
        while more:
            offset = self.position.at.offset
            more = self.read_block(sink, End.FINAL, stop)
            yield self.position.at.offset - offset

    def read_block(self, sink: Sink, end: End, stop: int | None = None) -> bool:
        """Move the position on, and say whether there may be more. `end` is how to treat the end of the text."""
        self._reconsider_rejected()
        at = self.position.at
        if self._parser is None and self.content.peek(at.offset, 1):
            self._parser = self._recognise()
        text, peek, more = self._ahead(BLOCK, stop)
        if not text or self._parser is None:
            return bool(text)
        end = End.OPEN if more else end
        half_line = end is End.FINAL and text[-1] != ord("\n")
        parse = partial(
            self._parser.parse, context=context_at(at), written=None if more or stop else self.content.modified
        )
        parsed = parse(text, end=end)
        if parsed.rejects and parsed.matched < parsed.consumed:
            if parsed.accepted:
                # Rejects at the end get a block of their own, to have a position at their start.
                parsed, more = parse(text[: parsed.matched], end=End.FINAL), True
        elif half_line and (without := parse(text, end=End.QUIET)).accepted == parsed.accepted:
            # What passes for the end of a stack trace may yet turn out to be the start of an event.
            parsed.consumed, parsed.context = without.consumed, without.context
        if parsed.consumed:
            after = Point(at.seen.extended(peek, at.offset + parsed.consumed), _encode(parsed.context))
            run = self._run_after(parsed, half_line)
            if run and parsed.rejects and run.lines >= SUSTAINED and self._change_format():
                return True
            if self.setup:
                parsed.events = [_of_host(self.setup.host, events) for events in parsed.events]
                parsed.raw = [
                    dataclasses.replace(raw, events=_of_host(self.setup.host, raw.events)) for raw in parsed.raw
                ]
            sink(self._source, self.content.name, parsed)
            datasets = {self.position.dataset, self._parser.dataset, *(events.dataset for events in parsed.events)}
            times = [interval for events in parsed.events if len(events) for interval in intervals_of(events.times)]
            self.position = replace(
                self.position,
                at=after,
                accepted=self.position.accepted + parsed.accepted,
                rejects=self.position.rejects + parsed.rejects.total(),
                dataset=self._parser.dataset,
                mixed=self.position.mixed or len(datasets - {""}) > 1,
                rejected=run,
                index=self._index_with(parsed.accepted, times),
            )
            self.content.keep_from(at.offset)
            least = _LEAST_ACCEPTED if self.position.dataset == "access" else 1
            self._passes = _PASSES if not parsed.rejects and self.position.accepted >= least else 0
        return more

    def new_lines(self) -> NewLines | None:
        """All that is new, if it is that simple. The position stays."""
        at, shared = self.position.at, self._passes and self.parser.shared_format
        if not shared or self.position.rejected or (context := context_at(at)).skipping or context.counted:
            return None
        text, peek, more = self._ahead(_FEW_LINES)
        if more or not (new := bytes(text)).endswith(b"\n"):
            return None
        return NewLines(new, *shared, context, bytes(peek(at.seen.needs, _FEW_LINES)))

    def pass_over(self, new: NewLines, size: int, times: list[int], is_local: bool) -> None:
        """Move past the first `size` bytes of some new lines, which were parsed elsewhere to events of these times."""
        seen, accepted = self.position.at.seen, self.position.accepted + len(times)
        seen = seen.extended(_peek_into(memoryview(new.block), seen.needs), seen.length + size)
        lines, time = new.context.line + new.text.count(b"\n", 0, size), times[-1] if is_local else new.context.time
        index = self._index_with(len(times), [(min(times), max(times) + 1)])
        after = Point(seen, _encode(Context(lines, time=time)))
        self.position = replace(self.position, at=after, accepted=accepted, index=index)
        self._passes -= 1

    def _ahead(self, size: int, stop: int | None = None) -> tuple[memoryview, Peek, bool]:
        """The text after the position, a way to the bytes round it, and whether there may be more."""
        seen = self.position.at.seen
        start = seen.needs
        block = self.content.block(start, size if stop is None else min(size, stop - start))
        # The text before the position comes in the same read as the new text, so a truncation cannot slip between them.
        peek = _peek_into(block, start)
        if not seen.is_at(peek):
            raise Rewritten
        return block[seen.length - start :], peek, len(block) == size and start + size != stop

    def _index_with(self, events: int, times: list[Interval]) -> tuple[Segment, ...]:
        index = self.position.segments
        if not events:
            return index
        # Rejects belong to the segment before them, if there is one.
        start = self.position.at if index else self.position.settled
        setup = self.setup.key if self.setup else ""
        # No segment starts where earlier events run on past the place.
        if index and index[-1].setup == setup and (has_room(index[-1], start.offset) or context_at(start).counted):
            return (*index[:-1], index[-1].extended(events, times))
        segment = Segment(start.offset, start.seen.tail, start.context, setup, 0, ())
        return appended(index, [segment.extended(events, times)])

    def _run_after(self, parsed: Parsed, half_line: bool) -> Rejected | None:
        run = self.position.rejected
        if parsed.accepted or not parsed.rejects:
            return None if parsed.accepted else run
        if run is None:
            first = parsed.samples[0]
            run = Rejected(self.position.at, 0, self._format(), first.column, first.expected or first.reason)
        return replace(run, lines=run.lines + parsed.rejects.total(), half_line=half_line)

    def _format(self) -> str:
        return f"{self.parser.description} {self._source.type} {self._source.format}"

    def _reconsider_rejected(self) -> None:
        """Go back to the last event if the format has changed since, or if half a line has been completed."""
        run = self.position.rejected
        if run is None or (self.content.piped and self.position.at.offset - run.start.offset > BEHIND // 2):
            return
        if run.format != self._format() or (run.half_line and self.content.peek(self.position.at.offset, 1)):
            self.position = replace(
                self.position, at=run.start, rejects=self.position.rejects - run.lines, rejected=None
            )

    def _change_format(self) -> bool:
        """Take up the format of the lines ahead, which do not match the present one, if it can be recognised."""
        at = self.position.at
        sample = self.content.peek(at.offset, _SAMPLE)
        try:
            parser = self._parser_for(sample)
        except Mismatch:
            return False
        # The new format must give an event where the old one gave none, so this cannot go back and forth.
        if (
            parser.description == self.parser.description
            or not parser.parse(sample, context_at(at), End.FINAL).accepted
        ):
            return False
        self._parser = parser
        return True

    def _recognise(self) -> Parser:
        first = None
        for sample in self._samples():
            try:
                parser = self._parser_for(sample)
            except Mismatch as mismatch:
                first = first or mismatch
                continue
            if parser.undated and not self.position.at.offset:
                parser.survey(self._blocks())
            return parser
        raise first or Mismatch(f"{self.content.name}: there is no complete line")

    def _blocks(self) -> Iterator[bytes]:
        return takewhile(bool, (self.content.peek(start, BLOCK) for start in count(0, BLOCK)))

    def _parser_for(self, sample: bytes) -> Parser:
        parser = self._parsers.for_file(self._source, sample, self.content.name, self.content.modified)
        chosen = self._source.type or self._source.format
        if not chosen and self.position.accepted and self.position.dataset not in parser.datasets:
            # As an application's log, every access line after a few stray messages would pass for a stack trace.
            raise Mismatch(f"{self.content.name}: lines of another kind of log, {parser.description}, follow")
        return parser

    def _samples(self) -> Iterator[bytes]:
        """Text that shows the format, best first. The next few lines alone may be one bad line, or half a trace."""
        offset = self.position.settled.offset
        start = max(offset - _SAMPLE, 0)
        around = self.content.peek(start, offset - start + _SAMPLE)
        before, ahead = around[: offset - start], around[offset - start :]
        before = before.partition(b"\n")[2] if start else before
        yield from filter(None, (ahead, before) if len(ahead) == _SAMPLE else (before, ahead))
        # A log that starts with rubbish is still read once most of it matches.
        length = self.content.length() or offset + len(self.content.block(offset, BLOCK))
        if length - offset > _SAMPLE:
            yield self.content.peek((offset + length) // 2, _SAMPLE).partition(b"\n")[2]
        if start:
            yield self.content.peek(0, _SAMPLE)


def _of_host(host: str, events: Events) -> Events:
    named = events.dimensions.get("host")
    hosts = named.renamed([each or host for each in named.values]) if named else Column.constant(host, len(events))
    return dataclasses.replace(events, dimensions=events.dimensions | {"host": hosts})

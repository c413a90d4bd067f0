"""From bytes to events. Nothing here reads a log: how the bytes arrive cannot change the result.

A line goes through three stages: its envelope, if it has one (`envelopes`), its syntax (a `Layout`, which `scan` runs),
and its dataset (`formats.plan`).
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import tzinfo

from msgspec.structs import replace

from ..config.settings import Settings
from ..config.sources import Source
from ..config.times import DAY, MINUTE, zone
from .enrich.enricher import Enricher
from .envelopes.kinds import BARE, Envelope
from .envelopes.lines import envelope_of
from .envelopes.streams import StreamReader
from .formats.choosing import ChosenFormat, FormatChooser
from .formats.clients import ProxyDetector
from .formats.json_logs import has_a_record_a_line
from .formats.parsed import Context, End, Parsed, rejects_of
from .formats.plan import Wanted
from .formats.reader import CompiledFormat, RawFields, Rows
from .formats.samples import Mismatch, refuse_old_line_ends, telling_part, trial
from .scan.clock import Calendar, elapsed, repeats_an_hour
from .scan.rejects import Reject
from .scan.state import MAX_EVENT, Clock, Run

__all__ = [
    "MAX_EVENT",
    "CompiledFormat",
    "Context",
    "End",
    "Mismatch",
    "Parsed",
    "Parser",
    "Parsers",
    "RawFields",
    "Reject",
]

_DISORDER = {"access": 30 * MINUTE, "app": 2 * MINUTE}
"""How far out of order lines can be. A request is logged when it ends, with the time at which it began."""
_TIMES_OF_DAY = 1 << Clock.TIME_OF_DAY | 1 << Clock.ZONED_TIME_OF_DAY
_SIGNS_OF_THE_OTHER = {
    "access": re.compile(rb"(?i)[\[ :\"](emerg|alert|crit|fatal|severe|error|warn|warning|notice|info|debug)[\] \"]"),
    "app": re.compile(rb" HTTP/|\n\{"),
}
"""For a bare log of each dataset, what a line of the other is likely to have. It spares a costly recognition."""
_SYSLOG_TAG = re.compile(rb"<\d+>|-- |(\S+ +){2,5}[\w./-]+(\[\d+\])?: ")
"""Where no format fits, it tells whether to describe what is inside the envelope, or the whole line."""


class Parser:
    """Reads one file. Until a sample has shown the file's formats, `parse` looks for them, and may raise `Mismatch`."""

    contextual: bool
    """Whether a slice of the file cannot be parsed alone, because its times depend on earlier ones."""
    undated: bool
    """Whether lines have only a time of day. See `survey`."""

    def __init__(self, parsers: "Parsers", source: Source, sample: bytes, name: str, modified: float) -> None:
        self._parsers, self._source, self._name, self._modified = parsers, source, name, modified
        self._proxies = ProxyDetector()
        self._calendars: dict[CompiledFormat, Calendar] = {}
        self._streams: StreamReader | None = None
        self._bare: ChosenFormat | None = None
        """Without `_streams`: the format of a log that has only one, and no envelope."""
        self._choose(sample)

    @property
    def _chosen(self) -> Sequence[ChosenFormat]:
        return self._streams.formats if self._streams else [self._bare] if self._bare else []

    @property
    def dataset(self) -> str:
        """Of a mixed log, `access`."""
        return min((each.format.dataset for each in self._chosen), default="app")

    @property
    def datasets(self) -> tuple[str, ...]:
        """Those that its lines may belong to."""
        return ("access", "app") if self._streams or _are_json(self._chosen) else (self.dataset,)

    @property
    def description(self) -> str:
        formats = " and ".join(dict.fromkeys(each.description for each in self._chosen)) or "no lines yet"
        return (
            f"{formats}, in {self._streams.envelope.name}" if self._streams and self._streams.envelope.name else formats
        )

    @property
    def fields(self) -> frozenset[str]:
        """The dimensions and measures that the log records for `dataset`, and `visitors` if it tells them apart."""
        return frozenset(name for each in self._chosen if each.format.dataset == self.dataset for name in each.fields)

    @property
    def hints(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(hint for each in self._chosen for hint in each.hints))

    @property
    def shared_format(self) -> tuple[CompiledFormat, tzinfo] | None:
        """The format and the zone, if they are all that it takes to read whole lines, and no raw fields are wanted."""
        compiled = self._bare.format if self._bare and not self._streams and not self.undated else None
        if not compiled or compiled.lacks_year or (self._parsers.raw and compiled.dataset == "access"):
            return None
        return compiled, self._calendar(compiled).zone

    def _choose(self, sample: bytes) -> None:
        refuse_old_line_ends(sample, self._name)
        chosen = self._read_as(sample)
        streams, bare = (chosen, None) if isinstance(chosen, StreamReader) else (None, chosen)
        lacks_hosts = not streams.envelope.shared if streams else bare and bare.accepted
        if self._source.host_from == "envelope" and lacks_hosts:
            raise Mismatch(f"{self._name} has no syslog headers, from which the source's `host_from` takes the host")
        self._streams, self._bare = streams, bare
        self._proven = bool(streams or (bare and bare.accepted))
        """Whether a line has shown that there is no envelope, or which. A given format says nothing of that."""
        self.undated = bool(bare and bare.clocks & _TIMES_OF_DAY)
        self.contextual = self.undated or not self._chosen or any(map(self._needs_earlier_times, self._chosen))
        if self.undated:
            self.survey([sample])

    def _read_as(self, sample: bytes) -> StreamReader | ChosenFormat | None:
        """An application's own lines can look like syslog's, and a given format may spell out the envelope.

        So the sample is tried with the envelope and without it, and the way that gives more events wins.
        """
        envelope, failure, streams, enclosed = envelope_of(sample), None, None, 0
        if envelope is not BARE:
            try:
                enclosed = (streams := self._streams_in(envelope)).begin(sample)
                if envelope.container:
                    return streams
            except Mismatch as mismatch:
                if b"\n" not in sample:
                    return None  # Its first record may be half written.
                if envelope.container and not self._source.format:
                    raise
                failure = mismatch if envelope.container or _SYSLOG_TAG.match(sample) else None
        try:
            bare = self._parsers.chooser.choose(self._source, sample, self._name)
        except Mismatch as mismatch:
            if streams := streams if enclosed else self._mixture(sample, None):
                return streams
            raise failure or mismatch from None
        if enclosed and (not bare or bare.accepted <= enclosed):
            return streams
        return (self._mixture(sample, bare) if bare and bare.format.multiline else None) or bare

    def _streams_in(self, envelope: Envelope) -> StreamReader:
        name = f"{self._name} (inside {envelope.name})" if envelope.name else self._name
        return StreamReader(envelope, self._parsers.chooser, self._source, name, self._proxies)

    def _mixture(self, sample: bytes, known: ChosenFormat | None) -> StreamReader | None:
        """The reader for a bare log of both datasets, such as `docker logs` prints, if the sample shows one."""
        likely = not known or _SIGNS_OF_THE_OTHER[known.format.dataset].search(sample)
        if likely and not self._source.format and self._source.type in (None, "json"):
            with suppress(Mismatch):
                (streams := self._streams_in(BARE)).begin(sample, [known] if known else [])
                kinds = streams.formats if _are_json(streams.formats) else {it.format.dataset for it in streams.formats}
                if len(kinds) > 1 and not any(each.clocks & _TIMES_OF_DAY for each in streams.formats):
                    return streams
        return None

    def _calendar(self, compiled: CompiledFormat) -> Calendar:
        if compiled not in self._calendars:
            local_zone = compiled.zone or zone(self._source.timezone or self._parsers.timezone)
            self._calendars[compiled] = Calendar(local_zone, _DISORDER[compiled.dataset], self._name, self._modified)
        return self._calendars[compiled]

    def _needs_earlier_times(self, chosen: ChosenFormat) -> bool:
        """Whether its times may be local ones, and clocks went back between the sample and the file's end."""
        if not chosen.accepted or chosen.clocks == 1 << Clock.UTC:
            return not chosen.accepted
        first = chosen.earliest if chosen.earliest > DAY else self._modified - 366 * DAY
        last = self._modified if self._modified > first else first + 366 * DAY
        return repeats_an_hour(self._calendar(chosen.format).zone, first - DAY, last + DAY)

    def survey(self, blocks: Iterable[bytes]) -> None:
        """Count the midnights in the whole of an `undated` file, so as to date its first line from its last."""
        compiled = self._chosen[0].format
        scanner, span, previous, rest = compiled.scanner, 0, None, b""
        for block in blocks:
            for _ in scanner.scan(rest := rest + block, more=True):
                times = scanner.column("time")[scanner.column("clock") >= Clock.TIME_OF_DAY]
                if len(times):
                    span += int(elapsed(times, int(times[0]) if previous is None else previous)[-1])
                    previous = int(times[-1])
            rest = rest[scanner.run.at :]
        self._calendar(compiled).span = span

    def parse(self, block: bytes | memoryview, context: Context, end: End, written: float | None = None) -> Parsed:
        """Any block of over `2 * MAX_EVENT` bytes makes progress.

        `written` is the file's modification time, if the block reaches its end. Only `undated` files need it.
        """
        if not self._proven:
            sample = telling_part(bytes(block), context.skipping, end is End.FINAL)
            if not self._bare or envelope_of(sample) is not BARE:
                self._choose(sample)
            if not self._bare and not self._streams and len(block) <= MAX_EVENT and end is not End.FINAL:
                return Parsed(context=context)
        horizon = self._horizon(context.time)
        if not self._streams:
            parsed, found = self._read_bare(block, context, end, horizon)
            self._proven |= bool(found)
            if parsed.rejects and self._bare and not _shares_lines(self._bare.format, block):
                self._streams = self._mixture(_first_rejects(self._bare.format.scanner.run, block), self._bare)
        if self._streams:
            parsed, found = self._streams.read(block, context, end, horizon)
            written = None
        self._add_events(parsed, found, context.time, written)
        parsed.hints, parsed.behind_proxy = self.hints, self._proxies.behind_proxy
        return parsed

    def _read_bare(
        self, block: bytes | memoryview, context: Context, end: End, horizon: int
    ) -> tuple[Parsed, list[Rows]]:
        # Any format of text can pass over blank lines, the rest of a trace and lines that are too long.
        any_text = Source(name=self._source.name, paths=(), format="log4j")
        compiled = self._bare.format if self._bare else self._parsers.chooser.given(any_text)
        scanner, found = compiled.scanner, []
        place = {"line": context.line, "skipping": context.skipping, "opening": context.opening}
        for _ in scanner.scan(block, **place, more=end is not End.FINAL, hold=end is End.OPEN, horizon=horizon):
            compiled.show_clients(self._proxies)
            found.append(compiled.rows(self._source))
        run = scanner.run
        parsed = Parsed(consumed=run.at, matched=run.matched, held=bool(run.held))
        parsed.context = Context(run.line, bool(run.skipping), run.opening)
        parsed.rejects, parsed.samples = rejects_of(scanner)
        return parsed, found

    def _add_events(self, parsed: Parsed, found: list[Rows], before: int | None, written: float | None) -> None:
        """Add the rows to `parsed`, with their times in UTC. `before` is the time of the event before the block."""
        latest: dict[CompiledFormat, int] = {}
        for rows in found:
            times = rows.events.times
            if rows.clocks is not None:
                previous, last_written = latest.get(rows.format, before), written if rows is found[-1] else None
                self._calendar(rows.format).to_utc(times, rows.clocks, rows.offsets, previous, last_written)
                latest[rows.format] = int(times[-1])
            parsed.accepted += len(times)
            parsed.events.append(rows.events)
            parsed.messages += rows.messages
            parsed.raw += [] if rows.raw is None else [rows.raw]
            parsed.spans += [] if rows.spans is None else [rows.spans]
        parsed.context = replace(parsed.context, time=max(latest.values(), default=before))

    def boundary(self, block: bytes) -> int | None:
        """Where an event starts in a slice from the middle of the file, or `None` if none is seen to."""
        if self._streams or not self._bare:
            return self._streams.boundary(block) if self._streams else None
        compiled = self._bare.format
        if compiled.layouts[0].json:
            record = re.search(rb"\n(?=(, ?)?\{)", block)
            return record.end() if record else None
        start = block.find(b"\n") + 1
        if not start or not compiled.multiline:
            return start or None
        for line in re.compile(rb"^[^\t\n].*\n", re.M).finditer(block, start):
            if trial(compiled.scanner, line[0]).accepted:
                return line.start()
        return None

    def latest_time(self, block: bytes) -> int:
        """Of the events in a slice from the middle of the file; 0 if it has none."""
        block = block[self.boundary(block) :]
        if self._bare and not self._streams and self._bare.clocks == 1 << Clock.UTC:
            scanner = self._bare.format.scanner  # Quicker, since no value is interpreted.
            found = (scanner.column("time") for _ in scanner.scan(block, more=True, horizon=self._horizon(None)))
        else:
            found = (events.times for events in self.parse(block, Context(), End.OPEN).events)
        return max((int(times.max(initial=0)) for times in found), default=0)

    def _horizon(self, time: int | None) -> int:
        return max(int(self._modified) + 2 * DAY, (time or 0) + 180 * DAY)

    def logged_text(self, event: bytes) -> bytes:
        """An event as its program wrote it, given the bytes of its span, which may hold other senders' lines."""
        return self._streams.logged_text(event) if self._streams else event


def _are_json(formats: Sequence[ChosenFormat]) -> bool:
    return bool(formats) and all(each.format.layouts[0].json for each in formats)


def _shares_lines(compiled: CompiledFormat, block: bytes | memoryview) -> bool:
    """Whether its JSON records cannot be told apart by their lines, as those of several formats must be."""
    return compiled.layouts[0].json and not has_a_record_a_line(bytes(block[: 1 << 16]))


def _first_rejects(run: Run, block: bytes | memoryview) -> bytes:
    return b"".join(b"\n%s\n" % block[each.start : each.end] for each in run.samples[: run.sample_count])


class Parsers:
    """One for a process, and for one thread. It shares compiled formats, interned values and enrichment among files."""

    def __init__(
        self, settings: Settings, *, raw: Iterable[str] = (), only: Iterable[str] | None = None, spans: bool = False
    ) -> None:
        """By default, events have all that is stored, and `Parsed.raw` what the datasets ask for. See `Wanted`."""
        self.raw = frozenset(raw) | (settings.raw_fields if only is None else frozenset())
        self.timezone = settings.timezone
        self.enricher = Enricher(settings)
        wanted = Wanted(self.raw, None if only is None else frozenset(only), spans)
        self.chooser = FormatChooser(settings, self.enricher, wanted)
        for source in settings.sources:
            if source.format:
                self.chooser.given(source)

    def for_file(self, source: Source, sample: bytes, name: str, modified: float) -> Parser:
        """The parser for a file whose unread text starts with `sample`. Raises `Mismatch`."""
        return Parser(self, source, sample, name, modified)

    def refresh(self) -> None:
        """Read the enrichment files that have changed."""
        self.enricher.refresh()

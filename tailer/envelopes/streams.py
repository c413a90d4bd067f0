"""Reading a log whose lines are in an envelope, or are of several formats.

Senders' lines are interleaved, so an event may end after a later one has. A position is still one offset: the events
that start before it have been counted whole, and no others have been. It is put where no event is under way, and only
if there is no such place does `Context.counted` list the records ahead that belong to counted events.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from ...config.sources import Source
from ...config.times import HOUR, MINUTE
from ...sketches.events import Ints
from ..formats.choosing import ChosenFormat, FormatChooser
from ..formats.clients import ProxyDetector
from ..formats.parsed import Context, End, Parsed
from ..formats.reader import Rows
from ..formats.samples import ANY_HORIZON, Mismatch, trial
from ..formats.stock import ACCESS_TYPES
from ..scan.rejects import Reject, masked
from ..scan.state import MAX_EVENT, MAX_SAMPLES, Clock
from .kinds import Envelope
from .lines import Lines, whole_lines
from .matching import Flags, Found, Matches, access_lines

MAX_FORMATS = 6
_PAUSE = 5
"""Seconds by the envelope's clock after which an event is taken to be complete."""
_SAMPLED_LINES = 400
_STEPS_BACK = 32
_QUARTER = 15 * MINUTE
_ANYWHERE = {"horizon": ANY_HORIZON}
_DATASET_OF_TYPE = dict.fromkeys(ACCESS_TYPES, "access") | {None: None, "json": None}


class StreamReader:
    """Learns its formats as it meets them, since a server's first error may come long after its first request."""

    def __init__(
        self, envelope: Envelope, chooser: FormatChooser, source: Source, name: str, proxies: ProxyDetector
    ) -> None:
        self.envelope, self._chooser, self._source, self._name, self._proxies = envelope, chooser, source, name, proxies
        self.formats: list[ChosenFormat] = []
        self._failure: Mismatch | None = None

    def begin(self, sample: bytes, known: Sequence[ChosenFormat] = ()) -> int:
        """Learn the formats in a sample, and give its number of events. Raises `Mismatch` if its lines fit none."""
        source, lines = self._source, Lines(self.envelope, whole_lines(sample), _ANYWHERE)
        given = self._chooser.choose(source, b"", self._name) if source.format else None
        self.formats = [given] if given else [*known]
        matches = self._match(lines, np.ones(len(lines), np.bool_), ANY_HORIZON, ProxyDetector())
        accepted = sum(len(each.firsts) for each in matches.found)
        if given or not accepted:
            own = [each.firsts for each in matches.found if given and each.rows.format is given.format]
            meant = np.isin(matches.owners, np.concatenate([matches.unexplained(strict=not accepted), *own]))
            text = self._sample(lines, np.flatnonzero(meant), line_feeds=self._own_dataset == "app")
            try:
                checked = self._chooser.choose(source, text, self._name)
            except Mismatch as mismatch:
                raise self._failure or mismatch from None
            self.formats = [checked if checked and each is given else each for each in self.formats]
        return accepted

    def read(self, block: bytes | memoryview, context: Context, end: End, horizon: int) -> tuple[Parsed, list[Rows]]:
        """What was found comes with its times as they were logged, and is not yet in `Parsed`."""
        place = {"line": context.line, "skipping": context.skipping, "opening": context.opening, "horizon": horizon}
        hosts, more = self._source.host_from == "envelope", end is not End.FINAL
        lines = Lines(self.envelope, block, place | {"more": more, "hold": end is End.OPEN}, hosts, context.counted)
        waiting = lines.unfinished & more & (lines.starts >= lines.run.at - MAX_EVENT)
        matches = self._match(lines, ~waiting, horizon, self._proxies)
        held = self._held(matches) if end is End.OPEN else lines.starts[:0]
        limit = int(np.concatenate([lines.starts[waiting], held]).min(initial=lines.run.at))
        cut = self._clean_cut(matches, limit)

        parsed = Parsed(consumed=cut, held=bool(len(held) or lines.run.held))
        outer = lines if cut == lines.run.at or not lines.rejects else Lines(self.envelope, block[:cut], place)
        parsed.rejects, parsed.samples = outer.rejects, outer.samples
        self._reject(parsed, matches, block, context)
        ahead = lines.record_starts >= cut
        counted = lines.record_starts[ahead & (lines.starts[matches.owners[lines.record_lines]] < cut)].tolist()
        parsed.context = Context(
            line=lines.run.line - bytes(block[cut : lines.run.at]).count(b"\n"),
            skipping=bool(lines.run.skipping if cut == lines.run.at else context.skipping and not cut),
            opening=lines.run.opening if cut == lines.run.at else context.opening * (not cut),
            counted=tuple(sorted(start - cut for start in (*counted, *context.counted) if start >= cut)),
        )
        found = [each for each in (self._finish(each, lines, cut) for each in matches.found) if len(each.firsts)]
        parsed.matched = min(cut, max((int(lines.ends[each.lasts].max()) for each in found), default=0))
        return parsed, [each.rows for each in found]

    def boundary(self, block: bytes) -> int | None:
        """The start of a line at which no event is under way. It is near the middle, to be sure of both sides."""
        first = block.find(b"\n") + 1
        lines = Lines(self.envelope, block[first:], _ANYWHERE | {"more": True})
        matches = self._match(lines, np.ones(len(lines), np.bool_), ANY_HORIZON, ProxyDetector())
        reach = np.maximum.accumulate(lines.ends[np.argsort(matches.owners, kind="stable")])
        for line in np.flatnonzero(~matches.left & (matches.owners == np.arange(len(lines))))[
            len(lines) // 8 :
        ].tolist():
            before = np.count_nonzero(matches.owners < line)
            if before and reach[before - 1] <= lines.starts[line]:
                return first + int(lines.starts[line])
        return None

    def logged_text(self, event: bytes) -> bytes:
        lines = Lines(self.envelope, event, _ANYWHERE)
        return bytes(lines.text(np.flatnonzero(lines.senders == lines.senders[:1])).content)

    def _match(self, lines: Lines, usable: Flags, horizon: int, proxies: ProxyDetector) -> Matches:
        while True:
            matches = Matches(lines, usable, [each.format for each in self.formats], self._source, proxies, horizon)
            learnt = next(self._new_formats(matches), None) if len(self.formats) < MAX_FORMATS else None
            if learnt is None:
                return matches
            self.formats.append(learnt)
            self.formats.sort(key=_precedence)

    def _new_formats(self, matches: Matches) -> Iterator[ChosenFormat]:
        """The formats of access lines, of JSON and of other text, among the lines that start no event."""
        lines, unexplained = matches.lines, matches.unexplained(strict=False)
        if len(requests := access_lines(lines, unexplained)):
            if learnt := self._recognise(self._sample(lines, requests)):
                yield learnt
            elif self._failure and self._own_dataset != "app" and not self._reads("access"):
                raise self._failure
        inside = matches.owners != np.arange(len(lines))
        if len(records := np.flatnonzero(lines.open_braces & (matches.left | inside))):
            learnt = self._recognise(self._sample(lines, records))
            # An application may print JSON within a message.
            events = sum(len(each.firsts) for each in matches.found if each.rows.format.multiline)
            if learnt and (learnt.format.dataset == "access" or len(records) > events):
                yield learnt
        if len(others := np.setdiff1d(unexplained, requests)):
            around = matches.left & np.isin(lines.senders, lines.senders[others])
            around[: others[0]] = around[requests] = False
            if learnt := self._recognise(self._sample(lines, np.flatnonzero(around), line_feeds=True)):
                yield learnt

    @property
    def _own_dataset(self) -> str | None:
        """The dataset that the source's `format` or `type` is for."""
        source = self._source
        return self._chooser.given(source).dataset if source.format else _DATASET_OF_TYPE.get(source.type, "app")

    def _reads(self, dataset: str) -> bool:
        return any(each.format.dataset == dataset for each in self.formats)

    def _recognise(self, sample: bytes) -> ChosenFormat | None:
        """A new format for these lines. A source's type and named fields are for one dataset, and not for the other."""
        source, self._failure = self._source, None
        other = replace(
            source, type=None, format=None, dimensions={}, measures={}, duration=None, visitor=None, distinct=None
        )
        for attempt in [other] if source.format else [source] if source == other else [source, other]:
            try:
                chosen = self._chooser.choose(attempt, sample, self._name)
            except Mismatch as mismatch:
                self._failure = self._failure or mismatch
                continue
            if not chosen or not chosen.accepted or any(each.format is chosen.format for each in self.formats):
                return None
            own = self._own_dataset or (self.formats or [chosen])[0].format.dataset
            return chosen if attempt is source or chosen.format.dataset != own else None
        return None

    @staticmethod
    def _sample(lines: Lines, chosen: Ints, line_feeds: bool = False) -> bytes:
        return bytes(lines.text(lines.by_sender(chosen[:_SAMPLED_LINES])[0], line_feeds=line_feeds).content)

    def _held(self, matches: Matches) -> Ints:
        """The starts of the events that may go on after the block."""
        lines = matches.lines
        if not matches.open_ends:
            return np.zeros(0, np.int64)
        firsts, lasts = map(np.concatenate, zip(*matches.open_ends, strict=True))
        # Senders' clocks differ, so the time since a line is measured by those of the last line's sender.
        clock = np.flatnonzero(lines.senders == lines.senders[-1])
        paused = lines.times[-1] - lines.times[clock[np.searchsorted(clock, lasts)]] >= _PAUSE
        near = (lines.run.at - lines.ends[lasts] <= self.envelope.max_gap + 1) & ~paused
        held: Ints = lines.starts[firsts[near & (lines.starts[firsts] >= lines.run.at - MAX_EVENT)]]
        return held

    def _clean_cut(self, matches: Matches, limit: int) -> int:
        """The nearest place up to `limit` at which no event is under way, or `limit` if there is none."""
        lines, cut = matches.lines, limit
        owners = lines.starts[matches.owners]
        for _ in range(_STEPS_BACK):
            if not len(under_way := owners[(owners < cut) & (lines.ends > cut)]):
                return cut
            cut = int(under_way.min())
            if cut < lines.run.at - MAX_EVENT:
                break
        return limit

    def _reject(self, parsed: Parsed, matches: Matches, block: bytes | memoryview, context: Context) -> None:
        """Where other programs share the log, or stack traces may, only a line that looks like an event is a reject."""
        lines, formats = matches.lines, [each.format for each in self.formats]
        strict = not self.envelope.shared and bool(formats) and not any(each.multiline for each in formats)
        rejected = matches.unexplained(strict)
        rejected = rejected[lines.starts[rejected] < parsed.consumed]
        too_long = int(np.count_nonzero(lines.ends[rejected] - lines.starts[rejected] > MAX_EVENT))
        parsed.rejects += Counter(format=len(rejected) - too_long, too_long=too_long)
        for line in rejected[:MAX_SAMPLES]:
            text = bytes(lines.text(line[None], line_feeds=False).content)
            tried = filter(None, (trial(each.scanner, text, whole=True).first_reject for each in formats))
            unknown = Reject(0, 1, "format", "a line in a known format", masked(text[:240].rstrip()))
            number = context.line + 1 + bytes(block[: lines.starts[line]]).count(b"\n")
            parsed.samples.append(max(tried, key=lambda each: each.column, default=unknown)._replace(line=number))
        parsed.samples = sorted(parsed.samples)[:MAX_SAMPLES]

    def _finish(self, found: Found, lines: Lines, cut: int) -> Found:
        """The events that start before the cut, in the file's order, with what their envelopes add."""
        kept = np.flatnonzero(lines.starts[found.firsts] < cut)
        if len(kept) < len(found.firsts) or (np.diff(found.firsts) < 0).any():
            kept = kept[np.argsort(found.firsts[kept], kind="stable")]
            found = Found(found.rows.take(kept), found.firsts[kept], found.lasts[kept])
        rows = found.rows
        if rows.spans is not None:
            rows.spans = np.column_stack([lines.starts[found.firsts], lines.ends[found.lasts]])
        if lines.hosts:
            rows.events.dimensions["host"] = lines.hosts.take(found.firsts)
        if rows.clocks is not None and self.envelope.name:
            zoned = self._source.timezone or rows.format.zone or not self.envelope.container
            _complete_times(rows, lines.times[found.firsts], lines.clocks[found.firsts], find_zone=not zoned)
        return found


def _precedence(chosen: ChosenFormat) -> tuple[bool, ...]:
    """The more lines a format would take, the later it is tried."""
    layout = chosen.format.layouts[0]
    return layout.multiline, layout.json, layout.dataset != "access", not layout.required


def _complete_times(rows: Rows, stamps: Ints, stamp_clocks: Ints, find_zone: bool) -> None:
    """Give times that lack a date, and with `find_zone` those that lack an offset, that of their envelopes' stamps.

    A line is stamped just after it is written, and zones differ by quarters of an hour, so it keeps its own seconds.
    """
    assert rows.clocks is not None
    times = rows.events.times
    drift = (times - stamps + _QUARTER // 2) % _QUARTER - _QUARTER // 2
    lacking = rows.clocks >= Clock.TIME_OF_DAY
    if find_zone:
        lacking |= (rows.clocks == Clock.LOCAL) & (abs(drift) <= MINUTE) & (abs(times - stamps) < 15 * HOUR)
    np.copyto(times, stamps + drift, where=lacking)
    np.copyto(rows.clocks, stamp_clocks, where=lacking)

"""From an envelope's records to the lines that the program wrote."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...sketches.compiler import native
from ...sketches.events import MISSING, Column, Ints
from ..formats.parsed import rejects_of
from ..formats.roles import STANDARD_LEVELS
from ..formats.samples import ANY_HORIZON
from ..scan.scanner import Extract, Plan, Scanner
from ..scan.state import BACKSLASH, LF, NONE, OPEN_BRACE, PADDING, Emit, Escapes, Unwrapping
from ..scan.tables import Interner
from .kinds import BARE, CONTENT, DOCKER, ENVELOPES, HOST, PARTIAL, SENDER, Envelope

_COLUMNS = ("start", "end", "time", "clock", "digest", CONTENT, PARTIAL)
_LONGEST_HOST = 255
_ENOUGH_BYTES = 1 << 13


@cache
def _hosts() -> Interner:
    return Interner(lambda name: (name.decode(),), 1, _LONGEST_HOST)


@cache
def _scanner(envelope: Envelope, hosts: bool) -> Scanner:
    extracts = [
        Extract(CONTENT, Emit.VERBATIM, CONTENT),
        Extract(PARTIAL, Emit.VERBATIM, PARTIAL),
        Extract(SENDER, Emit.DIGEST, "digest"),
        *([Extract(HOST, Emit.TEXT, HOST, _hosts())] if hosts else ()),
    ]
    return Scanner(envelope.layouts, Plan(extracts, envelope.layouts[0].members))


def whole_lines(sample: bytes) -> bytes:
    """A sample without a last line that may be cut, unless that is all it has."""
    return sample[: sample.rfind(b"\n") + 1] or sample


def envelope_of(sample: bytes) -> Envelope:
    """The one that most of the lines at the start of a sample are in."""
    start = sample[: sample.find(b"\n", _ENOUGH_BYTES) + 1] or whole_lines(sample)
    return next((envelope for envelope in ENVELOPES if _encloses(envelope, start)), BARE)


def _encloses(envelope: Envelope, sample: bytes) -> bool:
    scanner = _scanner(envelope, hosts=True)
    enclosed = others = 0
    for rows in scanner.scan(sample, horizon=ANY_HORIZON):
        whole = (scanner.column(CONTENT) != MISSING) & (scanner.column("digest") != MISSING)
        # Many an application starts its lines with a time and a level, which must not pass for a host.
        (hosts,) = _hosts().columns(scanner.column(HOST))
        count = sum(host not in STANDARD_LEVELS for host in hosts.take(whole).tolist())
        enclosed, others = enclosed + count, others + rows - count
    return enclosed > 0 and enclosed >= others + sum(scanner.run.rejects[:])


class Text(NamedTuple):
    """Some lines, unwrapped, as the text of a bare log."""

    content: memoryview
    starts: Ints
    """Where each line starts in it."""

    def lines_at(self, places: Ints) -> Ints:
        return np.searchsorted(self.starts, places, "right") - 1


def _packed(starts: Ints, ends: Ints) -> Ints:
    packed: Ints = starts << 32 | np.maximum(ends - starts, 0)
    return packed


def _docker_contents(block: NDArray[np.uint8], contents: Ints, records: Ints) -> tuple[Ints, NDArray[np.bool_]]:
    r"""The contents without their `\n`, and which lack it and so go on. Any other JSON is its own content."""
    foreign = contents == MISSING
    contents = np.where(foreign, records, contents)
    stops = (contents >> 32) + (contents & 0xFFFFFFFF)
    whole = (block[stops - 1] == ord("n")) & (block[stops - 2] == BACKSLASH)
    for row in np.flatnonzero(whole & (block[stops - 3] == BACKSLASH)).tolist():
        before = block[contents[row] >> 32 : stops[row] - 1].tobytes()
        whole[row] = (len(before) - len(before.rstrip(b"\\"))) % 2
    return contents - 2 * whole, ~(whole | foreign)


class Lines:
    """The lines in a block, in the order in which they start. A line that was split is made of several records.

    `starts` and `ends` are places in the block. The attributes that begin with `record` have an entry for each record,
    and the other arrays one for each line.
    """

    def __init__(
        self,
        envelope: Envelope,
        block: bytes | memoryview,
        run: Mapping[str, int],
        hosts: bool = False,
        skip: Sequence[int] = (),
    ) -> None:
        """`run` is as for `Scanner.scan`, and `skip` has the starts of records to leave out."""
        self._envelope, scanner = envelope, _scanner(envelope, hosts)
        parts, host_parts = [np.zeros((len(_COLUMNS), 0), np.int64)], [Column.constant(None, 0)]
        for _ in scanner.scan(block, **run):
            parts.append(np.stack([scanner.column(name) for name in _COLUMNS]))
            host_parts += _hosts().columns(scanner.column(HOST)) if hosts else ()
        self._block, self.run = scanner.text, type(scanner.run).from_buffer_copy(scanner.run)
        self.rejects, self.samples = rejects_of(scanner, orphans=True)

        records = parts[1] if len(parts) == 2 else np.concatenate(parts, axis=1)
        kept = np.flatnonzero(~np.isin(records[0], skip)) if skip else slice(None)
        starts, ends, times, clocks, senders, contents, flags = records[:, kept]
        self.record_starts = starts
        partial = flags != MISSING
        if envelope is DOCKER:
            contents, partial = _docker_contents(self._block, contents, _packed(starts, ends))
        elif envelope.layouts[0].multiline:
            contents = _packed(contents >> 32, ends - (self._block[ends - 1] == LF))
        self._contents = contents
        self._join(senders, partial)
        heads, tails = (self._heads, self._tails) if len(self._heads) < len(starts) else (slice(None), slice(None))
        self.starts, self.ends, self.unfinished = starts[heads], ends[tails], partial[tails]
        self.times, self.clocks, self.senders = times[heads], clocks[heads], senders[heads]
        self.open_braces = self._block.take(self._contents[heads] >> 32, mode="clip") == OPEN_BRACE
        """Which lines start as JSON does."""
        self.hosts = Column.concatenate(host_parts).take(kept).take(heads) if hosts else None

    def __len__(self) -> int:
        return len(self.starts)

    def _join(self, senders: Ints, partial: NDArray[np.bool_]) -> None:
        """Link each partial record to its sender's next."""
        self._following = np.full(len(senders), NONE)
        self._heads = self._tails = self.record_lines = np.arange(len(senders))
        if not partial.any():
            return
        order = np.argsort(senders, kind="stable")
        goes_on = np.append(partial[order[:-1]] & (senders[order[:-1]] == senders[order[1:]]), False)
        self._following[order[goes_on]] = order[1:][goes_on[:-1]]
        begins = np.append(True, ~goes_on[:-1])
        by_start = np.argsort(order[begins])
        self._heads, self._tails = order[begins][by_start], order[~goes_on][by_start]
        self.record_lines = np.empty_like(order)
        self.record_lines[order] = np.argsort(by_start)[np.cumsum(begins) - 1]

    def by_sender(self, chosen: Ints) -> tuple[Ints, NDArray[np.bool_]]:
        """The chosen lines with each sender's together, and which of them cannot go on with the one before."""
        senders, breaks = self.senders[chosen], np.ones(len(chosen), np.bool_)
        if (senders != senders[:1]).any():
            order = np.argsort(senders, kind="stable")
            chosen, senders = chosen[order], senders[order]
        gaps = self.starts[chosen[1:]] - self.ends[chosen[:-1]]
        breaks[1:] = (senders[1:] != senders[:-1]) | (gaps > self._envelope.max_gap)
        return chosen, breaks

    def text(self, chosen: Ints, breaks: NDArray[np.bool_] | None = None, line_feeds: bool = True) -> Text:
        """The chosen lines, with a `SEPARATOR` before those in `breaks`.

        Syslog's `#012` cannot be told from those four characters, so it becomes a line feed only with `line_feeds`.
        """
        escapes = self._envelope.escapes
        target = np.empty(len(self._block) + 3 * len(chosen) + 2 * PADDING, np.uint8)
        starts = np.empty(len(chosen), np.int64)
        arrays: dict[str, NDArray[Any]] = {
            "text": self._block,
            "target": target,
            "heads": self._heads[chosen],
            "breaks": np.zeros(len(chosen), np.bool_) if breaks is None else breaks,
            "line_starts": starts,
            "record_starts": np.ascontiguousarray(self.record_starts),
            "contents": np.ascontiguousarray(self._contents),
            "following": self._following,
        }
        job = Unwrapping(
            size=len(self._block),
            room=len(target),
            count=len(chosen),
            escapes=Escapes.SYSLOG_WITH_LINE_FEEDS if escapes == Escapes.SYSLOG and line_feeds else escapes,
            **{name: array.ctypes.data for name, array in arrays.items()},
        )
        native.load("logsketch.tailer.scan.kernels.unwrapping").unwrap(job)
        return Text(target.data[: job.length], starts)

"""Replacing stored periods by their lines, read again with today's configuration.

Nothing changes until one transaction swaps the periods and rewrites the logs' indexes, so a kill leaves all as it
was. No position moves, and the counters are not touched.
"""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from datetime import tzinfo
from typing import Any, NamedTuple

from msgspec.structs import replace

from ...config.errors import LogsketchError, UsageError
from ...config.settings import Settings
from ...config.text import counted
from ...sketches.batch import Delta
from ...sketches.periods import joined
from ...sketches.query.answer import answer
from ...sketches.query.filters import Filter
from ...sketches.query.request import Query
from ...sketches.store.replacing import Replacement
from ...sketches.store.store import Store, WriteTransaction
from ..ingest.worker import COMMIT_EVENTS
from ..ledger import position as positions
from ..ledger import setup as setups
from ..ledger.index import Segment, appended, overlap
from ..ledger.ledger import COPIES, POSITIONS, SETUPS
from ..ledger.proxies import note_proxies
from ..parsing import Parsed, Parsers
from ..reading.pending import Pending
from ..reading.totals import Totals
from .logs import KnownLog, Part, find_files, known_logs
from .parts import PartReader, Unavailable, in_order_of_time, on_every_core
from .rebuild_plan import Plan, Scope
from .replaceable import parts_within
from .selection import format_ranges
from .today import CurrentSetups, note_passed_over

_MOST_ATTEMPTS = 5


class _Read(NamedTuple):
    """What a worker has made of some parts."""

    segments: dict[int, list[Segment] | Unavailable]
    """By the part's number: its new segments, or why it could not be read."""
    deltas: list[Delta]
    collected: dict[str, list[bytes]]
    totals: Totals
    timed: set[str]


class Rebuild(ExitStack):
    """Enter it, `read`, show what would change, and `commit`."""

    def __init__(self, settings: Settings, scope: Scope, options: Mapping[str, Any], workers: int | None) -> None:
        """`options` are keys of a source, from the command line."""
        super().__init__()
        self._today, self._workers = CurrentSetups(settings, options), workers
        self.plan = Plan(settings, scope, self._today)
        sources = {each.name: each for each in settings.sources}
        sources |= {part.source: self._today.setup(part).source for part in self.plan.parts() if part.segment.setup}
        self._settings = replace(settings, sources=tuple(sources.values()))
        self._timed: set[str] = set()
        """The sources whose lines gave durations."""
        self.totals = Totals()
        self.rebuilt: dict[Part, list[Segment]] = {}

    def changes(self, zone: tzinfo) -> Iterator[str]:
        """A sentence for each source."""
        for source, choice in self.plan.choices.items():
            if choice.ranges:
                parts = [part for part in self.rebuilt if part.source == source]
                events = sum(segment.events for part in parts for segment in self.rebuilt[part])
                changes = dict.fromkeys(change for part in parts for change in self._today.changes(part))
                yield (
                    f"Source {source} on {', '.join(sorted(choice.ranges))},"
                    f" {format_ranges((each for ranges in choice.ranges.values() for each in ranges), zone)}:"
                    f" {counted(choice.replaced.total(), 'stored event')} will be replaced by {events:,}"
                    + (f", after a change to {', '.join(changes)}." if changes else ".")
                )

    def read(self, advance: Callable[[int, int], None] = lambda *_: None) -> None:
        """`advance` is told of each further number of bytes, and of their total."""
        plan, self._store = self.plan, self.enter_context(Store.create(self._settings))
        for _ in range(_MOST_ATTEMPTS):
            self._pending, self.rebuilt, self.totals = Pending(self._settings), {}, Totals()
            with ExitStack() as attempt:
                self._replacement = attempt.enter_context(Replacement(self._store, plan.ranges()))
                failed = self._read_parts(plan.present(plan.parts()), self._replacement.add, self._workers, advance)
                if not failed:
                    self._require_durations()
                    self.push(attempt.pop_all())
                    return
            plan.do_without(failed)
        raise LogsketchError(f"nothing was changed, since the logs keep failing: {plan.problems[-1]}")

    def commit(self) -> None:
        if not self.rebuilt:
            with self._store.write() as tx:
                self._note_passed_over(tx)
            return
        with self._store.read() as before:
            latest = known_logs(before)
        self._read_on(latest, self._replacement.add, self._workers)
        self._replacement.prepare()
        with self._store.write() as tx:
            deltas: list[Delta] = []
            self._read_on(known_logs(tx), deltas.extend, workers=1)
            self._replacement.swap(tx)
            tx.append(deltas)
            self._pending.replace_collected(tx, time.time(), self.plan.ranges())
            note_proxies(tx, self.totals.behind_proxy)
            self._note_passed_over(tx)
            self._rewrite_indexes(tx)

    def _require_durations(self) -> None:
        """Version 1.0 did not record a format that the command line gave, and a recognised one may read less."""
        for source in self._settings.sources:
            choice = self.plan.choices.get(source.name)
            if choice and choice.replaced and not source.format and source.name not in self._timed:
                where = Filter("source", frozenset([source.name])), Filter("host", frozenset(choice.ranges))
                since, until = min(each.start for each in choice.replaced), max(each.end for each in choice.replaced)
                query = Query(where=where, since=since, until=until, columns=("duration_max",))
                if any(row["duration_max"] is not None for row in answer(self._store, query).rows):
                    raise UsageError(
                        f"source {source.name} would lose its durations; give the --format that it was read with"
                    )

    def _note_passed_over(self, tx: WriteTransaction) -> None:
        for source, choice in self.plan.choices.items():
            note_passed_over(tx, source, [period[1:] for period in (*choice.kept, *choice.deleted)])

    def _read_parts(
        self,
        parts: Sequence[Part],
        add: Callable[[list[Delta]], None],
        workers: int | None,
        advance: Callable[[int, int], None] = lambda *_: None,
    ) -> dict[Part, str]:
        """Read the lines of these parts that lie in the chosen ranges. Gives the reason for each part that fails."""
        ranges = {source: choice.ranges for source, choice in self.plan.choices.items()}
        inside, failed = parts_within(self._settings, parts, ranges, workers)
        if failed or not inside:
            return failed
        replaced = set(inside)
        every = in_order_of_time([*inside, *self._margins(parts, replaced)])

        def work(numbers: Iterator[int]) -> Iterator[_Read]:
            with Store.open(self._settings.store) as store, PartReader(Parsers(self._settings), every) as reader:
                pending, segments = Pending(self._settings, store), dict[int, list[Segment] | Unavailable]()
                for number in numbers:
                    if pending.weight >= COMMIT_EVENTS:
                        yield _results(pending, segments, self._timed)
                        segments = {}
                    segments[number] = self._read_part(reader, every[number], pending, every[number] in replaced)
                pending.deltas(time.time())
                yield _results(pending, segments, self._timed)

        total = sum(part.size for part in every)
        for read in on_every_core(every, work, lambda count: advance(count, total), workers=workers, unbroken=True):
            add(read.deltas)
            self.totals.add(read.totals)
            self._timed |= read.timed
            for name, packed in read.collected.items():
                self._pending.collectors[name].add_packed(packed)
            for number, segments in read.segments.items():
                if isinstance(segments, Unavailable):
                    part = every[number]
                    failed |= dict.fromkeys(part.log.parts() if segments.damaged else [part], str(segments))
                elif every[number] in replaced:
                    self.rebuilt[every[number]] = segments
        return failed

    def _margins(self, parts: Sequence[Part], replaced: set[Part]) -> Iterator[Part]:
        """The parts either side of the ranges that a collector needs to judge what is inside."""
        if margin := self._pending.margin:
            near = {
                source: joined((start - margin, end + margin) for each in choice.ranges.values() for start, end in each)
                for source, choice in self.plan.choices.items()
            }
            starts = {part.log: part.segment.start for part in reversed(parts)}
            for part in self.plan.present([part for log in starts for part in log.parts()]):
                wanted = overlap(part.segment.times, near.get(part.source, ())) and part not in replaced
                if wanted and part.segment.start >= starts[part.log] and part.log.position.dataset == "access":
                    yield part

    def _read_part(
        self, reader: PartReader, part: Part, pending: Pending, replaced: bool
    ) -> list[Segment] | Unavailable:
        setup, rejects = self._today.setup(part), pending.totals.rejects.total()

        def add(parsed: Parsed, _: int) -> None:
            if replaced:
                self._timed.update(part.source for events in parsed.events if "duration" in events.measures)
                pending.add(setup.source, part.log.position.path, parsed)
            else:
                pending.add_margin(setup.source, parsed)

        try:
            segments = reader.read(part, add, setup)
        except Unavailable as error:
            return error
        # Another format may rightly find fewer events in the same lines, as long as it rejects none.
        doubtful = pending.totals.rejects.total() > rejects or setup.source.format == part.setup.source.format
        if doubtful and sum(segment.events for segment in segments) < part.segment.events:
            return Unavailable(f"{part.log.position.path}: lines that were counted before do not match today's format")
        return segments

    def _read_on(self, latest: list[KnownLog], add: Callable[[list[Delta]], None], workers: int | None) -> None:
        """Take in what the daemon or an ingest has counted meanwhile, some of it in the periods to be replaced."""
        grown: dict[KnownLog, int] = {}
        for new in latest:
            log = self.plan.logs.setdefault(new.entry.key, new)
            if log.position.rebuilds != new.position.rebuilds:
                raise LogsketchError("another rebuild ended first, so nothing was changed; run the command again")
            if log is new or log.entry.record != new.entry.record:
                grown[log] = 0 if log is new else log.grow_to(new)
        parts = [
            part for log, first in grown.items() for part in log.parts()[first:] if part.source in self.plan.choices
        ]
        find_files(list({part.log: None for part in parts}), list(self.plan.logs.values()), self._settings)
        for problem in self._read_parts(parts, add, workers).values():
            raise LogsketchError(f"{problem}; it changed during the rebuild, so nothing was changed")

    def _rewrite_indexes(self, tx: WriteTransaction) -> None:
        for part, segments in self.rebuilt.items():
            part.log.splice(part, segments)
            setup = self._today.setup(part)
            part.log.setups[setup.key] = setup
        for log in {part.log for part in self.rebuilt}:
            before, accepted = log.position, sum(segment.events for segment in log.segments)
            waiting = before.rejected.lines if before.rejected else 0
            position = replace(
                before,
                index=appended((), log.segments),
                accepted=accepted,
                rejects=max(before.rejects + before.accepted - accepted, waiting),
                rebuilds=before.rebuilds + 1,
            )
            tx.set_record(POSITIONS, log.entry.key, positions.encode(position))
            for key in {segment.setup for segment in log.segments} - {""}:
                tx.set_record(SETUPS, key, setups.encode(log.setups[key]))
            if log.file and str(log.file.path) != before.path:
                tx.set_record(COPIES, log.entry.key, os.fsencode(log.file.path))


def _results(pending: Pending, segments: dict[int, list[Segment] | Unavailable], timed: set[str]) -> _Read:
    """Take out of `pending` all that is ready."""
    collected = {name: collector.pack() for name, collector in pending.collectors.items()}
    for collector in pending.collectors.values():
        collector.clear()
    totals, pending.totals = pending.totals, Totals()
    return _Read(segments, pending.take_deltas(), collected, totals, timed)

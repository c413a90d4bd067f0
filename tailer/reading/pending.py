"""The work since the last commit: the one place where parsed lines are collected, and where they are committed."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from time import time
from typing import Protocol

from ...config.datasets import DATASETS
from ...config.settings import Settings
from ...config.sources import Source
from ...config.times import MINUTE
from ...sketches.batch import Batch, Delta
from ...sketches.counters import Tally
from ...sketches.events import Events
from ...sketches.store.compaction import day_tables
from ...sketches.store.store import Change, Store, WriteTransaction
from ..enrich.texts import TextCollector
from ..ledger.ledger import Ledger
from ..ledger.proxies import note_proxies
from ..parsing import Parsed, RawFields
from .totals import Totals

_RECENT = 5 * MINUTE
_FEW_EVENTS = 500
"""Hundreds of files with a few new lines each are joined, because a call on arrays costs as much as these events."""


Ranges = Mapping[str, Mapping[str, Sequence[tuple[int, int]]]]
"""By host and source."""


class Collector(Protocol):
    """Gathers something beside the cells, and commits it with them."""

    @property
    def weight(self) -> int:
        """The memory that it holds, in events."""

    def pack(self) -> list[bytes]: ...
    def add_packed(self, parts: Iterable[bytes]) -> None: ...
    def commit(self, tx: WriteTransaction, now: float, *, counters: bool = False) -> None: ...
    def clear(self) -> None: ...


class DatasetCollector(Collector, Protocol):
    """Finds the events of a further dataset among the requests of access logs."""

    notes: set[str]
    margin: int
    """How many seconds either side of a range it must see to count that range again."""

    def refresh(self) -> None:
        """Reload the files that it depends on, if they have changed."""

    def add(self, requests: RawFields, source: Source) -> Events:
        """Take what it needs, and give the events that can be counted at once."""

    def replace(self, tx: WriteTransaction, now: float, ranges: Ranges) -> None:
        """In place of `commit`, when the ranges have been emptied."""


class Pending:
    """Only the daemon's has a tally: `ingest` does not move the Prometheus counters."""

    def __init__(self, settings: Settings, store: Store | None = None, *, tallying: bool = False) -> None:
        """With the `store`, values that were heavy on earlier days keep their rows."""
        self._settings = settings
        self._new_batch = partial(Batch, settings, partial(day_tables, store)) if store else partial(Batch, settings)
        self._batch = self._new_batch()
        self._small: list[Events] = []
        self._small_count = 0
        self._deltas: list[Delta] = []
        self._datasets: dict[str, DatasetCollector] = {
            name: dataset.collector(settings)
            for name, dataset in DATASETS.items()
            if dataset.collector and dataset.section and getattr(settings, dataset.section)
        }
        self._texts = TextCollector(settings.messages)
        self.collectors: dict[str, Collector] = {**self._datasets, "messages": self._texts}
        self.margin = max((each.margin for each in self._datasets.values()), default=0)
        self.tally = Tally(settings) if tallying else None
        self.totals = Totals()

    @property
    def weight(self) -> int:
        """The memory that is waiting for a commit, in events."""
        return self._batch.weight + self._small_count + sum(each.weight for each in self.collectors.values())

    def refresh(self) -> None:
        for collector in self._datasets.values():
            collector.refresh()

    def add(self, source: Source, name: str, parsed: Parsed, *, history: bool = False) -> None:
        """Of `history`, the counters get only the last few minutes."""
        for events in parsed.events:
            if history and self.tally is not None:
                self._batch.add(events)
                if len(recent := events.take(events.times >= time() - _RECENT)):
                    self.tally.add(recent)
            elif len(events) < _FEW_EVENTS:
                self._small.append(events)
                self._small_count += len(events)
            else:
                self._add_events(events)
        if len(self._small) >= _FEW_EVENTS:
            self._add_small()
        self._texts.add(parsed.messages)
        for collector in self._datasets.values():
            for requests in parsed.raw:
                self._batch.add(collector.add(requests, source))
            self.totals.notes |= collector.notes
        if parsed.behind_proxy is not None:
            self.totals.behind_proxy[source.name] = parsed.behind_proxy
        self.totals.notes.update(f"{source.name}: {hint}" for hint in parsed.hints)
        if not history:
            self._tally_rejects(source, parsed)
        self.totals.add(Totals(parsed.accepted, parsed.rejects, parsed.consumed, [(name, r) for r in parsed.samples]))

    def add_margin(self, source: Source, parsed: Parsed) -> None:
        """For lines that are not to be counted, but that the datasets' collectors must see."""
        for collector in self._datasets.values():
            for requests in parsed.raw:
                collector.add(requests, source)

    def add_to_tally(self, source: Source, name: str, parsed: Parsed) -> None:
        """For lines that the store has already."""
        assert self.tally is not None
        for events in parsed.events:
            self.tally.add(events)
        self._tally_rejects(source, parsed)

    def _add_events(self, events: Events) -> None:
        self._batch.add(events)
        if self.tally is not None:
            self.tally.add(events)

    def _add_small(self) -> None:
        for dataset in {events.dataset for events in self._small}:
            self._add_events(Events.concatenate([events for events in self._small if events.dataset == dataset]))
        self._small, self._small_count = [], 0

    def _tally_rejects(self, source: Source, parsed: Parsed) -> None:
        if self.tally is not None:
            for reason, count in parsed.rejects.items():
                self.tally.reject(source.name, reason, count)

    def deltas(self, now: float) -> list[Delta]:
        """The cells so far. Making them is the costly part of a commit, and needs no store."""
        self._add_small()
        if self._batch.weight:
            self._deltas += self._batch.finish(now)
        return self._deltas

    def take_deltas(self) -> list[Delta]:
        """Hand over the cells that are ready, for a caller that needs no position to go with them."""
        deltas, self._deltas = self._deltas + self._batch.take(), []
        return deltas

    def commit(self, ledger: Ledger, now: float, changes: Iterable[Change] = ()) -> Totals:
        """Store the cells, the counters and the positions together, or raise and store nothing.

        Either way nothing is pending afterwards. After a failure the lines are simply read again from the stored
        positions, so memory does not grow while the store is out of order.
        """
        totals = self.totals
        try:
            deltas = self.deltas(now)
            changes = [*ledger.changes(), *changes]
            if self.tally is not None:
                with ledger.store.read() as before:
                    changes += self.tally.changes(before, self._settings)
            if deltas or changes:
                with ledger.store.write() as tx:
                    tx.change(changes)
                    note_proxies(tx, totals.behind_proxy)
                    tx.append(deltas)
                    self.commit_collected(tx, now)
        finally:
            self.discard(ledger)
        return totals

    def commit_collected(self, tx: WriteTransaction, now: float) -> None:
        for collector in self.collectors.values():
            if collector.weight:
                collector.commit(tx, now, counters=self.tally is not None)
                collector.clear()

    def replace_collected(self, tx: WriteTransaction, now: float, ranges: Ranges) -> None:
        for collector in self._datasets.values():
            collector.replace(tx, now, ranges)
        self._texts.commit(tx, now)

    def discard(self, ledger: Ledger) -> None:
        ledger.clear()
        if self._batch.weight:
            self._batch = self._new_batch()
        for collector in self.collectors.values():
            collector.clear()
        self._deltas, self._small, self._small_count = [], [], 0
        self.tally = None if self.tally is None else Tally(self._settings)
        self.totals = Totals()

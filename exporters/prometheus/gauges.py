"""Keeping the window gauges fresh, and within the series that the counters leave."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from ...config.errors import LogsketchError
from ...config.settings import Settings
from ...config.times import MINUTE
from ...sketches.store.store import ReadTransaction, Store
from .families import Family, labelled
from .running import Block, RunningMerge, window_blocks
from .windows import WINDOWS, Gauge, Subject, Window, WindowRange, overall_gauges, retained, subjects, top_gauges

REFRESH_WAIT = 0.5
"""Seconds that a scrape waits for fresher gauges when it has some to show."""
_SAVED_UP = 120
"""Unused CPU time is kept for this many seconds, so that someone who tries a few requests sees them at once."""
_LONGEST_REST = 600


@dataclass(eq=False)
class _Group:
    """Gauges that are worked out together: a window's top lists or, with no window, the overall figures."""

    subject: Subject
    window: Window | None
    running: RunningMerge = field(default_factory=RunningMerge)
    gauges: list[Gauge] = field(default_factory=list)
    time: float = -math.inf
    state: tuple[object, object] = None, None
    """Of the store and the windows' starts. While it stays the same, so do the blocks."""
    blocks: list[list[Block]] | None = None
    count: float = 0
    """The window's events at that time."""

    def age(self, now: float) -> float:
        """As a share of the greatest that is allowed. A clock that was set back ages it too."""
        return abs(now - self.time) / (self.window.max_age if self.window else MINUTE)

    def is_due(self, now: float, count: float) -> bool:
        """Also soon after its count has moved by half, as after an import."""
        return self.age(now) >= 1 or (now - self.time >= 5 * MINUTE and abs(count - self.count) > self.count / 2)

    def current(self, now: float) -> list[Gauge]:
        """Nothing once it is far too old, as after a pause in scraping."""
        if self.age(now) >= 2:
            return []
        # Datasets may share a prefix. The one without overall figures then gives its own name.
        kind = ("top" if self.subject.dataset.distinct else self.subject.name) if self.window else "window"
        labels = labelled(window=self.window.name if self.window else "")
        text = "When these gauges were worked out"
        return [*self.gauges, self.subject.gauge(f"{kind}_end_timestamp_seconds", text, labels, self.time)]


class Gauges:
    """A store's own overall figures are brought up to date in every scrape.

    The others cost more, so a thread refreshes them: when they are due, and sooner within `metrics.cpu_percent`.
    Nothing runs unless somebody scrapes.
    """

    def __init__(self, settings: Settings, complain: Callable[[LogsketchError], None]) -> None:
        self.settings, self._complain = settings, complain
        self._groups: dict[tuple[Subject, Window | None], _Group] = {}
        self._rest_until = -math.inf
        self._worker: threading.Thread | None = None
        self.closed = False

    def current(self, tx: ReadTransaction, now: float, longest_wait: float) -> list[Gauge]:
        """For one caller at a time. Only the scrape that starts the thread waits for it."""
        groups = [
            self._groups.setdefault((subject, window), _Group(subject, window))
            for subject in subjects(tx)
            for window in (None, *WINDOWS)
            if (self.settings.metrics.top if window else subject.dataset.distinct)
        ]
        costly = [group for group in groups if group.window or group.subject.fleet]
        for group in groups:
            if not group.window and not group.subject.fleet:
                self._refresh(tx, group, now)
        if not (self._worker and self._worker.is_alive()) and (waiting := self._waiting(tx, costly, now)):
            work = (Store.open(tx.path), waiting, tx.origins(), now)
            self._worker = threading.Thread(target=self._work, args=work, name="gauges", daemon=True)
            self._worker.start()
            missing = any(group.age(now) >= 2 for group in costly)
            self._worker.join(longest_wait if missing else min(longest_wait, REFRESH_WAIT))
        return [gauge for group in groups for gauge in group.current(now)]

    def _waiting(self, tx: ReadTransaction, groups: list[_Group], now: float) -> list[_Group]:
        """Those that may have changed and are to be refreshed. An idle daemon has none, and starts no thread."""
        origins, waiting = tx.origins(), []
        for group in groups:
            if group.state == (origins, self._ranges(group, now)):
                group.time = now
            elif self._has_turn(group, origins, now):
                waiting.append(group)
        return waiting

    def _has_turn(self, group: _Group, origins: object, now: float) -> bool:
        """Spare time goes to new events. A window that has only moved on waits until it is due."""
        spare_time = self.settings.metrics.cpu_percent > 0 and now >= self._rest_until
        return (spare_time and group.state[0] != origins) or group.is_due(now, self._count(group))

    def _ranges(self, group: _Group, now: float) -> list[WindowRange]:
        windows = [group.window] if group.window else WINDOWS
        return list(retained((window.at(now) for window in windows), self.settings, now))

    def _work(self, store: Store, groups: list[_Group], origins: object, now: float) -> None:
        share = self.settings.metrics.cpu_percent / 100
        with store:
            for group in sorted(groups, key=lambda group: -group.age(now)):
                if not self.closed and self._has_turn(group, origins, now):
                    started = time.thread_time()
                    try:
                        with store.read() as tx:
                            self._refresh(tx, group, now)
                    except LogsketchError as error:
                        self._complain(error)
                    rest = (time.thread_time() - started) / (share or math.inf)
                    self._rest_until = min(max(self._rest_until, now - _SAVED_UP) + rest, now + _LONGEST_REST)

    def _refresh(self, tx: ReadTransaction, group: _Group, now: float) -> None:
        subject, ranges = group.subject, self._ranges(group, now)
        if (state := (tx.origins(), ranges)) != group.state:
            query = replace(subject.query(self.settings), by=("bot",) * subject.has_bots)
            blocks = window_blocks(tx, query, ranges) if ranges else []
            if blocks != group.blocks and group.window:
                group.gauges = self._top_gauges(tx, subject, ranges[0], blocks) if any(blocks) else []
            elif blocks != group.blocks:
                found = zip(ranges, group.running.overall(tx, query, blocks), strict=True)
                group.gauges = [
                    gauge for each, rows in found for gauge in overall_gauges(subject, query, each.window, rows)
                ]
            group.state, group.blocks = state, blocks
        group.time, group.count = now, self._count(group)

    def _top_gauges(self, tx: ReadTransaction, subject: Subject, during: WindowRange, blocks: object) -> list[Gauge]:
        """In a young or quiet store, another window often holds just the same."""
        for other in list(self._groups.values()):
            if other.subject == subject and other.window and other.blocks == blocks:
                renamed = {"window": during.window}
                return [each._replace(labels=labelled(**dict(each.labels) | renamed)) for each in other.gauges]
        lists = subject.dataset.top_lists
        return [gauge for name in lists for gauge in top_gauges(tx, self.settings, subject, name, during)]

    def _count(self, group: _Group) -> float:
        """The events in a group's window, by the overall gauges."""
        if not group.window or not (overall := self._groups.get((group.subject, None))):
            return 0
        name, labels = f"_window_{group.subject.dataset.count}", labelled(window=group.window.name)
        return sum(gauge.value for gauge in overall.gauges if gauge.name.endswith(name) and gauge.labels == labels)


def gauge_families(gauges: Iterable[Gauge], room: int = sys.maxsize) -> list[Family]:
    """The gauges in at most `room` series. Every list is shortened alike, and a value keeps all its gauges or none."""
    gauges = list(gauges)
    if len(gauges) > room:
        gauges.sort(key=lambda gauge: gauge.rank)
        first_without_room = gauges[room].rank
        gauges = [gauge for gauge in gauges[:room] if gauge.rank < first_without_room or not gauge.rank]
    families: dict[str, Family] = {}
    for name, text, labels, value, _ in gauges:
        if name not in families:
            families[name] = Family(name, "gauge", text)
        families[name].samples["", labels] = value
    return list(families.values())

"""The daemon's reading, one turn at a time. The caller owns the clock and does the waiting."""

import logging
import os
import resource
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from heapq import nlargest
from itertools import filterfalse

from ...config.settings import Settings
from ...config.text import printable
from ...sketches.health import Health, SourceHealth
from ...sketches.store.store import Conflict, Store, StoreError
from ..files.content import BLOCK, Heartbeat
from ..files.finding import GIVEN
from ..files.names import source_name
from ..ledger.ledger import Ledger
from ..parsing import Parsers
from ..reading.logfile import ReadContext, Role
from ..reading.pending import Pending
from ..reading.together import read_together
from ..reading.totals import Warnings
from .gaps import Gaps
from .records import DaemonRecords, Problem
from .search import Search
from .tracked import Tracked

log = logging.getLogger(__name__)

MAX_OPEN = min(1000, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2)
"""Files beyond these are opened each time that they have grown."""
MAX_CHECKED = 5000
"""The most recently written files are checked in each turn, and the rest with each search."""
SEARCH_INTERVAL = 120
"""Seconds between searches while no folder has changed."""
_TURN_EVENTS = 100_000
_TURN_SECONDS = 1.0
_QUICK_RETRIES = 3
"""After this many conflicts in a row, the next try waits for its turn."""


class Follower:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        health: Health,
        parsers: Parsers,
        heartbeat: Heartbeat = lambda: None,
        watch: Callable[[set[str]], None] = lambda _: None,
    ) -> None:
        self._health, self._heartbeat, self._watch = health, heartbeat, watch
        self._files: dict[tuple[int, int], Tracked] = {}
        self._checked: list[Tracked] = []
        self._open = 0
        self._warnings = Warnings()
        self._said: set[str] = set()
        self._failing = False
        self._conflicts = 0
        self.configure(settings, store, parsers)
        health.counters_ready = bool(self._records.milestones.stored)

    def configure(self, settings: Settings, store: Store, parsers: Parsers) -> None:
        """Go on with other settings or another connection. Open files stay open, so that none is lost meanwhile."""
        pending = Pending(settings, store, tallying=True)
        with store.read() as tx:
            self._records = DaemonRecords(tx)
        self._context = ReadContext(Role.DAEMON, parsers, Ledger(store, settings), pending, self._heartbeat)
        self._search = Search(settings, self._records)
        self._gaps = Gaps(self._records.followed)
        known = {*self._records.preexisting.stored, *(each.pattern for each in self._records.followed.stored.values())}
        self._new_patterns = self._search.patterns.keys() - known
        self._searched = -float("inf")
        self._reconfigured = True

    def poll(self, now: float) -> bool:
        """Read what is new and commit it. True if there is more to do at once. Raises `StoreError`."""
        touched: list[Tracked] = []
        try:
            searched = self._find(now)
            for file in self._checked:
                file.look(now)
            due = [file for file in (self._files.values() if searched else self._checked) if file.is_due(now)]
            if not due and not searched:
                return False
            more = self._read(due, touched, now)
            self._commit(now, complete=not more)
        except (Conflict, StoreError) as error:
            self._context.pending.discard(self._context.ledger)
            for file in touched:
                file.start_over(self._context)
            self._searched = -float("inf")
            if isinstance(error, Conflict):
                self._conflicts += 1
                return self._conflicts <= _QUICK_RETRIES
            self._failing, self._health.caught_up = True, False
            self._health.failed_commits += 1
            self._publish()
            raise
        self._release(touched)
        self._publish()
        self._failing, self._conflicts = False, 0
        # A few unread lines do not count as being behind; a backlog does.
        self._health.caught_up = not more or (self._health.caught_up and sum(file.lag for file in due) < BLOCK)
        return more

    def close(self) -> None:
        for file in self._files.values():
            file.close()

    def _find(self, now: float) -> bool:
        if 0 <= now - self._searched < SEARCH_INTERVAL and not self._gaps.is_searching and not self._search.is_stale():
            return False
        found = self._search.files(self._context.ledger, self._gaps.missing_patterns())
        self._searched = now
        for file in self._files.values():
            file.listed = False
        for new in found:
            inode = new.status.st_dev, new.status.st_ino
            if inode not in self._files:
                self._files[inode] = Tracked(new, now)
            elif not self._files[inode].listed:
                self._files[inode].relist(new, now)
        self._drop_unreachable()
        self._rank()
        self._watch(self._search.log_folders)
        return True

    def _drop_unreachable(self) -> None:
        for inode, file in list(self._files.items()):
            if self._reconfigured:
                file.start_over(self._context)
            if not file.listed and (not file.is_open or file.found.pattern not in self._search.patterns):
                file.close()
                del self._files[inode]
        self._reconfigured = False

    def _rank(self) -> None:
        """Decide which files are being written, and which are worth a look in every turn."""
        named = [file for file in self._files.values() if file.listed and file.found.named]
        newest: dict[tuple[str, str], Tracked] = {}
        for file in sorted(named, key=lambda file: file.modified):
            folder, name = os.path.split(file.found.path)
            newest[folder, source_name(name) if file.found.path != file.found.pattern else name] = file
        current = set(newest.values())
        for file in self._files.values():
            file.current = file in current
        recent = set(nlargest(MAX_CHECKED, named, key=lambda file: file.modified))
        self._checked = [file for file in self._files.values() if file in recent or not file.retired]

    def _read(self, due: list[Tracked], touched: list[Tracked], now: float) -> bool:
        """Older files come first, but a backlog does not hold up the files that are nearly up to date."""
        self._context.parsers.refresh()
        self._context.pending.refresh()
        self._context.ledger.refresh()
        deadline = time.monotonic() + _TURN_SECONDS
        self._open = sum(file.is_open for file in self._files.values())
        for file in sorted(
            self._read_together(due, touched, now),
            key=lambda file: (file.lag > BLOCK or not file.is_open, file.modified),
        ):
            touched.append(file)
            self._open += not file.is_open
            file.history |= not file.key and self._starts_late(file)
            more = True
            while more:
                more = file.read_block(self._context, now)
                if file.key:
                    self._gaps.saw(file.key, file.size)
                # While the store is out of order, a little is enough to find out whether it still is.
                limit = 1 if self._failing else _TURN_EVENTS
                if self._context.pending.weight >= limit or time.monotonic() > deadline:
                    return more or len(touched) < len(due)
            if self._open > MAX_OPEN and file.listed:
                file.close()
                self._open -= 1
        return False

    def _read_together(self, due: list[Tracked], touched: list[Tracked], now: float) -> list[Tracked]:
        """Gives the files that must still be read one by one."""
        opened = {each: file for file in due if (each := file.caught_up_file)}
        ends = {each: file.end(now) for each, file in opened.items()}
        for each in read_together(ends, self._context.pending) if len(opened) > 1 and not self._failing else ():
            touched.append(file := opened[each])
            file.note_read(ends[each])
            self._gaps.saw(each.key or "", file.size)
        return list(filterfalse(set(touched).__contains__, due))

    def _starts_late(self, file: Tracked) -> bool:
        """Whether a file has a backlog because it could not be read, or was not followed, when the counters began."""
        records, found = self._records, file.found
        if not records.milestones.stored or not found.named or not found.status.st_size:
            return False
        barred = not records.problems.stored.keys().isdisjoint([printable(found.path), found.pattern])
        return (barred or found.pattern in self._new_patterns) and all(
            followed.path != printable(found.real_path) for followed in records.followed.stored.values()
        )

    def _commit(self, now: float, complete: bool) -> None:
        records, pending, files = self._records, self._context.pending, self._files.values()
        assert pending.tally is not None
        self._gaps.account(files, self._search.patterns, self._context.ledger, pending.tally, complete)
        records.problems.wanted = self._search.problems | {
            printable(file.found.path): Problem(file.found.source.name, message)
            for file in files
            if (message := file.unreadable or file.mismatch)
        }
        if complete and not records.milestones.stored and self._search.patterns:
            records.milestones.wanted = {"caught_up": now}
        totals = pending.commit(self._context.ledger, now, records.changes())
        records.committed()
        self._gaps.committed()
        self._warnings.show(totals)
        if totals.text_bytes:
            self._health.last_commit = now
        self._health.counters_ready |= complete
        if complete:
            self._new_patterns.clear()

    def _release(self, touched: list[Tracked]) -> None:
        """Only after the commit, because until then a handle may be the only way to a file's lines."""
        for file in touched:
            if file.retired:
                file.close()
        self._checked = [file for file in self._checked if file.listed or file.is_open]

    def _publish(self) -> None:
        by_source: dict[str, list[Tracked]] = defaultdict(list)
        for source in self._search.patterns.values():
            if source.name != GIVEN:
                by_source[source.name] = []
        for file in self._files.values():
            if file.listed or file.is_open:
                by_source[file.found.source.name].append(file)
        barred = Counter(problem.source for problem in self._search.problems.values())
        self._health.sources = tuple(
            _source_health(name, by_source[name], barred[name]) for name in sorted({*by_source, *barred})
        )
        # Once for each file, though the figures in its message may change as it grows.
        problems = {path: problem.message for path, problem in self._records.problems.wanted.items()}
        problems |= self._search.awaited
        for subject in sorted(problems.keys() - self._said):
            log.warning("%s", problems[subject])
        self._said = set(problems)


def _source_health(name: str, files: list[Tracked], barred_places: int) -> SourceHealth:
    return SourceHealth(
        name,
        files=sum(not file.retired for file in files),
        lag_bytes=sum(file.lag for file in files),
        unreadable=barred_places + sum(bool(file.unreadable) for file in files),
        mismatched=sum(bool(file.mismatch) for file in files),
    )

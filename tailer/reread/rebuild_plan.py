"""What a rebuild is to replace: the logs that it has, and the periods of each source that they cover."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import tzinfo
from typing import NamedTuple

from ...config.datasets import DATASETS
from ...config.errors import UsageError, suggest
from ...config.settings import Settings
from ...config.times import HOUR
from ...sketches.periods import joined
from ...sketches.store.replacing import deletion_edges, stored_events
from ...sketches.store.store import ReadTransaction, Store
from ..ledger.index import Interval, overlap
from .counts import HostPeriod, stored_counts
from .indexing import index_logs
from .logs import KnownLog, Part, find_files, known_logs
from .replaceable import Choice, choose
from .selection import format_ranges
from .today import CurrentSetups


class Scope(NamedTuple):
    window: Interval
    source: str | None = None
    host: str | None = None


class Plan:
    def __init__(self, settings: Settings, scope: Scope, today: CurrentSetups) -> None:
        self._settings, self._scope, self._today = settings, scope, today
        self._lost: list[Part] = []
        self.problems: list[str] = []
        self._stored = self._find_logs()
        self.choices: dict[str, Choice] = {}
        """By source."""
        self.do_without({})

    def do_without(self, failed: Mapping[Part, str]) -> None:
        """Choose the periods anew: a part that cannot be read is as good as gone."""
        self._lost += failed
        self.choices = {source: self._choose(source, counts) for source, counts in self._stored.items()}
        self.problems = list(dict.fromkeys([*self.problems, *failed.values()]))

    def _find_logs(self) -> dict[str, Counter[HostPeriod]]:
        """Gives the store's counts by source, as they were when the logs' positions were these."""
        scope = self._scope
        with Store.open(self._settings.store) as store, store.read() as tx:
            self.logs = {log.entry.key: log for log in known_logs(tx)}
            names = sorted({part.source for part in self.parts()})
            if scope.source is not None and scope.source not in names:
                hint = f"; {suggest(scope.source, names)}" if names else ""
                raise UsageError(f"--source: this store has read no log of source {scope.source!r}{hint}")
            counts = stored_counts(tx)
            stored = {name: counts[name] for name in names if scope.source in (None, name)}
            self._require_collectors(tx, stored)
            self._cuts = {name: deletion_edges(tx, name) for name in stored}
        logs = list(
            {
                part.log: None
                for part in self.parts()
                if part.source in stored and (not part.segment.setup or self._is_near(part))
            }
        )
        find_files(logs, list(self.logs.values()), self._settings)
        if unindexed := [log for log in logs if not log.is_indexed and log.parts()[0].is_whole]:
            self.problems += index_logs(unindexed, self._settings, self._today.source, stored).values()
        return stored

    def _is_near(self, part: Part) -> bool:
        """Near enough to matter to a period of a day, and to a collector's margin."""
        start, end = self._scope.window
        return not part.segment.times or overlap(part.segment.times, [(start - 48 * HOUR, end + 48 * HOUR)])

    def _require_collectors(self, tx: ReadTransaction, sources: Iterable[str]) -> None:
        for name, dataset in DATASETS.items():
            if dataset.section and not getattr(self._settings, dataset.section):
                for source in sorted(stored_events(tx, name).keys() & set(sources)):
                    raise UsageError(
                        f"source {source} has {name} figures, which would be lost; give the --config with"
                        f" [{dataset.section}], or the options, that they were counted with"
                    )

    def parts(self) -> list[Part]:
        return [part for log in self.logs.values() for part in log.parts()]

    def present(self, parts: Sequence[Part]) -> list[Part]:
        ranges = defaultdict[KnownLog, list[Interval]](list)
        for part in self._lost:
            ranges[part.log].append((part.segment.start, part.stop))
        lost = defaultdict(tuple, {log: joined(each) for log, each in ranges.items()})
        return [
            part
            for part in parts
            if part.segment.setup and part.is_whole and not overlap([(part.segment.start, part.stop)], lost[part.log])
        ]

    def _choose(self, source: str, stored: Counter[HostPeriod]) -> Choice:
        window, host = self._scope.window, self._scope.host
        parts = [part for part in self.parts() if part.source == source]
        present = self.present(parts)
        if any(part.setup.guessed for part in present):
            if len(present) == len(parts) and self._is_all_there(stored, {part.log for part in parts}):
                # Where each line went is not known, and does not matter if everything is replaced.
                times = [*(period[1:] for period in stored), *(each for part in parts for each in part.segment.times)]
                whole = min(times)[0] // HOUR * HOUR, -(-max(end for _, end in times) // HOUR) * HOUR
                return Choice({part.setup.host: [whole] for part in parts}, stored, [])
            self._lost += (guessed := [part for part in present if part.setup.guessed])
            paths = dict.fromkeys(part.log.position.path for part in guessed)
            self.problems += [f"{path}: the store's counts do not show in which hours its lines are" for path in paths]
            present = self.present(parts)
        choice = choose(self._settings, stored, present, list(set(parts) - set(present)), window, self._cuts[source])
        return choice if host is None else choice.of_host(host)

    def _is_all_there(self, stored: Counter[HostPeriod], logs: set[KnownLog]) -> bool:
        hosts = {period.host for period in stored} | {part.setup.host for log in logs for part in log.parts()}
        return (
            len(hosts) == 1
            and self._scope.host in (None, *hosts)
            and all(overlap([period[1:]], [self._scope.window]) for period in stored)
            and stored.total() <= sum(log.position.accepted for log in logs)
        )

    def kept(self, zone: tzinfo) -> Iterator[str]:
        """A sentence for each source and host with periods that cannot be replaced."""
        for source, choice in self.choices.items():
            for host in sorted({period.host for period in choice.kept}):
                periods = format_ranges((period[1:] for period in choice.kept if period.host == host), zone)
                yield f"Source {source} on {host} stays as it is for {periods}, whose logs are partly or wholly gone."

    def ranges(self) -> dict[str, dict[str, list[Interval]]]:
        """By host and source."""
        ranges: dict[str, dict[str, list[Interval]]] = defaultdict(dict)
        for source, choice in self.choices.items():
            for host, intervals in choice.ranges.items():
                ranges[host][source] = list(intervals)
        return dict(ranges)

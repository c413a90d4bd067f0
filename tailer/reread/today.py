"""How today's configuration would read a log, and where that differs from how it was read."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from ...config.settings import Settings
from ...config.sources import Source
from ...config.text import printable
from ...sketches.periods import joined
from ...sketches.store.store import ReadTransaction, WriteTransaction
from ..ledger.index import ALWAYS, Interval, overlap, without
from ..ledger.setup import VERSION, Setup, rules_of
from .logs import Part, find_files, known_logs

_PASSED_OVER = "passed_over"


class CurrentSetups:
    def __init__(self, settings: Settings, options: Mapping[str, Any] = {}) -> None:
        """`options` are keys of a source, from the command line."""
        self._settings, self._options, self._rules = settings, options, rules_of(settings)
        self._configured = {source.name: source for source in settings.sources}
        self._setups: dict[tuple[str, str], Setup] = {}

    def source(self, name: str, recorded: Source | None = None) -> Source:
        """A source that is not configured keeps what the command line once gave it."""
        return replace(self._configured.get(name) or recorded or Source(name=name, paths=()), **self._options)

    def setup(self, part: Part) -> Setup:
        key = part.segment.setup, part.log.position.path
        if key not in self._setups:
            source = self.source(part.source, part.setup.source)
            host = source.host_of(Path(part.log.position.path)) or part.setup.host
            self._setups[key] = Setup.of(self._settings, source, host, self._rules)
        return self._setups[key]

    def changes(self, part: Part) -> list[str]:
        """What would make a part's figures differ."""
        if not part.segment.setup:
            return [VERSION]
        return self.setup(part).differences(part.setup, part.log.position.dataset)


def note_passed_over(tx: WriteTransaction, source: str, periods: Iterable[Interval]) -> None:
    """Remember what a rebuild had to leave, so that the user is not told to rebuild it again."""
    if intervals := joined([*_passed_over(tx, source), *periods]):
        tx.set_record(_PASSED_OVER, source, msgspec.msgpack.encode(intervals))


def _passed_over(tx: ReadTransaction, source: str) -> list[Interval]:
    record = tx.record(_PASSED_OVER, source)
    return msgspec.msgpack.decode(record, type=list[Interval]) if record else []


def outdated(tx: ReadTransaction, settings: Settings, config: Path | None, store: Path | None) -> list[str]:
    """A sentence for each source whose logs would give other figures today. The paths go into the command."""
    options = shlex.join(
        word for name, path in (("--config", config), ("--store", store)) if path for word in (name, str(path))
    )
    today, every = CurrentSetups(settings), known_logs(tx)
    # Without the configuration, only an upgrade can be told from a setting that was simply not given.
    configured = bool(settings.sources) or rules_of(settings) != rules_of(Settings())
    rebuildable = cache(lambda source: without(ALWAYS, _passed_over(tx, source)))
    changed = [
        (part, changes)
        for log in every
        for part in log.parts()
        if (not part.segment.setup or overlap(part.segment.times, rebuildable(part.source)))
        and (changes := today.changes(part))
        and (configured or changes == [VERSION])
    ]
    find_files(list({part.log: None for part, _ in changed}), every, settings)
    by_source: dict[str, dict[str, None]] = defaultdict(dict)
    for part, changes in changed:
        if part.is_whole:
            by_source[part.source] |= dict.fromkeys(changes)
    return [
        printable(
            f"Source {source} has past figures that would differ today, because of a change to {', '.join(changes)}."
            f" To read its logs again: logsketch rebuild --source {shlex.quote(source)} {options}".rstrip()
        )
        for source, changes in sorted(by_source.items())
    ]

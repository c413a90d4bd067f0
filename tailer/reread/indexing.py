"""Indexing the logs that were read without an index. What they were read with is worked out from the store's counts."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from ...config.errors import LogsketchError
from ...config.settings import Settings
from ...config.sources import Source
from ...config.times import zone
from ...sketches.store.store import Store
from ..ledger import position as positions
from ..ledger import setup as setups
from ..ledger.ledger import POSITIONS, SETUPS
from ..ledger.setup import VERSION, Setup
from .counts import HostPeriod, PartCounts, count_parts, in_periods
from .logs import KnownLog, Part

Fit = tuple[bool, int]
"""Whether the store has at least the events that were found, and how many of them it has exactly."""


def index_logs(
    logs: Sequence[KnownLog],
    settings: Settings,
    source_named: Callable[[str], Source],
    stored: dict[str, Counter[HostPeriod]],
) -> dict[KnownLog, str]:
    """Give these logs `segments`, in the store too if it can be written. Gives the reason for each that gets none."""
    best: dict[KnownLog, tuple[Fit, Setup, PartCounts]] = {}
    problems = {}
    waiting = [log.parts()[0] for log in logs]
    # A wrong zone is most often one that nobody chose.
    for timezone in (None, *dict.fromkeys([zone(None).key, "UTC"])):
        sources = [source_named(part.source) for part in waiting]
        tried = [
            Setup.of(settings, replace(each, timezone=timezone or each.timezone), "", {VERSION: "1"})
            for each in sources
        ]
        for part, setup, found in zip(waiting, tried, count_parts(waiting, settings, tried), strict=True):
            if found.problem:
                problems[part.log] = found.problem
                continue
            for host in dict.fromkeys([*_hosts(stored[part.source], settings.host), settings.host]):
                fit = _fit(found.hours, host, stored[part.source])
                if part.log not in best or fit > best[part.log][0]:
                    best[part.log] = fit, replace(setup, host=host, guessed=not fit[0]), found
        waiting = [
            part for part in waiting if part.log in best and best[part.log][0] < (True, part.segment.events // 2)
        ]
    for log, (_, setup, found) in best.items():
        if setup.timezone == zone(None).key:  # It need not have been chosen, so a configured zone may take its place.
            setup = replace(setup, source=replace(setup.source, timezone=None))
        log.setups[setup.key] = setup
        log.segments = [*(replace(segment, setup=setup.key) for segment in found.segments), *log.segments[1:]]
    with suppress(LogsketchError, OSError):
        _save([log.parts()[: len(best[log][2].segments)] for log in best if not best[log][1].guessed], settings)
    return {log: problem for log, problem in problems.items() if log not in best}


def _hosts(stored: Counter[HostPeriod], own: str) -> list[str]:
    return sorted({period.host for period in stored}, key=lambda host: (host != own, host))


def _fit(hours: Counter[HostPeriod], host: str, stored: Counter[HostPeriod]) -> Fit:
    found = in_periods(Counter({hour._replace(host=hour.host or host): n for hour, n in hours.items()}), stored)
    # What lies before the store's first period may have expired.
    first = min((period.start for period in stored), default=0)
    kept = {period: count for period, count in found.items() if period.start >= first}
    possible = bool(kept) and all(count <= stored[period] for period, count in kept.items())
    return possible, sum(count for period, count in kept.items() if count == stored[period])


def _save(indexed: list[list[Part]], settings: Settings) -> None:
    """The daemon may have read on meanwhile, which only adds segments."""
    if not indexed:
        return
    with Store.create(replace(settings, sources=())) as store, store.write() as tx:
        for parts in indexed:
            key, setup = parts[0].log.entry.key, parts[0].setup
            position = positions.decode(tx.record(POSITIONS, key) or b"\x80")
            if position.segments and not position.segments[0].setup:
                index = (*(part.segment for part in parts), *position.segments[1:])
                tx.set_record(SETUPS, setup.key, setups.encode(setup))
                tx.set_record(POSITIONS, key, positions.encode(replace(position, index=index)))

"""How many events some rows hold, by source and by the hours that an edit can take out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from time import gmtime, strftime
from typing import NamedTuple

from ...config.datasets import DATASETS
from ...config.text import listed
from ...config.times import DAY, HOUR
from ..editing import counts_between, counts_by_hour
from ..periods import Range, joined
from .families import families
from .pieces import Piece, StoredRollup
from .plan import in_chunks
from .reading import ReadTransaction

_MAX_NAMES = 10


class Count(NamedTuple):
    row: Piece
    hours: Range
    """One UTC hour, or a day whose hours the retention has merged. At a range's edge, it may be a part of either."""
    source: str
    events: int

    def meets(self, other: Range) -> bool:
        return self.hours[0] < other[1] and other[0] < self.hours[1]


def count_events(tx: ReadTransaction, rows: Iterable[Piece]) -> Iterator[Count]:
    """Each event once, though every rollup has it."""
    for chunk in in_chunks(_of_one_rollup(tx, rows)):
        for place, hours, source, events in counts_by_hour(tx.payloads(chunk), [row.period for row in chunk]):
            yield Count(chunk[place], hours, source, events)


def count_within(tx: ReadTransaction, rows: Iterable[Piece], within: Range) -> list[Count]:
    """The same for a range. A count reaches out of it only where a row cannot be parted at its edge."""
    rows, (since, until) = _of_one_rollup(tx, rows), within
    inner = {row for row in rows if since <= row.period.start // HOUR * HOUR and row.period.end <= until // HOUR * HOUR}
    counts = list(count_events(tx, [row for row in rows if row in inner]))
    for row in set(rows) - inner:
        found = counts_between(tx.delta(row).payload, row.period, within)
        counts += [Count(row, hours, source, events) for (hours, source), events in found.items()]
    return [each for each in counts if each.meets(within)]


def _of_one_rollup(tx: ReadTransaction, rows: Iterable[Piece]) -> list[Piece]:
    """For each origin's day, the rows of the rollup that has the most events."""
    first_forms = {form: family[0] for dataset in DATASETS for family in families(tx, dataset) for form in family}
    days = defaultdict[tuple[int, str, int], defaultdict[StoredRollup, list[Piece]]](lambda: defaultdict(list))
    for row in rows:
        if row.rollup in first_forms:
            days[row.origin, row.rollup.dataset, row.period.start // DAY][first_forms[row.rollup]].append(row)
    return [row for rollups in days.values() for row in max(rollups.values(), key=_fullness)]


def _fullness(rows: list[Piece]) -> tuple[int, int]:
    return sum(row.events for row in rows), -sum(row.size for row in rows)


def describe(counts: Iterable[Count]) -> str:
    """For a command that says what it will remove: "1,200 requests of www from ... to ..."."""
    events, sources, ranges = Counter[str](), set(), []
    for row, hours, source, count in counts:
        # A dataset with no distinct count only classifies another one's events.
        if (dataset := DATASETS[row.rollup.dataset]).distinct:
            events[dataset.count] += count
            sources.add(source)
            ranges.append(hours)
    if not ranges:
        return ""
    amounts = " and ".join(f"{count:,} {noun if count != 1 else noun[:-1]}" for noun, count in events.items())
    names = listed(sorted(sources), _MAX_NAMES)
    return f"{amounts} of {'source' if len(sources) == 1 else 'sources'} {names}, {show_range(ranges)}"


def show_range(ranges: Iterable[Range]) -> str:
    whole = joined(ranges)
    return f"from {show_time(whole[0][0])} to {show_time(whole[-1][1])}"


def show_time(moment: int) -> str:
    return strftime("%Y-%m-%d %H:%M UTC", gmtime(moment))

"""Replacing some ranges of some sources' history at once, as `rebuild` does.

The slow work is done without the write lock, into a file that has no name, so a kill leaves nothing behind.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from tempfile import TemporaryFile
from typing import NamedTuple, Self

from msgspec.structs import replace

from ...config.times import DAY
from ..batch import Delta
from ..periods import Range, joined
from . import editing, edits
from .counting import count_events
from .edits import Editor, Removal
from .errors import Conflict, Replaced
from .plan import EARLIEST, LATEST
from .store import ReadTransaction, Store, WriteTransaction


def stored_events(
    tx: ReadTransaction, dataset: str, since: int = EARLIEST, until: int = LATEST
) -> dict[str, dict[str, dict[Range, int]]]:
    """By source and host, the events that were read here in the smallest ranges that can be replaced."""
    found = defaultdict[str, dict[str, dict[Range, int]]](dict)
    for origin in tx.origins():
        rows = editing.rows_in(tx, origin.id, [(since, until)], dataset) if origin.read_here else []
        counts = list(count_events(tx, rows))
        days = {each.hours[0]: each.hours for each in counts if each.hours[1] - each.hours[0] == DAY}
        for _, own, source, events in counts:
            hours = days.get(own[0] // DAY * DAY, own)
            if since < hours[1] and hours[0] < until:
                totals = found[source].setdefault(origin.host, {})
                totals[hours] = totals.get(hours, 0) + events
    return dict(found)


def deletion_edges(tx: ReadTransaction, source: str) -> dict[str, set[int]]:
    """By host, the times inside days at which a source's deleted ranges start and end, unless rebuilt since."""
    found = defaultdict[str, set[int]](set)
    for origin in tx.origins():
        own = edits.origin_edits(tx, origin.id) if origin.read_here else ()
        for edit in sorted(own, key=lambda each: each.revision):
            if isinstance(edit, Removal) and (edit.sources is None or source in edit.sources):
                edges = found[origin.host]
                edges -= {edge for edge in edges for start, end in edit.ranges if start < edge < end}
                edges.update(edge for each in edit.ranges for edge in each if edit.erase and edge % DAY)
    return dict(found)


def _removals(ranges: Mapping[str, Sequence[Range]]) -> list[Removal]:
    """Sources with the same ranges share one, since a hub rewrites a shared row once for each."""
    sources = defaultdict(set)
    for source, each in ranges.items():
        sources[joined(each)].add(source)
    return [Removal(each, frozenset(names)) for each, names in sources.items()]


class _Staged(NamedTuple):
    delta: Delta
    """Without its payload, which is in the file."""
    offset: int
    size: int


class Replacement:
    """`add` the new cells, `prepare`, and then `swap` in a transaction. Until that commits, the store is unchanged."""

    def __init__(self, store: Store, ranges: Mapping[str, Mapping[str, Sequence[Range]]]) -> None:
        """`ranges` are by host and source, in whole UTC hours, or whole days where the retention has left only days."""
        self._store = store
        self._removals = {host: _removals(by_source) for host, by_source in ranges.items()}
        self._file = TemporaryFile(dir=store.path)  # noqa: SIM115 - closed by __exit__
        self._last: tuple[bytes, int] = b"", 0
        self._new = defaultdict[str | None, list[_Staged]](list)
        self._left: dict[int, editing.Prepared] = {}
        """What the other sources have in each old row, by the row's id."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, deltas: Iterable[Delta]) -> None:
        """Cells outside the ranges add to what is there."""
        for delta in deltas:
            self._new[delta.host].append(self._stage(delta))

    def prepare(self) -> None:
        """Take the sources out of the old rows ahead of `swap`, which then has little more to do than copy."""
        with self._store.read() as tx:
            origins = [origin for origin in tx.origins() if origin.read_here and origin.host in self._removals]
            rows = {origin: editing.touched_rows(tx, origin.id, self._removals[origin.host]) for origin in origins}
        for origin in origins:
            editor = Editor(self._removals[origin.host])
            for row in rows[origin]:
                with suppress(Replaced), self._store.read() as tx:
                    left = editor.edited(tx.delta(row))
                    self._left[row.id] = partial(self._load, self._stage(left)) if left else lambda: None

    def swap(self, tx: WriteTransaction) -> None:
        """Each day is one revision, so that a hub can take a long range in pages and never has half of a day."""
        new = defaultdict[str, defaultdict[int, list[_Staged]]](lambda: defaultdict(list))
        for host, staged in self._new.items():
            for each in staged:
                new[host or tx.host or ""][each.delta.period.start // DAY * DAY].append(each)
        for host in sorted(new.keys() | self._removals.keys()):
            origin, parts = tx.own_origin(host), defaultdict[int, list[Removal]](list)
            for removal in self._removals.get(host, ()):
                if editing.cuts_a_day(tx, origin, removal):
                    raise Conflict(f"the retention has made days of some hours of {host} meanwhile; try again")
                for day, part in removal.by_day(new[host]):
                    parts[day] += [part] if part.ranges else []
            tx.next_revision(origin)  # A writer's first revision notes how far the rows reach, so it needs them all.
            for day in sorted(new[host].keys() | parts.keys()):
                # The old rows go first, so that the new ones take their pages and the file need not shrink again.
                editing.apply_removals(tx, origin, parts[day], self._left)
                revision = tx.append_for(host, list(map(self._load, new[host][day])))
                for part in parts[day]:
                    editing.publish(tx, origin, replace(part, revision=revision))

    def _stage(self, delta: Delta) -> _Staged:
        if delta.payload != self._last[0]:
            self._last = delta.payload, self._file.seek(0, 2)
            self._file.write(delta.payload)
        return _Staged(delta._replace(payload=b""), self._last[1], len(delta.payload))

    def _load(self, staged: _Staged) -> Delta:
        self._file.seek(staged.offset)
        return staged.delta._replace(payload=self._file.read(staged.size))

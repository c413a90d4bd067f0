"""The logged text of the events that a query matches, oldest first."""

import heapq
from bisect import bisect_left
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice, repeat
from typing import NamedTuple

from ...config.settings import Settings
from ...config.text import printable
from ...sketches.query.dimensions import stored_dimensions
from ...sketches.query.matching import matching
from ...sketches.query.request import Query
from ..ledger.index import ALWAYS, SEGMENT
from ..parsing import Parsed
from .fields import Fields
from .logs import KnownLog, Part
from .parts import PartReader, Unavailable, on_every_core
from .selection import select


class Lines(NamedTuple):
    lines: list[str]
    """An item for each event, with its stack trace."""
    notes: list[str]
    """What part of the range has no logs any more."""
    more: bool
    """Whether the limit left out events that match."""


_Line = tuple[int, int, int, bytes]
"""Its time, its log's number and its offset, which give the order; and its text."""


def find_lines(
    settings: Settings, query: Query, limit: int, notes: list[str], workers: int | None = None
) -> Generator[bytes, None, None]:
    """Each event without its last newline; all of them if `limit` is 0. `notes` gets what the user should be told."""
    query, parts, missing = select(settings, query, query.since, query.until)
    fields = Fields(settings, stored_dimensions(query), spans=True)
    notes += missing
    kept = limit or None
    since = ALWAYS[0] if query.since is None else query.since
    firsts = {part: min(max(start, since) for start, end in part.segment.times if end > since) for part in parts}
    compressed = [part for part in parts if part.log.is_compressed]
    # A compressed log can only be read forwards, so each of its parts is due as soon as a later one is.
    due, earliest = dict(firsts), dict[KnownLog, int]()
    for part in reversed(compressed):
        due[part] = earliest[part.log] = min(firsts[part], earliest.get(part.log, firsts[part]))
    numbers = {
        log: number for number, log in enumerate(dict.fromkeys(part.log for part in sorted(parts, key=due.__getitem__)))
    }
    parts.sort(key=lambda part: (due[part], numbers[part.log], part.segment.start))

    def work(taken: Iterator[int]) -> Iterator[tuple[int, list[_Line], str | None]]:
        with PartReader(fields.parsers, parts) as reader:
            for number in taken:
                yield number, *_lines_of(parts[number], numbers[parts[number].log], reader, query, fields, kept)

    def in_order() -> Generator[bytes, None, None]:
        waiting: list[_Line] = []
        done, first_undone = set(), 0
        # With no limit, what other workers found would pile up while one of them is in a long compressed log.
        results = on_every_core(parts, work, share=SEGMENT, workers=1 if compressed and not limit else workers)
        with closing(results):
            for number, lines, problem in results:
                if problem and problem not in notes:
                    notes.append(problem)
                waiting = list(islice(heapq.merge(waiting, lines), kept))
                done.add(number)
                while first_undone in done:
                    first_undone += 1
                horizon = due[parts[first_undone]] if first_undone < len(parts) else ALWAYS[1]
                ready = bisect_left(waiting, (horizon,))
                yield from (text for *_, text in waiting[:ready])
                del waiting[:ready]

    with closing(in_order()) as found:
        yield from islice(found, kept)


def _lines_of(
    part: Part, log: int, reader: PartReader, query: Query, fields: Fields, kept: int | None
) -> tuple[list[_Line], str | None]:
    lines: list[_Line] = []

    def take(parsed: Parsed, offset: int) -> None:
        for events, spans in zip(parsed.events, parsed.spans, strict=True):
            if events.dataset == query.dataset:
                rows = matching(query, fields.completed(events)).nonzero()[0]
                rows = rows[events.times[rows].argsort(kind="stable")[:kept]]
                if len(rows):
                    texts = [text.removesuffix(b"\n") for text in reader.texts(part, spans[rows] + offset)]
                    starts = (spans[rows, 0] + offset).tolist()
                    lines.extend(zip(events.times[rows].tolist(), repeat(log), starts, texts, strict=False))

    try:
        reader.read(part, take)
    except Unavailable as error:
        return sorted(lines)[:kept], printable(error) if part.is_whole else None
    return sorted(lines)[:kept], None


def list_lines(settings: Settings, query: Query, limit: int, workers: int | None = None) -> Lines:
    notes: list[str] = []
    events = find_lines(settings, query, limit and limit + 1, notes, workers)
    found = [event.decode(errors="backslashreplace") for event in events]
    return Lines(found[: limit or None], notes, more=0 < limit < len(found))

"""A dataset's overall figures for windows that slide, at the cost of only what has changed since the last scrape."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ...config.times import DAY, MINUTE
from ...sketches.periods import Level
from ...sketches.query.aggregation import Aggregation
from ...sketches.query.columns import wanted_figures
from ...sketches.query.figures import as_rows
from ...sketches.query.merged import Merged
from ...sketches.query.planner import plan
from ...sketches.query.request import SEGMENT, Query
from ...sketches.store.pieces import Piece
from ...sketches.store.store import ReadTransaction
from ...sketches.summary.grouping import DROP
from .windows import Overall, WindowRange

Block = tuple[int, int, tuple[Piece, ...]]
"""A stretch of a window, with its pieces. Pieces never change, so a block names its merge."""

_BLOCK_LENGTHS = {Level.MINUTE: 10 * MINUTE, Level.HOUR: DAY // 2}
_PEOPLE_AND_BOTS = np.arange(2)
_NOTHING = Merged.empty(2)


class RunningMerge:
    """Remembers the merge of each block, and of all but the last in each window. Each has two groups: people, bots."""

    def __init__(self) -> None:
        self._before: dict[Hashable, Merged] = {}
        self._now: dict[Hashable, Merged] = {}

    def overall(self, tx: ReadTransaction, query: Query, windows: Sequence[list[Block]]) -> list[Overall]:
        """`query` is by `bot`, if the dataset has bots."""
        self._before, self._now = self._now, {}
        parts = [(_NOTHING, np.full(2, DROP))]
        for index, blocks in enumerate(windows):
            for merged in self._window(tx, query, blocks):
                parts += [(merged, np.full(2, 2 * index)), (_visitors(merged), np.array([2 * index + 1, DROP]))]
        merged, groups = Merged.regroup(parts, 2 * len(windows)), range(2 * len(windows))
        figures = wanted_figures(query)
        readings = [(str(group),) for group in groups], dict(zip(figures, merged.read(figures, groups), strict=True))
        rows = list(as_rows(replace(query, by=(SEGMENT,)), [readings], ()).values())
        return [
            Overall(rows[2 * index], rows[2 * index + 1], blocks[0][0]) if blocks else Overall()
            for index, blocks in enumerate(windows)
        ]

    def _window(self, tx: ReadTransaction, query: Query, blocks: list[Block]) -> list[Merged]:
        parts = [self._remembered(block, partial(_merge, tx, query, block)) for block in blocks]
        if len(parts) < 3:
            return parts
        settled = partial(Merged.regroup, [(part, _PEOPLE_AND_BOTS) for part in parts[:-1]], 2)
        return [self._remembered(tuple(blocks[:-1]), settled), parts[-1]]

    def _remembered(self, key: Hashable, make: Callable[[], Merged]) -> Merged:
        self._now[key] = self._now.get(key) or self._before.get(key) or make()
        return self._now[key]


def window_blocks(tx: ReadTransaction, query: Query, ranges: Sequence[WindowRange]) -> list[list[Block]]:
    """What each range holds. While that stays the same, so do its figures."""
    edges = sorted({edge for each in ranges for edge in (each.since, each.until)})
    planned = plan(tx, replace(query, by=(SEGMENT, *query.by), since=edges[0], until=edges[-1], edges=tuple(edges)))
    pieces = sorted((*planned.pieces, *planned.samples), key=lambda piece: (piece.period.start, -piece.period.level))
    return [list(_blocks(pieces, each)) for each in ranges]


def _blocks(pieces: list[Piece], window: WindowRange) -> Iterator[Block]:
    """No piece is in two blocks, so that only the window's own edges can cut one."""
    runs: list[list[Piece]] = []
    ends, number = [0], None
    for piece in pieces:
        (level, start), end = piece.period, piece.period.end
        if start < window.until and end > window.since:
            number, before = (level, start // _BLOCK_LENGTHS.get(level, 8 * DAY)), number
            if start >= ends[-1] and number != before:
                runs.append([])
                ends.append(end)
            runs[-1].append(piece)
            ends[-1] = max(ends[-1], end)
    for run, end in zip(runs, ends[1:], strict=True):
        yield max(run[0].period.start, window.since), min(end, window.until), tuple(run)


def _merge(tx: ReadTransaction, query: Query, block: Block) -> Merged:
    groups = Aggregation(tx, replace(query, since=block[0], until=block[1]))
    places = {key: place for place, key in enumerate(groups.counts)}
    if not places:
        return _NOTHING
    return Merged.regroup([(groups.merged_at(places), np.array([int(key == ("true",)) for key in places]))], 2)


def _visitors(merged: Merged) -> Merged:
    sure = merged.sure and replace(merged.sure, measures={})
    return replace(merged, cells=replace(merged.cells, measures={}), sure=sure)

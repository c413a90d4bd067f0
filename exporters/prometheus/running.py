"""Merging a window's pieces again and again, at the cost of only what has changed."""

from collections.abc import Callable, Collection, Hashable, Sequence
from itertools import groupby

from ...config.times import DAY, HOUR, MINUTE
from ...sketches.periods import Level
from ...sketches.store.pieces import Piece
from ...sketches.store.plan import in_chunks
from ...sketches.store.store import Store
from ...sketches.summary.cells import Cells

Run = tuple[Piece, ...]


def _block(piece: Piece) -> Hashable:
    level, start = piece.period
    return level, start // {Level.MINUTE: 10 * MINUTE, Level.HOUR: DAY}.get(level, 8 * DAY)


def _leaf(piece: Piece) -> Hashable:
    """Remembering each hour of a month that has no summaries yet would take 40 MB."""
    level, start = piece.period
    return start // {Level.MINUTE: MINUTE, Level.HOUR: 4 * HOUR}.get(level, 2 * DAY)


_TIERS: Sequence[Callable[[Piece], Hashable]] = (lambda piece: piece.period.level == Level.MINUTE, _block, _leaf)


class RunningMerge:
    """A tree of remembered merges: old and recent, then blocks, then minutes.

    Pieces never change, so a run of them names its merge. A new or a late line redoes one path to the root, and
    windows that overlap share their branches.
    """

    def __init__(self, by: Sequence[str], only: Collection[str]) -> None:
        self._by, self._only = by, only
        self._merged: dict[Run, Cells] = {}
        self._used: set[Run] = set()
        self._latest: dict[Piece, Run] = {}
        """For the first piece of a period, the run of that period that was merged last."""

    def merge(self, store: Store, pieces: Sequence[Piece]) -> Cells:
        """The cells of one or more pieces."""
        return self._node(store, tuple(sorted(pieces, key=lambda piece: (piece.period, piece.id))), 0)

    def forget_unused(self) -> None:
        """Keep only what was asked for since the last call."""
        self._merged = {run: self._merged[run] for run in self._used}
        self._latest = {first: run for first, run in self._latest.items() if run in self._used}
        self._used = set()

    def _node(self, store: Store, run: Run, tier: int) -> Cells:
        if tier < len(_TIERS):
            parts = [self._node(store, tuple(part), tier + 1) for _, part in groupby(run, _TIERS[tier])]
            if run not in self._merged:
                self._merged[run] = Cells.merge(parts, self._by)
        elif run not in self._merged:
            self._merged[run] = self._period(store, run)
        self._used.add(run)
        return self._merged[run]

    def _period(self, store: Store, run: Run) -> Cells:
        """The open minute gains a piece at every commit, so go on from the last merge where there is one."""
        done = self._latest.get(run[0], ())
        if run[: len(done)] != done:
            done = ()
        merged = [self._merged[done]] if done else []
        for chunk in in_chunks(list(run[len(done) :])):
            merged = [Cells.merge([*merged, store.packed(chunk).cells(self._only, self._by)], self._by)]
        self._latest[run[0]] = run
        return merged[0]

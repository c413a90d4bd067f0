"""Taking a snapshot's summaries, where they are what this store would make of the rows that came with them."""

from collections.abc import Collection, Iterator
from itertools import chain

from ...config.settings import Settings
from ..rollups import SAMPLE, zone_edges
from ..store import edits, replication
from ..store.compaction import lacks_summary
from ..store.pieces import FLEET
from ..store.store import Store, WriteTransaction
from ..summary.decoding import Packed
from .frames import Frame, Record, Row, Summaries
from .validation import SnapshotValidator


def take_summaries(
    store: Store, settings: Settings, snapshot: SnapshotValidator, frames: Iterator[Frame], new: Collection[str]
) -> Iterator[Frame]:
    """`new` are the origins that the store has from this snapshot alone. Gives the frames after the summaries."""
    after: list[Frame] = []

    def offered() -> Iterator[tuple[set[str], Row]]:
        covered, number = None, 0
        for frame in frames:
            if isinstance(frame, Summaries):
                covered = {frame.uuid} if frame.uuid else {offer.uuid for offer in snapshot.header.offers}
            elif isinstance(frame, Row) and covered is not None:
                number += 1
                if (
                    covered.issubset(new)
                    and snapshot.is_sound_summary(number, frame)
                    and _is_cut_alike(settings, frame)
                ):
                    yield covered, frame
            elif covered is not None or isinstance(frame, Record):
                after.append(frame)
                return

    with store.read() as tx:
        has_own_rules = settings.sketches.keep or settings.sketches.pin or tx.records(edits.SPACE)
    if new and not has_own_rules:
        store.in_turns(offered(), _take)
    return chain(after, frames)


def _is_cut_alike(settings: Settings, summary: Row) -> bool:
    """Whether its cells are apart at the edges of this store's zone."""
    inner = zone_edges(settings, summary.period)[1:-1]
    if summary.rollup == SAMPLE or not len(inner):
        return True
    _, (starts, ends) = Packed([summary.payload]).coded_spans([summary.period])
    return bool((inner.searchsorted(starts, "right") == inner.searchsorted(ends)).all())


def _take(tx: WriteTransaction, step: tuple[set[str], Row]) -> None:
    covered, summary = step
    numbers = {origin.uuid: origin.id for origin in tx.origins()}
    if covered == numbers.keys():
        origin = FLEET
    elif len(covered) == 1 and covered <= numbers.keys():
        origin = numbers[min(covered)]
    else:
        return
    rollup = tx.rollup(summary.dataset, summary.rollup)
    if rollup and lacks_summary(tx, rollup, summary.period, origin, summary.events):
        replication.put_summary(tx, origin, summary.delta)

"""The second pass over one origin in a snapshot, which stores what the store lacks."""

from collections.abc import Iterator
from itertools import chain, compress, groupby, islice, takewhile
from operator import attrgetter
from time import time
from typing import cast

from msgspec.structs import replace

from ..periods import Level
from ..rollups import is_plain
from ..store import attachments, editing, edits, lineage, replication
from ..store.parameters import SketchParameters
from ..store.pieces import Written
from ..store.store import Store, WriteTransaction
from .frames import MAX_REVISION, Attached, Frame, Item, Mark, Row
from .validation import IncomingOrigin, editor_for


class Intake:
    def __init__(self, store: Store, incoming: IncomingOrigin, agreed: SketchParameters) -> None:
        self._store, self._incoming, self._parameters = store, incoming, agreed
        self._origin = incoming.local.id if incoming.local else None
        self._reached, self._rows, self._begun = incoming.had, 0, False
        self.days_kept: set[int] = set()
        """Those whose merged rows were left out, because they have hours that were deleted here."""
        with store.read() as tx:
            self._editor = editor_for(tx, incoming)
            decided = edits.local_edits(tx, incoming.offer.uuid)
            self._deletions = [each for each in decided if isinstance(each, edits.Removal)]
            self._withheld = attachments.first_withheld(tx).get(self._origin or 0, MAX_REVISION)
            # After a fork, the store has rows beyond the revision up to which it has received the origin.
            newest = next(replication.rows_after(tx, self._origin or 0, incoming.had, newest_first=True), None)
            self._may_hold = newest.revision if newest else incoming.had

    def take(self, frames: Iterator[Frame]) -> int:
        """Read the origin's items from `frames`. Gives the number of rows that were new."""
        incoming = self._incoming
        items = compress(cast("Iterator[Item]", islice(frames, len(incoming.checked))), incoming.checked)
        due = takewhile(lambda item: item.revision <= incoming.revision, items)
        new = filter(self._may_lack, due)
        first = next(new, None)
        if first or incoming.revision > incoming.had:
            revisions = groupby(chain([first] if first else [], new), attrgetter("revision"))
            self._store.in_turns(chain(revisions, [(incoming.revision, iter(()))]), self._take_revision)
        return self._rows

    def _may_lack(self, item: Item) -> bool:
        """A store that knows an origin has made its own corrections to it."""
        if isinstance(item, Row):
            return not (item.is_correction and self._incoming.had)
        return item.revision > self._incoming.had or (isinstance(item, Attached) and self._withheld <= item.revision)

    def _take_revision(self, tx: WriteTransaction, step: tuple[int, Iterator[Item]]) -> None:
        revision, items = step
        is_new = revision > self._reached
        origin = self._claim(tx, revision)
        # A revision may have several rows for one period, so decide on each period before storing any of it.
        lacking: dict[tuple[object, ...], bool] = {}
        written = Written()
        for item in items:
            if isinstance(item, Mark):
                lineage.add_run(tx, origin, lineage.Run(revision, item.token, item.horizon))
            elif isinstance(item, Attached):
                self._take_attachment(tx, origin, item, is_new)
            elif revision > self._may_hold or lacking.setdefault(
                (item.dataset, item.rollup, item.period), not replication.holds(tx, origin, item.delta, revision)
            ):
                self._take_row(tx, origin, item, written)

    def _take_attachment(self, tx: WriteTransaction, origin: int, item: Attached, is_new: bool) -> None:
        if not any(
            each.hides(item.topic, item.key) for each in self._editor.edits if isinstance(each, edits.Redaction)
        ):
            attachments.put(tx, origin, item.revision, item.topic, item.key, item.expires, item.value)
        if item.topic == edits.TOPIC and is_new:
            editing.apply(tx, origin, replace(edits.decode(item.value), revision=item.revision))

    def _take_row(self, tx: WriteTransaction, origin: int, row: Row, written: Written) -> None:
        if row.first < row.revision and any(
            editing.would_undo(tx, origin, each, row.delta, row.first) for each in self._deletions
        ):
            if row.level == Level.DAY and is_plain(row.rollup):
                self.days_kept.add(row.start)
            return  # The rows that it would replace stay.
        if delta := self._editor.edited(row.delta, row.revision):
            replication.put_row(tx, origin, delta, row.first, row.revision, written)
            self._rows += 1

    def _claim(self, tx: WriteTransaction, revision: int) -> int:
        """Move the origin on to a revision."""
        offer = self._incoming.offer
        origin = self._origin = self._origin or replication.add_merged_origin(tx, offer.host, offer.uuid)
        if not self._begun:
            tx.adopt(self._parameters)
            attachments.expire(tx, time())
            self._begun = True
        if revision > self._reached:
            replication.advance(tx, origin, self._reached, revision)
            self._reached = revision
        return origin

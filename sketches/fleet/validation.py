"""The first pass over a snapshot: check all of it, and compare each origin with the store's. It changes nothing."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from time import time
from typing import IO, NamedTuple

import msgspec

from ...config.times import DAY
from ..store import edits, expiry, lineage, parameters
from ..store.counting import Count, show_time
from ..store.edits import Editor
from ..store.lineage import Run
from ..store.overlap import overlapping_rows
from ..store.parameters import SketchParameters
from ..store.pieces import Origin
from ..store.replication import holds
from ..store.store import ReadTransaction, Store
from .frames import (
    Attached,
    Closing,
    End,
    Frame,
    Header,
    Item,
    Mark,
    Offer,
    Opening,
    Record,
    Refused,
    Row,
    Summaries,
    damaged,
    read_frames,
)
from .prechecks import Prechecks
from .sketch_validation import Unsound
from .soundness import RowChecker

_MAX_ROLLUPS = 1000
_PRECISIONS = {str(precision) for precision in range(10, 19)}

Days = set[tuple[str, int]]


class Fork(NamedTuple):
    """Where two histories of an origin part."""

    shared: int
    """The last revision that they have in common."""
    horizon: int
    """Periods that start here or later hold nothing of the shared history."""


@dataclass
class IncomingOrigin:
    """What a snapshot has of one origin."""

    offer: Offer
    after: int
    local: Origin | None
    revision: int = 0
    """How far its rows go."""
    checked: bytearray = field(default_factory=bytearray)
    """For each of its items, whether it has been found sound and may be stored."""
    fork: Fork | None = None
    overlapping: set[Count] = field(default_factory=set)
    """Events of the same host from other stores, which may be the same lines."""
    days: Days = field(default_factory=set)
    """The datasets and days that it has rows of."""
    contests_own: bool = False
    """Whether it has forked from, or overlaps, what this store has read itself."""

    @property
    def host(self) -> str:
        """As the store knows it, which differs once it has been renamed here."""
        return self.local.host if self.local else self.offer.host

    @property
    def had(self) -> int:
        return self.local.revision if self.local else 0


class SnapshotValidator:
    def __init__(
        self,
        store: Store,
        file: IO[bytes],
        wanted: SketchParameters,
        since: int,
        resolved: Collection[str],
        prechecks: Prechecks,
    ) -> None:
        """Rows from before `since` are passed over. Of the `resolved` hosts, all the others may be needed."""
        self._store, self._since, self._resolved = store, since, resolved
        self._rollups: set[tuple[str, ...]] = set()
        self._frames, self._prechecks = read_frames(file), prechecks
        self._rows = 0
        """How many the origins have had so far."""
        header = next(self._frames)
        if not isinstance(header, Header):
            raise damaged("it has no header")
        self.header = header
        with store.read() as tx:
            self._known, held = tx.origins(), tx.sketch_parameters()
            self._now = expiry.trusted_time(tx, time())
        self._check_parameters(wanted, held)
        precision = int(self.parameters["precision"]) if header.offers else 0
        self._checker = RowChecker(precision)
        # A store that knows an origin lacks few of its rows, and the others need no checking.
        if {offer.uuid for offer in header.offers}.isdisjoint(origin.uuid for origin in self._known):
            prechecks.start(file, precision)
        self.origins = list(self._origins())

    def is_sound_summary(self, number: int, summary: Row) -> bool:
        """`number` counts the summaries from 1. They are checked only if wanted, since the store can do without."""
        return self._prechecks.passed(self._rows + number) or self._checker.passes(summary, summary=True)

    def _check_parameters(self, wanted: SketchParameters, held: SketchParameters) -> None:
        self.parameters = dict(self.header.sketch_parameters)
        if self.header.offers and not (self.parameters.get("precision") in _PRECISIONS and "secret" in self.parameters):
            raise damaged("it does not say how its sketches were made")
        if found := parameters.disagreement(self.parameters, wanted | held) or parameters.incompatible_visitors(
            self.parameters, held
        ):
            raise Refused(f"its sketches cannot be united with this store's: it has {found[0]}, and here is {found[1]}")

    def _origins(self) -> Iterator[IncomingOrigin]:
        offers = {offer.uuid: offer for offer in self.header.offers}
        known = {origin.uuid: origin for origin in self._known}
        summarising = False
        for frame in self._frames:
            if isinstance(frame, (Summaries, Row) if summarising else Summaries) and self.header.backup:
                summarising = True
            elif isinstance(frame, Opening) and frame.uuid in offers and not summarising:
                incoming = IncomingOrigin(offers.pop(frame.uuid), frame.after, known.get(frame.uuid))
                self._examine(incoming)
                yield incoming
            elif not isinstance(frame, (Record, End) if self.header.backup else End):
                raise damaged("its parts are out of order")

    def _examine(self, incoming: IncomingOrigin) -> None:
        rivals = [origin.id for origin in self._known if origin.host == incoming.host and origin != incoming.local]
        comparison = _Comparison(incoming)
        with self._store.read() as tx:
            editor = editor_for(tx, incoming, local=incoming.host not in self._resolved)
        for item in _in_order(self._frames, incoming):
            wanted = True
            if isinstance(item, Mark):
                with self._store.read() as tx:
                    comparison.add(tx, Run(item.revision, item.token, item.horizon))
            elif isinstance(item, Row):
                self._rows += 1
                incoming.days.add((item.dataset, item.start // DAY))
                wanted = self._take_row(item, incoming, rivals, editor)
            elif item.topic == edits.TOPIC:
                _check_edit(item, incoming.host)
            incoming.checked.append(wanted and not (isinstance(item, Attached) and item.expires <= self._now))
        with self._store.read() as tx:
            incoming.fork = comparison.fork(tx)
        contested = {each.row.origin for each in incoming.overlapping}
        incoming.contests_own = any(
            origin.read_here and (origin.id in contested or (incoming.fork and origin == incoming.local))
            for origin in self._known
        )

    def _take_row(self, row: Row, incoming: IncomingOrigin, rivals: list[int], editor: Editor) -> bool:
        resolved, old = incoming.host in self._resolved, row.revision <= incoming.had
        if row.start < self._since:
            return False
        if incoming.local and old and not resolved:
            with self._store.read() as tx:
                if holds(tx, incoming.local.id, row.delta, row.revision):
                    return False
        self._rollups.add((row.dataset, *row.rollup))
        if len(self._rollups) > _MAX_ROLLUPS:
            raise Refused(f"the snapshot has over {_MAX_ROLLUPS:,} rollups, which is the limit")
        try:
            if not self._prechecks.passed(self._rows):
                self._checker.check(row)
        except Unsound as fault:
            raise damaged(f"in a row of {incoming.host} for {show_time(row.start)}, {fault}") from None
        if not rivals or not (delta := editor.edited(row.delta, row.revision)):
            return True
        with self._store.read() as tx:
            overlapping = [each for rival in rivals for each in overlapping_rows(tx, rival, delta)]
        if overlapping and old and not resolved:
            return False  # It was here once, and has been replaced by the other store's.
        incoming.overlapping.update(overlapping)
        return True


def editor_for(tx: ReadTransaction, incoming: IncomingOrigin, *, local: bool = True) -> Editor:
    """Applies the edits that the store has to an origin's arriving rows, which may be older than they are."""
    published = edits.origin_edits(tx, incoming.local.id, incoming.after) if incoming.local else ()
    decided = edits.local_edits(tx, incoming.offer.uuid) if local else ()
    return Editor([*published, *decided, *edits.standing_redactions(tx)])


def _check_edit(item: Attached, host: str) -> None:
    try:
        edits.decode(item.value)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise damaged(f"an edit of {host} cannot be read: {str(error)[:100]!a}") from None


def _in_order(frames: Iterator[Frame], incoming: IncomingOrigin) -> Iterator[Item]:
    """An origin's items up to its closing, provided that their revisions make sense."""
    marked = latest = filled = 0
    for frame in frames:
        if isinstance(frame, Closing):
            incoming.revision = frame.revision
            if max(incoming.after, filled) <= frame.revision <= incoming.offer.revision and (
                marked or not frame.revision
            ):
                return
        if not isinstance(frame, Item) or not latest <= frame.revision <= incoming.offer.revision:
            break
        latest = frame.revision
        if isinstance(frame, Mark):
            if latest <= max(marked, filled) or (not marked and latest > max(incoming.after, 1)):
                break
            marked = latest
        elif isinstance(frame, Row) and frame.is_correction:
            if frame.first or incoming.after:
                break
        elif marked and latest > incoming.after and (not isinstance(frame, Row) or 0 < frame.first <= latest):
            filled = latest
        else:
            break
        yield frame
    raise damaged(f"the revisions of {incoming.host} are out of order")


class _Comparison:
    """Follows the sender's runs along the store's, to where they part."""

    def __init__(self, incoming: IncomingOrigin) -> None:
        self._incoming = incoming
        self._shared: Run | None = None
        self._theirs: Run | None = None
        """The sender's first run that the store does not have."""

    def add(self, tx: ReadTransaction, run: Run) -> None:
        if self._theirs is None:
            if run in self._ours(tx, run.first):
                self._shared = run
            else:
                self._theirs = run

    def fork(self, tx: ReadTransaction) -> Fork | None:
        incoming = self._incoming
        ours = self._ours(tx, self._shared.first)[1:] if self._shared else []
        told = incoming.offer.revision if incoming.after == 0 else incoming.revision
        parting = min([*ours, *filter(None, [self._theirs])], default=None)
        if parting is None or parting.first > min(incoming.had, told):
            return None
        return Fork(parting.first - 1, parting.horizon)

    def _ours(self, tx: ReadTransaction, revision: int) -> list[Run]:
        """The store's run that has a revision, and the next."""
        local = self._incoming.local
        return list(islice(lineage.runs(tx, local.id, revision), 2)) if local else []

"""Merging a snapshot into a store.

Nothing is written until all of the snapshot has been checked. Each origin's rows then go in by whole revisions, in
short transactions, so wherever that stops no line counts twice, and the next merge goes on from there.
"""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, compress, groupby, islice, takewhile
from operator import attrgetter
from time import time
from typing import IO, cast

from ...config.settings import Settings
from ...config.times import DAY, seconds
from ..podcast.counting import reconcile
from ..store import attachments, backup, lineage, pieces, terms
from ..store.pieces import Piece
from ..store.store import Conflict, Store
from . import hosts
from .frames import Frame, Item, Mark, Offer, Opening, Record, Refused, Row, read_frames
from .survey import Arrival, Survey, holds, show_time

Rulings = Mapping[str, str | None]
"""The hosts whose arriving version is to be taken, each with the name to keep the store's version under, if any."""


@dataclass
class Outcome:
    """What became of one origin."""

    host: str
    rows: int = 0
    refusal: str | None = None
    forgotten: bool = False
    notes: list[str] = field(default_factory=list)


@dataclass
class Receipt:
    offers: list[Offer] = field(default_factory=list)
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    """By the origin's uuid."""

    @property
    def refusals(self) -> list[str]:
        return [outcome.refusal for outcome in self.outcomes.values() if outcome.refusal]


class Receiver:
    """Merges the snapshot, or the successive pages, of one source, and keeps the account of them."""

    def __init__(self, store: Store, settings: Settings, source: str, rulings: Rulings | None = None) -> None:
        self.store, self._settings, self.rulings = store, settings, rulings or {}
        # A refusal gives commands to copy. For a peer, the configuration has the token as well as the store.
        configured = any(peer.url == source for peer in settings.peers)
        self._place = shlex.join([source] if configured else [source, "--store", str(store.path)])
        self.receipt = Receipt()
        days = settings.retention.days
        self.since = max(0, (int(time()) - seconds(days)) // DAY * DAY) if days else 0

    def receive(self, file: IO[bytes]) -> None:
        """Raises Refused, having changed nothing. An origin that is refused alone is in the receipt."""
        with hosts.merge_lock(self.store):
            self._receive(file)

    def _receive(self, file: IO[bytes]) -> None:
        store = self.store
        hosts.purge(store)
        before = {origin.uuid for origin in store.origins()}
        survey = Survey(store, file, terms.binding_terms(self._settings), self.since, self.rulings)
        self.receipt.offers = survey.header.offers
        arrivals = {arrival.offer.uuid: arrival for arrival in survey.arrivals if self._admit(arrival)}
        frames = read_frames(file)
        if next(frames) != survey.header:
            raise Refused("the snapshot was overwritten while it was being read; try again")
        for _ in survey.arrivals:
            opening = next(frame for frame in frames if isinstance(frame, Opening))
            if arrival := arrivals.get(opening.uuid):
                self.receipt.outcomes[opening.uuid].rows += _Intake(store, arrival, survey.terms).take(frames)
        reconcile(store, self._settings, time())
        if survey.header.backup:
            self._keep_records((frame for frame in frames if isinstance(frame, Record)), before)

    def _admit(self, arrival: Arrival) -> bool:
        """Whether an origin's rows are to be stored. Carries out the operator's ruling on its host."""
        uuid, host = arrival.offer.uuid, arrival.host
        outcome = self.receipt.outcomes.setdefault(uuid, Outcome(host))
        if self.store.record(hosts.FORGOTTEN, uuid) is not None:
            outcome.forgotten = host not in self.rulings
            if outcome.forgotten:
                return False
            self.store.set_record(hosts.FORGOTTEN, uuid, None)
        if arrival.after > arrival.had:
            return False  # The origin was removed here after this page had been asked for.
        if host in self.rulings and (arrival.after == 0 or not arrival.fork):
            outcome.notes += self._overrule(arrival, self.rulings[host])
        outcome.refusal = _refusal(arrival, self._place)
        return outcome.refusal is None

    def _overrule(self, arrival: Arrival, name: str | None) -> Iterator[str]:
        store = self.store
        if arrival.fork and arrival.local:
            if name is None:
                hosts.dismiss(store, arrival.local)
                yield "replaced this store's version"
            else:
                mixed = hosts.branch_off(store, arrival.local, arrival.fork, name)
                yield f"what this store's version has had since the two parted is now host {name}"
                if mixed:
                    yield f"{name} lacks its lines {_span(mixed)}, which could not be told from those that both have"
            hosts.purge(store)
            arrival.local = arrival.fork = None
        elif arrival.doubled and name:
            hosts.rename(store, {piece.origin for piece in arrival.doubled}, name)
            yield f"the other store's lines are now host {name}"
            arrival.doubled = set()
        if arrival.doubled and name is None:
            hosts.remove_rows(store, arrival.doubled)
            yield f"replaced the other store's lines {_span(arrival.doubled)}"
            arrival.doubled = set()

    def _keep_records(self, records: Iterator[Record], before: set[str]) -> None:
        """Set a backup's records aside, if this may be its host being restored rather than a hub."""
        store, offers = self.store, self.receipt.offers
        own = {offer.uuid: offer.revision for offer in offers if offer.own}
        named = any(offer.own and offer.host == self._settings.host for offer in offers)
        if not before or ((named or before <= {offer.uuid for offer in offers}) and own and backup.fits(store, own)):
            with store.writing():
                backup.start(store, own)
                for record in records:
                    if record.space == hosts.FORGOTTEN and not before:
                        store.set_record(record.space, record.key, record.value)
                    elif record.space not in (hosts.FORGOTTEN, terms.SPACE):
                        backup.set_aside(store, record.space, record.key, record.value)


def _refusal(arrival: Arrival, place: str) -> str | None:
    host = arrival.host
    replace = f"`logsketch merge --replace {shlex.quote(host)} {place}`"
    keep_both = f"`logsketch merge --keep-both {shlex.quote(host + '=NEW-NAME')} {place}`"
    if arrival.fork:
        return (
            f"host {host} was not merged: its history there is not the one in this store. If it was restored from a"
            f" backup, take that version with {replace}. If it is a cloned machine, give each machine its own `host`,"
            f" and keep this store's version as another host with {keep_both}"
        )
    if arrival.doubled:
        return (
            f"host {host} was not merged: another store has read logs of that name {_span(arrival.doubled)}, perhaps"
            f" the same lines. If it was started afresh, take its version of those hours with {replace}. If the lines"
            f" are different, keep the other store's as another host with {keep_both}"
        )
    if arrival.local and arrival.local.own and arrival.revision > arrival.had:
        return (
            f"host {host} was not merged: it is this store's own, and further on there, so this store is an older copy"
            " that would count those lines again. Let it read its logs, or restore the newer backup to an empty store"
        )
    return None


def _span(rows: Iterable[Piece]) -> str:
    periods = [row.period for row in rows]
    return f"from {show_time(min(each.start for each in periods))} to {show_time(max(each.end for each in periods))}"


class _Intake:
    """The second pass over one origin, which stores what the store lacks."""

    def __init__(self, store: Store, arrival: Arrival, agreed: terms.Terms) -> None:
        self._store, self._arrival, self._terms = store, arrival, agreed
        self._origin = arrival.local.id if arrival.local else None
        self._reached, self._rows, self._begun = arrival.had, 0, False

    def take(self, frames: Iterator[Frame]) -> int:
        """Read the origin's items from `frames`. Gives the number of rows that were new."""
        arrival = self._arrival
        items = compress(cast("Iterator[Item]", islice(frames, len(arrival.checked))), arrival.checked)
        due = takewhile(lambda item: item.revision <= arrival.revision, items)
        new = filter(self._may_lack, due)
        first = next(new, None)
        if first or arrival.revision > arrival.had:
            revisions = groupby(chain([first] if first else [], new), attrgetter("revision"))
            hosts.in_turns(self._store, chain(revisions, [(arrival.revision, iter(()))]), self._take_revision)
        return self._rows

    def _may_lack(self, item: Item) -> bool:
        """A store that knows an origin has made its own corrections to it."""
        if isinstance(item, Row):
            return item.kind != pieces.Kind.CORRECTION or not self._arrival.had
        return item.revision > self._arrival.had

    def _take_revision(self, step: tuple[int, Iterator[Item]]) -> None:
        store, (revision, items) = self._store, step
        origin = self._claim(revision)
        # A revision may have several rows for one period, so decide on each period before storing any of it.
        lacking: dict[tuple[object, ...], bool] = {}
        outdated: pieces.Outdated = set()
        for item in items:
            if isinstance(item, Mark):
                lineage.add_run(store.db, origin, lineage.Run(revision, item.token, item.horizon))
            elif not isinstance(item, Row):
                attachments.put(store, origin, revision, item.topic, item.key, item.expires, item.value)
            elif revision > self._arrival.had or lacking.setdefault(
                (item.dataset, item.rollup, item.period), not holds(store, origin, item)
            ):
                rollup = store.add_rollup(item.dataset, item.rollup)
                pieces.put(store.db, rollup, item.delta, origin, item.kind, revision, outdated)
                self._rows += 1

    def _claim(self, revision: int) -> int:
        """Move the origin on to a revision."""
        store, offer = self._store, self._arrival.offer
        origin = self._origin = self._origin or store.add_origin(offer.host, own=False, uuid=offer.uuid)
        if not self._begun:
            store.adopt(self._terms)
            attachments.expire(store, time())
            self._begun = True
        if revision > self._reached:
            # Whoever wrote this revision has the origin now. This store is a copy, and may not add to it any more.
            moved = store.db.execute(
                "UPDATE origins SET revision = ?, own = 0 WHERE id = ? AND revision = ?",
                (revision, origin, self._reached),
            )
            if not moved.rowcount:
                raise Conflict(f"this store has read more of host {offer.host} meanwhile; try again")
            self._reached = revision
        return origin

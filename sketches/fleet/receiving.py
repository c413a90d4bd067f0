"""Merging a snapshot into a store.

Nothing is written until all of the snapshot has been checked. Each origin's rows then go in by whole revisions, in
short transactions, so wherever that stops no line counts twice, and the next merge goes on from there.
"""

import shlex
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from time import time
from typing import IO

from ...config.settings import Settings
from ..store import backup, edits, expiry, parameters
from ..store.counting import show_time
from ..store.store import Store
from . import conflicts, hosts
from .conflicts import ConflictResolutions
from .frames import Frame, Offer, Opening, Record, Refused, read_frames
from .intake import Intake
from .prechecks import Prechecks
from .summaries import take_summaries
from .validation import IncomingOrigin, SnapshotValidator

_DECISIONS = (hosts.FORGOTTEN, edits.SPACE)
"""The records that say what is to stay out of a store. They go with its rows into any store that was empty."""


@dataclass
class OriginResult:
    """What became of one origin."""

    host: str
    rows: int = 0
    reached: int = 0
    """The revision up to which the source has sent it."""
    refusal: str | None = None
    forgotten: bool = False
    notes: list[str] = field(default_factory=list)


@dataclass
class Receipt:
    offers: list[Offer] = field(default_factory=list)
    results: dict[str, OriginResult] = field(default_factory=dict)
    """By the origin's uuid."""

    @property
    def refusals(self) -> list[str]:
        return [result.refusal for result in self.results.values() if result.refusal]


class Receiver:
    """Merges the snapshot, or the successive pages, of one source, and keeps the account of them."""

    def __init__(
        self, store: Store, settings: Settings, source: str, rehearsal: "Rehearsal | None" = None, workers: int = 1
    ) -> None:
        """With several `workers`, a large snapshot is checked in forked processes."""
        self.store, self._settings, self._workers = store, settings, workers
        self.resolutions: ConflictResolutions = rehearsal.resolutions if rehearsal else {}
        # A refusal gives commands to copy. For a peer, the configuration has the token as well as the store.
        configured = any(peer.url == source for peer in settings.peers)
        self._place = shlex.join([source] if configured else [source, "--store", str(store.path)])
        self.receipt = Receipt()
        self.contested: dict[str, IncomingOrigin] = rehearsal.contested if rehearsal else {}
        """What a rehearsal has found of the hosts with resolutions, in all of the source's pages."""
        with store.read() as tx:
            days = settings.retention.days
            self.since = expiry.cutoff(expiry.trusted_time(tx, time()), days) if days else 0

    def wants(self, host: str) -> bool:
        """Whether a pull is to ask for a host's rows."""
        return True

    def receive(self, file: IO[bytes]) -> None:
        """Raises Refused, having changed nothing. An origin that is refused alone is in the receipt."""
        store = self.store
        with hosts.merge_lock(store), closing(Prechecks(self._workers)) as prechecks:
            hosts.purge(store)
            with store.read() as tx:
                before = {origin.uuid for origin in tx.origins()}
            snapshot = self._validated(file, prechecks)
            admitted = {incoming.offer.uuid: incoming for incoming in snapshot.origins if self._admit(incoming)}
            frames = read_frames(file)
            if next(frames) != snapshot.header:
                raise Refused("the snapshot was overwritten while it was being read; try again")
            for _ in snapshot.origins:
                uuid = next(frame.uuid for frame in frames if isinstance(frame, Opening))
                if uuid in admitted:
                    self._take(Intake(store, admitted[uuid], snapshot.parameters), frames, self.receipt.results[uuid])
            if snapshot.header.backup:
                new = [uuid for uuid, incoming in admitted.items() if not (incoming.local or incoming.overlapping)]
                rest = take_summaries(store, self._settings, snapshot, frames, new)
                self._keep_records((frame for frame in rest if isinstance(frame, Record)), before)
            hosts.finish(store, self._settings)

    def _take(self, intake: Intake, frames: Iterator[Frame], result: OriginResult) -> None:
        result.rows += intake.take(frames)
        for day in sorted(intake.days_kept):
            note = (
                f"it has merged the day from {show_time(day)}, a part of which was deleted here, so this store keeps"
                " its own hours; lines of that day that had not been pulled come only with --replace, as do the deleted"
            )
            result.notes += [note] * (note not in result.notes)

    def _validated(self, file: IO[bytes], prechecks: Prechecks) -> SnapshotValidator:
        wanted = parameters.required_parameters(self._settings)
        snapshot = SnapshotValidator(self.store, file, wanted, self.since, self.resolutions, prechecks)
        self.receipt.offers = snapshot.header.offers
        for incoming in snapshot.origins:
            result = self.receipt.results.setdefault(incoming.offer.uuid, OriginResult(incoming.host))
            result.reached = incoming.revision
        return snapshot

    def _admit(self, incoming: IncomingOrigin) -> bool:
        """Whether an origin's rows are to be stored. Carries out the operator's choice for its host."""
        uuid, host = incoming.offer.uuid, incoming.host
        result = self.receipt.results[uuid]
        if host in self.resolutions:
            with self.store.write() as tx:
                hosts.take_back(tx, uuid)
        with self.store.read() as tx:
            result.forgotten = tx.record(hosts.FORGOTTEN, uuid) is not None
        if result.forgotten:
            return False
        if incoming.after > incoming.had:
            result.reached = incoming.had  # The origin was removed here after this page had been asked for.
            return False
        name = self.resolutions.get(host)
        if (
            host in self.resolutions
            and not (incoming.after and incoming.fork)
            and conflicts.is_resolvable(incoming, name)
        ):
            incoming.days |= self.contested[uuid].days if uuid in self.contested else set()
            result.notes += conflicts.resolve(self.store, incoming, name)
        result.refusal = conflicts.refusal(incoming, self._place)
        return result.refusal is None

    def _keep_records(self, records: Iterator[Record], before: set[str]) -> None:
        """Set a backup's records aside, if this may be its host being restored rather than a hub."""
        offers = self.receipt.offers
        own = {offer.uuid: offer.revision for offer in offers if offer.own}
        named = any(offer.own and offer.host == self._settings.host for offer in offers)
        with self.store.write() as tx:
            if not before or ((named or before <= {offer.uuid for offer in offers}) and own and backup.fits(tx, own)):
                backup.start(tx, own)
                for record in records:
                    if record.space in _DECISIONS and not before:
                        tx.set_record(record.space, record.key, record.value)
                    elif record.space not in (hosts.FORGOTTEN, parameters.SPACE):
                        backup.set_aside(tx, record.space, record.key, record.value)


class Rehearsal(Receiver):
    """Finds out what the resolutions would remove, and changes nothing."""

    def __init__(self, store: Store, settings: Settings, resolutions: ConflictResolutions) -> None:
        super().__init__(store, settings, "")
        self.resolutions = resolutions

    def wants(self, host: str) -> bool:
        return host in self.resolutions

    def receive(self, file: IO[bytes]) -> None:
        for incoming in self._validated(file, Prechecks()).origins:
            if self.wants(incoming.host):
                whole = self.contested.setdefault(incoming.offer.uuid, incoming)
                whole.overlapping |= incoming.overlapping
                whole.days |= incoming.days

    def losses(self) -> Iterator[str]:
        with self.store.read() as tx:
            for incoming in self.contested.values():
                if conflicts.is_resolvable(incoming, name := self.resolutions[incoming.host]):
                    yield from (f"{incoming.host}: removes {lost}" for lost in conflicts.loss(tx, incoming, name))

"""Writing what a store has: all of it as a backup, or a page of what a peer lacks."""

import heapq
import os
from collections.abc import Generator, Iterator
from itertools import starmap, takewhile
from operator import attrgetter
from pathlib import Path
from time import time
from typing import IO, Annotated

import msgspec

from ...config.atomic_write import atomic_write
from ...config.datasets import DATASETS
from ...config.fleet import Detail
from ..store import attachments, backup, editing, expiry, lineage, parameters
from ..store.pieces import FLEET, Origin
from ..store.replication import rows_after, summaries_of
from ..store.store import ReadTransaction, Store
from . import peers
from .frames import (
    MAX_EVENTS,
    MAX_FRAME,
    MAX_ORIGINS,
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
    Revision,
    Row,
    Summaries,
    Time,
    Uuid,
    write_frames,
)
from .revisions import settled

PAGE = 4 << 20
"""A page ends with the revision that takes it past this many bytes."""
_FRAME_BYTES = 64


class Ask(msgspec.Struct, frozen=True):
    """What a peer wants. The answer also lists the origins that it did not ask for."""

    after: Annotated[dict[Uuid, Revision], msgspec.Meta(max_length=MAX_ORIGINS)] = {}
    since: Time = 0
    """Rows of earlier periods would not outlive the asker's retention."""
    wait_for: Detail | None = None
    """A peer that will ask again can wait for a period's rows to become one."""


def write_snapshot(store: Store, path: Path) -> int:
    """Write one moment of the store to a file, which appears whole or not at all. Gives its size.

    Attachments that expire are evidence about single clients, whose addresses can be found from it by trying them all.
    A file travels further than a store, so it has only empty stand-ins, unless a secret keys the hashes.
    """
    with atomic_write(path) as file, store.read() as tx:
        frames = _frames(tx, None, time())
        write_frames(file, map(_withheld, frames) if tx.sketch_parameters().get("secret") == "none" else frames)
        return file.tell()


def _withheld(frame: Frame) -> Frame:
    expiring = isinstance(frame, Attached) and frame.expires < attachments.NEVER
    return msgspec.structs.replace(frame, value=b"") if expiring else frame


def write_backup(store: Store, file: IO[bytes]) -> None:
    with store.read() as tx:
        write_frames(file, _frames(tx, None, time()))


def write_page(store: Store, file: IO[bytes], ask: Ask, now: float) -> None:
    """Rows only: the records name the files that were read, and stay on their host."""
    with store.read() as tx:
        write_frames(file, _frames(tx, ask, now))


def _frames(tx: ReadTransaction, ask: Ask | None, now: float) -> Iterator[Frame]:
    origins = [origin for origin in tx.origins() if not origin.leaving]
    if ask and ask.wait_for:
        origins = settled(tx, origins, ask.wait_for, now)
    # A backup of a store that has only just been restored must restore its host as well.
    restored = [] if ask else backup.waiting_origins(tx)
    offers = [Offer(origin.uuid, origin.host, origin.revision, origin.own or origin in restored) for origin in origins]
    yield Header(os.urandom(16), list(tx.sketch_parameters().items()), offers, backup=ask is None)
    room = PAGE if ask else 1 << 62
    for origin in origins:
        if room > 0 and (after := ask.after.get(origin.uuid) if ask else 0) is not None:
            room = yield from _origin_frames(tx, origin, min(after, origin.revision), ask.since if ask else 0, room)
    if ask is None:
        yield from _summaries(tx, origins)
        yield from _records(tx)
    yield End()


def _origin_frames(
    tx: ReadTransaction, origin: Origin, after: int, since: int, room: int
) -> Generator[Frame, None, int]:
    """Whole revisions while there is room, and the room that is then left."""
    yield Opening(origin.uuid, after)
    marks = (Mark(*run) for run in lineage.runs(tx, origin.id, after))
    parts: list[Iterator[Item]] = [marks, _rows(tx, origin, after, since), _attached(tx, origin, after)]
    items = takewhile(lambda item: item.revision <= origin.revision, heapq.merge(*parts, key=attrgetter("revision")))
    sent, upto = after, origin.revision
    for item in items:
        if room <= 0 and item.revision > sent > after:
            upto = item.revision - 1
            break
        yield item
        sent = item.revision
        room -= _FRAME_BYTES + len(getattr(item, "payload", b"")) + len(getattr(item, "value", b""))
    if after == 0:
        # A receiver that asks from the start may have a later version, and wants to know where the two part.
        later = (run for run in lineage.runs(tx, origin.id, upto) if upto < run.first <= origin.revision)
        yield from (Mark(*run) for run in later)
    yield Closing(upto)
    return room


def _rows(tx: ReadTransaction, origin: Origin, after: int, since: int) -> Iterator[Row]:
    # Corrections that can no longer be worked out again have revision 0, and go along with an origin's first rows.
    for piece in rows_after(tx, origin.id, after or -1):
        if piece.period.start >= since:
            yield Row.of(tx.delta(piece), piece.first, piece.revision)


def _attached(tx: ReadTransaction, origin: Origin, after: int) -> Iterator[Attached]:
    for each in attachments.revised_after(tx, origin.id, after):
        yield Attached(each.revision, each.topic, each.key, each.expires, each.value)


def _summaries(tx: ReadTransaction, origins: list[Origin]) -> Iterator[Frame]:
    """Not those of a signed dataset, which include corrections that each store works out for itself."""
    for number, uuid in [*((origin.id, origin.uuid) for origin in origins), (FLEET, None)]:
        fitting = (each for each in summaries_of(tx, number) if each.size < MAX_FRAME / 2 and each.events <= MAX_EVENTS)
        if sent := [each for each in fitting if not DATASETS[each.rollup.dataset].signed]:
            yield Summaries(uuid)
            yield from (Row.of(tx.delta(each)) for each in sent)


def _records(tx: ReadTransaction) -> Iterator[Record]:
    yield from (Record(backup.WRITERS, uuid, name) for uuid, name in backup.writers(tx).items())
    if backup.waiting_origins(tx):
        yield from starmap(Record, backup.records(tx))
    for space in tx.record_spaces():
        if space not in (parameters.SPACE, backup.SPACE, editing.PENDING, expiry.SPACE, peers.SPACE):
            yield from (Record(space, key, value) for key, value in tx.records(space).items())

"""Edits: how history is removed or rewritten after the fact, alike in every store that has it.

A hub may hold rows that their host no longer has, so an edit is not a set of new rows. It is an instruction, which each
store applies to the rows that it has and to those that reach it later. Applying one twice does no harm.

An origin's edit is an attachment. It travels in order of revision, and applies to the origin's earlier revisions.
A store's decision about origins that it cannot revise is a record. It stays there, and applies to all revisions.
"""

import os
from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b
from itertools import pairwise
from typing import Annotated, Self

import msgspec

from ...config.datasets import EVERYWHERE
from .. import patterns
from ..batch import Delta
from ..editing import can_part, edited, without_ranges
from ..periods import Period, Range
from .reading import ReadTransaction

TOPIC = "edit"
SPACE = "edits"
EVERY_ORIGIN = "*"
"""In place of an origin's uuid, in the key of a record."""
EVERY_REVISION = _END_OF_TIME = 1 << 62


class Removal(msgspec.Struct, frozen=True, tag=True, omit_defaults=True):
    """Takes out the events of some ranges. A row that cannot be parted at their edges stays whole."""

    ranges: tuple[Range, ...]
    sources: frozenset[str] | None = None
    dataset: str | None = None
    """None, like the sources, stands for all."""
    erase: bool = False
    """Whether the file's free space is to be cleared afterwards, which costs a rewrite of the file."""
    revision: int = EVERY_REVISION
    """It applies to the revisions before this one."""
    received: int = 0
    """For a store's own decision about a merged origin: the revision up to which it had that origin then."""

    def __post_init__(self) -> None:
        if not all(0 <= start <= end <= _END_OF_TIME for start, end in self.ranges):
            raise ValueError("a range is impossible")

    def covers(self, dataset: str, period: Period) -> bool:
        inside = (start <= period.start and period.end <= end for start, end in self.ranges)
        return self.dataset in (None, dataset) and any(inside)

    def touches(self, dataset: str, period: Period) -> bool:
        meeting = (start < period.end and period.start < end for start, end in self.ranges)
        return self.dataset in (None, dataset) and any(meeting)

    def cuts(self, dataset: str, period: Period) -> bool:
        return self.touches(dataset, period) and not self.covers(dataset, period)

    def can_part(self, delta: Delta) -> bool:
        """Whether `apply` takes exactly this removal's events out of a row."""
        _, _, period, _, payload, _ = delta
        return not self.cuts(delta.dataset, period) or can_part(payload, period, self.ranges, self.sources)

    def by_day(self, days: Collection[int]) -> Iterator[tuple[int, "Removal"]]:
        """Its parts from each of some days to the next. The first part reaches back, so that they leave nothing out."""
        starts = sorted(days) or [0]
        for day, (since, until) in zip(starts, pairwise([0, *starts[1:], _END_OF_TIME]), strict=True):
            parts = ((max(start, since), min(end, until)) for start, end in self.ranges)
            yield day, msgspec.structs.replace(self, ranges=tuple(part for part in parts if part[0] < part[1]))

    def apply(self, delta: Delta) -> Delta | None:
        """None if nothing is left."""
        if not self.touches(delta.dataset, delta.period):
            return delta
        if self.covers(delta.dataset, delta.period):
            left = None if self.sources is None else edited(delta.payload, self.sources)
        else:
            left = without_ranges(delta.payload, delta.period, self.ranges, self.sources)
        return left and delta._replace(payload=left[0], events=left[1])


class Redaction(msgspec.Struct, frozen=True, tag=True, omit_defaults=True):
    """Turns some values of a dimension into `(removed)`. It knows them by salted hashes, and so does not keep them."""

    dataset: str
    dimension: str
    salt: Annotated[bytes, msgspec.Meta(max_length=16)]
    hashes: frozenset[bytes] = frozenset()
    pattern: str | None = None
    revision: int = EVERY_REVISION

    def __post_init__(self) -> None:
        if self.dimension in EVERYWHERE or not self.dimension.isidentifier():
            raise ValueError(f"{self.dimension!r} cannot be redacted")
        if self.pattern is not None:
            patterns.compiled(self.pattern)

    @classmethod
    def of(cls, dataset: str, dimension: str, values: Iterable[str], pattern: str | None = None) -> Self:
        salt = os.urandom(16)
        return cls(dataset, dimension, salt, frozenset(_hash(value, salt) for value in values), pattern)

    def matches(self, value: str) -> bool:
        return _hash(value, self.salt) in self.hashes or bool(self.pattern and patterns.matches(self.pattern, value))

    def hides(self, topic: str, key: str) -> bool:
        """Attachments whose topic is a dimension say more about its values, as a message's text does."""
        return topic == self.dimension and self.matches(key)

    def apply(self, delta: Delta) -> Delta:
        if delta.dataset != self.dataset:
            return delta
        result = edited(delta.payload, rename={self.dimension: self.matches})
        return delta._replace(payload=result[0]) if result else delta


Edit = Removal | Redaction

encode = msgspec.msgpack.encode
decode = msgspec.msgpack.Decoder(Edit).decode


def _hash(value: str, salt: bytes) -> bytes:
    return blake2b(value.encode(), digest_size=16, salt=salt).digest()


def local_edits(tx: ReadTransaction, uuid: str) -> list[Edit]:
    """This store's own decisions about an origin."""
    return list(map(decode, tx.records(SPACE, f"{uuid}/").values()))


def standing_redactions(tx: ReadTransaction) -> list[Redaction]:
    """What this store keeps out of all rows, those of lines still to be read included."""
    return [edit for edit in local_edits(tx, EVERY_ORIGIN) if isinstance(edit, Redaction)]


def origin_edits(tx: ReadTransaction, origin: int, after: int = -1) -> Iterator[Edit]:
    rows = tx.db.execute(
        "SELECT revision, key, checksum, value FROM attachments WHERE topic = ? AND +origin = ? AND revision > ?",
        (TOPIC, origin, after),
    )
    for revision, key, check, value in rows.fetchall():
        yield msgspec.structs.replace(decode(tx.verified(f"{TOPIC} {key}", check, value)), revision=revision)


class Editor:
    """Applies edits to rows. The rollups of a quiet period share their payload, which is rewritten only once."""

    def __init__(self, edits: Iterable[Edit]) -> None:
        self.edits = list(edits)
        self._last: tuple[object, Delta | None] = None, None

    def edited(self, delta: Delta, revision: int = 0) -> Delta | None:
        """What is left of a row of some revision, if anything."""
        if not (edits := [edit for edit in self.edits if revision < edit.revision]):
            return delta
        if self._last[0] != (key := (delta.dataset, delta.period, delta.payload, edits)):
            result: Delta | None = delta
            for edit in edits:
                result = result and edit.apply(result)
            self._last = key, result
        result = self._last[1]
        return result and delta._replace(events=result.events, payload=result.payload)

"""The snapshot format, which is also what peers send. docs/fleet.md describes it.

A snapshot is a stream of msgpack objects: the signature, then `[checksum, bytes]` for each frame. Each checksum is
seeded with the one before, so frames cannot be dropped or reordered either. The frames are:

    Header, (Opening, (Mark | Row | Attached)* in order of revision, Closing)*, (Summaries, Row*)*, Record*, End
"""

from collections.abc import Iterable, Iterator
from typing import IO, Annotated

import msgpack
import msgspec
from msgspec import Meta
from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from ...config.errors import LogsketchError
from ..batch import Delta
from ..periods import Level, Period
from ..store.attachments import MAX_VALUE

FORMAT = 2
"""The version of the frames. The store's tables and the payloads have their own."""

MAX_FRAME = 64 << 20
MAX_ORIGINS = 20_000
MAX_SOURCES = 100_000
MAX_EVENTS = 1 << 36
"""In one row: 800,000 a second for a day."""
MAX_REVISION = 1 << 48
LAST_TIME = 253_402_300_799
"""The end of the year 9999."""

_SIGNATURE = b"\x92" + msgpack.packb("logsketch snapshot")

Uuid = Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]
Name = Annotated[str, Meta(pattern=r"\A[^\x00-\x1f\x7f-\x9f]{1,1000}\Z")]
Revision = Annotated[int, Meta(ge=0, le=MAX_REVISION)]
Time = Annotated[int, Meta(ge=0, le=LAST_TIME)]


class Refused(LogsketchError):
    """Nothing of a snapshot can be merged. The message does not name it; whoever knows its name adds that."""


def damaged(cause: str) -> Refused:
    return Refused(f"the snapshot is damaged ({cause}); export or copy it again")


class _Frame(msgspec.Struct, array_like=True, tag=True, frozen=True, forbid_unknown_fields=True):
    pass


class Offer(msgspec.Struct, array_like=True, frozen=True):
    """An origin that the sender has."""

    uuid: Uuid
    host: Name
    revision: Revision
    own: bool


class Header(_Frame, frozen=True):
    nonce: bytes
    """Makes every checksum of this snapshot its own."""
    sketch_parameters: Annotated[list[tuple[str, Name]], Meta(max_length=MAX_SOURCES)]
    offers: Annotated[list[Offer], Meta(max_length=MAX_ORIGINS)]
    backup: bool
    """Whether the sender's records follow its rows."""


class Opening(_Frame, frozen=True):
    """What follows is of this origin, and later than a revision."""

    uuid: Uuid
    after: Revision


class Mark(_Frame, frozen=True):
    """The start of a run. The first one is the run that has `after`, so that the receiver can compare histories."""

    revision: Revision
    token: Annotated[int, Meta(ge=0, le=(1 << 63) - 1)]
    horizon: Time


class Row(_Frame, frozen=True, omit_defaults=True):
    revision: Revision
    """0 for a correction that can no longer be derived."""
    first: Revision
    """It replaces its origin's rows inside its period from this revision on."""
    dataset: Name
    rollup: Annotated[tuple[Name, ...], Meta(min_length=1, max_length=100)]
    level: Level
    start: Time
    events: Annotated[int, Meta(ge=-MAX_EVENTS, le=MAX_EVENTS)]
    payload: bytes
    """Written as empty when it is that of the row before."""
    host: Name | None = None
    """Only for cells that belong to no origin yet, as a pipeline's do."""

    @staticmethod
    def of(delta: Delta, first: int = 0, revision: int = 0) -> "Row":
        return Row(revision, first, delta.dataset, delta.rollup, *delta.period, delta.events, delta.payload, delta.host)

    @property
    def is_correction(self) -> bool:
        return self.revision == 0

    @property
    def period(self) -> Period:
        return Period(self.level, self.start)

    @property
    def delta(self) -> Delta:
        return Delta(self.dataset, self.rollup, self.period, self.events, self.payload, self.host)


class Attached(_Frame, frozen=True):
    revision: Revision
    topic: Name
    key: Name
    expires: Time
    value: Annotated[bytes, Meta(max_length=MAX_VALUE)]


class Closing(_Frame, frozen=True):
    revision: Revision
    """All that the sender has of the origin up to here has been sent."""


class Summaries(_Frame, frozen=True):
    """The rows that follow are the sender's summaries, which spare the receiver making them."""

    uuid: Uuid | None
    """Whose events they have: one origin's, or with None those of all that are offered."""


class Record(_Frame, frozen=True):
    space: Name
    key: str
    value: bytes


class End(_Frame, frozen=True):
    pass


Item = Mark | Row | Attached
Frame = Header | Opening | Item | Closing | Summaries | Record | End

_decode = msgspec.msgpack.Decoder(Frame).decode


def write_frames(file: IO[bytes], frames: Iterable[Frame]) -> None:
    file.write(_SIGNATURE + msgpack.packb(FORMAT))
    checksum, payload = FORMAT, b""
    for frame in frames:
        if isinstance(frame, Row):
            payload, frame = frame.payload, replace(frame, payload=b"") if frame.payload == payload else frame
        body = msgspec.msgpack.encode(frame)
        if len(body) > MAX_FRAME:
            raise LogsketchError(f"a snapshot cannot hold a table of over {MAX_FRAME >> 20} MB; lower sketches.keep")
        checksum = xxh3_64_intdigest(body, checksum)
        file.write(msgpack.packb([checksum, body]))


def read_frames(file: IO[bytes]) -> Iterator[Frame]:
    """A snapshot's frames from its start, each intact and well typed. Only one is in memory at a time."""
    file.seek(0)
    if file.read(len(_SIGNATURE)) != _SIGNATURE:
        raise Refused("this is not a logsketch snapshot; `logsketch export --to FILE.lsk` writes one")
    objects = msgpack.Unpacker(file, read_size=1 << 16, max_buffer_size=MAX_FRAME + 64, max_array_len=0, max_map_len=0)
    try:
        checksum = version = _version(objects.unpack())
        frame, payload = None, b""
        while not isinstance(frame, End):
            count, stated, body = objects.read_array_header(), objects.unpack(), objects.unpack()
            if count != 2 or not isinstance(body, bytes) or stated != (checksum := xxh3_64_intdigest(body, checksum)):
                raise damaged(f"wrong checksum before byte {len(_SIGNATURE) + objects.tell():,}")
            frame = _decode(body)
            if isinstance(frame, Row):
                payload = frame.payload or payload
                frame = replace(_from_1(frame) if version == 1 else frame, payload=payload)
            yield frame
        if objects.read_bytes(1):
            raise damaged("something follows its end")
    except msgpack.OutOfData:
        raise Refused("the snapshot is cut short; export or copy it again") from None
    except msgpack.BufferFull:
        raise Refused(f"the snapshot has a part of over {MAX_FRAME >> 20} MB, which is the limit") from None
    except (ValueError, msgpack.UnpackException, msgspec.DecodeError) as error:
        raise damaged(ascii(str(error)[:200])[1:-1] or "not msgpack") from None


def _from_1(row: Row) -> Row:
    """Format 1 has a kind in the place of `first`, and kind 1 replaces all earlier revisions."""
    return replace(row, first=1 if row.first == 1 else row.revision)


def _version(version: object) -> int:
    if type(version) is not int or version < 1:
        raise damaged("it has no version")
    if version > FORMAT:
        raise Refused(f"the snapshot has format {version}, newer than this logsketch's {FORMAT}; upgrade")
    return version

"""Deciding which of the ledger's logs a file holds."""

import os
from collections.abc import Collection, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ..files.compression import Unreadable
from ..files.content import Content, Plain, open_contents
from ..files.names import looks_rotated, source_name
from .fingerprint import HEAD, WINDOW, Fingerprint, Relation, tail_hash
from .ledger import Entry, Ledger
from .position import Point, Position

_COSTLY_TO_DECOMPRESS = 1 << 24
_SURELY_ONE_LOG = 1 << 16
"""Two different logs on one inode do not have this many bytes in common."""


class Claim(NamedTuple):
    """What is known of a file beside its content."""

    path: str
    inode: int
    owner: tuple[str, str]
    """The host and the source that it is read for."""
    growing: Collection[int] = ()
    """The inodes of the files that have been seen to grow after they were read to their end, which no copy does."""


def locate(ledger: Ledger, content: Content, claim: Claim) -> Entry:
    head = content.peek(0, HEAD)
    alike, free = ledger.alike(head)
    for entry in sorted(alike, key=lambda entry: _distance(ledger, entry.position, claim)):
        position, seen = entry.position, entry.position.at.seen
        settled = not position.rejected and not position.untallied
        if settled and seen.length > _COSTLY_TO_DECOMPRESS and seen.starts(head) and content.ends_at(seen.length):
            return entry._replace(fully_read=True)
        relation = seen.relation(content, head)
        if relation is Relation.DIFFERENT or (
            isinstance(content, Plain) and _is_other_live_file(ledger, position, claim)
        ):
            continue
        if relation is Relation.CONTINUES:
            return entry
        if not _differs_from_original(content, position):
            return entry._replace(fully_read=True)
    starts = (
        start
        for entry in alike
        for start in (
            *_resume_after_power_cut(content, head, claim, entry.position),
            *_fork(ledger, content, claim, entry.position),
        )
    )
    return Entry(free, next(starts, Position()), None)


def _owner(ledger: Ledger, position: Position, claim: Claim) -> tuple[str, str]:
    setup = ledger.setup(position.index[-1].setup) if position.index else None
    return setup.owner if setup else (claim.owner[0], position.source)


def _distance(ledger: Ledger, position: Position, claim: Claim) -> tuple[int, ...]:
    """A file's own log comes first. Then the longest, since a copy of part of one may also go on from another."""
    return (
        (position.path, position.inode) != (claim.path, claim.inode),
        _owner(ledger, position, claim) != claim.owner,
        _kind(position.path) != _kind(claim.path),
        -position.at.offset,
    )


def _kind(path: str) -> tuple[str, str]:
    """What a log's rotations have in common."""
    folder, name = os.path.split(path)
    return folder, source_name(name)


def _is_other_live_file(ledger: Ledger, position: Position, claim: Claim) -> bool:
    """Whether a log with the same text is another live file, as two servers' logs of only health checks are."""
    if position.inode == claim.inode or looks_rotated(claim.path) or _kind(position.path) == _kind(claim.path):
        return False
    host, source = _owner(ledger, position, claim)
    configured = {each.name for each in ledger.settings.sources}
    apart = (
        host != claim.owner[0]
        or (source != claim.owner[1] and {source, claim.owner[1]} <= configured)
        or (claim.inode in claim.growing and position.inode in claim.growing)
    )
    try:
        return apart and not looks_rotated(position.path) and Path(position.path).stat().st_ino == position.inode
    except OSError:
        return False


def _fork(ledger: Ledger, content: Content, claim: Claim, position: Position) -> Iterator[Position]:
    """The start of a log that passed for a copy of another, and had some of their common lines counted as its own."""
    owned = {
        key
        for key in {each.setup for each in position.index}
        if (setup := ledger.setup(key)) and setup.owner == claim.owner
    }
    if owned and _owner(ledger, position, claim) != claim.owner:
        swapped = []
        for segment, following in pairwise(position.index):
            if tail_hash(content.peek, following.start) != following.before:
                break
            swapped.append((following.start, position.index[-1].setup if segment.setup in owned else ""))
        if any(setup for _, setup in swapped):
            yield Position(swapped=tuple(swapped))


def _differs_from_original(content: Content, position: Position) -> bool:
    """A copy's last bytes lie between two milestones. While the longer file is still there, it settles them."""
    length = content.length() or 0
    start = max(length - WINDOW, 0)
    ending = content.peek(start, WINDOW).rstrip(b"\0")
    if not os.path.isfile(position.path):  # noqa: PTH113 - unlike Path's, this does not raise for a forbidden folder
        return False
    try:
        with open_contents(Path(position.path)) as originals:
            return any(
                original.peek(start, len(ending)) != ending and position.at.seen.is_at(original.peek)
                for original in originals
            )
    except (OSError, Unreadable):
        return False


def _resume_after_power_cut(content: Content, head: bytes, claim: Claim, position: Position) -> Iterator[Position]:
    """Where to go on in a file that lost its last lines in a power cut and has been written to since."""
    if claim.inode and claim.inode == position.inode and position.at.seen.starts(head):
        for landmark in reversed(position.landmarks):
            if landmark.offset >= _SURELY_ONE_LOG and tail_hash(content.peek, landmark.offset) == landmark.tail:
                at = Point(Fingerprint().extended(content.peek, landmark.offset), landmark.context)
                index = tuple(segment for segment in position.index if segment.start < at.offset)
                yield Position(at, position.accepted, position.rejects, position.dataset, followed=True, index=index)
                return

"""Recognising the part of a log that has been counted, in any file that holds it.

Two files are the same log if one is the beginning of the other. These hashes are part of the stored format.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from enum import Enum
from itertools import count

import msgspec
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from ..files.content import Content

HEAD = 8192
"""The bytes at the start that are hashed whole, and line by line."""
WINDOW = 1024
"""The bytes that are hashed before the position, and before each milestone."""

_MILESTONES = tuple(int(HEAD * 1.125**step) for step in range(1, 240))
_MARKED_LINES = 256
_FIRST_KEY = 64

Peek = Callable[[int, int], bytes | memoryview]


class Relation(Enum):
    DIFFERENT = 0
    BEHIND = 1
    """The file ends before the position, and agrees as far as can be told: an older copy."""
    CONTINUES = 2
    """The file has all that has been counted, and perhaps more."""


class Fingerprint(msgspec.Struct, frozen=True, array_like=True):
    """The first `length` bytes of a log.

    `head` and `tail` identify a file that is at least as long. `lines` and `milestones` have two bytes for each early
    line and for each step of an eighth further on, to tell an older, shorter copy from a file that only starts alike.
    """

    length: int = 0
    head: int = xxh3_64_intdigest(b"")
    tail: int = xxh3_64_intdigest(b"")
    lines: bytes = b""
    milestones: bytes = b""

    @classmethod
    def at(cls, length: int, tail: int) -> "Fingerprint":
        """Enough to read on from a place in the middle, though not to recognise the log by."""
        return cls(length, 0, tail, b"", bytes(2 * bisect_right(_MILESTONES, length)))

    @property
    def needs(self) -> int:
        """The first offset that `extended` and `is_at` look at."""
        return self.length - WINDOW if self.length >= HEAD else 0

    def extended(self, peek: Peek, length: int) -> "Fingerprint":
        head, lines = self.head, self.lines
        if self.length < HEAD:
            text = bytes(peek(0, min(length, HEAD)))
            head, lines = xxh3_64_intdigest(text), _line_marks(text)
        milestones = self.milestones
        while (offset := _MILESTONES[len(milestones) // 2]) <= length:
            milestones += _mark(_window(peek, offset))
        return Fingerprint(length, head, tail_hash(peek, length), lines, milestones)

    def is_at(self, peek: Peek) -> bool:
        """Whether the bytes before the position are still those that were read."""
        return tail_hash(peek, self.length) == self.tail

    def starts(self, head: bytes) -> bool:
        return xxh3_64_intdigest(head[: self.length]) == self.head

    def agrees_with(self, head: bytes) -> bool:
        """Whether a file with this head may be this log, or an older copy of it."""
        if len(head) < min(self.length, HEAD):
            return self.lines.startswith(_line_marks(head) or _line_marks(head + b"\n"))
        return self.starts(head)

    def relation(self, content: Content, head: bytes) -> Relation:
        """How a file stands to this log. It reads forwards only, and no further than the first difference."""
        if not self.agrees_with(head):
            return Relation.DIFFERENT
        if len(head) < min(self.length, HEAD):
            return Relation.BEHIND
        for index in range(len(self.milestones) // 2):
            window = _window(content.peek, _MILESTONES[index])
            if len(window) < WINDOW:
                return Relation.BEHIND
            if _mark(window) != self.milestones[2 * index : 2 * index + 2]:
                return Relation.DIFFERENT
        if self.is_at(content.peek):
            return Relation.CONTINUES
        return Relation.DIFFERENT if content.peek(self.length - 1, 1) else Relation.BEHIND


def keys(head: bytes) -> Iterator[str]:
    """Where in the ledger a log with this head may be: hashes of ever longer beginnings.

    A new log takes the first key that is free, and none is ever given up. So a search can stop at the first free key,
    and looks only at logs that start alike, however many others there are. A file has the same keys after it has grown.
    """
    first = head.find(b"\n")
    if len(head) > _FIRST_KEY and not 0 <= first <= _FIRST_KEY:
        yield xxh3_64_hexdigest(head[:_FIRST_KEY])
    end = first
    while end >= 0:
        yield xxh3_64_hexdigest(head[:end])
        end = head.find(b"\n", end + 1)
    yield from (xxh3_64_hexdigest(head, seed) for seed in count())


def tail_hash(peek: Peek, offset: int) -> int:
    return xxh3_64_intdigest(_window(peek, offset))


def _window(peek: Peek, end: int) -> bytes | memoryview:
    return peek(end - WINDOW, WINDOW) if end > WINDOW else peek(0, end)


def _mark(text: bytes | memoryview) -> bytes:
    return (xxh3_64_intdigest(text) & 0xFFFF).to_bytes(2, "little")


def _line_marks(head: bytes) -> bytes:
    return b"".join(map(_mark, head.split(b"\n", _MARKED_LINES)[:-1]))

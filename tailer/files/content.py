"""A log's text by offset, whatever holds it: a plain file, a compressed one, a member of a zip, or a pipe."""

import os
import stat
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from io import BufferedIOBase, RawIOBase
from pathlib import Path

from ...config.text import printable
from . import compression
from .compression import Unreadable
from .finding import STDIN
from .pipe import Replayable

BLOCK = 3 << 20
"""The most that is read at once. It is more than the parser needs to be sure of progress."""
BEHIND = 1 << 16
"""How far a stream can step back without starting again."""
_PIECE = 1 << 18

File = RawIOBase | BufferedIOBase
Opener = Callable[[Path], tuple[File, os.stat_result]]
Heartbeat = Callable[[], None]
"""Called throughout long work, to show that it goes on. It may raise to end the work."""

_shared = memoryview(bytearray(BLOCK + _PIECE))[:BLOCK]
"""The scanner would have to copy a block that had no room after it."""


class Content(ABC):
    """Offsets count from the first byte that is not NUL.

    A writer that keeps its own offset leaves NULs at the start of a truncated file, and they are no part of the log.
    """

    damage: str | None = None
    """Why the text ends early, once reading has come that far."""
    piped = False

    def __init__(self, name: str, modified: float) -> None:
        self.name = name
        self.modified = modified

    @abstractmethod
    def peek(self, start: int, size: int) -> bytes:
        """A few bytes; fewer than `size` only at the end."""

    @abstractmethod
    def block(self, start: int, size: int) -> memoryview:
        """Up to `BLOCK` bytes; fewer than `size` only at the end. The next block of any content overwrites them."""

    @abstractmethod
    def length(self) -> int | None:
        """None for a stream that has not been read to its end."""

    @abstractmethod
    def on_disk(self, offset: int) -> int:
        """About how many of the file's own bytes lie before `offset`, which has just been read."""

    def ends_at(self, offset: int) -> bool:
        """True only if it is known, without reading the text, that this is its length."""
        return False

    def verify(self) -> None:  # noqa: B027 - plain text has no checksum
        """Find out now whether there is `damage` further on. Damaged data gives wrong lines before it shows."""

    def keep_from(self, offset: int) -> None:  # noqa: B027 - only a pipe has anything to let go of
        """Promise not to go back before `offset`, if going back is costly to provide for."""


class Plain(Content):
    """Reads go to the file every time, so they show what it holds now."""

    def __init__(self, file: File, name: str, modified: float) -> None:
        super().__init__(name, modified)
        self._file = file
        self._base = 0
        if self.peek(0, 1) == b"\0":
            with suppress(OSError, ValueError):
                self._base = file.seek(0, os.SEEK_DATA)
            while (piece := self.peek(0, _PIECE)).startswith(b"\0"):
                self._base += len(piece) - len(piece.lstrip(b"\0"))

    def peek(self, start: int, size: int) -> bytes:
        self._file.seek(self._base + start)
        return self._file.read(size) or b""

    def block(self, start: int, size: int) -> memoryview:
        self._file.seek(self._base + start)
        block = _shared[: self._file.readinto(_shared[:size])]
        # NULs at the end are room for text to come: NFS shows them for a moment, and a mapped file for longer.
        if block and block[-1] == 0 and self.peek(max(self.length() - 1, 0), 1) == b"\0":
            return block[: len(bytes(block).rstrip(b"\0"))]
        return block

    def length(self) -> int:
        return self._file.seek(0, os.SEEK_END) - self._base

    def on_disk(self, offset: int) -> int:
        return self._base + offset


class Stream(Content):
    """Text that can only be read forwards, from the start."""

    def __init__(
        self, file: File, opened: compression.Opener, name: str, modified: float, heartbeat: Heartbeat
    ) -> None:
        super().__init__(name, modified)
        self._file, self._opened, self._heartbeat = file, opened, heartbeat
        self._stream: BufferedIOBase | None = None
        self._buffer = b""
        self._start = 0
        self._ended = self._verified = False
        self.piped = isinstance(file, Replayable)

    def peek(self, start: int, size: int) -> bytes:
        return bytes(self.block(start, size))

    def block(self, start: int, size: int) -> memoryview:
        if start < self._start:
            self._stream, self._buffer, self._start, self._ended = None, b"", 0, False
        end = self._start + len(self._buffer)
        if end < start + size and not self._ended:
            dropped = max(min(start, end) - BEHIND - self._start, 0)
            pieces = [self._buffer[dropped:]]
            self._start += dropped
            while end < start + size and (piece := self._next(first=end == 0)):
                if end < start - BEHIND and len(pieces[-1]) >= BEHIND:
                    pieces, self._start = pieces[-1:], end - len(pieces[-1])
                pieces.append(piece)
                end += len(piece)
            self._buffer = b"".join(pieces)
        return memoryview(self._buffer)[start - self._start : start - self._start + size]

    def _next(self, first: bool) -> bytes:
        """The next piece, of at least `BEHIND` bytes unless it is the last."""
        self._heartbeat()
        piece = bytearray()
        try:
            self._stream = self._stream or self._opened()
            while len(piece) < BEHIND and not self._ended:
                more = self._stream.read1(_PIECE)
                self._ended = not more
                piece += more.lstrip(b"\0") if first and not piece else more
        except compression.errors() as error:
            if isinstance(error, OSError) and error.errno:
                raise
            self._ended = True
            self.damage = compression.explain(error)
        return bytes(piece)

    def verify(self) -> None:
        if not self._ended and not self._verified:
            place, whole = self._file.tell(), Stream(self._file, self._opened, "", 0, self._heartbeat)
            while whole._next(first=False):
                pass
            self._file.seek(place)
            self.damage, self._verified = whole.damage, True

    def length(self) -> int | None:
        return self._start + len(self._buffer) if self._ended else None

    def on_disk(self, offset: int) -> int:
        return self._file.tell()

    def ends_at(self, offset: int) -> bool:
        return not self.piped and compression.gzip_length(self._file) == offset % 2**32

    def keep_from(self, offset: int) -> None:
        if isinstance(self._file, Replayable) and offset >= self._start and not self._file.is_whole:
            self._file.stop_recording()


def contents(file: File, name: str, modified: float, heartbeat: Heartbeat = lambda: None) -> list[Content]:
    """The logs in a seekable binary file: one, unless it is a zip. Compression is recognised by content."""
    members = compression.members(file)
    found: list[Content]
    if members is not None:
        found = [Stream(file, opened, name + inner, modified, heartbeat) for inner, opened in members]
    elif isinstance(file, Replayable):
        found = [Stream(file, partial(compression.uncompressed, file), name, modified, heartbeat)]
    else:
        found = [Plain(file, name, modified)]
    if len(found) == 1 and found[0].peek(257, 6) in (b"ustar\0", b"ustar "):
        raise Unreadable("this is a tar archive; unpack it, and give the folder")
    return found


def open_file(path: Path) -> tuple[File, os.stat_result]:
    """A file that can seek, even for a pipe or for standard input."""
    file = open(sys.stdin.fileno() if path == STDIN else path, "rb", buffering=0, closefd=path != STDIN)  # noqa: SIM115
    status = os.fstat(file.fileno())
    return file if stat.S_ISREG(status.st_mode) and not file.tell() else Replayable(file), status


@contextmanager
def open_contents(path: Path) -> Iterator[list[Content]]:
    file, status = open_file(path)
    with file:
        yield contents(file, printable(path), status.st_mtime)

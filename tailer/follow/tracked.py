"""One file that the daemon follows: when it needs reading, and when it is finished."""

import os
import time
from pathlib import Path

from ...config.text import printable
from ..files.compression import Unreadable
from ..files.writers import QUIET_WHEN_ROTATED
from ..parsing import End
from ..reading.logfile import Blocks, LogFile, ReadContext
from .search import SETTLING, Found

QUIET_WHEN_DELETED = 20
"""Shorter than for a rotated file, because an open handle keeps a deleted file's space."""


class Tracked:
    """Known by its inode, which an open handle keeps from being reused. Without one, it is recognised afresh."""

    def __init__(self, found: Found, now: float) -> None:
        self.found = found
        self.listed = True
        """Whether the last search found it. If not, only an open handle leads to it."""
        self.current = True
        """Whether it is the file of its kind that is being written, which is never finished."""
        self.retired = False
        """Finished and read to its end, unless it changes again."""
        self.history = False
        """See `LogFile.history`. It holds until the file has first been read to its end."""
        self.key: str | None = None
        self.lag = found.status.st_size
        self.mismatch: str | None = None
        self.unreadable: str | None = None
        self._file: LogFile | None = None
        self._blocks: Blocks | None = None
        self._deleted = False
        self._stamp = _stamp(found.status)
        self._read_as: End | None = None
        self._changed = now - max(time.time() - found.status.st_ctime, 0)

    @property
    def is_open(self) -> bool:
        return self._file is not None

    @property
    def modified(self) -> int:
        return self._stamp[1]

    @property
    def size(self) -> int:
        return self._stamp[0]

    def relist(self, found: Found, now: float) -> None:
        if self._file:
            self._file.path, self._file.name = Path(found.path), printable(found.path)
        self.found, self.listed = found, True
        self._observe(found.status, now)

    def look(self, now: float) -> None:
        try:
            status = os.stat(self._file.file.fileno() if self._file else self.found.path)  # noqa: PTH116
        except OSError:
            self._read_as = None
            return
        if self._file or status.st_ino == self.found.status.st_ino:
            self._observe(status, now)

    def _observe(self, status: os.stat_result, now: float) -> None:
        stamp = _stamp(status)
        if stamp != self._stamp:
            self.lag = max(self.lag + stamp[0] - self._stamp[0], 0)
            self._stamp, self._changed, self._deleted = stamp, now, not status.st_nlink
            self._read_as, self.retired = None, False

    def is_due(self, now: float) -> bool:
        if self._read_as is End.QUIET:
            return self._is_finished(now)
        return self._read_as is not End.FINAL

    def _is_finished(self, now: float) -> bool:
        max_age = QUIET_WHEN_DELETED if self._deleted else QUIET_WHEN_ROTATED
        return not (self.listed and self.current) and now - self._changed >= max_age

    def end(self, now: float) -> End:
        paused = now - self._changed > SETTLING or time.time() - self.modified / 1e9 > SETTLING
        return End.FINAL if self._is_finished(now) else End.QUIET if paused else End.OPEN

    def read_block(self, context: ReadContext, now: float) -> bool:
        """Read a little, and say whether there is more."""
        try:
            file = self._file = self._file or self._open(context)
            file.end = self.end(now)
            file.history = self.history
            if self._blocks is None:
                self._blocks = file.read()
            more = next(self._blocks, False) is None
        except (OSError, Unreadable) as error:
            self._fail(error)
            return False
        self.key = file.key
        self.lag = max(self._stamp[0] - file.reached, 0)
        if not more:
            self._blocks = None
            self.mismatch, self.unreadable = file.mismatch, file.damage
            self.history &= bool(self.mismatch)
            # A compressed file that ends early is most often still being written.
            whole = file.compressed and not (file.damage and file.end is End.OPEN)
            self._read_as = End.FINAL if whole else file.end
            self.retired = self._read_as is End.FINAL
            if self.retired and not self.mismatch and not self.unreadable:
                self.lag = 0
        return more

    @property
    def caught_up_file(self) -> LogFile | None:
        """The open file, if it has been read to what was then its end without any trouble."""
        return None if self._blocks or self.history or self.mismatch or self.unreadable or not self.key else self._file

    def note_read(self, end: End) -> None:
        """Its new lines have been read with those of other files, but for an event that is held back."""
        assert self._file
        self.lag = max(self.size - self._file.reached, 0)
        self._read_as = End.OPEN if self.lag and end is End.OPEN else End.QUIET

    def _open(self, context: ReadContext) -> LogFile:
        file = LogFile(Path(self.found.path), self.found.source, context, Path(self.found.named_as))
        if not os.path.samestat(file.status, self.found.status):
            file.close()
            raise FileNotFoundError
        return file

    def _fail(self, error: OSError | Unreadable) -> None:
        """Let go of the handle, which may be stale, and try again in the next turn, or when a bad file has changed."""
        self.close()
        if isinstance(error, FileNotFoundError):
            self.listed = False
            return
        self.unreadable = f"{printable(self.found.path)}: {getattr(error, 'strerror', None) or error}"
        self._read_as = End.FINAL if isinstance(error, Unreadable) else None

    def start_over(self, context: ReadContext) -> None:
        """Read again from the stored position, because a commit has failed or the settings have changed."""
        self._blocks, self._read_as, self.retired = None, None, False
        if self._file:
            self._file.start_over(self.found.source, context)

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = self._blocks = None


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns

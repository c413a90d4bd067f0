"""The files that users write."""

from pathlib import Path

from .errors import UsageError

MAX_FILE = 64 << 20


def read_text(path: Path, encoding: str = "UTF-8") -> str:
    """A file that a user wrote. `encoding` is what their program calls UTF-8."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE + 1)
        if len(data) > MAX_FILE:
            raise UsageError(f"{path}: larger than the limit of {MAX_FILE >> 20} MB")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}: line {line} is not UTF-8; save the file as {encoding}") from None


def version_of(path: Path) -> tuple[int, ...] | None:
    """What changes whenever a file is saved or replaced; None if it is not there."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

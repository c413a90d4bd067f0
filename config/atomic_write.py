"""Writing a file that appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import LogsketchError


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A file that only its owner and group can read. Until it is complete, whatever was at `path` stays."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        draft.touch(mode=0o640, exist_ok=False)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise LogsketchError(f"{path}: cannot write the file: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            draft.unlink()

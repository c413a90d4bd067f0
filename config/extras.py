"""Libraries that only some features need, and that are installed as extras."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from .errors import LogsketchError


@contextmanager
def needs_extra(extra: str, library: str) -> Iterator[None]:
    """Turn the failure to import a library into the command that installs it."""
    try:
        yield
    except ImportError as error:
        if (error.name or "").partition(".")[0] != library:
            raise
        raise LogsketchError(
            f"this needs {library}; in logsketch's clone, run: {sys.executable} -m pip install '.[{extra}]'"
        ) from None

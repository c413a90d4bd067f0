"""From the settings to the files that they name, each with its source."""

import glob
import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ...config.settings import Settings
from ...config.sources import Source
from ...config.text import printable
from .names import holds_rotations, rotations, source_name

_log = logging.getLogger(__name__)

GIVEN = ""
"""The name of the source that holds the command line's paths. Its files take their real source from `source_of`."""
STDIN = Path("-")
EVERY_PATH = Path("**")
NOTHING_THERE = ("no such file", "the folder has no files")


class Log(NamedTuple):
    path: Path
    source: Source


class Finder:
    def __init__(self, settings: Settings) -> None:
        self._store = os.path.realpath(settings.store)
        self._configured = [source for source in settings.sources if source.name != GIVEN]
        given = [source for source in settings.sources if source.name == GIVEN]
        self._named = {source.name: source for source in self._configured}
        self.patterns = [Log(path, source) for source in given or self._configured for path in source.paths]
        """The files, folders and globs to read: those of the command line if it has any, else the configured ones."""
        self._given = {path for source in given for path in source.paths}
        self._left_out: set[Path] = set()

    def logs(self, complain: Callable[[str], None]) -> list[Log]:
        """Every file that the patterns name at present, once. `complain` hears of the patterns that name none."""
        found: dict[Path, Log] = {}
        empty = []
        for pattern, source in self.patterns:
            paths = [STDIN] if pattern == STDIN else list(self.files(pattern, complain))
            empty += [] if paths else [Log(pattern, source)]
            for path in paths:
                found.setdefault(path, Log(path, self.source_of(path, source)))
        with_files = {log.source.name for log in found.values()}
        for pattern, source in empty:
            # A server makes some of its logs only when it first has something to say, and archives only later.
            cause = why_empty(pattern)
            if source.name == GIVEN or cause not in NOTHING_THERE:
                complain(f"{printable(pattern)}: {cause}")
            elif source.name not in with_files or not glob.has_magic(str(pattern)):
                (_log.info if pattern.parent.exists() else complain)(f"{printable(pattern)}: {cause}")
        return list(found.values())

    def every_file(self) -> Iterator[Path]:
        """The files of the command line and of the configuration."""
        for pattern in dict.fromkeys(
            [*(log.path for log in self.patterns), *(path for source in self._configured for path in source.paths)]
        ):
            if pattern not in (STDIN, EVERY_PATH):
                yield from self._walk(pattern, lambda _: None, None)

    def files(self, pattern: Path, complain: Callable[[str], None], folders: set[str] | None = None) -> Iterable[Path]:
        """The files to read for one pattern. The folders that were searched for them are added to `folders`."""
        paths = self._walk(pattern, complain, folders)
        return self._without_unconfigured(list(paths)) if pattern in self._given and os.path.isdir(pattern) else paths  # noqa: PTH112

    def _without_unconfigured(self, paths: list[Path]) -> list[Path]:
        """Beside configured logs, others were left out for a reason: `init` omits those that repeat a proxy's."""
        patterns = [pattern for source in self._configured for pattern in source.paths]
        is_live = any(_matches(path, pattern) for pattern in patterns for path in paths)
        if not is_live and self._left_out.isdisjoint(paths):  # In a rotation, the configured log is away for a moment.
            return paths
        others = set(filterfalse(self._configured_source, paths))
        for path in sorted(others - self._left_out):
            _log.warning("%s belongs to no configured source, so it is not read. To read it, name it", printable(path))
        self._left_out |= others
        return [path for path in paths if path not in others]

    def _walk(self, pattern: Path, complain: Callable[[str], None], folders: set[str] | None) -> Iterator[Path]:
        def failed(error: OSError) -> None:
            complain(f"{printable(error.filename)}: {error.strerror}")

        for match in expand(pattern):
            if not os.path.isdir(match):  # noqa: PTH112 - unlike Path's, this does not raise for a forbidden folder
                yield match
                continue
            for folder, subfolders, names in os.walk(match, onerror=failed):
                subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
                if os.path.realpath(folder) == self._store:
                    subfolders.clear()
                    continue
                if folders is not None:
                    folders.add(folder)
                paths = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
                yield from (path for path in paths if not _is_special(path))

    def source_of(self, path: Path, source: Source) -> Source:
        """For a file of the command line: the configured source that it belongs to, else the one of its name."""
        if source.name != GIVEN:
            return source
        if configured := self._configured_source(path):
            return configured
        name = "stdin" if path == STDIN or path.parent in (Path("/dev"), Path("/dev/fd")) else source_name(path.name)
        if name not in self._named:
            self._named[name] = replace(source, name=name, paths=())
            if self._configured:
                _log.warning(
                    "%s belongs to no configured source, so it is read with the default settings as source %r."
                    " `ingest --source NAME` reads it with a source's settings",
                    printable(path),
                    name,
                )
        return self._named[name]

    def _configured_source(self, path: Path) -> Source | None:
        for belongs in (_matches, _rotated_from):
            for configured in self._configured:
                if any(belongs(path, pattern) for pattern in configured.paths):
                    return configured
        return next((each for each in self._configured if each.name == source_name(path.name)), None)


def expand(pattern: Path) -> list[Path]:
    """A name that exists stands for itself, even if it has brackets."""
    if os.path.lexists(pattern):
        return [pattern]
    return [Path(match) for match in sorted(set(_glob(str(pattern))))]


def _glob(pattern: str) -> Iterator[str]:
    """The library's own `**` follows links round in circles."""
    before, recursive, after = f"{pattern}/".partition("/**/")
    if not recursive:
        yield from glob.glob(pattern)  # noqa: PTH207 - it is absolute
        return
    for top in glob.glob(before or "/"):  # noqa: PTH207
        for folder in _folders_within(top):
            yield from _glob(f"{glob.escape(folder)}/{after[:-1]}") if after else _files_in(folder)


def _files_in(folder: str) -> Iterator[str]:
    return filterfalse(os.path.isdir, _glob(f"{glob.escape(folder)}/*"))


def _folders_within(top: str) -> Iterator[str]:
    """Each once, by its own name rather than a link's. A link to a folder above `top` is not followed."""
    seen, waiting = set(Path(os.path.realpath(top)).parents), deque([top])
    while waiting:
        folder = waiting.popleft()
        if (real := Path(os.path.realpath(folder))) not in seen:
            seen.add(real)
            yield folder
            with suppress(OSError):
                for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
                    if not entry.name.startswith(".") and os.path.isdir(entry):  # noqa: PTH112
                        (waiting.append if entry.is_symlink() else waiting.appendleft)(entry.path)


def why_empty(pattern: Path) -> str:
    """Why a pattern names no file. A glob hides a lack of permission, which is the usual cause."""
    try:
        os.scandir(next(folder for folder in (pattern, *pattern.parents) if os.path.isdir(folder))).close()  # noqa: PTH112
        return NOTHING_THERE[pattern.is_dir()]
    except OSError as error:
        return f"{error.strerror} for {printable(error.filename)}"


def _is_special(path: Path) -> bool:
    try:
        return path.exists() and not path.is_file()
    except OSError:
        return False  # Opening it will say what is wrong.


def covers(pattern: Path, path: Path) -> bool:
    """Whether a pattern names a file, or a file that it may be a rotation of."""
    return _matches(path, pattern) or _rotated_from(path, pattern)


def _matches(path: Path, pattern: Path) -> bool:
    pattern = Path(os.path.normpath(pattern))
    if "**" in pattern.parts:
        return fnmatchcase(str(path), str(pattern).replace("**/", "*"))
    return any(place == pattern or place.match(str(pattern)) for place in (path, *path.parents))


def _rotated_from(path: Path, pattern: Path) -> bool:
    folder = path.parent.parent if holds_rotations(path.parent.name) else path.parent
    return bool(rotations(pattern.name).match(path.name)) and any(
        _matches(place / pattern.name, pattern) for place in (path.parent, folder)
    )

"""What rotation does to a file's name. Names only say where to look; a log's identity is its content."""

import fnmatch
import os
import re
from functools import lru_cache

from ...config.text import printable

COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zstd", ".zip")
_COMPRESSED = f"(?:{'|'.join(map(re.escape, COMPRESSED))})"
_EXTENSION = r"(?:\.(?:log|txt|out|json|jsonl|ndjson))"
_STAMP = r"[._-]\d[\d._:TZ-]{0,40}"
_LEFT_BEHIND = r"\.(?:old|bak|backup)"
_DATE = r"\d{4}[._-]\d\d[._-]\d\d|\d{6}"


def source_name(file_name: str) -> str:
    """The same for every rotation of a log: `access` for access.log.2.gz and for access.2026-03-01.log."""
    name = re.sub(rf"(?:{_COMPRESSED}|{_EXTENSION}|{_LEFT_BEHIND}|[._-]\d+)+$", "", file_name, flags=re.IGNORECASE)
    name = re.sub(rf"^(?:{_DATE})[\d._:TZ-]*", "", name)
    # What follows a date or a hash is most often unique to one file.
    name = re.split(rf"{_DATE}|(?<![^\W_])(?=[a-f]*\d)[0-9a-f]{{8,}}(?![^\W_])", name, maxsplit=1)[0]
    name = re.sub(rf"{_EXTENSION}?[._\s-]*$", "", name, flags=re.IGNORECASE)
    return "log" if not name or name.isdigit() else printable(name[:100])


@lru_cache(maxsize=4096)
def rotations(pattern: str) -> re.Pattern[str]:
    """Matches the names that rotation gives to the files of a name or glob, and those files themselves.

    The group `number` is set for a name like app-2.log, which may just as well be the live log of a second instance.
    """
    stem, dot, extension = pattern.rpartition(".")
    if not stem:
        stem, dot, extension = pattern, "", ""
    before, after = (fnmatch.translate(part)[:-2] for part in (stem, dot + extension))
    suffixed = rf"{after}(?:{_STAMP})?(?:{_LEFT_BEHIND})?{_COMPRESSED}?"
    infixed = rf"(?:(?P<number>[._-]\d{{1,5}}){after}|{_STAMP}(?:{after})?){_COMPRESSED}?"
    return re.compile(rf"{before}(?:{suffixed}|{infixed})\Z")


def looks_rotated(file_name: str) -> bool:
    """Whether the name has something after its extension, as in access.log.1."""
    return bool(re.search(rf"(?:{_EXTENSION}|_log)(?:{_STAMP}|{_LEFT_BEHIND})$", file_name))


def skipped_rotations(before: str, after: str) -> list[str]:
    """For a log that went from access.log to access.log.3, those of access.log.1 and .2 that are not there."""
    found = re.fullmatch(rf"{re.escape(before)}\.(\d{{1,3}}){_COMPRESSED}?", after)
    between = (f"{before}.{number}" for number in range(1, int(found[1]) if found else 0))
    return [name for name in between if not any(os.path.lexists(name + suffix) for suffix in ("", *COMPRESSED))]


def holds_rotations(folder_name: str) -> bool:
    """Whether a subfolder is of the kind that logrotate's `olddir` or Log4J's `filePattern` moves files into."""
    return bool(re.fullmatch(r"archive[ds]?|old|backups?|rotated|history|\d{4}[._-]?\d\d[\d._-]*", folder_name))

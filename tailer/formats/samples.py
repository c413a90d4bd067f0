"""Trying layouts on a sample of a file, and telling a sample that is no log or shows nothing."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from ...config.errors import LogsketchError
from ..scan.pattern import MESSAGE, TRAILING, Layout, captures
from ..scan.rejects import Reject, describe
from ..scan.scanner import Extract, Plan, Scanner
from ..scan.state import MAX_EVENT, Emit, Reason
from . import roles
from .stock_log4j import OTHER_EVENT

_INSPECTED_EVENTS, _INSPECTED_BYTES = 100, 400
_INSPECTED_FIELDS = {
    *(name for names in roles.ACCESS.values() for name in names), *roles.FORWARDING_HEADERS, *roles.ACCESS_DURATIONS,
    *roles.APP["logger"], roles.LEVEL, roles.THREAD, MESSAGE, "%r", "%l",
}  # fmt: skip
_TRACE_LINE = re.compile(rb"\s+(at \S+\(|\.\.\. \d+ |Suppressed: )|\s*Caused by: |([\w$]+\.)+[A-Z][\w$]*(:|\s*$)")
_TIME = re.compile(rb".{0,40}\d\d:\d\d")
_CONTROL = bytes(set(range(1, 32)) - set(b"\t\n\r\x1b"))
ANY_HORIZON = 1 << 31
"""As a scanner's `horizon`: no time is too late."""


class Mismatch(LogsketchError):
    """A file is not in the format that it should be in.

    The `details` take long to work out and many a refusal is never shown, so they wait until the message is wanted.
    """

    def __init__(self, problem: str, details: Callable[[], str] = str) -> None:
        super().__init__(problem)
        self._details = cache(details)

    def __str__(self) -> str:
        return super().__str__() + self._details()

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Mismatch, (str(self),)


class Trial(NamedTuple):
    accepted: int
    rejected: int
    first_reject: Reject | None
    """Failing that, the first line that continues no event."""

    @property
    def fits(self) -> bool:
        return self.accepted >= max(1, self.rejected)


def trial(scanner: Scanner, sample: bytes, whole: bool = False) -> Trial:
    """Scan a sample, whose last line is taken as cut unless it is `whole`."""
    return _counted(scanner, sum(scanner.scan(sample, more=not whole, horizon=ANY_HORIZON)))


def _counted(scanner: Scanner, accepted: int) -> Trial:
    run = scanner.run
    # A line that is too long says nothing about the format.
    first = next((each for each in run.samples[: run.sample_count] if each.reason != Reason.TOO_LONG), None)
    first = first or (run.first_orphan if run.orphans else None)
    rejected = sum(run.rejects[:]) - run.rejects[Reason.TOO_LONG]
    return Trial(accepted, rejected, describe(scanner, first) if first else None)


class Reading:
    """What some layouts make of a sample: how many lines match, and the fields of events from all over it.

    It scans the sample, and so overwrites the columns of any other scanner.
    """

    def __init__(self, layouts: Sequence[Layout], sample: bytes, whole: bool = False) -> None:
        self.layouts, self._sample, self._whole = tuple(layouts), sample, whole
        scanner, self.names = _scanner(self.layouts)
        batches = scanner.scan(sample, more=not whole, horizon=ANY_HORIZON)
        found = [np.array([scanner.column(("span", name)) for name in self.names]) for _ in batches]
        spans = np.hstack(found) if found else np.zeros((len(self.names), 0), np.int64)
        self.trial = _counted(scanner, spans.shape[1])
        # Chosen by the golden ratio, so that no rhythm of the log can hide some kind of line.
        count, rows = spans.shape[1], np.arange(min(spans.shape[1], _INSPECTED_EVENTS))
        rows = rows if count <= _INSPECTED_EVENTS else np.sort((rows * 0.6180339887 % 1 * count).astype(int))
        self.events = len(rows)
        """How many events `values` covers."""
        self._spans = dict(zip(self.names, np.maximum(spans[:, rows], 0), strict=True))
        self._text = scanner.text.tobytes() if found else b""

    def values(self, name: str, lead: int = 0) -> list[bytes]:
        """The start of a field in each event, with `lead` bytes of what precedes it; empty where it has no value."""
        if name not in self._spans:
            return [b""] * self.events
        starts, lengths = (part.tolist() for part in divmod(self._spans[name], 1 << 32))
        return [
            self._text[max(start - lead, 0) : start + min(length, _INSPECTED_BYTES)] if length else b""
            for start, length in zip(starts, lengths, strict=True)
        ]

    def best(self, names: Sequence[str]) -> list[bytes]:
        """The values of the first of these fields that has any."""
        return next((values for name in names if any(values := self.values(name))), [b""] * self.events)

    def first_reject(self) -> Reject | None:
        """Matched anew with the bare layouts, since all that is added to them blurs where a line goes wrong."""
        return trial(bare_scanner(self.layouts), self._sample, self._whole).first_reject

    def line_of(self, name: str, event: int) -> int:
        return self._text.count(b"\n", 0, int(self._spans[name][event]) >> 32) + 1


@lru_cache(maxsize=256)
def _scanner(layouts: tuple[Layout, ...]) -> tuple[Scanner, tuple[str, ...]]:
    logged = {capture.name for layout in layouts for capture in captures((*layout.line, *layout.tail))}
    names = (*sorted({*logged, *layouts[0].members} & _INSPECTED_FIELDS), TRAILING)
    plan = Plan([Extract(name, Emit.SPAN, ("span", name)) for name in names], layouts[0].members)
    return Scanner([*layouts, OTHER_EVENT] if layouts[0].multiline else layouts, plan), names


@lru_cache(maxsize=256)
def bare_scanner(layouts: tuple[Layout, ...]) -> Scanner:
    """One that only matches, and takes nothing from the lines."""
    return Scanner(layouts, Plan(json_paths=layouts[0].members))


def says_nothing(sample: bytes) -> bool:
    """Whether a sample has no whole line but blank ones and the rest of a stack trace."""
    lines = [
        line for line in sample.replace(b"\0", b"").removeprefix(b"\xef\xbb\xbf").split(b"\n")[:-1] if line.strip()
    ]
    others = [line for line in lines if not _TRACE_LINE.match(line)]
    timed = [line for line in lines if _TIME.match(line)]
    return 2 * max(len(others), len(timed)) <= len(lines) and set(others).isdisjoint(timed)


def telling_part(block: bytes, skip_first: bool, final: bool) -> bytes:
    """A sample from a block that may be mostly blank lines, NULs or a line that is too long."""
    *lines, last = (block + b"\n" if final else block).replace(b"\0", b"").split(b"\n")
    sample = b"".join(line + b"\n" for line in lines[skip_first:] if line.strip() and len(line) <= MAX_EVENT)
    # JSON needs no line feeds at all.
    return (sample or (last if last.startswith((b"{", b"[{")) else b""))[: 2 * MAX_EVENT]


def refuse_old_line_ends(sample: bytes, name: str) -> None:
    if b"\r" in (content := sample.strip()) and b"\n" not in content and not content.startswith((b"{", b"[{")):
        raise Mismatch(f"{name} has lines that end in CR alone; convert it, as with `tr '\\r' '\\n'`")


def refuse_binary(sample: bytes, name: str) -> None:
    if sample.startswith((b"\xff\xfe", b"\xfe\xff")) or re.match(rb"\0?([ -~]\0){8}", sample):
        raise Mismatch(f"{name} is UTF-16 text; convert it to UTF-8, as with `iconv -f UTF-16 -t UTF-8`")
    content = sample.replace(b"\0", b"")
    if 50 * (len(content) - len(content.translate(None, _CONTROL))) > len(content):
        raise Mismatch(f"{name} is binary, not a log")

"""What some reading came to, and what the user is told of it."""

import logging
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ...config.sources import PROXY_ADVICE
from ..parsing import Reject

log = logging.getLogger(__name__)

_SAMPLES_A_MINUTE = 10
_MOST_NOTES = 40


@dataclass
class Totals:
    accepted: int = 0
    rejects: Counter[str] = field(default_factory=Counter)
    text_bytes: int = 0
    samples: list[tuple[str, Reject]] = field(default_factory=list)
    """The first few rejects, each with the name of its file."""
    notes: set[str] = field(default_factory=set)
    """What would count better with another format or setting."""
    behind_proxy: dict[str, bool] = field(default_factory=dict)
    """By source, where there were enough requests to tell."""

    def add(self, other: "Totals") -> None:
        self.accepted += other.accepted
        self.rejects.update(other.rejects)
        self.text_bytes += other.text_bytes
        self.notes |= other.notes
        self.behind_proxy |= other.behind_proxy
        self.samples += other.samples[: _SAMPLES_A_MINUTE - len(self.samples)]

    def after(self, lines: Mapping[str, int]) -> "Totals":
        """The totals of some slices, once the number of lines before each is known, by the name of its file."""
        samples = [(name, each._replace(line=each.line + lines[name])) for name, each in self.samples]
        return replace(self, samples=samples)


class Warnings:
    """Logs each note once, and a few of the rejected lines, however many there are."""

    def __init__(self) -> None:
        self._minute = -float("inf")
        self._left = 0
        self._noted: set[str] = set()

    def show(self, totals: Totals) -> None:
        proxied = {f"{source}: {PROXY_ADVICE}" for source, behind in totals.behind_proxy.items() if behind}
        for note in sorted((totals.notes | proxied) - self._noted)[: _MOST_NOTES - len(self._noted)]:
            self._noted.add(note)
            log.warning("%s", note)
        if totals.samples and time.monotonic() >= self._minute + 60:
            self._minute, self._left = time.monotonic(), _SAMPLES_A_MINUTE
        for name, reject in totals.samples[: self._left]:
            self._left -= 1
            expected = f", expected {reject.expected}" if reject.expected else ""
            place = f"{name}: line {reject.line}, column {reject.column}"
            log.warning("%s: skipped (%s%s): %s", place, reject.reason, expected, reject.text)

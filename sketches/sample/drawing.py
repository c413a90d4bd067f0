"""Drawing a sample from events, in strata that each have their own thresholds."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from ...config.datasets import Outcomes
from ...config.times import DAY, HOUR, MINUTE
from ..events import Events, Ints, Value
from ..periods import Level
from ..rollups import FEW, SMALL, is_quiet
from ..summary.folding import matching
from ..summary.grouping import add_up, look_up
from .ranks import Ranks, Thresholds, random_ranks, threshold_for, visitor_ranks


class Stratum(StrEnum):
    FAILED = "failed"
    PINNED = "pinned"
    """Has a pinned value, and did not fail."""
    ORDINARY = "ordinary"


class Caps(NamedTuple):
    """The most rows that a stratum keeps by their own rank, and by their visitor's."""

    events: int
    visitors: int


def caps_for(level: Level, stratum: Stratum) -> Caps:
    if stratum is Stratum.FAILED:
        return Caps(8192, 8192) if level <= Level.HOUR else Caps(24 * 8192, 65_536)
    events = {Level.MINUTE: 4096, Level.HOUR: 16_384}.get(level, 32_768)
    return Caps(events, 2 * events)


def may_be_complete(level: Level, events: int) -> bool:
    """Whether a period is small enough to keep all its events, as a table of cells. One of its parts may not be."""
    return events <= SMALL or is_quiet(level, events)


def coarsest_level(events: int, seconds: int) -> Level:
    """The coarsest samples that a range should use. Quiet hours hold everything, which no sampled summary does."""
    if seconds <= 4 * DAY or events * HOUR <= FEW * seconds:
        return Level.HOUR
    return Level.DAY if seconds <= 92 * DAY else Level.MONTH


@dataclass(frozen=True)
class SampledRows:
    """What one stratum keeps. Its events' visitors are coupons."""

    events: Events
    ranks: Ranks
    thresholds: Thresholds

    def cut(self, caps: Caps, members: NDArray[np.bool_] | None = None) -> "SampledRows":
        """Of all rows or only the `members`, those that reach thresholds high enough to meet the caps."""
        event_bars, visitor_bars = self.thresholds.at(self.events.times)
        own = _only(self.ranks, self.ranks >= event_bars, members)
        visitors = _only(self.visitor_ranks, self.visitor_ranks >= visitor_bars, members)
        event_bar, visitor_bar = threshold_for(own, caps.events), threshold_for(visitors, caps.visitors)
        kept = ((own >= event_bar) | (visitors >= visitor_bar)).nonzero()[0]
        return SampledRows(self.events.take(kept), self.ranks[kept], self.thresholds.raised(event_bar, visitor_bar))

    @cached_property
    def visitor_ranks(self) -> Ranks:
        coupons = self.events.visitors
        return np.full(len(self.ranks), -1, np.int8) if coupons is None else visitor_ranks(coupons)


def _only(ranks: Ranks, reaching: NDArray[np.bool_], members: NDArray[np.bool_] | None) -> Ranks:
    """-1 for the other rows. Arithmetic is many times as quick as `where` when they are scattered."""
    return ranks | (reaching if members is None else reaching & members).view(np.int8) - 1


@dataclass(frozen=True)
class Drawn:
    """A sample, as it is stored."""

    sources: Mapping[Value, int]
    """How many events of each source it was drawn from."""
    pinned: Mapping[str, Collection[Value]]
    """The values that no ordinary event has."""
    precision: int
    strata: Mapping[Stratum, SampledRows]


def draw(
    events: Events, level: Level, outcomes: Outcomes | None, pinned: Mapping[str, Collection[Value]], precision: int
) -> Drawn:
    """Sample events whose visitors are coupons. The same events always give the same sample."""
    times = events.times
    start, end = int(times.min()) // MINUTE * MINUTE, int(times.max()) // MINUTE * MINUTE + MINUTE
    everything = SampledRows(events, random_ranks(_seed(events), len(events)), Thresholds.keeping_all(start, end))
    pinned = {name: values for name, values in pinned.items() if name in events.dimensions}
    failed = _having(events, {outcomes.dimension: outcomes.failures} if outcomes else {})
    preferred = _having(events, pinned) | failed
    members = {Stratum.FAILED: failed, Stratum.PINNED: preferred & ~failed, Stratum.ORDINARY: ~preferred}
    strata = {name: everything.cut(caps_for(level, name), rows) for name, rows in members.items() if rows.any()}
    sources = events.dimensions["source"]
    totals = zip(sources.values, add_up(sources.codes, None, len(sources.values)).tolist(), strict=True)
    return Drawn({source: count for source, count in totals if count}, pinned, precision, strata)


def _having(events: Events, values: Mapping[str, Collection[Value]]) -> NDArray[np.bool_]:
    found = np.zeros(len(events), np.bool_)
    for name, wanted in values.items():
        column = events.dimension(name)
        found |= look_up(matching(column, frozenset(wanted)), column.codes)
    return found


def _seed(events: Events) -> int:
    columns: list[Ints] = [events.times, *events.measures.values()]
    columns += [] if events.visitors is None else [events.visitors]
    return xxh3_64_intdigest(b"".join(column[:: len(events) // 1000 + 1].tobytes() for column in columns), len(events))

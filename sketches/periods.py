"""The nested UTC periods that cells are kept for."""

from calendar import monthrange
from collections.abc import Iterable
from datetime import datetime, tzinfo
from enum import IntEnum
from time import gmtime
from typing import NamedTuple

from ..config.times import DAY, HOUR, MINUTE

RECENT = HOUR + 5 * MINUTE
"""Events this young are kept by the minute, so that the shortest windows can slide."""

Range = tuple[int, int]
"""From one time up to another."""


def joined(ranges: Iterable[Range]) -> tuple[Range, ...]:
    """The same times as the fewest ranges, in order."""
    found: list[Range] = []
    for start, end in sorted(ranges):
        if found and start <= found[-1][1]:
            found[-1] = found[-1][0], max(end, found[-1][1])
        else:
            found.append((start, end))
    return tuple(found)


def next_minute(time: int) -> int:
    """The store's finest period. A range holds the minutes that start in it."""
    return -(-time // MINUTE) * MINUTE


class Level(IntEnum):
    MINUTE = 0
    HOUR = 1
    DAY = 2
    MONTH = 3
    YEAR = 4


_LENGTHS = (MINUTE, HOUR, DAY)


class Period(NamedTuple):
    level: Level
    start: int

    @staticmethod
    def around(level: Level, time: int) -> "Period":
        if level <= Level.DAY:
            return Period(level, time - time % _LENGTHS[level])
        date = gmtime(time)
        days_before = (date.tm_mday if level == Level.MONTH else date.tm_yday) - 1
        return Period(level, time - time % DAY - days_before * DAY)

    @property
    def end(self) -> int:
        if self.level <= Level.DAY:
            return self.start + _LENGTHS[self.level]
        if self.level == Level.MONTH:
            return self.start + monthrange(*gmtime(self.start)[:2])[1] * DAY
        return Period.around(Level.YEAR, self.start + 366 * DAY).start

    def edges(self, zone: tzinfo) -> list[int]:
        """Its start, its end, and between them the moments at which a period of its level begins in a zone."""
        edges = [self.end]
        while (edge := _local_start(self.level, edges[-1] - 1, zone) // MINUTE * MINUTE) > self.start:
            edges.append(min(edge, edges[-1] - MINUTE))
        return [self.start, *reversed(edges)]

    def and_parents(self) -> list["Period"]:
        return [Period.around(level, self.start) for level in Level if level >= self.level]


def _local_start(level: Level, time: int, zone: tzinfo) -> int:
    local = datetime.fromtimestamp(time, zone)
    if level <= Level.HOUR:
        return time - (local.minute * MINUTE + local.second) % _LENGTHS[level]
    month, day = local.month if level <= Level.MONTH else 1, local.day if level == Level.DAY else 1
    return int(datetime(local.year, month, day, tzinfo=zone).timestamp())

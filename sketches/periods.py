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
    """Listed from the shortest. The numbers are stored, and are in that order only up to DAY."""

    MINUTE = 0
    HOUR = 1
    DAY = 2
    WEEK = 5
    """A quarter of a month: from its 1st, 9th, 17th or 25th. A calendar's weeks would not nest."""
    MONTH = 3
    YEAR = 4

    @property
    def shortest(self) -> int:
        """The seconds that a period of it has at least."""
        return _SHORTEST[self]

    @property
    def finer(self) -> "Level":
        return _LEVELS[max(_LEVELS.index(self) - 1, 0)]

    @property
    def coarser(self) -> "Level":
        return _LEVELS[_LEVELS.index(self) + 1]

    def fits_in(self, other: "Level") -> bool:
        return _SHORTEST[self] <= _SHORTEST[other]


_LEVELS = list(Level)
_SHORTEST = dict(zip(Level, (MINUTE, HOUR, DAY, 4 * DAY, 28 * DAY, 365 * DAY), strict=True))
_LENGTHS = (MINUTE, HOUR, DAY)
_WEEK_DAYS = 8


class Period(NamedTuple):
    level: Level
    start: int

    @staticmethod
    def around(level: Level, time: int) -> "Period":
        if level <= Level.DAY:
            return Period(level, time - time % _LENGTHS[level])
        date = gmtime(time)
        days_before = date.tm_yday - 1 if level == Level.YEAR else date.tm_mday - _first_day(level, date.tm_mday)
        return Period(level, time - time % DAY - days_before * DAY)

    @property
    def end(self) -> int:
        if self.level <= Level.DAY:
            return self.start + _LENGTHS[self.level]
        if self.level == Level.WEEK:
            return Period.around(Level.WEEK, self.start + _WEEK_DAYS * DAY).start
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
        return [Period.around(level, self.start) for level in _LEVELS[_LEVELS.index(self.level) :]]


def _first_day(level: Level, day: int) -> int:
    """The day of the month on which the period round another began."""
    return day if level == Level.DAY else day - (day - 1) % _WEEK_DAYS if level == Level.WEEK else 1


def _local_start(level: Level, time: int, zone: tzinfo) -> int:
    local = datetime.fromtimestamp(time, zone)
    if level <= Level.HOUR:
        return time - (local.minute * MINUTE + local.second) % _LENGTHS[level]
    month, day = 1 if level == Level.YEAR else local.month, _first_day(level, local.day)
    return int(datetime(local.year, month, day, tzinfo=zone).timestamp())

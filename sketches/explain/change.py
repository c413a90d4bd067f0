"""A change in one figure, and the score that it has to pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from .causes import Cause

_LEAST_SCORE = 16.0
"""Searching a day's minutes in a hundred series finds a score of up to about 13 by chance."""
_MARGIN = 1.8


@dataclass(frozen=True)
class Change:
    figure: str
    score: float
    start: int
    end: int
    """Seconds since the epoch."""
    causes: list[Cause]
    found: float
    expected: float
    """The failed, the slow or all events of the causes in that window."""
    total: float
    """All events of the causes in that window."""


def threshold(ordinary: Sequence[float]) -> float:
    """The score that makes a change, given the best of each earlier stretch. Some of those may have had incidents."""
    ranked = sorted(ordinary, reverse=True)
    return max(_LEAST_SCORE, _MARGIN * ranked[len(ranked) // 4] if ranked else 0)

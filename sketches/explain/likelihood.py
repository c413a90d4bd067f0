"""How unlikely a count is, and the window of time in which it is least likely."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..events import Ints

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

RISES = (1.6, 3.0, 10.0, 50.0)
FALLS = (0.6, 0.2)
"""The ratios that a search tries. Any other is near enough to one of them for its window to be found."""
_TINY = 1e-9


class Window(NamedTuple):
    score: float
    start: int
    end: int
    ratio: float = 1.0

    def holds(self, minutes: Ints) -> Flags:
        return (minutes >= self.start) & (minutes < self.end)


def surprise(found: Any, expected: Any, total: Any = None) -> Floats:
    """The log-likelihood ratio of a count: Poisson, or binomial if it is one out of a `total`."""
    score = found * np.log(np.maximum(found, _TINY) / np.maximum(expected, _TINY))
    if total is None:
        return np.asarray(score - found + expected)
    rest = np.maximum(total - found, _TINY)
    return np.asarray(score + rest * np.log(rest / np.maximum(total - expected, _TINY)))


def running_sums(counts: Floats) -> Floats:
    """For each series, the sum before each minute and at the end."""
    sums = np.zeros((len(counts), counts.shape[1] + 1))
    counts.cumsum(axis=1, out=sums[:, 1:])
    return sums


def strongest_window(found: Floats, expected: Floats, ratios: tuple[float, ...], least: float = 1) -> Window:
    """Of all the series (rows) and runs of minutes (columns), the one that departs most from what is expected.

    For a given ratio the likelihood is a sum over minutes, so the best run is a maximum subarray. A window counts only
    if it departs by the factor `least`, because no baseline is better than that.
    """
    rows = np.arange(len(found))
    found, expected = running_sums(found), running_sums(expected)
    best = Window(0.0, 0, 0)
    for ratio in ratios:
        running = found * np.log(ratio) - expected * (ratio - 1)
        lowest = np.minimum.accumulate(running, axis=1)
        ends = (running - lowest).argmax(axis=1)
        possible = (running == lowest) & (np.arange(running.shape[1]) <= ends[:, None])
        starts = running.shape[1] - 1 - possible[:, ::-1].argmax(axis=1)
        within, usual = (each[rows, ends] - each[rows, starts] for each in (found, expected))
        seen = np.maximum(within, _TINY) / np.maximum(usual, _TINY)
        scores = surprise(within, usual) * (seen >= least if ratio > 1 else seen <= 1 / least)
        if scores[row := int(scores.argmax())] > best.score:
            best = Window(float(scores[row]), int(starts[row]), int(ends[row]), float(seen[row]))
    return best

"""Changes in the number of events."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from .causes import Excess, find_causes, rows_where
from .change import Change, threshold
from .likelihood import FALLS, RISES, Floats, Window, running_sums, strongest_window
from .observed import Observed, dot, noise_of, sums

_LEAST_CHANGE = 1.25
_SMOOTH_ROWS = 150
"""A forecast is averaged over as many minutes as have this many rows."""
_WATCHED = ("host", "source", "vhost", "route", "logger")
_SERIES = 5
_NEAR = 60
"""The mix of traffic that a window usually has is taken from this many minutes either side of it too."""
_CELLS = 500_000
"""The counts that are worked on at once."""


class _Departure(NamedTuple):
    """Where some series leave their forecast most clearly; and the first one's forecast and dispersion."""

    window: Window
    usual: Floats
    spread: float


def volume_change(observed: Observed, alike: Collection[int], first: int, length: int) -> Change | None:
    """The likeliest rise or fall in the minutes from `first` on. `alike` are the stretches that forecast them best."""
    earlier = range(1, len(observed.parts))
    peers = sorted(alike) if len(alike) > 2 else earlier
    noise = [noise_of(observed.weights[rows]) for rows in observed.parts]

    def search(counts: Floats) -> list[_Departure]:
        """In the stretch that is asked about, and then in each of its peers."""
        smooth = np.array([_smoothed(each, unit) for each, unit in zip(counts, noise, strict=True)])
        found = []
        for stretch, others, start in [(0, alike, first), *((each, peers, 0) for each in peers)]:
            like, rest = (sorted(set(each) - {stretch}) for each in (others, earlier))
            usual = _forecast(counts[stretch], smooth[like], smooth[rest])
            found.append(_departure(counts[stretch], usual, noise[stretch], start))
        return found

    searches = map(search, _watched(observed, length))
    best = next(searches)
    _, usual, spread = best[0]
    for others in searches:
        best = [max(pair, key=lambda each: each.window.score) for pair in zip(best, others, strict=True)]
    window, *ordinary = (each.window for each in best)
    if window.score <= threshold([each.score for each in ordinary]):
        return None
    score, sign = window.score, 1 if window.ratio > 1 else -1
    for _ in range(2):  # The causes show the window more sharply, and that in turn the causes.
        found, expected = _rows_of(observed, usual, window)
        rows = (found + expected).nonzero()[0]
        unseen = float(expected.max(initial=0))
        dimensions = observed.take(rows).dimensions
        excess = Excess(dimensions, found[rows], expected[rows], None, spread + unseen, (unseen * (sign > 0), 0), sign)
        causes = find_causes(excess)
        affected = np.logical_or.reduce([rows_where(observed.dimensions, each.where, len(found)) for each in causes])
        have, share = dot(found, affected), dot(expected, affected) / float(expected.sum())
        ratio = max(have, 0.5) / max(dot(expected, affected), 0.5)
        series = sums(observed.minutes, observed.weights * (affected & (observed.stretches == 0)), length)
        sharper = strongest_window(series[None, first:], usual[None, first:] * max(share, 1e-6), (ratio,))
        window = window._replace(start=sharper.start + first, end=sharper.end + first) if sharper.score else window
    have, due = (float(each[window.start : window.end].sum()) for each in (series, share * usual))
    # In a thin sample one value's series can stray, and then no cause bears the change out.
    if max(have, due) < _LEAST_CHANGE * min(have, due):
        return None
    return Change("count", score, *observed.times_of(window), causes, have, due, have)


def _departure(counts: Floats, usual: Floats, noise: float, first: int) -> _Departure:
    spread = _dispersion(counts, usual, noise)
    found, expected = ((each / spread)[:, first:] for each in (counts, usual))
    window = strongest_window(found, expected, RISES + FALLS, _LEAST_CHANGE)
    return _Departure(window._replace(start=window.start + first, end=window.end + first), usual[0], spread.item(0))


def _watched(observed: Observed, length: int) -> Iterator[Floats]:
    """Counts by stretch, series and minute, for a few series at a time.

    The first is the total. The others are the heaviest values: one host of ten that falls silent hardly moves it.
    """
    places, size = observed.stretches * length + observed.minutes, len(observed.parts) * length
    yield sums(places, observed.weights, size).reshape(-1, 1, length)
    together = max(_CELLS // size, 1)
    for number, column in enumerate(observed.dimensions[name] for name in _WATCHED if name in observed.dimensions):
        heaviest = np.argsort(-sums(column.codes, observed.weights, len(column.values)))
        heaviest = heaviest[: _SERIES * (1 if number else 4)]
        for codes in np.split(heaviest, range(together, len(heaviest), together)):
            series = np.full(len(column.values), len(codes))
            series[codes] = np.arange(len(codes))
            counts = sums(series.take(column.codes) * size + places, observed.weights, (len(codes) + 1) * size)
            yield counts.reshape(len(codes) + 1, -1, length)[:-1].swapaxes(0, 1)


def _smoothed(counts: Floats, noise: float) -> Floats:
    length = counts.shape[1]
    reach = np.minimum(_SMOOTH_ROWS * noise * length / np.maximum(counts.sum(axis=1), 1) / 2, 90).astype(np.int64) + 1
    running = running_sums(counts)
    low, high = (np.clip(np.arange(length) + each[:, None], 0, length) for each in (-reach, reach + 1))
    return np.asarray((np.take_along_axis(running, high, 1) - np.take_along_axis(running, low, 1)) / (high - low))


def _forecast(counts: Floats, alike: Floats, earlier: Floats) -> Floats:
    """The usual shape of each series, at the level of this stretch, unless that level is itself unusual."""
    shape = np.median(alike, axis=0)
    shape = np.maximum(shape, shape.mean(axis=1, keepdims=True) / 20) + 1e-6
    hours = np.arange(0, counts.shape[1], 60)
    level = np.median(np.add.reduceat(counts, hours, axis=1) / np.add.reduceat(shape, hours, axis=1), axis=1)
    known = earlier.sum(axis=2) / shape.sum(axis=1)
    usual = (level > known.min(axis=0) / 1.6) & (level < known.max(axis=0) * 1.6)
    return np.asarray(shape * np.where(usual, level, 1)[:, None])


def _dispersion(counts: Floats, usual: Floats, noise: float) -> Floats:
    """Each series' variance over its mean. Requests come in visits, so it is well above that of independent events."""
    bins = np.arange(0, counts.shape[1], 10)
    found, expected = (np.add.reduceat(each, bins, axis=1) for each in (counts, usual))
    typical = np.quantile(np.abs(found - expected) / np.sqrt(expected), 0.68, axis=1, keepdims=True)
    return np.asarray(np.maximum(typical**2, noise))


def _rows_of(observed: Observed, usual: Floats, window: Window) -> tuple[Floats, Floats]:
    """Each row's part in what the window has, and in what was expected of it."""
    minutes, now = observed.minutes, observed.stretches == 0
    inside = window.holds(minutes)
    near = ~now & (minutes >= window.start - _NEAR) & (minutes < window.end + _NEAR)
    expected = observed.weights * (near if near.any() else ~now)
    return observed.weights * (now & inside), expected * usual[window.start : window.end].sum() / expected.sum()

"""Changes in the share of events that fail, or that are slow."""

import numpy as np

from ..events import VALUE_BITS, Column, Ints
from .causes import PENALTY, Excess, find_causes, rows_where
from .change import Change, threshold
from .likelihood import RISES, Flags, Floats, Window, strongest_window
from .observed import Observed, dot, noise_of, sums

_SERIES = 8
"""Beside the total, the values of each dimension that are watched by themselves: those with the most excess."""
_LEAST_RISE = {"errors": 2.0, "duration": 3.0}
_BRIEF, _BRIEF_FACTOR = 3, 4
"""A change of so few minutes must pass the threshold this many times over."""
_PRIOR = 5.0
"""A value's own rate is believed as it gets more sampled events than this."""
_SLOW_RANK = 0.95
_FEW_DURATIONS = 60
_SLOWER = 1.5
"""An event is slow if it takes this many times the duration of that rank."""


def slow(observed: Observed) -> Flags:
    """The events that took longer than nearly all like them in the past: of their route or logger, if it has enough."""
    past = observed.stretches > 0
    durations = observed.durations[past]
    kinds = next((observed.dimensions[name] for name in ("route", "logger") if name in observed.dimensions), None)
    kinds = kinds or Column.constant(None, len(past))
    # Each sampled row counts once. Failures are sampled in preference, so they are left out.
    usable = ~observed.failed[past]
    if not usable.any():
        return np.zeros_like(past)
    codes, durations = kinds.codes[past][usable].astype(np.int64), durations[usable]
    ordered = np.sort(codes << VALUE_BITS | durations) & (1 << VALUE_BITS) - 1
    sizes = np.bincount(codes, minlength=len(kinds.values))
    limits = ordered[np.minimum(sizes.cumsum() - sizes + (sizes * _SLOW_RANK).astype(np.int64), len(ordered) - 1)]
    limits = np.where(sizes >= _FEW_DURATIONS, limits, np.quantile(durations, _SLOW_RANK))
    return np.asarray(observed.durations > limits[kinds.codes] * _SLOWER)


def rate_change(figure: str, observed: Observed, hits: Flags, first: int, length: int) -> Change | None:
    """The likeliest rise in the share of `hits`, in the minutes from `first` to `length`, if it is beyond the usual."""
    earlier = [rows for rows in observed.parts[1:] if rows.stop > rows.start]
    past = observed.stretches > 0
    chances = _chances(observed, hits, past)
    ordinary = [_search(observed.take(rows), hits[rows], chances[rows], length) for rows in earlier]
    least = threshold([window.score for window in ordinary])
    if incidents := [pair for pair in zip(earlier, ordinary, strict=True) if pair[1].score > least]:
        for rows, window in incidents:
            past[rows] = ~window.holds(observed.minutes[rows])
        chances = _chances(observed, hits, past)

    rows = (observed.stretches == 0) & (observed.minutes >= first)
    now, hits, chances = observed.take(rows), hits[rows], chances[rows]
    window = _search(now, hits, chances, length)
    # One visitor's bad luck can fill a minute or two.
    if window.score <= least * (_BRIEF_FACTOR if window.end - window.start <= _BRIEF else 1):
        return None
    # On a quiet site the likeliest window may be only a part of the change, with too few events to show its cause.
    wider = (window._replace(start=window.start - more, end=window.end + more) for more in (0, 10, 40))
    _, change = max(
        (_with_causes(figure, now, hits, chances, each, length) for each in wider), key=lambda each: each[0]
    )
    return change if change.found >= _LEAST_RISE[figure] * change.expected else None


def _with_causes(
    figure: str, now: Observed, hits: Flags, chances: Floats, window: Window, length: int
) -> tuple[float, Change]:
    """The causes of a window, and how well they fit. They show the window more sharply, and that in turn the causes."""
    for _ in range(2):
        inside = window.holds(now.minutes)
        causes = find_causes(_excess(now.take(inside), hits[inside], chances[inside]))
        affected = np.logical_or.reduce([rows_where(now.dimensions, each.where, len(hits)) for each in causes])
        before, window = window, _refined_window(now.take(affected), hits[affected], chances[affected], window, length)
        if window == before:
            break
    weights = now.weights * (affected & window.holds(now.minutes))
    found, expected, total = dot(weights, hits), dot(weights, chances), float(weights.sum())
    rows = weights.nonzero()[0]
    fit = _excess(now.take(rows), hits[rows], chances[rows]).score(np.arange(len(rows))) if len(rows) else 0
    return fit - PENALTY * sum(len(each.where) for each in causes), Change(
        figure, window.score, *now.times_of(window), causes, found, expected, total
    )


def _chances(observed: Observed, hits: Flags, past: Flags) -> Floats:
    """Each row's chance of being a hit, from the `past` ones: a rate, times a factor for its hour and each value."""
    weights = observed.weights * past
    found = weights * hits
    unit = noise_of(found)
    chances = np.full(len(hits), (found.sum() + unit) / (weights.sum() + unit))
    rows, prior = hits.nonzero()[0], _PRIOR * unit
    for narrow in (*(column.codes for column in observed.dimensions.values()), observed.minutes // 60):
        codes, size = narrow.astype(np.intp, copy=False), int(narrow.max()) + 1
        factors = (sums(codes[rows], found[rows], size) + prior) / (sums(codes, weights * chances, size) + prior)
        chances *= factors.take(codes)
    return np.asarray(np.minimum(chances, 0.999))


def _search(observed: Observed, hits: Flags, chances: Floats, length: int) -> Window:
    """The likeliest rise in the total, or in one value of one dimension."""
    rows, minutes = hits.nonzero()[0], observed.minutes
    found, expected = observed.weights[rows], observed.weights * chances
    total = sums(minutes[rows], found, length)
    noise = np.maximum(sums(minutes[rows], found**2, length), 1) / np.maximum(total, 1)
    noise = np.where(total > 0, noise, noise_of(found))

    def strongest(have: Floats, usual: Floats) -> Window:
        # A minute's successes may all have missed the sample, so it is given at least a part of what is usual round it.
        usual = np.maximum(usual, usual.mean(axis=1, keepdims=True) / 2)
        return strongest_window(have / noise, usual / noise, RISES, min(_LEAST_RISE.values()))

    windows = [strongest(total[None], sums(minutes, expected, length)[None])]
    for column in observed.dimensions.values():
        codes, size = column.codes.astype(np.intp, copy=False), len(column.values)
        have, usual = sums(codes[rows], found, size), sums(codes, expected, size)
        watched = np.argsort((usual - have) / np.sqrt(usual + 1))[:_SERIES]
        places = np.full(size, len(watched))
        places[watched] = np.arange(len(watched))
        places = places.take(codes)
        have = _by_minute(places[rows], len(watched), minutes[rows], found, length)
        windows.append(strongest(have, _by_minute(places, len(watched), minutes, expected, length)))
    return max(windows, key=lambda window: window.score)


def _by_minute(places: Ints, size: int, minutes: Ints, weights: Floats, length: int) -> Floats:
    return sums(places * length + minutes, weights, (size + 1) * length).reshape(-1, length)[:size]


def _excess(observed: Observed, hits: Flags, chances: Floats) -> Excess:
    weights = observed.weights
    unseen = max(noise_of(weights * ~hits) - 1, 0)
    usual = dot(weights, chances) / float(weights.sum())
    return Excess(
        observed.dimensions,
        weights * hits,
        weights * chances,
        weights,
        noise_of(weights * hits),
        (unseen * usual, unseen),
    )


def _refined_window(observed: Observed, hits: Flags, chances: Floats, window: Window, length: int) -> Window:
    """The likeliest window for the affected rows alone, at the rate that they have inside the given one."""
    weights, minutes = observed.weights, observed.minutes
    inside = weights * window.holds(minutes)
    during = (dot(inside, hits) + 0.5) / (inside.sum() + 1)
    usual = dot(weights, chances) / float(weights.sum())
    if not 0 < usual < during:
        return window
    gains = sums(minutes, weights * np.where(hits, np.log(during / usual), np.log((1 - during) / (1 - usual))), length)
    running = np.concatenate([[0], gains.cumsum()])
    end = int((running - np.minimum.accumulate(running)).argmax())
    if not end:
        return window
    # The change came between the last ordinary event and the first hit; quiet minutes there are split.
    lowest = (running[:end] <= running[:end].min() + 1e-9).nonzero()[0]
    gap = min(int(lowest[-1] - lowest[0]), round((window.end - window.start) / max(dot(inside, hits), 1)))
    return window._replace(start=int(lowest[-1]) - gap // 2, end=end)

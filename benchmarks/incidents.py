"""Seeded days of a site with daily and weekly rhythms, with and without an incident, on which `explain` is scored."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from logsketch.config.settings import Settings
from logsketch.sketches.batch import Batch
from logsketch.sketches.events import Column, Events
from logsketch.sketches.explain.explanation import Explanation
from logsketch.sketches.store.store import Store

DAY = 86_400
MONDAY = 1_772_409_600
"""2 March 2026."""

_VALUES = {
    "host": (["web1", "web2", "web3", "web4"], [0.3, 0.3, 0.2, 0.2]),
    "browser": (["Chrome", "Safari", "Firefox", "Edge", "Opera"], [0.45, 0.28, 0.14, 0.1, 0.03]),
    "country": (["DE", "US", "FR", "IN", "BR", "JP"], [0.35, 0.25, 0.14, 0.12, 0.08, 0.06]),
}
_SYSTEMS = ["Windows", "iOS", "Android", "Mac OS X"]
_SYSTEM_BY_BROWSER = np.array([[4, 1, 4, 1], [0, 7, 0, 3], [6, 0, 2, 2], [8, 0, 1, 1], [5, 0, 5, 0]]) / 10
_ROUTES = ["/", "/products/{id}", "/api/cart", "/search", "/checkout", "/api/login", *(f"/page-{n}" for n in range(54))]
NAMES = {name: values for name, (values, _) in _VALUES.items()} | {"os": _SYSTEMS, "route": _ROUTES}


class Incident(NamedTuple):
    figure: str
    where: dict[str, str]
    start: int
    end: int

    def is_told_by(self, found: Explanation) -> bool:
        """Whether the figure and the first cause are right, and the start is within two minutes."""
        return any(
            (change.figure, change.causes[0].where) == self[:2] and abs(change.start - self.start) <= 120
            for change in found.changes[:1]
        )


@dataclass
class Day:
    times: np.ndarray
    codes: dict[str, np.ndarray]
    """Places in `NAMES`."""
    visitors: np.ndarray
    failed: np.ndarray
    durations: np.ndarray

    def take(self, rows: np.ndarray) -> "Day":
        codes = {name: each[rows] for name, each in self.codes.items()}
        return Day(self.times[rows], codes, self.visitors[rows], self.failed[rows], self.durations[rows])


def ordinary_day(number: int, requests: int, seed: int) -> Day:
    """Requests come in visits, days differ in level, errors come singly and in small bursts, and peaks are slower."""
    random = np.random.default_rng([number, requests, seed])
    minutes = np.arange(1440) + 0.5
    weekend = number % 7 > 4
    rhythm = 1 + 0.7 * np.cos((minutes / 60 - 14 - 2 * weekend) * np.pi / 12) + 0.15 * np.cos(minutes * np.pi / 240)
    drift = np.interp(minutes, np.linspace(0, 1440, 9), random.lognormal(0, 0.05, 9))
    rates = requests / 6 / 1440 * rhythm * drift * (0.65 if weekend else 1.1) * random.lognormal(0, 0.08)
    starts = np.repeat(np.arange(1440) * 60, random.poisson(rates))
    visits = {name: random.choice(len(values), len(starts), p=shares) for name, (values, shares) in _VALUES.items()}
    visits["os"] = (random.random((len(starts), 1)) > _SYSTEM_BY_BROWSER.cumsum(axis=1)[visits["browser"], :-1]).sum(1)
    visit = np.repeat(np.arange(len(starts)), random.geometric(1 / 6, len(starts)))
    times = (starts[visit] + random.integers(0, 120, len(visit))) % DAY
    codes = {name: each[visit] for name, each in visits.items()}
    popularity = 1 / np.arange(1, len(_ROUTES) + 1) ** 1.1
    route = codes["route"] = random.choice(len(_ROUTES), len(visit), p=popularity / popularity.sum())
    load = 1 + 0.1 * rhythm[times // 60] + 0.1 * (codes["host"] == 3)
    durations = (20_000 + 17_000 * (route * 7 % 11)) * load * random.lognormal(random.normal(0, 0.03), 0.5, len(visit))
    unlucky = random.random(len(starts))[visit] < 0.0005
    failed = random.random(len(visit)) < np.where(unlucky, 0.4, 0.001 + 0.002 * (route % 3)) * random.lognormal(0, 0.1)
    visitors = random.integers(0, 1 << 40, len(starts))[visit]
    return Day(MONDAY + number * DAY + times, codes, visitors, failed, durations.astype(np.int64))


def with_incident(day: Day, seed: int) -> tuple[Day, Incident]:
    """Errors, slowness or a flood, for 10 to 90 minutes, where one to three conditions hold.

    It is drawn again until it touches three requests a minute, or nobody could place its start within two minutes.
    """
    random = np.random.default_rng(seed)
    figure, size = ("errors", "duration", "count")[seed % 3], seed // 3 % 3 + 1
    while True:
        names = random.choice(["host", "route", "browser", "country"], size, replace=False).tolist()
        example = random.integers(len(day.times))
        start = int(day.times[example]) // 60 * 60
        end = min(start + 60 * int(random.integers(10, 91)), start // DAY * DAY + DAY)
        alike = np.logical_and.reduce([day.codes[name] == day.codes[name][example] for name in names])
        rows = alike & (day.times >= start) & (day.times < end)
        if end - start >= 600 and rows.sum() >= (end - start) // 20:
            break
    incident = Incident(figure, {name: NAMES[name][day.codes[name][example]] for name in names}, start, end)
    if figure == "errors":
        day = replace(day, failed=day.failed | rows & (random.random(len(rows)) < random.uniform(0.3, 0.9)))
    elif figure == "duration":
        day = replace(day, durations=(day.durations * np.where(rows, random.uniform(4, 15), 1)).astype(np.int64))
    else:
        others = ((day.times >= start) & (day.times < end)).sum()
        extra = random.choice(alike.nonzero()[0], int(max(rows.sum() * 3, others * random.uniform(0.5, 2))))
        day = day.take(np.concatenate([np.arange(len(rows)), extra]))
        day.times[len(rows) :] = random.integers(start, end, len(extra))
    return day, incident


def store_days(store: Path, days: Iterable[Day]) -> Path:
    """Store days as the daemon would have, had it read their lines. `explain` reads no summaries of a day."""
    settings = Settings(store=store, timezone="UTC")
    with Store.create(settings) as opened:
        for day in days:
            columns = {name: Column(codes, NAMES[name]) for name, codes in day.codes.items()}
            columns["status"] = Column(day.failed.astype(np.uint8), ["200", "503"])
            columns["source"] = Column.constant("access", len(day.times))
            batch = Batch(settings)
            batch.add(Events("access", day.times, columns, {"duration": day.durations}, day.visitors))
            opened.commit(batch.finish(time.time()))
    return store


def range_of(number: int) -> dict[str, str]:
    """The options that ask about one day."""
    since, until = (datetime.fromtimestamp(MONDAY + each * DAY, UTC).isoformat() for each in (number, number + 1))
    return {"since": since, "until": until, "timezone": "UTC"}

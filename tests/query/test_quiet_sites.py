"""A quiet site's days are one table each, and its summaries only make answers quicker."""

import re
from collections import Counter

import numpy as np
import pytest

from logsketch.config.settings import Settings
from logsketch.config.times import DAY, HOUR
from logsketch.sketches.periods import Level
from logsketch.sketches.query import aggregation, planner
from logsketch.sketches.query.request import parse_query
from logsketch.sketches.store.store import Store
from logsketch.sketches.store.upkeep import compact_all
from support.traffic import LATER, ask, at, random_events, save, some_events

MARCH = at("2026-03-01T00:00")
MONTH = random_events(1, 100_000, MARCH, MARCH + 31 * DAY, routes=3000)
ROUTES = MONTH.dimensions["route"].tolist()


def stored(folder, *parts):
    save(settings := Settings(store=folder, timezone="UTC"), *parts)
    with Store.create(settings) as store:
        compact_all(store, settings, LATER)
    return settings


def counts(settings, by, **options):
    rows = ask(settings, by=by, **options).rows
    assert all(row["requests_low"] == row["requests_high"] for row in rows)
    return {row[by]: row["requests"] for row in rows}


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("store"), MONTH)


def test_what_a_summary_has_folded_is_answered_exactly_from_its_days(month):
    assert counts(month, "route") == Counter(ROUTES)
    assert counts(month, "route", top=900).items() <= Counter(ROUTES).items()
    assert counts(month, "kind") == {"page": len(ROUTES)}
    rare = sum(bool(re.fullmatch("/page/2...x", route)) for route in ROUTES)
    assert sum(counts(month, "status", where="route~/page/2...x").values()) == rare


def test_the_heaviest_values_and_one_of_them_need_only_the_summary(month, monkeypatch):
    monkeypatch.delattr(aggregation, "plan_by_day")
    top = counts(month, "route", top=6)
    assert top.pop("(other)") and top == dict(Counter(ROUTES).most_common(5))
    assert sum(counts(month, "status", where="route=/page/3x").values()) == ROUTES.count("/page/3x")


def test_too_many_days_leave_the_summary_with_bounds_that_hold(month, monkeypatch):
    monkeypatch.setattr(planner, "_MOST_BY_DAY", len(MONTH) - 1)
    rows, truth = {row["route"]: row for row in ask(month, by="route").rows}, Counter(ROUTES)
    assert rows.pop("(other)") and len(rows) >= 500
    assert all(row["requests_low"] <= truth[route] <= row["requests_high"] for route, row in rows.items())


@pytest.mark.parametrize("arrival", ["at once", "by the hour"])
def test_a_large_quiet_day_is_one_table_with_a_summary_for_each_rollup(tmp_path, arrival):
    events = random_events(2, 40_000, MARCH, MARCH + DAY)
    hours = [events.take(events.times // HOUR == hour) for hour in np.unique(events.times // HOUR)]
    settings = stored(tmp_path, *([events] if arrival == "at once" else hours))

    def read(**options):
        query = parse_query("access", since="2026-03-01", until="2026-03-02", timezone="UTC", **options)
        with Store.open(tmp_path) as store, store.read() as tx:
            (piece,) = planner.plan(tx, query).pieces
        return piece

    statuses, evening = Counter(events.dimensions["status"].tolist()), events.take(events.times >= MARCH + 1207 * 60)
    for late in (0, 1):
        summary, row = read(by="status"), read(by="status,hour")
        assert summary.is_summary and not row.is_summary and row.period.level == Level.DAY
        assert 2 * summary.size < row.size == read(by="route,browser").size
        assert counts(settings, "status") == statuses + Counter({"404": late})
        assert counts(settings, "route", since="2026-03-01T20:07") == Counter(evening.dimensions["route"].tolist())
        stored(tmp_path, some_events([MARCH], status=["404"]))

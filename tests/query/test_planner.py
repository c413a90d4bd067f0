"""The planner takes, for each period and host, a rollup that really has the events."""

from collections import Counter
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from msgspec import structs

from logsketch.config.datasets import DATASETS
from logsketch.config.settings import Settings
from logsketch.config.sketching import Retention
from logsketch.config.times import DAY, HOUR, MINUTE
from logsketch.sketches.periods import Level
from logsketch.sketches.query.planner import plan
from logsketch.sketches.query.request import parse_query
from logsketch.sketches.store import compaction
from logsketch.sketches.store.store import Store
from logsketch.sketches.store.upkeep import compact_all
from support.programs import logsketch
from support.traffic import LATER, ask, at, random_events, save, some_events

MARCH = at("2026-03-01T00:00")


@pytest.mark.parametrize("summarised", [False, True])
def test_history_survives_a_default_rollup_gaining_a_dimension(tmp_path, monkeypatch, summarised):
    upgraded, lagging = Settings(store=tmp_path, host="upgraded"), Settings(store=tmp_path, host="lagging")
    save(upgraded, some_events([MARCH, MARCH + DAY], "app", level=["INFO", "WARN"]))
    save(lagging, some_events([MARCH + 2 * DAY], "app", level=["WARN"]))
    first, *others = DATASETS["app"].rollups
    monkeypatch.setitem(DATASETS, "app", replace(DATASETS["app"], rollups=((*first, "tier"), *others)))
    save(upgraded, some_events([MARCH + DAY, MARCH + 2 * DAY], "app", level=["WARN"] * 2, tier=["gold"] * 2))
    if summarised:
        with Store.create(upgraded) as store:
            compact_all(store, upgraded, LATER)
    rows = ask(upgraded, "app", by="day,level").rows
    assert [(row["level"], row["events"]) for row in rows] == [("INFO", 1), ("WARN", 2), ("WARN", 2)]
    assert ask(upgraded, "app", where="tier=gold").rows[0]["events"] == 2


def test_a_range_inside_a_recent_hour_takes_its_minutes(tmp_path):
    settings, now = Settings(store=tmp_path), MARCH + 62 * MINUTE
    times = [MARCH + minute * MINUTE for minute in range(60)] * 100
    save(settings, some_events(times), now=now)
    with Store.create(settings) as store:
        compact_all(store, settings, now)
    (row,) = ask(settings, since="2026-03-01T00:34").rows
    assert row["requests_low"] == row["requests_high"] == 26 * 100


def test_late_lines_beside_a_days_one_row_count(tmp_path):
    settings = Settings(store=tmp_path)
    save(settings, some_events([MARCH + 5 * HOUR, MARCH + 6 * HOUR]))
    with Store.create(settings) as store:
        compact_all(store, settings, LATER)
    save(settings, some_events([MARCH]), some_events([MARCH + 9 * HOUR]))
    assert ask(settings).rows[0]["requests"] == 4


def test_a_measure_of_the_users_own_has_no_unit(tmp_path):
    events = some_events([MARCH])
    events.measures["duration_ms"] = events.times * 0 + 250_000
    save(Settings(store=tmp_path), events)
    printed = logsketch("query", "--store", tmp_path, "--columns", "duration_ms_max,duration_ms_p50").stdout
    assert printed.splitlines()[1].split() == ["250", "250"]


def test_a_fleet_of_old_and_new_hosts_under_a_retention(tmp_path, monkeypatch):
    """One host has no sample on its first day, the other has it throughout, and then only days are left."""
    settings = Settings(store=tmp_path, timezone="UTC", retention=Retention(hours="2d"))
    parts = [random_events(day, 30_000, MARCH + day * DAY, MARCH + day * DAY + 3 * HOUR) for day in range(2)]
    with monkeypatch.context() as patch:
        patch.setitem(DATASETS, "access", replace(DATASETS["access"], by_minute=()))
        save(structs.replace(settings, host="old"), parts[0])
    save(structs.replace(settings, host="old"), parts[1])
    save(structs.replace(settings, host="new"), *parts)
    for retained in (False, True):
        for host in ("old", "new") * retained:
            with Store.create(structs.replace(settings, host=host)) as store:
                compact_all(store, settings, MARCH + 9 * DAY)
        found = ask(settings, by="host,day,browser", where=["route=/page/1x", "hour_of_day=1"])
        assert len(found.rows) == 12
        for row in found.rows:
            events = parts[row["day"] == "2026-03-02"]
            rows = zip(
                events.times.tolist(), *(events.dimension(name).tolist() for name in ("route", "browser")), strict=True
            )
            true = sum((time // HOUR % 24, *rest) == (1, "/page/1x", row["browser"]) for time, *rest in rows)
            assert row["requests_low"] <= true <= row["requests_high"]
            assert ("requests" in row.estimated) == ((row["host"], row["day"]) == ("old", "2026-03-01"))


@pytest.mark.parametrize("by", ["status", "day,route", "hour"])
def test_looking_for_summaries_first_finds_the_same_pieces(today, monkeypatch, by):
    query = parse_query(by=by, since="2026-03-28T07:00", timezone="UTC")
    with Store.open(today.settings.store) as store, store.read() as tx:
        usual = plan(tx, query)
        monkeypatch.setattr("logsketch.sketches.store.plan._FEW_ORIGINS", 0)
        assert plan(tx, query) == usual and any(piece.is_summary for piece in usual.pieces)


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin"])
def test_a_busy_range_is_read_by_weeks_until_a_late_line_changes_one(tmp_path, monkeypatch, zone):
    settings = Settings(store=tmp_path, timezone=zone)
    events = random_events(1, 4000, MARCH - 9 * DAY, MARCH + 20 * DAY)
    since, until, late = MARCH - 6 * DAY, MARCH + 18 * DAY, MARCH + 10 * DAY
    options = {"since": "2026-02-23T00:00Z", "until": "2026-03-19T00:00Z", "timezone": zone, "by": "month"}
    monkeypatch.setattr(compaction, "may_be_complete", lambda *_: False)

    def check(times, weeks):
        with Store.open(tmp_path) as store, store.read() as tx:
            periods = [piece.period for piece in plan(tx, parse_query("access", **options)).pieces]
        assert [(start - MARCH) // DAY for level, start in periods if level == Level.WEEK] == weeks
        months = Counter(
            f"{datetime.fromtimestamp(time, ZoneInfo(zone)):%Y-%m}" for time in times if since <= time < until
        )
        assert {row["month"]: row["requests"] for row in ask(settings, **options).rows} == months

    save(settings, events)
    with Store.create(settings) as store:
        compact_all(store, settings, LATER)
    check(events.times.tolist(), [-4, 0, 8])
    save(settings, some_events([late]))
    check([*events.times.tolist(), late], [-4, 0])


def test_a_value_that_repeats_is_found_across_sketched_and_small_cells(tmp_path):
    settings = Settings(store=tmp_path)
    events = random_events(3, 30_000, MARCH, MARCH + 3 * HOUR)
    sizes = events.measures["size"]
    sizes[::3] = 10_007
    save(settings, events)
    (row,) = ask(settings, where="method=GET,POST,HEAD", quantiles="0.5,0.99").rows
    assert row["size_p50"] == sorted(sizes)[15_000] == 10_007
    assert row["size_p99"] == pytest.approx(sorted(sizes)[29_699], rel=0.016)


def test_sorting_by_what_was_never_logged_says_so(tmp_path):
    save(Settings(store=tmp_path), some_events([MARCH] * 3, route=["/a", "/b", "/b"], size=[1, 2, 3]))
    question = ["query", "--store", tmp_path, "--by", "route", "--sort"]
    assert "not sorted by it" in logsketch(*question, "duration_p99").stderr
    assert "not sorted by it" not in logsketch(*question, "bytes").stderr

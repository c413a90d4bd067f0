"""Whatever is asked, the answer is exact or its bounds hold the truth."""

import re
from datetime import UTC, datetime
from itertools import product

import numpy as np
import pytest
from msgspec.structs import replace

from logsketch.config.settings import Settings
from logsketch.config.sketching import Sketches
from logsketch.config.times import DAY, HOUR, MINUTE
from logsketch.sketches.query.request import parse_query
from logsketch.sketches.query.weighted import weighted_events
from logsketch.sketches.store.store import Store
from support.programs import logsketch
from support.traffic import ask, at, save, some_events

START = at("2026-03-28T00:00")
BUSY = START + DAY + 17 * HOUR
FIGURES = ("requests", "bytes", "visitors", "duration_p50", "duration_p99", "duration_under_0.1")


def iso(time):
    return datetime.fromtimestamp(time, UTC).isoformat()


def compared(world, by=(), where=(), sql="true", since=START, until=START + 3 * DAY, zone="UTC"):
    """Each row with its true figures."""
    found = ask(world.settings, by=by, where=where, since=iso(since), until=iso(until), timezone=zone, under=0.1)
    truth = world.truth(by, sql, since, until, zone)
    return [(row, truth.get(world.key(row, by), {"requests": 0})) for row in found.rows], truth


def holds(row, true, name):
    low, high = row[f"{name}_low"], row[f"{name}_high"]
    return true.get(name) is None or (
        low is not None and low - 1e-9 <= true[name] <= ((high is None and true[name]) or high) + 1e-9
    )


@pytest.mark.parametrize(
    "question",
    [
        {"by": ("route", "browser")},
        {"by": ("browser", "host"), "where": "route=/page/2x", "sql": "route = '/page/2x'"},
        {"by": ("day", "method"), "where": ["browser!=Safari", "route~/page/1.*"], "zone": "Asia/Kolkata",
         "sql": "browser != 'Safari' AND route LIKE '/page/1%'"},
        {"by": ("status",), "since": BUSY + 53 * MINUTE, "until": BUSY + 125 * MINUTE},
        {"by": ("hour",), "zone": "Asia/Kathmandu"},
        {"by": ("minute",), "since": BUSY - 5 * MINUTE, "until": BUSY + 5 * MINUTE},
    ],
)  # fmt: skip
def test_history_without_samples_gives_bounds_that_hold(old, question):
    rows, truth = compared(old, **question)
    assert sum(true["requests"] for _, true in rows) == sum(each["requests"] for each in truth.values())
    for row, true in rows:
        assert row["requests_low"] <= row["requests"] <= row["requests_high"]
        assert all(holds(row, true, name) for name in FIGURES if name != "visitors"), (row, true)
    assert sum(holds(row, true, "visitors") for row, true in rows) >= 0.9 * len(rows)
    assert any("requests" in row.estimated for row, _ in rows)


def test_quiet_hours_without_samples_answer_any_combination_exactly(old):
    rows, truth = compared(old, by=("route", "browser", "method"), until=BUSY)
    assert len(rows) == len(truth)
    for row, true in rows:
        assert not row.estimated - {"visitors"}
        assert [row[name] for name in FIGURES] == pytest.approx([true[name] for name in FIGURES])


@pytest.fixture
def folded(tmp_path):
    """Two routes keep their rows in each busy hour."""
    settings = Settings(store=tmp_path, sketches=Sketches(keep={"route": 2}))
    first = ["/a"] * 10_000 + ["/b"] * 7000 + ["/api/old"] * 3 + ["/c"] * 2
    second = ["/api/old"] * 10_000 + ["/api/new"] * 7000
    for time, routes in ((START, first), (START + DAY, second)):
        save(settings, some_events([time] * len(routes), route=routes, status=["200"] * len(routes)))
    return settings


@pytest.mark.parametrize(
    ("where", "count"),
    [("route=/api/old", 10_003), ("route!=/api/old", 24_002), ("route~/api/.*", 17_003), ("route!~/api/.*", 17_002)],
)
def test_a_filter_on_folded_values_has_narrow_bounds(folded, where, count):
    (row,) = ask(folded, where=where).rows
    assert count - 5 <= row["requests_low"] <= count <= row["requests_high"] <= count + 5


def test_a_value_that_may_have_been_folded_is_not_called_new(folded):
    assert "/api/old" not in [row["route"] for row in ask(folded, by="route", since="2026-03-29", new=True).rows]
    save(replace(folded, host="two"), some_events([START + DAY], route=["/broken"], status=["500"]))
    (row,) = ask(folded, by="route", where="status=500", since="2026-03-29", new=True).rows
    assert (row["route"], row["first_seen"]) == ("/broken", "2026-03-29T00:00:00+00:00")


def test_first_and_last_seen_are_as_fine_as_the_store(old):
    truth = old.truth(("route", "status"))
    for row in ask(old.settings, by="route,status", where="status=503", columns="first_seen,last_seen").rows:
        true = truth[row["route"], "503"]
        for name in ("first", "last"):
            assert row[f"{name}_seen"] in (iso(true[name] // HOUR * HOUR), iso(true[name] // MINUTE * MINUTE))


def coverage(rows, name):
    return sum(holds(row, true, name) for row, true in rows) / len(rows)


@pytest.mark.parametrize(
    "question",
    [
        {"by": ("route", "browser", "method")},
        {"by": ("route", "host"), "where": "browser=Safari", "sql": "browser = 'Safari'"},
        {"by": ("route", "browser"), "since": BUSY + 53 * MINUTE, "until": BUSY + 125 * MINUTE},
        {"by": ("hour", "route"), "since": BUSY, "until": BUSY + 3 * HOUR, "zone": "Asia/Kathmandu"},
    ],
)
def test_busy_hours_are_estimated_from_their_samples(today, question):
    rows, truth = compared(today, **question)
    assert sum(row["requests"] for row, _ in rows) == pytest.approx(
        sum(each["requests"] for each in truth.values()), rel=0.03
    )
    assert sum("requests" in row.estimated for row, _ in rows) > 30
    assert min(coverage(rows, name) for name in FIGURES) >= 0.88
    large = [(row, true) for row, true in rows if true["requests"] > 1000]
    assert large and all(row["requests_high"] - row["requests_low"] < 0.3 * true["requests"] for row, true in large)


@pytest.mark.parametrize(
    "question",
    [
        {"by": ("minute", "status", "host"), "since": BUSY - 7 * MINUTE, "until": BUSY + 65 * MINUTE},
        {"by": ("vhost",), "since": BUSY + 53 * MINUTE, "until": BUSY + 65 * MINUTE},
        {"by": ("minute", "route", "browser"), "where": "status=5xx", "sql": "status = '503'"},
        {"by": ("hour", "route"), "zone": "Asia/Kolkata"},
        {"by": ("day", "browser"), "zone": "Asia/Kolkata", "since": START + 1110 * MINUTE},
        {"by": ("hour", "route", "browser"), "zone": "Asia/Kathmandu", "until": BUSY - 13 * MINUTE},
    ],
)
def test_minutes_failures_the_configured_zone_and_quiet_hours_are_exact(today, question):
    rows, truth = compared(today, **question)
    assert len(rows) == len(truth)
    for row, true in rows:
        assert row["requests_low"] == row["requests"] == row["requests_high"] == true["requests"]


@pytest.mark.parametrize(("store", "error"), [("today", 0.08), ("old", 0.15)])
def test_visitors_who_came_back_or_went_on(request, store, error):
    world, since = request.getfixturevalue(store), BUSY + HOUR
    found = ask(world.settings, by="route", top=4, since=iso(since), returning="1d", also="status=404")
    others = {"returning": f"time >= {since - DAY} AND time < {since}", "also": f"time >= {since} AND status = '404'"}
    held = []
    for row in found.rows:
        for name, condition in others.items():
            sql = f"SELECT count(DISTINCT visitor) FROM events WHERE time >= {since} AND route = ?"
            sql += f" AND visitor IN (SELECT visitor FROM events WHERE {condition})"
            (true,) = world.db.execute(sql, [row["route"]]).fetchone()
            assert row[f"visitors_{name}"] == pytest.approx(true, rel=error)
            held.append(row[f"visitors_{name}_low"] <= true <= row[f"visitors_{name}_high"])
    assert sum(held) >= len(held) - 2


def test_failures_are_first_seen_to_the_minute(today):
    truth = today.truth(("route", "browser"), "status = '503'")
    found = ask(today.settings, by="route,browser", where="status=503", top=9, columns="first_seen,last_seen")
    for row, name in product(found.rows, ("first", "last")):
        assert row[f"{name}_seen"] == iso(truth[row["route"], row["browser"]][name] // MINUTE * MINUTE)


def test_the_share_of_events_with_a_duration_is_estimated_too(today):
    for row in ask(today.settings, by="route,browser", top=3, columns="duration_logged").rows:
        assert row["duration_logged"] == pytest.approx(0.98, abs=0.015)


def test_weighted_events_stand_for_all_that_match(today):
    query = parse_query(by="host,browser", where="method=GET", since=iso(BUSY - 90 * MINUTE), timezone="UTC")
    with Store.open(today.settings.store) as store, store.read() as tx:
        found = weighted_events(tx, query, 30_000)
    events, weights = found.events, found.weights
    truth = today.truth(("browser",), "method = 'GET'", BUSY - 90 * MINUTE)
    assert found.unsampled == 0
    for (browser,), true in truth.items():
        own = np.array(events.dimension("browser").tolist()) == browser
        assert weights[own].sum() == pytest.approx(true["requests"], rel=0.06)
        assert np.median(events.measures["duration"][own]) / 1e6 == pytest.approx(true["duration_p50"], rel=0.15)


def test_an_estimate_is_marked_in_a_table_and_has_its_bounds_in_csv(today):
    def printed(output, *options):
        question = ["--store", today.settings.store, "--by", "route,browser", "--columns", "requests", "--top", "30"]
        return logsketch("query", *question, "--output", output, *options).stdout.splitlines()

    assert printed("csv")[0] == "route,browser,requests,requests_low,requests_high"
    assert printed("csv", "--where", "status=503")[0] == "route,browser,requests"
    assert sum(bool(re.search(r"~[\d,]+ \([\d,]+\.\.[\d,]+\)$", line)) for line in printed("table")[26:31]) >= 3

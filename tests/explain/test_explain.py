"""`explain` against incidents whose figure, cause and start are known."""

import json
import shlex
import shutil
import time

import numpy as np
import pytest

import logsketch
from benchmarks.incidents import DAY, MONDAY, NAMES, ordinary_day, range_of, store_days, with_incident
from logsketch.cli.sample.logs import SampleLogs
from logsketch.cli.sample.traffic import Traffic
from logsketch.config.settings import Settings
from logsketch.exporters.text.explanation import sentences
from logsketch.sketches.query.request import Query
from logsketch.sketches.query.weighted import weighted_events
from logsketch.sketches.store.store import Store
from logsketch.tailer.files.finding import Finder
from logsketch.tailer.ingest.ingest import ingest
from support import programs

REQUESTS, TODAY = 60_000, 9
RANGE = range_of(TODAY)
NOON = MONDAY + TODAY * DAY + DAY // 2


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    return store_days(
        tmp_path_factory.mktemp("past"), (ordinary_day(number, REQUESTS, 0) for number in range(2, TODAY))
    )


def with_day(past, tmp_path, day):
    return store_days(shutil.copytree(past, tmp_path / "store"), [day])


def rows_of(day, start, minutes, **where):
    rows = (day.times >= start) & (day.times < start + 60 * minutes)
    for name, values in where.items():
        rows &= np.isin(day.codes[name], [NAMES[name].index(value) for value in values.split(",")])
    return rows


@pytest.mark.parametrize("seed", range(5))
def test_a_seeded_incident_is_traced_to_its_cause_and_start(past, tmp_path, seed):
    day, incident = with_incident(ordinary_day(TODAY, REQUESTS, seed + 1), seed)
    assert incident.is_told_by(logsketch.explain(store=with_day(past, tmp_path, day), **RANGE))


def test_a_long_range_is_thinned_to_its_budget_and_keeps_its_totals(past):
    days = [ordinary_day(number, REQUESTS, 0) for number in range(2, TODAY)]
    query = Query(dataset="access", by=("status",), since=MONDAY, until=MONDAY + TODAY * DAY)
    with Store.open(past) as store, store.read() as tx:
        found = weighted_events(tx, query, rows=10_000)
    assert len(found.events) < 12_000
    assert found.weights.sum() == pytest.approx(sum(len(day.times) for day in days), rel=0.03)
    assert found.weights[found.failed].sum() == sum(day.failed.sum() for day in days)


def test_an_ordinary_day_has_no_change(past, tmp_path):
    found = logsketch.explain(store=with_day(past, tmp_path, ordinary_day(TODAY, REQUESTS, 1)), **RANGE)
    assert list(sentences(found)) == ["Nothing changed, compared with the same hours of 7 earlier days or periods."]


def test_the_json_and_the_commands_of_an_outage(past, tmp_path):
    day = ordinary_day(TODAY, REQUESTS, 2)
    day.failed |= rows_of(day, NOON + 53 * 60, 12, host="web2", route="/")
    store = with_day(past, tmp_path, day)
    options = ["--store", store, *(word for name, value in RANGE.items() for word in (f"--{name}", value))]
    found = json.loads(programs.logsketch("explain", *options, "--output", "json").stdout)
    assert (found["changed"], found["figure"]) == (True, "errors")
    assert found["start"] == "2026-03-11T12:53:00+00:00"
    assert found["causes"][0]["where"] == {"host": "web2", "route": "/"}
    minutes = int(found["end"][11:13]) * 60 + int(found["end"][14:16]) - (12 * 60 + 53)
    assert 10 <= minutes <= 12
    failures = day.failed & rows_of(day, NOON + 53 * 60, minutes, host="web2", route="/")
    assert found["visitors"] == len(set(day.visitors[failures]))
    rows = programs.query(store, *shlex.split(found["commands"][0])[2:])
    assert sum(row["requests"] for row in rows) == failures.sum()


def test_several_routes_that_fail_together_are_each_a_cause(past, tmp_path):
    day, routes = ordinary_day(TODAY, REQUESTS, 3), "/api/cart,/search,/checkout"
    day.failed |= rows_of(day, NOON, 40, route=routes)
    (change,) = logsketch.explain(store=with_day(past, tmp_path, day), figure="errors", **RANGE).changes
    assert [cause.where for cause in change.causes] == [{"route": route} for route in routes.split(",")]
    assert sum(cause.share for cause in change.causes) == pytest.approx(1, abs=0.03)


def test_a_week_of_a_young_store_is_judged_day_by_day(past, tmp_path):
    day = ordinary_day(TODAY, REQUESTS, 3)
    day.failed |= rows_of(day, NOON, 30, host="web1")
    found = logsketch.explain(store=with_day(past, tmp_path, day), figure="errors", **RANGE | {"since": "2026-03-05"})
    assert (found.changes[0].start, found.changes[0].causes[0].where) == (NOON, {"host": "web1"})


def test_a_host_that_falls_silent(past, tmp_path):
    day = ordinary_day(TODAY, REQUESTS, 4)
    store = with_day(past, tmp_path, day.take(~rows_of(day, NOON, 90, host="web3")))
    found = logsketch.explain(store=store, **RANGE)
    assert found.changes[0].causes[0].where == {"host": "web3"}
    assert abs(found.changes[0].start - NOON) <= 120
    assert next(sentences(found)).startswith("Volume fell from 2026-03-11 ")


@pytest.mark.parametrize(
    ("since", "until", "words"),
    [("2026-03-05", "2026-03-06", "too little past"), ("2026-05-01", "2026-05-02", "no requests")],
)
def test_it_says_when_it_cannot_tell(past, since, until, words):
    found = logsketch.explain(store=past, since=since, until=until, timezone="UTC")
    assert not found.changed
    assert words in next(sentences(found))


@pytest.mark.parametrize("options", [{"figure": "latency"}, {"since": "2025-01"}, {"dataset": "podcast"}])
def test_wrong_options_are_refused(past, options):
    with pytest.raises(logsketch.UsageError):
        logsketch.explain(store=past, **RANGE | options)


def test_it_tells_the_story_of_the_demos_outage(tmp_path):
    now = time.time()
    logs = SampleLogs(tmp_path, traffic := Traffic(now))
    logs.write_history(now - 21 * DAY, now)
    settings = Settings(store=tmp_path / "store", sources=logs.sources())
    ingest(settings, Finder(settings).logs(pytest.fail))
    found = logsketch.explain(store=settings.store, since="4d")
    assert [change.figure for change in found.changes][:2] == ["errors", "duration"]
    assert (found.changes[0].start, found.changes[0].end) == pytest.approx(traffic.incident, abs=600)
    assert "DataAccessResourceFailureException was logged" in "".join(sentences(found))
